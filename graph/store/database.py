"""The Kùzu half of a snapshot: files, symbols and edges. docs/cypher.md describes the schema for users.

Questions ask it which edges end at a symbol. This is the only module that imports Kùzu.
"""

from __future__ import annotations

import csv
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from hashlib import blake2b
from itertools import product
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...core import ids
from ...core.code import EdgeKind, FileGraph, Pass
from ...core.limits import MIB
from ...indexer.version import STORE_LIBRARY
from .files import DamagedGraph
from .view import IncomingEdge

DATABASE_FILE = "graph.kuzu"
INTERNAL_PROPERTIES = ("key", "packed")

# Reading costs by the column, so `packed` repeats in one number what questions need: the number of the edge's file
# (from bit 32), its origin's position in that file (from bit 8), and its index in `_TAGS`.
_EDGE_COLUMNS = "line INT32, col INT32, precise BOOL, packed INT64"
_TAGS = list(product(EdgeKind, (True, False), Pass, (True, False)))
SCHEMA = f"""
CREATE NODE TABLE File(key INT64 PRIMARY KEY, path STRING, language STRING, role STRING);
CREATE NODE TABLE Symbol(
    key INT64 PRIMARY KEY, name STRING, qualified STRING, kind STRING, path STRING, line INT32, end_line INT32,
    declaration BOOL
);
CREATE NODE TABLE Name(key INT64 PRIMARY KEY, name STRING);
CREATE REL TABLE IN_FILE(FROM Symbol TO File);
CREATE REL TABLE GUESS(FROM Symbol TO Symbol, FROM Symbol TO Name, {_EDGE_COLUMNS}, kind STRING);
{"".join(f"CREATE REL TABLE {kind.name}(FROM Symbol TO Symbol, {_EDGE_COLUMNS});" for kind in EdgeKind)}
"""

_CSV = "header=false, auto_detect=false"
# Text may hold line breaks, which only Kùzu's serial reader accepts.
_TEXT_CSV = f"{_CSV}, parallel=false"
_EDGE_LOADS = {
    "guesses": f"COPY GUESS FROM %s ({_CSV}, from='Symbol', to='Symbol')",
    "name_guesses": f"COPY GUESS FROM %s ({_CSV}, from='Symbol', to='Name')",
    **{kind.value: f"COPY {kind.name} FROM %s ({_CSV})" for kind in EdgeKind},
}
# The statement that loads each CSV file, in order. `%s` stands for the paths.
_LOADS = {
    "files": f"COPY File FROM %s ({_TEXT_CSV})",
    # Two ids with the same hash must not fail the index.
    "symbols": f"COPY Symbol FROM %s ({_TEXT_CSV}, ignore_errors=true)",
    # A target in a lower layer gets a node that has only a key.
    "targets": f"COPY Symbol(key) FROM (LOAD WITH HEADERS (target INT64) FROM %s ({_CSV}) WITH DISTINCT target"
    " WHERE NOT EXISTS { MATCH (symbol:Symbol) WHERE symbol.key = target } RETURN target)",
    "names": f"COPY Name FROM (LOAD WITH HEADERS (key INT64, name STRING) FROM %s ({_TEXT_CSV}) RETURN key, min(name))",
    "in_file": f"COPY IN_FILE FROM %s ({_CSV})",
    **_EDGE_LOADS,
}

_INCOMING = "MATCH (target:%s {key: %s})<-[edge]-(:Symbol)"
_COLLECTED = f"collect(edge.line * {1 << 32} + edge.col - 1), collect(edge.packed)"

_COLUMNS_OF_TAG = {tag: (number, str(Pass.PRECISE in tag)) for number, tag in enumerate(_TAGS)}
_TAGS_OF_KIND = {kind: {number for number, tag in enumerate(_TAGS) if tag[0] is kind} for kind in EdgeKind}
_TAGS_SAMPLED = 100
_CACHED_KEYS = 200_000
# Kùzu reserves this much address space for each open database. With its default, the 15th fails to open.
_ADDRESS_SPACE = 1 << 32
_BUFFER_POOL = 256 * MIB
# Kùzu sorts the edges of 131,072 nodes at once, and cannot spill them. That may be all of a table's, as with calls by
# name, and takes up to this many times the size of their CSV. The pool is only a ceiling: what is unused costs nothing.
_SORTING_FACTOR = 4
_LARGE_LOAD = 32 * MIB
# One look-up by key costs about as much as scanning this many symbols and edges.
_RECORDS_PER_LOOKUP = 6_000


