"""Walks along edges backwards: the uses of a symbol, the uses of its users, and so on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, EdgeKind, Symbol, SymbolKind
from ...indexer.languages import all_languages
from ..store.view import GraphView, IncomingEdge
from .symbols import all_forms, canonical, declarations_of, definitions_of

CALLING = frozenset({EdgeKind.CALLS, EdgeKind.CONSTRUCTS})
ANY_USE = frozenset(EdgeKind) - {EdgeKind.DEFINES}
RUNNING = ANY_USE - {EdgeKind.IMPORTS, EdgeKind.OVERRIDES}
"""The uses that a walk follows after its first step. Importing or overriding a function does not run it."""
POINTER_KINDS = frozenset({SymbolKind.FIELD, SymbolKind.CONSTANT})
"""The kinds of symbol that can hold a function pointer. The functions that are stored in one override it."""

_SYMBOLS_AT_ONCE = 2_000
_DISPATCHED = (EdgeKind.CALLS, EdgeKind.REFERENCES)


class Via(StrEnum):
    """How a use reaches a symbol."""

    DIRECT = "direct"
    DECLARATION = "declaration"
    BASE = "base"
    """The use names a method that the symbol overrides, or a function pointer that may hold the symbol."""
    TIE = "tie"
    """Several overloads or definitions fit."""
    NAME = "name"
    """Only the name matches: the receiver's type is not known."""
    IMPLICIT = "implicit"
    """No use is written. The language or a framework may make one, as of a special method whose class is in use."""


SURE, POSSIBLE, GUESSED = range(3)
DOUBT = {
    Via.DIRECT: SURE,
    Via.DECLARATION: SURE,
    Via.BASE: POSSIBLE,
    Via.TIE: GUESSED,
    Via.NAME: GUESSED,
    Via.IMPLICIT: GUESSED,
}


class Use(Struct, gc=False):
    """A site that uses a symbol, at some depth of a walk."""

    edge: IncomingEdge
    used: Symbol
    via: Via
    """The least certain step between here and the root of the walk."""
    through: Symbol | None
    """The declaration or the base method that the edge ends at, in place of `used`."""
    depth: int


class UseWalk(NamedTuple):
    uses: list[Use]
    """The uses, sure ones first, then by depth and position."""
    cut: bool
    """Whether the walk stopped at `limits.WALK_EDGES`."""


class _Route(NamedTuple):
    """A way in which an edge to some id reaches the symbol `used`."""

    used: Symbol
    via: Via
    through: Symbol | None = None


def walk_uses(
    view: GraphView,
    roots: Sequence[Symbol],
    kinds: frozenset[EdgeKind],
    depth: int = 1,
    doubt: int = GUESSED,
    until: Collection[str] = (),
) -> UseWalk:
    """Find the uses of `roots`, their users' uses, and so on for `depth` steps.

    Keep the uses that are no more doubtful than `doubt`, never go on from a guess, and stop after the level that
    reaches an id in `until`.
    """
    level = dict.fromkeys((canonical(view, root) for root in roots), Via.DIRECT)
    seen = {symbol.id for symbol in level}
    found: list[Use] = []
    for distance in range(1, depth + 1):
        first, symbols = len(found), list(level)
        for start in range(0, len(symbols), _SYMBOLS_AT_ONCE):
            if len(found) > limits.WALK_EDGES:
                return UseWalk(_in_order(view, found), True)
            batch = {symbol: level[symbol] for symbol in symbols[start : start + _SYMBOLS_AT_ONCE]}
            found += _uses(view, batch, kinds if distance == 1 else kinds & RUNNING, distance, doubt)
        if distance == depth or (until and any(view.origin(use.edge).id in until for use in found[first:])):
            break
        level = {}
        for use in _in_order(view, found[first:]):
            if DOUBT[use.via] < GUESSED and (user := view.origin(use.edge)).id not in seen:
                seen.add(user.id)
                # Importing a file does not use what its top-level code uses.
                if user.kind is not SymbolKind.FILE:
                    level[user] = use.via if use.via is Via.BASE else Via.DIRECT
    return UseWalk(_in_order(view, found), False)


def uses_of(view: GraphView, symbol: Symbol, kinds: frozenset[EdgeKind], depth: int = 1, first: int = 0) -> UseWalk:
    """Find the uses of one symbol. If `first` is given, later direct uses may be left out, and are only counted."""
    if depth > 1:
        return walk_uses(view, [symbol], kinds, depth)

    def direct(key: object) -> list[Use]:
        return _in_order(view, _uses(view, {canonical(view, symbol): Via.DIRECT}, kinds, 1, GUESSED, first))

    return UseWalk(list(view.answers.get((symbol.id, kinds, first), direct)), False)


