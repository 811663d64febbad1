"""Reading the rows of Hermes, which writes earlier turns again when it compacts or rewrites a conversation."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import blake2b

from .turns import (
    BOOKKEEPING,
    CONTEXT,
    SUMMARIES,
    Record,
    Turns,
    fields_of,
    outcome_of,
    parse_embedded_json,
    parts_of,
    text_of,
)

_ENCODED = "\0json:"
_SUMMARY_STARTS = ("[CONTEXT COMPACTION", "[PRIOR CONTEXT — for reference only")
_STRIPPED_IMAGE = "[Attached image — stripped after compression]"
_SCREENSHOT = "[screenshot]"
_STEERING_START, _STEERING_END = "\n\n[OUT-OF-BAND USER MESSAGE", "\n[/OUT-OF-BAND USER MESSAGE]"
_NEW_MESSAGE = "\n\n[New message]\n"
_LEADING_NOTES = re.compile(
    r"\A(?:\[(?:Replying to(?: your previous message)?: \".*?\"|The user sent an image.*?image_url: [^\]]*"
    r"|The user sent an? (?:(?:text )?document|(?:audio file|video) attachment|voice message): .*?)\](?:\n\n|\Z))+",
    re.DOTALL,
)
_ATTACHED_CONTEXT = re.compile(r"(?:\A|\n\n)--- (?:Context Warnings|Attached Context) ---\n")
_NO_ANSWER = ("The user did not provide a response", "[user did not respond", "[oneshot mode:", "[clarify prompt")
# A compaction stamps its rows a microsecond apart.
_COMPACTION_SECONDS = 0.01

_Key = tuple[str, str, str]
"""A row's role, words and tool calls, which a copy of it shares."""


def read_hermes(row: Record, turns: Turns) -> None:
    """Add the turns of a row that `marked` has given."""
    role, content = row.get("role"), _content(row)
    name, former_id = f"{turns.conversation} {row['name']}", f"{turns.conversation} {row['id']}"
    if _is_summary(row):
        turns.skip(SUMMARIES)
    elif row["is_copy"]:
        turns.skip("copies of earlier turns")
    elif role == "user" and not row.get("observed"):
        turns.add_prompt(name, [_typed(text, turns) for text in _texts(content, turns)], former_id=former_id)
    elif role in ("user", "assistant"):
        # What was observed was said by others in a group.
        turns.add_message(name, "system" if role == "user" else role, _texts(content, turns), former_id)
        for call in _calls(row):
            function = fields_of(call.get("function"))
            turns.add_call(call.get("id"), function.get("name"), function.get("arguments"))
    elif role == "tool":
        output, steering = text_of(content), ""
        if output.endswith(_STEERING_END):
            output, _, steering = output.removesuffix(_STEERING_END).rpartition(_STEERING_START)
        said = [_answer(output), steering.partition("\n")[2]]
        turns.add_result(name, row.get("tool_call_id"), *outcome_of(output), former_id=former_id, said=said)
    else:
        turns.skip(BOOKKEEPING, role)


def marked(earlier: Sequence[Record], rows: Sequence[Record]) -> Iterator[Record]:
    """Yield a session's rows with the fields `is_copy` and `name`. It continues the rows in `earlier`.

    A name is made of a row's time and words, since `/retry` and `/undo` give every row a new id.
    """
    # Rows that the user took back are not in the context that a compaction copies from.
    context = [row for row in (*earlier, *rows) if row.get("active") != 0 or row.get("compacted")]
    copies = {context[index]["id"] for index in _copies(context)}
    seen: Counter[str] = Counter()
    for row in rows:
        # The hash is too short to confirm a guess at a secret.
        name = f"{row.get('timestamp')} {blake2b(json.dumps(_key(row)).encode(), digest_size=2).hexdigest()}"
        seen[name] += row["id"] not in copies
        yield row | {"is_copy": row["id"] in copies, "name": f"{name} {seen[name]}"}


def _copies(rows: Sequence[Record]) -> Iterator[int]:
    """Yield the indexes of the copies. A compaction writes the first turns again, a summary, and the last turns."""
    keys = list(map(_key, rows))
    first = {key: index for index, key in reversed(list(enumerate(keys)))}
    summaries = [index for index, row in enumerate(rows) if _is_summary(row)]
    for summary in summaries:
        start = summary
        while start and first[keys[start - 1]] < start - 1:
            start -= 1
        start = next((at for at in range(start, summary) if keys[at:summary] == keys[: summary - at]), summary)
        end = summary + 1
        while end < len(rows) and first[keys[end]] < start:
            end += 1
        yield from range(start, summary)
        # What follows may also be a user who repeats themselves, so the copies must end where the originals did.
        ends = (at for at in range(end, summary + 1, -1) if keys[at - 1] == keys[start - 1])
        if whole := next((at for at in ends if keys[summary + 1 : at] == keys[start - (at - summary - 1) : start]), 0):
            yield from range(summary + 1, whole)
        else:
            latest = _time(rows[summary]) + _COMPACTION_SECONDS
            yield from (at for at in range(summary + 1, end) if _time(rows[at]) <= latest)
    # Another context engine writes a summary that we do not know, so its copies are found by where the archive ends.
    live = max((index + 1 for index, row in enumerate(rows) if row.get("compacted")), default=0)
    if live and not (summaries and summaries[-1] >= live):
        new = [at for at in range(live, len(rows)) if first[keys[at]] >= live]
        yield from set(range(live, new[1] if new[1:] else len(rows))) - set(new)


def _key(row: Record) -> _Key:
    """Return what stays the same when a compaction shortens a row's output and arguments, or strips its images."""
    role, calls = str(row.get("role")), [row.get("tool_call_id"), *(call.get("id") for call in _calls(row))]
    words = "" if role == "tool" else text_of(_content(row)).replace(_STRIPPED_IMAGE, "").replace(_SCREENSHOT, "")
    return role, " ".join(words.split()), str(calls)


def _is_summary(row: Record) -> bool:
    return row.get("role") != "tool" and text_of(_content(row)).lstrip().startswith(_SUMMARY_STARTS)


def _content(row: Record) -> object:
    content = row.get("content")
    is_encoded = isinstance(content, str) and content.startswith(_ENCODED)
    return parse_embedded_json(str(content).removeprefix(_ENCODED)) if is_encoded else content


def _texts(content: object, turns: Turns) -> list[str]:
    """Return a message's texts, without what Hermes puts in the place of an image."""
    texts = ("\n".join(line for line in text.split("\n") if line != _SCREENSHOT) for text in turns.texts_of(content))
    return [text for text in texts if text != _STRIPPED_IMAGE]


def _typed(text: str, turns: Turns) -> str:
    """Return a prompt without a group's earlier messages, notes on attachments, and the files that `@` brought in."""
    _, is_in_group, own = text.partition(_NEW_MESSAGE)
    typed = _LEADING_NOTES.sub("", own if is_in_group and text.startswith("[") else text)
    typed = _ATTACHED_CONTEXT.split(typed, maxsplit=1)[0]
    if typed != text:
        turns.skip(CONTEXT)
    return typed


def _answer(output: str) -> str:
    """Return the user's answer if this is the output of the tool `clarify`, and else an empty string."""
    fields = fields_of(parse_embedded_json(output))
    answer = text_of(fields.get("user_response")) if "choices_offered" in fields else ""
    return "" if answer.startswith(_NO_ANSWER) else answer


def _calls(row: Record) -> list[Record]:
    return parts_of(parse_embedded_json(row.get("tool_calls")))


def _time(row: Record) -> float:
    return row["timestamp"] if isinstance(row.get("timestamp"), int | float) else 0
