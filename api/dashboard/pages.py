"""The dashboard's pages. Each view calls operations, and hands their answers to a template."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import groupby
from posixpath import dirname
from typing import Any, NamedTuple

from msgspec.structs import asdict

from ...anchors.model import State
from ...core.code import SymbolKind
from ...core.errors import Ambiguous, InvalidInput, NotFound
from ...memory.notes.notes import TaskState
from .drawing import Drawing, Link, Node, draw
from .filters import dollars
from .plots import bars
from .request import PAGE_ROWS, PageRequest, address

_INBOX_TABS = ("flagged", "documents", "conflicts", "promotions", "proposals", "rules")
_QUEUE_ROWS = 20
_PAST_THE_END = 10**9
"""An offset at which a listing gives only its total, and computes no diff."""
_SOURCE_LINES = 500
_RESULTS = 10
_RESULT_TOKENS = 6_000
_NOTES_FOUND = 5
_SITES_DRAWN = 40
_SYMBOL_TABS = ("source", "callers", "callees", "graph", "impact", "history")
_FILTERS = ("containing", "state", "kind", "namespace", "author", "tag", "task_state")
_RELATIONS_DRAWN = 40
_TIES_DRAWN = 40
_TASKS_IN_A_COLUMN = 20
_BRANCHES_SHOWN = 20
_STALE_STATES = (State.CHANGED, State.GONE, State.UNSURE)
_PERIODS = (7, 30, 90)
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


class Page(NamedTuple):
    """A template, and the values to fill it with."""

    template: str
    values: dict[str, Any]


View = Callable[[PageRequest], Page]
VIEWS: dict[str, View] = {}


def view(path: str) -> Callable[[View], View]:
    """Register a view for `path`, in which a final `*` stands for any one segment."""
    return lambda function: VIEWS.setdefault(path, function)


def page(template: str, /, **values: Any) -> Page:
    return Page(f"{template}.html", values)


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


def symbol_address(where: Mapping[str, str], symbol: Any, tab: str = "") -> str:
    """Return the address of a symbol's page. It goes by name, so that it lasts; the line tells overloads apart."""
    whole_file = symbol.kind is SymbolKind.FILE or not symbol.qualified
    name, line = ("", 0) if whole_file else (symbol.qualified, symbol.line)
    return address("/code/symbol", **where, path=symbol.path, name=name, line=line, tab=tab)


@view("/code")
def search(request: PageRequest) -> Page:
    repositories = [row for row in request.call("list_repositories").repositories if row.branches]
    if repositories and not request["repo"]:
        request.query["repo"] = repositories[0].name
    query, offset = request["q"].strip(), request.number("offset")
    code, notes = None, []
    if query and repositories:
        code = request.call_on_code("search", query=query, limit=_RESULTS, offset=offset, tokens=_RESULT_TOKENS)
    if query and not offset:
        recalled = request.call_on_code("recall", query=query, limit=_NOTES_FOUND).results
        notes = [result for result in recalled if not result.weak]
    if not query:
        notes = request.call_on_code("note_list", limit=_RESULTS).notes
    return page("search", repositories=repositories, code=code, notes=notes, size=_RESULTS)


@view("/code/symbol")
def symbol(request: PageRequest) -> Page:
    tab = request["tab"] or "source"
    if tab not in _SYMBOL_TABS:
        raise NotFound("A symbol's page has no such tab.")
    lines = {"limit": _SOURCE_LINES, "offset": request.number("offset")} if tab == "source" else {"limit": 1}
    spelling = ":".join(request.given("path", "name").values())
    try:
        shown = request.call_on_code("show", symbol=spelling, **lines)
    except Ambiguous:
        if not request["line"]:
            raise
        spelling = f"{request['path']}:{request.number('line')}"
        shown = request.call_on_code("show", symbol=spelling, **lines)
    found: Any = None
    if tab == "source":
        found = _annotations(request, shown)
    elif tab == "graph":
        found = _call_graph(request, spelling, shown.symbol)
    elif tab == "history":
        found = request.call_on_code("history", symbol=spelling, limit=request.number("limit", 20))
    else:
        found = request.call_on_code(tab, symbol=spelling, **request.paging)
    repositories = [row for row in request.call("list_repositories").repositories if row.name == request["repo"]]
    values = {"shown": shown, "spelling": spelling, "tab": tab, "tabs": _SYMBOL_TABS, "found": found}
    return page("symbol", **values, repositories=repositories, size=_SOURCE_LINES)


