"""What stays in doubt in C#, and which sites without an edge surely name nothing in the repository."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core.code import CALLABLE_KINDS, Doubt
from ...extraction.expressions import Member, Name
from ...extraction.facts import CALLING, CONSTRUCTS, Site, site_name
from ...linking.accounting import Accounting
from ...linking.files import File, site_point
from ...linking.memo import TooDeep, memoized
from ...linking.values import FOREIGN, entity_of, in_repository
from .calls import CSharpCalls
from .candidates import CandidateSearch
from .conversions import MAYBE
from .frameworks import FrameworkCalls
from .names import CSharpModules, namespace_scope
from .projects import Projects
from .reflection import Reflection
from .rivals import RivalSearch
from .targets import CSharpTargets
from .values import Path


class CSharpAccounting(Accounting):
    modules: CSharpModules
    calls: CSharpCalls
    candidates: CandidateSearch
    targets: CSharpTargets
    frameworks: FrameworkCalls
    projects: Projects
    reflection: Reflection
    rivals: RivalSearch

    def more_doubts(self, file: File) -> Iterable[tuple[int, Doubt, str]]:
        unwritten = [*self.frameworks.entry_points(file), *self.reflection.doubts(file)]
        return [*unwritten, *self._contested(file), *self._replaceable(file)]

    def _replaceable(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the methods of a project that compiles another's files, where those were linked to their own."""
        if self.projects.settings(self.projects.of(file)).included:
            functions = (entity for entity in file.entities if entity.kind in CALLABLE_KINDS)
            yield from ((function.definition.line, Doubt.REPLACEABLE, function.name) for function in functions)

    def _contested(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the calls that may reach another overload than the one that they are linked to."""
        for index, site in enumerate(file.facts.sites):
            if site.line and site.kind in CALLING and site.arguments:
                try:
                    if self.rivals.has_rival(file, index):
                        yield site.line, Doubt.UNRESOLVED, self.calls.chosen(file, index)[0].function.name
                except TooDeep:
                    yield site.line, Doubt.LIMIT, site_name(site)

    def leaves_project(self, file: File, site: Site) -> bool:
        if site.kind not in CALLING:
            found = self.targets.referenced(file, site)
            if type(site.target) is Name and not (found and type(found[0]) is not Path):
                return False  # It may be an inherited member that was not found.
            if type(site.target) is Member and found == FOREIGN and self._sees_extension(file, site, site.target.name):
                return False
            return bool(found) and not in_repository(found) and not any(map(self.calls.may_be_declared, found))
        index = self._site_indexes(file)[id(site)]
        found = self.candidates.at(file, index)
        if found.is_unknown or any(map(self.calls.may_be_declared, found.receiver)):
            return False
        if site.kind is CONSTRUCTS:
            return bool(found.receiver)
        if type(site.target) is not Member:
            return super().leaves_project(file, site) or self._reaches_library(file, index)
        if site.target.name == "Invoke" and any(map(self.types.signature_of, found.members)):
            return True
        if in_repository(found.members) or self.modules.extensions_named(site.target.name):
            return self._reaches_library(file, index)
        is_outside = any(map(entity_of, found.members)) or all(map(self.calls.may_be_foreign, found.receiver))
        return is_outside or self._reaches_library(file, index)

    def _sees_extension(self, file: File, site: Site, name: str) -> bool:
        groups = self.modules.extensions(file, namespace_scope(site_point(file, site)), name)
        return any(map(in_repository, groups))

    def _reaches_library(self, file: File, index: int) -> bool:
        chosen = self.calls.chosen(file, index)
        return bool(chosen) and all(match.function.is_library and match.rating > MAYBE for match in chosen)

    @memoized
    def _site_indexes(self, file: File) -> dict[int, int]:
        return {id(site): index for index, site in enumerate(file.facts.sites)}
