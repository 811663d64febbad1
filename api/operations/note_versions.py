"""A note's versions, its conflicts, and erasing it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import InvalidInput
from ...memory import conflicts, erasing, masking, notes, redaction, writing
from ...memory.notes import Actor, NoteVersion
from ...memory.transfer import removals
from ...worker import recall
from ..note_outlook import Name, NoteDecision, NoteId, Outlook
from ..note_records import NoteView, VersionView
from ..note_views import version_view
from ..service import Service
from ..table import Permission, operation
from ..where import Request
from .note_review import NotesAnswer, NotesRequest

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


@operation(Permission.READ_NOTES)
def note_history(service: Service, request: NoteHistoryRequest) -> NoteHistory:
    """Every version of a note, with its author, client, source and time."""
    note = notes.named(service.database, request.id)
    return NoteHistory([version_view(one) for one in notes.history(service.database, note)])


@operation(Permission.READ_NOTES)
def note_diff(service: Service, request: NoteDiffRequest) -> NoteDiff:
    """What changed between two versions of a note."""
    database = service.database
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


@operation(Permission.WRITE_NOTES)
def note_revert(service: Service, request: NoteRevertRequest) -> NoteView:
    """Save an earlier version as the newest. For a key, any of its values will do as the note."""
    outlook, database = Outlook(service, request), service.database
    note = notes.named(database, request.id)
    if note.key is not None and note.superseded_at is not None:
        note = next(iter(notes.with_key(database, note.namespace, note.key)), note)
    actor = outlook.actor(request.author)
    with outlook.lock([note]):
        with outlook.deciding():
            writing.revert(database, note.id, request.version, actor, request.based_on)
        outlook.judge_again(note)
    return outlook.views([note.id])[0]


@operation(Permission.WRITE_NOTES)
def note_resolve(service: Service, request: NoteResolveRequest) -> NotesAnswer:
    """Settle a conflict in favour of one note, which supersedes its rivals. Gives that note, then them."""
    outlook, database = Outlook(service, request), service.database
    note, actor = outlook.checked(notes.named(database, request.id)), outlook.actor(request.author)
    settle = conflicts.dismiss if request.keep_all else conflicts.resolve
    with outlook.deciding(among_rivals_of=note):
        others = settle(database, note.id, actor)
    return NotesAnswer(outlook.views([note.id, *others]))


@operation(Permission.WRITE_NOTES, destructive=True)
def note_erase(service: Service, request: NotesRequest) -> Erased:
    """Erase notes for good, with their versions, index entries and copies, and the earlier values of their keys.

    It takes each note's author, or a maintainer.
    """
    wanted = [notes.named(service.database, given) for given in request.ids]
    return erase_for_good(Outlook(service, request), wanted, request.author)


@operation(Permission.WRITE_NOTES, destructive=True)
def note_approve(service: Service, request: NotesRequest) -> Approved:
    """Carry out the erasures and redactions from `sync` that these notes await. `note_restore` turns one down."""
    outlook, database = Outlook(service, request), service.database
    wanted = list({note.id: note for note in (notes.named(database, given) for given in request.ids)}.values())
    actor, erased = outlook.actor(request.author), dict[int, notes.Note]()
    with outlook.lock(wanted), outlook.deciding():
        for note in wanted:
            if note.id not in erased:
                erased |= {one.id: one for one in removals.approve(database, note, actor)}
    wipe(service)
    return Approved(readable_ids(service, erased.values()), [one.public_id for one in wanted if one.id not in erased])


@operation(Permission.ADMIN, destructive=True)
def redact(service: Service, request: RedactRequest) -> Redacted:
    """Mask secrets in everything that is already stored, earlier versions too, and wipe the traces."""
    database = service.database
    if bool(request.pattern) != bool(request.name):
        raise InvalidInput("A pattern needs a name, and a name a pattern.")
    if request.dry_run:
        changed, others = redaction.preview(database, request.name, request.pattern)
    else:
        if request.forget:
            masking.remove_pattern(database, request.forget)
        if request.pattern:
            masking.add_pattern(database, request.name, request.pattern)
        actor = Actor(service.caller.name or "owner", service.client)
        changed, others = redaction.redact(database, actor)
        removals.mask_requests(database, actor)
        wipe(service)
    ids = [note.public_id for note in notes.get(database, changed).values()]
    return Redacted(ids, others, list(masking.own_patterns(database)))


def erase_for_good(outlook: Outlook, wanted: list[notes.Note], author: str) -> Erased:
    service, actor = outlook.service, outlook.actor(author)
    # A review that is under way would write to anchors that are gone.
    with outlook.lock(wanted), outlook.deciding():
        erased, remaining = erasing.erase(service.database, wanted, actor)
    wipe(service)
    return Erased(readable_ids(service, erased), readable_ids(service, remaining))


def readable_ids(service: Service, found: Iterable[notes.Note]) -> list[str]:
    return [note.public_id for note in found if note.namespace in service.caller.reads]


def wipe(service: Service) -> None:
    """Clear memory and files of what was erased or redacted."""
    service.progress("Wiping the database's files", 0, 0)
    recall.purge(service.workspace)
    service.database.scrub()


def _lines(version: NoteVersion) -> list[str]:
    about = {"kind": version.kind, "tags": ", ".join(version.tags), "state": version.task_state, "owner": version.owner}
    return [*(f"{name}: {value}" for name, value in about.items() if value), "", *version.text.split("\n")]
