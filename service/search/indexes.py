"""The search indexes of a home: opens them, mends them and collects what they no longer need."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from ...core.errors import Unavailable
from ...indexer.cache import delete_database
from ...indexer.precise.children import BackgroundPool
from ...memory.repositories.repositories import Repository
from ...search.store import SearchStore, is_damage
from ..home import Home
from .index import Found, SearchIndex

# Entries are collected when there are this many for each that was needed the last time.
_GROWTH = 1.25


class Searches:
    """Get it with `home.shared(Searches)`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._indexes: dict[int, SearchIndex] = {}
        self._needed: dict[int, int] = {}
        self._lock = threading.Lock()
        self._embedding_pool = BackgroundPool(1, awaited=False)

    def using(self, repository: Repository, use: Callable[[SearchIndex], Found]) -> Found:
        """If the store turns out to be deleted or damaged, `use` is called again on a new one."""
        # Damage may first show as a missing row, which costs one attempt and discards nothing.
        for _ in range(2):
            with suppress(sqlite3.DatabaseError):
                return self._attempt(repository, use)
        try:
            return self._attempt(repository, use)
        except sqlite3.DatabaseError as error:
            raise Unavailable(f"The search index cannot be used: {error}.") from error

    def collect(self, repository: Repository, commits: Sequence[str]) -> None:
        """Drops what none of these commits holds, once there is enough of it."""
        objects, index = self._home.mirror(repository).objects, self._indexes.get(repository.id)
        try:
            with SearchStore(self._home.search_store(repository)) as store:
                if repository.id not in self._needed:
                    self._needed[repository.id] = len(objects.tree(commits[0]))
                if store.count() <= _GROWTH * self._needed[repository.id]:
                    return
                kept = objects.files_of(commits)
                self._needed[repository.id] = len(kept)
                if store.keep_only(kept):
                    self._forget(repository, index)
        except sqlite3.DatabaseError as error:
            self._forget(repository, index, error)

    def close(self) -> None:
        for index in list(self._indexes.values()):
            index.close()
        self._embedding_pool.close()

    def _attempt(self, repository: Repository, use: Callable[[SearchIndex], Found]) -> Found:
        index = None
        try:
            with self._lock:
                if repository.id not in self._indexes:
                    self._indexes[repository.id] = SearchIndex(self._home, repository, self._embedding_pool)
                index = self._indexes[repository.id]
            return use(index)
        except sqlite3.DatabaseError as error:
            self._forget(repository, index, error)
            raise

    def _forget(self, repository: Repository, index: SearchIndex | None, error: sqlite3.Error | None = None) -> None:
        with self._lock:
            if self._indexes.get(repository.id) is not index:
                return
            if index:
                self._indexes.pop(repository.id).close()
            if error and is_damage(error):
                delete_database(self._home.search_store(repository))
