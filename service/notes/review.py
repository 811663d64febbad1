"""Decisions on notes: editing, moving, retiring, pinning, settling conflicts, and undoing."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct

from ...core import limits
from ...core.errors import Ambiguous, InvalidInput, LimitExceeded, NotFound
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE, Position
from ...memory.db.database import Database
from ...memory.masking.masking import Notices
from ...memory.notes import conflicts, notes, undo, writing
from ...memory.notes.notes import Action, Actor, Kind, Note, TaskState
from ...memory.notes.times import parse_expiry
from ...memory.notes.undo import Decided
from ...memory.transfer import removals
from ..context import RequestContext
from ..requests import text_field
from ..staleness import vouching
from .confirming import (
    NoteConfirmRequest,
    capture,
    confirm,
    note_confirm,
    override_or_warn,
    require_here,
    unseen_code,
)
from .note_context import (
    Name,
    NoteContext,
    NoteDecision,
    NoteId,
    Override,
    Tags,
    changed_since_seen,
    fields_of,
)
from .overrides import contradictions_at, contradictions_of_move, record_override, refusal
from .views import NoteView

Recording = Callable[[Actor, Sequence[int]], AbstractContextManager[None]]
"""`undo.recording`, with its database and action given."""


class NotesRequest(NoteDecision, kw_only=True):
    ids: Annotated[list[NoteId], Meta(min_length=1, max_length=limits.NOTES_AT_ONCE)]


class NoteRetireRequest(NotesRequest, kw_only=True):
    reason: Annotated[str, text_field("Why they no longer hold.")] = ""


class NoteEditRequest(NoteDecision, kw_only=True):
    id: NoteId
    text: str | None = None
    kind: Kind | None = None
    tags: Annotated[Tags | None, Meta(description="These replace the note's tags.")] = None
    task_state: TaskState | None = None
    owner: Annotated[Name | None, Meta(description="Of a task. Empty for nobody.")] = None
    key: Annotated[str, text_field("One that no other note has. Empty for none.", limits.KEY_CHARS)] | None = None
    expires: Annotated[str, text_field("A time, or a span such as 12h. Empty for never.", limits.NAME_CHARS)] | None = (
        None
    )
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    source: Annotated[str, text_field("Where this was learned.")] = ""
    based_on: Annotated[int, Meta(ge=0, description="Refuse unless this is still the newest version.")] = 0
    override: Override = False


class NoteMoveRequest(NoteDecision, kw_only=True):
    id: NoteId
    to: Annotated[str, text_field("The code to anchor to, as for `on`. Leave it out to only untie `anchor`.")] = ""
    anchor: Annotated[str, text_field("Which anchor: its number from 1, or the end of its `on`.")] = ""
    add: Annotated[bool, Meta(description="Keep every anchor, and add one.")] = False
    override: Override = False


class NoteReviewRequest(NoteDecision, kw_only=True):
    id: NoteId
    action: Literal["confirm", "edit", "move", "retire"]
    text: Annotated[str, Meta(description="For edit, the new text. For move, the symbol. For retire, why.")] = ""
    anchor: Annotated[str, text_field("For move, which of several: its number from 1, or its name.")] = ""
    override: Override = False


class NoteResolveRequest(NoteDecision, kw_only=True):
    id: NoteId
    keep_all: Annotated[bool, Meta(description="The notes do not contradict each other after all.")] = False


class NotesAnswer(Struct):
    notes: list[NoteView]
    notices: Notices = UNSET


def note_edit(context: RequestContext, request: NoteEditRequest) -> NoteView:
    """Save a new version of a note. In its repository, a new text that the code does not contradict also vouches."""
    return edit(context, request, partial(undo.recording, context.database, Decided.EDITED))


def edit(context: RequestContext, request: NoteEditRequest, recording: Recording) -> NoteView:
    """Do what `note_edit` does, as the decision that `recording` stores."""
    note_context, database = NoteContext(context, request), context.database
    changes = fields_of(request, ("text", "kind", "tags", "task_state", "owner"))
    if all(change is None for change in (*changes.values(), request.key, request.expires, request.confidence)):
        hint = "Give a new text, kind, tags, key, expiry, confidence, state or owner."
        raise InvalidInput("There is nothing to change.", hint)
    note = notes.changeable(database, note_context.note_to_change(request.id).id)
    vouches = request.text and note_context.is_about(note)
    code = capture(note_context, note_context.positions(note)) if vouches else {}
    actor = note_context.actor(request.source)
    if code and unseen_code(note_context, [note], {note.id: code}):
        raise changed_since_seen(f"The code of note {note.public_id} has")
    with note_context.lock([note]), recording(actor, [note.id]):
        with note_context.deciding():
            edited = writing.edit(database, note.id, actor, based_on=request.based_on, **changes)
            _change_settings(database, edited, request, actor)
        note_context.judge_again(note)
        # Only the verdict on the new text tells whether it has mended a contradiction, or made one.
        found = note_context.positions(note) if code else {}
        if code and not contradictions_at(found):
            if edited.version == note.version:
                confirm(note_context, edited, found, code, actor)
            else:
                note_context.vouch(edited, code, actor)
            note_context.judge_again(note)
        if request.text:
            return override_or_warn(note_context, edited, actor, request.override)
    return note_context.view(note)


def note_move(context: RequestContext, request: NoteMoveRequest) -> NoteView:
    """Tie one of a note's anchors to other code, add an anchor, or untie one."""
    note_context, database = NoteContext(context, request).as_seen(), context.database
    if not (request.to or request.anchor) or (request.add and (request.anchor or not request.to)):
        raise InvalidInput("Say where to move the note, what to add, or which anchor to untie.")
    note = notes.changeable(database, notes.named(database, request.id).id)
    if anchor_store.anchors_of(context.home.database, [note.id]):
        require_here(note_context, note)
    note_context.require_seen_anchors(note)
    found = note_context.positions(note)
    spelled = note_context.spellings(found)
    old = None if request.add or not (found or request.anchor) else _chosen_anchor(note, found, spelled, request.anchor)
    revision, target = note_context.target(request.to) if request.to else (note_context.revision, None)
    repository = revision.repository.id
    code = vouching.capture(context.home.pool, revision, [target])[0] if target else None
    there = {anchor: found[anchor] for anchor in anchor_store.by_repository(database, found)[repository]}
    existing = code and next((anchor for anchor in there if there[anchor].place == code.version.place), None)
    # Lost code has gone on to the new place, and other branches may still have it at the old one: one anchor does both.
    was = there.get(old or 0)
    is_found_again = was and code and was.trail.lost and was.last_place.shape is code.version.place.shape
    successor = old if is_found_again else None
    if code and not (old or existing) and len(found) >= limits.NOTE_ANCHORS:
        raise LimitExceeded(f"A note may have at most {limits.NOTE_ANCHORS} anchors.")
    contradictions = contradictions_of_move(note_context, note, old, repository, code.version) if code else ""
    if contradictions and not request.override:
        raise refusal(note_context, note.public_id, contradictions)
    actor = note_context.actor()
    recording = undo.recording(database, Decided.MOVED, actor, [note.id])
    with note_context.lock([note], repository), note_context.deciding(), recording:
        anchor = code and (existing or successor or anchor_store.add_anchor(database, note.id, repository))
        if old and old != anchor:
            anchor_store.detach(database, old)
        if anchor and code:
            vouching.vouch(database, revision, anchor, note, code, actor.author)
        new = note_context.spelling(repository, code.version.place) if code else "nothing"
        notes.record(database, note.id, Action.MOVED, actor, f"{spelled[old] if old else 'nothing'} -> {new}")
        record_override(note_context, note, contradictions, actor)
    return note_context.view(note)


