"""Child processes of low priority, which give way to the fast pass and to queries."""

from __future__ import annotations

import os
import resource
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, TypeVar

from ...core import limits
from ...core.errors import Unavailable
from ..pool import Pool

T = TypeVar("T")

_NICENESS = 10
_NICENESS_WHEN_AWAITED = 2
_STOPPED = "The server stopped during the precise pass."


class Stopped(Unavailable):
    """The error for work that was unfinished when its pool closed."""


class BackgroundPool(Pool):
    """A pool apart from the fast pass's, so that neither queues behind the other. Any thread may close it."""

    def __init__(self, size: int, *, awaited: bool) -> None:
        super().__init__(size)
        self._niceness = _NICENESS_WHEN_AWAITED if awaited else _NICENESS
        self._lock = threading.Lock()
        self._unfinished: set[Future[Any]] = set()
        self._closed = False

    def submit(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> Future[T]:
        with self._lock:
            if self._closed:
                raise Stopped(_STOPPED)
            future = super().submit(_in_background, self._niceness, function, *arguments, seconds=seconds)
            self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                super().close()
        for future in list(self._unfinished):
            with suppress(InvalidStateError):
                future.set_exception(Stopped(_STOPPED))


def with_processor_limit(seconds: float, function: Callable[..., T], *arguments: Any) -> T:
    """Call `function`, and kill the process once it has used `seconds` of processor time.

    A limit by the clock would not do, because at low priority most of the time is spent waiting.
    """
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return function(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _in_background(niceness: int, function: Callable[..., T], *arguments: Any) -> T:
    # Each call fails if the server was started with a stricter value, which then stays.
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, niceness)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (limits.COMPILER_MEMORY_BYTES, limits.COMPILER_MEMORY_BYTES))
    return function(*arguments)
