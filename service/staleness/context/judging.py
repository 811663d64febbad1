"""Taking the anchors' dependencies from one commit to another, looking only at those that the difference touches.

A verdict on the context depends on the vouch, the note and the commit, and not on the way there.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from msgspec.structs import replace

from ....anchors.context.claims import read_claims
from ....anchors.context.dependencies import watched_names
from ....anchors.model import Concern, ContextChange, Contradiction, Dependency, Reliance, State, Target, Trail
from ....core.caching import cached_property
from ....core.code import Symbol
from ....core.progress import Progress
from ....graph.store.view import GraphView
from ....indexer.git.objects import Submodule
from ....memory.anchors import anchor_store, context_store
from ....memory.anchors.anchor_store import MATCHING, ContextOrigin, Position, Vouch
from ....memory.anchors.context_store import ContextReview, ContextVerdict
from .. import following
from ..ancestry import Tree, commits_touching, merge_base
from ..following_tasks import Files
from ..states import AnchorStates, Contexts
from ..verdicts import judge_sightings
from ..vouching import as_dependency, check_claims
from . import tasks
from .claims import Breach, symbol_at
from .earlier_texts import contradicted_elsewhere
from .leads import LeadFinder
from .suspects import find_suspects
from .tasks import Comparison

_ANCHORS_AT_ONCE = 1_000
# Enough to undo a few confirmations in a row, without comparing with every one that a note ever had.
_OLDER_VOUCHES_TRIED = 4

_Changes = list[tuple[ContextChange, Dependency | None]]
"""Changes, each with the dependency as it was vouched for."""


def with_contexts(states: AnchorStates) -> AnchorStates:
    """Return the states with their contexts taken to their own commit. It stores no verdict."""
    return _advance(states, None)


def save_contexts(states: AnchorStates, progress: Progress) -> None:
    """Store the contexts at the states' commit, which is that of the branch's review. The caller holds the lock.

    A vouch that has no dependencies on record adopts those of this commit.
    """
    contexts, branch = _advance(states, progress).contexts, states.branch
    if contexts.reached != states.contexts.reached:
        with branch.database.write():
            context_store.watch(branch.database, contexts.names)
            stored = (branch.repository.id, branch.name, contexts.reached, contexts.verdicts)
            context_store.save_review(branch.database, *stored)


def contradictions_since(
    states: AnchorStates, anchor: int, vouch: Vouch, trail: Trail, text: str
) -> list[Contradiction]:
    """Return what would contradict `text`, had it been vouched for as `vouch` was and were its code now at `trail`."""
    (own,) = following.judge(states.branch.pool, [(vouch.version, trail, text)], states.branch.objects)
    position = Position(trail, own, vouch.id, vouch.id, states.tree.commit)
    changes = _Review(states).compare([(anchor, vouch)], {anchor: position}, {anchor: text})[vouch.id]
    return [*own.contradictions, *(found for change, _ in changes for found in change.contradictions)]


def _advance(states: AnchorStates, progress: Progress | None) -> AnchorStates:
    """Return the states with their contexts at their commit. Only with `progress` may it write, to adopt."""
    start = states.contexts
    reached = ContextReview(states.tree.commit, context_store.newest_recheck(states.branch.database))
    if reached == start.reached:
        return states
    review = _Review(states)
    suspects = sorted(find_suspects(states, lambda: review.graph))
    for done in range(0, len(suspects), _ANCHORS_AT_ONCE):
        if progress and len(suspects) > _ANCHORS_AT_ONCE:
            progress("Checking what notes depend on", done, len(suspects))
        review.judge(suspects[done : done + _ANCHORS_AT_ONCE], may_adopt=progress is not None)
    names = {anchor: found | start.names.get(anchor, set()) for anchor, found in review.names.items()}
    contexts = Contexts(reached, {**start.verdicts, **review.verdicts}, {**start.names, **names})
    return dataclasses.replace(states, contexts=contexts)


@dataclass
class _Review:
    """The comparison of some anchors' dependencies with those at the states' commit."""

    states: AnchorStates
    verdicts: dict[int, ContextVerdict] = field(default_factory=dict)
    names: dict[int, set[tuple[str, str]]] = field(default_factory=dict)
    _forks: dict[str, Tree] = field(default_factory=dict)
    """The last commit that this history shares with each of some others."""

    @cached_property
    def graph(self) -> GraphView:
        return self.states.tree.graph or self.states.branch.graph_at(self.states.tree.commit)

    @cached_property
    def _finder(self) -> LeadFinder:
        return LeadFinder(self.graph)

    def judge(self, anchors: Collection[int], *, may_adopt: bool) -> None:
        """Work out the verdicts of `anchors`, and the names that they depend on."""
        database = self.states.branch.database
        self.verdicts |= dict.fromkeys(anchors, ContextVerdict())
        found = {anchor: position for anchor, position in self.states.followed(anchors).items() if position.place}
        vouches = anchor_store.vouches_of(database, found)
        against = {a: next(v for v in vouches[a] if v.id == position.against) for a, position in found.items()}
        if may_adopt:
            against |= self._adopt({anchor: found[anchor] for anchor in found if not against[anchor].baseline}, against)
        # An imported vouch is compared even at its own commit, because that finds the names to watch.
        own = context_store.own_vouches(database, found)
        due = {a: p for a, p in found.items() if not (p.against in own and self._is_for_this_commit(against[a]))}
        found = dict(zip(due, anchor_store.with_text(database, due.values()), strict=True))
        newest = self.compare([(anchor, against[anchor]) for anchor in found], found)
        older = [
            (anchor, vouch)
            for anchor in found
            if _raises(newest[against[anchor].id])
            for vouch in _older_alike(vouches[anchor], against[anchor])
        ]
        changes = newest | self.compare(older, found)
        for anchor, position in found.items():
            tried = [vouch for vouch in (against[anchor], *vouches[anchor]) if vouch.id in changes]
            verdict = self._verdict(list(dict.fromkeys(tried)), changes)
            # Edited code may have ceased to use what has changed. A record makes its next edit compare again.
            needs_record = position.state is State.CHANGED and not verdict.against
            self.verdicts[anchor] = ContextVerdict(position.against) if needs_record else verdict

        def compare(anchor: int, vouch: Vouch, text: str) -> list[ContextChange]:
            return [change for change, _ in self.compare([(anchor, vouch)], found, {anchor: text})[vouch.id]]

        judged = {anchor: self.verdicts[anchor].applied_to(position) for anchor, position in found.items()}
        self.verdicts |= contradicted_elsewhere(self.states, judged, vouches, compare)

    def _is_for_this_commit(self, vouch: Vouch) -> bool:
        return bool(vouch.baseline and self.states.tree.commit == (vouch.baseline.draft or vouch.baseline.commit))

    def _adopt(self, found: Mapping[int, Position], against: Mapping[int, Vouch]) -> dict[int, Vouch]:
        """Give today's dependencies to the vouches that the anchors are judged against, and return those vouches."""
        if not found:
            return {}
        branch, baseline = self.states.branch, ContextOrigin(self.states.tree.commit, adopted=True)
        texts = anchor_store.note_texts(branch.database, found)
        leads = [self._finder.leads(Target.of(position.last_place)) for position in found.values()]
        paths = [lead.target.path for lead in leads]
        taken = following.by_file(branch.pool, self._files(), tasks.take, baseline.commit, leads, paths)
        with branch.database.write():
            for anchor, dependencies in zip(found, taken, strict=True):
                broken, _ = check_claims(self.graph, found[anchor].last_place, texts[anchor])
                dependencies += map(as_dependency, broken)
                anchor_store.adopt(branch.database, against[anchor].id, baseline, dependencies)
        # Their verdicts on the anchored code itself may be as old, and lack a concern.
        changed = [anchor for anchor, position in found.items() if position.state is State.CHANGED]
        judge_sightings(branch.database, branch.pool, branch.repository.id, changed, branch.objects)
        return {anchor: replace(against[anchor], baseline=baseline) for anchor in found}

    def compare(
        self, asked: Sequence[tuple[int, Vouch]], found: Mapping[int, Position], texts: Mapping[int, str] | None = None
    ) -> dict[int, _Changes]:
        """Return the changes since each vouch, by its id, the gravest first. `texts` stand in for the notes' own."""
        if not asked:
            return {}
        branch = self.states.branch
        texts = texts or anchor_store.note_texts(branch.database, {anchor for anchor, _ in asked})
        stored = anchor_store.dependencies_of(branch.database, (vouch.id for _, vouch in asked))
        earlier = self.states.context_verdicts({anchor for anchor, _ in asked})
        cases: list[tuple[int, Vouch, bool, Comparison]] = []
        for anchor, vouch in asked:
            position = found[anchor]
            for is_complete, dependencies in _baselines(vouch, stored):
                kept = [dependency for dependency in dependencies if dependency.reliance is not Reliance.BREACH]
                leads = self._finder.leads(Target.of(position.last_place), kept)
                hints = [change for change in earlier[anchor].changes if change.digest] if anchor in earlier else []
                code = (position.trail, position.state in MATCHING)
                case = Comparison(texts[anchor], vouch.version, kept, *code, leads, hints)
                cases.append((anchor, vouch, is_complete, case))
        asked_of = [case for *_, case in cases]
        paths = [case.leads.target.path for case in asked_of]
        commit = self.states.tree.commit
        results = following.by_file(branch.pool, self._files(), tasks.compare, commit, asked_of, paths)
        changes = self._broken_claims(asked, found, texts, stored)
        for (anchor, vouch, is_complete, case), compared in zip(cases, results, strict=True):
            self.names[anchor] |= compared.names | watched_names(case.trail.version.place, case.dependencies)
            seen = _seen_on_both_sides(compared.changes, case.dependencies, branch.objects.submodules(commit))
            changes[vouch.id] += seen if is_complete else _only_contradictions(seen)
        return {vouch: _gravest_first(listed) for vouch, listed in changes.items()}

    def _broken_claims(
        self,
        asked: Sequence[tuple[int, Vouch]],
        found: Mapping[int, Position],
        texts: Mapping[int, str],
        stored: Mapping[tuple[int, bool], Sequence[Dependency]],
    ) -> dict[int, _Changes]:
        """Return the breaches of each note's claims that are new since the vouch."""
        new: list[tuple[int, Breach]] = []
        for anchor, vouch in asked:
            anchored = self._symbols_of_note(anchor) if read_claims(texts[anchor]) else []
            broken, names = check_claims(self.graph, found[anchor].last_place, texts[anchor], anchored)
            self.names.setdefault(anchor, set()).update(names)
            if vouch.baseline:
                known = {
                    old.name for old in stored[vouch.id, vouch.baseline.adopted] if old.reliance is Reliance.BREACH
                }
                new += [(vouch.id, breach) for breach in broken if breach.name not in known]
        branch, places = self.states.branch, [(breach.path, breach.line) for _, breach in new]
        task, paths = tasks.read_lines, [path for path, _ in places]
        lines = following.by_file(branch.pool, self._files(), task, self.states.tree.commit, places, paths)
        changes: dict[int, _Changes] = {vouch.id: [] for _, vouch in asked}
        for (vouch, breach), line in zip(new, lines, strict=True):
            changes[vouch].append((_change_of(breach, line), None))
        return changes

    def _symbols_of_note(self, anchor: int) -> list[Symbol]:
        """Return the symbols at all anchors of the anchor's note, so that only one of them gets each breach."""
        database = self.states.branch.database
        note = anchor_store.notes_of(database, [anchor]).get(anchor, 0)
        anchors = anchor_store.anchors_of(database, [note])[note]
        siblings = anchor_store.by_repository(database, anchors)[self.states.branch.repository.id]
        found = self.states.followed(siblings)
        places = (place for sibling in siblings if sibling in found and (place := found[sibling].place))
        return [symbol for place in places if (symbol := symbol_at(self.graph, place))]

    def _verdict(self, tried: Sequence[Vouch], changes: Mapping[int, _Changes]) -> ContextVerdict:
        """Return the verdict of a vouch that still holds, else of the newest whose changes this history made."""
        newest = tried[0]
        is_contradicted = any(change.concern is Concern.CONTRADICTED for change, _ in changes[newest.id])
        for vouch in tried:
            # What was vouched for under another text says nothing for a text that the code contradicts.
            if not _raises(changes[vouch.id]) and (vouch.note_version == newest.note_version or not is_contradicted):
                is_plain = vouch is newest and not changes[vouch.id]
                return ContextVerdict() if is_plain else _verdict_of(vouch, changes[vouch.id])
        # A vouch for today's dependencies has settled the changes since any older one.
        for vouch in takewhile(lambda vouch: _raises(changes[vouch.id]), tried):
            if not self._is_foreign(vouch, changes[vouch.id]):
                return _verdict_of(vouch, changes[vouch.id])
        if newest.baseline and newest.baseline.adopted and not is_contradicted:
            return _verdict_of(newest, _only_contradictions(changes[newest.id]))
        return ContextVerdict(newest.id, pending=True)

    def _is_foreign(self, vouch: Vouch, changes: _Changes) -> bool:
        """Return whether the dependencies differ only by edits that the vouch saw and this history never had."""
        objects, commit = self.states.branch.objects, self.states.tree.commit
        baseline = vouch.baseline or ContextOrigin(vouch.origin.commit, vouch.origin.draft)
        if baseline.commit not in self._forks:
            self._forks[baseline.commit] = Tree(objects, merge_base(objects, baseline.commit, commit) or "")
        fork = self._forks[baseline.commit]
        if not fork.commit or (fork.commit == baseline.commit and not baseline.draft):
            return False
        for change, old in changes:
            if change.concern is not Concern.UNRELATED:
                was_here = old and old.blob in fork.blobs([old.version.place.path]).values()
                if was_here or commits_touching(objects, fork.commit, commit, change.path, change.diff):
                    return False
        return True

    def _files(self) -> Files:
        return Files(self.states.branch.objects, self.states.branch.facts)


