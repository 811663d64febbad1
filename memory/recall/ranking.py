"""Ranking notes: gathering rows from every channel, scoring each by all of them, and keeping each note's best.

Scores are added, not ranks: a rank does not tell the best of many poor matches from a good one.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import NamedTuple, Protocol

import numpy as np

from ..db.database import EACH, Database, listed
from ..notes import notes
from ..notes.entities import ENDED, names_in
from .index import NoteIndex, Postings
from .question import ANY_EVENT, Channel, Hit, RecallScope, Scores, TimeWindow
from .terms import QueryWord, misspellings

_WEIGHTS = {"words": 1.0, "meaning": 1.3, "entities": 0.15, "code": 0.6, "author": 0.3, "time": 0.3}
_OFFSETS = np.array([0, -1, 1, -2, 2])
# An answer follows its question, so the turn before counts for more than the one after.
_WORDS_AROUND = np.array([1, 0.5, 0.35, 0.35, 0.35])
_MEANING_AROUND = np.array([1, 0.6, 0.35, 0.45, 0])
_REPLACED = 0.85
_CANDIDATES = 60
_DAY = 86_400
# What happened on a day is often told some days later.
_DAYS_BEFORE, _DAYS_AFTER = 1, 7
_ALIKE_IN_MEANING, _ALIKE_IN_WORDS = 0.7, 0.7

# For `_support_of`. The spread is how far the evidence for one unrelated note strays from none.
_SPREAD = 0.11
_SMALLEST_STORE, _LARGEST_STORE = 12, 20_000
_WORDS_WEIGHT = 0.3
_UNKNOWN_NAMES = 0.6
_SUFFICIENT_COVERAGE = 0.8

# BM25's k1 and b.
_SATURATION, _LENGTH_EFFECT = 0.9, 0.4
_MISSPELT = 0.6
# In a store of a few notes no word would look rare, so rarity is reckoned as if there were this many more.
_UNSEEN_ROWS = 20

# For `by_entity`. A name that more notes than this share tells none of them apart.
_MOST_NOTES = 30
_MOST_NAMES = 10
_MOST_WORDS = 60
_RELATED = 0.6


@dataclass(frozen=True)
class Question:
    words: Sequence[QueryWord]
    scope: RecallScope
    vector: np.ndarray | None = None
    floor: float = 0
    """The cosine that the model gives to texts which have nothing to do with each other."""
    window: TimeWindow | None = None
    about_the_past: bool = False
    by_entity: Mapping[int, float] = field(default_factory=dict)
    by_code: Mapping[int, float] = field(default_factory=dict)
    """A score from 0 to 1 for some notes, as is `by_entity`."""
    without: frozenset[Channel] = frozenset()
    now: float = field(default_factory=time.time)

    @property
    def at(self) -> float:
        return self.now if self.scope.at is None else self.scope.at


class TermIndex(Protocol):
    """Rows of text: the terms that they hold, and the length of each."""

    terms: Postings
    length: np.ndarray


class WordMatch(NamedTuple):
    """The rows that hold one word, in order."""

    word: QueryWord
    rows: np.ndarray
    counts: np.ndarray
    rarity: float
    is_misspelt: bool

    def counts_at(self, rows: np.ndarray) -> np.ndarray:
        if not len(self.rows):
            return np.zeros(rows.shape)
        slots = self.rows.searchsorted(rows)
        return self.counts.take(slots, mode="clip") * (self.rows.take(slots, mode="clip") == rows)


class WordMatches:
    """BM25 scores of the allowed rows. A text of ordinary length with every word of the question scores about 1."""

    def __init__(
        self, index: TermIndex, allowed: np.ndarray, words: Sequence[QueryWord], authors: Container[str] = ()
    ) -> None:
        self._lengths = index.length
        self.size = size = int(np.count_nonzero(allowed))
        self._ordinary_length = max(float(np.einsum("i,i", index.length, allowed, dtype=float)) / max(size, 1), 1)
        self.matches = list(_matches(index, allowed, words, size + _UNSEEN_ROWS))
        names = [match for match in self.matches if match.word.is_name and match.word.text not in authors]
        self.unknown_names = sum(not len(match.rows) for match in names) / max(sum(word.is_name for word in words), 1)
        """The share of the question's proper names that no row holds or has as its author."""
        whole = sum(match.rarity for match in self.matches) or 1
        self._shares = np.array(
            [match.rarity / whole * (_MISSPELT if match.is_misspelt else 1) for match in self.matches]
        )

    def every_score(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that hold any of the words, and their scores."""
        scores, damping = np.zeros(len(self._lengths), np.float32), self._damping(self._lengths)
        for match, share in zip(self.matches, self._shares.tolist(), strict=True):
            np.add.at(scores, match.rows, _part(share, match.counts.astype(np.float32), damping.take(match.rows)))
        rows = np.flatnonzero(scores > 0)
        return rows, scores[rows]

    def scores(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Score each line of `rows` as one text, in which the words of each row count with its weight."""
        damping = self._damping((self._lengths[rows] * weights).sum(axis=1) / weights.sum(axis=1))
        parts = _part(self._shares[:, None], (self._counts_at(rows) * weights).sum(axis=2), damping)
        return sum(parts, np.zeros(len(rows)))

    def coverage(self, rows: np.ndarray) -> np.ndarray:
        """Return the share of the question that each line of `rows` holds. Rare words count for more."""
        return sum(self._shares[:, None] * self._counts_at(rows).any(axis=2), np.zeros(len(rows)))

    def _counts_at(self, rows: np.ndarray) -> np.ndarray:
        """Return, for each word, how often each of `rows` holds it."""
        counts = np.empty((len(self.matches), *rows.shape), np.uint16)
        for number, match in enumerate(self.matches):
            counts[number] = match.counts_at(rows)
        return counts

    def _damping(self, lengths: np.ndarray) -> np.ndarray:
        return _SATURATION * (1 - _LENGTH_EFFECT) + _SATURATION * _LENGTH_EFFECT / self._ordinary_length * lengths


def _part(share: float | np.ndarray, counts: np.ndarray, damping: np.ndarray) -> np.ndarray:
    return share * (_SATURATION + 1) * counts / (counts + damping)


def rank(index: NoteIndex, question: Question, wanted: int) -> list[Hit]:
    """Return the best hits first: at least `wanted`, if so many notes match at all."""
    allowed = _searchable(index, question)
    authors = _named_authors(index, question, allowed)
    matches = WordMatches(index, allowed, () if Channel.WORDS in question.without else question.words, authors)
    rows = _candidates(index, question, allowed, matches, max(_CANDIDATES, 2 * wanted))
    around = _around(index, question, allowed, rows)
    _, wholes, _ = index.wholes.find(index.note[rows[index.chunk[rows] > 0]])
    rows = np.union1d(around[around >= 0], wholes[allowed[wholes]])
    if not len(rows):
        return []
    around = _around(index, question, allowed, rows)
    width = len(_OFFSETS) if (around[:, 1:] >= 0).any() else 1
    around = around[:, :width]
    present, alone = around >= 0, np.ones((len(rows), 1))
    likeness = _likeness(index, question, around)

    own = {"words": matches.scores(rows[:, None], alone), "meaning": likeness[:, 0]}
    blend = _MEANING_AROUND[:width] * (present & index.embedded[around])
    blend[:, 0] = 1
    together = {
        "words": matches.scores(around, _WORDS_AROUND * present) if width > 1 else own["words"],
        "meaning": (likeness * blend).sum(axis=1) / blend.sum(axis=1),
    }
    note_ids = index.note[rows].tolist()
    signals = own | {
        "entities": np.array([question.by_entity.get(note, 0) for note in note_ids]),
        "code": np.array([question.by_code.get(note, 0) for note in note_ids]),
        "author": np.isin(index.author[rows], [author for named in authors.values() for author in named]),
        "time": _timeliness(question.window, index.since[rows]),
    }
    parts = {name: _WEIGHTS[name] * signal for name, signal in signals.items()}
    parts["turns"] = sum((_WEIGHTS[name] * (together[name] - own[name]) for name in own), np.zeros(len(rows)))
    replaced = index.until[rows] <= question.at
    discount = np.where(replaced & (not question.about_the_past), _REPLACED, 1)
    parts = {name: part * discount for name, part in parts.items()}
    support = _support_of(matches, around, likeness[:, 0], index.embedded[rows] & (question.vector is not None))
    support = np.maximum(support, signals["code"] - 0.4)
    if question.window and all(word.text in ANY_EVENT for word in question.words):
        support = signals["time"] - 0.9
    return _best_of_each_note(index, rows, parts, support, replaced, max(_CANDIDATES // 2, 2 * wanted))


def alike(index: NoteIndex, question: Question, wanted: int) -> list[int]:
    """Return the notes that say much the same as the question, closest first."""
    allowed = _searchable(index, question) & (index.until > question.at)
    if question.vector is None:
        rows, scores = WordMatches(index, allowed, question.words).every_score()
        scores = scores - _ALIKE_IN_WORDS
    else:
        rows = _nearest_rows(index, allowed, question.vector, _CANDIDATES)
        scores = _likeness(index, question, rows) - _ALIKE_IN_MEANING
    rows, scores = rows[scores > 0], scores[scores > 0]
    return list(dict.fromkeys(index.note[rows[np.argsort(-scores)]].tolist()))[:wanted]


def by_entity(database: Database, question: str, scope: RecallScope) -> dict[int, float]:
    """Score from 0 to 1 the notes that name what the question names, or something said to be related to it."""
    words = re.findall(r"\w+(?:[./-]\w+)*", question.casefold())[:_MOST_WORDS]
    phrases = [" ".join(words[start : start + size]) for size in (1, 2, 3) for start in range(len(words))]
    spellings = dict.fromkeys([*(name.casefold() for name in names_in(question)), *phrases])
    visible = f"{notes.holding('notes', scope.at)} AND {scope.condition()}"
    scores: dict[int, float] = {}
    query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM note_entities WHERE entity = value)"
    known = database.column(query, listed(spellings))
    named = [(name, found) for name in known if (found := _naming(database, name, visible))][:_MOST_NAMES]
    for _, found in named:
        for note in found:
            scores[note] = scores.get(note, 0) + _rarity(found) / len(named)
    # Relations are read only from the notes just found, so that a common name costs nothing.
    query = f"SELECT subject, object FROM relations WHERE note IN {EACH} AND instr(predicate, ?) != 1 ORDER BY id"
    pairs = database.rows(query, listed(scores), ENDED)
    asked = {name for name, _ in named}
    related = dict.fromkeys(name for pair in pairs if asked.intersection(pair) for name in pair)
    for name in [name for name in related if name not in asked][:_MOST_NAMES]:
        found = _naming(database, name, visible)
        for note in found:
            scores[note] = max(scores.get(note, 0), _RELATED * _rarity(found))
    return scores


def _nearest_rows(index: NoteIndex, allowed: np.ndarray, vector: np.ndarray, wanted: int) -> np.ndarray:
    rows = index.vectors.short_list(allowed & index.embedded, vector)
    return _best_rows(rows, index.vectors.similarities(rows, vector), wanted)


def _best_rows(rows: np.ndarray, scores: np.ndarray, wanted: int) -> np.ndarray:
    """Return the `wanted` rows with the highest scores, in no order. Of equals, the later rows are taken."""
    if len(rows) <= wanted:
        return rows
    least = np.partition(scores, -wanted)[-wanted]
    return np.concatenate([rows[scores == least], rows[scores > least]])[-wanted:]


def _searchable(index: NoteIndex, question: Question) -> np.ndarray:
    """Return a mask of the rows to search. They include a key's earlier values, which lead to its current one."""
    allowed = index.in_scope(question.scope) & (index.ended > question.at)
    if question.scope.at is not None:
        allowed &= index.since <= question.at
    if not question.about_the_past:  # The text before an edit is searched only on request.
        allowed &= (index.until > question.at) | index.keyed
    if Channel.CHUNKS in question.without:
        allowed &= index.chunk == 0
    return allowed


def _candidates(
    index: NoteIndex, question: Question, allowed: np.ndarray, matches: WordMatches, wanted: int
) -> np.ndarray:
    rows, scores = matches.every_score()
    _, linked, _ = index.wholes.find(np.array([*question.by_entity, *question.by_code], np.int64))
    found, masks = [_best_rows(rows, scores, wanted), linked[allowed[linked]]], [allowed]
    if window := question.window:
        timely = allowed & (index.since >= window.start) & (index.since < window.end + _DAYS_AFTER * _DAY)
        found += [_best_rows(rows[timely[rows]], scores[timely[rows]], wanted), np.flatnonzero(timely)[-wanted:]]
        masks.append(timely)
    if question.vector is not None:
        found += [_nearest_rows(index, mask, question.vector, wanted) for mask in masks]
    return np.unique(np.concatenate(found))


def _around(index: NoteIndex, question: Question, allowed: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a line for each row, with the rows at `_OFFSETS` from it in its session, or -1."""
    around = np.full((len(rows), len(_OFFSETS)), -1)
    turns = np.flatnonzero(index.turn[rows])
    if len(turns) and Channel.TURNS not in question.without:
        which, found, _ = index.turns.find((index.turn[rows[turns], None] + _OFFSETS).ravel())
        kept = allowed[found] & (index.until[found] > question.at)
        around[turns[which[kept] // len(_OFFSETS)], which[kept] % len(_OFFSETS)] = found[kept]
    around[:, 0] = rows
    return around


def _likeness(index: NoteIndex, question: Question, rows: np.ndarray) -> np.ndarray:
    """Return the rows' similarity to the question: 0 for unrelated texts and 1 for equal ones, whichever the model."""
    likeness = np.zeros(rows.shape)
    if question.vector is not None:
        known = (rows >= 0) & index.embedded[rows]
        distinct, slots = np.unique(rows[known], return_inverse=True)
        cosines = index.vectors.similarities(distinct, question.vector)[slots]
        likeness[known] = np.maximum((cosines - question.floor) / (1 - question.floor), 0)
    return likeness


def _named_authors(index: NoteIndex, question: Question, allowed: np.ndarray) -> dict[str, list[int]]:
    """Return the authors of searchable rows that the question names, by the word that names them."""
    words = () if Channel.AUTHOR in question.without else question.words
    known = {word.text: authors for word in words if (authors := index.authors_by_name.get(word.text))}
    return {name: authors for name, authors in known.items() if (np.isin(index.author, authors) & allowed).any()}


def _timeliness(window: TimeWindow | None, times: np.ndarray) -> np.ndarray:
    if window is None:
        return np.zeros(len(times))
    early, late = (window.start - times) / (_DAYS_BEFORE * _DAY), (times - window.end) / (_DAYS_AFTER * _DAY)
    outside = np.maximum(early, late)
    return np.where(outside < 0, 1, 0.8 * np.clip(1 - outside, 0, 1))


def _best_of_each_note(
    index: NoteIndex,
    rows: np.ndarray,
    parts: Mapping[str, np.ndarray],
    support: np.ndarray,
    replaced: np.ndarray,
    wanted: int,
) -> list[Hit]:
    totals = sum(parts.values(), np.zeros(len(rows)))
    keys = list(zip(index.note[rows].tolist(), index.version[rows].tolist(), strict=True))
    chunks = index.chunk[rows]
    wholes = {keys[slot]: slot for slot in np.flatnonzero(chunks == 0).tolist()}
    hits: dict[int, Hit] = {}
    listed_parts = {name: part.tolist() for name, part in parts.items()}
    for slot in np.lexsort((-rows, -totals)).tolist():
        note, version = keys[slot]
        if len(hits) == wanted or totals[slot] <= 0:
            break
        if note not in hits:
            whole = wholes.get((note, version), slot)
            shown = {name: part[whole] for name, part in listed_parts.items()}
            scores = Scores(float(totals[slot]), chunks=float(totals[slot] - totals[whole]), **shown)
            hits[note] = Hit(note, version, int(chunks[slot]), scores, float(support[slot]), bool(replaced[slot]))
    return list(hits.values())


def _support_of(matches: WordMatches, around: np.ndarray, likeness: np.ndarray, embedded: np.ndarray) -> np.ndarray:
    """Return, for each line of `around`, a measure that is above 0 if it is likely to answer.

    The best of n unrelated notes lies about sqrt(2 ln n) spreads out by chance, so a larger store requires more. So
    does a question about people or things that no note names.
    """
    chance = math.sqrt(2 * math.log(min(max(matches.size, _SMALLEST_STORE), _LARGEST_STORE)))
    needed = _SPREAD * chance * (1 + _UNKNOWN_NAMES * matches.unknown_names)
    coverage = matches.coverage(around)
    by_meaning = np.maximum(likeness + _WORDS_WEIGHT * coverage - needed, coverage - _SUFFICIENT_COVERAGE)
    return np.where(embedded, by_meaning, coverage - needed)


def _matches(index: TermIndex, allowed: np.ndarray, words: Sequence[QueryWord], size: int) -> Iterator[WordMatch]:
    """Yield the match of each word, or of its misspellings if no row holds it."""
    held = index.terms.by_term(np.array([term for word in words for term in word.terms], np.uint64))
    slots = count()
    for word in words:
        rows, counts = _rows_of(allowed, [held[slot] for slot in islice(slots, len(word.terms)) if slot in held])
        if is_misspelt := not len(rows):
            near = index.terms.by_term(np.array(misspellings(word.text), np.uint64))
            rows, counts = _rows_of(allowed, list(near.values()))
        yield WordMatch(word, rows, counts, math.log(1 + (size - len(rows) + 0.5) / (len(rows) + 0.5)), is_misspelt)


def _rows_of(allowed: np.ndarray, lists: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    if not lists:
        return np.empty(0, np.int64), np.empty(0, np.uint16)
    rows, counts = lists[0]
    if lists[1:]:
        # The terms stand for one word, so the most frequent counts and the others do not add to it.
        rows, counts = map(np.concatenate, zip(*lists, strict=True))
        order = np.lexsort((~counts, rows))
        rows, first = np.unique(rows[order], return_index=True)
        counts = counts[order][first]
    kept = allowed.take(rows)
    return (rows, counts) if kept.all() else (rows[kept], counts[kept])


def _naming(database: Database, name: str, visible: str) -> list[int]:
    query = f"SELECT note FROM note_entities CROSS JOIN notes ON notes.id = note WHERE entity = ? AND {visible} LIMIT ?"
    found = database.column(query, name, _MOST_NOTES + 1)
    return found if len(found) <= _MOST_NOTES else []


def _rarity(found: list[int]) -> float:
    return 1 - math.log(len(found)) / math.log(2 * _MOST_NOTES)
