"""What one JSON value of an imported file means: a row of our own, or a part of a ChatGPT, Claude or mem0 export."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from ...core import limits
from ...core.errors import InvalidInput
from ..masking import masking, notices
from ..notes.document_text import cut
from ..notes.notes import Kind, Origin, TaskState
from ..notes.times import parse_time
from ..notes.writing import Draft
from .records import NoteRecord


class Row(NamedTuple):
    draft: Draft
    """Its namespace is empty unless the row names one."""
    author: str | None = None
    source: str = ""
    dated: bool = True
    """False when its time is only that of its file."""
    document: str = ""
    """If set, the text is a whole document of this name."""
    file: str = ""
    """If set, its key or its document's name is only the name of this file."""
    is_chat: bool = False
    """Whether it is a message from an exported conversation."""


def rows_of(value: object) -> Iterator[Row | NoteRecord | InvalidInput]:
    """A fault is given in place of its row, so that one bad message does not cost a whole conversation."""
    if not isinstance(value, dict):
        yield InvalidInput("It is not a JSON object.")
        return
    fields: dict[str, Any] = {str(name).strip().lower(): one for name, one in value.items() if one is not None}
    try:
        if "versions" in fields and "id" in fields:
            yield msgspec.convert(fields, NoteRecord)
        elif "mapping" in fields or "chat_messages" in fields:
            yield from _conversation(fields)
        else:
            yield _mem0(fields) if "memory" in fields and "text" not in fields else own_row(fields)
    except msgspec.ValidationError as error:
        yield InvalidInput(f"{error}.")
    except InvalidInput as error:
        yield error


def own_row(fields: dict[str, Any]) -> Row:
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
    return Row(draft, _label(fields, "author"), _label(fields, "source") or "")


def _mem0(fields: dict[str, Any]) -> Row:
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
    return Row(draft, _label(fields, "user_id") or _label(fields, "agent_id"), ", ".join(["mem0", *about]))


def _conversation(fields: dict[str, Any]) -> Iterator[Row | InvalidInput]:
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
            notices.tell([f"Left out the private sections of message {number} of {session}."])
            text = public
        for part, piece in enumerate(cut(text, limits.NOTE_CHARS) if text.strip() else ()):
            about = {"kind": Kind.EPISODE, "session": session, "at": at, "origin": Origin.IMPORT}
            draft = Draft(text=piece, namespace="", key=f"{key}+{part}" if part else key, **about)
            yield Row(draft, author, f"{product}: {title}" if title else product, is_chat=True)


def _chatgpt_turns(fields: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Those on the way to the current node. The other branches are edits and retries that were left behind."""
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
