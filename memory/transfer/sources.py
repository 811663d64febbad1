"""Reading the files that can be imported: JSON, Markdown, documents, zip archives, and other tools' exports."""

from __future__ import annotations

import calendar
import codecs
import io
import itertools
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from datetime import date
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import msgspec
from msgspec.structs import replace

from ...core import limits
from ...core.errors import AnchorlineError, InvalidInput, LimitExceeded
from ...indexer.pool import Pool
from ..masking import masking
from ..notes.document_text import CHUNK_CHARS, cut, is_rendered, text_of
from ..notes.notes import Kind, Origin, TaskState
from ..notes.times import parse_time
from ..notes.writing import Draft
from .records import NoteRecord

_MARKDOWN = (".md", ".markdown")
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
# What other tools keep under our other names means something else.
_BORROWED = ("kind", "key", "namespace", "author", "at", "tags", "pinned", "source")

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")
_WRAPPED = re.compile(r'\s*\{(?:\s*"\w+"\s*:\s*(?:"[^"]*"|[\w.]+)\s*,)*\s*"(?:results|memories)"\s*:\s*\[')
_ARRAY = re.compile(r"\s*\[\s*(?=[{\]])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ENCODINGS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_SNIFFED_CHARS = 4_096

_NumberedValue = tuple[int, object]
"""A line number with the value that starts there, or with the InvalidInput that says why there is none."""


class ImportItem(NamedTuple):
    """A row or a record with the file and line that it came from, or the error that stands in for it."""

    file: str
    line: int
    content: ImportRow | NoteRecord | AnchorlineError


class ImportRow(NamedTuple):
    draft: Draft
    """The note. Its namespace is empty unless the row names one."""
    author: str | None = None
    source: str = ""
    dated: bool = True
    """Whether the row has a time of its own, rather than only that of its file."""
    document: str = ""
    """The name of the document, if the text is a whole one."""
    file: str = ""
    """The name of the file, if the row's key or its document's name is only that."""
    is_chat: bool = False
    """Whether it is a message from an exported conversation."""


def items_in(pool: Pool, path: Path, name: str) -> Iterator[ImportItem]:
    """Yield the items of a file that the user calls `name`. A folder arrives as a zip archive."""
    with path.open("rb") as file:
        start = file.read(1_024)
        file.seek(0)
        if start.startswith(b"PK"):
            yield from _in_archive(pool, file, name)
        elif name.lower().endswith(_MARKDOWN):
            yield _markdown(pool, file, name, None)[1]
        elif is_rendered(name, start) or (name.lower().endswith(".txt") and b"{" not in start[:8]):
            text = text_of(pool, name, file.read(limits.DOCUMENT_BYTES + 1))
            draft = Draft(text=text, namespace="", origin=Origin.IMPORT)
            yield ImportItem(name, 1, ImportRow(draft, source=name, document=name, file=name))
        else:
            yield from _in_json(file, name)


def _in_json(file: IO[bytes], name: str) -> Iterator[ImportItem]:
    for line, value in _json_values(file):
        for content in [value] if isinstance(value, InvalidInput) else _rows_of(value):
            yield ImportItem(name, line, content)


def _in_archive(pool: Pool, file: IO[bytes], name: str) -> Iterator[ImportItem]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.filename.startswith("__MACOSX/")]
            chats = [member for member in members if PurePosixPath(member.filename).match("conversations*.json")]
            wanted = chats or [member for member in members if member.filename.lower().endswith(_MARKDOWN)]
            if not wanted:
                raise InvalidInput(f"{name} holds no Markdown file and no conversations.json.")
            if sum(member.file_size for member in wanted) > limits.UPLOAD_BYTES:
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


def _markdown(pool: Pool, file: IO[bytes], name: str, modified: float | None) -> tuple[int, ImportItem]:
    """Return the item of a Markdown file, after its rank in the order of an export."""
    try:
        fields = _markdown_fields(text_of(pool, name, file.read(limits.DOCUMENT_BYTES + 1)))
        if not _is_exported(fields):
            return 0, ImportItem(name, 1, _markdown_row(name, fields, modified))
        order = fields.get("order")
        return order if isinstance(order, int) else 0, ImportItem(name, 1, next(_rows_of(fields)))
    except AnchorlineError as error:
        return 0, ImportItem(name, 1, error)


