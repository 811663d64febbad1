"""One record of each agent's history. These formats are the agents' own, so whatever is unknown is passed over."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ...client.prompts import is_marked_as_program
from .turns import Turns, parts_of, text_of, unpacked

Record = dict[str, Any]

_EXIT_STATUS = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)", re.MULTILINE)
_STATUS_CHARS = 300


def header_of(first: Record) -> tuple[str, str, str]:
    """The agent, conversation and folder that a file's first record names. Claude Code has no header."""
    kind = str(first.get("type"))
    about = _fields(first.get("payload") if kind == "session_meta" else first)
    agent = {"session_meta": "codex", "session": "pi"}.get(kind)
    return (agent, str(about.get("id") or ""), str(about.get("cwd") or "")) if agent else ("claude", "", "")


def is_subagent(first: Record) -> bool:
    """Whether a file's first record says that another agent started this conversation, as Codex's does."""
    return "subagent" in _fields(_fields(first.get("payload")).get("source"))


def read_claude(record: Record, turns: Turns) -> None:
    role, content = record.get("type"), _fields(record.get("message")).get("content")
    if role not in ("user", "assistant") or record.get("isMeta") or record.get("isCompactSummary"):
        return
    turns.folder = str(record.get("cwd") or turns.folder)
    turns.conversation = str(record.get("sessionId") or turns.conversation.partition("/")[0])
    if record.get("isSidechain"):
        turns.conversation += f"/{record.get('agentId') or 'subagent'}"
        role = "parent" if role == "user" else role
    role = "system" if role == "user" and is_marked_as_program(record) else role
    # A resumed conversation repeats records in another file, so this names no file.
    name = str(record.get("uuid") or f"{turns.conversation} {turns.place}")
    for part in parts_of(content, "tool_result"):
        call = part.get("tool_use_id")
        turns.answered(f"{name} {call}", call, part.get("content"), bool(part.get("is_error")))
    turns.said(name, role, content)
    for part in parts_of(content, "tool_use"):
        turns.called(part.get("id"), part.get("name"), part.get("input"))


def read_codex(record: Record, turns: Turns) -> None:
    item = _fields(record.get("payload")) if record.get("type") == "response_item" else {}
    kind, role, call = item.get("type"), item.get("role"), item.get("call_id")
    if kind == "message" and role in ("user", "assistant"):
        text = text_of(item.get("content"))
        turns.said(f"{turns.conversation} {record.get('timestamp') or turns.place} {role} {len(text)}", role, text)
    elif kind in ("function_call", "custom_tool_call"):
        turns.called(call, item.get("name"), item.get("arguments") or item.get("input"))
    elif kind in ("function_call_output", "custom_tool_call_output"):
        turns.answered(f"{turns.conversation} {call}", call, *_outcome(item.get("output")))


def read_pi(record: Record, turns: Turns) -> None:
    message = _fields(record.get("message")) if record.get("type") == "message" else {}
    role, content = message.get("role"), message.get("content")
    turns.at = str(record.get("timestamp") or message.get("timestamp") or turns.at)
    # An id is short, but with its time it also tells the copy in a fork from a stranger.
    name = f"{record.get('id') or turns.place} {turns.at or turns.conversation}"
    if role in ("user", "assistant"):
        turns.said(name, role, content)
        for part in parts_of(content, "toolCall"):
            turns.called(part.get("id"), part.get("name"), part.get("arguments"))
    elif role == "toolResult":
        turns.answered(name, message.get("toolCallId"), content, bool(message.get("isError")))
    elif role == "bashExecution":
        turns.called(name, "bash", message.get("command"))
        turns.answered(name, name, message.get("output"), bool(message.get("exitCode")))


def read_hermes(row: Record, turns: Turns) -> None:
    role, name = row.get("role"), f"{turns.conversation} {row['id']}"
    if role in ("user", "assistant"):
        turns.said(name, role, row.get("content"))
        for call in parts_of(unpacked(row.get("tool_calls"))):
            function = _fields(call.get("function"))
            turns.called(call.get("id"), function.get("name"), function.get("arguments"))
    elif role == "tool":
        turns.answered(name, row.get("tool_call_id"), *_outcome(row.get("content")))


READERS: dict[str, Callable[[Record, Turns], None]] = {
    "claude": read_claude,
    "codex": read_codex,
    "pi": read_pi,
    "hermes": read_hermes,
}


def _outcome(given: object) -> tuple[str, bool]:
    """A tool's output, and whether it failed, where no flag says so."""
    fields = _fields(unpacked(given))
    text = text_of(fields.get("output") or fields.get("content") or fields.get("error")) or text_of(given)
    status = _EXIT_STATUS.search(text[:_STATUS_CHARS])
    code = fields.get("exit_code") or _fields(fields.get("metadata")).get("exit_code")
    return text, bool(code or fields.get("error") or fields.get("success") is False or (status and status[1] != "0"))


def _fields(value: object) -> Record:
    return value if isinstance(value, dict) else {}
