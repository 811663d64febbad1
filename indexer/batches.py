"""The cutting of work into batches, and their submission to a pool."""

from __future__ import annotations

import fcntl
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import NamedTuple, TypeVar

from .languages import language_of
from .pool import Pool

T = TypeVar("T")
Result = TypeVar("Result")

FEWEST_WORTH_A_PROCESS = 16


def as_finished(
    pool: Pool, waiting: deque[T], submit: Callable[[T], Future[Result]]
) -> Iterator[tuple[T, Future[Result]]]:
    """Submit the `waiting` batches, to which the caller may add meanwhile, and yield each when it finishes.

    Few are queued at once, so that other repositories get their turn.
    """
    running: dict[Future[Result], T] = {}
    while waiting or running:
        while waiting and len(running) < 2 * pool.size:
            batch = waiting.popleft()
            running[submit(batch)] = batch
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def even_batches(items: Sequence[T], pool: Pool, largest: int) -> Iterator[Sequence[T]]:
    """Cut items into a batch for each process, or more if a batch would exceed `largest`."""
    size = min(largest, max(-(-len(items) // pool.size), FEWEST_WORTH_A_PROCESS))
    return (items[start : start + size] for start in range(0, len(items), size))


def shrinking_batches(items: Sequence[T], pool: Pool, largest: int) -> Iterator[Sequence[T]]:
    """Cut items into ever smaller batches, so that the processes finish together."""
    start = 0
    while start < len(items):
        size = min(largest, max((len(items) - start) // (2 * pool.size), FEWEST_WORTH_A_PROCESS))
        yield items[start : start + size]
        start += size


def code_and_others(items: Iterable[T], path_of: Callable[[T], str]) -> tuple[list[T], list[T]]:
    """Separate code from files in no known language, which cost next to nothing and are batched apart."""
    groups: tuple[list[T], list[T]] = [], []
    for item in items:
        groups[language_of(path_of(item)) is None].append(item)
    return groups


class LinkBatch(NamedTuple):
    """The paths that one task links. A batch with `claims` shares them with another."""

    paths: Sequence[str]
    claims: Path | None = None
    """A file with a byte for each path, which the process that takes the path sets."""
    backwards: bool = False

    def taken(self) -> Iterator[str]:
        """Yield the paths, until one is reached that the other batch has taken."""
        if self.claims is None:
            yield from self.paths
            return
        order = range(len(self.paths))
        with self.claims.open("r+b") as claims:
            for index in reversed(order) if self.backwards else order:
                fcntl.flock(claims, fcntl.LOCK_EX)
                if os.pread(claims.fileno(), 1, index) == b"x":
                    return
                os.pwrite(claims.fileno(), b"x", index)
                fcntl.flock(claims, fcntl.LOCK_UN)
                yield self.paths[index]


def from_both_ends(paths: Sequence[str], claims: Path) -> tuple[LinkBatch, LinkBatch]:
    """Share paths between two processes, which start at the ends and stop where they meet.

    Linking a file may take any time, so no split made beforehand is even. Each process keeps to neighbouring files,
    which need the same things worked out.
    """
    claims.touch()
    return LinkBatch(paths, claims), LinkBatch(paths, claims, backwards=True)
