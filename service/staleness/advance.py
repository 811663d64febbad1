"""Takes the anchors from one commit to another, looking only at those that the difference can have touched."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ...anchors.model import State, Step, Verdict
from ...core.caching import cached_property
from ...memory.anchors import positions, vouches
from ...memory.anchors.positions import Position
from . import history
from .ancestry import Tree, commits_between, in_history, is_shallow, merge_base
from .arrival import Span, Start, arrivals, returns
from .routes import Hop, descends
from .states import AnchorStates, Branch
from .verdicts import judged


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
    objects, commit = start.scope.objects, start.tree.commit
    if not commit or commit == end.commit:
        return Move(start, end, [] if commit else None, commit or None)
    hops = history.route(objects, commit, end.commit)
    return Move(start, end, hops, commit if descends(hops, commit) else merge_base(objects, commit, end.commit))


def advance(move: Move) -> AnchorStates:
    """Writes nothing."""
    start, end, scope = move.start, move.end, move.start.scope
    newest = vouches.newest(scope.database)
    vouched = vouches.anchors_since(scope.database, scope.repository.id, start.vouch)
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

    sighted = positions.sighted(scope.database, followed.keys() | waiting | unplaced, end.blobs)
    carried = _follow(scope, move.hops or (), followed)
    # Whoever vouched for this very file settled the matter, and there is no step to record.
    settled = {anchor for anchor in waiting | unplaced if anchor in sighted and sighted[anchor].state is State.FRESH}
    carried |= {anchor: _Carried(sighted[anchor], judged=True) for anchor in settled}
    carried |= _carry_without_history(move, {a: before[a] for a in unplaced - settled if a in before})
    carried |= _carry_from_elsewhere(move, unplaced - carried.keys(), before, None)
    carried |= _carry_from_elsewhere(move, waiting - settled, before, start.tree.commit)
    carried |= _carry_lost(move, {a: one for a, one in carried.items() if one.position.trail.lost})

    after = _concluded(scope, end, carried, sighted)
    # What is plainly sighted, and was not recorded otherwise, needs no entry.
    after = {a: one for a, one in after.items() if one != sighted.get(a) or _recorded(start, a, before.get(a))}
    steps = {anchor: (*start.new_steps.get(anchor, ()), *one.steps) for anchor, one in carried.items() if one.steps}
    return AnchorStates(scope, end, start.review, newest, {**start.differences, **after}, {**start.new_steps, **steps})


def _known_positions(start: AnchorStates, anchors: set[int], vouched: set[int]) -> dict[int, Position]:
    """Another branch may have reverted a new note's code to what this one has always had. That is no change here."""
    known = start.positions(anchors)
    changed = [anchor for anchor in vouched & known.keys() if known[anchor].state is State.CHANGED]
    for anchor, given in vouches.of_anchors(start.scope.database, changed).items():
        if given[-1].id > start.vouch:
            del known[anchor]
    return known


def _recorded(start: AnchorStates, anchor: int, before: Position | None) -> bool:
    return anchor in start.differences or bool(before and not before.place)


def _suspects(move: Move) -> set[int]:
    start, scope = move.start, move.start.scope
    database, repository = scope.database, scope.repository.id
    if move.hops is None or not start.review:
        return vouches.anchors_since(database, repository, 0)
    if start.tree.commit == move.end.commit:
        return set()
    suspects = positions.anchors_at(database, repository, move.touched)
    suspects |= {a for a, one in start.differences.items() if one.last_place.path in move.touched or not one.place}
    if not move.forward:
        lost = start.lost()
        shared = in_history(scope.objects, lost.values(), move.end.commit)
        suspects |= {anchor for anchor, commit in lost.items() if commit not in shared}
    if positions.any_absent(database, repository, start.review.branch):
        commits = commits_between(scope.objects, start.tree.commit, move.end.commit)
        names = set(move.defined.values())
        suspects |= positions.absent_but_due(database, repository, start.review.branch, commits, names)
    return suspects


