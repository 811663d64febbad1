"""The index of all notes in memory: columns of rows, postings for their terms, and their vectors."""

from __future__ import annotations

import json
import math
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np
from msgspec import msgpack

from ...search.vectors import quantize
from ..db.database import EACH, Database, listed
from .embedding import analysed
from .question import RecallScope
from .terms import ANALYSIS, TERM_BITS, term, terms_of

_READ_AT_ONCE = 20_000
_VERSIONS = """
    SELECT notes.id, versions.version, notes.version, namespace, notes.kind, notes.author, session, position,
        iif(versions.version = 1, created_at, versions.at),
        iif(versions.version = notes.version, NULL,
            (SELECT min(at) FROM note_versions WHERE note = notes.id AND version > versions.version)),
        superseded_at, min(ifnull(retired_at, 1e999), ifnull(expires_at, 1e999)), key IS NOT NULL,
        iif(session IS NULL, key, NULL), nullif(notes.tags, '[]'),
        iif(terms IS NULL, versions.text, NULL), terms, chunks, iif(model = ?, vectors, NULL)
    FROM notes CROSS JOIN note_versions AS versions ON versions.note = notes.id
    LEFT JOIN recall_entries AS entries
        ON entries.note = notes.id AND entries.version = versions.version AND analysis = ?
    WHERE
"""

_ROW_BITS = np.uint64(64 - TERM_BITS)
_ROW_MASK = np.uint64((1 << 64 - TERM_BITS) - 1)
# Merging more than this would hold up the query that happens to cause it.
_MOST_MERGED = 2_000_000
_HIGHEST_COUNT = np.iinfo(np.uint16).max

_BLOCK = 1 << 15
# Up to this many rows are all compared in full. Of more, the signs alone choose a short list first.
_EXACT_ROWS = 8_000
_SHORT_LIST = 2_000


