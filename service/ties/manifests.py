"""The manifests of any commit, read as seldom as possible."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from ...core.caching import LruCache
from ...core.errors import GitError
from ...indexer.git.objects import CheckoutObjects, GitObjects, changed_paths
from ...indexer.manifests.records import Dependency, Manifests, Package, Problem, package_key
from ...indexer.version import manifests_version
from ...memory.db.database import Database
from ...memory.repositories import repositories, ties
from ...memory.repositories.repositories import Repository
from ..background import Background
from .records import Tip

_CACHED_ENTRIES = 300_000
_CACHED_VERSIONS = 2_000
_TAG_SECONDS = 60
_UNREAD = Problem("", "The server has no copy of the commit. Run `anchorline index`.")


class IndexedManifests:
    """A commit's manifests, with their dependencies by package."""

    def __init__(self, manifests: Manifests) -> None:
        self.manifests = manifests
        self.named: dict[tuple[str, str], list[Dependency]] = {}
        for dependency in manifests.dependencies:
            self.named.setdefault(package_key(dependency.ecosystem, dependency.name), []).append(dependency)
        self.sourced = [dependency for dependency in manifests.dependencies if dependency.source or dependency.alias]
        """Those that may mean a package of another name."""

    def __len__(self) -> int:
        return len(self.manifests.packages) + len(self.manifests.dependencies) + len(self.manifests.other_inputs)


class ManifestCache:
    """Manifests by commit. Those of default branches are also stored, so a new server reads no repository for them."""

    def __init__(self, database: Database, background: Background, objects: Callable[[Repository], GitObjects]) -> None:
        self._database, self._background, self._objects = database, background, objects
        self._read: LruCache[tuple[int, str], IndexedManifests] = LruCache(_CACHED_ENTRIES)
        self._tagged: LruCache[tuple[object, ...], str] = LruCache(_CACHED_VERSIONS, size=lambda _: 1)

    def at(self, tip: Tip) -> IndexedManifests:
        """Return the commit's manifests. If the mirror lacks it, return the last that are known."""
        try:
            return self._read.get((tip.repository.id, tip.commit), lambda _: self._load(tip))
        except (GitError, OSError):
            _, known = self._stored(tip.repository)
            return IndexedManifests(known or Manifests(problems=(_UNREAD,)))

    def follow(self, repository: Repository) -> None:
        """Have the manifests of the default branch read and stored in the background."""
        self._tagged.clear()
        self._background.submit(("manifests", repository.id), self._store, repository.id)

    def version(self, tip: Tip, package: Package | None) -> str:
        """Return the package's version: its manifest's, or else the last tag's, with `+N` for the commits since."""
        if package and package.version and package.version.strip("0."):
            return package.version
        prefix = f"{package.folder}/" if package and package.folder and package.ecosystem == "go" else ""
        # A tag may be added at any time, and nothing tells the server.
        key = (tip.repository.id, tip.head, prefix, time.monotonic() // _TAG_SECONDS)
        return self._tagged.get(key, lambda _: self._describe(tip, prefix))

    def _describe(self, tip: Tip, prefix: str) -> str:
        places = [self._objects(tip.repository)]
        if os.path.isabs(tip.repository.source):  # A checkout's tags are not copied to the mirror.
            places.insert(0, CheckoutObjects(Path(tip.repository.source)))
        patterns = (f"--match={prefix}v[0-9]*", f"--match={prefix}[0-9]*")
        for objects in places:
            with suppress(GitError, OSError):
                described = objects.run("describe", "--tags", "--long", *patterns, tip.head).decode(errors="replace")
                tag, distance, _ = described.removeprefix(prefix).rsplit("-", 2)
                return tag if distance == "0" else f"{tag}+{distance}"
        return ""

    def _load(self, tip: Tip) -> IndexedManifests:
        repository = tip.repository
        commit, known = self._stored(repository)
        if known and commit == tip.commit:
            return IndexedManifests(known)
        from ...indexer.manifests.reading import is_manifest, read_manifests  # Its parsers are slow to load.

        objects = self._objects(repository)
        if tip.parent:
            commit, known = tip.parent, self.at(Tip(repository, tip.branch, tip.parent)).manifests
        elif tip.commit == repositories.branch_commit(self._database, repository, repository.default_branch):
            self._background.submit(("manifests", repository.id), self._store, repository.id)
        if known and commit:
            with suppress(GitError):  # The earlier commit may have been collected.
                changed = changed_paths(objects, commit, tip.commit)
                if changed.isdisjoint(known.other_inputs) and not any(map(is_manifest, changed)):
                    return self._read.find((repository.id, commit)) or IndexedManifests(known)
        return IndexedManifests(read_manifests(objects, tip.commit))

    def _stored(self, repository: Repository) -> tuple[str, Manifests | None]:
        """Return the stored manifests with their commit, which is empty if another release read them."""
        if stored := ties.stored_manifests(self._database, repository):
            commit, version, record = stored
            with suppress(msgspec.DecodeError):
                return commit if version == manifests_version() else "", msgspec.json.decode(record, type=Manifests)
        return "", None

    def _store(self, repository_id: int) -> None:
        if not ties.are_several(self._database):
            return  # They are read when a second repository comes.
        repository = repositories.find(self._database, repository_id)
        commit = repository and repositories.branch_commit(self._database, repository, repository.default_branch)
        if not repository or not commit or self._stored(repository)[0] == commit:
            return
        tip = Tip(repository, repository.default_branch, commit)
        with suppress(GitError, OSError):  # The next question tries again.
            found = self._read.get((repository.id, commit), lambda _: self._load(tip))
            record = msgspec.json.encode(found.manifests)
            ties.store_manifests(self._database, repository, commit, manifests_version(), record)
