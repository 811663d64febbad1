"""Which agent is running a hook. Cursor and Copilot also run the hooks in Claude Code's settings."""

from __future__ import annotations

import os

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def host_of(agent: str, payload: Mapping[str, Any]) -> str:
    """Return the agent that sent an event to the hook of `agent`."""
    if "cursor_version" in payload:
        return "cursor"
    is_copilot = "COPILOT_PROJECT_DIR" in os.environ or "copilot-chat" in str(payload.get("transcript_path")).lower()
    # Claude Code sends no time, and may itself have been started by Copilot.
    return "copilot" if agent == "claude" and is_copilot and "timestamp" in payload else agent


def hooks_file(host: str, environment: Mapping[str, str]) -> str:
    """Return the file that `setup` writes the hooks of Cursor or Copilot to."""
    if host == "cursor":
        return os.path.expanduser("~/.cursor/hooks.json")
    folder = os.path.expanduser(environment.get("COPILOT_HOME") or "~/.copilot")
    return os.path.abspath(f"{folder}/hooks/anchorline.json")


def has_own_hooks(host: str) -> bool:
    """Return whether `setup` was run for Cursor or Copilot."""
    # VS Code's own agent ignores Copilot's home variable.
    environment = os.environ if "COPILOT_PROJECT_DIR" in os.environ else {}
    try:
        with open(hooks_file(host, environment), "rb") as file:
            return any(b"anchorline" in line and f" hook {host}".encode() in line for line in file)
    except OSError:
        return False
