"""Searching code and notes, and the page of one symbol or file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.code import SymbolKind
from ...core.errors import Ambiguous, NotFound
from .drawing import Drawing, Link, Node, draw
from .visit import Page, Visit, address, page, view

SOURCE_LINES = 500
_RESULTS = 10
_RESULT_TOKENS = 6_000
_NOTES_FOUND = 5
_SITES_DRAWN = 40
_TABS = ("source", "callers", "callees", "graph", "impact", "history")


def symbol_address(where: Mapping[str, str], symbol: Any, tab: str = "") -> str:
    """By name, so that it lasts and holds on other branches. The line tells overloads apart."""
    whole_file = symbol.kind is SymbolKind.FILE or not symbol.qualified
    name, line = ("", 0) if whole_file else (symbol.qualified, symbol.line)
    return address("/code/symbol", **where, path=symbol.path, name=name, line=line, tab=tab)


@view("/code")
def search(visit: Visit) -> Page:
    repositories = [one for one in visit.call("list_repositories").repositories if one.branches]
    if repositories and not visit["repo"]:
        visit.query["repo"] = repositories[0].name
    query, offset = visit["q"].strip(), visit.number("offset")
    code, notes = None, []
    if query and repositories:
        code = visit.ask("search", query=query, limit=_RESULTS, offset=offset, tokens=_RESULT_TOKENS)
    if query and not offset:
        notes = [one for one in visit.ask("recall", query=query, limit=_NOTES_FOUND).results if not one.weak]
    if not query:
        notes = visit.ask("note_list", limit=_RESULTS).notes
    return page("search", repositories=repositories, code=code, notes=notes, size=_RESULTS)


@view("/code/symbol")
def symbol(visit: Visit) -> Page:
    tab = visit["tab"] or "source"
    if tab not in _TABS:
        raise NotFound("A symbol's page has no such tab.")
    lines = {"limit": SOURCE_LINES, "offset": visit.number("offset")} if tab == "source" else {"limit": 1}
    spelling = ":".join(visit.given("path", "name").values())
    try:
        shown = visit.ask("show", symbol=spelling, **lines)
    except Ambiguous:
        if not visit["line"]:
            raise
        spelling = f"{visit['path']}:{visit.number('line')}"
        shown = visit.ask("show", symbol=spelling, **lines)
    found: Any = None
    if tab == "source":
        found = _margin(visit, shown)
    elif tab == "graph":
        found = _call_graph(visit, spelling, shown.symbol)
    elif tab == "history":
        found = visit.ask("history", symbol=spelling, limit=visit.number("limit", 20))
    else:
        found = visit.ask(tab, symbol=spelling, **visit.paging)
    repositories = [one for one in visit.call("list_repositories").repositories if one.name == visit["repo"]]
    values = {"shown": shown, "spelling": spelling, "tab": tab, "tabs": _TABS, "found": found}
    return page("symbol", **values, repositories=repositories, size=SOURCE_LINES)


def _margin(visit: Visit, shown: Any) -> dict[str, Any]:
    """The notes by the line that they start at, and the definitions by the line of their name."""
    first = shown.start_line + visit.number("offset")
    outline = visit.ask("outline", path=shown.symbol.path, limit=0)
    notes: dict[int, dict[str, Any]] = {}
    for placed in outline.notes if shown.symbol.kind is SymbolKind.FILE else shown.notes:
        start = placed.note.on.rpartition(":")[2].partition("-")[0]
        line = int(start) if start.isascii() and start.isdigit() else placed.on.line
        line = max(line, shown.start_line) if placed.on.path == shown.symbol.path else shown.start_line
        notes.setdefault(line, {})[placed.note.id] = placed.note
    definitions = {one.line: one for one in outline.symbols if one.qualified != shown.symbol.qualified}
    return {"first": first, "notes": notes, "definitions": definitions}


def _call_graph(visit: Visit, spelling: str, centre: Any) -> tuple[Drawing, bool]:
    """With whether calls were left out."""

    def node(symbol: Any) -> Node:
        return Node(symbol.qualified or symbol.name, symbol.path, symbol_address(visit.where, symbol, "graph"))

    def links(sites: list[Any]) -> Iterator[Link]:
        """From the centre outwards."""
        reached = {(0, centre.qualified): node(centre)}
        for site in sites:
            nearer = node(centre) if site.depth <= 1 else reached.get((site.depth - 1, site.previous))
            if site.symbol and nearer:
                reached.setdefault((site.depth, site.symbol.qualified), node(site.symbol))
                yield Link(nearer, node(site.symbol), site.source if site.certain else "guess")

    asked = {"symbol": spelling, "depth": visit.number("depth", 1), "limit": _SITES_DRAWN}
    callers, callees = visit.ask("callers", **asked), visit.ask("callees", **asked)
    inwards = [Link(link.end, link.start, link.style) for link in links(callers.callers)]
    return draw(node(centre), [*inwards, *links(callees.callees)]), bool(callers.next_offset or callees.next_offset)