def _baselines(
    vouch: Vouch, stored: Mapping[tuple[int, bool], Sequence[Dependency]]
) -> Iterator[tuple[bool, Sequence[Dependency]]]:
    """Yield the vouch's lists of dependencies, each with whether it is complete.

    A vouch from a release that only gave hints has an incomplete list, and later an adopted one.
    """
    is_own = vouch.baseline is not None and not vouch.baseline.adopted
    if is_own or stored[vouch.id, False]:
        yield is_own, stored[vouch.id, False]
    if vouch.baseline and vouch.baseline.adopted:
        yield True, stored[vouch.id, True]


def _seen_on_both_sides(changes: _Changes, vouched: Sequence[Dependency], submodules: Sequence[Submodule]) -> _Changes:
    """Leave out what only shows that a submodule cannot be read now, or was not read when the note was vouched for."""
    paths = [dependency.version.place.path for dependency in vouched]
    missing = tuple(f"{found.folder}/" for found in submodules if not found.available)
    unknown = tuple(f"{found.folder}/" for found in submodules if not any(map(found.holds, paths)))
    return [
        (change, old)
        for change, old in changes
        if not (old.version.place.path.startswith(missing) if old else change.path.startswith(unknown))
    ]


def _only_contradictions(changes: _Changes) -> _Changes:
    """Return the changes to what was known to be there, with all but the contradictions turned into hints."""
    return [
        (change if change.concern is Concern.CONTRADICTED else replace(change, concern=Concern.UNRELATED), old)
        for change, old in changes
        if old
    ]


