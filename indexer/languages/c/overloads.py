"""The ranking of C++ overloads by how well the arguments convert to their parameters."""

# pyright: reportIncompatibleVariableOverride=false
from __future__ import annotations

from itertools import product

from ....core.code import SymbolKind
from ...extraction.expressions import Builtin, Expression, Result, Special
from ...extraction.facts import CALLS, Parameter, Site
from ...linking.files import Entity, File, pair_arguments, site_place
from ...linking.memo import remembered
from ...linking.parts.overloads import CONVERTS, EXACT, MAY_FIT, MISFIT, BaseOverloads
from ...linking.values import (
    AS_CALLEE,
    Bound,
    Closure,
    Foreign,
    Instance,
    Signature,
    Value,
    Values,
    Variable,
    argument,
    given_to,
    substitute,
)
from . import forms
from .forms import CONST, MACRO, POINTER, RVALUE, SPECIALIZED
from .names import ConstInstance
from .types import CMembers

_PROMOTES = 3.0
_BY_TEMPLATE = 3.8
_BY_CONSTRUCTOR = 1.5
_NUMBER_WORDS = frozenset("bool char short int long signed unsigned float double".split())
_MOST_OVERLOADS = 64


class COverloads(BaseOverloads):
    """Standard and user-defined conversions, with small weights for templates, `const` and references."""

    members: CMembers

    def competes(self, entity: Entity) -> bool:
        return entity.kind is not MACRO and super().competes(entity)

    def score(self, callee: Value, function: Entity, file: File, site: Site) -> float:
        place, written = site_place(file, site), function.definition
        explicit = zip(written.type_parameters, site.type_arguments, strict=False)
        given = given_to(callee) | {name: self.types.resolve(argument, place) for name, argument in explicit}
        given = {name: values for name, values in given.items() if values}
        is_variadic = any(parameter.variadic for parameter in written.parameters)
        score = -0.02 * bool(written.type_parameters) - 0.01 * is_variadic
        score -= 0.03 * function.has(SPECIALIZED) + 0.005 * function.has(RVALUE)
        if site.kind is CALLS and len(site.type_arguments) > len(written.type_parameters):
            score -= EXACT
        if isinstance(callee, Bound) and function.has(CONST) == (type(callee.receiver) is ConstInstance):
            score += 0.1
        for position, parameter in pair_arguments(function, site):
            if parameter.type is None:
                continue
            wanted = self.types.parameter_type(function, parameter)
            wanted = substitute(wanted, given) or wanted
            passed = self.evaluator.evaluate(site.arguments[position], place)
            unknown = -MAY_FIT if parameter.type == forms.VA_LIST else MAY_FIT
            score += max((self.fit(*pair) for pair in product(passed, wanted)), default=unknown)
            score += _reference_fit(site.arguments[position], passed, parameter)
        return round(score, 4)  # Equal sums must tie, in whatever order they were added.

    def fit(self, argument: Value, parameter: Value) -> float:
        if isinstance(parameter, Variable):
            return _BY_TEMPLATE
        if _type_name(parameter) == "va_list":
            return EXACT if argument == parameter else MISFIT
        if isinstance(argument, Variable) or _is_unknown(argument):
            return EXACT if argument == parameter else MAY_FIT
        if (direct := self._standard_fit(argument, parameter)) > MISFIT:
            return direct
        for wanted in self._converted_from(parameter.of) if isinstance(parameter, Instance) else ():
            if self._standard_fit(argument, wanted) > MISFIT:
                return MAY_FIT if isinstance(wanted, Variable) else _BY_CONSTRUCTOR
        results = self.members.method_result(argument, forms.CONVERSIONS) if isinstance(argument, Instance) else ()
        return _BY_CONSTRUCTOR if any(self._standard_fit(result, parameter) > MISFIT for result in results) else MISFIT

    def _standard_fit(self, passed: Value, wanted: Value) -> float:
        """Rate an argument without the conversions that classes define."""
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
        """Rate a pointer or a type argument, given the types inside. Numbers do not convert there."""
        fits: list[float] = [] if passed and wanted else [MAY_FIT]
        for have, want in product(passed, wanted):
            if _type_name(want) == "void" and _type_name(have) != "void":
                fits.append(CONVERTS)
            elif isinstance(have, Foreign) and have.type != POINTER and have == want:
                fits.append(EXACT)
            elif not (_is_number(_type_name(have)) and _is_number(_type_name(want))):
                const_differs = (type(have) is ConstInstance) != (type(want) is ConstInstance)
                fits.append(self._standard_fit(have, want) - 0.05 * const_differs)
        return max(fits, default=MISFIT)

    def _class_fit(self, passed: Instance, wanted: Instance) -> float:
        """Rate an instance by its distance from the wanted base, with a penalty if their type arguments differ."""
        for steps, seen in enumerate(self.types.lineage(passed)):
            if isinstance(seen, Instance) and seen.of is wanted.of:
                fits = [self._pointer_fit(*pair) for pair in zip(seen.arguments, wanted.arguments, strict=False)]
                return CONVERTS + (EXACT - CONVERTS) / (1 + steps) - 3 * any(fit < MAY_FIT for fit in fits)
        return MISFIT

    @remembered
    def _converted_from(self, cls: Entity) -> Values:
        """Return the types that the constructors of a class convert implicitly."""
        found: list[Value] = []
        for constructor in (self.names.declared_in(cls, forms.CONSTRUCTORS, AS_CALLEE) or ())[:_MOST_OVERLOADS]:
            if isinstance(constructor, Entity) and not constructor.has(forms.EXPLICIT):
                parameters = constructor.definition.parameters
                if parameters and all(other.optional or other.variadic for other in parameters[1:]):
                    found += self.types.parameter_type(constructor, parameters[0])
        return tuple(found)


def _reference_fit(written: Expression, passed: Values, parameter: Parameter) -> float:
    """Return a small weight that decides between `T&`, `const T&` and `T&&`."""
    form = parameter.type.form if type(parameter.type) is Special else ""
    is_temporary = type(written) in (Result, Builtin)
    if form == RVALUE:
        return 0.04 if is_temporary else -0.04
    return 0.002 * ((form == CONST) == (is_temporary or ConstInstance in map(type, passed)))


def _type_name(value: Value) -> str:
    if isinstance(value, Instance):
        return value.of.name
    return value.type if isinstance(value, Foreign) else ""


def _is_number(name: str) -> bool:
    return name.rpartition(" ")[2] in _NUMBER_WORDS


def _is_unknown(value: Value) -> bool:
    """Tell whether a value has a type from outside, which may be another name for anything."""
    return isinstance(value, Foreign) and not (
        value.type in (POINTER, "{}", "nullptr", "void", "va_list") or _is_number(value.type)
    )
