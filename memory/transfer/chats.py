"""Reading a conversation from an export of ChatGPT or Claude. What its two speakers said is kept, and no more."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from ...core import limits
from ...core.errors import InvalidInput
from ...core.skipped import SkipLog
from ..masking import masking
from ..notes.document_text import cut
from ..notes.notes import Kind, Origin
from ..notes.writing import Draft
from .rows import ImportRow, label_of, time_of

_Fields = dict[str, Any]
_Turn = tuple[_Fields, str, str]
"""A message, its author and its text."""
_Skip = Callable[[str, object], None]
"""A function that logs a skipped thing in one conversation, given the reason and the thing's name or None."""

_ABANDONED = "messages of abandoned edits and retries"
_HIDDEN = "hidden messages and instructions"
_THINKING = "passages of thinking"
_TOOLS = "tool calls and results"
_ATTACHMENTS = "attachments, images and recordings"
_UNKNOWN = "pieces of content of other types"
_REASONS = {
    **dict.fromkeys(("user_editable_context", "model_editable_context"), _HIDDEN),
    **dict.fromkeys(("thoughts", "reasoning_recap", "thinking", "redacted_thinking"), _THINKING),
    **dict.fromkeys(("code", "execution_output", "tool_use", "tool_result"), _TOOLS),
    **dict.fromkeys(("image", "image_asset_pointer", "audio_asset_pointer", "document"), _ATTACHMENTS),
    "real_time_user_audio_video_asset_pointer": _ATTACHMENTS,
}
_CHATGPT_HIDDEN = ("is_visually_hidden_from_conversation", "is_user_system_message")
_CLAUDE_AUTHORS = {"human": "user", "user": "user", "assistant": "assistant"}
_CLAUDE_ROOT = "00000000-0000-4000-8000-000000000000"


def conversation_rows(fields: _Fields, skipped: SkipLog) -> Iterator[ImportRow | InvalidInput]:
    """Yield an episode for each message of a conversation, or several for a very long one."""
    product, read = ("ChatGPT", _chatgpt_turns) if "mapping" in fields else ("Claude", _claude_turns)
    title = label_of(fields, "title") or label_of(fields, "name") or ""
    at = time_of(fields, "create_time") or time_of(fields, "created_at")
    known = label_of(fields, "conversation_id") or label_of(fields, "id") or label_of(fields, "uuid") or f"{at} {title}"
    session = f"{product.lower()}:{known}"

    def skip(reason: str, name: object) -> None:
        skipped.add(reason, f"{name} in {session}" if name else session)

    turns = list(read(fields, skip))
    if not any(text.strip() for _, _, text in turns):
        skip("conversations with no text", None)
    for number, (message, author, text) in enumerate(turns, 1):
        if not text.strip():
            skip("messages with no text", None)
            continue
        try:
            at = time_of(message, "create_time") or time_of(message, "created_at") or at
            key = f"{session}:{label_of(message, 'id') or label_of(message, 'uuid') or number}"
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


def _chatgpt_turns(fields: _Fields, skip: _Skip) -> Iterator[_Turn]:
    if not isinstance(mapping := fields["mapping"], dict):
        raise InvalidInput("Its `mapping` is not an object.")
    messages = {name: _object(_object(node).get("message")) for name, node in mapping.items()}
    parents = {name: _object(node).get("parent") for name, node in mapping.items()}
    for message in _kept_branch(messages, parents, fields.get("current_node"), skip):
        content, metadata = _object(message.get("content")), _object(message.get("metadata"))
        role, kind = _object(message.get("author")).get("role"), content.get("content_type") or "text"
        if role == "tool" or (role == "assistant" and message.get("recipient") not in (None, "all")):
            skip(_TOOLS, None)
        elif role not in ("user", "assistant") or any(map(metadata.get, _CHATGPT_HIDDEN)):
            # Nearly every conversation starts with a system message that holds nothing.
            if kind != "text" or any(_items(content.get("parts"))):
                skip(_HIDDEN, None)
        elif message.get("channel") == "analysis":
            skip(_THINKING, None)
        elif kind in ("text", "multimodal_text"):
            yield message, role, _chatgpt_text(_items(content.get("parts")), _objects(metadata, "attachments"), skip)
        else:
            _skip_content(kind, skip)


