"""The graph of one commit as questions see it: a stack of layers, and the records that the layers provide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, Protocol, Self

from msgspec import Struct

from ...core import ids
from ...core.caching import LruCache
from ...core.code import Doubt, Edge, EdgeKind, FileGraph, FileRole, Pass, SkipReason, Symbol, SymbolKind, Unexplained

LISTED_LAST = frozenset({FileRole.VENDORED, FileRole.GENERATED})

_CACHED_ROWS = 50_000


class FileInfo(Struct, frozen=True, array_like=True, gc=False):
    """A `FileGraph` with counts in place of its symbols and edges."""

    path: str
    blob: str
    language: str
    role: FileRole
    skipped: SkipReason | None
    problem: str
    precise: str
    symbols: int
    """The number of symbols, apart from the file's own."""
    edges: int

    @classmethod
    def of(cls, file: FileGraph) -> Self:
        symbols = len(file.symbols) - any(symbol.id == file.path for symbol in file.symbols)
        about = (file.path, file.blob, file.language, file.role, file.skipped, file.problem, file.precise)
        return cls(*about, symbols=symbols, edges=len(file.edges))

    @property
    def weight(self) -> int:
        """The number of records, by which the size of a layer is judged."""
        return 1 + self.symbols + self.edges


class GraphTotals(Struct, frozen=True):
    """The counts of a graph. Skipped files count only in `skipped`."""

    files: int = 0
    symbols: int = 0
    edges: int = 0
    skipped: int = 0
    languages: dict[str, int] = {}
    """The number of files in each language, the commonest first."""

    def changed(self, removed: Iterable[FileInfo], added: Iterable[FileInfo]) -> GraphTotals:
        """Return the totals after some files are removed and others added."""
        files, symbols, edges, skipped = self.files, self.symbols, self.edges, self.skipped
        languages = Counter(self.languages)
        for sign, group in ((-1, removed), (1, added)):
            for file in group:
                if file.skipped:
                    skipped += sign
                    continue
                files += sign
                symbols += sign * file.symbols
                edges += sign * file.edges
                languages[file.language] += sign
        ranked = sorted(languages.items(), key=lambda item: (-item[1], item[0]))
        return GraphTotals(files, symbols, edges, skipped, {name: count for name, count in ranked if name and count})


class IncomingEdge(Struct, frozen=True, gc=False):
    """An edge seen from its target. Its origin is a number, so that only the origins on one page are loaded."""

    target: str
    path: str
    line: int
    column: int
    origin: int
    """The position of the origin among the symbols of `path`."""
    kind: EdgeKind
    certain: bool
    source: Pass
    pinned: bool
    copies: int = 1
    """The number of sites that the edge stands for. Only `first_edges_to` gives more than one."""


class FileSymbols:
    """The symbols of one file, in order and by id."""

    __slots__ = ("by_id", "listed")

    def __init__(self, listed: list[Symbol]) -> None:
        self.listed = listed
        self.by_id = {symbol.id: symbol for symbol in listed}

    def __len__(self) -> int:
        return len(self.listed)


class FileEdges:
    """The edges that start in one file, in order and by origin."""

    __slots__ = ("by_origin", "listed")

    def __init__(self, listed: list[Edge]) -> None:
        self.listed = listed
        self.by_origin: dict[str, list[Edge]] = {}
        for edge in listed:
            self.by_origin.setdefault(edge.origin, []).append(edge)

    def __len__(self) -> int:
        return len(self.listed)


class Layer(Protocol):
    """Some files of a commit. A layer answers the view's methods of the same names for its own files alone.

    It knows nothing of the layers above it, which may hide any of those files.
    """

    name: str
    files: dict[str, FileInfo]
    removed: list[str]
    weight: int

    def symbols(self, path: str) -> FileSymbols: ...

    def edges(self, path: str) -> FileEdges: ...

    def file_graph(self, path: str) -> FileGraph: ...

    def named(self, name: str) -> Iterable[tuple[str, str]]:
        """Return the path and the qualified name of each symbol called `name`."""
        ...

    def names(self, shortest: int, longest: int, around: str) -> Iterable[str]: ...

    def edges_to(self, targets: Collection[str], kind: EdgeKind | None = None) -> list[IncomingEdge]: ...

    def readers(self, keys: Collection[int]) -> Iterable[str]: ...

    def doubting(self, doubts: Collection[tuple[Doubt, str]]) -> Iterable[str]: ...

    def unexplained(self, path: str) -> Unexplained: ...


