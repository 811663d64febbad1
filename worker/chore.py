"""Long work that is done in steps, always on what was asked for last."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

from .jobs import Jobs

Subject = TypeVar("Subject", bound=Hashable)

_MOST_WANTED = 4


class Chore(Generic[Subject]):
    def __init__(self, jobs: Jobs, key: Hashable, step: Callable[[Subject], bool]) -> None:
        """`step` does a little of the work, and says whether there is more."""
        self._jobs, self._key, self._step = jobs, key, step
        self._wanted: dict[Subject, Future[None]] = {}
        self._running = False
        self._lock = threading.Lock()

    def ask(self, subject: Subject) -> Future[None]:
        """The future also ends when newer subjects have pushed this one out: look, and ask again."""
        with self._lock:
            future = self._wanted[subject] = self._wanted.pop(subject, None) or Future()
            if len(self._wanted) > _MOST_WANTED:
                self._wanted.pop(next(iter(self._wanted))).set_result(None)
            if not self._running:
                self._running = True
                self._jobs.submit(self._key, self._run)
            return future

    def _run(self) -> None:
        """One step, after which it queues again: hours of work must not keep a thread from other jobs."""
        with self._lock:
            subject = next(reversed(self._wanted))
        failure, has_more = None, False
        try:
            has_more = self._step(subject)
        except Exception as error:
            failure = error
        with self._lock:
            if not has_more and (future := self._wanted.pop(subject, None)):
                future.set_exception(failure) if failure else future.set_result(None)
            self._running = bool(self._wanted)
            if self._running:
                self._jobs.submit(self._key, self._run)
