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

from ...core import limits
from .keys import Key

Method = TypeVar("Method", bound=Callable[..., Any])
Question = tuple[Callable[..., Any], tuple[Any, ...]]

_READS, _SOURCES = attrgetter("reads"), attrgetter("sources")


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
        self.settled: dict[Question, _Work] = {}
        self._cyclic: dict[Question, _Work] = {}
        self.active: set[Question] = set()
        self.start_file()

    def __len__(self) -> int:
        return len(self.settled)

    def start_file(self) -> None:
        self.work = _Work()
        self.reads = self.work.reads
        """Where the work in hand notes what it looks up."""
        self._cyclic.clear()

    def file_reads(self) -> set[Key]:
        """Every key that the answers since `start_file` rest on."""
        keys: set[Key] = set()
        seen: set[_Work] = set()
        level = {self.work}
        while level:
            seen |= level
            keys.update(*map(_READS, level))
            level = set().union(*map(_SOURCES, level)) - seen
        return keys

    def work_out(self, question: Question) -> _Work | None:
        """For a question that is not settled. None if it is being worked out already."""
        if question in self.active:
            self.work.met_cycle = True
            return None
        if known := self._cyclic.get(question):
            self.work.met_cycle = True
            return known
        if len(self.active) >= limits.INFERENCE_DEPTH:
            raise TooDeep
        asker, work = self.work, _Work()
        self.work, self.reads = work, work.reads
        self.active.add(question)
        try:
            work.answer = question[0](*question[1])
        except TooDeep:
            asker.sources.append(work)
            raise
        finally:
            asker.met_cycle |= work.met_cycle
            self.active.remove(question)
            self.work, self.reads = asker, asker.reads
        work.height += 1
        (self._cyclic if work.met_cycle else self.settled)[question] = work
        return work


def remembered(method: Method) -> Method:
    """For methods of anything with a `memo`, given hashable arguments by position. Asked again while it is running,
    the method answers `()`. Linking may keep no other cache of what it read from other files."""

    @wraps(method)
    def recall(*arguments: Any) -> Any:
        memo: Memo = arguments[0].memo
        question = method, arguments
        known = memo.settled.get(question) or memo.work_out(question)
        if known is None:
            return ()
        asker, height = memo.work, known.height
        if known.reads or known.sources:
            asker.sources.append(known)
        if height > asker.height:
            asker.height = height
        if len(memo.active) + height > limits.INFERENCE_DEPTH:
            raise TooDeep
        return known.answer

    return cast(Method, recall)
