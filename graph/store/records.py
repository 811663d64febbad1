"""What snapshots and overlays are made of, and what a view asks of either."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, Protocol, TypeVar

import msgspec
import zstandard
from msgspec import Struct

from ...core.code import Edge, EdgeKind, FileGraph, FileRole, Pass, SkipReason, Symbol

T = TypeVar("T")

LISTED_LAST = frozenset({FileRole.VENDORED, FileRole.GENERATED})

_PLAIN, _COMPRESSED = b"p", b"z"
# Below this, compressing costs more than it saves.
_WORTH_COMPRESSING = 512


class DamagedGraph(Exception):
    """Stored data is missing, corrupt or of another version. It is derived, so the cure is to index again."""


class FileInfo(Struct, frozen=True, array_like=True, gc=False):
    """A `FileGraph` without its bulk."""

    path: str
    blob: str
    language: str
    role: FileRole
    skipped: SkipReason | None
    problem: str
    precise: str
    symbols: int
    """Not counting the file's own."""
    edges: int


class GraphTotals(Struct, frozen=True):
    """Of the files that were not skipped, but for `skipped`."""

    files: int = 0
    symbols: int = 0
    edges: int = 0
    skipped: int = 0
    languages: dict[str, int] = {}
    """How many files are in each, the commonest first."""

    def changed(self, gone: Iterable[FileInfo], come: Iterable[FileInfo]) -> GraphTotals:
        files, symbols, edges, skipped = self.files, self.symbols, self.edges, self.skipped
        languages = Counter(self.languages)
        for sign, group in ((-1, gone), (1, come)):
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
    """An edge seen from its target. Its origin is a number, so that only those on the page asked for are loaded."""

    target: str
    path: str
    line: int
    column: int
    origin: int
    """Its position among the symbols of `path`."""
    kind: EdgeKind
    certain: bool
    source: Pass
    pinned: bool
    copies: int = 1
    """More only in an answer that was asked to be thinned, where it stands for the like of it on later pages."""


class FileSymbols:
    __slots__ = ("by_id", "listed")

    def __init__(self, listed: list[Symbol]) -> None:
        self.listed = listed
        self.by_id = {symbol.id: symbol for symbol in listed}

    def __len__(self) -> int:
        return len(self.listed)


class FileEdges:
    __slots__ = ("by_origin", "listed")

    def __init__(self, listed: list[Edge]) -> None:
        self.listed = listed
        self.by_origin: dict[str, list[Edge]] = {}
        for edge in listed:
            self.by_origin.setdefault(edge.origin, []).append(edge)

    def __len__(self) -> int:
        return len(self.listed)


class Layer(Protocol):
    """Some files of a commit. It knows nothing of the layers above it, which may hide any of them."""

    name: str
    files: dict[str, FileInfo]
    removed: list[str]
    weight: int

    def symbols(self, path: str) -> FileSymbols: ...

    def edges(self, path: str) -> FileEdges: ...

    def file_graph(self, path: str) -> FileGraph: ...

    def named(self, name: str) -> Iterable[tuple[str, str]]:
        """The path and the qualified name of each symbol called `name`."""
        ...

    def names(self, shortest: int, longest: int, around: str = "") -> Iterable[str]: ...

    def edges_to(self, targets: Collection[str]) -> Iterable[IncomingEdge]: ...

    def readers(self, keys: Collection[int]) -> Iterable[str]: ...


def positions_of(file: FileGraph) -> dict[str, int]:
    return {symbol.id: position for position, symbol in enumerate(file.symbols)}


def info_of(file: FileGraph) -> FileInfo:
    symbols = len(file.symbols) - any(symbol.id == file.path for symbol in file.symbols)
    about = (file.path, file.blob, file.language, file.role, file.skipped, file.problem, file.precise)
    return FileInfo(*about, symbols, len(file.edges))


def weight_of(file: FileInfo) -> int:
    """In records, which is how the size of a layer is judged."""
    return 1 + file.symbols + file.edges


def pack(value: Any) -> bytes:
    content = msgspec.msgpack.encode(value)
    return _PLAIN + content if len(content) < _WORTH_COMPRESSING else _COMPRESSED + zstandard.compress(content, 1)


def unpack(stored: bytes, shape: type[T]) -> T:
    content = memoryview(stored)[1:]
    try:
        return msgspec.msgpack.decode(
            content if stored[:1] == _PLAIN else zstandard.ZstdDecompressor().decompressobj().decompress(content),
            type=shape,
        )
    except (zstandard.ZstdError, ValueError, msgspec.MsgspecError) as error:
        raise DamagedGraph(str(error)) from error


def pack_checked(value: Any) -> bytes:
    """Always compressed, with a checksum: no seal covers what this is used for."""
    return _COMPRESSED + zstandard.ZstdCompressor(1, write_checksum=True).compress(msgspec.msgpack.encode(value))
