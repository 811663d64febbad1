"""Looks for text in the indexed commit."""

from __future__ import annotations

import posixpath
from itertools import islice
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.code import SkipReason, SymbolKind
from ...core.errors import NotFound
from ...graph.text import compile_pattern, files_under, matching_lines, symbols_around
from ..code_views import Paged, PlacedNote, SymbolBrief, brief, placed_notes
from ..service import Service
from ..table import Permission, operation
from ..where import Basis, basis_of, text_field

_UNSEARCHED = (SkipReason.TOO_LARGE, SkipReason.EXCLUDED, SkipReason.UNREADABLE_PATH)


class GrepRequest(Paged, kw_only=True):
    pattern: Annotated[
        str, Meta(description="A regular expression (RE2).", min_length=1, max_length=limits.QUERY_CHARS)
    ]
    paths: Annotated[
        tuple[Annotated[str, text_field("A file, a folder or a pattern as in .gitignore.")], ...],
        Meta(description="Where to look.", max_length=limits.GREP_PATHS),
    ] = ()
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
    unsearched: Annotated[int, Meta(description="How many files are too large or excluded.")]
    notes: list[PlacedNote]
    basis: Basis


@operation(Permission.READ_CODE)
def grep(service: Service, request: GrepRequest) -> Matches:
    """The lines that match a pattern, each with the definition around it."""
    pattern = compile_pattern(request.pattern, fixed=request.fixed_strings, ignore_case=request.ignore_case)
    revision = service.locate(request)
    graph = revision.graph
    files = files_under(graph, [_from_root(path, revision.folder) for path in request.paths])
    if request.paths and not files:
        raise NotFound(f"No tracked file matches {' '.join(request.paths)}.")
    size = min(request.limit or limits.GREP_MATCHES, limits.GREP_MATCHES)
    matches = (
        match
        for number, match in enumerate(matching_lines(revision.objects, files, pattern))
        if number >= request.offset
    )
    found = list(islice(matches, size + 1))
    page = list(zip(found, symbols_around(graph, found[:size]), strict=False))
    return Matches(
        [MatchedLine(*match, brief(s) if s and s.kind is not SymbolKind.FILE else None) for match, s in page],
        request.offset + size if len(found) > size else None,
        sum(file.skipped in _UNSEARCHED for file in files),
        placed_notes(service, revision, [symbol for _, symbol in page if symbol]),
        basis_of(revision),
    )


def _from_root(written: str, folder: str) -> str:
    """`./name` and `../name` start from the user's folder."""
    if written not in (".", "..") and not written.startswith(("./", "../")):
        return written
    path = posixpath.normpath(posixpath.join(folder, written))
    return "*" if path == "." else f"/{path}"
