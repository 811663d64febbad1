"""The `search` operation, which fits the passages that it finds, and their notes, into a budget of tokens."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, structs

from ...core import limits
from ...core.code import TITLED_KINDS, FileRole, Symbol, SymbolKind
from ...core.errors import InvalidInput
from ...graph.queries.symbols import symbols_named
from ...graph.store.view import GraphView, innermost_first
from ...search.passages import Passage, excerpt_of, passage_of, size_of
from ..code.resolving import Revision
from ..code.views import CodeAnswer, Limit, Paged, PathPatterns, PlacedNote, SymbolBrief, brief, chosen_files
from ..context import RequestContext, basis_of
from ..notes.views import notes_on
from ..quoting import BYTES_PER_TOKEN

if TYPE_CHECKING:
    from ...search.ranking import PassageHit
    from .indexes import SearchOutcome

# In bytes. A result that would get less room for its code waits for the next page.
_LEAST_CODE = 250
_CLOSING_LINES = 200
_SHORTEST_NOTE = 100
# A class's own passage ends at its first method, and `class Till:` alone tells nothing.
_FEWEST_LINES = 8
_MINOR_KINDS = (SymbolKind.FIELD, SymbolKind.CONSTANT, SymbolKind.NAMESPACE)


class SearchRequest(Paged, kw_only=True):
    query: Annotated[str, Meta(description="Plain words or a name.", min_length=1, max_length=limits.QUERY_CHARS)]
    paths: PathPatterns = ()
    limit: Limit = 10
    tokens: Annotated[int, Meta(description="The answer's budget.", ge=200, le=limits.SEARCH_TOKENS)] = 3_000
    wait: Annotated[bool, Meta(description="First finish embedding.")] = False


class FoundCode(Struct, kw_only=True):
    path: str
    line: int
    end_line: int
    code: Annotated[str, Meta(description="The lines from `line` to `end_line`.")] = ""
    cut: Annotated[bool, Meta(description="Whether the budget left out part of the passage.")] = True
    symbol: Annotated[SymbolBrief | None, Meta(description="The definition that it is part of.")]
    role: FileRole
    score: Annotated[float, Meta(description="Comparable only with those of the same search.")]
    more_notes: Annotated[int, Meta(description="How many of its notes the budget left out.")] = 0

    def as_text(self) -> str:
        parts = [f"{self.path}:{self.line}-{self.end_line}", self.symbol and self.symbol.qualified]
        parts += [self.role is not FileRole.SOURCE and f"({self.role})", self.cut and "(cut)"]
        parts += [self.more_notes and f"({self.more_notes} more notes)"]
        return " ".join(str(part) for part in parts if part) + f"\n{self.code}"


class SearchCoverage(Struct):
    files: Annotated[int, Meta(description="How many files hold text.")]
    read: Annotated[int, Meta(description="How many of them were searched by their words.")]
    embedded: Annotated[int, Meta(description="How many of them are fully embedded.")]
    detail: Annotated[str, Meta(description="What the search had to do without. Empty when it lacked nothing.")]
    summarized: Annotated[int, Meta(description="How many of them have at least a summary embedded.")] = 0


class SearchResults(CodeAnswer, kw_only=True):
    results: list[FoundCode]
    coverage: SearchCoverage

    def as_text(self) -> str:
        closing = "\n".join(filter(None, [*self.closing_lines(), self.coverage.detail]))
        results = [found.as_text() for found in self.results] or ["Nothing found."]
        return "\n\n".join(filter(None, [*results, closing]))


def search(context: RequestContext, request: SearchRequest) -> SearchResults:
    """Find code by meaning, words or name, best first, with its notes."""
    from ...search.query import Query

    query = Query(request.query)
    if not query.words:
        raise InvalidInput("The query holds no word.", "Use `grep` to look for punctuation.")
    revision = context.revision(request)
    paths = {file.path for file in chosen_files(revision, request.paths)} if request.paths else None
    graph, objects = revision.graph, revision.objects
    found = context.home.search_indexes.using(
        context.home.search_store(revision.repository),
        lambda index: index.search(index.commit(graph, objects), query, paths, request.wait, context.progress),
    )
    hits = _named_first(graph, request.query, paths, found.hits)
    page = list(_fill_page(context, revision, request.page(hits), query.words, request.tokens))
    following = request.offset + len(page)
    return SearchResults(
        results=[result for result, _ in page],
        coverage=SearchCoverage(found.files, found.read, found.embedded, _shortfall(found), found.summarized),
        total=len(hits),
        next_offset=following if following < len(hits) else None,
        notes=[note for _, notes in page for note in notes],
        basis=basis_of(revision),
    )


def _named_first(
    graph: GraphView, query: str, paths: Collection[str] | None, hits: list[PassageHit]
) -> list[PassageHit]:
    """Return the hits after the definitions that the query names exactly, such as `send` or `Session.send`."""
    from ...search.ranking import PassageHit

    name = query.strip().strip("`").removesuffix("()")
    if len(name.split()) != 1 or len(name) > limits.SPELLING_CHARS:
        return hits
    ranked = {(hit.path, hit.passage.line): hit for hit in reversed(hits) if _holds_its_name(hit.passage)}

    def order(symbol: Symbol) -> tuple[bool, bool, bool, float]:
        file, hit = graph.file(symbol.path), ranked.get((symbol.path, symbol.line))
        is_source = bool(file and file.role is FileRole.SOURCE)
        return not is_source, symbol.path in graph.listed_last, symbol.kind in _MINOR_KINDS, -hit.score if hit else 0

    named = sorted(
        (
            symbol
            for symbol in symbols_named(graph, name)
            if (paths is None or symbol.path in paths) and symbol.kind not in TITLED_KINDS
        ),
        key=order,
    )
    # A common word is the name of many fields, which would fill the page.
    named = [symbol for number, symbol in enumerate(named) if not number or symbol.kind not in _MINOR_KINDS]
    best = max((hit.score for hit in hits), default=1.0)
    first: dict[tuple[str, int], PassageHit] = {}
    for symbol in named[: limits.LISTED_CANDIDATES]:
        hit = ranked.get((symbol.path, symbol.line))
        passage = hit.passage if hit else passage_of(symbol)
        first[symbol.path, passage.start_line] = PassageHit(hit.file if hit else -1, symbol.path, passage, best)
    return [*first.values(), *(hit for hit in hits if (hit.path, hit.passage.start_line) not in first)]


def _holds_its_name(passage: Passage) -> bool:
    return passage.start_line <= passage.line <= passage.end_line


def _fill_page(
    context: RequestContext, revision: Revision, hits: Sequence[PassageHit], words: Sequence[str], tokens: int
) -> Iterator[tuple[FoundCode, list[PlacedNote]]]:
    """Yield the results that fit in `tokens`, each with its notes. The first is always shown.

    Better results get more room, and what one leaves goes to the next.
    """
    room = tokens * BYTES_PER_TOKEN - _CLOSING_LINES
    hits, graph = hits[: room // _LEAST_CODE], revision.graph
    files = {path: file for path in (hit.path for hit in hits) if (file := graph.file(path))}
    lines = revision.lines(files)
    around = [_symbols_at(graph.symbols(hit.path), hit.passage) for hit in hits]
    notes = notes_on(context, revision, [symbol for symbols in around for symbol in symbols])
    shown: set[str] = set()
    for number, (hit, symbols) in enumerate(zip(hits, around, strict=True)):
        named = (symbol for symbol in symbols if symbol.line == hit.passage.line)
        owner = next((symbol for symbol in named if symbol.kind is not SymbolKind.FILE), None)
        passage = _lengthened(hit.passage, owner) if owner else hit.passage
        due: dict[str, PlacedNote] = {}
        for symbol in symbols:
            for note in (note for note in notes.get(symbol.id, ()) if note.id not in shown):
                due.setdefault(note.id, PlacedNote(brief(symbol), note))
        placed = list(_fitting(list(due.values()), room // 2))
        result = FoundCode(
            path=hit.path,
            line=passage.end_line,
            end_line=passage.end_line,
            symbol=owner and brief(owner),
            role=files[hit.path].role,
            score=round(hit.score, 3),
            more_notes=len(due) - len(placed),
        )
        room -= size_of(result.as_text()) + 1 + sum(size_of(note.as_text()) for note in placed)
        if number and room < _LEAST_CODE:
            return
        share = max(3 * room // (2 * (len(hits) - number) + 1), min(room, _LEAST_CODE), _LEAST_CODE // 8)
        result.line, result.end_line, result.code = excerpt_of(lines[hit.path], passage, words, share)
        result.cut = (result.line, result.end_line) != (passage.start_line, passage.end_line)
        room -= size_of(result.code)
        shown.update(shown_note.note.id for shown_note in placed)
        yield result, placed


def _shortfall(found: SearchOutcome) -> str:
    if found.read < found.files:
        return f"Only {found.read:,} of {found.files:,} files have been read so far; the rest follow in the background."
    if found.problem or found.embedded == found.files:
        return found.problem
    only_summarized = found.summarized - found.embedded
    partly = f", and {only_summarized:,} more in summary" if only_summarized > 0 else ""
    return f"{found.embedded:,} of {found.files:,} files are embedded so far{partly}; results improve meanwhile."


def _symbols_at(symbols: Sequence[Symbol], passage: Passage) -> list[Symbol]:
    """Return the passage's own symbol and those that share a line with it, innermost first."""
    start, end = passage.start_line, passage.end_line
    touched = (
        symbol
        for symbol in symbols
        if symbol.line == passage.line or (symbol.start_line <= end and start <= symbol.end_line)
    )
    return sorted(touched, key=innermost_first)


def _lengthened(passage: Passage, owner: Symbol) -> Passage:
    reach = min(owner.end_line, owner.line + _FEWEST_LINES - 1)
    return structs.replace(passage, end_line=reach) if owner.line <= passage.end_line < reach else passage


def _fitting(notes: Sequence[PlacedNote], room: int) -> Iterator[PlacedNote]:
    """Yield the notes that fit in `room` bytes. Long ones are shortened before any is left out."""
    for number, placed in enumerate(notes):
        longest = max(room // (2 * (len(notes) - number)), _SHORTEST_NOTE)
        if len(text := placed.note.text.encode(errors="replace")) > longest:
            placed.note = structs.replace(placed.note, text=text[:longest].decode(errors="ignore") + "…")
        if (room := room - size_of(placed.as_text())) < 0:
            return
        yield placed
