"""How much the name of a receiver says about its class."""

from __future__ import annotations

from functools import lru_cache

from .vocabulary import Words

UNLIKE, RELATED, ALIKE, SAME = range(4)
"""`parser` is related to `ParserPool`, like `TableParser`, and the same as `Parser`."""

_SHORTEST_STEM = 3


@lru_cache(maxsize=20_000)
def likeness(receiver: Words, class_names: frozenset[Words]) -> int:
    """Compare a receiver's name with the nearest of some classes' names."""
    return max([_compare(receiver, name) for name in class_names if name] or [UNLIKE]) if receiver else UNLIKE


def singular(words: Words) -> Words:
    """Return the name of an item, given that of a collection. It is empty if that is no plural."""
    last = words[-1] if words else ""
    if last == "children":
        return ("child",)
    if last == "list":
        return words[:-1]
    if last.endswith("ies"):
        return (*words[:-1], f"{last[:-3]}y")
    return (*words[:-1], last[:-1]) if last.endswith("s") else ()


def _abbreviates(short: str, word: str) -> bool:
    """Tell whether `short` is a word's start, as `seg` is, or some of its consonants, as `ctx` is."""
    if word.startswith(short):
        return len(short) >= _SHORTEST_STEM
    consonants = (letter for letter in word[1:] if letter not in "aeiou")
    return len(short) > 1 and short[0] == word[0] and all(letter in consonants for letter in short[1:])


def _compare(receiver: Words, name: Words) -> int:
    written, last = "".join(receiver), receiver[-1]
    if written == "".join(name):
        return SAME
    if last == name[-1] or (len(name[-1]) > _SHORTEST_STEM and last.endswith(name[-1])):
        return ALIKE
    if _abbreviates(last, name[-1]) or (len(name) > 1 and written == "".join(word[0] for word in name)):
        return ALIKE
    return UNLIKE if set(name).isdisjoint(receiver) else RELATED
