"""The uses in other repositories of what a pull request removes, or gives another signature."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.code import CALLABLE_KINDS, TYPE_KINDS, EdgeKind, Symbol
from ...graph.queries.impact import ChangeKind, changed_paths, changed_symbols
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
    tied = ties.users(context.home, context.database, Tip(bot.repository, pull.base_branch, base))
    if not tied:
        return
    mismatches = {tie.user.repository.name: tie.mismatch for tie in tied if tie.mismatch}
    resolved = ResolvedCommit(context.home, bot.repository, pull.base_branch, base)
    before, after = (context.revision_at(resolved, commit) for commit in (base, pull.head))
    changes, added = _changes(before, after)
    uses: dict[tuple[str, int, str], list[SiteElsewhere]] = {}
    for site in users_of(context, before, [change.old for change in changes]):
        if site.used:
            uses.setdefault((site.used.path, site.used.line, site.used.qualified), []).append(site)
    # What only moved breaks nobody whose code still leads to it.
    removed = {(old.qualified, old.signature) for old, new in changes if new is None}
    moved = [symbol for symbol in added if (symbol.qualified, symbol.signature) in removed] if uses else []
    served = {_place(site) for site in users_of(context, after, moved)}
    for old, new in changes:
        sites = [site for site in uses.get((old.path, old.line, old.qualified), ()) if _place(site) not in served]
        if new:
            sites = [site for site in sites if site.kind is not EdgeKind.IMPORTS]
        if sites:
            commit, shown = (pull.head, new) if new else (base, old)
            url = forge.line_url(pull, commit, shown.path, shown.line)
            found = [
                UseElsewhere(site.repo, site.commit, site.path, site.line, site.certain, mismatches.get(site.repo, ""))
                for site in sites
            ]
            yield Break(
                old.qualified or old.path, url, old.signature, new and new.signature, list(dict.fromkeys(found))
            )


def _changes(before: Revision, after: Revision) -> tuple[list[_Change], Sequence[Symbol]]:
    """Return the symbols that are removed or have another signature, and those that are added."""
    paths = changed_paths(after.objects, before.graph, after.graph)
    changes, added = [], []
    for symbol, kind, _ in changed_symbols(after.objects, before.graph, after.graph, paths):
        if kind is ChangeKind.REMOVED:
            changes.append(_Change(symbol, None))
        elif kind is ChangeKind.ADDED:
            added.append(symbol)
        elif symbol.kind in CALLABLE_KINDS or symbol.kind in TYPE_KINDS:
            # Overloads may have been renumbered, so the old one is that whose signature is gone.
            old, new = (
                [s for s in side.graph.symbols(symbol.path) if s.qualified == symbol.qualified]
                for side in (before, after)
            )
            kept = {_bare(other) for other in new}
            if _bare(symbol) not in map(_bare, old):
                changes += [_Change(other, symbol) for other in old if _bare(other) not in kept]
    return list({change.old: change for change in changes}.values()), added


def _bare(symbol: Symbol) -> str:
    """Return a signature without what a formatter may change."""
    return "".join(symbol.signature.split()).replace(",)", ")").replace("'", '"')


def _place(site: SiteElsewhere) -> tuple[str, str, int, int]:
    return site.repo, site.path, site.line, site.column
