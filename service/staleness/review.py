"""Reviews a branch's anchors at a new commit, and finds their states at any other."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from ...anchors.model import State, Step, Verdict
from ...core.caching import cached_property
from ...core.errors import AnchorlineError
from ...core.progress import Progress, silent
from ...memory.anchors import positions, vouches
from ...memory.anchors.positions import Position, Review
from ...memory.notes import notes
from ..code.resolving import ResolvedCommit
from ..code.revisions import Revision
from ..home import Home
from . import following
from .ancestry import Hop, Tree, commits_between, descends, in_history, is_shallow, merge_base, route
from .arrival import Span, Start, arrivals, returns
from .states import AnchorStates, Branch
from .verdicts import judged

# A long catch-up is saved this often, and goes on from there if it is interrupted.
_HOPS_AT_ONCE = 100


def review_branch(home: Home, revision: Revision, progress: Progress) -> None:
    """Safe to repeat. `revision` is a branch's real commit, without uncommitted edits."""
    _review(home, branch_of(home, revision), Tree(revision.objects, revision.commit, revision.graph), progress)


def states_of(home: Home, revision: Revision) -> AnchorStates:
    """With the revision's uncommitted edits, which nobody else sees."""
    branch, tree = branch_of(home, revision), Tree(revision.objects, revision.commit, revision.graph)
    if revision.commit == revision.head:
        return states_at(home, branch, tree)
    return states_at(
        home, dataclasses.replace(branch, draft=revision.commit), Tree(revision.objects, revision.head), tree
    )


def states_at(home: Home, branch: Branch, *trees: Tree) -> AnchorStates:
    """At the last of `trees`, reached by way of the others. No branch moves."""
    states = _stored(branch, trees[0])
    is_reviewed = states.review and (states.review.branch, states.review.commit) == (branch.name, trees[0].commit)
    if is_reviewed and states.vouch < vouches.newest(branch.database):
        home.background.submit(("review", branch.repository.id, branch.name), _review_new_vouches, home, states)
    repository = (branch.repository.id, branch.repository.epoch)
    key: Hashable = (repository, branch.name, states.review, notes.last_act(branch.database))
    for tree in trees:
        if (states.tree.commit, states.vouch) != (tree.commit, vouches.newest(branch.database)):
            key = (key, tree.commit)
            states = _advance_in_memory(home, key, states, tree)
    return states


def branch_of(home: Home, code: Revision | ResolvedCommit) -> Branch:
    facts = home.source(code.repository).cache
    return Branch(home.database, home.pool, code.repository, code.objects, facts, code.branch)


def _advance_in_memory(home: Home, key: Hashable, start: AnchorStates, tree: Tree) -> AnchorStates:
    def compute(_: Hashable) -> tuple[AnchorStates]:
        reached = advance(plan_move(start, tree))
        # Without its graph, which the cache would otherwise keep open.
        return (dataclasses.replace(reached, tree=Tree(tree.objects, tree.commit)),)

    return dataclasses.replace(home.anchor_states.get(key, compute)[0], branch=start.branch, tree=tree)


def _review_new_vouches(home: Home, stored: AnchorStates) -> None:
    """Store the positions of anchors vouched for since `stored`, so that reads need not work them out each time."""
    with home.lock(stored.branch.repository), suppress(AnchorlineError):  # A read meets it too, and reports it.
        if _stored(stored.branch, stored.tree).review == stored.review:
            _review(home, stored.branch, stored.tree, silent)


def _review(home: Home, branch: Branch, end: Tree, progress: Progress) -> None:
    with home.lock(branch.repository):
        start = _stored(branch, end)
        newest = vouches.newest(branch.database)
        if start.review == Review(branch.name, end.commit, newest):
            return
        if not vouches.any_in(branch.database, branch.repository.id):
            positions.save_review(branch.database, branch.repository.id, Review(branch.name, end.commit, newest), {})
            return
        move = plan_move(start, end)
        if not (move.forward and move.hops):
            _save(advance(move))
            return
        done = 0
        for leg in _legs(move.hops):
            progress("Checking notes", done, len(move.hops))
            done += len(leg)
            tree = end if done == len(move.hops) else Tree(branch.objects, leg[-1].commit.id)
            _save(advance(Move(start, tree, leg, start.tree.commit)))
            start = _stored(branch, tree)


