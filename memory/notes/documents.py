"""Documents, and the names of what is read from files.

A document is its chunks: notes of the kind `document` whose session is the document's name. Files of one name in
different folders get different names, so that they do not replace each other.
"""

from __future__ import annotations

from hashlib import blake2b

from msgspec import UNSET, Struct
from msgspec.structs import replace

from ...core import limits
from ...core.errors import InvalidInput, NotFound
from ...core.skipped import Skipped
from ..db.database import Database, grouped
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
    skipped: list[Skipped] = []
    notices: Notices = UNSET


class Document(Struct):
    name: str
    namespace: str
    chunks: int
    updated_at: float


def save(database: Database, name: str, whole: Draft, actor: Actor, location: str = "") -> DocumentChange:
    """Replace the document of that name. Chunks that are still in it stay as they are, and the rest are retired.

    Given the `location` of its file, it takes a longer name rather than replace a document from another file.
    """
    name = writing.label(database, name, "A document's name", limits.KEY_CHARS) or ""
    # It is masked before it is cut, since a secret or a private section may span chunks.
    text, masked = masking.clean(database, whole.text, name)
    chunks = [chunk for chunk in chunks_of(text) if masking.has_words(chunk)]
    if not (name and chunks):
        raise InvalidInput(f"{name} has no text to keep." if name else "A document needs a name.")
    with database.write():
        notes.require_changeable(database, whole.namespace)
        name = name_for_file(database, whole.namespace, name, location)
        whole = replace(whole, file=file_fingerprint(location))
        earlier = grouped((note.text, note) for note in _chunks(database, whole.namespace, name))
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
    """Return a document's chunks. With `ever`, those that it once had are included."""
    found = _chunks(database, namespace, name) + (_chunks(database, namespace, name, retired=True) if ever else [])
    if not found:
        raise NotFound(f"There is no document {name!r} in {namespace}.", "`anchorline document list` shows them.")
    return found


def in_place_of(database: Database, note: Note) -> list[Note]:
    """Return the other chunks that hold at the note's position in its document, which only `sync` can cause."""
    if note.kind != Kind.DOCUMENT or note.session is None:
        return []
    query = (
        "SELECT other.id FROM notes AS own JOIN notes AS other USING (namespace, session, position, kind)"
        f" WHERE own.id = ? AND other.id != own.id AND {notes.holding('other')}"
    )
    return notes.from_query(database, query, note.id)


def every(database: Database, namespace: str) -> list[Document]:
    query = (
        "SELECT session, name, count(*), max(updated_at) FROM notes JOIN namespaces ON namespaces.id = namespace"
        f" WHERE kind = 'document' AND session IS NOT NULL AND ?1 IN ('', name) AND {notes.visible(database)}"
        " GROUP BY name, session ORDER BY name, session"
    )
    return [Document(*row) for row in database.rows(query, namespace)]


def file_fingerprint(location: str) -> str | None:
    """Return what notes keep of a file's location. The path itself may say more than the team should see."""
    return blake2b(location.encode(errors="replace"), digest_size=8).hexdigest() if location else None


def name_for_file(database: Database, namespace: str, name: str, location: str) -> str:
    """Return the name that the file had before, else `name` with as many of its folders as make it distinct."""
    if (file := file_fingerprint(location)) is None:
        return name
    for note in _holding(database, namespace, "file", file):
        if known := note.key or note.session:
            return known
    folders = [folder for folder in location.removesuffix(name).split("/") if folder]
    for count in range(len(folders) + 1):
        longer = "/".join([*folders[len(folders) - count :], name])
        namesakes = _holding(database, namespace, "key", longer) + _holding(database, namespace, "session", longer)
        if not any(note.file for note in namesakes):
            return longer
    return distinct_name(file, name)


def distinct_name(file: str, name: str) -> str:
    """Return a name of its own for a file whose folders are unknown, or all taken."""
    return f"{file[:8]}/{name}"


def separate_namesakes(database: Database, namespace: str) -> None:
    """Give each file's document one name, and no two files the same, after servers have named them independently."""
    chunks = f"{notes.IN_NAMESPACE} AND kind = 'document' AND session IS NOT NULL"
    query = f"SELECT DISTINCT file, session FROM notes WHERE {chunks} AND file IS NOT NULL AND {notes.holding('notes')}"
    with database.write() as connection:
        names, taken = grouped(sorted(map(tuple, database.rows(query, namespace)))), set[str]()
        for file, given in names.items():
            name = max(given, key=len)
            taken.add(name := distinct_name(file, name) if name in taken else name)
            if given != [name]:
                connection.execute(f"UPDATE notes SET session = ? WHERE {chunks} AND file = ?", (name, namespace, file))


def link_to_file(database: Database, note: Note, file: str | None) -> None:
    """Tie a note to the file that it was read from again, if it was stored without one."""
    if file and not note.file:
        notes.update(database, note.id, {"file": file})


def _chunks(database: Database, namespace: str, name: str, retired: bool = False) -> list[Note]:
    wanted = notes.Filter(namespace=namespace, kind=Kind.DOCUMENT, session=name, retired=retired)
    return notes.in_order(database, notes.select(database, wanted))


def _holding(database: Database, namespace: str, column: str, value: str) -> list[Note]:
    query = f"SELECT id FROM notes WHERE {notes.IN_NAMESPACE} AND {column} = ? AND {notes.visible(database)}"
    return notes.from_query(database, query, namespace, value)
