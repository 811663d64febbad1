"""Recall: ranking the notes that may answer a question, and fitting them into an answer."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import asdict

from ...anchors.mentions import find_mentions
from ...anchors.model import Place
from ...anchors.parts.folders import covers
from ...core import limits
from ...core.code import EdgeKind, Symbol
from ...core.errors import AnchorlineError, InvalidInput
from ...graph.queries.symbols import find_symbol
from ...graph.store.view import GraphView
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE
from ...memory.db.database import Database
from ...memory.masking import masking
from ...memory.notes import notes
from ...memory.notes.notes import Kind, Note, NoteVersion
from ...memory.notes.rules import DRAFT_TAG
from ...memory.notes.times import parse_time
from ...memory.recall import ordering, runs
from ...memory.recall.ordering import NEAR_TIE
from ...memory.recall.question import (
    Channel,
    Hit,
    RecallScope,
    Scores,
    TimeWindow,
    asks_about_the_past,
    kinds_named,
    namespaces_named,
    window_in,
    without_the_past,
)
from ...memory.recall.terms import words_of
from ...memory.repositories import repositories
from ...memory.repositories import ties as stored_ties
from ..code.resolving import Revision
from ..context import RequestContext
from ..documents.passages import STILL_READING, Paragraph, caveats, paragraph_lines
from ..models import RERANKED_TOKENS
from ..notes.note_context import NoteContext, NoteIds
from ..notes.views import NoteView, is_on, timestamp
from ..quoting import BYTES_PER_TOKEN, quoted, size_of
from ..repositories.twins import unsearched_twin
from ..requests import Where, text_field
from .guests import Guests

RunName = Annotated[str, text_field("A run's name, which its agent chooses.", limits.NAME_CHARS)]

_USUAL_RESULTS = 10
_RESULTS_IN_A_BUDGET = 200
_WEAK_IN_BUDGET = 3
_EARLIER_VALUES = 5
_SHOWN_CHARS = 400
_DAY = 86_400
_MODEL_SECONDS = 10
_RERANKED = 20
_RERANKER_WEIGHT = 0.08
# A cross-encoder's logits run from about -12 to 12.
_LOWEST_LOGIT = -12
_STALE_PENALTY = -0.2 * NEAR_TIE
# How much a note scores for being on a symbol that the question names, inside or around it, or on a neighbour.
_ON, _INSIDE, _NEAR = 1.0, 0.6, 0.45
# A plain word, such as "send", may name a function by chance, and "Flask" may mean the project and not its class.
_PLAIN_WORD, _PROPER_NAME = 0.35, 0.6
_MOST_NAMES = 20
_MOST_NAMESAKES = 5
_MOST_NEIGHBOURS = 50
_MOST_LIBRARIES = 8


class RecallRequest(Where, kw_only=True):
    query: Annotated[str, Meta(min_length=1, max_length=limits.QUERY_CHARS)]
    namespace: Annotated[str, text_field("Such as a,b or team/*.")] = ""
    kind: Annotated[str, text_field("Such as episode, task or all.", limits.NAME_CHARS)] = ""
    limit: Annotated[int, Meta(ge=0, le=limits.RECALL_RESULTS)] = 0
    """0 is ten, or as many as a budget has room for."""
    as_of: Annotated[str, text_field("A date: what was known then.", limits.NAME_CHARS)] = ""
    budget: Annotated[int, Meta(description="Tokens to fill with whole notes.", ge=0, le=limits.RECALL_TOKENS)] = 0
    run: RunName = ""
    exclude: Annotated[NoteIds, Meta(description="Notes to leave out.")] = ()
    without: Annotated[
        frozenset[Channel], Meta(description="Channels to do without.", max_length=limits.NOTES_AT_ONCE)
    ] = frozenset()
    quick: Annotated[bool, Meta(description="Wait for no model, and look for no earlier values or documents.")] = False


class EarlierValue(Struct):
    text: str
    author: str
    since: str
    until: str


class NearbyTurn(Struct):
    id: str
    offset: Annotated[int, Meta(description="-1 for the turn before, 1 for the one after.")]
    author: str
    text: Annotated[str, Meta(description="Cut short if it is long.")]


class RecalledNote(NoteView, kw_only=True):
    scores: Scores
    weak: Annotated[bool, Meta(description="Whether it is only the nearest thing, and probably no answer.")]
    draft: Annotated[bool, Meta(description="Whether it is tagged `draft`, and nobody has voted for it yet.")] = False
    excerpt: Annotated[str, Meta(description="The part of a long text that fits best.")] = ""
    dependency: Annotated[str, Meta(description="The repository that it is about, if this one depends on that.")] = ""
    earlier: Annotated[list[EarlierValue], Meta(description="Newest first, if the question is about them.")]
    around: list[NearbyTurn]

    def as_text(self) -> str:
        """Render the result. What anyone wrote is quoted, so it cannot pass for an instruction or another result."""
        marks = [self.kind, self.task_state, self.key and f"key {quoted(self.key)}", self.weak and "weak match"]
        marks += [self.retired and "retired", self.superseded_at and f"superseded on {self.superseded_at[:10]}"]
        marks += [self.expired and "expired", self.draft and "draft that awaits a vote", self.excerpt and "excerpt"]
        marks += [self.dependency and f"about the dependency {self.dependency}"]
        marks += [f"conflicts with [{rival.id}]" for rival in self.conflicts]
        about = f"{', '.join(mark for mark in marks if mark)}, by {' '.join(self.author.split())}"
        lines = [f"[{self.id}] {about}, {self.updated_at[:10]}: {quoted(self.excerpt or self.text)}"]
        lines += self.anchor_lines()
        lines += [f"  until {value.until[:10]}: {quoted(value.text)}" for value in self.earlier]
        lines += [f"  turn {'before' if turn.offset < 0 else 'after'}: {quoted(turn.text)}" for turn in self.around]
        return "\n".join(lines)


class Recalled(Struct):
    answerable: Annotated[bool, Meta(description="False when every note is a weak match.")]
    results: list[RecalledNote]
    tokens: Annotated[int, Meta(description="About how many the results and documents take as text.")]
    window: Annotated[tuple[str, str] | None, Meta(description="The time that the question names.")]
    detail: Annotated[str, Meta(description="What it had to do without. Empty when it lacked nothing.")]
    documents: Annotated[list[Paragraph], Meta(description="Paragraphs of the repository's documents, best first.")]
    notices: Annotated[list[str], Meta(description="Why `documents` may be incomplete.")]

    def as_text(self) -> str:
        verdict = "" if self.answerable else "No note answers this."
        if verdict and self.results:
            verdict += " The nearest:"
        notes, documents = [verdict, *(result.as_text() for result in self.results)], paragraph_lines(self.documents)
        return "\n".join(filter(None, [*(notes + documents if self.answerable else documents + notes), self.detail]))


class _Ranked(NamedTuple):
    hits: list[Hit]
    by_id: Mapping[int, Note]
    scope: RecallScope
    window: TimeWindow | None
    about_the_past: bool
    remarks: list[str]
    guests: Guests


def recall(context: RequestContext, request: RecallRequest) -> Recalled:
    """Find the notes and the paragraphs of documents on a question, best first, and say when no note answers it."""
    started, note_context, database = time.time(), NoteContext(context, request), context.database
    wanted = request.limit or (_RESULTS_IN_A_BUDGET if request.budget else _USUAL_RESULTS)
    found = _rank(note_context, request, wanted)
    results = _results(note_context, found, wanted, request.budget)
    shown = {result.id for result in results}
    good = [found.by_id[hit.note] for hit in found.hits[:wanted] if hit.support > 0]
    answerable, remarks = bool(good), found.remarks
    if left_out := [note.public_id for note in good if note.public_id not in shown]:
        remarks.append(f"The budget had no room for {len(left_out)} more, the best of them {left_out[0]}.")
    resolved = None if answerable else note_context.resolved
    if twin := resolved and unsearched_twin(context.home, database, resolved.repository):
        remarks.append(f"The notes of {twin.name}, which has the same history, were not searched.")
        remarks.append("`anchorline repo join` joins the two, or keeps them apart.")
    loaded = [note for note in good if note.public_id in shown]
    run = runs.record_recall(database, request.run, [note.id for note in loaded], answerable) if request.run else None
    if context.settings.traces_url:
        question, ids = masking.clean(database, request.query, "the query").text, [note.public_id for note in loaded]
        context.home.traces.send_recall(run, started, question, ids, answerable)
    window = found.window and (timestamp(found.window.start), timestamp(found.window.end))
    documents, notices = documents_for(note_context, request, wanted, spent := _tokens(results))
    tokens = spent + _tokens(documents)
    return Recalled(answerable, results, tokens, window or None, " ".join(remarks), documents, notices)


def documents_for(
    note_context: NoteContext, request: RecallRequest, wanted: int, spent: int
) -> tuple[list[Paragraph], list[str]]:
    """Return the paragraphs that fit in what the notes left of the budget, and any notices about them."""
    is_for_notes = request.namespace or request.as_of or request.kind.lower() not in ("", "all", Kind.DOCUMENT)
    if is_for_notes or request.quick or Channel.WORDS in request.without or not (resolved := note_context.resolved):
        return [], []
    from ..documents.reports import Checked
    from .documents import paragraphs_about

    commit = resolved.head if request.committed else resolved.working()
    checked = Checked(resolved.home, resolved.repository, commit, resolved.head)
    found = paragraphs_about(checked, words_of(request.query), min(wanted, limits.RECALLED_PARAGRAPHS))
    if found is None:
        return [], [STILL_READING]
    while found and request.budget and spent + _tokens(found) > request.budget:
        found.pop()
    return found, caveats(checked, found)


def _rank(note_context: NoteContext, request: RecallRequest, wanted: int) -> _Ranked:
    """Rank the notes in the request's scope by every channel that it has not turned off."""
    from ...memory.recall import ranking

    context, database, without = note_context.context, note_context.database, request.without
    if not request.query.strip():
        raise InvalidInput("The question is empty.")
    foreign = set() if request.namespace else note_context.foreign_namespaces()
    recall_index, own = context.home.recall_index, _scope(database, request, foreign)
    guests = Guests(note_context, own, foreign, with_edits=not (request.committed or request.quick))
    scope = guests.scope
    at = time.time() if scope.at is None else scope.at
    window = None if Channel.TIME in without else window_in(request.query, at)
    about_the_past = not request.quick and asks_about_the_past(request.query)
    text = without_the_past(request.query) if about_the_past else request.query
    text = text.replace(window.phrase, " ") if window and window.is_relative else text
    uses_model = bool(scope.namespaces) and Channel.MEANING not in without
    model = recall_index.model(0 if request.quick else _MODEL_SECONDS) if uses_model else None
    question = ranking.Question(
        words_of(text),
        scope,
        *(model.read(request.query) if model else (None, 0)),
        window=window,
        about_the_past=about_the_past,
        by_entity={} if Channel.ENTITIES in without else ranking.by_entity(database, text, scope),
        by_code={} if Channel.CODE in without else _scores_by_code(note_context, guests, request),
        without=without,
    )
    excluded = notes.readable_with_ids(database, request.exclude)
    with recall_index.current(scope, request.quick) as index:
        most = wanted + min(len(excluded), limits.RECALL_RESULTS)
        hits = ranking.rank(index, question, most)
        if scope != own:
            # Ranked apart, the caller's own notes are all there, however many a library has on the question.
            first = ranking.rank(index, replace(question, scope=own), most)
            ranked = {hit.note for hit in first}
            hits = first + [hit for hit in hits if hit.support > 0 and hit.note not in ranked]
        waiting = index.count_without_vectors(scope) if model else 0
    remarks = [f"Searched by words alone. {context.home.models.embedder.problem}"] if uses_model and not model else []
    remarks += [f"{waiting:,} texts are still being embedded; results improve meanwhile."] if waiting else []

    hits = ordering.to_current_values(database, hits, scope, at, about_the_past)
    by_id = ordering.still_visible(database, hits, scope)
    hits = guests.admitted([hit for hit in hits if hit.note in by_id and hit.note not in excluded], by_id, wanted)
    texts = {hit.note: _matched_text(hit, by_id[hit.note]) for hit in hits}
    if context.settings.reranker_model and Channel.RERANKER not in without and not request.quick:
        remarks += _rerank(context, request.query, hits, texts)
    ordering.add_standing(database, hits, by_id, at)
    hits = ordering.with_rivals(database, ordering.diversified(hits, texts, wanted), scope)
    by_id |= notes.get(database, (hit.note for hit in hits if hit.note not in by_id))
    return _Ranked(
        [hit for hit in hits if hit.note not in excluded], by_id, scope, window, about_the_past, remarks, guests
    )


