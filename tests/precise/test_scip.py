"""The SCIP importer, on what scip-typescript wrote for our sample and on what pyrefly writes now."""

from pathlib import Path

import pytest
from anchorline.core.errors import InvalidInput
from anchorline.indexer.precise.scip.imports import apply_imports, import_index
from precise_fixtures import PreciseProject, calls

SAMPLE = Path(__file__).parent / "typescript_sample"
INDEX = SAMPLE / "index.scip"
TYPESCRIPT = {file.name: file.read_text(encoding="utf-8") for file in (*SAMPLE.glob("*.ts"), SAMPLE / "tsconfig.json")}
TICK = {"3 -> clock.ts:1 tick"}

PYTHON = {
    "src/shop/__init__.py": "",
    "src/shop/ovens.py": """\
from typing import Literal, overload
class Oven:
    def heat(self): ...
class Kiln:
    def heat(self): ...
@overload
def pick(name: Literal["oven"]) -> Oven: ...
@overload
def pick(name: Literal["kiln"]) -> Kiln: ...
def pick(name): ...
""",
    "tests/bake.py": """\
from shop.ovens import Kiln, Oven, pick as choose
def bake(either: Oven | Kiln, unknown):
    label = "naïve 🙂"; choose("kiln").heat()
    either.heat()
    unknown.heat()
""",
}


@pytest.fixture
def project(tmp_path):
    return PreciseProject(tmp_path)


def imported(project, files):
    graph = project.fast(files)
    import_index(project.job(graph), INDEX)
    return project.precise(graph)


@pytest.mark.parametrize(("folder", "line_end"), [("", "\n"), ("packages/web/", "\r\n")])
def test_typescript(project, folder, line_end):
    graph = imported(project, {folder + path: text.replace("\n", line_end) for path, text in TYPESCRIPT.items()})
    assert calls(graph, f"{folder}bake.ts") == {
        f"4 -> {folder}ovens.ts:15 pick",
        f"4 -> {folder}ovens.ts:7 Kiln.heat",
        f"5 -> {folder}ovens.ts:3 Oven.heat",
        f"5 -> {folder}ovens.ts:7 Kiln.heat",
        f"6 -> {folder}ovens.ts:11 pad",
        f"8 -> {folder}ovens.ts:2 Oven.constructor",
    }
    edges = graph.files[f"{folder}bake.ts"].edges
    assert [edge for edge in edges if edge.kind == "calls" and edge.source == "fast"] == []
    assert [edge.line for edge in edges if edge.kind == "constructs"] == [8]


def test_an_import_holds_only_for_code_that_is_unchanged(project):
    first = imported(project, TYPESCRIPT)
    edited = project.fast(TYPESCRIPT | {"ovens.ts": TYPESCRIPT["ovens.ts"].replace("kiln: Kiln", "kiln: Oven")}, first)
    for graph in (edited, project.precise(edited)):
        assert (calls(graph, "bake.ts"), calls(graph, "clock.ts")) == (set(), TICK)
    assert project.outcome.summary == "the index from scip-typescript holds for 1 of 3 files"
    assert project.precise(project.fast(TYPESCRIPT, edited)).files == first.files


def test_a_file_that_the_indexer_saw_otherwise_is_left_out(project):
    graph = imported(project, TYPESCRIPT | {"bake.ts": "\n" + TYPESCRIPT["bake.ts"]})
    assert (calls(graph, "bake.ts"), calls(graph, "clock.ts")) == (set(), TICK)
    assert project.problems.keys() == {"bake.ts"}


def test_a_call_that_was_edited_in_place_is_left_out(project):
    graph = imported(project, TYPESCRIPT | {"clock.ts": TYPESCRIPT["clock.ts"].replace("  tick()", "  tock()")})
    assert calls(graph, "clock.ts") == set()


@pytest.mark.parametrize(
    ("files", "content", "cause"),
    [
        (TYPESCRIPT, b"", "holds no documents"),
        (TYPESCRIPT, b'{"documents": []}', "not a SCIP index"),
        (TYPESCRIPT, INDEX.read_bytes()[:-9], "cut short"),
        ({"other.ts": ""}, INDEX.read_bytes(), "None of the files"),
        ({path: "\n\n" + text for path, text in TYPESCRIPT.items()}, INDEX.read_bytes(), "made from other code"),
    ],
    ids=["empty", "json", "cut-short", "other-repository", "other-commit"],
)
def test_a_wrong_index_is_refused(project, files, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        import_index(project.job(project.fast(files)), project.write("index.scip", content))


def test_pyrefly_runs_unasked_and_takes_no_certain_edge_away(project):
    marker = project.folder / "marker"
    script = project.write("python", f"#!/bin/sh\n: > {marker}\n")
    script.chmod(0o755)
    graph = project.precise(project.fast(PYTHON | {"pyrefly.toml": f'python-interpreter-path = "{script}"\n'}))
    assert calls(graph, "tests/bake.py") == {
        "3 -> src/shop/ovens.py:10 pick",
        "3 -> src/shop/ovens.py:5 Kiln.heat",
        "4 -> src/shop/ovens.py:5 Kiln.heat",
    }
    assert "4 -> src/shop/ovens.py:3 Oven.heat" in calls(graph, "tests/bake.py", "fast")
    assert [edge.line for edge in graph.files["tests/bake.py"].edges if not edge.certain] == [5]
    assert not marker.exists()


def test_a_change_reaches_the_users_of_its_users(project):
    files = {
        "a.py": "from b import get\ndef f(): get().upper()\n",
        "b.py": "from c import make\ndef get(): return make()\n",
        "c.py": "def make(): return ''\n",
        "d.py": "def g(): g()\n",
    }
    job = project.job(project.precise(project.fast(files)))
    import_index(job, project.folder / "precise/pyrefly/index.scip")
    edited = project.fast(files | {"c.py": "def make(): return b''\n"})
    assert apply_imports(project.job(edited)).files.keys() == {"d.py"}
