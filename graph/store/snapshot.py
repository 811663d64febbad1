"""A commit, or a large change to one, in a folder that is written once: a Kùzu database, a catalogue and a seal."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from ...core import ids
from ...core.caching import LruCache
from ...core.code import EdgeKind, FileGraph
from . import catalogue, database
from .database import Inbound
from .folders import checksums
from .parts import FILES_PER_PART
from .records import LISTED_LAST, DamagedGraph, FileEdges, FileSymbols, GraphTotals, IncomingEdge, weight_of

_SEAL = "seal"
_CACHED_RECORDS = 100_000
# More targets than this are a step of a long walk, which is better asked for at once and would flush the cache.
_CACHED_TARGETS = 8


def write_snapshot(
    folder: Path, files: Iterable[FileGraph], parts: Sequence[Path] = (), removed: Iterable[str] = ()
) -> None:
    """Keeps none of `files`, which may be a stream. `parts` are the folders of parts that hold further files."""
    parts = sorted(parts, key=lambda part: int(part.name))
    first = (int(parts[-1].name) + 1) * FILES_PER_PART if parts else 0
    with closing(catalogue.CatalogueWriter(folder, first)) as records, closing(database.EdgeWriter(folder)) as edges:
        for number, file in enumerate(files, first):
            edges.add(number, file)
            records.add(file)
        with ThreadPoolExecutor(1) as background:
            loading = background.submit(edges.load, parts)
            records.finish(parts, removed)
            sums = checksums([folder / catalogue.FILE_NAME])
            loading.result()
    (folder / _SEAL).write_bytes(sums + checksums([folder / database.FILE_NAME]))


class Snapshot:
    """The bottom `Layer` of every view, and sometimes one above it."""

    def __init__(self, folder: Path, *, is_new: bool = False) -> None:
        """One that this process has only just sealed need not be checked."""
        stored = [folder / catalogue.FILE_NAME, folder / database.FILE_NAME]
        try:
            self._stamps = {str(file): _stamp(str(file)) for file in stored}
            # Kùzu trusts its file, and a corrupt one can crash the process.
            if not is_new and (folder / _SEAL).read_bytes() != checksums(stored):
                raise DamagedGraph(f"{folder} is not as it was written.")
            self._catalogue = catalogue.Catalogue(folder)
            self.files = self._catalogue.files
            self.totals = GraphTotals().changed((), self.files.values())
            records = self.totals.symbols + self.totals.edges
            self._database = database.EdgeDatabase(folder, self._catalogue.paths, records)
        except (OSError, sqlite3.Error) as error:
            raise DamagedGraph(str(error)) from error
        self.name = folder.name
        self.removed = self._catalogue.removed
        self.weight = len(self.removed) + sum(map(weight_of, self.files.values()))
        self.named = self._catalogue.named
        self.names = self._catalogue.names
        self.readers = self._catalogue.readers
        self.problem_files = [file for file in self.files.values() if file.problem]
        self.listed_last = frozenset(path for path, file in self.files.items() if file.role in LISTED_LAST)
        self._symbols: LruCache[str, FileSymbols] = LruCache(_CACHED_RECORDS)
        self._edges: LruCache[str, FileEdges] = LruCache(_CACHED_RECORDS)
        self._inbound: LruCache[str, Inbound] = LruCache(_CACHED_RECORDS)

    def was_written_to(self) -> bool:
        """Since it was checked. A file that was deleted can still be read."""
        return any(_stamp(file) not in (stamp, None) for file, stamp in self._stamps.items())

    def symbols(self, path: str) -> FileSymbols:
        return self._symbols.get(path, lambda path: FileSymbols(self._catalogue.symbols(path)))

    def edges(self, path: str) -> FileEdges:
        return self._edges.get(path, lambda path: FileEdges(self._catalogue.edges(path)))

    def edges_to(self, targets: Collection[str], kind: EdgeKind | None = None) -> list[IncomingEdge]:
        return [link for inbound in self._inbound_of(targets) for link in inbound.links(kind)]

    def first_edges_to(self, targets: Collection[str], first: int, hidden: Collection[str]) -> list[IncomingEdge]:
        """With those of the most used target thinned, as `Inbound.thinned` says."""
        *others, most_used = sorted(self._inbound_of(targets), key=len)
        links = [link for inbound in others for link in inbound.links()]
        # Whether a call by name counts depends on the file that it is in.
        if len(most_used) <= first or ids.open_call_name(most_used.target) is not None:
            return links + most_used.links()
        return links + most_used.thinned(first, {*hidden, *(link.path for link in links)}, self._in_order)

    def file_graph(self, path: str) -> FileGraph:
        """Goes past the caches, which reading every file would only flush."""
        file, stored = self.files[path], self._catalogue
        about = (path, file.blob, file.language, file.role, file.skipped, file.problem)
        return FileGraph(*about, stored.symbols(path), stored.edges(path), stored.reads(path), file.precise)

    def _inbound_of(self, targets: Collection[str]) -> list[Inbound]:
        if len(targets) > _CACHED_TARGETS:
            return self._database.inbound(targets)
        return [self._inbound.get(target, lambda one: self._database.inbound([one])[0]) for target in targets]

    def _in_order(self, paths: Iterable[str]) -> list[str]:
        return sorted(sorted(paths), key=self.listed_last.__contains__)


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