def _scope(database: Database, request: RecallRequest, foreign: set[str]) -> RecallScope:
    """Return what the request asks to search, without the `foreign` namespaces."""
    at = parse_time(request.as_of) if request.as_of else None
    if at is not None and ":" not in request.as_of and at % _DAY == 0:
        at += _DAY - 0.001  # A day is meant with all that was written on it.
    return RecallScope(namespaces_named(database, request.namespace, foreign), kinds_named(request.kind), at)


def _rerank(context: RequestContext, question: str, hits: list[Hit], texts: Mapping[int, str]) -> list[str]:
    """Add the reranker's score to the best hits, and return any remark. No score falls, so they stay ahead."""
    reranker = context.home.models.reranker
    if not (model := reranker.get(_MODEL_SECONDS)):
        return [f"Not reranked. {reranker.problem}"]
    for hit in hits[:_RERANKED]:
        logit = float(model.run([question, texts[hit.note]], RERANKED_TOKENS).ravel()[-1])
        hit.scores = hit.scores.plus(reranker=_RERANKER_WEIGHT * max(logit - _LOWEST_LOGIT, 0))
    return []


def _scores_by_code(note_context: NoteContext, guests: Guests, request: RecallRequest) -> dict[int, float]:
    """Score from 0 to 1 the notes on code that the question names, here or in a library, whoever may read them."""
    database, scores = note_context.database, {}
    # A prompt waits for no library's graph, unless it spells the name of some code.
    libraries = guests.libraries if not request.quick or find_mentions(request.query) else []
    noted = [tip.repository.id for tip in libraries if stored_ties.has_readable_anchors(database, tip.repository)]
    noted = noted[:_MOST_LIBRARIES]
    if (folder := note_context.context.folder) and note_context.resolved is None:
        noted = [other for other in anchor_store.anchored_repositories(database) if folder.checkout_of(other)]
    for library in noted:
        with suppress(AnchorlineError):  # Its notes are still found by their words.
            scores |= _scores_in(note_context, library, request.query)
    # Without anchors, the repository is spared being indexed.
    if (repository := note_context.repository_id) and repositories.has_anchors(database, repository):
        scores |= _scores_in(note_context, repository, request.query)
    return scores