def _rows_of(value: object) -> Iterator[ImportRow | NoteRecord | InvalidInput]:
    """Yield the rows in a JSON value. An error stands in for a bad row, so that the other rows are kept."""
    if not isinstance(value, dict):
        yield InvalidInput("It is not a JSON object.")
        return
    fields: dict[str, Any] = {str(name).strip().lower(): given for name, given in value.items() if given is not None}
    try:
        if _is_exported(fields):
            yield msgspec.convert(fields, NoteRecord)
        elif "mapping" in fields or "chat_messages" in fields:
            yield from _conversation(fields)
        else:
            yield _mem0(fields) if "memory" in fields and "text" not in fields else _own_row(fields)
    except msgspec.ValidationError as error:
        yield InvalidInput(f"{error}.")
    except InvalidInput as error:
        yield error


def _own_row(fields: dict[str, Any]) -> ImportRow:
    if not isinstance(text := fields.get("text"), str):
        raise InvalidInput("It has no `text`." if text is None else "Its `text` is not a string.")
    draft = Draft(
        text=text,
        namespace=_label(fields, "namespace") or "",
        kind=(_label(fields, "kind") or Kind.FACT).lower(),
        key=_label(fields, "key"),
        session=_label(fields, "session"),
        at=_time(fields, "at"),
        tags=_tags(fields.get("tags")),
        confidence=_typed(fields, "confidence", float, 1.0),
        origin=_typed(fields, "origin", Origin, Origin.IMPORT),
        pinned=_typed(fields, "pinned", bool, False),
        expires_at=_time(fields, "expires_at"),
        task_state=_typed(fields, "task_state", TaskState, None),
        owner=_label(fields, "owner"),
    )
    return ImportRow(draft, _label(fields, "author"), _label(fields, "source") or "")


def _mem0(fields: dict[str, Any]) -> ImportRow:
    if not isinstance(text := fields["memory"], str):
        raise InvalidInput("Its `memory` is not a string.")
    known, edited = _label(fields, "id"), _time(fields, "updated_at")
    at = _time(fields, "created_at")
    draft = Draft(
        text=text,
        namespace="",
        key=known and f"mem0:{known}",
        at=edited if at is None else at,
        updated_at=edited,
        tags=_tags(fields.get("categories")),
        origin=Origin.IMPORT,
    )
    about = [f"{name} {given}" for name in ("agent_id", "run_id") if (given := _label(fields, name))]
    return ImportRow(draft, _label(fields, "user_id") or _label(fields, "agent_id"), ", ".join(["mem0", *about]))


def _conversation(fields: dict[str, Any]) -> Iterator[ImportRow | InvalidInput]:
    product, turns = ("ChatGPT", _chatgpt_turns) if "mapping" in fields else ("Claude", _claude_turns)
    title = _label(fields, "title") or _label(fields, "name") or ""
    at = _time(fields, "create_time") or _time(fields, "created_at")
    known = _label(fields, "conversation_id") or _label(fields, "id") or _label(fields, "uuid") or f"{at} {title}"
    session = f"{product.lower()}:{known}"
    for number, (message, author, text) in enumerate(turns(fields), 1):
        try:
            at = _time(message, "create_time") or _time(message, "created_at") or at
            key = f"{session}:{_label(message, 'id') or _label(message, 'uuid') or number}"
        except InvalidInput as error:
            yield InvalidInput(f"Message {number}: {error.message}")
            continue
        # A private section may span the cut.
        if len(text) > limits.NOTE_CHARS and (public := masking.without_private(text)) != text:
            masking.add_notices([f"Left out the private sections of message {number} of {session}."])
            text = public
        for part, piece in enumerate(cut(text, limits.NOTE_CHARS) if text.strip() else ()):
            about = {"kind": Kind.EPISODE, "session": session, "at": at, "origin": Origin.IMPORT}
            draft = Draft(text=piece, namespace="", key=f"{key}+{part}" if part else key, **about)
            yield ImportRow(draft, author, f"{product}: {title}" if title else product, is_chat=True)


