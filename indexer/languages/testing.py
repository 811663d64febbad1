"""The record that describes a language's tests: how they are written, where they are, and what runs them.

A language that has such rules keeps them as `TESTING` in its folder's `testing.py`.
"""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ...core.code import TYPE_KINDS, Harness, Part, Symbol, SymbolKind
from ..extraction.facts import NONE, Definition, Scope
from .spec import Language

if TYPE_CHECKING:
    from tree_sitter import Node

CASE, GROUP, SETUP = Harness(Part.CASE), Harness(Part.GROUP), Harness(Part.SETUP)

_ANNOTATION_NAME = re.compile(r"[@\[,]\s*(?:\\?\w+(?:\.|::|\\))*(\w+)")
# A comment, an import that binds a name, or a line of one. An import that is there for its effect does not match.
_IMPORT_LINE = re.compile(
    r"""\s*(?://.*|\#\s.*|\#include\b.*|(?:import|from|use|using)\s+(?![\s"'_])[^=]*"""
    r"""|(?:[a-z]\w*\s+)?"[^"]*"|[\w\s]+,|[)}];?|\}\s*from\s.*|)"""
)
_KEYWORDS = frozenset({"import", "from", "use", "using", "include", "as", "type", "crate"})
_WORD = re.compile(r"\w+")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')


class Recorder(Protocol):
    """What the rules need of the extractor that is reading a file."""

    source: bytes
    definitions: list[Definition]
    scopes: list[Scope]

    def text(self, node: Node | None) -> str: ...


class Titled(NamedTuple):
    """A test case or a suite that is written as a call, and is no definition to the language itself."""

    kind: SymbolKind
    node: Node
    name_node: Node
    title: str
    signature: str
    body: Node | None = None
    last: Node | None = None
    """The last of the nodes that it spans, if `node` is only the first."""


Lineage = tuple[Symbol, ...]
"""A test case or a group, after the definitions around it."""


class ChosenFile(NamedTuple):
    """The tests to run in one file."""

    path: str
    """The path from the folder in which the runner starts."""
    cases: Sequence[Lineage]
    groups: Sequence[Lineage]
    """The groups that run as a whole. An empty lineage stands for the file."""
    is_complete: bool
    """Whether `cases` holds all of the file's known cases."""


class Runner(NamedTuple):
    """A program that runs tests."""

    name: str
    command: str
    arguments: Callable[[Sequence[ChosenFile]], list[str]]
    """The function that makes arguments which select at least the chosen tests."""
    nothing: tuple[str, ...]
    """Arguments with which it runs no test, and succeeds."""
    everything: tuple[str, ...]
    """Arguments with which it runs all tests. There is at least one, since `xargs -r` takes none for no work."""
    also_runs: Runner | None = None
    """A runner whose tests it takes over, in a project that has tests for both."""


class Program(NamedTuple):
    """Code that a process starts in."""

    path: str
    """The end of a file's path or, with an `entry`, a part of it."""
    entry: str = ""
    """The qualified name of what is called. It is empty for the file's top level."""


