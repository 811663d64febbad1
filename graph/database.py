"""The Kùzu half of a snapshot: every edge, found from its target. This is the only module that imports Kùzu.

Only numbers go through the CSV files, so no path or name can break them.
"""

from __future__ import annotations

import threading
from array import array
from collections.abc import Collection, Sequence
from hashlib import blake2b
from itertools import product
from pathlib import Path
from typing import Any

from ..core.code import EdgeKind, FileGraph, Pass
from ..core.limits import MIB
from .records import Damaged, Link, positions_of

FILE_NAME = "graph.kuzu"

# Reading the origin from the edge spares a join with the node table, which would double the cost of a query.
_SCHEMA = """
CREATE NODE TABLE Symbol(key INT64 PRIMARY KEY);
CREATE REL TABLE Edge(FROM Symbol TO Symbol, file UINT32, line UINT32, col UINT32, origin UINT32, tag UINT8);
"""
_MATCH = "MATCH (:Symbol)-[edge:Edge]->(target:Symbol)"
_RETURN = "RETURN edge.file, edge.line, edge.col, edge.origin, edge.tag"
_TO_ONE = f"{_MATCH} WHERE target.key = $key {_RETURN}"
_TO_MANY = f"{_MATCH} WHERE target.key IN $keys {_RETURN}, target.key"

_TAGS = list(product(EdgeKind, (True, False), Pass, (True, False)))
_TAG_OF = {tag: str(number) for number, tag in enumerate(_TAGS)}
_KEY_BUCKETS = 64
# Kùzu reserves this much address space for each open database. With its default, the 15th fails to open.
_ADDRESS_SPACE = 1 << 32
_READ_POOL = 256 * MIB
_WRITE_POOL = 256 * MIB
# One look-up by key costs about as much as scanning this many nodes.
_NODES_PER_LOOKUP = 4_000


class EdgeWriter:
    """Takes edges file by file, and holds only the keys of their ends in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._edges = (folder / "edges.csv").open("w", encoding="ascii")
        self._ends = [array("q") for _ in range(_KEY_BUCKETS)]

    def add(self, number: int, file: FileGraph) -> None:
        if not (edges := file.edges):
            return
        keys = {}
        for end in {edge.origin for edge in edges} | {edge.target for edge in edges}:
            key = _key_of(end)
            keys[end] = str(key)
            self._ends[key % _KEY_BUCKETS].append(key)
        positions = positions_of(file)
        rows = [
            f"{keys[e.origin]},{keys[e.target]},{number},{e.line},{e.column},{positions[e.origin]},"
            f"{_TAG_OF[e.kind, e.certain, e.source, e.pinned]}\n"
            for e in edges
        ]
        self._edges.write("".join(rows))

    def close(self) -> None:
        self._edges.close()

    def load(self) -> None:
        """Builds the database. Nobody opens it before the snapshot is renamed into place, so a crash does no harm."""
        self.close()
        nodes, edges = self._folder / "nodes.csv", self._folder / "edges.csv"
        with nodes.open("w", encoding="ascii") as output:
            while self._ends:
                output.write("".join([f"{key}\n" for key in set(self._ends.pop())]))
        size = edges.stat().st_size
        database, connection = _connect(self._folder, size, buffer_pool_size=_WRITE_POOL + size, max_num_threads=1)
        with database, connection:
            connection.execute(_SCHEMA)
            for table, source in (("Symbol", nodes), ("Edge", edges)):
                if size:
                    connection.execute(f"COPY {table} FROM {_literal(source)} (header=false, auto_detect=false)")
                source.unlink()


class EdgeDatabase:
    """Read-only. It goes on working when its file is deleted, and closes when the last reference to it goes."""

    def __init__(self, folder: Path, paths: Sequence[str], nodes: int) -> None:
        size = (folder / FILE_NAME).stat().st_size
        try:
            self._database, self._connection = _connect(
                folder, size, read_only=True, buffer_pool_size=_READ_POOL + size, max_num_threads=1
            )
            self._to_one = _kuzu().PreparedStatement(self._connection, _TO_ONE)
        except RuntimeError as error:
            raise Damaged(str(error)) from error
        self._paths = paths
        self._most_lookups = 3 + nodes // _NODES_PER_LOOKUP
        self._lock = threading.Lock()

    def links_to(self, targets: Collection[str]) -> list[Link]:
        paths = self._paths
        if len(targets) <= self._most_lookups:
            return [
                Link(target, paths[file], line, column, origin, *_TAGS[tag])
                for target in targets
                for file, line, column, origin, tag in self._rows(self._to_one, key=_key_of(target))
            ]
        by_key = {_key_of(target): target for target in targets}
        return [
            Link(by_key[key], paths[file], line, column, origin, *_TAGS[tag])
            for file, line, column, origin, tag, key in self._rows(_TO_MANY, keys=list(by_key))
        ]

    def _rows(self, query: Any, **parameters: Any) -> list[list[int]]:
        with self._lock, self._connection.execute(query, parameters) as result:
            return result.get_all()


def _key_of(symbol: str) -> int:
    """A 64-bit hash of a symbol's id. Ten million ids hold a collision once in 370,000 times."""
    return int.from_bytes(blake2b(symbol.encode(), digest_size=8).digest(), signed=True)


def _kuzu() -> Any:
    import kuzu  # Slow to load, and a server that only holds notes never needs it.

    return kuzu


def _connect(folder: Path, size: int, **options: Any) -> tuple[Any, Any]:
    address_space = max(_ADDRESS_SPACE, 4 << size.bit_length())
    database = _kuzu().Database(str(folder / FILE_NAME), max_db_size=address_space, **options)
    return database, _kuzu().Connection(database)


def _literal(path: Path) -> str:
    """`COPY` takes no parameter for its file."""
    return "'" + str(path).replace("\\", "\\\\").replace("'", "\\'") + "'"
