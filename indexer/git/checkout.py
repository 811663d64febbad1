"""A user's repository on this machine. It is only ever read, and from its files where that saves starting git."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from .command import run_git
from .memory_branch import MEMORY_BRANCH
from .objects import GitObjects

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
