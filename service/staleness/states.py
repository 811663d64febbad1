"""The states of a repository's anchors at one commit."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from ...anchors.model import Commit, State, Step
from ...indexer.git.objects import GitObjects
from ...indexer.pool import Pool
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE, Position, Review
from ...memory.db.database import Database
from ...memory.repositories.repositories import Repository
from .ancestry import Tree, in_history


@dataclass(frozen=True)
class Branch:
    """A branch whose anchors are followed, with the stores and processes that this takes."""

    database: Database
    pool: Pool
    repository: Repository
    objects: GitObjects
    facts: Path
    """The cache of what indexing has extracted, which spares parsing a file again."""
    name: str
    draft: str = ""
    """The mirror's commit of the caller's uncommitted edits, if there are any."""


@dataclass(frozen=True)
class AnchorStates:
    """The position of every anchor at `tree`: a branch's stored review, and what differs from it in memory."""

    branch: Branch
    tree: Tree
    review: Review | None
    """None when no branch of the repository was ever reviewed."""
    vouch: int = 0
    """The newest vouch that it takes into account."""
    differences: Mapping[int, Position] = field(default_factory=dict)
    new_steps: Mapping[int, Sequence[Step]] = field(default_factory=dict)

    def positions(self, anchors: Collection[int]) -> dict[int, Position]:
        """Return the anchors' positions, leaving out any that was added since `vouch` and written on other code."""
        found = {anchor: self.differences[anchor] for anchor in anchors if anchor in self.differences}
        if self.review and anchors:
            database, repository = self.branch.database, self.branch.repository.id
            found = anchor_store.absent(database, repository, self.review.branch, anchors) | found
            found |= anchor_store.sighted(database, set(anchors) - found.keys(), self.tree.blobs)
        return found

    def in_files(self, paths: Collection[str]) -> dict[int, Position]:
        """Return the anchors in `paths`, including gone or unsure ones last seen there."""
        anchors = anchor_store.anchors_at(self.branch.database, self.branch.repository.id, paths)
        anchors |= {anchor for anchor, position in self.differences.items() if position.last_place.path in paths}
        return {
            anchor: position
            for anchor, position in self.positions(anchors).items()
            if position.last_place.path in paths and position.state is not State.PENDING
        }

    def stale(self) -> dict[int, Position]:
        """Return the anchors that are changed, gone or unsure."""
        changed = anchor_store.sighted_as_changed(self.branch.database, self.branch.repository.id, self.tree.blobs)
        found = self.positions(changed | self.lost().keys() | self.differences.keys())
        return {anchor: position for anchor, position in found.items() if position.state in STALE}

    def lost(self) -> dict[int, str]:
        """Return the anchors that are gone or unsure, each with the commit at which it was last looked for."""
        database, repository = self.branch.database, self.branch.repository.id
        stored = anchor_store.lost(database, repository, self.review.branch) if self.review else {}
        return {anchor: commit for anchor, commit in stored.items() if anchor not in self.differences} | {
            anchor: position.commit for anchor, position in self.differences.items() if position.trail.lost
        }

    def steps(self, anchors: Iterable[int]) -> dict[int, list[Step]]:
        """Return what the commits of this history did to each anchor's code, oldest first."""
        anchors = list(anchors)
        stored = anchor_store.load_steps(self.branch.database, anchors)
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
    """Replace the step's commit, which only the mirror has and whose id would mean nothing to anyone."""
    return replace(step, commit=Commit("", at=datetime.now(UTC).isoformat(), subject="Uncommitted edits"))
