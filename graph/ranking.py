"""The one order in which code is listed: by path, with vendored and generated files last."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.code import FileRole, Symbol

if TYPE_CHECKING:
    from .view import GraphView

_LAST = frozenset({FileRole.VENDORED, FileRole.GENERATED})


def ranks_last(view: GraphView, path: str) -> bool:
    file = view.file(path)
    return file is not None and file.role in _LAST


def place_of(view: GraphView, symbol: Symbol) -> tuple[bool, str, int, str]:
    return ranks_last(view, symbol.path), symbol.path, symbol.line, symbol.id
