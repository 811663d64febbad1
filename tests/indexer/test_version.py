"""A version changes with everything that decides its data, and with nothing else."""

import ast
import re
import shutil
import sys
from functools import cache
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest
from anchorline.core import limits
from anchorline.indexer import version
from anchorline.indexer.version import INDEXER_SOURCES, SEARCH_SOURCES, source_files, without_prose

ROOT = Path(version.__file__).parents[1]
VERSIONS = (version.indexer_version, version.precise_version, version.search_version, version.stored_graph_version)
# What the covered code imports, although it cannot change a result.
NEUTRAL = {
    "core/caching.py": "It returns what it was given.",
    "core/compression.py": "What it compresses comes back the same.",
    "core/errors.py": "It holds no logic.",
    "core/limits.py": "The limits that matter are covered by value.",
    "core/progress.py": "It only reports.",
    "indexer/pool.py": "A file's graph is the same in any batch or process.",
    "indexer/git/objects.py": "An object's id fixes its content.",
    "indexer/git/gitmodules.py": "It only gives the name of a file.",
    "indexer/git/submodules.py": "An expansion's id fixes its files and its list of submodules.",
    "indexer/precise/storage.py": "Another digest only makes precise calls be merged again.",
    "indexer/version.py": "It is the version.",
    "search/models.py": "Vectors are kept under the name of their model.",
}
NEUTRAL_LIMITS = {"KIB", "MIB", "SHOWN_LINE_CHARS"}
NEUTRAL_LIBRARIES = {"msgspec"}


def imports_of(path):
    """Yield the project's files and the other packages that a module imports, at any depth of its code."""
    package = ".".join(("anchorline", *path.relative_to(ROOT).parent.parts))
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            top, *rest = resolve_name("." * node.level + (node.module or ""), package).split(".")
            module = ROOT.joinpath(*rest)
            for alias in node.names:
                files = (module / f"{alias.name}.py", module.with_suffix(".py"), module / "__init__.py")
                yield next(filter(Path.exists, files)) if top == "anchorline" else top


@cache
def remembered_imports_of(path):
    return set(imports_of(path))


def modules(patterns):
    return [path for path in source_files(patterns) if path.suffix == ".py"]


@pytest.mark.parametrize(
    ("patterns", "libraries"),
    [(INDEXER_SOURCES, set()), (INDEXER_SOURCES + SEARCH_SOURCES, {"pystemmer", "numpy"})],
    ids=["indexer", "search"],
)
def test_all_that_the_code_imports_is_covered(patterns, libraries):
    covered = modules(patterns)
    imported = {found for path in covered for found in remembered_imports_of(path)}
    own = {found for found in imported if isinstance(found, Path)}
    assert {str(path.relative_to(ROOT)) for path in own.difference(covered)} <= NEUTRAL.keys()
    distributions = packages_distributions()
    others = {distributions[name][0].lower().replace("_", "-") for name in imported - own - sys.stdlib_module_names}
    assert others <= {*version.INDEXER_LIBRARIES, *NEUTRAL_LIBRARIES, *libraries}
    words = {word for path in covered for word in re.findall(r"\b[A-Z_]+\b", without_prose(path.read_bytes()).decode())}
    assert words & vars(limits).keys() - NEUTRAL_LIMITS == set(version.INDEXER_LIMITS)


def test_every_file_of_extraction_linking_and_the_languages_is_covered():
    files = {path for name in ("extraction", "linking", "languages") for path in (ROOT / "indexer" / name).rglob("*.*")}
    left_out = {path for path in files.difference(source_files(INDEXER_SOURCES)) if "fixtures" not in path.parts}
    for_anchors = {"tokens.py", "token_rules.py", "surroundings.py", "surroundings_reader.py"}
    assert {path.name for path in left_out if path.suffix != ".pyc"} == for_anchors


def test_removing_prose_removes_no_code():
    def code(source):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(getattr(node, "body", None), list):
                node.body = [s for s in node.body if not (isinstance(s, ast.Expr) and type(s.value) is ast.Constant)]
        return ast.dump(tree)

    # A body that was only a docstring needs another statement, to parse.
    def filled(source):
        return re.sub(rb"(?m)^( *)((?:class|def) .*:)\n(?!\1 )", rb"\1\2 ...\n", source)

    for path in modules((*INDEXER_SOURCES, *SEARCH_SOURCES, *version.STORE_SOURCES, "indexer/precise/**/*")):
        assert code(filled(without_prose(path.read_bytes()))) == code(path.read_bytes()), path


@pytest.fixture(scope="module")
def source_copy(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for name in ("core", "graph", "indexer", "search"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("fixtures", "__pycache__"))
    return copy


remembered_without_prose = cache(without_prose)


@pytest.fixture
def changed_by(source_copy, monkeypatch):
    """Edit a copy of the source, and say which of the indexer's, precise, search and stored graph's versions change."""
    monkeypatch.setattr(version, "_ROOT", source_copy)
    monkeypatch.setattr(version, "without_prose", remembered_without_prose)

    def versions():
        found = [function() for function in VERSIONS]
        forget()
        return found

    def forget():
        for function in VERSIONS:
            function.cache_clear()

    def edit(path, added):
        original = (source_copy / path).read_bytes()
        (source_copy / path).write_bytes(original + added.encode())
        after = versions()
        (source_copy / path).write_bytes(original)
        return [old != new for old, new in zip(before, after, strict=True)]

    forget()
    before = versions()
    return edit


@pytest.mark.parametrize(
    ("path", "added", "changed"),
    [
        ("indexer/linking/calls.py", "X = 1\n", [True, True, True, True]),
        ("indexer/linking/calls.py", 'X = """\n# in a string\n"""\n', [True, True, True, True]),
        ("indexer/languages/python/queries.scm", "(comment) @x\n", [True, True, True, True]),
        ("core/code.py", "X = 1\n", [True, True, True, True]),
        ("indexer/precise/scip/convert.py", "X = 1\n", [False, True, False, True]),
        ("graph/store/database.py", "X = 1\n", [False, False, False, True]),
        ("graph/queries/uses.py", "X = 1\n", [False, False, False, False]),
        ("search/words.py", "X = 1\n", [False, False, True, False]),
        ("indexer/linking/calls.py", '\n# Why.\n"""What,\nat "length"."""\n', [False, False, False, False]),
        ("indexer/languages/python/tokens.py", "X = 1\n", [False, False, False, False]),
        ("indexer/git/mirror.py", "X = 1\n", [False, False, False, False]),
        ("core/errors.py", "X = 1\n", [False, False, False, False]),
        ("search/ranking.py", "X = 1\n", [False, False, False, False]),
    ],
)
def test_an_edit_changes_only_the_versions_that_it_concerns(changed_by, path, added, changed):
    assert changed_by(path, added) == changed


@pytest.mark.parametrize(("limit", "counts"), [("SCOPE_DEPTH", True), ("NOTE_CHARS", False)])
def test_a_limit_counts_if_indexing_uses_it(changed_by, monkeypatch, limit, counts):
    monkeypatch.setattr(limits, limit, 7)
    assert changed_by("core/limits.py", "") == [counts] * 4
