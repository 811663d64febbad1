"""A query sees the checkout as it is now, and nobody else sees its edits."""

import random
import shutil
import subprocess
import sys

import pytest
from anchorline.core import limits
from anchorline.core.errors import LimitExceeded
from anchorline.graph.store import graph_store
from anchorline.indexer.cache import FactsCache
from anchorline.memory.repositories import repositories
from anchorline.service.code.upkeep import collect_unused
from anchorline.service.requests import Where
from harness import until


def defined(service, **where):
    graph = service.revision(Where(**where)).graph
    return {symbol.name for path in graph.files for symbol in graph.symbols(path) if symbol.id != path}


def function(name):
    return f"def {name}():\n    pass\n"


def test_edits_are_private_to_their_checkout(service, make_repo, tmp_path):
    repo = make_repo("shop", {"a.py": function("old"), "b.py": function("dropped"), ".gitignore": "out/\n"})
    here, other = str(repo.path), str(repo.clone(tmp_path / "other").path)
    repo.write({"a.py": function("new"), "b.py": None, "c/d.py": function("added"), "out/e.py": function("ignored")})
    assert defined(service, checkout=here) == {"new", "added"}
    assert service.revision(Where(checkout=here)).uncommitted == {"a.py", "b.py", "c/d.py"}
    for where in ({"checkout": here, "committed": True}, {"checkout": other}, {"repo": "shop"}):
        assert defined(service, **where) == {"old", "dropped"}
    repo.git("add", "--force", "out/e.py")
    assert defined(service, checkout=here) == {"new", "added", "ignored"}
    repo.write({"out/e.py": function("tracked_now")})
    assert defined(service, checkout=here) == {"new", "added", "tracked_now"}


def test_no_sequence_of_edits_and_git_commands_gets_an_old_answer(service, make_repo):
    repo, chance = make_repo("shop", {"keep.py": function("keep")}), random.Random(4)
    repo.commit()
    steps = [
        lambda: repo.write({f"{chance.choice(['.', 'p', 'p/q', 'r'])}/{chance.choice('ab')}.py": function(f"f{step}")}),
        lambda: repo.write({"keep.py": function(f"k{step}")}),
        lambda: shutil.rmtree(repo.path / chance.choice("pr"), ignore_errors=True),
        lambda: (repo.path / "p").exists() and (repo.path / "p").rename(repo.path / f"moved{step}"),
        repo.commit,
        lambda: (repo.commit(), defined(service, checkout=str(repo.path)), repo.git("reset", "--soft", "HEAD~1")),
        lambda: repo.git("stash", "--include-untracked"),
    ]
    for step in range(30):  # noqa: B007
        chance.choices(steps, weights=[5, 1, 1, 1, 1, 1, 1])[0]()
        on_disk = {file.read_text().split()[1].removesuffix("():") for file in repo.path.rglob("*.py")}
        assert defined(service, checkout=str(repo.path)) == on_disk


def test_a_warm_query_starts_git_only_where_the_kernel_cannot_report_edits(service, make_repo, monkeypatch):
    repo = make_repo("shop", {"a.py": function("old")})
    repo.write({"a.py": function("new")})
    defined(service, checkout=str(repo.path))
    started, run = [], subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda command, **options: started.append(command) or run(command, **options)
    )
    assert defined(service, checkout=str(repo.path)) == {"new"}
    assert bool(started) == (sys.platform != "linux")


def test_a_revision_moves_no_branch(service, call, make_repo):
    repo = make_repo("shop", {"a.py": function("first")})
    repo.git("tag", "v1")
    repo.commit({"a.py": function("second")})
    repo.write({"a.py": function("third")})
    call("index", repo)
    assert defined(service, checkout=str(repo.path), at="v1") == {"first"}
    assert call("list_repositories")["repositories"][0]["branches"] == {"main": repo.head}


def test_too_many_uncommitted_files_are_refused_with_their_folder(service, make_repo, monkeypatch):
    monkeypatch.setattr(limits, "WORKING_TREE_FILES", 2)
    repo = make_repo("shop", {"a.py": function("first")})
    repo.write({f"packages/{number}.js": "" for number in range(3)})
    with pytest.raises(LimitExceeded, match="3 of them in packages/"):
        defined(service, checkout=str(repo.path))
    assert defined(service, checkout=str(repo.path), committed=True) == {"first"}


def test_old_graphs_and_facts_are_collected(service, call, make_repo):
    repo, home = make_repo(), service.home
    for number in range(5):
        repo.commit({"a.py": function(f"f{number}")})
        call("index", repo)
    repository = repositories.named(service.database, "shop")
    home.settings.overlay_seconds = 0
    collect_unused(home, repository)
    assert home.graphs(repository).commits() == [repo.head]
    assert {blob for blob, _ in FactsCache(home.source(repository).cache).keys()} == {  # noqa: SIM118
        repo.git("rev-parse", "HEAD:a.py")
    }
    assert defined(service, checkout=str(repo.path), at="HEAD~3") == {"f1"}


def test_grown_overlays_are_compacted_in_the_background(service, call, make_repo, monkeypatch):
    monkeypatch.setattr(graph_store, "COMPACT_RECORDS", (1, 1))
    repo = make_repo("shop", {"a.py": function("first")})
    call("index", repo)
    repo.commit({"b.py": function("second")})
    call("index", repo)
    until(lambda: not service.revision(Where(repo="shop")).graph.overlays)
    assert defined(service, repo="shop") == {"first", "second"}
