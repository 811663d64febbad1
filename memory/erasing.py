"""Removes notes so that no byte of them stays in the database's files."""

from __future__ import annotations

from collections.abc import Iterable

from . import namespaces, notes
from .database import Database
from .notes import Note
from .rows import EACH, listed

_CODE_IN_USE = " UNION ".join(f"SELECT code FROM {t}" for t in ("vouches", "vouch_uses", "sightings", "absences"))


def erase(database: Database, wanted: Iterable[Note]) -> list[Note]:
    """A key's current value takes the earlier ones with it, since they are its history. Returns all that went.

    Every table that refers to a note cascades. Call `Database.scrub` afterwards.
    """
    with database.write() as connection:
        doomed = notes.get(database, (note.id for note in wanted))
        for note in list(doomed.values()):
            namespaces.require_changeable(database, note.namespace)
            if note.key is not None and note.superseded_at is None:
                earlier = connection.execute(
                    "SELECT id FROM notes WHERE namespace = (SELECT namespace FROM notes WHERE id = ?) AND key = ?"
                    " AND superseded_at IS NOT NULL",
                    (note.id, note.key),
                )
                doomed |= notes.get(database, [other for (other,) in earlier])
        anchored = connection.execute(f"SELECT 1 FROM anchors WHERE note IN {EACH}", (listed(doomed),)).fetchone()
        connection.execute(f"DELETE FROM notes WHERE id IN {EACH}", (listed(doomed),))
        if anchored:
            connection.execute(f"DELETE FROM code_texts WHERE id NOT IN ({_CODE_IN_USE})")
        # For `notes.last_act`, by which caches know that they are out of date.
        connection.execute("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'note_actions'")
    return list(doomed.values())
