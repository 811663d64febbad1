"""Kotlin's choice among overloads and extensions, and its inference of type arguments."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from ....core.code import SymbolKind
from ...extraction.expressions import Builtin, Expression, Lambda, LambdaParameter, Special
from ...extraction.facts import Parameter, Site
from ...linking.calls import CONVERTS, EXACT, MAY_FIT, MISFIT, BaseGenerics, BaseOverloads
from ...linking.files import Entity, File, site_point
from ...linking.memo import memoized
from ...linking.values import (
    Bound,
    Closure,
    External,
    Foreign,
    Instance,
    LanguageValue,
    TypeVariable,
    Value,
    Values,
    best,
    entity_of,
    is_function,
    is_open,
    substitute,
    type_name,
    union,
)
from ..java.extract import STATIC
from . import forms
from .headers import Headers
from .types import KotlinTypes, has_receiver, identity, is_function_type

_ANY_TYPE = CONVERTS - 0.05
_INTEGERS = frozenset({"Long", "Short", "Byte"})
_DEEPEST_ARGUMENT = 3


class Reference(LanguageValue, frozen=True):
    """The value of `::name`."""

    named: Values
    """The functions, constructors or property of that name."""
    is_unbound: bool = False
    """Whether it takes its receiver as a first argument, like `String::length`."""


class Rating(Struct, frozen=True):
    score: float
    doubted: tuple[Values, ...]
    """The types that the receiver and the arguments are not known to have."""
    preference: tuple[bool, bool, int]
    """What decides between equal scores: no type parameters, nothing variadic, few defaults."""


class KotlinOverloads(BaseOverloads):
    """Overloads that are scored by how closely each argument, and an extension's receiver, fits."""

    types: KotlinTypes
    headers: Headers
    generics: KotlinGenerics

    def choose_property(self, level: Values) -> Values:
        """Return the variable, class or object in a level. Among extension properties, it is the closest."""
        found = [value for value in level if not is_function(value) or _is_getter(value)]
        fits = {value: self.receiver_fit(value) for value in found}
        return tuple(best([value for value in found if fits[value] > 0], fits.__getitem__)[:1])

    def receiver_fit(self, callee: Value) -> float:
        """Rate how well an extension's receiver fits. The library's extensions need a receiver that is known to."""
        if type(callee) is not Bound or not callee.member.has(forms.EXTENSION):
            return EXACT
        wanted = substitute(self.types.extended(callee.member), _known(callee))
        fit = self.best_fit((callee.receiver,), wanted)
        takes_any = bool(wanted) and type(wanted[0]) is TypeVariable and not wanted[0].bound
        return MISFIT if callee.member.is_library and not takes_any and fit <= MAY_FIT else fit

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Return the best of the candidates that apply. Several tie if they differ in what is not known."""
        ratings = {callee: rating for callee in candidates if (rating := self._rate(callee, file, site))}
        rivals: dict[object, list[Value]] = {}
        for callee in best(ratings, lambda callee: ratings[callee].score):
            rivals.setdefault(ratings[callee].doubted, []).append(callee)
        preferred = (best(group, lambda callee: ratings[callee].preference) for group in rivals.values())
        return distinct([callee for group in preferred for callee in group])

    def surely_applies(self, callee: Value, file: File, site: Site) -> bool:
        rating = self._rate(callee, file, site)
        return rating is not None and not rating.doubted

    def may_apply(self, callee: Value, file: File, site: Site) -> bool:
        """Tell whether a callee takes the receiver and the arguments, or would after a smart cast that was missed."""
        header = self.headers.of(callee)
        if type(callee) is Bound and not self._may_be((callee.receiver,), header.extended):
            return False
        places = self.places(callee, site)
        return places is not None and all(
            self._may_be(self.generics.passed(file, site, position, header.parameters[place]), header.types[place])
            for position, place in enumerate(places)
        )

    @memoized
    def _may_be(self, passed: Values, wanted: Values) -> bool:
        return self.best_fit(passed, wanted) > 0 or self.best_fit(wanted, passed) > CONVERTS

    def _rate(self, callee: Value, file: File, site: Site) -> Rating | None:
        """Rate a callee at a site, or return None if it cannot take the receiver and the arguments."""
        score = self.receiver_fit(callee)
        if score < 0 or (places := self.places(callee, site)) is None:
            return None
        header, point, type_map = self.headers.of(callee), site_point(file, site), _known(callee)
        if site.type_arguments:
            if len(site.type_arguments) != len(header.type_parameters) and not _is_library(callee):
                return None
            written = (self.types.resolve(argument, point) for argument in site.type_arguments)
            type_map |= {name: one for name, one in zip(header.type_parameters, written, strict=False) if one}
        doubted = [header.extended] if score <= MAY_FIT else []
        for position, (argument, place) in enumerate(zip(site.arguments, places, strict=True)):
            parameter, wanted = header.parameters[place], substitute(header.types[place], type_map)
            passed = self.generics.passed(file, site, position, parameter)
            fit = self._fit_literal(argument, parameter, wanted) or self.best_fit(passed, wanted)
            if fit < 0:
                return None
            score += fit
            if fit <= MAY_FIT:
                doubted.append(wanted)
        is_variadic = any(parameter.variadic for parameter in header.parameters)
        preference = not header.type_parameters, not is_variadic, -len(header.parameters)
        return Rating(round(score, 4), tuple(doubted), preference)

    def places(self, callee: Value, site: Site) -> list[int] | None:
        """Return the index of the parameter that takes each argument, or None if the two do not match up."""
        parameters = self.headers.of(callee).parameters
        found: list[int] = []
        following = 0
        for keyword in site.keywords or [forms.BY_POSITION] * len(site.arguments):
            if keyword == forms.TRAILING:
                place = len(parameters) - 1
            elif keyword in (forms.BY_POSITION, forms.SPREAD):
                place = following
            else:
                names = [parameter.name for parameter in parameters]
                place = names.index(keyword) if keyword in names else following if _is_library(callee) else -1
            if not 0 <= place < len(parameters):
                return None
            if not parameters[place].variadic and (place in found or keyword == forms.SPREAD):
                return None
            found.append(place)
            following = place + (not parameters[place].variadic)
        left = [place for place, one in enumerate(parameters) if not (one.optional or one.variadic or place in found)]
        function = entity_of(callee)
        return found if not left or (function and self.inherited_defaults(function).issuperset(left)) else None

    @memoized
    def inherited_defaults(self, function: Entity) -> frozenset[int]:
        """Return the places of the parameters whose default is written where the function is first declared."""
        above = [*map(entity_of, self.overrides.overridden(function)), *self.overrides.declarations(function)]
        found: set[int] = set()
        for declared in filter(None, above):
            found.update(place for place, one in enumerate(declared.definition.parameters) if one.optional)
            found.update(self.inherited_defaults(declared))
        return frozenset(found)

    def best_fit(self, passed: Values, wanted: Values, depth: int = 0) -> float:
        return max((self._fit(value, other, depth) for value in passed for other in wanted), default=MAY_FIT)

    def _fit_literal(self, argument: Expression, parameter: Parameter, wanted: Values) -> float:
        name = type_name(wanted[0]) if wanted else ""
        if argument == forms.INTEGER and name in _INTEGERS:
            return EXACT - (0.5 if name == "Long" else 0.6)
        if argument == forms.NULL and wanted and type(wanted[0]) is not TypeVariable:
            is_nullable = type(parameter.type) is Special and parameter.type.form == forms.NULLABLE
            return EXACT - (name == "Any") if is_nullable else MISFIT if type(parameter.type) is Builtin else MAY_FIT
        return 0

    def _fit(self, value: Value, wanted: Value, depth: int) -> float:
        if type(value) is External:
            if not value.name.rpartition(".")[2][:1].isupper():
                return MAY_FIT
            value = Foreign(value.name)
        if type(wanted) is TypeVariable:
            return min((self._fit(value, bound, depth) - 0.02 for bound in wanted.bound), default=_ANY_TYPE)
        if type_name(wanted) == "Any":
            return CONVERTS
        if type(value) is Closure or type(value) is Reference:
            return self._fit_function(value, wanted)
        if type(wanted) is Entity:
            return EXACT if type(value) is Entity and value.name == wanted.name else MISFIT
        if type_name(wanted) == "Nothing":
            return EXACT if type_name(value) == "Nothing" else MISFIT
        if type_name(value) == "Nothing" or not isinstance(wanted, Instance | Foreign):
            return MAY_FIT
        lineage, name = self.types.supertypes(value), identity(wanted)
        for distance, above in enumerate(lineage):
            if identity(above) == name:
                return CONVERTS + (EXACT - CONVERTS) / (1 + distance) + self._fit_arguments(above, wanted, depth)
        if is_function_type(value):
            return CONVERTS if self.types.function_type((wanted,)) else MAY_FIT if type(wanted) is Foreign else MISFIT
        return MAY_FIT if _may_extend(lineage, wanted) else MISFIT

    def _fit_arguments(self, value: Instance | Foreign, wanted: Instance | Foreign, depth: int) -> float:
        """Return a small bonus for fitting type arguments. Variance is not known, so either direction will do."""
        if is_function_type(wanted) and len(value.arguments) != len(wanted.arguments):
            return 2 * MISFIT
        bonus = 0.0
        for ours, theirs in zip(value.arguments, wanted.arguments, strict=False) if depth < _DEEPEST_ARGUMENT else ():
            fit = self.best_fit(ours, theirs, depth + 1)
            is_fixed = bool(theirs) and type(theirs[0]) is not TypeVariable and type_name(theirs[0]) != "Nothing"
            if fit < 0 and not (is_fixed and self.best_fit(theirs, ours, depth + 1) > 0):
                return 2 * MISFIT
            bonus += max(fit, 0) / 100
        return bonus

    def _fit_function(self, function: Closure | Reference, wanted: Value) -> float:
        expected = self.types.function_type((wanted,))
        if expected is None:
            return MAY_FIT if type(wanted) is Foreign else MISFIT
        if isinstance(function, Reference):
            count = len(expected.arguments) - 1 - function.is_unbound
            taken = [self.headers.of(named).parameters for named in function.named]
            if taken and count not in map(len, taken):
                needed = (sum(not (one.optional or one.variadic) for one in parameters) for parameters in taken)
                return (
                    CONVERTS
                    if any(least <= count and least < len(every) for least, every in zip(needed, taken, strict=True))
                    else MISFIT
                )
        else:
            count = len(expected.arguments) - 1 - has_receiver(expected)
            declared = self.project.bindings(function.file, function.scope, forms.ARITY)
            if not (declared[0].value == Builtin(str(count)) if declared else count <= 1):
                return MISFIT
        return EXACT if is_function_type(wanted) else EXACT - 1


class KotlinGenerics(BaseGenerics):
    """Inference from the receiver, then from the arguments, then from the results of lambdas."""

    types: KotlinTypes
    headers: Headers
    overloads: KotlinOverloads

    def passed(self, file: File, site: Site, position: int, parameter: Parameter) -> Values:
        """Return an argument's values. For an array that fills a variadic parameter, they are those of its items."""
        values = self.evaluator.evaluate(site.arguments[position], site_point(file, site))
        if parameter.variadic and site.keywords and site.keywords[position] not in (forms.BY_POSITION, forms.TRAILING):
            return union(items for value in values for items in self.types.library_arguments(value, "Items"))
        return values

    def infer(self, callee: Value, file: File, site: Site, lambdas_before: int) -> dict[str, Values]:
        header, point = self.headers.of(callee), site_point(file, site)
        of_class = dict(callee.type_map) if type(callee) is Bound else {}
        names = header.type_parameters
        if not names:
            return of_class
        written = (self.types.resolve(argument, point) for argument in site.type_arguments)
        found = {name: values for name, values in zip(names, written, strict=False) if values}
        places = self.overloads.places(callee, site) or ()
        lambdas = [position for position, argument in enumerate(site.arguments) if type(argument) is Lambda]
        given: list[tuple[Values, Values]] = []
        if type(callee) is Bound and callee.receiver != External():
            given.append((header.extended, (callee.receiver,)))
        for position, place in enumerate(places):
            if (
                position not in lambdas
                and site.arguments[position] != forms.NULL
                and any(map(is_open, header.types[place]))
            ):
                given.append((header.types[place], self.passed(file, site, position, header.parameters[place])))
        found = self._unified(given) | found
        for position in lambdas if places else ():
            expected = self.types.function_type(header.types[places[position]])
            returned = expected.arguments[-1] if expected and position < lambdas_before else ()
            if any(map(is_open, substitute(returned, dict.fromkeys([*found, *of_class], ())))):
                self._unify_all(
                    header.types[places[position]], self.evaluator.evaluate(site.arguments[position], point), found
                )
        if len(names) == 1 and not found and lambdas and lambdas[-1] < lambdas_before:
            found = {names[0]: self._built(file, site.arguments[lambdas[-1]])}
        return of_class | {name: found.get(name, ()) for name in names}

    def _unified(self, given: list[tuple[Values, Values]]) -> dict[str, Values]:
        """Return, for each type variable, the common type of all that is passed for it."""
        options: dict[str, list[Values]] = {}
        for wanted, passed in given:
            own: dict[str, Values] = {}
            self._unify_all(wanted, passed, own)
            for name, values in own.items():
                options.setdefault(name, []).append(values)
        return {name: values for name, every in options.items() if (values := self.types.common(every))}

    def _built(self, file: File, builder: Expression) -> Values:
        added = self.names.bound_to(file, builder.scope, forms.BUILT) if type(builder) is Lambda else ()
        return self.types.common(union(self.types.library_arguments(value, "Items")) for value in added)

    def of_receiver(self, extension: Bound) -> dict[str, Values]:
        """Infer the type arguments of an extension property."""
        found: dict[str, Values] = {}
        self._unify_all(self.types.extended(extension.member), (extension.receiver,), found)
        return dict(extension.type_map) | dict.fromkeys(extension.member.definition.type_parameters, ()) | found

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        if type(wanted) is TypeVariable:
            if passed and wanted.name not in type_map:
                type_map[wanted.name] = passed
                self._unify_all(wanted.bound, passed, type_map)
            return
        if not isinstance(wanted, Instance | Foreign) or not wanted.arguments:
            return
        for value in passed:
            if type(value) is Closure or type(value) is Reference:
                if expected := self.types.function_type((wanted,)):
                    self._unify_all(expected.arguments[-1], self.calls.returned_by(value), type_map)
            elif seen := next((one for one in self.types.supertypes(value) if identity(one) == identity(wanted)), None):
                for inner_wanted, inner in zip(wanted.arguments, seen.arguments, strict=False):
                    self._unify_all(inner_wanted, inner, type_map)

    def lambda_parameter(self, written: LambdaParameter, file: File) -> Values:
        """Return the type of the parameter that a lambda is passed to."""
        return self._expected(file, written.site, written.argument)

    @memoized
    def _expected(self, file: File, index: int, position: int) -> Values:
        site = file.facts.sites[index]
        for callee in self.calls.callees(file, index):
            if places := self.overloads.places(callee, site):
                wanted = self.headers.of(callee).types[places[position]]
                return (
                    substitute(wanted, self.infer(callee, file, site, position))
                    if any(map(is_open, wanted))
                    else wanted
                )
        return ()

    def _unify_all(self, wanted: Sequence[Value], passed: Values, type_map: dict[str, Values]) -> None:
        for value in wanted:
            self.unify(value, passed, type_map)


