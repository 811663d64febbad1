"""The cache of what checking documents works out from blobs and commits: one SQLite file for each repository."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec import DecodeError, json, msgpack

from ...core.compression import compress, zstd
from ...indexer.cache import delete_database, is_damage

T = TypeVar("T")

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (kind TEXT, key TEXT, value BLOB, UNIQUE (kind, key));
"""
_LOCK_SECONDS = 30
_open = threading.local()


@dataclass(frozen=True)
class Table(Generic[T]):
    """The values of one kind in the cache. What cannot be read counts as missing, and what cannot be saved is lost."""

    file: Path
    kind: str
    type: Any

    def get(self, keys: Iterable[str]) -> dict[str, T]:
        """Return the value of each of `keys` that has one."""
        found: dict[str, T] = {}
        query = "SELECT key, value FROM entries WHERE kind = ? AND key IN (SELECT value FROM json_each(?))"
        decoder = msgpack.Decoder(self.type)
        with self._connected() as database:
            for key, value in database.execute(query, (self.kind, json.encode(list(keys)).decode())):
                found[key] = decoder.decode(zstd.decompress(value))
        return found

    def missing(self, keys: Iterable[str]) -> list[str]:
        """Return the keys that have no value."""
        known = set(self.newest_keys())
        return [key for key in keys if key not in known]

    def put(self, values: Mapping[str, T]) -> None:
        if rows := [(self.kind, key, compress(msgpack.encode(value))) for key, value in values.items()]:
            with self._connected() as database, database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def newest_keys(self) -> list[str]:
        """Return the keys, the last saved first."""
        keys: list[str] = []
        query = "SELECT key FROM entries WHERE kind = ? ORDER BY rowid DESC"
        with self._connected() as database:
            keys += (key for (key,) in database.execute(query, (self.kind,)))
        return keys

    def delete(self, keys: Iterable[str]) -> None:
        if rows := [(self.kind, key) for key in keys]:
            with self._connected() as database, database:
                database.executemany("DELETE FROM entries WHERE kind = ? AND key = ?", rows)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with connected(self.file) as database:
            try:
                yield database
            except (sqlite3.DatabaseError, zstd.ZstdError, DecodeError, TypeError) as error:
                _discard_if_damaged(self.file, error)


@contextmanager
def connected(file: Path) -> Iterator[sqlite3.Connection]:
    """Open a cache. Until the block ends, this thread's tables share the connection, which is slow to make."""
    if database := vars(_open).get(str(file)):
        yield database
        return
    try:
        database = sqlite3.connect(file, timeout=_LOCK_SECONDS)
        database.executescript(_SCHEMA)
    except sqlite3.DatabaseError as error:
        _discard_if_damaged(file, error)
        database = sqlite3.connect(":memory:")
        database.executescript(_SCHEMA)
    vars(_open)[str(file)] = database
    try:
        yield database
    finally:
        vars(_open).pop(str(file)).close()


def _discard_if_damaged(file: Path, error: Exception) -> None:
    if not isinstance(error, sqlite3.DatabaseError) or is_damage(error):
        delete_database(file)
