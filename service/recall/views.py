"""From ranked notes to the results of recall."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import asdict

from ...memory.anchors.anchor_store import STALE
from ...memory.db.database import Database
from ...memory.notes import notes
from ...memory.notes.notes import Kind, NoteVersion
from ...memory.recall import runs
from ...memory.recall.ordering import NEAR_TIE
from ...memory.recall.question import Hit, Scores
from ..notes.note_context import NoteContext
from ..notes.records import NoteView
from ..notes.views import timestamp
from ..quoting import BYTES_PER_TOKEN
from .pipeline import Found, matched_text
from .records import EarlierValue, NearbyTurn, RecalledNote

_EARLIER_VALUES = 5
_SHOWN_CHARS = 400
_WEAK_IN_BUDGET = 3
_DRAFT = "draft"
_STALE = -0.2 * NEAR_TIE


def results_of(note_context: NoteContext, found: Found, wanted: int, budget: int) -> list[RecalledNote]:
    """With a budget, a note that does not fit is passed over for smaller ones. None is cut, and few are weak."""
    hits = [hit for hit in found.hits if not budget or len(found.held[hit.note].text) <= budget * BYTES_PER_TOKEN]
    hits = [hit for place, hit in enumerate(hits[:wanted]) if not budget or hit.support > 0 or place < _WEAK_IN_BUDGET]
    views = note_context.views([hit.note for hit in hits])
    results = [_result(note_context.context.database, found, hit, view) for hit, view in zip(hits, views, strict=True)]
    if not any(result.conflicts for result in results):
        results.sort(key=lambda result: -result.scores.total)
    if not budget:
        return results
    fitting = []
    for result in results:
        result.excerpt = ""
        if tokens_of([result]) > budget:
            result.around = []
        if (cost := tokens_of([result])) <= budget:
            fitting.append(result)
            budget -= cost
    return fitting


def tokens_of(results: Sequence[RecalledNote]) -> int:
    return sum(len(result.as_text().encode(errors="replace")) // BYTES_PER_TOKEN + 1 for result in results)


def _result(database: Database, found: Found, hit: Hit, view: NoteView) -> RecalledNote:
    note, at = found.held[hit.note], found.scope.at
    scores = hit.scores.plus(standing=_STALE * hit.scores.total * (view.state in STALE))
    rounded = Scores(**{name: round(score, 4) for name, score in asdict(scores).items()})
    result = RecalledNote(**asdict(view), scores=rounded, weak=hit.support <= 0, earlier=[], around=[])
    result.draft = _DRAFT in note.tags and runs.usefulness_of(database, [note.id])[note.id].votes <= 0
    if at is not None and note.updated_at > at:
        versions = notes.versions(database, note.id)
        then = next((one for one in reversed(versions) if one.at <= at), versions[0])
        result.text, result.version, result.updated_at = then.text, then.version, timestamp(then.at)
    elif (matched := matched_text(hit, note)) != note.text:
        result.excerpt = matched.strip()
    if (found.about_the_past or (hit.is_replaced and not result.weak)) and not (result.superseded_at and at is None):
        result.earlier = _earlier_values(notes.history(database, note), result)
    if note.session is not None and note.kind == Kind.EPISODE:
        turns = notes.adjacent_turns(database, note.id, at)
        result.around = [NearbyTurn(turn.public_id, turn.offset, turn.author, _cut(turn.text)) for turn in turns]
    return result


def _earlier_values(history: Sequence[NoteVersion], shown: RecalledNote) -> list[EarlierValue]:
    place = next((n for n, one in enumerate(history) if (one.note, one.version) == (shown.id, shown.version)), 0)
    changes = [one for n, one in enumerate(history[: place + 1]) if n == 0 or one.text != history[n - 1].text]
    return [
        EarlierValue(_cut(old.text), old.author, timestamp(old.at), timestamp(new.at))
        for old, new in zip(changes[-2::-1][:_EARLIER_VALUES], reversed(changes), strict=False)
    ]


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"
