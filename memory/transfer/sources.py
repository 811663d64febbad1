"""Reading the files that can be imported: JSON, Markdown, documents and zip archives."""

from __future__ import annotations

import calendar
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from ...core import limits
from ...core.errors import AnchorlineError, InvalidInput, LimitExceeded
from ...core.import_files import NOT_MARKDOWN, OUTSIDE_CHATS, is_chat_export, is_markdown
from ...core.skipped import SkipLog
from ...indexer.pool import Pool
from ..notes.document_text import is_rendered, text_of
from ..notes.notes import Origin
from ..notes.writing import Draft
from .chats import conversation_rows
from .json_values import LISTS, json_values
from .markdown import markdown_fields, markdown_row, mem0_memories
from .records import NoteRecord
from .rows import ImportRow, mem0_row, own_row, skip_fields

_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class ImportItem(NamedTuple):
    """A row or a record with the file and line that it came from, or the error that stands in for it."""

    file: str
    line: int
    content: ImportRow | NoteRecord | AnchorlineError


class _Member(NamedTuple):
    name: str
    """Its path, which goes through any archives that it is nested in."""
    archive: zipfile.ZipFile
    entry: zipfile.ZipInfo


class ImportReader:
    """A reader of one upload, which logs in `skipped` all that it passes over."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._nested_bytes = 0
        self.skipped = SkipLog()

    def items_in(self, path: Path, name: str) -> Iterator[ImportItem]:
        """Yield the items of a file that the user calls `name`. A folder arrives as a zip archive."""
        with path.open("rb") as file:
            start = file.read(1_024)
            file.seek(0)
            if start.startswith((b"PK\3\4", b"PK\5\6")):
                try:
                    yield from self._in_archive(file, name)
                except _DAMAGE as error:
                    raise _damaged(name, error) from None
            elif is_markdown(name):
                yield from (item for _, item in self._in_markdown(file, name, None))
            elif is_rendered(name, start) or (name.lower().endswith(".txt") and b"{" not in start[:8]):
                text = text_of(self._pool, name, file.read(limits.DOCUMENT_BYTES + 1), self.skipped)
                draft = Draft(text=text, namespace="", origin=Origin.IMPORT)
                yield ImportItem(name, 1, ImportRow(draft, source=name, document=name, file=name))
            else:
                yield from self._in_json(file, name)

    def _in_json(self, file: IO[bytes], name: str) -> Iterator[ImportItem]:
        for line, value in json_values(file):
            for content in [value] if isinstance(value, InvalidInput) else self._rows_of(value):
                yield ImportItem(name, line, content)

    def _in_archive(self, file: IO[bytes], name: str) -> Iterator[ImportItem]:
        found = list(self._members(zipfile.ZipFile(file), "", 1))
        members = [member for member in found if isinstance(member, _Member)]
        problems = [item for item in found if isinstance(item, ImportItem)]
        # Markdown beside conversations was attached to them, and is as private as they are.
        has_chats = any(is_chat_export(member.name) for member in members)
        is_wanted, reason = (is_chat_export, OUTSIDE_CHATS) if has_chats else (is_markdown, NOT_MARKDOWN)
        wanted = sorted((member for member in members if is_wanted(member.name)), key=lambda member: member.name)
        if not (wanted or problems):
            raise InvalidInput(f"{name} holds no Markdown file and no conversations.json.")
        if sum(member.entry.file_size for member in wanted) > limits.UPLOAD_BYTES:
            raise _too_large(name)
        self.skipped.add(reason, *(member.name for member in members if not is_wanted(member.name)))
        yield from problems
        pages = []
        for member in wanted:
            with member.archive.open(member.entry) as content:
                if not member.entry.file_size:
                    self.skipped.add("empty files", member.name)
                elif has_chats:
                    yield from self._in_json(content, member.name)
                else:
                    pages += self._in_markdown(content, member.name, _modified(member.entry))
        yield from (item for _, item in sorted(pages, key=lambda page: page[0]))

    def _members(self, archive: zipfile.ZipFile, prefix: str, depth: int) -> Iterator[_Member | ImportItem]:
        """Yield the files of an archive and of those in it. An item with an error stands in for one that is refused."""
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
        has_chats = any(is_chat_export(entry.filename) for entry in entries)
        for entry in entries:
            name = prefix + entry.filename
            if entry.filename.startswith("__MACOSX/"):
                self.skipped.add("files that macOS adds to an archive", name)
            elif has_chats or not name.lower().endswith(".zip"):
                yield _Member(name, archive, entry)
            elif depth >= limits.ARCHIVE_DEPTH:
                yield ImportItem(name, 1, LimitExceeded(f"Archives are read only {limits.ARCHIVE_DEPTH} deep."))
            elif self._nested_bytes + entry.file_size > limits.UPLOAD_BYTES:
                yield ImportItem(name, 1, _too_large(name))
            else:
                self._nested_bytes += entry.file_size
                try:
                    with archive.open(entry) as content:
                        inner = zipfile.ZipFile(io.BytesIO(content.read(entry.file_size)))
                except _DAMAGE as error:
                    yield ImportItem(name, 1, _damaged(name, error))
                else:
                    yield from self._members(inner, f"{name}/", depth + 1)

    def _in_markdown(self, file: IO[bytes], name: str, modified: float | None) -> list[tuple[int, ImportItem]]:
        """Return the items of a Markdown file, each after its rank in the order of an export."""
        try:
            text = text_of(self._pool, name, file.read(limits.DOCUMENT_BYTES + 1), self.skipped)
            if memories := list(mem0_memories(text)):
                return [(0, ImportItem(name, line, next(self._rows_of(fields)))) for line, fields in memories]
            if not _is_exported(fields := markdown_fields(text)):
                return [(0, ImportItem(name, 1, markdown_row(name, fields, modified, self.skipped)))]
            order = fields.get("order")
            return [(order if isinstance(order, int) else 0, ImportItem(name, 1, next(self._rows_of(fields))))]
        except AnchorlineError as error:
            return [(0, ImportItem(name, 1, error))]

    def _rows_of(self, value: object, is_wrapped: bool = False) -> Iterator[ImportRow | NoteRecord | InvalidInput]:
        """Yield the rows in a JSON value. An error stands in for a bad row, so that the other rows are kept."""
        if not isinstance(value, dict):
            yield InvalidInput("It is not a JSON object.")
            return
        fields = {str(name).strip().lower(): given for name, given in value.items() if given is not None}
        lists = [] if is_wrapped else [name for name in LISTS if isinstance(fields.get(name), list)]
        try:
            if _is_exported(fields):
                yield msgspec.convert(fields, NoteRecord)
            elif "mapping" in fields or "chat_messages" in fields:
                yield from conversation_rows(fields, self.skipped)
            elif "memory" in fields and "text" not in fields:
                yield mem0_row(fields, self.skipped)
            elif lists and "text" not in fields:
                skip_fields(fields, lists, self.skipped)
                for name in lists:
                    yield from (row for inner in fields[name] for row in self._rows_of(inner, is_wrapped=True))
            else:
                yield own_row(fields, self.skipped)
        except msgspec.ValidationError as error:
            yield InvalidInput(f"{error}.")
        except InvalidInput as error:
            yield error


def _is_exported(fields: dict[str, Any]) -> bool:
    return "versions" in fields and "id" in fields


def _modified(member: zipfile.ZipInfo) -> float | None:
    try:
        return calendar.timegm(member.date_time)
    except ValueError:
        return None


def _damaged(name: str, error: Exception) -> InvalidInput:
    return InvalidInput(f"{name} is not a zip archive that can be read: {error}.")


def _too_large(name: str) -> LimitExceeded:
    return LimitExceeded(f"{name} unpacks to more than {limits.UPLOAD_BYTES // limits.MIB} MiB.")
