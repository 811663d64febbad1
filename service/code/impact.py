"""What may break if a symbol changes, or because of a range of commits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.model import State
from ...core import limits
from ...core.code import SymbolKind
from ...core.errors import InvalidInput, NotFound
from ...graph.queries import caveats
from ...graph.queries.impact import (
    Affected,
    ChangeKind,
    SymbolChange,
    changed_symbols,
    impact_of_changes,
    impact_of_symbol,
    is_test,
)
from ...graph.queries.symbols import all_forms
from ...graph.queries.uses import DOUBT, GUESSED
from ..context import RequestContext, basis_of
from ..documents.passages import Paragraph, paragraph_lines, paragraphs_on
from ..notes.views import notes_in
from ..requests import text_field
from ..staleness.ancestry import merge_base
from .exactness import exactness
from .resolving import Revision
from .views import (
    Depth,
    GraphAnswer,
    Limit,
    Paged,
    PlacedNote,
    Site,
    Spelling,
    SymbolBrief,
    ask_about,
    brief,
    placed_notes,
    site_lines,
    site_of,
)


class ImpactRequest(Paged, kw_only=True):
    symbol: Spelling = ""
    diff: Annotated[str, text_field("In place of symbol: A..B, A...B, or A for the edits since A.")] = ""
    depth: Depth = limits.QUERY_DEPTH
    limit: Limit = 50


class Changed(Struct):
    symbol: SymbolBrief
    change: ChangeKind


class ImpactAnswer(GraphAnswer, kw_only=True):
    """`changed`, `affected`, `tests` and `notes` are paged side by side, and `total` is that of the longest."""

    symbol: SymbolBrief | None
    changed: Annotated[list[Changed], Meta(description="What the diff touches.")]
    affected: Annotated[list[Site], Meta(description="Each user once, nearest first, apart from tests.")]
    tests: list[Site]
    totals: Annotated[dict[str, int], Meta(description="The full length of each list.")]
    documents: Annotated[list[Paragraph], Meta(description="Paragraphs that speak of what changes, wrong ones first.")]
    more_documents: Annotated[int, Meta(description="How many more there are. A `limit` of 0 lists all.")]
    notices: list[str]

    def as_text(self) -> str:
        lines = [f"Impact of {self.symbol.as_text()}"] if self.symbol else [f"Changed ({self.totals['changed']}):"]
        lines += [f"{changed.change} {changed.symbol.as_text()}" for changed in self.changed]
        lines += [f"Affected ({self.totals['affected']}):", *site_lines(self.affected)]
        lines += [f"Tests ({self.totals['tests']}):", *site_lines(self.tests)]
        return "\n".join(lines + paragraph_lines(self.documents, self.more_documents) + self.closing_lines())


def impact(context: RequestContext, request: ImpactRequest) -> ImpactAnswer:
    """List what a change to a symbol, or a diff, may break: users by distance, the tests that reach it, and notes."""
    if bool(request.symbol) == bool(request.diff):
        hint = "For example: impact Cache.evict, or impact --diff main..HEAD."
        raise InvalidInput("Give either a symbol or a diff.", hint)
    symbol, notes = None, []
    changes: list[SymbolChange] = []
    if request.symbol:
        revision, graph, symbol = ask_about(context, request, request.symbol)
        roots, (affected, cut) = impact_of_symbol(graph, symbol, request.depth)
        spoken_of = [(graph, symbol)]
    else:
        before, revision = _both_ends(context, request)
        graph = revision.graph
        changes = changed_symbols(revision.objects, before.graph, graph)
        affected, cut = impact_of_changes(before.graph, graph, changes, request.depth)
        roots = [change.symbol for change in changes if change.kind is not ChangeKind.REMOVED]
        notes = _stranded_notes(context, revision, changes)
        # An edit to a file's top level says nothing of the paragraphs that name the file.
        spoken_of = [(graph, root) for root in roots if root.kind is not SymbolKind.FILE]
        spoken_of += [(before.graph, change.symbol) for change in changes if change.kind is ChangeKind.REMOVED]
    reached = [user.symbol for user in affected if DOUBT[user.use.via] < GUESSED]
    forms = [form for root in roots for form in all_forms(graph, root)]
    notes += placed_notes(context, revision, [*forms, *(user.symbol for user in affected)])
    reasons = caveats.doubtful_calls(user.use.via for user in affected)
    if cut:
        reasons.append(caveats.CUT)
    if any(user.use.depth == request.depth for user in affected):
        reasons.append(f"Uses were followed to a distance of {request.depth}, and no further.")
    tests = [user for user in affected if is_test(graph, user.symbol)]
    users = [user for user in affected if not is_test(graph, user.symbol)]
    totals = {"changed": len(changes), "affected": len(users), "tests": len(tests), "notes": len(notes)}
    return ImpactAnswer(
        symbol=brief(symbol) if symbol else None,
        changed=[Changed(brief(change.symbol), change.kind) for change in request.page(changes)],
        affected=_sites(request.page(users)),
        tests=_sites(request.page(tests)),
        totals=totals,
        total=max(totals.values()),
        next_offset=request.next_offset(max(totals.values())),
        notes=list(request.page(notes)),
        basis=basis_of(revision),
        **exactness(revision, reasons, roots, on_the_way=reached, everything=not request.limit),
        **paragraphs_on(context.home, revision, spoken_of, everything=not request.limit),
    )


def _both_ends(context: RequestContext, request: ImpactRequest) -> tuple[Revision, Revision]:
    """Return the graphs at both ends of the range, which means what it means to `git diff`."""
    first, dots, last = request.diff.partition("..." if "..." in request.diff else "..")
    resolved = context.resolve(request)
    start = resolved.commit(first) if first else resolved.head
    end = resolved.commit(last) if last else resolved.head
    if dots == "..." and not (start := merge_base(resolved.objects, start, end) or ""):
        raise NotFound(f"The two ends of {request.diff!r} have no commit in common.")
    current = context.indexed(resolved) if dots else context.revision(request)
    return (
        current if start == current.commit else context.revision_at(resolved, start),
        current if end == current.head else context.revision_at(resolved, end),
    )


def _stranded_notes(context: RequestContext, revision: Revision, changes: Sequence[SymbolChange]) -> list[PlacedNote]:
    """Return the notes on removed symbols that could not follow their code anywhere."""
    gone = [change.symbol for change in changes if change.kind is ChangeKind.REMOVED]
    removed = {
        symbol.path if symbol.id == symbol.path else f"{symbol.path}:{symbol.qualified}": symbol for symbol in gone
    }
    notes = notes_in(context, revision, {symbol.path for symbol in gone})
    lost = [note for note in notes if note.on in removed and note.state in (State.GONE, State.UNSURE)]
    return [PlacedNote(brief(removed[note.on]), note) for note in lost]


def _sites(affected: Sequence[Affected]) -> list[Site]:
    sites = [site_of(user.symbol, user.use) for user in affected]
    for site, user in zip(sites, affected, strict=True):
        site.line = user.line
    return sites
