"""Remembers what linking worked out, and which keys each answer was read from.

An updated index must equal one built from nothing, so no answer may depend on which files were linked before. Two
things would make it so. An answer that met a cycle depends on where the cycle was entered: it is kept for the current
file only. And a remembered answer would hide its depth from the limit: its height is kept, and counted.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar, cast

from msgspec import Struct

from ...core.limits import INFERENCE_DEPTH
from .keys import Key

Method = TypeVar("Method", bound=Callable[..., Any])
Question = tuple[Callable[..., Any], tuple[Any, ...]]

_RESTS_ON = attrgetter("rests_on")
_RUNNING = 0
_FEW_READS = 8


class TooDeep(Exception):
    """The site being linked stays unresolved."""


class _Work(Struct, eq=False):
    """One answer, with what it rests on. Keys are gathered once for a file, not copied into every answer above."""

    answer: Any = ()
    height: int = _RUNNING
    met_cycle: bool = True
    rests_on: tuple[Key | _Work, ...] = ()


class Memo:
    __slots__ = ("_cyclic", "depth", "height", "known", "met_cycle", "reads")

    def __init__(self) -> None:
        self.known: dict[Question, _Work] = {}
        self.reads: list[Key | _Work] = []
        """What was looked up for the current file. Each work in hand owns the stretch added since it began."""
        self.depth = 0
        self.height = 0
        self.met_cycle = False
        self._cyclic: list[Question] = []

    def __len__(self) -> int:
        return len(self.known)

    def start_file(self) -> None:
        self.reads.clear()
        while self._cyclic:
            del self.known[self._cyclic.pop()]

    def file_reads(self) -> set[Key]:
        """Every key that the answers since `start_file` rest on."""
        keys: set[Any] = set()
        seen: set[_Work] = set()
        level: set[Any] = set(self.reads)
        while level:
            works = {one for one in level if type(one) is _Work}
            keys |= level - works
            works -= seen
            seen |= works
            level = set().union(*map(_RESTS_ON, works))
        return keys

    def work_out(self, question: Question) -> _Work:
        if self.depth >= INFERENCE_DEPTH:
            raise TooDeep
        work = self.known[question] = _Work()
        reads = self.reads
        first, height, met_cycle = len(reads), self.height, self.met_cycle
        self.height, self.met_cycle = 0, False
        self.depth += 1
        try:
            work.answer = question[0](*question[1])
        except BaseException:
            # What it read so far stays with the asker.
            del self.known[question]
            raise
        else:
            work.height, work.met_cycle = self.height + 1, self.met_cycle
        finally:
            self.depth -= 1
            self.height = height
            self.met_cycle = self.met_cycle or met_cycle
        if work.met_cycle:
            self._cyclic.append(question)
        if count := len(reads) - first:
            work.rests_on = tuple(reads[first:] if count <= _FEW_READS else set(reads[first:]))
            del reads[first:]
        return work


def remembered(method: Method) -> Method:
    """For methods of anything with a `memo`, given hashable arguments by position. Asked again while it is running,
    the method answers `()`. Linking may keep no other cache of what it read from other files."""

    @wraps(method)
    def recall(*arguments: Any) -> Any:
        memo: Memo = arguments[0].memo
        question = method, arguments
        work = memo.known.get(question)
        if work is None:
            work = memo.work_out(question)
        elif work.met_cycle:
            memo.met_cycle = True
        if work.rests_on:
            memo.reads.append(work)
        height = work.height
        if height > memo.height:
            memo.height = height
        if memo.depth + height > INFERENCE_DEPTH:
            raise TooDeep
        return work.answer

    return cast(Method, recall)
