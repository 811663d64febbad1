"""Tells what a person typed from what a program sent in their place. Hooks load it, so it does without `re`."""

from __future__ import annotations

from .connection import NOTES_TAG

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Mapping

# What hooks, editors and agents add to a message. It is context, and nobody's words.
_CONTEXT_TAGS = (
    *(NOTES_TAG, "system-reminder", "environment_context", "user_instructions", "user-prompt-submit-hook"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("ide_opened_file", "ide_selection", "ide_diagnostics"),
)
# Messages from tools and other agents, which agents deliver as if the user had typed them.
_PROGRAM_TAGS = (
    *("task-notification", "teammate-message", "agent-message", "cross-session-message", "channel"),
    *("bash-stdout", "bash-stderr", "user_shell_command", "subagent_notification", "turn_aborted", "skill"),
)
_PROGRAM_STARTS = (
    "[system",
    "[context compaction",
    "[context summary",
    "[important: background process",
    "this session is being continued from a previous conversation",
    "another language model started to solve this problem",
    "stop hook feedback:",
)


def typed_part(prompt: str) -> str:
    """Return what the person typed, which is nothing if a program wrote the whole message."""
    text = without_context(prompt)
    return "" if _is_from_program(text) else _without(text, _PROGRAM_TAGS)


def without_context(text: str) -> str:
    return _without(text, _CONTEXT_TAGS)


def is_marked_as_program(record: Mapping[str, object]) -> bool:
    """Whether Claude Code says of a prompt that no person typed it."""
    origin = record.get("origin")
    kind = origin.get("kind") if isinstance(origin, dict) else None
    return kind not in (None, "human") or "system" in (record.get("promptSource"), record.get("prompt_source"))


def _is_from_program(text: str) -> bool:
    name = text[1:100].partition(">")[0].partition(" ")[0].partition("\n")[0] if text.startswith("<") else ""
    # Agents keep adding wrappers, and name them all in this way.
    is_wrapped = ("-" in name or "_" in name) and f"</{name}>" in text and text.endswith(">")
    return name in _PROGRAM_TAGS or is_wrapped or text[:100].lower().startswith(_PROGRAM_STARTS)


def _without(text: str, tags: tuple[str, ...]) -> str:
    """An element that is not closed stays, and so does one in backticks, which is being talked about."""
    for tag in tags:
        kept, position, search_from = [], 0, 0
        while (start := text.find(f"<{tag}", search_from)) >= 0:
            search_from = start + len(tag) + 1
            if text[search_from : search_from + 1] in (">", " ", "\n") and text[start - 1 : start] != "`":
                if (end := text.find(f"</{tag}>", search_from)) < 0:
                    break
                kept.append(text[position:start])
                position = search_from = end + len(tag) + 3
        text = "".join([*kept, text[position:]])
    return text.strip()
