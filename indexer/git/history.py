"""A bounded stretch of a commit's history, and the commits by which a repository can be recognised."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .objects import GitObjects, parents_in

DEPTH = 10_000
_WITNESS_DEPTH = 1_000
_WINDOWS = (10, 100, 1_000, DEPTH)
_PER_WINDOW = 8


@dataclass(frozen=True)
class CommitSample:
    """The recent ancestors of a commit."""

    commits: Sequence[str] = ()
    """Newest first, by first parents: a project that was merged in as a subtree is not part of it."""
    is_shallow: bool = False
    """Whether the clone lacks the commits before these."""

    @property
    def witness(self) -> str:
        """A commit old enough to outlive rebases."""
        return self.commits[:_WITNESS_DEPTH][-1] if self.commits else ""

    def landmarks(self) -> list[str]:
        """Return a sample that overlapping histories share: both ends, and the lowest ids of growing stretches."""
        lowest = [commit for size in _WINDOWS for commit in sorted(self.commits[:size])[:_PER_WINDOW]]
        chosen = {*self.commits[:1], *lowest, *self.commits[-1:]}
        return [commit for commit in self.commits if commit in chosen]


def read_history(objects: GitObjects, commit: str, depth: int = DEPTH) -> CommitSample:
    """Return `commit` and its first parents, up to `depth` commits."""
    commits = objects.run("rev-list", "--first-parent", f"--max-count={depth}", commit, "--").decode().split()
    if len(commits) == depth:
        return CommitSample(commits)
    parents = parents_in(objects.run("cat-file", "commit", commits[-1]))
    return CommitSample([*commits, *parents[:1]], is_shallow=bool(parents))
