"""Listing the caller's decisions, and undoing them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from ...core import limits
from ...core.errors import Conflict, NotFound
from ...memory.db.database import Database
from ...memory.notes import notes, undo
from ...memory.notes.notes import Note
from ...memory.notes.undo import Decided, Decision
from ...memory.transcripts import gist
from ..context import RequestContext
from ..requests import Request, text_field
from .note_context import NoteContext, NoteId, NoteWrite
from .views import NoteView, timestamp

_SUBJECT_CHARS = 120
_WHEN_POSSIBLE = "You can undo your own decision until something else is done to its note, and while you may change it."


class NoteUndoRequest(NoteWrite, kw_only=True):
    id: NoteId


class DecisionListRequest(Request, kw_only=True):
    id: Annotated[str, text_field("Only those on this note.", limits.NAME_CHARS)] = ""
    limit: Annotated[int, Meta(ge=1, le=limits.NOTES_AT_ONCE)] = 20


class DecisionUndoRequest(NoteWrite, kw_only=True):
    decision: Annotated[str, text_field("A decision's id, or a note's for the last on that note.", limits.NAME_CHARS)]


class DecisionView(Struct):
    id: str
    action: Decided
    at: str
    client: str
    count: Annotated[int, Meta(description="More than 1 for a request on several notes.")]
    note: Annotated[str | None, Meta(description="The first of its notes that the caller may read.")]
    subject: Annotated[str, Meta(description="The start of that note's text, or the title of the proposal.")]


class DecisionList(Struct):
    decisions: list[DecisionView]


class UndoneDecision(Struct):
    undone: DecisionView
    skipped: Annotated[int, Meta(description="How many of its notes have changed since, and were left as they are.")]


def decision_list(context: RequestContext, request: DecisionListRequest) -> DecisionList:
    """List the caller's decisions on notes, promotions and proposals that can still be undone, the latest first."""
    note = notes.named(context.database, request.id).id if request.id else None
    return DecisionList([_view(context, found) for found in undo.latest(context.database, request.limit, note=note)])


def decision_undo(context: RequestContext, request: DecisionUndoRequest) -> UndoneDecision:
    """Take back one of the caller's decisions. Of a request on several notes, any that has changed since is left."""
    database = context.database
    if size := undo.size(database, request.decision):
        decision = next(iter(undo.latest(database, 1, public_id=request.decision)), None)
    else:
        try:
            note = notes.named(database, request.decision)
        except NotFound:
            hint = "A decision is forgotten once it is undone. `anchorline note undo` lists the others."
            raise NotFound(f"There is no decision or note {request.decision!r}.", hint) from None
        decision, size = _last_on(database, note), 1
    if decision:
        view = _view(context, decision)
        if undone := _take_back(NoteContext(context, request), decision.parts):
            return UndoneDecision(replace(view, count=len(undone)), size - len(undone))
    raise Conflict("That decision can no longer be undone.", _WHEN_POSSIBLE)


def note_undo(context: RequestContext, request: NoteUndoRequest) -> NoteView:
    """Take back the caller's last decision on a note, unless something else has been done to the note since."""
    note_context, database = NoteContext(context, request), context.database
    note = note_context.note_to_change(request.id)
    affected = undo.notes_of(database, _last_on(database, note).parts)
    if not _take_back(note_context, list(affected)):
        raise _nothing_to_undo(note)
    # Undoing a promotion erases the shared copy, and brings back the original.
    remaining = notes.in_order(database, [note.id, *chain(*affected.values())])
    if not (readable := [kept for kept in remaining if kept.namespace in context.caller.reads]):
        raise NotFound(f"The promotion is undone, so note {note.public_id} is gone from {note.namespace}.")
    return note_context.view(readable[0])


def _last_on(database: Database, note: Note) -> Decision:
    """Return the caller's last decision on a note, less its parts on other notes. Raise if none can be undone."""
    for decision in undo.latest(database, 1, note=note.id):
        affected = undo.notes_of(database, decision.parts)
        return decision._replace(parts=[part for part in decision.parts if note.id in affected[part]])
    raise _nothing_to_undo(note)


def _nothing_to_undo(note: Note) -> Conflict:
    return Conflict(f"There is nothing to undo on note {note.public_id}.", _WHEN_POSSIBLE)


def _take_back(note_context: NoteContext, parts: Sequence[int]) -> list[int]:
    """Undo the parts of a decision that can be, and return them."""
    database, actor = note_context.database, note_context.actor()
    affected = notes.get(database, chain(*undo.notes_of(database, parts).values()))
    with note_context.lock(affected.values()):
        undone = undo.take_back(database, parts, actor)
        now = notes.get(database, affected).values()
        note_context.judge_again(*(note for note in now if note.text != affected[note.id].text))
    return undone


def _view(context: RequestContext, decision: Decision) -> DecisionView:
    database, first = context.database, decision.parts[0]
    affected = notes.in_order(database, undo.notes_of(database, [first])[first])
    note = next((note for note in affected if note.namespace in context.caller.reads), None)
    proposal = undo.proposal_of(database, first)
    subject = proposal.title if proposal else note.text if note else ""
    return DecisionView(
        id=decision.public_id,
        action=decision.action,
        at=timestamp(decision.at),
        client=decision.client,
        count=len(decision.parts),
        note=note.public_id if note else None,
        subject=gist(subject, _SUBJECT_CHARS),
    )
