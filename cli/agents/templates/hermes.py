"""Anchorline's plugin for Hermes. `anchorline setup hermes` writes this file, and overwrites any edit."""

import json
import os
import subprocess
import sys
from typing import Any

# fmt: off
COMMAND = ["anchorline", "hook", "AGENT"]
# fmt: on
TOOLS = ("read_file", "write_file", "patch", "terminal")
SCRIPT_OPTIONS = ("-q", "--query", "-z", "--oneshot")

_started: set[str] = set()


def register(context: Any) -> None:
    context.register_hook("pre_llm_call", _prompted)
    context.register_hook("transform_tool_result", _used_tool)
    context.register_hook("pre_verify", _finishing)
    context.register_hook("on_session_end", _finished_turn)
    context.register_hook("on_session_finalize", _finished)


def _prompted(session_id: str = "", user_message: Any = "", model: str = "", **_: Any) -> dict[str, str] | None:
    start = "" if session_id in _started else _send("SessionStart", session_id)
    _started.add(session_id)
    text = f"{start}\n{_send('UserPromptSubmit', session_id, prompt=user_message, model=model)}".strip()
    return {"context": text} if text else None


def _used_tool(tool_name: str = "", args: Any = None, result: Any = "", session_id: str = "", **_: Any) -> str | None:
    if tool_name not in TOOLS or not isinstance(result, str):
        return None
    if not (text := _send("PostToolUse", session_id, tool_name=tool_name, tool_input=args)):
        return None
    try:
        # Hermes reads its own results as JSON.
        return json.dumps(json.loads(result) | {"anchorline": text}, ensure_ascii=False)
    except (ValueError, TypeError):
        return f"{result}\n\n{text}"


def _finishing(session_id: str = "", **_: Any) -> dict[str, str] | None:
    text = _send("Stop", session_id)
    return {"action": "continue", "message": text} if text else None


def _finished_turn(session_id: str = "", **_: Any) -> None:
    _send("Stop", session_id, stop_hook_active=True)


def _finished(session_id: str = "", **_: Any) -> None:
    _send("SessionEnd", session_id)


def _send(event: str, session: str, **fields: Any) -> str:
    try:
        folder = os.environ.get("TERMINAL_CWD") or os.getcwd()
        payload = {"hook_event_name": event, "session_id": session, "cwd": os.path.abspath(folder), **fields}
        payload["scripted"] = any(word.partition("=")[0] in SCRIPT_OPTIONS for word in sys.argv)
        done = subprocess.run(COMMAND, input=json.dumps(payload, default=str).encode(), capture_output=True, timeout=2)
        reply = json.loads(done.stdout or "{}")
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
    return reply.get("reason") or reply.get("hookSpecificOutput", {}).get("additionalContext", "")
