"""Applies today's secret patterns to what is already stored. It is the one thing that rewrites a version."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator

from . import conflicts, drafts, entities, masking, notes, writing
from .database import Database
from .notes import Action, Actor
from .rows import listed

OTHER_TEXTS = [
    ("runs", "task"),
    ("proposals", "title"),
    ("proposals", "reason"),
    ("proposal_texts", "text"),
    ("dream_settings", "guidance"),
]
"""Tables and columns, apart from those of notes, that hold what users or agents wrote."""

_ROWS_AT_ONCE = 2_000
Rewrite = Callable[[Database, str], str]


def redact(database: Database, actor: Actor) -> tuple[list[int], int]:
    """Gives the notes that changed, and how many other texts did. Call `Database.scrub` afterwards."""
    changed: set[int] = set()
    others = 0
    for table, column, note, rewrite in _columns():
        for rows in _affected(database, table, column, note, rewrite):
            with database.write() as connection:
                for row, owner, old, new in rows:
                    # If it was edited meanwhile, today's patterns have been applied already.
                    query = f"UPDATE {table} SET {column} = ? WHERE rowid = ? AND {column} = ?"
                    connection.execute(query, (new, row, old))
                    changed |= {owner} if owner else set()
                    others += not owner
                for one in notes.get(database, {owner for _, owner, _, _ in rows if owner}).values():
                    _derive_again(database, one)
    with database.write():
        for note in notes.get(database, changed):
            notes.record(database, note, Action.REDACTED, actor)
    return sorted(changed), others


def preview(database: Database, name: str, pattern: str) -> tuple[list[int], int]:
    """What `redact` would give, with this pattern beside the stored ones if it is not empty."""
    own = masking.own_patterns(database) | ({name: masking.checked_pattern(name, pattern)} if pattern else {})
    owners = [
        owner
        for table, column, note, _ in _columns()
        for rows in _affected(database, table, column, note, lambda _, text: masking.mask_with(own, text).text)
        for _, owner, _, _ in rows
    ]
    return sorted(set(filter(None, owners))), owners.count(None)


def _columns() -> list[tuple[str, str, str, Rewrite]]:
    """Each with its table, and the column that says which note a row belongs to."""
    return [
        *(("note_versions", column, "note", _text) for column in ("text", "source")),
        ("note_versions", "tags", "note", _tags),
        ("note_versions", "owner", "note", _label),
        ("note_actions", "detail", "note", _text),
        ("notes", "text", "id", _text),
        ("notes", "tags", "id", _tags),
        *(("notes", column, "id", _label) for column in ("key", "session", "owner")),
        *((table, column, "NULL", _text) for table, column in OTHER_TEXTS),
    ]


def _affected(
    database: Database, table: str, column: str, note: str, rewrite: Rewrite
) -> Iterator[list[tuple[int, int | None, str, str]]]:
    """In batches, so that writers get their turn."""
    query = f"SELECT rowid, {note}, {column} FROM {table} WHERE rowid > ? AND {column} NOT IN ('', '[]')"
    last = 0
    while True:
        with database.read() as connection:
            rows = connection.execute(f"{query} ORDER BY rowid LIMIT {_ROWS_AT_ONCE}", (last,)).fetchall()
            found = [(row, owner, old, new) for row, owner, old in rows if (new := rewrite(database, old)) != old]
        if not rows:
            return
        last = rows[-1][0]
        if found:
            yield found


def _derive_again(database: Database, note: notes.Note) -> None:
    with database.write() as connection:
        hashes = writing.hashes(note.text, note.kind, note.session)
        connection.execute("UPDATE notes SET wording = ?, topic = ? WHERE id = ?", (*hashes, note.id))
        entities.take_again(connection, note.id)
        conflicts.forget_reasons(database, note.id)


def _text(database: Database, text: str) -> str:
    return masking.mask(database, text) or f"[masked {masking.PRIVATE}]"


def _label(database: Database, text: str) -> str:
    return drafts.label(database, text, "A name", sys.maxsize) or text


def _tags(database: Database, tags: str) -> str:
    return listed(_label(database, tag) for tag in json.loads(tags))
