"""The pages of code: search, folders, files and symbols."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ....core import limits
from ....core.code import CALLABLE_KINDS, TITLED_KINDS, TYPE_KINDS, SymbolKind
from ....core.errors import Ambiguous, InvalidInput, NotFound
from ....graph.queries.folders import is_folder
from ....graph.queries.symbols import SkippedFile
from ...advice import for_browser
from ..call_graph import CallGraph, call_graph
from ..drawing import Node
from ..request import PAGE_ROWS, PageRequest, address
from .registry import Page, page, view

_SOURCE_LINES = 500
_FOLDER_ROWS = 200
_RESULTS = 10
_RESULT_TOKENS = 6_000
_NOTES_FOUND = 5
_CALLS_FOR_GRAPH = 1_000
# A caveat may end by naming the operation or the field that tells more.
_ADVICE = re.compile(r"[;.] `.*")
_TABS = ("source", "callers", "callees", "references", "implementations", "graph", "impact", "history")


def symbol_address(where: Mapping[str, str], symbol: Any, tab: str = "") -> str:
    """Return the address of a symbol's page. It goes by name, so that it lasts; the line tells overloads apart."""
    whole_file = symbol.kind is SymbolKind.FILE or not symbol.qualified
    name, line = ("", 0) if whole_file else (symbol.qualified, symbol.line)
    return address("/code/symbol", **where, path=symbol.path, name=name, line=line, tab=tab)


def line_address(where: Mapping[str, str], path: str, line: int) -> str:
    """Return the address of a line, on the page of its file that holds it."""
    offset = max(line - 1, 0) // _SOURCE_LINES * _SOURCE_LINES
    return f"{address('/code/symbol', **where, path=path, offset=offset)}#L{line}"


@view("/code")
def search(request: PageRequest) -> Page:
    repositories = [row for row in request.call("list_repositories").repositories if row.branches]
    if repositories and not request["repo"]:
        request.query["repo"] = repositories[0].name
    query = request["q"].strip()
    found: dict[str, Any] = {"folder": None, "code": None, "lines": None, "notes": [], "size": _FOLDER_ROWS}
    if not query:
        found["folder"] = _folder(request, "") if repositories else None
        found["notes"] = request.call_on_code("note_list", limit=_RESULTS).notes
    elif len(query) <= limits.QUERY_CHARS:
        found |= _search_code(request, query) if repositories else {}
        if not (request.number("offset") or found["lines"]):
            recalled = request.call_on_code("recall", query=query, limit=_NOTES_FOUND).results
            found["notes"] = [result for result in recalled if not result.weak]
    return page("search", **found, repositories=repositories, longest=limits.QUERY_CHARS, line_address=line_address)


def _search_code(request: PageRequest, query: str) -> dict[str, Any]:
    """Search by words, or for the very text if it holds none."""
    paging = {"limit": _RESULTS, "offset": request.number("offset")}
    try:
        return {"code": request.call_on_code("search", query=query, tokens=_RESULT_TOKENS, **paging), "size": _RESULTS}
    except InvalidInput:
        lines = request.call_on_code("grep", pattern=query, fixed_strings=True, **request.paging)
        return {"lines": lines, "size": PAGE_ROWS}


@view("/code/tree")
def tree(request: PageRequest) -> Page:
    _require_repository(request)
    try:
        folder = _folder(request, request["path"])
    except NotFound:
        return _absent(request, "folder")
    if not is_folder(folder.path):
        return _absent(request, "folder")
    return _page("tree", request, folder=folder, size=_FOLDER_ROWS)


def _folder(request: PageRequest, path: str) -> Any:
    offset = request.number("offset")
    return request.call_on_code("outline", path=f"./{path}", limit=_FOLDER_ROWS, offset=offset)


