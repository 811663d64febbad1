"""Notes, their versions, and the record of who did what to them."""

from __future__ import annotations

import re
import secrets
import sqlite3
import time
from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum

from msgspec import Struct

from ..core import limits
from ..core.errors import Ambiguous, Conflict, InvalidInput, LimitExceeded, NotFound
from .database import Database
from .rows import EACH, listed

DEFAULT_NAMESPACE = "default"
"""For notes written outside any repository. Inside one, the default is the repository's name."""

# Crockford's base 32: no letter that looks like a digit.
_ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_ID_CHARS = 10
_SHORTEST_PREFIX = 4
_NAMESPACE = re.compile(r"\w[\w.:/@+-]*")
_SELECT = (
    "SELECT notes.id, public_id, namespaces.name, repository, key, kind, text, version, author, notes.created_at,"
    " updated_at, retired_at FROM notes JOIN namespaces ON namespaces.id = namespace"
)


class Kind(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"
    PROCEDURE = "procedure"
    RULE = "rule"


class Action(StrEnum):
    ADDED = "added"
    EDITED = "edited"
    CONFIRMED = "confirmed"
    MOVED = "moved"
    RETIRED = "retired"
    RESTORED = "restored"


class Actor(Struct, frozen=True):
    author: str
    client: str = ""
    """The program that the author used."""
    source: str = ""
    """Where the knowledge came from, such as a link or a session."""


class Note(Struct, frozen=True):
    id: int
    public_id: str
    namespace: str
    repository: int | None
    key: str | None
    kind: str
    text: str
    version: int
    author: str
    created_at: float
    updated_at: float
    retired_at: float | None


class NoteVersion(Struct, frozen=True):
    version: int
    kind: str
    text: str
    author: str
    client: str
    source: str
    at: float


class Act(Struct, frozen=True):
    action: str
    detail: str
    author: str
    client: str
    at: float


class Filter(Struct, frozen=True, kw_only=True):
    """Empty fields select everything."""

    repository: int | None = None
    """Its notes, and those of no repository."""
    namespace: str = ""
    kind: str = ""
    author: str = ""
    containing: str = ""
    retired: bool = False


def add(database: Database, text: str, kind: str, namespace: str, repository: int | None, actor: Actor) -> Note:
    database.caller.require_write(namespace)
    text, now = checked_text(text), time.time()
    with database.write() as connection:
        row = (_new_id(connection), _namespace(connection, namespace), repository, kind, text, actor.author, now, now)
        ((note,),) = connection.execute(
            "INSERT INTO notes (public_id, namespace, repository, kind, text, author, created_at, updated_at, version)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1) RETURNING id",
            row,
        )
        _keep_version(connection, note, actor)
        record(database, note, Action.ADDED, actor)
        return get(database, [note])[note]


def edit(database: Database, note: int, text: str, kind: str, actor: Actor, based_on: int = 0) -> Note:
    """An empty `text` or `kind` stays as it is. `based_on`, if given, must still be the newest version."""
    with database.write() as connection:
        old = get(database, [note])[note]
        if based_on not in (0, old.version):
            message = f"Note {old.public_id} is now at version {old.version}, not {based_on}."
            raise Conflict(message, "Read it again, then repeat the edit.")
        text, kind = checked_text(text) if text else old.text, kind or old.kind
        if (text, kind) == (old.text, old.kind):
            return old
        query = "UPDATE notes SET text = ?, kind = ?, version = version + 1, updated_at = ? WHERE id = ?"
        connection.execute(query, (text, kind, time.time(), note))
        _keep_version(connection, note, actor)
        record(database, note, Action.EDITED, actor, f"version {old.version + 1}")
        return get(database, [note])[note]


def retire(database: Database, note: int, actor: Actor, reason: str = "") -> None:
    with database.write() as connection:
        query = "UPDATE notes SET retired_at = ? WHERE id = ? AND retired_at IS NULL"
        if connection.execute(query, (time.time(), note)).rowcount:
            record(database, note, Action.RETIRED, actor, reason)


def restore(database: Database, note: int, actor: Actor) -> None:
    with database.write() as connection:
        if connection.execute("UPDATE notes SET retired_at = NULL WHERE id = ? AND retired_at", (note,)).rowcount:
            record(database, note, Action.RESTORED, actor)


def record(database: Database, note: int, action: Action, actor: Actor, detail: str = "") -> None:
    with database.write() as connection:
        query = "INSERT INTO note_actions (note, action, detail, author, client, at) VALUES (?, ?, ?, ?, ?, ?)"
        connection.execute(query, (note, action, detail, actor.author, actor.client, time.time()))


def get(database: Database, notes: Iterable[int]) -> dict[int, Note]:
    with database.read() as connection:
        rows = connection.execute(f"{_SELECT} WHERE notes.id IN {EACH}", (listed(notes),))
        return {row[0]: Note(*row) for row in rows}


def named(database: Database, public_id: str) -> Note:
    """By its id, or by a start of it that no other note shares."""
    wanted = public_id.strip().lower()
    end = wanted + "~" if len(wanted) >= _SHORTEST_PREFIX else wanted
    with database.read() as connection:
        readable = database.caller.readable("namespace")
        query = f"{_SELECT} WHERE public_id BETWEEN ? AND ? AND {readable} ORDER BY public_id LIMIT 10"
        found = [Note(*row) for row in connection.execute(query, (wanted, end))]
    if not found:
        raise NotFound(f"There is no note {public_id!r}.", "`anchorline note list` shows their ids.")
    if len(found) > 1 and found[0].public_id != wanted:
        raise Ambiguous(f"Several ids start with {wanted!r}.", "Use one of these.", [note.public_id for note in found])
    return found[0]


def select(database: Database, wanted: Filter, among: Iterable[int] | None = None) -> list[int]:
    """Newest first."""
    rows, values = _filtered(database, wanted, among)
    with database.read() as connection:
        return [note for (note,) in connection.execute(f"SELECT id {rows} ORDER BY id DESC", values)]


def page(database: Database, wanted: Filter, offset: int, limit: int) -> tuple[list[int], int]:
    """A part of what `select` gives, and how many it gives in all. A `limit` of 0 is none."""
    rows, values = _filtered(database, wanted, None)
    with database.read() as connection:
        (total,) = connection.execute(f"SELECT count(*) {rows}", values).fetchone()
        bounds = (min(limit or total, total), min(offset, total))
        found = connection.execute(f"SELECT id {rows} ORDER BY id DESC LIMIT ? OFFSET ?", (*values, *bounds))
        return [note for (note,) in found], total


def require_namespace(database: Database, name: str) -> None:
    with database.read() as connection:
        query = f"SELECT name FROM namespaces WHERE {database.caller.readable('id')}"
        known = [known for (known,) in connection.execute(query)]
    if name not in known:
        hint = "A namespace is created by the first note written to it."
        raise NotFound(f"There is no namespace {name!r}.", hint, get_close_matches(name, known))


def versions(database: Database, note: int) -> list[NoteVersion]:
    query = "SELECT version, kind, text, author, client, source, at FROM note_versions WHERE note = ? ORDER BY version"
    with database.read() as connection:
        return [NoteVersion(*row) for row in connection.execute(query, (note,))]


def acts(database: Database, note: int) -> list[Act]:
    query = "SELECT action, detail, author, client, at FROM note_actions WHERE note = ? ORDER BY id"
    with database.read() as connection:
        return [Act(*row) for row in connection.execute(query, (note,))]


def last_act(database: Database) -> int:
    """Grows with every change to any note."""
    with database.read() as connection:
        return connection.execute("SELECT max(id) FROM note_actions").fetchone()[0] or 0


def checked_text(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if not text:
        raise InvalidInput("The note's text is empty.")
    if len(text) > limits.NOTE_CHARS:
        raise LimitExceeded(f"A note may have at most {limits.NOTE_CHARS:,} characters.", "Split it into several.")
    return text


def _filtered(database: Database, wanted: Filter, among: Iterable[int] | None) -> tuple[str, list[object]]:
    conditions = {
        "(repository = ? OR repository IS NULL)": wanted.repository,
        "namespace = (SELECT id FROM namespaces WHERE name = ?)": wanted.namespace,
        "kind = ?": wanted.kind,
        "author = ?": wanted.author,
        "instr(lower(text), lower(?))": wanted.containing,
        f"id IN {EACH}": among is not None and listed(among),
    }
    given = {condition: value for condition, value in conditions.items() if value}
    where = " AND ".join(
        [f"retired_at IS {'NOT' if wanted.retired else ''} NULL", database.caller.readable("namespace"), *given]
    )
    return f"FROM notes WHERE {where}", list(given.values())


def _keep_version(connection: sqlite3.Connection, note: int, actor: Actor) -> None:
    query = "INSERT INTO note_versions SELECT id, version, kind, text, ?, ?, ?, updated_at FROM notes WHERE id = ?"
    connection.execute(query, (actor.author, actor.client, actor.source, note))


def _new_id(connection: sqlite3.Connection) -> str:
    while True:
        public_id = "".join(_ID_ALPHABET[byte % len(_ID_ALPHABET)] for byte in secrets.token_bytes(_ID_CHARS))
        if not connection.execute("SELECT 1 FROM notes WHERE public_id = ?", (public_id,)).fetchone():
            return public_id


def _namespace(connection: sqlite3.Connection, name: str) -> int:
    if row := connection.execute("SELECT id FROM namespaces WHERE name = ?", (name,)).fetchone():
        return row[0]
    if len(name) > limits.NAME_CHARS or not _NAMESPACE.fullmatch(name):
        hint = (
            f"Use up to {limits.NAME_CHARS} letters, digits and any of . : / @ + - _, starting with a letter or digit."
        )
        raise InvalidInput(f"{name[: limits.NAME_CHARS]!r} cannot be the name of a namespace.", hint)
    query = "INSERT INTO namespaces (name, created_at) VALUES (?, ?) RETURNING id"
    return connection.execute(query, (name, time.time())).fetchall()[0][0]
