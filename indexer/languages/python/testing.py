"""Python's tests, as pytest, unittest and Django find and run them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import translate

from ....core.code import CALLABLE_KINDS, Harness, Part, Symbol, SymbolKind
from ...extraction.expressions import last_name
from ...extraction.facts import Definition
from ..testing import (
    GROUP,
    ChosenFile,
    Lineage,
    Program,
    Recorder,
    Runner,
    Testing,
    Workspace,
    as_operand,
    folders_with,
    header_of,
    parent_of,
)
from .manifests import console_scripts, read_manifest

_SIGNS = (b"Test", b"test", b"fixture", b"setUp", b"setup", b"tearDown", b"teardown")
_SETUP_METHOD = re.compile(
    r"(?:setup|teardown)(?:_method|_class)?|(?:setUp|tearDown)(?:Class|TestData)?|async(?:SetUp|TearDown)"
)
_SETUP_FUNCTION = re.compile(r"(?:setup|teardown)_(?:module|function)|(?:setUp|tearDown)Module|pytest_\w+|load_tests")
_FIXTURE = re.compile(r"^\s*@(?:\w+\.)*(?:yield_|async_)?fixture\b([^@]*)", re.MULTILINE)
_RENAMED = re.compile(r"""\bname\s*=\s*["'](\w+)["']""")
_AUTOUSE = re.compile(r"\bautouse\s*=(?!\s*False)")
_USED_FIXTURES = re.compile(r"usefixtures\(([^)]*)")
_LOOKED_UP = re.compile(r"getfixturevalue|lazy_fixture|\blf\(")
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")
_PARAMETRIZED = re.compile(r"""parametrize\(\s*(?:argnames\s*=\s*)?("[^"]*"|'[^']*'|[(\[][^)\]]*)""")
_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$|(?:^|/)(?:tests?|testing)/(?!(?:.*/)?conftest\.py)")
_PYTHON_FILE = re.compile(r"(?<!conftest)\.py$")
_PYTEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_PROJECT_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg", "setup.py")
_PYTEST_SETTINGS = re.compile(r"(?:^|/)(?:\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg)$")
# The value is a TOML array, or else the rest of the line and any indented lines after it.
_PYTHON_FILES = re.compile(r"^python_files[ \t]*[=:][ \t]*(\[[^=]*?\](?=\s*(?:#|$))|.*(?:\n[ \t]+.*)*)", re.MULTILINE)
_FROM_IMPORT = re.compile(r"^[ \t]*from[ \t]+\S+[ \t]+import[ \t]*(\([^()]*\)|(?:.*\\\r?\n)*.*)", re.MULTILINE)
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt")
_PLAIN_CLASS = re.compile(r"\nclass Test\w*:")
_FILES_SAMPLED = 20
_MANIFEST = re.compile(r"(?:^|/)(?:pyproject\.toml|setup\.cfg|setup\.py)$")
_LAUNCHER = re.compile(
    r"subprocess|\b(?:Popen|check_output|check_call|pexpect|runpy|script_runner|sys\.executable|os\.(?:system|popen))\b"
)
_RUN_MODULE = re.compile(r"""(?:["' ]-[A-Za-z]{0,4}m["',\s]{1,200}|run_module\(\s{0,200}["'])(\w[\w.]*)""")

_UNITTEST = "unittest"
"""The harness name of a class that extends a `TestCase`, and so is collected whatever it is called."""


def mark(extractor: Recorder) -> None:
    if not any(sign in extractor.source for sign in _SIGNS):
        return
    for definition in extractor.definitions:
        if extractor.scopes[definition.outer_scope].local_root >= 0:
            continue
        if definition.kind is SymbolKind.CLASS:
            definition.harness = _class_harness(extractor, definition)
        elif definition.kind in CALLABLE_KINDS:
            definition.harness = _function_harness(extractor, definition)
        elif definition.name == "pytestmark":
            definition.harness = Harness(Part.SETUP, needs=_used_fixtures(_text(extractor, definition)))
        elif definition.name == "__test__" and (owner := parent_of(extractor, definition)):
            owner.harness = None if _text(extractor, definition).endswith("False") else GROUP


def _class_harness(extractor: Recorder, cls: Definition) -> Harness | None:
    needs = _used_fixtures(header_of(extractor, cls))
    if any(last_name(base).endswith("TestCase") for base in cls.bases):
        return Harness(Part.GROUP, _UNITTEST, needs)
    if cls.name.startswith("Test"):
        is_collected = "__init__" not in extractor.scopes[cls.scope].names
    else:  # Its base may be a library's, or the project may have changed pytest's `python_classes`.
        is_collected = cls.name.endswith(("Test", "Tests", "TestCase")) and not re.search("Base|Abstract", cls.name)
    if is_collected:
        return Harness(Part.GROUP, needs=needs)
    return Harness(Part.SETUP, needs=needs) if needs else None


def _function_harness(extractor: Recorder, function: Definition) -> Harness | None:
    header, is_method = header_of(extractor, function), function.kind is not SymbolKind.FUNCTION
    if fixture := _FIXTURE.search(header):
        renamed = _RENAMED.search(fixture[1])
        part = Part.SETUP if _AUTOUSE.search(fixture[1]) else Part.FIXTURE
        return Harness(part, renamed[1] if renamed else "", _needs(extractor, function, header))
    if function.name.startswith("test") or (is_method and function.name == "runTest"):
        return Harness(Part.CASE, needs=_needs(extractor, function, header))
    return Harness(Part.SETUP) if (_SETUP_METHOD if is_method else _SETUP_FUNCTION).fullmatch(function.name) else None


def _needs(extractor: Recorder, function: Definition, header: str) -> tuple[str, ...]:
    """Return the fixtures that a function asks for. An argument that `parametrize` fills directly is not one."""
    filled = [] if "indirect" in header else re.findall(r"\w+", " ".join(_PARAMETRIZED.findall(header)))
    names = [p.name for p in function.parameters if not (p.optional or p.variadic or p.name in filled)]
    text = _text(extractor, function)
    looked_up = _QUOTED_NAME.findall(text) if _LOOKED_UP.search(text) else ()
    return tuple(dict.fromkeys((*names, *_used_fixtures(header), *looked_up)))


def _used_fixtures(text: str) -> tuple[str, ...]:
    return tuple(_QUOTED_NAME.findall(" ".join(_USED_FIXTURES.findall(text))))


def _text(extractor: Recorder, definition: Definition) -> str:
    return extractor.source[definition.start : definition.end].decode(errors="replace")


def _configured_files(workspace: Workspace) -> Iterator[str]:
    """Yield the files that match pytest's setting `python_files` and have no usual name for a test."""
    for settings in workspace.matching(_PYTEST_SETTINGS):
        value = _PYTHON_FILES.search(workspace.text(settings))
        if patterns := re.findall(r"""[^\s,"']+\.py\b""", re.sub("#.*", "", value[1]).lstrip("[")) if value else ():
            # A pattern with a slash matches the end of the path, and any other matches the name.
            is_name = re.compile("|".join(translate(pattern) for pattern in patterns)).match
            is_path = re.compile(
                "|".join(translate(f"*/{pattern}") for pattern in patterns if "/" in pattern) or "$"
            ).match
            for path in workspace.matching(_PYTHON_FILE, posixpath.dirname(settings)):
                if not _TEST_FILE.search(path) and (is_name(posixpath.basename(path)) or is_path(f"/{path}")):
                    yield path


def _commands(workspace: Workspace) -> Iterator[tuple[str, Program]]:
    workspace.load(manifests := workspace.matching(_MANIFEST))
    for path in manifests:
        for name, module, entry in console_scripts(read_manifest(path, workspace.text(path))):
            stem = module.replace(".", "/")
            programs = Program(stem, entry), Program(f"{stem}.py"), Program(f"{stem}/__init__.py")
            yield from ((name, program) for program in programs)


def _run_modules(text: str) -> Iterator[tuple[int, Program]]:
    """Yield the files that `python -m` may run."""
    for found in _RUN_MODULE.finditer(text):
        stem = found[1].replace(".", "/")
        yield from ((found.start(1), Program(stem + end)) for end in (".py", "/__main__.py", "/__init__.py"))


def _imported_as(text: str, name: str) -> list[str]:
    return re.findall(rf"\b{re.escape(name)}\s+as\s+(\w+)", " ".join(_FROM_IMPORT.findall(text)))


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str]:
    """Choose pytest, which runs both kinds of test, unless the project shows signs of Django's or unittest alone."""
    folder = next(iter(folders_with(workspace, path, *_PROJECT_FILES)), "")
    settings = (workspace.text(posixpath.join(folder, name)) for name in (*_PROJECT_FILES, *_REQUIREMENTS))
    if folders_with(workspace, path, "conftest.py", "pytest.ini") or any("pytest" in text for text in settings):
        return PYTEST, folder
    for site in () if "pytest" in workspace.text(path) else folders_with(workspace, path, "manage.py"):
        if "django" in workspace.text(posixpath.join(site, "manage.py")):
            return DJANGO, site
    texts = map(workspace.text, [path, *workspace.matching(_PYTEST_FILE, folder)[:_FILES_SAMPLED]])
    return UNITTEST if all(map(_suits_unittest, texts)) else PYTEST, folder


