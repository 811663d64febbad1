"""Masks secrets in what is already stored. It is the one thing that rewrites a version."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from .. import transcripts
from ..access.caller import OWNER
from ..db.database import Database, listed
from ..masking import masking
from . import conflicts, copies, entities, notes, writing
from .notes import Action, Actor, Note

OTHER_TEXTS = [
    ("runs", "task"),
    ("proposals", "title"),
    ("proposals", "reason"),
    ("proposal_texts", "text"),
    ("dream_settings", "guidance"),
]
"""Tables and columns, apart from those of notes, that hold what users or agents wrote."""

_ROWS_AT_ONCE = 2_000
Rewrite = Callable[[str], str]


class _Column(NamedTuple):
    table: str
    name: str
    note: str
    """The column that says which note a row belongs to, or NULL."""
    rewrite: Rewrite


def redact(database: Database, actor: Actor) -> tuple[list[int], int]:
    """Return the notes that changed, and how many other texts did. Call `Database.scrub` afterwards."""
    mask = partial(masking.mask, database)
    for rows in _affected(database, _Column("notes", "text", "id", mask), "kind = 'episode'"):
        requote(database, notes.get(database, (row for row, *_ in rows)).values(), mask, actor)
    return _rewrite(database, _columns(mask, partial(_label, database)), actor)


def redact_note(database: Database, note: Note, rewrite: Rewrite, actor: Actor) -> None:
    """Rewrite every text of one note and of its copies. The caller has the right to erase the note."""
    made = [one for one in copies.of(database, note) if one.namespace in database.caller.writes]
    reached = [note, *made, *transcripts.shared_copies(database, note)]
    database = database.seen_by(OWNER)
    requote(database, reached, rewrite, actor)
    columns = [column for column in _columns(rewrite, rewrite) if column.note != "NULL"]
    _rewrite(database, columns, actor, [one.id for one in reached])


def requote(database: Database, turns: Iterable[Note], rewrite: Rewrite, actor: Actor) -> None:
    """Have summaries quote these turns as `rewrite` gives them. A quotation may end in the middle of a secret."""
    quotes: dict[transcripts.Conversation, dict[str, str]] = defaultdict(dict)
    for turn in turns:
        if turn.session and transcripts.role_of(turn):
            for version in notes.versions(database, turn.id):
                old, new = (transcripts.quotation(turn, text) for text in (version.text, rewrite(version.text)))
                if old and old != new:
                    conversation = transcripts.Conversation(turn.session, turn.namespace)
                    quotes[conversation] |= dict.fromkeys((old, masking.mask(database, old)), new or rewrite(old))
    for conversation, replacements in quotes.items():
        replace = partial(transcripts.with_quotations, replacements)
        columns = [_Column("note_versions", "text", "note", replace), _Column("notes", "text", "id", replace)]
        _rewrite(database, columns, actor, transcripts.summaries(database, conversation))


def preview(database: Database, name: str, pattern: str) -> tuple[list[int], int]:
    """What `redact` would give, with this pattern beside the stored ones if it is not empty."""
    own = masking.own_patterns(database) | ({name: masking.checked_pattern(name, pattern)} if pattern else {})

    def mask(text: str) -> str:
        return masking.mask_with(own, text).text

    owners = [
        owner for column in _columns(mask, mask) for rows in _affected(database, column) for _, owner, _, _ in rows
    ]
    return sorted(set(filter(None, owners))), owners.count(None)


def _columns(text: Rewrite, label: Rewrite) -> list[_Column]:
    def tags(stored: str) -> str:
        return listed(map(label, json.loads(stored)))

    return [
        *(_Column("note_versions", name, "note", text) for name in ("text", "source")),
        _Column("note_versions", "tags", "note", tags),
        _Column("note_versions", "owner", "note", label),
        _Column("note_actions", "detail", "note", text),
        _Column("notes", "text", "id", text),
        _Column("notes", "tags", "id", tags),
        *(_Column("notes", name, "id", label) for name in ("key", "session", "owner")),
        *(_Column(table, name, "NULL", text) for table, name in OTHER_TEXTS),
    ]


def _rewrite(
    database: Database, columns: list[_Column], actor: Actor, only: list[int] | None = None
) -> tuple[list[int], int]:
    changed: set[int] = set()
    others = 0
    for column in columns:
        condition = "1" if only is None else f"{column.note} IN ({', '.join(map(str, only))})"
        # If a row was edited meanwhile, today's patterns have been applied to it already.
        query = f"UPDATE {column.table} SET {column.name} = ? WHERE rowid = ? AND {column.name} = ?"
        for rows in _affected(database, column, condition):
            owners = [owner for _, owner, _, _ in rows if owner]
            with database.write() as connection:
                connection.executemany(query, [(new, row, old) for row, _, old, new in rows])
                for note in notes.get(database, owners).values():
                    _derive_again(database, note)
                    if note.id not in changed:
                        notes.record(
                            database, note.id, Action.REDACTED, actor, covers=notes.edit_times(database, note.id)
                        )
            changed.update(owners)
            others += len(rows) - len(owners)
    return sorted(changed), others


def _affected(
    database: Database, column: _Column, condition: str = "1"
) -> Iterator[list[tuple[int, int | None, str, str]]]:
    """Yield the row, note, text and new text wherever the two differ. In batches, so that writers get their turn."""
    query = (
        f"SELECT rowid, {column.note}, {column.name} FROM {column.table} WHERE rowid > ? AND {condition}"
        f" AND {column.name} NOT IN ('', '[]') ORDER BY rowid LIMIT {_ROWS_AT_ONCE}"
    )
    last = 0
    while True:
        with database.read() as connection:
            rows = connection.execute(query, (last,)).fetchall()
            found = [(row, owner, old, new) for row, owner, old in rows if (new := column.rewrite(old)) != old]
        if not rows:
            return
        last = rows[-1][0]
        if found:
            yield found


def _derive_again(database: Database, note: Note) -> None:
    with database.write() as connection:
        wording, topic = writing.hashes(note.text, note.kind, note.session)
        notes.update(database, note.id, {"wording": wording, "topic": topic})
        entities.take_again(connection, note.id)
        conflicts.forget_reasons(database, note.id)


def _label(database: Database, text: str) -> str:
    return writing.label(database, text, "A name", sys.maxsize) or text