def _legs(hops: Sequence[Hop]) -> Iterator[Sequence[Hop]]:
    first = 0
    for count, hop in enumerate(hops, 1):
        if count == len(hops) or (count - first >= _HOPS_AT_ONCE and hop.resumable):
            yield hops[first:count]
            first = count


def _stored(branch: Branch, likely: Tree) -> AnchorStates:
    review = positions.nearest_review(branch.database, branch.repository, branch.name)
    commit = review.commit if review else ""
    tree = likely if commit == likely.commit else Tree(branch.objects, commit)
    return AnchorStates(branch, tree, review, review.vouch if review else 0)


def _save(states: AnchorStates) -> None:
    branch = states.branch
    database, repository = branch.database, branch.repository.id
    with database.write():
        if states.review and states.review.branch != branch.name:
            positions.copy_absences(database, repository, states.review.branch, branch.name)
        positions.save(database, repository, branch.name, states.differences)
        review = Review(branch.name, states.tree.commit, states.vouch)
        positions.save_review(database, repository, review, states.new_steps)


@dataclass(frozen=True)
class Move:
    """From where the anchors stand to another commit."""

    start: AnchorStates
    end: Tree
    hops: Sequence[Hop] | None
    """None when git no longer has the start."""
    fork: str | None
    """The newest commit that both ends come from."""

    @property
    def forward(self) -> bool:
        return self.fork == self.start.tree.commit

    @cached_property
    def touched(self) -> set[str]:
        return _paths(self.hops or ())

    @cached_property
    def defined(self) -> dict[str, str]:
        """The own name of each qualified name in the touched files. Empty without a graph."""
        graph = self.end.graph
        return {one.qualified: one.name for path in self.touched for one in graph.symbols(path)} if graph else {}

    def span(self, since: str | None = None) -> Span:
        return Span(self.end.commit, self.fork, self.defined, since)


@dataclass(frozen=True)
class _Carried:
    position: Position
    steps: Sequence[Step] = ()
    judged: bool = False
    """Whether its verdict still holds."""


def plan_move(start: AnchorStates, end: Tree) -> Move:
    objects, commit = start.branch.objects, start.tree.commit
    if not commit or commit == end.commit:
        return Move(start, end, [] if commit else None, commit or None)
    hops = route(objects, commit, end.commit)
    return Move(start, end, hops, commit if descends(hops, commit) else merge_base(objects, commit, end.commit))


def advance(move: Move) -> AnchorStates:
    """Writes nothing."""
    start, end, branch = move.start, move.end, move.start.branch
    newest = vouches.newest(branch.database)
    vouched = vouches.anchors_since(branch.database, branch.repository.id, start.vouch)
    suspects = _suspects(move)
    before = _known_positions(start, suspects | vouched, vouched)
    followed, waiting, unplaced = {}, set(), set()
    for anchor in suspects | vouched:
        position = before.get(anchor)
        touched = position and (move.hops is None or position.last_place.path in move.touched)
        if position and position.place and not touched:
            continue
        if position and position.state is not State.PENDING and move.forward:
            followed[anchor] = position
        elif position and move.forward and anchor not in vouched:
            waiting.add(anchor)
        else:
            unplaced.add(anchor)

    sighted = positions.sighted(branch.database, followed.keys() | waiting | unplaced, end.blobs)
    carried = _follow(branch, move.hops or (), followed)
    # Whoever vouched for this very file settled the matter, and there is no step to record.
    settled = {anchor for anchor in waiting | unplaced if anchor in sighted and sighted[anchor].state is State.FRESH}
    carried |= {anchor: _Carried(sighted[anchor], judged=True) for anchor in settled}
    carried |= _carry_without_history(move, {a: before[a] for a in unplaced - settled if a in before})
    carried |= _carry_from_elsewhere(move, unplaced - carried.keys(), before, None)
    carried |= _carry_from_elsewhere(move, waiting - settled, before, start.tree.commit)
    carried |= _carry_lost(move, {a: one for a, one in carried.items() if one.position.trail.lost})

    after = _concluded(branch, end, carried, sighted)
    # What is plainly sighted, and was not recorded otherwise, needs no entry.
    after = {a: one for a, one in after.items() if one != sighted.get(a) or _recorded(start, a, before.get(a))}
    steps = {anchor: (*start.new_steps.get(anchor, ()), *one.steps) for anchor, one in carried.items() if one.steps}
    return AnchorStates(branch, end, start.review, newest, {**start.differences, **after}, {**start.new_steps, **steps})


