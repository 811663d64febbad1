"""The files that one update changed or removed. It is small: one file on disk, indexed in memory when it is opened."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from ..core.code import Edge, FileGraph, Symbol
from .records import Damaged, Link, info_of, key_of, pack, unpack, weight_of


class Overlay:
    """A `Layer` above a snapshot."""

    def __init__(self, name: str, files: Iterable[FileGraph], removed: Iterable[str]) -> None:
        self.name = name
        self._graphs = {file.path: file for file in files}
        self.files = {path: info_of(file) for path, file in self._graphs.items()}
        self.removed = sorted(set(removed) - self.files.keys())
        self.weight = len(self.removed) + sum(map(weight_of, self.files.values()))

    @classmethod
    def read(cls, stored: Path) -> Overlay:
        try:
            return cls(stored.name, *unpack(stored.read_bytes(), tuple[list[FileGraph], list[str]]))
        except OSError as error:
            raise Damaged(str(error)) from error

    def packed(self) -> bytes:
        return pack((list(self._graphs.values()), self.removed))

    def symbols(self, path: str) -> dict[str, Symbol]:
        return self._symbols[path]

    def edges(self, path: str) -> list[Edge]:
        return self._graphs[path].edges

    def file_graph(self, path: str) -> FileGraph:
        return self._graphs[path]

    def named(self, name: str) -> list[tuple[str, str]]:
        return self._named.get(name, [])

    def names(self, shortest: int, longest: int) -> list[str]:
        return [name for name in self._named if shortest <= len(name.encode(errors="replace")) <= longest]

    def links_to(self, targets: Collection[int]) -> list[Link]:
        return [link for target in targets for link in self._links.get(target, ())]

    def readers(self, keys: Collection[int]) -> list[str]:
        wanted = set(keys)
        return [path for path, file in self._graphs.items() if not wanted.isdisjoint(array("I", file.reads))]

    @cached_property
    def _symbols(self) -> dict[str, dict[str, Symbol]]:
        return {path: {symbol.id: symbol for symbol in file.symbols} for path, file in self._graphs.items()}

    @cached_property
    def _named(self) -> dict[str, list[tuple[str, str]]]:
        named = defaultdict(list)
        for path, file in self._graphs.items():
            for symbol in file.symbols:
                named[symbol.name].append((path, symbol.qualified))
        return named

    @cached_property
    def _links(self) -> dict[int, list[Link]]:
        links = defaultdict(list)
        for path, file in self._graphs.items():
            for e in file.edges:
                target = key_of(e.target)
                links[target].append(
                    Link(key_of(e.origin), target, path, e.line, e.column, e.kind, e.certain, e.source)
                )
        return links
