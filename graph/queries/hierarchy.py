"""What a symbol contains, what it overrides, and what overrides or extends it."""

from __future__ import annotations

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
    """Everything written inside it, at any depth. A member that is defined elsewhere is given by its definition."""
    inside = {symbol.id, ""} if symbol.id == symbol.path else {symbol.id}
    # Go and Rust write a type's methods beside it.
    prefixes = (f"{symbol.qualified}.", f"{symbol.qualified}::") if symbol.kind in TYPE_KINDS else ()
    found = []
    for other in sorted(view.symbols(symbol.path), key=lambda one: len(one.qualified)):
        if (other.parent in inside or other.qualified.startswith(prefixes)) and other.id != symbol.path:
            inside.add(other.id)
            found.append(other)
    defined = definitions_of(view, found)
    return list(dict.fromkeys(bodies[0] if len(bodies := defined.get(one.id, [])) == 1 else one for one in found))


def descendants(view: GraphView, root: Symbol) -> list[Descendant]:
    """The subtypes of a type or the overrides of a method, nearest first."""
    found: dict[str, Descendant] = {}
    level, depth = [root], 0
    while level:
        depth += 1
        targets = {form.id: symbol for symbol in level for form in all_forms(view, symbol)}
        links = [link for link in view.edges_to(targets) if link.kind in _BELOW]
        level = []
        for link in sorted(links, key=lambda link: (link.path, link.line, link.target, link.origin)):
            below = canonical(view, view.origin(link))
            if below.id not in found and below != root:
                found[below.id] = Descendant(below, link.kind, targets[link.target], depth)
                level.append(below)
    return list(found.values())


def implementations(view: GraphView, symbol: Symbol) -> list[Descendant]:
    """The bodies of a declaration, then the descendants, in the order for listing."""
    bodies = [body for body in definitions_of(view, [symbol]).get(symbol.id, ()) if not body.declaration]
    found = [*(Descendant(body, EdgeKind.DEFINES, symbol, 0) for body in bodies), *descendants(view, symbol)]
    return sorted(found, key=lambda one: (one.depth, listing_order(view, one.symbol)))
