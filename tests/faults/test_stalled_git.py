"""A git that never ends is stopped with all that it started, and the next command works."""

import os
import shutil
import signal
import socket

import psutil
import pytest
from anchorline.core import limits
from anchorline.core.errors import GitStalled
from anchorline.indexer.git.mirror import Mirror
from anchorline.indexer.git.remotes import Remote
from anchorline.indexer.git.urls import parse_url
from fault_harness import told, with_limits
from harness import until


@pytest.fixture
def silent_remote():
    """It accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/shop.git"


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_hanging_git_and_a_silent_remote_fail_one_command_each(own_cli, shop, silent_remote, tmp_path):
    (wrapper := tmp_path / "bin" / "git").parent.mkdir()
    (hang := tmp_path / "hang").touch()
    wrapper.write_text(
        f'#!/bin/sh\nif [ -e "{hang}" ]; then sleep 600 & echo $! >> "{hang}"; wait; fi\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    own_cli.environment["PATH"] = f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}"
    with_limits(own_cli, tmp_path / "limits", GIT_SECONDS=4, REMOTE_SECONDS=0.5)
    assert told(own_cli(shop, "index", ok=False)).endswith("did not finish within 4 seconds.")
    sleepers = list(map(int, hang.read_text().split()))
    until(lambda: sleepers and all(map(has_ended, sleepers)))
    hang.unlink()
    assert told(own_cli("/", "index", silent_remote, ok=False)) == "git ls-remote did not finish within 0.5 seconds."
    assert own_cli(shop, "index", "--json").json["counts"]["files"] == 2


@pytest.mark.parametrize(
    ("limit", "cause"), [("FETCH_SILENCE_SECONDS", "made no progress for"), ("FETCH_SECONDS", "did not finish within")]
)
def test_a_silent_fetch_is_stopped(silent_remote, tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 0.3)
    with pytest.raises(GitStalled, match=f"git fetch {cause} 0.3 seconds"):
        Mirror(tmp_path / "mirror.git").fetch(parse_url(silent_remote), "0" * 40)


def test_progress_does_not_lift_the_time_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FETCH_SECONDS", 2.5)
    monkeypatch.setattr(limits, "FETCH_SILENCE_SECONDS", 2)
    chatter = f"echo $$ > {tmp_path}/pid; while :; do echo . >&2; sleep 0.02; done; :"
    Mirror(mirror := tmp_path / "mirror.git").create("0" * 40)
    with pytest.raises(GitStalled, match=r"did not finish within 2\.5 seconds"):
        Remote(str(mirror), mirror).fetch(["HEAD"], f"--upload-pack={chatter}")
    until(lambda: has_ended(int((tmp_path / "pid").read_text())))


def test_a_server_that_is_interrupted_takes_its_waiting_git_along(own_cli):
    server = own_cli.start("/", "serve", "--port", "0", "--json")
    server.stdout.readline()
    with socket.create_server(("127.0.0.1", 0)) as remote:
        remote.settimeout(120)
        indexing = own_cli.start("/", "index", f"http://127.0.0.1:{remote.getsockname()[1]}/shop.git")
        with remote.accept()[0]:
            gits = [one.pid for one in psutil.Process(server.pid).children(True) if one.name().startswith("git")]
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in own_cli.finish(server).err
            until(lambda: gits and all(map(has_ended, gits)))
    assert told(own_cli.finish(indexing, ok=False)) == "The server stopped before it had answered."
