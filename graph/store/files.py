"""The store's files on disk: encoding, checksumming, locking and deleting them."""

from __future__ import annotations

import fcntl
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ...core.compression import compress, zstd
from ...core.limits import MIB

T = TypeVar("T")

SEAL = "seal"
"""The name of the file that holds a folder's checksums. It is written last."""

_PLAIN, _COMPRESSED = b"p", b"z"
# Below this many bytes, compressing costs more than it saves.
_WORTH_COMPRESSING = 512


class DamagedGraph(Exception):
    """Stored data is missing, corrupt or of another version. It is derived, so the cure is to index again."""


def pack(value: Any) -> bytes:
    """Encode a value for a file that a seal covers."""
    content = msgspec.msgpack.encode(value)
    return _PLAIN + content if len(content) < _WORTH_COMPRESSING else _COMPRESSED + compress(content)


def pack_checked(value: Any) -> bytes:
    """Encode a value with a checksum of its own, for a file that no seal covers."""
    return _COMPRESSED + compress(msgspec.msgpack.encode(value))


def unpack(stored: bytes, shape: type[T]) -> T:
    """Decode the result of `pack` or `pack_checked`, or raise `DamagedGraph`."""
    content = memoryview(stored)[1:]
    try:
        return msgspec.msgpack.decode(content if stored[:1] == _PLAIN else zstd.decompress(content), type=shape)
    except (zstd.ZstdError, ValueError, msgspec.MsgspecError) as error:
        raise DamagedGraph(str(error)) from error


def checksums(files: Iterable[Path]) -> bytes:
    """Return a line for each file, with its name, size and checksum."""
    lines = []
    for file in files:
        checksum = 0
        with file.open("rb") as stored:
            while block := stored.read(MIB):
                checksum = zlib.crc32(block, checksum)
            lines.append(f"{file.name} {stored.tell()} {checksum:08x}\n")
    return "".join(lines).encode()


def entries(folder: Path) -> list[Path]:
    """List a folder, which may be missing."""
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock a file or a folder against other threads and processes."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        # Closing alone would leave the lock held by a child that was forked meanwhile.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def delete_unless_locked(path: Path) -> None:
    """Delete what a crash left. A build that is still running holds its folder's lock."""
    with suppress(OSError), locked(path, wait=False):
        delete(path)
