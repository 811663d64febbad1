"""Reading turns from the records of each agent's history. The formats are not ours, so anything unknown is skipped."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...client.prompts import is_marked_as_program, typed_part, without_context
from ...core import limits

Record = dict[str, Any]

_EXIT_STATUS = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)", re.MULTILINE)
_STATUS_CHARS = 300
_TOOL_CHARS = 8_000
_MAIN_INPUTS = ("command", "cmd", "file_path", "notebook_path", "path", "pattern", "query", "url")
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (.+)", re.MULTILINE)
_PRIVATE_START = re.compile(r"<private[\s>]", re.IGNORECASE)
_PRIVATE_END = "</private>"
_INJECTED_STARTS = (
    "# AGENTS.md instructions",
    "[Request interrupted by user",
    "Stop hook feedback:",
    "<hook_prompt",
    "<command-",
)


class Turns:
    """A collector of turns, which joins each tool call with its result.

    For each record, set `conversation`, `folder`, `at` and `offset`, and then add what the record holds.
    """

    def __init__(self) -> None:
        self.conversation = self.folder = self.at = ""
        self.prompter = "user"
        """The role of whoever writes this history's prompts: `parent` in a subagent's."""
        self.offset = 0
        """Where the current record starts in its history."""
        self.ready: list[dict[str, Any]] = []
        self._calls: dict[str, tuple[int, str]] = {}

    def resume_at(self, end: int) -> int:
        """Return where the next reading starts: at the first call that still lacks its result, or else at `end`."""
        return min((offset for offset, _ in self._calls.values()), default=end)

    def add_message(self, name: str, role: str, content: object) -> None:
        text = without_context(text_of(content))
        role = self.prompter if role == "user" else role
        if text and not text.startswith(_INJECTED_STARTS):
            if role == "user" and typed_part(text):
                self._calls.clear()
            self._add(name, role, _cut(text, limits.NOTE_CHARS))

    def add_call(self, call: object, tool: object, value: object) -> None:
        self._calls[str(call)] = (self.offset, f"{tool}: {_main_input(value)}")

    def add_result(self, name: str, call: object, output: object, failed: bool) -> None:
        """Add a tool call with its result, unless the tool is Anchorline's own, whose answers are stored already."""
        _, text = self._calls.pop(str(call), (0, ""))
        if text and "anchorline" not in text.partition(":")[0]:
            output = _cut(without_context(text_of(output)), _TOOL_CHARS)
            self._add(name, "tool", _cut(text, _TOOL_CHARS), output=output, failed=failed)

    def _add(self, name: str, role: str, text: str, **rest: object) -> None:
        names = {"id": name, "conversation": self.conversation.strip() or "unnamed"}
        names |= {"at": self.at, "folder": self.folder}
        turn = {field: as_name(value) for field, value in names.items()}
        self.ready.append(turn | {"role": role, "text": text} | rest)


def as_name(text: str) -> str:
    return _cut(text, limits.NAME_CHARS)


def text_of(content: object) -> str:
    """Return the text of a string or of a list of parts. Thinking and images are left out."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in parts_of(content) if isinstance(part.get("text"), str))


def parts_of(content: object, kind: str = "") -> list[dict[str, Any]]:
    """Return the parts of a message's content, or only those of the type `kind`."""
    parts = content if isinstance(content, list) else [content]
    return [part for part in parts if isinstance(part, dict) and kind in ("", part.get("type"))]


