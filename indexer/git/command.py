"""Runs git, the same way whatever the caller's environment holds."""

from __future__ import annotations

import atexit
import os
import re
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...core import limits
from ...core.disk import disk_full, says_disk_is_full
from ...core.errors import GitError, GitStalled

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
_DAMAGE = re.compile(
    rb"^(?:fatal|error): (?:(?:loose|packed) object .* is corrupt|object file .* is empty|corrupt loose object"
    rb"|unable to unpack \w+ header|packfile .* (?:does not match index|cannot be accessed)"
    rb"|bad config line .* \./config)",
    re.MULTILINE,
)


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
    silence: float | None = None,
    interactive: bool = False,
) -> bytes:
    """Returns what git printed. An exit status outside `accept` raises `GitError` with git's own reason.

    `silence` is how long a command with `--progress` may report none. Only an `interactive` one can use the terminal.
    """
    command, name = ["git", "-C", str(folder), *arguments], f"git {arguments[0]}"
    try:
        done = run_limited(command, stdin, git_environment() | dict(environment or {}), seconds, silence, interactive)
    except FileNotFoundError:
        raise GitError("git is not installed.", "Install git and put it on PATH.") from None
    except subprocess.TimeoutExpired as expired:
        what = "did not finish within" if expired.timeout == seconds else "made no progress for"
        hint = "Check that git works by hand there, and that the remote answers."
        raise GitStalled(f"{name} {what} {expired.timeout:g} seconds.", hint) from None
    # An accepted status stands for "not found", which damage must not be taken for.
    names_damage = done.returncode != 0 and bool(_DAMAGE.search(done.stderr))
    if done.returncode in accept and not names_damage:
        return done.stdout
    reason = _reason(done.stderr)
    if done.returncode == -signal.SIGXFSZ or (says_disk_is_full(reason) and b"remote: error" not in done.stderr):
        raise disk_full()
    if -done.returncode in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        raise GitStalled(f"{name} was killed.", "Run the command again.")
    error = GitError(f"{name} failed: {reason or f'exit status {done.returncode}'}")
    error.folder, error.names_damage = str(folder), names_damage
    raise error


def _reason(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").strip().splitlines()
    fatal = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    return next(iter(fatal or lines), "")


# Time for git to remove its lock files.
_PARTING_SECONDS = 1
_running: set[subprocess.Popen[bytes]] = set()


def run_limited(
    command: Sequence[str],
    stdin: bytes,
    environment: Mapping[str, str],
    seconds: float,
    silence: float | None,
    interactive: bool,
) -> subprocess.CompletedProcess[bytes]:
    """Raises `TimeoutExpired` after `seconds`, or when stderr has been quiet for a whole `silence`.

    An `interactive` program keeps the terminal, to ask for a passphrase; then only the program itself can be ended.
    """
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=not interactive
    ) as process:
        _running.add(process)
        try:
            output, errors = _communicate(process, stdin, seconds, silence or seconds)
        except BaseException:
            _end(process)
            raise
        finally:
            _running.discard(process)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _communicate(
    process: subprocess.Popen[bytes], stdin: bytes | None, seconds: float, silence: float
) -> tuple[bytes, bytes]:
    deadline, heard = time.monotonic() + seconds, 0
    while True:
        try:
            return process.communicate(stdin, min(silence, deadline - time.monotonic()))
        except subprocess.TimeoutExpired as expired:
            before, heard, stdin = heard, len(expired.stderr or b""), None
            if time.monotonic() >= deadline:
                raise subprocess.TimeoutExpired(process.args, seconds) from None
            if heard == before:
                raise subprocess.TimeoutExpired(process.args, silence) from None


def _end(process: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        try:
            os.killpg(process.pid, number)
        except OSError:  # It leads no group, or the group has ended.
            process.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_PARTING_SECONDS)


@atexit.register
def _end_all() -> None:
    for process in list(_running):
        _end(process)
