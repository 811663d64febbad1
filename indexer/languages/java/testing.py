"""The tests of JUnit and TestNG, as Maven and Gradle run them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from ....core.code import Harness, Part, SymbolKind
from ...extraction.expressions import last_name
from ...extraction.facts import Definition
from ..testing import (
    CASE,
    SETUP,
    ChosenFile,
    Recorder,
    Runner,
    Testing,
    Workspace,
    annotated,
    annotations_of,
    folders_with,
    header_of,
    mark_classes,
    types_in,
)

_CASES = "Test ParameterizedTest RepeatedTest TestFactory TestTemplate Theory"
_STAGES = ("", "Each", "All", "Class", "Method", "Test", "Suite")
_HARNESSES = {
    **dict.fromkeys(_CASES.split(), CASE),
    **{f"{when}{stage}": SETUP for when in ("Before", "After") for stage in _STAGES},
    **dict.fromkeys(("Parameters", "DataProvider", "DataPoints", "Rule", "ClassRule"), SETUP),
}
_METHOD_SOURCE = re.compile(r"@(?:[\w.]+\.)?(?:Method|Field)Source\b(?:\(([^)]*))?")
_GRADLE_FILES = ("build.gradle", "build.gradle.kts")

_OWN_RUNNER = "RunWith"
"""The harness name of a class whose JUnit 4 runner may rename its cases, so that it can only run whole."""


def mark(extractor: Recorder) -> None:
    def harness_of(method: Definition, owner: Definition) -> Harness | None:
        if found := annotated(extractor, method, _HARNESSES):
            return found
        if method.name in ("setUp", "tearDown"):
            return SETUP
        is_junit3 = any(last_name(base).endswith("TestCase") for base in owner.bases)
        return CASE if is_junit3 and method.name.startswith("test") and not method.parameters else None

    if b"Test" not in extractor.source and b"junit" not in extractor.source:
        return
    mark_classes(extractor, harness_of)
    _mark_argument_sources(extractor)
    for cls in extractor.definitions:
        if cls.kind is SymbolKind.CLASS and cls.harness and _OWN_RUNNER in annotations_of(extractor, cls):
            cls.harness = Harness(Part.GROUP, _OWN_RUNNER)


def _mark_argument_sources(extractor: Recorder) -> None:
    """Mark the methods that `@MethodSource` names as fixtures of its cases. With no name, it means the case's own."""
    sources: set[str] = set()
    for case in extractor.definitions:
        if case.harness == CASE and (found := _METHOD_SOURCE.search(header_of(extractor, case))):
            needs = tuple(re.findall(r'(\w+)"', found[1] or "")) or (case.name,)
            case.harness = Harness(Part.CASE, needs=needs)
            sources.update(needs)
    for source in extractor.definitions:
        if source.name in sources and source.harness is None:
            source.harness = Harness(Part.FIXTURE)


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str]:
    """Return Gradle in the nearest project, as it fails in one with no match, or else Maven in the outermost."""
    if projects := folders_with(workspace, path, *_GRADLE_FILES):
        return GRADLE, projects[0]
    return MAVEN, next(reversed(folders_with(workspace, path, "pom.xml")), "")


def _methods_by_class(files: Sequence[ChosenFile]) -> dict[str, list[str]]:
    """Map each class's binary name to patterns for its chosen methods. No pattern means all of them."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        for case in file.cases:
            methods = found["$".join(types_in(case))]
            if not file.is_complete and not any(s.harness and s.harness.name == _OWN_RUNNER for s in case):
                methods.append(re.sub(r"\W+", "*", case[-1].name.strip("`")))
    return found


def _maven_arguments(files: Sequence[ChosenFile]) -> list[str]:
    classes = (f"{name}#{'+'.join(methods)}" if methods else name for name, methods in _methods_by_class(files).items())
    return [f"-Dtest={','.join(classes)}", "-Dsurefire.failIfNoSpecifiedTests=false"]


def _gradle_arguments(files: Sequence[ChosenFile]) -> list[str]:
    classes = _methods_by_class(files).items()
    names = (f"{name}.{method}".removesuffix(".") for name, methods in classes for method in methods or [""])
    return [word for name in names for word in ("--tests", name)]


MAVEN = Runner("maven", "mvn test", _maven_arguments, nothing=("-DskipTests",), everything=("-DskipTests=false",))
GRADLE = Runner("gradle", "gradle test", _gradle_arguments, nothing=("--dry-run",), everything=("--continue",))

TESTING = Testing(
    runners=(MAVEN, GRADLE),
    find_runner=find_runner,
    settings=re.compile(r"pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|gradle\.properties"),
    mark=mark,
)
