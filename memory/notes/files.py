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
    """Return a page of the namespace's files, sorted by path.

    Pages are cut newest first, since a path is known only once its note has been read.
    """
    query = f"SELECT id FROM notes WHERE {_shown(database)} AND kind IN {EACH} ORDER BY id DESC LIMIT ? OFFSET ?"
    found = database.column(query, namespace, listed(FOLDERS), limit or -1, offset)
    return sorted(_files(database, found), key=lambda file: file.path)


def at(database: Database, namespace: str, path: str) -> Note | None:
    """Return the note at a path. If the file was deleted, the note does not hold."""
    if namespace not in database.caller.reads:
        return None
    # Of two notes in conflict, every server must choose the same.
    found = sorted(notes.with_key(database, namespace, path), key=lambda holder: (not holder.holds, holder.created_at))
    if not found and (named := _ID_AT_END.search(path)) and (note := notes.with_id(database, named[1])):
        found = [note] if note.namespace == namespace and note.superseded_at is None else []
    return next((note for note in found if note.session is None and note.kind in FOLDERS), None)


def rename(database: Database, note: Note, old: str, new: str, actor: Actor) -> None:
    """Make the new path the note's key. A move into the folder of another kind also gives it that kind."""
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
    """Return how many files of each kind the namespace has."""
    found = database.mapping(f"SELECT kind, count(*) FROM notes WHERE {_shown(database)} GROUP BY kind", namespace)
    return {kind: found[kind] for kind in FOLDERS if kind in found}


def foremost(database: Database, namespace: str, kinds: Sequence[Kind], most: int) -> list[File]:
    """Return up to `most` files: the pinned ones first, then the latest of each kind in turn."""
    query = f"SELECT id FROM notes WHERE {_shown(database)} AND kind = ? ORDER BY pinned DESC, updated_at DESC LIMIT ?"
    ranked = [database.column(query, namespace, kind, max(most, 0)) for kind in kinds]
    in_turn = [note for rank in itertools.zip_longest(*ranked) for note in rank if note]
    return sorted(_files(database, in_turn), key=lambda file: not file.note.pinned)[:most]


def _shown(database: Database) -> str:
    """Return an SQL condition: the note is a file of the namespace that the one parameter names."""
    named = f"(SELECT id FROM namespaces WHERE name = ? AND {database.caller.readable('id')})"
    return f"namespace = {named} AND session IS NULL AND {notes.holding('notes')}"


def _files(database: Database, wanted: Sequence[int]) -> list[File]:
    """Return the notes as files. The first version names a file, so that an edit does not rename it."""
    query = f"SELECT note, substr(text, 1, 200), min(version) FROM note_versions WHERE note IN {EACH} GROUP BY note"
    openings = {note: text for note, text, _ in database.rows(query, listed(wanted))}
    return [File(_path(database, note, openings.get(note.id, "")), note) for note in notes.in_order(database, wanted)]


def _path(database: Database, note: Note, opening: str) -> str:
    # Both sides of a conflict may have the key.
    if note.key and _is_path(note.key) and (holder := at(database, note.namespace, note.key)) and holder.id == note.id:
        return note.key
    slug = "-".join(re.findall(r"[^\W_]+", (note.key or opening).lower())[:_SLUG_WORDS])[:_SLUG_CHARS].rstrip("-")
    name = f"{slug}-{note.public_id}" if slug else note.public_id
    return f"{FOLDERS[Kind(note.kind)]}/{name}.md"


def _is_path(path: str) -> bool:
    fits = len(path.encode(errors="replace")) <= limits.NAME_CHARS
    return fits and path.casefold() != INDEX and bool(_PATH.fullmatch(path))
