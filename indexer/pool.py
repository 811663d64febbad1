"""Child processes for work that is heavy or may crash: a parser's fault must never take the server down."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from pebble import ProcessExpired, ProcessPool

T = TypeVar("T")

LOST = (ProcessExpired, TimeoutError)
"""What a future raises when its process died, or was killed for taking too long."""


class Pool:
    def __init__(self, size: int | None = None) -> None:
        self.size = size or _usable_cores()
        self._started = False
        # Spawned, because a Kùzu handle inherited through fork hangs.
        context: Any = multiprocessing.get_context("spawn")
        self._processes = ProcessPool(self.size, initializer=_prepare_child, context=context)

    def submit(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> Future[T]:
        """`function` must be importable, and its arguments and result picklable."""
        return self._processes.schedule(function, list(arguments), timeout=seconds)  # pyright: ignore[reportArgumentType]

    def start(self, module: str) -> None:
        """Has the processes start and load a module, without waiting. They otherwise start with the first task."""
        if not self._started:
            self._started = True
            for _ in range(self.size):
                self.submit(_load, module)

    def close(self) -> None:
        self._processes.stop()
        self._processes.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _load(module: str) -> None:
    importlib.import_module(module)


def _prepare_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
