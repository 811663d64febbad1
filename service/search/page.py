"""Fits the passages that a search found, and their notes, into a budget of tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct, structs

from ...core.code import FileRole, Symbol, SymbolKind
from ...graph.queries.text import lines_of
from ...graph.store.view import innermost_first
from ...search.excerpts import excerpt_of, size_of
from ...search.passages import Passage
from ..code.revisions import Revision
from ..code.views import PlacedNote, SymbolBrief, brief
from ..context import RequestContext
from ..notes.views import notes_on
from ..quoting import BYTES_PER_TOKEN

if TYPE_CHECKING:
    from ...search.ranking import Hit

# In bytes. A result that would get less room for its code waits for the next page.
_LEAST_CODE = 250
_CLOSING_LINES = 200
_SHORTEST_NOTE = 100
# A class's own passage ends at its first method, and `class Till:` alone tells nothing.
_FEWEST_LINES = 8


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


def fill_page(
    context: RequestContext, revision: Revision, hits: Sequence[Hit], words: Sequence[str], tokens: int
) -> Iterator[tuple[FoundCode, list[PlacedNote]]]:
    """Better results get more room, and what one leaves goes to the next. The first is always shown."""
    room = tokens * BYTES_PER_TOKEN - _CLOSING_LINES
    hits, graph = hits[: room // _LEAST_CODE], revision.graph
    files = {path: file for path in (hit.path for hit in hits) if (file := graph.file(path))}
    lines = dict(lines_of(revision.objects, list(files.values())))
    around = [_symbols_at(graph.symbols(hit.path), hit.passage) for hit in hits]
    notes = notes_on(context, revision, [symbol for symbols in around for symbol in symbols])
    shown: set[str] = set()
    for number, (hit, symbols) in enumerate(zip(hits, around, strict=True)):
        owner = next((one for one in symbols if one.line == hit.passage.line and one.kind is not SymbolKind.FILE), None)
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
        room -= size_of(result.as_text()) + 1 + sum(size_of(one.as_text()) for one in placed)
        if number and room < _LEAST_CODE:
            return
        share = max(3 * room // (2 * (len(hits) - number) + 1), min(room, _LEAST_CODE), _LEAST_CODE // 8)
        result.line, result.end_line, result.code = excerpt_of(lines[hit.path], passage, words, share)
        result.cut = (result.line, result.end_line) != (passage.start_line, passage.end_line)
        room -= size_of(result.code)
        shown.update(one.note.id for one in placed)
        yield result, placed


def _symbols_at(symbols: Sequence[Symbol], passage: Passage) -> list[Symbol]:
    """Its own, and those that share a line with it, innermost first."""
    start, end = passage.start_line, passage.end_line
    touched = (one for one in symbols if one.line == passage.line or (one.start_line <= end and start <= one.end_line))
    return sorted(touched, key=innermost_first)


def _lengthened(passage: Passage, owner: Symbol) -> Passage:
    reach = min(owner.end_line, owner.line + _FEWEST_LINES - 1)
    return structs.replace(passage, end_line=reach) if owner.line <= passage.end_line < reach else passage


def _fitting(notes: Sequence[PlacedNote], room: int) -> Iterator[PlacedNote]:
    """Long ones are shortened before any is left out."""
    for number, placed in enumerate(notes):
        longest = max(room // (2 * (len(notes) - number)), _SHORTEST_NOTE)
        if len(text := placed.note.text.encode(errors="replace")) > longest:
            placed.note = structs.replace(placed.note, text=text[:longest].decode(errors="ignore") + "…")
        if (room := room - size_of(placed.as_text())) < 0:
            return
        yield placed
