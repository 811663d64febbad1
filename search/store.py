"""Entries by path and blob, and vectors by the text that they stand for, in one SQLite file for each repository."""

from __future__ import annotations

import sqlite3
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from zlib import crc32

import numpy as np
from msgspec import DecodeError, msgpack

from ..indexer.cache import delete_database
from .entries import FileEntry, FileTerms, PassageTerms

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS made_by (indexer TEXT, model TEXT);
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, path TEXT, blob TEXT, file BLOB, parts BLOB, UNIQUE (path, blob)
);
CREATE TABLE IF NOT EXISTS meanings (
    id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, depth INTEGER, vector BLOB, texts BLOB
);
CREATE TABLE IF NOT EXISTS vectors (text INTEGER PRIMARY KEY, vector BLOB);
INSERT INTO made_by SELECT '', '' WHERE NOT EXISTS (SELECT * FROM made_by);
"""
_LOCK_SECONDS = 120

T = TypeVar("T")
FileKey = tuple[str, str]
"""A path and a blob."""


class Depth(IntEnum):
    """How much of a file has been embedded."""

    NONE = 0
    SUMMARY = 1
    PASSAGES = 2


class FileEmbedding(NamedTuple):
    depth: int
    vector: bytes
    """The vector of the whole file, as int8."""


class SearchStore:
    """A connection to the store. Whatever is wrong with the file, its methods raise `sqlite3.DatabaseError`."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=_LOCK_SECONDS)
        self._database.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")

    @classmethod
    def prepare(cls, path: Path, indexer: str, model: str) -> None:
        """Create the file if it is missing. Drop the entries after an upgrade, and the vectors of another model."""
        if not path.exists():
            delete_database(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        with cls(path) as store, store._database as database:
            database.executescript(_SCHEMA)
            made_by = store._row("SELECT indexer, model FROM made_by")
            if made_by[0] != indexer:
                database.execute("DELETE FROM entries")
            if model not in (made_by[1], "none"):
                database.execute("DELETE FROM meanings")
                database.execute("DELETE FROM vectors")
                database.execute("UPDATE made_by SET model = ?", (model,))
            database.execute("UPDATE made_by SET indexer = ?", (indexer,))

    def files(self, keys: Iterable[FileKey]) -> Iterator[tuple[FileKey, FileTerms, FileEmbedding]]:
        """Yield the terms and embedding of each of `keys` that is stored."""
        query = "SELECT file, depth, vector FROM entries LEFT JOIN meanings USING (id) WHERE path = ? AND blob = ?"
        for key in keys:
            if row := self._database.execute(query, key).fetchone():
                yield key, _decode(row[0], FileTerms), FileEmbedding(row[1] or Depth.NONE, row[2] or b"")

    def entry(self, key: FileKey) -> FileEntry:
        file, parts = self._row("SELECT file, parts FROM entries WHERE path = ? AND blob = ?", *key)
        return FileEntry(_decode(file, FileTerms), _decode(parts, PassageTerms))

    def put_entries(self, entries: Iterable[tuple[FileKey, FileEntry]]) -> None:
        rows = [(*key, _encode(entry.file), _encode(entry.parts)) for key, entry in entries]
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO entries VALUES (NULL, ?, ?, ?, ?)", rows)

    def vectors(self, texts: Iterable[int]) -> dict[int, bytes]:
        query = "SELECT text, vector FROM vectors WHERE text IN (SELECT value FROM json_each(?))"
        return dict(self._database.execute(query, (str(list(texts)),)))

    def texts(self, key: FileKey) -> list[int]:
        """Return the digest of the file's summary, then those of its passages, as far as they are embedded."""
        query = "SELECT texts FROM entries JOIN meanings USING (id) WHERE path = ? AND blob = ?"
        row = self._database.execute(query, key).fetchone()
        return array("q", row[0]).tolist() if row else []

    def put_embedding(
        self, key: FileKey, embedding: FileEmbedding, texts: Sequence[int], vectors: Mapping[int, bytes]
    ) -> None:
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
            self._database.execute(
                "INSERT OR REPLACE INTO meanings SELECT id, ?, ?, ? FROM entries WHERE path = ? AND blob = ?",
                (int(embedding.depth), embedding.vector, array("q", texts).tobytes(), *key),
            )

    def count(self) -> int:
        return self._row("SELECT count(*) FROM entries")[0]

    def keep_only(self, keys: Collection[FileKey]) -> bool:
        """Delete all entries but `keys`, and the vectors that are left unused. Return whether any went."""
        with self._database as database:
            rows = database.execute("SELECT id, path, blob FROM entries").fetchall()
            if not (dropped := [row[:1] for row in rows if row[1:] not in keys]):
                return False
            database.executemany("DELETE FROM entries WHERE id = ?", dropped)
            # The digests are held in arrays, because there may be millions.
            packed = b"".join(texts for (texts,) in database.execute("SELECT texts FROM meanings"))
            used = np.frombuffer(packed, np.int64)
            held = np.fromiter((text for (text,) in database.execute("SELECT text FROM vectors")), np.int64)
            database.executemany("DELETE FROM vectors WHERE text = ?", zip(held[~np.isin(held, used)].tolist()))
        self._database.executescript("PRAGMA incremental_vacuum")
        return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._database.close()

    def _row(self, query: str, *values: str) -> tuple[Any, ...]:
        if (row := self._database.execute(query, values).fetchone()) is None:
            raise sqlite3.OperationalError("a row of the search index is missing")
        return row


def is_damage(error: BaseException) -> bool:
    """Return whether the file must be discarded. A full disk or a missing row is not worth hours of embedding."""
    return isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.OperationalError)


def _encode(value: object) -> bytes:
    content = msgpack.encode(value)
    return crc32(content).to_bytes(4) + content


def _decode(stored: bytes, shape: type[T]) -> T:
    if not isinstance(stored, bytes) or stored[:4] != crc32(content := memoryview(stored)[4:]).to_bytes(4):
        raise sqlite3.DatabaseError("an entry of the search index is damaged")
    try:
        return msgpack.decode(content, type=shape)
    except DecodeError as error:
        raise sqlite3.DatabaseError(f"an entry of the search index is damaged: {error}") from error
