"""The cache of facts by blob id: one SQLite file, which every child process opens for itself."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from msgspec import DecodeError, json, msgpack

from ..core.compression import compress, zstd
from .extraction.facts import NONE, UNLISTED, Facts
from .extraction.markdown import is_markdown
from .extraction.occurrences import may_name_code
from .languages import all_languages, language_of, suffix_of
from .linking.mentions import mentions

# Names wait in `pending`, to go into `defined` together and in order. One by one, each would rewrite a page.
_SCHEMA = """
PRAGMA page_size = 8192;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE facts (id INTEGER PRIMARY KEY, blob TEXT, suffix TEXT, data BLOB, UNIQUE (blob, suffix));
CREATE TABLE pending (facts INTEGER PRIMARY KEY, names TEXT);
CREATE TABLE defined (name TEXT, facts INTEGER, PRIMARY KEY (name, facts)) WITHOUT ROWID;
CREATE TABLE complete (tree TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE made_by (version TEXT);
COMMIT;
"""
_INDEX_NAMES = "INSERT INTO defined SELECT value, facts FROM pending, json_each(names) ORDER BY 1, 2"
_NOT_DAMAGE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_NOMEM)
_PAGES_BETWEEN_CHECKPOINTS = 8_000
_KEYS_SOUGHT_SINGLY = 1_000
_LOCK_SECONDS = 120
_READING_KIB = 8_000
_DECODER = msgpack.Decoder(Facts)


class FactsKey(NamedTuple):
    blob: str
    suffix: str
    """What decides how the blob is read, such as its suffix. The same bytes give other facts under another."""

    @classmethod
    def of(cls, path: str, blob: str, chosen: str = "") -> Self:
        suffix, language = suffix_of(path), language_of(path, chosen=chosen)
        if is_markdown(path):
            return cls(blob, suffix + chosen)
        if language is None:
            return cls(blob, (suffix and "text") + ("" if may_name_code(path) else " prose"))
        return cls(blob, (language.component_name(path) if language.component_name else "") + suffix + chosen)


class FactsCache:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=_LOCK_SECONDS)
        self._database.execute("PRAGMA synchronous = NORMAL")
        self._database.execute(f"PRAGMA wal_autocheckpoint = {_PAGES_BETWEEN_CHECKPOINTS}")
        self._names_are_indexed = False

    @classmethod
    def prepare(cls, path: Path, version: str) -> Self:
        """Open the cache, emptying it first if it is damaged or was filled by another version of the indexer."""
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
        return set(self._database.execute("SELECT blob, suffix FROM facts"))

    def count(self) -> int:
        return self._database.execute("SELECT count(*) FROM facts").fetchone()[0]

    def missing(self, keys: Collection[FactsKey]) -> list[FactsKey]:
        if len(keys) > _KEYS_SOUGHT_SINGLY:
            known = self.keys()
            return [key for key in keys if key not in known]
        query = "SELECT 1 FROM facts WHERE blob = ? AND suffix = ?"
        return [key for key in keys if not self._database.execute(query, key).fetchone()]

    def is_complete(self, tree: str) -> bool:
        """Return whether the cache still holds everything that it did when `tree` was marked complete."""
        return bool(self._database.execute("SELECT 1 FROM complete WHERE tree = ?", (tree,)).fetchone())

    def mark_complete(self, tree: str) -> None:
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO complete VALUES (?)", (tree,))

    def get(self, key: FactsKey) -> Facts:
        row = self._database.execute("SELECT data FROM facts WHERE blob = ? AND suffix = ?", key).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"the facts of blob {key.blob} are missing")
        try:
            return _DECODER.decode(zstd.decompress(row[0]))
        except (zstd.ZstdError, DecodeError, TypeError) as error:
            raise sqlite3.DatabaseError(f"the facts of blob {key.blob} are damaged") from error

    def put(self, items: Iterable[tuple[FactsKey, Facts]]) -> None:
        """Store facts. Everything is encoded first, so that the write lock is held briefly."""
        rows = [(key, compress(msgpack.encode(facts)), _names_as_json(facts)) for key, facts in items]
        with self._database:
            for key, data, names in rows:
                added = self._database.execute("INSERT OR IGNORE INTO facts VALUES (NULL, ?, ?, ?)", (*key, data))
                if added.rowcount and names:
                    self._database.execute("INSERT INTO pending VALUES (?, ?)", (added.lastrowid, names))
        self._names_are_indexed = False

    def index_names(self) -> None:
        """Index the names of new facts. Calling this before linking keeps the linking processes from waiting for it."""
        if self._database.execute("SELECT 1 FROM pending LIMIT 1").fetchone():
            self._database.execute("PRAGMA cache_size = -32000")  # What sorting may hold, in KiB.
            with self._database:
                self._database.execute(_INDEX_NAMES)
                self._database.execute("DELETE FROM pending")
        self._names_are_indexed = True

    def hold_for_reading(self) -> None:
        """Read in one transaction until the cache is closed, so that each look-up takes no lock of its own."""
        self.index_names()
        self._database.execute(f"PRAGMA cache_size = -{_READING_KIB}")
        self._database.execute("BEGIN")

    def blobs_defining(self, name: str) -> Sequence[str]:
        """Return the blobs that define a global name, or hold a mention."""
        if not self._names_are_indexed:
            self.index_names()
        # One row is quicker to fetch than many.
        query = "SELECT group_concat(blob) FROM defined JOIN facts ON facts.id = defined.facts WHERE name = ?"
        (blobs,) = self._database.execute(query, (name,)).fetchone()
        return [*dict.fromkeys(blobs.split(","))] if blobs else []

    def keep_only(self, blobs: Collection[str]) -> None:
        self.index_names()
        rows = self._database.execute("SELECT id, blob FROM facts")
        dropped = [(number,) for number, blob in rows if blob not in blobs]
        with self._database:
            self._database.execute("DELETE FROM complete")
            self._database.executemany("DELETE FROM facts WHERE id = ?", dropped)
            self._database.execute("DELETE FROM defined WHERE facts NOT IN (SELECT id FROM facts)")

    def close(self) -> None:
        self._database.close()


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Return whether an error means a damaged cache. A full disk, for example, is no reason to parse again."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF not in _NOT_DAMAGE


def delete_database(path: Path) -> None:
    """Delete a SQLite database with its journal files."""
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _names_as_json(facts: Facts) -> str:
    names = _global_names(facts) | mentions(facts).keys()
    return json.encode(names).decode() if names else ""


def _global_names(facts: Facts) -> set[str]:
    """Return the names that other files can use without naming this one."""
    if not facts.definitions or not all_languages()[facts.language].global_names:
        return set()
    listed = (definition for definition in facts.definitions if UNLISTED not in definition.traits)
    return {definition.name for definition in listed if facts.scopes[definition.outer_scope].local_root == NONE}
