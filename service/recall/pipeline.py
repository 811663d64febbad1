"""From a request for recall to ranked notes."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ...anchors.mentions import find_mentions
from ...core import limits
from ...core.code import EdgeKind, Symbol
from ...core.errors import AnchorlineError, InvalidInput
from ...graph.queries.symbols import find_symbol
from ...graph.store.view import GraphView
from ...memory.anchors import anchor_store
from ...memory.notes import notes
from ...memory.notes.notes import Note
from ...memory.notes.times import parse_time
from ...memory.recall import ordering, ranking
from ...memory.recall.embedding import spans_of
from ...memory.recall.question import (
    Channel,
    Hit,
    RecallScope,
    TimeWindow,
    asks_about_the_past,
    kinds_named,
    namespaces_named,
    window_in,
    without_the_past,
)
from ...memory.recall.terms import words_of
from ...memory.repositories import repositories
from ..code.revisions import Revision
from ..context import RequestContext
from ..models import RERANKED_TOKENS
from ..notes.note_context import NoteContext
from ..notes.views import is_on
from ..staleness.vouching import mentioned_spelling
from .records import RecallRequest

_DAY = 86_400
_MODEL_SECONDS = 10
_RERANKED = 20
_RERANKER_WEIGHT = 0.08
# A cross-encoder's logits run from about -12 to 12.
_LOWEST_LOGIT = -12


class Found(NamedTuple):
    hits: list[Hit]
    held: Mapping[int, Note]
    scope: RecallScope
    window: TimeWindow | None
    about_the_past: bool
    remarks: list[str]


def find(note_context: NoteContext, request: RecallRequest, wanted: int) -> Found:
    context, database, without = note_context.context, note_context.context.database, request.without
    if not request.query.strip():
        raise InvalidInput("The question is empty.")
    recall, scope = context.home.recall_index, _scope(note_context, request)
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
        by_entity={} if Channel.ENTITIES in without else ranking.by_entity(database, text, scope),
        by_code={} if Channel.CODE in without else by_code(note_context, request.query),
        without=without,
    )
    excluded = notes.readable_with_ids(database, request.exclude)
    with recall.current(scope, request.quick) as index:
        hits = ranking.rank(index, question, wanted + min(len(excluded), limits.RECALL_RESULTS))
        waiting = index.count_without_vectors(scope) if model else 0
    remarks = [f"Searched by words alone. {recall.problem}"] if uses_model and not model else []
    remarks += [f"{waiting:,} texts are still being embedded; results improve meanwhile."] if waiting else []

    hits = ordering.to_current_values(database, hits, scope, at, about_the_past)
    held = ordering.still_visible(database, hits, scope)
    hits = [hit for hit in hits if hit.note in held and hit.note not in excluded]
    texts = {hit.note: matched_text(hit, held[hit.note]) for hit in hits}
    if context.settings.reranker_model and Channel.RERANKER not in without and not request.quick:
        remarks += _rerank(context, request.query, hits, texts)
    ordering.add_standing(database, hits, held, at)
    hits = ordering.with_rivals(database, ordering.diversified(hits, texts, wanted), scope)
    held |= notes.get(database, (hit.note for hit in hits if hit.note not in held))
    return Found([hit for hit in hits if hit.note not in excluded], held, scope, window, about_the_past, remarks)


def matched_text(hit: Hit, note: Note) -> str:
    """A short text whole. Of a long one, the chunk that fits best."""
    spans = spans_of(note.text)
    chunk = hit.chunk if hit.version == note.version else 0
    return note.text[slice(*spans[min(chunk or 1, len(spans) - 1)])]


def _scope(note_context: NoteContext, request: RecallRequest) -> RecallScope:
    """In a checkout, what belongs to other repositories is left out unless it is asked for."""
    database, foreign = note_context.context.database, () if request.namespace else note_context.foreign_namespaces()
    at = parse_time(request.as_of) if request.as_of else None
    if at is not None and ":" not in request.as_of and at % _DAY == 0:
        at += _DAY - 0.001  # A day is meant with all that was written on it.
    return RecallScope(namespaces_named(database, request.namespace, foreign), kinds_named(request.kind), at)


def _rerank(context: RequestContext, question: str, hits: list[Hit], texts: Mapping[int, str]) -> list[str]:
    """Adds to the scores of the best, and never takes away, so that they stay ahead of those that it did not read."""
    reranker = context.home.models.reranker
    if not (model := reranker.get(_MODEL_SECONDS)):
        return [f"Not reranked. {reranker.problem}"]
    for hit in hits[:_RERANKED]:
        logit = float(model.run([question, texts[hit.note]], RERANKED_TOKENS).ravel()[-1])
        hit.scores = hit.scores.plus(reranker=_RERANKER_WEIGHT * max(logit - _LOWEST_LOGIT, 0))
    return []


_ON, _INSIDE, _NEAR = 1.0, 0.6, 0.45
# A plain word, such as "send", may name a function by chance, and "Flask" may mean the project and not its class.
_PLAIN_WORD, _PROPER_NAME = 0.35, 0.6
_MOST_NAMES = 20
_MOST_NAMESAKES = 5
_MOST_NEIGHBOURS = 50


def by_code(note_context: NoteContext, question: str) -> dict[int, float]:
    """A score from 0 to 1 for each note, whoever may read it. A repository without anchors is never indexed for it."""
    database = note_context.context.database
    if not (note_context.resolved and repositories.has_anchors(database, note_context.resolved.repository.id)):
        return {}
    graph, mentions = note_context.revision.graph, find_mentions(question)[:_MOST_NAMES]
    named = [(one, _ON) for mention in mentions for one in _meant(note_context.revision, mentioned_spelling(mention))]
    words = list(dict.fromkeys(re.findall(r"\w{3,}", question)))[:_MOST_NAMES]
    named += [
        (one, _PROPER_NAME if one.name[0].isupper() else _PLAIN_WORD) for word in words for one in _named(graph, word)
    ]
    near = [(other, _NEAR * weight) for one, weight in named if weight == _ON for other in _neighbours(graph, one)]
    found = note_context.states(note_context.resolved.repository.id).in_files(
        {symbol.path for symbol, _ in named + near}
    )
    scores: dict[int, float] = {}
    for anchor, note in anchor_store.notes_of(database, found).items():
        place = found[anchor].last_place
        weights = [weight for symbol, weight in named + near if is_on(place, symbol)]
        weights += [
            _INSIDE * weight
            for symbol, weight in named
            if symbol.path == place.path
            and _nested((symbol.start_line, symbol.end_line), (place.start_line, place.end_line))
        ]
        if weights:
            scores[note] = max(scores.get(note, 0), *weights)
    return scores


def _meant(revision: Revision, spelling: str) -> list[Symbol]:
    with suppress(AnchorlineError):
        return [find_symbol(revision.graph, spelling, revision.folder)]
    return _named(revision.graph, spelling)


def _named(graph: GraphView, name: str) -> list[Symbol]:
    namesakes = graph.named(name)
    return namesakes if len(namesakes) <= _MOST_NAMESAKES else []


def _neighbours(graph: GraphView, symbol: Symbol) -> Iterator[Symbol]:
    """What it calls or derives from, and what does that to it."""
    edges = [edge for edge in graph.edges_from(symbol) if edge.kind is not EdgeKind.IMPORTS]
    yield from filter(None, map(graph.symbol, list(dict.fromkeys(edge.target for edge in edges))[:_MOST_NEIGHBOURS]))
    if len(links := graph.edges_to([symbol.id])) <= _MOST_NEIGHBOURS:
        yield from (origin for origin in map(graph.origin, links) if origin.id != origin.path)


def _nested(one: tuple[int, int], other: tuple[int, int]) -> bool:
    return (one[0] - other[0]) * (one[1] - other[1]) <= 0
