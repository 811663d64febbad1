"""Who uses a repository, and what it depends on. The database handle's caller decides which repositories exist."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...indexer.manifests import versions
from ...indexer.manifests.records import SUBMODULE, Dependency, Manifests, package_key
from ...indexer.selection import SETTINGS_FILE
from ...memory.db.database import Database, grouped
from ..code.resolving import ResolvedCommit
from ..home import Home
from .catalog import Catalog, Provider
from .records import AnyRevision, Tie, Tip


class Ties:
    """The ties among a caller's repositories, worked out once for one question."""

    def __init__(self, home: Home, catalog: Catalog) -> None:
        self._home, self.catalog = home, catalog
        needs = (
            [need for user in catalog.tips.values() for need in _needs(catalog, user)] if len(catalog.tips) > 1 else []
        )
        self._by_library = grouped((need.provider.tip.repository.id, need) for need in needs)
        needs.sort(key=lambda need: need.provider.tip.repository.name)
        self._by_user = grouped((need.user.repository.id, need) for need in needs)

    def users(self, library: AnyRevision) -> list[Tie]:
        """Return the ties that lead to the repository of `library`, by their users' names."""
        return [_tie(self._home, need) for need in self._by_library.get(library.repository.id, ())]

    def dependencies(self, user: AnyRevision) -> list[Tie]:
        """Return the ties that start at the repository of `user`, by their libraries' names."""
        return [_tie(self._home, need) for need in self._by_user.get(user.repository.id, ())]

    def libraries(self, user: AnyRevision) -> list[Tip]:
        """Return the repositories that `user` surely depends on, without finding out their versions."""
        needs = self._by_user.get(user.repository.id, ())
        return list(dict.fromkeys(need.provider.tip for need in needs if need.is_certain))


class _Need(NamedTuple):
    user: Tip
    dependency: Dependency
    provider: Provider

    @property
    def is_certain(self) -> bool:
        return self.provider.certain and not self.dependency.guessed


def among(home: Home, database: Database, checkouts: Iterable[AnyRevision] = ()) -> Ties:
    """Return all ties. Each repository is at its default branch, or at its last revision in `checkouts`."""
    return Ties(home, Catalog(home.manifests, database, checkouts))


def manifests(home: Home, revision: AnyRevision) -> Manifests:
    return home.manifests.at(Tip.of(revision)).manifests


def tip_of(resolved: ResolvedCommit, *, with_edits: bool) -> Tip:
    working = resolved.working() if with_edits else resolved.head
    return Tip(resolved.repository, resolved.branch, working, resolved.head if working != resolved.head else "")


def _needs(catalog: Catalog, user: Tip) -> list[_Need]:
    """Return what the user's manifests and settings take from other repositories."""
    added, ignored = catalog.settings(user)
    needs = [
        _Need(user, dependency, provider)
        for dependency in catalog.candidates(user)
        for provider in catalog.providers(user, dependency)
        if provider.tip.repository.id not in ignored
    ]
    needs = [need for need in needs if need.is_certain or need.provider.tip.repository.id not in added]
    # The host's code uses its submodule, whatever else its manifests say of that repository.
    held = {need.provider.tip.repository.id for need in needs if need.dependency.ecosystem == SUBMODULE}
    needs = [
        need for need in needs if need.dependency.ecosystem == SUBMODULE or need.provider.tip.repository.id not in held
    ]
    for library in sorted(added - {need.provider.tip.repository.id for need in needs}):
        tip = catalog.tips[library]
        for package in catalog.packages(tip) or [None]:
            ecosystem, name = (package.ecosystem, package.name) if package else ("", "")
            needs.append(_Need(user, Dependency(ecosystem, name, SETTINGS_FILE, ""), Provider(tip, package, "")))
    return needs


def _tie(home: Home, need: _Need) -> Tie:
    user, dependency, provider = need
    library, package = provider.tip, provider.package
    version = home.manifests.version(library, package)
    repo, name = library.repository.name, package.name if package else ""
    if dependency.manifest == SETTINGS_FILE:
        reason = f"{SETTINGS_FILE} names {repo} in `depends_on`."
    elif dependency.guessed:
        reason = f"{dependency.manifest} cannot be read in full, and mentions {name}, which {repo} publishes."
    else:
        asked = dependency.name or name or dependency.folder
        reason = f"{dependency.manifest} takes {asked} from {repo}, {provider.why}."
    return Tie(
        user=user,
        library=library,
        ecosystem=dependency.ecosystem,
        package=name,
        imported_as=dependency.alias or dependency.name or name,
        folder=package.folder if package else "",
        user_folder=dependency.folder,
        manifest=dependency.manifest,
        required=dependency.required,
        locked=dependency.locked,
        version=version,
        admits=_admits(dependency, library, name, version),
        certain=need.is_certain,
        reason=reason,
    )


def _admits(dependency: Dependency, library: Tip, name: str, version: str) -> bool | None:
    ecosystem, pin = dependency.ecosystem, dependency.locked or dependency.required
    if dependency.guessed:
        return None
    if not pin or dependency.local or (dependency.source.startswith("../") and name):
        return True
    if commit := versions.commit_in(pin):
        return library.head.startswith(commit)
    if dependency.source and not dependency.locked:
        if pin == library.branch:
            return True
        if (is_tag := versions.is_same(ecosystem, pin, version)) is not None and pin.count(".") > 1:
            return is_tag
    if name != dependency.name and package_key(ecosystem, name) == package_key(ecosystem, dependency.name):
        return False  # Another major version of a Go module.
    if not version:
        return None
    return versions.is_same(ecosystem, pin, version) if dependency.locked else versions.admits(ecosystem, pin, version)
