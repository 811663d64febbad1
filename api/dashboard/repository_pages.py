"""The repositories, and how far each is indexed."""

from __future__ import annotations

from ...core.errors import NotFound
from .visit import PAGE_ROWS, Page, Visit, page, view

_BRANCHES_SHOWN = 20


@view("/repositories")
def repositories(visit: Visit) -> Page:
    listed = visit.call("list_repositories").repositories
    return page("repositories", repositories=listed[visit.number("offset") :][:PAGE_ROWS], total=len(listed))


@view("/repositories/show")
def repository(visit: Visit) -> Page:
    listed = visit.call("list_repositories").repositories
    if not (row := next((one for one in listed if one.name == visit["repo"]), None)):
        raise NotFound(f"There is no repository {visit['repo']!r}.")
    names = sorted(filter(None, row.branches), key=lambda name: (name != row.default_branch, name))
    shown = names[visit.number("branches") :][:_BRANCHES_SHOWN]
    branches = [visit.call("status", repo=row.name, branch=name, committed=True) for name in shown]
    status = visit.ask("status", committed=True) if visit["branch"] else next(iter(branches), None)
    problems = [*status.skipped, *status.problems] if status else []
    values = {"row": row, "branches": branches, "status": status, "problems": problems}
    return page("repository", **values, branch_count=len(names), size=_BRANCHES_SHOWN)