def note_retire(context: RequestContext, request: NoteRetireRequest) -> NotesAnswer:
    """Take notes out of every answer. Nothing is erased, and `note_restore` brings them back."""
    return _change_each(context, request, Decided.RETIRED, partial(notes.retire, reason=request.reason))


def note_restore(context: RequestContext, request: NotesRequest) -> NotesAnswer:
    """Bring back retired notes. The loser of a conflict brings the conflict back."""
    return _change_each(context, request, Decided.RESTORED, removals.restore_note)


def note_pin(context: RequestContext, request: NotesRequest) -> NotesAnswer:
    """Keep notes from being superseded by a new value of their key. That becomes a conflict."""
    return _change_each(context, request, Decided.PINNED, partial(notes.pin, pinned=True))


def note_unpin(context: RequestContext, request: NotesRequest) -> NotesAnswer:
    """Let pinned notes be superseded again."""
    return _change_each(context, request, Decided.UNPINNED, partial(notes.pin, pinned=False))


def note_review(context: RequestContext, request: NoteReviewRequest) -> NoteView:
    """Settle a stale note after reading today's code: confirm that it still holds, edit it, move it, or retire it."""
    shared = fields_of(request, NoteDecision.__struct_fields__)
    if request.action == "retire":
        return note_retire(context, NoteRetireRequest(ids=[request.id], reason=request.text, **shared)).notes[0]
    shared["override"] = request.override
    if request.action == "edit":
        return note_edit(context, NoteEditRequest(id=request.id, text=request.text, **shared))
    if request.action == "move":
        return note_move(context, NoteMoveRequest(id=request.id, to=request.text, anchor=request.anchor, **shared))
    return note_confirm(context, NoteConfirmRequest(ids=[request.id], **shared)).notes[0]


