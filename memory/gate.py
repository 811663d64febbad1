"""What the write gate looks for among a draft's neighbours, all of which are in the draft's own namespace."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from ..anchors.model import Place
from ..core import limits
from ..core.errors import Conflict
from . import notes, positions, statements, vouches
from .database import Database
from .drafts import Draft
from .notes import Kind, Note

_TWINS_TRIED = 20


class Outcome(StrEnum):
    STORED = "stored"
    DUPLICATE = "duplicate"
    MERGED = "merged"
    CONFLICT = "conflict"
    REJECTED = "rejected"


class Tie(NamedTuple):
    """Code that a draft is to be anchored to."""

    place: Place
    blob: str
    beside: Collection[int]
    """Anchors that are known to be on that code already."""
    attach: Callable[[Note], None]


def bypasses(kind: str, session: str | None) -> bool:
    """What happened, and what a document says, may well repeat or contradict something else."""
    return kind in (Kind.EPISODE, Kind.DOCUMENT) or session is not None


def holders(database: Database, draft: Draft) -> list[Note]:
    """The notes that have the draft's key and are not superseded. There are two only in a conflict."""
    found = notes.with_key(database, draft.namespace, draft.key) if draft.key else []
    newest = max((note.version for note in found), default=0)
    if draft.based_on not in (0, newest):
        state = f"is now at version {newest}, not {draft.based_on}" if newest else "has no value"
        raise Conflict(f"The key {draft.key!r} {state}.", "Read it again, then repeat the write.")
    return found


def twin(database: Database, draft: Draft, holding_key: Sequence[Note], code: Sequence[Tie]) -> Note | None:
    """A note that holds and says the same word for word, and that can take the draft's anchors and tags."""
    wording = statements.wording(draft.text)
    if draft.key:
        same = [note for note in holding_key if note.holds and statements.wording(note.text) == wording]
    elif bypasses(draft.kind, draft.session):
        return None
    else:
        # Without the `+`, the index of rules would make SQLite compile this again for every value of `kind`.
        query = (
            "SELECT id FROM notes WHERE wording = ? AND namespace = (SELECT id FROM namespaces WHERE name = ?)"
            f" AND +kind = ? AND {notes.holding('notes')} ORDER BY id DESC LIMIT {_TWINS_TRIED}"
        )
        with database.read() as connection:
            found = [note for (note,) in connection.execute(query, (wording, draft.namespace, draft.kind))]
        same = list(notes.get(database, found).values()) if found else []
    return next((note for note in same if _can_take(database, note, draft, code)), None)


def new_ties(database: Database, note: Note, code: Sequence[Tie]) -> list[Tie]:
    """Those that the note lacks."""
    if not code:
        return []
    anchors = vouches.anchors_of(database, [note.id])[note.id]
    blobs = {tie.place.path: tie.blob for tie in code}
    # Someone may have tied it since `beside` was found.
    seen = {position.last_place for position in positions.sighted(database, anchors, lambda _: blobs).values()}
    return [tie for tie in code if tie.place not in seen and not any(anchor in tie.beside for anchor in anchors)]


def _can_take(database: Database, note: Note, draft: Draft, code: Sequence[Tie]) -> bool:
    if any(getattr(note, field) != getattr(draft, field) for field in ("kind", "expires_at", "task_state", "owner")):
        return False
    if note.repository and draft.repository and note.repository != draft.repository:
        return False
    if len({*note.tags, *draft.tags}) > limits.NOTE_TAGS:
        return False
    anchors = len(vouches.anchors_of(database, [note.id])[note.id]) if code else 0
    return anchors + len(new_ties(database, note, code)) <= limits.NOTE_ANCHORS
