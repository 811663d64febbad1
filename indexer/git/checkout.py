"""A user's repository on this machine. It is only ever read, and from its files where that saves starting git."""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import re
import struct
import sys
import termios
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .command import run_git
from .objects import MEMORY_BRANCH, GitObjects
from .remotes import config_environment

COMMIT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_PLAIN_REF = re.compile(r"refs/(?:heads|remotes)(?:/\w[\w.+-]*)+")
_SMALL_BYTES = 4_096


class Head(NamedTuple):
    branch: str
    """Empty when detached."""
    commit: str | None
    """None before the first commit."""


@dataclass(frozen=True)
class Checkout:
    root: Path
    """The top of the working tree; the git folder of a bare repository."""
    git_folder: Path
    common_folder: Path
    """Where objects and branches are. It differs from `git_folder` in a linked worktree."""

    @property
    def bare(self) -> bool:
        return self.root == self.git_folder

    @property
    def objects(self) -> GitObjects:
        return GitObjects(self.root)

    @property
    def main_folder(self) -> Path:
        """The same for all worktrees of one repository."""
        if self.common_folder == self.git_folder:
            return self.root
        return self.common_folder.parent if self.common_folder.name == ".git" else self.common_folder

    def head(self) -> Head:
        text = read_text(f"{self.git_folder}/HEAD")
        if COMMIT_ID.fullmatch(text):
            return Head("", text)
        ref = text.removeprefix("ref: ")
        if not _PLAIN_REF.fullmatch(ref):
            ref = run_git(self.root, ["symbolic-ref", "--quiet", "HEAD"], accept=(0, 1)).decode(errors="replace")
        return Head(ref.strip().removeprefix("refs/heads/"), self._read_ref(ref) or self.objects.find_commit("HEAD"))

    def branch_commit(self, branch: str) -> str | None:
        """A branch that exists only on the remote counts too."""
        if not is_branch_name(branch):
            return None
        return (
            self._read_ref(f"refs/heads/{branch}")
            or self.objects.find_commit(f"refs/heads/{branch}")
            or self.objects.find_commit(f"refs/remotes/origin/{branch}")
            or self.objects.find_commit(f"refs/remotes/{branch}")
        )

    def branches(self) -> list[str]:
        listing = self.objects.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes")
        names = listing.decode(errors="replace").splitlines()
        return [name for name in names if name.rpartition("/")[2] != MEMORY_BRANCH]

    def tracking_commit(self, remote: str, branch: str) -> str | None:
        """Where the remote's branch was at the last fetch. It starts no git."""
        return self._read_ref(f"refs/remotes/{remote}/{branch}")

    def mark(self) -> str:
        """Survives a move, but not a copy or a new `git init`: git writes this file once and never again."""
        stamp = file_stamp(f"{self.common_folder}/description")
        return f"{stamp[0]}:{stamp[1]}" if stamp else ""

    def _read_ref(self, ref: str) -> str | None:
        if not _PLAIN_REF.fullmatch(ref):
            return None
        packed = f"{self.common_folder}/packed-refs"
        text = read_text(f"{self.common_folder}/{ref}") or _packed_branches(packed, file_stamp(packed)).get(ref, "")
        return text if COMMIT_ID.fullmatch(text) else None


def find_checkout(path: str | Path) -> Checkout | None:
    """The repository around `path`, found as git finds it."""
    # Every query comes through here, so it does without pathlib, which would take most of the time.
    folder, below = os.path.realpath(path), ""
    while folder != below:
        link = read_text(f"{folder}/.git")
        git_folder = os.path.join(folder, link.removeprefix("gitdir: ") if link else ".git")
        if found := _checkout(folder, git_folder) or (not folder.endswith("/.git") and _checkout(folder, folder)):
            return found
        folder, below = os.path.dirname(folder), folder
    return None


def checkout_at(folder: str) -> Checkout | None:
    """The repository whose root is `folder`: a path that is no repository must not stand for one above it."""
    checkout = find_checkout(folder)
    return checkout if checkout and str(checkout.root) == folder else None


def is_branch_name(text: str) -> bool:
    """False for a revision such as `main~2`, which git would resolve where a branch is asked for."""
    return not re.search(r"[~^:]|@\{|\.\.", text)


