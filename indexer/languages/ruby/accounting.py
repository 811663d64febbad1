"""The methods that a call such as `object.send(name)` may run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ....core.code import ComputedCall, Doubt
from ...extraction.expressions import Special
from ...linking.accounting import Accounting
from ...linking.computed import class_ids, computed_call_doubts
from ...linking.files import File, site_point
from ...linking.memo import TooDeep
from .extract import COMPUTED_METHOD


class RubyAccounting(Accounting):
    def more_doubts(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        for site in file.facts.sites:
            if type(target := site.target) is Special and target.form == COMPUTED_METHOD:
                with suppress(TooDeep):
                    owners = self.evaluator.evaluate(target.operands[0], site_point(file, site))
                    yield from computed_call_doubts(file, site.line, class_ids(owners), ComputedCall(sees_hidden=True))
