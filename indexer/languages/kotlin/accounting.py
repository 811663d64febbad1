"""What stays in doubt in Kotlin, and the names under which Java and Kotlin may hide a use of each other's code."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from ....core import ids
from ....core.code import Doubt, Edge, EdgeKind, Unexplained
from ...extraction.expressions import Member, Name, last_name
from ...extraction.facts import Site
from ...linking.accounting import Accounting
from ...linking.files import File, site_point
from ...linking.interfaces import AS_CALLEE
from ...linking.memo import TooDeep, memoized
from ...linking.values import Values, entity_of, in_repository, type_name
from ...precise.records import PreciseCall
from ..java.reflection import Reflection
from . import forms
from .accessors import accessor_names
from .jvm import JvmView

if TYPE_CHECKING:
    from .calls import KotlinCalls
    from .scopes import KotlinNames

_VARIANT = re.compile(r"(?:.*/)?src/(?!\w*(?:[mM]ain|[tT]est)/)\w+/(?=java/|kotlin/)")
_SCOPE_FUNCTIONS = frozenset("let run apply also use takeIf takeUnless to".split())


class _JvmAccounting(Accounting):
    """Accounting that also doubts some linked sites, and each doubted name as the other language spells it."""

    reflection: Reflection

    def unexplained(
        self, file: File, edges: Sequence[Edge], too_deep: Collection[int], precise: Iterable[PreciseCall]
    ) -> Unexplained:
        found = super().unexplained(file, edges, too_deep, precise)
        more: defaultdict[tuple[Doubt, str], set[int]] = defaultdict(set)
        for line, doubt, name in (*self._in_variants(file, edges), *self.despite_edges(file, edges)):
            more[doubt, name].add(line)
        for doubt, names in found.items():
            for name, lines in names.items():
                for alias in self.aliases(name):
                    more[doubt, alias].update(lines)
        for (doubt, name), added in more.items():
            names = found.setdefault(doubt, {})
            names[name] = sorted(added.union(names.get(name, ())))
        return found

    def more_doubts(self, file: File) -> Iterable[tuple[int, Doubt, str]]:
        return self.reflection.doubts(file)

    def aliases(self, name: str) -> Sequence[str]:
        """Return the other language's names for what `name` may mean."""
        raise NotImplementedError

    def despite_edges(self, file: File, edges: Sequence[Edge]) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the line, doubt and name of what has a certain edge, and may still hide a use."""
        raise NotImplementedError

    def _in_variants(self, file: File, edges: Sequence[Edge]) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the uses of what a build variant such as `src/debug` defines, since another may define it too."""
        for edge in edges:
            variant = _VARIANT.match(ids.path_of(edge.target))
            if variant and not file.path.startswith(variant[0]) and (name := ids.own_name(edge.target)):
                yield edge.line, Doubt.UNRESOLVED, name


class JavaAccounting(_JvmAccounting):
    kotlin: JvmView

    def aliases(self, name: str) -> Sequence[str]:
        return self.kotlin.names_behind(name)

    def despite_edges(self, file: File, edges: Sequence[Edge]) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the methods that implement a Kotlin property, whose uses are not calls."""
        for edge in edges:
            if edge.kind is not EdgeKind.OVERRIDES or not (path := ids.path_of(edge.target)).endswith(".kt"):
                continue
            if path in self.project.paths_mentioning(forms.PROPERTY + ids.own_name(edge.target)):
                yield edge.line, Doubt.ENTRY_POINT, ids.own_name(edge.origin)


class KotlinAccounting(_JvmAccounting):
    names: KotlinNames
    calls: KotlinCalls

    @memoized
    def aliases(self, name: str) -> Sequence[str]:
        spellings = (*accessor_names(name, "get"), *accessor_names(name, "set"))
        return [accessor for accessor in spellings if self.project.paths_defining(accessor)]

    def despite_edges(self, file: File, edges: Sequence[Edge]) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the linked calls that may reach a namesake instead."""
        linked = {(edge.line, edge.column) for edge in edges if edge.certain}
        for index, site in enumerate(file.facts.sites):
            if site.kind is not EdgeKind.CALLS or (site.line, site.column) not in linked:
                continue
            try:
                if self.calls.may_go_elsewhere(file, index):
                    yield site.line, Doubt.UNRESOLVED, last_name(site.target)
            except TooDeep:
                yield site.line, Doubt.LIMIT, last_name(site.target)

    def leaves_project(self, file: File, site: Site) -> bool:
        """Tell whether a site names a local, or something of the library that nothing in sight may rival."""
        target, point = site.target, site_point(file, site)
        if type(target) is Name:
            return super().leaves_project(file, site) or _are_library(
                self.names.bare_levels(target.name, point, AS_CALLEE)
            )
        if type(target) is not Member:
            return super().leaves_project(file, site)
        if not (owners := self.evaluator.owners(target.owner, point, AS_CALLEE)):
            return False
        levels = [*self.names.member_levels(owners, target.name, point, AS_CALLEE)]
        # Any other value may have been narrowed to a type with that member, in a way that was missed.
        if all(self.is_standard(owner) and type_name(owner) != "Any" for owner in owners):
            return not any(map(in_repository, levels))
        return target.name in _SCOPE_FUNCTIONS and bool(site.arguments) and _are_library(levels)


def _are_library(levels: Iterable[Values]) -> bool:
    """Tell whether there are candidates, and the library has all of them."""
    every = [*levels]
    return bool(every) and all(level and all(map(entity_of, level)) and not in_repository(level) for level in every)
