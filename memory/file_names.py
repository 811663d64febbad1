"""Names what is read from a file, so that files of one name in different folders do not replace each other."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import blake2b

from . import notes
from .database import Database
from .note_model import Note


def fingerprint(location: str) -> str | None:
    """Return what notes keep of a file's location. The path itself may say more than the team should see."""
    return blake2b(location.encode(errors="replace"), digest_size=8).hexdigest() if location else None


def name_for(
    database: Database, namespace: str, name: str, location: str, is_same: Callable[[list[Note]], bool]
) -> str:
    """Return the name that the file had before, else `name` with as many of its folders as make it distinct.

    `is_same` says whether notes hold just what the file does. It is then taken for a copy of theirs.
    """
    if (file := fingerprint(location)) is None:
        return name
    for note in _holding(database, namespace, "file = ?", file):
        if known := note.key or note.session:
            return known
    folders = [folder for folder in location.removesuffix(name).split("/") if folder]
    for count in range(len(folders) + 1):
        longer = "/".join([*folders[len(folders) - count :], name])
        namesakes = _holding(database, namespace, "key = ?", longer) + _holding(
            database, namespace, "session = ?", longer
        )
        if not any(note.file for note in namesakes) or is_same(namesakes):
            return longer
    return f"{file}/{name}"


def adopt(database: Database, note: Note, file: str | None) -> None:
    """Tie a note to the file that it was read from again, if it was stored without one."""
    if file and not note.file:
        notes.update(database, note.id, {"file": file})


def _holding(database: Database, namespace: str, condition: str, value: str) -> list[Note]:
    query = (
        "SELECT id FROM notes WHERE namespace = (SELECT id FROM namespaces WHERE name = ?)"
        f" AND {condition} AND {notes.holding('notes')} AND {database.caller.readable('namespace')}"
    )
    with database.read() as connection:
        return list(notes.get(database, [note for (note,) in connection.execute(query, (namespace, value))]).values())
