"""Searching the text of an indexed commit."""

from __future__ import annotations

import sys
from itertools import groupby, islice
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.code import SkipReason, SymbolKind
from ...graph.queries.text import compile_pattern, matching_lines, symbols_around
from ..context import RequestContext, basis_of
from ..requests import Basis
from .views import Paged, PathPatterns, PlacedNote, SymbolBrief, brief, chosen_files, note_lines, placed_notes

_UNSEARCHED = (
    SkipReason.TOO_LARGE,
    SkipReason.EXCLUDED,
    SkipReason.UNREADABLE_PATH,
    SkipReason.SUBMODULE,
    SkipReason.LFS_POINTER,
)


class GrepRequest(Paged, kw_only=True):
    pattern: Annotated[
        str, Meta(description="A regular expression (RE2).", min_length=1, max_length=limits.QUERY_CHARS)
    ]
    paths: PathPatterns = ()
    fixed_strings: Annotated[bool, Meta(description="Take the pattern as plain text.")] = False
    ignore_case: bool = False


class MatchedLine(Struct, gc=False):
    path: str
    line: int
    text: str
    symbol: Annotated[SymbolBrief | None, Meta(description="The definition around it.")]


class Matches(Struct):
    matches: list[MatchedLine]
    next_offset: Annotated[int | None, Meta(description="The offset of the next page, if there is one.")]
    unsearched: Annotated[
        int, Meta(description="How many files are too large, excluded or in LFS. A missing submodule counts as one.")
    ]
    notes: list[PlacedNote]
    basis: Basis

    def as_text(self) -> str:
        lines = []
        for path, matches in groupby(self.matches, lambda match: match.path):
            lines.append(path)
            lines += [f"{m.line}{f' in {m.symbol.qualified}' if m.symbol else ''}: {m.text.strip()}" for m in matches]
        skipped = [f"{self.unsearched} files are too large, excluded or in LFS."] if self.unsearched else []
        more = [f"More: offset={self.next_offset}"] if self.next_offset else []
        return "\n".join([*(lines or ["Nothing found."]), *skipped, *note_lines(self.notes), *more])


def grep(context: RequestContext, request: GrepRequest) -> Matches:
    """Find the lines that match a pattern, each with the definition around it."""
    pattern = compile_pattern(request.pattern, fixed=request.fixed_strings, ignore_case=request.ignore_case)
    revision = context.revision(request)
    graph = revision.graph
    files = chosen_files(revision, request.paths)
    size = min(request.limit or limits.GREP_MATCHES, limits.GREP_MATCHES)
    matches = islice(matching_lines(revision.objects, files, pattern), min(request.offset, sys.maxsize), None)
    found = list(islice(matches, size + 1))
    page = list(zip(found, symbols_around(graph, found[:size]), strict=False))
    return Matches(
        [MatchedLine(*match, brief(s) if s and s.kind is not SymbolKind.FILE else None) for match, s in page],
        request.offset + size if len(found) > size else None,
        sum(file.skipped in _UNSEARCHED for file in files),
        placed_notes(context, revision, [symbol for _, symbol in page if symbol]),
        basis_of(revision),
    )
