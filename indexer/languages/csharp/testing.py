"""The tests of xUnit, NUnit and MSTest, as `dotnet test` runs them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from ....core.code import Harness
from ...extraction.facts import Definition
from ..testing import (
    CASE,
    SETUP,
    ChosenFile,
    Recorder,
    Runner,
    Testing,
    Workspace,
    annotations_of,
    folders_above,
    mark_classes,
    types_in,
)

_SIGN = re.compile(rb"Test|Fact|Theory|SetUp")
_CASE = re.compile(r"(?:\w*(?:Fact|Theory|TestMethod)|Test|TestCase|TestCaseSource)(?:Attribute)?")
_SETUP = re.compile(r"(?:(?:OneTime)?(?:SetUp|TearDown)|(?:Test|Class|Assembly)(?:Initialize|Cleanup))(?:Attribute)?")
_SOLUTION, _PROJECT = re.compile(r"\.slnx?$"), re.compile(r"\.csproj$")
_LIFETIME_METHODS = ("Dispose", "InitializeAsync", "DisposeAsync")


def mark(extractor: Recorder) -> None:
    def harness_of(method: Definition, owner: Definition) -> Harness | None:
        attributes = annotations_of(extractor, method)
        if any(map(_CASE.fullmatch, attributes)):
            return CASE
        return SETUP if method.name in _LIFETIME_METHODS or any(map(_SETUP.fullmatch, attributes)) else None

    if _SIGN.search(extractor.source):
        mark_classes(extractor, harness_of)


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str]:
    """Return the folder of the nearest solution, or else of the nearest project."""
    for pattern in (_SOLUTION, _PROJECT):
        holders = set(map(posixpath.dirname, workspace.matching(pattern)))
        if folders := [folder for folder in folders_above(path) if folder in holders]:
            return DOTNET, folders[0]
    return DOTNET, ""


def _filter(files: Sequence[ChosenFile]) -> list[str]:
    # A fixture's arguments come between the class and the method, so those are two conditions.
    terms = (
        f"FullyQualifiedName~{types_in(case)[-1]}"
        + ("" if file.is_complete else f"&FullyQualifiedName~.{case[-1].name}")
        for file in files
        for case in file.cases
    )
    return ["--filter", "|".join(f"({term})" for term in dict.fromkeys(terms))]


DOTNET = Runner("dotnet", "dotnet test", _filter, nothing=("--list-tests",), everything=("--nologo",))

TESTING = Testing(
    runners=(DOTNET,),
    find_runner=find_runner,
    settings=re.compile(r".*\.(?:csproj|slnx?|runsettings)|Directory\.\w+\.(?:props|targets)|global\.json"),
    mark=mark,
)
