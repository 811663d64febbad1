"""The Lua functions that a call such as `handlers[name](…)` may run."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from ....core.code import Doubt
from ...extraction.expressions import Special
from ...linking.accounting import Accounting
from ...linking.computed import computed_call_doubts
from ...linking.files import Entity, File, site_point
from ...linking.memo import TooDeep
from ...linking.values import Module
from .extract import COMPUTED_FUNCTION, COMPUTED_METHOD


class LuaAccounting(Accounting):
    def more_doubts(self, file: File) -> Iterable[tuple[int, Doubt, str]]:
        for site in file.facts.sites:
            if type(target := site.target) is not Special or target.form not in (COMPUTED_FUNCTION, COMPUTED_METHOD):
                continue
            with suppress(TooDeep):
                tables = self.evaluator.evaluate(target.operands[0], site_point(file, site))
                paths = [table.path for table in tables if type(table) is Module]
                paths += [table.file.path for table in tables if type(table) is Entity]
                yield from computed_call_doubts(file, site.line, paths)
            if target.form == COMPUTED_METHOD:  # A metatable may lead to any other table.
                yield from computed_call_doubts(file, site.line, None)
