"""The account of what an import passes over."""

from __future__ import annotations

from collections import Counter
from typing import TypedDict

from . import limits


class Skipped(TypedDict):
    """Things that were passed over for one reason: how many, and what they are called or where they are."""

    reason: str
    count: int
    names: list[str]


class SkipLog:
    """A collector of skipped things, grouped by reason."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._names: dict[str, dict[str, None]] = {}

    def add(self, reason: str, *names: str) -> None:
        """Count one thing for each name. `reason` is a plural noun phrase, such as "empty files"."""
        for name in names:
            self._counts[reason] += 1
            if len(known := self._names.setdefault(reason, {})) < limits.IMPORT_PROBLEMS:
                known[name.encode(errors="replace").decode()] = None

    def report(self) -> list[Skipped]:
        return [
            Skipped(reason=reason, count=count, names=list(self._names[reason]))
            for reason, count in self._counts.items()
        ]