def _scores_in(note_context: NoteContext, repository: int, question: str) -> dict[int, float]:
    database, revision = note_context.database, note_context.revision_in(repository)
    mentions = find_mentions(question)[:_MOST_NAMES]
    named = [(symbol, _ON) for mention in mentions for symbol in _mentioned(revision, mention.spelling)]
    near = [(other, _NEAR) for symbol, _ in named for other in _neighbours(revision.graph, symbol)]
    for word in list(dict.fromkeys(re.findall(r"\w{3,}", question)))[:_MOST_NAMES]:
        for symbol in _named(revision.graph, word):
            named.append((symbol, _PROPER_NAME if symbol.name[0].isupper() else _PLAIN_WORD))
    found = note_context.states(repository).in_files({symbol.path for symbol, _ in named + near})
    scores: dict[int, float] = {}
    for anchor, note in anchor_store.notes_of(database, found).items():
        place = found[anchor].last_place
        weights = [weight for symbol, weight in named + near if is_on(place, symbol)]
        weights += [
            _INSIDE * weight for symbol, weight in named if _are_nested(place, symbol) or covers(place, symbol.path)
        ]
        if weights:
            scores[note] = max(scores.get(note, 0), *weights)
    return scores


def _mentioned(revision: Revision, spelling: str) -> list[Symbol]:
    """Return the symbol that `spelling` means, or else the few that have that name."""
    with suppress(AnchorlineError):
        return [find_symbol(revision.graph, spelling, revision.folder)]
    return _named(revision.graph, spelling)


