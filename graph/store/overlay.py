"""The files that one update changed or removed. It is small: one file on disk, indexed in memory when it is opened."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from ...core.code import FileGraph
from .records import (
    DamagedGraph,
    FileEdges,
    FileSymbols,
    IncomingEdge,
    info_of,
    pack_checked,
    positions_of,
    unpack,
    weight_of,
)


class Overlay:
    """A `Layer` above a snapshot."""

    def __init__(self, name: str, files: Iterable[FileGraph], removed: Iterable[str]) -> None:
        self.name = name
        self._graphs = {file.path: file for file in files}
        self.files = {path: info_of(file) for path, file in self._graphs.items()}
        self._symbols: dict[str, FileSymbols] = {}
        self._edges: dict[str, FileEdges] = {}
        self.removed = sorted(set(removed) - self.files.keys())
        self.weight = len(self.removed) + sum(map(weight_of, self.files.values()))

    @classmethod
    def read(cls, stored: Path) -> Overlay:
        try:
            return cls(stored.name, *unpack(stored.read_bytes(), tuple[list[FileGraph], list[str]]))
        except OSError as error:
            raise DamagedGraph(str(error)) from error

    def packed(self) -> bytes:
        return pack_checked((list(self._graphs.values()), self.removed))

    def symbols(self, path: str) -> FileSymbols:
        return self._symbols.get(path) or self._symbols.setdefault(path, FileSymbols(self._graphs[path].symbols))

    def edges(self, path: str) -> FileEdges:
        return self._edges.get(path) or self._edges.setdefault(path, FileEdges(self._graphs[path].edges))

    def file_graph(self, path: str) -> FileGraph:
        return self._graphs[path]

    def named(self, name: str) -> list[tuple[str, str]]:
        return self._named.get(name, [])

    def names(self, shortest: int, longest: int, around: str = "") -> list[str]:
        return [name for name in self._named if shortest <= len(name) <= longest]

    def edges_to(self, targets: Collection[str]) -> list[IncomingEdge]:
        return [link for target in targets for link in self._links.get(target, ())]

    def readers(self, keys: Collection[int]) -> list[str]:
        wanted = set(keys)
        return [path for path, file in self._graphs.items() if not wanted.isdisjoint(array("I", file.reads))]

    @cached_property
    def _named(self) -> dict[str, list[tuple[str, str]]]:
        named = defaultdict(list)
        for path, file in self._graphs.items():
            for symbol in file.symbols:
                if symbol.id != path:
                    named[symbol.name].append((path, symbol.qualified))
        return named

    @cached_property
    def _links(self) -> dict[str, list[IncomingEdge]]:
        links = defaultdict(list)
        for path, file in self._graphs.items():
            positions = positions_of(file)
            for e in file.edges:
                site = path, e.line, e.column, positions[e.origin]
                links[e.target].append(IncomingEdge(e.target, *site, e.kind, e.certain, e.source, e.pinned))
        return links
