"""Judging anchors against everything that was vouched for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence

from msgspec.structs import replace

from ...anchors.model import State, Verdict
from ...indexer.git.objects import GitObjects
from ...indexer.pool import Pool
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position, Vouch
from ...memory.db.database import Database
from . import following
from .ancestry import in_history
from .states import Branch


def judged(branch: Branch, commit: str, found: Mapping[int, Position]) -> dict[int, Position]:
    """Return the positions, each with the verdict on its trail."""
    vouched = anchor_store.vouches_of(branch.database, found)
    newer = [
        (anchor, vouch)
        for anchor, position in found.items()
        for vouch in reversed(vouched[anchor])
        if vouch.id > position.vouch and not vouch.origin.draft
    ]
    here = in_history(branch.objects, (vouch.origin.commit for _, vouch in newer), commit)
    newest = {anchor: vouch.id for anchor, vouch in newer if vouch.origin.commit in here}
    cases = [
        (anchor, replace(position, vouch=newest.get(anchor, position.vouch))) for anchor, position in found.items()
    ]
    return dict(_judge(branch.database, branch.pool, cases, vouched, branch.objects))


def judge_sightings(
    database: Database, pool: Pool, repository: int, anchors: Collection[int], objects: GitObjects | None = None
) -> None:
    """Judge the anchors' sightings again, after a new vouch or a new text may have changed their verdicts."""
    alike: dict[Hashable, list[tuple[int, Position]]] = defaultdict(list)
    for anchor, sightings in anchor_store.every_sighting(database, anchors).items():
        for seen in sightings:  # Most differ only in their lines.
            alike[anchor, seen.code, seen.last_place.symbol_id, seen.trail.renames, seen.vouch].append((anchor, seen))
    cases = [group[0] for group in alike.values()]
    results = _judge(database, pool, cases, anchor_store.vouches_of(database, anchors), objects)
    differing = [
        (anchor, new)
        for group, (_, result) in zip(alike.values(), results, strict=True)
        for anchor, old in group
        if (new := replace(old, verdict=result.verdict, against=result.against, vouch=result.vouch)) != old
    ]
    anchor_store.save_sightings(database, repository, differing)


def _judge(
    database: Database,
    pool: Pool,
    cases: Sequence[tuple[int, Position]],
    vouched: Mapping[int, Sequence[Vouch]],
    objects: GitObjects | None = None,
) -> list[tuple[int, Position]]:
    """Judge each position against every version that was vouched for."""
    texts = anchor_store.note_texts(database, {anchor for anchor, _ in cases})
    whole = anchor_store.with_text(database, (position for _, position in cases))
    questions = [
        {vouch.id: (vouch.version, position.trail, texts[anchor]) for vouch in vouched[anchor]}
        for (anchor, _), position in zip(cases, whole, strict=True)
    ]
    distinct = list({question for asked in questions for question in asked.values()})
    answers = dict(zip(distinct, following.judge(pool, distinct, objects), strict=True))
    return [
        (anchor, _chosen(position, {vouch: answers[question] for vouch, question in asked.items()}))
        for (anchor, position), asked in zip(cases, questions, strict=True)
    ]


def _chosen(position: Position, verdicts: Mapping[int, Verdict]) -> Position:
    """Return the position with the verdict of a version that matches, else of the newest in this history.

    `verdicts` has the newest vouch first.
    """
    matching = (vouch for state in (State.FRESH, State.MOVED) for vouch in verdicts if verdicts[vouch].state is state)
    against = next(matching, position.vouch)
    verdict = replace(verdicts[against], diff="", excerpt="")
    return replace(position, verdict=verdict, against=against, vouch=max(against, position.vouch))
