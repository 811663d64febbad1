"""Work on documents for callers that cannot wait long. It runs in the background, and they wait only a little."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ...core.caching import LruCache
from ..background import Background

T = TypeVar("T")


@dataclass
class Lookup(Generic[T]):
    """A background task whose result requests wait for."""

    repository: int
    key: Hashable
    future: Future[T]
    started: float
    """When it was asked for or, if it had to queue, when the first task ahead of it was. Times are monotonic."""
    is_failure_known: bool = False
    """Whether a request has seen it fail. The next one then tries again."""

    def result_within(self, seconds: float) -> T | None:
        """Wait until `seconds` after the start, so that a long task holds up only the first requests that meet it."""
        return self.result_by(self.started + seconds)

    def result_by(self, deadline: float) -> T | None:
        """Return the result, or None if the task has failed, was cancelled or is not done by the deadline."""
        wait([self.future], max(deadline - time.monotonic(), 0))
        self.is_failure_known = self.future.done() and not self.future.cancelled() and not self.has_succeeded()
        return self.future.result() if self.has_succeeded() else None

    def has_succeeded(self) -> bool:
        return self.future.done() and not (self.future.cancelled() or self.future.exception())


class Lookups:
    """The latest tasks of one kind, with their results. A repository's tasks run one at a time."""

    def __init__(self, background: Background, kind: str, held: int) -> None:
        self._background, self._kind = background, kind
        self._held: LruCache[tuple[int, Hashable], Lookup[Any]] = LruCache(held, size=lambda _: 1)

    def start(self, repository: int, key: Hashable, function: Callable[[], T], *, in_turn: bool = False) -> Lookup[T]:
        """Return the task with this key, starting it if need be. Tasks `in_turn` also wait for other repositories'."""

        def submit(_: object) -> Lookup[T]:
            ahead = [other.started for other in self._of(repository) if not other.future.done()]
            lane = None if in_turn else repository
            future = self._background.submit((self._kind, lane, repository, key), function, urgent=True)
            return Lookup(repository, key, future, min(ahead, default=time.monotonic()))

        if (held := self._held.find((repository, key))) and (held.is_failure_known or held.future.cancelled()):
            self._held.discard((repository, key))
        return self._held.get((repository, key), submit)

    def drop_waiting(self, repository: int, is_needless: Callable[[Any], bool]) -> None:
        """Cancel the tasks that have not begun and whose keys are needless, so that they hold up no other."""
        for lookup in self._of(repository):
            if is_needless(lookup.key):
                lookup.future.cancel()

    def latest(self, repository: int) -> Any:
        """Return the result that was last asked for in a repository, or None."""
        done = (other for other in reversed(self._of(repository)) if other.has_succeeded())
        return next((lookup.future.result() for lookup in done), None)

    def _of(self, repository: int) -> list[Lookup[Any]]:
        return [lookup for lookup in self._held.values() if lookup.repository == repository]


class DocumentLookups:
    """A home's lookups of each kind."""

    def __init__(self, background: Background) -> None:
        self.passages = Lookups(background, "passages", 8)
        self.words = Lookups(background, "passage words", 4)
        self.reports = Lookups(background, "passage states", 16)
        self.briefings = Lookups(background, "briefing on documents", 64)
        self.inbox = Lookups(background, "documents in the inbox", 256)
