"""One request for a page: its query, and the way from it to the operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import msgspec

from ...core.errors import InvalidInput
from ...memory.access.caller import Role
from ...memory.repositories import repositories
from ...service.context import RequestContext
from ...service.requests import Where
from ..operations.dispatch import dispatch

PAGE_ROWS = 50
_NUMBER_DIGITS = 9


class Page(NamedTuple):
    template: str
    values: dict[str, Any]


View = Callable[["Visit"], Page]
VIEWS: dict[str, View] = {}


def view(path: str) -> Callable[[View], View]:
    return lambda function: VIEWS.setdefault(path, function)


def page(template: str, /, **values: Any) -> Page:
    return Page(f"{template}.html", values)


def address(path: str, /, **query: Any) -> str:
    """Empty values are left out."""
    encoded = urlencode({name: value for name, value in query.items() if value}, safe="/:")
    return f"{path}?{encoded}" if encoded else path


class Visit:
    def __init__(self, context: RequestContext, path: str, query: Mapping[str, str], origin: str) -> None:
        self._context = context
        self.path = path
        self.query = dict(query)
        self.origin = context.settings.public_url.rstrip("/") or origin
        self.caller = context.caller

    def __getitem__(self, name: str) -> str:
        return self.query.get(name, "")

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Empty fields are left out."""
        given = {name: value for name, value in fields.items() if value not in ("", None)}
        return dispatch(self._context, operation, msgspec.json.encode(given))

    def ask(self, operation: str, /, **fields: Any) -> Any:
        """Like `call`, about the code that the address selects."""
        return self.call(operation, **self.where | fields)

    def commits(self) -> dict[str, str]:
        """Return the commit at which each repository's code is shown. Ask before the code, which may only be newer."""
        database = self._context.database
        shown = {
            one.name: commit
            for one in repositories.every(database)
            if (commit := repositories.branch_commit(database, one, one.default_branch))
        }
        if self["repo"] and (self["branch"] or self["at"]):
            shown[self["repo"]] = self._context.resolve(
                Where(repo=self["repo"], branch=self["branch"], at=self["at"])
            ).head
        return shown

    def given(self, *names: str) -> dict[str, str]:
        return {name: self[name] for name in names if self[name]}

    def number(self, name: str, default: int = 0) -> int:
        text = self[name]
        if text and not (text.isascii() and text.isdigit() and len(text) <= _NUMBER_DIGITS):
            raise InvalidInput(f"In this address, {name} must be a whole number.")
        return int(text or default)

    def link(self, **changes: Any) -> str:
        """This address, with some of its query changed."""
        return address(self.path, **self.query | changes)

    def may(self, role: str) -> bool:
        """For leaving out what would be refused. The operations decide."""
        return self.caller.is_at_least(Role(role))

    @property
    def where(self) -> dict[str, str]:
        return self.given("repo", "branch", "at") if self["repo"] else {}

    @property
    def paging(self) -> dict[str, int]:
        return {"limit": PAGE_ROWS, "offset": self.number("offset")}
