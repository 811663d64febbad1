"""A user's repository on this machine. It is only ever read, and from its files where that saves starting git."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...core.errors import InvalidInput
from .command import run_git
from .memory_branch import MEMORY_BRANCH
from .objects import GitObjects
from .urls import RemoteUrl, parse_url

COMMIT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_PLAIN_REF = re.compile(r"refs/heads(?:/\w[\w.+-]*)+")
_WITNESS_DEPTH = 1_000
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

    def remote(self) -> RemoteUrl | None:
        """`origin`, else the first remote. None also when its URL is of a kind that we do not fetch."""
        arguments = ["config", "--local", "--includes", "--null", "--get-regexp", r"^remote\..*\.url$"]
        rows = os.fsdecode(run_git(self.root, arguments, accept=(0, 1))).split("\0")[:-1]
        urls = [row.partition("\n")[2] for row in sorted(rows, key=lambda row: not row.startswith("remote.origin."))]
        if urls and urls[0]:
            with suppress(InvalidInput):
                return parse_url(urls[0] if ":" in urls[0] else os.path.join(self.main_folder, urls[0]))
        return None

    def mark(self) -> str:
        """Survives a move, but not a copy or a new `git init`: git writes this file once and never again."""
        stamp = file_stamp(f"{self.common_folder}/description")
        return f"{stamp[0]}:{stamp[1]}" if stamp else ""

    def witness(self) -> str:
        """A commit old enough to outlive rebases, found without walking a long history."""
        arguments = ["rev-list", "--first-parent", f"--max-count={_WITNESS_DEPTH}", "--ignore-missing", "HEAD", "--"]
        return run_git(self.root, arguments, accept=(0, 128)).decode().strip().rpartition("\n")[2]

    def holds_any(self, commits: list[str]) -> bool:
        found = self.objects.run("cat-file", "--batch-check=%(objecttype)", stdin="\n".join(commits).encode())
        return b"commit" in found.splitlines()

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
    return {ref: commit for commit, ref in re.findall(r"^(\w+) (refs/heads/\S+)$", read_text(path), re.MULTILINE)}
