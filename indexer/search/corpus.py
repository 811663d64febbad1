"""The files of one commit that can be searched, and how much each kind of file counts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from ...core.code import FileRole
from .shelf import Shelf
from .store import Depth

# Prose is written in the words of questions, so it would otherwise beat the code that it describes.
_PROSE = re.compile(r"\.(?:md|mdx|markdown|rst|txt|adoc|html?|tex)$|(?:^|/)[A-Z]+$")
_DATA = re.compile(r"\.(?:jsonl?|pot?|csv|tsv|svg|xml|map|snap|sum|log|patch|diff|ipynb)$", re.IGNORECASE)
_ASIDE = re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?|bench|benches|benchmarks?|docs?|documentation)/", re.I)
_PROSE_WEIGHT, _DATA_WEIGHT, _ASIDE_WEIGHT = 0.7, 0.6, 0.75

SOURCE, TEST, FOREIGN = range(3)
_TIERS = {FileRole.SOURCE: SOURCE, FileRole.TEST: TEST, FileRole.VENDORED: FOREIGN, FileRole.GENERATED: FOREIGN}


class Corpus:
    """Its arrays have one place for each file, in the order of their paths."""

    def __init__(self, shelf: Shelf, files: Iterable[tuple[str, str, FileRole, int]]) -> None:
        """Each file is a path, a blob, a role and a number of symbols."""
        listed = list(files)
        self.shelf = shelf
        self.keys = [(path, blob) for path, blob, _, _ in listed]
        self.tiers = np.array([_TIERS[role] for _, _, role, _ in listed], np.int8)
        self.weights = np.array([_weight(path) for path, _ in self.keys], np.float32)
        is_worth_passages = (self.tiers == SOURCE) & (self.weights > np.float32(_DATA_WEIGHT))
        self.wanted_depths = np.where(is_worth_passages, Depth.PASSAGES, Depth.SUMMARY)
        symbols = np.array([count for _, _, _, count in listed], np.int64)
        self._most_useful_first = np.lexsort((-symbols, -self.weights, self.tiers))
        self.rows = np.array([shelf.rows.get(key, -1) for key in self.keys], np.int64)
        """In the shelf; -1 for a file that has not been read."""

    def __len__(self) -> int:
        return len(self.keys)

    def unread(self) -> list[int]:
        """The most useful first."""
        return self._most_useful_first[self.rows[self._most_useful_first] < 0].tolist()

    def find_rows(self, files: Iterable[int]) -> None:
        for file in files:
            self.rows[file] = self.shelf.rows.get(self.keys[file], -1)

    def depths(self) -> np.ndarray:
        rows = self.rows.copy()
        return np.array([*self.shelf.depths, Depth.NONE], np.int8)[rows]

    def read(self) -> int:
        return int((self.rows >= 0).sum())

    def embedded(self) -> int:
        return int((self.depths() >= self.wanted_depths).sum())

    def next_to_embed(self, found_lately: np.ndarray) -> tuple[list[int], Depth]:
        """First the files that searches turn up, then a summary of all source, then the rest."""
        depths, order = self.depths(), self._most_useful_first
        is_due = (depths < self.wanted_depths) & (self.rows >= 0)
        wants_passages = is_due & (self.wanted_depths == Depth.PASSAGES)
        for files, chosen, depth in (
            (found_lately, wants_passages, Depth.PASSAGES),
            (order, wants_passages & (depths == Depth.NONE), Depth.SUMMARY),
            (order, wants_passages, Depth.PASSAGES),
            (order, is_due, Depth.SUMMARY),
        ):
            if len(due := files[chosen[files]]):
                return due.tolist(), depth
        return [], Depth.NONE


@lru_cache(maxsize=200_000)
def _weight(path: str) -> float:
    if _DATA.search(path):
        return _DATA_WEIGHT
    return _PROSE_WEIGHT if _PROSE.search(path) else _ASIDE_WEIGHT if _ASIDE.search(path) else 1.0
