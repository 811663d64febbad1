"""Taking back the review of a note."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ...core.errors import Conflict
from ...memory.anchors import anchor_store
from ...memory.notes import notes, writing
from ...memory.notes.notes import Action, Note
from ..context import RequestContext
from .note_context import NoteContext, NoteId, NoteWrite
from .records import NoteView
from .undoables import Undoable


class NoteUndoRequest(NoteWrite, kw_only=True):
    id: NoteId


def note_undo(context: RequestContext, request: NoteUndoRequest) -> NoteView:
    """Take back the caller's last confirm, edit or move of a note, unless it or its repository has changed since."""
    note_context, database = NoteContext(context, request), context.database
    named, actor = note_context.checked(notes.named(database, request.id)), note_context.actor(request.author)
    with note_context.lock([named]), database.write():
        note = notes.changeable(database, named.id)
        last = context.home.undoables.get(note)
        if not last or (last.caller, [last.act]) != (context.caller.name, notes.acts(database, note.id)[-1:]):
            hint = "Only your own last confirm, edit or move can be undone, and only until a sync or a restart."
            raise Conflict(f"There is nothing to undo on note {note.public_id}.", hint)
        anchor_store.restore_anchors(database, last.before)
        if note.version != last.before.note.version:
            writing.revert(database, note.id, last.before.note.version, actor)
        notes.record(database, note.id, Action.UNDONE, actor, last.act.action)
    return note_context.views([note.id])[0]


@contextmanager
def undoable(context: RequestContext, reviewed: Collection[Note]) -> Iterator[None]:
    """Around a change, inside the repository's lock. A change to several notes at once is not kept."""
    if len(reviewed) != 1:
        yield
        return
    (note,), database = reviewed, context.database
    before = anchor_store.copy_anchors(database, notes.get(database, [note.id]).get(note.id, note))
    earlier = len(notes.acts(database, note.id))
    yield
    if acts := notes.acts(database, note.id)[earlier:]:
        context.home.undoables.keep(Undoable(before, context.caller.name, acts[-1]))
