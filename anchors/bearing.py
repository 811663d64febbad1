"""Deciding whether a change to a dependency bears on a note."""

from __future__ import annotations

from .code import Renamings
from .model import ContextChange, Dependency, Version


def weigh(
    text: str, anchored: Version, before: Dependency | None, after: Dependency | None, renamed: Renamings
) -> ContextChange | None:
    """Return how the change concerns the note `text`, or None if the two are the same but for their formatting."""
    return None
