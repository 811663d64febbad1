"""Who calls a symbol, what it calls, and how one gets to another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from ...core import ids, limits
from ...core.code import EdgeKind, Pass
from ...graph.queries import caveats
from ...graph.queries.calls import certain_calls, shortest_path, walk_calls
from ...graph.queries.gaps import Asked
from ...graph.queries.symbols import canonical, find_symbol
from ...graph.queries.uses import CALLING, DOUBT, GUESSED, SURE, count_by_via, uses_of
from ..context import RequestContext, basis_of
from ..quoting import count
from ..requests import Where
from .elsewhere.answers import CrossingAnswer
from .elsewhere.libraries import Libraries
from .elsewhere.locating import locate
from .elsewhere.users import Users
from .exactness import exactness
from .views import (
    Depth,
    GraphAnswer,
    Site,
    Spelling,
    SymbolBrief,
    SymbolRequest,
    ask_about,
    brief,
    callee_site,
    placed_notes,
    site_lines,
    site_of,
)


class CallsRequest(SymbolRequest, kw_only=True):
    depth: Depth = 1
    certain: Annotated[bool, Meta(description="Leave out uncertain calls.")] = False


class Callers(CrossingAnswer, kw_only=True):
    symbol: SymbolBrief
    callers: list[Site]

    def as_text(self) -> str:
        heading = f"{count(self.total, 'call')} of {self.symbol.as_text()}"
        return "\n".join([heading, *site_lines(self.callers), *self.closing_lines()])


class Callees(CrossingAnswer, kw_only=True):
    symbol: SymbolBrief
    callees: list[Site]

    def as_text(self) -> str:
        calls: dict[str, list[str]] = {}
        for site in self.callees:
            location = f" at {site.symbol.path}:{site.symbol.line}" if site.symbol else ""
            how = "" if site.certain else f" (uncertain: {site.via})"
            caller = f"{site.previous} " if site.depth > 1 else ""
            calls.setdefault(f"{site.qualified}{location}{how}, from {caller}line", []).append(str(site.line))
        lines = [f"{callee} {','.join(at)}" for callee, at in calls.items()]
        heading = f"{count(self.total, 'call')} in {self.symbol.as_text()}"
        return "\n".join([heading, *lines, *self.closing_lines()])


class PathRequest(Where, kw_only=True):
    start: Spelling
    end: Spelling
    depth: Depth = limits.QUERY_DEPTH


class CallPath(GraphAnswer, kw_only=True):
    start: SymbolBrief
    end: SymbolBrief
    steps: Annotated[list[Site], Meta(description="Each caller in turn, from `start`. Empty when none was found.")]

    def as_text(self) -> str:
        lines = [f"{step.qualified} at {step.path}:{step.line}{step.remark()}" for step in self.steps]
        heading = f"{'Path' if lines else 'No path'} from {self.start.qualified} to {self.end.as_text()}"
        return "\n".join([heading, *lines, *self.closing_lines()])


class ExportRequest(Where, kw_only=True):
    elsewhere: Annotated[bool, Meta(description="List the calls that end in other repositories instead.")] = False


class ExportedCall(Struct, gc=False, omit_defaults=True):
    caller_path: str
    line: int
    callee_name: str
    callee_path: str
    callee_line: int
    source: Pass
    caller_name: str
    kind: EdgeKind
    callee_repo: Annotated[str, Meta(description="The callee's repository, if that is another one.")] = ""


def callers(context: RequestContext, request: CallsRequest) -> Callers:
    """List who calls a function or constructs a class. Resolved by type, with uncertain calls marked, and notes."""
    question, notices, asked_in = locate(context, request, request.symbol)
    revision, graph, symbol = question
    uses, cut = uses_of(graph, symbol, CALLING, request.depth, request.page_end())
    reasons = caveats.doubtful_calls(count_by_via(uses)) + caveats.not_callable(symbol)
    if cut:
        reasons.append(caveats.CUT)
    on_the_way = (graph.origin(use.edge) for use in uses if use.depth < request.depth and DOUBT[use.via] < GUESSED)
    trust = question.exactness(request, Asked.CALLS, reasons, on_the_way)
    if request.certain:
        uses = [use for use in uses if DOUBT[use.via] == SURE]
    sites, fields = question.page_of(context, request, uses, trust)
    answer = Callers(symbol=brief(symbol), callers=sites, notices=notices, **fields)
    if users := Users.of(context, request, revision, asked_in):
        users.uses(request, symbol, CALLING, Asked.CALLS, request.depth, request.certain).add_to(answer, request)
    return answer


def callees(context: RequestContext, request: CallsRequest) -> Callees:
    """List what a symbol calls and constructs, within the repository and in its libraries."""
    question, notices, _ = locate(context, request, request.symbol)
    revision, graph, symbol = question
    calls, cut = walk_calls(graph, symbol, request.depth)
    callers = {symbol, *(call.callee for call in calls if call.callee and call.depth < request.depth)}
    reasons = caveats.doubtful_calls(call.via for call in calls) + caveats.unseen_callees(graph, callers)
    reasons += caveats.partly_read(graph, {caller.path for caller in callers})
    reasons += caveats.unexpanded_macros(graph, callers)
    if cut:
        reasons.append(caveats.CUT)
    trust = exactness(question.revision, reasons)
    if request.certain:
        calls = [call for call in calls if DOUBT[call.via] == SURE]
    page = request.page(calls)
    answer = Callees(
        symbol=brief(symbol),
        callees=[callee_site(graph, call) for call in page],
        **question.answer_fields(context, request, len(calls), trust, (call.callee for call in page if call.callee)),
        notices=notices,
    )
    libraries = Libraries(context, request, revision)
    libraries.callees(request, symbol, request.depth, request.certain).add_to(answer, request)
    return answer


def call_path(context: RequestContext, request: PathRequest) -> CallPath:
    """Find the shortest chain of calls from one symbol to another."""
    revision, graph, start = ask_about(context, request, request.start)
    end = canonical(graph, find_symbol(graph, request.end, revision.folder))
    uses, cut = shortest_path(graph, start, end, request.depth)
    users = [graph.origin(use.edge) for use in uses]
    if uses:
        reasons = caveats.doubtful_calls(use.via for use in uses)
    else:
        reasons = [caveats.CUT if cut else f"Only resolved calls were followed, for up to {request.depth} steps."]
    return CallPath(
        start=brief(start),
        end=brief(end),
        steps=[site_of(graph, user, use) for user, use in zip(users, uses, strict=True)],
        total=len(uses),
        next_offset=None,
        notes=placed_notes(context, revision, [start, *users, end]),
        basis=basis_of(revision),
        **exactness(revision, reasons, [] if uses else [end], Asked.CALLS),
    )


def export_calls(context: RequestContext, request: ExportRequest) -> Iterator[ExportedCall]:
    """List every call and construction that is certain, by path and line."""
    revision = context.revision(request)
    if request.elsewhere:
        calls = Libraries(context, request, revision).certain_calls()
    else:
        calls = ((path, edge, "", callee) for path, edge, callee in certain_calls(revision.graph))
    return (
        ExportedCall(path, e.line, to.name, to.path, to.line, e.source, ids.own_name(e.origin), e.kind, repository)
        for path, e, repository, to in calls
    )
