"""`anchorline hook` as agents run it, and the adapters that run it for Hermes and pi."""

import json
import os
import re
import runpy
import subprocess
import types
from contextlib import closing

import pytest
from anchorline.cli.agents.installing import plan, write
from anchorline.cli.agents.targets import AGENTS, Launch
from anchorline.client import local
from harness import Cli, until

PI = """
const handlers = {};
(await import(process.argv[1])).default({ on: (name, handler) => (handlers[name] = handler) });
const sessionManager = { getSessionId: () => process.argv[3], getSessionFile: () => undefined };
const event = { toolName: "read", input: { path: "till.py" }, content: [] };
console.log(JSON.stringify((await handlers.tool_result(event, { cwd: process.argv[2], sessionManager })) ?? null));
"""


def hook(cli, stdin, *arguments):
    command = [*cli.command("/")[:-2], "hook", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, env=cli.environment, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def event(folder, name="PreToolUse", **fields):
    read = {"tool_name": "Read", "tool_input": {"file_path": "till.py"}, "transcript_path": f"{folder}/none.jsonl"}
    return json.dumps({"hook_event_name": name, "session_id": "s", "cwd": str(folder)} | read | fields).encode()


def test_no_input_and_no_setting_makes_it_fail(tmp_path):
    cli = Cli(tmp_path)
    for stdin in (b"", b"\xff", b"[]", event("/", "Unheard"), event("/", tool_input={"file_path": "\0"})):
        assert hook(cli, stdin, "claude") == ""
    assert hook(cli, b"{}", "--what") == ""
    assert hook(Cli(tmp_path / "hooks.log/home"), event("/"), "claude") == ""


def test_it_ends_by_itself_when_the_server_hangs(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("hung"))
    # Without the home's lock, the hook would take the socket for a leftover and start a server that answers.
    with open(local.try_lock(str(cli.home))), closing(local.listen(str(cli.home))):
        assert hook(cli, event("/"), "claude") == ""
    assert "No answer within" in (cli.home / "hooks.log").read_text()
    assert not (cli.home / "server.log").exists()


def test_a_wrong_setting_is_logged_even_before_there_is_a_home(tmp_path):
    cli = Cli(tmp_path / "new", ANCHORLINE_PROCESSES="many")
    assert hook(cli, event("/"), "claude") == ""
    assert re.search("ANCHORLINE_PROCESSES must be|No answer within", (cli.home / "hooks.log").read_text())


@pytest.fixture
def noted(served_cli, make_repo, request):
    repo = make_repo(request.node.name[-20:], {"till.py": "def total():\n    pass\n"})
    served_cli(repo, "note", "add", "The bank wants cents", "--on", "total")
    return repo


def test_it_prints_its_reply_and_records_the_run_afterwards(served_cli, noted):
    # On a busy machine it may run out of time, and says nothing.
    until(lambda: "The bank wants cents" in hook(served_cli, event(noted.path, session_id=os.urandom(4).hex()), "pi"))

    def recorded():
        hook(served_cli, event(noted.path, "Stop", session_id="whole-process"), "claude")
        return "whole-process" in served_cli("/", "run", "list").out

    until(recorded)


def install(agent, cli, **folders):
    variables = {name: value for name, value in cli.environment.items() if name.startswith("ANCHORLINE_")}
    write(plan(AGENTS[agent].files(Launch(tuple(cli.command("/")[:-2]), variables), folders), remove=False))


def test_the_plugin_for_hermes(served_cli, noted, tmp_path, monkeypatch):
    install("hermes", served_cli, HERMES_HOME=str(tmp_path))
    monkeypatch.setenv("TERMINAL_CWD", str(noted.path))
    hooks = {}
    plugin = runpy.run_path(tmp_path / "plugins/anchorline/__init__.py")
    plugin["register"](types.SimpleNamespace(register_hook=hooks.__setitem__))

    def shown():
        read = {"tool_name": "read_file", "args": {"path": "till.py"}, "result": '{"content": "x"}'}
        result = json.loads(hooks["transform_tool_result"](**read, session_id=os.urandom(4).hex()) or "{}")
        return result.get("content") == "x" and "The bank wants cents" in result["anchorline"]

    until(shown)


def test_the_extension_for_pi(served_cli, noted, tmp_path):
    install("pi", served_cli, PI_CODING_AGENT_DIR=str(tmp_path))
    extension = (tmp_path / "extensions/anchorline.js").rename(tmp_path / "anchorline.mjs")
    command = ["node", "--input-type=module", "--eval", PI, extension, noted.path]
    until(lambda: b"The bank wants cents" in subprocess.check_output([*command, os.urandom(4).hex()]))
