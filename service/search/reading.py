"""Reading the files of a commit into the word index, beginning with those that the last question points at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from msgspec import msgpack

from ...core.errors import Unavailable
from ...graph.queries.text import READABLE
from ...graph.store.view import FileInfo, GraphView
from ...indexer.git.objects import GitObjects
from ...indexer.pool import PROCESS_LOST, Pool
from ...indexer.precise.children import BackgroundPool
from ...search.corpus import Corpus
from ...search.file_index import FileIndex
from ...search.query import Query
from ...search.store import FileKey, SearchStore
from ...search.tasks import read_files

T = TypeVar("T")

# Few, because a commit that arrives meanwhile may wait for the same processes.
_FILES_AT_ONCE, _SYMBOLS_AT_ONCE = 100, 10_000
_FILES_WITHOUT_A_CHILD, _SYMBOLS_WITHOUT_A_CHILD = 20, 2_000
_LOADED_AT_ONCE = 2_000
_LIKELY_FILES = 200
_MOST_BACKGROUND_PROCESSES = 4
_MOST_PATHS_UPDATED = 2_000
# A file with this many symbols, and this many for each edge, is a table, such as a chip's registers as macros.
_TABLE_SYMBOLS, _TABLE_SYMBOLS_TO_AN_EDGE = 500, 10


@dataclass(eq=False)
class SearchedCommit:
    """A commit that is being searched, and what to read and embed first for it."""

    graph: GraphView
    objects: GitObjects
    corpus: Corpus
    wanted: list[int] = field(default_factory=list)
    recently_found: list[int] = field(default_factory=list)
    looked_in_store: bool = False
    embedding: Future[None] | None = None


class Reader:
    """The reader of one repository's files. One thread at a time may call `read_some`."""

    def __init__(self, pool: Pool, store: Path, file_index: FileIndex) -> None:
        self._pool, self._store, self._file_index = pool, store, file_index
        self._background: Pool | None = None
        self._last: SearchedCommit | None = None
        self.is_behind = False
        """Whether there is too much to wait for. Files are then read at low priority, apart from indexing."""

    def read_some(self, commit: SearchedCommit) -> bool:
        """Read the next batch of files, and return whether there may be more."""
        corpus = commit.corpus
        if self._last is not commit:
            self._last = commit
            corpus.find_rows(corpus.unread())  # They may have been read for another commit.
        if not (unread := corpus.unread()):
            self.is_behind, commit.looked_in_store = False, True
            self.close()
            return False
        if not commit.looked_in_store:
            self._load(corpus, unread)
            commit.looked_in_store = True
            return True
        due = [file for file in commit.wanted if corpus.rows[file] < 0] or unread
        self._load(corpus, due[: self._read(commit, (corpus.keys[file] for file in due))])
        return True

    def close(self) -> None:
        background, self._background = self._background, None
        if background:
            background.close()

    def _read(self, commit: SearchedCommit, keys: Iterable[FileKey]) -> int:
        """Read and store the first of `keys`, and return how many that were."""
        if self.is_behind and not self._background:
            self._background = BackgroundPool(min(self._pool.size, _MOST_BACKGROUND_PROCESSES), awaited=False)
        pool, graph = self._background or self._pool, commit.graph
        batches = list(islice(_batches(graph, keys), 2 * pool.size))
        tasks = (
            (commit.objects, self._store, batch, msgpack.encode([graph.symbols(path) for path, _ in batch]))
            for batch, _ in batches
        )
        files, symbols = sum(len(batch) for batch, _ in batches), sum(count for _, count in batches)
        if files <= _FILES_WITHOUT_A_CHILD and symbols <= _SYMBOLS_WITHOUT_A_CHILD:
            read_files(*next(tasks))
        else:
            for future in [pool.submit(read_files, *task) for task in tasks]:
                result_of(future, "Reading files for search")
        return files

    def _load(self, corpus: Corpus, files: Sequence[int]) -> None:
        with SearchStore(self._store) as store:
            for start in range(0, len(files), _LOADED_AT_ONCE):
                some = files[start : start + _LOADED_AT_ONCE]
                self._file_index.add(store.files(corpus.keys[file] for file in some))
                corpus.find_rows(some)


def corpus_of(file_index: FileIndex, graph: GraphView, earlier: SearchedCommit | None) -> Corpus:
    """Return the graph's corpus. From an `earlier` commit on the same snapshot, only the overlays are read."""
    if earlier and (before := earlier.graph).snapshot.name == graph.snapshot.name:
        changed = before.changed.keys() | graph.changed.keys()
        paths = sorted(path for path in changed if before.file(path) != graph.file(path))
        if len(paths) <= _MOST_PATHS_UPDATED:
            return earlier.corpus.updated(paths, _corpus(file_index, filter(None, map(graph.file, paths))))
    return _corpus(file_index, graph.files.values())


def likely_files(commit: SearchedCommit, query: Query, allowed: np.ndarray) -> list[int]:
    """Return the files that define a name in the question, or have its words in their path."""
    defining: set[str] = set()

    def note_path(path: str, qualified: str) -> bool:
        defining.add(path)
        return False  # Refusing every match spares loading its symbol.

    for name in query.names:
        commit.graph.named(name, note_path)
    return commit.corpus.likely(query.words, defining, allowed)[:_LIKELY_FILES].tolist()


def result_of(future: Future[T], work: str) -> T:
    try:
        return future.result()
    except PROCESS_LOST as error:
        raise Unavailable(f"{work} stopped, because its process died.", "Search again to go on with it.") from error


def _corpus(file_index: FileIndex, files: Iterable[FileInfo]) -> Corpus:
    readable = [file for file in files if file.skipped in READABLE]
    tables = {
        file.path for file in readable if file.symbols >= max(_TABLE_SYMBOLS, _TABLE_SYMBOLS_TO_AN_EDGE * file.edges)
    }
    return Corpus(file_index, ((file.path, file.blob, file.role, file.symbols) for file in readable), tables)


def _batches(graph: GraphView, keys: Iterable[FileKey]) -> Iterator[tuple[list[FileKey], int]]:
    """Yield `keys` in batches, each with its number of symbols."""
    batch: list[FileKey] = []
    symbols = 0
    for key in keys:
        batch.append(key)
        symbols += file.symbols if (file := graph.file(key[0])) else 0
        if len(batch) == _FILES_AT_ONCE or symbols >= _SYMBOLS_AT_ONCE:
            yield batch, symbols
            batch, symbols = [], 0
    if batch:
        yield batch, symbols
