"""The tests of C and C++: GoogleTest's, and the functions that other frameworks' `TEST` macros head."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ....core.code import Harness, Part, SymbolKind
from ...selection import is_test
from ..testing import CASE, SETUP, ChosenFile, Recorder, Runner, Testing, Workspace

_GOOGLE_TEST = re.compile(rb"(?:G?TEST|TYPED_TEST)(?:_[FP])?\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")
_OTHER_TEST = re.compile(rb"(?:(?:[A-Z]+_)*TEST(?:_[A-Z]+)*|SCENARIO)\s*\(")
_SETUP = re.compile(r"(?:SetUp|TearDown)(?:TestSuite|TestCase)?")


def mark(extractor: Recorder) -> None:
    source = extractor.source
    if b"TEST" not in source and b"SetUp" not in source and b"SCENARIO" not in source:
        return
    for function in extractor.definitions:
        if function.kind is SymbolKind.METHOD and _SETUP.fullmatch(function.name):
            function.harness = SETUP
        elif function.kind is SymbolKind.FUNCTION:
            if found := _GOOGLE_TEST.match(source, function.start):
                function.harness = Harness(Part.CASE, f"{found[1].decode()}.{found[2].decode()}")
            elif _OTHER_TEST.match(source, function.start) and function.body_start < function.end:
                function.harness = CASE


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str] | None:
    return (GOOGLE_TEST, "") if _GOOGLE_TEST.search(workspace.text(path).encode()) else None


def _filter(files: Sequence[ChosenFile]) -> list[str]:
    patterns = []
    for test in (case[-1] for file in files for case in file.cases):
        suite, _, name = (test.harness.name if test.harness else "").partition(".")
        name, macro = name or "*", test.signature.partition("(")[0].strip()
        # An instance is called `Prefix/Suite.Name/0`, or `Prefix/Suite/0.Name` if it is typed.
        if macro.startswith("TYPED"):
            patterns.append(f"*{suite}/*.{name}")
        else:
            patterns.append(f"*{suite}.{name}/*" if macro.endswith("_P") else f"{suite or '*'}.{name}")
    return [f"--gtest_filter={':'.join(dict.fromkeys(patterns))}"]


GOOGLE_TEST = Runner(
    "googletest", "TEST_PROGRAM", _filter, nothing=("--gtest_list_tests",), everything=("--gtest_filter=*",)
)

TESTING = Testing(
    runners=(GOOGLE_TEST,),
    find_runner=find_runner,
    settings=re.compile(r"CMakeLists\.txt|.*\.cmake|meson\.build|Makefile|BUILD(?:\.bazel)?"),
    mark=mark,
    is_program=lambda path, names: is_test(path) and "main" in names,
    cases_outside_class=True,
    symbol_name=lambda name: f"{name.replace('.', '_')}_Test",
)
