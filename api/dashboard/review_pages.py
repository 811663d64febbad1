"""The inbox, and the page of one note."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...core.errors import NotFound
from .visit import Page, Visit, page, view

_TABS = ("flagged", "conflicts", "promotions", "proposals", "rules")
_QUEUE_ROWS = 20
_PAST_THE_END = 10**9
"""A page that starts here gives the total, and computes no diff."""


@view("/")
def inbox(visit: Visit) -> Page:
    tab, position = visit["tab"] or "flagged", visit.number("n")
    if tab not in _TABS:
        raise NotFound("The inbox has no such tab.")
    commits = visit.commits()
    totals = {name: _queue(visit, name, _PAST_THE_END, 1)[1] for name in _TABS}
    # Once the last one is settled, its place is past the end.
    position = max(min(position, totals[tab] - 1), 0)
    first = position - position % _QUEUE_ROWS
    items, _ = _queue(visit, tab, first, _QUEUE_ROWS)
    chosen = items[min(position - first, len(items) - 1)] if items else None
    repositories = visit.call("list_repositories").repositories
    where = visit.where
    if chosen and tab in ("flagged", "conflicts", "rules"):
        where = _where_of(visit, chosen)
    values = {"tab": tab, "totals": totals, "items": items, "first": first, "position": position, "chosen": chosen}
    return page("review", **values, where=where, commits=commits, repositories=repositories, size=_QUEUE_ROWS)


@view("/notes/*")
def note(visit: Visit) -> Page:
    commits = visit.commits()
    shown = visit.ask("note_show", id=visit.path.rpartition("/")[2])
    versions = visit.call("note_history", id=shown.id).versions
    compared = visit.number("version", shown.version)
    change = visit.call("note_diff", id=shown.id, new=compared) if compared > versions[0].version else None
    return page("note", note=shown, versions=versions, change=change, where=_where_of(visit, shown), commits=commits)


def seen(shown: Any, commits: Mapping[str, str]) -> dict[str, Any]:
    """Return what a decision on the note carries, so that it is refused if any of this has changed meanwhile."""
    return {
        "versions": {shown.id: shown.version} | {rival.id: rival.version for rival in shown.conflicts},
        "anchors": [anchor.on for anchor in shown.anchors],
        "commit": commits.get(shown.repo),
        "awaits_approval": shown.awaits_approval or "",
    }


def _where_of(visit: Visit, shown: Any) -> dict[str, str]:
    """The code against which the note was judged, and so against which a review of it vouches."""
    return visit.where if shown.repo in (None, visit["repo"]) else {"repo": shown.repo}


def _queue(visit: Visit, name: str, offset: int, limit: int) -> tuple[list[Any], int]:
    if name == "promotions":
        waiting = visit.call("promotion_list").promotions
        return waiting[offset : offset + limit], len(waiting)
    if name == "proposals":
        found = visit.call("proposal_list", limit=limit, offset=offset)
        return found.proposals, found.total
    wanted = {"flagged": {"stale": True}, "conflicts": {"conflicts": True}, "rules": {"kind": "rule", "tag": "draft"}}
    found = visit.ask("note_list", **wanted[name], limit=limit, offset=offset)
    return found.notes, found.total
