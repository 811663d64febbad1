"""A note's versions, its conflicts, and erasing it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import InvalidInput
from ...memory.masking import masking
from ...memory.notes import conflicts, erasing, notes, writing
from ...memory.notes.notes import Actor, NoteVersion
from ...memory.transfer import removals
from ..context import RequestContext
from ..requests import Request
from .note_context import Name, NoteContext, NoteDecision, NoteId
from .review import NotesAnswer, NotesRequest
from .views import NoteView, VersionView, version_view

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


class NoteResolveRequest(NoteDecision, kw_only=True):
    id: NoteId
    keep_all: Annotated[bool, Meta(description="The notes do not contradict each other after all.")] = False


class Erased(Struct):
    erased: list[str]
    remaining: Annotated[
        list[str], Meta(description="Notes that share text with them, but are someone else's or hold other work too.")
    ] = []


class Approved(Struct):
    erased: list[str]
    redacted: list[str]


class RedactRequest(Request):
    pattern: Annotated[
        str, Meta(description="A regular expression to mask from now on.", max_length=limits.QUERY_CHARS)
    ] = ""
    name: Annotated[Name, Meta(description="What the pattern is called.")] = ""
    forget: Annotated[Name, Meta(description="The name of a pattern to drop. What it masked stays masked.")] = ""
    dry_run: bool = False


class Redacted(Struct):
    notes: list[str]
    other_texts: int
    patterns: Annotated[list[str], Meta(description="The names of the team's own.")]


def note_history(context: RequestContext, request: NoteHistoryRequest) -> NoteHistory:
    """Every version of a note, with its author, client, source and time."""
    note = notes.named(context.database, request.id)
    return NoteHistory([version_view(one) for one in notes.history(context.database, note)])


def note_diff(context: RequestContext, request: NoteDiffRequest) -> NoteDiff:
    """What changed between two versions of a note."""
    database = context.database
    note = notes.named(database, request.id)
    new = writing.version_of(database, note, request.new or note.version)
    earlier = [one.version for one in notes.history(database, note) if one.version < new.version]
    if not (request.old or earlier):
        raise InvalidInput(f"Version {new.version} is the first of note {note.public_id}.")
    old = writing.version_of(database, note, request.old or earlier[-1])
    lines = difflib.unified_diff(
        _lines(old), _lines(new), f"version {old.version}", f"version {new.version}", lineterm=""
    )
    return NoteDiff(version_view(old), version_view(new), "\n".join(lines))


def note_revert(context: RequestContext, request: NoteRevertRequest) -> NoteView:
    """Save an earlier version as the newest. For a key, any of its values will do as the note."""
    note_context, database = NoteContext(context, request), context.database
    note = notes.named(database, request.id)
    if note.key is not None and note.superseded_at is not None:
        note = next(iter(notes.with_key(database, note.namespace, note.key)), note)
    actor = note_context.actor(request.author)
    with note_context.lock([note]):
        with note_context.deciding():
            writing.revert(database, note.id, request.version, actor, request.based_on)
        note_context.judge_again(note)
    return note_context.views([note.id])[0]


def note_resolve(context: RequestContext, request: NoteResolveRequest) -> NotesAnswer:
    """Settle a conflict in favour of one note, which supersedes its rivals. Gives that note, then them."""
    note_context, database = NoteContext(context, request), context.database
    note, actor = note_context.checked(notes.named(database, request.id)), note_context.actor(request.author)
    settle = conflicts.dismiss if request.keep_all else conflicts.resolve
    with note_context.deciding(among_rivals_of=note):
        others = settle(database, note.id, actor)
    return NotesAnswer(note_context.views([note.id, *others]))


def note_erase(context: RequestContext, request: NotesRequest) -> Erased:
    """Erase notes for good, with their versions, index entries and copies, and the earlier values of their keys.

    It takes each note's author, or a maintainer.
    """
    wanted = [notes.named(context.database, given) for given in request.ids]
    return erase_for_good(NoteContext(context, request), wanted, request.author)


def note_approve(context: RequestContext, request: NotesRequest) -> Approved:
    """Carry out the erasures and redactions from `sync` that these notes await. `note_restore` turns one down."""
    note_context, database = NoteContext(context, request), context.database
    wanted = list({note.id: note for note in (notes.named(database, given) for given in request.ids)}.values())
    actor, erased = note_context.actor(request.author), dict[int, notes.Note]()
    with note_context.lock(wanted), note_context.deciding():
        for note in wanted:
            if note.id not in erased:
                erased |= {one.id: one for one in removals.approve(database, note, actor)}
    wipe(context)
    return Approved(readable_ids(context, erased.values()), [one.public_id for one in wanted if one.id not in erased])


def redact(context: RequestContext, request: RedactRequest) -> Redacted:
    """Mask secrets in everything that is already stored, earlier versions too, and wipe the traces."""
    database = context.database
    if bool(request.pattern) != bool(request.name):
        raise InvalidInput("A pattern needs a name, and a name a pattern.")
    if request.dry_run:
        changed, others = erasing.preview_redaction(database, request.name, request.pattern)
    else:
        if request.forget:
            masking.remove_pattern(database, request.forget)
        if request.pattern:
            masking.add_pattern(database, request.name, request.pattern)
        actor = Actor(context.caller.name or "owner", context.client)
        changed, others = erasing.redact_all(database, actor)
        removals.mask_requests(database, actor)
        wipe(context)
    ids = [note.public_id for note in notes.get(database, changed).values()]
    return Redacted(ids, others, list(masking.own_patterns(database)))


def erase_for_good(note_context: NoteContext, wanted: list[notes.Note], author: str) -> Erased:
    context, actor = note_context.context, note_context.actor(author)
    # A review that is under way would write to anchors that are gone.
    with note_context.lock(wanted), note_context.deciding():
        erased, remaining = erasing.erase(context.database, wanted, actor)
    wipe(context)
    return Erased(readable_ids(context, erased), readable_ids(context, remaining))


def readable_ids(context: RequestContext, found: Iterable[notes.Note]) -> list[str]:
    return [note.public_id for note in found if note.namespace in context.caller.reads]


def wipe(context: RequestContext) -> None:
    """Clear memory and files of what was erased or redacted."""
    context.progress("Wiping the database's files", 0, 0)
    context.home.recall_index.purge()
    context.database.scrub()


def _lines(version: NoteVersion) -> list[str]:
    about = {"kind": version.kind, "tags": ", ".join(version.tags), "state": version.task_state, "owner": version.owner}
    return [*(f"{name}: {value}" for name, value in about.items() if value), "", *version.text.split("\n")]
