"""Walks along calls forwards: what a symbol calls, how it gets to another, and every certain call of a commit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

from ...core import ids, limits
from ...core.code import TYPE_KINDS, Edge, EdgeKind, Symbol, SymbolKind
from ..store.view import GraphView
from .hierarchy import descendants, members
from .symbols import canonical, definitions_of, listing_order
from .uses import (
    CALLING,
    DOUBT,
    GUESSED,
    POINTER_KINDS,
    POSSIBLE,
    SURE,
    Use,
    Via,
    answers_to_name,
    family_of,
    walk_uses,
)

_CACHED_CALLEES = 50_000


class OutgoingCall(NamedTuple):
    """A call site with one of its callees, at some depth of a walk."""

    edge: Edge
    caller: Symbol
    callee: Symbol | None
    """The callee, or None if only its name is known and several symbols have that name."""
    via: Via
    through: Symbol | None
    depth: int


def walk_calls(view: GraphView, root: Symbol, depth: int, doubt: int = GUESSED) -> tuple[list[OutgoingCall], bool]:
    """Return the calls of `root` to `depth`, sure ones first, and whether the walk stopped at `limits.WALK_EDGES`."""
    reach = cache(partial(_reach, view))
    level = dict.fromkeys(_bodies(view, root), Via.DIRECT)
    seen = {symbol.id for symbol in level}
    found: list[OutgoingCall] = []
    for distance in range(1, depth + 1):
        first = len(found)
        for caller, weakest in level.items():
            if len(found) > limits.WALK_EDGES:
                return _in_order(view, found), True
            family = family_of(view, caller.path)
            for edge in view.edges_from(caller):
                for callee, via, through in reach(edge.target, edge.pinned, family) if edge.kind in CALLING else ():
                    via = max(via, weakest, Via.DIRECT if edge.certain else Via.TIE, key=DOUBT.__getitem__)
                    if DOUBT[via] <= doubt:
                        found.append(OutgoingCall(edge, caller, callee, via, through, distance))
        level = {}
        for call in _in_order(view, found[first:]):
            if call.callee and DOUBT[call.via] < GUESSED and call.callee.id not in seen:
                seen.add(call.callee.id)
                level[call.callee] = call.via if call.via is Via.BASE else Via.DIRECT
    return _in_order(view, found), False


def shortest_path(view: GraphView, start: Symbol, end: Symbol, depth: int) -> tuple[list[Use], bool]:
    """Return the calls from `start` to `end`, and whether the search was cut. Sure calls win over a shorter chain."""
    starts = {symbol.id for symbol in _bodies(view, start)}
    ends = [end, *members(view, end)] if end.kind in TYPE_KINDS or end.kind is SymbolKind.FILE else [end]
    cut = False
    for doubt in (SURE, POSSIBLE):
        uses, cut = walk_uses(view, ends, CALLING, depth, doubt, until=starts)
        onward: dict[str, Use] = {}
        for use in sorted(uses, key=lambda use: use.depth):
            onward.setdefault(view.origin(use.edge).id, use)
        if step := next((use for user, use in onward.items() if user in starts), None):
            steps = [step]
            while steps[-1].depth > 1:
                steps.append(onward[steps[-1].used.id])
            return steps, False
    return [], cut


def certain_calls(view: GraphView) -> Iterator[tuple[str, Edge, Symbol]]:
    """Yield the path, edge and callee of every certain call. A construction counts once, as a call of the class."""
    return calls_in(view, (path for path, file in view.files.items() if file.edges))


def calls_in(view: GraphView, paths: Iterable[str]) -> Iterator[tuple[str, Edge, Symbol]]:
    """Yield what `certain_calls` does, for some files."""

    @lru_cache(_CACHED_CALLEES)
    def callee_of(target: str) -> Symbol | None:
        symbol = view.symbol(target)
        return canonical(view, symbol) if symbol and symbol.kind not in POINTER_KINDS else None

    for path in paths:
        edges = view.edges(path)
        constructions = {
            (edge.line, edge.column) for edge in edges if edge.kind is EdgeKind.CONSTRUCTS and edge.certain
        }
        listed = set()
        for edge in edges:
            if edge.kind is EdgeKind.CALLS and (edge.line, edge.column) in constructions:
                continue
            if edge.certain and edge.kind in CALLING and (callee := callee_of(edge.target)):
                site = edge.line, edge.column, edge.kind, callee.id
                if site not in listed:
                    listed.add(site)
                    yield path, edge, callee


def _bodies(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """Return the symbols in which the calls of `symbol` are written."""
    if symbol.kind in TYPE_KINDS or symbol.kind is SymbolKind.FILE:
        return [symbol, *members(view, symbol)]
    return [symbol, *definitions_of(view, [symbol]).get(symbol.id, ())]


def _reach(view: GraphView, target: str, pinned: bool, family: str) -> list[tuple[Symbol | None, Via, Symbol | None]]:
    """Return each callee that a call of `target` can reach, with how and through which symbol."""
    if (name := ids.open_call_name(target)) is not None:
        named = view.named(name, lambda path, _: family_of(view, path) == family)
        fitting = {canonical(view, symbol) for symbol in named if answers_to_name(view, symbol)}
        return [(fitting.pop() if len(fitting) == 1 else None, Via.NAME, None)] if fitting else []
    if (symbol := view.symbol(target)) is None:
        return []
    bodies = definitions_of(view, [symbol]).get(target, ())
    found: list[tuple[Symbol | None, Via, Symbol | None]] = [] if len(bodies) == 1 else [(symbol, Via.DIRECT, None)]
    found += [(body, Via.DECLARATION if len(bodies) == 1 else Via.TIE, symbol) for body in bodies]
    if symbol.kind in POINTER_KINDS or (symbol.kind is SymbolKind.METHOD and not pinned):
        found += [(below.symbol, Via.BASE, symbol) for below in descendants(view, symbol)]
    return found


def _in_order(view: GraphView, calls: list[OutgoingCall]) -> list[OutgoingCall]:
    """Sort calls for listing, and keep only the surest route from a site to each callee."""

    def order(call: OutgoingCall) -> tuple[object, ...]:
        position = listing_order(view, call.callee) if call.callee else (False,)
        last = position[0] or call.caller.path in view.listed_last
        return DOUBT[call.via], call.depth, last, call.caller.path, call.edge.line, call.edge.column, position

    best: dict[object, OutgoingCall] = {}
    for call in sorted(calls, key=order):
        best.setdefault((call.caller.id, call.edge.line, call.edge.column, call.callee), call)
    return list(best.values())
