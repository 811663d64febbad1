"""The one order in which code is listed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.code import FileRole, Symbol

if TYPE_CHECKING:
    from .view import GraphView

_LAST = frozenset({FileRole.VENDORED, FileRole.GENERATED})


def rank_of(view: GraphView, path: str) -> tuple[bool, str]:
    """By path, with vendored and generated files last."""
    file = view.file(path)
    return file is not None and file.role in _LAST, path


def place_of(view: GraphView, symbol: Symbol) -> tuple[tuple[bool, str], int, str]:
    return rank_of(view, symbol.path), symbol.line, symbol.id
