"""Picks the part of a passage to show when there is no room for all of it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from ..core import limits
from .passages import Passage
from .words import IDENTIFIER, terms_of


class Excerpt(NamedTuple):
    line: int
    end_line: int
    code: str


def size_of(text: str) -> int:
    """In bytes, with a line end."""
    return len(text.encode(errors="replace")) + 1


def excerpt_of(lines: Sequence[str], passage: Passage, words: Sequence[str], room: int) -> Excerpt:
    """The whole passage if it fits in `room` bytes, else the run of its lines that holds most of the stems."""
    wanted = set(words)
    longest = min(limits.SHOWN_LINE_CHARS, room)
    shown = [_shorten(line, wanted, longest) for line in lines[passage.start_line - 1 : passage.end_line]]
    offsets = [0, *accumulate(map(size_of, shown))]
    first, following = 0, len(shown)
    if offsets[-1] > room:
        held = [wanted.intersection(_stems(line)) for line in shown]
        name = passage.line - passage.start_line

        def end_from(start: int) -> int:
            return max(start + 1, bisect_right(offsets, offsets[start] + room) - 1)

        def worth(start: int) -> tuple[int, bool, bool]:
            end = end_from(start)
            return len(set().union(*held[start:end])) + (start <= name < end), start == name, bool(held[start])

        first = max(range(len(shown)), key=worth)
        following = end_from(first)
        while following == len(shown) and first and offsets[following] - offsets[first - 1] <= room:
            first -= 1
    return Excerpt(passage.start_line + first, passage.start_line + following - 1, "\n".join(shown[first:following]))


def _stems(text: str) -> set[str]:
    return {term for identifier in set(IDENTIFIER.findall(text)) for term in terms_of(identifier)}


def _shorten(line: str, wanted: set[str], room: int) -> str:
    """Of a minified line, the part around its first match."""
    if size_of(line) <= room:
        return line
    matching = (one for one in dict.fromkeys(IDENTIFIER.findall(line)) if not wanted.isdisjoint(terms_of(one)))
    start = max(0, line.find(next(matching, "")) - room // 16)
    kept = line[start : start + room].encode(errors="replace")[: room - size_of("……")].decode(errors="ignore")
    return "…" * (start > 0) + kept + "…" * (start + len(kept) < len(line))
