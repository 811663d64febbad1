"""What the questions about code share: their paging, and how their answers show symbols and uses."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple, TypeVar

from msgspec import Meta, Struct

from ...core import ids, limits
from ...core.code import TITLED_KINDS, EdgeKind, Pass, Symbol, SymbolKind
from ...core.errors import NotFound
from ...graph.queries.calls import OutgoingCall
from ...graph.queries.gaps import Asked
from ...graph.queries.impact import is_test
from ...graph.queries.symbols import all_forms, canonical, find_symbol
from ...graph.queries.text import files_under
from ...graph.queries.uses import DOUBT, SURE, Use, Via, count_by_via
from ...graph.store.view import FileInfo, GraphView
from ..context import RequestContext, basis_of
from ..notes.views import NoteBrief, notes_on
from ..quoting import count, quoted
from ..requests import Basis, Where, text_field
from .exactness import Exactness, UnexplainedPlace, exactness, place_lines
from .resolving import Revision
from .submodule_notes import submodule_notes

T = TypeVar("T")

_NOTES_AS_TEXT = 12

Spelling = Annotated[str, text_field("name, Class.method, path:name or path:LINE")]
Depth = Annotated[int, Meta(description="How many steps to follow.", ge=1, le=limits.QUERY_DEPTH)]
Limit = Annotated[int, Meta(description="0 for all.", ge=0)]
PathPatterns = Annotated[
    tuple[Annotated[str, text_field("A file, a folder or a pattern as in .gitignore.")], ...],
    Meta(description="Where to look.", max_length=limits.GREP_PATHS),
]


class Paged(Where, kw_only=True):
    limit: Limit = 100
    offset: Annotated[int, Meta(ge=0)] = 0

    def page(self, rows: Sequence[T]) -> Sequence[T]:
        return rows[self.offset : self.offset + self.limit if self.limit else None]

    def page_end(self) -> int:
        """Return the offset at which the page ends, or 0 if it has no end."""
        return self.limit and self.offset + self.limit

    def next_offset(self, total: int) -> int | None:
        return self.offset + self.limit if self.limit and self.offset + self.limit < total else None


class SymbolRequest(Paged, kw_only=True):
    symbol: Spelling


class SymbolBrief(Struct, gc=False):
    name: str
    qualified: str
    kind: SymbolKind
    path: str
    line: int

    def as_text(self) -> str:
        return f"{self.kind} {self.qualified} at {self.path}:{self.line}"


class Site(Struct, gc=False):
    """A place where one symbol uses another."""

    name: Annotated[str, Meta(description="Of `symbol`.")]
    path: str
    line: int
    column: Annotated[int, Meta(description="In UTF-8 bytes from 1.")]
    source: Pass
    certain: bool
    via: Via
    kind: EdgeKind
    depth: int
    symbol: Annotated[
        SymbolBrief | None, Meta(description="The symbol that was found. Null if only its name is known.")
    ]
    previous: Annotated[str, Meta(description="The symbol that it was found from, one step nearer to the question's.")]
    through: Annotated[str, Meta(description="The declaration or base method that the site names instead.")] = ""
    test: Annotated[bool, Meta(description="Whether `symbol` is test code.")] = False

    @property
    def qualified(self) -> str:
        return self.symbol.qualified if self.symbol else self.name

    def remark(self) -> str:
        """Return what the text form says in brackets after the site, unless it is a direct and certain call."""
        how = []
        if self.depth > 1:
            how.append(f"{self.kind} {self.previous}")
        elif self.kind is not EdgeKind.CALLS:
            how.append(self.kind)
        if not self.certain:
            how.append(f"uncertain: {self.via} {self.through}".rstrip())
        return f" ({', '.join(how)})" if how else ""


def site_lines(sites: Sequence[Site]) -> list[str]:
    """Return a line for each file, as `path: Class.method:12,30; function:44`, with a heading for each distance."""
    found: dict[int, dict[str, dict[tuple[str, str], dict[str, None]]]] = {}
    for site in sites:
        name = "(top level)" if site.symbol and site.symbol.kind is SymbolKind.FILE else site.qualified
        if site.symbol and site.symbol.kind in TITLED_KINDS:  # A title may hold the marks that part the rows.
            name = quoted(name)
        users = found.setdefault(site.depth, {}).setdefault(site.path, {})
        users.setdefault((name, site.remark()), {})[str(site.line)] = None
    lines = []
    for depth, files in sorted(found.items()):
        if depth > 1:
            lines.append(f"At distance {depth}:")
        for path, users in files.items():
            lines.append(f"{path}: " + "; ".join(f"{name}:{','.join(at)}{how}" for (name, how), at in users.items()))
    return lines


class PlacedNote(Struct):
    on: SymbolBrief
    note: NoteBrief
    repo: Annotated[str, Meta(description="The repository that holds `on`, if that is another one.")] = ""

    def as_text(self) -> str:
        return f"{self.on.qualified}{self.repo and ' in ' + self.repo}: {self.note.as_text()}"


def note_lines(notes: Sequence[PlacedNote]) -> list[str]:
    more = [f"{count(len(rest), 'more note')}: list_notes with `on`."] if (rest := notes[_NOTES_AS_TEXT:]) else []
    return ["Notes:", *(note.as_text() for note in notes[:_NOTES_AS_TEXT]), *more] if notes else []


class CodeAnswer(Struct, kw_only=True):
    total: Annotated[int, Meta(description="How many results all pages hold.")]
    next_offset: Annotated[int | None, Meta(description="The offset of the next page, if there is one.")]
    notes: Annotated[list[PlacedNote], Meta(description="On the symbol asked about, and on those of this page.")]
    basis: Basis

    def closing_lines(self) -> list[str]:
        more = [f"More: offset={self.next_offset} of {self.longest()}"] if self.next_offset else []
        return note_lines(self.notes) + more

    def longest(self) -> int:
        """Return the length of the longest list that is paged."""
        return self.total


class GraphAnswer(CodeAnswer, kw_only=True):
    exact: Annotated[bool, Meta(description="False when the certain results are only a lower bound.")]
    caveats: Annotated[list[str], Meta(description="Why it is not exact.")]
    unexplained: Annotated[list[UnexplainedPlace], Meta(description="The places that may hide a result.")]
    more_unexplained: Annotated[int, Meta(description="At least how many more there are. A `limit` of 0 lists them.")]

    def closing_lines(self) -> list[str]:
        verdict = "Exact." if self.exact else f"Lower bound: {' '.join(self.caveats)}"
        return [verdict, *place_lines(self.unexplained, self.more_unexplained), *super().closing_lines()]


class AnswerFields(Exactness):
    """The fields that every `GraphAnswer` has."""

    total: int
    next_offset: int | None
    notes: list[PlacedNote]
    basis: Basis


class SymbolQuestion(NamedTuple):
    """The symbol that a question is about, and the graph that it was found in."""

    revision: Revision
    graph: GraphView
    symbol: Symbol

    def answer_fields(
        self, context: RequestContext, request: Paged, total: int, trust: Exactness, shown: Iterable[Symbol]
    ) -> AnswerFields:
        """Return the answer's common fields, with the notes on the symbol and on those that are `shown`."""
        notes = placed_notes(context, self.revision, [*all_forms(self.graph, self.symbol), *shown])
        return AnswerFields(
            total=total,
            next_offset=request.next_offset(total),
            notes=notes,
            basis=basis_of(self.revision),
            **trust,
        )

    def exactness(
        self, request: Paged, asked: Asked, reasons: list[str], on_the_way: Iterable[Symbol] = ()
    ) -> Exactness:
        """Judge an answer about the symbol, given the `reasons` for doubt that its results show."""
        return exactness(self.revision, reasons, [self.symbol], asked, on_the_way, everything=not request.limit)

    def page_of(
        self, context: RequestContext, request: Paged, uses: Sequence[Use], trust: Exactness
    ) -> tuple[list[Site], AnswerFields]:
        """Return the requested page of `uses` as sites, and the answer's common fields."""
        page = [(self.graph.origin(use.edge), use) for use in request.page(uses)]
        fields = self.answer_fields(context, request, count_by_via(uses).total(), trust, (user for user, _ in page))
        return [site_of(self.graph, user, use) for user, use in page], fields


