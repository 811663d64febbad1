"""Brings a branch's anchors up to a commit, and tells where they stand at any other."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ..core.progress import Progress, silent
from ..graph.recent import Recent
from ..memory import notes, positions, reviews, vouches
from ..memory.reviews import Review
from .advance import Move, advance, plan_move
from .ancestry import Tree
from .place import Place
from .revision import Revision
from .routes import Hop
from .standing import Scope, Standing
from .workspace import Workspace

# A long catch-up is saved this often, and goes on from there if it is interrupted.
_HOPS_AT_ONCE = 100
_REMEMBERED_STANDINGS = 64
_VOUCHES_PLACED_IN_MEMORY = 1_000


def review_branch(workspace: Workspace, revision: Revision, progress: Progress) -> None:
    """Safe to repeat. `revision` is a branch's real commit, without uncommitted edits."""
    _review(workspace, scope_of(workspace, revision), Tree(revision.objects, revision.commit, revision.graph), progress)


def standing_of(workspace: Workspace, revision: Revision) -> Standing:
    """With the revision's uncommitted edits, which nobody else sees."""
    scope, tree = scope_of(workspace, revision), Tree(revision.objects, revision.commit, revision.graph)
    if revision.commit == revision.head:
        return standing_at(workspace, scope, tree)
    return standing_at(workspace, replace(scope, draft=revision.commit), Tree(revision.objects, revision.head), tree)


def standing_at(workspace: Workspace, scope: Scope, *trees: Tree) -> Standing:
    """At the last of `trees`, reached by way of the others. No branch moves."""
    standing = _stored(scope, trees[0])
    current = standing.review and (standing.review.branch, standing.review.commit) == (scope.branch, trees[0].commit)
    lock, unreviewed = workspace.lock(scope.repository), vouches.newest(scope.database) - standing.vouch
    # While a push holds the lock, a few new notes are placed in memory below, so that no query waits for indexing.
    if current and unreviewed > 0 and lock.acquire(blocking=unreviewed > _VOUCHES_PLACED_IN_MEMORY):
        try:
            if _stored(scope, trees[0]).review == standing.review:
                _review(workspace, scope, trees[0], silent)
        finally:
            lock.release()
        standing = _stored(scope, trees[0])
    repository = (scope.repository.id, scope.repository.epoch)
    key: Hashable = (repository, scope.branch, standing.review, notes.last_act(scope.database))
    for tree in trees:
        if (standing.tree.commit, standing.vouch) != (tree.commit, vouches.newest(scope.database)):
            key = (key, tree.commit)
            standing = workspace.shared(_Standings).reach(key, standing, tree)
    return standing


def scope_of(workspace: Workspace, code: Revision | Place) -> Scope:
    facts = workspace.source(code.repository).cache
    return Scope(workspace.database, workspace.pool, code.repository, code.objects, facts, code.branch)


class _Standings:
    """Those of working trees and other unreviewed commits, which are asked for again and again."""

    def __init__(self, workspace: Workspace) -> None:
        self._recent: Recent[Hashable, tuple[Standing]] = Recent(2 * _REMEMBERED_STANDINGS)

    def reach(self, key: Hashable, start: Standing, tree: Tree) -> Standing:
        def compute(_: Hashable) -> tuple[Standing]:
            reached = advance(plan_move(start, tree))
            # Without its graph, which the cache would otherwise keep open.
            return (replace(reached, tree=Tree(tree.objects, tree.commit)),)

        return replace(self._recent.get(key, compute)[0], scope=start.scope, tree=tree)


def _review(workspace: Workspace, scope: Scope, end: Tree, progress: Progress) -> None:
    with workspace.lock(scope.repository):
        start = _stored(scope, end)
        newest = vouches.newest(scope.database)
        if start.review == Review(scope.branch, end.commit, newest):
            return
        if not vouches.any_in(scope.database, scope.repository.id):
            reviews.save(scope.database, scope.repository.id, Review(scope.branch, end.commit, newest), {})
            return
        move = plan_move(start, end)
        if not (move.forward and move.hops):
            _save(advance(move))
            return
        done = 0
        for leg in _legs(move.hops):
            progress("Checking notes", done, len(move.hops))
            done += len(leg)
            tree = end if done == len(move.hops) else Tree(scope.objects, leg[-1].commit.id)
            _save(advance(Move(start, tree, leg, start.tree.commit)))
            start = _stored(scope, tree)


def _legs(hops: Sequence[Hop]) -> Iterator[Sequence[Hop]]:
    first = 0
    for count, hop in enumerate(hops, 1):
        if count == len(hops) or (count - first >= _HOPS_AT_ONCE and hop.resumable):
            yield hops[first:count]
            first = count


def _stored(scope: Scope, likely: Tree) -> Standing:
    review = reviews.nearest(scope.database, scope.repository, scope.branch)
    commit = review.commit if review else ""
    tree = likely if commit == likely.commit else Tree(scope.objects, commit)
    return Standing(scope, tree, review, review.vouch if review else 0)


def _save(standing: Standing) -> None:
    scope = standing.scope
    database, repository = scope.database, scope.repository.id
    with database.write():
        if standing.review and standing.review.branch != scope.branch:
            positions.copy_absences(database, repository, standing.review.branch, scope.branch)
        positions.save(database, repository, scope.branch, standing.differences)
        review = Review(scope.branch, standing.tree.commit, standing.vouch)
        reviews.save(database, repository, review, standing.new_steps)
