"""Notes and calls in notebooks, and in files whose language a setting chooses."""

import json

import pytest
from anchor_fixtures import document
from anchorline.anchors.commits import CommitChanges
from anchorline.anchors.following import advance
from anchorline.anchors.matching import FilePair
from anchorline.anchors.model import Commit, Place, Shape, Trail, Version
from anchorline.anchors.verdicts import judge
from anchorline.indexer.text import clean_source
from note_harness import Notes

CHART = 'def chart(rows):\n    """Draw\n    %d rows."""\n    return draw(monthly(rows), title="Rain", days=30)'


def notebook(*cells, output="", kernel="python", indent=1):
    def cell(text):
        kind = "markdown" if text.startswith("# ") else "code"
        outputs = [{"output_type": "stream", "text": output.splitlines(True)}]
        return {"cell_type": kind, "outputs": outputs, "source": text.splitlines(True)}

    metadata = {"kernelspec": {"name": "any", "language": kernel}}
    return json.dumps({"cells": [*map(cell, cells)], "metadata": metadata, "nbformat": 4}, indent=indent)


def test_magics_become_python_and_lines_keep_their_numbers():
    magics = "%matplotlib inline\nfiles = !ls \\\n  -l\nchart?\n"
    magics += "if files:\n    %timeit -n 3 chart([])\nx = (1\n  % 2\n  != 0)"
    saved = notebook("# Rain\ndef no(): ...", magics, "", "%%bash\necho 'a\n", CHART, output="a\nb\n")
    script = clean_source(saved.encode())
    compile(script, "notebook", "exec")
    lines = script.decode().split("\n")
    for text in ("# def no(): ...", "    chart([])  # %timeit -n 3", "  != 0)", "def chart(rows):", '    %d rows."""'):
        assert text.split()[-1][-3:].strip('"') in saved.split("\n")[lines.index(text)]
    assert clean_source(b"\xef\xbb\xbf" + saved.replace("\n", "\r\n").encode()) == script
    assert clean_source(script) == script
    assert clean_source(notebook(CHART, indent=None).encode()).decode() == CHART + "\n"
    assert clean_source(notebook("x <- 1", kernel="R").encode()).strip() == b"# x <- 1"


@pytest.mark.parametrize(
    ("cell", "magics"),
    [
        ("x = (a\n  %b)\ny = a \\\n  %b", 0),
        ("ls = cd\nls -= 1\ncd if ls else ls", 0),
        ('x = """\n!a""" + "("  # \'\'\'\n!ls', 1),
        ("\n%%bash\nls 'a", 2),
        ("pip install rain\ncd ..\nrain.*?", 3),
    ],
)
def test_a_magic_is_only_one_at_the_start_of_a_statement(cell, magics):
    script = clean_source(notebook(cell, kernel=None).encode())
    compile(script, "notebook", "exec")
    assert script.count(b"get_ipython") == magics


@pytest.mark.parametrize(
    "text", ['{"cells": [{"source": 3}], "nbformat": 4}', '{"cells": [], "nbformat": ', '"nbformat"']
)
def test_what_is_no_notebook_is_left_alone(text):
    assert clean_source(text.encode()) == text.encode()


@pytest.mark.parametrize(
    ("path", "saved"),
    [
        ("a.ipynb", lambda code, **how: notebook("from rain import monthly", code, **how)),
        ("a.tac", lambda code, output="": f"from rain import monthly\n# {output}\n\n{code}\n"),
    ],
)
def test_calls_and_notes(make_repo, call, path, saved):
    settings = {".anchorline.toml": '[languages]\npython = ["*.tac"]\n'}
    repo = make_repo(files=settings | {"rain.py": "def monthly(rows):\n    return rows\n", path: saved(CHART)})
    notes = Notes(call, repo)
    (site,) = notes("callers", symbol="monthly")["callers"]
    assert site["name"] == "chart"
    assert "monthly(rows)" in saved(CHART).split("\n")[site["line"] - 1]
    note = notes.add("chart", text="`chart` covers 30 days")
    repo.commit({path: saved(CHART.replace("chart", "plot").replace(", days", ",\n        days"), output="ran")})
    assert notes.anchor(note)["state"] == "moved"
    repo.commit({path: saved(CHART.replace("chart", "plot").replace("30", "7"))})
    assert notes.anchor(note)["concern"] == "contradicted"


@pytest.mark.parametrize(("first", "then"), [("", "python"), ("python", ""), ("python", "ruby")])
def test_a_change_of_the_chosen_language_flags_no_text(make_repo, call, first, then):
    def settings(language):
        return {".anchorline.toml": f'[languages]\n{language} = ["*.tac"]\n' if language else ""}

    text = f"size = 1\n{CHART}\n"
    repo = make_repo(files=settings(first) | {"a.tac": text})
    notes = Notes(call, repo)
    on_lines, on_file = notes.add("a.tac:4-5"), notes.add("a.tac")
    repo.commit(settings(then) | {"a.tac": text + "\n"})
    assert (notes.state(on_lines), notes.state(on_file)) == ("fresh", "fresh")
    repo.commit({"a.tac": text.replace("size = 1", "size = 2")})
    assert (notes.state(on_lines), notes.state(on_file)) == ("fresh", "changed")
    repo.commit({"a.tac": text.replace("30", "7")})
    assert notes.state(on_lines) == "changed"


@pytest.mark.parametrize(
    ("path", "saved"),
    [
        ("a.ipynb", lambda code: notebook(code)),
        ("bin/chart", lambda code: f"#!/usr/bin/env -S uv run\n{code}\n"),
    ],
)
def test_lines_that_were_stored_before_their_file_had_a_language_stay_fresh(path, saved):
    text = saved(CHART)
    [(number, line)] = [(number, line) for number, line in enumerate(text.split("\n"), 1) if "days=30" in line]
    stored = Version(Place(Shape.LINES, path, path, number, number, number), line + "\n", after="\n")

    def state(code):
        changes = CommitChanges([FilePair(document(path, text), document(path, saved(code)))])
        return judge(stored, advance(Trail(stored), Commit("1"), changes).trail).state

    assert (state(f"size = 1\n{CHART}"), state(CHART.replace("30", "7"))) == ("fresh", "changed")
