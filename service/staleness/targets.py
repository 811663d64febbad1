"""Finding the code that a user or a note names."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from contextlib import suppress

from ...anchors.mentions import Mention
from ...anchors.model import Shape, Target
from ...core import ids, limits
from ...core.code import Symbol, SymbolKind
from ...core.errors import Ambiguous, InvalidInput, LimitExceeded, NotFound
from ...graph.queries.symbols import find_path, find_symbol
from ..code.resolving import Revision

_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?")


def find_target(revision: Revision, spelling: str) -> Target:
    """Return the symbol, file or `path:10-20` that `spelling` means. Outside a definition, `path:LINE` is that line."""
    graph, lines = revision.graph, _LINES.fullmatch(spelling.strip())
    if lines and lines[3]:
        return _range(revision, find_path(graph, lines[1], revision.folder), int(lines[2]), int(lines[3]))
    try:
        symbol = find_symbol(graph, spelling, revision.folder)
    except NotFound:
        with suppress(NotFound):  # A file that was skipped has no symbol, and can still be followed.
            return Target(Shape.FILE, find_path(graph, spelling, revision.folder))
        raise
    if lines and symbol.kind is SymbolKind.FILE and graph.file(spelling) is None:
        return _range(revision, symbol.path, int(lines[2]), int(lines[2]))
    return target_of(symbol)


def mentioned_targets(revision: Revision, mentions: Sequence[Mention]) -> tuple[list[Target], list[str]]:
    """Return the code that a note's text names, and the names in it that could mean several things."""
    targets: dict[Target, None] = {}
    unclear = []
    for mention in mentions[: limits.NOTE_ANCHORS]:
        try:
            targets[find_target(revision, mention.spelling)] = None
        except Ambiguous:
            unclear.append(mention.written)
        except (NotFound, InvalidInput, LimitExceeded):
            continue
    return list(targets), unclear


def target_of(symbol: Symbol) -> Target:
    if symbol.kind is SymbolKind.FILE:
        return Target(Shape.FILE, symbol.path)
    repeat = next(n for n in itertools.count() if ids.symbol_id(symbol.path, symbol.qualified, n) == symbol.id)
    return Target(Shape.SYMBOL, symbol.path, symbol.line, symbol.end_line, symbol.qualified, repeat)


def _range(revision: Revision, path: str, first: int, last: int) -> Target:
    if not 1 <= first <= last:
        raise InvalidInput(f"{first}-{last} is not a range of lines.", "Lines count from 1, and the first comes first.")
    if (file := revision.graph.symbol(path)) and last > file.end_line:
        raise NotFound(f"{path} has no line {last}: its lines are 1 to {file.end_line}.")
    return Target(Shape.LINES, path, first, last)
