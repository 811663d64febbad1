"""The callback by which long work reports its progress."""

from __future__ import annotations

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""A callback that takes the stage's name, the steps done, and the steps in all (0 when that is not known)."""


def silent(stage: str, done: int, total: int) -> None:
    """Ignore a report of progress."""
