"""A whole commit in one folder that is written once: a Kùzu database, a catalogue, and a seal over both."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from ..core.code import Edge, FileGraph, Symbol
from ..core.limits import MIB
from . import catalogue, database
from .recent import Recent
from .records import Damaged, weight_of

_SEAL = "seal"
_CACHED_RECORDS = 100_000


def write_snapshot(folder: Path, files: Iterable[FileGraph]) -> None:
    """Reads `files` once, and keeps none of them."""
    with closing(catalogue.CatalogueWriter(folder)) as records, closing(database.EdgeWriter(folder)) as edges:
        for file in files:
            edges.add(records.add(file), file.edges)
        with ThreadPoolExecutor(1) as background:
            loading = background.submit(edges.load)
            records.finish()
            loading.result()
    (folder / _SEAL).write_bytes(_checksums(folder))


class Snapshot:
    """The bottom `Layer` of every view."""

    def __init__(self, folder: Path) -> None:
        try:
            # Kùzu trusts its file, and a corrupt one can crash the process.
            if (folder / _SEAL).read_bytes() != _checksums(folder):
                raise Damaged(f"{folder} is not as it was written.")
            self._catalogue = catalogue.Catalogue(folder)
            self.files = self._catalogue.files
            nodes = sum(1 + file.symbols for file in self.files.values())
            self.links_to = database.EdgeDatabase(folder, self._catalogue.paths, nodes).links_to
        except (OSError, sqlite3.Error) as error:
            raise Damaged(str(error)) from error
        self.name = folder.name
        self.weight = sum(map(weight_of, self.files.values()))
        self.named = self._catalogue.named
        self.names = self._catalogue.names
        self.readers = self._catalogue.readers
        self._symbols: Recent[str, dict[str, Symbol]] = Recent(_CACHED_RECORDS)
        self._edges: Recent[str, list[Edge]] = Recent(_CACHED_RECORDS)

    def symbols(self, path: str) -> dict[str, Symbol]:
        return self._symbols.get(path, self._load_symbols)

    def edges(self, path: str) -> list[Edge]:
        return self._edges.get(path, self._catalogue.edges)

    def file_graph(self, path: str) -> FileGraph:
        """Goes past the caches, which reading every file would only flush."""
        file, stored = self.files[path], self._catalogue
        about = (path, file.blob, file.language, file.role, file.skipped, file.problem)
        return FileGraph(*about, stored.symbols(path), stored.edges(path), stored.reads(path), file.precise)

    def _load_symbols(self, path: str) -> dict[str, Symbol]:
        return {symbol.id: symbol for symbol in self._catalogue.symbols(path)}


def _checksums(folder: Path) -> bytes:
    lines = []
    for name in (catalogue.FILE_NAME, database.FILE_NAME):
        checksum = 0
        with (folder / name).open("rb") as stored:
            while block := stored.read(MIB):
                checksum = zlib.crc32(block, checksum)
            lines.append(f"{name} {stored.tell()} {checksum:08x}\n")
    return "".join(lines).encode()
