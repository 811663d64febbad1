"""The files of one commit that can be searched, and how much each kind of file counts."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from copy import copy

import numpy as np

from ..core.code import FileRole
from .file_index import FileIndex
from .store import Depth

# Prose is written in the words of questions, so it would otherwise beat the code that it describes.
_PROSE = re.compile(r"\.(?:md|mdx|markdown|rst|txt|adoc|html?|tex)$|(?:^|/)[A-Z]+$")
_DATA = re.compile(r"\.(?:jsonl?|pot?|csv|tsv|svg|xml|map|snap|sum|log|patch|diff|ipynb)$", re.IGNORECASE)
_ASIDE = re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?|bench|benches|benchmarks?|docs?|documentation)/", re.I)
_PROSE_WEIGHT, _DATA_WEIGHT, _ASIDE_WEIGHT = 0.7, 0.6, 0.75

SOURCE, TEST, FOREIGN = range(3)
_TIERS = {FileRole.SOURCE: SOURCE, FileRole.TEST: TEST, FileRole.VENDORED: FOREIGN, FileRole.GENERATED: FOREIGN}

# How many of a question's words, and how much of each, are looked for in paths: `sched` stands for "scheduler".
_PATH_WORDS, _PATH_LETTERS = 8, 5
_MOST_SYMBOLS, _MOST_FOLDERS = 2**20 - 1, 15
_COLUMNS = ("tiers", "weights", "wanted_depths", "rows", "_ranks")


class Corpus:
    """Its arrays have one place for each file, in the order of their paths."""

    def __init__(
        self, shelf: FileIndex, files: Iterable[tuple[str, str, FileRole, int]], tables: Container[str] = ()
    ) -> None:
        """Each file is a path, a blob, a role and a number of symbols. `tables` are the paths to come to last."""
        listed = list(files)
        self.shelf = shelf
        self.keys = [(path, blob) for path, blob, _, _ in listed]
        self.tiers = np.array([_TIERS[role] for _, _, role, _ in listed], np.int8)
        self.weights = np.array([_weight(path) for path, _ in self.keys], np.float32)
        is_worth_passages = (self.tiers == SOURCE) & (self.weights > np.float32(_DATA_WEIGHT))
        self.wanted_depths = np.where(is_worth_passages, Depth.PASSAGES, Depth.SUMMARY).astype(np.int8)
        self.rows = np.array([shelf.rows.get(key, -1) for key in self.keys], np.int64)
        """In the shelf; -1 for a file that has not been read."""
        symbols = np.array([count for _, _, _, count in listed], np.int64)
        # A project's core lies near its root, and its drivers, plug-ins and ports further down.
        folders = np.array([path.count("/") for path, _ in self.keys], np.int64)
        self._ranks = np.array([path in tables for path, _ in self.keys], np.int64)
        """The lowest is the most useful."""
        for digit, most in (
            (self.tiers, FOREIGN),
            ((100 - 100 * self.weights).astype(np.int64), 100),
            (symbols == 0, 1),
            (np.minimum(folders, _MOST_FOLDERS), _MOST_FOLDERS),
            (_MOST_SYMBOLS - np.minimum(symbols, _MOST_SYMBOLS), _MOST_SYMBOLS),
        ):
            self._ranks = self._ranks * (most + 1) + digit

    def __len__(self) -> int:
        return len(self.keys)

    def updated(self, paths: Iterable[str], added: Corpus) -> Corpus:
        """A copy without the files at `paths`, and with those of `added`, whose paths must be among them."""
        result, dropped = copy(self), self.places(paths)
        result.keys = self.keys.copy()
        for place in reversed(dropped):
            del result.keys[place]
        places = [bisect_left(result.keys, key) for key in added.keys]
        for place, key in zip(reversed(places), reversed(added.keys), strict=True):
            result.keys.insert(place, key)
        for name in _COLUMNS:
            setattr(result, name, np.insert(np.delete(getattr(self, name), dropped), places, getattr(added, name)))
        return result

    def places(self, paths: Iterable[str]) -> list[int]:
        """Of those that it holds, in order."""
        found = ((path, bisect_left(self.keys, (path, ""))) for path in paths)
        return sorted(place for path, place in found if place < len(self.keys) and self.keys[place][0] == path)

    def unread(self) -> list[int]:
        """The most useful first."""
        return self._most_useful_first(self.rows < 0).tolist()

    def likely(self, words: Sequence[str], defining: Iterable[str], allowed: np.ndarray) -> np.ndarray:
        """The files in the order in which they promise an answer, as far as can be told without reading any."""
        paths = [path.lower() for path, _ in self.keys]
        scores = np.zeros(len(paths))
        for start in {word[:_PATH_LETTERS] for word in words[:_PATH_WORDS] if len(word) > 2}:
            at_word_start = re.compile(f"(?<![a-zA-Z])(?i:{re.escape(start)})|{re.escape(start.title())}").search
            holders = [
                place for place, path in enumerate(paths) if start in path and at_word_start(self.keys[place][0])
            ]
            scores[holders] += self.weights[holders] * np.log((len(paths) + 1) / (len(holders) + 1))
        scores[self.places(defining)] = np.inf
        order = self._most_useful_first(allowed)
        return order[np.argsort(-scores[order], kind="stable")]

    def find_rows(self, files: Iterable[int]) -> None:
        for file in files:
            self.rows[file] = self.shelf.rows.get(self.keys[file], -1)

    def depths(self) -> np.ndarray:
        rows = self.rows.copy()
        return np.where(rows >= 0, self.shelf.depths[rows], Depth.NONE)

    def read(self) -> int:
        return int((self.rows >= 0).sum())

    def embedded(self) -> int:
        return int((self.depths() >= self.wanted_depths).sum())

    def next_to_embed(self, found_lately: np.ndarray) -> tuple[list[int], Depth]:
        """First the files that searches turn up, then a summary of all source, then the rest."""
        depths = self.depths()
        is_due = (depths < self.wanted_depths) & (self.rows >= 0)
        wants_passages = is_due & (self.wanted_depths == Depth.PASSAGES)
        if len(due := found_lately[wants_passages[found_lately]]):
            return due.tolist(), Depth.PASSAGES
        for chosen, depth in (
            (wants_passages & (depths == Depth.NONE), Depth.SUMMARY),
            (wants_passages, Depth.PASSAGES),
            (is_due, Depth.SUMMARY),
        ):
            if chosen.any():
                return self._most_useful_first(chosen).tolist(), depth
        return [], Depth.NONE

    def _most_useful_first(self, chosen: np.ndarray) -> np.ndarray:
        places = np.flatnonzero(chosen)
        return places[np.argsort(self._ranks[places], kind="stable")]


def _weight(path: str) -> float:
    if _DATA.search(path):
        return _DATA_WEIGHT
    return _PROSE_WEIGHT if _PROSE.search(path) else _ASIDE_WEIGHT if _ASIDE.search(path) else 1.0
