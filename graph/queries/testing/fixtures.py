"""Which cases use a fixture. A name means the nearest fixture that is in view of the case, whoever asks for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from ....core.code import TYPE_KINDS, EdgeKind, Part, Symbol
from ....indexer.languages.testing import Lineage
from ..symbols import ancestors
from .cases import CaseIndex, plays

_Scope = dict[str, list[Symbol]]
"""The fixtures and the set-up code in view, by name, nearest first."""


class FixtureIndex:
    def __init__(self, cases: CaseIndex) -> None:
        self._cases = cases
        self._view = cases.view
        self._users: dict[str, dict[str, list[Lineage]]] = {}
        self._shared: dict[str, list[Symbol]] = {}

    def users(self, fixture: Symbol) -> Iterator[Lineage]:
        """Yield the cases that ask for a fixture: directly, through other fixtures, or through set-up code."""
        rules = self._cases.rules(fixture.path)
        for path in dict.fromkeys([fixture.path, *self._cases.test_files]):
            if self._cases.rules(path) is rules:
                yield from self._users_in(path).get(fixture.id, ())

    def _users_in(self, path: str) -> dict[str, list[Lineage]]:
        if path not in self._users:
            users = self._users[path] = defaultdict(list)
            scopes: dict[Lineage, tuple[_Scope, set[str]]] = {}
            for case in self._cases.in_file(path):
                if case[:-1] not in scopes:
                    scopes[case[:-1]] = self._scope(path, case[:-1])
                scope, common = scopes[case[:-1]]
                for fixture in common | self._closure(scope, _needs(case[-1])):
                    users[fixture].append(case)
        return self._users[path]

    def _scope(self, path: str, outer: Lineage) -> tuple[_Scope, set[str]]:
        """Return the fixtures in view of the cases inside `outer`, and the ids of those that all of them use."""
        classes = [
            cls for own in reversed(outer) if own.kind in TYPE_KINDS for cls in (own, *ancestors(self._view, own))
        ]
        holders = [*classes, *(namespace for namespace in reversed(outer) if namespace.kind not in TYPE_KINDS)]
        members = [member for holder in holders for member in self._cases.children(holder) if _is_fixture(member)]
        scope: _Scope = defaultdict(list)
        common = [name for cls in classes for name in _needs(cls)]
        for fixture in [*members, *self._top_level(path), *self._serving(path)]:
            scope[_name(fixture)].append(fixture)
            if plays(fixture, Part.SETUP):
                common += (_name(fixture), *_needs(fixture))
        return scope, self._closure(scope, common)

    def _closure(self, scope: _Scope, names: Sequence[str]) -> set[str]:
        found: set[str] = set()
        waiting = [(name, 0) for name in names]
        for name, rank in waiting:
            nearest = scope.get(name, [])[rank : rank + 1] or self._elsewhere(name)
            # An import may hide the fixture in view.
            for fixture in (*nearest, *self._imported.get(name, ())):
                if fixture.id not in found:
                    found.add(fixture.id)
                    # A fixture that asks for its own name gets the one that it overrides.
                    waiting += ((need, rank + 1 if need == name else 0) for need in _needs(fixture))
        return found

    def _top_level(self, path: str) -> list[Symbol]:
        """Return a file's own fixtures. Of two with one name, the later one comes first."""
        if path not in self._shared:
            own = self._view.symbol(path)
            self._shared[path] = (
                [found for found in self._cases.children(own) if _is_fixture(found)][::-1] if own else []
            )
        return self._shared[path]

    def _serving(self, path: str) -> list[Symbol]:
        """Return the fixtures that other files provide to this one, those of the nearest folder first."""
        rules = self._cases.rules(path)
        paths = [other for other in self._providers if other != path and rules and rules.serves(other, path)]
        return [fixture for other in paths if self._cases.rules(other) is rules for fixture in self._top_level(other)]

    @cached_property
    def _providers(self) -> list[str]:
        """The files whose fixtures serve their neighbours, the deepest first."""
        paths = [path for path in self._cases.test_files if self._cases.is_shared(path) and self._top_level(path)]
        return sorted(paths, key=lambda path: -path.count("/"))

    def _elsewhere(self, name: str) -> list[Symbol]:
        """Return the fixtures that a name may mean if none is in view, as they may be imported or be in a plugin."""
        if name not in self._unscoped:
            named = self._view.named(name)
            self._unscoped[name] = [
                found
                for found in named
                if _is_fixture(found) and not found.parent and not self._cases.is_shared(found.path)
            ]
        return self._unscoped[name]

    @cached_property
    def _imported(self) -> _Scope:
        """The fixtures of test files that some file imports by name, under each name that they get there."""
        fixtures = {fixture.id: fixture for path in self._cases.test_files for fixture in self._top_level(path)}
        found: _Scope = defaultdict(list)
        for edge in self._view.edges_to(fixtures, EdgeKind.IMPORTS) if fixtures else ():
            fixture, rules = fixtures[edge.target], self._cases.rules(edge.path)
            aliases = rules.imported_as(self._cases.workspace.text(edge.path), fixture.name) if rules else ()
            for name in (_name(fixture), *aliases):
                if fixture not in found[name]:
                    found[name].append(fixture)
        return found

    @cached_property
    def _unscoped(self) -> _Scope:
        found: _Scope = {}
        for path in self._cases.test_files:
            for fixture in () if self._cases.is_shared(path) else self._top_level(path):
                found.setdefault(_name(fixture), []).append(fixture)
        return found


def _is_fixture(symbol: Symbol) -> bool:
    return plays(symbol, Part.FIXTURE) or (plays(symbol, Part.SETUP) and symbol.kind not in TYPE_KINDS)


def _name(fixture: Symbol) -> str:
    return (fixture.harness and fixture.harness.name) or fixture.name


def _needs(symbol: Symbol) -> tuple[str, ...]:
    return symbol.harness.needs if symbol.harness else ()
