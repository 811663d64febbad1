"""When several symbols are one thing: a definition and its separate declarations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core import ids
from ...core.code import EdgeKind, Symbol, SymbolKind

if TYPE_CHECKING:
    from ..store.view import GraphView

# Here a declaration beside a definition of the same name may be another function, so only a `defines` edge ties them.
_OVERLOADING = frozenset({"cpp", "csharp", "java", "kotlin", "scala", "swift"})


def distinct(view: GraphView, symbols: Sequence[Symbol]) -> list[Symbol]:
    """One symbol for each thing, in order: a definition stands for its declarations, and a namespace is listed once."""
    if len(symbols) < 2:
        return list(symbols)
    present = {symbol.id for symbol in symbols}
    defined = definitions_of(view, symbols)
    things: dict[object, Symbol] = {}
    for symbol in symbols:
        definitions = [definition.id for definition in defined.get(symbol.id, ())]
        if symbol.kind is SymbolKind.NAMESPACE:
            things.setdefault((symbol.kind, symbol.qualified, symbol.path), symbol)
        elif present.isdisjoint(definitions):
            things.setdefault(tuple(definitions) or symbol.id, symbol)
    return list(things.values())


def standing_for(view: GraphView, symbol: Symbol) -> Symbol:
    """The definition of a declaration that has exactly one, else the symbol itself."""
    definitions = definitions_of(view, [symbol]).get(symbol.id, ()) if symbol.declaration else ()
    return definitions[0] if len(definitions) == 1 else symbol


def all_forms(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """The symbol, then its declarations or its definitions."""
    return [symbol, *definitions_of(view, [symbol]).get(symbol.id, ()), *declarations_of(view, symbol)]


def definitions_of(view: GraphView, symbols: Sequence[Symbol]) -> dict[str, list[Symbol]]:
    """For each declaration among `symbols`, by id, what defines it. Several can, such as one for each platform."""
    declarations = {symbol.id: symbol for symbol in symbols if symbol.declaration}
    if not declarations:
        return {}
    found: defaultdict[str, dict[str, Symbol]] = defaultdict(dict)
    for link in view.links_to(declarations, EdgeKind.DEFINES):
        definition = view.origin(link)
        found[link.target][definition.id] = definition
    for symbol in declarations.values():
        if symbol.id not in found and (stubs := _namesakes(view, symbol)):
            # With no body anywhere, as in a stub file, the first signature stands for the others.
            bodies = [stub for stub in stubs if not stub.declaration] or stubs[:1]
            if bodies != [symbol]:
                found[symbol.id] = {body.id: body for body in bodies}
    return {symbol: [bodies[body] for body in sorted(bodies)] for symbol, bodies in found.items()}


def declarations_of(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """Those that `symbol` defines, alone or with others."""
    edges = [edge for edge in view.edges_from(symbol) if edge.kind is EdgeKind.DEFINES]
    tied = {edge.target: target for edge in edges if (target := view.symbol(edge.target)) and target != symbol}
    stubs = [stub for stub in _namesakes(view, symbol) if stub.id not in tied and stub != symbol]
    defined = definitions_of(view, stubs)
    return [*tied.values(), *(stub for stub in stubs if symbol in defined.get(stub.id, ()))]


def _namesakes(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """All that its file defines under that name, or nothing if it is alone."""
    if view.symbol(ids.symbol_id(symbol.path, symbol.qualified, 1)) is None:
        return []
    file = view.file(symbol.path)
    if file is None or file.language in _OVERLOADING:
        return []
    found: list[Symbol] = []
    while other := view.symbol(ids.symbol_id(symbol.path, symbol.qualified, len(found))):
        found.append(other)
    return found


if TYPE_CHECKING:
    from ..store.view import GraphView


def place_of(view: GraphView, symbol: Symbol) -> tuple[bool, str, int, str]:
    return symbol.path in view.listed_last, symbol.path, symbol.line, symbol.id
