"""Go's tests, subtests, examples, fuzz targets and the suites of testify and gocheck, as `go test` runs them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.extractor import children
from ..testing import CASE, SETUP, ChosenFile, Recorder, Runner, Testing, Titled, Workspace, any_of, folders_with

_CASE = re.compile(r"(?:Test|Fuzz|Example)(?![a-z])")
_SUITE_SETUP = re.compile(r"(?:Set[uU]p|TearDown)(?:Suite|Test|SubTest)|(?:Before|After)Test")
_SUBTEST = re.compile(rb'\.(Run)\(\s*["`]')
_PRINTS = re.compile(rb"//\s*(?:unordered )?output:", re.IGNORECASE)


def mark(extractor: Recorder) -> None:
    for function in extractor.definitions:
        name = function.name
        if function.kind is SymbolKind.METHOD:
            if _SUITE_SETUP.fullmatch(name):
                function.harness = SETUP
            elif name.startswith("Test"):
                function.harness = CASE
        elif function.kind is SymbolKind.FUNCTION:
            if name in ("TestMain", "init"):
                function.harness = SETUP
            elif name.startswith("Example") and not _PRINTS.search(extractor.source, function.start, function.end):
                continue  # It is compiled, and never run.
            elif _CASE.match(name):
                function.harness = CASE


def titled(extractor: Recorder, root: Node) -> Iterator[Titled]:
    """Yield the subtests whose names are written out. The code of the others belongs to the test around them."""
    if b'"testing"' not in extractor.source:
        return
    for found in _SUBTEST.finditer(extractor.source):
        name = root.descendant_for_byte_range(*found.span(1))
        call = name and name.parent and name.parent.parent
        if name is None or name.type != "field_identifier" or call is None or call.type != "call_expression":
            continue
        match children(call.child_by_field_name("arguments")):
            case [title, function] if title.type.endswith("string_literal") and function.type == "func_literal":
                written = extractor.text(title)
                text = written[1:-1] if written.startswith("`") else re.sub(r'\\(["\\])', r"\1", written[1:-1])
                signature = f"{extractor.text(name.parent)}({written})"
                yield Titled(SymbolKind.TEST, call, title, text, signature, function.child_by_field_name("body"))


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str]:
    return GO, next(iter(folders_with(workspace, path, "go.mod")), "")


def _arguments(files: Sequence[ChosenFile]) -> list[str]:
    """Return the packages and the names of the top-level tests. A subtest runs with the test that holds it."""
    packages = dict.fromkeys(f"./{posixpath.dirname(file.path)}".removesuffix("/") for file in files)
    outermost = (case[0] for file in files for case in file.cases)
    names = [f"^{test.name}$" for test in outermost if test.kind is SymbolKind.FUNCTION and test.harness == CASE]
    return [*packages, "-run", any_of(names)] if names else [*packages]


GO = Runner("go", "go test", _arguments, nothing=("./...", "-count=0"), everything=("./...",))

TESTING = Testing(
    runners=(GO,),
    find_runner=find_runner,
    settings=re.compile(r"go\.(?:mod|sum|work)"),
    mark=mark,
    titled=titled,
    separator="/",
    collects=lambda path: path.endswith("_test.go"),
    shares=lambda path: True,
    cases_outside_class=True,
    methods_need_host=True,
)
