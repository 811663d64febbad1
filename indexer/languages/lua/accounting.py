"""The Lua functions that a call such as `handlers[name](…)` may run."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ....core import ids
from ....core.code import Doubt
from ...extraction.expressions import Special
from ...linking.accounting import Accounting
from ...linking.computed import computed_call_doubts
from ...linking.files import Entity, File, site_point
from ...linking.memo import TooDeep
from ...linking.values import External, Module, Value
from ..scoped.extract import PRIVATE
from .extract import COMPUTED_FUNCTION, COMPUTED_METHOD


class LuaAccounting(Accounting):
    def more_doubts(self, file: File) -> Iterable[tuple[int, Doubt, str]]:
        for site in file.facts.sites:
            if type(target := site.target) is not Special or target.form not in (COMPUTED_FUNCTION, COMPUTED_METHOD):
                continue
            with suppress(TooDeep):
                tables = self.evaluator.evaluate(target.operands[0], site_point(file, site))
                yield from computed_call_doubts(file, site.line, filter(None, map(_id_of, tables)))
            if target.form == COMPUTED_METHOD:  # A metatable may lead to any other table.
                yield from computed_call_doubts(file, site.line, None)


def _id_of(table: Value) -> str:
    if type(table) is Entity:
        return ids.symbol_id(table.file.path if table.has(PRIVATE) else "", table.definition.qualified)
    if type(table) is External and table.name:
        return ids.symbol_id("", "" if table.name in ("_G", "_ENV") else table.name)
    return table.path if type(table) is Module else ""
