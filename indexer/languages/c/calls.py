"""What a call reaches in C and C++: the best overloads, and the calls that macros make on behalf of their users."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product, starmap
from typing import NamedTuple

from msgspec.structs import replace

from ....core.code import SymbolKind
from ....core.limits import MACRO_CALLS, MACRO_DEPTH
from ...extraction.expressions import UNKNOWN, Builtin, Expression, Member, Name, Result, Special, Typed, last_name
from ...extraction.facts import CALLS, NONE, Parameter, Site
from ...linking.calls import CONVERTS, EXACT, MAY_FIT, MISFIT, BaseCalls, BaseGenerics, BaseOverloads
from ...linking.caps import capped
from ...linking.files import Entity, File, pair_positions, site_point
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.memo import memoized
from ...linking.values import (
    Bound,
    Closure,
    Foreign,
    Instance,
    Signature,
    TypeVariable,
    Value,
    Values,
    argument,
    best,
    entity_of,
    in_repository,
    is_function,
    type_map_of,
    type_name,
    union,
)
from . import forms
from .forms import CONST, CONSTRUCTORS, EXPANSION, FUNCTION, MACRO, PASTED, POINTER, RVALUE, SPECIALIZED, is_number
from .modules import rarity
from .names import Namespaces, is_macro
from .options import Options
from .templates import Templates
from .types import CEvaluator, CMembers, is_object_macro, with_const_of
from .values import WAITING, ConstInstance, Dependent, Evaluated, Operation, Step, deferred, without_deferred_const

_PROMOTES = 3.0
_BY_TEMPLATE = 3.8
_BY_CONSTRUCTOR = 1.5
_MOST_OVERLOADS = 64
_TEMPORARIES = frozenset({Result, Builtin, Typed})


class _Passed(NamedTuple):
    """All that the choice among overloads depends on at one site."""

    is_call: bool
    type_arguments: tuple[Values, ...]
    arguments: tuple[Values, ...]
    are_temporary: tuple[bool, ...]
    keywords: tuple[str, ...]


class COverloads(BaseOverloads):
    """Standard and user-defined conversions, with small weights for templates, `const` and references."""

    members: CMembers
    templates: Templates

    def competes(self, entity: Entity) -> bool:
        return entity.kind is not MACRO and super().competes(entity)

    def winners(self, overloads: dict[Value, Entity], file: File, site: Site) -> Collection[Value]:
        return self._winners(tuple(overloads.items()), self._passed_at(file, site))

    def score(self, callee: Value, function: Entity, file: File, site: Site) -> float:
        return self._score(callee, function, self._passed_at(file, site))

    def _passed_at(self, file: File, site: Site) -> _Passed:
        point, evaluate = site_point(file, site), self.evaluator.evaluate
        return _Passed(
            site.kind is CALLS,
            tuple([self.types.resolve(written, point) for written in site.type_arguments]),
            tuple([without_deferred_const(evaluate(written, point)) for written in site.arguments]),
            tuple([type(written) in _TEMPORARIES for written in site.arguments]),
            site.keywords,
        )

    @memoized
    def _winners(self, overloads: tuple[tuple[Value, Entity], ...], passed: _Passed) -> Values:
        return tuple([callee for callee, _ in best(overloads, lambda overload: self._score(*overload, passed))])

    def _score(self, callee: Value, function: Entity, call: _Passed) -> float:
        written = function.definition
        type_map = type_map_of(callee) | dict(zip(written.type_parameters, call.type_arguments, strict=False))
        type_map = {name: values for name, values in type_map.items() if values}
        is_variadic = any(parameter.variadic for parameter in written.parameters)
        score = -0.02 * bool(written.type_parameters) - 0.01 * is_variadic
        score -= 0.03 * function.has(SPECIALIZED) + 0.005 * function.has(RVALUE)
        if call.is_call and len(call.type_arguments) > len(written.type_parameters):
            score -= EXACT
        left_out = written.type_parameters[len(call.type_arguments) :] if call.is_call else ()
        if any(function.has(forms.UNDEDUCED + name) for name in left_out):
            score -= EXACT
        if isinstance(callee, Bound) and function.has(CONST) == (type(callee.receiver) is ConstInstance):
            score += 0.1
        for position, parameter in pair_positions(function, len(call.arguments), call.keywords):
            if parameter.type is None:
                continue
            wanted = self.types.parameter_type(function, parameter)
            wanted = self.templates.substitute(wanted, type_map) or wanted
            passed = call.arguments[position]
            unknown = -MAY_FIT if parameter.type == forms.VA_LIST else MAY_FIT
            score += max(starmap(self.fit, product(passed, wanted)), default=unknown)
            score += _reference_fit(call.are_temporary[position], passed, parameter)
        return round(score, 4)  # Equal sums must tie, in whatever order they were added.

    def fit(self, argument: Value, parameter: Value) -> float:
        if isinstance(parameter, TypeVariable):
            return _BY_TEMPLATE
        if type(parameter) is Dependent:
            return EXACT if argument == parameter else MAY_FIT
        if type_name(parameter) == "va_list":
            return EXACT if argument == parameter else MISFIT
        if isinstance(argument, WAITING) or _is_unknown(argument):
            return EXACT if argument == parameter else MAY_FIT
        if (direct := self._standard_fit(argument, parameter)) > MISFIT:
            return direct
        for wanted in self._converted_from(parameter.of) if isinstance(parameter, Instance) else ():
            if self._standard_fit(argument, wanted) > MISFIT:
                return MAY_FIT if isinstance(wanted, TypeVariable) else _BY_CONSTRUCTOR
        results = self.members.method_result(argument, forms.CONVERSIONS) if isinstance(argument, Instance) else ()
        return _BY_CONSTRUCTOR if any(self._standard_fit(result, parameter) > MISFIT for result in results) else MISFIT

    def _standard_fit(self, passed: Value, wanted: Value) -> float:
        """Rate an argument without the conversions that classes define."""
        if isinstance(wanted, TypeVariable):
            return _BY_TEMPLATE
        if isinstance(passed, Closure | Entity | Bound | Signature):
            is_callable = isinstance(wanted, Signature) or type_name(wanted) == "function"
            return CONVERTS if is_callable else MAY_FIT if _is_unknown(wanted) else MISFIT
        if _is_unknown(wanted) or _is_unknown(passed) or isinstance(passed, TypeVariable):
            return EXACT if passed == wanted else MAY_FIT
        have, want = type_name(passed), type_name(wanted)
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
        if (is_enum or is_number(have)) and is_number(want):
            is_small = is_enum or have.endswith(("char", "short", "bool"))
            promotes = (want == "int" and is_small) or (have, want) == ("float", "double")
            return EXACT if have == want else _PROMOTES if promotes else CONVERTS
        return MISFIT

    def _pointer_fit(self, passed: Values, wanted: Values) -> float:
        """Rate a pointer or a type argument, given the types inside. Numbers do not convert there."""
        fits: list[float] = [] if passed and wanted else [MAY_FIT]
        for have, want in product(passed, wanted):
            if type_name(want) == "void" and type_name(have) != "void":
                fits.append(CONVERTS)
            elif isinstance(have, Foreign) and have.type != POINTER and have == want:
                fits.append(EXACT)
            elif not (is_number(type_name(have)) and is_number(type_name(want))):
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

    @memoized
    def _converted_from(self, cls: Entity) -> Values:
        """Return the types that the constructors of a class convert implicitly."""
        found: list[Value] = []
        constructors = self.names.declared_in(cls, CONSTRUCTORS, AS_CALLEE) or ()
        for constructor in capped(constructors, _MOST_OVERLOADS, "constructors of a class"):
            if isinstance(constructor, Entity) and not constructor.has(forms.EXPLICIT):
                parameters = constructor.definition.parameters
                if parameters and all(other.optional or other.variadic for other in parameters[1:]):
                    found += self.types.parameter_type(constructor, parameters[0])
        return tuple(found)


def _reference_fit(is_temporary: bool, passed: Values, parameter: Parameter) -> float:
    """Return a small weight that decides between `T&`, `const T&` and `T&&`."""
    form = parameter.type.form if type(parameter.type) is Special else ""
    if form == RVALUE:
        return 0.04 if is_temporary else -0.04
    return 0.002 * ((form == CONST) == (is_temporary or ConstInstance in map(type, passed)))


def _is_unknown(value: Value) -> bool:
    """Tell whether a value has a type from outside, or one that is not known yet. Either may be anything."""
    if isinstance(value, Foreign):
        return not (value.type in (POINTER, "{}", "nullptr", "void", "va_list") or is_number(value.type))
    return type(value) is Dependent


class CCalls(BaseCalls):
    """Calls of functions, constructors, macros and function objects."""

    overloads: COverloads
    evaluator: CEvaluator
    macros: Macros
    namespaces: Namespaces
    templates: Templates

    def callees(self, file: File, index: int) -> Values:
        return self.callees_among(self.denoted_at(file, index), file, file.facts.sites[index])

    def callees_among(self, denoted: Values, file: File, site: Site) -> Values:
        """Return what a site calls, through variables, macros that only rename, and function objects."""
        found = []
        if self.language.overloading:
            denoted = self.namespaces.with_associated(denoted, file, site)
        entities = [value for value in denoted if type(value) is Entity]
        likeliest = best(entities, lambda entity: -rarity(entity)) if any(map(is_macro, entities)) else ()
        for macro in filter(is_object_macro, likeliest):
            renamed = self.project.definition(macro).value
            if isinstance(renamed, Name | Member) and renamed != site.target and rarity(macro) < 2:
                named = self.evaluator.denote(renamed, site_point(file, site), AS_CALLEE)
                # A library that gives its names a prefix renames the definition too, so the new name is nowhere.
                is_prefixed = macro.name in renamed.name and any(entity.kind is FUNCTION for entity in likeliest)
                found += () if is_prefixed and not in_repository(named) else (named,)
        for value in () if found else denoted:
            if not is_object_macro(value):
                is_plain = is_function(value)
                found += [(value,)] if is_plain else map(self._call_operators, self.evaluator.held(value))
        return self.overloads.choose(union(found), file, site)

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        """Return the constructors that fit. If none does, the call is to one that the compiler generates."""
        overloads, declared = self.overloads, self.names.declared_in(cls, CONSTRUCTORS, AS_CALLEE) or ()
        fitting = tuple(found for found in declared if isinstance(found, Entity) and overloads.takes(found, site))
        chosen = (found for found in overloads.choose(fitting, file, site) if isinstance(found, Entity))
        return tuple(found for found in chosen if overloads.score(found, found, file, site) > MISFIT / 2)

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if (entity := entity_of(callee)) and entity.kind is MACRO:
            return self.macros.result(entity, file, site)
        if type(callee) is Dependent:
            return deferred(callee, Step(Operation.CALL, count=len(site.arguments)))
        if type(callee) is TypeVariable and type(site.target) is Name and site.target.name == callee.name:
            return (callee,)
        if isinstance(callee, Signature):
            return callee.returns
        if isinstance(callee, Bound) and callee.member.kind is SymbolKind.TYPE_ALIAS:
            return self.types.instance_of(callee, ())
        return with_const_of(callee, self.templates.settle(super().call(callee, file, site)))

    def _call_operators(self, value: Value) -> Values:
        """Return what runs when a value is called: an object's `operator()`, or else the value itself."""
        if not isinstance(value, Instance):
            return (value,)
        if value.of.is_library and value.of.name == "function":
            return argument(value, 0)
        return self.members.find(value, "operator()", AS_CALLEE)