class DatabaseWriter:
    """A writer that takes graphs file by file into CSV files, and then has Kùzu load them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._closing = ExitStack()
        self._tables = {
            table: self._closing.enter_context((folder / f"{table}.csv").open("w", encoding="utf-8", newline=""))
            for table in _LOADS
        }
        self._files, self._symbols, self._names = (
            csv.writer(self._tables[table], quoting=csv.QUOTE_NONNUMERIC) for table in ("files", "symbols", "names")
        )
        self._keys: dict[str, str] = {}

    def add(self, number: int, file: FileGraph) -> None:
        """Write a file's graph. `number` identifies the file within the snapshot."""
        tables, keys = self._tables, self._keys
        if len(keys) > _CACHED_KEYS:
            keys.clear()
        own = {symbol.id: str(_key_of(symbol.id)) for symbol in file.symbols}
        keys |= own
        self._files.writerow((number, file.path, file.language, file.role))
        self._symbols.writerows(
            (own[s.id], s.name, s.qualified, s.kind, s.path, s.line, s.end_line, s.declaration) for s in file.symbols
        )
        tables["in_file"].write("".join([f"{key},{number}\n" for key in own.values()]))
        targets = {edge.target for edge in file.edges}
        names = {target: name for target in targets if (name := ids.open_call_name(target)) is not None}
        for target in targets.difference(keys):
            key = keys[target] = str(_key_of(target))
            if target in names:
                self._names.writerow((key, names[target]))
            else:
                tables["targets"].write(f"{key}\n")
        origins = {symbol.id: number << 32 | position << 8 for position, symbol in enumerate(file.symbols)}
        for edge in file.edges:
            origin, target = edge.origin, edge.target
            tag, precise = _COLUMNS_OF_TAG[edge.kind, edge.certain, edge.source, edge.pinned]
            row = f"{own[origin]},{keys[target]},{edge.line},{edge.column + 1},{precise},{origins[origin] | tag}"
            if edge.certain and target not in names:
                tables[edge.kind].write(f"{row}\n")
            else:
                tables["name_guesses" if target in names else "guesses"].write(f"{row},{edge.kind}\n")

    def close(self) -> None:
        self._closing.close()
        self._keys.clear()

    def load(self, parts: Sequence[Path] = (), afterwards: Sequence[str] = ()) -> None:
        """Build the database from this writer's files and those in the folders `parts`, then run `afterwards`.

        Nobody opens the database before its folder is renamed into place, so a crash does no harm.
        """
        self.close()
        written = [folder / f"{table}.csv" for folder in (self._folder, *parts) for table in _LOADS]
        sizes = {path: size for path in written if (size := path.stat().st_size)}
        size = sum(sizes.values())
        largest = max(sum(sizes[path] for path in sizes if path.stem == table) for table in _EDGE_LOADS)
        buffer_pool = _BUFFER_POOL + max(size, _SORTING_FACTOR * largest)
        statements = [SCHEMA]
        for table, statement in _LOADS.items():
            if paths := [_literal(path) for path in sizes if path.stem == table]:
                statements.append(statement % f"[{', '.join(paths)}]")
        if size > _LARGE_LOAD:  # Kùzu gives its memory back only when it closes, and each thread takes its own.
            threads, sessions = 1, [[statement] for statement in (*statements, *afterwards)]
        else:  # One transaction saves a checkpoint after each table.
            threads, sessions = 2, [["BEGIN TRANSACTION", *statements, "COMMIT", *afterwards]]
        for session in sessions:
            database, connection = connect(self._folder, size, buffer_pool, read_only=False, threads=threads)
            with database, connection:
                for statement in session:
                    connection.execute(statement)
        for table in _LOADS:
            (self._folder / f"{table}.csv").unlink()


class GraphDatabase:
    """A snapshot's database, open for reading. It outlives its file, and closes when the last reference to it goes."""

    def __init__(self, folder: Path, paths: Mapping[int, str], records: int) -> None:
        size = (folder / DATABASE_FILE).stat().st_size
        try:
            self._database, self._connection = connect(folder, size, _BUFFER_POOL + size)
        except RuntimeError as error:
            raise DamagedGraph(str(error)) from error
        self._lookups: dict[str, Any] = {}
        self._paths = paths
        self._most_lookups = 3 + records // _RECORDS_PER_LOOKUP
        self._lock = threading.Lock()

    def edges_to(self, targets: Collection[str]) -> list[PackedEdges]:
        """Return the incoming edges of each target."""
        by_table: dict[str, dict[int, str]] = {"Symbol": {}, "Name": {}}
        for target in targets:
            by_table["Symbol" if ids.open_call_name(target) is None else "Name"][_key_of(target)] = target
        edges = []
        for table, by_key in by_table.items():
            if len(by_key) <= self._most_lookups:
                found = {key: row for key in by_key for row in self.rows(self._lookup(table), key=key) if row[0]}
            else:
                query = f"UNWIND $keys AS wanted {_INCOMING % (table, 'wanted')} RETURN wanted, {_COLLECTED}"
                found = {key: row for key, *row in self.rows(query, keys=list(by_key))}
            edges += [PackedEdges(target, self._paths, *found.get(key, ())) for key, target in by_key.items()]
        return edges

    def rows(self, query: Any, **parameters: Any) -> list[Any]:
        with self._lock, self._connection.execute(query, parameters) as result:
            return result.get_all()

    def _lookup(self, table: str) -> Any:
        """Return the statement for the edges to one key. Planning it takes milliseconds, so it waits for a question."""
        with self._lock:
            if table not in self._lookups:
                query = f"{_INCOMING % (table, '$key')} RETURN {_COLLECTED}"
                self._lookups[table] = prepare(self._connection, query)
            return self._lookups[table]


