"""Grouping texts that say nearly the same, by their words."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from ..recall.terms import FREQUENT, stem_in

Words = frozenset[str]

_NOT = "not"
_NEGATION = re.compile(r"n['’]t\b|\b(?:never|no|cannot|avoid|stop|without)\b")
_WORD = re.compile(r"\w+(?:[./-]\w+)*")
_COMPARED_CHARS = 2_000
_RAREST_WORDS = 3
_GROUPS_TRIED = 50


def words_in(text: str) -> Words:
    """Return the stems in a text, without the commonest words. Every negation counts as the same word."""
    words = _WORD.findall(_NEGATION.sub(f" {_NOT} ", text[:_COMPARED_CHARS].lower()))
    return frozenset(stem_in("english", word) for word in words if word == _NOT or word not in FREQUENT["english"])


def overlap(words: Words, other: Words) -> float:
    """Return the share of words in common, from 0 to 1. It is 0 if only one of the two denies something."""
    return len(words & other) / len(words | other) if words and (_NOT in words) == (_NOT in other) else 0


def groups(texts: Sequence[str], belongs: Callable[[Words, Words], bool]) -> list[list[int]]:
    """Return groups of indexes into `texts`. A text joins the first group whose first text it `belongs` with.

    Only the groups that share one of its rarest words are tried.
    """
    words = [words_in(text) for text in texts]
    frequency = Counter(word for own_words in words for word in own_words)
    found: dict[int, list[int]] = {}
    firsts: dict[str, list[int]] = defaultdict(list)
    for index, own in enumerate(words):
        rarest = sorted((word for word in own if word in firsts), key=lambda word: (frequency[word], word))
        tried = (first for word in rarest[:_RAREST_WORDS] for first in firsts[word][-_GROUPS_TRIED:])
        first = next((first for first in tried if belongs(own, words[first])), index)
        found.setdefault(first, []).append(index)
        for word in own if first == index else ():
            firsts[word].append(index)
    return list(found.values())
