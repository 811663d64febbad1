"""What may break when some symbols change: everything that uses them, by distance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...core.code import CALLABLE_KINDS, TYPE_KINDS, EdgeKind, FileRole, Symbol, SymbolKind
from ..store.view import GraphView
from .changes import ChangeKind, SymbolChange
from .hierarchy import members
from .symbols import canonical
from .uses import ANY_USE, DOUBT, GUESSED, RUNNING, Use, Via, walk_uses


class Affected(NamedTuple):
    symbol: Symbol
    use: Use
    """Its surest use of something that changes, and of those the nearest."""
    line: int


class Impact(NamedTuple):
    affected: list[Affected]
    """Nearest first, with guesses last."""
    cut: bool


def impact_of_symbol(view: GraphView, symbol: Symbol, depth: int) -> tuple[list[Symbol], Impact]:
    """Also returns what counts as changed: a type or a file changes with all that it holds."""
    is_container = symbol.kind in TYPE_KINDS or symbol.kind in (SymbolKind.FILE, SymbolKind.NAMESPACE)
    roots = [symbol, *members(view, symbol)] if is_container else [canonical(view, symbol)]
    uses, cut = walk_uses(view, roots, ANY_USE, depth)
    return roots, Impact(_each_once(view, _users(view, uses), roots), cut)


def impact_of_changes(before: GraphView, after: GraphView, changes: Sequence[SymbolChange], depth: int) -> Impact:
    present = [change.symbol for change in changes if change.kind is not ChangeKind.REMOVED]
    removed = [change.symbol for change in changes if change.kind is ChangeKind.REMOVED]
    uses, cut = walk_uses(after, present, ANY_USE, depth)
    # The newer graph has no edge to what is gone, so those who still use it are found in the older one.
    changed = {symbol.id for symbol in present}
    stranded = [
        Affected(user, one.use, one.line + user.line - one.symbol.line)
        for one in _users(before, walk_uses(before, removed, ANY_USE).uses)
        if (user := after.symbol(one.symbol.id)) and user.id not in changed
    ]
    onward = [one.symbol for one in stranded if DOUBT[one.use.via] < GUESSED and one.symbol.kind is not SymbolKind.FILE]
    further, cut_further = walk_uses(after, onward, RUNNING, depth - 1)
    doubtful = {one.symbol.id for one in stranded if one.use.via is Via.BASE}
    for use in further:
        use.depth += 1
        if use.used.id in doubtful and DOUBT[use.via] < GUESSED:
            use.via = Via.BASE
    found = [*stranded, *_users(after, uses), *_users(after, [use for use in further if use.via is not Via.NAME])]
    return Impact(_each_once(after, found, present), cut or cut_further)


def is_test(view: GraphView, symbol: Symbol) -> bool:
    file = view.file(symbol.path)
    # Rust keeps tests beside the code, in a module called `tests`.
    inline = symbol.kind in CALLABLE_KINDS and "::tests::" in f"::{symbol.qualified}"
    return inline or (file is not None and file.role is FileRole.TEST)


def _users(view: GraphView, uses: Sequence[Use]) -> list[Affected]:
    return [Affected(view.origin(use.edge), use, use.edge.line) for use in uses]


def _each_once(view: GraphView, found: Sequence[Affected], roots: Sequence[Symbol]) -> list[Affected]:
    changed = {root.id for root in roots}
    # An import is worth a row only when nothing else in its file has one.
    using = {one.symbol.path for one in found if one.use.edge.kind is not EdgeKind.IMPORTS}
    found = [one for one in found if one.use.edge.kind is not EdgeKind.IMPORTS or one.symbol.path not in using]
    best: dict[str, Affected] = {}
    for one in sorted(found, key=lambda one: (DOUBT[one.use.via], one.use.depth)):
        # A test that was edited is still one to run.
        if one.symbol.id not in changed or is_test(view, one.symbol):
            best.setdefault(one.symbol.id, one)

    def order(one: Affected) -> tuple[object, ...]:
        doubt, path = DOUBT[one.use.via], one.symbol.path
        return doubt == GUESSED, one.use.depth, doubt, path in view.listed_last, path, one.line, one.symbol.id

    return sorted(best.values(), key=order)
