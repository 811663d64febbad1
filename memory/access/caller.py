"""Who is calling, and what they may reach."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from ...core.errors import Forbidden

PERSONAL = "user/"
_NAMES_SHOWN = 5


class Role(StrEnum):
    """Each may do all that those before it may."""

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
    """A set of names. A pattern that ends in `*` stands for every name that starts with the rest of it.

    That leaves out the personal namespaces, `user/NAME` and those below it, unless the pattern starts `user/NAME/`.
    """

    patterns: frozenset[str] = frozenset()
    is_everything: bool = False
    """An admin's, which has the personal namespaces too."""

    @classmethod
    def of(cls, patterns: Iterable[str]) -> NameSet:
        return cls(frozenset(patterns))

    def __contains__(self, name: str) -> bool:
        """A pattern is contained if every name that it stands for is."""
        if self.is_everything or name in self.patterns:
            return True
        is_personal = name.startswith(PERSONAL) and not (name.endswith("*") and not _names_a_person(name))
        return any(
            one[-1] == "*" and name.startswith(one[:-1]) and (_names_a_person(one) or not is_personal)
            for one in self.patterns
        )

    def __and__(self, other: NameSet) -> NameSet:
        if self.is_everything or other.is_everything:
            return other if self.is_everything else self
        return NameSet.of(one for one in self.patterns | other.patterns if one in self and one in other)

    def __or__(self, other: NameSet) -> NameSet:
        return NameSet(self.patterns | other.patterns, self.is_everything or other.is_everything)

    def condition(self, column: str, table: str) -> str:
        """SQL without parameters, true where `column` holds the id of a row of `table` whose name is in reach."""
        if self.is_everything:
            return "1"
        exact = ", ".join(_quoted(one) for one in self.patterns if one[-1] != "*")
        shared = f" AND instr(name, {_quoted(PERSONAL)}) != 1"
        starts = [
            f"instr(name, {_quoted(one[:-1])}) = 1{'' if _names_a_person(one) else shared}"
            for one in self.patterns
            if one[-1] == "*"
        ]
        return f"{column} IN (SELECT id FROM {table} WHERE {' OR '.join([f'name IN ({exact})', *starts])})"


EVERYTHING = NameSet(frozenset("*"), is_everything=True)


@dataclass(frozen=True)
class Caller:
    name: str
    """A user's or a token's. Empty for the owner of the home, whose writes are signed with git's user.name."""
    role: Role
    reads: NameSet = NameSet()
    """Namespaces, with those that it writes."""
    writes: NameSet = NameSet()
    repositories: NameSet = NameSet()
    account: int | None = None
    """Its row in `accounts`."""
    is_token: bool = False
    address: str = field(default="", compare=False)
    """Where the request came from. Empty for the home's socket."""

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    def is_at_least(self, role: Role) -> bool:
        return self.role.rank >= role.rank

    def require(self, role: Role, action: str) -> None:
        """`action` is the subject of a sentence, such as "Naming a path on the server"."""
        if not self.is_at_least(role):
            raise Forbidden(f"{action} takes the role {role}, and {self.name} is a {self.role}.")

    def require_write(self, namespace: str) -> None:
        """Says the same whether or not the namespace exists."""
        if namespace not in self.writes:
            others = ", ".join(sorted(self.writes.patterns)[:_NAMES_SHOWN])
            hint = f"Choose one with --namespace: {others}." if others else "An admin can grant that."
            raise Forbidden(f"{self.name} may not write to the namespace {namespace!r}.", hint)

    def readable(self, column: str) -> str:
        """An SQL condition without parameters: `column` is the id of a namespace that the caller may read."""
        return self.reads.condition(column, "namespaces")

    def writable(self, column: str) -> str:
        return self.writes.condition(column, "namespaces")

    def readable_repository(self, column: str) -> str:
        return self.repositories.condition(column, "repositories")


OWNER = Caller("", Role.ADMIN, EVERYTHING, EVERYTHING, EVERYTHING)
"""Whoever can open the home's socket, and every background job."""
NOBODY = Caller("anonymous", Role.VIEWER)
"""One who has not signed in."""


def _names_a_person(pattern: str) -> bool:
    return pattern.startswith(PERSONAL) and "/" in pattern.removeprefix(PERSONAL)


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
