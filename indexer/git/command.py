"""Running git with a clean environment, a time limit and clear errors."""

from __future__ import annotations

import atexit
import os
import re
import signal
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core import limits
from ...core.disk import disk_full, says_disk_is_full
from ...core.errors import GitError, GitStalled

# Git sets these inside hooks, where they would point our commands at the user's repository.
REDIRECTING_VARIABLES = frozenset(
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
FIXED_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
# A partial clone would ask its remote for what it lacks. Git knows the second variable only since May 2024.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_DAMAGE = re.compile(
    rb"^(?:fatal|error): (?:(?:loose|packed) object .* is corrupt|object file .* is empty|corrupt loose object"
    rb"|unable to unpack \w+ header|packfile .* (?:does not match index|cannot be accessed)"
    rb"|bad config line .* (?:\./)?config$)",
    re.MULTILINE,
)
# Time for git to remove its lock files.
_GRACE_SECONDS = 1
_running: set[subprocess.Popen[bytes]] = set()


def run_git(
    folder: Path,
    arguments: Sequence[str],
    *,
    stdin: bytes = b"",
    seconds: float = limits.GIT_SECONDS,
    environment: Mapping[str, str] | None = None,
    accept: Sequence[int] = (0,),
    interactive: bool = False,
) -> bytes:
    """Run a local git command in `folder` and return its output. An exit status outside `accept` raises `GitError`."""
    variables = {**git_environment(), **(environment or {})}
    try:
        finished = run_limited([*git_in(folder), *arguments], stdin, variables, seconds, interactive)
    except FileNotFoundError:
        raise not_installed() from None
    except subprocess.TimeoutExpired:
        raise stalled(arguments[0], seconds) from None
    return checked_output(folder, arguments[0], finished, accept)


def git_in(folder: Path) -> list[str]:
    """Return the start of a command that runs git in `folder`, which may be a bare repository.

    Under `safe.bareRepository=explicit`, git takes a bare repository only if it is named.
    """
    command = ["git", "-C", str(folder)]
    if os.path.lexists(f"{folder}/.git") or not os.path.isfile(f"{folder}/HEAD"):
        return command
    # Naming it would skip git's check of who owns it.
    return (
        [*command, "--git-dir=."]
        if folder.stat().st_uid == os.geteuid()
        else [*command, "-c", "safe.bareRepository=all"]
    )


def as_lines(words: Iterable[str]) -> bytes:
    """Return `words` as git's standard input, one to a line."""
    return "".join(f"{word}\n" for word in words).encode()


def quoted(path: str) -> str:
    """Return a path as git's scripts take it, whatever bytes it holds."""
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(path)) + '"'


def borrowing_from(git_folder: Path) -> dict[str, str]:
    """Return the variables with which git also sees the objects of another repository."""
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(f"{git_folder}/objects")}


def git_environment() -> dict[str, str]:
    """Return the variables that every local git runs with."""
    inherited = {name: value for name, value in os.environ.items() if name not in REDIRECTING_VARIABLES}
    return inherited | FIXED_VARIABLES | _OFFLINE


def config_environment(config: Collection[tuple[str, str]], *, inherits: bool = True) -> dict[str, str]:
    """Return variables that give git `config`. Unlike `-c`, they stay out of the process list and take any text."""
    inherited = int(os.environ.get("GIT_CONFIG_COUNT") or 0) if inherits else 0
    environment = {"GIT_CONFIG_COUNT": str(inherited + len(config))}
    for number, (key, value) in enumerate(config, inherited):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return environment


def checked_output(
    folder: Path, subcommand: str, finished: subprocess.CompletedProcess[bytes], accept: Sequence[int] = (0,)
) -> bytes:
    """Return the output of a git that has ended, or raise an error with git's own reason."""
    status = finished.returncode
    # An accepted status means "not found", and damage must not be mistaken for that.
    names_damage = status != 0 and bool(_DAMAGE.search(finished.stderr))
    if status in accept and not names_damage:
        return finished.stdout
    lines = finished.stderr.decode(errors="replace").strip().splitlines()
    fatal = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
    reason = next(iter(fatal or lines), "")
    if status == -signal.SIGXFSZ or (says_disk_is_full(reason) and b"remote: error" not in finished.stderr):
        raise disk_full()
    if -status in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        raise GitStalled(f"git {subcommand} was killed.", "Run the command again.")
    error = GitError(f"git {subcommand} failed: {reason or f'exit status {status}'}")
    error.folder, error.names_damage = str(folder), names_damage
    raise error


def not_installed() -> GitError:
    return GitError("git is not installed.", "Install git and put it on PATH.")


def stalled(subcommand: str, seconds: float, *, was_silent: bool = False) -> GitStalled:
    """Return the error for a git that was stopped at a time limit."""
    what = "made no progress for" if was_silent else "did not finish within"
    hint = "Check that git works by hand there, and that the remote answers."
    return GitStalled(f"git {subcommand} {what} {seconds:g} seconds.", hint)


def run_limited(
    command: Sequence[str], stdin: bytes, environment: Mapping[str, str], seconds: float, interactive: bool = False
) -> subprocess.CompletedProcess[bytes]:
    """Run a program. After `seconds`, end it with all that it started and raise `TimeoutExpired`.

    An `interactive` program keeps the terminal, to ask for a passphrase; then only the program itself can be ended.
    """
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=not interactive
    )
    with supervised(process):
        output, errors = process.communicate(stdin, seconds)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


@contextmanager
def supervised(process: subprocess.Popen[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    """End `process` and its process group if the block raises, or if Python exits meanwhile."""
    with process:
        _running.add(process)
        try:
            yield process
        except BaseException:
            _end(process)
            raise
        finally:
            _running.discard(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        try:
            os.killpg(process.pid, number)
        except OSError:  # It leads no group, or the group has ended.
            process.send_signal(number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)


@atexit.register
def _end_all() -> None:
    for process in list(_running):
        _end(process)
