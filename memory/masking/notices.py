"""Collects what a writer must be told about a text that was saved, wherever in a request that came up."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated

from msgspec import Meta, UnsetType

from ...core import limits

Notices = (
    Annotated[list[str], Meta(description="After a write, if there is any: what was taken out, and where.")] | UnsetType
)
"""The type of an answer's field `notices`, which `dispatch` fills in."""

_collected: ContextVar[dict[str, None] | None] = ContextVar("notices", default=None)


@contextmanager
def collecting() -> Iterator[dict[str, None]]:
    """Give an ordered set that `tell` adds to. An outer block gets nothing of it."""
    collected: dict[str, None] = {}
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)


def tell(notices: Iterable[str]) -> None:
    if (collected := _collected.get()) is not None:
        collected.update(dict.fromkeys(notices))


def capped(notices: Iterable[str]) -> list[str]:
    every = list(notices)
    untold = len(every) - limits.NOTICES
    return [*every[: limits.NOTICES], f"And {untold:,} more like these."] if untold > 0 else every
