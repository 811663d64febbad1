"""The test cases of a commit: those of a file, of a class or a suite, and the ones that a method stands for."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from ....core.code import CALLABLE_KINDS, TITLED_KINDS, TYPE_KINDS, EdgeKind, FileRole, Part, Symbol, SymbolKind
from ....indexer.languages import all_languages
from ....indexer.languages.testing import Lineage, Testing, Workspace, folders_above, testing_of
from ...store.view import GraphView, innermost_first
from ..hierarchy import descendants
from ..symbols import ancestors, dotted


def plays(symbol: Symbol, part: Part) -> bool:
    return symbol.harness is not None and symbol.harness.part is part


class CaseIndex:
    """The cases of one graph, worked out file by file as they are needed.

    A case is given by its lineage. That of an inherited method has the class that inherits it.
    """

    def __init__(self, view: GraphView, workspace: Workspace) -> None:
        self.view, self.workspace = view, workspace
        self._children: dict[str, dict[str, list[Symbol]]] = {}
        self._lines: dict[str, dict[int, Symbol]] = {}
        self._cases: dict[str, list[Lineage]] = {}
        self._by_member: dict[str, dict[str, list[Lineage]]] = {}

    def rules(self, path: str) -> Testing | None:
        file = self.view.file(path)
        language = all_languages().get(file.language) if file else None
        return testing_of(language) if language else None

    def is_test_file(self, path: str) -> bool:
        file = self.view.file(path)
        return file is not None and (file.role is FileRole.TEST or path in self._configured)

    @cached_property
    def _configured(self) -> set[str]:
        """The files that only the project's settings name as tests. With a pattern like `*.py`, most hold none."""

        def find(key: object) -> list[str]:
            used = {file.language for file in self.view.files.values()}
            all_rules = {testing_of(language) for name, language in all_languages().items() if name in used}
            paths = (path for rules in all_rules if rules for path in rules.configured_files(self.workspace))
            return [path for path in paths if any(symbol.harness for symbol in self.view.symbols(path))]

        return set(self.view.answers.get(("configured tests",), find))

    def is_run_by_runner(self, symbol: Symbol) -> bool:
        """Tell whether a symbol is a test or a part of one, and not other code with a name like `test_connection`."""
        return symbol.harness is not None and (self.is_test_file(symbol.path) or bool(self.holding(symbol)))

    def is_shared(self, path: str) -> bool:
        """Tell whether the top-level set-up code and fixtures of a file serve the files beside it too."""
        rules = self.rules(path)
        return rules is not None and rules.shares(path)

    @cached_property
    def test_files(self) -> list[str]:
        files, configured = self.view.files.items(), self._configured
        return [path for path, file in files if (file.role is FileRole.TEST or path in configured) and file.language]

    @cached_property
    def may_have_cases(self) -> bool:
        return bool(self.test_files) or any((rules := self.rules(p)) and rules.collects(p) for p in self.view.files)

    @cached_property
    def test_folders(self) -> set[str]:
        """The folders with a test file somewhere below them."""
        return {folder for path in self.test_files for folder in folders_above(path)}

    def children(self, symbol: Symbol) -> list[Symbol]:
        """Return the definitions directly inside a symbol, which may be a file."""
        if symbol.path not in self._children:
            found = self._children[symbol.path] = defaultdict(list)
            for other in self.view.symbols(symbol.path):
                if other.kind is not SymbolKind.FILE:
                    found[other.parent or other.path].append(other)
        return self._children[symbol.path].get(symbol.id, [])

    def symbol_at(self, path: str, line: int) -> Symbol | None:
        """Return what `GraphView.symbol_at` does, from a table. A field that a method sets does not hide the method."""
        if path not in self._lines:
            outermost_first = sorted(self.view.symbols(path), key=innermost_first, reverse=True)
            lines = self._lines[path] = {}
            for symbol in outermost_first:
                around = lines.get(symbol.line)
                if symbol.kind is not SymbolKind.FIELD or around is None or around.kind not in CALLABLE_KINDS:
                    lines.update(dict.fromkeys(range(symbol.start_line, symbol.end_line + 1), symbol))
        return self._lines[path].get(line)

    def lineage(self, symbol: Symbol) -> Lineage:
        found = [symbol]
        while found[-1].parent and (parent := self.view.symbol(found[-1].parent)):
            found.append(parent)
        return tuple(reversed(found))

    def in_file(self, path: str) -> list[Lineage]:
        """Return the cases that a runner finds in a file. A test program with no known case is its own case."""
        if path not in self._cases:
            rules, own = self.rules(path), self.view.symbol(path)
            found: list[Lineage] = []
            is_collected = rules and (rules.collects(path) or path in self._configured)
            if rules and own and is_collected and self.view.files[path].role is not FileRole.VENDORED:
                found = [case for child in self.children(own) for case in self._collect((child,))]
                if not found and rules.is_program(path, [child.name for child in self.children(own)]):
                    found = [(own,)]
            self._cases[path] = found
        return self._cases[path]

    def holding(self, symbol: Symbol, path: str = "") -> list[Lineage]:
        """Return the cases that have a symbol in their lineage, out of those of `path` or else of its own file."""
        path = path or symbol.path
        if path not in self._by_member:
            found = self._by_member[path] = defaultdict(list)
            for case in self.in_file(path):
                for member in case:
                    found[member.id].append(case)
        return self._by_member[path].get(symbol.id, [])

    def instances(self, test: Symbol) -> list[Lineage]:
        """Return the cases that run a test's body: itself, and its copy in each class that inherits it."""
        owner = self.view.symbol(test.parent) if test.kind is SymbolKind.METHOD and test.parent else None
        paths = dict.fromkeys([test.path, *(self._heirs(owner) if owner else ())])
        return [case for path in paths for case in self.holding(test, path) if case[-1] == test]

    def importers(self, symbols: Iterable[Symbol]) -> Iterator[tuple[Symbol, str]]:
        """Pair top-level cases, classes and test files with each test file that collects them by an import."""
        level: defaultdict[str, set[Symbol]] = defaultdict(set)
        for symbol in symbols:
            if (rules := self.rules(symbol.path)) and rules.runs_imported:
                level[symbol.id].add(symbol)
                level[symbol.path].add(symbol)
        seen: set[tuple[Symbol, str]] = set()
        while level:
            edges = [edge for edge in self.view.edges_to(level, EdgeKind.IMPORTS) if self.is_test_file(edge.path)]
            found = {(symbol, edge.path) for edge in edges for symbol in level[edge.target]} - seen
            seen |= found
            level = defaultdict(set)
            for symbol, path in sorted(found, key=lambda pair: (pair[1], pair[0].id)):
                level[path].add(symbol)
                if path != symbol.path and (rules := self.rules(path)) and rules.collects(path):
                    yield symbol, path

    @cached_property
    def importing_cases(self) -> list[str]:
        """The test files that import a whole file of cases."""
        pairs = self.importers(filter(None, map(self.view.symbol, self.test_files)))
        return [*dict.fromkeys(path for file, path in pairs if self.in_file(file.path))]

    def of_class(self, cls: Symbol) -> list[Lineage]:
        """Return the cases of a class, including those that are written outside it and only name it."""
        is_named = self.is_test_file(cls.path) and self._has_cases_outside_classes(cls.path)
        beside = self._named_for.get(cls.name, []) if is_named else []
        return [*self.holding(cls), *(case for case in beside if cls in self.owners(case[-1]))]

    def owners(self, member: Symbol) -> list[Symbol]:
        """Return the type that a member belongs to. If it is written outside that type, the nearest of that name."""
        parent = self.view.symbol(member.parent) if member.parent else None
        if parent and parent.kind in TYPE_KINDS:
            return [parent]
        name, folder = _owner_name(member), posixpath.dirname(member.path)
        types = [found for found in self.view.named(name) if found.kind in TYPE_KINDS] if name else []
        nearby = [found for found in types if posixpath.dirname(found.path) == folder]
        return [found for found in nearby if found.path == member.path] or nearby or types

    def _has_cases_outside_classes(self, path: str) -> bool:
        rules = self.rules(path)
        return rules is not None and rules.cases_outside_class

    @cached_property
    def _named_for(self) -> dict[str, list[Lineage]]:
        found: defaultdict[str, list[Lineage]] = defaultdict(list)
        for path in filter(self._has_cases_outside_classes, self.test_files):
            for case in self.in_file(path):
                if case[-1].kind in CALLABLE_KINDS and not any(outer.kind in TYPE_KINDS for outer in case):
                    found[_owner_name(case[-1])].append(case)
        return found

    def _heirs(self, cls: Symbol) -> list[str]:
        below = self.view.answers.get(("heirs", cls.id), lambda key: descendants(self.view, cls))
        return [heir.symbol.path for heir in below]

    def _collect(self, lineage: Lineage) -> Iterator[Lineage]:
        symbol = lineage[-1]
        if plays(symbol, Part.CASE):
            yield lineage
        members = self._members(symbol) if symbol.kind in TYPE_KINDS else self.children(symbol)
        is_empty = symbol.kind is SymbolKind.SUITE
        for member in members:
            for case in self._collect((*lineage, member)):
                is_empty = False
                yield case
        if is_empty:  # Its cases are made by helpers, or in a way that is not known.
            yield lineage

    def _members(self, cls: Symbol) -> list[Symbol]:
        """Return a class's members with the cases that it inherits, or its inner types if no runner collects it."""
        own, above = self.children(cls), ancestors(self.view, cls)
        is_collected = any(plays(other, Part.GROUP) for other in (cls, *above))
        hidden, inherited = {member.name for member in own}, []
        for base in above:
            inherited += [m for m in self.children(base) if m.name not in hidden and plays(m, Part.CASE)]
            hidden.update(member.name for member in self.children(base))
        if not is_collected and not (inherited and cls.kind is SymbolKind.CLASS and not self._heirs(cls)):
            return [member for member in own if member.kind in TYPE_KINDS]
        return [*inherited, *own]


def _owner_name(member: Symbol) -> str:
    if member.kind in TITLED_KINDS:
        return ""
    known_as = member.harness.name if member.harness and plays(member, Part.CASE) else ""
    outer = dotted(known_as).rpartition(".")[0] if known_as else dotted(member.qualified.removesuffix(member.name))
    return outer.rstrip(".").rpartition(".")[2] if known_as or member.kind is not SymbolKind.FUNCTION else ""
