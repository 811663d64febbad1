"""A commit costs what it changes."""

import pytest
from anchorline.indexer.pool import Pool
from language_fixtures import Project

SHOP = {
    "store.py": "class Cart:\n    def add(self): ...\n\ndef load():\n    return Cart()\n\ndef other():\n    return 1\n",
    "till.py": "from store import load\n\ndef sell():\n    load().add()\n",
    "audit.py": "from store import other\n\ndef audit():\n    other()\n",
}


@pytest.mark.parametrize(
    ("old", "new", "linked"),
    [
        ("class Cart", "# A comment.\nclass Cart", {"store.py"}),
        ("return 1", "return 2", {"store.py"}),
        ("return Cart()", "return []", {"store.py", "till.py"}),
        ("def add", "def put", {"store.py", "till.py"}),
        ("def other", "def another", {"store.py", "audit.py"}),
    ],
    ids=["comment", "unused result", "used result", "method", "function"],
)
def test_only_files_that_read_what_changed_are_linked_again(tmp_path, old, new, linked):
    project = Project(tmp_path)
    before = project.index(project.commit(SHOP))
    commit = project.commit(SHOP | {"store.py": SHOP["store.py"].replace(old, new)})
    update = project.update(commit, before)
    assert update.parsed == 1
    assert {graph.path for graph in update.files} == linked
    assert before.after(update, commit).files == project.index(commit).files


def test_a_moved_file_is_not_parsed_again(tmp_path):
    project = Project(tmp_path)
    before = project.index(project.commit(SHOP))
    moved = {path.replace("audit", "review"): text for path, text in SHOP.items()}
    update = project.update(project.commit(moved), before)
    assert (update.parsed, update.removed) == (0, ["audit.py"])


def test_two_processes_give_the_graph_that_one_does(tmp_path):
    files = {f"m{n}.py": f"from m{n + 1} import f{n + 1}\n\ndef f{n}():\n    f{n + 1}()\n" for n in range(75)}
    project = Project(tmp_path)
    commit = project.commit(files)
    alone = project.update(commit).files
    with Pool(2) as project.pool:
        assert project.update(commit).files == alone
    assert sum(len(graph.edges) for graph in alone) == 2 * 74
