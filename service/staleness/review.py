"""Taking the anchors from one commit to another, looking only at those that the difference can have touched.

`review_branch` stores the result as a branch's review. For any other commit, `states_at` works it out in memory from
the nearest review.
"""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from ...anchors.model import Concern, Shape, State, Step, Trail, Verdict
from ...core.caching import cached_property
from ...core.errors import AnchorlineError
from ...core.progress import Progress, silent
from ...graph.store.view import GraphView
from ...memory.anchors import anchor_store, context_store
from ...memory.anchors.anchor_store import Position, Review
from ...memory.anchors.context_store import ContextReview
from ...memory.notes import notes
from ...memory.repositories import repositories
from ..code.graphs import graph_of
from ..code.resolving import ResolvedCommit, Revision
from ..home import Home
from . import following
from .ancestry import Hop, Tree, commits_between, descends, in_history, is_shallow, merge_base, route, unavailable_in
from .arrival import Span, Start, arrivals, returns
from .context.judging import save_contexts, with_contexts
from .landing import Landings
from .states import AnchorStates, Branch, Contexts
from .verdicts import judged

# A long catch-up is saved this often, and goes on from there if it is interrupted.
_HOPS_AT_ONCE = 100


@dataclass(frozen=True)
class _Transition:
    """The way from the anchors' known states to another commit."""

    start: AnchorStates
    end: Tree
    hops: Sequence[Hop] | None
    """None when git no longer has the start."""
    fork: str | None
    """The newest commit that both ends come from."""

    @property
    def forward(self) -> bool:
        """Whether the end descends from the start."""
        return self.fork == self.start.tree.commit

    @cached_property
    def touched(self) -> set[str]:
        return _paths(self.hops or ())

    @cached_property
    def defined(self) -> dict[str, str]:
        """The own name of each qualified name in the touched files; empty without a graph."""
        if not (graph := self.end.graph):
            return {}
        return {symbol.qualified: symbol.name for path in self.touched for symbol in graph.symbols(path)}

    def span(self, since: str | None = None) -> Span:
        return Span(self.end.commit, self.fork, self.defined, since)


@dataclass(frozen=True)
class _Carried:
    """An anchor's position at the end of a transition, and the steps that led there."""

    position: Position
    steps: Sequence[Step] = ()
    judged: bool = False
    """Whether its verdict still holds."""


def review_branch(home: Home, revision: Revision, progress: Progress) -> None:
    """Store the anchors' positions at a branch's commit, which has no uncommitted edits. Safe to repeat."""
    branch, tree = branch_of(home, revision), Tree(revision.objects, revision.commit, revision.graph)
    _take_baselines(home, _stored(branch, tree), progress)
    _review(home, branch, tree, progress)


def states_of(home: Home, revision: Revision) -> AnchorStates:
    """Return the anchors' states in a revision, with its uncommitted edits, which nobody else sees."""
    branch, tree = branch_of(home, revision), Tree(revision.objects, revision.commit, revision.graph)
    if revision.commit == revision.head:
        return states_at(home, branch, tree)
    head = Tree(revision.objects, revision.head)
    return states_at(home, dataclasses.replace(branch, draft=revision.commit), head, tree)


def states_at(home: Home, branch: Branch, *trees: Tree) -> AnchorStates:
    """Return the anchors' states at the last of `trees`, reached by way of the others. It moves no review."""
    states = stored = _stored(branch, trees[0])
    if _take_baselines(home, stored, silent):
        states = stored = _stored(branch, trees[0])
    database, repository = branch.database, branch.repository
    newest, recheck = anchor_store.newest_vouch(database), context_store.newest_recheck(database)
    changes = (newest, recheck, notes.last_act(database))
    key: Hashable = (repository.id, repository.epoch, branch.name, stored.review, stored.contexts.reached, changes)
    for tree in trees:
        if not _is_at(states, tree.commit, newest, recheck):
            key = (key, tree.commit)
            states = _advance_in_memory(home, key, states, tree)
    is_own = stored.review == Review(branch.name, trees[0].commit, stored.vouch)
    # This comes last, so that the task does not compete with the read for the same work.
    if is_own and not _is_at(stored, trees[0].commit, newest, recheck):
        home.background.submit(("review", repository.id, branch.name), _review_new_vouches, home, stored)
    return states


