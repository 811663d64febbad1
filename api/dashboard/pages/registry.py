"""The table of pages, which each view joins."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..request import PageRequest


class Page(NamedTuple):
    """A template, and the values to fill it with."""

    template: str
    values: dict[str, Any]
    status: int = 200


View = Callable[[PageRequest], Page]
VIEWS: dict[str, View] = {}


def view(path: str) -> Callable[[View], View]:
    """Register a view for `path`, in which a final `*` stands for any one segment."""
    return lambda function: VIEWS.setdefault(path, function)


def page(template: str, /, **values: Any) -> Page:
    return Page(f"{template}.html", values)
