"""Which of a local name's bindings can hold at a point of its function."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from ..extraction.facts import Binding

# Keeps a generated function with thousands of assignments linear.
_MOST_LOOKED_AT = 32
_START = attrgetter("start")


def reaching(bindings: Sequence[Binding], at: int) -> list[Binding]:
    """Return the last binding that has surely run by `at`, and later ones that may have. They are sorted by start."""
    if len(bindings) == 1:
        only = bindings[0]
        return [only] if only.start <= at and (at < only.sure_until or not only.temporary) else []
    end = bisect_right(bindings, at, key=_START)
    found = []
    for binding in reversed(bindings[max(end - _MOST_LOOKED_AT, 0) : end]):
        if at < binding.sure_until:
            found.append(binding)
            break
        if not binding.temporary:
            found.append(binding)
    return found[::-1]


def lasting(bindings: Sequence[Binding]) -> list[Binding]:
    """Return the bindings that a nested function may see, whenever it runs."""
    return [binding for binding in bindings[:_MOST_LOOKED_AT] if not binding.temporary]
