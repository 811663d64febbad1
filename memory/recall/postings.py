"""Which rows hold a term: a few sorted arrays of numbers, each with the term in its high bits and the row below."""

from __future__ import annotations

import numpy as np

from .terms import TERM_BITS

_ROW_BITS = np.uint64(64 - TERM_BITS)
_ROW_MASK = np.uint64((1 << 64 - TERM_BITS) - 1)
# Merging more than this would hold up the query that happens to cause it.
_MOST_MERGED = 2_000_000


class Postings:
    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []

    def add(self, terms: np.ndarray, rows: np.ndarray) -> None:
        run = terms.astype(np.uint64) << _ROW_BITS | rows.astype(np.uint64)
        while self._runs and len(self._runs[-1]) <= min(2 * len(run), _MOST_MERGED):
            run = np.concatenate([self._runs.pop(), run])
        if len(run):
            self._runs.append(np.sort(run))

    def find(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row that holds one of `terms`: the place of that term among them, the row, and how often."""
        first = terms.astype(np.uint64) << _ROW_BITS
        which, found = [np.empty(0, np.int64)], [np.empty(0, np.uint64)]
        for run in self._runs:
            starts = run.searchsorted(first)
            sizes = run.searchsorted(first | _ROW_MASK, "right") - starts
            which.append(np.repeat(np.arange(len(terms)), sizes))
            found.append(run[np.arange(sizes.sum()) + np.repeat(starts - sizes.cumsum() + sizes, sizes)])
        places, entries = np.concatenate(which), np.concatenate(found)
        is_first = np.ones(len(entries), bool)
        is_first[1:] = (entries[1:] != entries[:-1]) | (places[1:] != places[:-1])
        firsts = np.flatnonzero(is_first)
        return places[firsts], (entries[firsts] & _ROW_MASK).astype(np.int64), np.diff(firsts, append=len(entries))