@view("/code/symbol")
def symbol(request: PageRequest) -> Page:
    if request["tab"] not in ("", *_TABS):
        raise NotFound("A symbol's page has no such tab.")
    _require_repository(request)
    namesakes = None
    try:
        namesakes = _namesakes(request)
        if (spelling := _spelling(request, namesakes)) is None:
            return _absent(request, "symbol", namesakes=namesakes)
        offset = request.number("offset") if request["tab"] in ("", "source") else 0
        shown = request.call_on_code("show", symbol=spelling, limit=_SOURCE_LINES, offset=offset)
        if shown.basis.repo != request["repo"]:  # A library has it.
            request.query |= {"repo": shown.basis.repo, "branch": "", "at": shown.basis.commit}
        outline = request.call_on_code("outline", path=shown.symbol.path, limit=0)
    except SkippedFile as error:
        return _skipped(request, error)
    except Ambiguous:
        if not namesakes:
            raise
        return _absent(request, "ambiguous", namesakes=namesakes)
    except NotFound:
        return _absent(request, "symbol" if request["name"] and namesakes is not None else "file")
    tabs = [tab for tab in _TABS if _applies(request, tab, spelling, shown)]
    if request["tab"] not in ("", *tabs):  # It applied on the branch that the reader comes from.
        request.query |= {"tab": "", "offset": str(offset)}
    tab = request["tab"] or "source"
    values = {"shown": shown, "spelling": spelling, "tab": tab, "tabs": tabs, "identity": _identity(shown, outline)}
    found = _tab(request, tab, spelling, shown, outline)
    caveats = [for_browser(_ADVICE.sub(".", caveat)) for caveat in getattr(found, "caveats", ())]
    return _page("symbol", request, **values, found=found, caveats=caveats, size=_SOURCE_LINES)


def _require_repository(request: PageRequest) -> None:
    if not request["repo"]:
        raise InvalidInput("This address names no repository.")


def _page(template: str, request: PageRequest, /, **values: Any) -> Page:
    repositories = [row for row in request.call("list_repositories").repositories if row.name == request["repo"]]
    return page(template, **values, repositories=repositories, line_address=line_address)


def _absent(request: PageRequest, why: str, **details: Any) -> Page:
    """Return the page for code that cannot be shown, from which another branch can still be chosen."""
    # Either raises if it is the branch or the repository that is missing.
    known = request.commits(request.call("list_repositories").repositories)
    commit = known.get(request["repo"]) or _folder(request, "").basis.commit
    shown = _page("absent", request, commit=commit, why=why, **{"namesakes": [], "notes": [], "text": None} | details)
    return shown._replace(status={"skipped": 200, "ambiguous": 409}.get(why, 404))


def _skipped(request: PageRequest, error: SkippedFile) -> Page:
    """Return the page of a file that is not indexed: why, its notes, and its text if only parsing it failed."""
    path, notes, text = f"./{request['path']}", [], None
    with suppress(NotFound):  # A submodule that cannot be read has neither.
        notes = request.call_on_code("note_list", on=path, limit=PAGE_ROWS).notes
        text = request.call_on_code("show", symbol=path, limit=_SOURCE_LINES, offset=request.number("offset"))
    problem = error.message.partition("not indexed: ")[2]
    return _absent(request, "skipped", problem=problem, notes=notes, text=text, size=_SOURCE_LINES)


def _namesakes(request: PageRequest) -> list[Any]:
    """Return the definitions that have the address's name in its file, in order."""
    if not (request["path"] and request["name"]):
        return []
    symbols = request.call_on_code("outline", path=request["path"], limit=0).symbols
    named = (symbol for symbol in symbols if symbol.qualified == request["name"])
    return sorted(named, key=lambda symbol: (symbol.line, symbol.end_line))


