"""Which of the repositories that a caller may use is meant by a dependency."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ...core.caching import cached_property
from ...indexer.linking.layout import folders_above
from ...indexer.manifests.records import CARGO, GO, NPM, PYTHON, SUBMODULE, Dependency, Package, package_key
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

    def packages(self, tip: Tip) -> list[Package]:
        """Return a repository's packages. One whose manifest gives no name is called after the repository."""
        packages = self.manifests(tip).manifests.packages
        named = [package for package in packages if not package.is_unnamed]
        taken = {(package.ecosystem, package.name) for package in named}
        others = (_named_after(tip.repository.name, package) for package in packages if package.is_unnamed)
        return named + [package for package in others if (package.ecosystem, package.name) not in taken]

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
            found = self._by_name(user, dependency, is_local=dependency.local)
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
            # A forge's ssh and HTTP ports differ.
            for place in (source, *self._by_host.get(_without_port(source), ())):
                if found := self._at(place, dependency, "which is at that address"):
                    return found
            # A repository that is known only by its folder has no address to compare.
            return [
                Provider(tip, package, "which publishes it, and has no other address")
                for tip, package in self._publishers.get(package_key(dependency.ecosystem, dependency.name), ())
                if not self._urls(tip)
                and (source in package.homes or posixpath.basename(source) == tip.repository.name.lower())
            ]
        for address in sorted(self._addresses_of.get(user.repository.id, ())):
            place = posixpath.normpath(posixpath.join(address, source))
            for spelling in (place, f"{place}.git"):
                if found := self._at(spelling, dependency, "which is at that path"):
                    return found
        if dependency.name:
            return self._by_name(user, dependency, is_local=True)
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
        packages = [package for package in self.packages(tip) if package.ecosystem == dependency.ecosystem]
        named = [package for package in packages if package.name == dependency.name]
        placed = [package for package in packages if package.folder.lower() == folder.lower()]
        if chosen := [package for package in named if package in placed] or named or placed:
            return [Provider(tip, chosen[0], why)]
        whole = Package(dependency.ecosystem, dependency.name or tip.repository.name, folder)
        return [Provider(tip, whole, why)] if address == place else []

    def _by_name(self, user: Tip, dependency: Dependency, *, is_local: bool) -> list[Provider]:
        """Return the publishers of a dependency's name. One that `is_local` comes from a folder, not a registry."""
        publishers = self._publishers.get(package_key(dependency.ecosystem, dependency.name), ())
        rivals = [
            Provider(tip, package, "which publishes it")
            for tip, package in publishers
            if tip.repository.id != user.repository.id
        ]
        if not is_local:
            rivals = [rival for rival in rivals if rival.package and not rival.package.private] or rivals
        for why, test in self._tie_breakers(user, dependency, rivals) if rivals[1:] else ():
            kept = [rival for rival in rivals if rival.package and test(rival.tip, rival.package)] or rivals
            if len(kept) < len(rivals):
                rivals = [rival._replace(why=f"which publishes it, and unlike its namesakes {why}") for rival in kept]
        # Within a repository, the package nearest to its root counts.
        rivals = list({rival.tip.repository.id: rival for rival in reversed(rivals)}.values())
        if rivals[1:]:
            return [rival._replace(why="which is one of several that publish it", certain=False) for rival in rivals]
        if rivals and not is_local and (doubt := self._doubt_about(user, rivals[0])):
            return [rivals[0]._replace(why=doubt, certain=False)]
        return rivals

    def _doubt_about(self, user: Tip, provider: Provider) -> str:
        """Say why the only publisher of a name may not be where the user gets it, or return an empty string."""
        tip, package = provider.tip, provider.package
        if not package or tip.repository.id in self.settings(user)[0]:
            return ""
        if Package(package.ecosystem, "", package.folder) in self.manifests(tip).manifests.packages:
            return "which has that name, and does not say what it publishes"
        # A scope or a group has one owner, but a bare name may also be that of a public package.
        if package.private and package.ecosystem in (PYTHON, NPM, CARGO) and not package.name.startswith("@"):
            return "which has a private package of that name"
        return ""

    def _tie_breakers(
        self, user: Tip, dependency: Dependency, rivals: list[Provider]
    ) -> list[tuple[str, Callable[[Tip, Package], bool]]]:
        """Return the tests that choose among publishers of one name, the weightiest first.

        Anyone can write a name, a version or a URL in a manifest, so none of those wins against another's claim.
        """
        added, ignored = self.settings(user)
        rival_urls = {url for rival in rivals for url in self._urls(rival.tip)}

        def is_original(tip: Tip, package: Package) -> bool:
            others = rival_urls.difference(self._urls(tip))
            is_fork = not others.isdisjoint(self._upstreams.get(tip.repository.id, ()))
            return not is_fork and (_leads_to(package, self._urls(tip)) or not _leads_to(package, others))

        return [
            ("is not ignored", lambda tip, _: tip.repository.id not in ignored),
            ("is named in `depends_on`", lambda tip, _: tip.repository.id in added),
            ("is no fork or copy", is_original),
            ("has the same owner", lambda tip, _: self._share_owner(tip, user)),
            ("has that major version", lambda _, package: package.name == dependency.name),
        ]

    def _share_owner(self, one: Tip, other: Tip) -> bool:
        return not {*map(posixpath.dirname, self._urls(one))}.isdisjoint(map(posixpath.dirname, self._urls(other)))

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
            for package in sorted(self.packages(tip), key=lambda package: len(package.folder))
        )

    @cached_property
    def _addresses(self) -> dict[str, int]:
        return ties.addresses(self._database)

    @cached_property
    def _addresses_of(self) -> dict[int, list[str]]:
        return grouped((repository, address) for address, repository in self._addresses.items())

    @cached_property
    def _by_host(self) -> dict[str, list[str]]:
        return grouped((_without_port(address), address) for address in sorted(self._addresses))

    @cached_property
    def _upstreams(self) -> dict[int, list[str]]:
        return ties.upstreams(self._database)


def _named_after(repository: str, package: Package) -> Package:
    name = re.sub(r"[-_.]+", "-", repository).lower() if package.ecosystem == PYTHON else repository
    return replace(package, name=package.name + name)


def _leads_to(package: Package, urls: Collection[str]) -> bool:
    """Tell whether a package's manifest says that its source lies at one of these addresses."""
    return any(f"{home}/".startswith(f"{url}/") for home in package.homes for url in urls)


def _without_port(address: str) -> str:
    return re.sub(r"^([^/]+):\d+/", r"\1/", address)
