"""The search indexes of a home: searching, opening, repairing and pruning them."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import wait
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import limits
from ...core.caching import LruCache
from ...core.errors import Unavailable
from ...core.progress import Progress
from ...graph.store.view import GraphView
from ...indexer.cache import delete_database
from ...indexer.git.objects import GitObjects
from ...indexer.pool import Pool
from ...indexer.precise.children import BackgroundPool
from ...indexer.version import search_version
from ...search.file_index import FileIndex
from ...search.file_passages import PassageCache
from ...search.query import Query
from ...search.ranking import PassageHit, rank
from ...search.store import SearchStore, is_damage
from ...search.tasks import embed_files
from ..background import Background, SteppedJob
from ..code.sources import IDLE_SECONDS
from ..models import LazyModel
from .reading import Reader, SearchedCommit, corpus_of, likely_files, result_of

if TYPE_CHECKING:
    from ...search.models import Embedder

# Entries are collected when there are this many for each that was needed the last time.
_GROWTH = 1.25
_EMBEDDED_AT_ONCE = 100
_RECENTLY_FOUND = 10
_COMMITS_HELD = 4
_MODEL_SECONDS = 3
_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.25


class SearchOutcome(NamedTuple):
    """The hits of a search, and how many files it could use."""

    hits: list[PassageHit]
    files: int
    read: int
    embedded: int
    problem: str
    """What is wrong with the model or with embedding, if anything is."""
    summarized: int = 0
    """How many files have at least their summary embedded."""


class SearchIndexes:
    """The open search indexes, by the path of their store."""

    def __init__(self, pool: Pool, background: Background, embedder: LazyModel[Embedder]) -> None:
        self._indexes: dict[Path, SearchIndex] = {}
        self._needed: dict[Path, int] = {}
        self._lock = threading.Lock()
        self._embedding_pool = BackgroundPool(1, awaited=False)
        self._passages = passages = PassageCache()
        self._open = lambda path: SearchIndex(path, pool, self._embedding_pool, background, embedder, passages)
        background.repeat("passages", passages.release_idle, every=IDLE_SECONDS, after=IDLE_SECONDS)

    def using(self, path: Path, use: Callable[[SearchIndex], SearchOutcome]) -> SearchOutcome:
        """Call `use` on the index at `path`, and again on a new one if its store is deleted or damaged."""
        # Damage may first show as a missing row, which costs one attempt and discards nothing.
        problem = ""
        for _ in range(3):
            index = None
            try:
                with self._lock:
                    index = self._indexes[path] = self._indexes.get(path) or self._open(path)
                return use(index)
            except sqlite3.DatabaseError as error:
                self._forget(path, index, error)
                problem = str(error)
        raise Unavailable(f"The search index cannot be used: {problem}.")

    def collect(self, path: Path, objects: GitObjects, commits: Sequence[str]) -> None:
        """Delete the entries that none of `commits` holds, once there are enough of them."""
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

    def _forget(self, path: Path, index: SearchIndex | None, error: sqlite3.Error | None = None) -> None:
        with self._lock:
            if self._indexes.get(path) is not index:
                return
            if index:
                self._indexes.pop(path).close()
                self._passages.clear()
            if error and is_damage(error):
                delete_database(path)


class SearchIndex:
    """One repository's search index. A search starts the work on its commit, so indexing never waits for it."""

    def __init__(
        self,
        path: Path,
        pool: Pool,
        embedding_pool: Pool,
        background: Background,
        embedder: LazyModel[Embedder],
        passages: PassageCache,
    ) -> None:
        self._passages = passages
        self._path, self._embedding_pool, self._embedder = path, embedding_pool, embedder
        SearchStore.prepare(self._path, search_version(), self._embedder.name)
        self._file_index = FileIndex()
        self._reader = Reader(pool, self._path, self._file_index)
        self._commits: LruCache[str, SearchedCommit] = LruCache(_COMMITS_HELD, size=lambda commit: 1)
        self._newest: SearchedCommit | None = None
        self._corpus_lock = threading.Lock()
        self._reading = SteppedJob(background, ("search", path), self._read_some)
        self._embedding = SteppedJob(background, ("embed", path), self._embed_some)
        self._closed = False

    def search(
        self, commit: SearchedCommit, query: Query, paths: Collection[str] | None, complete: bool, progress: Progress
    ) -> SearchOutcome:
        """Rank the passages in `paths`, or in all files. With `complete`, first read and embed every file."""
        corpus = commit.corpus
        allowed = np.full(len(corpus), paths is None)
        allowed[corpus.positions(paths or ())] = True
        self._embedder.get(0)
        if corpus.read() < len(corpus):
            self._await_reading(commit, query, allowed, progress)
        if complete:
            self._await_everything(commit, progress)

        read, embedded, summarized = corpus.read(), corpus.embedded(), int(np.count_nonzero(corpus.depths()))
        model = self._embedder.get(_MODEL_SECONDS if summarized else 0)
        vector = model.embed(query.sentence) if model else None
        hits = rank(corpus, partial(self._passages.get, self._path), query, vector, allowed)
        commit.recently_found = list(dict.fromkeys(hit.file for hit in hits))[:_RECENTLY_FOUND]
        problem = "" if model else f"Searched by words alone. {self._embedder.problem}"
        if read == len(corpus) and embedded < read and self._embedder.name != "none":
            earlier, commit.embedding = commit.embedding, self._embedding.ask(commit)
            if earlier and earlier.done() and (failure := earlier.exception()):
                if is_damage(failure):
                    raise failure
                self._passages.clear()  # If the store is gone, the next search must notice.
                problem = f"Embedding failed and has begun again: {failure}"
        return SearchOutcome(hits, len(corpus), read, embedded, problem, summarized)

    def close(self) -> None:
        self._closed = True
        self._reader.close()

    def commit(self, graph: GraphView, objects: GitObjects) -> SearchedCommit:
        """Return the state of searching the graph's commit, which its first search creates."""

        def make(_: str) -> SearchedCommit:
            return SearchedCommit(graph, objects, corpus_of(self._file_index, graph, self._newest))

        with self._corpus_lock:  # Otherwise every client would make a new commit's corpus for itself.
            self._newest = commit = self._commits.get(objects.expanded(graph.commit), make)
            commit.graph = graph  # The graph may have been compacted, and the old snapshot must be released.
            return commit

    def _await_reading(self, commit: SearchedCommit, query: Query, allowed: np.ndarray, progress: Progress) -> None:
        """Wait until every file is read if that will be soon, or else those likely to hold the answer."""
        corpus, reader = commit.corpus, self._reader
        deadline = time.monotonic() + limits.SEARCH_READING_SECONDS

        def until(is_done: Callable[[], object], deadline: float) -> None:
            self._await(self._reading, commit, is_done, deadline, progress)

        until(lambda: commit.looked_in_store, deadline)
        if not reader.is_behind and len(corpus) - corpus.read() <= limits.SEARCH_AWAITED_FILES:
            until(lambda: corpus.read() == len(corpus), deadline)
        if corpus.read() < len(corpus):
            # The first search has nothing else to answer from, and its processes have yet to start.
            if reader.is_behind and corpus.read():
                deadline = min(deadline, time.monotonic() + limits.SEARCH_LIKELY_SECONDS)
            reader.is_behind = True
            commit.wanted = wanted = likely_files(commit, query, allowed)
            self._reading.ask(commit)
            until(lambda: (corpus.rows[wanted] >= 0).all(), deadline)

    def _await_everything(self, commit: SearchedCommit, progress: Progress) -> None:
        corpus = commit.corpus
        self._await(self._reading, commit, lambda: corpus.read() == len(corpus), np.inf, progress)
        if self._embedder.name != "none":
            if not self._embedder.get():
                raise Unavailable(self._embedder.problem, "Leave out --wait to search by words alone.")
            self._await(self._embedding, commit, lambda: corpus.embedded() == len(corpus), np.inf, progress)

    def _await(
        self,
        job: SteppedJob[SearchedCommit],
        commit: SearchedCommit,
        is_done: Callable[[], object],
        deadline: float,
        progress: Progress,
    ) -> None:
        """Keep `job` running and report its progress, until `is_done` or the deadline."""
        corpus = commit.corpus
        stage, count = ("Reading files", corpus.read) if job is self._reading else ("Embedding files", corpus.embedded)
        reported = time.monotonic()
        while not is_done():
            if self._closed:
                raise sqlite3.OperationalError("it was closed")
            future = job.ask(commit)
            if time.monotonic() >= deadline:
                return
            if wait([future], _POLL_SECONDS).done and not self._closed:
                future.result()
            elif time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                progress(stage, count(), len(corpus))

    def _read_some(self, commit: SearchedCommit) -> bool:
        was_behind = self._reader.is_behind
        if self._closed:
            self._reader.close()
            return False
        if self._reader.read_some(commit):
            return True
        # Embedding follows reading, which costs far less. It starts here, because no search may come to start it.
        if was_behind and self._embedder.name != "none":
            commit.embedding = self._embedding.ask(commit)
        return False

    def _embed_some(self, commit: SearchedCommit) -> bool:
        corpus = commit.corpus
        files, depth = corpus.next_to_embed(np.array(commit.recently_found, np.int64))
        if self._closed or not files or not self._embedder.get():
            return False
        keys = [corpus.keys[file] for file in files[:_EMBEDDED_AT_ONCE]]
        task = commit.objects, self._path, self._embedder.name, keys, depth
        embeddings = result_of(self._embedding_pool.submit(embed_files, *task), "Embedding")
        for key, embedding in zip(keys, embeddings, strict=False):
            self._file_index.set_embedding(key, embedding)
        return True
