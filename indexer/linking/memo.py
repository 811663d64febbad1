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


class Memo:
    def __init__(self) -> None:
        self.reads: set[Key] = set()
        """What the work in hand has looked up."""
        self._settled: dict[Hashable, tuple[Any, set[Key], int]] = {}
        self._cyclic: dict[Hashable, tuple[Any, set[Key], int]] = {}
        self._active: set[Hashable] = set()
        self._met_cycle = False
        self._height = 0

    def __len__(self) -> int:
        return len(self._settled)

    def start_file(self) -> None:
        self.reads = set()
        self._cyclic.clear()

    def recall(self, compute: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        question = compute, arguments
        known = self._settled.get(question)
        if known is None:
            if question in self._active:
                self._met_cycle = True
                return ()
            if known := self._cyclic.get(question):
                self._met_cycle = True
            else:
                known = self._work_out(question)
        answer, reads, height = known
        self.reads |= reads
        if height > self._height:
            self._height = height
        if len(self._active) + height > limits.INFERENCE_DEPTH:
            raise TooDeep
        return answer

    def _work_out(self, question: tuple[Callable[..., Any], tuple[Any, ...]]) -> tuple[Any, set[Key], int]:
        if len(self._active) >= limits.INFERENCE_DEPTH:
            raise TooDeep
        outer_reads, outer_met_cycle, outer_height = self.reads, self._met_cycle, self._height
        self.reads, self._met_cycle, self._height = set(), False, 0
        self._active.add(question)
        try:
            known = question[0](*question[1]), self.reads, self._height + 1
            (self._cyclic if self._met_cycle else self._settled)[question] = known
            return known
        except TooDeep:
            outer_reads |= self.reads
            raise
        finally:
            self._active.remove(question)
            self.reads, self._height = outer_reads, outer_height
            self._met_cycle |= outer_met_cycle


def remembered(method: Method) -> Method:
    """For methods of anything with a `memo`, given hashable arguments by position. Asked again while it is running,
    the method answers `()`. Linking may keep no other cache of what it read from other files."""

    @wraps(method)
    def recall(*arguments: Any) -> Any:
        return arguments[0].memo.recall(method, arguments)

    return cast(Method, recall)
