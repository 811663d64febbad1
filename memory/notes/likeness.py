"""Groups texts that say nearly the same, by their words."""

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
    """Stems, without the commonest words. Every negation counts as the same word."""
    words = _WORD.findall(_NEGATION.sub(f" {_NOT} ", text[:_COMPARED_CHARS].lower()))
    return frozenset(stem_in("english", one) for one in words if one == _NOT or one not in FREQUENT["english"])


def overlap(one: Words, other: Words) -> float:
    """From 0 to 1. It is 0 if only one of them denies something."""
    return len(one & other) / len(one | other) if one and (_NOT in one) == (_NOT in other) else 0


def groups(texts: Sequence[str], belongs: Callable[[Words, Words], bool]) -> list[list[int]]:
    """Places in `texts`. Each text joins a group whose first it `belongs` to, found by its rarest shared words."""
    words = [words_in(text) for text in texts]
    frequency = Counter(word for one in words for word in one)
    found: dict[int, list[int]] = {}
    firsts: dict[str, list[int]] = defaultdict(list)
    for place, own in enumerate(words):
        rarest = sorted((word for word in own if word in firsts), key=lambda word: (frequency[word], word))
        tried = (first for word in rarest[:_RAREST_WORDS] for first in firsts[word][-_GROUPS_TRIED:])
        first = next((first for first in tried if belongs(own, words[first])), place)
        found.setdefault(first, []).append(place)
        for word in own if first == place else ():
            firsts[word].append(place)
    return list(found.values())
