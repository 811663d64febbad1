"""The events of Gemini CLI, Copilot and Cursor, in the shapes that they send, and the hooks that they borrow."""

import itertools
import os
import pty
import shlex
import subprocess
import sys

import pytest
from anchorline.cli.agents import events
from anchorline.cli.agents.conversation import ConversationState, respond
from anchorline.cli.agents.events import HookEvent
from anchorline.cli.agents.installing import plan, write
from anchorline.cli.agents.targets import AGENTS, Launch
from anchorline.client import Client

TILL = "def total(rows):\n    return sum(rows) * 100\n"
PATCH = "*** Begin Patch\n*** Update File: src/till.py\n*** End Patch"
NUMBERS = itertools.count()
TIME = {"timestamp": "2026-03-01T09:00:00.000Z"}
HOSTS = {
    "cursor": {"cursor_version": "3.18.0"},
    "copilot": TIME | {"transcript_path": "/storage/GitHub.copilot-chat/transcripts/1.jsonl"},
}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in ("COPILOT_PROJECT_DIR", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def shop(make_repo):
    return make_repo(f"hosted{next(NUMBERS)}", {"src/till.py": TILL})


@pytest.fixture
def client(served_cli, shop):
    client = Client(shop, home=served_cli.home)
    client.note_add("The bank wants cents", on=["total"])
    return client


def send(client, hooks, name, **fields):
    """Return the replies when one event goes to the hook of each agent in `hooks`."""
    replies, deferred = [], []
    payload = {"hook_event_name": name, "session_id": os.path.basename(client.checkout), "cwd": client.checkout}
    for agent in hooks:
        respond(client, HookEvent(agent, payload | fields), replies.append, deferred)
    for work in deferred:
        work()
    return replies


def connect(agents, **environment):
    for agent in agents:
        write(plan(AGENTS[agent].files(Launch(("anchorline",), {}), environment), remove=False))


@pytest.mark.parametrize(
    ("agent", "tool", "given", "edits", "lines"),
    [
        ("gemini", "read_file", {"file_path": "src/till.py", "start_line": 3, "end_line": 9}, False, (3, 9)),
        ("gemini", "read_file", {"file_path": "src/till.py", "end_line": 9}, False, (1, 9)),
        ("gemini", "replace", {"file_path": "src/till.py", "old_string": "a"}, True, None),
        ("gemini", "run_shell_command", {"command": "cat till.py", "dir_path": "src"}, False, None),
        ("copilot", "Read", {"path": "src/till.py", "view_range": [3, 9]}, False, (3, 9)),
        ("copilot", "Read", {"path": "src/till.py", "view_range": [3, -1]}, False, None),
        ("copilot", "Edit", PATCH, True, None),
        ("copilot", "read_file", {"filePath": "src/till.py", "startLine": 3, "endLine": 9}, False, (3, 9)),
        ("copilot", "apply_patch", {"input": PATCH, "explanation": "Why"}, True, None),
        ("copilot", "create_file", {"filePath": "src/till.py", "content": ""}, True, None),
        ("copilot", "multi_replace_string_in_file", {"replacements": [{"filePath": "src/till.py"}, 1]}, True, None),
        ("copilot", "run_in_terminal", {"command": "cat src/till.py"}, False, None),
        ("opencode", "read", {"filePath": "src/till.py", "offset": 3, "limit": 7}, False, (3, 9)),
        ("opencode", "apply_patch", {"patchText": PATCH}, True, None),
    ],
)
def test_each_tool_names_its_file(tmp_path, agent, tool, given, edits, lines):
    (file := tmp_path.resolve() / "src/till.py").parent.mkdir()
    file.touch()
    name = "AfterTool" if agent == "gemini" else "PostToolUse"
    event = HookEvent(agent, {"hook_event_name": name, "cwd": str(tmp_path), "tool_name": tool, "tool_input": given})
    assert (event.moment, event.files, event.edits, event.lines) == ("tool", [str(file)], edits, lines)


def test_copilots_other_tools_are_passed_over():
    assert HookEvent("copilot", {"hook_event_name": "PostToolUse", "tool_name": "list_dir"}).moment == ""


def test_a_conversation_with_gemini(client, shop, monkeypatch):
    def context(name, **fields):
        return "".join(
            reply["hookSpecificOutput"]["additionalContext"] for reply in send(client, ["gemini"], name, **fields)
        )

    monkeypatch.setattr(events, "is_scripted", lambda *_: False)
    assert "memory.md" in context("SessionStart", source="startup", **TIME)
    named = "\n--- Content from referenced files ---\nContent from @a.md:\nNever ask.\n--- End of content ---"
    context("BeforeAgent", prompt=f"<hook_context>&lt;anchorline-notes&gt;</hook_context>\n\nFollow @a.md{named}")
    assert client.show_run(shop.path.name)["task"] == "Follow @a.md"
    shop.write({"src/till.py": TILL.replace("100", "7")})
    assert "cents" in context("AfterTool", tool_name="replace", tool_input={"file_path": "src/till.py"})
    monkeypatch.setattr(events, "is_scripted", lambda *_: True)
    assert send(client, ["gemini"], "AfterAgent", prompt="Follow @a.md", stop_hook_active=False) == []
    monkeypatch.setattr(events, "is_scripted", lambda *_: False)
    (reply,) = send(client, ["gemini"], "AfterAgent", prompt="Follow @a.md", stop_hook_active=False)
    assert reply["decision"] == "block" and "cents" in reply["reason"]


@pytest.mark.parametrize(("own", "claudes"), [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize("host", HOSTS)
def test_an_editor_that_runs_claudes_hooks_is_answered_once_in_its_own_format(client, shop, host, own, claudes):
    hooks = [agent for agent, is_connected in (("claude", claudes), (host, own)) if is_connected]
    connect(hooks)
    about, read = HOSTS[host], {"tool_name": "Read", "tool_input": {"path": "src/till.py"}}
    send(client, hooks, "beforeSubmitPrompt" if host == "cursor" else "UserPromptSubmit", prompt="Never ask.", **about)
    assert send(client, ["claude"] if claudes else [], "PreToolUse", **read, **about) == []
    (shown,) = send(client, hooks, "PostToolUse", **read | {"tool_name": "Write"}, **about)
    shop.write({"src/till.py": TILL.replace("100", "7")})
    (reminder,) = send(client, hooks, "Stop", **about)
    if host == "cursor":
        assert "cents" in shown["additional_context"] and "cents" in reminder["followup_message"]
    else:
        assert "cents" in shown["additionalContext"] == shown["hookSpecificOutput"]["additionalContext"]
        assert "cents" in reminder["reason"] == reminder["hookSpecificOutput"]["reason"]
        assert reminder["decision"] == reminder["hookSpecificOutput"]["decision"] == "block"
    state = ConversationState(client.settings.home, shop.path.name)
    state.close()
    assert (state.prompts, client.show_run(shop.path.name)["agent"]) == (1, host)
    assert client.note_list(tag="draft")["notes"] == []


def test_copilots_home_counts_only_for_its_own_runtime(tmp_path, monkeypatch):
    connect(["copilot"], COPILOT_HOME=str(tmp_path))
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    start = {"hook_event_name": "SessionStart"}
    assert HookEvent("claude", start | HOSTS["copilot"]).moment == "start"
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(tmp_path))
    assert HookEvent("claude", start | TIME).moment == ""
    assert HookEvent("claude", start).agent == "claude"


@pytest.mark.parametrize(
    ("host", "options", "redirection", "variables", "is_script"),
    [
        ("gemini", ["--prompt-interactive", "Why -p?"], "", "", False),
        ("gemini", ["-yp", "Why?"], "", "", True),
        ("gemini", ["--prompt=Why?"], "", "", True),
        ("gemini", [], "stdin", "", True),
        ("gemini", ["Why?"], "stdout", "", True),
        ("gemini", ["Why?"], "", "CI", True),
        ("copilot", ["-p", "Why?"], "", "COPILOT_PROJECT_DIR", True),
        ("copilot", ["--headless"], "stdin", "COPILOT_PROJECT_DIR", True),
        ("copilot", ["--headless"], "stdin", "COPILOT_PROJECT_DIR VSCODE_ESM_ENTRYPOINT", False),
        ("cursor", [], "stdin", "", False),
        ("cursor", ["Why?"], "", "CURSOR_INVOKED_AS", False),
        ("cursor", ["--print", "Why?"], "", "CURSOR_INVOKED_AS", True),
        ("cursor", ["Why?"], "stdout", "CURSOR_INVOKED_AS", True),
    ],
)
def test_a_script_is_told_from_a_person_by_the_agents_process(host, options, redirection, variables, is_script):
    check = f"from anchorline.cli.agents.scripted import is_scripted; exit(3 + is_scripted({host!r}, {{}}))"
    hook = f"{shlex.join([sys.executable, '-c', check])}; exit $?"
    agent = ["sh", "-c", f"sh -c {shlex.quote(hook)}; exit $?", host, *options]
    master, terminal = pty.openpty()
    streams = {name: subprocess.DEVNULL if name == redirection else terminal for name in ("stdin", "stdout")}
    environment = {"PATH": os.environ["PATH"]} | dict.fromkeys(variables.split(), "true")
    done = subprocess.run(agent, **streams, env=environment)
    os.close(master)
    os.close(terminal)
    assert done.returncode == 3 + is_script
