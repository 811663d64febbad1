"""The SQLite half of a snapshot: each file's record, an index of names, and which files read which keys."""

from __future__ import annotations

import sqlite3
import sys
import threading
import weakref
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from ...core.code import Edge, FileGraph, Symbol
from .records import FileInfo, info_of, pack, unpack

FILE_NAME = "catalogue.sqlite"

_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
BEGIN;
CREATE TABLE listing(first INTEGER, files BLOB);
CREATE TABLE removed(path TEXT);
CREATE TABLE files(number INTEGER PRIMARY KEY, reads BLOB, symbols BLOB, edges BLOB);
CREATE TABLE names(name TEXT, qualified TEXT, file INTEGER);
CREATE TABLE reads(bucket INTEGER, pairs BLOB);
"""
_TABLES_OF_A_PART = ("listing", "files", "names", "reads")
# A row for each (key, file) would take longer to write than all the rest. A row is a sorted array of such pairs, and
# the first bits of their keys are its bucket.
_BUCKET_BITS = 10
_KEY_BITS = _FILE_BITS = 32
_KEY_HALF = int(sys.byteorder == "little")
_PAIRS_AT_ONCE = 1_000_000
_KEYS_SOUGHT_SINGLY = 8
_NAMES_ON_EACH_SIDE = 50_000
_NAMES_AT_ONCE = 50_000


class CatalogueWriter:
    def __init__(self, folder: Path, first: int = 0) -> None:
        """Files are numbered from `first`, in the order they come."""
        self._connection = sqlite3.connect(folder / FILE_NAME, isolation_level=None)
        self._connection.executescript(_SCHEMA)
        self._first = first
        self.files: list[FileInfo] = []
        self._pairs = array("Q")

    def add(self, file: FileGraph) -> None:
        number = self._first + len(self.files)
        self.files.append(info_of(file))
        record = (number, file.reads, pack(file.symbols), pack(file.edges))
        self._connection.execute("INSERT INTO files VALUES (?, ?, ?, ?)", record)
        names = [(s.name, "" if s.qualified == s.name else s.qualified) for s in file.symbols if s.id != file.path]
        if names:
            self._connection.executemany("INSERT INTO names VALUES (?, ?, ?)", [(*one, number) for one in names])
        keys = array("I", file.reads)
        halves = array("I", [number]) * (2 * len(keys))
        halves[_KEY_HALF::2] = keys
        self._pairs.frombytes(halves.tobytes())
        if len(self._pairs) > _PAIRS_AT_ONCE:
            self._write_pairs()

    def finish_part(self) -> None:
        """Leaves it without indexes, for another writer's `finish`."""
        self._write_pairs()
        self._connection.execute("INSERT INTO listing VALUES (?, ?)", (self._first, pack(self.files)))
        self._connection.execute("COMMIT")

    def finish(self, parts: Iterable[Path] = (), removed: Iterable[str] = ()) -> None:
        execute = self._connection.execute
        self._connection.executemany("INSERT INTO removed VALUES (?)", [(path,) for path in removed])
        self.finish_part()
        for part in parts:
            execute("ATTACH ? AS part", (str(part / FILE_NAME),))
            for table in _TABLES_OF_A_PART:
                execute(f"INSERT INTO main.{table} SELECT * FROM part.{table}")
            execute("DETACH part")
        execute("PRAGMA cache_size = -32000")  # What sorting may hold, in KiB.
        execute("CREATE INDEX by_name ON names(name)")
        execute("CREATE INDEX by_bucket ON reads(bucket)")

    def close(self) -> None:
        self._connection.close()

    def _write_pairs(self) -> None:
        pairs, self._pairs = array("Q", sorted(self._pairs)), array("Q")
        shift = _KEY_BITS + _FILE_BITS - _BUCKET_BITS
        starts = [bisect_left(pairs, bucket << shift) for bucket in range((1 << _BUCKET_BITS) + 1)]
        rows = [(bucket, pairs[start:end]) for bucket, (start, end) in enumerate(pairwise(starts)) if start < end]
        self._connection.executemany("INSERT INTO reads VALUES (?, ?)", rows)


class Catalogue:
    """Read-only, and safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        address = f"{(folder / FILE_NAME).absolute().as_uri()}?immutable=1&mode=ro"
        self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        # A connection refers to itself, so its file and its cache would otherwise wait for a full collection.
        weakref.finalize(self, self._connection.close)
        self._lock = threading.Lock()
        listing = self._rows("SELECT first, files FROM listing")
        files = {n: file for first, stored in listing for n, file in enumerate(unpack(stored, list[FileInfo]), first)}
        self.paths = {number: file.path for number, file in files.items()}
        self._numbers = {path: number for number, path in self.paths.items()}
        self.files = {path: files[self._numbers[path]] for path in sorted(self._numbers)}
        self.removed: list[str] = [path for (path,) in self._rows("SELECT path FROM removed")]

    def symbols(self, path: str) -> list[Symbol]:
        return unpack(self._column("symbols", path), list[Symbol])

    def edges(self, path: str) -> list[Edge]:
        return unpack(self._column("edges", path), list[Edge])

    def reads(self, path: str) -> bytes:
        return self._column("reads", path)

    def named(self, name: str) -> list[tuple[str, str]]:
        rows = self._rows("SELECT file, qualified FROM names WHERE name = ?", name)
        return [(self.paths[file], qualified or name) for file, qualified in rows]

    def names(self, shortest: int, longest: int, around: str = "") -> Iterator[str]:
        fitting = (
            "SELECT name FROM (SELECT DISTINCT name FROM names WHERE %s LIMIT ?) WHERE length(name) BETWEEN ? AND ?"
        )
        if around:
            for side in ("name < ? ORDER BY name DESC", "name >= ? ORDER BY name"):
                rows = self._rows(fitting % side, around, _NAMES_ON_EACH_SIDE, shortest, longest)
                yield from [name for (name,) in rows]
            return
        query = "SELECT DISTINCT name FROM names WHERE name > ? AND length(name) BETWEEN ? AND ? ORDER BY name LIMIT ?"
        after = ""
        while rows := self._rows(query, after, shortest, longest, _NAMES_AT_ONCE):
            yield from [name for (name,) in rows]
            after = rows[-1][0]

    def readers(self, keys: Collection[int]) -> set[str]:
        wanted = defaultdict(set)
        for key in keys:
            wanted[key >> _KEY_BITS - _BUCKET_BITS].add(key)
        found: set[int] = set()
        for bucket, members in wanted.items():
            for (stored,) in self._rows("SELECT pairs FROM reads WHERE bucket = ?", bucket):
                pairs = memoryview(stored).cast("Q")
                present = members
                if len(members) > _KEYS_SOUGHT_SINGLY:
                    present = members.intersection(memoryview(stored).cast("I")[_KEY_HALF::2].tolist())
                for key in present:
                    first, end = key << _FILE_BITS, (key + 1) << _FILE_BITS
                    found.update(pair - first for pair in pairs[bisect_left(pairs, first) : bisect_left(pairs, end)])
        return {self.paths[file] for file in found}

    def _column(self, column: str, path: str) -> bytes:
        return self._rows(f"SELECT {column} FROM files WHERE number = ?", self._numbers[path])[0][0]

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, parameters).fetchall()
