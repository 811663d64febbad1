"""Reading the records of Claude Code."""

from __future__ import annotations

import re

from ...client.prompts import is_marked_as_program, is_marked_as_typed, own_words
from .turns import BOOKKEEPING, CONTEXT, SUMMARIES, Record, Turns, fields_of, parts_of, text_of

_REFUSAL = "The user doesn't want to proceed with this tool use."
_REASON = "the user said:\n"
_ADVICE_TO_AGENT = "\n\nNote: The user's next message"
_PASTE_MARK = re.compile(r'^</?pasted_content id="\w+">$\n?', re.MULTILINE)


def read_claude(record: Record, turns: Turns) -> None:
    kind, attachment = record.get("type"), fields_of(record.get("attachment"))
    is_queued = kind == "attachment" and attachment.get("type") == "queued_command"
    is_command = kind == "system" and record.get("subtype") == "local_command"
    if not (is_queued or is_command or kind in ("user", "assistant")):
        turns.skip(BOOKKEEPING, attachment.get("type") or kind)
        return
    turns.folder = str(record.get("cwd") or turns.folder)
    turns.conversation = str(record.get("sessionId") or turns.conversation.partition("/")[0])
    turns.prompter = "parent" if record.get("isSidechain") else "user"
    if record.get("isSidechain"):
        turns.conversation += f"/{record.get('agentId') or 'subagent'}"
    # A resumed conversation repeats records in another file, so this names no file.
    name = str(record.get("uuid") or f"{turns.conversation} {turns.offset}")
    message = fields_of(record.get("message"))
    if record.get("isCompactSummary"):
        turns.skip(SUMMARIES)
    elif record.get("isMeta") or attachment.get("isMeta") or message.get("model") == "<synthetic>":
        turns.skip(CONTEXT)
    elif is_queued:
        _read_prompt(name, attachment.get("prompt"), record | attachment, turns)
    elif is_command:
        _read_prompt(name, record.get("content"), record, turns)
    elif kind == "user":
        for part in parts_of(message.get("content"), "tool_result"):
            _read_result(f"{name} {part.get('tool_use_id')}", part, record, turns)
        _read_prompt(name, message.get("content"), record, turns)
    else:
        turns.add_message(name, "assistant", turns.texts_of(message.get("content")))
        for part in parts_of(message.get("content"), "tool_use"):
            turns.add_call(part.get("id"), part.get("name"), part.get("input"))


def _read_prompt(name: str, content: object, marks: Record, turns: Turns) -> None:
    texts = [_PASTE_MARK.sub("", text) for text in turns.texts_of(content)]
    text, is_queued = "\n".join(texts).strip(), marks.get("type") == "queued_command"
    # A command for the model starts with its message, and one for the program itself with its name.
    if text.startswith("<command-name>") and len((own_words(text) or "").split()) == 1:
        turns.skip("commands with no arguments, such as /clear")
    elif is_marked_as_program(marks) or marks.get("commandMode") not in (None, "prompt", "bash"):
        turns.add_message(name, "system" if turns.prompter == "user" else turns.prompter, texts)
    elif marks.get("type") == "system" and own_words(text) is None:
        turns.skip(CONTEXT)
    else:
        is_typed = is_marked_as_typed(marks) or (is_queued and marks.get("rowSource") == "local")
        turns.add_prompt(name, texts, is_typed=is_typed, is_midway=marks.get("type") != "user")


def _read_result(name: str, part: Record, record: Record, turns: Turns) -> None:
    """Add a tool's result, and the user's words in it: answers to the agent's questions, or why they refused it."""
    output, failed = text_of(part.get("content")), bool(part.get("is_error"))
    result = fields_of(record.get("toolUseResult"))
    answers = fields_of(result.get("answers")).values()
    remarks = [fields_of(annotation).get("notes") for annotation in fields_of(result.get("annotations")).values()]
    said = [text for text in (*answers, *remarks) if isinstance(text, str)] if answers else []
    if failed and output.startswith(_REFUSAL) and _REASON in output:
        said = [output.partition(_REASON)[2].partition(_ADVICE_TO_AGENT)[0]]
    turns.add_result(name, part.get("tool_use_id"), part.get("content"), failed, said=said)
