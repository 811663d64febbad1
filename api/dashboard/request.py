"""A request for a page, as views and templates use it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec

from ...core.errors import InvalidInput
from ...memory.access.caller import PERSONAL
from ...memory.notes import notes
from ...memory.notes.namespaces import is_unused
from ...memory.repositories import repositories
from ...memory.transcripts import private_namespace
from ...service.context import RequestContext
from ...service.requests import Where
from ..operations.dispatch import dispatch
from ..operations.table import ROLE_FOR, operations

PAGE_ROWS = 50
_NUMBER_DIGITS = 9


def address(path: str, /, **query: Any) -> str:
    """Return `path` with a query, from which empty values are left out."""
    encoded = urlencode({name: value for name, value in query.items() if value}, safe="/:")
    return f"{path}?{encoded}" if encoded else path


class PageRequest:
    """A page's path, query and caller. `request[name]` is a query parameter, or empty."""

    def __init__(self, context: RequestContext, path: str, query: Mapping[str, str], origin: str) -> None:
        self._context = context
        self.path = path
        self.query = dict(query)
        self.origin = context.settings.public_url.rstrip("/") or origin
        self.caller = context.caller

    def __getitem__(self, name: str) -> str:
        return self.query.get(name, "")

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Run an operation as the caller, leaving out empty fields."""
        given = {name: value for name, value in fields.items() if value not in ("", None)}
        return dispatch(self._context, operation, msgspec.json.encode(given))

    def call_on_code(self, operation: str, /, **fields: Any) -> Any:
        """Run an operation on the code that the address selects."""
        return self.call(operation, **self.where | fields)

    def commits(self, rows: Iterable[Any]) -> dict[str, str]:
        """Return the commit at which each listed repository is shown. Ask before the code, which can only be newer."""
        shown = {row.name: commit for row in rows if (commit := row.branches.get(row.default_branch))}
        if self["repo"] and (self["branch"] or self["at"]):
            where = Where(repo=self["repo"], branch=self["branch"], at=self["at"])
            shown[self["repo"]] = self._context.resolve(where).head
        return shown

    def given(self, *names: str) -> dict[str, str]:
        """Return those of the named query parameters that are not empty."""
        return {name: self[name] for name in names if self[name]}

    def number(self, name: str, default: int = 0) -> int:
        text = self[name]
        if text and not (text.isascii() and text.isdigit() and len(text) <= _NUMBER_DIGITS):
            raise InvalidInput(f"In this address, {name} must be a whole number.")
        return int(text or default)

    def link(self, **changes: Any) -> str:
        """Return this page's address, with some of its query changed."""
        return address(self.path, **self.query | changes)

    def can(self, operation: str, namespace: str = "") -> bool:
        """Return whether the caller may run `operation`, and change the notes of `namespace` if one is given.

        This only hides controls; the operations enforce rights.
        """
        if not self.caller.is_at_least(ROLE_FOR[operations()[operation].permission]):
            return False
        if not namespace:
            return True
        return namespace in self.caller.writes and not notes.write_refusal(self._context.database, namespace)

    def can_remove(self, namespace: str) -> bool:
        """Return whether the caller may remove a namespace, and nothing in it stands in the way."""
        return self.can("namespace_set", namespace) and is_unused(self._context.database, namespace)

    def writable_namespaces(self) -> list[str]:
        """Return the namespaces in which the caller may add a note: the default first, and personal ones last."""
        database = self._context.database
        default = notes.default_namespace(database, repositories.with_name(database, self["repo"]))
        granted = (name for name in self.caller.writes.patterns if "*" not in name)
        names = {default, *granted, *notes.namespace_names(database)} - {self.own_transcripts}
        allowed = (name for name in names if self.can("note_add", name))
        return sorted(allowed, key=lambda name: (name != default, name.startswith(PERSONAL), name))

    @property
    def own_transcripts(self) -> str:
        """The namespace that holds the caller's conversations."""
        return private_namespace(self._context.database)

    @property
    def where(self) -> dict[str, str]:
        return self.given("repo", "branch", "at") if self["repo"] else {}

    @property
    def paging(self) -> dict[str, int]:
        return {"limit": PAGE_ROWS, "offset": self.number("offset")}
