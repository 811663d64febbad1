"""Taking back the review of a note."""

from __future__ import annotations

from ...core.errors import Conflict
from ...memory import notes, undo, writing
from ...memory.notes import Action
from ..note_outlook import NoteId, NoteWrite, Outlook
from ..note_records import NoteView
from ..service import Service
from ..table import Permission, operation
from ..undoing import Undoables


class NoteUndoRequest(NoteWrite, kw_only=True):
    id: NoteId


@operation(Permission.WRITE_NOTES)
def note_undo(service: Service, request: NoteUndoRequest) -> NoteView:
    """Take back the caller's last confirm, edit or move of a note, unless it or its repository has changed since."""
    outlook, database = Outlook(service, request), service.database
    named, actor = outlook.checked(notes.named(database, request.id)), outlook.actor(request.author)
    with outlook.lock([named]), database.write():
        note = notes.changeable(database, named.id)
        last = service.workspace.shared(Undoables).get(note)
        if not last or (last.caller, [last.act]) != (service.caller.name, notes.acts(database, note.id)[-1:]):
            hint = "Only your own last confirm, edit or move can be undone, and only until a sync or a restart."
            raise Conflict(f"There is nothing to undo on note {note.public_id}.", hint)
        undo.put_back(database, last.before)
        if note.version != last.before.note.version:
            writing.revert(database, note.id, last.before.note.version, actor)
        notes.record(database, note.id, Action.UNDONE, actor, last.act.action)
    return outlook.views([note.id])[0]
