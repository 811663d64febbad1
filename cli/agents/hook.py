"""`anchorline hook AGENT`. Whatever happens, it exits with 0 and in time; what went wrong goes to hooks.log."""

from __future__ import annotations

import gc
import os
import sys
import time

from ...client import Client
from ...core import limits, native
from ...core.native import signal
from ...core.settings import home_in
from .conversation import respond
from .events import HookEvent

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import NoReturn

LOG_NAME = "hooks.log"
# The time left for the shell that starts the hook, and for exiting.
_SPARE_SECONDS = 0.25
_BACKGROUND_SECONDS = 900
_MAX_DESCRIPTORS = 256
_LOG_BYTES = 200_000


def run_hook(agent: str) -> NoReturn:
    """Answer the event on stdin, start the deferred work in the background, and exit with 0."""
    deferred: list[Callable[[], object]] = []

    def finish() -> NoReturn:
        try:
            signal.setitimer(signal.ITIMER_REAL, 0)
            _detach(deferred)
        finally:
            os._exit(0)

    try:
        seconds = max(limits.HOOK_SECONDS - _SPARE_SECONDS - _process_age(), 0.001)
        deadline = time.monotonic() + seconds
        _end_after(seconds, finish)
        event = HookEvent(agent, native.loads(sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf")))
        client = Client(event.folder)
        client.kind = "cli"
        respond(client, event, _print, deferred, deadline)
    except BaseException as error:
        _log(repr(error))
    finish()


def _process_age() -> float:
    """Return the seconds since this process started. On a busy machine, Python's start is slow."""
    if sys.platform != "linux":
        return _SPARE_SECONDS
    try:
        with open("/proc/self/stat", "rb") as status:
            started = int(status.read().rpartition(b")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
    except OSError:
        return _SPARE_SECONDS
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - started
    # Some containers count the two from different moments.
    return age if 0 <= age < limits.HOOK_SECONDS else _SPARE_SECONDS


def _print(reply: object) -> None:
    sys.stdout.write(native.dumps(reply) + "\n")
    sys.stdout.flush()


def _detach(deferred: Sequence[Callable[[], object]]) -> None:
    """Do the work in a child process. The agent waits for this process and its pipes, so the child keeps none."""
    if not deferred or os.fork():
        return
    gc.enable()  # `main` turned it off for the hook's short life.
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    # After a time-out, these include the conversation's lock.
    os.closerange(3, _MAX_DESCRIPTORS)
    _end_after(_BACKGROUND_SECONDS, lambda: os._exit(0))
    for work in deferred:
        try:
            work()
        except Exception as error:
            _log(repr(error))


def _end_after(seconds: float, finish: Callable[[], object]) -> None:
    """Call `finish` after `seconds`, whatever the process is doing then."""

    def end(*_: object) -> None:
        _log(f"No answer within {seconds:.1f} s.")
        finish()

    signal.signal(signal.SIGALRM, end)
    signal.setitimer(signal.ITIMER_REAL, seconds)


def _log(problem: str) -> None:
    try:
        # The settings may be what is wrong, and time may run out before anything has made the home.
        os.makedirs(home := home_in(os.environ), 0o700, exist_ok=True)
        path = os.path.join(home, LOG_NAME)
        full = os.path.exists(path) and os.path.getsize(path) > _LOG_BYTES
        with open(path, "w" if full else "a", encoding="utf-8") as log:
            log.write(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {problem[:500]}\n")
    except Exception:
        return
