"""Separating what a person typed in a prompt from what a program sent in their place."""

from __future__ import annotations

from .connection import NOTES_TAG

# What hooks, editors and agents add to a message. It is context, which no person wrote.
_CONTEXT_TAGS = (
    *(NOTES_TAG, "system-reminder", "environment_context", "user_instructions", "user-prompt-submit-hook"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("ide_opened_file", "ide_selection", "ide_diagnostics"),
)
# Messages from tools and other agents, which agents deliver as if the user had typed them.
_PROGRAM_TAGS = (
    *("task-notification", "teammate-message", "agent-message", "cross-session-message"),
    *("bash-stdout", "bash-stderr", "user_shell_command", "subagent_notification", "turn_aborted"),
)
# These are also names in ordinary XML, so they count only around a whole message.
_PROGRAM_WRAPPERS = ("channel", "skill")
_PROGRAM_STARTS = (
    *("[system:", "[system]", "[system note", "[system notification", "[system message"),
    "[context compaction",
    "[context summary",
    "[important: background process",
    "this session is being continued from a previous conversation",
    "another language model started to solve this problem",
    "stop hook feedback:",
)


def split_prompt(prompt: str) -> tuple[str, str]:
    """Return what the person typed, and what a program sent with it or in its place."""
    text = without_context(prompt)
    if _is_from_program(text):
        return "", text
    typed, elements = _take_out(text, _PROGRAM_TAGS, opening_a_line=True)
    return typed, "\n".join(elements)


def typed_part(prompt: str) -> str:
    return split_prompt(prompt)[0]


def without_context(text: str) -> str:
    """Return `text` without the context that hooks, editors and agents add to it."""
    return _take_out(text, _CONTEXT_TAGS, opening_a_line=False)[0]


def is_marked_as_program(record: dict[str, object]) -> bool:
    """Return whether Claude Code marks a prompt as not typed by a person."""
    origin = record.get("origin")
    kind = origin.get("kind") if isinstance(origin, dict) else None
    return kind not in (None, "human") or "system" in (record.get("promptSource"), record.get("prompt_source"))


def _is_from_program(text: str) -> bool:
    name = text[1:100].partition(">")[0].partition(" ")[0].partition("\n")[0] if text.startswith("<") else ""
    # Agents keep adding wrappers, and put a hyphen or an underscore in nearly every name.
    is_wrapper = "-" in name or "_" in name or name in _PROGRAM_WRAPPERS
    is_wrapped = is_wrapper and f"</{name}>" in text and text.endswith(">")
    return name in _PROGRAM_TAGS or is_wrapped or text[:100].lower().startswith(_PROGRAM_STARTS)


def _take_out(text: str, tags: tuple[str, ...], *, opening_a_line: bool) -> tuple[str, list[str]]:
    """Return the text without these elements, and the elements. One that is unclosed or in backticks stays."""
    elements = []
    for tag in tags:
        kept, position, search_from = [], 0, 0
        while (start := text.find(f"<{tag}", search_from)) >= 0:
            search_from, before = start + len(tag) + 1, text[start - 1 : start]
            is_in_place = (start == position or before == "\n") if opening_a_line else before != "`"
            if is_in_place and text[search_from : search_from + 1] in (">", " ", "\n"):
                if (end := text.find(f"</{tag}>", search_from)) < 0:
                    break
                kept.append(text[position:start])
                position = search_from = end + len(tag) + 3
                elements.append(text[start:position])
        text = "".join([*kept, text[position:]])
    return text.strip(), elements
