"""Cuts work into batches, and feeds them to a pool."""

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
    """The caller may add to `waiting` meanwhile. Few are queued at once, so that other repositories get their turn."""
    running: dict[Future[Result], T] = {}
    while waiting or running:
        while waiting and len(running) < 2 * pool.size:
            batch = waiting.popleft()
            running[submit(batch)] = batch
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def even_batches(items: Sequence[T], pool: Pool, largest: int) -> Iterator[Sequence[T]]:
    size = min(largest, max(-(-len(items) // pool.size), FEWEST_WORTH_A_PROCESS))
    return (items[start : start + size] for start in range(0, len(items), size))


def shrinking_batches(items: Sequence[T], pool: Pool, largest: int) -> Iterator[Sequence[T]]:
    """The last are small, so that the processes finish together."""
    start = 0
    while start < len(items):
        size = min(largest, max((len(items) - start) // (2 * pool.size), FEWEST_WORTH_A_PROCESS))
        yield items[start : start + size]
        start += size


def code_and_others(items: Iterable[T], path_of: Callable[[T], str]) -> tuple[list[T], list[T]]:
    """They are shared out apart, because files in no known language cost next to nothing."""
    groups: tuple[list[T], list[T]] = [], []
    for item in items:
        groups[language_of(path_of(item)) is None].append(item)
    return groups


class LinkBatch(NamedTuple):
    paths: Sequence[str]
    claims: Path | None = None
    """A file with a byte for each path, set by whoever takes it."""
    backwards: bool = False

    def taken(self) -> Iterator[str]:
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
    claims.touch()
    return LinkBatch(paths, claims), LinkBatch(paths, claims, backwards=True)