def _chatgpt_turns(fields: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Yield the turns on the way to the current node. The other branches are abandoned edits and retries."""
    if not isinstance(mapping := fields["mapping"], dict):
        raise InvalidInput("Its `mapping` is not an object.")
    path: dict[str, dict[str, Any]] = {}
    node = fields.get("current_node")
    node = node if isinstance(node, str) and node in mapping else next(reversed(mapping), None)
    while isinstance(node, str) and node in mapping and node not in path:
        path[node] = _object(mapping[node])
        node = path[node].get("parent")
    for message in (_object(node.get("message")) for node in reversed(path.values())):
        content, role = _object(message.get("content")), _object(message.get("author")).get("role")
        hidden = _object(message.get("metadata")).get("is_visually_hidden_from_conversation")
        if role in ("user", "assistant") and content.get("content_type") in ("text", "multimodal_text") and not hidden:
            yield message, role, "\n\n".join(part for part in _items(content.get("parts")) if isinstance(part, str))


def _claude_turns(fields: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    if not isinstance(fields["chat_messages"], list):
        raise InvalidInput("Its `chat_messages` is not a list.")
    for message in map(_object, fields["chat_messages"]):
        blocks = [block for block in map(_object, _items(message.get("content"))) if block.get("type") == "text"]
        texts = [block.get("text") for block in blocks] or [message.get("text")]
        author = "user" if message.get("sender") == "human" else "assistant"
        yield message, author, "\n\n".join(text for text in texts if isinstance(text, str))


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _label(fields: dict[str, Any], name: str) -> str | None:
    if (value := fields.get(name)) is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InvalidInput(f"Its `{name}` is not a string.")
    return str(value).strip() or None


def _time(fields: dict[str, Any], name: str) -> float | None:
    if _label(fields, name) is None:
        return None
    try:
        return parse_time(fields[name])
    except InvalidInput as error:
        raise InvalidInput(f"Its `{name}` is wrong: {error.message}") from None


def _tags(value: object) -> tuple[str, ...]:
    tags = value.split(",") if isinstance(value, str) else value or []
    if not (isinstance(tags, list) and all(isinstance(tag, str | int | float) for tag in tags)):
        raise InvalidInput("Its tags are not a list of strings.")
    return tuple(map(str, tags))


def _typed(fields: dict[str, Any], name: str, wanted: type, default: Any) -> Any:
    try:
        return default if fields.get(name) in (None, "") else msgspec.convert(fields[name], wanted, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"Its `{name}` is wrong: {error}.") from None


def _markdown_fields(text: str) -> dict[str, Any]:
    """Return the fields of a text's front matter, with the rest as `text`."""
    if not (matter := _FRONT_MATTER.match(text)):
        return {"text": text}
    try:
        pairs = (line.split(": ", 1) for line in matter[1].split("\n")[:-1])
        fields = _without_surrogates({name: json.loads(value) for name, value in pairs})
    except (ValueError, AttributeError, RecursionError):
        fields = _yaml(matter[1] or "")
    # Text between two rules is no front matter.
    return {**fields, "text": text[matter.end() :]} if isinstance(fields, dict) else {"text": text}


def _is_exported(fields: dict[str, Any]) -> bool:
    return "versions" in fields and "id" in fields


def _markdown_row(name: str, fields: dict[str, Any], modified: float | None) -> ImportRow:
    """Return the row of a Markdown file. Its name is its key, so an edited file supersedes what it said before."""
    given = {field: fields[field] for field in _BORROWED if fields.get(field) is not None}
    if "at" not in given and (day := fields.get("date") or fields.get("created")):
        given["at"] = day
    given = {field: value.isoformat() if isinstance(value, date) else value for field, value in given.items()}
    title, text = fields.get("title"), fields["text"]
    text = f"# {title}\n\n{text}" if isinstance(title, str) and title not in text[:CHUNK_CHARS] else text
    row = _own_row({"key": name, "source": name, "text": text} | given)
    if "at" not in given:
        row = row._replace(draft=replace(row.draft, at=modified), dated=False)
    if row.draft.kind == Kind.DOCUMENT or ("kind" not in given and len(text) > CHUNK_CHARS):
        return row._replace(document=name, file=name)
    return row if "key" in given else row._replace(file=name)


def _yaml(text: str) -> object:
    import yaml

    if len(text) > limits.FRONT_MATTER_CHARS:
        raise InvalidInput(f"Its front matter has more than {limits.FRONT_MATTER_CHARS:,} characters.")
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            # Aliases can make a few lines into gigabytes, and each open bracket slows the reading of all the rest.
            if isinstance(event, yaml.AliasEvent):
                raise InvalidInput("Its front matter uses a YAML alias.")
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.FRONT_MATTER_DEPTH:
                raise LimitExceeded(f"Its front matter is nested more than {limits.FRONT_MATTER_DEPTH} deep.")
        return _without_surrogates(yaml.safe_load(text) or {})
    # PyYAML lets Python's own errors through when a value does not fit its tag.
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError, OverflowError) as error:
        raise InvalidInput(f"Its front matter is not valid YAML: {getattr(error, 'problem', error)}.") from None


