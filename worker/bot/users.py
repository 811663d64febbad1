"""The uses in other repositories of what a pull request removes, stops exporting, or gives another signature."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.code import CALLABLE_KINDS, TYPE_KINDS, EdgeKind, Symbol, SymbolKind
from ...graph.queries.impact import ChangeKind, SymbolChange, changed_paths, changed_symbols
from ...graph.store.view import GraphView
from ...memory.db.database import grouped
from ...memory.repositories.bots import Bot
from ...service.code.elsewhere.answers import SiteElsewhere
from ...service.code.elsewhere.users import users_of
from ...service.code.resolving import ResolvedCommit, Revision
from ...service.context import RequestContext
from ...service.home import Home
from ...service.ties import ties
from ...service.ties.records import Tip
from ..forges.client import ForgeClient, PullRequest
from .comment import Break, UseElsewhere, UsersElsewhere


class _Change(NamedTuple):
    old: Symbol
    new: Symbol | None


def effect_on_users(home: Home, bot: Bot, forge: ForgeClient, pull: PullRequest, base: str) -> UsersElsewhere:
    """Return the uses in the repositories that are open to the bot. A failure is returned, so the rest is posted."""
    try:
        return UsersElsewhere(
            list(_breaks(RequestContext(home, caller=bot.caller_among_users), bot, forge, pull, base))
        )
    except Exception as error:
        return UsersElsewhere(failure=error)


def _breaks(context: RequestContext, bot: Bot, forge: ForgeClient, pull: PullRequest, base: str) -> Iterator[Break]:
    library = Tip(bot.repository, pull.base_branch, base)
    tied = ties.among(context.home, context.database, [library]).users(library)
    if not tied:
        return
    mismatches = {tie.user.repository.name: tie.mismatch for tie in tied if tie.mismatch}
    resolved = ResolvedCommit(context.home, bot.repository, pull.base_branch, base)
    before, after = (context.revision_at(resolved, commit) for commit in (base, pull.head))
    for (old, new), sites in _broken_uses(context, before, after):
        commit, shown = (pull.head, new) if new else (base, old)
        url = forge.line_url(pull, commit, shown.path, shown.line)
        uses = (
            UseElsewhere(site.repo, site.commit, site.path, site.line, site.certain, mismatches.get(site.repo, ""))
            for site in sites
        )
        yield Break(old.qualified or old.path, url, old.signature, new and new.signature, list(dict.fromkeys(uses)))


def _broken_uses(
    context: RequestContext, before: Revision, after: Revision
) -> Iterator[tuple[_Change, list[SiteElsewhere]]]:
    """Yield each change that concerns other repositories, with their uses."""
    paths = changed_paths(after.objects, before.graph, after.graph)
    differing = changed_symbols(after.objects, before.graph, after.graph, paths)
    changes = {change.old: change for change in _changes(before.graph, after.graph, differing)}
    for symbol in _perhaps_unexported(before.graph, after.graph, differing):
        changes.setdefault(symbol, _Change(symbol, None))
    uses = grouped(
        ((site.used.path, site.used.line, site.used.qualified), site)
        for site in users_of(context, before, list(changes))
        if site.used
    )
    used = {
        change: sites for old, change in changes.items() if (sites := uses.get((old.path, old.line, old.qualified)))
    }
    # What only moved, or is still exported, breaks nobody whose code still leads to it.
    successors = [symbol for old, new in used if new is None for symbol in _successors(after.graph, old)]
    served = {_place(site): site.certain for site in users_of(context, after, successors)}
    for change, sites in used.items():
        if change.new:
            broken = [site for site in sites if site.kind is not EdgeKind.IMPORTS]
        else:
            broken = [site for site in sites if served.get(_place(site)) not in (True, site.certain)]
        if broken:
            yield change, broken


def _changes(before: GraphView, after: GraphView, differing: Sequence[SymbolChange]) -> Iterator[_Change]:
    """Yield the symbols that are removed or have another signature."""
    for symbol, kind, _ in differing:
        if kind is ChangeKind.REMOVED:
            yield _Change(symbol, None)
        elif kind is ChangeKind.EDITED and _has_signature(symbol):
            # Overloads may have been renumbered, so the old one is that whose signature is gone.
            old, new = (
                [other for other in side.symbols(symbol.path) if other.qualified == symbol.qualified]
                for side in (before, after)
            )
            kept = {_bare(other) for other in new}
            if _bare(symbol) not in map(_bare, old):
                yield from (_Change(other, symbol) for other in old if _bare(other) not in kept)


def _perhaps_unexported(before: GraphView, after: GraphView, differing: Sequence[SymbolChange]) -> list[Symbol]:
    """Return what the files with edited top levels define or have stopped importing, and what such modules offer."""
    edited = [symbol.path for symbol, _, _ in differing if symbol.kind is SymbolKind.FILE and before.file(symbol.path)]
    found = dict.fromkeys(symbol for path in edited for symbol in _top_level(before, path))
    waiting = sorted({target for path in edited for target in _imports(before, path) - _imports(after, path)})
    seen = set(waiting)
    for target in waiting:
        if (symbol := before.symbol(target)) and symbol.kind is SymbolKind.FILE:
            found |= dict.fromkeys(_top_level(before, symbol.path))
            further = _imports(before, symbol.path) - seen
            waiting += sorted(further)
            seen |= further
        elif symbol:
            found[symbol] = None
    return list(found)


def _imports(graph: GraphView, path: str) -> set[str]:
    return {edge.target for edge in graph.edges(path) if edge.kind is EdgeKind.IMPORTS}


def _top_level(graph: GraphView, path: str) -> list[Symbol]:
    return [symbol for symbol in graph.symbols(path) if symbol.id != path and symbol.qualified == symbol.name]


def _successors(after: GraphView, old: Symbol) -> list[Symbol]:
    """Return the symbols that an old one may have become: those of its name and signature, in any file."""
    namesakes = after.named(old.name, lambda _, qualified: qualified == old.qualified)
    return [symbol for symbol in namesakes if not _has_signature(old) or _bare(symbol) == _bare(old)]


def _has_signature(symbol: Symbol) -> bool:
    """Tell whether users rely on a symbol's first line. That of a variable holds its value, which may change."""
    return symbol.kind in CALLABLE_KINDS or symbol.kind in TYPE_KINDS


def _bare(symbol: Symbol) -> str:
    """Return a signature without what a formatter may change."""
    return "".join(symbol.signature.split()).replace(",)", ")").replace("'", '"')


def _place(site: SiteElsewhere) -> tuple[str, str, int, int]:
    return site.repo, site.path, site.line, site.column