def _suits_unittest(text: str) -> bool:
    return "TestCase" in text and "pytest" not in text and "\ndef test" not in text and not _PLAIN_CLASS.search(text)


def _makes_its_tests(path: str, names: Collection[str]) -> bool:
    """Tell whether a file with no written case has some that are assigned, as in `test_sum = make_test(sum)`."""
    return bool(_PYTEST_FILE.search(path)) and any(name.startswith(("test", "Test")) for name in names)


def _node_ids(files: Sequence[ChosenFile]) -> list[str]:
    """Return pytest's node ids. One that pytest does not collect would end the run, so a doubtful file runs whole."""
    found = []
    for file in files:
        if file.is_complete or not all(_is_surely_collected(symbol) for case in file.cases for symbol in case[:-1]):
            found.append(as_operand(file.path))
        else:
            found += ("::".join((as_operand(file.path), *names)) for names in _shortest(file))
    return found


def _is_surely_collected(cls: Symbol) -> bool:
    harness = cls.harness
    return harness is not None and harness.part is Part.GROUP and (cls.name.startswith("Test") or bool(harness.name))


def _dotted_names(files: Sequence[ChosenFile]) -> list[str]:
    found = []
    for file in files:
        module = file.path.removesuffix(".py").replace("/", ".")
        if file.is_complete or not module.replace(".", "_").isidentifier():
            found.append(as_operand(file.path) if module.startswith(("-", "@")) else module)
        else:
            found += (".".join((module, *names)) for names in _shortest(file))
    return found


