"""Telling a full disk from other failures. Git, SQLite and Kùzu each report it in their own way."""

from __future__ import annotations

import errno
import os

from .errors import DiskFull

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
