"""Tells what kind of file is being imported, and gives its rows with their places."""

from __future__ import annotations

import calendar
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from ...core import limits
from ...core.errors import AnchorlineError, InvalidInput, LimitExceeded
from ...indexer.pool import Pool
from ..notes.document_text import is_rendered, text_of
from ..notes.notes import Origin
from ..notes.writing import Draft
from . import markdown_files
from .json_files import values_in
from .records import NoteRecord
from .rows import Row, rows_of

_MARKDOWN = (".md", ".markdown")
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class Item(NamedTuple):
    file: str
    line: int
    content: Row | NoteRecord | AnchorlineError


def items_in(pool: Pool, path: Path, name: str) -> Iterator[Item]:
    """`name` is what the user calls the file. A folder arrives as a zip archive."""
    with path.open("rb") as file:
        start = file.read(1_024)
        file.seek(0)
        if start.startswith(b"PK"):
            yield from _in_archive(pool, file, name)
        elif name.lower().endswith(_MARKDOWN):
            yield _markdown(pool, file, name, None)[1]
        elif is_rendered(name, start) or (name.lower().endswith(".txt") and b"{" not in start[:8]):
            draft = Draft(
                text=text_of(pool, name, file.read(limits.DOCUMENT_BYTES + 1)), namespace="", origin=Origin.IMPORT
            )
            yield Item(name, 1, Row(draft, source=name, document=name, file=name))
        else:
            yield from _in_json(file, name)


def _in_json(file: IO[bytes], name: str) -> Iterator[Item]:
    for line, value in values_in(file):
        for content in [value] if isinstance(value, InvalidInput) else rows_of(value):
            yield Item(name, line, content)


def _in_archive(pool: Pool, file: IO[bytes], name: str) -> Iterator[Item]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [one for one in archive.infolist() if not one.filename.startswith("__MACOSX/")]
            chats = [one for one in members if PurePosixPath(one.filename).match("conversations*.json")]
            wanted = chats or [one for one in members if one.filename.lower().endswith(_MARKDOWN)]
            if not wanted:
                raise InvalidInput(f"{name} holds no Markdown file and no conversations.json.")
            if sum(one.file_size for one in wanted) > limits.UPLOAD_BYTES:
                raise LimitExceeded(f"{name} unpacks to more than {limits.UPLOAD_BYTES // limits.MIB} MiB.")
            pages = []
            for member in wanted:
                with archive.open(member) as content:
                    if chats:
                        yield from _in_json(content, member.filename)
                    elif member.file_size:
                        pages.append(_markdown(pool, content, member.filename, _modified(member)))
            yield from (item for _, item in sorted(pages, key=lambda page: (page[0], page[1].file)))
    except _DAMAGE as error:
        raise InvalidInput(f"{name} is not a zip archive that can be read: {error}.") from None


def _modified(member: zipfile.ZipInfo) -> float | None:
    try:
        return calendar.timegm(member.date_time)
    except ValueError:
        return None


def _markdown(pool: Pool, file: IO[bytes], name: str, modified: float | None) -> tuple[int, Item]:
    """With its place in the order of an export."""
    try:
        fields = markdown_files.fields_of(text_of(pool, name, file.read(limits.DOCUMENT_BYTES + 1)))
        if not markdown_files.is_exported(fields):
            return 0, Item(name, 1, markdown_files.row_of(name, fields, modified))
        order = fields.get("order")
        return order if isinstance(order, int) else 0, Item(name, 1, next(rows_of(fields)))
    except AnchorlineError as error:
        return 0, Item(name, 1, error)
