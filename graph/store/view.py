"""The graph of one commit: a snapshot, seen through its overlays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

from ...core import ids
from ...core.caching import LruCache
from ...core.code import Edge, EdgeKind, FileGraph, Symbol, SymbolKind
from .records import LISTED_LAST, FileInfo, FileSymbols, GraphTotals, IncomingEdge, Layer
from .snapshot import Snapshot

_NO_SYMBOLS = FileSymbols([])
_REMEMBERED_ROWS = 50_000


class GraphView:
    """Never changes, is safe to share between threads, and stays usable whatever happens to its files on disk."""

    def __init__(self, commit: str, snapshot: Snapshot, overlays: Sequence[Layer] = ()) -> None:
        self.commit = commit
        self.snapshot = snapshot
        self.overlays = tuple(overlays)
        self.layers: tuple[Layer, ...] = snapshot, *overlays
        # The overlay that holds each path that is not the snapshot's; None for a removed path.
        self.changed: dict[str, Layer | None] = {}
        for overlay in overlays:
            self.changed.update(dict.fromkeys(overlay.removed))
            self.changed.update(dict.fromkeys(overlay.files, overlay))
        self.answers: LruCache[Hashable, list[Any]] = LruCache(_REMEMBERED_ROWS)
        """For what is slow to work out and asked for again, such as by the next page."""

    def file(self, path: str) -> FileInfo | None:
        layer = self._layer_of(path)
        return layer.files[path] if layer else None

    @cached_property
    def files(self) -> Mapping[str, FileInfo]:
        """Every tracked path, in order."""
        files = self.snapshot.files.copy()
        for path, layer in self.changed.items():
            if layer:
                files[path] = layer.files[path]
            else:
                files.pop(path, None)
        is_in_order = all(path in self.snapshot.files for path, layer in self.changed.items() if layer)
        return files if is_in_order else {path: files[path] for path in sorted(files)}

    @cached_property
    def totals(self) -> GraphTotals:
        hidden = filter(None, map(self.snapshot.files.get, self.changed))
        return self.snapshot.totals.changed(hidden, filter(None, map(self.file, self.changed)))

    def file_graph(self, path: str) -> FileGraph | None:
        layer = self._layer_of(path)
        return layer.file_graph(path) if layer else None

    def file_graphs(self) -> Iterator[FileGraph]:
        return (file for path in self.files if (file := self.file_graph(path)))

    def symbol(self, symbol: str) -> Symbol | None:
        """By its id."""
        return self._symbols(ids.path_of(symbol)).by_id.get(symbol)

    def symbols(self, path: str) -> list[Symbol]:
        """With the file's own."""
        return list(self._symbols(path).listed)

    def symbol_at(self, path: str, line: int) -> Symbol | None:
        """The innermost definition at a line, else the file's own symbol."""
        around = [symbol for symbol in self._symbols(path).listed if symbol.start_line <= line <= symbol.end_line]
        return min(around, key=innermost_first, default=None) or self.symbol(path)

    def named(self, name: str, accept: Callable[[str, str], bool] = lambda path, qualified: True) -> list[Symbol]:
        """The symbols whose own name is `name`. `accept` sees each path and qualified name before any is loaded."""
        places = {place for layer in self.layers for place in layer.named(name) if self._layer_of(place[0]) is layer}
        places = {place for place in places if accept(*place)}
        return [
            symbol
            for path in sorted({path for path, _ in places})
            for symbol in self._symbols(path).listed
            if symbol.name == name and (path, symbol.qualified) in places and symbol.id != path
        ]

    def names(self, shortest: int, longest: int, around: str = "") -> Iterator[str]:
        """Each name of such a length, at least once. Some may belong only to files that an overlay hides.

        With `around`, of very many names only those come that are near it in the alphabet.
        """
        for layer in self.layers:
            yield from layer.names(shortest, longest, around)

    def edges(self, path: str) -> list[Edge]:
        """Those that start in a file."""
        layer = self._layer_of(path)
        return layer.edges(path).listed if layer else []

    def edges_from(self, symbol: Symbol) -> list[Edge]:
        layer = self._layer_of(symbol.path)
        return layer.edges(symbol.path).by_origin.get(symbol.id, []) if layer else []

    def edges_to(self, targets: Collection[str], kind: EdgeKind | None = None) -> list[IncomingEdge]:
        """The edges that end at any of these ids, in no order."""
        targets = set(targets)
        return self._seen(self.snapshot.edges_to(targets, kind), targets, kind)

    def first_edges_to(self, targets: Collection[str], first: int) -> list[IncomingEdge]:
        """Enough of them for the `first` sites in any listing. `Link.copies` counts the others."""
        return self._seen(self.snapshot.first_edges_to(targets, first, self.changed), targets, None)

    def origin(self, link: IncomingEdge) -> Symbol:
        return self._symbols(link.path).listed[link.origin]

    @cached_property
    def languages(self) -> frozenset[str]:
        return frozenset(self.totals.languages)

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

    def readers(self, keys: set[int]) -> set[str]:
        """The paths whose `reads` hold any of the keys."""
        return {path for layer in self.layers for path in layer.readers(keys) if self._layer_of(path) is layer}

    def precise_digests(self) -> dict[str, str]:
        return {path: file.precise for path, file in self.files.items() if file.precise}

    def _seen(self, lowest: list[IncomingEdge], targets: Collection[str], kind: EdgeKind | None) -> list[IncomingEdge]:
        """The snapshot's links that no overlay hides, and the overlays' own."""
        changed = self.changed
        links = [link for link in lowest if link.path not in changed]
        for overlay in self.overlays:
            own = overlay.edges_to(targets)
            links += [link for link in own if changed[link.path] is overlay and kind in (None, link.kind)]
        return links

    def _layer_of(self, path: str) -> Layer | None:
        if path in self.changed:
            return self.changed[path]
        return self.snapshot if path in self.snapshot.files else None

    def _symbols(self, path: str) -> FileSymbols:
        layer = self._layer_of(path)
        return layer.symbols(path) if layer else _NO_SYMBOLS


def innermost_first(symbol: Symbol) -> tuple[bool, int, int]:
    """Innermost first. On a line that holds a class and its method, the method has the longer name."""
    return symbol.kind is SymbolKind.FILE, symbol.end_line - symbol.start_line, -len(symbol.qualified)


def layer_names(layers: Iterable[Layer]) -> list[str]:
    return [layer.name for layer in layers]
