"""Tells, without starting git, that a working tree has not changed.

The kernel queues an inotify event before the write that causes it returns. So an empty queue at the time of a query
proves that nothing was edited, with no thread and no delay. Where that proof cannot be had, the answer is "changed".
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import struct
import sys
import termios
from pathlib import Path

from .checkout import Checkout, file_stamp
from .checkout_edits import working_status

# From <sys/inotify.h>: MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF, MOVE_SELF.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_ONLY_FOLDER = 0x1000000 | 0x2000000
# ISDIR, Q_OVERFLOW, IGNORED, DELETE_SELF, MOVE_SELF: the set of folders may be another now.
_FOLDER_CHANGES = 0x40000000 | 0x4000 | 0x8000 | 0x400 | 0x800
_EVENT = struct.Struct("iIII")
# Writes to a network or a virtual machine's share can come from another kernel, which tells ours nothing.
_LOCAL_FILE_SYSTEMS = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


class Watch:
    def __init__(self, checkout: Checkout) -> None:
        self.paths: list[str] = []
        """Those that were uncommitted at the last `changed`."""
        self._checkout = checkout
        self._queue = -1
        self._stamps: object = None
        self._index: object = None
        self._unwatched: set[str] | None = None
        """The folders that were left out as ignored. None when the folders must be walked again."""
        user = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
        self._rules = (checkout.git_folder / "index", checkout.common_folder / "info/exclude", user / "git/ignore")
        if sys.platform == "linux" and _file_system(checkout.root) in _LOCAL_FILE_SYSTEMS:
            self._libc = ctypes.CDLL(None, use_errno=True)
            self._queue = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)

    def changed(self) -> bool:
        """Whether anything may have changed since the last call. Read the files after calling this, not before."""
        events = self._drain() if self._queue >= 0 else None
        # `git reset --soft` moves the head and touches nothing else.
        stamps = (self._checkout.head(), *map(file_stamp, self._rules))
        if events == [] and stamps == self._stamps:
            return False
        self._stamps = None
        if any(mask & _FOLDER_CHANGES for mask in events or ()):
            self._unwatched = None
        self.paths, ignored = working_status(self._checkout)
        if self._queue >= 0 and (self._unwatched is None or not self._unwatched <= ignored):
            self._watch_folders(ignored)
            self._unwatched = ignored
            self.paths, _ = working_status(self._checkout)
        self._stamps, self._index = stamps, stamps[1]
        return True

    def unseen(self) -> object:
        """None unless `changed` is likely to be true. It differs after each further change, and takes no event away."""
        if self._queue < 0 or self._stamps is None:
            return None
        try:
            waiting = fcntl.ioctl(self._queue, termios.FIONREAD, bytes(4))
        except (OSError, ValueError):  # Another thread has closed it.
            return None
        index = file_stamp(self._rules[0])
        return (waiting, index) if any(waiting) or index != self._index else None

    def close(self) -> None:
        if self._queue >= 0:
            os.close(self._queue)
            self._queue = -1

    def _drain(self) -> list[int]:
        events = []
        while True:
            try:
                data = os.read(self._queue, 1 << 20)
            except BlockingIOError:
                return events
            position = 0
            while position < len(data):
                _, mask, _, length = _EVENT.unpack_from(data, position)
                position += _EVENT.size + length
                if data[position - length : position].rstrip(b"\0") != b".git":
                    events.append(mask)

    def _watch_folders(self, ignored: set[str]) -> None:
        """Each folder is watched before it is listed, so a folder made meanwhile is either listed or reported."""
        root = str(self._checkout.root)
        left_out = {f"{root}/{folder}" for folder in ignored}
        waiting = [root]
        while waiting:
            folder = waiting.pop()
            failed = self._libc.inotify_add_watch(self._queue, os.fsencode(folder), _CHANGES | _ONLY_FOLDER) < 0
            if failed and ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                return self.close()
            try:
                with os.scandir(folder) as entries:
                    waiting += [
                        entry.path
                        for entry in entries
                        if entry.is_dir(follow_symlinks=False) and entry.name != ".git" and entry.path not in left_out
                    ]
            except OSError:
                continue
        return None


def _file_system(folder: Path) -> str:
    try:
        device = folder.stat().st_dev
        mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()]
    except OSError:
        return ""
    numbers = f"{os.major(device)}:{os.minor(device)}"
    same_device = [mount for mount in mounts if mount[2] == numbers]
    # Btrfs gives each subvolume a device number that the table does not show.
    above = sorted((mount for mount in mounts if folder.is_relative_to(_unescaped(mount[4]))), key=lambda m: len(m[4]))
    return next((mount[mount.index("-") + 1] for mount in (*same_device, *reversed(above))), "")


def _unescaped(mount_point: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), mount_point)
