"""Finds the `<private>…</private>` sections of a text. A tag in code, or one that is never closed, is text."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
# As in `PKey<Private>`, which must not take the closing tag of the section that it stands in.
_TYPE_ARGUMENT = re.compile(r"(?<=\w)<Private>")
_FENCE = re.compile(r"^(?:[ \t>*+-]|\d[.)])*(`{3,}(?!.*`)|~{3,})(.*)", re.MULTILINE)
_BACKTICKS = re.compile(r"`+")
# An apostrophe, an escaped backtick, or one that stands alone.
_NO_CODE_START = re.compile(r"(?<=[A-Za-z\\])`|`\s")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


class Sections(NamedTuple):
    closed: list[Span]
    """With their tags, in order. One that lies inside another is not listed."""
    unclosed: list[int]
    """Where each opening tag without a partner starts."""


def find_sections(text: str) -> Sections:
    """Pair each closing tag with the nearest opening tag before it."""
    closed: list[Span] = []
    opened: list[int] = []
    if not _TAG.search(text):
        return Sections(closed, opened)
    for start, end in _prose(text):
        for tag in _TAG.finditer(text, start, end):
            if not tag[1]:
                if not (opened and _TYPE_ARGUMENT.match(text, tag.start())):
                    opened.append(tag.start())
            elif opened:
                first = opened.pop()
                while closed and closed[-1][0] > first:
                    closed.pop()
                closed.append((first, tag.end()))
    return Sections(closed, opened)


def first_opening_a_line(text: str, tags: list[int]) -> int | None:
    """Return the first of these positions that has only white space before it on its line."""
    for tag in tags:
        start = tag
        while start and text[start - 1] in " \t\ufeff":
            start -= 1
        if not start or text[start - 1] in "\r\n":
            return tag
    return None


def _prose(text: str) -> Iterator[Span]:
    for block in _between((0, len(text)), _fenced_blocks(text)):
        for paragraph in _between(block, (blank.span() for blank in _BLANK_LINE.finditer(text, *block))):
            yield from _between(paragraph, _code_spans(text, paragraph))


def _between(whole: Span, parts: Iterator[Span]) -> Iterator[Span]:
    position, end = whole
    for start, stop in parts:
        yield position, start
        position = stop
    yield position, end


def _fenced_blocks(text: str) -> Iterator[Span]:
    """Unlike in Markdown, a fence that is never closed starts no code: a slip must not publish what follows it."""
    fences = list(_FENCE.finditer(text))
    longest_after: list[dict[str, int]] = [{"`": 0, "~": 0}]
    for fence in reversed(fences[1:]):
        sign, longest = fence[1][0], longest_after[-1]
        longest_after.append(longest if fence[2].strip() else longest | {sign: max(longest[sign], len(fence[1]))})
    opening = None
    for fence, longest in zip(fences, reversed(longest_after), strict=False):
        if opening is None:
            opening = fence if longest[fence[1][0]] >= len(fence[1]) else None
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            yield opening.start(), fence.end()
            opening = None


def _code_spans(text: str, paragraph: Span) -> Iterator[Span]:
    runs = [run.span() for run in _BACKTICKS.finditer(text, *paragraph)]
    starts_by_length: dict[int, list[int]] = defaultdict(list)
    for start, end in runs:
        starts_by_length[end - start].append(start)
    index = 0
    while index < len(runs):
        start, end = runs[index]
        alike = starts_by_length[end - start]
        partner = bisect_right(alike, start)
        if partner == len(alike) or _NO_CODE_START.match(text, start):
            index += 1
        else:
            yield start, alike[partner] + end - start
            index = bisect_left(runs, (alike[partner] + 1, 0))