class Workspace(Protocol):
    """The tracked files of a commit."""

    @property
    def paths(self) -> Collection[str]: ...

    def text(self, path: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        ...

    def load(self, paths: Iterable[str]) -> None:
        """Read many files at once, ahead of `text`."""
        ...

    def matching(self, pattern: re.Pattern[str], folder: str = "") -> Sequence[str]:
        """Return the paths below a folder in which a pattern is found. The answer is kept for the next call."""
        ...


@dataclass(frozen=True, eq=False)
class Testing:
    runners: tuple[Runner, ...]
    find_runner: Callable[[Workspace, str], tuple[Runner, str] | None]
    """The function that returns the runner of a test file, and the folder to start it in."""
    settings: re.Pattern[str]
    """The names of files that bear on all the tests in and below their folder, such as manifests."""
    mark: Callable[[Recorder], None] = lambda extractor: None
    """The function that sets `harness` on a file's definitions, once all are recorded."""
    titled: Callable[[Recorder, Node], Iterable[Titled]] = lambda extractor, root: ()
    separator: str = " > "
    """What joins a title to the name of the definition around it."""
    collects: Callable[[str], bool] = lambda path: True
    """The function that tells whether a runner looks for cases at a path."""
    configured_files: Callable[[Workspace], Iterable[str]] = lambda workspace: ()
    """The function that returns the files that a project's settings name as tests, whatever they are called."""
    imported_as: Callable[[str, str], Iterable[str]] = lambda text, name: ()
    """The function that returns the other names under which a file's text imports a fixture."""
    shares: Callable[[str], bool] = lambda path: False
    """The function that tells whether a file's top-level set-up code and fixtures serve its whole folder."""
    shares_below: bool = False
    """Whether they serve the folders below it too."""
    runs_imported: bool = False
    """Whether a runner also collects the cases that a file imports."""
    is_program: Callable[[str, Collection[str]], bool] = lambda path, names: False
    """The function that tells, from its path and top-level names, whether a file with no known case is a test."""
    cases_outside_class: bool = False
    """Whether a case may belong to a class that it only names."""
    methods_need_host: bool = False
    """Whether a method that is a case runs only when another case hands its type to the framework."""
    symbol_name: Callable[[str], str] | None = None
    """The function that returns the name of the symbol that a runner knows by another name."""
    launcher: re.Pattern[str] | None = None
    """What stands in code that starts another process."""
    commands: Callable[[Workspace], Iterable[tuple[str, Program]]] = lambda workspace: ()
    """The function that returns the commands that a project's manifests install, with what they run."""
    named_programs: Callable[[str], Iterable[tuple[int, Program]]] = lambda text: ()
    """The function that returns the programs that a text names other than by a path or a command, by offset."""

    def serves(self, path: str, other: str) -> bool:
        """Tell whether the top-level set-up code and fixtures at `path` apply to the tests at `other`."""
        folder = posixpath.dirname(path)
        is_near = is_under(other, folder) if self.shares_below else posixpath.dirname(other) == folder
        return path == other or (is_near and self.shares(path))


@cache
def testing_of(language: Language) -> Testing | None:
    return language.module("testing").TESTING if find_spec(f"{language.package}.testing") else None


def header_of(extractor: Recorder, definition: Definition) -> str:
    """Return the text of a definition before its name: its decorators, annotations and modifiers."""
    return extractor.source[definition.start : definition.name_start].decode(errors="replace")


def parent_of(extractor: Recorder, definition: Definition) -> Definition | None:
    owner = extractor.scopes[definition.outer_scope].owner
    return None if owner == NONE else extractor.definitions[owner]


def annotations_of(extractor: Recorder, definition: Definition) -> list[str]:
    """Return the last names of a definition's annotations, written as `@a.Name(…)` or `[Name, Other]`."""
    return _ANNOTATION_NAME.findall(_STRING.sub("", header_of(extractor, definition)))


def mark_classes(extractor: Recorder, harness_of: Callable[[Definition, Definition], Harness | None]) -> None:
    """Mark each method by a function of it and its class. A concrete class with cases is a group."""
    for definition in extractor.definitions:
        if definition.kind is SymbolKind.CLASS and "Test" in definition.name:  # It may inherit all its cases.
            _mark_group(extractor, definition)
        elif definition.kind is SymbolKind.METHOD:
            owner = parent_of(extractor, definition)
            if owner is not None and owner.kind in TYPE_KINDS:
                definition.harness = harness_of(definition, owner)
                if definition.harness == CASE and owner.harness is None:
                    _mark_group(extractor, owner)


def _mark_group(extractor: Recorder, owner: Definition) -> None:
    if owner.kind is SymbolKind.CLASS and "abstract" not in header_of(extractor, owner).split():
        owner.harness = GROUP


def annotated(extractor: Recorder, definition: Definition, harnesses: Mapping[str, Harness]) -> Harness | None:
    """Return the harness of the first of a definition's annotations that has one."""
    return next((harnesses[name] for name in annotations_of(extractor, definition) if name in harnesses), None)


def differs_only_in_imports(old: str, new: str, rest: str) -> bool:
    """Tell whether a file's top level only gained imports and comments, or lost some that `rest` has no use for."""
    old_lines, new_lines = Counter(old.split("\n")), Counter(new.split("\n"))
    differing = (old_lines - new_lines) + (new_lines - old_lines)
    if not differing or not all(_IMPORT_LINE.fullmatch(line) for line in differing):
        return False
    old_words, new_words = (Counter(_WORD.findall(text)) for text in (old, new))
    lost = old_words - new_words
    # Words that are lost and gained together may be a name that now comes from somewhere else.
    return not lost or (not new_words - old_words and set(_WORD.findall(rest)).isdisjoint(lost.keys() - _KEYWORDS))


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, the nearest first. The root is the empty string."""
    while path:
        path = posixpath.dirname(path)
        yield path


def folders_with(workspace: Workspace, path: str, *names: str) -> list[str]:
    """Return the folders above a path that hold a file of one of these names, the nearest first."""
    paths = workspace.paths
    return [folder for folder in folders_above(path) if any(posixpath.join(folder, name) in paths for name in names)]


def is_under(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def types_in(lineage: Lineage) -> list[str]:
    return [symbol.name for symbol in lineage if symbol.kind in TYPE_KINDS]


def any_of(patterns: Iterable[str]) -> str:
    """Join regular expressions as alternatives.

    The first and last match no name. They take up the shell's quotes, which `$(…)` would pass on as text.
    """
    return "|".join(["^$", *dict.fromkeys(patterns), "^$"])


def as_operand(path: str) -> str:
    """Return a relative path in a form that no program takes for an option or a file of arguments."""
    return f"./{path}" if path.startswith(("-", "@")) else path
