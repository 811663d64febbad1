"""The pages of repositories."""

from __future__ import annotations

from typing import Any

from ....core.errors import NotFound
from ..drawing import Drawing, Link, Node, draw
from ..request import PAGE_ROWS, PageRequest, address
from .registry import Page, page, view

_TIES_DRAWN = 40
_BRANCHES_SHOWN = 20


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
    values["tied"] = request.call_on_code("list_ties", committed=True) if row.default_branch in row.branches else None
    return page("repository", **values, branch_count=len(names), size=_BRANCHES_SHOWN)
