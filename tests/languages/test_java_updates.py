"""Comparing two methods stops at the first difference, so a caller records no key for the later parameters' types."""

import pytest
from language_fixtures import Project, found_facts

FILES = {
    "shop/Item.java": "package shop;\nclass Item {}\n",
    "shop/Till.java": "package shop;\nclass Till extends Base { void sell(int count, Item item) {} }\n",
    "shop/Main.java": "package shop;\nclass Main { void run(Till till) { till.sell(unknown(), unknown()); } }\n",
}
BASE = "package shop;\n{imports}class Base {{ void sell({parameters}) {{}} }}\n"


@pytest.mark.parametrize("first", ["long count, Item item", "int count"])
def test_a_caller_is_linked_again_once_the_skipped_types_matter(first, tmp_path):
    project, graph, reached = Project(tmp_path), None, []
    same = "int count, Item item"
    for imports, parameters in (("", first), ("", same), ("import other.Item;\n", same)):
        commit = project.commit(FILES | {"shop/Base.java": BASE.format(imports=imports, parameters=parameters)})
        graph = project.index(commit, graph)
        assert graph.files == project.index(commit).files
        found = found_facts(graph.files)
        reached.append(found["shop/Main.java", 2, "calls"] | found["shop/Main.java", 2, "guess"])
    assert reached[1:] == [{"Till.sell"}, {"Till.sell", "Base.sell"}]
