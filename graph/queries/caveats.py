"""The reasons why an answer may be only a lower bound. Each function returns a list of sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set

from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, CAP_PREFIX, Doubt, EdgeKind, FileRole, Pass, SkipReason, Symbol, SymbolKind
from ...indexer.languages import all_languages
from ...indexer.languages.conventions import conventions_of
from ..store.view import FileInfo, GraphView
from .gaps import Gap
from .uses import Via, answers_to_name

CUT = f"The search stopped after {limits.WALK_EDGES:,} edges; ask with a smaller depth."

_PARTLY_RESOLVED = "In {} files, only uses through scopes, imports and plainly typed receivers are found."
_DOUBTS = {
    Via.BASE: "{} through a base class, interface or function pointer, where the receiver decides what runs.",
    Via.TIE: "{} where several overloads or definitions fit.",
    Via.NAME: "{} matched by name alone, because the receiver's type is not known.",
}
_OCCURS_ELSEWHERE = "Its name occurs in places where the index cannot tell what it means."
_MACRO_LIMITS = (
    f"One use is followed through at most {limits.MACRO_CALLS} calls (MACRO_CALLS) "
    f"and {limits.MACRO_DEPTH} macros (MACRO_DEPTH)."
)
_REASONS = {
    Doubt.DECORATED: "A decorator or annotation may hand it to a framework, which then calls it.",
    Doubt.ENTRY_POINT: "The language, a library or a runner calls it by convention, with no call written.",
    Doubt.FOREIGN_BASE: "It may override a method of a type outside the repository, whose code then calls it.",
    Doubt.PASSED: "Its object or module may be handed to code that calls it.",
    Doubt.VALUE: "It is used as a value, and may be called through that.",
    Doubt.TYPE_USE: "Its class is named in other places, through which it may be constructed.",
    Doubt.STRUCTURAL: "An object can implement it without naming it.",
    Doubt.OVERLOAD: "A call of another overload may mean this one, if an argument's type was misjudged.",
    Doubt.REPLACEABLE: "A build may give it the calls of a namesake in another file.",
    Doubt.BUILT: "A name that is built at run time may be its name.",
    Doubt.MACRO: f"A macro calls it, and not every use of that macro could be followed to it. {_MACRO_LIMITS}",
}


def doubtful_calls(vias: Iterable[Via]) -> list[str]:
    """Count the calls that are not certain, by their cause."""
    counts = Counter(vias)
    return [sentence.format(_counted(counts[via], "call")) for via, sentence in _DOUBTS.items() if counts[via]]


def unexplained(doubts: Set[Doubt]) -> list[str]:
    """Say what kinds of unexplained place an answer has."""
    reasons = [sentence for doubt, sentence in _REASONS.items() if doubt in doubts]
    return [*reasons, _OCCURS_ELSEWHERE] if doubts - _REASONS.keys() - {Doubt.LIMIT} else reasons


def limits_met(view: GraphView, gaps: Iterable[Gap]) -> list[str]:
    """Name each limit at which linking stopped in these places."""
    return [*dict.fromkeys(reason for gap in gaps if gap.doubt is Doubt.LIMIT for reason in _limits_at(view, gap))]


def _limits_at(view: GraphView, gap: Gap) -> list[str]:
    stored, file = view.unexplained(gap.path).get(Doubt.LIMIT, {}), view.file(gap.path)
    if caps := [name for name, lines in stored.items() if name.startswith(CAP_PREFIX) and gap.line in lines]:
        return [f"Linking stopped at a limit: it looks at {cap.removeprefix(CAP_PREFIX)}." for cap in caps]
    if file and file.problem and all(edge.source is not Pass.FAST for edge in view.edges(gap.path)):
        return [f"{gap.path} is not linked. {file.problem}"]
    return [f"Linking stopped at a limit: a depth of {limits.INFERENCE_DEPTH} (INFERENCE_DEPTH)."]


def not_callable(symbol: Symbol) -> list[str]:
    """Warn that `callers` says little about a symbol that is neither a function nor a class."""
    if symbol.kind in CALLABLE_KINDS or symbol.kind in (SymbolKind.CLASS, SymbolKind.ENUM):
        return []
    return [f"It is a {symbol.kind.replace('_', ' ')}; `references` lists the uses that are not calls."]


def guesses_not_followed(view: GraphView, symbol: Symbol) -> list[Gap]:
    """Return the calls that match a symbol by name alone. Beyond its first step, a walk does not list those."""
    edges = view.edges_to([ids.open_call(symbol.name)]) if answers_to_name(view, symbol) else []
    places = sorted({(edge.path, edge.line) for edge in edges})
    return [Gap(symbol, Doubt.MEMBER, path, line, symbol.name) for path, line in places]


def unseen_callees(view: GraphView, callers: Iterable[Symbol]) -> list[str]:
    """Count the functions that `callers` use as values, and so may call."""
    edges = (edge for caller in callers for edge in view.edges_from(caller) if edge.kind is EdgeKind.REFERENCES)
    passed = {
        symbol.qualified for edge in edges if (symbol := view.symbol(edge.target)) and symbol.kind in CALLABLE_KINDS
    }
    return [f"It uses {_counted(len(passed), 'function')} as a value, such as {min(passed)}."] if passed else []


def unexpanded_macros(view: GraphView, callers: Iterable[Symbol]) -> list[str]:
    """Name a function that the macros in one of `callers` call, and to which that caller has no edge."""
    missed: set[str] = set()
    for caller in callers:
        file = view.file(caller.path)
        if caller.kind is SymbolKind.MACRO or not (file and conventions_of(file.language).expands_macros):
            continue
        users, seen = [caller], {caller}
        listed = {ids.open_call_name(edge.target) or ids.own_name(edge.target) for edge in view.edges_from(caller)}
        for user in users:
            for edge in view.edges_from(user):
                callee = view.symbol(edge.target)
                if callee is None or callee.kind is not SymbolKind.MACRO:
                    name = ids.open_call_name(edge.target) or ids.own_name(edge.target)
                    missed.update([name] if edge.kind is EdgeKind.CALLS and name not in listed else [])
                elif edge.certain and callee not in seen:
                    seen.add(callee)
                    users.append(callee)
    return (
        [f"Its macros make calls that are not listed, such as one of {min(missed)}. {_MACRO_LIMITS}"] if missed else []
    )


def partly_read(view: GraphView, paths: Collection[str]) -> list[str]:
    """Say why calls that are written in these files may be missing: a syntax error, or their language."""
    files = [file for file in map(view.file, sorted(paths)) if file]
    languages = sorted({file.language for file in files if file.language})
    scoped = [_PARTLY_RESOLVED.format(name) for name in languages if all_languages()[name].scoped_calls]
    return not_read([file for file in files if file.problem]) + scoped


def not_read(files: Sequence[FileInfo]) -> list[str]:
    """Count the files that could not be read, and name one."""
    if not files:
        return []
    example = next((file for file in files if file.role is FileRole.SOURCE), files[0]).path
    return [f"{_counted(len(files), 'file')} could not be read in full, such as {example}; `status` has the reasons."]


def missing_submodules(view: GraphView) -> list[str]:
    """Count the submodules that cannot be had, and name one. Any of them may use or define any symbol."""
    if not (folders := [file.path for file in view.problem_files if file.skipped is SkipReason.SUBMODULE]):
        return []
    return [f"{_counted(len(folders), 'submodule')} could not be read, such as {folders[0]}; `status` says what to do."]


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
