"""What `sync` needs of a server, beside `import_notes`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ...core import limits
from ...memory.masking import masking
from ...memory.notes import erasing, notes
from ...memory.notes.erasing import Erasure
from ...memory.transfer import dump, removals
from ...memory.transfer.records import NoteRecord
from ...memory.transfer.removals import Sender
from ..context import RequestContext
from ..requests import Request
from .note_context import Name, NoteContext, NoteWrite
from .versions import readable_ids, wipe

# Ids and times, which nobody wrote and which a team's pattern may well match.
_NOT_TEXT = frozenset("id superseded_by at follows covers file commit draft blob witness".split())


class SyncExportRequest(Request):
    namespace: Annotated[Name, Meta(min_length=1)]


class SyncRow(Struct):
    id: str
    note: Annotated[NoteRecord | None, Meta(description="Null if it was erased here, or holds a secret.")]
    secrets: Annotated[list[str], Meta(description="The kinds that were found in it.")]
    erasure: Annotated[Erasure | None, Meta(description="For `sync_erase` on the other side.")] = None


class SyncEraseRequest(NoteWrite, kw_only=True):
    namespace: Annotated[Name, Meta(min_length=1)]
    erasures: Annotated[list[Erasure], Meta(max_length=limits.NOTES_AT_ONCE)]
    sender: Annotated[Sender, Meta(description="Who says that they were erased.")] = Sender.UNVERIFIED


class SyncErased(Struct):
    erased: list[str]
    awaiting_approval: Annotated[list[str], Meta(description="Notes that are retired until `note_approve`.")]


def sync_export(context: RequestContext, request: SyncExportRequest) -> Iterator[SyncRow]:
    """A namespace's notes and erasures. A note that awaits approval is left out, and one with a secret only named."""
    database = context.database
    for public_id, erasure in erasing.erased_in(database, request.namespace).items():
        yield SyncRow(public_id, None, [], erasure)
    patterns, withheld = masking.own_patterns(database), removals.awaiting_approval(database)
    wanted = [note for note in dump.exportable(database, [request.namespace]) if note not in withheld]
    # The other side would bring back a vouch that was undone here afterwards.
    context.home.undoables.forget(wanted)
    for record in dump.records(database, wanted):
        found = sorted(_secrets(patterns, msgspec.to_builtins(record)))
        yield SyncRow(record.id, None if found else record, found)


def sync_erase(context: RequestContext, request: SyncEraseRequest) -> SyncErased:
    """Erase what another server erased. A note is only retired if the sender is in doubt, or did not see an edit."""
    note_context, database = NoteContext(context, request), context.database
    found = (notes.with_id(database, erasure.id) for erasure in request.erasures)
    actor = note_context.actor(request.author)
    with note_context.lock([note for note in found if note and note.namespace == request.namespace]):
        erased, pending = removals.receive_erasures(
            database, request.namespace, request.erasures, actor, request.sender
        )
    if erased:
        wipe(context)
    return SyncErased(readable_ids(context, erased), readable_ids(context, pending))


def _secrets(patterns: Mapping[str, str], record: object) -> set[str]:
    """Text is masked when it is written, but a pattern may be newer than a note, and code is kept as it was."""
    return {name for text in set(_texts(record)) for name in masking.mask_with(patterns, text).found}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for name, part in value.items():
            yield from () if name in _NOT_TEXT or name.endswith("_at") else _texts(part)
    elif isinstance(value, (list, tuple)):
        for part in value:
            yield from _texts(part)