def _json_values(file: IO[bytes]) -> Iterator[_NumberedValue]:
    """Yield the values in a file of JSON Lines, or in one JSON array."""
    start = file.read(4)
    file.seek(0)
    encoding = next((name for mark, name in _ENCODINGS.items() if start.startswith(mark)), "utf-8-sig")
    # A stray byte must spoil its own row only.
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8-sig" else "replace")
    head = text.read(_SNIFFED_CHARS)
    if "\0" in head:
        raise InvalidInput("The file is not text in UTF-8, or in UTF-16 with a byte order mark.")
    if opening := _WRAPPED.match(head):
        yield from _in_sequence(head + text.read(), opening.end())
    elif opening := _ARRAY.match(head):
        whole = head + text.read()
        end = yield from _in_sequence(whole, opening.end())
        yield from _in_lines(io.StringIO(whole[end:]), whole.count("\n", 0, end) + 1)
    elif re.match(r'\s*\{[ \t]*\n\s+"', head):
        yield from _in_sequence(head + text.read(), 0)
    else:
        yield from _in_lines(itertools.chain(io.StringIO(head + text.readline()), text), 1)


def _without_surrogates(value: object) -> object:
    """Replace each half of an emoji, such as is left where a program has cut a string."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {_without_surrogates(name): _without_surrogates(item) for name, item in value.items()}
    return list(map(_without_surrogates, value)) if isinstance(value, list) else value


def _in_lines(lines: Iterable[str], first: int) -> Iterator[_NumberedValue]:
    for number, line in enumerate(lines, first):
        yield from ((number, value) for _, value in _in_sequence(line, 0, whole=False))


def _in_sequence(text: str, at: int, whole: bool = True) -> Generator[_NumberedValue, None, int]:
    """Yield the values up to the end, a closing bracket or a syntax error, and return how far that is."""
    line, counted, bracketed = 1, 0, at > 0
    while True:
        at = _BETWEEN.match(text, at).end()  # pyright: ignore[reportOptionalMemberAccess]
        line, counted = line + text.count("\n", counted, at), at
        if bracketed and at == len(text):
            yield line, InvalidInput("The file is cut off here.")
        if at == len(text) or (bracketed and text[at] == "]"):
            return at + 1
        try:
            value, end = _DECODER.raw_decode(text, at)
            value = _without_surrogates(value) if _ESCAPED_SURROGATE.search(text, at, end) else value
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or too long a number").removesuffix(" at").lower()
            rest = " Nothing after it was read." if whole else ""
            yield getattr(error, "lineno", line), InvalidInput(f"It is not valid JSON: {cause}.{rest}")
            return len(text)
        if _SURROGATE.search(text, at, end):
            value = InvalidInput("It is not in UTF-8.")
        yield line, value
        if not whole and not isinstance(value, dict):
            return len(text)
        at = end
