import pytest
from language_fixtures import Project


def chain(length):
    files = {f"m{n}.py": f"from m{n - 1} import *\ndef f{n}():\n    start()\n" for n in range(1, length + 1)}
    return files | {"m0.py": "def start(): ...\n"}


def callees(graph, path):
    return [edge.target.partition(".py")[0] for edge in graph.files[path].edges if edge.kind == "calls"]


def test_a_name_is_found_through_any_number_of_wildcard_imports(tmp_path):
    project = Project(tmp_path)
    graph = project.index(project.commit(chain(200)))
    assert [callees(graph, f"m{n}.py") for n in range(1, 201)] == [["m0"]] * 200
    assert len(graph.files["m200.py"].reads) == len(graph.files["m100.py"].reads)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ({"m5.py": "from m4 import *\ndef start(): ...\n"}, ["m5"]),
        ({"m5.py": "from m4 import *\n__all__ = ['other']\n"}, []),
        ({"m5.py": "from m4 import *\n__all__ = ['start']\n"}, ["m0"]),
        ({"m5.py": "from m4 import *\nfrom late import *\n", "late.py": "def start(): ...\n"}, ["late"]),
        ({"m5.py": "from m4 import *\nfrom m20 import *\n"}, ["m0"]),
        ({"m5/__init__.py": ""}, []),
    ],
    ids=["hidden", "not listed", "listed", "later import", "cycle", "package added"],
)
def test_an_edit_far_up_a_chain_of_wildcard_imports_reaches_its_end(tmp_path, edit, expected):
    project = Project(tmp_path)
    before = project.index(project.commit(chain(32)))
    assert callees(project.index(project.commit(chain(32) | edit), before), "m32.py") == expected
