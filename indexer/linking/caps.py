"""The caps on how many candidates linking looks at. A site whose answer met one stays in doubt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar, cast

Items = TypeVar("Items", bound=Sequence[Any])


class Cuts:
    """The count of the searches that this process has cut short. Work met a cap if the count rose meanwhile."""

    count = 0


def note_cut() -> None:
    """Record that a search leaves candidates out."""
    Cuts.count += 1


def capped(items: Items, most: int) -> Items:
    """Return the first `most` items, and record the cut if there are more."""
    if len(items) <= most:
        return items
    note_cut()
    return cast(Items, items[:most])
