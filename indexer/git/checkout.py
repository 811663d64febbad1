"""A user's repository on this machine, and its present state.

It is only ever read, and where possible from its files, so that a warm question starts no git.
"""

from __future__ import annotations

import fcntl
import os
import re
import termios
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...core.errors import GitError
from . import inotify
from .command import borrowing_from, config_environment, run_git
from .object_files import is_partial_clone
from .objects import MEMORY_BRANCH, CheckoutObjects, GitObjects, TreeEntry
from .promisors import Promisors

COMMIT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_PLAIN_REF = re.compile(r"refs/(?:heads|remotes)(?:/\w[\w.+-]*)+")
_REFTABLE_HEAD = "ref: refs/heads/.invalid"
# How many fields come before the path in each kind of row of `git status --porcelain=v2`.
_STATUS_FIELDS = {"1": 8, "u": 10, "?": 1, "!": 1}
_SMALL_BYTES = 4_096


Uncommitted = dict[str, TreeEntry | None]
"""Uncommitted paths, each with its entry in git's index if git sees no further change in the working tree."""


class Head(NamedTuple):
    """What a checkout's `HEAD` points at."""

    branch: str
    """The current branch, or an empty string when detached."""
    commit: str | None
    """The current commit, or None before the first."""


@dataclass(frozen=True)
class Checkout:
    """The folders of a repository on this machine, and its refs."""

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
        return CheckoutObjects(self.root)

    @property
    def main_folder(self) -> Path:
        """The root of the main worktree, which is the same for all worktrees of one repository."""
        if self.common_folder == self.git_folder:
            return self.root
        return self.common_folder.parent if self.common_folder.name == ".git" else self.common_folder

    def head(self) -> Head:
        text = read_text(f"{self.git_folder}/HEAD")
        if text == _REFTABLE_HEAD:
            return _reftable_head(self, self.reftables())
        if COMMIT_ID.fullmatch(text):
            return Head("", text)
        ref = text.removeprefix("ref: ")
        if not _PLAIN_REF.fullmatch(ref):
            return _asked_head(self)
        return Head(ref.removeprefix("refs/heads/"), self._read_ref(ref) or self.objects.find_commit("HEAD"))

    def reftables(self) -> tuple[str, ...]:
        """Return the names of its reftables, which change with any ref. There are none if its refs are files."""
        folders = dict.fromkeys((self.common_folder, self.git_folder))
        return tuple(name for folder in folders for name in read_text(f"{folder}/reftable/tables.list").split())

    def branch_commit(self, branch: str) -> str | None:
        """Return the commit of a local or remote-tracking branch, or None."""
        if not is_branch_name(branch):
            return None
        return (
            self._read_ref(f"refs/heads/{branch}")
            or self.objects.find_commit(f"refs/heads/{branch}")
            or self.objects.find_commit(f"refs/remotes/origin/{branch}")
            or self.objects.find_commit(f"refs/remotes/{branch}")
        )

    def left_at(self, branch: str) -> str | None:
        """Return the commit at which this checkout last left `branch`, which may since have been deleted."""
        arguments = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"]
        log = run_git(self.root, arguments, accept=(0, 128)).decode(errors="replace")
        # The entry below a move is the one before it.
        found = re.search(rf"^\w+ checkout: moving from {re.escape(branch)} to .*\n(\w+) ", log, re.MULTILINE)
        return found[1] if found else None

    def branches(self) -> list[str]:
        """Return the names of the local and remote-tracking branches of code."""
        listing = self.objects.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads", "refs/remotes")
        names = listing.decode(errors="replace").splitlines()
        return [name for name in names if name.rpartition("/")[2] != MEMORY_BRANCH]

    def tracking_commit(self, remote: str, branch: str) -> str | None:
        """Return where the remote's branch was at the last fetch. A repeated call starts no git."""
        return self._read_ref(f"refs/remotes/{remote}/{branch}")

    def mark(self) -> str:
        """Return a token for this very clone, which survives a move but not a copy or a new `git init`.

        It comes from a file that git writes once and never again.
        """
        stamp = file_stamp(f"{self.common_folder}/description")
        return f"{stamp[0]}:{stamp[1]}" if stamp else ""

    def _read_ref(self, ref: str) -> str | None:
        if not _PLAIN_REF.fullmatch(ref):
            return None
        if tables := self.reftables():
            return _reftable_ref(self, ref, tables)
        packed = f"{self.common_folder}/packed-refs"
        text = read_text(f"{self.common_folder}/{ref}") or _packed_branches(packed, file_stamp(packed)).get(ref, "")
        return text if COMMIT_ID.fullmatch(text) else None


def find_checkout(path: str | Path) -> Checkout | None:
    """Return the repository around `path`, found as git finds it."""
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
    """Return the repository whose root is exactly `folder`, never one above it."""
    checkout = find_checkout(folder)
    return checkout if checkout and str(checkout.root) == folder else None


