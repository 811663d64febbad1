"""A commit, or a large change to one, in a folder that is written once.

The folder holds a Kùzu database, a SQLite catalogue and a seal. The catalogue has each file's own records, an index of
names, which files read which dependency keys, and which hold an unexplained occurrence of which name.
"""

from __future__ import annotations

import os
import sqlite3
import sys
import threading
import weakref
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise, repeat
from pathlib import Path
from typing import Any
from zlib import crc32

from ...core import ids
from ...core.caching import LruCache
from ...core.code import OWN_DOUBTS, Doubt, Edge, EdgeKind, FileGraph, Symbol, Unexplained
from .database import DATABASE_FILE, DatabaseWriter, GraphDatabase, PackedEdges
from .files import SEAL, DamagedGraph, checksums, pack, unpack
from .view import LISTED_LAST, FileEdges, FileInfo, FileSymbols, GraphTotals, IncomingEdge

FILES_PER_PART = 4_096
"""The most files that a part of a snapshot may hold. Part N numbers its files from N times this."""

CATALOGUE_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
BEGIN;
CREATE TABLE listing(first INTEGER, files BLOB);
CREATE TABLE removed(path TEXT);
CREATE TABLE files(number INTEGER PRIMARY KEY, reads BLOB, unexplained BLOB, symbols BLOB, edges BLOB);
CREATE TABLE names(name TEXT, qualified TEXT, file INTEGER);
CREATE TABLE reads(bucket INTEGER, pairs BLOB);
CREATE TABLE doubts(bucket INTEGER, pairs BLOB);
"""
_CATALOGUE_FILE = "catalogue.sqlite"
_TABLES_OF_A_PART = ("listing", "files", "names", "reads", "doubts")
# A row for each (key, file) would take longer to write than all the rest. So a row of `reads` is a sorted array of such
# pairs, and its bucket is the first bits of their keys. `doubts` has the same form.
_BUCKET_BITS = 10
_KEY_BITS = _FILE_BITS = 32
_KEY_HALF = int(sys.byteorder == "little")
_SEEDS = {doubt: crc32(doubt.encode()) for doubt in Doubt}
_PAIRS_AT_ONCE = 1_000_000
_KEYS_SOUGHT_SINGLY = 8
_NAMES_ON_EACH_SIDE = 50_000
_CACHED_RECORDS = 100_000
# More targets than this are a step of a long walk, which is better asked for at once and would flush the cache.
_CACHED_TARGETS = 8


def write_snapshot(
    folder: Path, files: Iterable[FileGraph], parts: Sequence[Path] = (), removed: Iterable[str] = ()
) -> None:
    """Write a snapshot of `files`, which may be a stream, and of the parts in the folders `parts`."""
    parts = sorted(parts, key=lambda part: int(part.name))
    first = (int(parts[-1].name) + 1) * FILES_PER_PART if parts else 0
    with closing(CatalogueWriter(folder, first)) as catalogue, closing(DatabaseWriter(folder)) as database:
        for file in files:
            database.add(catalogue.add(file), file)
        with ThreadPoolExecutor(1) as background:
            loading = background.submit(database.load, parts)
            catalogue.finish(parts, removed)
            sums = checksums([folder / _CATALOGUE_FILE])
            loading.result()
    (folder / SEAL).write_bytes(sums + checksums([folder / DATABASE_FILE]))


class CatalogueWriter:
    """A writer of the catalogue of a snapshot, or of one part of it. It numbers files from `first`."""

    def __init__(self, folder: Path, first: int) -> None:
        self._connection = sqlite3.connect(folder / _CATALOGUE_FILE, isolation_level=None)
        self._connection.executescript(CATALOGUE_SCHEMA)
        self._first = first
        self.files: list[FileInfo] = []
        self._reads = _KeyWriter(self._connection, "reads")
        self._doubts = _KeyWriter(self._connection, "doubts")

    def add(self, file: FileGraph) -> int:
        """Write a file's records, and return the file's number."""
        number = self._first + len(self.files)
        self.files.append(FileInfo.of(file))
        record = (number, file.reads, pack(file.unexplained), pack(file.symbols), pack(file.edges))
        self._connection.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", record)
        defined = [symbol for symbol in file.symbols if symbol.id != file.path]
        if names := [(s.name, "" if s.qualified == s.name else s.qualified, number) for s in defined]:
            self._connection.executemany("INSERT INTO names VALUES (?, ?, ?)", names)
        self._reads.add(number, array("I", file.reads))
        self._doubts.add(number, _doubt_keys(file.unexplained))
        return number

    def finish_part(self) -> None:
        """Commit the catalogue without indexes, for another writer's `finish` to take in."""
        self._reads.flush()
        self._doubts.flush()
        self._connection.execute("INSERT INTO listing VALUES (?, ?)", (self._first, pack(self.files)))
        self._connection.execute("COMMIT")

    def finish(self, parts: Iterable[Path], removed: Iterable[str]) -> None:
        """Take in the catalogues of the parts, and build the indexes."""
        execute = self._connection.execute
        self._connection.executemany("INSERT INTO removed VALUES (?)", [(path,) for path in removed])
        self.finish_part()
        for part in parts:
            execute("ATTACH ? AS part", (str(part / _CATALOGUE_FILE),))
            for table in _TABLES_OF_A_PART:
                execute(f"INSERT INTO main.{table} SELECT * FROM part.{table}")
            execute("DETACH part")
        execute("PRAGMA cache_size = -32000")  # The memory for sorting, in KiB.
        execute("CREATE INDEX by_name ON names(name)")
        execute("CREATE INDEX by_bucket ON reads(bucket)")
        execute("CREATE INDEX doubts_by_bucket ON doubts(bucket)")

    def close(self) -> None:
        self._connection.close()


