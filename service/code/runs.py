"""The commands that run a selection of tests, one for each runner and project folder."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import islice
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from ...core import limits
from ...core.code import Symbol, SymbolKind
from ...core.errors import NotFound
from ...graph.queries.testing.cases import CaseIndex
from ...graph.queries.testing.selection import TestSelection
from ...graph.queries.text import read_sources
from ...indexer.languages.testing import ChosenFile, Lineage, Runner, Testing, is_under
from ..quoting import count
from .resolving import Revision

_NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./-][\w@%+=:,./#-]*")
_FILES_PROBED = 500


class TestRun(Struct):
    runner: str
    folder: Annotated[str, Meta(description="Where to start it, from the repository's root.")]
    arguments: Annotated[list[str], Meta(description="Never empty. If `tests` is 0, they make it run no test.")]
    quoted: Annotated[str, Meta(description="The arguments, quoted for a POSIX shell or xargs.")]
    command: Annotated[str, Meta(description="A usual command line for it, to give to a shell in the root.")]
    tests: Annotated[int, Meta(description="How many of the listed tests it runs. It may run others too.")]


class _Project(NamedTuple):
    runner: Runner
    folder: str
    rules: Testing


class _Files:
    """A revision's files, as the `Workspace` in which languages look for their runners."""

    def __init__(self, revision: Revision) -> None:
        self._revision = revision
        self._texts: dict[str, str] = {}
        self._matches: dict[tuple[re.Pattern[str], str], list[str]] = {}

    @property
    def paths(self) -> Collection[str]:
        return self._revision.graph.files.keys()

    def text(self, path: str) -> str:
        self.load([path])
        return self._texts.get(path, "")

    def matching(self, pattern: re.Pattern[str], folder: str = "") -> Sequence[str]:
        if (pattern, folder) not in self._matches:
            paths = self.matching(pattern) if folder else filter(pattern.search, self.paths)
            self._matches[pattern, folder] = [path for path in paths if is_under(path, folder)]
        return self._matches[pattern, folder]

    def load(self, paths: Iterable[str]) -> None:
        """Read many files with one process."""
        if files := [file for path in paths if path not in self._texts and (file := self._revision.graph.file(path))]:
            self._texts |= {file.path: "" for file in files}
            sources = read_sources(self._revision.objects, files)
            self._texts |= {path: source.decode(errors="replace") for path, source in sources}


def cases_of(revision: Revision) -> CaseIndex:
    return CaseIndex(revision.graph, _Files(revision))


