"""Runs jobs in the background of the server's own process. Jobs are plain functions that are safe to run twice."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_THREADS = 16
_log = logging.getLogger(__name__)


class Jobs:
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