def _annotations(request: PageRequest, shown: Any) -> dict[str, Any]:
    """Return the notes by the line that they start at, and the definitions by the line of their name."""
    first = shown.start_line + request.number("offset")
    outline = request.call_on_code("outline", path=shown.symbol.path, limit=0)
    notes: dict[int, dict[str, Any]] = {}
    for placed in outline.notes if shown.symbol.kind is SymbolKind.FILE else shown.notes:
        start = placed.note.on.rpartition(":")[2].partition("-")[0]
        line = int(start) if start.isascii() and start.isdigit() else placed.on.line
        line = max(line, shown.start_line) if placed.on.path == shown.symbol.path else shown.start_line
        notes.setdefault(line, {})[placed.note.id] = placed.note
    definitions = {symbol.line: symbol for symbol in outline.symbols if symbol.qualified != shown.symbol.qualified}
    return {"first": first, "notes": notes, "definitions": definitions}


def _call_graph(request: PageRequest, spelling: str, centre: Any) -> tuple[Drawing, bool]:
    """Return a drawing of the symbol's callers and callees, and whether any were left out."""

    def node(symbol: Any, repo: str = "") -> Node:
        where, place = ({"repo": repo}, f"{repo}: {symbol.path}") if repo else (request.where, symbol.path)
        return Node(symbol.qualified or symbol.name, place, symbol_address(where, symbol, "graph"))

    def links(sites: list[Any]) -> Iterator[Link]:
        """Yield a link for each call, directed away from the centre."""
        reached = {(0, centre.qualified): node(centre)}
        for site in sites:
            nearer = node(centre) if site.depth <= 1 else reached.get((site.depth - 1, site.previous))
            if site.symbol and nearer:
                farther = node(site.symbol, getattr(site, "repo", ""))
                reached.setdefault((site.depth, site.symbol.qualified), farther)
                yield Link(nearer, farther, site.source if site.certain else "guess")

    asked = {"symbol": spelling, "depth": request.number("depth", 1), "limit": _SITES_DRAWN}
    callers, callees = request.call_on_code("callers", **asked), request.call_on_code("callees", **asked)
    inwards = [Link(link.end, link.start, link.style) for link in links([*callers.callers, *callers.elsewhere])]
    outwards = links([*callees.callees, *callees.elsewhere])
    return draw(node(centre), [*inwards, *outwards]), bool(callers.next_offset or callees.next_offset)


@view("/memory")
def browse(request: PageRequest) -> Page:
    wanted = {**request.given(*_FILTERS), "retired": bool(request["retired"])}
    found = request.call_on_code("note_list", **wanted, **request.paging)
    return page("memory", found=found, filtered=request.given(*_FILTERS, "retired"), namespaces=_namespaces(request))


@view("/memory/recall")
def recall(request: PageRequest) -> Page:
    query, filters = request["q"].strip(), request.given("namespace", "kind", "as_of")
    found = request.call_on_code("recall", query=query, **filters) if query else None
    scores = [asdict(result.scores) for result in found.results] if found else []
    return page("recall", found=found, scores=scores, namespaces=_namespaces(request))


@view("/memory/files")
def files(request: PageRequest) -> Page:
    namespaces = _namespaces(request)
    namespace = request["namespace"] or next(iter(namespaces), "")
    if not namespace:
        return page("files", namespaces=namespaces, file=None)
    tree = request.call("file_list", namespace=namespace, **request.paging)
    folders = [(folder, list(group)) for folder, group in groupby(tree.files, lambda file: dirname(file.path))]
    file = request.call("file_read", namespace=namespace, path=request["path"] or tree.files[0].path)
    return page("files", namespaces=namespaces, namespace=namespace, folders=folders, total=tree.total, file=file)


@view("/memory/entities")
def entities(request: PageRequest) -> Page:
    listed = request.call("entity_list", **request.given("containing"), limit=PAGE_ROWS).entities
    name = request["name"] or (listed[0].name if listed else "")
    if not name:
        return page("entities", listed=listed, entity=None)
    entity = request.call_on_code("entity_show", name=name, limit=PAGE_ROWS)

    def node(label: str) -> Node:
        label = entity.name if label.casefold() == entity.name.casefold() else label
        return Node(label, "", request.link(name=label))

    links = [
        Link(node(relation.subject), node(relation.object), "guess" if relation.until else "fast", relation.predicate)
        for relation in entity.relations[:_RELATIONS_DRAWN]
    ]
    return page("entities", listed=listed, entity=entity, drawing=draw(node(entity.name), links, gap=120))


@view("/memory/transcripts")
def transcripts(request: PageRequest) -> Page:
    if not request["name"]:
        return page("transcripts", found=request.call("conversation_list", **request.paging))
    asked = {"id": request["name"], "namespace": request["namespace"], "offset": request.number("offset")}
    return page("transcript", found=request.call("get", **asked))


