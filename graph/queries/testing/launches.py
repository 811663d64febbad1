"""The test code that may run a program of the project in another process, going by the strings that it holds."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ....core.code import CALLABLE_KINDS, Part, Symbol, SymbolKind
from ....indexer.languages.testing import Program, Testing
from .cases import CaseIndex, plays

_STRING = re.compile(r"""(["'`])([^"'`\n]*)\1""")
_WORD = re.compile(r"\w[\w./-]*")
_NAME = re.compile(r"\w+")
# After one of these, as in `uv run tool`, a command need not be the first word of its string.
_BEFORE_COMMAND = ("run", "exec")


class _Launch(NamedTuple):
    program: Program
    path: str
    line: int


class LaunchIndex:
    def __init__(self, cases: CaseIndex) -> None:
        self._cases, self._view, self._workspace = cases, cases.view, cases.workspace

    def launchers(self, symbol: Symbol) -> Iterator[Symbol]:
        """Yield the test code that may start a process in a file's top level, or in the function of a command."""
        if symbol.kind is SymbolKind.FILE:
            named = self._launches.get(posixpath.basename(symbol.path), ())
            found = [at for at in named if f"/{symbol.path}".endswith(f"/{at.program.path}")]
        else:
            named = self._launches.get(symbol.qualified, ()) if symbol.qualified in self._entries else ()
            found = [at for at in named if f"/{at.program.path}" in f"/{symbol.path}"]
        return filter(None, (self._cases.symbol_at(at.path, at.line) for at in found if at.path != symbol.path))

    @cached_property
    def _test_files(self) -> dict[Testing, list[str]]:
        found: defaultdict[Testing, list[str]] = defaultdict(list)
        for path in self._cases.test_files:
            if (rules := self._cases.rules(path)) and rules.launcher:
                found[rules].append(path)
        return found

    @cached_property
    def _commands(self) -> dict[str, list[Program]]:
        def find(key: object) -> list[tuple[str, Program]]:
            return [command for rules in self._test_files for command in rules.commands(self._workspace)]

        found: defaultdict[str, list[Program]] = defaultdict(list)
        for name, program in self._view.answers.get(("commands",), find):
            found[name].append(program)
        return found

    @cached_property
    def _entries(self) -> set[str]:
        return {program.entry for programs in self._commands.values() for program in programs}

    @cached_property
    def _launches(self) -> dict[str, list[_Launch]]:
        """The launches by their entry, or else by their file's base name."""

        def find(key: object) -> list[_Launch]:
            files = (
                (rules, path) for rules, paths in self._test_files.items() for path in self._starting(rules, paths)
            )
            return [launch for rules, path in files for launch in self._launches_in(rules, path)]

        found: defaultdict[str, list[_Launch]] = defaultdict(list)
        for launch in self._view.answers.get(("launches",), find):
            found[launch.program.entry or posixpath.basename(launch.program.path)].append(launch)
        return found

    def _starting(self, rules: Testing, paths: Sequence[str]) -> list[str]:
        """Return the files that start a process, or that name a helper or a fixture which does."""
        self._workspace.load(paths)
        starting, helpers = set[str](), set[str]()
        for path in paths:
            text = self._workspace.text(path)
            if rules.launcher and rules.launcher.search(text):
                starting.add(path)
                lines = (n for n, line in enumerate(text.split("\n"), 1) if rules.launcher.search(line))
                around = filter(None, (self._cases.symbol_at(path, line) for line in lines))
                outer = (symbol for inner in around for symbol in self._cases.lineage(inner))
                helpers.update(s.name for s in outer if s.kind in CALLABLE_KINDS and not plays(s, Part.CASE))
        return [
            path
            for path in paths
            if path in starting or (helpers and not helpers.isdisjoint(_NAME.findall(self._workspace.text(path))))
        ]

    def _launches_in(self, rules: Testing, path: str) -> Iterator[_Launch]:
        text = self._workspace.text(path)
        programs = list(rules.named_programs(text))
        for string in _STRING.finditer(text):
            words = _WORD.findall(string[2])
            for before, word in zip(["", *words], words, strict=False):
                if "." in word or "/" in word:
                    programs.append((string.start(), Program(word)))
                if not before or before in _BEFORE_COMMAND:
                    programs += ((string.start(), run) for run in self._commands.get(posixpath.basename(word), ()))
        line_ends = [found.start() for found in re.finditer("\n", text)]
        return (_Launch(program, path, bisect_left(line_ends, offset) + 1) for offset, program in programs)
