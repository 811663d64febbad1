"""Mirrors of every kind of checkout, and which repository each is taken for."""

import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from anchorline.core.errors import GitError, InvalidInput, NotFound
from anchorline.indexer.git.urls import parse_url
from anchorline.indexer.pool import Pool
from anchorline.service.requests import Where
from harness import Repo

FILES = {"a.py": "def first():\n    pass\n", "b.py": "def second():\n    pass\n"}


def test_clones_of_one_remote_are_one_repository(call, make_repo):
    one, other, unrelated = (make_repo(name, FILES) for name in ("one", "other", "unrelated"))
    one.git("remote", "add", "origin", "https://someone:secret@forge.example/Team/Shop.git")
    other.git("remote", "add", "origin", "git@forge.example:team/shop")
    assert [call("index", repo)["repo"] for repo in (one, other, unrelated)] == ["shop", "shop", "unrelated"]
    assert "secret" not in str(call("list_repositories"))


def test_a_moved_checkout_keeps_its_repository_and_a_reused_folder_does_not(call, make_repo, tmp_path):
    call("index", make_repo("shop", FILES))
    (tmp_path / "shop").rename(tmp_path / "moved")
    assert call("index", tmp_path / "moved")["linked"] == 0
    assert call("index", "shop")["linked"] == 0
    shutil.rmtree(tmp_path / "moved")
    assert call("index", make_repo("moved", {"c.py": "x = 1\n"}))["repo"] == "moved"


def test_a_worktree_and_a_detached_head_build_on_the_nearest_commit(call, make_repo, tmp_path):
    repo = make_repo("shop", FILES)
    first = repo.head
    call("index", repo)
    repo.commit({f"more{number}.py": f"x = {number}\n" for number in range(5)})
    call("index", repo)
    repo.git("worktree", "add", "-b", "side", tmp_path / "side", first)
    side = Repo(tmp_path / "side")
    side.commit({"c.py": "def third():\n    pass\n"})
    answer = call("index", side)
    assert (answer["repo"], answer["branch"], answer["linked"], answer["counts"]["files"]) == ("shop", "side", 1, 3)
    side.git("switch", "--detach", first)
    assert call("index", side)["branch"] == ""
    assert call("list_repositories")["repositories"][0]["branches"]["main"] == repo.head


@pytest.mark.parametrize("options", [["--depth=1"], ["--bare"], ["--filter=blob:none"]])
def test_unusual_clones_are_indexed_and_updated(call, make_repo, tmp_path, options):
    origin = make_repo("origin", FILES)
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.commit({"a.py": "def renamed():\n    pass\n"})
    clone = origin.clone(tmp_path / "clone", *options)
    assert call("index", clone)["counts"]["symbols"] == 2
    origin.commit({"c.py": "def third():\n    pass\n"})
    clone.git(*(["fetch", "origin", "main:main"] if "--bare" in options else ["pull"]))
    answer = call("index", clone)
    assert (answer["commit"], answer["parsed"], answer["counts"]["symbols"]) == (origin.head, 1, 3)


def test_a_sha256_repository(call, tmp_path):
    repo = Repo.create(tmp_path / "shop", "--object-format=sha256")
    assert repo.commit(FILES) == call("index", repo)["commit"]
    assert repo.commit({"c.py": ""}) == call("index", repo)["commit"]


@pytest.fixture
def served(tmp_path):
    """The URL under which git's plain HTTP transport finds the repositories of `tmp_path`."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_is_fetched_by_index_and_never_by_a_query(call, make_repo, served):
    origin = make_repo("shop", FILES)
    first = origin.head
    origin.git("branch", "release")
    origin.git("update-server-info")
    with pytest.raises(GitError, match="not found"):
        call("index", url=f"{served}/typo/.git")
    assert call("index", url=f"{served}/shop/.git")["repo"] == "shop"
    origin.commit({"c.py": "def third():\n    pass\n"})
    origin.git("update-server-info")
    assert call("status", "shop")["head"] == first
    assert call("index", "shop")["commit"] == origin.head
    assert call("status", "shop", branch="release")["head"] == first
    assert call("status", "shop", at="main~1")["head"] == first
    assert len(call("list_repositories")["repositories"]) == 1
    with pytest.raises(NotFound) as refusal:
        call("index", "shop", branch="relaese")
    assert refusal.value.candidates == ["release"]


def test_deleted_derived_data_is_made_again(call, service, make_repo):
    repo = make_repo("shop", FILES)
    before = call("index", repo)["counts"]
    shutil.rmtree(service.home.path / "derived", ignore_errors=True)
    assert call("status", repo)["commit"] is None
    assert call("index", repo)["counts"] == before
    again = call("index", repo, full=True)
    assert (again["parsed"], again["counts"]) == (2, before)


@pytest.mark.parametrize(
    "url", ["ext::run me", "--upload-pack=x:y", "ssh://-oOption/x", "ftp://forge.example/x", "a\nb:c"]
)
def test_urls_that_git_could_take_for_commands_are_refused(url):
    with pytest.raises(InvalidInput):
        parse_url(url)


def test_a_request_that_waited_never_moves_a_branch_back(call, service, make_repo):
    repo = make_repo("shop", FILES)
    early = service.resolve(Where(checkout=str(repo.path)))
    repo.commit({"c.py": ""})
    call("index", repo)
    assert service.indexed(early).commit == early.head
    assert call("status", "shop")["commit"] == repo.head


def test_a_renewed_pool_finishes_its_tasks_and_has_new_processes():
    with Pool(1) as pool:
        before = pool.submit(os.getpid)
        pool.restart()
        assert before.result() != pool.submit(os.getpid).result()
