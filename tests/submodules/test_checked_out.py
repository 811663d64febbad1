"""Submodules of a checkout on the server's own machine."""

import shutil

import pytest
from anchorline.core.errors import NotFound
from anchorline.memory.repositories import repositories
from harness import Repo
from submodule_harness import HOST, LIBRARY, SUMS, caller_of_tally, callers, check_out, pin


def graph_of(home, repo):
    graph = home.graphs(repositories.named(home.database, "shop")).open(repo.head)
    return list(graph.file_graphs())


def test_a_submodule_that_arrives_makes_every_answer_whole(call, host):
    assert callers(call, host, "close_day") == (set(), False)
    assert "lib" in call("callees", host, symbol="close_day")["caveats"][-1]
    assert call("grep", host, pattern="checked")["unsearched"] == 1
    with pytest.raises(NotFound) as unknown:
        callers(call, host)
    assert "submodule" in unknown.value.hint
    assert "lib/sums.py" not in str(call("search", host, query="checked rows"))

    check_out(host)
    assert callers(call, host, "close_day") == ({"lib/hooks.py"}, True)
    assert callers(call, host) == ({"till.py"}, True)
    assert "sum(checked)" in call("show", host, symbol="tally")["source"]
    assert {match["path"] for match in call("grep", host, pattern="checked")["matches"]} == {"lib/sums.py"}
    assert "lib/sums.py" in str(call("search", host, query="checked rows"))
    status = call("status", host)
    assert (status["skipped"], status["uncommitted"]) == ([], [])


def test_a_moved_pin_costs_its_diff_and_equals_a_new_index(call, service_home, host, library):
    check_out(host)
    call("index", host)
    mirror = service_home.mirror(repositories.named(service_home.database, "shop"))
    old = mirror.objects.tree(host.head)["lib/sums.py"].blob
    pin(host, library.commit({"sums.py": SUMS.replace("3", "4")} | caller_of_tally("audit")))
    check_out(host)
    assert call("index", host)["parsed"] == 2
    changed = call("impact", host, diff="HEAD~1")
    assert "tally" in str(changed["changed"]) and "close_day" in str(changed["affected"])
    updated = graph_of(service_home, host)
    call("index", host, full=True)
    assert graph_of(service_home, host) == updated

    mirror.collect({host.head}, 0)
    mirror.objects.run("gc", "--quiet", "--prune=now")
    assert b"missing" in mirror.objects.run("cat-file", "--batch-check", stdin=old.encode())
    assert mirror.is_sound() and mirror.public_tips() == {host.head}
    shutil.rmtree(mirror.folder)
    assert "* 4" in call("show", host, symbol="tally")["source"]


def test_edits_and_other_commits_in_a_submodule_are_uncommitted(call, tmp_path):
    library, host = (Repo.create(tmp_path / name, "--object-format=sha256") for name in ("libs/library", "shop"))
    host.commit(HOST)
    pin(host, library.commit(LIBRARY))
    inside = check_out(host)
    assert callers(call, host) == ({"till.py"}, True)
    inside.write(caller_of_tally("audit"))
    assert callers(call, host) == ({"till.py", "lib/audit.py"}, True)
    assert call("status", host)["uncommitted"] == ["lib/audit.py"]
    inside.commit()
    assert callers(call, host)[0] == {"till.py", "lib/audit.py"}
    assert callers(call, host, committed=True)[0] == {"till.py"}
    inside.git("reset", "--quiet", "--hard", "HEAD~1")
    assert call("status", host)["uncommitted"] == []

    # A linked worktree starts with an empty folder, and the main one has the commit.
    host.git("worktree", "add", "--quiet", tmp_path / "other")
    assert callers(call, Repo(tmp_path / "other")) == ({"till.py"}, True)
    # As for git, the submodule's folder is a repository of its own.
    assert call("status", inside)["repo"] == "lib"
    host.git("rm", "--quiet", "lib")
    assert callers(call, host, "close_day") == (set(), True)


def test_a_known_repository_gives_what_it_shares_and_all_readers_may_read(call, host, library):
    call("index", library)
    assert callers(call, host, "close_day") == ({"lib/hooks.py"}, True)
    assert [row["twins"] for row in call("list_repositories")["repositories"]] == [[], []]
    check_out(host)
    call("token_create", name="both", repos=["shop", "library"])
    assert callers(call, "shop", "close_day") == ({"lib/hooks.py"}, True)
    call("token_create", name="guest", repos=["shop"])
    assert callers(call, "shop", "close_day") == (set(), False)
    assert call("grep", "shop", pattern="checked")["matches"] == []
    assert "lib/sums.py" not in str(call("search", "shop", query="checked rows"))
    pin(host, library.head, url="https://git.example/disguised")
    assert callers(call, host, "close_day") == (set(), False)
    host.git("reset", "--quiet", "--hard", "HEAD~1")
    call("token_revoke", name="guest")
    assert callers(call, "shop", "close_day") == ({"lib/hooks.py"}, True)

    library.write(caller_of_tally("unfinished"))
    pin(host, call("describe_checkout", library)["sent"]["working_commit"])
    assert callers(call, host, "close_day", committed=True) == (set(), False)


def test_a_third_party_is_vendored_and_can_be_excluded(call, service_home, host, library):
    inside = check_out(host)
    inside.commit({"old.py": "def former_total():\n    pass\n", "README.md": "Call `former_total()` in `old.py`.\n"})
    inside.commit({"old.py": None})
    host.git("remote", "add", "origin", "https://git.example/team/shop")
    host.commit({"README.md": "See `lib/sums.py` and `close_day()`.\n"})
    assert call("drift", inside)["findings"] and not call("drift", host)["findings"]

    def roles():
        call("index", host)
        return {file.path: file.skipped or file.role for file in graph_of(service_home, host) if "s.py" in file.path}

    assert roles() == {"lib/sums.py": "source", "lib/hooks.py": "source"}
    pin(host, inside.head, url="https://git.example/others/library")
    assert roles() == {"lib/sums.py": "vendored", "lib/hooks.py": "vendored"}
    assert callers(call, host, "close_day") == ({"lib/hooks.py"}, True)
    host.commit({".anchorline.toml": 'exclude = ["lib/hooks.py"]\n'})
    assert roles() == {"lib/sums.py": "vendored", "lib/hooks.py": "excluded"}
