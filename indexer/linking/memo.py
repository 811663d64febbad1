"""The memo of what linking has computed, and of the keys that each result depends on.

An updated index must equal one built from nothing, so no result may depend on which files were linked before. Two
things could break that. A result that met a cycle depends on where the cycle was entered, so it is kept for the current
file only. A memoized result would hide its depth from the limit, so its height is kept and counted.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any, TypeVar, cast

from msgspec import Struct

from ...core.limits import INFERENCE_DEPTH
from .caps import Cuts, caps_since, note_cut
from .keys import Key

Function = TypeVar("Function", bound=Callable[..., Any])
_Call = tuple[Callable[..., Any], tuple[Any, ...]]

_DEPENDENCIES = attrgetter("dependencies")
_RUNNING = 0
_FEW_READS = 8


class TooDeep(Exception):
    """The sign that inference has passed its depth limit. The site being linked stays unresolved."""


class _Result(Struct, eq=False):
    """One result and its direct dependencies. Keys are gathered once for a file, not copied into every result."""

    value: Any = ()
    height: int = _RUNNING
    met_cycle: bool = True
    caps: tuple[str, ...] = ()
    dependencies: tuple[Key | _Result, ...] = ()


class Memo:
    __slots__ = ("_cyclic", "depth", "height", "known", "met_cycle", "reads")

    def __init__(self) -> None:
        self.known: dict[_Call, _Result] = {}
        self.reads: list[Key | _Result] = []
        """The keys and results read for the current file. A running call owns those added since it began."""
        self.depth = 0
        self.height = 0
        self.met_cycle = False
        self._cyclic: list[_Call] = []

    def __len__(self) -> int:
        return len(self.known)

    def start_file(self) -> None:
        self.reads.clear()
        while self._cyclic:
            del self.known[self._cyclic.pop()]

    def file_reads(self, first: int = 0) -> set[Key]:
        """Return every key that `reads` depend on, from the `first` of them on."""
        keys: set[Any] = set()
        seen: set[_Result] = set()
        level: set[Any] = set(self.reads[first:])
        while level:
            results = {read for read in level if type(read) is _Result}
            keys |= level - results
            results -= seen
            seen |= results
            level = set().union(*map(_DEPENDENCIES, results))
        return keys

    def compute(self, call: _Call) -> _Result:
        if self.depth >= INFERENCE_DEPTH:
            raise TooDeep
        result = self.known[call] = _Result()
        reads = self.reads
        first, height, met_cycle, cuts = len(reads), self.height, self.met_cycle, Cuts.count
        self.height, self.met_cycle = 0, False
        self.depth += 1
        try:
            result.value = call[0](*call[1])
        except BaseException:
            # The keys that it has read so far stay with its caller.
            del self.known[call]
            raise
        else:
            result.height, result.met_cycle = self.height + 1, self.met_cycle
            if Cuts.count != cuts:
                result.caps = caps_since(cuts)
        finally:
            self.depth -= 1
            self.height = height
            self.met_cycle = self.met_cycle or met_cycle
        if result.met_cycle:
            self._cyclic.append(call)
        if count := len(reads) - first:
            result.dependencies = tuple(reads[first:] if count <= _FEW_READS else set(reads[first:]))
            del reads[first:]
        return result


def memoized(method: Function) -> Function:
    """Memoize a method of an object that has a `memo`. Its arguments must be hashable and passed by position.

    A call that is repeated while it is running returns `()`. Linking may keep no other cache of what it reads from
    other files.
    """

    @wraps(method)
    def wrapper(*arguments: Any) -> Any:
        memo: Memo = arguments[0].memo
        call = method, arguments
        result = memo.known.get(call)
        if result is None:
            result = memo.compute(call)
        elif result.met_cycle:
            memo.met_cycle = True
        if result.caps:
            note_cut(*result.caps)
        if result.dependencies:
            memo.reads.append(result)
        height = result.height
        if height > memo.height:
            memo.height = height
        if memo.depth + height > INFERENCE_DEPTH:
            raise TooDeep
        return result.value

    return cast(Function, wrapper)