def _older_alike(vouches: Sequence[Vouch], against: Vouch) -> list[Vouch]:
    """Return the earlier vouches for the same code, newest first, which may have seen today's dependencies."""
    older = [vouch for vouch in vouches if vouch.id < against.id and vouch.baseline]
    return [vouch for vouch in older if vouch.version.source == against.version.source][:_OLDER_VOUCHES_TRIED]


def _raises(changes: _Changes) -> bool:
    return any(change.concern is not Concern.UNRELATED for change, _ in changes)


def _gravest_first(changes: _Changes) -> _Changes:
    by_summary: dict[str, tuple[ContextChange, Dependency | None]] = {}
    for change, old in sorted(changes, key=lambda entry: list(Concern).index(entry[0].concern)):
        by_summary.setdefault(change.summary, (change, old))
    return list(by_summary.values())


def _verdict_of(vouch: Vouch, changes: _Changes) -> ContextVerdict:
    """Return the verdict to keep. A hint needs no diff."""
    kept = (replace(c, diff="", excerpt="") if c.concern is Concern.UNRELATED else c for c, _ in changes)
    return ContextVerdict(vouch.id, tuple(kept))


def _change_of(breach: Breach, line: str) -> ContextChange:
    shown = f"--- a/{breach.path}\n+++ b/{breach.path}\n@@ -{breach.line} +{breach.line} @@\n {line}\n"
    if breach.certain:
        summary = f"a claim of the note is broken at {breach.path}:{breach.line}"
        return ContextChange(Concern.CONTRADICTED, summary, breach.path, shown, shown, (breach.contradiction,))
    return ContextChange(Concern.AFFECTED, str(breach.contradiction), breach.path, shown, shown)
