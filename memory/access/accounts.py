"""Users and agents' tokens, their grants, and the rights that each has now."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from ...core import limits
from ...core.errors import Conflict, InvalidInput, LimitExceeded
from ..db.database import EACH, Database, grouped, listed
from .caller import EVERYTHING, NOBODY, OWNER, PERSONAL, Caller, NameSet, Role

EVERYONE = "everyone"
OWNER_NAME = "owner"
UNKNOWN_AUTHOR = "unknown"
EVERY_USER = 0
"""The account number under which the grants to all users are stored."""

_NAME = re.compile(r"\w[\w.@+-]*", re.ASCII)
_SELECT = "SELECT id, kind, name, role, maker, password IS NOT NULL, created_at, expires_at, ended_at FROM accounts"
_WITH_ITS_TOKENS = (
    "(WITH RECURSIVE made (id) AS (VALUES (:id) UNION SELECT accounts.id FROM accounts JOIN made ON maker = made.id)"
    " SELECT id FROM made)"
)
_GRANT_KINDS = ("read", "write", "repo")
_GRANT_PATTERN = re.compile(r"\*|\w[\w.:/@+-]*\*?")


class AccountKind(StrEnum):
    USER = "user"
    TOKEN = "token"


class Account(Struct, frozen=True):
    id: int
    kind: str
    name: str
    role: str
    maker: int | None
    has_password: bool
    created_at: float
    expires_at: float | None
    ended_at: float | None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


class Grants(NamedTuple):
    read: list[str]
    write: list[str]
    repos: list[str]


def add_user(database: Database, name: str, role: Role, *, revive: bool = False) -> Account:
    """Add a user. With `revive`, a removed user gets the same account back, without its grants or tokens."""
    with database.write() as connection:
        earlier = _where(database, "name = ? AND kind = 'user' AND ended_at", _checked(name))
        if not earlier:
            return _add(database, AccountKind.USER, name, role, None, None)
        if not revive:
            message = f"{earlier[0].name} was removed, and whoever gets that name gets their private notes."
            hint = "Give a new person another name. For the same person, ask to revive the account (--revive)."
            in_browser = "Give a new person another name. For the same person, tick “They were removed”."
            raise Conflict(message, hint, browser_hint=in_browser)
        connection.execute("UPDATE accounts SET ended_at = NULL, role = ? WHERE id = ?", (role, earlier[0].id))
        return get(database, earlier[0].id)


def add_token(database: Database, name: str, role: Role, maker: Caller, seconds: int) -> Account:
    """Add a token whose name starts with its maker's. With 0 `seconds` it never expires."""
    name = f"{maker.name}/{_checked(name)}" if maker.name else _checked(name)
    with database.write():
        if (old := find(database, name)) and old.has_expired:
            end(database, old.id)
        if len(_where(database, "maker IS ? AND kind = 'token' AND ended_at IS NULL", maker.account)) >= limits.TOKENS:
            raise LimitExceeded(f"One maker may have at most {limits.TOKENS:,} tokens.", "Revoke some.")
        return _add(database, AccountKind.TOKEN, name, role, maker.account, _expiry(seconds))


def get(database: Database, account: int) -> Account:
    return _where(database, "id = ?", account)[0]


def find(database: Database, name: str) -> Account | None:
    """Return the account with this name, unless it was removed or revoked."""
    return next(iter(_where(database, "name = ? AND ended_at IS NULL", name)), None)


def person_behind(database: Database, author: str) -> str:
    """Return the user who answers for `author`. It is empty for a removed user, or a token that no user made."""
    if not _where(database, "name = ?", author):
        return "" if author == UNKNOWN_AUTHOR else author
    user = find(database, author.partition("/")[0])
    return user.name if user and user.kind == AccountKind.USER else ""


def every(database: Database, kind: AccountKind) -> list[Account]:
    return _where(database, "kind = ? AND ended_at IS NULL ORDER BY name", kind)


def rights_stamp(database: Database) -> object:
    """Return a value that changes whenever anyone's role or repositories do."""
    holders = "SELECT group_concat(id || role) FROM accounts WHERE ended_at IS NULL AND coalesce(expires_at > ?, 1)"
    granted = "SELECT group_concat(account || ' ' || pattern) FROM grants WHERE kind = 'repo'"
    return tuple(database.row(f"SELECT ({holders}), ({granted})", time.time()))


def set_role(database: Database, account: int, role: Role) -> None:
    database.execute("UPDATE accounts SET role = ? WHERE id = ?", role, account)


def set_lifetime(database: Database, account: int, seconds: int) -> None:
    """Let a token expire so many seconds from now, or with 0 never."""
    database.execute("UPDATE accounts SET expires_at = ? WHERE id = ?", _expiry(seconds), account)


def end(database: Database, account: int) -> list[str]:
    """End an account and every token made from it, and return their names. What they wrote stays."""
    values = {"id": account, "now": time.time()}
    with database.write() as connection:
        connection.execute(f"DELETE FROM passes WHERE account IN {_WITH_ITS_TOKENS}", values)
        connection.execute(f"DELETE FROM grants WHERE account IN {_WITH_ITS_TOKENS}", values)
        ending = f"UPDATE accounts SET ended_at = :now, password = NULL WHERE id IN {_WITH_ITS_TOKENS}"
        return sorted(name for (name,) in connection.execute(f"{ending} AND ended_at IS NULL RETURNING name", values))


