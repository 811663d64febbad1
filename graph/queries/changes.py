"""The definitions that differ between two commits."""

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
    """The symbol as the newer commit has it, or as the older one did if it was removed."""
    kind: ChangeKind


def changed_symbols(objects: GitObjects, before: GraphView, after: GraphView) -> list[SymbolChange]:
    """Return the symbols whose own lines differ. An edit to a method is not an edit to its class."""
    listing = objects.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", before.commit, after.commit)
    paths = listing.decode(errors="replace").split("\0")[:-1]
    changes: list[SymbolChange] = []
    for start in range(0, len(paths), _FILES_AT_ONCE):
        old, new = (dict(_own_texts(objects, view, paths[start : start + _FILES_AT_ONCE])) for view in (before, after))
        changes += _compare(old, new)
    return sorted(changes, key=lambda change: listing_order(after, change.symbol))


def _compare(old: dict[Symbol, str], new: dict[Symbol, str]) -> Iterator[SymbolChange]:
    """Compare symbols by their texts. Adding an overload renumbers the others, so equal texts are paired off first."""
    groups: defaultdict[object, tuple[list[Symbol], list[Symbol]]] = defaultdict(lambda: ([], []))
    for side, texts in enumerate((old, new)):
        for symbol in texts:
            groups[symbol.path, symbol.qualified, symbol.id == symbol.path][side].append(symbol)
    for were, are in groups.values():
        kept = {old[symbol] for symbol in were} & {new[symbol] for symbol in are}
        were = [symbol for symbol in were if old[symbol] not in kept]
        are = [symbol for symbol in are if new[symbol] not in kept]
        signatures = {symbol.signature for symbol in were} & {symbol.signature for symbol in are}
        are.sort(key=lambda symbol: symbol.signature not in signatures)
        were.sort(key=lambda symbol: symbol.signature not in signatures)
        yield from (SymbolChange(symbol, ChangeKind.EDITED) for symbol in are[: len(were)])
        yield from (SymbolChange(symbol, ChangeKind.ADDED) for symbol in are[len(were) :])
        yield from (SymbolChange(symbol, ChangeKind.REMOVED) for symbol in were[len(are) :])


def _own_texts(objects: GitObjects, view: GraphView, paths: Sequence[str]) -> Iterator[tuple[Symbol, str]]:
    """Yield each symbol of the files with its text, less the text of the symbols inside it."""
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