def ask_about(context: RequestContext, where: Where, spelling: str) -> SymbolQuestion:
    """Find the symbol that `spelling` means, in the code that the request is about."""
    revision = context.revision(where)
    graph = revision.graph
    return SymbolQuestion(revision, graph, canonical(graph, find_symbol(graph, spelling, revision.folder)))


def chosen_files(revision: Revision, patterns: Sequence[str]) -> list[FileInfo]:
    """Return the files that match any of the patterns, or all files if there is none."""
    files = files_under(revision.graph, [_from_root(pattern, revision.folder) for pattern in patterns])
    if patterns and not files:
        raise NotFound(f"No tracked file matches {' '.join(patterns)}.")
    return files


def brief(symbol: Symbol) -> SymbolBrief:
    return SymbolBrief(symbol.name, symbol.qualified, symbol.kind, symbol.path, symbol.line)


def site_of(graph: GraphView, user: Symbol, use: Use) -> Site:
    edge = use.edge
    return Site(
        name=user.name,
        path=edge.path,
        line=edge.line,
        column=edge.column + 1,
        source=edge.source,
        certain=DOUBT[use.via] == SURE,
        via=use.via,
        kind=edge.kind,
        depth=use.depth,
        symbol=brief(user),
        previous=use.used.qualified,
        through=use.through.qualified if use.through else "",
        test=is_test(graph, user),
    )


def callee_site(graph: GraphView, call: OutgoingCall) -> Site:
    edge, callee = call.edge, call.callee
    name = callee.name if callee else ids.open_call_name(edge.target) or ""
    return Site(
        name=name,
        path=call.caller.path,
        line=edge.line,
        column=edge.column + 1,
        source=edge.source,
        certain=DOUBT[call.via] == SURE,
        via=call.via,
        kind=edge.kind,
        depth=call.depth,
        symbol=brief(callee) if callee else None,
        previous=call.caller.qualified,
        through=call.through.qualified if call.through else "",
        test=callee is not None and is_test(graph, callee),
    )


def placed_notes(context: RequestContext, revision: Revision, symbols: Sequence[Symbol]) -> list[PlacedNote]:
    """Return the notes on the symbols, each once, with the first symbol that has it."""
    by_id = {symbol.id: symbol for symbol in symbols}
    notes = notes_on(context, revision, list(by_id.values()))
    placed: dict[object, PlacedNote] = {}
    for symbol in by_id.values() if notes else ():
        for note in notes.get(symbol.id, ()):
            placed.setdefault((note.id, note.state, note.concern), PlacedNote(brief(symbol), note))
    for symbol, note, library in submodule_notes(context, revision, by_id.values()):
        placed.setdefault((note.id, note.state, note.concern), PlacedNote(brief(symbol), note, library))
    return list(placed.values())


def _from_root(written: str, folder: str) -> str:
    """Return a pattern from the repository's root. `./name` and `../name` start from the user's folder."""
    if written not in (".", "..") and not written.startswith(("./", "../")):
        return written
    path = posixpath.normpath(posixpath.join(folder, written))
    return "*" if path == "." else f"/{path}"
