"""The files that one update changed or removed: one small file on disk, indexed in memory when it is opened."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from ...core.code import Doubt, EdgeKind, FileGraph, Unexplained
from .files import DamagedGraph, pack_checked, unpack
from .view import FileEdges, FileInfo, FileSymbols, IncomingEdge


class Overlay:
    """A `Layer` above a snapshot. A new one gets a random name."""

    def __init__(self, files: Iterable[FileGraph], removed: Iterable[str], name: str = "") -> None:
        self.name = name or uuid4().hex
        self._graphs = {file.path: file for file in files}
        self.files = {path: FileInfo.of(file) for path, file in self._graphs.items()}
        self._symbols: dict[str, FileSymbols] = {}
        self._edges: dict[str, FileEdges] = {}
        self.removed = sorted(set(removed) - self.files.keys())
        self.weight = len(self.removed) + sum(file.weight for file in self.files.values())

    @classmethod
    def read(cls, stored: Path) -> Overlay:
        try:
            return cls(*unpack(stored.read_bytes(), tuple[list[FileGraph], list[str]]), name=stored.name)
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

    def names(self, shortest: int, longest: int, around: str) -> list[str]:
        return [name for name in self._named if shortest <= len(name) <= longest]

    def edges_to(self, targets: Collection[str], kind: EdgeKind | None = None) -> list[IncomingEdge]:
        return [edge for target in targets for edge in self._incoming.get(target, ()) if kind in (None, edge.kind)]

    def readers(self, keys: Collection[int]) -> list[str]:
        wanted = set(keys)
        return [path for path, file in self._graphs.items() if not wanted.isdisjoint(array("I", file.reads))]

    def doubting(self, doubts: Collection[tuple[Doubt, str]]) -> list[str]:
        return [path for doubt, name in doubts for path in self._doubting[doubt].get(name, ())]

    def unexplained(self, path: str) -> Unexplained:
        return self._graphs[path].unexplained

    @cached_property
    def _doubting(self) -> dict[Doubt, dict[str, list[str]]]:
        paths: dict[Doubt, dict[str, list[str]]] = {doubt: {} for doubt in Doubt}
        for path, file in self._graphs.items():
            for doubt, names in file.unexplained.items():
                for name in names:
                    paths[doubt].setdefault(name, []).append(path)
        return paths

    @cached_property
    def _named(self) -> dict[str, list[tuple[str, str]]]:
        named = defaultdict(list)
        for path, file in self._graphs.items():
            for symbol in file.symbols:
                if symbol.id != path:
                    named[symbol.name].append((path, symbol.qualified))
        return named

    @cached_property
    def _incoming(self) -> dict[str, list[IncomingEdge]]:
        incoming = defaultdict(list)
        for path, file in self._graphs.items():
            positions = {symbol.id: position for position, symbol in enumerate(file.symbols)}
            for edge in file.edges:
                site = path, edge.line, edge.column, positions[edge.origin]
                flags = edge.certain, edge.source, edge.pinned
                incoming[edge.target].append(IncomingEdge(edge.target, *site, edge.kind, *flags))
        return incoming
