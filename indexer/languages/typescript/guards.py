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
        tested = union(self.evaluate(operand, place) for operand in test.operands[1:])
        if test.form == Form.TAGGED:
            is_known = tested and all(isinstance(one, Tag) for one in tested)
            return self._tagged(values, test.text, tested) if is_known and len(values) > 1 else values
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

    def _tagged(self, values: Values, name: str, tags: Values) -> Values:
        def may_match(value: Value) -> bool:
            held = self.member_values((value,), name)
            return not held or any(one in tags or not isinstance(one, Tag) for one in held)

        return tuple(filter(may_match, values)) or values


def _is_class_instance(value: Value) -> bool:
    return isinstance(value, Instance) and value.of.kind is not SymbolKind.INTERFACE
