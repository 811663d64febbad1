"""Finding the turns that the first release stored wrongly as the user's words, so that the server can correct them."""

from __future__ import annotations

from ...client.connection import NOTES_TAG
from ...client.prompts import typed_part
from ...core import limits
from .turns import Record, Turns, cut, fields_of, text_of

# All that the first release knew of what programs add to a message.
_TAGS = (NOTES_TAG, "system-reminder", "environment_context", "user_instructions", "local-command-stdout")
_STARTS = (
    "# AGENTS.md instructions",
    "[Request interrupted by user",
    "Stop hook feedback:",
    "<hook_prompt",
    "<command-",
)


def mark_misread(agent: str, record: Record, added: list[Record], turns: Turns) -> None:
    """Give the turn that was `added` for a record its `former_text`, if the first release stored something else."""
    if not (stored := _stored_text(_user_content(agent, record))):
        return
    # An answer in a tool's result is added before the message that comes with it.
    turn = next((turn for turn in reversed(added) if turn["role"] == "user"), added[0] if added else None)
    if turn is None:
        turns.withdraw(stored)
    elif turn["role"] != "user" or stored != (turn["text"] if turn["verbatim"] else typed_part(turn["text"])):
        turn["former_text"] = stored


def _user_content(agent: str, record: Record) -> object:
    """Return a record's content if the first release took it for a message from the user, and else None."""
    if agent == "claude":
        is_other = any(record.get(mark) for mark in ("isMeta", "isCompactSummary", "isSidechain"))
        is_user = record.get("type") == "user" and not is_other
        return fields_of(record.get("message")).get("content") if is_user else None
    message = record if agent == "hermes" else fields_of(record.get("payload" if agent == "codex" else "message"))
    # A copy cannot be told from its original, which must stay.
    return message.get("content") if message.get("role") == "user" and not message.get("is_copy") else None


def _stored_text(content: object) -> str:
    text = text_of(content)
    for tag in _TAGS:
        first, *rest = text.split(f"<{tag}>")
        elements = (piece.partition(f"</{tag}>") for piece in rest)
        text = first + "".join(after if end else f"<{tag}>{inside}" for inside, end, after in elements)
    text = text.strip()
    return "" if text.startswith(_STARTS) else cut(text, limits.NOTE_CHARS)