def _named(graph: GraphView, name: str) -> list[Symbol]:
    namesakes = graph.named(name)
    return namesakes if len(namesakes) <= _MOST_NAMESAKES else []


def _neighbours(graph: GraphView, symbol: Symbol) -> Iterator[Symbol]:
    """Yield the symbols that `symbol` uses, and those that use it if they are few."""
    edges = [edge for edge in graph.edges_from(symbol) if edge.kind is not EdgeKind.IMPORTS]
    yield from filter(None, map(graph.symbol, list(dict.fromkeys(edge.target for edge in edges))[:_MOST_NEIGHBOURS]))
    if len(incoming := graph.edges_to([symbol.id])) <= _MOST_NEIGHBOURS:
        yield from (origin for origin in map(graph.origin, incoming) if origin.id != origin.path)


def _are_nested(place: Place, symbol: Symbol) -> bool:
    """Return whether the lines of either contain those of the other."""
    starts, ends = symbol.start_line - place.start_line, symbol.end_line - place.end_line
    return place.path == symbol.path and starts * ends <= 0


def _results(note_context: NoteContext, found: _Ranked, wanted: int, budget: int) -> list[RecalledNote]:
    """Turn hits into results. With a budget, skip notes that do not fit, cut none, and keep few weak ones."""
    hits = [hit for hit in found.hits if not budget or len(found.by_id[hit.note].text) <= budget * BYTES_PER_TOKEN]
    hits = [hit for rank, hit in enumerate(hits[:wanted]) if not budget or hit.support > 0 or rank < _WEAK_IN_BUDGET]
    views = note_context.views([hit.note for hit in hits])
    results = [_result(note_context.database, found, hit, view) for hit, view in zip(hits, views, strict=True)]
    if not any(result.conflicts for result in results):
        results.sort(key=lambda result: -result.scores.total)
    if not budget:
        return results
    fitting = []
    for result in results:
        result.excerpt = ""
        if _tokens([result]) > budget:
            result.around = []
        if (cost := _tokens([result])) <= budget:
            fitting.append(result)
            budget -= cost
    return fitting


