"""Finding in the graph the definitions that an anchor's code depends on."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import islice
from operator import attrgetter

from ...anchors.dependencies import ON_DEFINITIONS, Lead, Leads
from ...anchors.model import Dependency, Reliance, Shape, Target
from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, TYPE_KINDS, Edge, EdgeKind, Symbol, SymbolKind
from ...graph.queries.hierarchy import members
from ...graph.queries.symbols import all_forms, canonical
from ...graph.store.view import GraphView
from .targets import target_of

_VALUE_KINDS = frozenset({SymbolKind.CONSTANT, SymbolKind.FIELD, SymbolKind.MACRO})
_USED_KINDS = _VALUE_KINDS | CALLABLE_KINDS
_USING = frozenset({EdgeKind.CALLS, EdgeKind.REFERENCES})
# A callee this short mostly stands for the value that it reads.
_ACCESSOR_LINES = 4
_LINE = attrgetter("line")


class LeadFinder:
    """A reader of one graph, which sorts each file's edges once however many anchors ask."""

    def __init__(self, graph: GraphView) -> None:
        self._graph = graph
        self._uses: dict[str, list[Edge]] = {}
        self._imports: dict[str, set[int]] = {}

    def symbol(self, target: Target) -> Symbol | None:
        is_symbol = target.shape is Shape.SYMBOL
        return self._graph.symbol(ids.symbol_id(target.path, target.qualified, target.repeat)) if is_symbol else None

    def leads(self, target: Target, vouched: Iterable[Dependency] = ()) -> Leads:
        """Return what the code at `target` depends on, and those of `vouched` that exist without an edge to them."""
        symbol = self.symbol(target)
        if symbol:
            reached = self._of_symbol(symbol)
        elif target.shape is Shape.LINES:
            reached = self._used_from(target.path, target.line, target.end_line or target.line, with_callees=True)
        else:
            reached = iter(())
        found = {
            (reliance, other.id): Lead(reliance, target_of(other), self._blob(other.path), via)
            for reliance, other, via in islice(reached, limits.ANCHOR_USES)
        }
        for old in vouched:
            key = old.reliance, old.version.place.symbol_id
            if old.reliance not in ON_DEFINITIONS or key in found:
                continue
            if same := self._graph.symbol(key[1]):
                found[key] = Lead(old.reliance, target_of(same), self._blob(same.path), old.via, is_linked=False)
            elif symbol and (guess := self._guessed(symbol, old.name)):
                lead = Lead(old.reliance, target_of(guess), self._blob(guess.path), old.via)
                found.setdefault((old.reliance, guess.id), lead)
        paths = {target.path, *(lead.target.path for lead in found.values())}
        imports = {path: self._project_imports(path) for path in paths}
        return Leads(target, self._blob(target.path), list(found.values()), imports)

    def _of_symbol(self, symbol: Symbol) -> Iterator[tuple[Reliance, Symbol, str]]:
        forms = all_forms(self._graph, symbol)[1:]
        yield from ((Reliance.DECLARATION, form, "") for form in forms)
        # A type has too many callees, and its note rests on few of them.
        is_container = symbol.kind in TYPE_KINDS or symbol.kind is SymbolKind.NAMESPACE
        lines = symbol.path, symbol.start_line, symbol.end_line
        yield from self._used_from(*lines, with_callees=not is_container, own=symbol, declarations=forms)
        if symbol.kind in TYPE_KINDS:
            yield from ((Reliance.MEMBER, member, "") for member in self._members_elsewhere(symbol))

    def _used_from(
        self,
        path: str,
        first: int,
        last: int,
        *,
        with_callees: bool,
        own: Symbol | None = None,
        declarations: Iterable[Symbol] = (),
    ) -> Iterator[tuple[Reliance, Symbol, str]]:
        """Yield the values that the lines read, then their callees, then the values behind those, each once."""

        def is_new(symbol: Symbol) -> bool:
            is_inside = symbol.path == path and first <= symbol.start_line and symbol.end_line <= last
            # On a line that holds several definitions, only the graph tells which of them is inside.
            if is_inside and (own is None or first < last or symbol.qualified.startswith(own.qualified)):
                return False
            return symbol.id not in seen and not seen.add(symbol.id)

        seen = {form.id for form in declarations}
        used = self._used(path, first, last)
        used += [other for form in declarations for other in self._used(form.path, form.start_line, form.end_line)]
        direct = [symbol for symbol in used if symbol.kind in _VALUE_KINDS]
        direct += [
            canonical(self._graph, symbol) for symbol in used if with_callees and symbol.kind not in _VALUE_KINDS
        ]
        queue = [(symbol, "") for symbol in direct if is_new(symbol)]
        for symbol, via in queue:
            yield Reliance.USE, symbol, via
            queue += [(other, via or symbol.name) for other in self._behind(symbol) if is_new(other)]

    def _behind(self, symbol: Symbol) -> list[Symbol]:
        """Return what gives a value or an accessor its value: other values, or the constructor that sets a field."""
        is_value = symbol.kind in _VALUE_KINDS
        last = symbol.end_line if is_value or symbol.end_line - symbol.line < _ACCESSOR_LINES else symbol.line
        found = [other for other in self._used(symbol.path, symbol.start_line, last) if other.kind in _VALUE_KINDS]
        if symbol.kind is SymbolKind.FIELD:
            found += [
                other
                for other in self._graph.symbols(symbol.path)
                if other.kind is SymbolKind.CONSTRUCTOR and other.start_line <= symbol.line <= other.end_line
            ]
        return found

    def _used(self, path: str, first: int, last: int) -> list[Symbol]:
        """Return the values and functions that these lines certainly use. An initializer's edges start at its file."""
        if path not in self._uses:
            edges = (edge for edge in self._graph.edges(path) if edge.certain and edge.kind in _USING)
            self._uses[path] = sorted(edges, key=_LINE)
        edges = self._uses[path]
        within = edges[bisect_left(edges, first, key=_LINE) : bisect_right(edges, last, key=_LINE)]
        symbols = map(self._graph.symbol, dict.fromkeys(edge.target for edge in within))
        return [symbol for symbol in symbols if symbol and symbol.kind in _USED_KINDS]

    def _guessed(self, user: Symbol, name: str) -> Symbol | None:
        """Return what a name in the symbol's code may mean, for when no edge is certain any more."""
        guesses = (self._graph.symbol(edge.target) for edge in self._graph.edges_from(user) if not edge.certain)
        return next((guess for guess in guesses if guess and guess.name == name), None)

    def _members_elsewhere(self, owner: Symbol) -> list[Symbol]:
        """Return the type's methods outside its text. One in another file of its package names it as its receiver."""
        prefixes = (f"{owner.qualified}.", f"{owner.qualified}::")
        folder = owner.path.rpartition("/")[0]
        paths = {edge.path for edge in self._graph.edges_to([owner.id]) if edge.path.rpartition("/")[0] == folder}
        beside = (symbol for path in sorted(paths - {owner.path}) for symbol in self._graph.symbols(path))
        found = [
            *members(self._graph, owner),
            *(s for s in beside if s.qualified.startswith(prefixes) and not s.parent),
        ]
        return [
            member
            for member in dict.fromkeys(found)
            if member.kind in CALLABLE_KINDS
            and not (member.path == owner.path and owner.start_line <= member.line <= owner.end_line)
        ]

    def _project_imports(self, path: str) -> set[int]:
        if path not in self._imports:
            self._imports[path] = {edge.line for edge in self._graph.edges(path) if edge.kind is EdgeKind.IMPORTS}
        return self._imports[path]

    def _blob(self, path: str) -> str:
        file = self._graph.file(path)
        return file.blob if file else ""