class PackedEdges:
    """The edges that end at one target, held as two numbers each until they are needed."""

    __slots__ = ("_packed", "_paths", "_sites", "target")

    def __init__(
        self, target: str, paths: Mapping[int, str], sites: Sequence[int] = (), packed: Sequence[int] = ()
    ) -> None:
        self.target = target
        self._paths = paths
        self._sites = sites
        self._packed = packed

    def __len__(self) -> int:
        return len(self._sites)

    def unpacked(self, kind: EdgeKind | None = None) -> list[IncomingEdge]:
        """Return the edges of one kind, or all of them."""
        rows = zip(self._sites, self._packed, strict=True)
        if kind is None:
            return self._unpack(rows)
        tags = _TAGS_OF_KIND[kind]
        return self._unpack([row for row in rows if row[1] & 0xFF in tags])

    def thinned(
        self, first: int, spared: Collection[str], in_order: Callable[[Iterable[str]], list[str]]
    ) -> list[IncomingEdge]:
        """Return the edges, with one standing in for those that cannot be among the `first` sites.

        Only files whose edges all have the commonest tag are merged, and never a `spared` path. The stand-in's
        `copies` is the number of their sites.
        """
        sites, packed, paths = self._sites, self._packed, self._paths
        common = Counter(value & 0xFF for value in packed[:: len(packed) // _TAGS_SAMPLED + 1]).most_common(1)[0][0]
        mixed = {value >> 32 for value in packed if value & 0xFF != common}
        files = [value >> 32 for value in packed]
        uniform = {path: file for file in set(files) - mixed if (path := paths[file]) not in spared}
        # Each file has at least one site, so the `first` files hold enough.
        later = [uniform[path] for path in in_order(uniform)[first:]]
        if not later:
            return self.unpacked()
        merged = set(later)
        merged_sites = {file << 64 | site for file, site in zip(files, sites, strict=True) if file in merged}
        kept = [(sites[index], packed[index]) for index, file in enumerate(files) if file not in merged]
        stand_in = files.index(later[0])
        *edges, last = self._unpack([*kept, (sites[stand_in], packed[stand_in])])
        return [*edges, replace(last, copies=len(merged_sites))]

    def _unpack(self, rows: Iterable[tuple[int, int]]) -> list[IncomingEdge]:
        target, paths = self.target, self._paths
        return [
            IncomingEdge(
                target,
                paths[packed >> 32],
                site >> 32,
                site & 0xFFFFFFFF,
                packed >> 8 & 0xFFFFFF,
                *_TAGS[packed & 0xFF],
            )
            for site, packed in rows
        ]


def load_library() -> Any:
    """Import Kùzu. That is slow, so a server that only holds notes never does, and an index does it ahead of time."""
    if STORE_LIBRARY == "ladybug":
        import ladybug as library
    else:
        import kuzu as library

    return library


def address_space(size: int) -> int:
    """Return how many bytes of address space Kùzu reserves for a database of about `size` bytes."""
    return max(_ADDRESS_SPACE, 4 << size.bit_length())


def connect(folder: Path, size: int, buffer_pool: int, *, read_only: bool = True, threads: int = 1) -> tuple[Any, Any]:
    """Open the database in `folder`, of about `size` bytes, and return it with a connection."""
    kuzu = load_library()
    options = {"max_db_size": address_space(size), "buffer_pool_size": buffer_pool, "max_num_threads": threads}
    database = kuzu.Database(str(folder / DATABASE_FILE), read_only=read_only, **options)
    return database, kuzu.Connection(database)


def prepare(connection: Any, query: str) -> Any:
    """Parse and plan one statement, without running it."""
    return load_library().PreparedStatement(connection, query)


def _key_of(symbol_id: str) -> int:
    """Return a 64-bit hash of an id. Ten million ids hold a collision once in 370,000 times."""
    return int.from_bytes(blake2b(symbol_id.encode(), digest_size=8).digest(), signed=True)


def _literal(path: Path) -> str:
    """Quote a path for `COPY`, which takes no parameter for its file."""
    return "'" + str(path).replace("\\", "\\\\").replace("'", "\\'") + "'"
