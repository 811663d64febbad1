"""What `sync` needs of a server, beside `import_notes`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from ...memory import masking
from ...memory.transfer import dump
from ...memory.transfer.records import NoteRecord
from ..note_outlook import Name
from ..service import Service
from ..table import Permission, operation
from ..where import Request


class SyncExportRequest(Request):
    namespace: Annotated[Name, Meta(min_length=1)]


class SyncRow(Struct):
    id: str
    note: Annotated[NoteRecord | None, Meta(description="Null if it was erased here, or holds a secret.")]
    secrets: Annotated[list[str], Meta(description="The kinds that were found in it.")]


@operation(Permission.READ_NOTES)
def sync_export(service: Service, request: SyncExportRequest) -> Iterator[SyncRow]:
    """A namespace's notes, less those with a secret in any version or in their code, and the ids of erased ones."""
    database = service.database
    query = (
        "SELECT public_id FROM erased_notes JOIN namespaces ON id = namespace"
        f" WHERE name = ? AND {database.caller.readable('id')} AND public_id NOT IN (SELECT public_id FROM notes)"
    )
    with database.read() as connection:
        erased = connection.execute(query, (request.namespace,)).fetchall()
    yield from (SyncRow(public_id, None, []) for (public_id,) in erased)
    patterns = masking.own_patterns(database)
    for record in dump.records(database, dump.exportable(database, [request.namespace])):
        found = sorted(_secrets(patterns, msgspec.to_builtins(record)))
        yield SyncRow(record.id, None if found else record, found)


def _secrets(patterns: Mapping[str, str], record: object) -> set[str]:
    """Text is masked when it is written, but a pattern may be newer than a note, and code is kept as it was."""
    found = {name for text in set(_texts(record)) for name in masking.mask_with(patterns, text).found}
    return found - {masking.PRIVATE}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
