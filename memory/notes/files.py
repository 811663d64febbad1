"""A namespace as a tree of Markdown files. A file is a note, and its content is the note's text.

A note whose key is a path lies at that path. Any other lies in the folder of its kind, named by its words and id.
"""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from ...core import limits
from ...core.errors import InvalidInput
from ..db.database import EACH, Database, listed
from ..masking import masking
from . import notes, writing
from .notes import Actor, Kind, Note

INDEX = "memory.md"
FOLDERS = {
    Kind.RULE: "rules",
    Kind.PREFERENCE: "preferences",
    Kind.PROCEDURE: "procedures",
    Kind.FACT: "facts",
    Kind.PROFILE: "profiles",
    Kind.REFLECTION: "reflections",
    Kind.TASK: "tasks",
}

_SLUG_WORDS = 5
_SLUG_CHARS = 40
_PATH = re.compile(r"(?:\w[\w .,+@-]*(?<![ .])(?<!\.md)/)*\w[\w .,+@-]*\.md")
_ID_AT_END = re.compile(r"(?:^|[/-])([0-9a-z]{10})\.md\Z")


class File(NamedTuple):
    path: str
    note: Note


def content_of(note: Note) -> str:
    return note.text + "\n"


def hash_of(content: str) -> str:
    return sha256(content.encode()).hexdigest()


def kind_for(path: str) -> Kind:
    return next((kind for kind, folder in FOLDERS.items() if path.startswith(f"{folder}/")), Kind.FACT)


def checked_path(path: str) -> str:
    if path.casefold() == INDEX:
        raise InvalidInput(f"{INDEX} is generated, and cannot be changed.", "Pin a note to put it first there.")
    if not _is_path(path):
        hint = "It is relative and ends in .md. Each name starts with a letter or digit, and may hold . , + @ - _."
        raise InvalidInput(f"{path[: limits.NAME_CHARS]!r} cannot be the path of a file.", hint)
    return path


def every(database: Database, namespace: str, limit: int = 0, offset: int = 0) -> list[File]:
    """By path. Pages are cut newest first, since a path is known only once its note has been read."""
    with database.read() as connection:
        query = f"SELECT id FROM notes WHERE {_shown(database)} AND kind IN {EACH} ORDER BY id DESC LIMIT ? OFFSET ?"
        found = [note for (note,) in connection.execute(query, (namespace, listed(FOLDERS), limit or -1, offset))]
    return sorted(_files(database, found), key=lambda file: file.path)


def at(database: Database, namespace: str, path: str) -> Note | None:
    """It may have been deleted, and then does not hold."""
    if namespace not in database.caller.reads:
        return None
    # Of two in conflict, the same one on every server.
    found = sorted(notes.with_key(database, namespace, path), key=lambda one: (not one.holds, one.created_at))
    if not found and (named := _ID_AT_END.search(path)) and (note := notes.with_id(database, named[1])):
        found = [note] if note.namespace == namespace and note.superseded_at is None else []
    return next((note for note in found if note.session is None and note.kind in FOLDERS), None)


def rename(database: Database, note: Note, old: str, new: str, actor: Actor) -> None:
    """Make the path its key. A move into the folder of another kind also gives it that kind."""
    if writing.label(database, checked_path(new), "A path") != new:
        raise InvalidInput(f"{new} was rejected: its name holds a secret.")
    if note.key and note.key != old:
        masking.add_notices([f"Note {note.public_id} had the key {note.key!r}. Its key is now its path, {new}."])
    with database.write():
        for deleted in notes.with_key(database, note.namespace, new):
            if deleted.id != note.id:
                notes.supersede(database, deleted, note, actor, time.time())
        notes.set_key(database, note.id, new, actor)
        if kind_for(new) != kind_for(old) and new.startswith(f"{FOLDERS[kind_for(new)]}/"):
            writing.edit(database, note.id, actor, kind=kind_for(new))


def counts(database: Database, namespace: str) -> dict[Kind, int]:
    query = f"SELECT kind, count(*) FROM notes WHERE {_shown(database)} GROUP BY kind"
    with database.read() as connection:
        found = dict(map(tuple, connection.execute(query, (namespace,))))
    return {kind: found[kind] for kind in FOLDERS if kind in found}


def foremost(database: Database, namespace: str, kinds: Sequence[Kind], most: int) -> list[File]:
    query = f"SELECT id FROM notes WHERE {_shown(database)} AND kind = ? ORDER BY pinned DESC, updated_at DESC LIMIT ?"
    with database.read() as connection:
        ranked = [connection.execute(query, (namespace, kind, max(most, 0))).fetchall() for kind in kinds]
    in_turn = [row[0] for rows in itertools.zip_longest(*ranked) for row in rows if row]
    return sorted(_files(database, in_turn), key=lambda file: not file.note.pinned)[:most]


def _shown(database: Database) -> str:
    named = f"(SELECT id FROM namespaces WHERE name = ? AND {database.caller.readable('id')})"
    return f"namespace = {named} AND session IS NULL AND {notes.holding('notes')}"


def _files(database: Database, wanted: Sequence[int]) -> list[File]:
    """The first version names a file, so that an edit does not rename it."""
    first_words = (
        f"SELECT note, substr(text, 1, 200), min(version) FROM note_versions WHERE note IN {EACH} GROUP BY note"
    )
    with database.read() as connection:
        openings = {note: text for note, text, _ in connection.execute(first_words, (listed(wanted),))}
    held = notes.get(database, wanted)
    return [File(_path(database, held[one], openings.get(one, "")), held[one]) for one in wanted if one in held]


def _path(database: Database, note: Note, opening: str) -> str:
    # Both sides of a conflict may have the key.
    if note.key and _is_path(note.key) and (holder := at(database, note.namespace, note.key)) and holder.id == note.id:
        return note.key
    slug = "-".join(re.findall(r"[^\W_]+", (note.key or opening).lower())[:_SLUG_WORDS])[:_SLUG_CHARS].rstrip("-")
    return f"{FOLDERS[Kind(note.kind)]}/{slug}{'-' * bool(slug)}{note.public_id}.md"


def _is_path(path: str) -> bool:
    return (
        len(path.encode(errors="replace")) <= limits.NAME_CHARS
        and path.casefold() != INDEX
        and bool(_PATH.fullmatch(path))
    )