def _chatgpt_text(parts: list[Any], attachments: list[_Fields], skip: _Skip) -> str:
    for attachment in attachments:
        skip(_ATTACHMENTS, attachment.get("name"))
    # An image that was uploaded is both an attachment and a part.
    uploaded, texts = {str(attachment.get("id")) for attachment in attachments}, []
    for part in filter(lambda part: part is not None, parts):
        fields = _object(part)
        if isinstance(part, str):
            texts.append(part)
        elif fields.get("content_type") in ("audio_transcription", "text") and isinstance(fields.get("text"), str):
            texts.append(fields["text"])
        elif str(fields.get("asset_pointer", "")).rpartition("/")[2] not in uploaded:
            _skip_content(fields.get("content_type"), skip)
    return "\n\n".join(texts)


def _claude_turns(fields: _Fields, skip: _Skip) -> Iterator[_Turn]:
    if not isinstance(fields["chat_messages"], list):
        raise InvalidInput("Its `chat_messages` is not a list.")
    messages: dict[str, _Fields] = {}
    parents: dict[str, object] = {}
    for number, message in enumerate(map(_object, fields["chat_messages"])):
        name, parent = str(message.get("uuid")), str(message.get("parent_message_uuid"))
        name = f"{name} {number}" if name in messages or not message.get("uuid") else name
        parents[name], messages[name] = parent, message
    # Older exports name no parents. A message whose parent is missing follows the one before it.
    is_tree = any(parent in messages for parent in parents.values())
    for previous, name in zip([None, *messages], messages, strict=False):
        if not (is_tree and parents[name] == _CLAUDE_ROOT) and parents[name] not in messages:
            parents[name] = previous
    for message in _kept_branch(messages, parents, fields.get("current_leaf_message_uuid"), skip):
        if author := _CLAUDE_AUTHORS.get(str(message.get("sender"))):
            yield message, author, _claude_text(message, skip)
        else:
            skip(_HIDDEN, None)


def _claude_text(message: _Fields, skip: _Skip) -> str:
    # A file whose text was extracted is in both lists.
    attached = [file.get("file_name") for file in _objects(message, "attachments")]
    names = set(map(str, attached))
    others = [file.get("file_name") for file in _objects(message, "files") if str(file.get("file_name")) not in names]
    for name in (*attached, *others):
        skip(_ATTACHMENTS, name)
    texts, has_working = [], False
    for block in _objects(message, "content"):
        if block.get("type") in ("text", "voice_note"):
            texts.append(block.get("text"))
        else:
            has_working |= _skip_content(block.get("type"), skip) in (_THINKING, _TOOLS)
    # The field `text` is all that an older export has. In a newer one it also renders thinking and tools.
    texts = texts if any(texts) or has_working else [message.get("text")]
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _kept_branch(messages: dict[str, _Fields], parents: dict[str, Any], current: object, skip: _Skip) -> list[_Fields]:
    """Return the messages on the way to the `current` one or, if there is no such one, to the latest with no reply."""
    if not (isinstance(current, str) and current in messages):
        answered = set(map(str, parents.values()))
        leaves = [name for name in messages if name not in answered] or list(messages)
        current = max(reversed(leaves), key=lambda name: _sent_at(messages[name]), default=None)
    kept: dict[str, _Fields] = {}
    while isinstance(current, str) and current in messages and current not in kept:
        kept[current], current = messages[current], parents[current]
    for name, message in messages.items():
        if message and name not in kept:
            skip(_ABANDONED, None)
    return [message for message in reversed(kept.values()) if message]


def _sent_at(message: _Fields) -> float:
    try:
        return time_of(message, "create_time") or time_of(message, "created_at") or 0
    except InvalidInput:
        return 0


def _skip_content(kind: object, skip: _Skip) -> str:
    """Log content of a type that holds no speech, and return the reason."""
    reason = _REASONS.get(str(kind), _UNKNOWN)
    skip(reason, str(kind)[: limits.NAME_CHARS] if reason == _UNKNOWN else None)
    return reason


def _object(value: object) -> _Fields:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _objects(fields: _Fields, name: str) -> list[_Fields]:
    return [item for item in _items(fields.get(name)) if isinstance(item, dict)]
