"""Several repositories as one graph, in which every path and id starts with its repository's mount."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from ...core import ids
from ...core.caching import LruCache
from ...core.code import Doubt, Edge, EdgeKind, Symbol, Unexplained
from ...indexer.crossing import renamed_edges, renamed_symbols
from .links import NAMED, SKIPPED, Links, LinkStore
from .view import FileEdges, FileInfo, FileSymbols, GraphView, IncomingEdge

_CACHED_RECORDS = 50_000
_CACHED_FILES = 5_000


class JoinedView(GraphView):
    """Some repositories as they link with their libraries, and the libraries' own graphs.

    It serves walks from a symbol, and cannot list all files. Only the links have unexplained names in it.
    """

    def __init__(self, store: LinkStore, links: Links, graphs: Mapping[str, GraphView]) -> None:
        self._store, self._links, self._graphs = store, links, graphs
        self.answers: LruCache[Hashable, list[Any]] = LruCache(_CACHED_RECORDS)
        self._files: LruCache[str, FileInfo | None] = LruCache(_CACHED_FILES, size=lambda _: 1)
        self._doubts: LruCache[str, Unexplained] = LruCache(_CACHED_RECORDS, lambda at: 1 + sum(map(len, at.values())))
        self._file_symbols: LruCache[str, FileSymbols] = LruCache(_CACHED_RECORDS)
        self._file_edges: LruCache[str, FileEdges] = LruCache(_CACHED_RECORDS)

    def only(self, repository: str) -> JoinedView:
        """Return the view without the links of any other repository."""
        return JoinedView(self._store, {repository: self._links[repository]}, self._graphs)

    def file(self, path: str) -> FileInfo | None:
        return self._files.get(path, self._read_file)

    @cached_property
    def problem_files(self) -> list[FileInfo]:
        """The files of the links that were skipped."""
        paths = sorted(self._store.paths_with(self._links, [(SKIPPED, "")]))
        return [file for file in map(self.file, paths) if file and file.skipped]

    @cached_property
    def listed_last(self) -> frozenset[str]:
        return frozenset()

    def named(self, name: str, accept: Callable[[str, str], bool] = lambda path, qualified: True) -> list[Symbol]:
        paths = self._store.paths_with(self._links, [(NAMED, name)])
        for repository, graph in self._graphs.items():
            paths.update(ids.mount_of(repository) + symbol.path for symbol in graph.named(name))
        namesakes = (symbol for path in sorted(paths) for symbol in self._symbols(path).listed if symbol.name == name)
        return [symbol for symbol in namesakes if symbol.id != symbol.path and accept(symbol.path, symbol.qualified)]

    def edges(self, path: str) -> list[Edge]:
        return self._file_edges.get(path, self._read_edges).listed

    def edges_from(self, symbol: Symbol) -> list[Edge]:
        return self._file_edges.get(symbol.path, self._read_edges).by_origin.get(symbol.id, [])

    def edges_to(self, targets: Collection[str], kind: EdgeKind | None = None) -> list[IncomingEdge]:
        linked = self._store.edges_to(self._links, targets, [kind] if kind else ())
        return linked + self._in_graphs(targets, lambda graph, inside: graph.edges_to(inside, kind))

    def first_edges_to(
        self, targets: Collection[str], first: int, kinds: Collection[EdgeKind] = ()
    ) -> list[IncomingEdge]:
        linked = self._store.edges_to(self._links, targets, kinds, first)
        return linked + self._in_graphs(targets, lambda graph, inside: graph.first_edges_to(inside, first))

    def doubting(self, doubts: Collection[tuple[Doubt, str]]) -> set[str]:
        return self._store.paths_with(self._links, doubts)

    def unexplained(self, path: str) -> Unexplained:
        return self._doubts.get(path, self._read_unexplained)

    def _in_graphs(
        self, targets: Collection[str], edges_to: Callable[[GraphView, list[str]], list[IncomingEdge]]
    ) -> list[IncomingEdge]:
        """Return what `edges_to` finds in each library's own graph for the targets that lie in it."""
        edges = []
        for repository, graph in self._graphs.items():
            mount = ids.mount_of(repository)
            if inside := [target.removeprefix(mount) for target in targets if target.startswith(mount)]:
                edges += [replace(at, target=mount + at.target, path=mount + at.path) for at in edges_to(graph, inside)]
        return edges

    def _read_unexplained(self, path: str) -> Unexplained:
        """Read a linked file's doubts. A base in a library that the view lacks is as foreign as any other."""
        if not (link := self._links.get(ids.unmounted(path)[0])):
            return {}
        unexplained = self._store.unexplained(link, path)
        for edge in self.edges(path):
            is_foreign = edge.kind is EdgeKind.INHERITS and self.file(ids.path_of(edge.target)) is None
            if is_foreign and (cls := self.symbol(edge.origin)):
                unexplained.setdefault(Doubt.FOREIGN_BASE, {}).setdefault(cls.name, []).append(cls.line)
        return unexplained

    def _symbols(self, path: str) -> FileSymbols:
        return self._file_symbols.get(path, self._read_symbols)

    def _read_file(self, path: str) -> FileInfo | None:
        repository, inside = ids.unmounted(path)
        if graph := self._graphs.get(repository):
            return (file := graph.file(inside)) and replace(file, path=path)
        return self._store.info(self._links[repository], path) if repository in self._links else None

    def _read_symbols(self, path: str) -> FileSymbols:
        repository, inside = ids.unmounted(path)
        if graph := self._graphs.get(repository):
            return FileSymbols(mounted(repository, graph.symbols(inside)))
        return FileSymbols(self._store.symbols(self._links[repository], path) if repository in self._links else [])

    def _read_edges(self, path: str) -> FileEdges:
        repository, inside = ids.unmounted(path)
        if graph := self._graphs.get(repository):
            return FileEdges(renamed_edges(graph.edges(inside), lambda name: ids.mount_of(repository) + name))
        return FileEdges(self._store.edges(self._links[repository], path) if repository in self._links else [])


def mounted(repository: str, symbols: Collection[Symbol]) -> list[Symbol]:
    """Return a repository's own symbols as a joined view has them."""
    return renamed_symbols(symbols, lambda name: ids.mount_of(repository) + name)


def unmounted(symbol: Symbol) -> Symbol:
    """Return a joined view's symbol as its repository's own graph has it."""
    start = symbol.path.index("/") + 1
    return replace(symbol, id=symbol.id[start:], path=symbol.path[start:], parent=symbol.parent[start:])