@view("/memory/tasks")
def tasks(request: PageRequest) -> Page:
    columns = {
        state: request.call("note_list", kind="task", task_state=state, limit=_TASKS_IN_A_COLUMN)
        for state in TaskState
        if state is not TaskState.DROPPED
    }
    return page("tasks", columns=columns, namespaces=_namespaces(request))


def _namespaces(request: PageRequest) -> list[str]:
    return [namespace.name for namespace in request.call("namespace_list").namespaces]


@view("/repositories")
def repositories(request: PageRequest) -> Page:
    listed = request.call("list_repositories").repositories
    tied = request.call("list_ties", all=True).ties
    shown = listed[request.number("offset") :][:PAGE_ROWS]
    return page("repositories", repositories=shown, total=len(listed), ties=tied, drawing=_drawing_of_ties(tied))


def _drawing_of_ties(tied: list[Any]) -> Drawing | None:
    """Return a drawing with an arrow from each user to its library, unless there are none or too many to read."""

    def node(name: str) -> Node:
        return Node(name, "", address("/repositories/show", repo=name))

    links = {
        (tie.user, tie.library): Link(node(tie.user), node(tie.library), "fast" if tie.certain else "guess")
        for tie in sorted(tied, key=lambda tie: tie.certain)
    }
    return draw(None, links.values()) if 0 < len(links) <= _TIES_DRAWN else None


@view("/repositories/show")
def repository(request: PageRequest) -> Page:
    listed = request.call("list_repositories").repositories
    if not (row := next((listing for listing in listed if listing.name == request["repo"]), None)):
        raise NotFound(f"There is no repository {request['repo']!r}.")
    names = sorted(filter(None, row.branches), key=lambda name: (name != row.default_branch, name))
    shown = names[request.number("branches") :][:_BRANCHES_SHOWN]
    branches = [request.call("status", repo=row.name, branch=name, committed=True) for name in shown]
    status = request.call_on_code("status", committed=True) if request["branch"] else next(iter(branches), None)
    problems = [*status.skipped, *status.problems] if status else []
    values = {"row": row, "branches": branches, "status": status, "problems": problems}
    values["tied"] = request.call_on_code("list_ties", committed=True) if row.branches else None
    return page("repository", **values, branch_count=len(names), size=_BRANCHES_SHOWN)


@view("/health")
def health(request: PageRequest) -> Page:
    if (period := request.number("days", 30)) not in _PERIODS:
        raise InvalidInput("The period must be 7, 30 or 90 days.")
    usage, today = request.call("usage", days=period), datetime.now(UTC).date()
    dates = [today - timedelta(back) for back in range(period, -1, -1)]
    by_date = {day.name: day for day in usage.days}

    def daily(field: str) -> list[float]:
        return [getattr(by_date.get(date.isoformat()), field, 0) for date in dates]

    labels = [f"{date:%b} {date.day}" for date in dates]
    outcomes = {"succeeded": daily("succeeded"), "failed": daily("failed")}
    outcomes["other"] = [runs - good - bad for runs, good, bad in zip(daily("runs"), *outcomes.values(), strict=True)]
    return page(
        "health",
        usage=usage,
        period=period,
        periods=_PERIODS,
        runs=request.call("list_runs", **request.paging),
        notes=request.call("note_list", limit=1).total,
        flagged=request.call("note_list", stale=True, limit=1).total,
        stale={state: request.call("note_list", state=state, limit=1).total for state in _STALE_STATES},
        outcomes=usage.days and bars("Runs on each day, by outcome", labels, outcomes, "{:g}".format),
        costs=usage.total.cost and bars("Cost on each day", labels, {"spent": daily("cost")}, dollars),
    )


@view("/sign-in")
def sign_in(request: PageRequest) -> Page:
    return page("sign_in", then=request["next"] if _OWN_ADDRESS.fullmatch(request["next"]) else "/")


@view("/join")
def join(request: PageRequest) -> Page:
    return page("join")


@view("/team")
def account(request: PageRequest) -> Page:
    return page("account", identity=request.call("whoami"))


@view("/team/people")
def people(request: PageRequest) -> Page:
    return page("people", found=request.call("user_list"))


@view("/team/tokens")
def tokens(request: PageRequest) -> Page:
    return page("tokens", tokens=request.call("token_list").tokens)


@view("/team/namespaces")
def namespaces(request: PageRequest) -> Page:
    return page("namespaces", namespaces=request.call("namespace_list").namespaces)


@view("/team/audit")
def audit(request: PageRequest) -> Page:
    wanted = {**request.given("who", "action"), "failed": bool(request["failed"]), "before": request.number("before")}
    return page("audit", entries=request.call("audit_log", **wanted, limit=PAGE_ROWS).entries)


@view("/team/models")
def models(request: PageRequest) -> Page:
    return page("models", providers=request.call("provider_list").providers)
