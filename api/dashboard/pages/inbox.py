"""The inbox, and the page of one note."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ....core.errors import InvalidInput, NotFound
from ....memory.access.caller import PERSONAL
from ....memory.anchors.anchor_store import STALE
from ....memory.notes.notes import Kind, NamespaceMode
from ....memory.notes.proposals import ProposalKind
from ....memory.notes.rules import DRAFT_TAG
from ..filters import diff_digest, has_ended
from ..request import PageRequest
from .registry import Page, page, view

_INBOX_TABS = ("flagged", "documents", "conflicts", "promotions", "proposals", "rules")
_QUEUE_ROWS = 20
_PLACES_FOUND = 6
_PAST_THE_END = 10**9
"""An offset at which a listing gives only its total, and computes no diff."""


class Basis(NamedTuple):
    """The commit at which a page shows a repository."""

    repo: str
    branch: str
    commit: str
    newest: str
    """The branch's newest commit, if that is not indexed yet."""
    problem: str

    @property
    def is_current(self) -> bool:
        return bool(self.commit) and not (self.newest or self.problem)


class Places(NamedTuple):
    """What a search for a note's new place found."""

    results: Sequence[Any]
    problem: str


@view("/")
def inbox(request: PageRequest) -> Page:
    tab = request["tab"] or "flagged"
    if tab not in _INBOX_TABS:
        raise NotFound("The inbox has no such tab.")
    repositories = request.call("list_repositories").repositories
    commits = request.commits(repositories)
    documents, first = _documents(request, request.number("n") if request["tab"] == "documents" else 0)
    totals = {
        name: documents.wrong if name == "documents" else _queue(request, name, _PAST_THE_END, 1)[1]
        for name in _INBOX_TABS
    }
    # A team with no notes yet starts with its documents.
    has_documents = documents.wrong or documents.checking or documents.failed
    if has_documents and not (request["tab"] or request["id"] or totals["flagged"]):
        tab = "documents"
    shown = [row for row in repositories if request["repo"] in ("", row.name)]
    values = {"tab": tab, "totals": totals, "repositories": repositories, "commits": commits, "size": _QUEUE_ROWS}
    values["bases"] = _bases(request, shown, commits)
    values["decisions"] = request.call("decision_list", limit=_QUEUE_ROWS).decisions
    if tab == "documents":
        request.query["tab"] = tab  # For the pager's links.
        return page("review", **values, documents=documents, first=first)
    values |= _queue_page(request, tab, totals[tab], commits)
    is_offered = tab == "flagged" and values["confirmable"]
    return page("review", **values, unrelated=_unrelated_totals(request, shown) if is_offered else {})


@view("/notes/*")
def note(request: PageRequest) -> Page:
    repositories = request.call("list_repositories").repositories
    commits = request.commits(repositories)
    shown = request.call_on_code("note_show", id=request.path.rpartition("/")[2], sources=True)
    versions = request.call("note_history", id=shown.id).versions
    compared = request.number("version", shown.version)
    change = request.call("note_diff", id=shown.id, new=compared) if compared > versions[0].version else None
    where, anchored_in = _where_of(request, shown), {anchor.repo or shown.repo for anchor in shown.anchors}
    return page(
        "note",
        note=shown,
        versions=versions,
        change=change,
        where=where,
        commits=commits,
        bases=_bases(request, [row for row in repositories if row.name in anchored_in], commits),
        found=_places(request, where, commits),
        targets=_promotion_targets(request, shown, where if where.get("repo") in commits else {}),
        decisions=request.call("decision_list", id=shown.id, limit=1).decisions,
    )


def seen(shown: Any, commits: Mapping[str, str]) -> dict[str, Any]:
    """Return what a decision on the note carries, so that it is refused if any of this has changed meanwhile."""
    # The code of anchors in other repositories is not that of `commit`, so it is known by its diff.
    is_spanning = any(anchor.repo for anchor in shown.anchors)
    return {
        "diffs": {shown.id: diff_digest(shown)} if is_spanning else {},
        "versions": {shown.id: shown.version} | {rival.id: rival.version for rival in shown.conflicts},
        "anchors": [anchor.on for anchor in shown.anchors],
        "commit": commits.get(shown.repo),
        "awaits_approval": shown.awaits_approval or "",
    }


