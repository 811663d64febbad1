"""The search indexes of a home: opens them, mends them and collects what they no longer need."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import Unavailable
from ...indexer.cache import delete_database
from ...indexer.git.objects import GitObjects
from ...indexer.pool import Pool
from ...indexer.precise.children import BackgroundPool
from ...search.store import SearchStore, is_damage
from ..background import Background
from ..models import LazyModel
from .index import Found, SearchIndex

if TYPE_CHECKING:
    from ...search.models import Embedder

# Entries are collected when there are this many for each that was needed the last time.
_GROWTH = 1.25


class SearchIndexes:
    """The open search indexes, by the path of their store."""

    def __init__(self, pool: Pool, background: Background, embedder: LazyModel[Embedder]) -> None:
        self._pool, self._background, self._embedder = pool, background, embedder
        self._indexes: dict[Path, SearchIndex] = {}
        self._needed: dict[Path, int] = {}
        self._lock = threading.Lock()
        self._embedding_pool = BackgroundPool(1, awaited=False)

    def using(self, path: Path, use: Callable[[SearchIndex], Found]) -> Found:
        """If the store turns out to be deleted or damaged, `use` is called again on a new one."""
        # Damage may first show as a missing row, which costs one attempt and discards nothing.
        for _ in range(2):
            with suppress(sqlite3.DatabaseError):
                return self._attempt(path, use)
        try:
            return self._attempt(path, use)
        except sqlite3.DatabaseError as error:
            raise Unavailable(f"The search index cannot be used: {error}.") from error

    def collect(self, path: Path, objects: GitObjects, commits: Sequence[str]) -> None:
        """Drops what none of these commits holds, once there is enough of it."""
        index = self._indexes.get(path)
        try:
            with SearchStore(path) as store:
                if path not in self._needed:
                    self._needed[path] = len(objects.tree(commits[0]))
                if store.count() <= _GROWTH * self._needed[path]:
                    return
                kept = objects.files_of(commits)
                self._needed[path] = len(kept)
                if store.keep_only(kept):
                    self._forget(path, index)
        except sqlite3.DatabaseError as error:
            self._forget(path, index, error)

    def close(self) -> None:
        for index in list(self._indexes.values()):
            index.close()
        self._embedding_pool.close()

    def _attempt(self, path: Path, use: Callable[[SearchIndex], Found]) -> Found:
        index = None
        try:
            with self._lock:
                if path not in self._indexes:
                    self._indexes[path] = SearchIndex(
                        path, self._pool, self._embedding_pool, self._background, self._embedder
                    )
                index = self._indexes[path]
            return use(index)
        except sqlite3.DatabaseError as error:
            self._forget(path, index, error)
            raise

    def _forget(self, path: Path, index: SearchIndex | None, error: sqlite3.Error | None = None) -> None:
        with self._lock:
            if self._indexes.get(path) is not index:
                return
            if index:
                self._indexes.pop(path).close()
            if error and is_damage(error):
                delete_database(path)