def _known_positions(start: AnchorStates, anchors: set[int], vouched: set[int]) -> dict[int, Position]:
    """Another branch may have reverted a new note's code to what this one has always had. That is no change here."""
    known = start.positions(anchors)
    changed = [anchor for anchor in vouched & known.keys() if known[anchor].state is State.CHANGED]
    for anchor, given in vouches.of_anchors(start.branch.database, changed).items():
        if given[-1].id > start.vouch:
            del known[anchor]
    return known


def _recorded(start: AnchorStates, anchor: int, before: Position | None) -> bool:
    return anchor in start.differences or bool(before and not before.place)


def _suspects(move: Move) -> set[int]:
    start, branch = move.start, move.start.branch
    database, repository = branch.database, branch.repository.id
    if move.hops is None or not start.review:
        return vouches.anchors_since(database, repository, 0)
    if start.tree.commit == move.end.commit:
        return set()
    suspects = positions.anchors_at(database, repository, move.touched)
    suspects |= {a for a, one in start.differences.items() if one.last_place.path in move.touched or not one.place}
    if not move.forward:
        lost = start.lost()
        shared = in_history(branch.objects, lost.values(), move.end.commit)
        suspects |= {anchor for anchor, commit in lost.items() if commit not in shared}
    if positions.any_absent(database, repository, start.review.branch):
        commits = commits_between(branch.objects, start.tree.commit, move.end.commit)
        names = set(move.defined.values())
        suspects |= positions.absent_but_due(database, repository, start.review.branch, commits, names)
    return suspects


def _follow(branch: Branch, hops: Sequence[Hop], starts: Mapping[int, Position]) -> dict[int, _Carried]:
    touched = _paths(hops)
    due = [anchor for anchor, one in starts.items() if one.last_place.path in touched]
    carried = {anchor: _Carried(position, judged=True) for anchor, position in starts.items()}
    whole = positions.with_text(branch.database, (starts[anchor] for anchor in due))
    results = following.follow(branch.pool, branch.objects, hops, [one.trail for one in whole], branch.facts)
    for anchor, position, result in zip(due, whole, results, strict=True):
        unaffected = not result.steps and result.trail.lost == position.trail.lost
        carried[anchor] = _Carried(replace(position, trail=result.trail), result.steps, unaffected)
    return carried


def _follow_each(branch: Branch, starts: Mapping[int, Start], end: str) -> dict[int, _Carried]:
    by_commit: dict[str, dict[int, Position]] = defaultdict(dict)
    for anchor, (commit, position) in starts.items():
        by_commit[commit][anchor] = position
    carried: dict[int, _Carried] = {}
    for commit, group in by_commit.items():
        followed = _follow(branch, route(branch.objects, commit, end) or (), group)
        carried |= {anchor: _Carried(one.position, one.steps) for anchor, one in followed.items()}
    return carried


def _carry_without_history(move: Move, before: Mapping[int, Position]) -> dict[int, _Carried]:
    """When git cannot tell how a branch got here, as in a shallow clone, it is taken for one step."""
    branch, review = move.start.branch, move.start.review
    starts = {anchor: position for anchor, position in before.items() if position.state is not State.PENDING}
    if move.fork or not starts or not review or not (review.branch == branch.name or is_shallow(branch.objects)):
        return {}
    if move.hops is not None:
        return _follow(branch, move.hops, starts)
    sighted = positions.sighted(branch.database, starts, move.end.blobs)
    due = [anchor for anchor in starts if anchor not in sighted]
    whole = positions.with_text(branch.database, (starts[anchor] for anchor in due))
    found = following.find(branch.pool, branch.objects, move.end.commit, [position.trail for position in whole])
    carried = {anchor: _Carried(position, judged=True) for anchor, position in sighted.items()}
    return carried | {a: _Carried(replace(old, trail=trail)) for a, old, trail in zip(due, whole, found, strict=True)}


