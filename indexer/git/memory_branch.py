"""Recognises the branch to which `sync --git` writes notes. Rights to a repository's code must never open it."""

from __future__ import annotations

import re
from functools import lru_cache

from ...core.errors import NotFound
from .objects import GitObjects

MEMORY_BRANCH = "anchorline-memory"
SYNC_EMAIL = "anchorline@localhost"

# People may have committed by hand on top of the last sync.
_COMMITS_READ = 20
_NOTES_FILE = re.compile(rb"[^/]+/[0-9a-f]{12}\.(?:jsonl|erased)")


class MemoryBranch(NotFound):
    """The code that was asked for is that branch."""


def require_code_branch(branch: str) -> None:
    if branch == MEMORY_BRANCH:
        raise _refusal()


def require_code(objects: GitObjects, commit: str) -> str:
    """Returns `commit`, unless it is a commit of the memory branch."""
    if is_memory_commit(objects, commit):
        raise _refusal()
    return commit


@lru_cache(maxsize=4_096)
def is_memory_commit(objects: GitObjects, commit: str) -> bool:
    """Whether `commit` holds synced notes. It goes by the commit, since a tag or another branch can name it too."""
    names = (f"--decorate-refs=refs/{kind}/{MEMORY_BRANCH}" for kind in ("heads", "remotes/*"))
    options = ("--first-parent", f"--max-count={_COMMITS_READ}", "--no-show-signature", "--format=%ae %ce%x00%D")
    rows = [row.partition(b"\0") for row in objects.run("log", *options, *names, commit, "--").splitlines()]
    is_marked = any(SYNC_EMAIL.encode() in emails.split() or MEMORY_BRANCH.encode() in refs for emails, _, refs in rows)
    # One whose history was purged by hand has lost those marks, but is short.
    if not is_marked and len(rows) == _COMMITS_READ:
        return False
    paths = objects.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit).split(b"\0")[:-1]
    matches = [bool(_NOTES_FILE.fullmatch(path)) for path in paths]
    return any(matches) and (is_marked or all(matches))


def _refusal() -> MemoryBranch:
    return MemoryBranch(
        f"The branch {MEMORY_BRANCH} and its commits hold synced notes, and are never read as code.",
        "Use another branch.",
    )
