"""Reading whole notes out of the database, for export."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from ..anchors.anchor_store import repositories_of
from ..db.database import EACH, Database, listed
from ..notes import notes
from ..notes.conflicts import ConflictState
from ..notes.notes import ACTIONS_ON_CODE, Kind, Note, Origin, TaskState
from ..notes.times import iso_time
from .anchor_records import dump_anchors, dump_repository
from .records import END_FIELDS, ActRecord, ConflictRecord, NoteRecord, VersionRecord

_NOTES_AT_ONCE = 200
_COPIED = "text namespace author key session position tags confidence pinned owner file".split()


def exportable(database: Database, namespaces: Sequence[str]) -> list[int]:
    """Return every readable note, holding or not, oldest first. Without `namespaces`, all are searched."""
    named = f"namespace IN (SELECT id FROM namespaces WHERE name IN {EACH})"
    query = f"SELECT id FROM notes WHERE (? OR {named}) AND {database.caller.readable('namespace')} ORDER BY id"
    return database.column(query, not namespaces, listed(namespaces))


def records(database: Database, wanted: Sequence[int]) -> Iterator[NoteRecord]:
    """Yield the notes' records. No connection is held in between, so they may be read slowly and from any thread."""
    for start in range(0, len(wanted), _NOTES_AT_ONCE):
        with _snapshot(database):
            batch = notes.in_order(database, wanted[start : start + _NOTES_AT_ONCE])
            found = [_record(database, note) for note in batch]
        yield from found


def without_code(database: Database, note: Note) -> NoteRecord:
    """Return the note's record, less its repository, anchors and conflicts."""
    successor = notes.load(database, note.superseded_by) if note.superseded_by else None
    ends = {name: iso_time(end) for name in END_FIELDS if (end := getattr(note, name)) is not None}
    record = NoteRecord(
        id=note.public_id,
        kind=Kind(note.kind),
        at=iso_time(note.created_at),
        origin=Origin(note.origin),
        task_state=_task_state(note.task_state),
        superseded_by=successor.public_id if successor and successor.namespace in database.caller.reads else None,
        versions=_versions(database, note.id),
        actions=tuple(
            ActRecord(act.action, act.author, iso_time(act.at), act.client, act.detail, act.covers)
            for act in notes.acts(database, note.id)
        ),
        **{name: getattr(note, name) for name in _COPIED},
    )
    return replace(record, **ends)


@contextmanager
def _snapshot(database: Database) -> Iterator[None]:
    with database.read() as connection:
        connection.execute("SAVEPOINT dump")
        try:
            yield
        finally:
            connection.execute("RELEASE dump")


def _record(database: Database, note: Note) -> NoteRecord:
    record = without_code(database, note)
    known = {repository: dump_repository(database, repository) for repository in repositories_of(database, note)}
    if own := next(filter(known.get, known), None):
        anchors = (
            anchor if repository == own else replace(anchor, repository=known[repository])
            for repository, anchor in dump_anchors(database, note.id)
            if known[repository]
        )
        record = replace(record, repository=known[own], anchors=tuple(anchors))
    if not all(known.values()):
        untold = ACTIONS_ON_CODE
        record.actions = tuple(replace(act, detail="") if act.action in untold else act for act in record.actions)
    query = "SELECT public_id, reason, at, state FROM conflicts JOIN notes ON id = earlier WHERE later = ? ORDER BY id"
    for rival, reason, at, state in database.rows(query, note.id):
        conflict = ConflictRecord(rival, reason, iso_time(at) if at else None, forked=state == ConflictState.FORKED)
        if state == ConflictState.SETTLED:
            record.settled += (conflict,)
        else:
            record.conflicts += (conflict,)
    return record


def _versions(database: Database, note: int) -> list[VersionRecord]:
    rows = database.rows("SELECT * FROM note_versions WHERE note = ? ORDER BY version", note)
    return [
        VersionRecord(
            kind=Kind(row["kind"]),
            at=iso_time(row["at"]),
            tags=tuple(json.loads(row["tags"])),
            task_state=_task_state(row["task_state"]),
            follows=None if row["follows"] is None else tuple(json.loads(row["follows"])),
            is_merge=bool(row["is_merge"]),
            **{name: row[name] for name in ("version", "text", "author", "client", "source", "owner")},
        )
        for row in rows
    ]


def _task_state(state: str | None) -> TaskState | None:
    return TaskState(state) if state else None
