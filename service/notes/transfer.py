"""Moving notes in and out of a server: import, export, documents, and the server's side of `sync`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ...core import limits
from ...core.skipped import SkipLog
from ...memory.masking import masking
from ...memory.notes import documents, erasing, notes
from ...memory.notes.document_text import text_of
from ...memory.notes.documents import DocumentChange
from ...memory.notes.erasing import Erasure
from ...memory.notes.notes import Origin
from ...memory.notes.writing import Draft
from ...memory.repositories import repositories
from ...memory.transfer import dump, removals
from ...memory.transfer.importing import Importer, ImportReport
from ...memory.transfer.records import NoteRecord
from ...memory.transfer.removals import Sender
from ...memory.transfer.sources import ImportReader
from ..context import RequestContext
from ..repositories.twins import expire_samples
from ..requests import Request, text_field
from .erasing import erase_notes, readable_ids, wipe
from .note_context import Name, NoteContext, NoteWrite, Tags
from .views import view_of

FileName = Annotated[str, text_field("The file's name. Its ending helps to tell its format.", limits.KEY_CHARS)]
Location = Annotated[
    str, text_field("Where it lies, to tell it from a namesake elsewhere. Only a hash is kept.", limits.PATH_CHARS)
]

# Ids and times, which nobody wrote and which a team's pattern may well match.
_NOT_TEXT = frozenset("id superseded_by at follows covers file commit draft blob witness".split())


class ImportRequest(NoteWrite, kw_only=True):
    upload: Annotated[str, Meta(description="A folder of Markdown is sent as a zip archive.", max_length=100)]
    name: FileName = "the file"
    namespace: Annotated[Name, Meta(description="For every row. By default, the row's own, else the usual one.")] = ""
    sender: Annotated[Sender, Meta(description="For `sync`: who wrote the file, if not the caller.")] = Sender.USER
    folder: Location = ""


class ExportRequest(Request):
    namespaces: Annotated[
        tuple[Name, ...], Meta(description="By default, all that the caller may read.", max_length=limits.NOTES_AT_ONCE)
    ] = ()


class DocumentAddRequest(NoteWrite, kw_only=True):
    upload: Annotated[str, Meta(max_length=100)]
    name: FileName
    namespace: Name = ""
    tags: Tags = ()
    location: Location = ""


class DocumentListRequest(Request):
    namespace: Name = ""


class DocumentView(Struct):
    name: str
    namespace: str
    chunks: int
    updated_at: str


class DocumentList(Struct):
    documents: list[DocumentView]


class DocumentRemoveRequest(NoteWrite, kw_only=True):
    name: FileName
    namespace: Name = ""
    hard: Annotated[bool, Meta(description="Erase it for good, with every chunk that it ever had.")] = False


class DocumentRemoved(Struct):
    chunks: int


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


def import_notes(context: RequestContext, request: ImportRequest) -> ImportReport:
    """Import JSON Lines, Markdown, or an export of ChatGPT, Claude or mem0. Wait until all of it is searchable."""
    note_context = NoteContext(context, request)

    @cache
    def locate(commit: str) -> int | None:
        return resolved.repository.id if resolved and commit and resolved.objects.find_commit(commit) else None

    with _consumed(context, request.upload) as path:
        if request.namespace:
            notes.require_changeable(context.database, notes.checked_namespace(request.namespace))
        resolved, actor = note_context.resolved, note_context.actor()
        default = note_context.namespace("")
        importer = Importer(context.database, actor, request.namespace, default, locate, request.sender, request.folder)
        known = repositories.every(context.home.database)
        reader = ImportReader(context.home.pool)
        report = importer.run(reader.items_in(path, request.name), context.progress)
        report.skipped = reader.skipped.report()
    if len(repositories.every(context.home.database)) > len(known):
        expire_samples(context.home)
    if report.redacted:
        wipe(context)
    report.warning = context.home.recall_index.complete(context.progress)
    return report


def export_notes(context: RequestContext, request: ExportRequest) -> Iterator[NoteRecord]:
    """Export every note with its versions, story and anchors, in the form that `import_notes` reads."""
    for name in request.namespaces:
        notes.require_namespace(context.database, name)
    return dump.records(context.database, dump.exportable(context.database, request.namespaces))


def document_add(context: RequestContext, request: DocumentAddRequest) -> DocumentChange:
    """Cut a Markdown, text, HTML or PDF file into searchable chunks. It replaces the document of the same name.

    With `location`, a file from elsewhere gets a longer name instead.
    """
    note_context, skipped = NoteContext(context, request), SkipLog()
    with _consumed(context, request.upload) as path, path.open("rb") as file:
        notes.require_changeable(context.database, namespace := note_context.namespace(request.namespace))
        text = text_of(context.home.pool, request.name, file.read(limits.DOCUMENT_BYTES + 1), skipped)
    whole = Draft(text=text, namespace=namespace, tags=request.tags, origin=Origin.IMPORT)
    change = documents.save(context.database, request.name, whole, note_context.actor(request.name), request.location)
    change.skipped = skipped.report()
    context.home.recall_index.complete(context.progress)
    return change


def document_list(context: RequestContext, request: DocumentListRequest) -> DocumentList:
    """List the documents that the caller may read."""
    found = documents.every(context.database, request.namespace)
    return DocumentList([view_of(DocumentView, document) for document in found])


def document_remove(context: RequestContext, request: DocumentRemoveRequest) -> DocumentRemoved:
    """Retire a document's chunks, or erase them."""
    note_context, database = NoteContext(context, request), context.database
    chunks = documents.named(database, note_context.namespace(request.namespace), request.name, ever=request.hard)
    if request.hard:
        return DocumentRemoved(len(erase_notes(note_context, chunks).erased))
    actor = note_context.actor()
    with database.write():
        for chunk in chunks:
            notes.retire(database, chunk.id, actor, "its document was removed")
    return DocumentRemoved(len(chunks))


