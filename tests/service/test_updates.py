"""Faults that users met in other indexers, through the real command and server."""

import os

import pytest

LOADER = {"a.py": "import b\n\ndef start():\n    b.load()\n", "b.py": "def load():\n    pass\n"}


def sites(result):
    return [(row["name"], row["path"], row["line"]) for row in result.json["callers"]]


def test_editing_the_called_file_keeps_the_edges_into_it(cli, repo):
    repo.commit(LOADER)
    cli(repo, "index")
    repo.commit({"b.py": "# Loads things.\n" + LOADER["b.py"]})
    assert cli(repo, "index", "--json").json["parsed"] == 1
    edge = cli(repo, "export", "calls").json
    assert (edge["caller_path"], edge["line"], edge["callee_path"], edge["callee_line"]) == ("a.py", 4, "b.py", 2)


def test_a_reset_leaves_no_ghost(cli, repo):
    repo.commit(LOADER)
    repo.commit({"c.py": "def ghost():\n    pass\n"})
    cli(repo, "index")
    assert sites(cli(repo, "callers", "ghost", "--json")) == []
    repo.git("reset", "--hard", "HEAD~1")
    cli(repo, "index")
    assert "ghost" in cli(repo, "callers", "ghost", ok=False).err


def test_a_clean_checkout_is_not_taken_for_an_indexed_one(cli, repo):
    first = repo.commit(LOADER)
    cli(repo, "index")
    repo.commit({"c.py": "from b import load\ndef again():\n    load()\n"})
    status = cli(repo, "status", "--json").json
    assert (status["commit"], status["head"], status["current"]) == (first, repo.head, False)
    assert sites(cli(repo, "callers", "load", "--json")) == [("start", "a.py", 4), ("again", "c.py", 3)]
    repo.git("switch", "--create", "old", first)
    assert sites(cli(repo, "callers", "load", "--json")) == [("start", "a.py", 4)]


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_names_lines_and_source_are_exact_after_wide_characters(cli, repo, start, line_end):
    source = "# naïve 価格 🙂\ndef total():\n    return '価格'\ndef pay(): return 'é', total()\n"
    repo.commit({"mes données/prix d'été.py": start + source.replace("\n", line_end)})
    assert sites(cli(repo, "callers", "total", "--json")) == [("pay", "mes données/prix d'été.py", 4)]
    shown = cli(repo, "show", "total").out
    assert "mes données/prix d'été.py:2" in shown
    assert "def total():\n" in shown
    assert "return '価格'\n" in shown
    assert "naïve" not in shown.partition("def total")[2]


def test_odd_files_are_listed_and_the_rest_is_indexed(cli, repo, tmp_path):
    (tmp_path / "elsewhere.py").write_text("def outside():\n    pass\n")
    os.symlink(".", repo.path / "loop")
    os.symlink("../elsewhere.py", repo.path / "out.py")
    repo.commit(
        {
            "deep.py": "x = " + "(" * 20_000 + ")" * 20_000,
            "logo.py": b"\x89PNG\0\0\0\r",
            "huge.py": "x = 1\n" * 1_000_000,
            "broken.py": "def fine():\n    pass\ndef broken(:\n",
            "src/build/plan.py": "def plan():\n    pass\nplan()\n",
        }
    )
    cli(repo, "index")
    status = cli(repo, "status", "--json").json
    assert {row["path"]: row["reason"] for row in status["skipped"]} == {
        "deep.py": "too_deep",
        "huge.py": "too_large",
        "logo.py": "binary",
        "loop": "symlink",
        "out.py": "symlink",
    }
    assert [row["path"] for row in status["problems"]] == ["broken.py"]
    assert "Symbolic links are not followed." in cli(repo, "status").out
    assert [row[1:] for row in sites(cli(repo, "callers", "plan", "--json"))] == [("src/build/plan.py", 3)]
    cli(repo, "callers", "outside", ok=False)
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_clients_that_start_together_share_one_server(own_cli, repo):
    repo.commit(LOADER)
    started = [own_cli.start(repo, *words, "--json") for words in (["index"], ["index"], ["callers", "load"])]
    first, second, callers = map(own_cli.finish, started)
    assert first.json["commit"] == second.json["commit"] == repo.head
    assert first.json["parsed"] + second.json["parsed"] <= len(LOADER)
    assert sites(callers) == [("start", "a.py", 4)]
    assert own_cli.server().is_running()