def _shortest(file: ChosenFile) -> list[tuple[str, ...]]:
    """Return the names of the chosen cases, with a class in place of its cases if it runs as a whole."""
    whole = set(file.groups)

    def shorten(case: Lineage) -> Lineage:
        return next((case[:size] for size in range(1, len(case)) if case[:size] in whole), case)

    return list(dict.fromkeys(tuple(symbol.name for symbol in shorten(case)) for case in file.cases))


UNITTEST = Runner("unittest", "python -m unittest", _dotted_names, nothing=("--help",), everything=("discover",))
PYTEST = Runner(
    "pytest", "pytest", _node_ids, nothing=("--collect-only", "-qq"), everything=("-ra",), also_runs=UNITTEST
)
DJANGO = Runner("django", "python manage.py test", _dotted_names, nothing=("--help",), everything=(".",))

TESTING = Testing(
    runners=(PYTEST, UNITTEST, DJANGO),
    find_runner=find_runner,
    settings=re.compile(
        r"\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg|requirements.*\.txt|(?:uv|poetry|pdm|Pipfile)\.lock"
    ),
    mark=mark,
    collects=lambda path: bool(_TEST_FILE.search(path)),
    configured_files=_configured_files,
    imported_as=_imported_as,
    shares=lambda path: posixpath.basename(path) in ("conftest.py", "__init__.py"),
    shares_below=True,
    runs_imported=True,
    is_program=_makes_its_tests,
    launcher=_LAUNCHER,
    commands=_commands,
    named_programs=_run_modules,
)