def count_by_via(uses: Iterable[Use]) -> Counter[Via]:
    """Count the sites that reach a symbol in each way, including those that `uses_of` left out."""
    counts: Counter[Via] = Counter()
    for use in uses:
        counts[use.via] += use.edge.copies
    return counts


@cache
def family_of_language(name: str) -> str:
    """Return the name that a language shares with the languages that it can call directly."""
    language = all_languages().get(name)
    return (language and language.family) or name


def family_of(view: GraphView, path: str) -> str:
    """Return the language family of a file."""
    file = view.file(path)
    return family_of_language(file.language) if file else ""


def answers_to_name(view: GraphView, symbol: Symbol) -> bool:
    """Return whether a call that is known by its name alone could reach the symbol."""
    if symbol.kind is SymbolKind.METHOD:
        return True
    language = all_languages().get(file.language) if (file := view.file(symbol.path)) else None
    return symbol.kind in CALLABLE_KINDS and not (language and language.receiver_means_method)


def _uses(
    view: GraphView, level: Mapping[Symbol, Via], kinds: Collection[EdgeKind], depth: int, doubt: int, first: int = 0
) -> list[Use]:
    """Return the direct uses of one level's symbols, each site once for a symbol, by its surest route."""
    routes: defaultdict[str, list[_Route]] = defaultdict(list)
    for symbol in level:
        for target, route in _routes(view, symbol):
            # Far from the root, guesses by name would drown everything else.
            if DOUBT[route.via] <= doubt and (depth == 1 or route.via is not Via.NAME):
                routes[target].append(route)
    doubtful = {symbol.id for symbol, via in level.items() if via is Via.BASE}
    direct, base, tie, name = Via.DIRECT, Via.BASE, Via.TIE, Via.NAME
    best: dict[tuple[str, int, int, EdgeKind, str], Use] = {}
    for edge in view.first_edges_to(routes, first, kinds) if first else view.edges_to(routes):
        if edge.kind not in kinds:
            continue
        for used, via, through in routes[edge.target]:
            if via is not direct:
                if via is base and (edge.pinned or edge.kind not in _DISPATCHED):
                    continue
                # A reference to a field that holds the function may only store another one there.
                is_pointer = through and through.kind in POINTER_KINDS and used.kind in CALLABLE_KINDS
                if is_pointer and edge.kind is not EdgeKind.CALLS:
                    continue
                if via is name and family_of(view, edge.path) != family_of(view, used.path):
                    continue
            if not edge.certain and via is not name:
                if doubt < GUESSED:
                    continue
                via = tie
            elif doubtful and used.id in doubtful and DOUBT[via] == SURE:
                via = base
            use = Use(edge, used, via, through, depth)
            site = edge.path, edge.line, edge.column, edge.kind, used.id
            if (rival := best.setdefault(site, use)) is not use and _weakness(use) < _weakness(rival):
                best[site] = use
    return list(best.values())


def _routes(view: GraphView, symbol: Symbol) -> Iterator[tuple[str, _Route]]:
    """Yield each id at which an edge may end and still reach the symbol, with the route from there."""
    yield symbol.id, _Route(symbol, Via.DIRECT)
    declarations = declarations_of(view, symbol)
    definitions = definitions_of(view, [symbol, *declarations])
    for definition in definitions.get(symbol.id, ()):
        yield definition.id, _Route(symbol, Via.DIRECT)
    for declaration in declarations:
        is_only = len(definitions.get(declaration.id, ())) < 2
        yield declaration.id, _Route(symbol, Via.DECLARATION if is_only else Via.TIE, declaration)
    if symbol.kind in CALLABLE_KINDS or symbol.kind is SymbolKind.FIELD:
        for above in overridden(view, symbol):
            yield above.id, _Route(symbol, Via.BASE, above)
    if answers_to_name(view, symbol):
        yield ids.open_call(symbol.name), _Route(symbol, Via.NAME)


def _weakness(use: Use) -> tuple[int, bool, str]:
    return DOUBT[use.via], use.through is not None, use.edge.target


def _in_order(view: GraphView, uses: list[Use]) -> list[Use]:
    last = view.listed_last

    def order(use: Use) -> tuple[object, ...]:
        edge = use.edge
        return DOUBT[use.via], use.depth, edge.path in last, edge.path, edge.line, edge.column, edge.kind, use.used.id

    return sorted(uses, key=order)


def overridden(view: GraphView, method: Symbol) -> list[Symbol]:
    """Return the methods that a method overrides, nearest first, each with its declarations."""
    found = dict.fromkeys(all_forms(view, method))
    waiting, own = list(found), len(found)
    for below in waiting:
        for edge in view.edges_from(below):
            if edge.kind is EdgeKind.OVERRIDES and (above := view.symbol(edge.target)):
                new = dict.fromkeys(form for form in all_forms(view, above) if form not in found)
                found |= new
                waiting += new
    return waiting[own:]
