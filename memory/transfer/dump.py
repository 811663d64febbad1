"""Reads whole notes out of the database."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from .. import notes
from ..database import Database
from ..notes import Action, Kind, Note, Origin, TaskState
from ..rows import EACH, listed
from ..times import exact
from .anchor_records import dump_anchors, dump_repository
from .records import ActRecord, ConflictRecord, NoteRecord, VersionRecord

_NOTES_AT_ONCE = 200


def exportable(database: Database, namespaces: Sequence[str]) -> list[int]:
    """Every note that the caller may read, holding or not, oldest first. No namespaces means all."""
    named = f"namespace IN (SELECT id FROM namespaces WHERE name IN {EACH})"
    query = f"SELECT id FROM notes WHERE (? OR {named}) AND {database.caller.readable('namespace')} ORDER BY id"
    with database.read() as connection:
        return [note for (note,) in connection.execute(query, (not namespaces, listed(namespaces)))]


def records(database: Database, wanted: Sequence[int]) -> Iterator[NoteRecord]:
    """Holds no connection while it waits, so it may be read slowly and from any thread."""
    for start in range(0, len(wanted), _NOTES_AT_ONCE):
        with _snapshot(database) as connection:
            batch = wanted[start : start + _NOTES_AT_ONCE]
            held = notes.get(database, batch)
            found = [_record(database, connection, held[note]) for note in batch if note in held]
        yield from found


@contextmanager
def _snapshot(database: Database) -> Iterator[sqlite3.Connection]:
    with database.read() as connection:
        connection.execute("SAVEPOINT dump")
        try:
            yield connection
        finally:
            connection.execute("RELEASE dump")


def _record(database: Database, connection: sqlite3.Connection, note: Note) -> NoteRecord:
    repository = dump_repository(database, note.repository) if note.repository else None
    # The details of these are paths and branches.
    untold = (Action.CONFIRMED, Action.MOVED) if note.repository and not repository else ()
    successor = notes.get(database, [note.superseded_by])[note.superseded_by] if note.superseded_by else None
    rivals = connection.execute(
        "SELECT public_id, reason FROM conflicts JOIN notes ON id = earlier WHERE later = ? ORDER BY id", (note.id,)
    )
    ends = {name: getattr(note, name) for name in ("expires_at", "retired_at", "superseded_at")}
    record = NoteRecord(
        id=note.public_id,
        kind=Kind(note.kind),
        at=exact(note.created_at),
        origin=Origin(note.origin),
        task_state=_task_state(note.task_state),
        superseded_by=successor.public_id if successor and successor.namespace in database.caller.reads else None,
        conflicts=tuple(ConflictRecord(*row) for row in rivals),
        repository=repository,
        versions=[
            VersionRecord(
                *(one.version, one.text, Kind(one.kind), one.author, exact(one.at), one.client, one.source),
                *(one.tags, _task_state(one.task_state), one.owner),
            )
            for one in notes.versions(database, note.id)
        ],
        actions=tuple(
            ActRecord(act.action, act.author, exact(act.at), act.client, "" if act.action in untold else act.detail)
            for act in notes.acts(database, note.id)
        ),
        anchors=tuple(dump_anchors(database, note.id)) if repository else (),
        **{name: getattr(note, name) for name in _COPIED},
    )
    return replace(record, **{name: exact(end) for name, end in ends.items() if end is not None})


def _task_state(state: str | None) -> TaskState | None:
    return TaskState(state) if state else None


_COPIED = "text namespace author key session position tags confidence pinned owner".split()
