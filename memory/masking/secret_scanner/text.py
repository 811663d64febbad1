"""The text under search. Literal search picks the spots, and a pattern is compiled only when it has one to try."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

HIDDEN = "\ud800"
"""Stands for each character of a mask. No stored text has a lone surrogate."""


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


class Text:
    def __init__(self, chars: str) -> None:
        self.chars = chars
        # İ is the one letter whose lower case is longer, which would shift the indexes.
        self.lower = chars.replace("İ", "I").lower()

    def before(self, index: int, length: int = 100) -> str:
        """Return up to `length` characters before `index`, on the same line."""
        return self.chars[max(index - length, 0) : index].rpartition("\n")[2]

    def after(self, index: int, length: int = 100) -> str:
        """Return up to `length` characters from `index` on, on the same line."""
        return self.chars[index : index + length].partition("\n")[0]

    def starts_word(self, index: int) -> bool:
        """Return whether no ASCII letter or digit precedes `index`, except in an escape such as `\\n` or `%3D`."""
        before = self.chars[max(index - 3, 0) : index]
        if not (before[-1:].isalnum() and before[-1].isascii()):
            return True
        return before.endswith(("\\n", "\\r", "\\t")) or before[:2] in ("%2", "%3")


def occurrences(chars: str, literals: Iterable[str]) -> list[tuple[int, str]]:
    """Return the index of every occurrence of the literals, each with its literal, in order."""
    return sorted((index, literal) for literal in literals if literal in chars for index in _indexes(chars, literal))


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _indexes(chars: str, literal: str) -> Iterator[int]:
    index = chars.find(literal)
    while index >= 0:
        yield index
        index = chars.find(literal, index + len(literal))
