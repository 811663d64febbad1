"""From a request for recall to ranked notes."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import NamedTuple

from ..core import limits
from ..core.errors import InvalidInput, Unavailable
from ..memory import notes
from ..memory.note_model import Note
from ..memory.recall import links, ordering, ranking
from ..memory.recall.dates import Window, window_in
from ..memory.recall.entries import spans_of
from ..memory.recall.question import Channel, Hit, asks_about_the_past, without_the_past
from ..memory.recall.scope import Scope, kinds_named, namespaces_named
from ..memory.recall.terms import words_of
from ..memory.rows import EACH, listed
from ..memory.times import parse_time
from ..worker.recall import index_of
from ..worker.reranker import Reranker
from .note_outlook import Outlook
from .recall_code import by_code
from .recall_records import RecallRequest
from .service import Service

_DAY = 86_400
_MODEL_SECONDS = 10
_RERANKED = 20
_RERANKER_WEIGHT = 0.08
# A cross-encoder's logits run from about -12 to 12.
_LOWEST_LOGIT = -12


class Found(NamedTuple):
    hits: list[Hit]
    held: Mapping[int, Note]
    scope: Scope
    window: Window | None
    about_the_past: bool
    remarks: list[str]


def find(outlook: Outlook, request: RecallRequest, wanted: int) -> Found:
    service, database, without = outlook.service, outlook.service.database, request.without
    if not request.query.strip():
        raise InvalidInput("The question is empty.")
    recall, scope = index_of(service.workspace), _scope(outlook, request)
    at = time.time() if scope.at is None else scope.at
    window = None if Channel.TIME in without else window_in(request.query, at)
    about_the_past = not request.quick and asks_about_the_past(request.query)
    text = without_the_past(request.query) if about_the_past else request.query
    text = text.replace(window.phrase, " ") if window and window.is_relative else text
    uses_model = bool(scope.namespaces) and Channel.MEANING not in without
    model = recall.model(0 if request.quick else _MODEL_SECONDS) if uses_model else None
    question = ranking.Question(
        words_of(text),
        scope,
        *(model.read(request.query) if model else (None, 0)),
        window=window,
        about_the_past=about_the_past,
        by_entity={} if Channel.ENTITIES in without else links.by_entity(database, text, scope),
        by_code={} if Channel.CODE in without else by_code(outlook, request.query),
        without=without,
    )
    excluded = _numbers_of(service, request.exclude)
    with recall.current(scope, request.quick) as index:
        hits = ranking.rank(index, question, wanted + min(len(excluded), limits.RECALL_RESULTS))
        waiting = index.count_without_vectors(scope) if model else 0
    remarks = [f"Searched by words alone. {recall.problem}"] if uses_model and not model else []
    remarks += [f"{waiting:,} texts are still being embedded; results improve meanwhile."] if waiting else []

    hits = ordering.to_current_values(database, hits, scope, at, about_the_past)
    held = ordering.still_visible(database, hits, scope)
    hits = [hit for hit in hits if hit.note in held and hit.note not in excluded]
    texts = {hit.note: matched_text(hit, held[hit.note]) for hit in hits}
    if service.settings.reranker_model and Channel.RERANKER not in without and not request.quick:
        remarks += _rerank(service, request.query, hits, texts)
    ordering.add_standing(database, hits, held, at)
    hits = ordering.with_rivals(database, ordering.diversified(hits, texts, wanted), scope)
    held |= notes.get(database, (hit.note for hit in hits if hit.note not in held))
    return Found([hit for hit in hits if hit.note not in excluded], held, scope, window, about_the_past, remarks)


def matched_text(hit: Hit, note: Note) -> str:
    """A short text whole. Of a long one, the chunk that fits best."""
    spans = spans_of(note.text)
    chunk = hit.chunk if hit.version == note.version else 0
    return note.text[slice(*spans[min(chunk or 1, len(spans) - 1)])]


def _scope(outlook: Outlook, request: RecallRequest) -> Scope:
    """In a checkout, what belongs to other repositories is left out unless it is asked for."""
    database, foreign = outlook.service.database, () if request.namespace else outlook.foreign_namespaces()
    at = parse_time(request.as_of) if request.as_of else None
    if at is not None and ":" not in request.as_of and at % _DAY == 0:
        at += _DAY - 0.001  # A day is meant with all that was written on it.
    return Scope(namespaces_named(database, request.namespace, foreign), kinds_named(request.kind), at)


def _numbers_of(service: Service, public_ids: tuple[str, ...]) -> set[int]:
    query = f"SELECT id FROM notes WHERE public_id IN {EACH} AND {service.caller.readable('+namespace')}"
    with service.database.read() as connection:
        return {note for (note,) in connection.execute(query, [listed(public_ids)])}


def _rerank(service: Service, question: str, hits: list[Hit], texts: Mapping[int, str]) -> list[str]:
    """Adds to the scores of the best, and never takes away, so that they stay ahead of those that it did not read."""
    best = hits[:_RERANKED]
    try:
        logits = service.workspace.shared(Reranker).scores(question, [texts[hit.note] for hit in best], _MODEL_SECONDS)
    except Unavailable as error:
        return [f"Not reranked. {error.message}"]
    for hit, logit in zip(best, logits, strict=True):
        hit.scores = hit.scores.plus(reranker=_RERANKER_WEIGHT * max(logit - _LOWEST_LOGIT, 0))
    return []
