"""Linux's inotify, as far as watching a working tree needs it."""

from __future__ import annotations

import ctypes
import errno
import os
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

# From <sys/inotify.h>: MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF, MOVE_SELF.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_ONLY_FOLDER = 0x1000000 | 0x2000000
FOLDER_CHANGES = 0x40000000 | 0x4000 | 0x8000 | 0x400 | 0x800
"""The events after which the set of folders may differ: ISDIR, Q_OVERFLOW, IGNORED, DELETE_SELF and MOVE_SELF."""
_EVENT = struct.Struct("iIII")
# Writes to a network or a virtual machine's share can come from another kernel, which tells ours nothing.
_LOCAL_FILE_SYSTEMS = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_libc = ctypes.CDLL(None, use_errno=True)


def open_queue(root: Path) -> int:
    """Return the descriptor of a new non-blocking event queue, or -1 if inotify would miss changes under `root`."""
    if sys.platform == "linux" and _file_system(root) in _LOCAL_FILE_SYSTEMS:
        return _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    return -1


def watch_tree(queue: int, root: Path, ignored: set[str], folders: dict[int, str]) -> bool:
    """Watch every folder under `root` but `.git` and the `ignored`. Return False if the kernel refuses a watch.

    `folders` is given the folder of each watch.
    """
    folders.clear()
    left_out = {f"{root}/{folder}" for folder in ignored}
    waiting = [str(root)]
    while waiting:
        folder = waiting.pop()
        # Watching comes before listing, so a folder that is made meanwhile is either listed or reported.
        watch = _libc.inotify_add_watch(queue, os.fsencode(folder), _CHANGES | _ONLY_FOLDER)
        folders[watch] = folder
        if watch < 0 and ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
            return False
        try:
            with os.scandir(folder) as entries:
                waiting += [
                    entry.path
                    for entry in entries
                    if entry.is_dir(follow_symlinks=False) and entry.name != ".git" and entry.path not in left_out
                ]
        except OSError:
            continue
    return True


def events_in(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the watch and the mask of each event in what was read from a queue, except those about `.git`."""
    position = 0
    while position < len(data):
        watch, mask, _, length = _EVENT.unpack_from(data, position)
        position += _EVENT.size + length
        if data[position - length : position].rstrip(b"\0") != b".git":
            yield watch, mask


def _file_system(folder: Path) -> str:
    """Return the type of the file system that holds `folder`, or an empty string."""
    try:
        device = folder.stat().st_dev
        mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()]
    except OSError:
        return ""
    numbers = f"{os.major(device)}:{os.minor(device)}"
    same_device = [mount for mount in mounts if mount[2] == numbers]
    # Btrfs gives each subvolume a device number that the table does not show.
    above = sorted(
        (mount for mount in mounts if folder.is_relative_to(_unescaped(mount[4]))), key=lambda mount: len(mount[4])
    )
    return next((mount[mount.index("-") + 1] for mount in (*same_device, *reversed(above))), "")


def _unescaped(mount_point: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), mount_point)
