"""Which of C#'s sites without an edge surely name nothing in the repository."""

from __future__ import annotations

from ...extraction.expressions import Member, Name
from ...extraction.facts import CALLING, CONSTRUCTS, Site
from ...linking.accounting import Accounting
from ...linking.files import File
from ...linking.memo import memoized
from ...linking.values import entity_of, in_repository
from .calls import CSharpCalls
from .candidates import CandidateSearch
from .conversions import MAYBE
from .names import CSharpModules
from .targets import CSharpTargets
from .values import Path


class CSharpAccounting(Accounting):
    modules: CSharpModules
    calls: CSharpCalls
    candidates: CandidateSearch
    targets: CSharpTargets

    def leaves_project(self, file: File, site: Site) -> bool:
        if site.kind not in CALLING:
            found = self.targets.referenced(file, site)
            if type(site.target) is Name and not (found and type(found[0]) is not Path):
                return False  # It may be an inherited member that was not found.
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

    def _reaches_library(self, file: File, index: int) -> bool:
        chosen = self.calls.chosen(file, index)
        return bool(chosen) and all(match.function.is_library and match.rating > MAYBE for match in chosen)

    @memoized
    def _site_indexes(self, file: File) -> dict[int, int]:
        return {id(site): index for index, site in enumerate(file.facts.sites)}