def sync_export(context: RequestContext, request: SyncExportRequest) -> Iterator[SyncRow]:
    """Export a namespace's notes and erasures.

    A note that awaits approval is left out, and one with a secret is only named.
    """
    database = context.database
    for public_id, erasure in erasing.erased_in(database, request.namespace).items():
        yield SyncRow(public_id, None, [], erasure)
    patterns, withheld = masking.own_patterns(database), removals.awaiting_approval(database)
    wanted = [note for note in dump.exportable(database, [request.namespace]) if note not in withheld]
    for record in dump.records(database, wanted):
        found = sorted(_secrets(patterns, msgspec.to_builtins(record)))
        yield SyncRow(record.id, None if found else record, found)


def sync_erase(context: RequestContext, request: SyncEraseRequest) -> SyncErased:
    """Erase what another server erased. A note is only retired if the sender is in doubt, or did not see an edit."""
    note_context, database = NoteContext(context, request), context.database
    found = (notes.with_id(database, erasure.id) for erasure in request.erasures)
    actor = note_context.actor()
    with note_context.lock([note for note in found if note and note.namespace == request.namespace]):
        erased, held = removals.receive_erasures(database, request.namespace, request.erasures, actor, request.sender)
    if erased:
        wipe(context)
    return SyncErased(readable_ids(context, erased), readable_ids(context, held))


@contextmanager
def _consumed(context: RequestContext, upload: str) -> Iterator[Path]:
    """Yield an upload's path, and then delete the file at once, because nothing in it is masked."""
    path = context.upload(upload)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _secrets(patterns: Mapping[str, str], record: object) -> set[str]:
    """Return the kinds of secret in a record. A pattern may be newer than a note, and code is stored unmasked."""
    return {name for text in set(_texts(record)) for name in masking.mask_with(patterns, text).found}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for name, part in value.items():
            if name not in _NOT_TEXT and not name.endswith("_at"):
                yield from _texts(part)
    elif isinstance(value, (list, tuple)):
        for part in value:
            yield from _texts(part)
