"""What is indexed of one version of a note, and the table that spares making it twice."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import msgpack

from ..db.database import EACH, Database, listed
from .terms import ANALYSIS, terms_of

# The model reads only the start of a text, and one sentence is lost in the vector of a page.
_WHOLE_CHARS = 800
_CHUNK_CHARS = 400
_OVERLAP_CHARS = 60
_BREAKS = (re.compile(r"\n\s*\n"), re.compile(r"\n|[.!?]\s|[。！？]"), re.compile(r"\s"))


class Entry(NamedTuple):
    note: int
    version: int
    text: str
    vectors: list[bytes]
    """One for each span, which is empty if it is not embedded yet."""


def spans_of(text: str) -> list[tuple[int, int]]:
    """The whole text, then the chunks of a long one. They overlap where no sentence ends between them."""
    spans, start = [(0, len(text))], 0
    while len(text) > _WHOLE_CHARS and len(text) - start > _CHUNK_CHARS:
        end = start + _CHUNK_CHARS
        ends = ([found.end() for found in one.finditer(text, end - _CHUNK_CHARS // 2, end)] for one in _BREAKS)
        grade, found = next(((grade, found) for grade, found in enumerate(ends) if found), (2, [end]))
        spans.append((start, found[-1]))
        limit = found[-1] - _OVERLAP_CHARS
        start = found[-1] if grade < 2 else max((one for one in found if one <= limit), default=limit)
    return [*spans, (start, len(text))] if start else spans


def analysed(text: str) -> tuple[bytes, bytes | None]:
    """The columns `terms` and `chunks`."""
    chunks = [terms_of(text[start:end]) for start, end in spans_of(text)[1:]]
    return terms_of(text), msgpack.encode(chunks) if chunks else None


def texts_of(database: Database, notes: Iterable[int]) -> dict[tuple[int, int], str]:
    """By note and version."""
    with database.read() as connection:
        rows = connection.execute(
            f"SELECT note, version, text FROM note_versions WHERE note IN {EACH}", [listed(notes)]
        )
        return {(note, version): text for note, version, text in rows}


def save(database: Database, model: str, entries: Sequence[Entry]) -> None:
    """Leaves out any whose text has been redacted or erased since it was read."""
    rows = [
        (ANALYSIS, *analysed(text), model, msgpack.encode(vectors), note, version, text)
        for note, version, text, vectors in entries
    ]
    with database.write() as connection:
        connection.executemany(
            "REPLACE INTO recall_entries (note, version, analysis, terms, chunks, model, vectors)"
            " SELECT note, version, ?, ?, ?, ?, ? FROM note_versions WHERE note = ? AND version = ? AND text = ?",
            rows,
        )
