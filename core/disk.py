"""Replacing a file whole, and telling a full disk from other failures, which git, SQLite and Kùzu word differently."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import DiskFull, InvalidInput

_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PHRASES = (*map(os.strerror, _NUMBERS), "Out of diskspace", "database or disk is full")
# Less than SQLite needs to open a database.
_NO_ROOM_BYTES = 1 << 16


def says_disk_is_full(message: str) -> bool:
    return any(phrase in message for phrase in _PHRASES)


def has_no_room(folder: str | os.PathLike[str]) -> bool:
    """Return whether the file system that holds `folder` is practically full."""
    try:
        status = os.statvfs(folder)
    except OSError:
        return False
    return status.f_blocks > 0 and status.f_bavail * status.f_frsize < _NO_ROOM_BYTES


def disk_full() -> DiskFull:
    return DiskFull(
        "The disk that holds Anchorline's home is full.",
        "Free some space, and run the command again. The folder derived/ in the home can be deleted.",
    )


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole. Only its owner can read it."""
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    if not path.parent.is_dir():
        raise InvalidInput(f"There is no folder {path.parent}.")
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
