"""Facts by blob id, in one SQLite file that every child process opens for itself."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import zstandard
from msgspec import DecodeError, json, msgpack

from .extraction.facts import NONE, UNLISTED, Facts
from .languages import all_languages, language_of, suffix_of
from .linking.mentions import mentions

# Names wait in `arrived`, to go into `defined` together and in order. One by one, each would rewrite a page.
_SCHEMA = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE facts (id INTEGER PRIMARY KEY, blob TEXT, reading TEXT, data BLOB, UNIQUE (blob, reading));
CREATE TABLE arrived (facts INTEGER PRIMARY KEY, names TEXT);
CREATE TABLE defined (name TEXT, facts INTEGER, PRIMARY KEY (name, facts)) WITHOUT ROWID;
CREATE TABLE whole (tree TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE made_by (version TEXT);
COMMIT;
"""
_INDEX_NAMES = "INSERT INTO defined SELECT value, facts FROM arrived, json_each(names) ORDER BY 1, 2"
_NOT_DAMAGE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_NOMEM)
_PAGES_BETWEEN_CHECKPOINTS = 8_000
_KEYS_SOUGHT_SINGLY = 1_000
_LOCK_SECONDS = 120
_DECODER = msgpack.Decoder(Facts)


class FactsKey(NamedTuple):
    blob: str
    reading: str
    """The same bytes give other facts under another suffix."""

    @classmethod
    def of(cls, path: str, blob: str) -> Self:
        suffix = suffix_of(path)
        return cls(blob, suffix if not suffix or language_of(path) else "text")


class FactsCache:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=_LOCK_SECONDS)
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._database.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_BETWEEN_CHECKPOINTS}")
        self._decompressor = zstandard.ZstdDecompressor()
        self._names_are_indexed = False

    @classmethod
    def prepare(cls, path: Path, version: str) -> Self:
        """Starts afresh if the file is missing, damaged, or was filled by another version of the indexer."""
        try:
            cache = cls(path)
            if cache._database.execute("SELECT version FROM made_by").fetchone() == (version,):
                return cache
            cache.close()
        except sqlite3.DatabaseError:
            pass
        delete_database(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        cache = cls(path)
        cache._database.executescript(_SCHEMA)
        with cache._database:
            cache._database.execute("INSERT INTO made_by VALUES (?)", (version,))
        return cache

    def keys(self) -> set[tuple[str, str]]:
        return set(self._database.execute("SELECT blob, reading FROM facts"))

    def count(self) -> int:
        return self._database.execute("SELECT count(*) FROM facts").fetchone()[0]

    def missing(self, keys: Collection[FactsKey]) -> list[FactsKey]:
        if len(keys) > _KEYS_SOUGHT_SINGLY:
            known = self.keys()
            return [key for key in keys if key not in known]
        query = "SELECT 1 FROM facts WHERE blob = ? AND reading = ?"
        return [key for key in keys if not self._database.execute(query, key).fetchone()]

    def is_whole(self, tree: str) -> bool:
        """Whether it still holds all that it did when `note_whole` was given this name."""
        return bool(self._database.execute("SELECT 1 FROM whole WHERE tree = ?", (tree,)).fetchone())

    def note_whole(self, tree: str) -> None:
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO whole VALUES (?)", (tree,))

    def get(self, key: FactsKey) -> Facts:
        row = self._database.execute("SELECT data FROM facts WHERE blob = ? AND reading = ?", key).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"the facts of blob {key.blob} are missing")
        try:
            # As a stream, which does not trust the size that a damaged header gives.
            return _DECODER.decode(self._decompressor.decompressobj().decompress(row[0]))
        except (zstandard.ZstdError, DecodeError, TypeError) as error:
            raise sqlite3.DatabaseError(f"the facts of blob {key.blob} are damaged") from error

    def put(self, items: Iterable[tuple[FactsKey, Facts]]) -> None:
        """Everything is encoded first, so the write lock is held briefly."""
        compress = zstandard.ZstdCompressor(1, write_checksum=True).compress
        rows = [(key, compress(msgpack.encode(facts)), _names_as_json(facts)) for key, facts in items]
        with self._database:
            for key, data, names in rows:
                added = self._database.execute("INSERT OR IGNORE INTO facts VALUES (NULL, ?, ?, ?)", (*key, data))
                if added.rowcount and names:
                    self._database.execute("INSERT INTO arrived VALUES (?, ?)", (added.lastrowid, names))
        self._names_are_indexed = False

    def index_names(self) -> None:
        """`blobs_defining` would do it. Done beforehand, it keeps no other process waiting."""
        if self._database.execute("SELECT 1 FROM arrived LIMIT 1").fetchone():
            self._database.execute("PRAGMA cache_size = -32000")  # What sorting may hold, in KiB.
            with self._database:
                self._database.execute(_INDEX_NAMES)
                self._database.execute("DELETE FROM arrived")
        self._names_are_indexed = True

    def blobs_defining(self, name: str) -> Sequence[str]:
        """`name` is a global name, or a mention."""
        if not self._names_are_indexed:
            self.index_names()
        query = "SELECT DISTINCT blob FROM defined JOIN facts ON facts.id = defined.facts WHERE name = ?"
        return [blob for (blob,) in self._database.execute(query, (name,))]

    def keep_only(self, blobs: Collection[str]) -> None:
        self.index_names()
        rows = self._database.execute("SELECT id, blob FROM facts")
        dropped = [(number,) for number, blob in rows if blob not in blobs]
        with self._database:
            self._database.execute("DELETE FROM whole")
            self._database.executemany("DELETE FROM facts WHERE id = ?", dropped)
            self._database.execute("DELETE FROM defined WHERE facts NOT IN (SELECT id FROM facts)")

    def close(self) -> None:
        self._database.close()


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """A full disk, for one, is no reason to parse everything again."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF not in _NOT_DAMAGE


def delete_database(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _names_as_json(facts: Facts) -> str:
    names = _global_names(facts) | mentions(facts).keys()
    return json.encode(names).decode() if names else ""


def _global_names(facts: Facts) -> set[str]:
    if not facts.definitions or not all_languages()[facts.language].global_names:
        return set()
    listed = (one for one in facts.definitions if UNLISTED not in one.traits)
    return {one.name for one in listed if facts.scopes[one.outer_scope].local_root == NONE}