def _result(database: Database, found: _Ranked, hit: Hit, view: NoteView) -> RecalledNote:
    note, at = found.by_id[hit.note], found.scope.at
    scores = hit.scores.plus(standing=_STALE_PENALTY * hit.scores.total if view.state in STALE else 0.0)
    rounded = Scores(**{name: round(score, 4) for name, score in asdict(scores).items()})
    result = RecalledNote(**asdict(view), scores=rounded, weak=hit.support <= 0, earlier=[], around=[])
    result.dependency = found.guests.library_of(note)
    result.draft = DRAFT_TAG in note.tags and runs.usefulness_of(database, [note.id])[note.id].votes <= 0
    if at is not None and note.updated_at > at:
        versions = notes.versions(database, note.id)
        then = next((version for version in reversed(versions) if version.at <= at), versions[0])
        result.text, result.version, result.updated_at = then.text, then.version, timestamp(then.at)
    elif (matched := _matched_text(hit, note)) != note.text:
        result.excerpt = matched.strip()
    if (found.about_the_past or (hit.is_replaced and not result.weak)) and not (result.superseded_at and at is None):
        result.earlier = _earlier_values(notes.history(database, note), result)
    if note.session is not None and note.kind == Kind.EPISODE:
        turns = notes.adjacent_turns(database, note.id, at)
        result.around = [NearbyTurn(turn.public_id, turn.offset, turn.author, _cut(turn.text)) for turn in turns]
    return result


def _matched_text(hit: Hit, note: Note) -> str:
    """Return a short note's whole text, or the chunk of a long one that fits best."""
    from ...memory.recall.embedding import spans_of  # Loads NumPy.

    spans = spans_of(note.text)
    chunk = hit.chunk if hit.version == note.version else 0
    return note.text[slice(*spans[min(chunk or 1, len(spans) - 1)])]


def _earlier_values(history: Sequence[NoteVersion], shown: RecalledNote) -> list[EarlierValue]:
    """Return the texts that the note or its key had before the shown one, newest first."""
    keys = [(version.note, version.version) for version in history]
    last = keys.index((shown.id, shown.version)) if (shown.id, shown.version) in keys else 0
    changes = [next(same) for _, same in groupby(history[: last + 1], key=lambda version: version.text)]
    return [
        EarlierValue(_cut(old.text), old.author, timestamp(old.at), timestamp(new.at))
        for old, new in zip(changes[-2::-1][:_EARLIER_VALUES], reversed(changes), strict=False)
    ]


def _tokens(results: Sequence[RecalledNote | Paragraph]) -> int:
    return sum(size_of(result.as_text()) // BYTES_PER_TOKEN + 1 for result in results)


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARS else f"{text[:_SHOWN_CHARS]}…"
