"""Runs git, the same way whatever the caller's environment holds."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core import limits
from ...core.errors import GitError

# Set inside git hooks, where they would point our commands at the user's repository.
_REDIRECTING = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_NAMESPACE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)
_FIXED = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING} | _FIXED


def run_git(
    folder: Path,
    arguments: Sequence[str],
    *,
    stdin: bytes = b"",
    seconds: float = limits.GIT_SECONDS,
    environment: Mapping[str, str] | None = None,
    accept: Sequence[int] = (0,),
) -> bytes:
    """Returns what git printed. An exit status outside `accept` raises `GitError` with git's own reason."""
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            input=stdin,
            capture_output=True,
            timeout=seconds,
            env=git_environment() | dict(environment or {}),
        )
    except FileNotFoundError:
        raise GitError("git is not installed.", "Install git and put it on PATH.") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} did not finish within {seconds:g} seconds.") from None
    if done.returncode not in accept:
        raise GitError(f"git {arguments[0]} failed: {_reason(done.stderr) or f'exit status {done.returncode}'}")
    return done.stdout


def _reason(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").strip().splitlines()
    fatal = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    return next(iter(fatal or lines), "")
