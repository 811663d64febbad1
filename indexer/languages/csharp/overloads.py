"""C#'s overload resolution: which candidates apply to a call, and which is best."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from copy import copy

from ....core.code import SymbolKind
from ...extraction.expressions import Member, last_name
from ...extraction.facts import Parameter
from ...linking.files import Entity
from ...linking.interfaces import Part
from ...linking.values import (
    FOREIGN,
    Foreign,
    Instance,
    TypeVariable,
    Value,
    Values,
    best,
    entity_of,
    type_name,
    union,
    union_of,
)
from . import forms
from .conversions import IDENTITY, IMPLICIT, MAYBE, NO, SPANS, WIDER, Conversions
from .inference import TypeInference, fill, variables
from .matches import Argument, Match, TypeArguments
from .names import CSharpModules
from .types import CSharpTypes, passing_mode, shape
from .values import Collection, library_name

# Past this many, overloads that tie are not compared in pairs.
_MOST_TIED = 16
# The endings of the types that an interpolated string converts to.
_FORMATTED = ("FormattableString", "IFormattable", "Handler")
_RANGES = {
    "SByte": range(-(2**7), 2**7),
    "Byte": range(2**8),
    "Int16": range(-(2**15), 2**15),
    "UInt16": range(2**16),
    "UInt32": range(2**32),
    "UInt64": range(2**64),
    "UIntPtr": range(2**32),
}
"""The types that an integer literal converts to although its own type does not, if its value fits."""


class OverloadResolution(Part):
    """The choice among a call's candidates, in two steps: a lambda's body can be read only after the first."""

    types: CSharpTypes
    conversions: Conversions
    inference: TypeInference
    modules: CSharpModules

    def select(self, candidates: Values, arguments: Sequence[Argument]) -> list[Match]:
        """Return the best candidates for arguments among which is no lambda."""
        return self.winners(self.applicable(candidates, arguments, ()))

    def applicable(self, candidates: Values, arguments: Sequence[Argument], written: Sequence[Values]) -> list[Match]:
        """Return the candidates that may apply, without looking at what lambdas return."""
        found = []
        for callee in candidates:
            for match in self.pairings(callee, arguments, written):
                if self._is_inferable(match) and self._rate(match, 0):
                    found.append(match)
                    break
        return found

    def with_lambdas(self, matches: Iterable[Match]) -> list[Match]:
        """Return the matches that still apply once the results of their lambdas are known."""
        found = []
        for match in map(copy, matches):
            self._rate(match, len(match.arguments))
            for passed, wanted in zip(match.arguments, match.wanted, strict=True):
                if function := passed.function:
                    match.rating = min(match.rating, self.conversions.rate_result(function, wanted))
            if match.rating:
                found.append(match)
        return found

    def unrated(self, callee: Value, arguments: Sequence[Argument], written: Sequence[Values]) -> list[Match]:
        """Return a candidate as one that may apply, if it has a parameter for each argument."""
        matches = [*self.pairings(callee, arguments, written)][:1]
        for match in matches:
            self._rate(match, 0)
            match.rating = MAYBE
        return matches

    def pairings(self, callee: Value, arguments: Sequence[Argument], written: Sequence[Values]) -> Iterator[Match]:
        """Yield the ways in which a candidate has a parameter for each argument, whatever their types."""
        function = entity_of(callee)
        if function is None:
            return
        parameters, names = function.definition.parameters, function.definition.type_parameters
        if written and len(written) != len(names):
            return
        for is_expanded in (False, True) if parameters and parameters[-1].variadic else (False,):
            if (places := _places(parameters, arguments, is_expanded)) is not None:
                types = list(self.types.parameter_types(function))
                if is_expanded:
                    types[-1] = union(self.types.element(collection, -1) for collection in types[-1])
                receiving, declared = [parameters[place] for place in places], [types[place] for place in places]
                yield Match(callee, function, arguments, written, receiving, declared, is_expanded)

    def _is_inferable(self, match: Match) -> bool:
        """Tell whether the arguments can say something of every type parameter."""
        names = match.function.definition.type_parameters
        if match.type_arguments or not names or match.function.is_type:
            return True
        inferable: set[str] = set()
        for declared, passed in zip(match.declared, match.arguments, strict=True):
            if (function := passed.function) and not all(function.parameters):
                if declared and (signature := self.types.signature_of(declared[0])):
                    inferable.update(variables(signature.returns))
                elif declared and type(declared[0]) is not TypeVariable:
                    inferable.update(variables(declared))
            elif passed.values and type(passed.values[0]) is Collection:
                inferable.update(variables(tuple(value for value in declared if type(value) is not TypeVariable)))
            elif not passed.is_typeless:
                inferable.update(variables(declared) if declared else names)
        return inferable.issuperset(names)

    def _rate(self, match: Match, lambdas_before: int) -> int:
        match.type_map = type_map = self.inference.infer(match, lambdas_before)
        match.wanted = [fill(declared, type_map) for declared in match.declared]
        match.rating = IDENTITY
        for passed, parameter, wanted in zip(match.arguments, match.parameters, match.wanted, strict=True):
            match.rating = min(match.rating, self.rate_argument(passed, parameter, wanted))
            if not match.rating:
                return NO
        if match.function.definition.type_parameters and not self._meets_constraints(match):
            match.rating = NO
        return match.rating

    def rate_argument(self, passed: Argument, parameter: Parameter, wanted: Values) -> int:
        mode = passing_mode(passed.written)
        if mode != passing_mode(parameter.type) and not passed.is_receiver:
            return NO
        if mode:
            return IMPLICIT if passed.is_typeless else self.conversions.same(passed.values, wanted)
        if passed.is_receiver and passed.values and wanted:
            source, target = library_name(passed.values[0]), library_name(wanted[0])
            if source != target and (target in WIDER or target == "Nullable") and type(passed.values[0]) is not Foreign:
                return NO
        rating = self.conversions.rate(passed.values, wanted, not passed.is_receiver)
        if rating == MAYBE and _is_named_for(passed, wanted):
            return IMPLICIT
        if not rating and passed.written == forms.INTERPOLATED:
            return IMPLICIT if any(type_name(target).endswith(_FORMATTED) for target in wanted) else NO
        if not rating and (number := forms.integer_value(passed.written)) is not None:
            for target in union_of(self.types.not_null, wanted):
                if number in _RANGES.get(library_name(target), ()):
                    return IMPLICIT
                if number == 0 and type(target) is Instance and target.of.kind is SymbolKind.ENUM:
                    return IMPLICIT
        return rating

    def _meets_constraints(self, match: Match) -> bool:
        for variable in self.types.type_variables(match.function):
            given = match.type_map.get(variable.name, ())
            if given and library_name(given[0]) in SPANS and not match.function.is_library:
                return False
            if given and not all(self._meets(given[0], bound, match.type_map) for bound in variable.bound):
                return False
        return True

    def _meets(self, given: Value, bound: Value, type_map: TypeArguments) -> bool:
        # Its constraints may be written on another part of its class.
        if type(given) is TypeVariable and not given.bound:
            return True
        if library_name(bound) == "Object":
            return not self.types.is_struct(given)
        if library_name(bound) == "ValueType":
            return type(given) is Foreign or (self.types.is_struct(given) and library_name(given) != "Nullable")
        return type(given) is TypeVariable or bool(self.conversions.rate((given,), fill((bound,), type_map), False))

    def winners(self, matches: list[Match], with_lambdas: bool = True) -> list[Match]:
        """Return the best match, with those that it cannot be told from."""
        if len(matches) < 2:
            return matches
        matches = self._most_derived(best(matches, lambda match: _priority(match.function)))
        leader = matches[0]
        for match in matches[1:]:
            if self._compare(match, leader, with_lambdas) > 0:
                leader = match
        tied = [match for match in matches if match is leader or self._compare(leader, match, with_lambdas) <= 0]
        if len(tied) > _MOST_TIED:
            return tied
        return [
            match
            for match in tied
            if all(self._compare(other, match, with_lambdas) <= 0 for other in tied if other is not match)
        ] or tied

    def _most_derived(self, matches: list[Match]) -> list[Match]:
        """Drop the methods of a base type where one that a derived type introduces is sure to apply."""
        sure = (match.function for match in matches if match.rating > MAYBE and not match.function.has(forms.OVERRIDE))
        classes = {
            cls for function in sure if not function.has(forms.EXTENSION) and (cls := function.parent) and cls.is_type
        }
        if len({match.function.parent for match in matches}) < 2 or any(
            passed.function for passed in matches[0].arguments
        ):
            return matches
        bases = {
            base.of
            for cls in classes
            for base in self.types.ancestors(self.modules.whole(cls))
            if type(base) is Instance
        }
        return [match for match in matches if match.function.parent not in bases] or matches

    def _compare(self, first: Match, second: Match, with_lambdas: bool) -> int:
        """Return 1 if `first` is the better function, -1 if `second` is, and otherwise 0."""
        orders = set()
        is_same = True
        for position, passed in enumerate(first.arguments):
            ours, theirs = first.wanted[position], second.wanted[position]
            if shape(ours) == shape(theirs):
                continue
            is_same = False
            if passed.function is None or with_lambdas:
                order = self.conversions.better(passed.values, ours, theirs)
                orders.add(order or _is_named_for(passed, ours) - _is_named_for(passed, theirs))
        if not is_same:
            return (1 in orders) - (-1 in orders)
        ours, theirs = _preference(first), _preference(second)
        if ours != theirs:
            return 1 if ours > theirs else -1
        orders = set(map(_more_specific, first.declared, second.declared))
        return (1 in orders) - (-1 in orders)


def _places(parameters: Sequence[Parameter], arguments: Sequence[Argument], is_expanded: bool) -> list[int] | None:
    """Return the position of each argument's parameter, or None if an argument or a parameter is left over."""
    last = len(parameters) - 1
    places = []
    for position, passed in enumerate(arguments):
        if passed.keyword:
            position = next((at for at, parameter in enumerate(parameters) if parameter.name == passed.keyword), -1)
        elif is_expanded:
            position = min(position, last)
        if not 0 <= position <= last or (passed.keyword and position in places):
            return None
        places.append(position)
    given = set(places)
    missing = (parameter for at, parameter in enumerate(parameters) if at not in given)
    return places if all(parameter.optional or (is_expanded and parameter.variadic) for parameter in missing) else None


