"""One repository's search index. A search starts the work on its commit, so indexing never waits for any of it."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import msgpack

from ..core import limits
from ..core.errors import Unavailable
from ..core.progress import Progress
from ..graph.recent import Recent
from ..graph.text import READABLE
from ..indexer.pool import LOST, Pool
from ..indexer.search.corpus import Corpus
from ..indexer.search.query import Query
from ..indexer.search.ranking import Hit, rank
from ..indexer.search.shelf import Shelf
from ..indexer.search.store import SearchStore, is_damage
from ..indexer.search.tasks import embed_files, read_files
from ..indexer.version import indexer_version
from ..memory.repositories import Repository
from .chore import Chore
from .embedder import SharedEmbedder
from .revision import Revision
from .workspace import Workspace

T = TypeVar("T")

# Few, because a commit that arrives meanwhile waits for the same processes.
_READ_AT_ONCE = 100
_READ_WITHOUT_A_CHILD = 20
_EMBEDDED_AT_ONCE = 100
_FOUND_LATELY = 10
_COMMITS_HELD = 4
_MODEL_SECONDS = 3
_PROGRESS_SECONDS = 0.25


class Found(NamedTuple):
    hits: list[Hit]
    files: int
    read: int
    embedded: int
    problem: str
    """What is wrong with the model or with embedding, if anything is."""


@dataclass(eq=False)
class _Commit:
    revision: Revision
    corpus: Corpus
    found_lately: list[int] = field(default_factory=list)
    looked_in_store: bool = False
    embedding: Future[None] | None = None

    def __len__(self) -> int:
        """For `Recent`, which then counts commits and not their sizes."""
        return 0


class SearchIndex:
    def __init__(self, workspace: Workspace, repository: Repository, embedding_pool: Pool) -> None:
        self._pool, self._embedding_pool = workspace.pool, embedding_pool
        self._path = workspace.search_store(repository)
        self._embedder = workspace.shared(SharedEmbedder)
        SearchStore.prepare(self._path, indexer_version(), self._embedder.name)
        self._shelf = Shelf()
        self._commits: Recent[str, _Commit] = Recent(_COMMITS_HELD)
        self._reading = Chore(workspace.jobs, ("search", repository.id), self._read_some)
        self._embedding = Chore(workspace.jobs, ("embed", repository.id), self._embed_some)
        self._closed = False

    def search(
        self, revision: Revision, query: Query, paths: Collection[str] | None, complete: bool, progress: Progress
    ) -> Found:
        """With `complete`, it first waits until every file is read and embedded."""
        commit = self._commits.get(revision.commit, lambda _: _Commit(revision, self._corpus(revision)))
        corpus = commit.corpus
        self._embedder.get(0)
        seconds = np.inf if complete else limits.SEARCH_READING_SECONDS
        self._await(self._reading, commit, corpus.read, "Reading files", seconds, progress)
        if complete and self._embedder.name != "none":
            if not self._embedder.get():
                raise Unavailable(self._embedder.problem, "Leave out --wait to search by words alone.")
            self._await(self._embedding, commit, corpus.embedded, "Embedding files", np.inf, progress)

        read, embedded = corpus.read(), corpus.embedded()
        model = self._embedder.get(_MODEL_SECONDS if corpus.depths().any() else 0)
        allowed = np.array([paths is None or path in paths for path, _ in corpus.keys], bool)
        with SearchStore(self._path) as store:
            hits = rank(corpus, store, query, model.embed(query.sentence) if model else None, allowed)
        commit.found_lately = list(dict.fromkeys(hit.file for hit in hits))[:_FOUND_LATELY]
        problem = "" if model else f"Searched by words alone. {self._embedder.problem}"
        if embedded < len(corpus) and self._embedder.name != "none":
            earlier, commit.embedding = commit.embedding, self._embedding.ask(commit)
            if earlier and earlier.done() and (failure := earlier.exception()):
                if is_damage(failure):
                    raise failure
                problem = f"Embedding failed and has begun again: {failure}"
        return Found(hits, len(corpus), read, embedded, problem)

    def close(self) -> None:
        self._closed = True

    def _corpus(self, revision: Revision) -> Corpus:
        files = (file for file in revision.graph.files.values() if file.skipped in READABLE)
        return Corpus(self._shelf, ((file.path, file.blob, file.role, file.symbols) for file in files))

    def _await(
        self,
        chore: Chore[_Commit],
        commit: _Commit,
        done: Callable[[], int],
        stage: str,
        seconds: float,
        progress: Progress,
    ) -> None:
        deadline = time.monotonic() + seconds
        while done() < len(commit.corpus):
            if self._closed:
                raise sqlite3.OperationalError("it was closed")
            future = chore.ask(commit)
            if time.monotonic() >= deadline:
                return
            if wait([future], _PROGRESS_SECONDS).done:
                future.result()
            else:
                progress(stage, done(), len(commit.corpus))

    def _read_some(self, commit: _Commit) -> bool:
        corpus, revision = commit.corpus, commit.revision
        if self._closed or not (unread := corpus.unread()):
            return False
        if commit.looked_in_store:
            unread = unread[: _READ_AT_ONCE * self._pool.size * 2]
            keys = [corpus.keys[file] for file in unread]
            batches = (keys[start : start + _READ_AT_ONCE] for start in range(0, len(keys), _READ_AT_ONCE))
            tasks = (
                (revision.objects, self._path, batch, msgpack.encode([revision.graph.symbols(p) for p, _ in batch]))
                for batch in batches
            )
            if len(keys) <= _READ_WITHOUT_A_CHILD:
                read_files(*next(tasks))
            else:
                for future in [self._pool.submit(read_files, *task) for task in tasks]:
                    _result(future, "Reading files for search")
        with SearchStore(self._path) as store:
            self._shelf.add(store.files(corpus.keys[file] for file in unread))
        corpus.find_rows(unread)
        commit.looked_in_store = True
        return True

    def _embed_some(self, commit: _Commit) -> bool:
        corpus = commit.corpus
        files, depth = corpus.next_to_embed(np.array(commit.found_lately, np.int64))
        if self._closed or not files or not self._embedder.get():
            return False
        keys = [corpus.keys[file] for file in files[:_EMBEDDED_AT_ONCE]]
        task = commit.revision.objects, self._path, self._embedder.name, keys, depth
        meanings = _result(self._embedding_pool.submit(embed_files, *task), "Embedding")
        for key, meaning in zip(keys, meanings, strict=False):
            self._shelf.set_meaning(key, meaning)
        return True


def _result(future: Future[T], work: str) -> T:
    try:
        return future.result()
    except LOST as error:
        raise Unavailable(f"{work} stopped, because its process died.", "Search again to go on with it.") from error
