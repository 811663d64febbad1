"""Runs a program under a time limit that also ends whatever it started, such as git's ssh."""

from __future__ import annotations

import atexit
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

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
