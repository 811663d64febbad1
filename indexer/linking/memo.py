"""Remembers what linking worked out, and which keys each answer was read from.

An updated index must equal one built from nothing, so no answer may depend on which files were linked before. Two
things would make it so. An answer that met a cycle depends on where the cycle was entered: it is kept for the current
file only. And a remembered answer would hide its depth from the limit: its height is kept, and counted.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar, cast

from ...core import limits
from .keys import Key

Method = TypeVar("Method", bound=Callable[..., Any])


class TooDeep(Exception):
    """The site being linked stays unresolved."""


class _Work:
    """One answer, with what it rests on. Keys are gathered once for a file, not copied into every answer above."""

    __slots__ = ("answer", "height", "met_cycle", "reads", "sources")

    def __init__(self) -> None:
        self.answer: Any = ()
        self.height = 0
        self.met_cycle = False
        self.reads: set[Key] = set()
        self.sources: list[_Work] = []


class Memo:
    def __init__(self) -> None:
        self._settled: dict[Hashable, _Work] = {}
        self._cyclic: dict[Hashable, _Work] = {}
        self._active: set[Hashable] = set()
        self.start_file()

    def __len__(self) -> int:
        return len(self._settled)

    def start_file(self) -> None:
        self._work = _Work()
        self.reads = self._work.reads
        """Where the work in hand notes what it looks up."""
        self._cyclic.clear()

    def file_reads(self) -> set[Key]:
        """Every key that the answers since `start_file` rest on."""
        keys: set[Key] = set()
        seen: set[_Work] = set()
        level = {self._work}
        while level:
            seen |= level
            keys.update(*(work.reads for work in level))
            level = set().union(*(work.sources for work in level)) - seen
        return keys

    def recall(self, compute: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        question = compute, arguments
        asker = self._work
        known = self._settled.get(question)
        if known is None:
            if question in self._active:
                asker.met_cycle = True
                return ()
            known = self._cyclic.get(question) or self._work_out(question)
            asker.met_cycle |= known.met_cycle
        asker.sources.append(known)
        if known.height > asker.height:
            asker.height = known.height
        if len(self._active) + known.height > limits.INFERENCE_DEPTH:
            raise TooDeep
        return known.answer

    def _work_out(self, question: tuple[Callable[..., Any], tuple[Any, ...]]) -> _Work:
        if len(self._active) >= limits.INFERENCE_DEPTH:
            raise TooDeep
        asker, work = self._work, _Work()
        self._work, self.reads = work, work.reads
        self._active.add(question)
        try:
            work.answer = question[0](*question[1])
        except TooDeep:
            asker.sources.append(work)
            asker.met_cycle |= work.met_cycle
            raise
        finally:
            self._active.remove(question)
            self._work, self.reads = asker, asker.reads
        work.height += 1
        (self._cyclic if work.met_cycle else self._settled)[question] = work
        return work


def remembered(method: Method) -> Method:
    """For methods of anything with a `memo`, given hashable arguments by position. Asked again while it is running,
    the method answers `()`. Linking may keep no other cache of what it read from other files."""

    @wraps(method)
    def recall(*arguments: Any) -> Any:
        return arguments[0].memo.recall(method, arguments)

    return cast(Method, recall)
