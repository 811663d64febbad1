"""The results of arithmetic operators that C++ classes overload, as members or as free functions."""

from __future__ import annotations

from ...extraction.expressions import Name, Special
from ...extraction.facts import CALLS, Site
from ...linking.calls import MISFIT, BaseOverloads
from ...linking.files import Point
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.values import Instance, Values, best, entity_of, is_function, type_name, union
from .forms import POINTER, is_number
from .names import Namespaces
from .values import Evaluated

_WIDER_THAN_INT = "unsigned int, long, unsigned long, long long, unsigned long long, float, double, long double"
_RANKS = {name: rank for rank, name in enumerate(_WIDER_THAN_INT.split(", "), 1)}


class Operators(Part):
    """The choice among the overloads of an operator, by the types of its operands."""

    overloads: BaseOverloads
    namespaces: Namespaces

    def result(self, written: Special, left: Values, point: Point) -> Values:
        """Return the result of the overload that fits, or nothing if the language's own rules apply."""
        if written.text == "[]" or not self.language.overloading:
            return ()
        operands = [left, *(self.evaluator.evaluate(right, point) for right in written.operands[1:])]
        if written.text == "+" and POINTER in map(type_name, operands[-1]):
            return () if any(isinstance(value, Instance) for value in left) else operands[-1]
        if len(operands) == 2 and written.text not in ("<<", ">>") and _widens(*operands):
            return operands[1]
        if not any(isinstance(value, Instance) and not value.of.is_library for values in operands for value in values):
            return ()
        name, passed = f"operator{written.text}", tuple(Evaluated("", values=values) for values in operands)
        methods = union(self.members.find(value, name, AS_CALLEE) for value in left if isinstance(value, Instance))
        if found := self._best_result(methods, name, passed[1:], point):
            return found
        free = self.namespaces.unqualified(name, point.file, self.namespaces.around(point), AS_CALLEE)
        return self._best_result(free, name, passed, point)

    def _best_result(self, overloads: Values, name: str, passed: tuple[Evaluated, ...], point: Point) -> Values:
        file, site = point.file, Site(CALLS, Name(name), point.scope, 0, 0, point.at, passed)
        scores = {
            callee: self.overloads.score(callee, function, file, site)
            for callee in overloads
            if (function := entity_of(callee)) and is_function(function) and self.overloads.takes(function, site)
        }
        fitting = best((callee for callee, score in scores.items() if score > MISFIT / 2), scores.__getitem__)
        return union(self.calls.call(callee, file, site) for callee in fitting)


def _widens(left: Values, right: Values) -> bool:
    """Tell whether arithmetic on two numbers has the type of the right one, as `1 / 2.0` does."""
    if len(left) != 1 or len(right) != 1 or not is_number(type_name(left[0])):
        return False
    return _RANKS.get(type_name(right[0]), 0) > _RANKS.get(type_name(left[0]), 0)
