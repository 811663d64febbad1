"""Erasing notes for good, and redacting secrets in what is stored."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import InvalidInput
from ...memory.masking import masking
from ...memory.notes import erasing, notes
from ...memory.notes.notes import Actor
from ...memory.transfer import removals
from ..context import RequestContext
from ..requests import Request
from .note_context import Name, NoteContext
from .review import NotesRequest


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


def note_erase(context: RequestContext, request: NotesRequest) -> Erased:
    """Erase notes for good, with their versions, index entries and copies, and the earlier values of their keys.

    It takes each note's author, or a maintainer.
    """
    wanted = [notes.named(context.database, given) for given in request.ids]
    return erase_notes(NoteContext(context, request), wanted)


def note_approve(context: RequestContext, request: NotesRequest) -> Approved:
    """Carry out the erasures and redactions from `sync` that these notes await. `note_restore` turns one down."""
    note_context, database = NoteContext(context, request), context.database
    wanted = list({note.id: note for note in (notes.named(database, given) for given in request.ids)}.values())
    actor, erased = note_context.actor(), dict[int, notes.Note]()
    with note_context.lock(wanted), note_context.deciding():
        for note in wanted:
            if note.id not in erased:
                erased |= {gone.id: gone for gone in removals.approve(database, note, actor)}
    wipe(context)
    redacted = [note.public_id for note in wanted if note.id not in erased]
    return Approved(readable_ids(context, erased.values()), redacted)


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


def erase_notes(note_context: NoteContext, wanted: list[notes.Note]) -> Erased:
    """Erase notes, and wipe their text from memory and from the database's files."""
    context, actor = note_context.context, note_context.actor()
    # A review that is under way would write to anchors that are gone.
    with note_context.lock(wanted), note_context.deciding():
        erased, remaining = erasing.erase(context.database, wanted, actor)
    wipe(context)
    return Erased(readable_ids(context, erased), readable_ids(context, remaining))


def readable_ids(context: RequestContext, found: Iterable[notes.Note]) -> list[str]:
    return [note.public_id for note in found if note.namespace in context.caller.reads]


def wipe(context: RequestContext) -> None:
    """Clear memory and the database's files of what was erased or redacted."""
    context.progress("Wiping the database's files", 0, 0)
    context.home.recall_index.purge()
    context.database.scrub()
