"""A document is its chunks: notes of the kind `document` whose session is the document's name."""

from __future__ import annotations

from collections import defaultdict
from hashlib import blake2b

from msgspec import UNSET, Struct
from msgspec.structs import replace

from ...core import limits
from ...core.errors import InvalidInput, NotFound
from ..db.database import Database
from ..masking import masking
from ..masking.masking import Notices
from . import notes, writing
from .document_text import chunks_of
from .notes import Actor, Kind, Note
from .writing import Draft


class DocumentChange(Struct):
    name: str
    namespace: str
    added: int
    kept: int
    dropped: int
    masked: list[str]
    notices: Notices = UNSET


class Document(Struct):
    name: str
    namespace: str
    chunks: int
    updated_at: float


def save(database: Database, name: str, whole: Draft, actor: Actor, location: str = "") -> DocumentChange:
    """Replaces the document of that name. Chunks that are still in it stay as they are, and the rest are retired.

    With the `location` of its file, it replaces no document from another, and may get a longer name for that.
    """
    name = writing.label(database, name, "A document's name", limits.KEY_CHARS) or ""
    # Before it is cut, since a secret or a private section may span chunks.
    text, masked = masking.clean(database, whole.text, name)
    chunks = [chunk for chunk in chunks_of(text) if any(map(str.isalnum, masking.MASK.sub("", chunk)))]
    if not (name and chunks):
        raise InvalidInput(f"{name} has no text to keep." if name else "A document needs a name.")
    with database.write():
        notes.require_changeable(database, whole.namespace)
        name = name_for_file(database, whole.namespace, name, location)
        whole = replace(whole, file=file_fingerprint(location))
        earlier: dict[str, list[Note]] = defaultdict(list)
        for note in _chunks(database, whole.namespace, name):
            earlier[note.text].append(note)
        added = 0
        for position, chunk in enumerate(chunks, 1):
            if earlier[chunk]:
                note = earlier[chunk].pop()
                link_to_file(database, note, whole.file)
                if note.position != position:
                    notes.set_position(database, note.id, position, actor)
            else:
                draft = replace(whole, text=chunk, kind=Kind.DOCUMENT, session=name, key=None, is_excerpt=True)
                if note := writing.save(database, draft, actor).note:
                    notes.update(database, note.id, {"position": position})
                added += 1
        dropped = [note for left in earlier.values() for note in left if not note.pinned]
        for note in dropped:
            notes.retire(database, note.id, actor, "no longer in the document")
    return DocumentChange(name, whole.namespace, added, len(chunks) - added, len(dropped), masked)


def named(database: Database, namespace: str, name: str, *, ever: bool) -> list[Note]:
    """Its chunks. `ever` adds those that it once had."""
    found = _chunks(database, namespace, name) + (_chunks(database, namespace, name, retired=True) if ever else [])
    if not found:
        raise NotFound(f"There is no document {name!r} in {namespace}.", "`anchorline document list` shows them.")
    return found


def in_place_of(database: Database, note: Note) -> list[Note]:
    """Return the other chunks that hold at its position in its document. Only a sync brings that about."""
    if note.kind != Kind.DOCUMENT or note.session is None:
        return []
    query = (
        "SELECT other.id FROM notes AS own JOIN notes AS other USING (namespace, session, position, kind)"
        f" WHERE own.id = ? AND other.id != own.id AND {notes.holding('other')}"
    )
    with database.read() as connection:
        return list(notes.get(database, [other for (other,) in connection.execute(query, (note.id,))]).values())


def every(database: Database, namespace: str) -> list[Document]:
    query = (
        "SELECT session, name, count(*), max(updated_at) FROM notes JOIN namespaces ON namespaces.id = namespace"
        f" WHERE kind = 'document' AND session IS NOT NULL AND ?1 IN ('', name) AND {notes.holding('notes')}"
        f" AND {database.caller.readable('namespace')} GROUP BY name, session ORDER BY name, session"
    )
    with database.read() as connection:
        return [Document(*row) for row in connection.execute(query, (namespace,))]


def _chunks(database: Database, namespace: str, name: str, retired: bool = False) -> list[Note]:
    wanted = notes.Filter(namespace=namespace, kind=Kind.DOCUMENT, session=name, retired=retired)
    return sorted(notes.get(database, notes.select(database, wanted)).values(), key=lambda note: -note.id)


def file_fingerprint(location: str) -> str | None:
    """Return what notes keep of a file's location. The path itself may say more than the team should see."""
    return blake2b(location.encode(errors="replace"), digest_size=8).hexdigest() if location else None


def name_for_file(database: Database, namespace: str, name: str, location: str) -> str:
    """Return the name that the file had before, else `name` with as many of its folders as make it distinct."""
    if (file := file_fingerprint(location)) is None:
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
    return distinct_name(file, name)


def distinct_name(file: str, name: str) -> str:
    """Return a name of its own for a file whose folders are unknown, or all taken."""
    return f"{file[:8]}/{name}"


def separate_namesakes(database: Database, namespace: str) -> None:
    """Give each file's document one name, and no two files the same. Each server has named its own alone."""
    chunks = "namespace = (SELECT id FROM namespaces WHERE name = ?) AND kind = 'document' AND session IS NOT NULL"
    query = f"SELECT DISTINCT file, session FROM notes WHERE {chunks} AND file IS NOT NULL AND {notes.holding('notes')}"
    with database.write() as connection:
        names, taken = defaultdict[str, list[str]](list), set[str]()
        for file, name in sorted(map(tuple, connection.execute(query, (namespace,)))):
            names[file].append(name)
        for file, given in names.items():
            name = max(given, key=len)
            taken.add(name := distinct_name(file, name) if name in taken else name)
            if given != [name]:
                connection.execute(f"UPDATE notes SET session = ? WHERE {chunks} AND file = ?", (name, namespace, file))


def link_to_file(database: Database, note: Note, file: str | None) -> None:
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
