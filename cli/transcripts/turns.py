"""Collects turns from an agent's records, and joins each tool's call with its result."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from ...client.prompts import typed_part, without_context
from ...core import limits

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
    """Set `conversation`, `folder`, `at` and `place` for each record, then say what it holds."""

    def __init__(self) -> None:
        self.conversation = self.folder = self.at = ""
        self.prompter = "user"
        """The role of whoever writes this history's prompts: `parent` in a subagent's."""
        self.place = 0
        """Where the record starts."""
        self.ready: list[dict[str, Any]] = []
        self._calls: dict[str, tuple[int, str]] = {}

    def resume_at(self, end: int) -> int:
        """A call whose result is yet to be written must be read again."""
        return min((place for place, _ in self._calls.values()), default=end)

    def said(self, name: str, role: str, content: object) -> None:
        text = without_context(text_of(content))
        role = self.prompter if role == "user" else role
        if text and not text.startswith(_INJECTED_STARTS):
            if role == "user" and typed_part(text):
                self._calls.clear()
            self._add(name, role, _cut(text, limits.NOTE_CHARS))

    def called(self, call: object, tool: object, given: object) -> None:
        self._calls[str(call)] = (self.place, f"{tool}: {_main_input(given)}")

    def answered(self, name: str, call: object, output: object, failed: bool) -> None:
        """What Anchorline's own tools gave is in the store already."""
        _, text = self._calls.pop(str(call), (0, ""))
        if text and "anchorline" not in text.partition(":")[0]:
            output = _cut(without_context(text_of(output)), _TOOL_CHARS)
            self._add(name, "tool", _cut(text, _TOOL_CHARS), output=output, failed=failed)

    def _add(self, name: str, role: str, text: str, **rest: object) -> None:
        about = {
            "id": name,
            "conversation": self.conversation.strip() or "unnamed",
            "at": self.at,
            "folder": self.folder,
        }
        about = {field: as_name(value) for field, value in about.items()}
        self.ready.append(about | {"role": role, "text": text} | rest)


def as_name(text: str) -> str:
    return _cut(text, limits.NAME_CHARS)


def text_of(content: object) -> str:
    """Of a string, or a list of parts. Thinking and images are left out."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in parts_of(content) if isinstance(part.get("text"), str))


def parts_of(content: object, kind: str = "") -> list[dict[str, Any]]:
    parts = content if isinstance(content, list) else [content]
    return [part for part in parts if isinstance(part, dict) and kind in ("", part.get("type"))]


def unpacked(value: object) -> Any:
    """For JSON inside a string."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _main_input(given: object) -> str:
    given = unpacked(given)
    if isinstance(given, dict):
        given = next((given[name] for name in _MAIN_INPUTS if given.get(name)), given)
    if isinstance(given, list) and given:
        given = given[-1] if given[1:2] in (["-lc"], ["-c"]) else " ".join(map(str, given))
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return ", ".join(_PATCHED.findall(text)) or text


def _cut(text: str, longest: int) -> str:
    """Between words if it can, so that no half of a secret is left for the server to miss."""
    if len(text) > longest:
        # A private section stays closed.
        end = _PRIVATE_END if _PRIVATE_END in text[max(longest - 2 * len(_PRIVATE_END), 0) :].lower() else "…"
        kept = (text[: longest - len(end)].rsplit(None, 1) or [""])[0]
        is_open = len(_PRIVATE_START.findall(kept)) > kept.lower().count(_PRIVATE_END)
        text = kept and kept + (end if is_open else "…")
    return text.encode(errors="replace").decode()
