"""What a home keeps for questions across repositories."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from pathlib import Path

from ....core.caching import LruCache
from ....graph.store.joined import JoinedView
from ....graph.store.links import LinkStore
from ....indexer.cache import delete_database
from ....indexer.crossing import Tree, TreeChange

_CACHED_VIEWS = 4
_CACHED_KEYS = 200_000


class CrossingStores:
    """The store of links, and the caches of what is worked out for it and from it."""

    def __init__(self, path: Path, version: str) -> None:
        self._path, self._version = path, version
        self._store: LinkStore | None = None
        self._opening = threading.Lock()
        self.views: LruCache[Hashable, JoinedView] = LruCache(_CACHED_VIEWS, size=lambda _: 1)
        self.changes: LruCache[tuple[Tree, Tree], TreeChange | None] = LruCache(_CACHED_KEYS, _weight)
        """How trees changed between commits. A library's change is worked out once for all of its users."""

    def links(self) -> LinkStore:
        """Return the store, or a new and empty one if it was damaged or deleted."""
        with self._opening:
            if self._store and (self._store.is_damaged or not self._path.exists()):
                self._store = None
                delete_database(self._path)
            self._store = self._store or LinkStore(self._path, self._version)
            return self._store


def _weight(change: TreeChange | None) -> int:
    return 1 + (len(change.paths) + len(change.keys) if change else 0)
