"""The Kùzu half of a snapshot: every edge, found from its target. This is the only module that imports Kùzu.

Only numbers go through the CSV files, so no path or name can break them.
"""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from hashlib import blake2b
from itertools import product
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...core.code import EdgeKind, FileGraph, Pass
from ...core.limits import MIB
from .records import DamagedGraph, IncomingEdge, positions_of

FILE_NAME = "graph.kuzu"

# Loading and reading cost by the column, so an edge has only the two of `Inbound`. It is stored at its target alone,
# since a file's own edges are in the catalogue.
_SCHEMA = """
CREATE NODE TABLE Symbol(key INT64 PRIMARY KEY);
CREATE NODE TABLE File(number INT64 PRIMARY KEY);
CREATE REL TABLE UsedIn(FROM Symbol TO File, place INT64, source INT64) WITH (storage_direction = 'fwd');
"""
_USES = "MATCH (target:Symbol {key: %s})-[use:UsedIn]->(:File)"
_COLUMNS = "collect(use.place), collect(use.source)"
_TO_ONE = f"{_USES % '$key'} RETURN {_COLUMNS}"
_TO_MANY = f"UNWIND $keys AS wanted {_USES % 'wanted'} RETURN wanted, {_COLUMNS}"

_TARGETS, _FILES, _EDGES = _TABLES = "targets.csv", "files.csv", "edges.csv"
_CSV = "(header=false, auto_detect=false)"
_KEYS_REMEMBERED = 200_000
# Kùzu reserves this much address space for each open database. With its default, the 15th fails to open.
_ADDRESS_SPACE = 1 << 32
_READ_POOL = 256 * MIB
_WRITE_POOL = 256 * MIB
# One look-up by key costs about as much as scanning this many symbols and edges.
_RECORDS_PER_LOOKUP = 6_000


