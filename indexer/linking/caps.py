"""The caps on how many candidates linking looks at. A site whose answer met one stays in doubt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar, cast

Items = TypeVar("Items", bound=Sequence[Any])


class Cuts:
    """The count of the searches that this process has cut short. Work met a cap if the count rose meanwhile."""

    count = 0
    last_met: ClassVar[dict[str, int]] = {}
    """The count at which each cap was last met. A cap is given in words, such as "100 ancestors of a type"."""


def note_cut(*caps: str) -> None:
    """Record that a search leaves candidates out. A caveat names the `caps`."""
    Cuts.count += 1
    for cap in caps:
        Cuts.last_met[cap] = Cuts.count


def caps_since(count: int) -> tuple[str, ...]:
    """Return the caps that have been met since `Cuts.count` had that value."""
    return tuple([cap for cap, met in Cuts.last_met.items() if met > count])


def capped(items: Items, most: int, what: str) -> Items:
    """Return the first `most` items, and record the cut if there are more."""
    if len(items) <= most:
        return items
    note_cut(f"{most} {what}")
    return cast(Items, items[:most])
