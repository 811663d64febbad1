"""Import, export and documents."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...memory import documents, namespaces, notes, repositories
from ...memory.document_text import text_of
from ...memory.documents import DocumentChange
from ...memory.notes import Origin
from ...memory.transfer import dump
from ...memory.transfer.importing import Import, ImportReport
from ...memory.transfer.records import NoteRecord
from ...memory.transfer.removals import Sender
from ...memory.transfer.sources import items_in
from ...memory.writing import Draft
from ...worker import recall
from ...worker.identity.sampling import Sampler
from ..note_outlook import Name, NoteWrite, Outlook, Tags
from ..note_views import timestamp
from ..service import Service
from ..table import Permission, operation
from ..where import Request, text_field
from .note_versions import erase_for_good, wipe

FileName = Annotated[str, text_field("The file's name. Its ending helps to tell its format.", limits.KEY_CHARS)]

Location = Annotated[
    str, text_field("Where it lies, to tell it from a namesake elsewhere. Only a hash is kept.", limits.PATH_CHARS)
]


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


@operation(Permission.WRITE_NOTES)
def import_notes(service: Service, request: ImportRequest) -> ImportReport:
    """Import JSON Lines, Markdown, or an export of ChatGPT, Claude or mem0. Returns when all of it is searchable."""
    outlook = Outlook(service, request)

    @cache
    def at_hand(commit: str) -> int | None:
        return place.repository.id if place and commit and place.objects.find_commit(commit) else None

    with _consumed(service, request.upload) as path:
        if request.namespace:
            namespaces.require_changeable(service.database, namespaces.checked_name(request.namespace))
        place, actor = outlook.place, outlook.actor(request.author)
        job = Import(
            service.database, actor, request.namespace, outlook.namespace(""), at_hand, request.sender, request.folder
        )
        known = repositories.every(service.workspace.database)
        report = job.run(items_in(service.workspace.pool, path, request.name), service.progress)
    if len(repositories.every(service.workspace.database)) > len(known):
        service.workspace.shared(Sampler).expire()
    if report.redacted:
        wipe(service)
    report.warning = recall.await_searchable(service.workspace, service.progress)
    return report


@operation(Permission.READ_NOTES)
def export_notes(service: Service, request: ExportRequest) -> Iterator[NoteRecord]:
    """Every note with its versions, story and anchors, in the form that `import_notes` reads."""
    for name in request.namespaces:
        notes.require_namespace(service.database, name)
    return dump.records(service.database, dump.exportable(service.database, request.namespaces))


@operation(Permission.WRITE_NOTES)
def document_add(service: Service, request: DocumentAddRequest) -> DocumentChange:
    """Cut a Markdown, text, HTML or PDF file into searchable chunks. It replaces the document of the same name.

    With `location`, a file from elsewhere gets a longer name instead.
    """
    outlook = Outlook(service, request)
    with _consumed(service, request.upload) as path, path.open("rb") as file:
        namespaces.require_changeable(service.database, namespace := outlook.namespace(request.namespace))
        text = text_of(service.workspace.pool, request.name, file.read(limits.DOCUMENT_BYTES + 1))
    whole = Draft(text=text, namespace=namespace, tags=request.tags, origin=Origin.IMPORT)
    change = documents.save(
        service.database, request.name, whole, outlook.actor(request.author, request.name), request.location
    )
    recall.await_searchable(service.workspace, service.progress)
    return change


@operation(Permission.READ_NOTES)
def document_list(service: Service, request: DocumentListRequest) -> DocumentList:
    """The documents that the caller may read."""
    found = documents.every(service.database, request.namespace)
    return DocumentList([DocumentView(one.name, one.namespace, one.chunks, timestamp(one.updated_at)) for one in found])


@operation(Permission.WRITE_NOTES, destructive=True)
def document_remove(service: Service, request: DocumentRemoveRequest) -> DocumentRemoved:
    """Retire a document's chunks, or erase them."""
    outlook, database = Outlook(service, request), service.database
    chunks = documents.named(database, outlook.namespace(request.namespace), request.name, ever=request.hard)
    if request.hard:
        return DocumentRemoved(len(erase_for_good(outlook, chunks, request.author).erased))
    actor = outlook.actor(request.author)
    with database.write():
        for chunk in chunks:
            notes.retire(database, chunk.id, actor, "its document was removed")
    return DocumentRemoved(len(chunks))


@contextmanager
def _consumed(service: Service, upload: str) -> Iterator[Path]:
    """Nothing in an upload is masked yet, so it must not wait to expire."""
    path = service.upload(upload)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
