"""Reading the records of pi."""

from __future__ import annotations

import re

from .turns import ATTACHMENTS, BOOKKEEPING, SUMMARIES, Record, Turns, fields_of, parts_of

_ATTACHED_FILE = re.compile(r'<file name="((?:/|[A-Z]:)[^"\n]+)">.*?</file>(?:\n|\Z)', re.DOTALL)


def read_pi(record: Record, turns: Turns) -> None:
    message = fields_of(record.get("message")) if record.get("type") == "message" else {}
    role, content = message.get("role"), message.get("content")
    turns.at = str(record.get("timestamp") or message.get("timestamp") or turns.at)
    # Ids are short. With the time, a fork's copy of a record keeps its name, and another record gets its own.
    name = f"{record.get('id') or turns.offset} {turns.at or turns.conversation}"
    if role == "user":
        turns.add_prompt(name, [_with_files_named(text, turns) for text in turns.texts_of(content)])
    elif role == "assistant":
        turns.add_message(name, role, turns.texts_of(content))
        for part in parts_of(content, "toolCall"):
            turns.add_call(part.get("id"), part.get("name"), part.get("arguments"))
    elif role == "toolResult":
        turns.add_result(name, message.get("toolCallId"), content, bool(message.get("isError")))
    elif role == "bashExecution":
        turns.add_call(name, "bash", message.get("command"))
        turns.add_result(name, name, message.get("output"), bool(message.get("exitCode")))
    elif record.get("type") in ("compaction", "branch_summary"):
        turns.skip(SUMMARIES)
    else:
        turns.skip(BOOKKEEPING, role or record.get("type"))


def _with_files_named(text: str, turns: Turns) -> str:
    """Return a prompt with `@PATH` in the place of each file that pi has put before it."""
    names, position = [], 0
    while file := _ATTACHED_FILE.match(text, position):
        turns.skip(ATTACHMENTS)
        names.append(f"@{file[1]}")
        position = file.end()
    return " ".join([*names, text[position:]])