class RunPlanner:
    """The maker of runs for one selection. `notices` says where they differ from it."""

    def __init__(self, revision: Revision, selection: TestSelection, runner: str) -> None:
        self.notices: list[str] = []
        self._selection, self._index = selection, selection.index
        self._files = _Files(revision)
        self._project_of = cache(self._find_project)
        self._runner, _, folder = runner.partition(":")
        self._folder = posixpath.normpath(folder) if folder else ""
        self._groups: defaultdict[str, list[Symbol]] = defaultdict(list)
        for group in sorted(selection.groups, key=lambda group: group.line):
            self._groups[group.path].append(group)

    def plan(self) -> list[TestRun]:
        by_path: defaultdict[str, list[Lineage]] = defaultdict(list)
        for case in sorted(self._selection.cases, key=lambda case: (case[0].path, [symbol.line for symbol in case])):
            by_path[case[0].path].append(case)
        paths = list(by_path)
        if self._selection.cut:
            self.notices.append("The search was cut short, so all tests in its languages are to be run.")
            reached = set(map(self._index.rules, paths))
            paths += (path for path in self._files_with_cases() if not reached or self._index.rules(path) in reached)
        chosen = self._projects(paths)
        if lost := [path for path in by_path if not self._project_of(path)]:
            self.notices.append(f"No runner is known for the tests in {count(len(lost), 'file')}, such as {lost[0]}.")
        if chosen:
            return [self._run(project, {path: by_path[path] for path in own}) for project, own in chosen.items()]
        idle = self._projects(self._files_with_cases())
        if self._runner and not idle:
            raise NotFound(f"No test here is run by {self._runner!r}.", "Leave the runner out to see which are used.")
        self.notices.append("No test is selected.")
        return [_run_of(project, list(project.runner.nothing), 0) for project in idle]

    def _files_with_cases(self) -> list[str]:
        """Return a file with cases from each folder that has one, which is enough to find the runners."""
        index = self._index
        others = (path for path in index.view.files if index.rules(path))
        found: dict[tuple[str, Testing | None], str] = {}
        for path in [*index.test_files, *islice(others, _FILES_PROBED)]:
            if (key := (posixpath.dirname(path), index.rules(path))) not in found and index.in_file(path):
                found[key] = path
        return list(found.values())

    def _projects(self, paths: Sequence[str]) -> dict[_Project, list[str]]:
        self._files.load(paths)
        found: defaultdict[_Project, list[str]] = defaultdict(list)
        for path in dict.fromkeys(paths):
            project = self._project_of(path)
            if project and self._runner in ("", project.runner.name) and self._folder in ("", project.folder or "."):
                found[project].append(path)
        for project in list(found):
            if other := project.runner.also_runs:
                found[project] += found.pop(project._replace(runner=other), ())
        return found

    def _find_project(self, path: str) -> _Project | None:
        rules = self._index.rules(path)
        found = rules.find_runner(self._files, path) if rules else None
        if not rules or not found:
            return None
        # A runner that is asked for by name is taken at its word for all the tests of its language.
        return _Project(next((r for r in rules.runners if r.name == self._runner), found[0]), found[1], rules)

    def _run(self, project: _Project, cases: dict[str, list[Lineage]]) -> TestRun:
        runner, total = project.runner, sum(map(len, cases.values()))
        if self._selection.cut or any(
            is_under(f"{project.folder}/", folder) and rules in (None, project.rules)
            for folder, rules in self._selection.folders
        ):
            return _run_of(project, list(runner.everything), total)
        arguments = runner.arguments([self._chosen(project, path, chosen) for path, chosen in cases.items()])
        if _is_too_long(arguments):
            arguments = runner.arguments([self._chosen(project, path, self._index.in_file(path)) for path in cases])
            extent = "all tests" if _is_too_long(arguments) else "whole files"
            self.notices.append(f"The list for {runner.name} is too long for a command line, so it runs {extent}.")
        return _run_of(project, list(runner.everything) if _is_too_long(arguments) else arguments, total)

    def _chosen(self, project: _Project, path: str, cases: Sequence[Lineage]) -> ChosenFile:
        return ChosenFile(
            path=path.removeprefix(f"{project.folder}/") if project.folder else path,
            cases=cases,
            groups=[_lineage_of(self._index, group) for group in self._groups[path]],
            is_complete=len(cases) >= len(self._index.in_file(path)),
        )


def _lineage_of(index: CaseIndex, group: Symbol) -> Lineage:
    return () if group.kind is SymbolKind.FILE else index.lineage(group)


def _run_of(project: _Project, arguments: list[str], tests: int) -> TestRun:
    runner, quoted = project.runner, " ".join(map(_quote, arguments))
    command = f"{runner.command} {quoted}"
    if project.folder:
        command = f"(cd {_quote(f'./{project.folder}')} && {command})"
    return TestRun(runner.name, project.folder, arguments, quoted, command, tests)


def _quote(word: str) -> str:
    """Quote a word as `shlex.quote` does, but leave more words bare, since `$(…)` does not take quotes off."""
    return word if _NEEDS_NO_QUOTES.fullmatch(word) else "'" + word.replace("'", "'\"'\"'") + "'"


def _is_too_long(arguments: Sequence[str]) -> bool:
    return sum(len(_quote(argument).encode()) + 1 for argument in arguments) > limits.TEST_ARGUMENT_BYTES
