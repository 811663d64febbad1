"""The listing of repositories says how far each is behind, and the server catches up by itself."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from anchorline.core.errors import LimitExceeded
from anchorline.indexer.precise.passes import run_passes
from anchorline.indexer.precise.scip import pyrefly
from anchorline.service.code import branches, precise
from harness import until
from team_harness import drain

CODE = {"a.py": "def pay():\n    return 1\n"}


def listed(call, **fields):
    (row,) = call("list_repositories", **fields)["repositories"]
    return row


def test_a_commit_is_behind_until_the_server_has_caught_up(call, make_repo):
    repo = make_repo("shop", CODE)
    call("index", repo)
    call("note_add", repo, text="`pay` gives 1.")
    for change in (
        lambda: repo.commit({"a.py": "def pay():\n    return 2\n"}),
        lambda: repo.git("commit", "--amend", "-mb"),
    ):
        assert listed(call)["behind"] == {}
        change()
        status = call("status", "shop")
        assert (status["current"], status["head"]) == (False, repo.head)
        assert listed(call)["behind"] == {"main": repo.head}
        until(lambda: listed(call)["branches"] == {"main": repo.head})
        assert call("note_list", stale=True)["total"] == 1


def test_a_clone_that_lags_never_moves_the_index_back(call, make_repo, tmp_path):
    repo = make_repo("shop", CODE)
    call("index", repo)
    clone = repo.clone(tmp_path / "other" / "shop")
    clone.commit({"b.py": "x = 1\n"})
    call("index", clone)
    assert (listed(call)["branches"], listed(call)["behind"]) == ({"main": clone.head}, {})
    clone.commit({"b.py": "x = 2\n"})
    assert listed(call)["behind"] == {"main": clone.head}
    until(lambda: not listed(call)["behind"])
    clone.git("commit", "--amend", "-mReword")
    assert listed(call)["behind"] == {"main": clone.head}
    until(lambda: not listed(call)["behind"])
    shutil.rmtree(clone.path)
    assert listed(call)["behind"] == {}


def test_a_commit_that_cannot_be_indexed_is_tried_once_and_says_why(get, call, make_repo, make_caller, monkeypatch):
    repo, attempts = make_repo("shop", CODE), []

    def refuse(resolved, progress):
        attempts.append(resolved.head)
        raise LimitExceeded("/srv/shop is too large.")

    call("index", repo)
    repo.commit({"b.py": "x = 1\n"})
    monkeypatch.setattr(branches, "catch_up", refuse)
    until(lambda: "too large" in listed(call)["problem"])
    assert all("too large" in get(page)[1] for page in ("/repositories", "/memory", "/health"))
    assert "/srv" not in listed(call, by=make_caller(repos=["shop"]))["problem"] and attempts == [repo.head]


def test_a_watched_clone_keeps_its_default_branch(call, service, make_repo):
    repo = make_repo("shop", CODE)
    repo.git("checkout", "-b", "first-idea")
    call("add_repository", url=repo)
    drain(service.home)
    repo.git("checkout", "-b", "second-idea")
    call("index", "shop")
    assert listed(call)["default_branch"] == "main"
    repo.git("checkout", "main")
    repo.commit({"b.py": "x = 1\n"})
    assert listed(call)["behind"] == {"main": repo.head}
    until(lambda: listed(call)["branches"]["main"] == repo.head)


def test_listing_starts_no_git_while_nothing_moves(call, service, make_repo, monkeypatch):
    call("index", make_repo("till", {"b.py": "x = 1\n"}))
    added = call("add_repository", url=make_repo("shop", CODE), branches=["main", "release/*"])
    assert added["watch"]["unmatched"] == "No branch matches “release/*”."
    drain(service.home)
    before = call("list_repositories")
    monkeypatch.delattr(subprocess, "Popen")
    assert call("list_repositories") == before


def test_a_missing_pyrefly_is_named(get, call, make_repo, monkeypatch):
    monkeypatch.setattr(pyrefly, "_program", lambda: None)
    # In this process, where pyrefly is missing.
    monkeypatch.setattr(precise, "run_passes", lambda _, *rest: run_passes(ThreadPoolExecutor(1), *rest))
    call("index", make_repo("shop", CODE), precise=True)
    assert "is not installed" in get("/repositories/show?repo=shop")[1]