def note_resolve(context: RequestContext, request: NoteResolveRequest) -> NotesAnswer:
    """Settle a conflict in favour of one note, which supersedes its rivals. It comes first in the answer."""
    note_context, database = NoteContext(context, request), context.database
    note, actor = note_context.note_to_change(request.id), note_context.actor()
    settle = conflicts.dismiss if request.keep_all else conflicts.resolve
    with note_context.deciding(among_rivals_of=note):
        rivals = [rival.note for rival in conflicts.rivals(database, [note.id])[note.id]]
        with undo.recording(database, Decided.RESOLVED, actor, [note.id, *rivals]):
            others = settle(database, note.id, actor)
    return NotesAnswer(note_context.views([note.id, *others]))


def _change_settings(database: Database, note: Note, request: NoteEditRequest, actor: Actor) -> None:
    """Give a note the request's key, expiry and confidence, which belong to no version."""
    if request.key is not None:
        writing.change_key(database, note.id, request.key, actor)
    expires_at = note.expires_at
    if request.expires is not None:
        expires_at = parse_expiry(request.expires) if request.expires.strip() else None
    confidence = note.confidence if request.confidence is None else request.confidence
    notes.adjust(database, note.id, actor, expires_at, confidence)


def _change_each(
    context: RequestContext, request: NotesRequest, action: Decided, change: Callable[[Database, int, Actor], None]
) -> NotesAnswer:
    """Apply `change` to each of the request's notes, in one transaction."""
    note_context, database = NoteContext(context, request), context.database
    wanted = list(dict.fromkeys(note_context.note_to_change(given).id for given in request.ids))
    actor = note_context.actor()
    with note_context.deciding():
        # Declining another server's request is for good.
        waiting = removals.awaiting_approval(database, wanted)
        with undo.recording_each(database, action, actor, [note for note in wanted if note not in waiting]):
            for note in wanted:
                change(database, note, actor)
    return NotesAnswer(note_context.views(wanted))


def _chosen_anchor(note: Note, found: Mapping[int, Position], spelled: Mapping[int, str], spelling: str) -> int:
    """Return the anchor that `spelling` means. Without a spelling, return the only stale anchor, or the only one."""
    numbered = dict(enumerate(found, 1))
    if spelling:
        ends = (f":{spelling}", f".{spelling}", f"/{spelling}")
        fits = [anchor for anchor in found if spelled[anchor] == spelling] or [
            anchor
            for number, anchor in numbered.items()
            if spelling == str(number) or f"/{spelled[anchor]}".endswith(ends)
        ]
    else:
        fits = [anchor for anchor, position in found.items() if position.state in STALE] or list(found)
    candidates = [f"{number} ({spelled[anchor]})" for number, anchor in numbered.items()]
    if not fits:
        raise NotFound(f"Note {note.public_id} has no anchor {spelling!r}.", candidates=candidates)
    if len(fits) > 1:
        raise Ambiguous(f"Note {note.public_id} has several anchors.", "Pick one with `--anchor NUMBER`.", candidates)
    return fits[0]
