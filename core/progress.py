"""How long work says how far it is."""

from __future__ import annotations

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done, and the steps in all (0 when that is not known)."""


def silent(stage: str, done: int, total: int) -> None:
    """For callers that nobody watches."""
