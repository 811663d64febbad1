"""Telling whether a script, and no person, waits for an agent's answer.

A script gets the agent's last message, so a hook must not make that agent go on after it has answered.
"""

from __future__ import annotations

import os
import sys

from ...core import native

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_SCRIPTED_ENTRYPOINTS = ("sdk", "claude-code-github-action")
_VALUE_BYTES = 100
# What an editor's hooks lack, and those of its command line get.
_COMMAND_LINE_VARIABLES = {"copilot": "COPILOT_PROJECT_DIR", "cursor": "CURSOR_INVOKED_AS"}
_SCRIPT_OPTIONS = ("--prompt", "--print")
_EDITOR_OPTIONS = ("acp", "--acp", "--experimental-acp")


def is_scripted(agent: str, payload: Mapping[str, Any]) -> bool:
    """Return whether a script runs the agent that sent a hook this event. Our adapters say so in `scripted`."""
    if payload.get("scripted"):
        return True
    if agent == "claude":
        return _is_claude_scripted(payload.get("session_id"), str(payload.get("transcript_path")))
    if agent == "gemini" or _COMMAND_LINE_VARIABLES.get(agent, "") in os.environ:
        return _is_process_scripted()
    return agent == "codex" and _is_codex_scripted(payload.get("transcript_path", ""))


def _is_claude_scripted(session: object, transcript: str) -> bool:
    """Recognise `claude -p`, the Agent SDK and the GitHub Action by the variables that hooks get."""
    if os.environ.get("CLAUDE_CODE_SESSION_ID", session) != session:
        # The variables are those of a Claude Code that started this agent.
        return _last_value(transcript, "entrypoint").startswith(_SCRIPTED_ENTRYPOINTS)
    entrypoint = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli")
    if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0" or entrypoint.startswith(_SCRIPTED_ENTRYPOINTS):
        return True
    if entrypoint == "cli" or not (process := os.environ.get("CLAUDE_PID", "")).isdecimal():
        return False
    # A `claude -p` that runs below an editor's Claude Code inherits its entry point, and so counts as attended.
    arguments = set(_arguments_of(process))
    return not arguments.isdisjoint(("-p", "--print")) and "--permission-prompt-tool" not in arguments


def _is_codex_scripted(transcript: object) -> bool:
    """Recognise `codex exec` by what began the transcript's last turn, or else its session."""
    if not isinstance(transcript, str):
        return _is_below_codex_exec()  # An ephemeral session keeps no transcript.
    # Either kind of session can be resumed as the other.
    if (trigger := _last_value(transcript, "turn_trigger")) in ("exec", "user"):
        return trigger == "exec"
    try:
        with open(transcript, "rb") as file:
            header = native.loads(file.readline())
    except (OSError, ValueError):
        return False
    match header:
        case {"payload": {"source": "exec"} | {"originator": "codex_exec"}}:
            return True
    return False


def _is_below_codex_exec() -> bool:
    # The shell that Codex starts may or may not make way for the hook.
    parent = str(os.getppid())
    try:
        lines = [_arguments_of(parent), _arguments_of(_parent_of(parent))]
    except OSError:
        return True
    return any("codex" in os.path.basename(line[0]) and {"exec", "e", "review"} & set(line) for line in lines if line)


def _last_value(transcript: str, field: str) -> str:
    """Return the last text of a field in a transcript, which is too long to parse."""
    import mmap

    key = f'"{field}":'.encode()
    try:
        with open(transcript, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as records:
            start = records.rfind(key)
            after = records[start + len(key) : start + len(key) + _VALUE_BYTES] if start >= 0 else b""
    except (OSError, ValueError):
        return ""
    return after.lstrip().removeprefix(b'"').partition(b'"')[0].decode(errors="replace")


def _is_process_scripted() -> bool:
    """Recognise a script by the agent's options and streams, for the agents that tell hooks nothing."""
    try:
        # The agent starts a shell, and the shell starts the hook.
        process = _parent_of(str(os.getppid()))
        arguments, streams = _arguments_of(process), _streams_of(process)
    except OSError:
        return True
    if os.environ.get("CI") == "true" or any(map(_is_script_option, arguments)):
        return True
    # Copilot's SDK and VS Code both start it headless. VS Code keeps this variable from its terminals.
    is_in_vscode = "--headless" in arguments and "VSCODE_ESM_ENTRYPOINT" in os.environ
    serves_editor = is_in_vscode or any(word in _EDITOR_OPTIONS for word in arguments)
    return not serves_editor and sum(stream.startswith(("/dev/pts/", "/dev/tty")) for stream in streams) < 2


def _is_script_option(word: str) -> bool:
    name = word.partition("=")[0]
    is_short = name.startswith("-") and name[1:].isalpha()  # Several may be joined, as in `-yp`.
    return name in _SCRIPT_OPTIONS or word.startswith("-p") or (is_short and "p" in name)


def _arguments_of(process: str) -> list[str]:
    if sys.platform == "linux":
        try:
            with open(f"/proc/{process}/cmdline", "rb") as line:
                return os.fsdecode(line.read()).split("\0")
        except OSError:
            return []
    return _output_of("ps", "-ww", "-o", "args=", "-p", process).split()


def _parent_of(process: str) -> str:
    if sys.platform != "linux":
        return _output_of("ps", "-o", "ppid=", "-p", process).strip()
    with open(f"/proc/{process}/stat", "rb") as status:
        return status.read().rpartition(b")")[2].split()[1].decode()


def _streams_of(process: str) -> list[str]:
    """Return the paths of a process's standard input and output."""
    if sys.platform == "linux":
        return [os.readlink(f"/proc/{process}/fd/{number}") for number in (0, 1)]
    fields = _output_of("lsof", "-a", "-p", process, "-d", "0,1", "-F", "n").splitlines()
    return [field[1:] for field in fields if field.startswith("n")]


def _output_of(*command: str) -> str:
    import subprocess  # Slow to load.

    return os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout)