def parse_embedded_json(value: object) -> Any:
    """Return the object or array that a string holds as JSON, or else `value` itself."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _main_input(value: object) -> str:
    """Return the part of a tool's input that says most, such as its command or path."""
    value = parse_embedded_json(value)
    if isinstance(value, dict):
        value = next((value[name] for name in _MAIN_INPUTS if value.get(name)), value)
    if isinstance(value, list) and value:
        value = value[-1] if value[1:2] in (["-lc"], ["-c"]) else " ".join(map(str, value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return ", ".join(_PATCHED.findall(text)) or text


def _cut(text: str, longest: int) -> str:
    """Cut `text` to `longest`, between words if possible, so that no half of a secret escapes the server's masking."""
    if len(text) > longest:
        # A private section stays closed.
        end = _PRIVATE_END if _PRIVATE_END in text[max(longest - 2 * len(_PRIVATE_END), 0) :].lower() else "…"
        kept = (text[: longest - len(end)].rsplit(None, 1) or [""])[0]
        is_open = len(_PRIVATE_START.findall(kept)) > kept.lower().count(_PRIVATE_END)
        text = kept and kept + (end if is_open else "…")
    return text.encode(errors="replace").decode()


def header_of(first: Record) -> tuple[str, str, str]:
    """Return the agent, conversation and folder that a file's first record names. Claude Code has no header."""
    kind = str(first.get("type"))
    about = _fields(first.get("payload") if kind == "session_meta" else first)
    agent = {"session_meta": "codex", "session": "pi"}.get(kind)
    return (agent, str(about.get("id") or ""), str(about.get("cwd") or "")) if agent else ("claude", "", "")


def is_subagent(first: Record) -> bool:
    """Return whether a file's first record says that another agent started the conversation, as in Codex."""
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
    name = str(record.get("uuid") or f"{turns.conversation} {turns.offset}")
    for part in parts_of(content, "tool_result"):
        call = part.get("tool_use_id")
        turns.add_result(f"{name} {call}", call, part.get("content"), bool(part.get("is_error")))
    turns.add_message(name, role, content)
    for part in parts_of(content, "tool_use"):
        turns.add_call(part.get("id"), part.get("name"), part.get("input"))


def read_codex(record: Record, turns: Turns) -> None:
    item = _fields(record.get("payload")) if record.get("type") == "response_item" else {}
    kind, role, call = item.get("type"), item.get("role"), item.get("call_id")
    if kind == "message" and role in ("user", "assistant"):
        text = text_of(item.get("content"))
        name = f"{turns.conversation} {record.get('timestamp') or turns.offset} {role} {len(text)}"
        turns.add_message(name, role, text)
    elif kind in ("function_call", "custom_tool_call"):
        turns.add_call(call, item.get("name"), item.get("arguments") or item.get("input"))
    elif kind in ("function_call_output", "custom_tool_call_output"):
        turns.add_result(f"{turns.conversation} {call}", call, *_outcome(item.get("output")))


def read_pi(record: Record, turns: Turns) -> None:
    message = _fields(record.get("message")) if record.get("type") == "message" else {}
    role, content = message.get("role"), message.get("content")
    turns.at = str(record.get("timestamp") or message.get("timestamp") or turns.at)
    # Ids are short. With the time, a fork's copy of a record keeps its name, and another record gets its own.
    name = f"{record.get('id') or turns.offset} {turns.at or turns.conversation}"
    if role in ("user", "assistant"):
        turns.add_message(name, role, content)
        for part in parts_of(content, "toolCall"):
            turns.add_call(part.get("id"), part.get("name"), part.get("arguments"))
    elif role == "toolResult":
        turns.add_result(name, message.get("toolCallId"), content, bool(message.get("isError")))
    elif role == "bashExecution":
        turns.add_call(name, "bash", message.get("command"))
        turns.add_result(name, name, message.get("output"), bool(message.get("exitCode")))


def read_hermes(row: Record, turns: Turns) -> None:
    role, name = row.get("role"), f"{turns.conversation} {row['id']}"
    if role in ("user", "assistant"):
        turns.add_message(name, role, row.get("content"))
        for call in parts_of(parse_embedded_json(row.get("tool_calls"))):
            function = _fields(call.get("function"))
            turns.add_call(call.get("id"), function.get("name"), function.get("arguments"))
    elif role == "tool":
        turns.add_result(name, row.get("tool_call_id"), *_outcome(row.get("content")))


READERS: dict[str, Callable[[Record, Turns], None]] = {
    "claude": read_claude,
    "codex": read_codex,
    "pi": read_pi,
    "hermes": read_hermes,
}


def _outcome(value: object) -> tuple[str, bool]:
    """Return a tool's output and whether it failed, for formats that have no flag for failure."""
    fields = _fields(parse_embedded_json(value))
    text = text_of(fields.get("output") or fields.get("content") or fields.get("error")) or text_of(value)
    status = _EXIT_STATUS.search(text[:_STATUS_CHARS])
    code = fields.get("exit_code") or _fields(fields.get("metadata")).get("exit_code")
    return text, bool(code or fields.get("error") or fields.get("success") is False or (status and status[1] != "0"))


def _fields(value: object) -> Record:
    return value if isinstance(value, dict) else {}