def is_branch_name(text: str) -> bool:
    """Return False for a revision such as `main~2`, which git would resolve where a branch is asked for."""
    return not re.search(r"[~^:]|@\{|\.\.", text)


def file_stamp(path: Path | str) -> tuple[int, int, int] | None:
    """Return a value that changes whenever the file is written or replaced, or None if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def read_text(path: Path | str) -> str:
    """Return the stripped text of one of git's small files, or an empty string if it is missing."""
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


def inspect_tree(
    checkout: Checkout, *arguments: str, index_file: str = "", stdin: bytes = b"", mirror: GitObjects | None = None
) -> list[str]:
    """Run git on the working tree, with none of the checkout's own programs, and return its NUL-separated rows.

    What git needs and a partial clone lacks, such as a `.gitignore` outside the sparse set, comes from `mirror`.
    """
    filters = run_git(checkout.root, ["config", "--null", "--name-only", "--get-regexp", r"^filter\."], accept=(0, 1))
    config = dict.fromkeys(os.fsdecode(filters).split("\0")[:-1], "") | {"core.fsmonitor": "false"}
    environment = config_environment(config.items())
    if index_file:
        environment["GIT_INDEX_FILE"] = index_file

    def rows(*command: str) -> list[str]:
        return os.fsdecode(run_git(checkout.root, command, stdin=stdin, environment=environment)).split("\0")[:-1]

    if not (mirror and is_partial_clone(checkout.common_folder)):
        return rows(*arguments)
    # Some versions of git pass over a `.gitignore` that they lack, and list its files as untracked.
    with suppress(GitError):
        found = rows(*arguments)
        if not (_is_sparse(checkout) and any(row.startswith("? ") for row in found)):
            return found
    environment |= borrowing_from(mirror.folder)
    if mirror.is_partial:
        _prefetch_for_inspection(checkout, mirror, rows)
    return rows(*arguments)


def _prefetch_for_inspection(checkout: Checkout, mirror: GitObjects, rows: Callable[..., list[str]]) -> None:
    """Get the head's trees, and the rules that a sparse checkout leaves out of folders that it has all the same."""
    if head := checkout.head().commit:
        mirror.prefetch([head])
        Promisors(mirror.folder).fetch_trees([head])
    if _is_sparse(checkout):
        listing = rows("ls-files", "-t", "--stage", "-z", "--", ":(glob)**/.gitignore", ":(glob)**/.gitattributes")
        left_out = (row.partition("\t") for row in listing if row.startswith("S "))
        mirror.prefetch(about.split()[2] for about, _, path in left_out if (checkout.root / path).parent.is_dir())


def _is_sparse(checkout: Checkout) -> bool:
    return os.path.exists(f"{checkout.git_folder}/info/sparse-checkout")


class TreeWatcher:
    """A working tree's uncommitted paths. Where inotify works, git is asked again only after a change."""

    def __init__(self, checkout: Checkout, mirror: GitObjects | None = None) -> None:
        self._mirror = mirror
        self.paths: Uncommitted = {}
        """The paths that were uncommitted at the last call of `changed`."""
        self._checkout = checkout
        self._queue = inotify.open_queue(checkout.root)
        self._stamps: object = None
        self._index: object = None
        self._unwatched: set[str] | None = None
        """The folders that were left out as ignored. None when the folders must be walked again."""
        self._folders: dict[int, str] = {}
        """The folder of each watch."""
        self._touched: set[str] | None = None
        self._git_files = (checkout.git_folder / "index", checkout.common_folder / "info/exclude", _user_file("ignore"))

    def changed(self) -> bool:
        """Update `paths`, and return whether anything may have changed since the last call. Read the files after it."""
        events = self._drain() if self._queue >= 0 else None
        # `git reset --soft` moves the head and touches nothing else.
        stamps = (self._checkout.head(), *map(file_stamp, self._git_files))
        if events == [] and stamps == self._stamps:
            return False
        self._stamps = None
        if any(mask & inotify.FOLDER_CHANGES for _, mask in events or ()):
            self._unwatched = self._touched = None
        if events is None:
            self._touched = None
        elif self._touched is not None:
            self._touched.update(self._folders.get(watch, "") for watch, _ in events)
        self.paths, ignored = working_status(self._checkout, self._mirror)
        if self._queue >= 0 and (self._unwatched is None or not self._unwatched <= ignored):
            if not inotify.watch_tree(self._queue, self._checkout.root, ignored, self._folders):
                self.close()
            self._unwatched = ignored
            self.paths, _ = working_status(self._checkout, self._mirror)
        self._stamps, self._index = stamps, stamps[1]
        return True

    def take_touched(self) -> set[str] | None:
        """Return the folders in which `changed` saw a write since the last call, or None if it could be any."""
        touched, self._touched = self._touched, set()
        return touched

    def unseen(self) -> object:
        """Return a token for the changes that `changed` has yet to see, or None if there seem to be none.

        The token differs after each further change. No event is taken from the queue.
        """
        if self._queue < 0 or self._stamps is None:
            return None
        try:
            waiting = fcntl.ioctl(self._queue, termios.FIONREAD, bytes(4))
        except (OSError, ValueError):  # Another thread has closed it.
            return None
        index = file_stamp(self._git_files[0])
        return (waiting, index) if any(waiting) or index != self._index else None

    def close(self) -> None:
        if self._queue >= 0:
            os.close(self._queue)
            self._queue = -1

    def _drain(self) -> list[tuple[int, int]]:
        events: list[tuple[int, int]] = []
        with suppress(BlockingIOError):
            while data := os.read(self._queue, 1 << 20):
                events += inotify.events_in(data)
        return events