def _is_named_for(passed: Argument, wanted: Values) -> bool:
    """Tell whether names show a foreign argument to have a type: `Key.Enter` is a `Key`, and a `Host` an `IHost`."""
    if not wanted or not (name := type_name(wanted[0])):
        return False
    if type(passed.written) is Member and passed.values in ((), FOREIGN):
        return last_name(passed.written.owner) == name
    own = passed.values[0].type if passed.values and type(passed.values[0]) is Foreign else ""
    is_outside = type(wanted[0]) is Foreign or bool(library_name(wanted[0]))
    return is_outside and bool(own) and (f"I{own}" == name or own == f"Default{name}")


def _priority(function: Entity) -> int:
    traits = function.definition.traits
    return next((int(trait.removeprefix(forms.PRIORITY)) for trait in traits if trait.startswith(forms.PRIORITY)), 0)


def _preference(match: Match) -> tuple[object, ...]:
    """Rank functions whose parameters have the same types."""
    definition = match.function.definition
    count = len(definition.parameters)
    needs_defaults = len({parameter.name for parameter in match.parameters}) < count - match.is_expanded
    takes_span = match.is_expanded and "Span" in last_name(definition.parameters[-1].type)
    return (
        not definition.type_parameters,
        not match.is_expanded,
        not needs_defaults,
        count * match.is_expanded,
        takes_span,
    )


def _more_specific(first: Values, second: Values) -> int:
    if not (first and second):
        return 0
    if order := (type(second[0]) is TypeVariable) - (type(first[0]) is TypeVariable):
        return order
    orders = set(map(_more_specific, getattr(first[0], "arguments", ()), getattr(second[0], "arguments", ())))
    return (1 in orders) - (-1 in orders)
