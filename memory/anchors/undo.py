"""A copy of one note's anchors, so that a review of it can be taken back exactly."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from ...core.errors import Conflict
from ..db.database import Database
from ..notes.notes import Note

_OF_NOTE = "anchor IN (SELECT id FROM anchors WHERE note = ?)"
_POSITION_COLUMNS = {
    "anchor_paths": "repository, path, anchor",
    "sightings": "anchor, path, blob, state, vouch, code, position",
    "absences": "repository, branch, anchor, state, name, commit_id, code, position",
}


class AnchorsCopy(NamedTuple):
    note: Note
    detached_at: dict[int, float | None]
    newest_vouch: int
    positions: dict[str, list[tuple[object, ...]]]
    reviews: dict[tuple[str, str], int]
    """By branch and commit, the newest vouch that was taken into account."""


def copy_anchors(database: Database, note: Note) -> AnchorsCopy:
    with database.read() as connection:

        def rows(query: str) -> list[tuple]:
            return list(map(tuple, connection.execute(query, (note.id,))))

        return AnchorsCopy(
            note,
            dict(rows("SELECT id, detached_at FROM anchors WHERE note = ?")),
            rows(f"SELECT max(id) FROM vouches WHERE {_OF_NOTE}")[0][0] or 0,
            {
                table: rows(f"SELECT {names} FROM {table} WHERE {_OF_NOTE}")
                for table, names in _POSITION_COLUMNS.items()
            },
            _reviews(connection, note),
        )


def put_back(database: Database, copy: AnchorsCopy) -> None:
    """The caller holds the repository's lock, and knows that the note has had only one change since."""
    note = copy.note
    with database.write() as connection:
        if _reviews(connection, note).keys() != copy.reviews.keys():
            raise Conflict("New commits have been indexed since, so this can no longer be undone.")
        connection.execute(f"DELETE FROM vouches WHERE {_OF_NOTE} AND id > ?", (note.id, copy.newest_vouch))
        connection.execute("DELETE FROM anchors WHERE note = ? AND id > ?", (note.id, max(copy.detached_at, default=0)))
        for anchor, detached_at in copy.detached_at.items():
            connection.execute("UPDATE anchors SET detached_at = ? WHERE id = ?", (detached_at, anchor))
        for table, names in _POSITION_COLUMNS.items():
            connection.execute(f"DELETE FROM {table} WHERE {_OF_NOTE}", (note.id,))
            marks = ", ".join("?" * len(names.split()))
            connection.executemany(f"INSERT INTO {table} ({names}) VALUES ({marks})", copy.positions[table])
        # A branch that has since caught up with an older vouch of the note must do so again.
        for (branch, _), vouch in copy.reviews.items():
            query = "UPDATE reviews SET vouch = min(vouch, ?) WHERE repository = ? AND branch = ?"
            connection.execute(query, (vouch, note.repository, branch))
        connection.execute("UPDATE notes SET repository = ? WHERE id = ?", (note.repository, note.id))


def _reviews(connection: sqlite3.Connection, note: Note) -> dict[tuple[str, str], int]:
    rows = connection.execute("SELECT branch, commit_id, vouch FROM reviews WHERE repository = ?", (note.repository,))
    return {(branch, commit): vouch for branch, commit, vouch in rows}
