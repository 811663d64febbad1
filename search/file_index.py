"""An inverted index of a search store's files, in memory. It serves every commit, and each picks its own rows."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from .entries import FileTerms, positions_in
from .store import Depth, FileEmbedding, FileKey
from .vectors import row_similarities

_BLOCK_FILES = 2_000
_MERGED_POSTINGS = 2_000_000


class _Block(NamedTuple):
    """The postings of some consecutive rows."""

    first_row: int
    files: int
    terms: np.ndarray
    starts: np.ndarray
    rows: np.ndarray
    counts: np.ndarray


class FileIndex:
    """A row for each version of a file. Rows are only added, so readers need no lock. Arrays have spare room."""

    def __init__(self) -> None:
        self.rows: dict[FileKey, int] = {}
        self.lengths = np.zeros(1, np.float32)
        self.depths = np.zeros(1, np.int8)
        self.vectors = np.zeros((1, 0), np.int8)
        self._blocks: list[_Block] = []
        self._writing = threading.Lock()

    def add(self, files: Iterable[tuple[FileKey, FileTerms, FileEmbedding]]) -> None:
        with self._writing:
            new = (file for file in files if file[0] not in self.rows)
            while batch := list(islice(new, _BLOCK_FILES)):
                first_row = len(self.rows)
                blocks = [*self._blocks, _block_of(first_row, [terms for _, terms, _ in batch])]
                while blocks[1:] and _is_worth_merging(*blocks[-2:]):
                    blocks[-2:] = [_merge(*blocks[-2:])]
                self._make_room(first_row + len(batch))
                for row, (_, terms, embedding) in enumerate(batch, first_row):
                    self.lengths[row] = terms.length
                    self._set_embedding(row, embedding)
                self._blocks = blocks
                self.rows.update((key, row) for row, (key, _, _) in enumerate(batch, first_row))

    def set_embedding(self, key: FileKey, embedding: FileEmbedding) -> None:
        with self._writing:
            self._set_embedding(self.rows[key], embedding)

    def similarities(self, vector: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the similarity of `vector` to each of `rows`, or NaN for a row that is not embedded."""
        is_embedded = self.depths[rows] > Depth.NONE
        if not is_embedded.any():
            return np.full(len(rows), np.nan, np.float32)
        return np.where(is_embedded, row_similarities(self.vectors[: rows.max() + 1], vector)[rows], np.nan)

    def counts_of(self, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return a table of counts, with a row for each term and a column for each of `rows`."""
        blocks = self._blocks
        table = np.zeros((len(terms), sum(block.files for block in blocks)), np.uint8)
        for block in blocks:
            columns = table[:, block.first_row :]
            for term, position in zip(*positions_in(block.terms, terms), strict=True):
                span = slice(block.starts[position], block.starts[position + 1])
                columns[term, block.rows[span]] = block.counts[span]
        return table.take(rows, axis=1)

    def _make_room(self, rows: int) -> None:
        if rows > len(self.lengths):
            more = rows + rows // 4 - len(self.lengths)
            self.lengths, self.depths = np.pad(self.lengths, (0, more)), np.pad(self.depths, (0, more))
            self.vectors = np.pad(self.vectors, ((0, more), (0, 0)))

    def _set_embedding(self, row: int, embedding: FileEmbedding) -> None:
        if embedding.vector:
            if not self.vectors.size:
                self.vectors = np.zeros((len(self.lengths), len(embedding.vector)), np.int8)
            self.vectors[row] = np.frombuffer(embedding.vector, np.int8)
        self.depths[row] = embedding.depth


def _is_worth_merging(older: _Block, newer: _Block) -> bool:
    """Return whether to merge two blocks. As in binary addition, many small commits then leave few blocks."""
    fits = older.files + newer.files <= _BLOCK_FILES and len(older.rows) + len(newer.rows) <= _MERGED_POSTINGS
    return fits and older.files <= 2 * newer.files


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
    # Packed into one number each, postings sort several times faster than through an index.
    postings = terms.astype(np.uint64) << 32 | rows.astype(np.uint32) << 8 | counts
    postings.sort()
    terms, rows = (postings >> 32).astype(np.uint32), (postings >> 8).astype(np.uint16)
    is_first = np.ones(len(terms), bool)
    is_first[1:] = terms[1:] != terms[:-1]
    starts = np.append(np.flatnonzero(is_first), len(terms)).astype(np.int32)
    return _Block(first_row, files, terms[is_first], starts, rows, postings.astype(np.uint8))
