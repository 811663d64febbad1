"""BM25 over the rows that a question may see."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from .index import NoteIndex
from .terms import Word, misspellings

_SATURATION = 0.9
_LENGTH_EFFECT = 0.4
_MISSPELT = 0.6
# In a store of a few notes no word would look rare, so rarity is reckoned as if there were this many more.
_UNSEEN_ROWS = 20


class Match(NamedTuple):
    """The rows that hold one word, in order."""

    word: Word
    rows: np.ndarray
    counts: np.ndarray
    rarity: float
    is_misspelt: bool

    def counts_at(self, rows: np.ndarray) -> np.ndarray:
        if not len(self.rows):
            return np.zeros(rows.shape)
        places = np.minimum(self.rows.searchsorted(rows), len(self.rows) - 1)
        return self.counts[places] * (self.rows[places] == rows)


class WordMatches:
    """A score of about 1 means that a text of ordinary length has every word of the question once."""

    def __init__(
        self, index: NoteIndex, allowed: np.ndarray, words: Sequence[Word], authors: Container[str] = ()
    ) -> None:
        self._lengths = index.length
        self.size = size = int(np.count_nonzero(allowed))
        self._ordinary_length = max(float(np.einsum("i,i", index.length, allowed, dtype=float)) / max(size, 1), 1)
        self.matches = list(_matches(index, allowed, words, size + _UNSEEN_ROWS))
        names = [match for match in self.matches if match.word.is_name and match.word.text not in authors]
        self.unknown_names = sum(not len(match.rows) for match in names) / max(sum(word.is_name for word in words), 1)
        """The share of the question's proper names that no row holds or has as its author."""
        self._whole = sum(match.rarity for match in self.matches) or 1

    def every_score(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that hold any of the words, and their scores."""
        scores, damping = np.zeros(len(self._lengths), np.float32), self._damping(self._lengths)
        for match in self.matches:
            np.add.at(scores, match.rows, self._part(match, match.counts.astype(np.float32), damping.take(match.rows)))
        rows = np.flatnonzero(scores > 0)
        return rows, scores[rows]

    def scores(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each line of `rows` is scored as one text, in which the words of each row count with its weight."""
        damping = self._damping((self._lengths[rows] * weights).sum(axis=1) / weights.sum(axis=1))
        parts = (self._part(match, (match.counts_at(rows) * weights).sum(axis=1), damping) for match in self.matches)
        return sum(parts, np.zeros(len(rows)))

    def coverage(self, rows: np.ndarray) -> np.ndarray:
        """For each line of `rows`, the share of the question that it holds. Rare words count for more."""
        parts = (self._share(match) * match.counts_at(rows).any(axis=1) for match in self.matches)
        return np.asarray(sum(parts, np.zeros(len(rows))))

    def _damping(self, lengths: np.ndarray) -> np.ndarray:
        return _SATURATION * (1 - _LENGTH_EFFECT) + _SATURATION * _LENGTH_EFFECT / self._ordinary_length * lengths

    def _part(self, match: Match, counts: np.ndarray, damping: np.ndarray) -> np.ndarray:
        return self._share(match) * (_SATURATION + 1) * counts / (counts + damping)

    def _share(self, match: Match) -> float:
        return match.rarity / self._whole * (_MISSPELT if match.is_misspelt else 1)


def _matches(index: NoteIndex, allowed: np.ndarray, words: Sequence[Word], size: int) -> Iterator[Match]:
    """The terms of all the words are looked up at once."""
    held = index.terms.by_term(np.array([term for word in words for term in word.terms], np.uint64))
    places = count()
    for word in words:
        rows, counts = _rows_of(allowed, [held[place] for place in islice(places, len(word.terms)) if place in held])
        if is_misspelt := not len(rows):
            near = index.terms.by_term(np.array(misspellings(word.text), np.uint64))
            rows, counts = _rows_of(allowed, list(near.values()))
        yield Match(word, rows, counts, math.log(1 + (size - len(rows) + 0.5) / (len(rows) + 0.5)), is_misspelt)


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
