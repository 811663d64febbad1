"""The code that may use a symbol although no edge says so, for a walk that must not lose a test.

`gaps.py` explains one symbol's doubts exactly. This reads the same records for many symbols at once, and errs wide.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from operator import attrgetter

from ....core import ids
from ....core.code import TYPE_KINDS, ComputedCall, Doubt, Edge, EdgeKind, Symbol, SymbolKind
from ..gaps import built_patterns
from ..symbols import ancestors
from ..uses import DOUBT, GUESSED, Use, family_of
from .cases import CaseIndex

_OF_ANY_NAME = (Doubt.UNREAD, Doubt.LIMIT, Doubt.IMPORT, Doubt.PATH, Doubt.STRING)
_OF_MEMBERS = (*_OF_ANY_NAME, Doubt.MEMBER, Doubt.RECEIVER)
_OF_OTHERS = (*_OF_ANY_NAME, Doubt.UNRESOLVED)
_MEMBER_KINDS = (SymbolKind.METHOD, SymbolKind.FIELD)


class Guesser:
    def __init__(self, index: CaseIndex) -> None:
        self._index, self._view = index, index.view
        self._unexplained = cache(index.view.unexplained)
        self._computed_keys = cache(self._keys_of_computed_calls)
        self._searched: set[tuple[Doubt, str, str]] = set()

    def mentions(self, symbols: Sequence[Symbol]) -> Iterator[tuple[Symbol, Symbol]]:
        """Yield each symbol with the definitions in which its name stands unexplained. No name is searched twice."""
        view = self._view
        wanted: defaultdict[tuple[str, Doubt], dict[str, Symbol]] = defaultdict(dict)
        for symbol in symbols:
            family = family_of(view, symbol.path)
            for doubt, name in self._keys(symbol):
                if (doubt, name, family) not in self._searched:
                    self._searched.add((doubt, name, family))
                    wanted[family, doubt][name] = symbol
        keys = [(doubt, name) for (_, doubt), names in wanted.items() for name in names]
        for path in sorted(view.doubting(keys)) if keys else ():
            family, is_test = family_of(view, path), self._index.is_test_file(path)
            for doubt, lines in self._unexplained(path).items():
                sought = wanted.get((family, doubt), {})
                for name in sorted(lines.keys() & sought.keys()):
                    users = filter(None, (self._index.symbol_at(path, line) for line in lines[name]))
                    # At the top level of a source file, it is a list of exports or the like.
                    yield from ((sought[name], user) for user in users if is_test or user.kind is not SymbolKind.FILE)

    def _keys(self, symbol: Symbol) -> list[tuple[Doubt, str]]:
        parent = self._view.symbol(symbol.parent) if symbol.parent else None
        is_local = parent is not None and parent.kind not in TYPE_KINDS and parent.kind is not SymbolKind.NAMESPACE
        if symbol.kind is SymbolKind.CONSTRUCTOR or (is_local and symbol.kind not in _MEMBER_KINDS):
            return []
        doubts = _OF_MEMBERS if symbol.kind in _MEMBER_KINDS else _OF_OTHERS
        built = ((Doubt.BUILT, pattern) for pattern in built_patterns(symbol.name))
        computed = self._computed_keys(parent) if parent and symbol.kind is SymbolKind.METHOD else ()
        return [*((doubt, symbol.name) for doubt in doubts), *built, *computed]

    def _keys_of_computed_calls(self, cls: Symbol) -> list[tuple[Doubt, str]]:
        """Return the keys of the calls of a wholly computed name on an object of a class, or of one of its bases."""
        receivers = (cls.id, *(base.id for base in ancestors(self._view, cls)))
        calls = (ComputedCall(receiver, sees_hidden) for receiver in receivers for sees_hidden in (False, True))
        return [(Doubt.BUILT, call.pattern()) for call in calls]

    def carriers(self, symbol: Symbol, uses: Sequence[Use]) -> list[Symbol]:
        """Return what a test must use for the language or a framework to call a symbol: mostly, its class."""
        if symbol.kind in _MEMBER_KINDS or symbol.kind is SymbolKind.CONSTRUCTOR:
            owners = self._index.owners(symbol)
            return owners if self._is_called_implicitly(symbol, owners, uses) else []
        is_entry_point = self._has(symbol, Doubt.ENTRY_POINT) and not symbol.harness  # It only looks like a test.
        is_marked = is_entry_point or self._has(symbol, Doubt.DECORATED)
        variables = self.registries(symbol.path, symbol.start_line, symbol.line - 1) if is_marked else []
        # In a test file, what nothing names is still there to run, as is the function in `before(function open() {})`.
        is_test_code = symbol.kind not in TYPE_KINDS and self._index.is_test_file(symbol.path)
        # A benchmark or an example is started by the runner, and by no test.
        if variables or uses or not (is_marked or is_test_code) or (is_entry_point and is_test_code):
            return variables
        return list(filter(None, [self._view.symbol(symbol.parent or symbol.path)]))

    def _is_called_implicitly(self, member: Symbol, owners: Sequence[Symbol], uses: Sequence[Use]) -> bool:
        if not uses or member.kind is SymbolKind.CONSTRUCTOR or self._has(member, Doubt.ENTRY_POINT):
            return True
        types = (cls for owner in owners for cls in (owner, *ancestors(self._view, owner)))
        if not self._has(member, Doubt.DECORATED) and not any(self._has(cls, Doubt.FOREIGN_BASE) for cls in types):
            return False
        # One that the project surely uses is taken for its own, unless it hands the call on, as an override does.
        is_open = any(edge.target == ids.open_call(member.name) for edge in self._view.edges_from(member))
        hands_on = is_open or self._has(member, Doubt.MEMBER, range(member.line, member.end_line + 1))
        return hands_on or all(DOUBT[use.via] == GUESSED or use.edge.pinned for use in uses)

    def _has(self, symbol: Symbol, doubt: Doubt, span: range | None = None) -> bool:
        """Tell whether a symbol's name is in doubt at its own line, or else within `span`."""
        lines = self._unexplained(symbol.path).get(doubt, {}).get(symbol.name, ())
        return any(line in span for line in lines) if span else symbol.line in lines

    def registries(self, path: str, first: int, last: int) -> list[Symbol]:
        """Return the variables that some lines name, or that their functions use. They may keep what is passed."""
        edges = self._view.edges(path)
        start, end = (bisect_left(edges, line, key=attrgetter("line")) for line in (first, last + 1))
        named = self._targets(edges[start:end])
        called = self._targets(edge for edge in edges[start:end] if edge.kind is EdgeKind.CALLS)
        functions = [function for function in called if function.kind is SymbolKind.FUNCTION]
        code = [part for function in functions for part in (function, *self._index.children(function))]
        named += self._targets(edge for part in code for edge in self._view.edges_from(part))
        return [used for used in named if used.kind is SymbolKind.CONSTANT]

    def _targets(self, edges: Iterable[Edge]) -> list[Symbol]:
        return list(filter(None, (self._view.symbol(edge.target) for edge in edges)))
