"""Compares a note from another server with those that its sender did not have."""

from __future__ import annotations

from collections.abc import Container

from ..db.database import Database
from ..notes import conflicts, documents, file_names, notes, writing
from ..notes.conflicts import Row, State
from ..notes.notes import Actor, Note
from ..notes.times import exact


def meet(database: Database, changed: int, sent: Container[int], actor: Actor) -> bool:
    """Supersede what says the same, and return whether anything else is now in conflict with the note."""
    note, disputed = notes.get(database, [changed])[changed], False
    if not note.holds:
        return False
    for other, reason in conflicts.contradicting(database, note).items():
        disputed |= other not in sent and conflicts.take(database, note.id, other, Row(0, State.FOUND, reason))
    disputed |= _meet_chunks(database, note, sent, actor)
    return _meet_values(database, note, actor) or disputed


def _meet_chunks(database: Database, note: Note, sent: Container[int], actor: Actor) -> bool:
    """Compare it with what this side has put at the same place in its document."""
    disputed = False
    for other in (other for other in documents.in_place_of(database, note) if other.id not in sent):
        older, newer = _by_age(note, other)
        if older.pinned or older.text != newer.text:
            row = Row(0, State.FORKED, "each side changed this part of the document")
            disputed |= conflicts.take(database, note.id, other.id, row)
        else:
            notes.supersede(database, older, newer, actor, newer.created_at)
            if older is note:
                break
    return disputed


def _meet_values(database: Database, note: Note, actor: Actor) -> bool:
    """Compare it with the other values of its key."""
    others, disputed = notes.other_values(database, note), False
    known = {rival.note for rival in conflicts.rivals(database, [note.id])[note.id]} if others else ()
    for other in (other for other in others if other.id not in known):
        older, newer = _by_age(note, other)
        if newer.file and older.file not in (None, newer.file) and older.text != newer.text:
            notes.set_key(database, newer.id, file_names.set_apart(newer.file, newer.key or ""), actor)
            if newer is note:
                break
        # Neither side knew of the other's value, so the later one has no better claim.
        elif older.pinned or not (older.text == newer.text or writing.bypasses(note.kind, note.session)):
            conflicts.reopen(database, note.id, other.id, State.FOUND, "each side gave the key a value of its own")
            disputed = True
        else:
            notes.supersede(database, older, newer, actor, newer.created_at)
            if older is note:
                break
    return disputed


def _by_age(one: Note, other: Note) -> list[Note]:
    return sorted((one, other), key=lambda note: (exact(note.created_at), note.public_id))
