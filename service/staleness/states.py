"""The states of a repository's anchors at one commit."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from ...anchors.model import Commit, State, Step
from ...anchors.parts.folders import covers, with_folders
from ...core import limits
from ...graph.store.view import GraphView
from ...indexer.git.objects import GitObjects
from ...indexer.pool import Pool
from ...memory.anchors import anchor_store, context_store
from ...memory.anchors.anchor_store import STALE, Position, Review
from ...memory.anchors.context_store import ContextReview, ContextVerdict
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
    graph_at: Callable[[str], GraphView]
    """Returns a commit's graph, building it if need be."""
    name: str
    draft: str = ""
    """The mirror's commit of the caller's uncommitted edits, if there are any."""


@dataclass(frozen=True)
class Contexts:
    """How far the anchors' dependencies have been compared, and what differs in memory from the stored review."""

    reached: ContextReview = field(default_factory=ContextReview)
    verdicts: Mapping[int, ContextVerdict] = field(default_factory=dict)
    names: Mapping[int, set[tuple[str, str]]] = field(default_factory=dict)
    """The names that each anchor was found to depend on, which the stored index may lack."""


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
    contexts: Contexts = field(default_factory=Contexts)

    def positions(self, anchors: Collection[int]) -> dict[int, Position]:
        """Return the anchors' positions, leaving out any that was added since `vouch` and written on other code."""
        return self._in_context(self.followed(anchors))

    def followed(self, anchors: Collection[int]) -> dict[int, Position]:
        """Return what `positions` does, with verdicts on the anchored code alone."""
        found = {anchor: self.differences[anchor] for anchor in anchors if anchor in self.differences}
        if self.review and anchors:
            database, repository = self.branch.database, self.branch.repository.id
            found = anchor_store.absent(database, repository, self.review.branch, anchors) | found
            found |= anchor_store.sighted(database, set(anchors) - found.keys(), self.tree.blobs)
        return found

    def in_files(self, paths: Collection[str]) -> dict[int, Position]:
        """Return the anchors in `paths`, including gone or unsure ones last seen there, and those on their folders."""
        return {
            anchor: position
            for anchor, position in self._in_context(self.followed_in(with_folders(paths))).items()
            if position.state is not State.PENDING
            if position.last_place.path in paths or any(covers(position.last_place, path) for path in paths)
        }

    def in_folder(self, folder: str) -> dict[int, Position]:
        """Return the anchors on a folder and at any depth in it, including gone or unsure ones last seen there."""
        anchors = anchor_store.anchors_under(self.branch.database, self.branch.repository.id, folder)
        return {
            anchor: position
            for anchor, position in self.positions(anchors | self.differences.keys()).items()
            if position.last_place.path.startswith(folder) and position.state is not State.PENDING
        }

    def followed_in(self, paths: Collection[str]) -> dict[int, Position]:
        """Return the anchors at `paths`, or last seen there, with verdicts on the anchored code alone."""
        anchors = anchor_store.anchors_at(self.branch.database, self.branch.repository.id, paths)
        anchors |= {anchor for anchor, position in self.differences.items() if position.last_place.path in paths}
        return {
            anchor: position
            for anchor, position in self.followed(anchors).items()
            if position.last_place.path in paths and position.state is not State.PENDING
        }

    def stale(self) -> dict[int, Position]:
        """Return the anchors that are changed, gone or unsure."""
        changed = anchor_store.sighted_as_changed(self.branch.database, self.branch.repository.id, self.tree.blobs)
        found = self.positions(changed | self.raised_by_context() | self.lost().keys() | self.differences.keys())
        return {anchor: position for anchor, position in found.items() if position.state in STALE}

    def context_verdicts(self, anchors: Collection[int]) -> dict[int, ContextVerdict]:
        """Return the verdicts of those `anchors` whose dependencies differ from what was vouched for."""
        found = {anchor: self.contexts.verdicts[anchor] for anchor in anchors if anchor in self.contexts.verdicts}
        if self.review and anchors:
            database, repository = self.branch.database, self.branch.repository.id
            found = context_store.load_verdicts(database, repository, self.review.branch, anchors) | found
        return {anchor: verdict for anchor, verdict in found.items() if verdict.against}

    def hints(self, found: Mapping[int, Position]) -> dict[int, list[str]]:
        """Return what else is worth knowing of each present anchor's context, the gravest first."""
        present = {anchor: position for anchor, position in found.items() if position.place}
        hints = {
            anchor: [change.summary for change in verdict.changes if change.summary != present[anchor].verdict.why]
            for anchor, verdict in self.context_verdicts(present).items()
        }
        cut = anchor_store.at_dependency_limit(self.branch.database, (known.against for known in present.values()))
        remark = f"only {limits.ANCHOR_USES} of the definitions that it depends on are watched"
        return hints | {a: [*hints.get(a, ()), remark] for a, position in present.items() if position.against in cut}

    def raised_by_context(self) -> set[int]:
        """Return the anchors with a changed dependency that bears on their note, in whatever file."""
        database, repository, own = self.branch.database, self.branch.repository.id, self.contexts.verdicts
        stored = context_store.raised(database, repository, self.review.branch) if self.review else set()
        return (stored - own.keys()) | {anchor for anchor, verdict in own.items() if verdict.raising}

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
            anchor: [replace(step, commit=self.shown(step.commit)) for commit, step in steps.items() if commit in here]
            for anchor, steps in by_commit.items()
        }

    def shown(self, commit: Commit) -> Commit:
        """Return the commit as users see it. The id of uncommitted edits would mean nothing to anyone."""
        is_draft = commit.id == self.branch.draft
        return Commit("", at=datetime.now(UTC).isoformat(), subject="Uncommitted edits") if is_draft else commit

    def _in_context(self, found: dict[int, Position]) -> dict[int, Position]:
        verdicts = self.context_verdicts(found)
        return found | {anchor: verdict.applied_to(found[anchor]) for anchor, verdict in verdicts.items()}