def distinct(callees: list[Value]) -> Values:
    """Keep one callee of each function: an extension is a candidate once for each type of its receiver."""
    return tuple({entity_of(callee) or callee: callee for callee in reversed(callees)}.values())[::-1]


def _known(callee: Value) -> dict[str, Values]:
    """Return the type arguments of the class that a callee was found in."""
    if type(callee) is not Bound:
        return {}
    return {name: values for name, values in callee.type_map if name not in callee.member.definition.type_parameters}


def _is_library(callee: Value) -> bool:
    entity = entity_of(callee)
    return entity is not None and entity.is_library


def _is_getter(value: Value) -> bool:
    """Tell whether a function came out of the look-up of a property."""
    return type(value) is Bound and not value.member.has(forms.EXTENSION) and not value.member.has(STATIC)


def _may_extend(lineage: Sequence[Instance | Foreign], wanted: Instance | Foreign) -> bool:
    """Tell whether a type may be a subtype of `wanted` through ancestors that are not known."""
    if isinstance(wanted, Instance):
        is_open_class = wanted.of.is_library and (wanted.of.kind is SymbolKind.INTERFACE or wanted.of.has(forms.OPEN))
        return any(type(above) is Foreign and (is_open_class or not above.type) for above in lineage)
    if is_function_type(wanted):
        return False
    if wanted.type == "Annotation":  # Annotation classes do not name this base.
        return True
    if _is_platform(wanted):
        return any(isinstance(above, Foreign) or above.of.is_library for above in lineage)
    return any(type(above) is Foreign and not _is_platform(above) for above in lineage)


def _is_platform(value: Foreign) -> bool:
    return value.type.startswith("java.")
