"""C#'s cases that are too large for a fixture, and what its resolver leaves in doubt."""

import pytest
from anchorline.core.code import Doubt
from language_fixtures import Project


def linked(tmp_path, source):
    project = Project(tmp_path)
    return project.index(project.commit({"a.cs": source})).files["a.cs"]


def test_the_right_one_of_many_overloads_is_called(tmp_path):
    classes = "".join(f"class T{number} {{}}\n" for number in range(70))
    overloads = "".join(f"void Visit(T{number} node) {{}}\n" for number in range(70))
    graph = linked(tmp_path, f"{classes}class V {{\n{overloads}void Go(T69 node) => Visit(node);\n}}")
    last = [symbol for symbol in graph.symbols if symbol.name == "Visit"][-1]
    assert [(edge.target, edge.certain) for edge in graph.edges if edge.kind == "calls"] == [(last.id, True)]


@pytest.mark.parametrize(
    ("statement", "is_in_doubt"),
    [
        ("new System.Collections.Generic.List<int>().Clear();", False),
        ("Outside.Make().Clear();", False),
        ("Outside.Make<Till>().Clear();", True),
        ("((dynamic)this).Clear();", True),
        ("this.Clear();", True),
        ("Till.Shared.Clear();", True),
        ("#if A\nf(1,\n#else\nf(Clear(),\n#endif\n2);", True),
    ],
)
def test_a_call_is_in_doubt_unless_it_surely_leaves_the_project(tmp_path, statement, is_in_doubt):
    unseen = "namespace Unused { class Till { public void Clear() {} } }\n"
    graph = linked(tmp_path, unseen + "class A { void Go() {\n" + statement + "\n} }")
    doubts = (names for doubt, names in graph.unexplained.items() if doubt is not Doubt.ENTRY_POINT)
    assert any("Clear" in names for names in doubts) == is_in_doubt
