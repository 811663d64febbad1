"""The steps from ranked hits to the order in which notes are shown."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from heapq import heappop, heappush

from ..db.database import EACH, Database, listed
from ..notes import conflicts, notes
from ..notes.notes import Note, Origin
from . import runs
from .question import Hit, RecallScope, Scores

NEAR_TIE = 0.03
"""The largest share of a score that a note's standing can add or take away."""

_DAY = 86_400
_FADING_DAYS = 180
_BY_ORIGIN = {Origin.PERSON: 0.0, Origin.IMPORT: -0.02, Origin.AGENT: -0.03, Origin.DERIVED: -0.05}
# Texts that share more of their words than this repeat each other, and the later one loses up to that much.
_REPEATS_FROM, _REPEAT_COST = 0.7, 0.35
_DIVERSIFIED = 30
_WORD = re.compile(r"\w+")


def to_current_values(
    database: Database, hits: Sequence[Hit], scope: RecallScope, at: float, keep_past: bool
) -> list[Hit]:
    """Count a match with an earlier value as one for the note that replaced it."""
    found: dict[int, Hit] = {}
    for hit in hits:
        if keep_past or not hit.is_replaced:
            found.setdefault(hit.note, hit)
        if hit.is_replaced and (current := _current(database, hit.note, scope, at)):
            found.setdefault(current, Hit(current, 0, 0, hit.scores.plus(), hit.support, True))
    return list(found.values())


def add_standing(database: Database, hits: Sequence[Hit], held: Mapping[int, Note], at: float) -> None:
    """Add to each score a little for the note's votes, use, age, confidence and origin."""
    uses = runs.usefulness_of(database, held)
    for hit in hits:
        note, use = held[hit.note], uses[hit.note]
        # Whole days, so that asking twice gives the same scores.
        idle_days = max(at - max(note.updated_at, use.last_helped), 0) // _DAY
        standing = (
            0.6 * math.tanh(use.votes)
            + 0.25 * math.tanh(use.helped / 2)
            - 0.1 * math.tanh(use.unhelpful / 10)
            - 0.1 * (1 - 0.5 ** (idle_days / _FADING_DAYS))
            - 0.15 * (1 - note.confidence)
            + 0.1 * note.pinned
            + _BY_ORIGIN[Origin(note.origin)]
        )
        hit.scores = hit.scores.plus(standing=abs(hit.scores.total) * NEAR_TIE * standing)


def diversified(hits: Sequence[Hit], texts: Mapping[int, str], wanted: int) -> list[Hit]:
    """Return the best `wanted` hits. A note that repeats a better one gives way to those that say something else."""
    words = cache(lambda note: frozenset(_WORD.findall(texts[note].lower())))
    chosen: list[Hit] = []

    def loss_of(hit: Hit) -> float:
        overlap = max((_overlap(words(hit.note), words(better.note)) for better in chosen), default=0)
        return abs(hit.scores.total) * _REPEAT_COST * max((overlap - _REPEATS_FROM) / (1 - _REPEATS_FROM), 0)

    # A loss only grows, so a note need not be compared before it comes to the top.
    waiting = sorted((-hit.scores.total, index) for index, hit in enumerate(hits))
    while waiting and len(chosen) < min(wanted, _DIVERSIFIED):
        _, index = heappop(waiting)
        loss = loss_of(hit := hits[index])
        if waiting and (rank := (loss - hit.scores.total, index)) > waiting[0]:
            heappush(waiting, rank)
        else:
            hit.scores = hit.scores.plus(repeats=-loss)
            chosen.append(hit)
    rest = [hits[index] for index in sorted(index for _, index in waiting)] if len(chosen) < wanted else []
    for hit in rest:
        hit.scores = hit.scores.plus(repeats=-loss_of(hit))
    return [*chosen, *sorted(rest, key=lambda hit: -hit.scores.total)][:wanted]


def with_rivals(database: Database, hits: Sequence[Hit], scope: RecallScope) -> list[Hit]:
    """Put the other side of a conflict right after each note, however it ranks."""
    rivals = conflicts.rivals(database, (hit.note for hit in hits)) if scope.at is None else {}
    ranked = {hit.note: hit for hit in hits}
    shown: dict[int, Hit] = {}
    for hit in hits:
        shown.setdefault(hit.note, hit)
        for rival in rivals.get(hit.note, ()):
            shown.setdefault(rival.note, ranked.get(rival.note) or Hit(rival.note, 0, 0, Scores(0), hit.support))
    return list(shown.values())


def still_visible(database: Database, hits: Sequence[Hit], scope: RecallScope) -> dict[int, Note]:
    """Return the hits' notes, except those that were erased or moved since the index caught up."""
    query = f"SELECT id FROM notes WHERE id IN {EACH} AND {scope.condition()}"
    return notes.get(database, database.column(query, listed(hit.note for hit in hits)))


def _overlap(words: frozenset[str], other: frozenset[str]) -> float:
    shared = len(words & other)
    return shared / (len(words) + len(other) - shared or 1)


def _current(database: Database, note: int, scope: RecallScope, at: float) -> int | None:
    """Return the successor of a superseded note that holds at `at`, if the scope has it."""
    query = (
        "WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT superseded_by FROM line JOIN notes USING (id))"
        f" SELECT id FROM line CROSS JOIN notes USING (id) WHERE {notes.holding('notes', at)} AND {scope.condition()}"
    )
    return database.value(query, note)
