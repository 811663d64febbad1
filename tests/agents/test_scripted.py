"""Telling a script's run from a person's, in the cases that the tests with the real agents leave out."""

import json
import subprocess

import pytest
from anchorline.cli.agents.scripted import is_scripted


@pytest.mark.parametrize(
    ("session", "entrypoint", "attended", "arguments", "expected"),
    [
        ("own", "claude-code-github-action", "0", [], True),
        ("own", "claude-code-github-action", "", [], True),
        ("own", "sdk-py", "", [], True),
        ("own", "claude-vscode", "1", ["--input-format", "stream-json"], False),
        ("own", "claude-vscode", "1", ["--print", "--permission-prompt-tool", "stdio"], False),
        ("own", "claude-vscode", "1", ["-p", "Sum it up"], True),
        ("of the Claude Code that started this agent", "sdk-cli", "0", ["-p"], False),
    ],
)
def test_claude_code(monkeypatch, session, entrypoint, attended, arguments, expected):
    with subprocess.Popen(
        ["sh", "-c", "echo; read _", *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as agent:
        agent.stdout.readline()
        monkeypatch.setenv("CLAUDE_PID", str(agent.pid))
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session)
        monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entrypoint)
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", attended)
        assert is_scripted("claude", {"session_id": "own"}) is expected


@pytest.mark.parametrize(("entrypoints", "expected"), [(["cli", "sdk-cli"], True), (["sdk-cli", "cli"], False)])
def test_claude_code_with_anothers_variables_goes_by_its_transcript(monkeypatch, tmp_path, entrypoints, expected):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    transcript = tmp_path / "own.jsonl"
    transcript.write_text("".join(json.dumps({"entrypoint": name}) + "\n" for name in entrypoints))
    assert is_scripted("claude", {"session_id": "own", "transcript_path": str(transcript)}) is expected


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize(
    ("source", "triggers", "expected"),
    [
        ("cli", ["user", "exec"], True),
        ("exec", ["exec", "user"], False),
        ("exec", [], True),
        ("vscode", [], False),
    ],
)
def test_codex_goes_by_its_last_turn_or_else_its_session(tmp_path, source, triggers, expected, separators):
    records = [{"type": "session_meta", "payload": {"source": source}}]
    records += [{"payload": {"type": "task_started", "turn_attribution": {"turn_trigger": name}}} for name in triggers]
    records += [{"payload": {"type": "message", "content": [{"text": '"turn_trigger":"exec"'}]}}]
    transcript = tmp_path / "rollout.jsonl"
    transcript.write_text("".join(json.dumps(record, separators=separators) + "\n" for record in records))
    assert is_scripted("codex", {"transcript_path": str(transcript)}) is expected


def test_codex_with_no_transcript_is_a_script_only_below_codex_exec():
    # tests/agents/test_real_agents.py has the other half.
    assert not is_scripted("codex", {"transcript_path": None})
