"""The home's index of notes, which catches up with the database and embeds in the background what it lacks."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from ...core.errors import Unavailable
from ...core.progress import Progress, silent
from ...memory.db.database import Database
from ...memory.recall import embedding, ranking
from ...memory.recall.embedding import CalibratedModel
from ...memory.recall.index import NoteIndex
from ...memory.recall.question import RecallScope, kinds_named, namespaces_named
from ...memory.recall.terms import forget_words, words_of
from ...search.vectors import quantize
from ..background import Background, SteppedJob
from ..models import LazyModel

if TYPE_CHECKING:
    from ...search.models import Embedder

_EMBEDDED_AT_ONCE = 128
_STORED_AT_ONCE = 1_000
# A question embeds this many rows itself, so that a note can be found by its meaning as soon as it is saved.
_EMBEDDED_BY_A_QUESTION = 24
# Storing an entry after every save would make the next save wait for it. One that is lost is made again.
_STORED_AFTER_SAVES = 8
_QUICK_SECONDS = 0.5
_PROGRESS_SECONDS = 0.25
_MOST_THREADS = 4


class RecallIndex:
    """The in-memory index of a home's notes. Safe to share between threads."""

    def __init__(self, database: Database, background: Background, embedder: LazyModel[Embedder]) -> None:
        self._database = database
        # Connections of its own, which never see a transaction that the calling thread has open.
        self._committed = Database(database.path)
        self._background, self._embedder = background, embedder
        self._model: CalibratedModel | None = None
        self._index = NoteIndex(self._embedder.name)
        self._lock = threading.RLock()
        self._loading = background.submit("load notes", self._load)
        self._embedding_job = SteppedJob(background, "embed notes", self._embed_and_store_batch)
        self._query_vectors: dict[str, np.ndarray] = {}
        self._closed = False

    def model(self, seconds: float | None) -> CalibratedModel | None:
        """Return the embedding model, waiting at most `seconds` for it to load."""
        if self._model is None and (embedder := self._embedder.get(seconds)):
            self._model = CalibratedModel(embedder)
        return self._model

    @contextmanager
    def current(self, scope: RecallScope, quick: bool = False) -> Iterator[NoteIndex]:
        """Lock and yield the index, with all that was committed before the call. `quick` waits for no loading."""
        if quick and not wait([self._loading], _QUICK_SECONDS).done:
            raise Unavailable("The notes are still being loaded.", "Ask again in a few seconds.")
        with self._lock:
            if self._catch_up(scope):
                self._embedding_job.ask(1)
            yield self._index

    def nearest(self, database: Database, text: str, namespace: str, limit: int = 5) -> list[int]:
        """Return the notes that say much the same as `text`, closest first, waiting for nothing that is loading."""
        scope = RecallScope(namespaces_named(database, namespace), kinds_named(""))
        model = self.model(0)
        if not self._loading.done():
            return []
        with self._query_vector(text, model) as (vector, floor), self._lock:
            if self._catch_up(scope) >= _STORED_AFTER_SAVES:
                self._embedding_job.ask(1)
            question = ranking.Question(() if model else words_of(text), scope, vector, floor)
            return ranking.alike(self._index, question, limit)

    def complete(self, progress: Progress = silent) -> str:
        """Wait until every channel has every note, and return why there are no vectors, if there are none.

        It must not be called inside a transaction.
        """
        model = self.model(None)
        with self._lock:
            self._index.catch_up(self._committed)
            # Notes that others add meanwhile are not waited for.
            total, last = len(self._unfinished()), self._index.note.max(initial=0)
        while not self._closed:
            with self._lock:
                left = int(np.count_nonzero(self._index.note[self._unfinished()] <= last))
            if not left:
                return "" if model else self._embedder.problem
            progress("Embedding notes" if model else "Indexing notes", max(total - left, 0), total)
            future = self._embedding_job.ask(min(os.cpu_count() or 1, _MOST_THREADS))
            if wait([future], _PROGRESS_SECONDS).done:
                future.result()
        raise Unavailable("The server is stopping.", "The notes are saved, and are indexed when it starts again.")

    def purge(self) -> None:
        """Drop from memory what was erased or redacted."""
        forget_words()
        self._load()

    def close(self) -> None:
        self._closed = True
        self._committed.close()

    def _load(self) -> None:
        with self._lock:
            self._index.catch_up(self._committed)

    def _catch_up(self, scope: RecallScope) -> int:
        """Take in what was committed, embed a few rows in scope, and return how many were unfinished."""
        self._index.catch_up(self._committed)
        if len(unfinished := self._unfinished()) and self._model:
            own = unfinished[~self._index.embedded[unfinished] & self._index.in_scope(scope, unfinished)]
            if 0 < len(own) <= _EMBEDDED_BY_A_QUESTION:
                self._embed(self._model.embedder, own, 1)
        return len(unfinished)

    @contextmanager
    def _query_vector(self, text: str, model: CalibratedModel | None) -> Iterator[tuple[np.ndarray | None, float]]:
        """Yield the vector of `text` and its floor. A note just saved with that text reuses the vector meanwhile."""
        if model is None:
            yield None, 0
            return
        vector, floor = model.read(text)
        self._query_vectors[text] = vector
        try:
            yield vector, floor
        finally:
            self._query_vectors.pop(text, None)

    def _unfinished(self) -> np.ndarray:
        """Return the rows that have yet to be embedded or stored."""
        index = self._index
        return np.flatnonzero(index.alive & ~(index.stored & index.embedded if self._model else index.stored))

    def _embed_and_store_batch(self, threads: int) -> bool:
        """Finish the newest unfinished rows, and return whether there were any."""
        model = self.model(0)
        with self._lock:
            rows = self._unfinished()[-(_EMBEDDED_AT_ONCE if model else _STORED_AT_ONCE) :]
            if self._closed or not len(rows):
                return False
            # A note's entry is stored whole.
            rows = self._index.rows_of(self._index.note[rows])
            lacking = rows[~self._index.embedded[rows]]
        if model:
            self._embed(model.embedder, lacking, threads)
        self._store(rows[~self._index.stored[rows]])
        return True

    def _embed(self, embedder: Embedder, rows: np.ndarray, threads: int) -> None:
        with self._lock:
            rows, texts = self._with_texts(rows)
            chunks = self._index.chunk[rows].tolist()
        spans = {text: embedding.spans_of(text) for text in set(texts)}
        parts = [text[slice(*spans[text][chunk])] for text, chunk in zip(texts, chunks, strict=True)]

        # The tasks are urgent, so that they never wait for a pool whose threads are waiting for them.
        shares = [parts[start::threads] for start in range(threads)]
        tasks = [self._background.submit(object(), self._vectors, embedder, share, urgent=True) for share in shares[1:]]
        by_part = self._vectors(embedder, shares[0])
        for task in tasks:
            by_part |= task.result()
        with self._lock:
            alive = self._index.alive[rows]
            self._index.put_vectors(rows[alive], [by_part[part] for part in compress(parts, alive)])
            self._index.stored[rows] = False

    def _vectors(self, embedder: Embedder, texts: list[str]) -> dict[str, bytes]:
        known = dict(self._query_vectors)
        return {text: quantize(known[text] if text in known else embedder.embed(text)) for text in texts}

    def _store(self, rows: np.ndarray) -> None:
        index = self._index
        made: dict[tuple[int, int], embedding.EmbeddedVersion] = {}
        with self._lock:
            rows, texts = self._with_texts(rows)
            embedded = index.embedded[rows]
            vectors = iter(index.vectors.get(rows[embedded]))
            for row, text in zip(rows.tolist(), texts, strict=True):
                key = int(index.note[row]), int(index.version[row])
                entry = made.setdefault(key, embedding.EmbeddedVersion(*key, text, []))
                entry.vectors.append(next(vectors).tobytes() if index.embedded[row] else b"")
        embedding.save_embedded(self._database, index.model, list(made.values()))
        with self._lock:  # A question may have embedded some of them meanwhile.
            index.stored[rows] = index.embedded[rows] == embedded

    def _with_texts(self, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return the live rows and their texts. Catching up after the read proves that each text is its row's."""
        index = self._index
        texts = embedding.texts_of(self._committed, index.note[rows].tolist())
        index.catch_up(self._committed)
        rows = rows[index.alive[rows]]
        return rows, [texts[key] for key in zip(index.note[rows].tolist(), index.version[rows].tolist(), strict=True)]
