"""Reading the records of Claude Code."""

from __future__ import annotations

from ...client.prompts import is_marked_as_program, is_marked_as_typed, own_words
from .turns import BOOKKEEPING, CONTEXT, SUMMARIES, Record, Turns, fields_of, parts_of, text_of

_REFUSAL = "The user doesn't want to proceed with this tool use."
_REASON = "the user said:\n"
_ADVICE_TO_AGENT = "\n\nNote: The user's next message"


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
    texts, is_queued = turns.texts_of(content), marks.get("type") == "queued_command"
    text = "\n".join(texts).strip()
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
    answers = fields_of(fields_of(record.get("toolUseResult")).get("answers"))
    said = [answer for answer in answers.values() if isinstance(answer, str)]
    if failed and output.startswith(_REFUSAL) and _REASON in output:
        said = [output.partition(_REASON)[2].partition(_ADVICE_TO_AGENT)[0]]
    if not said:
        turns.add_result(name, part.get("tool_use_id"), part.get("content"), failed)
        return
    turns.add_result(f"{name} result", part.get("tool_use_id"), output, failed, former_id=name)
    turns.add_prompt(f"{name} answer", said, is_typed=True, is_midway=True, former_id=name)
