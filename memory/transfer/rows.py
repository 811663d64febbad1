"""Turning the fields of one JSON object or Markdown file into a row to import."""

from __future__ import annotations

from collections.abc import Container
from typing import Any, NamedTuple

import msgspec

from ...core import limits
from ...core.errors import InvalidInput
from ...core.skipped import SkipLog
from ..notes.notes import Kind, Origin, TaskState
from ..notes.times import parse_time
from ..notes.writing import Draft

MEM0_KEY = "mem0:"
"""The start of the key of a memory from mem0."""

_OWN_FIELDS = (
    *("text", "namespace", "kind", "key", "session", "at", "tags", "confidence", "origin", "pinned", "expires_at"),
    *("task_state", "owner", "author", "source"),
)
_MEM0_FIELDS = (
    *("id", "memory", "created_at", "updated_at", "expiration_date", "categories", "confidence"),
    *("user_id", "agent_id", "run_id"),
)
# mem0's SDK for TypeScript writes `createdAt`, which arrives here in lower case.
_MEM0_SPELLINGS = {name.replace("_", ""): name for name in _MEM0_FIELDS}
_DAY_SECONDS = 86_400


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


def own_row(fields: dict[str, Any], skipped: SkipLog) -> ImportRow:
    if not isinstance(text := fields.get("text"), str):
        raise InvalidInput("It has no `text`." if text is None else "Its `text` is not a string.")
    draft = Draft(
        text=text,
        namespace=label_of(fields, "namespace") or "",
        kind=(label_of(fields, "kind") or Kind.FACT).lower(),
        key=label_of(fields, "key"),
        session=label_of(fields, "session"),
        at=time_of(fields, "at"),
        tags=_tags(fields.get("tags")),
        confidence=_typed(fields, "confidence", float, 1.0),
        origin=_typed(fields, "origin", Origin, Origin.IMPORT),
        pinned=_typed(fields, "pinned", bool, False),
        expires_at=time_of(fields, "expires_at"),
        task_state=_typed(fields, "task_state", TaskState, None),
        owner=label_of(fields, "owner"),
    )
    skip_fields(fields, _OWN_FIELDS, skipped)
    return ImportRow(draft, label_of(fields, "author"), label_of(fields, "source") or "")


def mem0_row(fields: dict[str, Any], skipped: SkipLog) -> ImportRow:
    fields = {_MEM0_SPELLINGS.get(name, name): value for name, value in fields.items()}
    if not isinstance(text := fields["memory"], str):
        raise InvalidInput("Its `memory` is not a string.")
    known, edited = label_of(fields, "id"), time_of(fields, "updated_at")
    at = time_of(fields, "created_at")
    draft = Draft(
        text=text,
        namespace="",
        key=known and MEM0_KEY + known,
        at=edited if at is None else at,
        updated_at=edited,
        tags=_tags(fields.get("categories")),
        confidence=_typed(fields, "confidence", float, 1.0),
        origin=Origin.IMPORT,
        expires_at=_expiry(fields),
    )
    skip_fields(fields, _MEM0_FIELDS, skipped)
    about = [f"{name} {given}" for name in ("agent_id", "run_id") if (given := label_of(fields, name))]
    return ImportRow(draft, label_of(fields, "user_id") or label_of(fields, "agent_id"), ", ".join(["mem0", *about]))


def skip_fields(fields: dict[str, Any], used: Container[str], skipped: SkipLog) -> None:
    """Log the fields that have a value and are not among the `used` ones."""
    unused = [name for name, value in fields.items() if name not in used and value not in (None, "", [], {})]
    skipped.add("fields that a note does not have", *(str(name)[: limits.NAME_CHARS] for name in unused))


def label_of(fields: dict[str, Any], name: str) -> str | None:
    if (value := fields.get(name)) is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InvalidInput(f"Its `{name}` is not a string.")
    return str(value).strip() or None


def time_of(fields: dict[str, Any], name: str) -> float | None:
    if label_of(fields, name) is None:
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


def _expiry(fields: dict[str, Any]) -> float | None:
    """Return when a memory from mem0 expires. It holds through the whole of its last day, in UTC."""
    if (moment := time_of(fields, "expiration_date")) is None:
        return None
    written = str(fields["expiration_date"])
    has_time = ":" in written or written.replace(".", "", 1).isdecimal()
    return moment if has_time else moment + _DAY_SECONDS
