"""Which rows hold a term: a few sorted arrays of numbers, each with the term in its high bits and the row below."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .terms import TERM_BITS

_ROW_BITS = np.uint64(64 - TERM_BITS)
_ROW_MASK = np.uint64((1 << 64 - TERM_BITS) - 1)
# Merging more than this would hold up the query that happens to cause it.
_MOST_MERGED = 2_000_000
_HIGHEST_COUNT = np.iinfo(np.uint16).max


class _Run(NamedTuple):
    entries: np.ndarray
    """Sorted, and each once."""
    counts: np.ndarray


class Postings:
    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def add(self, terms: np.ndarray, rows: np.ndarray) -> None:
        """All of a row's terms come in one call."""
        entries, counts = np.unique(terms.astype(np.uint64) << _ROW_BITS | rows.astype(np.uint64), return_counts=True)
        counts = counts.clip(max=_HIGHEST_COUNT).astype(np.uint16)
        while self._runs and len(self._runs[-1].entries) <= min(2 * len(entries), _MOST_MERGED):
            older = self._runs.pop()
            places = older.entries.searchsorted(entries)
            entries, counts = np.insert(older.entries, places, entries), np.insert(older.counts, places, counts)
        if len(entries):
            self._runs.append(_Run(entries, counts))

    def find(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each row that holds one of `terms`: the place of that term among them, the row, and how often."""
        held = self.by_term(terms)
        if not held:
            return np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.uint16)
        rows, counts = zip(*held.values(), strict=True)
        return np.repeat(list(held), list(map(len, rows))), np.concatenate(rows), np.concatenate(counts)

    def by_term(self, terms: np.ndarray) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """By the place of each term that is held: its rows, and how often each holds it."""
        first = terms.astype(np.uint64) << _ROW_BITS
        last = first | _ROW_MASK
        found: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        for entries, counts in self._runs if len(terms) else ():
            starts, ends = entries.searchsorted(first), entries.searchsorted(last, "right")
            for place in (ends > starts).nonzero()[0].tolist():
                part = slice(starts[place], ends[place])
                found.setdefault(place, []).append((entries[part], counts[part]))
        return {place: _joined(parts) for place, parts in found.items()}


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    entries, counts = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    return (entries & _ROW_MASK).view(np.int64), counts