class BaseLayer(Layer, Protocol):
    """The lowest layer. Many views share it, so it works out once what concerns all of its files."""

    totals: GraphTotals
    problem_files: list[FileInfo]
    listed_last: frozenset[str]

    def first_edges_to(self, targets: Collection[str], first: int, hidden: Collection[str]) -> list[IncomingEdge]: ...


class GraphView:
    """The graph of one commit: a snapshot, seen through the layers above it.

    A view never changes, is safe to share between threads, and stays usable whatever happens to its files on disk.
    """

    def __init__(self, commit: str, snapshot: BaseLayer, overlays: Sequence[Layer] = ()) -> None:
        self.commit = commit
        self.snapshot = snapshot
        self.overlays = tuple(overlays)
        self.layers: tuple[Layer, ...] = snapshot, *overlays
        self.changed: dict[str, Layer | None] = {}
        """The overlay that holds each changed path, or None for a removed path."""
        for overlay in overlays:
            self.changed.update(dict.fromkeys(overlay.removed))
            self.changed.update(dict.fromkeys(overlay.files, overlay))
        self.answers: LruCache[Hashable, list[Any]] = LruCache(_CACHED_ROWS)
        """Results that are slow to work out and asked for again, such as by the next page."""

    def file(self, path: str) -> FileInfo | None:
        layer = self._layer_of(path)
        return layer.files[path] if layer else None

    @cached_property
    def files(self) -> Mapping[str, FileInfo]:
        """Every tracked file, in the order of the paths."""
        files = self.snapshot.files.copy()
        for path, layer in self.changed.items():
            if layer:
                files[path] = layer.files[path]
            else:
                files.pop(path, None)
        is_in_order = all(path in self.snapshot.files for path, layer in self.changed.items() if layer)
        return files if is_in_order else {path: files[path] for path in sorted(files)}

    @cached_property
    def paths(self) -> Sequence[str]:
        """The path of every tracked file, sorted."""
        return sorted(self.files)

    @cached_property
    def totals(self) -> GraphTotals:
        hidden = filter(None, map(self.snapshot.files.get, self.changed))
        return self.snapshot.totals.changed(hidden, filter(None, map(self.file, self.changed)))

    @cached_property
    def problem_files(self) -> list[FileInfo]:
        """The files that were skipped or did not parse cleanly, in order."""
        kept = [file for file in self.snapshot.problem_files if file.path not in self.changed]
        changed = [file for file in map(self.file, self.changed) if file and file.problem]
        return sorted(kept + changed, key=attrgetter("path"))

    @cached_property
    def listed_last(self) -> frozenset[str]:
        """The paths of vendored and generated files."""
        changed = {path for path in self.changed if (file := self.file(path)) and file.role in LISTED_LAST}
        return self.snapshot.listed_last.difference(self.changed) | changed

    def file_graph(self, path: str) -> FileGraph | None:
        layer = self._layer_of(path)
        return layer.file_graph(path) if layer else None

    def file_graphs(self) -> Iterator[FileGraph]:
        return (file for path in self.files if (file := self.file_graph(path)))

    def symbol(self, symbol_id: str) -> Symbol | None:
        return self._symbols(ids.path_of(symbol_id)).by_id.get(symbol_id)

    def symbols(self, path: str) -> list[Symbol]:
        """Return the symbols of a file, including the file's own."""
        return list(self._symbols(path).listed)

    def symbol_at(self, path: str, line: int) -> Symbol | None:
        """Return the innermost definition at a line, or else the file's own symbol."""
        around = [symbol for symbol in self._symbols(path).listed if symbol.start_line <= line <= symbol.end_line]
        return min(around, key=innermost_first, default=None) or self.symbol(path)

    def named(self, name: str, accept: Callable[[str, str], bool] = lambda path, qualified: True) -> list[Symbol]:
        """Return the symbols whose own name is `name`. `accept` filters by path and qualified name, before loading."""
        found = {pair for layer in self.layers for pair in layer.named(name) if self._layer_of(pair[0]) is layer}
        accepted = {pair for pair in found if accept(*pair)}
        return [
            symbol
            for path in sorted({path for path, _ in accepted})
            for symbol in self._symbols(path).listed
            if symbol.name == name and (path, symbol.qualified) in accepted and symbol.id != path
        ]

    def has_name(self, name: str) -> bool:
        """Return whether a symbol is called `name`, without loading any."""
        return any(self._layer_of(path) is layer for layer in self.layers for path, _ in layer.named(name))

    def names(self, shortest: int, longest: int, around: str) -> Iterator[str]:
        """Yield the names of such a length that are near `around` in the alphabet, perhaps also from hidden files."""
        for layer in self.layers:
            yield from layer.names(shortest, longest, around)

    def edges(self, path: str) -> list[Edge]:
        """Return the edges that start in a file."""
        layer = self._layer_of(path)
        return layer.edges(path).listed if layer else []

    def edges_from(self, symbol: Symbol) -> list[Edge]:
        layer = self._layer_of(symbol.path)
        return layer.edges(symbol.path).by_origin.get(symbol.id, []) if layer else []

    def edges_to(self, targets: Collection[str], kind: EdgeKind | None = None) -> list[IncomingEdge]:
        """Return the edges that end at any of these ids, in no order."""
        targets = set(targets)
        return self._with_overlays(self.snapshot.edges_to(targets, kind), targets, kind)

    def first_edges_to(
        self, targets: Collection[str], first: int, kinds: Collection[EdgeKind] = ()
    ) -> list[IncomingEdge]:
        """Return enough incoming edges for the `first` sites of any listing. Their `copies` count the other sites.

        If `kinds` are given, edges of other kinds may be left out.
        """
        return self._with_overlays(self.snapshot.first_edges_to(targets, first, self.changed), set(targets), None)

    def origin(self, edge: IncomingEdge) -> Symbol:
        return self._symbols(edge.path).listed[edge.origin]

    def readers(self, keys: set[int]) -> set[str]:
        """Return the paths whose linking read any of the dependency keys."""
        return {path for layer in self.layers for path in layer.readers(keys) if self._layer_of(path) is layer}

    def doubting(self, doubts: Collection[tuple[Doubt, str]]) -> set[str]:
        """Return the paths that have one of these names in doubt for its reason, and rarely another path."""
        return {path for layer in self.layers for path in layer.doubting(doubts) if self._layer_of(path) is layer}

    def unexplained(self, path: str) -> Unexplained:
        layer = self._layer_of(path)
        return layer.unexplained(path) if layer else {}

    def precise_digests(self) -> dict[str, str]:
        return {path: file.precise for path, file in self.files.items() if file.precise}

    def _with_overlays(self, base: list[IncomingEdge], targets: set[str], kind: EdgeKind | None) -> list[IncomingEdge]:
        """Drop the snapshot's edges that an overlay hides, and add the overlays' own."""
        changed = self.changed
        edges = [edge for edge in base if edge.path not in changed]
        for overlay in self.overlays:
            edges += [edge for edge in overlay.edges_to(targets, kind) if changed[edge.path] is overlay]
        return edges

    def _layer_of(self, path: str) -> Layer | None:
        if path in self.changed:
            return self.changed[path]
        return self.snapshot if path in self.snapshot.files else None

    def _symbols(self, path: str) -> FileSymbols:
        layer = self._layer_of(path)
        return layer.symbols(path) if layer else FileSymbols([])


def innermost_first(symbol: Symbol) -> tuple[bool, int, int]:
    """Return a sort key for nested symbols. Of a class and its method on one line, the method has the longer name."""
    return symbol.kind is SymbolKind.FILE, symbol.end_line - symbol.start_line, -len(symbol.qualified)
