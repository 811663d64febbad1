"""Cutting a file into the passages that a search returns, and choosing the part of one that there is room to show."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec import Struct

from ..core import limits
from ..core.code import CALLABLE_KINDS, TYPE_KINDS, Symbol, SymbolKind
from .words import IDENTIFIER, SEARCHED_IDENTIFIER, terms_of

_LONGEST_LINES = 60
_LONGEST_CHARS = 3_000
_MOST_CACHED = 10_000
_PREAMBLE = ("#", "//", "/*", "*", "--", "@", "[", ";;")
_HAS_WORD = re.compile(r"\w")
# What a definition or a heading looks like in most languages, for those that have no grammar here.
_LIKELY_DEFINITION = re.compile(
    r"[ \t]{0,8}(?:(?:pub|public|private|export|local|static|abstract|final|inline|async) +){0,3}"
    r"(?:(?P<type>class|module|defmodule|defprotocol|struct|interface|trait|enum|data|newtype|type|message|service)"
    r"|def|defp|defmacro|fn|fun|func|function|sub|proc|rpc) +(?:\w+[.:]+)*(?P<name>\w+)\b(?![ ,]+[a-z]+ [a-z]+ )"
)
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_UNDERLINE = re.compile(r"([=~^-])\1{3,}\s*$")


class OutlineItem(NamedTuple):
    """A definition or a heading."""

    name: str
    qualified: str
    kind: SymbolKind
    line: int
    start_line: int
    end_line: int
    declaration: bool = False


class Passage(Struct, array_like=True, gc=False):
    """A definition or a part of one, or the lines between definitions."""

    start_line: int
    end_line: int
    title: str
    """The qualified name of the definition that it is part of, or its heading, or nothing."""
    line: int
    """Where that name stands, perhaps in another passage; 0 without one."""

    def text(self, lines: Sequence[str]) -> str:
        return "\n".join(lines[self.start_line - 1 : self.end_line])


class Excerpt(NamedTuple):
    line: int
    end_line: int
    code: str


def outline_of(path: str, lines: Sequence[str], symbols: Sequence[Symbol]) -> list[OutlineItem]:
    """Return the file's definitions, without those local to a function. With no symbols, guess from the text."""
    outline = [
        OutlineItem(item.name, item.qualified, item.kind, item.line, item.start_line, item.end_line, item.declaration)
        for item in symbols
        if item.kind is not SymbolKind.FILE and item.end_line <= len(lines)
    ]
    if not outline:
        return _likely_outline(lines, prose=path.lower().endswith((".md", ".mdx", ".markdown", ".rst", ".txt")))
    kept: list[OutlineItem] = []
    function_end = 0
    for item in sorted(outline, key=lambda item: (item.start_line, -item.end_line)):
        is_short = item.end_line - item.start_line < _LONGEST_LINES
        if item.end_line > function_end:
            kept.append(item)
            # A long function may be a whole module, as in JavaScript.
            function_end = item.end_line if item.kind in CALLABLE_KINDS and is_short else function_end
    return kept


def cut_passages(lines: Sequence[str], outline: Sequence[OutlineItem]) -> list[Passage]:
    """Return the passages in order. They do not overlap, and every line that holds a word is in one."""
    owners: list[OutlineItem | None] = [None] * (len(lines) + 1)
    taken = 0
    for item in outline:
        start = item.start_line
        while start - 1 > taken and lines[start - 2].lstrip().startswith(_PREAMBLE):
            start -= 1
        is_substantial = item.end_line - start >= (1 if item.kind in CALLABLE_KINDS and not item.declaration else 3)
        if is_substantial or item.kind in TYPE_KINDS:
            owners[start : item.end_line + 1] = [item] * (item.end_line + 1 - start)
        taken = item.line
    starts = [line for line in range(1, len(lines) + 1) if line == 1 or owners[line] is not owners[line - 1]]
    offsets = [0, *accumulate(map(len, lines))]
    passages = []
    for start, following in pairwise([*starts, len(lines) + 1]):
        owner = owners[start]
        for first, last in _pieces(lines, offsets, start, following - 1):
            passages.append(Passage(first, last, owner.qualified if owner else "", owner.line if owner else 0))
    return passages


