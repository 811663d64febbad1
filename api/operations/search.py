"""Finds code by what it is about."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, structs

from ...core import limits
from ...core.code import FileRole, Symbol, SymbolKind
from ...core.errors import InvalidInput
from ...graph.text import lines_of
from ...graph.view import extent
from ...worker.revision import Revision
from ..code_views import CodeAnswer, Limit, Paged, PathPatterns, PlacedNote, SymbolBrief, brief, chosen_files
from ..note_views import notes_on
from ..service import Service
from ..table import Permission, operation
from ..where import basis_of

if TYPE_CHECKING:
    from ...indexer.search.ranking import Hit

# In bytes. A result that would get less room than this waits for the next page.
_LEAST_CODE = 150
_CLOSING_LINES = 200
_SHORTEST_NOTE = 200


class SearchRequest(Paged, kw_only=True):
    query: Annotated[str, Meta(description="Plain words or a name.", min_length=1, max_length=limits.QUERY_CHARS)]
    paths: PathPatterns = ()
    limit: Limit = 10
    tokens: Annotated[int, Meta(description="The answer's budget.", ge=200, le=limits.SEARCH_TOKENS)] = 3_000
    wait: Annotated[bool, Meta(description="First finish embedding.")] = False


class FoundCode(Struct):
    path: str
    line: int
    end_line: int
    code: Annotated[str, Meta(description="The lines from `line` to `end_line`.")]
    cut: Annotated[bool, Meta(description="Whether the budget left out part of the passage.")]
    symbol: Annotated[SymbolBrief | None, Meta(description="The definition that it is part of.")]
    role: FileRole
    score: Annotated[float, Meta(description="Comparable only with those of the same search.")]

    def as_text(self) -> str:
        remarks = [self.role] * (self.role is not FileRole.SOURCE) + ["cut"] * self.cut
        name = f" {self.symbol.qualified}" if self.symbol else ""
        return f"{self.path}:{self.line}-{self.end_line}{name}{''.join(f' ({one})' for one in remarks)}\n{self.code}"


class SearchCoverage(Struct):
    files: Annotated[int, Meta(description="How many files hold text.")]
    read: Annotated[int, Meta(description="How many of them were searched by their words.")]
    embedded: Annotated[int, Meta(description="How many of them are fully embedded.")]
    detail: Annotated[str, Meta(description="What the search had to do without. Empty when it lacked nothing.")]


class SearchResults(CodeAnswer, kw_only=True):
    results: list[FoundCode]
    coverage: SearchCoverage

    def as_text(self) -> str:
        closing = "\n".join(filter(None, [*self.closing_lines(), self.coverage.detail]))
        return "\n\n".join(filter(None, [*([one.as_text() for one in self.results] or ["Nothing found."]), closing]))


@operation(Permission.READ_CODE, tool="search")
def search(service: Service, request: SearchRequest) -> SearchResults:
    """Finds code by meaning, words or name, best first, with its notes."""
    from ...indexer.search.query import Query
    from ...worker.search import Searches

    query = Query(request.query)
    if not query.words:
        raise InvalidInput("The query holds no word.", "Use `grep` to look for punctuation.")
    revision = service.locate(request)
    paths = {file.path for file in chosen_files(revision, request.paths)} if request.paths else None
    found = service.workspace.shared(Searches).using(
        revision.repository, lambda index: index.search(revision, query, paths, request.wait, service.progress)
    )
    detail = _shortfall(found.files, found.read, found.embedded, found.problem)
    page = list(_fill_page(service, revision, request.page(found.hits), query.words, request.tokens))
    following = request.offset + len(page)
    return SearchResults(
        results=[result for result, _ in page],
        coverage=SearchCoverage(found.files, found.read, found.embedded, detail),
        total=len(found.hits),
        next_offset=following if following < len(found.hits) else None,
        notes=[note for _, notes in page for note in notes],
        basis=basis_of(revision),
    )


def _shortfall(files: int, read: int, embedded: int, problem: str) -> str:
    if read < files:
        return f"Only {read:,} of {files:,} files have been read so far; the rest follow in the background."
    if problem:
        return f"Searched by words alone. {problem}"
    return f"{embedded:,} of {files:,} files are embedded so far; results improve meanwhile." * (embedded < files)


def _fill_page(
    service: Service, revision: Revision, hits: Sequence[Hit], words: Sequence[str], tokens: int
) -> Iterator[tuple[FoundCode, list[PlacedNote]]]:
    """Better results get more room, and what one leaves goes to the next. The first is always shown."""
    from ..search_excerpts import BYTES_PER_TOKEN, excerpt_of, size_of

    room = tokens * BYTES_PER_TOKEN - _CLOSING_LINES
    hits = hits[: room // _LEAST_CODE]
    graph = revision.graph
    files = {path: file for path in (hit.key[0] for hit in hits) if (file := graph.file(path))}
    lines = dict(lines_of(revision.objects, list(files.values())))
    around = [_symbols_at(graph.symbols(hit.key[0]), hit) for hit in hits]
    notes = notes_on(service, revision, [symbol for symbols in around for symbol in symbols])
    seen: set[str] = set()
    for number, (hit, symbols) in enumerate(zip(hits, around, strict=True)):
        path, passage = hit.key[0], hit.passage
        owner = next((one for one in symbols if one.line == passage.line and one.kind is not SymbolKind.FILE), None)
        own = {note.id: PlacedNote(brief(one), note) for one in symbols for note in notes.get(one.id, ())}
        placed = [one for one in own.values() if one.note.id not in seen]
        for one in placed:
            longest = max(room // (4 * len(placed)), _SHORTEST_NOTE)
            if len(one.note.text) > longest:
                one.note = structs.replace(one.note, text=one.note.text[:longest] + "…")
        last = passage.end_line
        result = FoundCode(path, last, last, "", True, owner and brief(owner), files[path].role, round(hit.score, 3))
        room -= size_of(result.as_text()) + 1 + sum(size_of(one.as_text()) for one in placed)
        if number and room < _LEAST_CODE:
            return
        share = max(2 * room // (len(hits) - number + 1), _LEAST_CODE)
        result.line, result.end_line, result.code = excerpt_of(lines[path], passage, words, share)
        result.cut = (result.line, result.end_line) != (passage.start_line, passage.end_line)
        room -= size_of(result.code)
        seen.update(own)
        yield result, placed


def _symbols_at(symbols: Sequence[Symbol], hit: Hit) -> list[Symbol]:
    """Those that share a line with the passage, outermost first."""
    start, end = hit.passage.start_line, hit.passage.end_line
    touched = (
        one for one in symbols if one.line == hit.passage.line or (one.start_line <= end and start <= one.end_line)
    )
    return sorted(touched, key=extent, reverse=True)
