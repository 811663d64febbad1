"""The inbox, and the page of one note."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

from ....core.errors import NotFound
from ..request import PageRequest
from .registry import Page, page, view

_INBOX_TABS = ("flagged", "documents", "conflicts", "promotions", "proposals", "rules")
_QUEUE_ROWS = 20
_PAST_THE_END = 10**9
"""An offset at which a listing gives only its total, and computes no diff."""


@view("/")
def inbox(request: PageRequest) -> Page:
    tab, position = request["tab"] or "flagged", request.number("n")
    if tab not in _INBOX_TABS:
        raise NotFound("The inbox has no such tab.")
    repositories = request.call("list_repositories").repositories
    commits = request.commits(repositories)
    documents, first = _documents(request, position if request["tab"] == "documents" else 0)
    totals = {
        name: documents.wrong if name == "documents" else _queue(request, name, _PAST_THE_END, 1)[1]
        for name in _INBOX_TABS
    }
    # A team with no notes yet starts with its documents.
    if not (request["tab"] or totals["flagged"]) and (documents.wrong or documents.checking or documents.failed):
        tab = "documents"
    shared = {"tab": tab, "totals": totals, "repositories": repositories, "commits": commits, "size": _QUEUE_ROWS}
    if tab == "documents":
        request.query["tab"] = tab  # For the pager's links.
        return page("review", **shared, documents=documents, first=first)
    # Once the last item is settled, the position is past the end.
    position = max(min(position, totals[tab] - 1), 0)
    first = position - position % _QUEUE_ROWS
    items, _ = _queue(request, tab, first, _QUEUE_ROWS)
    chosen = items[min(position - first, len(items) - 1)] if items else None
    where = request.where
    if chosen and tab in ("flagged", "conflicts", "rules"):
        where = _where_of(request, chosen)
    values = {"items": items, "first": first, "position": position, "chosen": chosen}
    values["unrelated"] = _unrelated_totals(request, repositories) if chosen and tab == "flagged" else {}
    return page("review", **shared, **values, where=where)


@view("/notes/*")
def note(request: PageRequest) -> Page:
    commits = request.commits(request.call("list_repositories").repositories)
    shown = request.call_on_code("note_show", id=request.path.rpartition("/")[2])
    versions = request.call("note_history", id=shown.id).versions
    compared = request.number("version", shown.version)
    change = request.call("note_diff", id=shown.id, new=compared) if compared > versions[0].version else None
    return page("note", note=shown, versions=versions, change=change, where=_where_of(request, shown), commits=commits)


def seen(shown: Any, commits: Mapping[str, str]) -> dict[str, Any]:
    """Return what a decision on the note carries, so that it is refused if any of this has changed meanwhile."""
    # The code of anchors in other repositories is not that of `commit`, so it is known by its diff.
    diff = "".join(anchor.diff for anchor in shown.anchors)
    is_spanning = any(anchor.repo for anchor in shown.anchors)
    return {
        "diffs": {shown.id: sha256(diff.encode(errors="replace")).hexdigest()} if is_spanning else {},
        "versions": {shown.id: shown.version} | {rival.id: rival.version for rival in shown.conflicts},
        "anchors": [anchor.on for anchor in shown.anchors],
        "commit": commits.get(shown.repo),
        "awaits_approval": shown.awaits_approval or "",
    }


def _where_of(request: PageRequest, shown: Any) -> dict[str, str]:
    """Return the fields that select the code against which the note was judged, and which a review vouches for."""
    return request.where if shown.repo in (None, request["repo"]) else {"repo": shown.repo}


def _queue(request: PageRequest, name: str, offset: int, limit: int) -> tuple[list[Any], int]:
    """Return a page of the inbox tab `name`, and the tab's total."""
    if name == "promotions":
        waiting = request.call("promotion_list").promotions
        return waiting[offset : offset + limit], len(waiting)
    if name == "proposals":
        found = request.call("proposal_list", limit=limit, offset=offset)
        return found.proposals, found.total
    wanted = {"flagged": {"stale": True}, "conflicts": {"conflicts": True}, "rules": {"kind": "rule", "tag": "draft"}}
    found = request.call_on_code("note_list", **wanted[name], limit=limit, offset=offset)
    return found.notes, found.total


def _documents(request: PageRequest, position: int) -> tuple[Any, int]:
    """Return the page of outdated lines that holds `position`, or else the first page, and its offset."""
    first = position - position % _QUEUE_ROWS
    found = request.call_on_code("drift_list", limit=_QUEUE_ROWS, offset=first)
    return _documents(request, 0) if first and not (found.lines or found.checking) else (found, first)


def _unrelated_totals(request: PageRequest, repositories: Iterable[Any]) -> dict[str, int]:
    """Return how many notes have only unrelated changes, for each repository in the inbox that has some."""
    totals, wanted = {}, {"concern": "unrelated", "offset": _PAST_THE_END}
    if request.call_on_code("note_list", **wanted).total:
        for name in [request["repo"]] if request["repo"] else [row.name for row in repositories]:
            with suppress(NotFound):  # It has no indexed branch.
                totals[name] = request.call_on_code("note_list", repo=name, **wanted).total
    return {name: total for name, total in totals.items() if total}
