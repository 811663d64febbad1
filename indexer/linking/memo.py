"""The memo of what linking has computed, and of the keys that each result depends on.

An updated index must equal one built from nothing, so no result may depend on which files were linked before. Two
things could break that. A result that met a cycle depends on where the cycle was entered, so it is kept for the current
file only. A memoized result would hide its depth from the limit, so its height is kept and counted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from msgspec import Struct

from ...core.limits import INFERENCE_DEPTH
from .caps import Cuts, caps_since, note_cut
from .keys import Key

Function = TypeVar("Function", bound=Callable[..., Any])
_Arguments = tuple[Any, ...]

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
    __slots__ = ("cyclic", "depth", "height", "known", "met_cycle", "reads")

    def __init__(self) -> None:
        self.known: defaultdict[Callable[..., Any], dict[_Arguments, _Result]] = defaultdict(dict)
        """The results of each method."""
        self.reads: list[Key | _Result] = []
        """The keys and results read for the current file. A running call owns those added since it began."""
        self.depth = 0
        self.height = 0
        self.met_cycle = False
        self.cyclic: list[tuple[dict[_Arguments, _Result], _Arguments]] = []
        """The places of the results that are kept for the current file only."""

    def __len__(self) -> int:
        return sum(map(len, self.known.values()))

    def start_file(self) -> None:
        self.reads.clear()
        while self.cyclic:
            results, arguments = self.cyclic.pop()
            del results[arguments]

    def file_reads(self, first: int = 0) -> set[Key]:
        """Return every key that `reads` depend on, from the `first` of them on."""
        keys: list[Key] = []
        seen: set[_Result] = set()
        pending = self.reads[first:]
        for read in pending:
            if type(read) is not _Result:
                keys.append(read)  # pyright: ignore[reportArgumentType]
            elif read not in seen:
                seen.add(read)
                pending += read.dependencies
        return set(keys)


def memoized(method: Function) -> Function:
    """Memoize a method of an object that has a `memo`. Its arguments must be hashable and passed by position.

    A call that is repeated while it is running returns `()`. Linking may keep no other cache of what it reads from
    other files.
    """

    # This is the hottest function of linking, so it is not split into smaller ones.
    @wraps(method)
    def wrapper(*arguments: Any) -> Any:
        memo: Memo = arguments[0].memo
        results = memo.known[method]
        result = results.get(arguments)
        depth, outer_height = memo.depth, memo.height
        if result is not None:
            if result.met_cycle:
                memo.met_cycle = True
            if result.caps:
                note_cut(*result.caps)
        elif depth >= INFERENCE_DEPTH:
            raise TooDeep
        else:
            result = results[arguments] = _Result()
            reads, outer_cycle, cuts = memo.reads, memo.met_cycle, Cuts.count
            first = len(reads)
            memo.depth, memo.height, memo.met_cycle = depth + 1, 0, False
            try:
                result.value = method(*arguments)
                result.height, result.met_cycle = memo.height + 1, memo.met_cycle
            except BaseException:
                # The keys that it has read so far stay with its caller.
                del results[arguments]
                raise
            finally:
                memo.depth, memo.height = depth, outer_height
                if outer_cycle:
                    memo.met_cycle = True
            if Cuts.count != cuts:
                result.caps = caps_since(cuts)
            if result.met_cycle:
                memo.cyclic.append((results, arguments))
            if own := reads[first:]:
                result.dependencies = tuple(own if len(own) <= _FEW_READS else set(own))
                del reads[first:]
        if result.dependencies:
            memo.reads.append(result)
        height = result.height
        if height > outer_height:
            memo.height = height
        if depth + height > INFERENCE_DEPTH:
            raise TooDeep
        return result.value

    return cast(Function, wrapper)