def _follow(scope: Branch, hops: Sequence[Hop], starts: Mapping[int, Position]) -> dict[int, _Carried]:
    touched = _paths(hops)
    due = [anchor for anchor, one in starts.items() if one.last_place.path in touched]
    carried = {anchor: _Carried(position, judged=True) for anchor, position in starts.items()}
    whole = positions.with_text(scope.database, (starts[anchor] for anchor in due))
    results = history.follow(scope.pool, scope.objects, hops, [one.trail for one in whole], scope.facts)
    for anchor, position, result in zip(due, whole, results, strict=True):
        unaffected = not result.steps and result.trail.lost == position.trail.lost
        carried[anchor] = _Carried(replace(position, trail=result.trail), result.steps, unaffected)
    return carried


def _follow_each(scope: Branch, starts: Mapping[int, Start], end: str) -> dict[int, _Carried]:
    by_commit: dict[str, dict[int, Position]] = defaultdict(dict)
    for anchor, (commit, position) in starts.items():
        by_commit[commit][anchor] = position
    carried: dict[int, _Carried] = {}
    for commit, group in by_commit.items():
        followed = _follow(scope, history.route(scope.objects, commit, end) or (), group)
        carried |= {anchor: _Carried(one.position, one.steps) for anchor, one in followed.items()}
    return carried


def _carry_without_history(move: Move, before: Mapping[int, Position]) -> dict[int, _Carried]:
    """When git cannot tell how a branch got here, as in a shallow clone, it is taken for one step."""
    scope, review = move.start.scope, move.start.review
    starts = {anchor: position for anchor, position in before.items() if position.state is not State.PENDING}
    if move.fork or not starts or not review or not (review.branch == scope.branch or is_shallow(scope.objects)):
        return {}
    if move.hops is not None:
        return _follow(scope, move.hops, starts)
    sighted = positions.sighted(scope.database, starts, move.end.blobs)
    due = [anchor for anchor in starts if anchor not in sighted]
    whole = positions.with_text(scope.database, (starts[anchor] for anchor in due))
    found = history.find(scope.pool, scope.objects, move.end.commit, [position.trail for position in whole])
    carried = {anchor: _Carried(position, judged=True) for anchor, position in sighted.items()}
    return carried | {a: _Carried(replace(old, trail=trail)) for a, old, trail in zip(due, whole, found, strict=True)}


def _carry_from_elsewhere(
    move: Move, anchors: Collection[int], before: Mapping[int, Position], since: str | None
) -> dict[int, _Carried]:
    """From a sighting in the end's history, else from where the code arrived. What is left is pending."""
    if not anchors:
        return {}
    scope, end = move.start.scope, move.end.commit
    sightings = positions.every_sighting(scope.database, anchors)
    at_fork = positions.sighted(scope.database, anchors, Tree(scope.objects, move.fork).blobs) if move.fork else {}
    here = in_history(scope.objects, (seen.commit for anchor in anchors for seen in sightings[anchor]), end)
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
    starts |= arrivals(scope, foreign, move.span(since))
    pending = {
        anchor: _Carried(replace(seen[0], verdict=Verdict(State.PENDING), blob=""), judged=True)
        for anchor, seen in foreign.items()
    }
    return pending | _follow_each(scope, starts, end)


def _carry_lost(move: Move, lost: Mapping[int, _Carried]) -> dict[int, _Carried]:
    """It may be back in another file, or someone may have shown on another branch where it went."""
    if not lost:
        return {}
    scope = move.start.scope
    newer = {
        anchor: later
        for anchor, seen in positions.every_sighting(scope.database, lost).items()
        if (later := [one for one in seen if one.vouch > lost[anchor].position.vouch])
        and str(later[0].last_place) != str(lost[anchor].position.last_place)
    }
    long_lost = {anchor: one.position for anchor, one in lost.items() if one.judged}
    starts = returns(scope, long_lost, move.span()) | arrivals(scope, newer, move.span())
    carried = _follow_each(scope, starts, move.end.commit)
    return {a: _Carried(one.position, lost[a].steps) for a, one in carried.items() if not one.position.trail.lost}


def _concluded(
    scope: Branch, end: Tree, carried: Mapping[int, _Carried], sighted: Mapping[int, Position]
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
    return concluded | judged(scope, end.commit, unjudged)


def _paths(hops: Sequence[Hop]) -> set[str]:
    return {path for hop in hops for path in hop.paths}
