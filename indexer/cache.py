"""Facts by blob id, in one SQLite file that every child process opens for itself."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from msgspec import msgpack

from .extraction.facts import NONE, UNLISTED, Facts
from .languages import all_languages, language_of, suffix_of
from .linking.mentions import mentions

_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE facts (id INTEGER PRIMARY KEY, blob TEXT, reading TEXT, data BLOB, UNIQUE (blob, reading));
CREATE TABLE defined (name TEXT, facts INTEGER, PRIMARY KEY (name, facts)) WITHOUT ROWID;
CREATE TABLE made_by (version TEXT);
"""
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
        discard(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        cache = cls(path)
        cache._database.executescript(_SCHEMA)
        with cache._database:
            cache._database.execute("INSERT INTO made_by VALUES (?)", (version,))
        return cache

    def keys(self) -> set[tuple[str, str]]:
        return set(self._database.execute("SELECT blob, reading FROM facts"))

    def get(self, key: FactsKey) -> Facts:
        row = self._database.execute("SELECT data FROM facts WHERE blob = ? AND reading = ?", key).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"the facts of blob {key.blob} are missing")
        return _DECODER.decode(row[0])

    def put(self, items: Iterable[tuple[FactsKey, Facts]]) -> None:
        """Everything is encoded first, so the write lock is held briefly."""
        rows = [(key, msgpack.encode(facts), _global_names(facts) | mentions(facts).keys()) for key, facts in items]
        with self._database:
            for key, data, names in rows:
                added = self._database.execute("INSERT OR IGNORE INTO facts VALUES (NULL, ?, ?, ?)", (*key, data))
                if added.rowcount:
                    self._database.executemany(
                        "INSERT INTO defined VALUES (?, ?)", [(n, added.lastrowid) for n in names]
                    )

    def blobs_defining(self, name: str) -> Sequence[str]:
        """`name` is a global name, or a mention."""
        query = "SELECT DISTINCT blob FROM defined JOIN facts ON facts.id = defined.facts WHERE name = ?"
        return [blob for (blob,) in self._database.execute(query, (name,))]

    def keep_only(self, blobs: Collection[str]) -> None:
        rows = self._database.execute("SELECT id, blob FROM facts")
        dropped = [(number,) for number, blob in rows if blob not in blobs]
        with self._database:
            self._database.executemany("DELETE FROM facts WHERE id = ?", dropped)
            self._database.execute("DELETE FROM defined WHERE facts NOT IN (SELECT id FROM facts)")

    def close(self) -> None:
        self._database.close()


def discard(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _global_names(facts: Facts) -> set[str]:
    if not facts.definitions or not all_languages()[facts.language].global_names:
        return set()
    listed = (one for one in facts.definitions if UNLISTED not in one.traits)
    return {one.name for one in listed if facts.scopes[one.outer_scope].local_root == NONE}