def caller_of(database: Database, account: int | None) -> Caller | None:
    """Return the account's rights, or None if it has ended or expired. A token never has more than its maker."""
    if account is None:
        return OWNER
    stored = get(database, account)
    maker = None if stored.ended_at or stored.has_expired else caller_of(database, stored.maker)
    if maker is None:
        return None
    role = min(Role(stored.role), maker.role, key=lambda role: role.rank)
    held = _own_rights(database, stored)
    return replace(
        held,
        role=role,
        reads=held.reads & maker.reads,
        writes=NameSet() if role is Role.VIEWER else held.writes & maker.writes,
        repositories=held.repositories & maker.repositories,
    )


def personal_namespaces(user: str) -> NameSet:
    return NameSet.of([f"{PERSONAL}{user}", f"{PERSONAL}{user}/*"])


def person_of(database: Database) -> str:
    """Return the name under which the caller has personal namespaces. A token has those of the user who made it."""
    name = database.caller.name
    return (person_behind(database, name) or name.replace("/", "-")) if name else OWNER_NAME


def without_others_personal(database: Database) -> Caller:
    """Return an admin who reads, of the personal namespaces, only their own and those shared with them."""
    user = find(database, person := person_of(database))
    shared = grants_of(database, [EVERY_USER, *([user.id] if user else [])])
    reads = NameSet.of(["*", *shared.read, *shared.write]) | personal_namespaces(person)
    return replace(database.caller, reads=reads)


def grant(database: Database, account: int, given: Grants) -> None:
    with database.write() as connection:
        connection.executemany("INSERT OR IGNORE INTO grants VALUES (?, ?, ?)", _grant_rows(account, given))
        if sum(map(len, grants_of(database, [account]))) > limits.GRANTS:
            hint = "A pattern such as team/* stands for many names."
            raise LimitExceeded(f"One user or token may have at most {limits.GRANTS} grants.", hint)


def revoke(database: Database, account: int, given: Grants) -> None:
    query = "DELETE FROM grants WHERE account = ? AND kind = ? AND pattern = ?"
    with database.write() as connection:
        for row in _grant_rows(account, given):
            # Silence here would let someone believe that a right was gone.
            if not connection.execute(query, row).rowcount:
                hint = "Name a grant just as it was given; `anchorline user list` and `token list` show them."
                raise InvalidInput(f"There is no grant `{row[1]} {row[2]}` to take away.", hint)


def grants_of(database: Database, accounts: Iterable[int]) -> Grants:
    query = f"SELECT DISTINCT kind, pattern FROM grants WHERE account IN {EACH} ORDER BY pattern"
    patterns = grouped(database.rows(query, listed(accounts)))
    return Grants(*(patterns[kind] for kind in _GRANT_KINDS))


def _own_rights(database: Database, account: Account) -> Caller:
    role, is_token = Role(account.role), account.kind == AccountKind.TOKEN
    if role is Role.ADMIN:
        return Caller(account.name, role, EVERYTHING, EVERYTHING, EVERYTHING, account.id, is_token)
    given = grants_of(database, [account.id] if is_token else [account.id, EVERY_USER])
    writes = NameSet.of(given.write) | (NameSet() if is_token else personal_namespaces(account.name))
    reads = NameSet.of(given.read) | writes
    return Caller(account.name, role, reads, writes, NameSet.of(given.repos), account.id, is_token)


def _add(
    database: Database, kind: AccountKind, name: str, role: Role, maker: int | None, expiry: float | None
) -> Account:
    if len(name) > limits.NAME_CHARS:
        raise LimitExceeded(f"A name, with its maker's, may have at most {limits.NAME_CHARS} characters.")
    with database.write() as connection:
        if taken := _where(database, "name = ? AND (ended_at IS NULL OR kind != ?)", name, kind):
            raise Conflict(f"The name {taken[0].name} belongs to a {taken[0].kind}.", "Choose another name.")
        query = "INSERT INTO accounts (kind, name, role, maker, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?)"
        return get(database, connection.execute(query, (kind, name, role, maker, time.time(), expiry)).lastrowid or 0)


def _expiry(seconds: int) -> float | None:
    return time.time() + seconds if seconds else None


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"{name!r} cannot be a name.", "Use ASCII letters, digits and any of . @ + - _.")
    if name.lower() in (EVERYONE, OWNER_NAME, NOBODY.name):
        raise InvalidInput(f"The name {name} is reserved.", "Choose another name.")
    return name


def _where(database: Database, condition: str, *values: object) -> list[Account]:
    return [Account(*row) for row in database.rows(f"{_SELECT} WHERE {condition}", *values)]


def _grant_rows(account: int, given: Grants) -> list[tuple[int, str, str]]:
    by_kind = zip(_GRANT_KINDS, given, strict=True)
    rows = [(account, kind, pattern) for kind, patterns in by_kind for pattern in sorted(set(patterns))]
    for _, _, pattern in rows:
        if not _GRANT_PATTERN.fullmatch(pattern):
            raise InvalidInput(f"{pattern!r} is neither a name nor the start of one followed by *.")
    return rows
