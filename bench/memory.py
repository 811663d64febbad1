"""Watches the memory of all the processes that a tool starts."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from .tools import MARK

_SAMPLE_SECONDS = 0.2


@contextmanager
def memory_samples(mark: str) -> Iterator[list[int]]:
    """Summed resident sizes. Processes are found by their environment, since a server is nobody's child."""
    samples, ended = [0], threading.Event()
    ours: dict[psutil.Process, bool] = {}

    def sample() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            total = 0
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    ours[process] = ours.get(process, True) and process.environ().get(MARK) == mark
                    total += process.memory_info().rss if ours[process] else 0
            samples.append(total)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        ended.set()
        sampler.join()