def passage_of(symbol: Symbol) -> Passage:
    """Return a passage with the start of a definition, however short or deeply nested that is."""
    start = max(symbol.start_line, symbol.line - _LONGEST_LINES // 2)
    return Passage(start, min(symbol.end_line, start + _LONGEST_LINES - 1), symbol.qualified, symbol.line)


def size_of(text: str) -> int:
    """Return the size of `text` in bytes, with a line end."""
    return len(text.encode(errors="replace")) + 1


def excerpt_of(lines: Sequence[str], passage: Passage, words: Sequence[str], room: int) -> Excerpt:
    """Return the whole passage if it fits in `room` bytes, or else the run of lines with the most of `words`."""
    wanted = set(words)
    longest = min(limits.SHOWN_LINE_CHARS, room)
    shown = lines[passage.start_line - 1 : passage.end_line]
    sizes = list(map(size_of, shown))
    if max(sizes, default=0) > longest:
        shown = [_shorten(line, wanted, longest) for line in shown]
        sizes = list(map(size_of, shown))
    offsets = [0, *accumulate(sizes)]
    first, following = 0, len(shown)
    if offsets[-1] > room:
        held = [wanted & _stems(line) for line in shown]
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


def _pieces(lines: Sequence[str], offsets: Sequence[int], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each piece of a stretch. A long one is cut at its shallowest blank lines."""
    while start <= end:
        if not lines[start - 1].strip():
            start += 1
            continue
        fitting = bisect_right(offsets, offsets[start - 1] + _LONGEST_CHARS) - 1
        last = max(start, min(end, start + _LONGEST_LINES - 1, fitting))
        if last < end:
            breaks = [line for line in range((start + last) // 2 + 1, last + 1) if not lines[line - 1].strip()]
            last = min(reversed(breaks), key=lambda line: _indent(lines[line]), default=last)
        following = last + 1
        while not lines[last - 1].strip():
            last -= 1
        if any(_HAS_WORD.search(lines[line - 1]) for line in range(start, last + 1)):
            yield start, last
        start = following


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _likely_outline(lines: Sequence[str], *, prose: bool) -> list[OutlineItem]:
    found = list(_headings(lines) if prose else _likely_definitions(lines))
    ends = [line - 1 for line, _, _ in found[1:]] + [len(lines)]
    return [
        OutlineItem(name, name, kind, line, line, end) for (line, name, kind), end in zip(found, ends, strict=False)
    ]


def _likely_definitions(lines: Sequence[str]) -> Iterator[tuple[int, str, SymbolKind]]:
    previous = ""
    for number, line in enumerate(lines, 1):
        # The clauses of one function stay together.
        if (match := _LIKELY_DEFINITION.match(line)) and match["name"] != previous:
            previous = match["name"]
            yield number, previous, SymbolKind.CLASS if match["type"] else SymbolKind.FUNCTION


def _headings(lines: Sequence[str]) -> Iterator[tuple[int, str, SymbolKind]]:
    is_fenced = False
    for number, (line, below) in enumerate(pairwise([*lines, ""]), 1):
        is_fenced ^= line.startswith("```")
        if not is_fenced and (match := _HEADING.match(line)):
            yield number, match[1].strip(), SymbolKind.NAMESPACE
        elif not is_fenced and _UNDERLINE.match(below) and _HAS_WORD.search(line):
            yield number, line.strip(), SymbolKind.NAMESPACE


def _stems(text: str) -> set[str]:
    return set().union(*map(_cached_terms, SEARCHED_IDENTIFIER.findall(text)))


_cached_terms = lru_cache(_MOST_CACHED)(terms_of)


def _shorten(line: str, wanted: set[str], room: int) -> str:
    """Cut a line that is too long, such as a minified one, to the part around its first match."""
    if size_of(line) <= room:
        return line
    matching = (word for word in dict.fromkeys(IDENTIFIER.findall(line)) if not wanted.isdisjoint(terms_of(word)))
    start = max(0, line.find(next(matching, "")) - room // 16)
    kept = line[start : start + room].encode(errors="replace")[: room - size_of("……")].decode(errors="ignore")
    return ("…" if start else "") + kept + ("…" if start + len(kept) < len(line) else "")
