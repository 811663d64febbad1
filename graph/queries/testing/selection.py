"""The tests to run for a change: those that reach its code, and those that its settings and data may bear on."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ....core.code import Symbol, SymbolKind
from ....indexer.languages import all_languages
from ....indexer.languages.testing import Lineage, Testing, folders_above, is_under, testing_of
from ....indexer.selection import is_test
from ..uses import Via
from .cases import CaseIndex
from .reach import Step, reach_tests

_NOT_READ_BY_TESTS = re.compile(
    r"\.(?:md|mdx|rst|adoc)$|(?:^|/)(?:docs?|\.github|\.gitlab|\.vscode|\.idea|\.changeset|changelog\.d)/"
    r"|(?:^|/)(?:LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE|README|CODEOWNERS|CONTRIBUT)[^/]*$"
    r"|(?:^|/)\.(?:git\w+|editorconfig|mailmap|anchorline\.toml|pre-commit-config\.yaml)$"
)


@dataclass
class TestSelection:
    """The cases that a change reaches, gathered from its parts."""

    index: CaseIndex
    guesses: int | None
    """How many guesses there may be on the way to a case. None takes the likely ways."""
    most_edges: int
    cases: dict[Lineage, Step] = field(default_factory=dict)
    groups: set[Symbol] = field(default_factory=set)
    """The classes, suites and files that run as a whole."""
    folders: list[tuple[str, Testing | None]] = field(default_factory=list)
    """The folders in which all tests run: those of one language, or else of every language."""
    unfollowed: list[str] = field(default_factory=list)
    """The changed files that are not code, and that tests may read."""
    ignored: list[str] = field(default_factory=list)
    """The changed files that are taken to be prose."""
    cut: bool = False
    guessed: bool = False
    """Whether some way took a guess, so that more guesses may find more cases."""

    def add_symbols(self, roots: Sequence[Symbol]) -> None:
        reached = reach_tests(self.index, roots, self.guesses, self.most_edges)
        self._add(reached.cases.items())
        self.groups |= reached.groups
        self.cut |= reached.cut
        self.guessed |= reached.guessed

    def add_removed(self, before: CaseIndex, removed: Sequence[Symbol]) -> None:
        """Add the cases that reached what is now gone. Only the older graph has edges to it."""
        reached, view = reach_tests(before, removed, self.guesses, self.most_edges), self.index.view
        earlier = {_identity(case): step._replace(edge=None) for case, step in reached.cases.items()}
        current = (case for path in {case[0].path for case in reached.cases} for case in self.index.in_file(path))
        self._add((case, earlier[_identity(case)]) for case in current if _identity(case) in earlier)
        self.groups.update(filter(None, (view.symbol(group.id) for group in reached.groups)))
        self.cut |= reached.cut
        self.guessed |= reached.guessed

    def add_file(self, path: str, is_code: bool) -> None:
        """Add the cases that a changed file may bear on in ways that no edge shows."""
        folder, name = posixpath.split(path)
        file = Symbol(path, name, path, SymbolKind.FILE, path, 1, 1, 1)
        if configured := [rules for rules in _all_rules() if rules.settings.fullmatch(name)]:
            for rules in configured:
                self._add_folder(self._nearest_with_tests(path), rules, Step(Via.DIRECT, 1, file))
        elif is_code:
            return
        elif _NOT_READ_BY_TESTS.search(path) and not is_test(path):
            self.ignored.append(path)
        else:
            self.unfollowed.append(path)
            folder = self._nearest_with_tests(path) if is_test(path) else ""
            self._add_folder(folder, None, Step(Via.IMPLICIT, 1, file, guesses=1))

    def _nearest_with_tests(self, path: str) -> str:
        return next((folder for folder in folders_above(path) if folder in self.index.test_folders), "")

    def _add_folder(self, folder: str, rules: Testing | None, step: Step) -> None:
        if not step.is_within(self.guesses) or (folder, rules) in self.folders:
            return
        self.folders.append((folder, rules))
        for path, file in self.index.view.files.items():
            is_concerned = file.language and is_under(path, folder) and rules in (None, self.index.rules(path))
            if is_concerned and (cases := self.index.in_file(path)):
                self._add((case, step) for case in cases)
                self.groups.update(filter(None, [self.index.view.symbol(path)]))

    def _add(self, found: Iterable[tuple[Lineage, Step]]) -> None:
        for case, step in found:
            if case not in self.cases or step.rank < self.cases[case].rank:
                self.cases[case] = step


def _identity(case: Lineage) -> tuple[str, ...]:
    return tuple(symbol.id for symbol in case)


def _all_rules() -> list[Testing]:
    return list(dict.fromkeys(filter(None, map(testing_of, all_languages().values()))))
