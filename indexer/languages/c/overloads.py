"""Tells overloads apart by how well their arguments fit."""

from __future__ import annotations

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Builtin, Expression, Result, Special
from ...extraction.facts import Parameter, Site
from ...linking.calls import CONVERTS, EXACT, MAY_FIT, MISFIT, is_function, pair_arguments, site_place
from ...linking.files import Entity, File
from ...linking.memo import remembered
from ...linking.values import (
    Bound,
    Closure,
    Foreign,
    Instance,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    argument,
    entity_of,
    substitute,
)
from . import forms
from .forms import CONST, POINTER, RVALUE, SPECIALIZED
from .includes import best
from .members import Constant, MemberResolver

_PROMOTES = 3.0
_BY_TEMPLATE = 3.8
_BY_CONSTRUCTOR = 1.5
_NUMBER_WORDS = frozenset("bool char short int long signed unsigned float double".split())
_MOST_OVERLOADS = 64


class OverloadResolver(MemberResolver):
    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        found = self.declared_in(cls, forms.CONSTRUCTORS, Role.CALLEE) or ()
        # With no fit, the constructor is one that the compiler writes.
        chosen = self.choose(
            tuple(one for one in found if isinstance(one, Entity) and self.takes(one, site)), file, site
        )
        return tuple(one for one in chosen if isinstance(one, Entity) and self._rank(one, one, file, site) > MISFIT / 2)

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        if not self.overloading or len(candidates) < 2:
            return candidates
        functions = {one: entity for one in candidates if (entity := entity_of(one)) and _is_overloadable(entity)}
        fitting = [one for one, function in functions.items() if self.takes(function, site)] or list(functions)
        fitting = best(fitting, lambda one: round(self._rank(one, functions[one], file, site), 4))
        return tuple(one for one in candidates if one in fitting or one not in functions)

    def fit(self, argument: Value, parameter: Value) -> float:
        if isinstance(parameter, Variable):
            return _BY_TEMPLATE
        if _type_name(parameter) == "va_list":
            return EXACT if argument == parameter else MISFIT
        if isinstance(argument, Variable) or _is_unknown(argument):
            return EXACT if argument == parameter else MAY_FIT
        if (direct := self._standard_fit(argument, parameter)) > MISFIT:
            return direct
        if isinstance(parameter, Instance):
            for wanted in self._converted_from(parameter.of):
                if isinstance(wanted, Variable) or self._standard_fit(argument, wanted) > MISFIT:
                    return MAY_FIT if isinstance(wanted, Variable) else _BY_CONSTRUCTOR
        if isinstance(argument, Instance) and self.method_result(argument, forms.CONVERSIONS):
            results = self.method_result(argument, forms.CONVERSIONS)
            return _BY_CONSTRUCTOR if any(self._standard_fit(one, parameter) > MISFIT for one in results) else MISFIT
        return MISFIT

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        if not isinstance(wanted, Signature):
            super().unify(wanted, passed, given)

    def _rank(self, callee: Value, function: Entity, file: File, site: Site) -> float:
        place, given, written = site_place(file, site), self.given_to(callee), function.definition
        given |= {
            name: self.typed(one, place)
            for name, one in zip(written.type_parameters, site.type_arguments, strict=False)
        }
        rank = -0.02 * bool(written.type_parameters) - 0.01 * any(one.variadic for one in written.parameters)
        rank -= 0.03 * function.has(SPECIALIZED) + 0.005 * function.has(RVALUE)
        if (
            site.type_arguments
            and site.kind is EdgeKind.CALLS
            and len(site.type_arguments) > len(written.type_parameters)
        ):
            rank -= EXACT
        if isinstance(callee, Bound):
            is_const = type(callee.receiver) is Constant
            rank += 0.1 * (function.has(CONST) == is_const)
        for position, parameter in pair_arguments(function, site):
            if parameter.type is None:
                continue
            wanted = self.parameter_type(function, parameter)
            wanted = substitute(wanted, {name: values for name, values in given.items() if values}) or wanted
            passed = self.evaluate(site.arguments[position], place)
            unknown = -MAY_FIT if parameter.type == forms.VA_LIST else MAY_FIT
            rank += max((self.fit(one, other) for one in passed for other in wanted), default=unknown)
            rank += _binding_fit(site.arguments[position], passed, parameter)
        return rank

    def _standard_fit(self, passed: Value, wanted: Value) -> float:
        """Without a conversion that a class defines."""
        if isinstance(wanted, Variable):
            return _BY_TEMPLATE
        if isinstance(passed, Closure | Entity | Bound | Signature):
            is_callable = isinstance(wanted, Signature) or _type_name(wanted) == "function"
            return CONVERTS if is_callable else MAY_FIT if _is_unknown(wanted) else MISFIT
        if _is_unknown(wanted) or _is_unknown(passed) or isinstance(passed, Variable):
            return EXACT if passed == wanted else MAY_FIT
        have, want = _type_name(passed), _type_name(wanted)
        if have == "{}":
            return CONVERTS if want == "initializer_list" else MAY_FIT
        if have == "nullptr":
            return CONVERTS if want == POINTER or isinstance(wanted, Signature) else MISFIT
        if have == POINTER:
            if want != POINTER:
                return CONVERTS - 0.1 if want == "bool" else MISFIT
            return self._pointer_fit(argument(passed, 0), argument(wanted, 0))
        if isinstance(passed, Instance) and isinstance(wanted, Instance):
            return self._class_fit(passed, wanted)
        is_enum = isinstance(passed, Instance) and passed.of.kind is SymbolKind.ENUM
        if (is_enum or _is_number(have)) and _is_number(want):
            is_small = is_enum or have.endswith(("char", "short", "bool"))
            promotes = (want == "int" and is_small) or (have, want) == ("float", "double")
            return EXACT if have == want else _PROMOTES if promotes else CONVERTS
        return MISFIT

    def _pointer_fit(self, passed: Values, wanted: Values) -> float:
        fits: list[float] = [MAY_FIT] if not (passed and wanted) else []
        for one, other in ((one, other) for one in passed for other in wanted):
            if _type_name(other) == "void" and _type_name(one) != "void":
                fits.append(CONVERTS)
            elif isinstance(one, Foreign) and one.type != POINTER and one == other:
                fits.append(EXACT)
            elif not (_is_number(_type_name(one)) and _is_number(_type_name(other))):
                fits.append(
                    self._standard_fit(one, other) - 0.05 * ((type(one) is Constant) != (type(other) is Constant))
                )
        return max(fits, default=MISFIT)

    def _class_fit(self, passed: Instance, wanted: Instance) -> float:
        for steps, seen in enumerate(self.lineage(passed)):
            if isinstance(seen, Instance) and seen.of is wanted.of:
                pairs = zip(seen.arguments, wanted.arguments, strict=False)
                differ = sum(self._pointer_fit(one, other) < MAY_FIT for one, other in pairs)
                return CONVERTS + (EXACT - CONVERTS) / (1 + steps) - 3 * bool(differ)
        return MISFIT

    @remembered
    def _converted_from(self, cls: Entity) -> Values:
        """The types that turn into it unasked."""
        found: list[Value] = []
        for one in (self.declared_in(cls, forms.CONSTRUCTORS, Role.CALLEE) or ())[:_MOST_OVERLOADS]:
            if isinstance(one, Entity) and not one.has(forms.EXPLICIT):
                parameters = one.definition.parameters
                if parameters and all(other.optional or other.variadic for other in parameters[1:]):
                    found += self.parameter_type(one, parameters[0])
        return tuple(found)


def _is_overloadable(entity: Entity) -> bool:
    return is_function(entity) and entity.kind is not SymbolKind.MACRO


def _binding_fit(written: Expression, passed: Values, parameter: Parameter) -> float:
    """A small weight between `T&`, `const T&` and `T&&`."""
    form = parameter.type.form if type(parameter.type) is Special else ""
    is_temporary = type(written) in (Result, Builtin)
    if form == RVALUE:
        return 0.04 if is_temporary else -0.04
    return 0.002 * ((form == CONST) == (is_temporary or any(type(one) is Constant for one in passed)))


def _type_name(value: Value) -> str:
    if isinstance(value, Instance):
        return value.of.name
    return value.type if isinstance(value, Foreign) else ""


def _is_number(name: str) -> bool:
    return name.rpartition(" ")[2] in _NUMBER_WORDS


def _is_unknown(value: Value) -> bool:
    """A type from outside, which may be another name for anything."""
    return isinstance(value, Foreign) and not (
        value.type in (POINTER, "{}", "nullptr", "void", "va_list") or _is_number(value.type)
    )