class NoteIndex:
    """Arrays with a row for each version and each chunk of a long newest version. Only one thread may use it."""

    note: Annotated[np.ndarray, np.int64]
    version: Annotated[np.ndarray, np.int32]
    chunk: Annotated[np.ndarray, np.int16]
    """The chunk's number, or 0 for the whole text."""
    length: Annotated[np.ndarray, np.float32]
    namespace: Annotated[np.ndarray, np.int32]
    kind: Annotated[np.ndarray, np.int16]
    author: Annotated[np.ndarray, np.int32]
    turn: Annotated[np.ndarray, np.int64]
    """A number that grows by one from each turn of a session to the next, or 0 outside any session."""
    since: Annotated[np.ndarray, np.float64]
    until: Annotated[np.ndarray, np.float64]
    """The time at which an edit or a new value replaced it."""
    ended: Annotated[np.ndarray, np.float64]
    """The time at which it was retired, or expires."""
    keyed: Annotated[np.ndarray, np.bool_]
    stored: Annotated[np.ndarray, np.bool_]
    embedded: Annotated[np.ndarray, np.bool_]
    alive: Annotated[np.ndarray, np.bool_]
    """Whether the row is current. A note that changes gets new rows."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.terms, self.turns, self.wholes, self.vectors = Postings(), Postings(), Postings(), Vectors()
        self.kinds: dict[str, int] = defaultdict(count().__next__)
        self.authors_by_name: dict[str, list[int]] = {}
        """The authors' numbers, by each word of their names."""
        self._namespaces: set[int] = set()
        self._authors: dict[str, int] = {}
        columns = get_type_hints(NoteIndex, include_extras=True)
        self._arrays = {name: np.zeros(0, *column.__metadata__) for name, column in columns.items()}
        self._size = self._newest_note = 0
        self._last_change: int | None = None
        vars(self).update(self._arrays)

    def catch_up(self, database: Database) -> None:
        """Read what was written since the last call. `database` must not be in a transaction that might roll back."""
        with database.read() as connection, connection:
            connection.execute("BEGIN")
            newest = "SELECT (SELECT ifnull(max(id), 0) FROM notes), (SELECT ifnull(max(id), 0) FROM recall_changes)"
            newest_note, last_change = connection.execute(newest).fetchone()
            if self._last_change not in (None, last_change):
                query = "SELECT note FROM recall_changes WHERE id > ? AND +note <= ?"
                changed = [note for (note,) in connection.execute(query, (self._last_change, self._newest_note))]
                self._drop(changed)
                self._read(connection, f"notes.id IN {EACH}", listed(changed))
            self._last_change = last_change
            while self._newest_note < newest_note:
                last = min(self._newest_note + _READ_AT_ONCE, newest_note)
                self._read(connection, "notes.id > ? AND notes.id <= ?", self._newest_note, last)
                self._newest_note = last

    def in_scope(self, scope: RecallScope, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return, for each row, whether it is current and of the scope's namespaces and kinds."""
        allowed = self.alive[rows].copy()
        if not scope.namespaces >= self._namespaces:
            allowed &= _among(self.namespace[rows], scope.namespaces & self._namespaces)
        if not scope.kinds.issuperset(self.kinds):
            allowed &= _among(self.kind[rows], [code for kind, code in self.kinds.items() if kind in scope.kinds])
        return allowed

    def count_without_vectors(self, scope: RecallScope) -> int:
        return int(np.count_nonzero(self.in_scope(scope, np.flatnonzero(self.alive & ~self.embedded))))

    def rows_of(self, notes: np.ndarray) -> np.ndarray:
        """Return the notes' current rows, in order. A note's chunks follow the row of its whole text."""
        start = self.wholes.find(np.unique(notes))[1].min(initial=self._size)
        return start + np.flatnonzero(self.alive[start:] & np.isin(self.note[start:], notes))

    def put_vectors(self, rows: np.ndarray, vectors: Sequence[bytes]) -> None:
        if len(rows):
            self.vectors.put(rows, np.frombuffer(b"".join(vectors), np.int8).reshape(len(rows), -1))
            self.embedded[rows] = True

    def _drop(self, notes: Sequence[int]) -> None:
        rows = self.rows_of(np.array(notes, np.int64))
        if len(embedded := rows[self.embedded[rows]]):
            self.vectors.put(embedded, 0 * self.vectors.get(embedded))
        self.alive[rows] = self.embedded[rows] = False

    def _read(self, connection: sqlite3.Connection, condition: str, *values: object) -> None:
        rows: list[tuple[Any, ...]] = []
        terms: list[bytes] = []
        vectors: dict[int, bytes] = {}
        for found in connection.execute(_VERSIONS + condition, (self.model, ANALYSIS, *values)):
            note, version, newest, namespace, kind, author, session, position, since, *rest = found
            edited, superseded, ended, keyed, key, tags, text, whole, chunks, joined = rest
            if text is not None:
                whole, chunks = analysed(text)
            if key or tags:  # They count as words of the note. The key of a turn or a chunk is only a number.
                whole += terms_of(" ".join([key or "", *json.loads(tags or "[]")]))
            parts = [whole, *msgpack.decode(chunks)] if chunks else [whole]
            vectors_of_parts = msgpack.decode(joined) if joined else ()
            until = edited or superseded or math.inf
            turn = 0 if session is None or position is None else _turn(namespace, session, position)
            about = (namespace, self.kinds[kind], self._author(author), turn, since, until, ended, keyed, text is None)
            for chunk, part in enumerate(parts if version == newest else parts[:1]):
                if chunk < len(vectors_of_parts) and vectors_of_parts[chunk]:
                    vectors[self._size + len(rows)] = vectors_of_parts[chunk]
                rows.append((note, version, chunk, len(part) // 8, *about, False, True))
                terms.append(part)
        if rows:
            added = self._append(np.array(rows, [(name, array.dtype) for name, array in self._arrays.items()]))
            lengths = self.length[added].astype(np.int64)
            self.terms.add(np.frombuffer(b"".join(terms), np.uint64), np.repeat(added, lengths))
            self._namespaces.update(np.unique(self.namespace[added]).tolist())
            wholes = added[self.chunk[added] == 0]
            self.wholes.add(self.note[wholes], wholes)
            turns = wholes[self.turn[wholes] > 0]
            self.turns.add(self.turn[turns], turns)
            self.put_vectors(np.array(list(vectors)), list(vectors.values()))

    def _author(self, name: str) -> int:
        if name not in self._authors:
            self._authors[name] = len(self._authors)
            for word in name.partition("@")[0].lower().replace(".", " ").split():
                self.authors_by_name.setdefault(word, []).append(self._authors[name])
        return self._authors[name]

    def _append(self, rows: np.ndarray) -> np.ndarray:
        start, self._size = self._size, self._size + len(rows)
        for name, array in self._arrays.items():
            if len(array) < self._size:
                self._arrays[name] = array = np.concatenate([array, np.zeros(self._size, array.dtype)])
            array[start : self._size] = rows[name]
            setattr(self, name, array[: self._size])
        return np.arange(start, self._size)


class _Segment(NamedTuple):
    entries: np.ndarray
    """The distinct pairs of term and row, sorted. The term is in the high bits of each number."""
    counts: np.ndarray


class Postings:
    """The rows that hold each term, kept as a few sorted segments that are merged as they grow."""

    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    def add(self, terms: np.ndarray, rows: np.ndarray) -> None:
        """Add pairs of term and row. All of a row's terms must come in one call."""
        entries, counts = np.unique(terms.astype(np.uint64) << _ROW_BITS | rows.astype(np.uint64), return_counts=True)
        counts = counts.clip(max=_HIGHEST_COUNT).astype(np.uint16)
        while self._segments and len(self._segments[-1].entries) <= min(2 * len(entries), _MOST_MERGED):
            older = self._segments.pop()
            slots = older.entries.searchsorted(entries)
            entries, counts = np.insert(older.entries, slots, entries), np.insert(older.counts, slots, counts)
        if len(entries):
            self._segments.append(_Segment(entries, counts))

    def find(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return three arrays with an item for each match: the index into `terms`, the row, and the count."""
        held = self.by_term(terms)
        if not held:
            return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.uint16)
        rows, counts = zip(*held.values(), strict=True)
        return np.repeat(list(held), list(map(len, rows))), np.concatenate(rows), np.concatenate(counts)

    def by_term(self, terms: np.ndarray) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """Return the rows that hold each term and how often, by the term's index into `terms`."""
        first = terms.astype(np.uint64) << _ROW_BITS
        last = first | _ROW_MASK
        found: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        for entries, counts in self._segments if len(terms) else ():
            starts, ends = entries.searchsorted(first), entries.searchsorted(last, "right")
            for index in (ends > starts).nonzero()[0].tolist():
                part = slice(starts[index], ends[index])
                found.setdefault(index, []).append((entries[part], counts[part]))
        return {index: _joined(parts) for index, parts in found.items()}


class Vectors:
    """The vectors of one model, one for each row. They are kept in blocks, so that growing never copies them."""

    def __init__(self) -> None:
        self._values: dict[int, np.ndarray] = {}
        self._signs: dict[int, np.ndarray] = {}

    def put(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        signs = _signs_of(vectors)
        for block in np.unique(rows // _BLOCK).tolist():
            if block not in self._values:
                self._values[block] = np.zeros((_BLOCK, vectors.shape[1]), np.int8)
                self._signs[block] = np.zeros((signs.shape[1], _BLOCK), np.uint64)
            inside = rows // _BLOCK == block
            self._values[block][rows[inside] % _BLOCK] = vectors[inside]
            self._signs[block][:, rows[inside] % _BLOCK] = signs[inside].T

    def get(self, rows: np.ndarray) -> np.ndarray:
        """Return the vectors of the rows, all of which must have one."""
        found = np.empty((len(rows), next((block.shape[1] for block in self._values.values()), 0)), np.int8)
        blocks = rows // _BLOCK
        for block in np.unique(blocks).tolist():
            inside = blocks == block
            found[inside] = self._values[block][rows[inside] % _BLOCK]
        return found

    def similarities(self, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Return the rows' cosines with `query`. Integers are summed, so a row's position never affects the result."""
        wanted, sums, blocks = _quantized(query).astype(np.float32), np.empty(len(rows), np.float32), rows // _BLOCK
        for block, values in self._values.items():
            if len(inside := (blocks == block).nonzero()[0]):
                sums[inside] = np.einsum("ij,j->i", values.take(rows[inside] % _BLOCK, 0), wanted, dtype=np.float32)
        return sums / float(wanted @ wanted)

    def short_list(self, allowed: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Return a short list of the `allowed` rows that includes the nearest to `query`."""
        if np.count_nonzero(allowed) <= _EXACT_ROWS:
            return np.flatnonzero(allowed)
        wanted = _signs_of(_quantized(query)[None])[0]
        agreeing = np.zeros(len(allowed), np.uint16)
        for block, signs in self._signs.items():
            span = slice(block * _BLOCK, (block + 1) * _BLOCK)
            if allowed[span].any():
                sums = agreeing[span]
                for part, bits in zip(signs[:, : len(sums)], ~wanted, strict=True):
                    sums += np.bitwise_count(part ^ bits)
        agreeing = (agreeing + 1) * allowed
        # Counting a few times is quicker than partitioning, which is slow among so many equals.
        levels = range(64 * len(wanted) + 2)
        least = bisect_left(levels, True, key=lambda level: int(np.count_nonzero(agreeing > level)) < _SHORT_LIST)
        return np.flatnonzero(agreeing >= least)


def _turn(namespace: int, session: str, position: int) -> int:
    return (term(f"{namespace} {session}") >> 1) + (1 << TERM_BITS - 2) + position


def _among(column: np.ndarray, values: Collection[int]) -> np.ndarray:
    return np.isin(column, list(values), kind="sort" if len(values) < 10 else "table")


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    entries, counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    return (entries & _ROW_MASK).view(np.int64), counts


def _quantized(vector: np.ndarray) -> np.ndarray:
    return np.frombuffer(quantize(vector), np.int8)


def _signs_of(vectors: np.ndarray) -> np.ndarray:
    packed = np.packbits(vectors > 0, axis=1)
    return np.hstack([packed, np.zeros((len(packed), -packed.shape[1] % 8), np.uint8)]).view(np.uint64)
