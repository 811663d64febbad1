"""What the questions about code share: their paging, and how their answers show symbols and uses."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple, TypedDict, TypeVar

from msgspec import Meta, Struct

from ..core import limits
from ..core.code import EdgeKind, Pass, Symbol, SymbolKind
from ..core.errors import NotFound
from ..graph.identity import all_forms, standing_for
from ..graph.records import FileInfo
from ..graph.text import files_under
from ..graph.uses import DOUBT, SURE, Use, Via
from ..graph.view import GraphView
from ..worker.revision import Revision
from .note_records import NoteBrief
from .note_views import notes_on
from .service import Service
from .where import Basis, Where, basis_of, text_field

T = TypeVar("T")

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

    def as_text(self) -> str:
        how = [] if self.certain else [f"uncertain: {self.via} {self.through}".rstrip()]
        how += [f"depth {self.depth}, {self.kind} {self.previous}"] if self.depth > 1 else []
        how += [self.kind] if self.depth == 1 and self.kind is not EdgeKind.CALLS else []
        name = self.symbol.qualified if self.symbol else self.name
        return f"{self.path}:{self.line} {name}" + (f" ({'; '.join(how)})" if how else "")


class PlacedNote(Struct):
    on: SymbolBrief
    note: NoteBrief

    def as_text(self) -> str:
        return f"{self.on.qualified}: {self.note.as_text()}"


class CodeAnswer(Struct, kw_only=True):
    total: Annotated[int, Meta(description="How many results all pages hold.")]
    next_offset: Annotated[int | None, Meta(description="The offset of the next page, if there is one.")]
    notes: Annotated[list[PlacedNote], Meta(description="On the symbol asked about, and on those of this page.")]
    basis: Basis

    def closing_lines(self) -> list[str]:
        lines = ["Notes:", *(note.as_text() for note in self.notes)] if self.notes else []
        return lines + ([f"More: offset={self.next_offset} of {self.total}"] if self.next_offset else [])


class GraphAnswer(CodeAnswer, kw_only=True):
    exact: Annotated[bool, Meta(description="False when the certain results are only a lower bound.")]
    caveats: Annotated[list[str], Meta(description="Why it is not exact.")]

    def closing_lines(self) -> list[str]:
        return ["Exact." if self.exact else f"Lower bound: {' '.join(self.caveats)}", *super().closing_lines()]


class Closing(TypedDict):
    """The fields of a `GraphAnswer`."""

    total: int
    next_offset: int | None
    notes: list[PlacedNote]
    basis: Basis
    exact: bool
    caveats: list[str]


class Asked(NamedTuple):
    revision: Revision
    graph: GraphView
    symbol: Symbol

    def closing(
        self, service: Service, request: Paged, total: int, caveats: list[str], shown: Iterable[Symbol]
    ) -> Closing:
        notes = placed_notes(service, self.revision, [*all_forms(self.graph, self.symbol), *shown])
        return Closing(
            total=total,
            next_offset=request.next_offset(total),
            notes=notes,
            basis=basis_of(self.revision),
            exact=not caveats,
            caveats=caveats,
        )


def ask_about(service: Service, where: Where, spelling: str) -> Asked:
    revision = service.locate(where)
    graph = revision.graph
    return Asked(revision, graph, standing_for(graph, graph.find(spelling, revision.folder)))


def chosen_files(revision: Revision, patterns: Sequence[str]) -> list[FileInfo]:
    files = files_under(revision.graph, [_from_root(pattern, revision.folder) for pattern in patterns])
    if patterns and not files:
        raise NotFound(f"No tracked file matches {' '.join(patterns)}.")
    return files


def brief(symbol: Symbol) -> SymbolBrief:
    return SymbolBrief(symbol.name, symbol.qualified, symbol.kind, symbol.path, symbol.line)


def site_of(user: Symbol, use: Use) -> Site:
    link = use.link
    place = user.name, link.path, link.line, link.column + 1
    way = link.source, DOUBT[use.via] == SURE, use.via, link.kind, use.depth
    return Site(*place, *way, brief(user), use.used.qualified, use.through.qualified if use.through else "")


def placed_notes(service: Service, revision: Revision, symbols: Sequence[Symbol]) -> list[PlacedNote]:
    """Each note once, on the first symbol that has it."""
    by_id = {symbol.id: symbol for symbol in symbols}
    notes = notes_on(service, revision, list(by_id.values()))
    placed: dict[object, PlacedNote] = {}
    for symbol in by_id.values() if notes else ():
        for note in notes.get(symbol.id, ()):
            placed.setdefault((note.id, note.state), PlacedNote(brief(symbol), note))
    return list(placed.values())


def _from_root(written: str, folder: str) -> str:
    """`./name` and `../name` start from the user's folder."""
    if written not in (".", "..") and not written.startswith(("./", "../")):
        return written
    path = posixpath.normpath(posixpath.join(folder, written))
    return "*" if path == "." else f"/{path}"