def _carry_from_elsewhere(
    move: Move, anchors: Collection[int], before: Mapping[int, Position], since: str | None
) -> dict[int, _Carried]:
    """From a sighting in the end's history, else from where the code arrived. What is left is pending."""
    if not anchors:
        return {}
    branch, end = move.start.branch, move.end.commit
    sightings = positions.every_sighting(branch.database, anchors)
    at_fork = positions.sighted(branch.database, anchors, Tree(branch.objects, move.fork).blobs) if move.fork else {}
    here = in_history(branch.objects, (seen.commit for anchor in anchors for seen in sightings[anchor]), end)
    starts: dict[int, Start] = {}
    for anchor in anchors:
        ancestor = next((seen for seen in sightings[anchor] if seen.commit in here and not seen.draft), None)
        forked, bound = at_fork.get(anchor), anchor in before and before[anchor].state is not State.PENDING
        # Content that was seen only as a change away from the vouched-for code does not show that it was ever here.
        if move.fork and forked and (ancestor or bound or forked.state is not State.CHANGED):
            starts[anchor] = Start(move.fork, forked)
        elif ancestor:
            starts[anchor] = Start(ancestor.commit, ancestor)
    foreign = {anchor: sightings[anchor] for anchor in anchors if anchor not in starts}
    starts |= arrivals(branch, foreign, move.span(since))
    pending = {
        anchor: _Carried(replace(seen[0], verdict=Verdict(State.PENDING), blob=""), judged=True)
        for anchor, seen in foreign.items()
    }
    return pending | _follow_each(branch, starts, end)


def _carry_lost(move: Move, lost: Mapping[int, _Carried]) -> dict[int, _Carried]:
    """It may be back in another file, or someone may have shown on another branch where it went."""
    if not lost:
        return {}
    branch = move.start.branch
    newer = {
        anchor: later
        for anchor, seen in positions.every_sighting(branch.database, lost).items()
        if (later := [one for one in seen if one.vouch > lost[anchor].position.vouch])
        and str(later[0].last_place) != str(lost[anchor].position.last_place)
    }
    long_lost = {anchor: one.position for anchor, one in lost.items() if one.judged}
    starts = returns(branch, long_lost, move.span()) | arrivals(branch, newer, move.span())
    carried = _follow_each(branch, starts, move.end.commit)
    return {a: _Carried(one.position, lost[a].steps) for a, one in carried.items() if not one.position.trail.lost}


def _concluded(
    branch: Branch, end: Tree, carried: Mapping[int, _Carried], sighted: Mapping[int, Position]
) -> dict[int, Position]:
    blobs = end.blobs({one.position.last_place.path for one in carried.values()})
    concluded: dict[int, Position] = {}
    unjudged: dict[int, Position] = {}
    for anchor, one in carried.items():
        position, known = one.position, sighted.get(anchor)
        path, lost = position.last_place.path, position.trail.lost
        if one.judged and position.state is State.PENDING:
            concluded[anchor] = position
        elif known and (lost or known.last_place.path == path or known.vouch > position.vouch):
            concluded[anchor] = replace(known, commit=end.commit, draft="") if known.draft else known
        elif lost:
            concluded[anchor] = replace(position, verdict=Verdict(lost), commit=end.commit, draft="", blob="")
        else:
            position = replace(position, commit=end.commit, draft="", blob=blobs.get(path, ""))
            (concluded if one.judged else unjudged)[anchor] = position
    return concluded | judged(branch, end.commit, unjudged)


def _paths(hops: Sequence[Hop]) -> set[str]:
    return {path for hop in hops for path in hop.paths}