def branch_of(home: Home, code: Revision | ResolvedCommit) -> Branch:
    def graph_at(commit: str) -> GraphView:
        return graph_of(home, code.repository, commit, silent).graph

    facts = home.facts_cache(code.repository)
    return Branch(home.database, home.pool, code.repository, code.objects, facts, graph_at, code.branch)


def _is_at(states: AnchorStates, commit: str, vouch: int, recheck: int) -> bool:
    return (states.tree.commit, states.vouch, states.contexts.reached) == (
        commit,
        vouch,
        ContextReview(commit, recheck),
    )


def _take_baselines(home: Home, stored: AnchorStates, progress: Progress) -> bool:
    """Give dependencies to the vouches that came without them, and return whether there was any to look at.

    They are taken at the reviewed commit, before any newer edit is seen, and on the default branch first.
    """
    branch, repository = stored.branch, stored.branch.repository
    if not stored.review:
        return False
    if not context_store.any_without_baseline(branch.database, repository.id, stored.contexts.reached.recheck):
        return False
    with home.lock(repository):
        for name in dict.fromkeys((repository.default_branch, stored.review.branch)):
            start = _stored(dataclasses.replace(branch, name=name, draft=""), stored.tree)
            if start.review and start.review.branch == name and branch.objects.find_commit(start.tree.commit):
                _review(home, start.branch, start.tree, progress)
    return True


def _advance_in_memory(home: Home, key: Hashable, start: AnchorStates, tree: Tree) -> AnchorStates:
    """Return the states at `tree`, from the cache if `key` is in it."""

    def compute(_: Hashable) -> AnchorStates:
        reached = with_contexts(_advance(_plan_transition(start, tree)))
        # Without its graph, which the cache would otherwise keep open.
        return dataclasses.replace(reached, tree=Tree(tree.objects, tree.commit))

    return dataclasses.replace(home.anchor_states.get(key, compute), branch=start.branch, tree=tree)


def _review_new_vouches(home: Home, stored: AnchorStates) -> None:
    """Store the positions of anchors vouched for since `stored`, so that reads need not work them out each time."""
    repository = stored.branch.repository
    with home.lock(repository), suppress(AnchorlineError):  # A read meets it too, and reports it.
        # While this waited, the branch may have moved, or the repository may have been removed.
        if home.mirror(repository).exists() and _stored(stored.branch, stored.tree).review == stored.review:
            _review(home, stored.branch, stored.tree, silent)


def _review(home: Home, branch: Branch, end: Tree, progress: Progress) -> None:
    with home.lock(branch.repository):
        _follow_review(branch, end, progress)
        save_contexts(_stored(branch, end), progress)


def _follow_review(branch: Branch, end: Tree, progress: Progress) -> None:
    start = _stored(branch, end)
    newest = anchor_store.newest_vouch(branch.database)
    if start.review == Review(branch.name, end.commit, newest):
        return
    if not repositories.has_anchors(branch.database, branch.repository.id):
        anchor_store.save_review(branch.database, branch.repository.id, Review(branch.name, end.commit, newest), {})
        return
    transition = _plan_transition(start, end)
    if not (transition.forward and transition.hops):
        _save(_advance(transition))
        return
    done = 0
    for leg in _legs(transition.hops):
        progress("Checking notes", done, len(transition.hops))
        done += len(leg)
        tree = end if done == len(transition.hops) else Tree(branch.objects, leg[-1].commit.id)
        _save(_advance(_Transition(start, tree, leg, start.tree.commit)))
        start = _stored(branch, tree)


def _legs(hops: Sequence[Hop]) -> Iterator[Sequence[Hop]]:
    """Split the hops into runs after each of which the review can be saved."""
    first = 0
    for count, hop in enumerate(hops, 1):
        if count == len(hops) or (count - first >= _HOPS_AT_ONCE and hop.resumable):
            yield hops[first:count]
            first = count


def _stored(branch: Branch, likely: Tree) -> AnchorStates:
    """Return the nearest stored review as states. `likely` is reused if it is the review's tree."""
    review = anchor_store.nearest_review(branch.database, branch.repository, branch.name)
    commit = review.commit if review else ""
    tree = likely if commit == likely.commit else Tree(branch.objects, commit)
    if review is None:
        return AnchorStates(branch, tree, None)
    contexts = Contexts(context_store.load_review(branch.database, branch.repository.id, review.branch))
    return AnchorStates(branch, tree, review, review.vouch, contexts=contexts)


