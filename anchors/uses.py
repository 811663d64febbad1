"""Deciding whether a change to a definition that the anchored code uses bears on a note."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .code import Code, Renamings
from .concern.contradictions import find_contradictions
from .concern.terms import stems_of
from .concern.wording import read_note
from .model import Contradiction, Dependency, Version
from .topics import topics_of
from .versions import code_of


class Bearing(NamedTuple):
    """Whether a change bears on a note, and what shows it."""

    bears: bool
    contradictions: tuple[Contradiction, ...] = ()
    old_lines: Sequence[int] = ()
    new_lines: Sequence[int] = ()


def weigh_definition(
    text: str, anchored: Version, before: Dependency | None, after: Dependency | None, renamed: Renamings
) -> Bearing:
    old, new = (code_of(side.version) if side else Code() for side in (before, after))
    names = " ".join(f"{side.name} {side.via}" for side in (before, after) if side)
    changed = " ".join(set(old.written) ^ set(new.written))
    bears = weigh_replacement(text, anchored, f"{names} {changed}").bears
    return Bearing(bears, find_contradictions(text, [(old, new)], renamed))


def weigh_replacement(text: str, anchored: Version, name: str) -> Bearing:
    stems = read_note(text).stems - set(stems_of(anchored.place.name))
    return Bearing(bool(stems.intersection(stems_of(name)) or topics_of(text) & topics_of(name)))
