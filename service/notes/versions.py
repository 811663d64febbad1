"""A note's versions: listing and comparing them, and going back to one."""

from __future__ import annotations

from difflib import unified_diff
from typing import Annotated

from msgspec import Meta, Struct

from ...core.errors import InvalidInput
from ...memory.notes import notes, undo, writing
from ...memory.notes.notes import NoteVersion
from ...memory.notes.undo import Decided
from ..context import RequestContext
from ..requests import Request
from .confirming import override_or_warn
from .note_context import NoteContext, NoteDecision, NoteId, Override
from .views import NoteView, VersionView, view_of

VersionNumber = Annotated[int, Meta(ge=0)]


class NoteHistoryRequest(Request):
    id: NoteId


class NoteHistory(Struct):
    versions: Annotated[list[VersionView], Meta(description="Oldest first, with every other value of its key.")]


class NoteDiffRequest(NoteHistoryRequest):
    old: Annotated[VersionNumber, Meta(description="By default, the one before `new`.")] = 0
    new: Annotated[VersionNumber, Meta(description="By default, the note's newest.")] = 0


class NoteDiff(Struct):
    old: VersionView
    new: VersionView
    diff: str


class NoteRevertRequest(NoteDecision, kw_only=True):
    id: NoteId
    version: VersionNumber
    based_on: Annotated[VersionNumber, Meta(description="Refuse unless this is still the newest version.")] = 0
    override: Override = False


def note_history(context: RequestContext, request: NoteHistoryRequest) -> NoteHistory:
    """List every version of a note, with its author, client, source and time."""
    note = notes.named(context.database, request.id)
    return NoteHistory([view_of(VersionView, version) for version in notes.history(context.database, note)])


def note_diff(context: RequestContext, request: NoteDiffRequest) -> NoteDiff:
    """Return what changed between two versions of a note."""
    database = context.database
    note = notes.named(database, request.id)
    new = writing.version_of(database, note, request.new or note.version)
    earlier = [entry.version for entry in notes.history(database, note) if entry.version < new.version]
    if not (request.old or earlier):
        raise InvalidInput(f"Version {new.version} is the first of note {note.public_id}.")
    old = writing.version_of(database, note, request.old or earlier[-1])
    lines = unified_diff(_lines(old), _lines(new), f"version {old.version}", f"version {new.version}", lineterm="")
    return NoteDiff(view_of(VersionView, old), view_of(VersionView, new), "\n".join(lines))


def note_revert(context: RequestContext, request: NoteRevertRequest) -> NoteView:
    """Save an earlier version as the newest. For a key, any of its values will do as the note."""
    note_context, database = NoteContext(context, request), context.database
    note = note_context.note_to_change(request.id)
    if note.key is not None and note.superseded_at is not None:
        note = next(iter(notes.with_key(database, note.namespace, note.key)), note)
    actor = note_context.actor()
    note_context.positions(note)  # This reads the checkout, whose lock comes before the repository's.
    with note_context.lock([note]), undo.recording(database, Decided.REVERTED, actor, [note.id]):
        with note_context.deciding():
            reverted = writing.revert(database, note.id, request.version, actor, request.based_on)
        note_context.judge_again(note)
        return override_or_warn(note_context, reverted, actor, request.override)


def _lines(version: NoteVersion) -> list[str]:
    about = {"kind": version.kind, "tags": ", ".join(version.tags), "state": version.task_state, "owner": version.owner}
    return [*(f"{name}: {value}" for name, value in about.items() if value), "", *version.text.split("\n")]
