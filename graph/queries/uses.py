"""Follows edges backwards: the uses of a symbol, the uses of its users, and so on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, EdgeKind, Symbol, SymbolKind
from ..store.records import IncomingEdge
from ..store.view import GraphView
from .symbols import all_forms, canonical, declarations_of, definitions_of

CALLING = frozenset({EdgeKind.CALLS, EdgeKind.CONSTRUCTS})
ANY_USE = frozenset(EdgeKind) - {EdgeKind.DEFINES}
RUNNING = ANY_USE - {EdgeKind.IMPORTS, EdgeKind.OVERRIDES}
"""To import a function or to override it is not to run it, so such a use does not lead on to what that one uses."""

_SYMBOLS_AT_ONCE = 2_000
_DISPATCHED = (EdgeKind.CALLS, EdgeKind.REFERENCES)
# Languages that can call each other directly.
FAMILIES = {"cpp": "c", "tsx": "javascript", "typescript": "javascript", "kotlin": "java", "scala": "java"}
# In these, a call on a receiver of unknown type reaches a method, not a free function.
_RECEIVER_MEANS_METHOD = frozenset({"go", "python", "rust"})


class Via(StrEnum):
    """How a use reaches a symbol."""

    DIRECT = "direct"
    DECLARATION = "declaration"
    BASE = "base"
    """It names a method that the symbol overrides, so it gets there only for some receivers."""
    TIE = "tie"
    """Several overloads or definitions fit."""
    NAME = "name"
    """Only the name matches: the receiver's type is not known."""


SURE, POSSIBLE, GUESSED = range(3)
DOUBT = {Via.DIRECT: SURE, Via.DECLARATION: SURE, Via.BASE: POSSIBLE, Via.TIE: GUESSED, Via.NAME: GUESSED}


class Use(Struct, gc=False):
    edge: IncomingEdge
    used: Symbol
    via: Via
    """Of the weakest step between here and the root of the walk."""
    through: Symbol | None
    """The declaration or the base method that the link ends at, in place of `used`."""
    depth: int


class UseWalk(NamedTuple):
    uses: list[Use]
    """Sure ones first, then by depth and place."""
    cut: bool
    """It stopped at `limits.WALK_EDGES`."""


class _Route(NamedTuple):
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
    """Keeps uses up to `doubt`, never goes on from a guess, and ends with the level that reaches an id of `until`."""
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
    """Like `walk_uses`. With `first`, later direct uses may be left out, but `count_by_via` still counts them."""
    if depth > 1 or not first:
        return walk_uses(view, [symbol], kinds, depth)

    def direct(key: object) -> list[Use]:
        return _in_order(view, _uses(view, {canonical(view, symbol): Via.DIRECT}, kinds, 1, GUESSED, first))

    return UseWalk(list(view.answers.get((symbol.id, kinds, first), direct)), False)


def count_by_via(uses: Iterable[Use]) -> Counter[Via]:
    ways: Counter[Via] = Counter()
    for use in uses:
        ways[use.via] += use.edge.copies
    return ways


def family_of(view: GraphView, path: str) -> str:
    file = view.file(path)
    return FAMILIES.get(file.language, file.language) if file else ""


def answers_to_name(view: GraphView, symbol: Symbol) -> bool:
    """Whether a call that is known by its name alone could reach it."""
    if symbol.kind is SymbolKind.METHOD:
        return True
    return symbol.kind in CALLABLE_KINDS and family_of(view, symbol.path) not in _RECEIVER_MEANS_METHOD


def _uses(
    view: GraphView, level: Mapping[Symbol, Via], kinds: Collection[EdgeKind], depth: int, doubt: int, first: int = 0
) -> list[Use]:
    entrances: defaultdict[str, list[_Route]] = defaultdict(list)
    for symbol in level:
        for target, entrance in _routes(view, symbol):
            # Far from the root, guesses by name would drown everything else.
            if DOUBT[entrance.via] <= doubt and (depth == 1 or entrance.via is not Via.NAME):
                entrances[target].append(entrance)
    doubtful = {symbol.id for symbol, via in level.items() if via is Via.BASE}
    direct, base, tie, name = Via.DIRECT, Via.BASE, Via.TIE, Via.NAME
    best: dict[tuple[str, int, int, EdgeKind, str], Use] = {}
    for link in view.first_edges_to(entrances, first) if first else view.edges_to(entrances):
        if link.kind not in kinds:
            continue
        for used, via, through in entrances[link.target]:
            if via is not direct:
                if via is base and (link.pinned or link.kind not in _DISPATCHED):
                    continue
                if via is name and family_of(view, link.path) != family_of(view, used.path):
                    continue
            if not link.certain and via is not name:
                if doubt < GUESSED:
                    continue
                via = tie
            elif doubtful and used.id in doubtful and DOUBT[via] == SURE:
                via = base
            use = Use(link, used, via, through, depth)
            site = link.path, link.line, link.column, link.kind, used.id
            if (rival := best.setdefault(site, use)) is not use and _weakness(use) < _weakness(rival):
                best[site] = use
    return list(best.values())


def _routes(view: GraphView, symbol: Symbol) -> Iterator[tuple[str, _Route]]:
    """Each id that an edge may end at and still reach the symbol."""
    yield symbol.id, _Route(symbol, Via.DIRECT)
    declarations = declarations_of(view, symbol)
    definitions = definitions_of(view, [symbol, *declarations])
    for definition in definitions.get(symbol.id, ()):
        yield definition.id, _Route(symbol, Via.DIRECT)
    for declaration in declarations:
        is_only = len(definitions.get(declaration.id, ())) < 2
        yield declaration.id, _Route(symbol, Via.DECLARATION if is_only else Via.TIE, declaration)
    if symbol.kind is SymbolKind.METHOD:
        for above in overridden(view, symbol):
            yield above.id, _Route(symbol, Via.BASE, above)
    if answers_to_name(view, symbol):
        yield ids.open_call(symbol.name), _Route(symbol, Via.NAME)


def _weakness(use: Use) -> tuple[int, bool, str]:
    return DOUBT[use.via], use.through is not None, use.edge.target


def _in_order(view: GraphView, uses: list[Use]) -> list[Use]:
    last = view.listed_last

    def order(use: Use) -> tuple[object, ...]:
        link = use.edge
        return DOUBT[use.via], use.depth, link.path in last, link.path, link.line, link.column, link.kind, use.used.id

    return sorted(uses, key=order)


def overridden(view: GraphView, method: Symbol) -> list[Symbol]:
    """Every method above it, nearest first, each with its declarations."""
    found = dict.fromkeys(all_forms(view, method))
    waiting, own = list(found), len(found)
    for below in waiting:
        for edge in view.edges_from(below):
            if edge.kind is EdgeKind.OVERRIDES and (above := view.symbol(edge.target)):
                new = dict.fromkeys(form for form in all_forms(view, above) if form not in found)
                found |= new
                waiting += new
    return waiting[own:]
