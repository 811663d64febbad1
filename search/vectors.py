"""Vectors as they are stored: one byte to a dimension."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

# No coordinate of a sentence vector comes near a half, so the range is spent on what lies below.
_SCALE = 254


def quantize(vector: np.ndarray) -> bytes:
    scaled = vector * (_SCALE / (np.linalg.norm(vector) or 1))
    return np.clip(scaled.round(), -127, 127).astype(np.int8).tobytes()


def unpack(vectors: Sequence[bytes]) -> np.ndarray:
    """Return a float32 row, of length about 1, for each stored vector."""
    return as_rows(vectors, len(vectors[0])).astype(np.float32) / _SCALE


def row_similarities(rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Return the similarity of `query` to each row. Sums are of integers, so row order cannot affect them."""
    sums = np.einsum("ij,j->i", rows, np.frombuffer(quantize(query), np.int8), dtype=np.int32)
    return (sums / _SCALE**2).astype(np.float32)


def as_rows(vectors: Sequence[bytes], dimensions: int) -> np.ndarray:
    return np.frombuffer(b"".join(vectors), np.int8).reshape(-1, dimensions)
