"""Names what is read from a file, so that files of one name in different folders do not replace each other."""

from __future__ import annotations

from collections import defaultdict
from hashlib import blake2b

from ..db.database import Database
from . import notes
from .notes import Note


def fingerprint(location: str) -> str | None:
    """Return what notes keep of a file's location. The path itself may say more than the team should see."""
    return blake2b(location.encode(errors="replace"), digest_size=8).hexdigest() if location else None


def name_for(database: Database, namespace: str, name: str, location: str) -> str:
    """Return the name that the file had before, else `name` with as many of its folders as make it distinct."""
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
        if not any(note.file for note in namesakes):
            return longer
    return set_apart(file, name)


def set_apart(file: str, name: str) -> str:
    """Return a name of its own for a file whose folders are unknown, or all taken."""
    return f"{file[:8]}/{name}"


def part_documents(database: Database, namespace: str) -> None:
    """Give each file's document one name, and no two files the same. Each server has named its own alone."""
    chunks = "namespace = (SELECT id FROM namespaces WHERE name = ?) AND kind = 'document' AND session IS NOT NULL"
    query = f"SELECT DISTINCT file, session FROM notes WHERE {chunks} AND file IS NOT NULL AND {notes.holding('notes')}"
    with database.write() as connection:
        names, taken = defaultdict[str, list[str]](list), set[str]()
        for file, name in sorted(map(tuple, connection.execute(query, (namespace,)))):
            names[file].append(name)
        for file, given in names.items():
            name = max(given, key=len)
            taken.add(name := set_apart(file, name) if name in taken else name)
            if given != [name]:
                connection.execute(f"UPDATE notes SET session = ? WHERE {chunks} AND file = ?", (name, namespace, file))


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
