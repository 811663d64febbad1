"""The tests of PHPUnit."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ....core.code import Harness, Part
from ...extraction.facts import Definition
from ...selection import is_test
from ..testing import (
    CASE,
    SETUP,
    ChosenFile,
    Recorder,
    Runner,
    Testing,
    Workspace,
    annotations_of,
    folders_with,
    header_of,
    mark_classes,
    types_in,
)

_SETUP_METHODS = ("setUp", "tearDown", "setUpBeforeClass", "tearDownAfterClass")
_SETUP_TAGS = frozenset({"before", "after", "beforeclass", "afterclass"})
_PROVIDER = re.compile(r"""(?:@dataProvider\s+|DataProvider\(\s*["'])(\w+)""")


def mark(extractor: Recorder) -> None:
    def harness_of(method: Definition, owner: Definition) -> Harness | None:
        tags = re.findall(r"@(\w+)", _doc_comment(extractor, method)) + annotations_of(extractor, method)
        lowered = {tag.lower() for tag in tags}
        if method.name in providers:
            return Harness(Part.FIXTURE)
        if "test" in lowered or (method.name.startswith("test") and "private" not in header_of(extractor, method)):
            return CASE
        return SETUP if method.name in _SETUP_METHODS or lowered & _SETUP_TAGS else None

    if b"Test" not in extractor.source:
        return
    providers = set(_PROVIDER.findall(extractor.source.decode(errors="replace")))
    mark_classes(extractor, harness_of)
    for case in extractor.definitions:
        if providers and case.harness == CASE:
            needs = _PROVIDER.findall(_doc_comment(extractor, case) + header_of(extractor, case))
            case.harness = Harness(Part.CASE, needs=tuple(needs))


def _doc_comment(extractor: Recorder, method: Definition) -> str:
    source, end = extractor.source, method.start
    while end and source[end - 1 : end].isspace():
        end -= 1
    return source[source.rfind(b"/*", 0, end) : end].decode(errors="replace") if source.endswith(b"*/", 0, end) else ""


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str]:
    folders = folders_with(workspace, path, "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
    return PHPUNIT, next(iter(folders or folders_with(workspace, path, "composer.json")), "")


def _filter(files: Sequence[ChosenFile]) -> list[str]:
    names = (
        f"{types_in(case)[-1]}::" + ("" if file.is_complete else rf"{case[-1].name}(?!\w)")
        for file in files
        for case in file.cases
    )
    return ["--filter", f"/{'|'.join(dict.fromkeys(names))}/"]


PHPUNIT = Runner("phpunit", "vendor/bin/phpunit", _filter, nothing=("--list-suites",), everything=("--filter", "/./"))

TESTING = Testing(
    runners=(PHPUNIT,),
    find_runner=find_runner,
    settings=re.compile(r"phpunit.*\.(?:xml|dist)|composer\.(?:json|lock)"),
    mark=mark,
    collects=is_test,
)