def file_stamp(path: Path | str) -> tuple[int, int, int] | None:
    """Changes whenever the file is written or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _checkout(root: str, git_folder: str) -> Checkout | None:
    if not os.path.isfile(f"{git_folder}/HEAD"):
        return None
    if git_folder != f"{root}/.git" or os.path.islink(git_folder):
        git_folder = os.path.realpath(git_folder)
    common = read_text(f"{git_folder}/commondir")
    common_folder = os.path.realpath(os.path.join(git_folder, common)) if common else git_folder
    whole = os.path.isdir(f"{common_folder}/objects") and os.path.isdir(f"{common_folder}/refs")
    return _checkout_at(root, git_folder, common_folder) if whole else None


@lru_cache(maxsize=64)
def _checkout_at(*folders: str) -> Checkout:
    return Checkout(*map(Path, folders))


def read_text(path: Path | str) -> str:
    """One of git's small files; empty when it is not there."""
    # A query reads ten of these, and `open` makes five more system calls for each.
    try:
        file = os.open(path, os.O_RDONLY)
        try:
            content = os.read(file, _SMALL_BYTES)
            if len(content) == _SMALL_BYTES:
                content += os.read(file, os.fstat(file).st_size)
        finally:
            os.close(file)
    except OSError:
        return ""
    return os.fsdecode(content).strip()


@lru_cache(maxsize=32)
def _packed_branches(path: str, stamp: object) -> dict[str, str]:
    rows = re.findall(r"^(\w+) (refs/(?:heads|remotes)/\S+)$", read_text(path), re.MULTILINE)
    return {ref: commit for commit, ref in rows}


# From <sys/inotify.h>: MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF, MOVE_SELF.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_ONLY_FOLDER = 0x1000000 | 0x2000000
# ISDIR, Q_OVERFLOW, IGNORED, DELETE_SELF, MOVE_SELF: the set of folders may be another now.
_FOLDER_CHANGES = 0x40000000 | 0x4000 | 0x8000 | 0x400 | 0x800
_EVENT = struct.Struct("iIII")
# Writes to a network or a virtual machine's share can come from another kernel, which tells ours nothing.
_LOCAL_FILE_SYSTEMS = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


def working_status(checkout: Checkout) -> tuple[list[str], set[str]]:
    """The paths that are modified, deleted or new, staged or not; and the folders that git ignores."""
    options = ("-uall", "--ignored=matching", "--no-renames", "--ignore-submodules=all")
    rows = inspect_tree(checkout, "status", "--porcelain", "-z", *options)
    # A path that ends in a slash is an ignored folder or another repository.
    paths = {row[3:] for row in rows if not row.endswith("/") and not row.startswith("!!")}
    return sorted(paths), {row[3:-1] for row in rows if row.endswith("/") and row.startswith("!!")}


def inspect_tree(checkout: Checkout, *arguments: str, index_file: str = "") -> list[str]:
    """Runs a git command that looks at the working tree, and none of the programs that the checkout configures."""
    filters = run_git(checkout.root, ["config", "--null", "--name-only", "--get-regexp", r"^filter\."], accept=(0, 1))
    config = dict.fromkeys(os.fsdecode(filters).split("\0")[:-1], "") | {"core.fsmonitor": "false"}
    environment: Mapping[str, str] = {
        **config_environment(config),
        **({"GIT_INDEX_FILE": index_file} if index_file else {}),
        "GIT_ALLOW_PROTOCOL": "none",
    }
    return os.fsdecode(run_git(checkout.root, arguments, environment=environment)).split("\0")[:-1]


class TreeWatcher:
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


class UserName:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._known: tuple[list[str], object, str] = ([], None, "")
        """The files that git named, how all files stood before it was asked, and its answer."""

    def get(self) -> str:
        files, before, name = self._known
        if (stamps := self._stamps(files)) != before:
            files, name = self._read()
            self._known = (files, stamps, name)
        return name

    def _stamps(self, named: list[str]) -> object:
        checkout, given = self._checkout, os.environ.get
        files = [
            given("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
            given("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
            f"{given('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git/config",
            f"{checkout.common_folder}/config",
            f"{checkout.git_folder}/config.worktree",
        ]
        # A file may be included only on some branches.
        return read_text(f"{checkout.git_folder}/HEAD"), {file: file_stamp(file) for file in files + named}

    def _read(self) -> tuple[list[str], str]:
        root, files, name = self._checkout.root, set(), ""
        rows = run_git(root, ["config", "--list", "--show-origin", "--null"]).split(b"\0")
        for origin, entry in zip(rows[::2], rows[1::2], strict=False):
            key, _, value = entry.partition(b"\n")
            if key == b"user.name":
                name = value.decode(errors="replace")
            file = os.path.join(root, os.fsdecode(origin.removeprefix(b"file:")))
            files.add(file)
            if key.startswith(b"include") and key.endswith(b".path"):  # It may be empty, or not there yet.
                files.add(os.path.join(os.path.dirname(file), os.path.expanduser(os.fsdecode(value))))
        return sorted(files), name
