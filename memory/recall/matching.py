"""BM25 over the rows that a question may see."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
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
        self.matches = [_match(index, allowed, word, size + _UNSEEN_ROWS) for word in words]
        names = [match for match in self.matches if match.word.is_name and match.word.text not in authors]
        self.unknown_names = sum(not len(match.rows) for match in names) / max(sum(word.is_name for word in words), 1)
        """The share of the question's proper names that no row holds or has as its author."""
        self._whole = sum(match.rarity for match in self.matches) or 1

    def every_score(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that hold any of the words, and their scores."""
        scores = np.zeros(len(self._lengths), np.float32)
        for match in self.matches:
            scores[match.rows] += self._part(match, match.counts, self._lengths[match.rows])
        rows = np.flatnonzero(scores > 0)
        return rows, scores[rows]

    def scores(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each line of `rows` is scored as one text, in which the words of each row count with its weight."""
        lengths = (self._lengths[rows] * weights).sum(axis=1) / weights.sum(axis=1)
        parts = (self._part(match, (match.counts_at(rows) * weights).sum(axis=1), lengths) for match in self.matches)
        return sum(parts, np.zeros(len(rows)))

    def coverage(self, rows: np.ndarray) -> np.ndarray:
        """For each line of `rows`, the share of the question that it holds. Rare words count for more."""
        parts = (self._share(match) * match.counts_at(rows).any(axis=1) for match in self.matches)
        return np.asarray(sum(parts, np.zeros(len(rows))))

    def _part(self, match: Match, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * lengths / self._ordinary_length)
        return self._share(match) * counts * (_SATURATION + 1) / (counts + damping)

    def _share(self, match: Match) -> float:
        return match.rarity / self._whole * (_MISSPELT if match.is_misspelt else 1)


def _match(index: NoteIndex, allowed: np.ndarray, word: Word, size: int) -> Match:
    rows, counts = _rows_with(index, allowed, word.terms)
    is_misspelt = not len(rows)
    if is_misspelt:
        rows, counts = _rows_with(index, allowed, misspellings(word.text))
    return Match(word, rows, counts, math.log(1 + (size - len(rows) + 0.5) / (len(rows) + 0.5)), is_misspelt)


def _rows_with(index: NoteIndex, allowed: np.ndarray, terms: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    which, rows, counts = index.terms.find(np.array(terms, np.uint64))
    kept = allowed[rows]
    rows, counts = rows[kept], counts[kept]
    if len(rows) and which.min() != which.max():
        # The terms stand for one word, so the most frequent counts and the others do not add to it.
        order = np.lexsort((-counts, rows))
        rows, first = np.unique(rows[order], return_index=True)
        counts = counts[order][first]
    return rows, counts
