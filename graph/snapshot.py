"""A whole commit in one folder that is written once: a Kùzu database, a catalogue, and a seal over both."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from ..core.code import FileGraph
from ..core.limits import MIB
from . import catalogue, database
from .recent import Recent
from .records import LISTED_LAST, Damaged, FileEdges, FileSymbols, Link, weight_of

_SEAL = "seal"
_CACHED_RECORDS = 100_000
# More targets than this are a step of a long walk, which is better asked for at once and would flush the cache.
_CACHED_TARGETS = 8


def write_snapshot(folder: Path, files: Iterable[FileGraph]) -> None:
    """Keeps none of `files`, which may be a stream."""
    with closing(catalogue.CatalogueWriter(folder)) as records, closing(database.EdgeWriter(folder)) as edges:
        # Files that are all in memory can be gone through twice, so their records are written while Kùzu loads.
        later = files if isinstance(files, Sequence) else ()
        for number, file in enumerate(files):
            edges.add(number, file)
            if not later:
                records.add(file)
        with ThreadPoolExecutor(1) as background:
            loading = background.submit(edges.load)
            for file in later:
                records.add(file)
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
            self._database = database.EdgeDatabase(folder, self._catalogue.paths, nodes)
        except (OSError, sqlite3.Error) as error:
            raise Damaged(str(error)) from error
        self.name = folder.name
        self.weight = sum(map(weight_of, self.files.values()))
        self.named = self._catalogue.named
        self.names = self._catalogue.names
        self.readers = self._catalogue.readers
        self.troubled = [file for file in self.files.values() if file.problem]
        self.listed_last = frozenset(path for path, file in self.files.items() if file.role in LISTED_LAST)
        self._symbols: Recent[str, FileSymbols] = Recent(_CACHED_RECORDS)
        self._edges: Recent[str, FileEdges] = Recent(_CACHED_RECORDS)
        self._links: Recent[str, list[Link]] = Recent(_CACHED_RECORDS)

    def symbols(self, path: str) -> FileSymbols:
        return self._symbols.get(path, lambda path: FileSymbols(self._catalogue.symbols(path)))

    def edges(self, path: str) -> FileEdges:
        return self._edges.get(path, lambda path: FileEdges(self._catalogue.edges(path)))

    def links_to(self, targets: Collection[str]) -> list[Link]:
        if len(targets) > _CACHED_TARGETS:
            return self._database.links_to(targets)
        return [
            link for target in targets for link in self._links.get(target, lambda one: self._database.links_to([one]))
        ]

    def file_graph(self, path: str) -> FileGraph:
        """Goes past the caches, which reading every file would only flush."""
        file, stored = self.files[path], self._catalogue
        about = (path, file.blob, file.language, file.role, file.skipped, file.problem)
        return FileGraph(*about, stored.symbols(path), stored.edges(path), stored.reads(path), file.precise)


def _checksums(folder: Path) -> bytes:
    lines = []
    for name in (catalogue.FILE_NAME, database.FILE_NAME):
        checksum = 0
        with (folder / name).open("rb") as stored:
            while block := stored.read(MIB):
                checksum = zlib.crc32(block, checksum)
            lines.append(f"{name} {stored.tell()} {checksum:08x}\n")
    return "".join(lines).encode()