def _spelling(request: PageRequest, namesakes: Sequence[Any]) -> str | None:
    """Return how to ask for the address's symbol, or None if it comes from another commit and this one lacks it."""
    spelling = ":".join(request.given("path", "name").values())
    if spelling[:1].isspace() or (spelling and not request["name"] and "/" not in spelling):
        spelling = f"./{spelling}"  # Or the path would be stripped, or read as a symbol's name.
    signature, line = request["signature"], request.number("line")
    fitting = [
        number
        for number, symbol in enumerate(namesakes, 1)
        if signature in ("", symbol.signature) and line in (0, symbol.line)
    ]
    if len(fitting) == 1 < len(namesakes):
        return f"{spelling}#{fitting[0]}"
    # A name that was not overloaded may have changed its signature. An overload with another one is another method.
    overloads = request.number("overloads")
    is_missing = (overloads and not namesakes) or (overloads > 1 and not fitting)
    return None if is_missing else spelling


def _identity(shown: Any, outline: Any) -> dict[str, Any]:
    """Return the query that finds the shown symbol at another commit, where its line means nothing."""
    symbol = shown.symbol
    if symbol.kind is SymbolKind.FILE:
        return {"path": symbol.path}
    own_forms = {(form.path, form.line) for form in shown.also_at}
    named = (other for other in outline.symbols if other.qualified == symbol.qualified)
    overloads = max(sum((other.path, other.line) not in own_forms for other in named), 1)
    return {"path": symbol.path, "name": symbol.qualified, "signature": shown.signature, "overloads": overloads}


def _applies(request: PageRequest, tab: str, spelling: str, shown: Any) -> bool:
    """Return whether a tab can say anything about the symbol. Where its kind leaves that open, look."""
    kind = shown.symbol.kind
    if tab in ("source", "history"):
        return True
    if not shown.language:
        return False
    if kind is SymbolKind.FILE:
        return tab in ("callees", "references", "impact")
    if kind in TITLED_KINDS:
        return tab in ("callees", "graph")
    if tab in ("references", "impact") or (tab != "implementations" and kind in CALLABLE_KINDS | TYPE_KINDS):
        return True
    operations = ("callers", "callees") if tab == "graph" else (tab,)
    return any(request.call_on_code(operation, symbol=spelling, limit=1).longest() for operation in operations)


def _tab(request: PageRequest, tab: str, spelling: str, shown: Any, outline: Any) -> Any:
    """Return what a tab shows."""
    if tab == "source":
        return _annotations(shown, outline, shown.start_line + request.number("offset"))
    if tab == "graph":
        return _call_graph(request, spelling, shown.symbol)
    if tab == "history":
        return request.call_on_code("history", symbol=spelling, limit=request.number("limit", 20))
    return request.call_on_code(tab, symbol=spelling, **request.paging)


def _annotations(shown: Any, outline: Any, first: int) -> dict[str, Any]:
    """Return the notes by the line that they start at, and the definitions by the line of their name."""
    notes: dict[int, dict[str, Any]] = {}
    for placed in outline.notes if shown.symbol.kind is SymbolKind.FILE else shown.notes:
        line = max(placed.note.line, shown.start_line) if placed.on.path == shown.symbol.path else shown.start_line
        notes.setdefault(line, {})[placed.note.id] = placed.note
    definitions = {symbol.line: symbol for symbol in outline.symbols if symbol.qualified != shown.symbol.qualified}
    return {"first": first, "notes": notes, "definitions": definitions}


def _call_graph(request: PageRequest, spelling: str, centre: Any) -> CallGraph:
    choices = request.given("tests", "guesses")

    def node(symbol: Any, repo: str = "") -> Node:
        where, place = ({"repo": repo}, f"{repo}: {symbol.path}") if repo else (request.where, symbol.path)
        return Node(symbol.qualified or symbol.name, place, symbol_address(where | choices, symbol, "graph"))

    asked = {"symbol": spelling, "depth": request.number("depth", 1), "limit": _CALLS_FOR_GRAPH}
    callers, callees = request.call_on_code("callers", **asked), request.call_on_code("callees", **asked)
    return call_graph(centre, callers, callees, node, hidden={"tests", "guesses"} - choices.keys())