def _save(states: AnchorStates) -> None:
    branch = states.branch
    database, repository = branch.database, branch.repository.id
    with database.write():
        review = Review(branch.name, states.tree.commit, states.vouch)
        anchor_store.save_review(database, repository, review, states.new_steps)
        if states.review and states.review.branch != branch.name:
            anchor_store.copy_absences(database, repository, states.review.branch, branch.name)
            context_store.copy_review(database, repository, states.review.branch, branch.name)
        anchor_store.save_positions(database, repository, branch.name, states.differences)


def _plan_transition(start: AnchorStates, end: Tree) -> _Transition:
    objects, commit = start.branch.objects, start.tree.commit
    if not commit or commit == end.commit:
        return _Transition(start, end, [] if commit else None, commit or None)
    hops = route(objects, commit, end.commit)
    return _Transition(start, end, hops, commit if descends(hops, commit) else merge_base(objects, commit, end.commit))


def _advance(transition: _Transition) -> AnchorStates:
    """Return the states at the transition's end. It writes nothing."""
    start, end, branch = transition.start, transition.end, transition.start.branch
    newest = anchor_store.newest_vouch(branch.database)
    vouched = anchor_store.anchors_since(branch.database, branch.repository.id, start.vouch)
    suspects = _suspects(transition)
    before = _known_positions(start, suspects | vouched, vouched)
    followed, waiting, unplaced = {}, set(), set()
    for anchor in suspects | vouched:
        position = before.get(anchor)
        touched = position and (transition.hops is None or position.last_place.path in transition.touched)
        if position and position.place and not touched:
            continue
        if position and position.state is not State.PENDING and transition.forward:
            followed[anchor] = position
        elif position and transition.forward and anchor not in vouched:
            waiting.add(anchor)
        else:
            unplaced.add(anchor)

    sighted = anchor_store.sighted(branch.database, followed.keys() | waiting | unplaced, end.blobs)
    carried = _follow(branch, transition.hops or (), followed)
    # Whoever vouched for this very file settled the matter, and there is no step to record.
    settled = {anchor for anchor in waiting | unplaced if anchor in sighted and sighted[anchor].state is State.FRESH}
    carried |= {anchor: _Carried(sighted[anchor], judged=True) for anchor in settled}
    carried |= _carry_without_history(transition, {a: before[a] for a in unplaced - settled if a in before})
    carried |= _carry_from_elsewhere(transition, unplaced - carried.keys(), before, None)
    carried |= _carry_from_elsewhere(transition, waiting - settled, before, start.tree.commit)
    carried |= _carry_lost(transition, {a: result for a, result in carried.items() if result.position.trail.lost})

    after = _concluded(branch, end, carried, sighted)
    # What is plainly sighted, and was not recorded otherwise, needs no entry.
    after = {a: new for a, new in after.items() if new != sighted.get(a) or _recorded(start, a, before.get(a))}
    steps = {a: (*start.new_steps.get(a, ()), *result.steps) for a, result in carried.items() if result.steps}
    differences, new_steps = {**start.differences, **after}, {**start.new_steps, **steps}
    return AnchorStates(branch, end, start.review, newest, differences, new_steps, start.contexts)


def _known_positions(start: AnchorStates, anchors: set[int], vouched: set[int]) -> dict[int, Position]:
    """Return the anchors' positions at the start, leaving out those of new vouches that only seem changed.

    Another branch may have reverted a new note's code to what this one has always had, which is no change here.
    """
    known = start.followed(anchors)
    changed = [anchor for anchor in vouched & known.keys() if known[anchor].state is State.CHANGED]
    for anchor, given in anchor_store.vouches_of(start.branch.database, changed).items():
        if given[-1].id > start.vouch:
            del known[anchor]
    return known


def _recorded(start: AnchorStates, anchor: int, before: Position | None) -> bool:
    """Return whether the start holds an entry for the anchor that a plain sighting would not override."""
    return anchor in start.differences or bool(before and not before.place)


