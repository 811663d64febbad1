"""What a symbol contains, what it overrides, and what overrides or extends it."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from ...core.code import TYPE_KINDS, EdgeKind, Symbol
from ..store.view import GraphView
from .identity import all_forms, definitions_of, place_of, standing_for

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


def inherited(view: GraphView, kind: Symbol, name: str) -> list[Symbol]:
    """The members of that name which a type has from its bases, less those that a nearer base hides."""
    above = _ancestors(view, kind)
    declared = {base: found for base in above if (found := _own_members(view, base, name))}
    hidden = {further for base in declared for further in _ancestors(view, base)}
    return [standing_for(view, member) for base, found in declared.items() if base not in hidden for member in found]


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


def descendants(view: GraphView, root: Symbol) -> list[Descendant]:
    """The subtypes of a type or the overrides of a method, nearest first."""
    found: dict[str, Descendant] = {}
    level, depth = [root], 0
    while level:
        depth += 1
        targets = {form.id: symbol for symbol in level for form in all_forms(view, symbol)}
        links = [link for link in view.links_to(targets) if link.kind in _BELOW]
        level = []
        for link in sorted(links, key=lambda link: (link.path, link.line, link.target, link.origin)):
            below = standing_for(view, view.origin(link))
            if below.id not in found and below != root:
                found[below.id] = Descendant(below, link.kind, targets[link.target], depth)
                level.append(below)
    return list(found.values())


def implementations(view: GraphView, symbol: Symbol) -> list[Descendant]:
    """The bodies of a declaration, then the descendants, in the order for listing."""
    bodies = [body for body in definitions_of(view, [symbol]).get(symbol.id, ()) if not body.declaration]
    found = [*(Descendant(body, EdgeKind.DEFINES, symbol, 0) for body in bodies), *descendants(view, symbol)]
    return sorted(found, key=lambda one: (one.depth, place_of(view, one.symbol)))


def _ancestors(view: GraphView, kind: Symbol) -> list[Symbol]:
    found = [kind]
    for below in found:
        for edge in view.edges_from(below):
            is_base = edge.kind is EdgeKind.INHERITS and edge.certain
            if is_base and (base := view.symbol(edge.target)) and base not in found:
                found.append(base)
    return found[1:]


def _own_members(view: GraphView, kind: Symbol, name: str) -> list[Symbol]:
    spellings, folder = (f"{kind.qualified}.{name}", f"{kind.qualified}::{name}"), posixpath.dirname(kind.path)
    found = view.named(name, lambda path, qualified: qualified in spellings and posixpath.dirname(path) == folder)
    # Go writes a type's methods in any file of its folder. One that stands inside a type belongs to that type.
    return [member for member in found if member.path == kind.path] or [
        member for member in found if member.parent in ("", member.path)
    ]
