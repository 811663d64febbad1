"""Which of the repositories that a caller may use is meant by a dependency."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...core.caching import cached_property
from ...indexer.linking.layout import folders_above
from ...indexer.manifests import versions
from ...indexer.manifests.records import GO, SUBMODULE, Dependency, Package, package_key
from ...memory.db.database import Database, grouped
from ...memory.repositories import repositories, ties
from .manifests import IndexedManifests, ManifestCache
from .records import AnyRevision, Tip


class Provider(NamedTuple):
    """A repository that a dependency leads to."""

    tip: Tip
    package: Package | None
    why: str
    """A clause that goes on from "The manifest asks for the package"."""
    certain: bool = True


class Catalog:
    """The repositories that one caller may use, each at its default branch or at a given revision.

    Nothing here knows of the other repositories, so they cannot even decide between two that publish one name.
    """

    def __init__(self, cache: ManifestCache, database: Database, revisions: Iterable[AnyRevision]) -> None:
        self._cache, self._database = cache, database
        self.tips = {
            known.id: Tip(known, known.default_branch, commit) for known, commit in ties.default_commits(database)
        }
        for revision in revisions:
            if revision.repository.name in database.caller.repositories:
                self.tips[revision.repository.id] = Tip.of(revision)
        self._manifests: dict[int, IndexedManifests] = {}

    def manifests(self, tip: Tip) -> IndexedManifests:
        if tip.repository.id not in self._manifests:
            self._manifests[tip.repository.id] = self._cache.at(tip)
        return self._manifests[tip.repository.id]

    def candidates(self, user: Tip) -> list[Dependency]:
        """Return the user's dependencies that may lead to one of the repositories."""
        indexed = self.manifests(user)
        named = (
            found for key in sorted(self._publishers.keys() & indexed.named.keys()) for found in indexed.named[key]
        )
        return list(dict.fromkeys([*named, *indexed.sourced]))

    def providers(self, user: Tip, dependency: Dependency) -> list[Provider]:
        """Return what provides a dependency: nothing, one repository, or several that cannot be told apart."""
        if dependency.source:
            found = self._by_source(user, dependency)
        else:
            found = self._by_name(user, dependency, may_be_private=False)
            if dependency.ecosystem == GO and dependency.alias and not found:
                # A fork that replaces a module often keeps the module's name.
                found = self._at(dependency.name.lower(), dependency, "which is at that address")
        return [provider for provider in found if provider.tip.repository.id != user.repository.id]

    def named(self, name: str) -> Tip | None:
        """Return the repository that a setting means by a name or a normal address."""
        known = repositories.with_name(self._database, name)
        return self.tips.get(known.id if known else self._addresses.get(name, 0))

    def _by_source(self, user: Tip, dependency: Dependency) -> list[Provider]:
        source = dependency.source
        if not source.startswith("../"):
            if found := self._at(source, dependency, "which is at that address"):
                return found
            # The manifest may know the repository by an address that the server has not seen.
            return [
                Provider(tip, package, "which publishes it, and goes by that address")
                for tip, package in self._publishers.get(package_key(dependency.ecosystem, dependency.name), ())
                if source in package.homes and not self._urls(tip)
            ]
        for address in sorted(self._addresses_of.get(user.repository.id, ())):
            place = posixpath.normpath(posixpath.join(address, source))
            if found := self._at(place, dependency, "which is at that path") or self._at(
                f"{place}.git", dependency, "which is at that path"
            ):
                return found
        if dependency.name:
            return self._by_name(user, dependency, may_be_private=True)
        return []

    def _at(self, place: str, dependency: Dependency, why: str) -> list[Provider]:
        """Return the packages that a dependency means at an address, which may go on into a repository."""
        place = place if os.path.isabs(place) else place.lower()
        address = next((start for start in (place, *folders_above(place)) if start in self._addresses), "")
        if not (tip := self.tips.get(self._addresses.get(address, 0))):
            return []
        if dependency.ecosystem == SUBMODULE:
            return [Provider(tip, None, why)] if address == place else []
        folder = dependency.subfolder or place.removeprefix(address).lstrip("/")
        packages = [
            found for found in self.manifests(tip).manifests.packages if found.ecosystem == dependency.ecosystem
        ]
        named = [package for package in packages if package.name == dependency.name]
        placed = [package for package in packages if package.folder.lower() == folder.lower()]
        if chosen := [package for package in named if package in placed] or named or placed:
            return [Provider(tip, chosen[0], why)]
        return [Provider(tip, Package(dependency.ecosystem, dependency.name, ""), why)] if address == place else []

    def _by_name(self, user: Tip, dependency: Dependency, *, may_be_private: bool) -> list[Provider]:
        publishers = self._publishers.get(package_key(dependency.ecosystem, dependency.name), ())
        rivals = [
            Provider(tip, package, "which publishes it")
            for tip, package in publishers
            if (may_be_private or not package.private) and tip.repository.id != user.repository.id
        ]
        if len(rivals) < 2:
            return rivals
        for why, test in self._tie_breakers(user, dependency):
            kept = [rival for rival in rivals if rival.package and test(rival.tip, rival.package)] or rivals
            if len(kept) < len(rivals):
                rivals = [rival._replace(why=f"which publishes it, and unlike its namesakes {why}") for rival in kept]
        nearest = {rival.tip.repository.id: rival for rival in reversed(rivals)}
        if len(nearest) == 1:
            return list(nearest.values())
        why = "which is one of several that publish it"
        return [rival._replace(why=why, certain=False) for rival in nearest.values()]

    def _tie_breakers(self, user: Tip, dependency: Dependency) -> list[tuple[str, Callable[[Tip, Package], bool]]]:
        """Return the tests that choose among publishers of one name, the weightiest first."""
        _, ignored = self.settings(user)
        owners = {posixpath.dirname(url) for url in self._urls(user)}

        def is_at_home(tip: Tip, package: Package) -> bool:
            return any(f"{home}/".startswith(f"{url}/") for home in package.homes for url in self._urls(tip))

        def has_version(_: Tip, package: Package) -> bool:
            return bool(package.version and versions.admits(package.ecosystem, dependency.required, package.version))

        return [
            ("is not ignored", lambda tip, _: tip.repository.id not in ignored),
            ("is named in `depends_on`", lambda tip, _: tip.repository.id in self.settings(user)[0]),
            ("has that major version", lambda _, package: package.name == dependency.name),
            ("is at the module's address", lambda tip, package: package.ecosystem == GO and is_at_home(tip, package)),
            ("has the same owner", lambda tip, _: any(posixpath.dirname(url) in owners for url in self._urls(tip))),
            ("is where its manifest says", is_at_home),
            ("is no fork", lambda tip, _: tip.repository.id not in self._upstreams),
            ("has a version that fits", has_version),
        ]

    def settings(self, user: Tip) -> tuple[set[int], set[int]]:
        """Return the repositories that the user's settings file adds, and those that it ignores."""
        manifests = self.manifests(user).manifests
        added, ignored = (
            {tip.repository.id for name in names if (tip := self.named(name))}
            for names in (manifests.added, manifests.ignored)
        )
        return added - ignored - {user.repository.id}, ignored

    def _urls(self, tip: Tip) -> list[str]:
        return [address for address in self._addresses_of.get(tip.repository.id, ()) if not os.path.isabs(address)]

    @cached_property
    def _publishers(self) -> dict[tuple[str, str], list[tuple[Tip, Package]]]:
        """The packages by key. Within a repository, those nearer its root come first."""
        return grouped(
            (package_key(package.ecosystem, package.name), (tip, package))
            for tip in self.tips.values()
            for package in sorted(self.manifests(tip).manifests.packages, key=lambda package: len(package.folder))
        )

    @cached_property
    def _addresses(self) -> dict[str, int]:
        return ties.addresses(self._database)

    @cached_property
    def _addresses_of(self) -> dict[int, list[str]]:
        return grouped((repository, address) for address, repository in self._addresses.items())

    @cached_property
    def _upstreams(self) -> dict[int, list[str]]:
        return ties.upstreams(self._database)
