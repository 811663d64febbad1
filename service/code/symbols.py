"""A symbol's source, a file's outline, and what refers to a symbol or implements it."""

from __future__ import annotations

from collections.abc import Sequence
from posixpath import basename
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from ...core import limits
from ...core.code import EdgeKind, FileRole, SymbolKind
from ...graph.queries import caveats, hierarchy
from ...graph.queries.folders import find_file_or_folder, is_folder
from ...graph.queries.gaps import Asked
from ...graph.queries.symbols import SkippedFile, all_forms, tracked_path
from ...graph.queries.text import READABLE
from ...graph.queries.uses import ANY_USE, count_by_via, uses_of
from ...graph.store.view import FileInfo
from ..context import RequestContext, basis_of
from ..documents.passages import Paragraph, paragraph_lines, paragraphs_on
from ..notes.views import notes_in
from ..quoting import count
from ..requests import text_field
from .elsewhere.answers import CrossingAnswer
from .elsewhere.locating import locate, locate_form
from .elsewhere.users import Users
from .folders import FolderEntry, list_folder
from .resolving import Revision
from .views import (
    CodeAnswer,
    Limit,
    Paged,
    PlacedNote,
    Site,
    SymbolBrief,
    SymbolRequest,
    brief,
    placed_notes,
    site_lines,
)


class ShowRequest(SymbolRequest, kw_only=True):
    limit: Annotated[Limit, Meta(description="Lines; 0 for all.")] = 300


class Shown(CodeAnswer, kw_only=True):
    symbol: SymbolBrief
    signature: str
    language: str
    role: FileRole
    start_line: int
    end_line: int
    source: Annotated[str, Meta(description="From the line `start_line` + `offset`.")]
    also_at: Annotated[list[SymbolBrief], Meta(description="Its separate declarations or definitions.")]
    documents: Annotated[list[Paragraph], Meta(description="The paragraphs that speak of it, the wrong ones first.")]
    more_documents: Annotated[int, Meta(description="How many more there are. A `limit` of 0 lists all.")]
    notices: list[str]

    def as_text(self) -> str:
        heading = f"{self.symbol.as_text()} (lines {self.start_line}-{self.end_line})"
        others = [f"Also at {other.path}:{other.line}" for other in self.also_at]
        documents = paragraph_lines(self.documents, self.more_documents)
        return "\n".join([heading, *others, self.source, *documents, *self.closing_lines()])


class OutlineRequest(Paged, kw_only=True):
    path: Annotated[str, text_field("A file or a folder, from the repository's root or from the folder of `checkout`.")]


class Outlined(SymbolBrief):
    start_line: int
    end_line: int
    signature: str
    declaration: bool
    depth: Annotated[int, Meta(description="How many definitions are around it.")]


class Outline(CodeAnswer, kw_only=True):
    path: str
    language: str
    problem: Annotated[str, Meta(description="Why symbols may be missing.")]
    symbols: list[Outlined]
    entries: Annotated[Sequence[FolderEntry], Meta(description="What a folder holds.")] = ()

    def as_text(self) -> str:
        lines = [f"{' ' * s.depth}{s.start_line}-{s.end_line} {s.signature or s.name}" for s in self.symbols]
        lines += [entry.as_text() for entry in self.entries]
        return "\n".join(filter(None, [self.path, self.problem, *lines, *self.closing_lines()]))


class ReferencesRequest(SymbolRequest, kw_only=True):
    kinds: Annotated[
        tuple[EdgeKind, ...], Meta(description="Only uses of these kinds.", max_length=limits.NOTES_AT_ONCE)
    ] = ()


class References(CrossingAnswer, kw_only=True):
    symbol: SymbolBrief
    references: list[Site]

    def as_text(self) -> str:
        heading = f"{count(self.total, 'use')} of {self.symbol.as_text()}"
        return "\n".join([heading, *site_lines(self.references), *self.closing_lines()])


class Implementation(Struct):
    symbol: SymbolBrief
    kind: Annotated[EdgeKind, Meta(description="`inherits`, `overrides` or `defines`.")]
    of: SymbolBrief
    depth: int


class Implementations(CrossingAnswer, kw_only=True):
    symbol: SymbolBrief
    implementations: list[Implementation]

    def as_text(self) -> str:
        heading = f"{count(self.total, 'implementation')} of {self.symbol.as_text()}"
        lines = [
            found.symbol.as_text() + (f" ({found.kind} {found.of.qualified})" if found.depth > 1 else "")
            for found in self.implementations
        ]
        return "\n".join([heading, *lines, *self.closing_lines()])


def show(context: RequestContext, request: ShowRequest) -> Shown:
    """Show a symbol's source and place, with the notes and paragraphs on it and whether each still holds."""
    try:
        (revision, graph, symbol), notices, _ = locate(context, request, request.symbol)
    except SkippedFile:
        revision = context.revision(request)
        file = revision.graph.file(tracked_path(revision.graph, request.symbol.strip(), revision.folder) or "")
        if not file or file.skipped not in READABLE:
            raise
        return _show_unparsed(context, request, revision, file)
    file = graph.file(symbol.path)
    assert file is not None
    lines = revision.lines([file.path]).get(file.path, [])[symbol.start_line - 1 : symbol.end_line]
    forms = all_forms(graph, symbol)
    paragraphs = paragraphs_on(context.home, revision, [(graph, symbol)], everything=not request.limit)
    paragraphs["notices"] = notices + paragraphs["notices"]
    return Shown(
        symbol=brief(symbol),
        signature=symbol.signature,
        language=file.language,
        role=file.role,
        start_line=symbol.start_line,
        end_line=symbol.end_line,
        source="\n".join(request.page(lines)),
        also_at=[brief(form) for form in forms[1:]],
        total=len(lines),
        next_offset=request.next_offset(len(lines)),
        notes=placed_notes(context, revision, [*forms, *hierarchy.members(graph, symbol)]),
        basis=basis_of(revision),
        **paragraphs,
    )


