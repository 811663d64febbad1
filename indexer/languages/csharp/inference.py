"""The type arguments that C# infers for a call of a generic method."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec import structs

from ...linking.interfaces import Part
from ...linking.values import (
    Foreign,
    Instance,
    Signature,
    TypeVariable,
    Value,
    Values,
    is_function,
    is_open,
    substitute,
    type_map_of,
    union,
)
from . import forms
from .conversions import Conversions
from .matches import Argument, Match, TypeArguments
from .types import CSharpTypes
from .values import Collection, Function, Tuple, library_name


class _Selection(Protocol):
    """What inference needs of overload resolution, which depends on it in turn."""

    def select(self, candidates: Values, arguments: Sequence[Argument]) -> list[Match]: ...


class TypeInference(Part):
    """The inference of a generic method's type arguments."""

    types: CSharpTypes
    conversions: Conversions
    resolution: _Selection

    def infer(self, match: Match, lambdas_before: int) -> TypeArguments:
        """Return the type arguments of a match. The results of lambdas from `lambdas_before` on are not used."""
        names, outer = match.function.definition.type_parameters, type_map_of(match.callee)
        if not names or match.function.is_type:
            return outer
        written = dict(zip(reversed(names), reversed(match.type_arguments), strict=False))
        bounds: dict[str, list[Values]] = {name: [] for name in names if name not in written}
        pairs = list(zip(match.declared, match.arguments, strict=True)) if bounds else []
        methods = []
        for position, (declared, passed) in enumerate(pairs):
            if passed.values and is_function(passed.values[0]):
                methods.append((declared, passed.values))
            elif function := passed.function:
                self._from_lambda(declared, function, position < lambdas_before, bounds)
            else:
                self._collect(declared, passed.values, bounds)
        for declared, group in methods:
            self._from_methods(declared, group, bounds)
        return outer | written | {name: self.conversions.common(found) for name, found in bounds.items()}

    def _collect(self, declared: Values, passed: Values, bounds: dict[str, list[Values]]) -> None:
        """Add to `bounds` what passing a value for a parameter says of the type parameters in that one's type."""
        for wanted in declared:
            if type(wanted) is TypeVariable:
                if (
                    wanted.name in bounds
                    and passed
                    and library_name(passed[0]) != "Void"
                    and type(passed[0]) is not Collection
                ):
                    bounds[wanted.name].append(self._natural(passed))
            elif is_open(wanted):
                for value in passed:
                    for inner, seen in zip(
                        getattr(wanted, "arguments", ()), self._seen_as(value, wanted), strict=False
                    ):
                        self._collect(inner, seen, bounds)

    def _natural(self, passed: Values) -> Values:
        return self.conversions.natural_type(passed[0]) if type(passed[0]) is Function else passed

    def _seen_as(self, value: Value, wanted: Value) -> Sequence[Values]:
        """Return the type arguments that a value has when it is seen as the generic type of `wanted`."""
        if type(value) is Collection or library_name(wanted) in ("Span", "ReadOnlySpan", "Memory", "ReadOnlyMemory"):
            return (self.types.element(value, -1),)
        if library_name(wanted) == "Nullable" and library_name(value) != "Nullable":
            return ((value,),)
        for above in self.types.supertypes(value):
            match above, wanted:
                case Instance(), Instance() if above.of is wanted.of:
                    return above.arguments
                case Tuple(), Tuple():
                    return above.arguments
                case Foreign(), Foreign() if above.type == wanted.type:
                    return above.arguments
        # A foreign `DbSet<Order>` that is passed as an `IQueryable<T>` holds orders.
        foreign = (above.arguments for above in self.types.supertypes(value) if type(above) is Foreign)
        is_outside = type(wanted) is Foreign or library_name(wanted)
        return next(
            (found for found in foreign if is_outside and len(found) == len(getattr(wanted, "arguments", ()))), ()
        )

    def _from_lambda(
        self, declared: Values, function: Function, with_result: bool, bounds: dict[str, list[Values]]
    ) -> None:
        signature = self._signature(declared)
        if signature is None:
            self._collect(declared, (function,) if with_result and all(function.parameters) else (), bounds)
            return
        for wanted, written in zip(signature.parameters, function.parameters, strict=False):
            self._collect(wanted, written, bounds)
        if with_result and not bounds.keys().isdisjoint(variables(signature.returns)):
            result = self.conversions.common(self.conversions.results_of(function))
            wanted = signature.returns
            if forms.ASYNC in function.flags:
                if any(type(value) is TypeVariable for value in wanted):
                    result = self.types.builtin("Task", (result,) if result else ())
                else:
                    wanted = self.conversions.awaited(signature)
            self._collect(wanted, result, bounds)

    def _from_methods(self, declared: Values, group: Values, bounds: dict[str, list[Values]]) -> None:
        if (signature := self._signature(declared)) is None:
            return
        known = {name: self.conversions.common(found) for name, found in bounds.items()}
        arguments = [Argument(substitute(wanted, known)) for wanted in signature.parameters]
        for match in self.resolution.select(group, arguments)[:1]:
            self._collect(
                signature.returns, substitute(self.types.declared_type(match.function), match.type_map), bounds
            )

    def _signature(self, declared: Values) -> Signature | None:
        return self.types.signature_of(declared[0]) if declared else None


def fill(declared: Values, type_map: TypeArguments) -> Values:
    """Put type arguments into a type. One that is not known leaves a gap, where `substitute` would put its bound."""
    if not (type_map and declared and any(map(is_open, declared))):
        return declared
    return union(_fill(value, type_map) for value in declared)


def _fill(value: Value, type_map: TypeArguments) -> Values:
    if type(value) is TypeVariable:
        return substitute(type_map[value.name], {}) if value.name in type_map else (value,)
    if isinstance(value, Instance | Foreign | Tuple) and value.arguments:
        return (structs.replace(value, arguments=tuple([fill(inner, type_map) for inner in value.arguments])),)
    return (value,)


def variables(values: Values) -> Iterator[str]:
    """Yield the names of the type parameters in a type."""
    for value in values:
        if type(value) is TypeVariable:
            yield value.name
        for inner in getattr(value, "arguments", ()):
            yield from variables(inner)
