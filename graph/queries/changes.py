"""Which definitions differ between two commits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from ...core.code import Symbol
from ...indexer.git.objects import GitObjects
from ..store.view import GraphView
from .symbols import listing_order
from .text import lines_of

_FILES_AT_ONCE = 500


class ChangeKind(StrEnum):
    ADDED = "added"
    EDITED = "edited"
    REMOVED = "removed"


class SymbolChange(NamedTuple):
    symbol: Symbol
    """From the older commit when it was removed."""
    kind: ChangeKind


def changed_symbols(objects: GitObjects, before: GraphView, after: GraphView) -> list[SymbolChange]:
    """A symbol is edited when its own lines are: an edit to a method is not one to its class."""
    listing = objects.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", before.commit, after.commit)
    paths = listing.decode(errors="replace").split("\0")[:-1]
    changes: list[SymbolChange] = []
    for start in range(0, len(paths), _FILES_AT_ONCE):
        old, new = (dict(_own_texts(objects, view, paths[start : start + _FILES_AT_ONCE])) for view in (before, after))
        changes += _compare(old, new)
    return sorted(changes, key=lambda change: listing_order(after, change.symbol))


def _compare(old: dict[Symbol, str], new: dict[Symbol, str]) -> Iterator[SymbolChange]:
    """Overloads share a name, and adding one renumbers the others: so equal texts are paired off first."""
    groups: defaultdict[object, tuple[list[Symbol], list[Symbol]]] = defaultdict(lambda: ([], []))
    for side, texts in enumerate((old, new)):
        for symbol in texts:
            groups[symbol.path, symbol.qualified, symbol.id == symbol.path][side].append(symbol)
    for were, are in groups.values():
        kept = {old[symbol] for symbol in were} & {new[symbol] for symbol in are}
        were, are = [one for one in were if old[one] not in kept], [one for one in are if new[one] not in kept]
        signatures = {one.signature for one in were} & {one.signature for one in are}
        were.sort(key=lambda one: one.signature not in signatures)
        are.sort(key=lambda one: one.signature not in signatures)
        yield from (SymbolChange(symbol, ChangeKind.EDITED) for symbol in are[: len(were)])
        yield from (SymbolChange(symbol, ChangeKind.ADDED) for symbol in are[len(were) :])
        yield from (SymbolChange(symbol, ChangeKind.REMOVED) for symbol in were[len(are) :])


def _own_texts(objects: GitObjects, view: GraphView, paths: Sequence[str]) -> Iterator[tuple[Symbol, str]]:
    for path, lines in lines_of(objects, [file for path in paths if (file := view.file(path))]):
        symbols = view.symbols(path)
        inner: defaultdict[str, set[int]] = defaultdict(set)
        for symbol in symbols:
            if symbol.id != path:
                inner[symbol.parent or path].update(range(symbol.start_line, symbol.end_line + 1))
        for symbol in symbols:
            taken = inner[symbol.id] - (set() if symbol.id == path else {symbol.line})
            span = range(symbol.start_line, min(symbol.end_line, len(lines)) + 1)
            yield symbol, "\n".join(filter(None, (lines[n - 1].rstrip() for n in span if n not in taken)))
