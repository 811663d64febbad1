"""The impact of a change: which definitions differ between two commits, and everything that uses them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from ...core.code import CALLABLE_KINDS, TITLED_KINDS, TYPE_KINDS, EdgeKind, FileRole, Symbol, SymbolKind
from ...indexer.git.objects import GitObjects
from ...indexer.languages.testing import differs_only_in_imports
from ..store.view import GraphView
from .hierarchy import members
from .symbols import canonical, listing_order
from .text import lines_of
from .uses import ANY_USE, DOUBT, GUESSED, RUNNING, Use, Via, walk_uses

_FILES_AT_ONCE = 500


class ChangeKind(StrEnum):
    ADDED = "added"
    EDITED = "edited"
    REMOVED = "removed"


class SymbolChange(NamedTuple):
    symbol: Symbol
    """The symbol as the newer commit has it, or as the older one did if it was removed."""
    kind: ChangeKind
    follows_others: bool = False
    """Whether it is a file's top level that changed only in the imports which its changed definitions need."""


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
    is_container = symbol.kind in TYPE_KINDS or symbol.kind in (SymbolKind.FILE, SymbolKind.NAMESPACE, SymbolKind.SUITE)
    roots = [symbol, *members(view, symbol)] if is_container else [canonical(view, symbol)]
    uses, cut = walk_uses(view, roots, ANY_USE, depth)
    return roots, Impact(_each_once(view, _users(view, uses), roots), cut)


def impact_of_changes(
    before: GraphView, after: GraphView, changes: Sequence[SymbolChange], depth: int, lost: Sequence[Use] = ()
) -> Impact:
    """Return the impact of the changes between two commits, and of the `lost` uses that only `before` has."""
    present = [change.symbol for change in changes if change.kind is not ChangeKind.REMOVED]
    removed = [change.symbol for change in changes if change.kind is ChangeKind.REMOVED]
    uses, cut = walk_uses(after, present, ANY_USE, depth)
    # The newer graph has no edge to what is gone, so those who still use it are found in the older one.
    changed = {symbol.id for symbol in present}
    stranded = [
        Affected(current, user.use, user.line + current.line - user.symbol.line)
        for user in _users(before, [*walk_uses(before, removed, ANY_USE).uses, *lost])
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
    """Tell whether a symbol is test code, be it a case or a helper."""
    file = view.file(symbol.path)
    # Tests may stand beside the code, in a module called `tests`.
    inline = symbol.kind in TITLED_KINDS or (symbol.kind in CALLABLE_KINDS and "::tests::" in f"::{symbol.qualified}")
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
        if user.symbol.id not in changed:
            best.setdefault(user.symbol.id, user)

    def order(user: Affected) -> tuple[object, ...]:
        doubt, path = DOUBT[user.use.via], user.symbol.path
        return doubt == GUESSED, user.use.depth, doubt, path in view.listed_last, path, user.line, user.symbol.id

    return sorted(best.values(), key=order)


def changed_paths(objects: GitObjects, before: GraphView, after: GraphView) -> list[str]:
    commits = (objects.expanded(view.commit) for view in (before, after))
    listing = objects.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", *commits)
    return listing.decode(errors="replace").split("\0")[:-1]


def changed_symbols(
    objects: GitObjects, before: GraphView, after: GraphView, paths: Sequence[str]
) -> list[SymbolChange]:
    """Return the symbols at `paths` whose own lines differ. An edit to a method is not an edit to its class."""
    changes: list[SymbolChange] = []
    for start in range(0, len(paths), _FILES_AT_ONCE):
        old, new = (dict(_own_texts(objects, view, paths[start : start + _FILES_AT_ONCE])) for view in (before, after))
        changes += _mark_imports(list(_compare(old, new)), old, new)
    return sorted(changes, key=lambda change: listing_order(after, change.symbol))


def _mark_imports(
    changes: list[SymbolChange], old: dict[Symbol, str], new: dict[Symbol, str]
) -> Iterator[SymbolChange]:
    edited = {change.symbol.path for change in changes if change.symbol.kind is not SymbolKind.FILE}
    top_levels = {symbol.path: text for symbol, text in old.items() if symbol.kind is SymbolKind.FILE}
    definitions: defaultdict[str, list[str]] = defaultdict(list)
    for symbol, text in new.items():
        if symbol.kind is not SymbolKind.FILE:
            definitions[symbol.path].append(text)
    for symbol, kind, _ in changes:
        is_candidate = symbol.kind is SymbolKind.FILE and kind is ChangeKind.EDITED and symbol.path in edited
        rest = "\n".join(definitions[symbol.path]) if is_candidate else ""
        yield SymbolChange(
            symbol, kind, is_candidate and differs_only_in_imports(top_levels[symbol.path], new[symbol], rest)
        )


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
