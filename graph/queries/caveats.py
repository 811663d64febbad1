"""The reasons why an answer may be only a lower bound. Each function returns a list of sentences."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from posixpath import splitext

from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, EdgeKind, FileRole, SkipReason, Symbol, SymbolKind
from ...indexer.languages import all_languages
from ..store.view import FileInfo, GraphView
from .symbols import all_forms
from .uses import Via, answers_to_name, family_of, family_of_language

CUT = f"The search stopped after {limits.WALK_EDGES:,} edges; ask with a smaller depth."

_CALLED_BY_THE_LANGUAGE = re.compile(r"__\w+__$|~|operator\b")
_NEVER_CODE = (SkipReason.BINARY, SkipReason.SYMLINK, SkipReason.SUBMODULE)
_PARTLY_RESOLVED = "In {} files, only uses through scopes, imports and plainly typed receivers are found."
_DOUBTS = {
    Via.BASE: "{} through a base class or interface, where the receiver decides which method runs.",
    Via.TIE: "{} where several overloads or definitions fit.",
    Via.NAME: "{} matched by name alone, because the receiver's type is not known.",
}


def doubtful_calls(vias: Iterable[Via]) -> list[str]:
    """Count the calls that are not certain, by their cause."""
    counts = Counter(vias)
    return [sentence.format(_counted(counts[via], "call")) for via, sentence in _DOUBTS.items() if counts[via]]


def unseen_callers(view: GraphView, symbol: Symbol) -> list[str]:
    """Name the ways in which a symbol can be called with no call of it written anywhere."""
    if symbol.kind not in CALLABLE_KINDS and symbol.kind not in (SymbolKind.CLASS, SymbolKind.ENUM):
        return [f"It is a {symbol.kind.replace('_', ' ')}; `references` lists the uses that are not calls."]

    def reasons(key: object) -> list[str]:
        found = []
        if _is_called_by_the_language(symbol):
            found.append("The language itself calls it, with no call written.")
        forms = [form.id for form in all_forms(view, symbol)] if symbol.kind in CALLABLE_KINDS else []
        if passed := len(view.edges_to(forms, EdgeKind.REFERENCES)):
            found.append(f"It is used as a value in {_counted(passed, 'place')}, which `references` lists.")
        return found

    return list(view.answers.get(("unseen callers", symbol.id), reasons))


def unseen_further(view: GraphView, symbols: Collection[Symbol], values_followed: bool = False) -> list[str]:
    """Name a symbol that a walk went on from and that may have unknown callers.

    Beyond its first step, a walk lists no guesses by name.
    """
    callables = {symbol.id: symbol for symbol in symbols if symbol.kind in CALLABLE_KINDS}
    names = {ids.open_call(symbol.name): symbol for symbol in callables.values() if answers_to_name(view, symbol)}
    open_ended = [symbol for symbol in callables.values() if _is_called_by_the_language(symbol)]
    for edge in view.edges_to([*names] if values_followed else [*names, *callables]):
        if edge.target in names or edge.kind is EdgeKind.REFERENCES:
            open_ended.append(names.get(edge.target) or callables[edge.target])
    if not open_ended:
        return []
    return [f"{min(symbol.qualified for symbol in open_ended)} is on the way, and may have callers that are not known."]


def unseen_callees(view: GraphView, callers: Iterable[Symbol]) -> list[str]:
    """Count the functions that `callers` use as values, and so may call."""
    edges = (edge for caller in callers for edge in view.edges_from(caller) if edge.kind is EdgeKind.REFERENCES)
    passed = {
        symbol.qualified for edge in edges if (symbol := view.symbol(edge.target)) and symbol.kind in CALLABLE_KINDS
    }
    return [f"It uses {_counted(len(passed), 'function')} as a value, such as {min(passed)}."] if passed else []


def unseen_references(symbol: Symbol) -> list[str]:
    """Warn that some reads of a member leave no edge."""
    if symbol.kind not in (SymbolKind.FIELD, SymbolKind.METHOD):
        return []
    return ["Reading a member of an object whose type is not known leaves no trace; `grep` finds those."]


def partly_resolved(view: GraphView, symbols: Collection[Symbol]) -> list[str]:
    """Name the languages that follow only scoped calls: the symbols' own, or ones that can call them directly."""
    families = {family_of(view, symbol.path) for symbol in symbols}
    present = view.totals.languages
    names = [
        name
        for name, language in sorted(all_languages().items())
        if language.scoped_calls and (name in families or (family_of_language(name) in families and name in present))
    ]
    return [_PARTLY_RESOLVED.format(name) for name in names]


def unread_files(view: GraphView, symbols: Collection[Symbol], among: Collection[str] | None = None) -> list[str]:
    """Count the files in the symbols' languages that were not read in full, out of `among` or of all files."""
    families = {family_of(view, symbol.path) for symbol in symbols} - {""}
    # A file that was skipped unread has no language.
    suffixes = tuple({splitext(symbol.path)[1] for symbol in symbols} - {""})

    def among_all(key: object) -> list[FileInfo]:
        return _hiding(view.problem_files, families, suffixes)

    if among is None:
        files = view.answers.get(("unread", frozenset(families), frozenset(suffixes)), among_all)
    else:
        files = _hiding([file for file in map(view.file, sorted(among)) if file and file.problem], families, suffixes)
    if not files:
        return []
    example = next((file for file in files if file.role is FileRole.SOURCE), files[0]).path
    return [f"{_counted(len(files), 'file')} could not be read in full, such as {example}; `status` has the reasons."]


def _hiding(files: Iterable[FileInfo], families: set[str], suffixes: tuple[str, ...]) -> list[FileInfo]:
    """Return the problem files that could hide an edge in these languages."""
    return [
        file
        for file in files
        if family_of_language(file.language) in families or file.path.endswith(suffixes)
        if file.skipped not in _NEVER_CODE
    ]


def _is_called_by_the_language(symbol: Symbol) -> bool:
    return symbol.kind is not SymbolKind.CONSTRUCTOR and bool(_CALLED_BY_THE_LANGUAGE.match(symbol.name))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
