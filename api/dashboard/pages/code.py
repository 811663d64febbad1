"""The pages of code: search, files and symbols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ....core.code import SymbolKind
from ....core.errors import Ambiguous, NotFound
from ..drawing import Drawing, Link, Node, draw
from ..request import PageRequest, address
from .registry import Page, page, view

_SOURCE_LINES = 500
_RESULTS = 10
_RESULT_TOKENS = 6_000
_NOTES_FOUND = 5
_SITES_DRAWN = 40
_SYMBOL_TABS = ("source", "callers", "callees", "graph", "impact", "history")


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
