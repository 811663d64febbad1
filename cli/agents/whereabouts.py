"""Which checkout an agent's tool call is about.

One MCP server lasts for the whole conversation, and serves its subagents too, while they move between folders. MCP's
roots cannot tell where: Claude Code's miss a `cd` and a subagent's worktree, and Codex has none.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...client.connection import checkout_root, held_checkouts
from .pending_calls import recorded_folder
from .state_files import take_folder


class Whereabouts(NamedTuple):
    folder: str
    """The checkout, or folder of checkouts, that the call is about."""
    remark: str = ""
    """What the answer must add, unless there is no doubt that the agent works where it started."""


def locate(home: str, start: str, meta: Mapping[str, Any]) -> Whereabouts:
    """Return what a call with this `_meta` is about, for a server that was started in the folder `start`."""
    match meta:
        case {"claudecode/toolUseId": str(call_id)}:
            project = os.environ.get("CLAUDE_PROJECT_DIR", start)
            folder = take_folder(home, os.environ.get("CLAUDE_CODE_SESSION_ID", ""), call_id)
            if not folder and _has_worktrees(start):
                folder = recorded_folder(project, call_id)
        case {"x-codex-turn-metadata": {"workspaces": dict(workspaces)}} if len(workspaces) == 1:
            folder = project = next(iter(workspaces))
        case _:
            folder = project = ""
    current = _code_around(folder)
    if current in _covered_by(start):
        # Codex has no lasting `cd`, so it works elsewhere without moving. In a worktree, any agent may.
        if "claudecode/toolUseId" in meta and not _has_worktrees(current):
            return Whereabouts(start)
    elif current and _may_follow(start, project, current):
        return Whereabouts(current, f"This is about {current}, where you are now.")
    return Whereabouts(start, f"This is about {start}. If you work elsewhere, give that path as `checkout`.")


def _code_around(folder: str) -> str:
    """Return the real path of the checkout around a folder, or of the folder if it holds several, or nothing."""
    if not (os.path.isabs(folder) and os.path.isdir(folder)):
        return ""
    return checkout_root(folder) or (os.path.realpath(folder) if held_checkouts(folder) else "")


def _covered_by(start: str) -> set[str]:
    """Return the roots that an answer from `start` is about: its checkout, or the folder and all that it holds."""
    if not os.path.isdir(start):
        return set()  # The agent started in a worktree, and has removed it.
    if root := checkout_root(start):
        return {root}
    return {os.path.realpath(os.path.join(start, path)) for path in ("", *held_checkouts(start))}


def _has_worktrees(folder: str) -> bool:
    """Return whether the checkout around a folder is a linked worktree, or has any."""
    root = checkout_root(folder) or folder
    repository = f"{root}/.git" if os.path.isdir(f"{root}/.git") else _repository(root)
    return os.path.isdir(f"{repository}/worktrees")


def _may_follow(start: str, project: str, current: str) -> bool:
    """Return whether to answer about `current`. A server that was pointed away from the project keeps to its own."""
    return _repository(start) in (_repository(project), _repository(current))


def _repository(folder: str) -> str:
    """Return a path that is the same for all worktrees of a repository."""
    from ...indexer.git.checkout import find_checkout  # Slow to load, and seldom needed.

    checkout = find_checkout(folder)
    return os.path.realpath(checkout.common_folder if checkout else folder)