class UserName:
    """Git's `user.name` in a checkout. Git is asked again only when one of its settings files has changed."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._known: tuple[list[str], object, str] = ([], None, "")
        """The settings files that git named, the stamps of all files before it was asked, and its answer."""

    def get(self) -> str:
        files, before, name = self._known
        if (stamps := self._stamps(files)) != before:
            files, name = self._read()
            self._known = (files, stamps, name)
        return name

    def _stamps(self, named: list[str]) -> object:
        checkout = self._checkout
        files = [
            os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
            os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
            _user_file("config"),
            f"{checkout.common_folder}/config",
            f"{checkout.git_folder}/config.worktree",
        ]
        # A file may be included only on some branches.
        head = read_text(f"{checkout.git_folder}/HEAD"), checkout.reftables()
        return head, {file: file_stamp(file) for file in files + named}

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


def _checkout(root: str, git_folder: str) -> Checkout | None:
    if not os.path.isfile(f"{git_folder}/HEAD"):
        return None
    if git_folder != f"{root}/.git" or os.path.islink(git_folder):
        git_folder = os.path.realpath(git_folder)
    common = read_text(f"{git_folder}/commondir")
    common_folder = os.path.realpath(os.path.join(git_folder, common)) if common else git_folder
    is_complete = os.path.isdir(f"{common_folder}/objects") and os.path.isdir(f"{common_folder}/refs")
    return _shared_checkout(root, git_folder, common_folder) if is_complete else None


@lru_cache(maxsize=64)
def _shared_checkout(*folders: str) -> Checkout:
    return Checkout(*map(Path, folders))


def _asked_head(checkout: Checkout) -> Head:
    ref = run_git(checkout.root, ["symbolic-ref", "--quiet", "HEAD"], accept=(0, 1)).decode(errors="replace")
    return Head(ref.strip().removeprefix("refs/heads/"), checkout.objects.find_commit("HEAD"))


@lru_cache(maxsize=64)
def _reftable_head(checkout: Checkout, tables: tuple[str, ...]) -> Head:
    """Return the head of a repository whose refs only git can read. `tables` only keys the cache."""
    return _asked_head(checkout)


@lru_cache(maxsize=256)
def _reftable_ref(checkout: Checkout, ref: str, tables: tuple[str, ...]) -> str | None:
    return checkout.objects.find_commit(ref)


@lru_cache(maxsize=32)
def _packed_branches(path: str, stamp: object) -> dict[str, str]:
    """Return the commit of each branch in a `packed-refs` file. `stamp` only keys the cache."""
    rows = re.findall(r"^(\w+) (refs/(?:heads|remotes)/\S+)$", read_text(path), re.MULTILINE)
    return {ref: commit for commit, ref in rows}


def working_status(checkout: Checkout, mirror: GitObjects | None = None) -> tuple[Uncommitted, set[str]]:
    """Return the paths that are modified, deleted or new, staged or not, and the folders that git ignores."""
    options = ("-uall", "--ignored=matching", "--no-renames", "--ignore-submodules=all")
    paths: Uncommitted = {}
    ignored = set()
    # After `git clone --no-checkout`, git takes every file for deleted.
    has_index = os.path.exists(f"{checkout.git_folder}/index")
    for row in inspect_tree(checkout, "status", "--porcelain=v2", "-z", *options, mirror=mirror):
        if row[0] not in _STATUS_FIELDS or (row[0] == "1" and not has_index):
            continue
        *fields, path = row.split(" ", _STATUS_FIELDS[row[0]])
        if row[0] == "!":
            ignored.add(path)
        elif not path.endswith("/"):  # That is another repository.
            is_staged = row[0] == "1" and fields[1] in ("A.", "M.", "T.")
            paths[path] = TreeEntry(fields[4], fields[7]) if is_staged else None
    return dict(sorted(paths.items())), {path[:-1] for path in ignored if path.endswith("/")}


def _user_file(name: str) -> str:
    return f"{os.environ.get('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git/{name}"
