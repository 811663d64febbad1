"""Finding in the graph the definitions that an anchor's code depends on."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter

from ....anchors.code import NAME
from ....anchors.context.dependencies import ON_DEFINITIONS, Lead, Leads
from ....anchors.model import Dependency, Reliance, Shape, Target
from ....anchors.source_files import CONTAINER_KINDS
from ....core import ids, limits
from ....core.code import CALLABLE_KINDS, TYPE_KINDS, Edge, EdgeKind, Symbol, SymbolKind
from ....graph.queries.hierarchy import members
from ....graph.queries.symbols import all_forms, canonical, declarations_of
from ....graph.store.view import GraphView
from ..targets import target_of

_VALUE_KINDS = frozenset({SymbolKind.CONSTANT, SymbolKind.FIELD, SymbolKind.MACRO})
_STATE_KINDS = frozenset({SymbolKind.FIELD, SymbolKind.CONSTRUCTOR})
_USING = frozenset({EdgeKind.CALLS, EdgeKind.CONSTRUCTS, EdgeKind.REFERENCES})
# A callee this short mostly stands for the value that it reads.
_ACCESSOR_LINES = 4
_MODULE_LINES = 200
_DEFAULT = re.compile(r"\(.*=.*\)")
_LINE = attrgetter("line")


class LeadFinder:
    """A reader of one graph, which sorts each file's edges once however many anchors ask."""

    def __init__(self, graph: GraphView) -> None:
        self._graph = graph
        self._uses: dict[str, list[Edge]] = {}
        self._imports: dict[str, dict[int, str]] = {}
        self._modules: dict[str, list[Lead]] = {}
        self._sources: dict[str, list[Symbol]] = {}

    def symbol(self, target: Target) -> Symbol | None:
        is_symbol = target.shape is Shape.SYMBOL
        return self._graph.symbol(ids.symbol_id(target.path, target.qualified, target.repeat)) if is_symbol else None

    def leads(self, target: Target, vouched: Iterable[Dependency] = ()) -> Leads:
        """Return what the code at `target` depends on, and those of `vouched` that exist without an edge to them."""
        symbol = self.symbol(target)
        if symbol:
            reached = self._of_symbol(symbol)
        elif target.shape is Shape.LINES:
            reached = self._used_from(target.path, target.line, target.end_line or target.line)
        else:
            reached = iter(())
        found = {
            (reliance, other.id): Lead(reliance, target_of(other), self._blob(other.path), via)
            for reliance, other, via in islice(reached, limits.ANCHOR_USES)
        }
        if target.path not in self._modules:
            self._modules[target.path] = list(self._data_modules(target.path))
        found |= {(lead.reliance, lead.target.path): lead for lead in self._modules[target.path]}
        for old in vouched:
            key = old.reliance, old.version.place.symbol_id
            if old.reliance not in ON_DEFINITIONS or key in found or old.version.place.shape is Shape.FILE:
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
        lines = symbol.path, symbol.start_line, symbol.end_line
        yield from self._used_from(*lines, own=symbol, declarations=forms)
        if symbol.kind in TYPE_KINDS:
            outside = self._members_elsewhere(symbol)
            yield from ((Reliance.MEMBER, member, "") for member in [*outside, *self._inherited_state(symbol)])
            values = dict.fromkeys(value for member in outside for value in self._values_in(member))
            read = self._values_in(symbol)
            yield from ((Reliance.USE, v, symbol.name) for v in values if _is_constant(v) and v not in read)

    def _used_from(
        self, path: str, first: int, last: int, own: Symbol | None = None, declarations: Sequence[Symbol] = ()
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
        # A type has too many callees, and its note rests on few of them.
        if not (own and own.kind in CONTAINER_KINDS):
            direct += [canonical(self._graph, symbol) for symbol in used if symbol.kind not in _VALUE_KINDS]
        queue = [(symbol, "") for symbol in direct if is_new(symbol)]
        for symbol, via in queue:
            if symbol.kind not in TYPE_KINDS:
                yield Reliance.USE, symbol, via
            if symbol.id not in self._sources:
                self._sources[symbol.id] = self._sources_of(symbol)
            queue += [(other, via or symbol.name) for other in self._sources[symbol.id] if is_new(other)]

    def _sources_of(self, symbol: Symbol) -> list[Symbol]:
        """Return what gives a value its value, or a function or a constructed type its defaults."""
        if symbol.kind in TYPE_KINDS:
            state = self._state_of(symbol)
            return state if all(member.kind is SymbolKind.FIELD for member in state) else []
        if symbol.kind is SymbolKind.CONSTANT:
            used = self._used(symbol.path, symbol.start_line, symbol.end_line)
            return [canonical(self._graph, other) for other in used if other.kind not in TYPE_KINDS]
        values = self._values_in(symbol)
        if symbol.kind is SymbolKind.FIELD:
            setters = self._setters(symbol)
            given = (value for setter in setters for value in self._values_in(setter))
            return [*values, *filter(_is_constant, given), *setters]
        if symbol.kind is not SymbolKind.MACRO and symbol.end_line - symbol.line >= _ACCESSOR_LINES:
            values = [value for value in values if value.name in NAME.findall(symbol.signature)]
        if symbol.kind is SymbolKind.CONSTRUCTOR:
            values = list(filter(_is_constant, values))
        return values + [form for form in declarations_of(self._graph, symbol) if _DEFAULT.search(form.signature)]

    def _values_in(self, symbol: Symbol) -> list[Symbol]:
        used = self._used(symbol.path, symbol.start_line, symbol.end_line)
        return [other for other in used if other.kind in _VALUE_KINDS]

    def _setters(self, field: Symbol) -> list[Symbol]:
        """Return what gives a field its first value: constructors, factories, or its definition in another file."""
        if not (owner := self._graph.symbol(field.parent)):
            return []
        if "static" in field.signature.split():
            namesakes = self._graph.named(field.name, lambda _, qualified: qualified == field.qualified)
            return [other for other in namesakes if field.path in self._project_imports(other.path).values()]
        if constructors := [member for member in self._state_of(owner) if member.kind is SymbolKind.CONSTRUCTOR]:
            return constructors
        edges = self._graph.edges(field.path)
        users = {edge.origin for edge in edges if edge.target == field.id}
        makers = [edge.origin for edge in edges if edge.kind is EdgeKind.CONSTRUCTS and edge.target == owner.id]
        factories = filter(None, map(self._graph.symbol, filter(users.__contains__, makers)))
        return [factory for factory in factories if factory.kind in CALLABLE_KINDS]

    def _state_of(self, owner: Symbol) -> list[Symbol]:
        """Return a type's own fields and constructors."""
        own = (symbol for symbol in self._graph.symbols(owner.path) if symbol.parent == owner.id)
        return [canonical(self._graph, member) for member in own if member.kind in _STATE_KINDS]

    def _inherited_state(self, heir: Symbol) -> list[Symbol]:
        edges = (edge for edge in self._graph.edges_from(heir) if edge.kind is EdgeKind.INHERITS and edge.certain)
        bases = filter(None, (self._graph.symbol(edge.target) for edge in edges))
        return [member for base in bases for member in self._state_of(base)]

    def _used(self, path: str, first: int, last: int) -> list[Symbol]:
        """Return the values that these lines may read, and what they certainly call or construct.

        It goes by lines, because an initializer's edges start at its file.
        """
        if path not in self._uses:
            self._uses[path] = sorted((edge for edge in self._graph.edges(path) if edge.kind in _USING), key=_LINE)
        edges = self._uses[path]
        within = edges[bisect_left(edges, first, key=_LINE) : bisect_right(edges, last, key=_LINE)]
        reached = ((edge, self._graph.symbol(edge.target)) for edge in within)
        return list(dict.fromkeys(symbol for edge, symbol in reached if symbol and _is_use(edge, symbol)))

    def _data_modules(self, path: str) -> Iterator[Lead]:
        """Yield the imported modules that define and use nothing, such as one that exports a literal."""
        for line, imported in self._project_imports(path).items():
            symbols, file = self._graph.symbols(imported), self._graph.file(imported)
            is_bare = len(symbols) == 1 and symbols[0].end_line <= _MODULE_LINES and not self._graph.edges(imported)
            if is_bare and file and file.language:
                yield Lead(Reliance.USE, Target(Shape.FILE, imported), file.blob, import_line=line)

    def _guessed(self, user: Symbol, name: str) -> Symbol | None:
        """Return what a name in the symbol's code may mean, for when no edge is certain any more."""
        guesses = (self._graph.symbol(edge.target) for edge in self._graph.edges_from(user) if not edge.certain)
        return next((guess for guess in guesses if guess and guess.name == name), None)

    def _members_elsewhere(self, owner: Symbol) -> list[Symbol]:
        """Return the type's methods outside its text, and the factories in its folder that are named after it."""
        prefixes = (f"{owner.qualified}.", f"{owner.qualified}::")
        folder = owner.path.rpartition("/")[0]
        # A method in another file of its package names the type as its receiver.
        edges = [edge for edge in self._graph.edges_to([owner.id]) if edge.path.rpartition("/")[0] == folder]
        paths = sorted({edge.path for edge in edges} - {owner.path})
        beside = (symbol for path in paths for symbol in self._graph.symbols(path))
        makers = (self._graph.origin(edge) for edge in edges if edge.kind is EdgeKind.CONSTRUCTS)
        found = [
            *members(self._graph, owner),
            *(s for s in beside if s.qualified.startswith(prefixes) and not s.parent),
            *sorted((s for s in makers if s.name.lower() in ("new", f"new{owner.name}".lower())), key=_LINE),
        ]
        return [
            member
            for member in dict.fromkeys(found)
            if member.kind in CALLABLE_KINDS
            and not (member.path == owner.path and owner.start_line <= member.line <= owner.end_line)
        ]

    def _project_imports(self, path: str) -> dict[int, str]:
        """Return the file that each line imports from, if it is the project's own."""
        if path not in self._imports:
            edges = (edge for edge in self._graph.edges(path) if edge.kind is EdgeKind.IMPORTS)
            self._imports[path] = {edge.line: ids.path_of(edge.target) for edge in edges}
        return self._imports[path]

    def _blob(self, path: str) -> str:
        file = self._graph.file(path)
        return file.blob if file else ""


def _is_constant(symbol: Symbol) -> bool:
    """Return whether the symbol is a value that belongs to no instance."""
    if symbol.kind is SymbolKind.FIELD:
        return symbol.name.isupper() or not {"static", "const"}.isdisjoint(symbol.signature.split())
    return symbol.kind in _VALUE_KINDS


def _is_use(edge: Edge, symbol: Symbol) -> bool:
    if symbol.kind in _VALUE_KINDS:
        return True
    return edge.certain and (symbol.kind in CALLABLE_KINDS or edge.kind is EdgeKind.CONSTRUCTS)
