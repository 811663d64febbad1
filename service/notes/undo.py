"""Taking back the review of a note."""

from __future__ import annotations

from ...core.errors import Conflict
from ...memory.anchors import undo
from ...memory.notes import notes, writing
from ...memory.notes.notes import Action
from ..context import RequestContext
from .note_context import NoteContext, NoteId, NoteWrite
from .records import NoteView
from .undoing import Undoables


class NoteUndoRequest(NoteWrite, kw_only=True):
    id: NoteId


def note_undo(context: RequestContext, request: NoteUndoRequest) -> NoteView:
    """Take back the caller's last confirm, edit or move of a note, unless it or its repository has changed since."""
    note_context, database = NoteContext(context, request), context.database
    named, actor = note_context.checked(notes.named(database, request.id)), note_context.actor(request.author)
    with note_context.lock([named]), database.write():
        note = notes.changeable(database, named.id)
        last = context.home.shared(Undoables).get(note)
        if not last or (last.caller, [last.act]) != (context.caller.name, notes.acts(database, note.id)[-1:]):
            hint = "Only your own last confirm, edit or move can be undone, and only until a sync or a restart."
            raise Conflict(f"There is nothing to undo on note {note.public_id}.", hint)
        undo.put_back(database, last.before)
        if note.version != last.before.note.version:
            writing.revert(database, note.id, last.before.note.version, actor)
        notes.record(database, note.id, Action.UNDONE, actor, last.act.action)
    return note_context.views([note.id])[0]
