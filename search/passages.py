"""Cuts a file into the passages that a search returns: its definitions, and what lies between them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from msgspec import Struct

from ..core.code import CALLABLE_KINDS, TYPE_KINDS, Symbol, SymbolKind

_LONGEST_LINES = 60
_LONGEST_CHARS = 3_000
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


class Definition(NamedTuple):
    name: str
    qualified: str
    kind: SymbolKind
    line: int
    start_line: int
    end_line: int
    declaration: bool = False


class Passage(Struct, array_like=True, gc=False):
    start_line: int
    end_line: int
    title: str
    """The qualified name of the definition that it is part of, or its heading, or nothing."""
    line: int
    """Where that name stands, perhaps in another passage; 0 without one."""


def outline_of(path: str, lines: Sequence[str], symbols: Sequence[Symbol]) -> list[Definition]:
    """Without what is local to a function. A file with no symbols gets what its text suggests."""
    outline = [
        Definition(one.name, one.qualified, one.kind, one.line, one.start_line, one.end_line, one.declaration)
        for one in symbols
        if one.kind is not SymbolKind.FILE and one.end_line <= len(lines)
    ]
    if not outline:
        return _likely_outline(lines, prose=path.lower().endswith((".md", ".mdx", ".markdown", ".rst", ".txt")))
    kept: list[Definition] = []
    function_end = 0
    for one in sorted(outline, key=lambda one: (one.start_line, -one.end_line)):
        is_short = one.end_line - one.start_line < _LONGEST_LINES
        if one.end_line > function_end:
            kept.append(one)
            # A long function may be a whole module, as in JavaScript.
            function_end = one.end_line if one.kind in CALLABLE_KINDS and is_short else function_end
    return kept


def cut_passages(lines: Sequence[str], outline: Sequence[Definition]) -> list[Passage]:
    """In order and apart. Every line that holds a word is in one."""
    owners: list[Definition | None] = [None] * (len(lines) + 1)
    taken = 0
    for one in outline:
        start = one.start_line
        while start - 1 > taken and lines[start - 2].lstrip().startswith(_PREAMBLE):
            start -= 1
        is_substantial = one.end_line - start >= (1 if one.kind in CALLABLE_KINDS and not one.declaration else 3)
        if is_substantial or one.kind in TYPE_KINDS:
            owners[start : one.end_line + 1] = [one] * (one.end_line + 1 - start)
        taken = one.line
    starts = [line for line in range(1, len(lines) + 1) if line == 1 or owners[line] is not owners[line - 1]]
    offsets = [0, *accumulate(map(len, lines))]
    passages = []
    for start, following in pairwise([*starts, len(lines) + 1]):
        owner = owners[start]
        for first, last in _pieces(lines, offsets, start, following - 1):
            passages.append(Passage(first, last, owner.qualified if owner else "", owner.line if owner else 0))
    return passages


def _pieces(lines: Sequence[str], offsets: Sequence[int], start: int, end: int) -> Iterator[tuple[int, int]]:
    """A long stretch is cut at its shallowest blank lines."""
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


def _likely_outline(lines: Sequence[str], *, prose: bool) -> list[Definition]:
    found = list(_headings(lines) if prose else _likely_definitions(lines))
    ends = [line - 1 for line, _, _ in found[1:]] + [len(lines)]
    return [Definition(name, name, kind, line, line, end) for (line, name, kind), end in zip(found, ends, strict=False)]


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
