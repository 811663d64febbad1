"""Finding where Claude Code made a tool call by its transcripts, for when no hook has told."""

from __future__ import annotations

import json
import os
import re
import time
from contextlib import suppress
from glob import escape, iglob

from ...core import limits

# A call is recorded before the person is asked to allow it.
_RECENT_SECONDS = 3_600
_TAIL_BYTES = 1_000_000
_POLL_SECONDS = 0.03
# Claude Code cuts the name of a project's folder here, and adds a hash.
_NAME_CHARS = 200


def recorded_folder(project: str, call_id: str) -> str:
    """Return the folder of an unanswered call, or nothing. Transcripts are written a moment late, so wait for it."""
    deadline = time.monotonic() + limits.RECORDED_CALL_SECONDS
    while tails := _recent_tails(project):
        if folders := {folder for tail in tails if (folder := _folder_in(tail, call_id))}:
            return folders.pop() if len(folders) == 1 else ""
        if time.monotonic() > deadline:
            break
        time.sleep(_POLL_SECONDS)
    return ""


def _recent_tails(project: str) -> list[bytes]:
    """Return the ends of the recent transcripts of a project, of the worktrees in it, and of their subagents."""
    projects = os.path.expanduser(f"{os.environ.get('CLAUDE_CONFIG_DIR') or '~/.claude'}/projects")
    name = re.sub("[^A-Za-z0-9]", "-", project.partition("/.claude/worktrees/")[0])[:_NAME_CHARS]
    tails = []
    for transcript in iglob(f"{escape(projects)}/{name}*/**/*.jsonl", recursive=True):
        with suppress(OSError):  # A transcript moves when its agent enters a worktree.
            status = os.stat(transcript)
            if status.st_mtime > time.time() - _RECENT_SECONDS:
                with open(transcript, "rb") as file:
                    file.seek(max(status.st_size - _TAIL_BYTES, 0))
                    tails.append(file.read())
    return tails


def _folder_in(tail: bytes, call_id: str) -> str:
    """Return the folder of the last call with this id, unless it has its result. Some models repeat their ids."""
    folder, quoted = "", json.dumps(call_id).encode()
    for line in (line for line in tail.split(b"\n") if quoted in line):
        with suppress(ValueError):  # The first line is cut, and the last may be half written.
            match json.loads(line):
                case {"type": "assistant", "cwd": str(cwd)}:
                    folder = cwd
                case {"type": "user"}:
                    folder = ""
    return folder
