"""Child processes for work that is heavy or may crash: a parser's fault must never take the server down."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, Self, TypeVar

from pebble import ProcessExpired, ProcessPool

T = TypeVar("T")
Batch = TypeVar("Batch")

FEWEST_WORTH_A_PROCESS = 16
_SLOW_SECONDS = 2
PROCESS_LOST = (ProcessExpired, TimeoutError)
"""The errors that a future raises when its process died, or was killed for taking too long."""


class Pool:
    """A pool of processes, with a spare one for a task that would otherwise wait behind other threads' slow tasks."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size or _usable_cores()
        self._loaded: set[str] = set()
        self._swapping = threading.Lock()
        self._processes, self._spare = _process_pool(self.size), _process_pool(1)
        self._unfinished_since: dict[Future[Any], tuple[int, float]] = {}

    def submit(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> Future[T]:
        """Run `function` in a child. It must be importable, and its arguments and result picklable."""
        with self._swapping:
            processes = self._spare if self._is_busy_with_other_threads() else self._processes
            future: Any = processes.schedule(function, list(arguments), timeout=seconds)  # pyright: ignore[reportArgumentType]
            if processes is self._processes and function is not _load:
                self._unfinished_since[future] = (threading.get_ident(), time.monotonic())
                future.add_done_callback(self._unfinished_since.pop)
        return future

    def start(self, module: str = "anchorline.indexer.tasks") -> None:
        """Have the processes start and load a module, without waiting. They otherwise start with the first task."""
        if module not in self._loaded:
            self._loaded.add(module)
            for _ in range(self.size):
                self.submit(_load, module)

    def restart(self) -> None:
        """Start new processes for later tasks, once the old ones have finished theirs."""
        self.release()
        self.start()

    def release(self) -> None:
        """Let the processes finish their tasks and exit. New ones start when they are needed."""
        with self._swapping:
            old = (self._processes, self._spare)
            self._processes, self._spare = _process_pool(self.size), _process_pool(1)
        self._loaded = set()
        for processes in old:
            processes.close()
            processes.join()

    def close(self) -> None:
        for processes in (self._processes, self._spare):
            processes.stop()
            processes.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _is_busy_with_other_threads(self) -> bool:
        own, long_ago = threading.get_ident(), time.monotonic() - _SLOW_SECONDS
        tasks = list(self._unfinished_since.values())
        return sum(thread != own and since < long_ago for thread, since in tasks) >= self.size


def as_finished(
    pool: Pool, waiting: deque[Batch], submit: Callable[[Batch], Future[T]]
) -> Iterator[tuple[Batch, Future[T]]]:
    """Submit the `waiting` batches, to which the caller may add meanwhile, and yield each when it finishes."""
    running: dict[Future[T], Batch] = {}
    while waiting or running:
        # Few are queued at once, so that other repositories get their turn.
        while waiting and len(running) < 2 * pool.size:
            batch = waiting.popleft()
            running[submit(batch)] = batch
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def even_batches(pool: Pool, items: Sequence[T], largest: int, processes: int = 1) -> Iterator[Sequence[T]]:
    """Cut items evenly into a batch for each so many `processes`, with at most `largest` items for one process."""
    size = processes * min(largest, max(-(-len(items) // pool.size), FEWEST_WORTH_A_PROCESS))
    return (items[start : start + size] for start in range(0, len(items), size))


def shrinking_batches(pool: Pool, items: Sequence[T], largest: int) -> Iterator[Sequence[T]]:
    """Cut items into ever smaller batches, so that the processes finish together."""
    start = 0
    while start < len(items):
        size = min(largest, max((len(items) - start) // (2 * pool.size), FEWEST_WORTH_A_PROCESS))
        yield items[start : start + size]
        start += size


class _Child(SpawnProcess):
    """A process that is spawned, because a Kùzu handle inherited through fork hangs."""

    def start(self) -> None:
        # The child inherits the mask, so Ctrl-C cannot reach it before `_prepare_child` has run.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            super().start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _process_pool(size: int) -> ProcessPool:
    context: Any = SpawnContext()
    context.Process = _Child
    return ProcessPool(size, initializer=_prepare_child, context=context)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _load(module: str) -> None:
    importlib.import_module(module)


def _prepare_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
