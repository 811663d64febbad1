"""What a symbol contains, and what overrides or extends it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...core.code import TYPE_KINDS, EdgeKind, Symbol
from ..store.view import GraphView
from .symbols import all_forms, canonical, definitions_of, listing_order

_BELOW = (EdgeKind.INHERITS, EdgeKind.OVERRIDES)


class Descendant(NamedTuple):
    symbol: Symbol
    kind: EdgeKind
    of: Symbol
    depth: int


def members(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """Return everything written inside a symbol, at any depth. A declaration is given by its only definition."""
    inside = {symbol.id, ""} if symbol.id == symbol.path else {symbol.id}
    # Some languages write a type's methods beside the type.
    prefixes = (f"{symbol.qualified}.", f"{symbol.qualified}::") if symbol.kind in TYPE_KINDS else ()
    found = []
    for other in sorted(view.symbols(symbol.path), key=lambda other: len(other.qualified)):
        if (other.parent in inside or other.qualified.startswith(prefixes)) and other.id != symbol.path:
            inside.add(other.id)
            found.append(other)
    defined = definitions_of(view, found)
    only = {member_id: bodies[0] for member_id, bodies in defined.items() if len(bodies) == 1}
    return list(dict.fromkeys(only.get(member.id) or member for member in found))


def descendants(view: GraphView, root: Symbol) -> list[Descendant]:
    """Return the subtypes of a type or the overrides of a method, nearest first."""
    found: dict[str, Descendant] = {}
    level, depth = [root], 0
    while level:
        depth += 1
        targets = {form.id: symbol for symbol in level for form in all_forms(view, symbol)}
        edges = [edge for edge in view.edges_to(targets) if edge.kind in _BELOW]
        level = []
        for edge in sorted(edges, key=lambda edge: (edge.path, edge.line, edge.target, edge.origin)):
            below = canonical(view, view.origin(edge))
            if below.id not in found and below != root:
                found[below.id] = Descendant(below, edge.kind, targets[edge.target], depth)
                level.append(below)
    return list(found.values())


def ancestors(view: GraphView, types: Iterable[Symbol]) -> dict[str, Symbol]:
    """Return all that the types inherit from, by id."""
    found: dict[str, Symbol] = {}
    waiting = list(types)
    for cls in waiting:
        for edge in view.edges_from(cls):
            if edge.kind is EdgeKind.INHERITS and edge.target not in found and (base := view.symbol(edge.target)):
                found[base.id] = base
                waiting.append(base)
    return found


def implementations(view: GraphView, symbol: Symbol) -> list[Descendant]:
    """Return the bodies of a declaration and then its descendants, in the order for listing."""
    bodies = [body for body in definitions_of(view, [symbol]).get(symbol.id, ()) if not body.declaration]
    found = [*(Descendant(body, EdgeKind.DEFINES, symbol, 0) for body in bodies), *descendants(view, symbol)]
    return sorted(found, key=lambda below: (below.depth, listing_order(view, below.symbol)))
