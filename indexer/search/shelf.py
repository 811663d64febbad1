"""The files of a search store, in memory and by term. It serves every commit: each one picks its own rows."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .entries import FileTerms, positions_in
from .store import Key, Meaning

_BLOCK_FILES = 2_000


class _Block(NamedTuple):
    """The postings of some consecutive rows."""

    first_row: int
    files: int
    terms: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    counts: np.ndarray


class Shelf:
    """Rows are only added, so readers need no lock."""

    def __init__(self) -> None:
        self.rows: dict[Key, int] = {}
        self.lengths: list[int] = []
        self.depths: list[int] = []
        self.vectors: list[bytes] = []
        self._blocks: list[_Block] = []
        self._adding = threading.Lock()

    def add(self, files: Iterable[tuple[Key, FileTerms, Meaning]]) -> None:
        with self._adding:
            new = (file for file in files if file[0] not in self.rows)
            while batch := list(islice(new, _BLOCK_FILES)):
                first_row = len(self.lengths)
                blocks = [*self._blocks, _block_of(first_row, [terms for _, terms, _ in batch])]
                # Like carrying in binary addition: many small commits leave few blocks.
                while blocks[1:] and blocks[-2].files <= min(2 * blocks[-1].files, _BLOCK_FILES - blocks[-1].files):
                    blocks[-2:] = [_merge(*blocks[-2:])]
                self.lengths += [terms.length for _, terms, _ in batch]
                self.depths += [meaning.depth for _, _, meaning in batch]
                self.vectors += [meaning.vector for _, _, meaning in batch]
                self._blocks = blocks
                self.rows.update((key, row) for row, (key, _, _) in enumerate(batch, first_row))

    def set_meaning(self, key: Key, meaning: Meaning) -> None:
        self.depths[self.rows[key]], self.vectors[self.rows[key]] = meaning

    def counts_of(self, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """A row for each term, and a column for each of `rows`."""
        blocks = self._blocks
        table = np.zeros((len(terms), sum(block.files for block in blocks)), np.uint8)
        for block in blocks:
            columns = table[:, block.first_row :]
            for term, place in zip(*positions_in(block.terms, terms), strict=True):
                span = slice(block.starts[place], block.starts[place + 1])
                columns[term, block.rows[span]] = block.counts[span]
        return table.take(rows, axis=1)


def _block_of(first_row: int, files: Sequence[FileTerms]) -> _Block:
    terms = np.frombuffer(b"".join(file.terms for file in files), np.uint32)
    counts = np.frombuffer(b"".join(file.counts for file in files), np.uint8)
    rows = np.repeat(np.arange(len(files), dtype=np.uint16), [len(file.counts) for file in files])
    return _invert(first_row, len(files), terms, rows, counts)


def _merge(older: _Block, newer: _Block) -> _Block:
    terms = np.concatenate([np.repeat(block.terms, np.diff(block.starts)) for block in (older, newer)])
    rows, counts = np.concatenate([older.rows, newer.rows + older.files]), np.concatenate([older.counts, newer.counts])
    return _invert(older.first_row, older.files + newer.files, terms, rows, counts)


def _invert(first_row: int, files: int, terms: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> _Block:
    order = terms.argsort()
    terms = terms[order]
    is_first = np.ones(len(terms), bool)
    is_first[1:] = terms[1:] != terms[:-1]
    starts = np.append(np.flatnonzero(is_first), len(terms)).astype(np.int32)
    return _Block(first_row, files, terms[is_first], starts, rows[order], counts[order])
