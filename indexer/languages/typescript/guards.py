"""The fourth layer of the resolver: what is left of a value's possibilities after a test."""

from __future__ import annotations

from ....core.code import SymbolKind
from ...extraction.expressions import Special
from ...linking.files import Place
from ...linking.values import Instance, Value, Values, Variable, union
from .calling import CallingResolver
from .values import Predicate, Tag
from .vocabulary import THIS, Form


class GuardResolver(CallingResolver):
    def after_test(self, test: Special, place: Place) -> Values:
        values = self.evaluate(test.operands[0], place)
        if len(values) < 2 and test.form not in (Form.IS, Form.PASSED):
            return values  # These only rule possibilities out.
        tested = union(self.evaluate(operand, place) for operand in test.operands[1:])
        if test.form in (Form.TAGGED, Form.NOT_TAGGED):
            is_known = tested and all(isinstance(one, Tag) for one in tested)
            return tuple(one for one in values if is_known and self._may_have_tag(one, test, tested)) or values
        if test.form in (Form.PASSED, Form.FAILED):
            guards = (one for one in tested if isinstance(one, Predicate))
            tested = union(one.arguments[0] for one in guards if (one.parameter == THIS) == (test.text == THIS))
        if not tested:
            return values
        if test.form in (Form.IS, Form.PASSED):
            return self._known_to_be(values, tested)
        return tuple(one for one in values if not any(self._is_a(one, other) for other in tested)) or values

    def _known_to_be(self, values: Values, tested: Values) -> Values:
        found: list[Values] = []
        for wanted in tested:
            if narrower := tuple(one for one in values if self._is_a(one, wanted)):
                found.append(narrower)
            elif _is_class_instance(wanted) or any(self._is_a(wanted, one) for one in values):
                found.append((wanted,))
            else:  # It is both.
                found.append((wanted, *values))
        return union(found)

    def _is_a(self, value: Value, wanted: Value) -> bool:
        if isinstance(wanted, Variable):
            return value == wanted or any(self._is_a(value, bound) for bound in wanted.bound)
        return self.seen_as(value, wanted.of) is not None if isinstance(wanted, Instance) else value == wanted

    def _may_have_tag(self, value: Value, test: Special, tags: Values) -> bool:
        held = self.member_values((value,), test.text)
        return not held or any(not isinstance(one, Tag) or (one in tags) == (test.form == Form.TAGGED) for one in held)


def _is_class_instance(value: Value) -> bool:
    return isinstance(value, Instance) and value.of.kind is not SymbolKind.INTERFACE