class EdgeWriter:
    """Takes edges file by file, and writes them in the form that Kùzu loads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._closing = ExitStack()
        tables = [self._closing.enter_context((folder / name).open("w", encoding="ascii")) for name in _TABLES]
        self._targets, self._files, self._edges = tables
        self._keys: dict[str, str] = {}

    def add(self, number: int, file: FileGraph) -> None:
        if not (edges := file.edges):
            return
        keys = self._keys
        if len(keys) > _KEYS_REMEMBERED:
            keys.clear()
        new = {target: str(_key_of(target)) for target in {edge.target for edge in edges} if target not in keys}
        keys |= new
        self._targets.write("".join([f"{key}\n" for key in new.values()]))
        self._files.write(f"{number}\n")
        self._edges.write(rows_of(number, file, keys))

    def close(self) -> None:
        self._closing.close()

    def load(self, parts: Sequence[Path] = ()) -> None:
        """Builds the database, also from what other writers left in the folders `parts`.

        Nobody opens it before the snapshot is renamed into place, so a crash does no harm.
        """
        self.close()
        sizes = {folder: size for folder in (self._folder, *parts) if (size := (folder / _EDGES).stat().st_size)}
        size = sum(sizes.values())
        database, connection = _connect(self._folder, size, buffer_pool_size=_WRITE_POOL + size, max_num_threads=1)
        with database, connection:
            connection.execute(_SCHEMA)
            if sizes:
                targets, files, edges = (f"[{', '.join(_literal(at / name) for at in sizes)}]" for name in _TABLES)
                # The order scatters popular targets. Kùzu gives each group of nodes the room that the fullest needs.
                distinct = f"LOAD WITH HEADERS (key INT64) FROM {targets} {_CSV} RETURN DISTINCT key ORDER BY key"
                connection.execute(f"COPY Symbol FROM ({distinct})")
                connection.execute(f"COPY File FROM {files} {_CSV}")
                connection.execute(f"COPY UsedIn FROM {edges} {_CSV}")
        for name in _TABLES:
            (self._folder / name).unlink()


class EdgeDatabase:
    """Read-only. It goes on working when its file is deleted, and closes when the last reference to it goes."""

    def __init__(self, folder: Path, paths: Mapping[int, str] | Sequence[str], nodes: int) -> None:
        size = (folder / FILE_NAME).stat().st_size
        try:
            self._database, self._connection = _connect(
                folder, size, read_only=True, buffer_pool_size=_READ_POOL + size, max_num_threads=1
            )
            self._to_one = _kuzu().PreparedStatement(self._connection, _TO_ONE)
        except RuntimeError as error:
            raise DamagedGraph(str(error)) from error
        self._paths = paths
        self._most_lookups = 3 + nodes // _RECORDS_PER_LOOKUP
        self._lock = threading.Lock()

    def edges_to(self, targets: Collection[str]) -> list[IncomingEdge]:
        return [link for inbound in self.inbound(targets) for link in inbound.links()]

    def inbound(self, targets: Collection[str]) -> list[Inbound]:
        """One for each target."""
        by_key = {_key_of(target): target for target in targets}
        if len(by_key) <= self._most_lookups:
            found = {key: row for key in by_key for row in self._rows(self._to_one, key=key) if row[0]}
        else:
            found = {key: row for key, *row in self._rows(_TO_MANY, keys=list(by_key))}
        columns = ((target, *found.get(key, ((), ()))) for key, target in by_key.items())
        return [Inbound(target, places, sources, self._paths) for target, places, sources in columns]

    def _rows(self, query: Any, **parameters: Any) -> list[Any]:
        with self._lock, self._connection.execute(query, parameters) as result:
            return result.get_all()


def load_library() -> None:
    """For a caller that has time to spare now, and will have none when it needs a database."""
    _kuzu()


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


_TAGS = list(product(EdgeKind, (True, False), Pass, (True, False)))
_TAG_OF = {tag: number for number, tag in enumerate(_TAGS)}
_TAGS_OF_KIND = {kind: {number for number, tag in enumerate(_TAGS) if tag[0] is kind} for kind in EdgeKind}
_TAGS_SAMPLED = 100


def rows_of(number: int, file: FileGraph, keys: Mapping[str, str]) -> str:
    """As CSV: each edge's target by its key, the file's number, the place and the source."""
    positions, own, between = positions_of(file), number << 32, f",{number},"
    rows = [
        f"{keys[e.target]}{between}{e.line << 32 | e.column},"
        f"{own | positions[e.origin] << 8 | _TAG_OF[e.kind, e.certain, e.source, e.pinned]}\n"
        for e in file.edges
    ]
    return "".join(rows)


class Inbound:
    __slots__ = ("_paths", "_places", "_sources", "target")

    def __init__(
        self, target: str, places: Sequence[int], sources: Sequence[int], paths: Mapping[int, str] | Sequence[str]
    ) -> None:
        self.target = target
        self._places = places
        self._sources = sources
        self._paths = paths

    def __len__(self) -> int:
        return len(self._places)

    def links(self, kind: EdgeKind | None = None) -> list[IncomingEdge]:
        rows = zip(self._places, self._sources, strict=True)
        if kind is None:
            return self._links(rows)
        tags = _TAGS_OF_KIND[kind]
        return self._links([row for row in rows if row[1] & 0xFF in tags])

    def thinned(
        self, first: int, spared: Collection[str], in_order: Callable[[Iterable[str]], list[str]]
    ) -> list[IncomingEdge]:
        """Of the files whose links are all of the commonest sort, those past the `first` sites share one link.

        That link's `copies` is their number of sites. Every link of a `spared` path is kept.
        """
        places, sources, paths = self._places, self._sources, self._paths
        common = Counter(source & 0xFF for source in sources[:: len(sources) // _TAGS_SAMPLED + 1]).most_common(1)[0][0]
        mixed = {source >> 32 for source in sources if source & 0xFF != common}
        files = [source >> 32 for source in sources]
        plain = {path: file for file in set(files) - mixed if (path := paths[file]) not in spared}
        # Each file has a site at least.
        later = [plain[path] for path in in_order(plain)[first:]]
        if not later:
            return self.links()
        merged = set(later)
        sites = {file << 64 | place for file, place in zip(files, places, strict=True) if file in merged}
        kept = [(places[index], sources[index]) for index, file in enumerate(files) if file not in merged]
        standing_in = files.index(later[0])
        *links, last = self._links([*kept, (places[standing_in], sources[standing_in])])
        return [*links, replace(last, copies=len(sites))]

    def _links(self, rows: Iterable[tuple[int, int]]) -> list[IncomingEdge]:
        target, paths = self.target, self._paths
        return [
            IncomingEdge(
                target, paths[at >> 32], place >> 32, place & 0xFFFFFFFF, at >> 8 & 0xFFFFFF, *_TAGS[at & 0xFF]
            )
            for place, at in rows
        ]