def _suspects(transition: _Transition) -> set[int]:
    """Return the anchors whose position the transition may change."""
    start, branch = transition.start, transition.start.branch
    database, repository = branch.database, branch.repository.id
    if transition.hops is None or not start.review:
        return anchor_store.anchors_since(database, repository, 0)
    if start.tree.commit == transition.end.commit:
        return set()
    suspects = anchor_store.anchors_at(database, repository, touched := transition.touched)
    suspects |= {a for a, known in start.differences.items() if known.last_place.path in touched or not known.place}
    if not transition.forward:
        lost = start.lost()
        shared = in_history(branch.objects, lost.values(), transition.end.commit)
        suspects |= {anchor for anchor, commit in lost.items() if commit not in shared}
    if anchor_store.any_absent(database, repository, start.review.branch):
        commits = commits_between(branch.objects, start.tree.commit, transition.end.commit)
        names = set(transition.defined.values())
        suspects |= anchor_store.absent_but_due(database, repository, start.review.branch, commits, names)
        if branch.name == branch.repository.default_branch and not branch.draft:
            suspects |= Landings(branch, transition.end.commit).due(touched)
    return suspects


def _follow(branch: Branch, hops: Sequence[Hop], starts: Mapping[int, Position]) -> dict[int, _Carried]:
    """Follow each anchor through the hops, if they touch its file."""
    touched = _paths(hops)
    due = [anchor for anchor, position in starts.items() if position.last_place.path in touched]
    carried = {anchor: _Carried(position, judged=True) for anchor, position in starts.items()}
    whole = anchor_store.with_text(branch.database, (starts[anchor] for anchor in due))
    results = following.follow(branch.pool, branch.objects, hops, [position.trail for position in whole], branch.facts)
    for anchor, position, result in zip(due, whole, results, strict=True):
        unaffected = not result.steps and result.trail.lost == position.trail.lost
        carried[anchor] = _Carried(replace(position, trail=result.trail), result.steps, unaffected)
    return carried


def _follow_each(branch: Branch, starts: Mapping[int, Start], end: str) -> dict[int, _Carried]:
    """Follow each anchor from its own start to `end`."""
    by_commit: dict[str, dict[int, Position]] = defaultdict(dict)
    for anchor, (commit, position) in starts.items():
        by_commit[commit][anchor] = position
    carried: dict[int, _Carried] = {}
    for commit, group in by_commit.items():
        followed = _follow(branch, route(branch.objects, commit, end) or (), group)
        carried |= {anchor: _Carried(result.position, result.steps) for anchor, result in followed.items()}
    return carried


def _carry_without_history(transition: _Transition, before: Mapping[int, Position]) -> dict[int, _Carried]:
    """Follow anchors in one step when git cannot tell how the branch got here, as in a shallow clone."""
    branch, review = transition.start.branch, transition.start.review
    starts = {anchor: position for anchor, position in before.items() if position.state is not State.PENDING}
    if transition.fork or not starts or not review or not (review.branch == branch.name or is_shallow(branch.objects)):
        return {}
    if transition.hops is not None:
        return _follow(branch, transition.hops, starts)
    sighted = anchor_store.sighted(branch.database, starts, transition.end.blobs)
    due = [anchor for anchor in starts if anchor not in sighted]
    whole = anchor_store.with_text(branch.database, (starts[anchor] for anchor in due))
    found = following.find(branch.pool, branch.objects, transition.end.commit, [position.trail for position in whole])
    carried = {anchor: _Carried(position, judged=True) for anchor, position in sighted.items()}
    return carried | {a: _Carried(replace(old, trail=trail)) for a, old, trail in zip(due, whole, found, strict=True)}


