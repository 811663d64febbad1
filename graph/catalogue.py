"""The SQLite half of a snapshot: each file's record, an index of names, and which files read which keys."""

from __future__ import annotations

import sqlite3
import threading
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..core.code import Edge, FileGraph, Symbol
from .records import FileInfo, info_of, pack, unpack

FILE_NAME = "catalogue.sqlite"

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE listing(files BLOB);
CREATE TABLE files(number INTEGER PRIMARY KEY, reads BLOB, symbols BLOB, edges BLOB);
CREATE TABLE names(name TEXT, qualified TEXT, file INTEGER);
CREATE TABLE reads(bucket INTEGER PRIMARY KEY, pairs BLOB);
BEGIN;
"""
# A row for each (key, file) would take longer to write than all the rest. A bucket is a sorted array of such pairs.
_READ_BUCKETS = 1024
_FILE_BITS = 32
_NAMES_AT_ONCE = 50_000


class CatalogueWriter:
    def __init__(self, folder: Path) -> None:
        self._connection = sqlite3.connect(folder / FILE_NAME, isolation_level=None)
        self._connection.executescript(_SCHEMA)
        self._files: list[FileInfo] = []
        self._reads: defaultdict[int, array[int]] = defaultdict(lambda: array("Q"))

    def add(self, file: FileGraph) -> None:
        """Files are numbered in the order they come."""
        number = len(self._files)
        self._files.append(info_of(file))
        record = (number, file.reads, pack(file.symbols), pack(file.edges))
        self._connection.execute("INSERT INTO files VALUES (?, ?, ?, ?)", record)
        if names := [(symbol.name, symbol.qualified, number) for symbol in file.symbols if symbol.id != file.path]:
            self._connection.executemany("INSERT INTO names VALUES (?, ?, ?)", names)
        reads = self._reads
        for key in array("I", file.reads):
            reads[key % _READ_BUCKETS].append(key << _FILE_BITS | number)

    def finish(self) -> None:
        execute = self._connection.execute
        execute("INSERT INTO listing VALUES (?)", (pack(self._files),))
        for bucket in sorted(self._reads):
            execute("INSERT INTO reads VALUES (?, ?)", (bucket, array("Q", sorted(self._reads.pop(bucket)))))
        execute("CREATE INDEX by_name ON names(name)")
        execute("COMMIT")

    def close(self) -> None:
        self._connection.close()


class Catalogue:
    """Read-only, and safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        address = f"{(folder / FILE_NAME).absolute().as_uri()}?immutable=1&mode=ro"
        self._connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._lock = threading.Lock()
        listing = unpack(self._rows("SELECT files FROM listing")[0][0], list[FileInfo])
        self.files = {file.path: file for file in listing}
        self.paths = [file.path for file in listing]
        self._numbers = {path: number for number, path in enumerate(self.paths)}

    def symbols(self, path: str) -> list[Symbol]:
        return unpack(self._column("symbols", path), list[Symbol])

    def edges(self, path: str) -> list[Edge]:
        return unpack(self._column("edges", path), list[Edge])

    def reads(self, path: str) -> bytes:
        return self._column("reads", path)

    def named(self, name: str) -> list[tuple[str, str]]:
        rows = self._rows("SELECT file, qualified FROM names WHERE name = ?", name)
        return [(self.paths[file], qualified) for file, qualified in rows]

    def names(self, shortest: int, longest: int) -> Iterator[str]:
        query = "SELECT DISTINCT name FROM names WHERE name > ? AND length(name) BETWEEN ? AND ? ORDER BY name LIMIT ?"
        after = ""
        while rows := self._rows(query, after, shortest, longest, _NAMES_AT_ONCE):
            yield from [name for (name,) in rows]
            after = rows[-1][0]

    def readers(self, keys: Collection[int]) -> set[str]:
        wanted = defaultdict(list)
        for key in keys:
            wanted[key % _READ_BUCKETS].append(key)
        found: set[int] = set()
        for bucket, members in wanted.items():
            for (stored,) in self._rows("SELECT pairs FROM reads WHERE bucket = ?", bucket):
                pairs = array("Q", stored)
                for key in members:
                    first, end = key << _FILE_BITS, (key + 1) << _FILE_BITS
                    found.update(pair - first for pair in pairs[bisect_left(pairs, first) : bisect_left(pairs, end)])
        return {self.paths[file] for file in found}

    def _column(self, column: str, path: str) -> bytes:
        return self._rows(f"SELECT {column} FROM files WHERE number = ?", self._numbers[path])[0][0]

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(query, parameters).fetchall()
