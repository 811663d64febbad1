"""What a home keeps for questions across repositories."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import Any
from uuid import uuid4

from ....core.caching import LruCache
from ....graph.store.joined import JoinedView
from ....graph.store.links import LinkStore
from ....indexer.crossing import Tree, TreeChange

_CACHED_VIEWS = 4
_CACHED_PLANS = 2_000
_CACHED_KEYS = 200_000


class CrossingStores:
    """The store of links, and the caches of what is worked out for it and from it."""

    def __init__(self, folder: Path, version: str) -> None:
        self._folder, self._version = folder, version
        self._store: LinkStore | None = None
        self._opening = threading.Lock()
        self.views: LruCache[Hashable, JoinedView] = LruCache(_CACHED_VIEWS, size=lambda _: 1)
        self.plans: LruCache[Hashable, list[Any]] = LruCache(_CACHED_PLANS)
        """The plans of each library's users, by all that the ties depend on."""
        self.changes: LruCache[tuple[Tree, Tree], TreeChange | None] = LruCache(_CACHED_KEYS, _weight)
        """How trees changed between commits. A library's change is worked out once for all of its users."""

    def links(self) -> LinkStore:
        """Return the store, or a new and empty one if it was damaged or deleted."""
        with self._opening:
            if self._store and (self._store.is_damaged or not self._store.path.exists()):
                self._store = None
                shutil.rmtree(self._folder, ignore_errors=True)
            if self._store is None:
                # A new store has a new name, so that work which began on the old one cannot write to it.
                path = next(self._folder.glob("*.sqlite"), self._folder / f"{uuid4().hex}.sqlite")
                self._store = LinkStore(path, self._version)
            return self._store


def _weight(change: TreeChange | None) -> int:
    return 1 + (len(change.paths) + len(change.keys) if change else 0)
