"""Runs jobs in the background of the server's own process. Jobs are plain functions that are safe to run twice."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

_THREADS = 8
_log = logging.getLogger(__name__)


class Jobs:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "job")
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, Future[Any]] = {}
        self._unfinished: dict[Future[Any], Hashable] = {}
        self._closed = False

    def submit(self, key: Hashable, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """While a job with this key has not begun, it stands for this one too."""

        def run() -> Any:
            with self._lock:
                del self._waiting[key]
            try:
                return function(*arguments)
            except Exception:
                if not self._closed:
                    _log.exception("The job %s failed", key)
                raise

        with self._lock:
            if key in self._waiting:
                return self._waiting[key]
            if self._closed:
                refused: Future[Any] = Future()
                refused.cancel()
                return refused
            future = self._waiting[key] = self._threads.submit(run)
            self._unfinished[future] = key
        future.add_done_callback(self._unfinished.pop)
        return future

    def unfinished(self) -> list[Hashable]:
        """The keys of the jobs that wait or run."""
        return list(self._unfinished.values())

    def close(self) -> None:
        """Drops the jobs that wait, and does not wait for those that run."""
        with self._lock:
            self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
