"""One repository's search index. A search starts the work on its commit, so indexing never waits for any of it."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import wait
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import limits
from ...core.caching import LruCache
from ...core.errors import Unavailable
from ...core.progress import Progress
from ...indexer.pool import Pool
from ...indexer.version import indexer_version
from ...search.file_index import FileIndex
from ...search.query import Query
from ...search.ranking import Hit, rank
from ...search.store import SearchStore, is_damage
from ...search.tasks import embed_files
from ..background import Background, SteppedJob
from ..code.revisions import Revision
from ..models import LazyModel
from .reading import Reader, SearchedCommit, corpus_of, likely_files, result_of

if TYPE_CHECKING:
    from ...search.models import Embedder

_EMBEDDED_AT_ONCE = 100
_FOUND_LATELY = 10
_COMMITS_HELD = 4
_MODEL_SECONDS = 3
_POLL_SECONDS = 0.05
_PROGRESS_SECONDS = 0.25


class Found(NamedTuple):
    hits: list[Hit]
    files: int
    read: int
    embedded: int
    problem: str
    """What is wrong with the model or with embedding, if anything is."""
    summarized: int = 0
    """How many files have at least their summary embedded."""


class SearchIndex:
    def __init__(
        self, path: Path, pool: Pool, embedding_pool: Pool, background: Background, embedder: LazyModel[Embedder]
    ) -> None:
        self._embedding_pool = embedding_pool
        self._path = path
        self._embedder = embedder
        SearchStore.prepare(self._path, indexer_version(), self._embedder.name)
        self._shelf = FileIndex()
        self._reader = Reader(pool, self._path, self._shelf)
        self._commits: LruCache[str, SearchedCommit] = LruCache(_COMMITS_HELD)
        self._newest: SearchedCommit | None = None
        self._making = threading.Lock()
        self._reading = SteppedJob(background, ("search", path), self._read_some)
        self._embedding = SteppedJob(background, ("embed", path), self._embed_some)
        self._closed = False

    def search(
        self, revision: Revision, query: Query, paths: Collection[str] | None, complete: bool, progress: Progress
    ) -> Found:
        """With `complete`, it first waits until every file is read and embedded."""
        commit = self._commit(revision)
        corpus = commit.corpus
        allowed = np.full(len(corpus), paths is None)
        allowed[corpus.places(paths or ())] = True
        self._embedder.get(0)
        if corpus.read() < len(corpus):
            self._await_reading(commit, query, allowed, progress)
        if complete:
            self._await_everything(commit, progress)

        read, embedded, summarized = corpus.read(), corpus.embedded(), int(np.count_nonzero(corpus.depths()))
        model = self._embedder.get(_MODEL_SECONDS if summarized else 0)
        with SearchStore(self._path) as store:
            hits = rank(corpus, store, query, model.embed(query.sentence) if model else None, allowed)
        commit.found_lately = list(dict.fromkeys(hit.file for hit in hits))[:_FOUND_LATELY]
        problem = "" if model else f"Searched by words alone. {self._embedder.problem}"
        if read == len(corpus) and embedded < read and self._embedder.name != "none":
            earlier, commit.embedding = commit.embedding, self._embedding.ask(commit)
            if earlier and earlier.done() and (failure := earlier.exception()):
                if is_damage(failure):
                    raise failure
                problem = f"Embedding failed and has begun again: {failure}"
        return Found(hits, len(corpus), read, embedded, problem, summarized)

    def close(self) -> None:
        self._closed = True
        self._reader.close()

    def _commit(self, revision: Revision) -> SearchedCommit:
        def make(_: str) -> SearchedCommit:
            return SearchedCommit(revision, corpus_of(self._shelf, revision.graph, self._newest))

        with self._making:  # Or every client would make the new commit's corpus for itself.
            self._newest = commit = self._commits.get(revision.commit, make)
            commit.revision = revision  # Its graph may have been compacted, and the old snapshot must be let go.
            return commit

    def _await_reading(self, commit: SearchedCommit, query: Query, allowed: np.ndarray, progress: Progress) -> None:
        """For every file if that will not take long, else for those that are likely to hold the answer."""
        corpus, reader = commit.corpus, self._reader
        deadline = time.monotonic() + limits.SEARCH_READING_SECONDS

        def until(is_done: Callable[[], object], deadline: float) -> None:
            self._await(self._reading, commit, is_done, corpus.read, deadline, progress)

        until(lambda: commit.looked_in_store, deadline)
        if not reader.is_behind and len(corpus) - corpus.read() <= limits.SEARCH_AWAITED_FILES:
            until(lambda: corpus.read() == len(corpus), deadline)
        if corpus.read() < len(corpus):
            # The first search has nothing else to answer from, and its processes have yet to start.
            if reader.is_behind and corpus.read():
                deadline = min(deadline, time.monotonic() + limits.SEARCH_LIKELY_SECONDS)
            reader.is_behind = True
            commit.sought = sought = likely_files(commit, query, allowed)
            self._reading.ask(commit)
            until(lambda: (corpus.rows[sought] >= 0).all(), deadline)

    def _await_everything(self, commit: SearchedCommit, progress: Progress) -> None:
        corpus = commit.corpus
        self._await(self._reading, commit, lambda: corpus.read() == len(corpus), corpus.read, np.inf, progress)
        if self._embedder.name != "none":
            if not self._embedder.get():
                raise Unavailable(self._embedder.problem, "Leave out --wait to search by words alone.")
            self._await(
                self._embedding, commit, lambda: corpus.embedded() == len(corpus), corpus.embedded, np.inf, progress
            )

    def _await(
        self,
        chore: SteppedJob[SearchedCommit],
        commit: SearchedCommit,
        is_done: Callable[[], object],
        count: Callable[[], int],
        deadline: float,
        progress: Progress,
    ) -> None:
        stage = "Reading files" if chore is self._reading else "Embedding files"
        reported = time.monotonic()
        while not is_done():
            if self._closed:
                raise sqlite3.OperationalError("it was closed")
            future = chore.ask(commit)
            if time.monotonic() >= deadline:
                return
            if wait([future], _POLL_SECONDS).done and not self._closed:
                future.result()
            elif time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                progress(stage, count(), len(commit.corpus))

    def _read_some(self, commit: SearchedCommit) -> bool:
        was_behind = self._reader.is_behind
        if self._closed:
            self._reader.close()
            return False
        if self._reader.read_some(commit):
            return True
        # Words come first, since they cost far less. No search may be waiting to start what follows.
        if was_behind and self._embedder.name != "none":
            commit.embedding = self._embedding.ask(commit)
        return False

    def _embed_some(self, commit: SearchedCommit) -> bool:
        corpus = commit.corpus
        files, depth = corpus.next_to_embed(np.array(commit.found_lately, np.int64))
        if self._closed or not files or not self._embedder.get():
            return False
        keys = [corpus.keys[file] for file in files[:_EMBEDDED_AT_ONCE]]
        task = commit.revision.objects, self._path, self._embedder.name, keys, depth
        meanings = result_of(self._embedding_pool.submit(embed_files, *task), "Embedding")
        for key, meaning in zip(keys, meanings, strict=False):
            self._shelf.set_meaning(key, meaning)
        return True
