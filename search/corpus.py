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
_AUXILIARY = re.compile(r"(?:^|/)_?(?:examples?|samples?|demos?|bench|benches|benchmarks?|docs?|documentation)/", re.I)
_PROSE_WEIGHT, _DATA_WEIGHT, _AUXILIARY_WEIGHT = 0.7, 0.6, 0.75

SOURCE, TEST, THIRD_PARTY = range(3)
_TIERS = {FileRole.SOURCE: SOURCE, FileRole.TEST: TEST, FileRole.VENDORED: THIRD_PARTY, FileRole.GENERATED: THIRD_PARTY}

# How many of a question's words are looked for in paths, and how many letters of each: `sched` finds "scheduler".
_PATH_WORDS, _PATH_LETTERS = 8, 5
_MOST_SYMBOLS, _MOST_FOLDERS = 2**20 - 1, 15
_COLUMNS = ("tiers", "weights", "wanted_depths", "rows", "_ranks")


class Corpus:
    """The searchable files of a commit. Its arrays have one position for each file, in the order of their paths."""

    def __init__(
        self, file_index: FileIndex, files: Iterable[tuple[str, str, FileRole, int]], tables: Container[str] = ()
    ) -> None:
        """Take the path, blob, role and number of symbols of each file. The paths in `tables` are read last."""
        listed = list(files)
        self.file_index = file_index
        self.keys = [(path, blob) for path, blob, _, _ in listed]
        self.tiers = np.array([_TIERS[role] for _, _, role, _ in listed], np.int8)
        self.weights = np.array([_weight(path) for path, _ in self.keys], np.float32)
        is_worth_passages = (self.tiers == SOURCE) & (self.weights > np.float32(_DATA_WEIGHT))
        self.wanted_depths = np.where(is_worth_passages, Depth.PASSAGES, Depth.SUMMARY).astype(np.int8)
        self.rows = np.array([file_index.rows.get(key, -1) for key in self.keys], np.int64)
        """Each file's row in the file index, or -1 if it has not been read."""
        symbols = np.array([count for _, _, _, count in listed], np.int64)
        # A project's core lies near its root, and its drivers, plug-ins and ports further down.
        folders = np.array([path.count("/") for path, _ in self.keys], np.int64)
        self._ranks = np.array([path in tables for path, _ in self.keys], np.int64)
        """How useful each file is likely to be, the lowest first."""
        for digit, most in (
            (self.tiers, THIRD_PARTY),
            ((100 - 100 * self.weights).astype(np.int64), 100),
            (symbols == 0, 1),
            (np.minimum(folders, _MOST_FOLDERS), _MOST_FOLDERS),
            (_MOST_SYMBOLS - np.minimum(symbols, _MOST_SYMBOLS), _MOST_SYMBOLS),
        ):
            self._ranks = self._ranks * (most + 1) + digit

    def __len__(self) -> int:
        return len(self.keys)

    def updated(self, paths: Iterable[str], added: Corpus) -> Corpus:
        """Return a copy without the files at `paths`, and with those of `added`, whose paths must be among them."""
        result, dropped = copy(self), self.positions(paths)
        result.keys = self.keys.copy()
        for position in reversed(dropped):
            del result.keys[position]
        positions = [bisect_left(result.keys, key) for key in added.keys]
        for position, key in zip(reversed(positions), reversed(added.keys), strict=True):
            result.keys.insert(position, key)
        for name in _COLUMNS:
            setattr(result, name, np.insert(np.delete(getattr(self, name), dropped), positions, getattr(added, name)))
        return result

    def positions(self, paths: Iterable[str]) -> list[int]:
        """Return the sorted positions of the `paths` that it holds."""
        found = ((path, bisect_left(self.keys, (path, ""))) for path in paths)
        return sorted(index for path, index in found if index < len(self.keys) and self.keys[index][0] == path)

    def unread(self) -> list[int]:
        """Return the files that have not been read, the most useful first."""
        return self._most_useful_first(self.rows < 0).tolist()

    def likely(self, words: Sequence[str], defining: Iterable[str], allowed: np.ndarray) -> np.ndarray:
        """Return the allowed files, ordered by how likely their paths and definitions make an answer."""
        paths = [path.lower() for path, _ in self.keys]
        scores = np.zeros(len(paths))
        for start in {word[:_PATH_LETTERS] for word in words[:_PATH_WORDS] if len(word) > 2}:
            at_word_start = re.compile(f"(?<![a-zA-Z])(?i:{re.escape(start)})|{re.escape(start.title())}").search
            holders = [file for file, path in enumerate(paths) if start in path and at_word_start(self.keys[file][0])]
            scores[holders] += self.weights[holders] * np.log((len(paths) + 1) / (len(holders) + 1))
        scores[self.positions(defining)] = np.inf
        order = self._most_useful_first(allowed)
        return order[np.argsort(-scores[order], kind="stable")]

    def find_rows(self, files: Iterable[int]) -> None:
        for file in files:
            self.rows[file] = self.file_index.rows.get(self.keys[file], -1)

    def depths(self) -> np.ndarray:
        rows = self.rows.copy()
        return np.where(rows >= 0, self.file_index.depths[rows], Depth.NONE)

    def read(self) -> int:
        """Return how many files have been read."""
        return int((self.rows >= 0).sum())

    def embedded(self) -> int:
        """Return how many files are embedded as deeply as they should be."""
        return int((self.depths() >= self.wanted_depths).sum())

    def next_to_embed(self, recently_found: np.ndarray) -> tuple[list[int], Depth]:
        """Return what to embed next and how deeply: recent results, then summaries of source, then the rest."""
        depths = self.depths()
        is_due = (depths < self.wanted_depths) & (self.rows >= 0)
        wants_passages = is_due & (self.wanted_depths == Depth.PASSAGES)
        if len(due := recently_found[wants_passages[recently_found]]):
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
        positions = np.flatnonzero(chosen)
        return positions[np.argsort(self._ranks[positions], kind="stable")]


def _weight(path: str) -> float:
    if _DATA.search(path):
        return _DATA_WEIGHT
    return _PROSE_WEIGHT if _PROSE.search(path) else _AUXILIARY_WEIGHT if _AUXILIARY.search(path) else 1.0
