"""How the server starts, gives way and ends."""

import json
import os
import signal
import socket
import stat

from anchorline.client import local
from harness import Cli, until


def is_held(home):
    if (lock := local.try_lock(str(home))) is not None:
        os.close(lock)
    return lock is None


def test_a_server_under_a_long_home_is_private_and_exits_when_idle(tmp_path):
    cli = Cli(tmp_path / ("long folder " * 12).strip(), ANCHORLINE_IDLE_SECONDS="1")
    assert cli("/", "repo", "list", "--json").json == {"repositories": []}
    assert stat.S_IMODE(os.stat(local.socket_path(str(cli.home))).st_mode) == 0o600
    assert stat.S_IMODE(cli.home.stat().st_mode) == 0o700
    until(lambda: not is_held(cli.home))
    assert cli("/", "stop", "--json").json == {"stopped": False}
    os.unlink(local.socket_path(str(cli.home)))


def test_a_server_is_replaced_when_it_is_another_build_or_was_killed(own_cli):
    own_cli("/", "repo", "list")
    first = own_cli.server()
    own_cli("/", "repo", "list")
    assert own_cli.server() == first
    own_cli.environment["ANCHORLINE_EXCLUDE"] = "docs/"
    own_cli("/", "repo", "list")
    second = own_cli.server()
    assert second != first
    second.kill()
    own_cli("/", "repo", "list")
    assert own_cli("/", "stop", "--json").json == {"stopped": True}
    assert not is_held(own_cli.home)
    assert (own_cli.home / "server.log").read_text() == ""


def test_serve_takes_over_from_an_automatic_server_but_not_from_another_serve(own_cli):
    own_cli("/", "repo", "list")
    server = own_cli.start("/", "serve", "--port", "0", "--json")
    assert json.loads(server.stdout.readline())["url"].startswith("http://127.0.0.1:")
    assert "Another `anchorline serve`" in own_cli("/", "serve", "--port", "0", ok=False).err
    server.send_signal(signal.SIGINT)
    assert own_cli.finish(server).err == ""


def test_a_port_in_use_is_named(own_cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on port {port}" in own_cli("/", "serve", "--port", port, ok=False).err


def test_a_home_that_others_can_enter_shows_them_no_code_or_note(own_cli, make_repo):
    (own_cli.home / "derived").mkdir(parents=True)
    own_cli.home.chmod(0o755)
    own_cli(make_repo(files={"till.py": "def total():\n    pass\n"}), "note", "add", "`total` is empty")
    assert [path.name for path in own_cli.home.iterdir() if path.stat().st_mode & 0o077] == []