class CGenerics(BaseGenerics):
    """Template argument deduction, which does not look into function types."""

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        if not isinstance(wanted, Signature):
            super().unify(wanted, passed, type_map)


class Expansion(NamedTuple):
    functions: tuple[Entity, ...] = ()
    """The functions that are called wherever the macro is used."""
    open_sites: tuple[int, ...] = ()
    """The calls in its body whose meaning depends on its arguments, or on where it is used."""


class Macros(Part):
    """The expansion of macros, as far as it leads to calls."""

    calls: CCalls
    evaluator: CEvaluator
    options: Options

    def result(self, macro: Entity, file: File, site: Site) -> Values:
        """Return the value of one use of a macro. In C++, that may depend on its arguments."""
        found = self.evaluator.macro_value(macro)
        written = self.project.definition(macro).value
        if (
            written is None
            or not site.arguments
            or not self.language.overloading
            or (found and type(written) is not Typed)
        ):
            return found
        return self._result(macro, file, site)

    @memoized
    def _result(self, macro: Entity, file: File, site: Site) -> Values:
        given = _arguments(macro, site)
        for _ in self._expand(macro, file, site, given, iter(range(MACRO_CALLS)), MACRO_DEPTH - 1):
            pass  # Expanding adds the result of each call to `given`.
        written = self._substitute(macro.definition.value or UNKNOWN, macro, given)
        return self.evaluator.evaluate(written, site_point(file, site))

    def expansion(self, macro: Entity) -> Expansion:
        return self._expansion(macro) or Expansion()

    def functions_called(self, macro: Entity, file: File, site: Site) -> Iterator[Entity]:
        """Yield the functions that one use of a macro calls."""
        return self._expand(macro, file, site, _arguments(macro, site), iter(range(MACRO_CALLS)), 0)

    def _expand(
        self,
        macro: Entity,
        file: File,
        site: Site,
        given: dict[str | int, Expression],
        budget: Iterator[int],
        depth: int,
    ) -> Iterator[Entity]:
        """Expand one use. Nested macros draw on one `budget` of calls, because each level can double them."""
        functions, open_sites = self.expansion(macro)
        yield from functions
        if depth == MACRO_DEPTH or not open_sites:
            return
        for index, _ in zip(open_sites, budget, strict=False):
            inner = macro.file.facts.sites[index]
            arguments = tuple(self._substitute(written, macro, given) for written in inner.arguments)
            target = self._substitute(inner.target, macro, given)
            moved = replace(site, target=target, arguments=arguments, type_arguments=())
            denoted = self.evaluator.denote(target, site_point(file, site), AS_CALLEE)
            callees = self.calls.callees_among(denoted, file, moved)
            if self.language.overloading:
                given[index] = Evaluated("", values=union(self.calls.call(callee, file, moved) for callee in callees))
            for reached in self._surely_reached(callees, macro):
                if is_macro(reached):
                    yield from self._expand(reached, file, moved, _arguments(reached, moved), budget, depth + 1)
                else:
                    yield reached

    @memoized
    def _expansion(self, macro: Entity) -> Expansion:
        file, written = macro.file, self.project.definition(macro)
        calls = self.project.bindings(file, written.scope, EXPANSION) if written.scope != NONE else ()
        parameters = {parameter.name for parameter in written.parameters}
        functions: list[Entity] = []
        open_sites: list[int] = []
        for index in (call.value.site for call in calls[:MACRO_CALLS] if type(call.value) is Result):
            site = file.facts.sites[index]
            root = root_of(site.target)
            is_given = root.name in parameters if type(root) is Name else type(root) is Special and root.form == PASTED
            if is_given or (type(root) is Result and root.site in open_sites):
                open_sites.append(index)
                continue
            callees = self.calls.callees(file, index)
            reached = self._surely_reached(callees, macro)
            nested = [self.expansion(callee) for callee in reached if is_macro(callee)]
            if any(inner.open_sites for inner in nested) or (not nested and self._varies(site, callees, reached)):
                open_sites.append(index)
            else:
                functions += (callee for callee in reached if not is_macro(callee))
                functions += (function for inner in nested for function in inner.functions)
        return Expansion(tuple(dict.fromkeys(functions))[:MACRO_CALLS], tuple(open_sites))

    def _varies(self, site: Site, callees: Values, reached: Sequence[Entity]) -> bool:
        """Tell whether the callee of a call in a macro depends on where the macro is used."""
        root = root_of(site.target)
        if self.language.overloading:
            return type(root) is Name or (not reached and sum(map(is_function, callees)) > 1)
        # A static function of the file that uses the macro.
        return not reached and type(root) is Name and root is site.target and not root.name.startswith("__builtin")

    def _surely_reached(self, callees: Values, macro: Entity) -> list[Entity]:
        """Return the likeliest callees, or none if overloads tie. A macro does not expand inside itself."""
        found = [callee for callee in in_repository(callees) if is_function(callee)]
        found = [callee for callee in found if not (is_macro(callee) and callee.name == macro.name)]
        found = best(found, lambda callee: -self.options.rarity(callee))
        if len(found) > 1 and self.language.overloading:
            functions = (callee for callee in found if not is_macro(callee))
            bodies = {body for function in functions for body in self.overrides.implementations(function)}
            return found if len(bodies) < 2 else []
        return found

    def _substitute(self, written: Expression, macro: Entity, given: Mapping[str | int, Expression]) -> Expression:
        """Rewrite an expression of a macro's body. `given` holds arguments by name, and results by site."""
        if type(written) is Name:
            return given.get(written.name, written)
        if type(written) is Result:
            return given.get(written.site) or Evaluated("", values=self.calls.result(macro.file, written.site))
        if type(written) is Member:
            owner, name = self._substitute(written.owner, macro, given), given.get(written.name)
            return Member(owner, name.name if type(name) is Name else written.name)
        if type(written) is Typed:
            return Typed(self._substitute(written.type, macro, given))
        if type(written) is Builtin and written.arguments:
            return Builtin(written.type, tuple(self._substitute(inner, macro, given) for inner in written.arguments))
        if type(written) is not Special:
            return written
        operands = tuple(self._substitute(operand, macro, given) for operand in written.operands)
        if written.form != PASTED:
            return replace(written, operands=operands)
        names = [last_name(operand) for operand in operands]
        return Name("".join(names)) if all(names) else UNKNOWN


def _arguments(macro: Entity, site: Site) -> dict[str | int, Expression]:
    names = [parameter.name for parameter in macro.definition.parameters]
    given: dict[str | int, Expression] = dict.fromkeys(names, UNKNOWN)
    return given | dict(zip(names, site.arguments, strict=False))


def root_of(written: Expression) -> Expression:
    """Return the expression that a chain of members starts from."""
    while True:
        if type(written) is Member:
            written = written.owner
        elif type(written) is Special and written.operands and written.form != PASTED:
            written = written.operands[0]
        else:
            return written
