"""What a call reaches in C and C++, and the calls that a macro makes on behalf of the code that uses it."""

# pyright: reportIncompatibleVariableOverride=false
from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ....core.code import SymbolKind
from ...extraction.expressions import UNKNOWN, Expression, Member, Name, Result, Special
from ...extraction.facts import NONE, Site
from ...linking.files import Entity, File, site_place
from ...linking.memo import remembered
from ...linking.parts.calls import BaseCalls
from ...linking.parts.generics import BaseGenerics
from ...linking.parts.interfaces import Part
from ...linking.parts.overloads import MISFIT
from ...linking.values import (
    AS_CALLEE,
    Bound,
    Instance,
    Signature,
    Value,
    Values,
    argument,
    entity_of,
    in_repository,
    is_function,
    union,
)
from .forms import CONSTRUCTORS, EXPANSION, MACRO, PASTED, last_name
from .modules import best, rarity
from .names import is_macro
from .overloads import COverloads
from .types import CEvaluator, Evaluated, is_object_macro, with_const_of

_MOST_CALLS = 40
_DEEPEST_EXPANSION = 5


class CCalls(BaseCalls):
    """Calls of functions, constructors, macros and function objects."""

    overloads: COverloads
    evaluator: CEvaluator

    def callees(self, file: File, index: int) -> Values:
        return self.callees_among(self.denoted_at(file, index), file, file.facts.sites[index])

    def callees_among(self, denoted: Values, file: File, site: Site) -> Values:
        """Return what a site calls, through variables, macros that only rename, and function objects."""
        found = []
        likeliest = best((value for value in denoted if isinstance(value, Entity)), lambda entity: -rarity(entity))
        for macro in filter(is_object_macro, likeliest):
            renamed = self.project.definition(macro).value
            if isinstance(renamed, Name | Member) and renamed != site.target and rarity(macro) < 2:
                found.append(self.evaluator.denote(renamed, site_place(file, site), AS_CALLEE))
        for value in () if found else denoted:
            if not is_object_macro(value):
                found += map(self._call_operators, self.evaluator.held(value))
        return self.overloads.choose(union(found), file, site)

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        """Return the constructors that fit. If none does, the call is to one that the compiler generates."""
        overloads, declared = self.overloads, self.names.declared_in(cls, CONSTRUCTORS, AS_CALLEE) or ()
        fitting = tuple(found for found in declared if isinstance(found, Entity) and overloads.takes(found, site))
        chosen = (found for found in overloads.choose(fitting, file, site) if isinstance(found, Entity))
        return tuple(found for found in chosen if overloads.score(found, found, file, site) > MISFIT / 2)

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if (entity := entity_of(callee)) and entity.kind is MACRO:
            return self.evaluator.macro_value(entity)
        if isinstance(callee, Signature):
            return callee.returns
        if isinstance(callee, Bound) and callee.member.kind is SymbolKind.TYPE_ALIAS:
            return self.types.instance_of(callee, ())
        return with_const_of(callee, super().call(callee, file, site))

    def _call_operators(self, value: Value) -> Values:
        """Return what runs when a value is called: an object's `operator()`, or else the value itself."""
        if not isinstance(value, Instance):
            return (value,)
        if value.of.is_library and value.of.name == "function":
            return argument(value, 0)
        return self.members.find(value, "operator()", AS_CALLEE)


class CGenerics(BaseGenerics):
    """Template argument deduction, which does not look into function types."""

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        if not isinstance(wanted, Signature):
            super().unify(wanted, passed, given)


class Expansion(NamedTuple):
    functions: tuple[Entity, ...] = ()
    """The functions that are called wherever the macro is used."""
    open_sites: tuple[int, ...] = ()
    """The calls in its body whose meaning depends on its arguments, or on where it is used."""


class Macros(Part):
    """The expansion of macros, as far as it leads to calls."""

    calls: CCalls

    def expansion(self, macro: Entity) -> Expansion:
        return self._expansion(macro) or Expansion()

    def functions_called(self, macro: Entity, file: File, site: Site) -> Iterator[Entity]:
        """Yield the functions that one use of a macro calls."""
        return self._expand(macro, file, site, iter(range(_MOST_CALLS)), 0)

    def _expand(self, macro: Entity, file: File, site: Site, budget: Iterator[int], depth: int) -> Iterator[Entity]:
        """Expand one use. Nested macros draw on one `budget` of calls, because each level can double them."""
        functions, open_sites = self.expansion(macro)
        yield from functions
        if depth == _DEEPEST_EXPANSION or not open_sites:
            return
        names = [parameter.name for parameter in macro.definition.parameters]
        given: dict[str | int, Expression] = dict.fromkeys(names, UNKNOWN)
        given |= zip(names, site.arguments, strict=False)
        for index, _ in zip(open_sites, budget, strict=False):
            inner = macro.file.facts.sites[index]
            arguments = tuple(self._substitute(written, macro, given) for written in inner.arguments)
            target = self._substitute(inner.target, macro, given)
            moved = replace(site, target=target, arguments=arguments, type_arguments=())
            denoted = self.evaluator.denote(target, site_place(file, site), AS_CALLEE)
            callees = self.calls.callees_among(denoted, file, moved)
            if self.language.overloading:
                given[index] = Evaluated("", values=union(self.calls.call(callee, file, moved) for callee in callees))
            for reached in self._surely_reached(callees, macro):
                yield from self._expand(reached, file, moved, budget, depth + 1) if is_macro(reached) else (reached,)

    @remembered
    def _expansion(self, macro: Entity) -> Expansion:
        file, written = macro.file, self.project.definition(macro)
        calls = self.project.bindings(file, written.scope, EXPANSION) if written.scope != NONE else ()
        parameters = {parameter.name for parameter in written.parameters}
        functions: list[Entity] = []
        open_sites: list[int] = []
        for index in (call.value.site for call in calls[:_MOST_CALLS] if type(call.value) is Result):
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
        return Expansion(tuple(dict.fromkeys(functions))[:_MOST_CALLS], tuple(open_sites))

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
        found = best(found, lambda callee: -rarity(callee))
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
        if type(written) is not Special:
            return written
        operands = tuple(self._substitute(operand, macro, given) for operand in written.operands)
        if written.form != PASTED:
            return replace(written, operands=operands)
        names = [last_name(operand) for operand in operands]
        return Name("".join(names)) if all(names) else UNKNOWN


def root_of(written: Expression) -> Expression:
    """Return the expression that a chain of members starts from."""
    while True:
        if type(written) is Member:
            written = written.owner
        elif type(written) is Special and written.operands and written.form != PASTED:
            written = written.operands[0]
        else:
            return written