class _KeyWriter:
    """A writer of a table that tells which files have which hashed keys."""

    def __init__(self, connection: sqlite3.Connection, table: str) -> None:
        self._connection = connection
        self._table = table
        self._pairs = array("Q")

    def add(self, number: int, keys: array[int]) -> None:
        halves = array("I", [number]) * (2 * len(keys))
        halves[_KEY_HALF::2] = keys
        self._pairs.frombytes(halves.tobytes())
        if len(self._pairs) > _PAIRS_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        pairs, self._pairs = array("Q", sorted(self._pairs)), array("Q")
        shift = _KEY_BITS + _FILE_BITS - _BUCKET_BITS
        starts = [bisect_left(pairs, bucket << shift) for bucket in range((1 << _BUCKET_BITS) + 1)]
        rows = [(bucket, pairs[start:end]) for bucket, (start, end) in enumerate(pairwise(starts)) if start < end]
        self._connection.executemany(f"INSERT INTO {self._table} VALUES (?, ?)", rows)


class Snapshot:
    """The `BaseLayer` of every view, and sometimes a layer above it. It is safe to share between threads."""

    def __init__(self, folder: Path, *, is_new: bool = False) -> None:
        """Open a snapshot and check its seal, unless `is_new` says that this process has just written it."""
        stored = [folder / _CATALOGUE_FILE, folder / DATABASE_FILE]
        self.name = folder.name
        self._lock = threading.Lock()
        try:
            self._stamps = {str(file): _stamp(str(file)) for file in stored}
            # Kùzu trusts its file, and a corrupt one can crash the process.
            if not is_new and (folder / SEAL).read_bytes() != checksums(stored):
                raise DamagedGraph(f"{folder} is not as it was written.")
            address = f"{stored[0].absolute().as_uri()}?immutable=1&mode=ro"
            self._catalogue = sqlite3.connect(address, uri=True, check_same_thread=False)
            # A connection refers to itself, so its file and its cache would otherwise wait for a full collection.
            weakref.finalize(self, self._catalogue.close)
            numbered = {
                number: file
                for first, files in self._rows("SELECT first, files FROM listing")
                for number, file in enumerate(unpack(files, list[FileInfo]), first)
            }
            self._paths = {number: file.path for number, file in numbered.items()}
            self._numbers = {path: number for number, path in self._paths.items()}
            self.files = {path: numbered[self._numbers[path]] for path in sorted(self._numbers)}
            self.removed: list[str] = [path for (path,) in self._rows("SELECT path FROM removed")]
            self.totals = GraphTotals().changed((), self.files.values())
            self.database = GraphDatabase(folder, self._paths, self.totals.symbols + self.totals.edges)
        except (OSError, sqlite3.Error) as error:
            raise DamagedGraph(str(error)) from error
        self.weight = len(self.removed) + sum(file.weight for file in self.files.values())
        self.problem_files = [file for file in self.files.values() if file.problem]
        self.listed_last = frozenset(path for path, file in self.files.items() if file.role in LISTED_LAST)
        self._symbols: LruCache[str, FileSymbols] = LruCache(_CACHED_RECORDS)
        self._edges: LruCache[str, FileEdges] = LruCache(_CACHED_RECORDS)
        self._unexplained: LruCache[str, Unexplained] = LruCache(_CACHED_RECORDS, _weight)
        self._incoming: LruCache[str, PackedEdges] = LruCache(_CACHED_RECORDS)

    def was_written_to(self) -> bool:
        """Return whether a file changed after the seal was checked. A deleted one can still be read, and is fine."""
        return any(_stamp(file) not in (stamp, None) for file, stamp in self._stamps.items())

    def symbols(self, path: str) -> FileSymbols:
        return self._symbols.get(path, lambda path: FileSymbols(unpack(self._column("symbols", path), list[Symbol])))

    def edges(self, path: str) -> FileEdges:
        return self._edges.get(path, lambda path: FileEdges(unpack(self._column("edges", path), list[Edge])))

    def file_graph(self, path: str) -> FileGraph:
        """Read a file's whole graph. This bypasses the caches, which reading every file would only flush."""
        file = self.files[path]
        about = (path, file.blob, file.language, file.role, file.skipped, file.problem)
        symbols = unpack(self._column("symbols", path), list[Symbol])
        edges = unpack(self._column("edges", path), list[Edge])
        return FileGraph(
            *about, symbols, edges, self._column("reads", path), file.precise, self._read_unexplained(path)
        )

    def named(self, name: str) -> list[tuple[str, str]]:
        rows = self._rows("SELECT file, qualified FROM names WHERE name = ?", name)
        return [(self._paths[file], qualified or name) for file, qualified in rows]

    def names(self, shortest: int, longest: int, around: str) -> Iterator[str]:
        for side in ("name < ? ORDER BY name DESC", "name >= ? ORDER BY name"):
            near = f"SELECT DISTINCT name FROM names WHERE {side} LIMIT {_NAMES_ON_EACH_SIDE}"
            fitting = f"SELECT name FROM ({near}) WHERE length(name) BETWEEN ? AND ?"
            yield from [name for (name,) in self._rows(fitting, around, shortest, longest)]

    def edges_to(self, targets: Collection[str], kind: EdgeKind | None = None) -> list[IncomingEdge]:
        return [edge for packed in self._packed_edges(targets) for edge in packed.unpacked(kind)]

    def first_edges_to(self, targets: Collection[str], first: int, hidden: Collection[str]) -> list[IncomingEdge]:
        """Return the incoming edges, with those of the most used target thinned by `PackedEdges.thinned`."""
        *others, most_used = sorted(self._packed_edges(targets), key=len)
        edges = [edge for packed in others for edge in packed.unpacked()]
        # Whether a call by name counts depends on the file that it is in.
        if len(most_used) <= first or ids.open_call_name(most_used.target) is not None:
            return edges + most_used.unpacked()
        return edges + most_used.thinned(first, {*hidden, *(edge.path for edge in edges)}, self._in_order)

    def readers(self, keys: Collection[int]) -> set[str]:
        return self._paths_with("reads", keys)

    def doubting(self, doubts: Collection[tuple[Doubt, str]]) -> set[str]:
        return self._paths_with("doubts", [crc32(name.encode(), _SEEDS[doubt]) for doubt, name in doubts])

    def unexplained(self, path: str) -> Unexplained:
        return self._unexplained.get(path, self._read_unexplained)

    def _read_unexplained(self, path: str) -> Unexplained:
        return unpack(self._column("unexplained", path), Unexplained)

    def _paths_with(self, table: str, keys: Collection[int]) -> set[str]:
        buckets = defaultdict(set)
        for key in keys:
            buckets[key >> _KEY_BITS - _BUCKET_BITS].add(key)
        found: set[int] = set()
        for bucket, wanted in buckets.items():
            for (stored,) in self._rows(f"SELECT pairs FROM {table} WHERE bucket = ?", bucket):
                pairs = memoryview(stored).cast("Q")
                present = wanted
                if len(wanted) > _KEYS_SOUGHT_SINGLY:
                    present = wanted.intersection(memoryview(stored).cast("I")[_KEY_HALF::2].tolist())
                for key in present:
                    first, end = key << _FILE_BITS, (key + 1) << _FILE_BITS
                    found.update(pair - first for pair in pairs[bisect_left(pairs, first) : bisect_left(pairs, end)])
        return {self._paths[file] for file in found}

    def _packed_edges(self, targets: Collection[str]) -> list[PackedEdges]:
        if len(targets) > _CACHED_TARGETS:
            return self.database.edges_to(targets)
        return [self._incoming.get(target, lambda target: self.database.edges_to([target])[0]) for target in targets]

    def _in_order(self, paths: Iterable[str]) -> list[str]:
        return sorted(sorted(paths), key=self.listed_last.__contains__)

    def _column(self, column: str, path: str) -> bytes:
        return self._rows(f"SELECT {column} FROM files WHERE number = ?", self._numbers[path])[0][0]

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._catalogue.execute(query, parameters).fetchall()


def _doubt_keys(unexplained: Unexplained) -> array[int]:
    """Hash the doubts that other files' symbols are asked about. A collision only makes a question read the record."""
    keys = array("I")
    for doubt in unexplained.keys() - OWN_DOUBTS:
        keys.extend(map(crc32, map(str.encode, unexplained[doubt]), repeat(_SEEDS[doubt])))
    return keys


def _weight(unexplained: Unexplained) -> int:
    return 1 + sum(map(len, unexplained.values()))


def _stamp(file: str) -> tuple[int, int] | None:
    """Return a file's size and time of modification, or None if it is gone."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
