"""Tells a full disk from other failures. Git, SQLite and Kùzu each report it in their own way."""

from __future__ import annotations

import errno
import os
from contextlib import suppress

from .errors import DiskFull

_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PHRASES = (*map(os.strerror, _NUMBERS), "Out of diskspace", "database or disk is full")
# Less than SQLite needs to open a database.
_NO_ROOM_BYTES = 1 << 16


def says_disk_is_full(message: str) -> bool:
    return any(phrase in message for phrase in _PHRASES)


def has_no_room(folder: str | os.PathLike[str]) -> bool:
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


def keep_private(home: str) -> None:
    """Close to other users what this process writes from now on, and the code and logs that its home holds already."""
    os.umask(0o077)
    for name, mode in (("derived", 0o700), ("server.log", 0o600), ("hooks.log", 0o600)):
        with suppress(OSError):
            os.chmod(os.path.join(home, name), mode)
