"""Everything that one home holds: the notes database, each repository's derived data, and the means to work on them."""

from __future__ import annotations

import threading
import zlib
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from ..core.settings import Settings
from ..core.waiting import BoundedLock
from ..graph.store.graph_store import GraphStore
from ..indexer.git.mirror import Mirror
from ..indexer.pool import Pool
from ..indexer.source import IndexSource
from ..indexer.version import indexer_version
from ..memory.db.database import FILE_NAME, STAGED_RESTORE, Database
from ..memory.repositories.repositories import Repository
from .background import Background

T = TypeVar("T")


class Home:
    """Safe to share between threads. It closes a pool only if it made it."""

    def __init__(self, settings: Settings, pool: Pool | None = None) -> None:
        self.settings = settings
        self.path = Path(settings.home)
        if (self.path / STAGED_RESTORE).exists():
            from ..memory.db.backups import finish_restore

            finish_restore(self.path)
        self.database = Database(self.path / FILE_NAME)
        self.jobs = Background()
        self._made: dict[Hashable, Any] = {}
        self._making: dict[Hashable, threading.RLock] = {}
        self._locks: dict[int, BoundedLock] = {}
        self.pool = pool or self._once(Pool, lambda: Pool(settings.processes))

    def folder(self, repository: Repository) -> Path:
        """All that is under it can be deleted, and is made again when it is needed."""
        return self.path / f"derived/{repository.id}"

    def mirror(self, repository: Repository) -> Mirror:
        return self._once((Mirror, repository.id), lambda: Mirror(self.folder(repository) / "mirror.git"))

    def source(self, repository: Repository) -> IndexSource:
        facts = self.folder(repository) / "facts.sqlite"
        return IndexSource(self.mirror(repository).objects, facts, self.settings.include, self.settings.exclude)

    def graphs(self, repository: Repository) -> GraphStore:
        key = (GraphStore, repository.id)
        return self._once(key, lambda: GraphStore(self.folder(repository) / "graphs", self.graph_version()))

    def forget_graphs(self, repository: Repository) -> None:
        """The next to ask reads them from disk, and so checks them."""
        self._made.pop((GraphStore, repository.id), None)

    def search_store(self, repository: Repository) -> Path:
        return self.folder(repository) / "search.sqlite"

    def graph_version(self) -> str:
        """Graphs that were made under other patterns are as useless as those of another indexer."""
        return f"{indexer_version()}-{zlib.crc32(ascii((self.settings.include, self.settings.exclude)).encode()):08x}"

    def lock(self, repository: Repository) -> BoundedLock:
        """Held by whoever writes to the repository's mirror, facts or graphs. Readers need none."""
        return self._locks.setdefault(
            repository.id, BoundedLock("The repository is still busy with indexing or fetching.")
        )

    def shared(self, factory: Callable[[Home], T]) -> T:
        """The one thing that `factory` makes for this home. It is closed with the home, if it can be."""
        return self._once(factory, lambda: factory(self))

    def has(self, factory: Callable[[Home], object]) -> bool:
        """Whether `shared` has made it yet."""
        return factory in self._made

    def close(self) -> None:
        self.jobs.close()
        for made in reversed(list(self._made.values())):
            if close := getattr(made, "close", None):
                close()
        self.database.close()

    def _once(self, key: Hashable, make: Callable[[], T]) -> T:
        try:
            return self._made[key]
        except KeyError:
            pass
        with self._making.setdefault(key, threading.RLock()):
            if (made := self._made.get(key)) is None:
                made = self._made[key] = make()
            return made
