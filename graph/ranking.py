"""The one order in which code is listed: by path, with vendored and generated files last."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.code import Symbol

if TYPE_CHECKING:
    from .view import GraphView


def place_of(view: GraphView, symbol: Symbol) -> tuple[bool, str, int, str]:
    return symbol.path in view.listed_last, symbol.path, symbol.line, symbol.id
