"""Deciding whether a change contradicts a note, affects it or is unrelated to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..code import Code, Renamings
from ..model import Concern, Contradiction, Version
from .contradictions import find_contradictions


class Assessment(NamedTuple):
    concern: Concern
    why: str = ""
    contradictions: tuple[Contradiction, ...] = ()
    old_lines: Sequence[int] = ()
    """The changed lines of the old file that matter most to the note, the most telling first."""
    new_lines: Sequence[int] = ()


def assess(text: str, old: Version, new: Version, parts: Sequence[tuple[Code, Code]], renamed: Renamings) -> Assessment:
    """Return how much the change from `old` to `new` concerns the note `text`. `parts` are the pieces that differ."""
    contradictions = find_contradictions(text, parts, renamed)
    return Assessment(Concern.CONTRADICTED if contradictions else Concern.AFFECTED, contradictions=contradictions)
