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
    """The symbol's surest use of something that changes, and of those the nearest."""
    line: int


class Impact(NamedTuple):
    affected: list[Affected]
    """The affected symbols, nearest first, with guesses last."""
    cut: bool


def impact_of_symbol(view: GraphView, symbol: Symbol, depth: int) -> tuple[list[Symbol], Impact]:
    """Return the symbols that count as changed, and their impact. A type or a file changes with all that it holds."""
    is_container = symbol.kind in TYPE_KINDS or symbol.kind in (SymbolKind.FILE, SymbolKind.NAMESPACE)
    roots = [symbol, *members(view, symbol)] if is_container else [canonical(view, symbol)]
    uses, cut = walk_uses(view, roots, ANY_USE, depth)
    return roots, Impact(_each_once(view, _users(view, uses), roots), cut)


def impact_of_changes(before: GraphView, after: GraphView, changes: Sequence[SymbolChange], depth: int) -> Impact:
    """Return the impact of the changes between two commits."""
    present = [change.symbol for change in changes if change.kind is not ChangeKind.REMOVED]
    removed = [change.symbol for change in changes if change.kind is ChangeKind.REMOVED]
    uses, cut = walk_uses(after, present, ANY_USE, depth)
    # The newer graph has no edge to what is gone, so those who still use it are found in the older one.
    changed = {symbol.id for symbol in present}
    stranded = [
        Affected(current, user.use, user.line + current.line - user.symbol.line)
        for user in _users(before, walk_uses(before, removed, ANY_USE).uses)
        if (current := after.symbol(user.symbol.id)) and current.id not in changed
    ]
    onward = [
        user.symbol for user in stranded if DOUBT[user.use.via] < GUESSED and user.symbol.kind is not SymbolKind.FILE
    ]
    further, cut_further = walk_uses(after, onward, RUNNING, depth - 1)
    doubtful = {user.symbol.id for user in stranded if user.use.via is Via.BASE}
    for use in further:
        use.depth += 1
        if use.used.id in doubtful and DOUBT[use.via] < GUESSED:
            use.via = Via.BASE
    found = [*stranded, *_users(after, uses), *_users(after, [use for use in further if use.via is not Via.NAME])]
    return Impact(_each_once(after, found, present), cut or cut_further)


def is_test(view: GraphView, symbol: Symbol) -> bool:
    file = view.file(symbol.path)
    # Tests may stand beside the code, in a module called `tests`.
    inline = symbol.kind in CALLABLE_KINDS and "::tests::" in f"::{symbol.qualified}"
    return inline or (file is not None and file.role is FileRole.TEST)


def _users(view: GraphView, uses: Sequence[Use]) -> list[Affected]:
    return [Affected(view.origin(use.edge), use, use.edge.line) for use in uses]


def _each_once(view: GraphView, found: Sequence[Affected], roots: Sequence[Symbol]) -> list[Affected]:
    """Sort the affected symbols for listing, and keep only the surest use of each."""
    changed = {root.id for root in roots}
    # An import is worth a row only when nothing else in its file has one.
    using = {user.symbol.path for user in found if user.use.edge.kind is not EdgeKind.IMPORTS}
    found = [user for user in found if user.use.edge.kind is not EdgeKind.IMPORTS or user.symbol.path not in using]
    best: dict[str, Affected] = {}
    for user in sorted(found, key=lambda user: (DOUBT[user.use.via], user.use.depth)):
        # A test that was edited is still one to run.
        if user.symbol.id not in changed or is_test(view, user.symbol):
            best.setdefault(user.symbol.id, user)

    def order(user: Affected) -> tuple[object, ...]:
        doubt, path = DOUBT[user.use.via], user.symbol.path
        return doubt == GUESSED, user.use.depth, doubt, path in view.listed_last, path, user.line, user.symbol.id

    return sorted(best.values(), key=order)
