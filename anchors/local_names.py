"""The numbering of local variables, so that renaming one is no change.

It errs on one side only. Variables of one name in nested scopes count as one, and a name with any use that no binding
covers is left as written. Two functions that come out equal thus differ by a one-to-one renaming of locals at most.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

LOCAL = "\x01"
"""The marker that starts a local's word."""


class Extent(NamedTuple):
    """Where a binding holds: from the byte `start`, except in the value that it is given."""

    start: int
    value: range = range(0)


@dataclass
class LocalScope:
    """A function, class, block or comprehension, with the names that it binds."""

    parent: LocalScope | None
    body_start: int
    is_function: bool = False
    is_class: bool = False
    is_comprehension: bool = False
    bindings: dict[str, Extent] = field(default_factory=dict)


class LocalNames:
    """A record of bindings and uses, which numbers the locals in `words` when the outermost scope closes."""

    def __init__(self, words: list[str], reflection: frozenset[str]) -> None:
        self.scope: LocalScope | None = None
        self._words = words
        self._reflection = reflection
        self._first_word = 0
        self._uses: list[tuple[int, int, LocalScope]] = []
        self._pinned: set[str] = set()

    def open(self, scope: LocalScope) -> None:
        if self.scope is None:
            self._first_word, self._uses, self._pinned = len(self._words), [], set()
        self.scope = scope

    def close(self) -> None:
        self.scope = self.scope and self.scope.parent
        if self.scope is None and self._reflection.isdisjoint(self._words[self._first_word :]):
            self._number()

    def use(self, byte: int) -> None:
        """Mark the last word as a variable."""
        if self.scope is not None:
            self._uses.append((len(self._words) - 1, byte, self.scope))

    def pin(self, names: list[str]) -> None:
        """Keep `names` as they are written."""
        self._pinned.update(names)

    def bind_in_block(self, name: str, extent: Extent) -> None:
        if self.scope is not None:
            self.scope.bindings.setdefault(name, extent._replace(start=0) if self.scope.is_comprehension else extent)

    def bind_in_function(self, name: str) -> None:
        scope = self.scope
        while scope is not None and not scope.is_function and not scope.is_class:
            scope = scope.parent
        if scope is None or scope.is_class:
            self._pinned.add(name)
        else:
            scope.bindings[name] = Extent(scope.body_start)

    def _number(self) -> None:
        owners = [_outermost_binder(self._words[index], byte, scope) for index, byte, scope in self._uses]
        resolved = [(index, owner) for (index, _, _), owner in zip(self._uses, owners, strict=True)]
        self._pinned.update(self._words[index] for index, owner in resolved if owner is None)
        numbers: dict[tuple[int, str], str] = {}
        for index, owner in resolved:
            if (name := self._words[index]) not in self._pinned:
                self._words[index] = numbers.setdefault((id(owner), name), f"{LOCAL}{len(numbers)}")


def _outermost_binder(name: str, byte: int, scope: LocalScope | None) -> LocalScope | None:
    binder = None
    while scope is not None:
        extent = scope.bindings.get(name)
        if extent is not None and byte >= extent.start and byte not in extent.value:
            binder = scope
        scope = scope.parent
    return binder
