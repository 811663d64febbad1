"""Reading the records of Codex, which calls its tools directly or from a script in JavaScript."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import NamedTuple

from .turns import (
    BOOKKEEPING,
    CONTEXT,
    SUMMARIES,
    THINKING,
    Record,
    Turns,
    fields_of,
    main_input,
    outcome_of,
    parse_embedded_json,
    parts_of,
    text_of,
)

_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_IMAGE_LABEL = re.compile(r"<image(?: name=\[Image #\d+\].*)?>|</image>")
_INIT_START = "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\n"
_INIT_END = "Agent-Specific Instructions."
_GOAL = re.compile(r'<codex_internal_context source="user_goal">\nUser set the goal: (".*")\n')
_SHELL_COMMAND = re.compile(r"<user_shell_command>\n<command>\n(.*?)\n</command>", re.DOTALL)
_SCRIPT_STEP = "exec-"
_SCRIPT_STATUS = re.compile(r"\AScript (\w+).*\nWall time.*\nOutput:\s*")
_SCRIPT_TOOL = re.compile(r"\btools\.(\w+)\s*\(")
_SCRIPT_COMMAND = re.compile(r"""\bcmd["']?\s*:\s*("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)""")
_SCRIPT_PATCHED = re.compile(r"""\*\*\* (?:Update|Add|Delete) File: ((?:[^\n\\"`]|\\\\)+)""")
_PRINTED_RUNNING = re.compile(r'"wall_time_seconds":\s*[\d.]+,\s*"session_id":')
_PRINTED_FAILURE = re.compile(r'"exit_code":\s*-?[1-9]')


class _Step(NamedTuple):
    """A tool call that a script made, as Codex recorded it."""

    id: str
    tool: str
    input: str
    output: str
    failed: bool


class CodexReader:
    """A reader of one history. It keeps the steps of a script until the script's output comes."""

    def __init__(self) -> None:
        self._scripts: dict[str, str] = {}
        self._steps: list[_Step] = []

    def __call__(self, record: Record, turns: Turns) -> None:
        item = fields_of(record.get("payload"))
        kind, call = item.get("type") if record.get("type") == "response_item" else None, str(item.get("call_id"))
        place = f"{turns.conversation} {record.get('timestamp') or turns.offset}"
        if kind == "message":
            _read_message(item, place, turns)
            if item.get("role") == "user":
                self._scripts = {call: script for call, script in self._scripts.items() if turns.awaits(call)}
                self._add_late_steps(turns)
        elif kind in _CALLS:
            tool = "".join(f"{name}__" for name in [item.get("namespace")] if name) + str(item.get("name") or "shell")
            turns.add_call(call, tool, item.get("arguments") or item.get("input") or item.get("action"))
            if item.get("name") == "exec" and isinstance(item.get("input"), str):
                self._scripts[call] = item["input"]
        elif kind in _RESULTS and call in self._scripts:
            self._read_script(call, item.get("output"), turns)
        elif kind in _RESULTS:
            output = item.get("output")
            outcome = _script_outcome(output) if _SCRIPT_STATUS.match(text_of(output)) else outcome_of(output)
            turns.add_result(f"{turns.conversation} {call}", call, *outcome, said=_answers(output))
        elif record.get("type") == "event_msg" and (step := _step_of(item)):
            self._steps.append(step)
            self._add_late_steps(turns)
        elif record.get("type") == "event_msg" and (request := _review_request(item)):
            turns.add_prompt(f"{place} review", [request], is_typed=True, is_midway=True)
        elif kind == "reasoning":
            turns.skip(THINKING)
        elif record.get("type") == "compacted":
            turns.skip(SUMMARIES)
            # The model wrote the summary as its last message.
            last = turns.ready[-1] if turns.ready else {}
            if last.get("role") == "assistant" and text_of(item.get("message")).strip().endswith(f"\n{last['text']}"):
                turns.ready.pop()
        else:
            turns.skip(BOOKKEEPING, item.get("type") or record.get("type"))

    def _read_script(self, call: str, output: object, turns: Turns) -> None:
        """Add a turn for each recorded step of a script, and turns for what else it did, as far as its text tells."""
        script, name, steps = self._scripts.pop(call), f"{turns.conversation} {call}", self._add_steps(turns, call)
        turns.take_call(call)
        text, failed = _script_outcome(output)
        has_thrown, tools = text_of(output).startswith("Script failed"), set(_SCRIPT_TOOL.findall(script))
        unrecorded = tools - {step.tool for step in steps}
        if "apply_patch" in unrecorded and (files := _SCRIPT_PATCHED.findall(script)):
            unrecorded.remove("apply_patch")
            # A script that throws later, when a command fails, has still applied its patch.
            is_refused = has_thrown and (len(tools) == 1 or "apply_patch" in text)
            patch = f"apply_patch: {', '.join(dict.fromkeys(files))}"
            turns.add_tool(f"{name} patch", patch, text if is_refused else "", is_refused, former_id=name)
            has_thrown &= not is_refused
        if own := {tool for tool in tools if "anchorline" in tool}:
            text = ""  # It may quote notes, which are stored already.
            for tool in own & unrecorded:
                turns.add_tool(name, tool, "", False)
        if unrecorded - own or has_thrown or not (tools or steps):
            commands = [_unquoted(literal) for literal in _SCRIPT_COMMAND.findall(script)]
            is_shell = commands and unrecorded - own == {"exec_command"}
            turns.add_tool(
                name, f"exec_command: {'; '.join(commands)}" if is_shell else f"exec: {script}", text, failed
            )

    def _add_late_steps(self, turns: Turns) -> None:
        """Add the steps that ended after their script, unless another script is running."""
        if not self._scripts:
            self._add_steps(turns, "")

    def _add_steps(self, turns: Turns, call: str) -> list[_Step]:
        steps, self._steps = self._steps, []
        for step in steps:
            name, former_id = f"{turns.conversation} {step.id}", call and f"{turns.conversation} {call}"
            turns.add_tool(name, f"{step.tool}: {step.input}", step.output, step.failed, former_id)
        return steps


def _read_message(item: Record, place: str, turns: Turns) -> None:
    role, content = item.get("role"), item.get("content")
    name = f"{place} {role} {len(text_of(content))}"
    if role == "assistant":
        turns.add_message(name, role, turns.texts_of(content))
        return
    if role != "user":
        turns.skip(CONTEXT)
        return
    # Newer releases say of each part where it came from.
    parts = parts_of(content)
    kinds = fields_of(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
    kinds = list(map(str, kinds)) if isinstance(kinds, list) and len(kinds) == len(parts) else ["unknown"] * len(parts)
    if command := _command_of(text_of(content).strip(), is_typed="user.text" in kinds):
        turns.add_prompt(f"{name} command", [command], is_typed=True, is_midway=True, former_id=name)
        turns.add_message(f"{name} added", "system", turns.texts_of(content), former_id=name)
        return
    has_image = any("image_url" in part for part in parts)
    own, added = [], []
    for part, kind in zip(parts, kinds, strict=True):
        if not (has_image and _IMAGE_LABEL.fullmatch(str(part.get("text")))):
            (own if kind.startswith(("user.", "unknown")) else added).append(part)
    turns.add_message(f"{name} added" if own else name, "system", turns.texts_of(added), former_id=name)
    turns.add_prompt(name, turns.texts_of(own if parts else content), is_typed="user.text" in kinds)


def _command_of(text: str, is_typed: bool) -> str:
    """Return the command that Codex has written this message for, or an empty string."""
    if text.startswith(_INIT_START) and text.endswith(_INIT_END):
        return "/init"
    if is_typed:
        return ""
    if goal := _GOAL.match(text):
        return f"/goal {_unquoted(goal[1])}"
    return f"!{shell[1]}" if (shell := _SHELL_COMMAND.match(text)) else ""


def _review_request(event: Record) -> str:
    """Return the command with which the user started a review, if the event records one."""
    item = fields_of(event.get("item")) or event
    if item.get("type") not in ("EnteredReviewMode", "entered_review_mode"):
        return ""
    return f"/review {text_of(fields_of(item.get('target')).get('instructions'))}".strip()


def _answers(output: object) -> list[str]:
    """Return the user's answers if this is the output of `request_user_input`."""
    fields = fields_of(parse_embedded_json(output))
    questions = fields_of(fields.get("answers")).values() if len(fields) == 1 else ()
    lists = [answers for question in questions if isinstance(answers := fields_of(question).get("answers"), list)]
    return [text_of(answer).removeprefix("user_note: ") for answers in lists for answer in answers]


def _step_of(event: Record) -> _Step | None:
    """Return the step of a script that an event records. A direct call has its own records, and gives none."""
    item = fields_of(event.get("item")) or event
    kind, step = item.get("type"), str(item.get("id") or item.get("call_id"))
    if event.get("type") not in ("item_completed", "patch_apply_end") or not step.startswith(_SCRIPT_STEP):
        return None
    failed = item.get("status") in ("failed", "declined") or bool(item.get("exit_code")) or item.get("success") is False
    if kind == "CommandExecution":
        output = text_of(item.get("aggregated_output"))
        return _Step(step, "exec_command", main_input(item.get("command")), output, failed)
    if kind in ("FileChange", "patch_apply_end"):
        output = text_of(item.get("stderr") or item.get("stdout"))
        return _Step(step, "apply_patch", ", ".join(fields_of(item.get("changes"))), output, failed)
    if kind == "McpToolCall":
        output = text_of(fields_of(item.get("result")).get("content") or fields_of(item.get("error")).get("message"))
        tool = f"mcp__{item.get('server')}__{item.get('tool')}"
        return _Step(step, tool, main_input(item.get("arguments")), output, failed)
    return None


def _script_outcome(output: object) -> tuple[str, bool]:
    """Return what a script printed, with each command's result as its output, and whether anything in it failed."""
    printed = [output] if isinstance(output, str) else [text_of(part) for part in parts_of(output)]
    whole = "\n".join(printed)
    status = _SCRIPT_STATUS.match(whole)
    texts = (_SCRIPT_STATUS.sub("", text) for text in printed)
    texts = (text_of(fields_of(parse_embedded_json(text)).get("output", text)) for text in texts)
    failed = (status and status[1] in ("failed", "terminated")) or _PRINTED_FAILURE.search(whole)
    is_running = (status and status[1] == "running") or _PRINTED_RUNNING.search(whole)
    return "\n".join(filter(None, [*texts, "(still running)" if is_running else ""])), bool(failed)


def _unquoted(literal: str) -> str:
    with suppress(ValueError):
        return json.loads(literal)
    return literal[1:-1]
