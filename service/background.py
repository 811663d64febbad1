"""The one mechanism for a server's background work: tasks that run once, and loops that repeat until it stops.

Tasks are safe to run twice and to cut short, so stopping waits for none. Work that must outlive the server is a row in
the notes database (`service/jobs.py`), which a loop of `worker/queue/scheduler.py` turns into a task.

Tasks and requests take locks in this order, and never the other way round:

1. a checkout's locks, then a repository's `precise_lock`, `first_build_lock` or `first_report_lock`;
2. `Home.lock(repository)`, for two repositories the lower id first;
3. the notes database's write transaction;
4. the private lock of one object, under which none of the above is taken.
"""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

Subject = TypeVar("Subject", bound=Hashable)

_THREADS = 16
_MOST_SUBJECTS = 4
_log = logging.getLogger(__name__)


class Background:
    """A server's background threads. They start with the first `submit` or `repeat`, and end with `stop`."""

    def __init__(self) -> None:
        self.is_stopped = False
        self._pool = ThreadPoolExecutor(_THREADS, "task")
        self._lock = threading.RLock()
        self._waiting: dict[Hashable, Future[Any]] = {}
        self._unfinished: dict[Future[Any], Hashable] = {}
        self._lanes: dict[Hashable, deque[Callable[[], None]]] = {}
        self._wake_events: list[threading.Event] = []

    def submit(self, key: Hashable, function: Callable[..., Any], *arguments: Any, urgent: bool = False) -> Future[Any]:
        """Run `function` in the background, unless a task with the same key has yet to begin; then return that one.

        Tasks with keys of the form `(kind, repository, …)` run one at a time for each kind and repository, so a slow
        repository never takes every thread. An `urgent` task gets a thread of its own: the pool's may all be busy for
        minutes, or be waiting for a lock that the caller holds.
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
                self._log_failure(key)
                # With its traceback it would form a cycle through `future`, and keep the arguments alive.
                future.set_exception(error.with_traceback(None))
            finally:
                self._start_next(lane, urgent)

        with self._lock:
            if key in self._waiting:
                return self._waiting[key]
            if self.is_stopped:
                future.cancel()
                return future
            self._waiting[key], self._unfinished[future] = future, key
            future.add_done_callback(self._unfinished.pop)
            is_idle = lane not in self._lanes
            self._lanes.setdefault(lane, deque()).append(run)
            if is_idle:
                self._start_next(lane, urgent)
        return future

    def repeat(
        self,
        name: str,
        function: Callable[[], object],
        *,
        every: float,
        after: float | None,
        wake: threading.Event | None = None,
    ) -> None:
        """Call `function` on a thread of its own, first `after` so many seconds and then `every` so many.

        Setting `wake` cuts a wait short. If `after` is None, the first call waits for that.
        """
        wake = wake or threading.Event()

        def loop() -> None:
            wake.wait(after)
            while not self.is_stopped:
                wake.clear()
                try:
                    function()
                except Exception:
                    self._log_failure(name)
                wake.wait(every)

        self._wake_events.append(wake)
        threading.Thread(target=loop, name=name, daemon=True).start()

    def unfinished(self) -> list[Hashable]:
        """Return the keys of the tasks that wait or run. Loops do not count."""
        return list(self._unfinished.values())

    def stop(self) -> None:
        """End the loops and cancel the tasks that wait, without waiting for those that run."""
        with self._lock:
            self.is_stopped = True
            waiting = list(self._waiting.values())
        for future in waiting:
            future.cancel()
        for wake in self._wake_events:
            wake.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _start_next(self, lane: Hashable, urgent: bool) -> None:
        with self._lock:
            if self.is_stopped or not self._lanes[lane]:
                del self._lanes[lane]
            elif urgent:
                threading.Thread(target=self._lanes[lane].popleft(), name="urgent task", daemon=True).start()
            else:
                self._pool.submit(self._lanes[lane].popleft())

    def _log_failure(self, name: Hashable) -> None:
        if not self.is_stopped:  # Stopping closes what a task may be using.
            _log.exception("The background task %s failed", name)


class SteppedJob(Generic[Subject]):
    """Long work that is done one short step at a time, so that it never keeps a thread from other tasks.

    `step` does a little of the work on a subject, and returns whether more is left. The newest subject goes first.
    """

    def __init__(self, background: Background, key: Hashable, step: Callable[[Subject], bool]) -> None:
        self._background, self._key, self._step = background, key, step
        self._wanted: dict[Subject, Future[None]] = {}
        self._running = False
        self._lock = threading.Lock()

    def ask(self, subject: Subject) -> Future[None]:
        """Start or go on with the work on `subject`. The future also ends if newer subjects push this one out."""
        with self._lock:
            future = self._wanted[subject] = self._wanted.pop(subject, None) or Future()
            if len(self._wanted) > _MOST_SUBJECTS:
                self._wanted.pop(next(iter(self._wanted))).set_result(None)
            if not self._running:
                self._running = True
                self._background.submit(self._key, self._run_step)
            return future

    def _run_step(self) -> None:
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
                self._background.submit(self._key, self._run_step)
