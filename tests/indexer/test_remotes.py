"""Listing, fetching and pushing against real git servers on loopback, with both of git's hashes."""

import os
import subprocess
import sys

import pytest
from anchorline.cli.transfer.sync import GitRemote
from anchorline.core.errors import GitError
from anchorline.indexer.git.mirror import Mirror
from anchorline.indexer.git.objects import GitObjects
from anchorline.indexer.git.remotes import Remote, list_remote
from anchorline.indexer.git.urls import parse_url
from git_server import serving
from harness import Repo

# Git reports what it receives only for a pack of 100 objects or more.
FILES = {f"part{number}.py": f"def part{number}():\n    pass\n" for number in range(120)}
OBJECTS = len(FILES) + 2


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as server:
        yield server


@pytest.fixture(params=["sha1", "sha256"])
def origin(request, tmp_path):
    repo = Repo.create(tmp_path / "shop", f"--object-format={request.param}")
    repo.commit(FILES)
    return repo


@pytest.mark.parametrize("operation", ["index", "add_repository"])
def test_a_first_fetch_reports_the_objects_received(call, service, origin, server, operation):
    events = []
    service.progress = lambda *event: events.append(event)
    call(operation, url=f"{server.url}/shop")
    received = [event[1:] for event in events if event[0] == "Receiving objects"]
    assert received == sorted(received) and received[0] < received[-1] == (OBJECTS, OBJECTS)
    assert call("index", "shop")["commit"] == origin.head


def test_a_hooks_variables_do_not_redirect_a_fetch(origin, server, make_repo, tmp_path, monkeypatch):
    users, mirror = make_repo("users", {"a.py": ""}), Mirror(tmp_path / "mirror.git")
    before = users.git("count-objects", "-v"), users.git("for-each-ref")
    monkeypatch.setenv("GIT_DIR", str(users.path / ".git"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(users.path / ".git/objects"))
    mirror.fetch(parse_url(f"{server.url}/shop"), origin.head)
    assert mirror.branch_tips() == {"main": origin.head}
    assert (users.git("count-objects", "-v"), users.git("for-each-ref")) == before


def test_credentials_reach_the_server_but_no_log_or_error(server, tmp_path, caplog):
    url = parse_url(server.url.replace("//", "//ada:open-sesame@") + "/typo")
    caplog.set_level("DEBUG")
    with pytest.raises(GitError, match="not found") as refusal:
        list_remote(url, tmp_path)
    assert server.logins == {url.authorization}
    shown = f"{caplog.text} {refusal.value!r} {Remote.at(url, tmp_path)}"
    assert "ls-remote" in caplog.text and "open-sesame" not in shown and url.authorization.split()[1] not in shown


def test_an_unattended_fetch_starts_no_remote_helper(tmp_path):
    with pytest.raises(GitError, match="transport 'helper' not allowed"):
        Remote("helper::shop", tmp_path).list_refs()


def test_a_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match="git is not installed"):
        list_remote(parse_url(str(tmp_path)), tmp_path)


def test_notes_are_pushed_and_fetched_with_progress(origin, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    stages = set()
    first = GitRemote(f"{server.url}/shop", tmp_path / "first", lambda stage, done, total: stages.add(stage))
    (tmp_path / "first" / "notes.jsonl").write_text("{}\n")
    first.publish()
    GitRemote(f"{server.url}/shop", tmp_path / "second")
    assert (tmp_path / "second" / "notes.jsonl").read_text() == "{}\n" and "Sending objects" in stages


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
@pytest.mark.parametrize("over_http", [False, True])
def test_notes_are_pushed_to_an_empty_remote(hash_name, over_http, server, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    GitObjects(tmp_path).run("init", "--bare", f"--object-format={hash_name}", "empty")
    url = f"{server.url if over_http else tmp_path}/empty"
    clones = {name: GitRemote(url, tmp_path / name) for name in ("first", "second")}
    for name, clone in clones.items():
        (tmp_path / name / f"{name}.jsonl").write_text("{}\n")
        clone.publish()
    assert list(GitObjects(tmp_path / "empty").tree("anchorline-memory")) == ["first.jsonl", "second.jsonl"]


def test_a_poll_starts_one_git(origin, tmp_path, monkeypatch):
    first = list_remote(url := parse_url(str(origin.path)), tmp_path)
    started, start = [], subprocess.Popen.__init__

    def counted(process, command, **options):
        started.append(command[:4])
        start(process, command, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", counted)
    assert list_remote(url, tmp_path) == first
    assert started == [["git", "-C", str(tmp_path), "ls-remote"]]


def test_a_local_checkout_is_mirrored_without_gitpython(make_repo, tmp_path):
    repo = make_repo("till", {"a.py": ""})
    script = (
        "import pathlib, sys\n"
        "from anchorline.indexer.git import checkout, mirror\n"
        "source, target = checkout.find_checkout(sys.argv[1]), mirror.Mirror(pathlib.Path(sys.argv[2]))\n"
        "target.take(source, source.head().commit)\n"
        "print('git' in sys.modules)"
    )
    for files in ({"b.py": ""}, {"c.py": ""}):
        head = repo.commit(files)
        assert subprocess.check_output([sys.executable, "-P", "-c", script, repo, tmp_path / "mirror"]) == b"False\n"
        assert Mirror(tmp_path / "mirror").holds(head)
