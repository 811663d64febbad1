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
        last = first | _ROW_MASK
        places, found = [], [first[:0]]
        for run in self._runs:
            starts, ends = run.searchsorted(first), run.searchsorted(last, "right")
            held = np.flatnonzero(ends > starts)
            places += held.tolist()
            found += [run[start:end] for start, end in zip(starts[held].tolist(), ends[held].tolist(), strict=True)]
        entries, bounds = np.concatenate(found), np.cumsum([len(part) for part in found])
        is_first = np.ones(len(entries) + 1, bool)
        np.not_equal(entries[1:], entries[:-1], out=is_first[1:-1])
        is_first[bounds] = True
        firsts = np.flatnonzero(is_first)
        which = np.repeat(np.array(places, np.int64), np.diff(firsts.searchsorted(bounds)))
        return which, (entries[firsts[:-1]] & _ROW_MASK).view(np.int64), np.diff(firsts)
