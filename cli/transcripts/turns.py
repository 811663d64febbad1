"""Collecting turns from an agent's records, and what the readers of all agents share."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ...client.prompts import is_context, own_words, typed_part, without_context, without_leading_context
from ...core import limits
from ...core.skipped import SkipLog

Record = dict[str, Any]

THINKING = "passages of thinking"
CONTEXT = "context that the agent or a hook added"
SUMMARIES = "summaries of earlier turns"
ATTACHMENTS = "images and attachments"
BOOKKEEPING = "bookkeeping records"

_OWN_TOOLS = "calls of Anchorline's own tools"
_PART_REASONS = {
    **dict.fromkeys(("thinking", "redacted_thinking"), THINKING),
    **dict.fromkeys(("image", "input_image", "image_url", "input_audio", "document"), ATTACHMENTS),
}
_TOOL_PARTS = ("tool_use", "tool_result", "toolCall")
_EXIT_STATUS = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)", re.MULTILINE)
_FAILURE_STARTS = ("apply_patch verification failed", "exec_command failed", "execution error", "aborted by user")
_STATUS_CHARS = 300
_TOOL_CHARS = 8_000
_MAIN_INPUTS = ("command", "cmd", "file_path", "notebook_path", "path", "pattern", "query", "url")
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (.+)", re.MULTILINE)
_PRIVATE_START = re.compile(r"<private[\s>]", re.IGNORECASE)
_PRIVATE_END = "</private>"


class Turns:
    """A collector of turns, which joins each tool call with its result.

    For each record, set `conversation`, `folder`, `at` and `offset`, and then add what the record holds. A turn's
    `name` must stay what earlier releases called it, or else be given with that name as `former_id`.
    """

    def __init__(self, skipped: SkipLog, agent: str) -> None:
        self.conversation = self.folder = self.at = ""
        self.prompter = "user"
        """The role of whoever writes this history's prompts: `parent` in a subagent's."""
        self.offset = 0
        """Where the current record starts in its history."""
        self.read_before = 0
        """How far an earlier release has read this history."""
        self.ready: list[dict[str, Any]] = []
        self._calls: dict[str, tuple[int, str]] = {}
        self._skipped, self._agent = skipped, agent

    def resume_at(self, end: int) -> int:
        """Return where the next reading starts: at the first call that still lacks its result, or else at `end`."""
        return min((offset for offset, _ in self._calls.values()), default=end)

    def skip(self, reason: str, name: object = None) -> None:
        """Log something that is passed over, by default under the name of its conversation."""
        self._skipped.add(reason, as_name(str(name or f"{self._agent}:{self.conversation}")))

    def texts_of(self, content: object) -> list[str]:
        """Return the texts of a message's parts, and log the parts that are neither text nor a tool's."""
        if isinstance(content, str):
            return [content]
        for part in parts_of(content):
            if (kind := str(part.get("type"))) in _PART_REASONS:
                self.skip(_PART_REASONS[kind])
            elif kind not in _TOOL_PARTS and not isinstance(part.get("text"), str):
                self.skip("content of other types", kind)
        return [part["text"] for part in parts_of(content) if isinstance(part.get("text"), str)]

    def add_prompt(
        self, name: str, texts: Sequence[str], *, is_typed: bool = False, is_midway: bool = False, former_id: str = ""
    ) -> None:
        """Add a message from the user's side.

        If the agent says that it `is_typed`, it is the person's whatever it looks like. One that `is_midway` came
        while tools were running.
        """
        texts = [text for text in texts if text.strip()]
        spoken = [text for text in texts if not is_context(text)]
        # What looks like context is the message itself if nothing else was typed, unless an editor sent it.
        whole = "\n".join(spoken or [text for text in texts[-1:] if is_typed and not text.startswith("<ide_")])
        text = without_leading_context(whole) if is_typed else without_context(whole)
        if text != "\n".join(texts).strip():
            self.skip(CONTEXT)
        if (words := own_words(text)) is not None:
            text, is_typed = words, True
        if self.prompter == "user" and not is_midway and (text if is_typed else typed_part(text)):
            self.drop_calls()
        if text:
            self._add(name, self.prompter, cut(text, limits.NOTE_CHARS), verbatim=is_typed, former_id=former_id)

    def add_message(self, name: str, role: str, texts: Sequence[str], former_id: str = "") -> None:
        """Add a message from the agent, or from a program that writes where the user does."""
        whole = "\n".join(texts).strip()
        text = without_context("\n".join(text for text in texts if not is_context(text)))
        if text != whole:
            self.skip(CONTEXT)
        if text:
            self._add(name, role, cut(text, limits.NOTE_CHARS), former_id=former_id)

    def add_call(self, call: object, tool: object, value: object) -> None:
        self._calls[str(call)] = (self.offset, f"{tool}: {main_input(value)}")

    def awaits(self, call: str) -> bool:
        return call in self._calls

    def take_call(self, call: object) -> str:
        """Stop waiting for a call's result. Return its tool and input, or an empty string for an unknown call."""
        return self._calls.pop(str(call), (0, ""))[1]

    def drop_calls(self) -> None:
        for _ in self._calls:
            self.skip("tool calls with no result")
        self._calls.clear()

    def add_result(
        self, name: str, call: object, output: object, failed: bool, former_id: str = "", said: Sequence[str] = ()
    ) -> None:
        """Add a tool's result, and then what the user `said` in it, such as an answer to the agent's question."""
        if said and not former_id:
            name, former_id = f"{name} result", name
        if text := self.take_call(call):
            self.add_tool(name, text, output, failed, former_id)
        else:
            self.skip("tool results with no call")
        self.add_prompt(f"{name} answer", said, is_typed=True, is_midway=True, former_id=former_id)

    def add_tool(self, name: str, call: str, output: object, failed: bool, former_id: str = "") -> None:
        """Add a tool call with its result, unless the tool is Anchorline's own, whose answers are stored already."""
        if "anchorline" in call.partition(":")[0]:
            self.skip(_OWN_TOOLS)
        else:
            output = cut(without_context("\n".join(self.texts_of(output))), _TOOL_CHARS)
            self._add(name, "tool", cut(call, _TOOL_CHARS), output=output, failed=failed, former_id=former_id)

    def withdraw(self, former_text: str) -> None:
        """Take back what an earlier release stored for this record, which holds no turn."""
        self._add(f"{self.conversation} {self.offset} withdrawn", "system", "", "", former_text=former_text)

    def _add(self, name: str, role: str, text: str, former_id: str, **rest: object) -> None:
        is_late = self.offset < self.read_before
        # The earlier release stored these, and each batch of late turns renumbers the rest of the conversation.
        if is_late and role in ("assistant", "tool"):
            return
        names = {"id": name, "former_id": former_id, "conversation": self.conversation.strip() or "unnamed"}
        names |= {"at": self.at, "folder": self.folder}
        turn = {field: as_name(value) for field, value in names.items()}
        self.ready.append(turn | {"role": role, "text": text, "late": is_late} | rest)


