"""Notes and calls in notebooks, and in files whose language a setting chooses."""

import json

import pytest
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
