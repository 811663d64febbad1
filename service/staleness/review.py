"""Reviews a branch's anchors at a new commit, and finds their states at any other."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from ...core.progress import Progress, silent
from ...memory.anchors import positions, vouches
from ...memory.anchors.positions import Review
from ...memory.notes import notes
from ..code.resolving import ResolvedCommit
from ..code.revisions import Revision
from ..home import Home
from .advance import Move, advance, plan_move
from .ancestry import Tree
from .routes import Hop
from .states import AnchorStates, Branch

# A long catch-up is saved this often, and goes on from there if it is interrupted.
_HOPS_AT_ONCE = 100
_VOUCHES_PLACED_IN_MEMORY = 1_000


def review_branch(home: Home, revision: Revision, progress: Progress) -> None:
    """Safe to repeat. `revision` is a branch's real commit, without uncommitted edits."""
    _review(home, branch_of(home, revision), Tree(revision.objects, revision.commit, revision.graph), progress)


def states_of(home: Home, revision: Revision) -> AnchorStates:
    """With the revision's uncommitted edits, which nobody else sees."""
    scope, tree = branch_of(home, revision), Tree(revision.objects, revision.commit, revision.graph)
    if revision.commit == revision.head:
        return states_at(home, scope, tree)
    return states_at(home, replace(scope, draft=revision.commit), Tree(revision.objects, revision.head), tree)


def states_at(home: Home, scope: Branch, *trees: Tree) -> AnchorStates:
    """At the last of `trees`, reached by way of the others. No branch moves."""
    standing = _stored(scope, trees[0])
    current = standing.review and (standing.review.branch, standing.review.commit) == (scope.branch, trees[0].commit)
    lock, unreviewed = home.lock(scope.repository), vouches.newest(scope.database) - standing.vouch
    # While a push holds the lock, a few new notes are placed in memory below, so that no query waits for indexing.
    if current and unreviewed > 0 and lock.acquire(blocking=unreviewed > _VOUCHES_PLACED_IN_MEMORY):
        try:
            if _stored(scope, trees[0]).review == standing.review:
                _review(home, scope, trees[0], silent)
        finally:
            lock.release()
        standing = _stored(scope, trees[0])
    repository = (scope.repository.id, scope.repository.epoch)
    key: Hashable = (repository, scope.branch, standing.review, notes.last_act(scope.database))
    for tree in trees:
        if (standing.tree.commit, standing.vouch) != (tree.commit, vouches.newest(scope.database)):
            key = (key, tree.commit)
            standing = _advance_in_memory(home, key, standing, tree)
    return standing


def branch_of(home: Home, code: Revision | ResolvedCommit) -> Branch:
    facts = home.source(code.repository).cache
    return Branch(home.database, home.pool, code.repository, code.objects, facts, code.branch)


def _advance_in_memory(home: Home, key: Hashable, start: AnchorStates, tree: Tree) -> AnchorStates:
    def compute(_: Hashable) -> tuple[AnchorStates]:
        reached = advance(plan_move(start, tree))
        # Without its graph, which the cache would otherwise keep open.
        return (replace(reached, tree=Tree(tree.objects, tree.commit)),)

    return replace(home.anchor_states.get(key, compute)[0], scope=start.scope, tree=tree)


def _review(home: Home, scope: Branch, end: Tree, progress: Progress) -> None:
    with home.lock(scope.repository):
        start = _stored(scope, end)
        newest = vouches.newest(scope.database)
        if start.review == Review(scope.branch, end.commit, newest):
            return
        if not vouches.any_in(scope.database, scope.repository.id):
            positions.save_review(scope.database, scope.repository.id, Review(scope.branch, end.commit, newest), {})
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


def _stored(scope: Branch, likely: Tree) -> AnchorStates:
    review = positions.nearest_review(scope.database, scope.repository, scope.branch)
    commit = review.commit if review else ""
    tree = likely if commit == likely.commit else Tree(scope.objects, commit)
    return AnchorStates(scope, tree, review, review.vouch if review else 0)


def _save(standing: AnchorStates) -> None:
    scope = standing.scope
    database, repository = scope.database, scope.repository.id
    with database.write():
        if standing.review and standing.review.branch != scope.branch:
            positions.copy_absences(database, repository, standing.review.branch, scope.branch)
        positions.save(database, repository, scope.branch, standing.differences)
        review = Review(scope.branch, standing.tree.commit, standing.vouch)
        positions.save_review(database, repository, review, standing.new_steps)
