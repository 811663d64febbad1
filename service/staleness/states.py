"""Where a repository's anchors are at one commit: a branch's stored review, and whatever differs from it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from ...anchors.model import Commit, State, Step, Version
from ...indexer.git.objects import GitObjects
from ...indexer.pool import Pool
from ...memory.anchors import positions
from ...memory.anchors.positions import STALE, Position, Review
from ...memory.db.database import Database
from ...memory.repositories.repositories import Repository
from .ancestry import Tree, in_history


@dataclass(frozen=True)
class Branch:
    """The branch whose anchors are worked on, and the means to do it."""

    database: Database
    pool: Pool
    repository: Repository
    objects: GitObjects
    facts: Path
    """What indexing has extracted, which spares parsing a file again."""
    name: str
    draft: str = ""
    """The mirror's commit of the caller's uncommitted edits, if there are any."""


@dataclass(frozen=True)
class AnchorStates:
    branch: Branch
    tree: Tree
    review: Review | None
    """None when no branch of the repository was ever reviewed."""
    vouch: int = 0
    """The newest vouch that it takes into account."""
    differences: Mapping[int, Position] = field(default_factory=dict)
    new_steps: Mapping[int, Sequence[Step]] = field(default_factory=dict)

    def positions(self, anchors: Collection[int]) -> dict[int, Position]:
        """Leaves out any anchor that is newer than this standing and was written on other code."""
        found = {anchor: self.differences[anchor] for anchor in anchors if anchor in self.differences}
        if self.review and anchors:
            database, repository = self.branch.database, self.branch.repository.id
            found = positions.absent(database, repository, self.review.branch, anchors) | found
            found |= positions.sighted(database, set(anchors) - found.keys(), self.tree.blobs)
        return found

    def in_files(self, paths: Collection[str]) -> dict[int, Position]:
        """With those that were last seen there, and are gone or unsure."""
        anchors = positions.anchors_at(self.branch.database, self.branch.repository.id, paths)
        anchors |= {anchor for anchor, position in self.differences.items() if position.last_place.path in paths}
        return {
            anchor: position
            for anchor, position in self.positions(anchors).items()
            if position.last_place.path in paths and position.state is not State.PENDING
        }

    def stale(self) -> dict[int, Position]:
        changed = positions.sighted_as_changed(self.branch.database, self.branch.repository.id, self.tree.blobs)
        found = self.positions(changed | self.lost().keys() | self.differences.keys())
        return {anchor: position for anchor, position in found.items() if position.state in STALE}

    def lost(self) -> dict[int, str]:
        """The anchors that are gone or unsure, each with the commit that it was last looked for at."""
        stored = (
            positions.lost(self.branch.database, self.branch.repository.id, self.review.branch) if self.review else {}
        )
        return {anchor: commit for anchor, commit in stored.items() if anchor not in self.differences} | {
            anchor: position.commit for anchor, position in self.differences.items() if position.trail.lost
        }

    def steps(self, anchors: Iterable[int]) -> dict[int, list[Step]]:
        """What the commits of this history did to each anchor's code, oldest first."""
        anchors = list(anchors)
        stored = positions.load_steps(self.branch.database, anchors)
        by_commit = {
            anchor: {step.commit.id: step for step in (*stored[anchor], *self.new_steps.get(anchor, ()))}
            for anchor in anchors
        }
        commits = {commit for steps in by_commit.values() for commit in steps}
        here = in_history(self.branch.objects, commits, self.tree.commit)
        return {
            anchor: [_as_uncommitted(steps[c]) if c == self.branch.draft else steps[c] for c in steps if c in here]
            for anchor, steps in by_commit.items()
        }


def _as_uncommitted(step: Step) -> Step:
    """The id of a commit that only the mirror has would mean nothing to anyone."""
    return msgspec.structs.replace(
        step, commit=Commit("", at=datetime.now(UTC).isoformat(), subject="Uncommitted edits")
    )


class Comparison:
    """A cache entry: whether a version differs from its code in some blob. Its length is that of the version's text."""

    def __init__(self, key: tuple[Version, str]) -> None:
        self.changed: bool | None = None
        self._size = len(key[0].before) + len(key[0].source) + len(key[0].after)

    def __len__(self) -> int:
        return self._size
