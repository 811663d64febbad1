"""The vectors of one model, one to a row, and the search for the nearest."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np

from ...search.vectors import quantize

_BLOCK = 1 << 15
# Up to this many rows are all compared in full. Of more, the signs alone choose a short list first.
_EXACT_ROWS = 8_000
_SHORT_LIST = 2_000


class Vectors:
    """They are kept in blocks, so that growing never copies them."""

    def __init__(self) -> None:
        self._values: dict[int, np.ndarray] = {}
        self._signs: dict[int, np.ndarray] = {}

    def put(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        signs = _signs_of(vectors)
        for block in np.unique(rows // _BLOCK).tolist():
            if block not in self._values:
                self._values[block] = np.zeros((_BLOCK, vectors.shape[1]), np.int8)
                self._signs[block] = np.zeros((signs.shape[1], _BLOCK), np.uint64)
            inside = rows // _BLOCK == block
            self._values[block][rows[inside] % _BLOCK] = vectors[inside]
            self._signs[block][:, rows[inside] % _BLOCK] = signs[inside].T

    def get(self, rows: np.ndarray) -> np.ndarray:
        """Every one of the rows must have a vector."""
        found = np.empty((len(rows), next((block.shape[1] for block in self._values.values()), 0)), np.int8)
        blocks = rows // _BLOCK
        for block in np.unique(blocks).tolist():
            inside = blocks == block
            found[inside] = self._values[block][rows[inside] % _BLOCK]
        return found

    def similarities(self, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Cosines. Whole numbers are summed, so the result never depends on a row's place."""
        wanted, sums, blocks = _quantized(query).astype(np.float32), np.empty(len(rows), np.float32), rows // _BLOCK
        for block, values in self._values.items():
            if len(inside := (blocks == block).nonzero()[0]):
                sums[inside] = np.einsum("ij,j->i", values.take(rows[inside] % _BLOCK, 0), wanted, dtype=np.float32)
        return sums / float(wanted @ wanted)

    def short_list(self, allowed: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Rows among which the nearest of the `allowed` ones are."""
        if np.count_nonzero(allowed) <= _EXACT_ROWS:
            return np.flatnonzero(allowed)
        wanted = _signs_of(_quantized(query)[None])[0]
        agreeing = np.zeros(len(allowed), np.uint16)
        for block, signs in self._signs.items():
            place = slice(block * _BLOCK, (block + 1) * _BLOCK)
            if allowed[place].any():
                sums = agreeing[place]
                for part, bits in zip(signs[:, : len(sums)], ~wanted, strict=True):
                    sums += np.bitwise_count(part ^ bits)
        agreeing = (agreeing + 1) * allowed
        # Counting a few times is quicker than partitioning, which is slow among so many equals.
        levels = range(64 * len(wanted) + 2)
        least = bisect_left(levels, True, key=lambda level: int(np.count_nonzero(agreeing > level)) < _SHORT_LIST)
        return np.flatnonzero(agreeing >= least)


def _quantized(vector: np.ndarray) -> np.ndarray:
    return np.frombuffer(quantize(vector), np.int8)


def _signs_of(vectors: np.ndarray) -> np.ndarray:
    packed = np.packbits(vectors > 0, axis=1)
    return np.hstack([packed, np.zeros((len(packed), -packed.shape[1] % 8), np.uint8)]).view(np.uint64)
