"""Whether a match is about what was asked, or only the nearest thing that the store has."""

from __future__ import annotations

import math

import numpy as np

from .matching import WordMatches

# How far the evidence for one unrelated note strays from none.
_SPREAD = 0.11
_SMALLEST_STORE, _LARGEST_STORE = 12, 20_000
_WORDS_WEIGHT = 0.3
_UNKNOWN_NAMES = 0.6
_MOST_WORDS = 0.8


def support_of(matches: WordMatches, around: np.ndarray, likeness: np.ndarray, embedded: np.ndarray) -> np.ndarray:
    """Above 0 for each line of `around` that is likely to answer.

    The best of n unrelated notes lies about sqrt(2 ln n) spreads out by chance, so a larger store asks for more.
    So does a question about people or things that no note names.
    """
    chance = math.sqrt(2 * math.log(min(max(matches.size, _SMALLEST_STORE), _LARGEST_STORE)))
    needed = _SPREAD * chance * (1 + _UNKNOWN_NAMES * matches.unknown_names)
    coverage = matches.coverage(around)
    by_meaning = np.maximum(likeness + _WORDS_WEIGHT * coverage - needed, coverage - _MOST_WORDS)
    return np.where(embedded, by_meaning, coverage - needed)