def _show_unparsed(context: RequestContext, request: ShowRequest, revision: Revision, file: FileInfo) -> Shown:
    """Show a file that the parser gave up on. It has no symbols, but is still text."""
    lines = revision.lines([file.path]).get(file.path, [""])
    lines = lines if lines[-1] else lines[:-1]
    whole = SymbolBrief(basename(file.path), file.path, SymbolKind.FILE, file.path, 1)
    return Shown(
        symbol=whole,
        signature="",
        language=file.language,
        role=file.role,
        start_line=1,
        end_line=len(lines),
        source="\n".join(request.page(lines)),
        also_at=[],
        total=len(lines),
        next_offset=request.next_offset(len(lines)),
        notes=[PlacedNote(whole, note) for note in notes_in(context, revision, [file.path])],
        basis=basis_of(revision),
        documents=[],
        more_documents=0,
        notices=[f"{file.path} was not indexed: {file.problem}"],
    )


def outline(context: RequestContext, request: OutlineRequest) -> Outline:
    """List the definitions of a file, in order, or the files and subfolders of a folder."""
    revision = context.revision(request)
    graph = revision.graph
    path = find_file_or_folder(graph, request.path, revision.folder)
    if is_folder(path):
        return _folder_outline(context, request, revision, path)
    file = graph.file(path)
    assert file is not None
    if file.skipped:
        raise SkippedFile(f"{file.path} was not indexed: {file.problem}")
    own = [symbol for symbol in graph.symbols(file.path) if symbol.kind is SymbolKind.FILE]
    symbols = [symbol for symbol in graph.symbols(file.path) if symbol.kind is not SymbolKind.FILE]
    symbols.sort(key=lambda symbol: (symbol.start_line, -symbol.end_line))
    depths: dict[str, int] = {}
    for symbol in symbols:
        depths[symbol.id] = depths.get(symbol.parent, -1) + 1
    page = request.page(symbols)
    placed = placed_notes(context, revision, [*page, *own])
    lost = [note for note in notes_in(context, revision, [path]) if not note.line]
    return Outline(
        path=file.path,
        language=file.language,
        problem=file.problem,
        symbols=[
            Outlined(
                **asdict(brief(symbol)),
                start_line=symbol.start_line,
                end_line=symbol.end_line,
                signature=symbol.signature,
                declaration=symbol.declaration,
                depth=depths[symbol.id],
            )
            for symbol in page
        ],
        total=len(symbols),
        next_offset=request.next_offset(len(symbols)),
        notes=[*placed, *(PlacedNote(brief(whole), note) for whole in own for note in lost)],
        basis=basis_of(revision),
    )


def _folder_outline(context: RequestContext, request: OutlineRequest, revision: Revision, folder: str) -> Outline:
    entries, notes = list_folder(context, revision, folder)
    return Outline(
        path=folder,
        language="",
        problem="",
        symbols=[],
        entries=request.page(entries),
        total=len(entries),
        next_offset=request.next_offset(len(entries)),
        notes=notes,
        basis=basis_of(revision),
    )


def references(context: RequestContext, request: ReferencesRequest) -> References:
    """List every use of a symbol: calls, imports, subclasses, overrides, and uses as a value."""
    question, notices, asked_in = locate(context, request, request.symbol)
    revision, graph, symbol = question
    kinds = frozenset(request.kinds) or ANY_USE
    uses, _ = uses_of(graph, symbol, kinds, first=request.page_end())
    trust = question.exactness(request, Asked.USES, caveats.doubtful_calls(count_by_via(uses)))
    sites, fields = question.page_of(context, request, uses, trust)
    answer = References(symbol=brief(symbol), references=sites, notices=notices, **fields)
    if users := Users.of(context, request, revision, asked_in):
        users.uses(request, symbol, kinds, Asked.USES).add_to(answer, request)
    return answer


def implementations(context: RequestContext, request: SymbolRequest) -> Implementations:
    """List the subtypes of a type, the overrides of a method, or the bodies of a declaration."""
    question, notices, asked_in = locate_form(context, request, request.symbol)
    revision, graph, symbol = question
    found = hierarchy.implementations(graph, symbol)
    trust = question.exactness(request, Asked.IMPLEMENTATIONS, [])
    page = request.page(found)
    answer = Implementations(
        symbol=brief(symbol),
        implementations=[Implementation(brief(row.symbol), row.kind, brief(row.of), row.depth) for row in page],
        **question.answer_fields(context, request, len(found), trust, (row.symbol for row in page)),
        notices=notices,
    )
    if users := Users.of(context, request, revision, asked_in):
        users.implementations(request, symbol).add_to(answer, request)
    return answer
