"""Namespaces, and how each takes notes. Grants say who may write at all; a mode narrows that."""

from __future__ import annotations

import re
import time
from enum import StrEnum

from msgspec import Struct

from ...core import limits
from ...core.errors import Forbidden, InvalidInput
from ..access.caller import Role
from ..db.database import Database
from ..repositories.repositories import Repository

DEFAULT = "default"
"""For notes written outside any repository."""

_NAME = re.compile(r"\w[\w.:/@+-]*")


class Mode(StrEnum):
    """Each is stricter than those before it."""

    OPEN = "open"
    APPROVAL = "approval"
    CLOSED = "closed"


class Namespace(Struct, frozen=True):
    name: str
    mode: Mode
    notes: int
    writable: bool


def default_for(database: Database, repository: Repository | None) -> str:
    """A repository is recognised, and named, by its git remote, so all its clones agree."""
    if repository is None:
        return DEFAULT
    with database.read() as connection:
        row = connection.execute(
            "SELECT name FROM default_namespaces WHERE repository = ?", (repository.id,)
        ).fetchone()
    return row[0] if row else repository.name


def set_default(database: Database, repository: Repository, name: str) -> None:
    database.caller.require_write(name)
    with database.write() as connection:
        ensure(database, name)
        connection.execute("REPLACE INTO default_namespaces VALUES (?, ?)", (repository.id, name))


def ensure(database: Database, name: str) -> int:
    with database.write() as connection:
        if row := connection.execute("SELECT id FROM namespaces WHERE name = ?", (name,)).fetchone():
            return row[0]
        query = "INSERT INTO namespaces (name, created_at) VALUES (?, ?) RETURNING id"
        return connection.execute(query, (checked_name(name), time.time())).fetchall()[0][0]


def checked_name(name: str) -> str:
    if len(name) > limits.NAME_CHARS or not _NAME.fullmatch(name):
        hint = (
            f"Use up to {limits.NAME_CHARS} letters, digits and any of . : / @ + - _, starting with a letter or digit."
        )
        raise InvalidInput(f"{name[: limits.NAME_CHARS]!r} cannot be the name of a namespace.", hint)
    return name


def mode_of(database: Database, name: str) -> Mode:
    """One that the caller cannot read looks like one that does not exist yet."""
    with database.read() as connection:
        row = connection.execute("SELECT mode FROM namespaces WHERE name = ?", (name,)).fetchone()
    return Mode(row[0]) if row and name in database.caller.reads else Mode.OPEN


def set_mode(database: Database, name: str, mode: Mode) -> None:
    database.caller.require_write(name)
    with database.write() as connection:
        connection.execute("UPDATE namespaces SET mode = ? WHERE id = ?", (mode, ensure(database, name)))


def refusal(database: Database, name: str) -> str:
    """Why its mode keeps the caller from writing there, or empty. Raises if the caller lacks the grant."""
    database.caller.require_write(name)
    mode = Mode.OPEN if database.caller.is_at_least(Role.MAINTAINER) else mode_of(database, name)
    if mode is Mode.APPROVAL:
        return f"{name} takes notes by approval: save it in another namespace, then promote it"
    return f"{name} is closed to all but its maintainers" if mode is Mode.CLOSED else ""


def require_changeable(database: Database, name: str) -> None:
    if refusal(database, name):
        raise Forbidden(f"Only a maintainer may change the notes of {name}, whose mode is {mode_of(database, name)}.")