def as_name(text: str) -> str:
    return cut(text, limits.NAME_CHARS)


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


def main_input(value: object) -> str:
    """Return the part of a tool's input that says most, such as its command or path."""
    value = parse_embedded_json(value)
    if isinstance(value, dict):
        value = next((value[name] for name in _MAIN_INPUTS if value.get(name)), value)
    if isinstance(value, list) and value:
        value = value[-1] if value[1:2] in (["-lc"], ["-c"]) else " ".join(map(str, value))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return ", ".join(_PATCHED.findall(text)) or text


def cut(text: str, longest: int) -> str:
    """Cut `text` to `longest`, between words if possible, so that no half of a secret escapes the server's masking."""
    if len(text) > longest:
        # A private section stays closed.
        end = _PRIVATE_END if _PRIVATE_END in text[max(longest - 2 * len(_PRIVATE_END), 0) :].lower() else "…"
        kept = (text[: longest - len(end)].rsplit(None, 1) or [""])[0]
        is_open = len(_PRIVATE_START.findall(kept)) > kept.lower().count(_PRIVATE_END)
        text = kept and kept + (end if is_open else "…")
    return text.encode(errors="replace").decode()


def outcome_of(value: object) -> tuple[str, bool]:
    """Return a tool's output and whether it failed, for formats that have no flag for failure."""
    fields = fields_of(parse_embedded_json(value))
    text = text_of(fields.get("output") or fields.get("content") or fields.get("error")) or text_of(value)
    status = _EXIT_STATUS.search(text[:_STATUS_CHARS])
    code = fields.get("exit_code") or fields_of(fields.get("metadata")).get("exit_code")
    says_so = (status and status[1] != "0") or (not status and text.startswith(_FAILURE_STARTS))
    return text, bool(code or fields.get("error") or fields.get("success") is False or says_so)


def fields_of(value: object) -> Record:
    return value if isinstance(value, dict) else {}
