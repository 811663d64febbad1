"""The graph of one commit: a snapshot, seen through its overlays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from ..core import ids
from ..core.code import Edge, FileGraph, Symbol, SymbolKind
from .overlay import Overlay
from .recent import Recent
from .records import FileInfo, Layer, Link, key_of
from .snapshot import Snapshot

_CACHED_RECORDS = 100_000


class GraphView:
    """Never changes, is safe to share between threads, and stays usable whatever happens to its files on disk."""

    def __init__(self, commit: str, snapshot: Snapshot, overlays: Sequence[Overlay] = ()) -> None:
        self.commit = commit
        self.snapshot = snapshot
        self.overlays = tuple(overlays)
        self._layers: list[Layer] = [snapshot, *overlays]
        # The overlay that holds each path that is not the snapshot's; None for a removed path.
        self.changed: dict[str, Overlay | None] = {}
        for overlay in overlays:
            self.changed.update(dict.fromkeys(overlay.removed))
            self.changed.update(dict.fromkeys(overlay.files, overlay))
        self._by_key: Recent[str, dict[int, Symbol]] = Recent(_CACHED_RECORDS)
        self._links: Recent[int, list[Link]] = Recent(_CACHED_RECORDS)

    def find(self, spelling: str, folder: str = "") -> Symbol:
        """Raises `NotFound` or `Ambiguous`, with candidates. `folder` is the user's, relative to the root."""
        from .spelling import find_symbol

        return find_symbol(self, spelling, folder)

    def file(self, path: str) -> FileInfo | None:
        layer = self._layer_of(path)
        return layer.files[path] if layer else None

    @cached_property
    def files(self) -> Mapping[str, FileInfo]:
        """Every tracked path, in order."""
        paths = sorted(self.snapshot.files.keys() | self.changed.keys())
        return {path: file for path in paths if (file := self.file(path))}

    def file_graph(self, path: str) -> FileGraph | None:
        layer = self._layer_of(path)
        return layer.file_graph(path) if layer else None

    def file_graphs(self) -> Iterator[FileGraph]:
        return (file for path in self.files if (file := self.file_graph(path)))

    def symbol(self, symbol: str) -> Symbol | None:
        """By its id."""
        return self._symbols(ids.path_of(symbol)).get(symbol)

    def symbols(self, path: str) -> list[Symbol]:
        """With the file's own."""
        return list(self._symbols(path).values())

    def symbol_at(self, path: str, line: int) -> Symbol | None:
        """The innermost definition at a line, else the file's own symbol."""
        around = [symbol for symbol in self._symbols(path).values() if symbol.start_line <= line <= symbol.end_line]
        return min(around, key=self._size, default=None) or self.symbol(path)

    def named(self, name: str, accept: Callable[[str, str], bool] = lambda path, qualified: True) -> list[Symbol]:
        """The symbols whose own name is `name`. `accept` sees each path and qualified name before any is loaded."""
        places = {place for layer in self._layers for place in layer.named(name) if self._layer_of(place[0]) is layer}
        places = {place for place in places if accept(*place)}
        return [
            symbol
            for path in sorted({path for path, _ in places})
            for symbol in self._symbols(path).values()
            if symbol.name == name and (path, symbol.qualified) in places
        ]

    def names(self, shortest: int, longest: int) -> Iterator[str]:
        """Each name of that many bytes, at least once. Some may belong only to files that an overlay hides."""
        for layer in self._layers:
            yield from layer.names(shortest, longest)

    def edges(self, path: str) -> list[Edge]:
        """Those that start in a file."""
        layer = self._layer_of(path)
        return layer.edges(path) if layer else []

    def links_to(self, targets: Collection[str]) -> list[Link]:
        """The edges that end at any of these ids, in no order."""
        keys = {key_of(target) for target in targets}
        if len(keys) == 1:
            return list(self._links.get(keys.pop(), lambda key: self._load_links([key])))
        return self._load_links(keys)

    def origin(self, link: Link) -> Symbol:
        by_key = self._by_key.get(link.path, lambda path: {key_of(s.id): s for s in self._symbols(path).values()})
        return by_key[link.origin]

    def readers(self, keys: set[int]) -> set[str]:
        """The paths whose `reads` hold any of the keys."""
        return {path for layer in self._layers for path in layer.readers(keys) if self._layer_of(path) is layer}

    def precise_digests(self) -> dict[str, str]:
        return {path: file.precise for path, file in self.files.items() if file.precise}

    def _layer_of(self, path: str) -> Layer | None:
        if path in self.changed:
            return self.changed[path]
        return self.snapshot if path in self.snapshot.files else None

    def _symbols(self, path: str) -> dict[str, Symbol]:
        layer = self._layer_of(path)
        return layer.symbols(path) if layer else {}

    def _load_links(self, keys: Collection[int]) -> list[Link]:
        changed = self.changed
        links = [link for link in self.snapshot.links_to(keys) if link.path not in changed]
        for overlay in self.overlays:
            links += [link for link in overlay.links_to(keys) if changed[link.path] is overlay]
        return links

    @staticmethod
    def _size(symbol: Symbol) -> tuple[bool, int, int]:
        """On a line that holds a class and its method, the method has the longer name."""
        return symbol.kind is SymbolKind.FILE, symbol.end_line - symbol.start_line, -len(symbol.qualified)


def layer_names(layers: Iterable[Layer]) -> list[str]:
    return [layer.name for layer in layers]
