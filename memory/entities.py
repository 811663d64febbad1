"""The things that notes name, and how they are related. All of it hangs on notes, and is as visible as they are."""

from __future__ import annotations

import sqlite3
import time
from difflib import get_close_matches

from msgspec import Struct

from ..core.errors import NotFound
from . import notes
from .database import Database
from .naming import ENDED, read_names

_SUGGESTED_FROM = 5_000


class Entity(Struct):
    name: str
    notes: int


class HeldRelation(Struct):
    subject: str
    predicate: str
    object: str
    since: float
    until: float | None
    note: str


def take_from(connection: sqlite3.Connection, note: int, text: str, at: float) -> None:
    """`text` is the note's from `at` on. A relation that it repeats goes on, and any other ends."""
    names, relations = read_names(text)
    connection.execute("DELETE FROM note_entities WHERE note = ?", (note,))
    connection.executemany("INSERT INTO note_entities VALUES (?, ?, ?)", [(n.casefold(), note, n) for n in names])
    said = {(one.subject.casefold(), one.predicate, one.object.casefold()): one for one in relations}
    query = "SELECT id, subject, predicate, object FROM relations WHERE note = ? AND (until IS NULL OR until > ?)"
    for relation, *triple in connection.execute(query, (note, at)).fetchall():
        again = said.pop(tuple(triple), None)
        query = "UPDATE relations SET since = coalesce(?, since), until = ? WHERE id = ?"
        connection.execute(query, (again.since, again.until, relation) if again else (None, at, relation))
    for triple, one in said.items():
        since = min(at, one.until or at) if one.since is None else one.since
        connection.execute(
            "INSERT INTO relations (note, subject, predicate, object, since, until) SELECT ?1, ?2, ?3, ?4, ?5, ?6"
            " WHERE NOT EXISTS (SELECT 1 FROM relations WHERE note = ?1 AND (subject, predicate, object, since, until)"
            " = (?2, ?3, ?4, ?5, ?6))",
            (note, *triple, since, one.until),
        )


def take_again(connection: sqlite3.Connection, note: int) -> None:
    """From every version, for a note that was loaded whole or whose texts were rewritten."""
    connection.execute("DELETE FROM relations WHERE note = ?", (note,))
    versions = connection.execute("SELECT text, at FROM note_versions WHERE note = ? ORDER BY version", (note,))
    for text, at in versions.fetchall():
        take_from(connection, note, text, at)


def most_named(database: Database, namespace: str, containing: str, limit: int) -> list[Entity]:
    """A document counts once, or its headings would crowd out all else."""
    query = (
        "SELECT min(spelling), count(DISTINCT iif(kind = 'document', coalesce(session, note), note))"
        " FROM note_entities JOIN notes ON notes.id = note WHERE instr(entity, ?)"
        f" AND {notes.holding('notes')} AND {_visible(database)} GROUP BY entity ORDER BY 2 DESC, entity LIMIT ?"
    )
    with database.read() as connection:
        return [Entity(*row) for row in connection.execute(query, (containing.casefold(), namespace, limit))]


def named(database: Database, name: str, namespace: str) -> tuple[str, list[int]]:
    """Its usual spelling, and the notes that name it and hold, newest first."""
    query = (
        f"SELECT spelling, note, {notes.holding('notes')} FROM note_entities JOIN notes ON notes.id = note"
        f" WHERE entity = ?1 AND {_visible(database)} ORDER BY note DESC"
    )
    with database.read() as connection:
        rows = connection.execute(query, (name.casefold(), namespace)).fetchall()
    if not rows and not relations_of(database, name, namespace):
        known = [entity.name for entity in most_named(database, namespace, "", _SUGGESTED_FROM)]
        near = get_close_matches(name, known)
        raise NotFound(f"No note names {name!r}.", "`anchorline entity list` shows what they name.", near)
    return rows[0][0] if rows else name, [note for _, note, holds in rows if holds]


def relations_of(database: Database, name: str, namespace: str) -> list[HeldRelation]:
    """Past ones too, oldest first. A note that says "no longer" ends what earlier notes said."""
    spelt = "coalesce((SELECT spelling FROM note_entities WHERE entity = {0} AND note = notes.id), {0})".format
    query = (
        f"SELECT {spelt('subject')}, predicate, {spelt('object')}, since, public_id,"
        " until, superseded_at, retired_at, expires_at FROM relations JOIN notes ON notes.id = note"
        f" WHERE (subject = ?1 OR object = ?1) AND {_visible(database)} ORDER BY since, relations.id"
    )
    found: list[HeldRelation] = []
    standing: dict[tuple[str, str, str], list[HeldRelation]] = {}
    with database.read() as connection:
        rows = connection.execute(query, (name.casefold(), namespace)).fetchall()
    for subject, predicate, other, since, note, *ends in rows:
        until = min((end for end in ends if end is not None), default=None)
        triple = (subject.casefold(), predicate.removeprefix(ENDED), other.casefold())
        if not predicate.startswith(ENDED):
            found.append(HeldRelation(subject, predicate, other, since, until, note))
            standing.setdefault(triple, []).append(found[-1])
        elif until is None or until > time.time():
            for earlier in standing.pop(triple, ()):
                earlier.until = min(since, earlier.until or since)
    return found


def _visible(database: Database) -> str:
    """The second parameter is a namespace's name, or empty for all."""
    wanted = "(?2 = '' OR notes.namespace = (SELECT id FROM namespaces WHERE name = ?2))"
    return f"{wanted} AND {database.caller.readable('notes.namespace')}"
