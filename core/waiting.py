"""Locks for which a request waits a limited time, and background work as long as it takes."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from .errors import Busy

_wait_limit: ContextVar[tuple[float, float] | None] = ContextVar("wait_limit", default=None)
"""The seconds that the current request may wait, and the time at which it started."""


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    """Bound each wait for a `BoundedLock` inside the block."""
    token = _wait_limit.set((seconds, time.monotonic()))
    try:
        yield
    finally:
        _wait_limit.reset(token)


class BoundedLock:
    """A re-entrant lock that raises `Busy` with `message` when a request has waited too long."""

    def __init__(self, message: str) -> None:
        self._message = message
        self._lock = threading.RLock()
        self._depth = 0
        self._held_since = math.inf

    def acquire(self, blocking: bool = True) -> bool:
        if not self._lock.acquire(blocking=False):
            if not blocking:
                return False
            if not self._lock.acquire(timeout=self._seconds_left()):
                raise Busy(self._message, "Try again in a moment.")
        self._depth += 1
        if self._depth == 1:
            self._held_since = time.monotonic()
        return True

    def release(self) -> None:
        self._depth -= 1
        if not self._depth:
            self._held_since = math.inf
        self._lock.release()

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *error: object) -> None:
        self.release()

    def _seconds_left(self) -> float:
        if (limit := _wait_limit.get()) is None:
            return -1
        seconds, started = limit
        # A request may have queued elsewhere behind the same holder, and must not wait for it all over again.
        return min(max(max(started, self._held_since) + seconds - time.monotonic(), 0), seconds)
