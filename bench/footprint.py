"""What a server and its children take of a machine."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


def summed(root: psutil.Process, measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            total += measure(process)
    return total


def processor_seconds(root: psutil.Process) -> float:
    """With those of its children, living or ended."""
    return summed(root, lambda process: sum(process.cpu_times()[:4]))


def memory_megabytes(root: psutil.Process) -> float:
    """Where the system can tell, pages that processes share count once."""
    return summed(root, lambda process: getattr(memory := process.memory_full_info(), "pss", memory.rss)) / 1e6


def disk_megabytes(folder: Path, pattern: str = "**/*") -> float:
    total = 0
    for file in folder.glob(pattern):
        with suppress(FileNotFoundError):
            total += file.stat().st_blocks * 512
    return total / 1e6


@contextmanager
def sampling(sample: Callable[[], object], seconds: float = 1) -> Iterator[None]:
    is_over = threading.Event()

    def repeat() -> None:
        sample()
        while not is_over.wait(seconds):
            sample()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def server_of(home: str) -> psutil.Process:
    """The one that started by itself for that home."""
    servers = (
        process
        for process in psutil.process_iter(["cmdline", "environ"])
        if "anchorline.api" in (process.info["cmdline"] or ())
        and (process.info["environ"] or {}).get("ANCHORLINE_HOME") == home
    )
    return min(servers, key=psutil.Process.create_time)
