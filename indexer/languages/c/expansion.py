"""The calls that a macro makes on behalf of the code that uses it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...extraction.expressions import UNKNOWN, Expression, Member, Name, Result, Special
from ...extraction.facts import NONE, Site
from ...linking.calls import is_function, site_place
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.values import AS_CALLEE, Value, Values, entity_of, union
from .bodies import BodyResolver
from .forms import EXPANSION, MACRO, PASTED, TAKES_ARGUMENTS, last_name
from .includes import best, doubt

_MOST_CALLS = 40
_DEEPEST = 5


class Known(Special, frozen=True, tag=-1):
    """Stands for a call inside a macro, once what it yields is known. It is never stored."""

    values: Values = ()


class Expansion(NamedTuple):
    functions: tuple[Entity, ...] = ()
    """Called wherever the macro is used."""
    open_sites: tuple[int, ...] = ()
    """Calls in its body whose meaning depends on its arguments, or on where it is used."""


class ExpansionResolver(BodyResolver):
    def special(self, expression: Special, place: Place) -> Values:
        return expression.values if isinstance(expression, Known) else super().special(expression, place)

    def callees(self, file: File, index: int) -> Values:
        return self.called_by(file.facts.sites[index], file, self.denoted_at(file, index))

    def called_by(self, site: Site, file: File, denoted: Values) -> Values:
        """Looks through variables, macros that only rename, and objects that can be called."""
        found = []
        likeliest = best((one for one in denoted if isinstance(one, Entity)), lambda one: -doubt(one))
        for macro in filter(is_renaming, likeliest):
            renamed = self.project.definition(macro).value
            if isinstance(renamed, Name | Member) and renamed != site.target and doubt(macro) < 2:
                found.append(self.denote(renamed, site_place(file, site), AS_CALLEE))
        for one in () if found else denoted:
            if not is_renaming(one):
                found += map(self.callable_parts, self.held(one))
        return self.choose(union(found), file, site)

    def expansion(self, macro: Entity) -> Expansion:
        return self._expansion(macro) or Expansion()

    def expanded(self, macro: Entity, file: File, site: Site) -> Iterator[Entity]:
        """The functions that one use of a macro calls."""
        return self._expanded(macro, file, site, iter(range(_MOST_CALLS)), 0)

    def _expanded(self, macro: Entity, file: File, site: Site, budget: Iterator[int], depth: int) -> Iterator[Entity]:
        """Nested macros draw on one `budget` of calls to work out, because each level can double them."""
        functions, open_sites = self.expansion(macro)
        yield from functions
        if depth == _DEEPEST or not open_sites:
            return
        given: dict[str | int, Expression] = {one.name: UNKNOWN for one in macro.definition.parameters}
        given |= zip((one.name for one in macro.definition.parameters), site.arguments, strict=False)
        for index, _ in zip(open_sites, budget, strict=False):
            inner = macro.file.facts.sites[index]
            arguments = tuple(self._rewritten(one, macro, given) for one in inner.arguments)
            moved = replace(
                site, target=self._rewritten(inner.target, macro, given), arguments=arguments, type_arguments=()
            )
            callees = self.called_by(moved, file, self.denote(moved.target, site_place(file, site), AS_CALLEE))
            if self.overloading:
                given[index] = Known("", values=union(self.call(one, file, moved) for one in callees))
            for reached in self._surely_reached(callees, macro):
                yield from self._expanded(reached, file, moved, budget, depth + 1) if is_macro(reached) else (reached,)

    @remembered
    def _expansion(self, macro: Entity) -> Expansion:
        file, written = macro.file, self.project.definition(macro)
        calls = self.project.bindings(file, written.scope, EXPANSION) if written.scope != NONE else ()
        parameters = {one.name for one in written.parameters}
        functions: list[Entity] = []
        open_sites: list[int] = []
        for index in (one.value.site for one in calls[:_MOST_CALLS] if type(one.value) is Result):
            site = file.facts.sites[index]
            root = root_of(site.target)
            is_given = type(root) is Special and root.form == PASTED
            if (
                is_given
                or (type(root) is Name and root.name in parameters)
                or (type(root) is Result and root.site in open_sites)
            ):
                open_sites.append(index)
                continue
            callees = self.callees(file, index)
            reached = self._surely_reached(callees, macro)
            nested = [self.expansion(one) for one in reached if is_macro(one)]
            if any(one.open_sites for one in nested) or (not nested and self._depends_on_use(site, callees, reached)):
                open_sites.append(index)
            else:
                functions += (one for one in reached if not is_macro(one))
                functions += (function for one in nested for function in one.functions)
        return Expansion(tuple(dict.fromkeys(functions))[:_MOST_CALLS], tuple(open_sites))

    def _depends_on_use(self, site: Site, callees: Values, reached: Sequence[Entity]) -> bool:
        root = root_of(site.target)
        if self.overloading:
            return type(root) is Name or (not reached and sum(map(is_function, callees)) > 1)
        # A static function of the file that uses the macro.
        return not reached and type(root) is Name and root is site.target and not root.name.startswith("__builtin")

    def _surely_reached(self, callees: Values, macro: Entity) -> list[Entity]:
        """A macro does not expand inside itself, and overloads that tie are left out."""
        found = [
            entity for one in callees if (entity := entity_of(one)) and is_function(entity) and not entity.is_library
        ]
        found = best((one for one in found if not (is_macro(one) and one.name == macro.name)), lambda one: -doubt(one))
        if len(found) > 1 and self.overloading:
            bodies = {body for one in found if not is_macro(one) for body in self.implementations(one)}
            return found if len(bodies) < 2 else []
        return found

    def _rewritten(self, written: Expression, macro: Entity, given: Mapping[str | int, Expression]) -> Expression:
        if type(written) is Name:
            return given.get(written.name, written)
        if type(written) is Result:
            return given.get(written.site) or Known("", values=self.result(macro.file, written.site))
        if type(written) is Member:
            name = given.get(written.name)
            return Member(
                self._rewritten(written.owner, macro, given), name.name if type(name) is Name else written.name
            )
        if type(written) is Special and written.form == PASTED:
            names = [last_name(self._rewritten(one, macro, given)) for one in written.operands]
            return Name("".join(names)) if all(names) else UNKNOWN
        if type(written) is Special:
            return replace(written, operands=tuple(self._rewritten(one, macro, given) for one in written.operands))
        return written


def is_macro(value: Value | None) -> bool:
    return type(value) is Entity and value.kind is MACRO


def is_renaming(value: Value) -> bool:
    """A macro with no parameters. Before a parenthesis, it is another name for a function."""
    return type(value) is Entity and value.kind is MACRO and not value.has(TAKES_ARGUMENTS)


def root_of(written: Expression) -> Expression:
    """What a chain of members starts from."""
    while True:
        if type(written) is Member:
            written = written.owner
        elif type(written) is Special and written.operands and written.form != PASTED:
            written = written.operands[0]
        else:
            return written
