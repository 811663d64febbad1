"""Callers, their roles, and the namespaces and repositories that they may use."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from ...core.errors import Forbidden

PERSONAL = "user/"
_NAMES_SHOWN = 5


class Role(StrEnum):
    """A caller's role. Each may do all that the roles before it may."""

    VIEWER = "viewer"
    MEMBER = "member"
    MAINTAINER = "maintainer"
    ADMIN = "admin"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {role: rank for rank, role in enumerate(Role)}


@dataclass(frozen=True)
class NameSet:
    """A set of names, given by patterns. One that ends in `*` stands for every name that starts with the rest of it.

    That leaves out the personal namespaces, `user/NAME` and those below it, unless the pattern starts `user/NAME/`.
    """

    patterns: frozenset[str] = frozenset()
    is_everything: bool = False
    """Whether it is an admin's set, which includes the personal namespaces."""

    @classmethod
    def of(cls, patterns: Iterable[str]) -> NameSet:
        return cls(frozenset(patterns))

    def __contains__(self, name: str) -> bool:
        """Return whether the set has a name or, for a pattern, every name that the pattern stands for."""
        if self.is_everything or name in self.patterns:
            return True
        is_personal = name.startswith(PERSONAL) and not (name.endswith("*") and not _names_a_person(name))
        return any(
            pattern[-1] == "*" and name.startswith(pattern[:-1]) and (_names_a_person(pattern) or not is_personal)
            for pattern in self.patterns
        )

    def __and__(self, other: NameSet) -> NameSet:
        if self.is_everything or other.is_everything:
            return other if self.is_everything else self
        return NameSet.of(name for name in self.patterns | other.patterns if name in self and name in other)

    def __or__(self, other: NameSet) -> NameSet:
        return NameSet(self.patterns | other.patterns, self.is_everything or other.is_everything)

    def condition(self, column: str, table: str) -> str:
        """Return an SQL condition: `column` is the id of a row of `table` whose name is in the set."""
        if self.is_everything:
            return "1"
        exact = ", ".join(_quoted(pattern) for pattern in self.patterns if pattern[-1] != "*")
        shared = f" AND instr(name, {_quoted(PERSONAL)}) != 1"
        starts = [
            f"instr(name, {_quoted(pattern[:-1])}) = 1{'' if _names_a_person(pattern) else shared}"
            for pattern in self.patterns
            if pattern[-1] == "*"
        ]
        return f"{column} IN (SELECT id FROM {table} WHERE {' OR '.join([f'name IN ({exact})', *starts])})"


EVERYTHING = NameSet(frozenset("*"), is_everything=True)


@dataclass(frozen=True)
class Caller:
    name: str
    """The name of a user or a token. It is empty for the home's owner, whose writes are signed with git's user.name."""
    role: Role
    reads: NameSet = NameSet()
    """The namespaces that it may read, including those that it may write."""
    writes: NameSet = NameSet()
    repositories: NameSet = NameSet()
    account: int | None = None
    """The id of its row in `accounts`."""
    is_token: bool = False
    address: str = field(default="", compare=False)
    """The address that the request came from. It is empty for the home's socket."""

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    def is_at_least(self, role: Role) -> bool:
        return self.role.rank >= role.rank

    def require(self, role: Role, action: str) -> None:
        """Raise unless the caller has the role. `action` is a sentence's subject, such as "Naming a path"."""
        if not self.is_at_least(role):
            raise Forbidden(f"{action} takes the role {role}, and {self.name} is a {self.role}.")

    def require_write(self, namespace: str) -> None:
        """Raise unless the caller may write to the namespace. The error does not reveal whether it exists."""
        if namespace not in self.writes:
            others = ", ".join(sorted(self.writes.patterns)[:_NAMES_SHOWN])
            hint = f"Choose one with --namespace: {others}." if others else "An admin can grant that."
            in_browser = f"You may write to: {others}." if others else ""
            raise Forbidden(f"{self.name} may not write to the namespace {namespace!r}.", hint, browser_hint=in_browser)

    def readable(self, column: str) -> str:
        """Return an SQL condition: `column` is the id of a namespace that the caller may read."""
        return self.reads.condition(column, "namespaces")

    def writable(self, column: str) -> str:
        return self.writes.condition(column, "namespaces")

    def readable_repository(self, column: str) -> str:
        return self.repositories.condition(column, "repositories")


OWNER = Caller("", Role.ADMIN, EVERYTHING, EVERYTHING, EVERYTHING)
"""The caller for anyone who can open the home's socket, and for every background job."""
NOBODY = Caller("anonymous", Role.VIEWER)
"""The caller for someone who has not signed in."""


def _names_a_person(pattern: str) -> bool:
    return pattern.startswith(PERSONAL) and "/" in pattern.removeprefix(PERSONAL)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