def _queue_page(request: PageRequest, tab: str, total: int, commits: Mapping[str, str]) -> dict[str, Any]:
    """Return a page of a tab's queue, and the item that the address names by its id, or else by its position."""
    # Once the last item is settled, the position is past the end.
    position = max(min(request.number("n"), total - 1), 0)
    first = position - position % _QUEUE_ROWS
    items, _ = _queue(request, tab, first, _QUEUE_ROWS)
    ids = [item.id for item in items]
    wanted = request["id"] or (ids[min(position - first, len(ids) - 1)] if ids else "")
    writable = [row.name for row in request.call("namespace_list").namespaces if row.writable]
    writable = writable if request.can("note_edit") else []
    is_several = tab == "flagged" and request["view"] == "several" and bool(items)
    values = {"items": items, "first": first, "position": first + ids.index(wanted) if wanted in ids else position}
    # A write grant is enough to confirm, whatever the namespace's mode.
    granted = request.caller.writes if request.can("note_confirm") else ()
    confirmable = {item.namespace for item in items if item.namespace in granted}
    values |= {"writable": writable, "confirmable": confirmable}
    values |= {"several": is_several, "chosen": None, "settled": None}
    if wanted and not is_several:
        values |= _chosen(request, tab, wanted, commits)
    request.query.pop("id", None)  # The pager's links go by position.
    return values | {"wanted": wanted}


def _chosen(request: PageRequest, tab: str, wanted: str, commits: Mapping[str, str]) -> dict[str, Any]:
    """Return an item with all that its decision rests on. A note that has left the queue is given as `settled`."""
    if tab == "promotions":
        return {"chosen": next(iter(request.call("promotion_list", id=wanted).promotions), None)}
    if tab == "proposals":
        proposal, subject = next(iter(request.call("proposal_list", id=wanted).proposals), None), None
        if proposal and proposal.kind in (ProposalKind.REVISE, ProposalKind.RETIRE):
            subject = request.call("note_show", id=proposal.evidence[0].id, sources=True)
        return {"chosen": proposal, "subject": subject}
    try:
        shown = request.call_on_code("note_show", id=wanted, sources=True)
    except NotFound:
        return {}
    is_waiting = {
        "flagged": shown.state in STALE,
        "conflicts": bool(shown.conflicts),
        "rules": shown.kind == Kind.RULE and DRAFT_TAG in shown.tags,
    }
    if has_ended(shown) or not is_waiting[tab]:
        return {"settled": shown}
    where = _where_of(request, shown)
    return {"chosen": shown, "where": where, "found": _places(request, where, commits)}


def _bases(request: PageRequest, repositories: Iterable[Any], commits: Mapping[str, str]) -> list[Basis]:
    bases = []
    for row in repositories:
        commit, is_chosen = commits.get(row.name, ""), row.name == request["repo"]
        if is_chosen and request["at"]:
            bases.append(Basis(row.name, "", commit, "", ""))
        else:
            branch = request["branch"] if is_chosen and request["branch"] else row.default_branch
            bases.append(Basis(row.name, branch, commit, row.behind.get(branch, ""), row.problem))
    return bases


def _places(request: PageRequest, where: Mapping[str, str], commits: Mapping[str, str]) -> Places | None:
    """Search the commit that the page shows for the words in `find`, if there are any."""
    if not (request["find"] and (commit := commits.get(where.get("repo", "")))):
        return None
    try:
        found = request.call("search", repo=where["repo"], at=commit, query=request["find"], limit=_PLACES_FOUND)
    except InvalidInput as error:
        return Places([], error.message)
    is_partial = found.coverage.read < found.coverage.files
    return Places(found.results, "Some files are still being read. Search again in a moment." if is_partial else "")


def _promotion_targets(request: PageRequest, shown: Any, where: Mapping[str, str]) -> dict[str, bool]:
    """Return the shared namespaces that would take the note, the default first, each with whether by approval."""
    listed = request.call("namespace_list", **where)
    targets = {listed.default: False} if request.can("promote", listed.default) else {}
    for row in listed.namespaces:
        if (row.writable or row.mode is NamespaceMode.APPROVAL) and not row.name.startswith(PERSONAL):
            targets[row.name] = not row.writable
    return {name: needs_approval for name, needs_approval in targets.items() if name != shown.namespace}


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
        for name in (row.name for row in repositories):
            with suppress(NotFound):  # It has no indexed branch.
                totals[name] = request.call_on_code("note_list", repo=name, **wanted).total
    return {name: total for name, total in totals.items() if total}
