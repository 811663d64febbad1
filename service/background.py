"""Runs jobs in the background of the server's own process. Jobs are plain functions that are safe to run twice."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

_THREADS = 16
_log = logging.getLogger(__name__)


class Background:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "job")
        self._lock = threading.RLock()
        self._waiting: dict[Hashable, Future[Any]] = {}
        self._unfinished: dict[Future[Any], Hashable] = {}
        self._lanes: dict[Hashable, deque[Callable[[], None]]] = {}
        self._closed = False

    def submit(self, key: Hashable, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """While a job with this key has not begun, it stands for this one too.

        Jobs whose keys are a kind, a repository and more run one at a time for each kind and repository. So those of
        a slow repository never take every thread.
        """
        lane = key[:2] if isinstance(key, tuple) and len(key) > 2 else object()
        future: Future[Any] = Future()

        def run() -> None:
            with self._lock:
                del self._waiting[key]
            try:
                if future.set_running_or_notify_cancel():
                    future.set_result(function(*arguments))
            except Exception as error:
                if not self._closed:
                    _log.exception("The job %s failed", key)
                future.set_exception(error)
            finally:
                self._start_next(lane)

        with self._lock:
            if key in self._waiting:
                return self._waiting[key]
            if self._closed:
                future.cancel()
                return future
            self._waiting[key], self._unfinished[future] = future, key
            future.add_done_callback(self._unfinished.pop)
            is_idle = lane not in self._lanes
            self._lanes.setdefault(lane, deque()).append(run)
            if is_idle:
                self._start_next(lane)
        return future

    def unfinished(self) -> list[Hashable]:
        """The keys of the jobs that wait or run."""
        return list(self._unfinished.values())

    def close(self) -> None:
        """Drops the jobs that wait, and does not wait for those that run."""
        with self._lock:
            self._closed = True
            waiting = list(self._waiting.values())
        for future in waiting:
            future.cancel()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _start_next(self, lane: Hashable) -> None:
        with self._lock:
            if self._lanes[lane] and not self._closed:
                self._threads.submit(self._lanes[lane].popleft())
            else:
                del self._lanes[lane]


Subject = TypeVar("Subject", bound=Hashable)

_MOST_WANTED = 4


class SteppedJob(Generic[Subject]):
    def __init__(self, jobs: Background, key: Hashable, step: Callable[[Subject], bool]) -> None:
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