def _carry_from_elsewhere(
    transition: _Transition, anchors: Collection[int], before: Mapping[int, Position], since: str | None
) -> dict[int, _Carried]:
    """Follow anchors from a sighting in the end's history, else from where their code arrived. The rest are pending."""
    if not anchors:
        return {}
    branch, end, fork = transition.start.branch, transition.end.commit, transition.fork
    sightings = anchor_store.every_sighting(branch.database, anchors)
    at_fork = anchor_store.sighted(branch.database, anchors, Tree(branch.objects, fork).blobs) if fork else {}
    here = in_history(branch.objects, (seen.commit for anchor in anchors for seen in sightings[anchor]), end)
    starts: dict[int, Start] = {}
    for anchor in anchors:
        ancestor = next((seen for seen in sightings[anchor] if seen.commit in here and not seen.draft), None)
        forked, bound = at_fork.get(anchor), anchor in before and before[anchor].state is not State.PENDING
        # Content that was seen only as a change away from the vouched-for code does not show that it was ever here.
        if fork and forked and (ancestor or bound or forked.state is not State.CHANGED):
            starts[anchor] = Start(fork, forked)
        elif ancestor:
            starts[anchor] = Start(ancestor.commit, ancestor)
    foreign = {anchor: sightings[anchor] for anchor in anchors if anchor not in starts}
    starts |= arrivals(branch, foreign, transition.span(since))
    starts |= _folders_alike(branch, end, {a: seen[0] for a, seen in foreign.items() if a not in starts})
    pending = {
        anchor: _Carried(replace(seen[0], verdict=Verdict(State.PENDING), blob=""), judged=True)
        for anchor, seen in foreign.items()
    }
    return pending | _follow_each(branch, starts, end)


def _folders_alike(branch: Branch, end: str, seen: Mapping[int, Position]) -> dict[int, Start]:
    """Return starts for the folders that differ at `end` only in ways that do not concern their notes.

    A folder is seldom the same on two branches, so its note would otherwise wait for edits that it is not about.
    """
    due = [anchor for anchor, position in seen.items() if position.last_place.shape is Shape.FOLDER]
    if not due:
        return {}
    whole = anchor_store.with_text(branch.database, (seen[anchor] for anchor in due))
    trails = following.find(branch.pool, branch.objects, end, [position.trail for position in whole])
    found = {anchor: replace(position, trail=trail) for anchor, position, trail in zip(due, whole, trails, strict=True)}
    verdicts = {anchor: position.verdict for anchor, position in judged(branch, end, found).items()}
    return {anchor: Start(end, found[anchor]) for anchor in due if verdicts[anchor].concern is Concern.UNRELATED}


def _carry_lost(transition: _Transition, lost: Mapping[int, _Carried]) -> dict[int, _Carried]:
    """Look again for lost code: it may be back in another file, or another branch may show where it went."""
    if not lost:
        return {}
    branch = transition.start.branch
    newer = {
        anchor: later
        for anchor, seen in anchor_store.every_sighting(branch.database, lost).items()
        if (later := [sighting for sighting in seen if sighting.vouch > lost[anchor].position.vouch])
        and str(later[0].last_place) != str(lost[anchor].position.last_place)
    }
    long_lost = {anchor: result.position for anchor, result in lost.items() if result.judged}
    starts = returns(branch, long_lost, transition.span()) | arrivals(branch, newer, transition.span())
    carried = _follow_each(branch, starts, transition.end.commit)
    return {a: _Carried(back.position, lost[a].steps) for a, back in carried.items() if not back.position.trail.lost}


def _concluded(
    branch: Branch, end: Tree, carried: Mapping[int, _Carried], sighted: Mapping[int, Position]
) -> dict[int, Position]:
    """Return the carried anchors' final positions, judging those whose code may have changed."""
    blobs = end.blobs({result.position.last_place.path for result in carried.values()})
    concluded: dict[int, Position] = {}
    unjudged: dict[int, Position] = {}
    unavailable = unavailable_in(branch.objects, end.commit)
    for anchor, result in carried.items():
        position, known = result.position, sighted.get(anchor)
        path, lost = position.last_place.path, position.trail.lost
        if result.judged and position.state is State.PENDING:
            concluded[anchor] = position
        elif path.startswith(unavailable) and not known:
            trail = Trail(position.trail.version)
            concluded[anchor] = replace(position, trail=trail, verdict=Verdict(State.PENDING), blob="")
        elif known and (lost or known.last_place.path == path or known.vouch > position.vouch):
            concluded[anchor] = replace(known, commit=end.commit, draft="") if known.draft else known
        elif lost:
            concluded[anchor] = replace(position, verdict=Verdict(lost), commit=end.commit, draft="", blob="")
        else:
            position = replace(position, commit=end.commit, draft="", blob=blobs.get(path, ""))
            (concluded if result.judged else unjudged)[anchor] = position
    return concluded | judged(branch, end.commit, unjudged)


def _paths(hops: Sequence[Hop]) -> set[str]:
    return {path for hop in hops for path in hop.paths}
