"""All traffic with git remotes, through GitPython: listing refs, fetching and pushing.

GitPython's `Repo` cannot open a SHA-256 repository, so this uses its command layer. The import costs 0.2 s, so it
waits until a remote is contacted.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

from ...core import limits
from ...core.progress import Progress, silent
from .command import (
    FIXED_VARIABLES,
    REDIRECTING_VARIABLES,
    as_lines,
    checked_output,
    config_environment,
    git_in,
    not_installed,
    run_git,
    stalled,
    supervised,
)
from .urls import SCHEMES, RemoteUrl

MEMORY_BRANCH = "anchorline-memory"
"""The branch to which `sync --git` writes notes. Rights to a repository's code must never open it."""

_POLL_SECONDS = 0.1
# Git redraws a line of progress after a carriage return.
_LINE = re.compile(rb"[^\r\n]*[\r\n]")
# Credentials can come from a helper, a header or a rewritten URL in git's settings, and from `~/.netrc`.
_WITHOUT_SETTINGS = {
    **dict.fromkeys(("HOME", "NETRC", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"), os.devnull),
    **dict.fromkeys(("XDG_CONFIG_HOME", "GIT_CONFIG_PARAMETERS", "GIT_ASKPASS", "SSH_ASKPASS"), ""),
}


@dataclass(frozen=True)
class Remote:
    """A remote repository, and the folder from which git contacts it."""

    url: str
    folder: Path
    progress: Progress = silent
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    interactive: bool = False
    """Whether a user is at the terminal. Then ssh may ask for a passphrase, and git allows its usual protocols."""

    @classmethod
    def at(
        cls, url: RemoteUrl, folder: Path, progress: Progress = silent, config: Iterable[tuple[str, str]] = ()
    ) -> Remote:
        """Return the remote at `url`. Its credentials travel in the environment, never on a command line."""
        environment = {"GIT_SSH_COMMAND": url.ssh_command} if url.ssh_command else {}
        config = list(config)
        if not url.follows_redirects:
            config.append((f"http.{url.shown}.followRedirects", "false"))
        if url.authorization:
            config.append((f"http.{url.shown}.extraHeader", f"Authorization: {url.authorization}"))
            # If the header is refused, git would blame a helper's password, and have it erased.
            config.append(("credential.helper", ""))
        if url.is_anonymous:
            environment |= _WITHOUT_SETTINGS | config_environment(config, inherits=False)
        elif config:
            environment |= config_environment(config)
        return cls(url.shown, folder, progress, environment)

    def list_refs(self, *patterns: str) -> list[tuple[str, str]]:
        """Return the target and name of each matching ref. A symbolic ref also has a row whose target is `ref: …`."""
        listing = self._run(["ls-remote", "--symref", "--", self.url, *patterns], limits.REMOTE_SECONDS)
        rows = (row.partition("\t") for row in listing.decode(errors="replace").splitlines())
        return [(target, ref) for target, _, ref in rows]

    def fetch(self, refspecs: Sequence[str], *options: str) -> None:
        self._run(["fetch", "--progress", *options, "--", self.url, *refspecs], limits.FETCH_SECONDS)

    def fetch_objects(self, objects: Collection[str], seconds: float) -> None:
        """Fetch trees and blobs by their ids, from the remote that the settings call `promisor`. No ref changes."""
        options = (
            "--filter=blob:none",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
        )
        with tempfile.TemporaryFile() as wanted:
            wanted.write(as_lines(objects))
            wanted.seek(0)
            self._run(["fetch", "--progress", *options, "--stdin", "promisor"], seconds, wanted)

    def push(self, refspec: str) -> None:
        self._run(["push", "--progress", "--", self.url, refspec], limits.FETCH_SECONDS)

    def _run(self, arguments: list[str], seconds: float, stdin: BinaryIO | None = None) -> bytes:
        _require_git()
        from git import Git, GitCommandNotFound
        from git.util import CallableRemoteProgress

        environment = {**FIXED_VARIABLES, "GIT_CEILING_DIRECTORIES": str(self.folder.parent), **self.environment}
        if self.interactive:
            seconds = limits.GIT_SECONDS
        else:
            environment |= fetch_environment(self.folder)
        command = [*git_in(self.folder), *arguments]
        # GitPython cannot take a variable out of the environment.
        if unset := [f"-u{name}" for name in REDIRECTING_VARIABLES if name in os.environ]:
            command = ["/usr/bin/env", *unset, *command]
        on_line = CallableRemoteProgress(partial(_report, self.progress)).new_message_handler()
        # GitPython's own time limit knows nothing of silence, and does not end the whole process group.
        try:
            running = Git().execute(
                command, istream=stdin, as_process=True, env=environment, start_new_session=not self.interactive
            )
            assert running.proc is not None
            with supervised(running.proc) as process:
                finished = _wait(process, seconds, on_line)
        except GitCommandNotFound:
            raise not_installed() from None
        except subprocess.TimeoutExpired as expired:
            raise stalled(arguments[0], expired.timeout, was_silent=expired.timeout != seconds) from None
        return checked_output(self.folder, arguments[0], finished)


def list_remote(url: RemoteUrl, folder: Path) -> tuple[str, dict[str, str]]:
    """Return the remote's default branch and the commit of each branch of code. Git is started in `folder`."""
    refs = Remote.at(url, folder).list_refs("HEAD", "refs/heads/*")
    heads = {ref.removeprefix("refs/heads/"): target for target, ref in refs if ref.startswith("refs/heads/")}
    heads.pop(MEMORY_BRANCH, None)
    named = [target.removeprefix("ref: refs/heads/") for target, ref in refs if ref == "HEAD"]
    return next((name for name in (*named, "main", "master", *heads) if name in heads), ""), heads


def fetch_environment(folder: Path) -> dict[str, str]:
    """Return the variables that restrain an unattended fetch into `folder`."""
    return {
        "GIT_ALLOW_PROTOCOL": ":".join(SCHEMES),
        "GIT_NO_LAZY_FETCH": "1",
        "GCM_INTERACTIVE": "never",  # Git Credential Manager would wait at a window.
        "GIT_CEILING_DIRECTORIES": str(folder.parent),
        # A remote that has stalled must not hold the repository's lock for the whole time limit.
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(limits.GIT_SECONDS),
    }


@cache
def _require_git() -> None:
    """Check under a time limit that git answers. Importing GitPython runs it with none."""
    run_git(Path("/"), ["version"], seconds=limits.REMOTE_SECONDS)


def _report(progress: Progress, operation: int, done: float, total: float | str, message: str) -> None:
    """Pass on a line of git's progress that GitPython has parsed. `total` is empty when git does not know it."""
    from git import RemoteProgress

    stages = {
        RemoteProgress.COUNTING: "Counting objects",
        RemoteProgress.COMPRESSING: "Compressing objects",
        RemoteProgress.RECEIVING: "Receiving objects",
        RemoteProgress.RESOLVING: "Resolving deltas",
        RemoteProgress.WRITING: "Sending objects",
    }
    if stage := stages.get(operation & RemoteProgress.OP_MASK):
        progress(stage, int(done), int(total or 0))


def _wait(
    process: subprocess.Popen[bytes], seconds: float, on_line: Callable[[str], None]
) -> subprocess.CompletedProcess[bytes]:
    """Wait for git, passing on each line of its stderr. Raise `TimeoutExpired` if it is too slow or falls silent."""
    started = heard_at = time.monotonic()
    position = 0
    while True:
        try:
            output, errors = process.communicate(timeout=_POLL_SECONDS)
        except subprocess.TimeoutExpired as expired:
            output, errors = None, expired.stderr or b""
        now = time.monotonic()
        while line := _LINE.match(errors, position):
            position, heard_at = line.end(), now
            on_line(line[0].decode(errors="replace"))
        if output is not None:
            return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
        for since, limit in ((started, seconds), (heard_at, limits.FETCH_SILENCE_SECONDS)):
            if now - since >= limit:
                raise subprocess.TimeoutExpired(process.args, limit)
