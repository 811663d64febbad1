"""What stays in doubt in Kotlin, and the names under which Java and Kotlin may hide a use of each other's code."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from ....core.code import Edge, Unexplained
from ...extraction.expressions import Member, Name
from ...extraction.facts import Site
from ...linking.accounting import Accounting
from ...linking.files import File, site_point
from ...linking.interfaces import AS_CALLEE
from ...linking.memo import memoized
from ...linking.values import Values, entity_of, in_repository, type_name
from ...precise.records import PreciseCall
from .jvm import JvmView, accessor_names

if TYPE_CHECKING:
    from .scopes import KotlinNames

_SCOPE_FUNCTIONS = frozenset("let run apply also use takeIf takeUnless to".split())


class _AccountingWithAliases(Accounting):
    """Accounting in which a doubt about a name is also one about what the other language calls the same thing."""

    def unexplained(
        self, file: File, edges: Sequence[Edge], too_deep: Collection[int], precise: Iterable[PreciseCall]
    ) -> Unexplained:
        found = super().unexplained(file, edges, too_deep, precise)
        for names in found.values():
            for name, lines in [*names.items()]:
                for alias in self.aliases(name):
                    names[alias] = sorted({*names.get(alias, ()), *lines})
        return found

    def aliases(self, name: str) -> Sequence[str]:
        raise NotImplementedError


class JavaAccounting(_AccountingWithAliases):
    kotlin: JvmView

    def aliases(self, name: str) -> Sequence[str]:
        return self.kotlin.names_behind(name)


class KotlinAccounting(_AccountingWithAliases):
    names: KotlinNames

    @memoized
    def aliases(self, name: str) -> Sequence[str]:
        return [accessor for accessor in accessor_names(name) if self.project.paths_defining(accessor)]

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
