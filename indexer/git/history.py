"""Reads a bounded stretch of a commit's history, and picks the commits by which it can be recognised."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .objects import GitObjects

DEPTH = 10_000
_WITNESS_DEPTH = 1_000
_WINDOWS = (10, 100, 1_000, DEPTH)
_PER_WINDOW = 8


@dataclass(frozen=True)
class History:
    commits: Sequence[str] = ()
    """Newest first, by first parents: a project that was merged in as a subtree is not part of it."""
    is_shallow: bool = False
    """Whether the clone lacks the commits before these."""

    @property
    def witness(self) -> str:
        """A commit old enough to outlive rebases."""
        return self.commits[:_WITNESS_DEPTH][-1] if self.commits else ""

    def landmarks(self) -> list[str]:
        """Both ends, and the lowest ids of ever longer stretches, which overlapping histories pick alike."""
        lowest = [commit for size in _WINDOWS for commit in sorted(self.commits[:size])[:_PER_WINDOW]]
        chosen = {*self.commits[:1], *lowest, *self.commits[-1:]}
        return [commit for commit in self.commits if commit in chosen]


def read_history(objects: GitObjects, commit: str, depth: int = DEPTH) -> History:
    commits = objects.run("rev-list", "--first-parent", f"--max-count={depth}", commit, "--").decode().split()
    if len(commits) == depth:
        return History(commits)
    # The last commit of a shallow clone still names its parents.
    header = objects.run("cat-file", "commit", commits[-1]).partition(b"\n\n")[0].splitlines()
    parents = [line.removeprefix(b"parent ").decode() for line in header if line.startswith(b"parent ")]
    return History([*commits, *parents[:1]], is_shallow=bool(parents))
