"""What snapshots and overlays are made of, and what a view asks of either."""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b
from typing import Any, Protocol, TypeVar

import msgspec
from msgspec import Struct

from ..core.code import Edge, EdgeKind, FileGraph, FileRole, Pass, SkipReason, Symbol

T = TypeVar("T")

_MSGPACK, _JSON = b"m", b"j"


class Damaged(Exception):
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


class Link(Struct, frozen=True, gc=False):
    """An edge seen from its target. Its ends are keys, so that only those on the page asked for are ever loaded."""

    origin: int
    target: int
    path: str
    line: int
    column: int
    kind: EdgeKind
    certain: bool
    source: Pass


class Layer(Protocol):
    """Some files of a commit. It knows nothing of the layers above it, which may hide any of them."""

    name: str
    files: Mapping[str, FileInfo]

    def symbols(self, path: str) -> dict[str, Symbol]: ...

    def edges(self, path: str) -> list[Edge]: ...

    def file_graph(self, path: str) -> FileGraph: ...

    def named(self, name: str) -> Iterable[tuple[str, str]]:
        """The path and the qualified name of each symbol called `name`."""
        ...

    def names(self, shortest: int, longest: int) -> Iterable[str]: ...

    def links_to(self, targets: Collection[int]) -> Iterable[Link]: ...

    def readers(self, keys: Collection[int]) -> Iterable[str]: ...


def key_of(symbol: str) -> int:
    """A 64-bit hash of a symbol's id. Ten million ids hold a collision once in 370,000 times."""
    return int.from_bytes(blake2b(to_bytes(symbol), digest_size=8).digest(), signed=True)


def info_of(file: FileGraph) -> FileInfo:
    symbols = len(file.symbols) - any(symbol.id == file.path for symbol in file.symbols)
    about = (file.path, file.blob, file.language, file.role, file.skipped, file.problem, file.precise)
    return FileInfo(*about, symbols, len(file.edges))


def weight_of(file: FileInfo) -> int:
    """In records, which is how the size of a layer is judged."""
    return 1 + file.symbols + file.edges


def to_bytes(text: str) -> bytes:
    """A path that is not UTF-8 reaches us with lone surrogates, which SQLite refuses as text."""
    return text.encode(errors="surrogatepass")


def from_bytes(stored: bytes) -> str:
    return stored.decode(errors="surrogatepass")


def pack(value: Any) -> bytes:
    try:
        return _MSGPACK + zlib.compress(msgspec.msgpack.encode(value), 1)
    except UnicodeEncodeError:
        return _JSON + zlib.compress(json.dumps(msgspec.to_builtins(value)).encode(), 1)


def unpack(stored: bytes, shape: type[T]) -> T:
    try:
        content = zlib.decompress(memoryview(stored)[1:])
        if stored.startswith(_JSON):
            return msgspec.convert(json.loads(content), shape)
        return msgspec.msgpack.decode(content, type=shape)
    except (zlib.error, ValueError, msgspec.MsgspecError) as error:
        raise Damaged(str(error)) from error
