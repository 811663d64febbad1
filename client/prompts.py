"""Separating what a person typed in a prompt from what a program sent in their place."""

from __future__ import annotations

from .connection import NOTES_TAG

# What hooks, editors and agents add to a message. It is context, which no person wrote.
_CONTEXT_TAGS = (
    *(NOTES_TAG, "system-reminder", "environment_context", "user_instructions", "user-prompt-submit-hook"),
    *("local-command-stdout", "local-command-stderr", "local-command-caveat"),
    *("ide_opened_file", "ide_selection", "ide_diagnostics"),
    *("hook_prompt", "recommended_plugins", "codex_internal_context", "goal_context", "in-app-browser-context"),
)
# Whole parts of a message that are context too, by how they start and end.
_CONTEXT_PARTS = (
    ("# AGENTS.md instructions", "</INSTRUCTIONS>"),
    ("<skill>\n<name>", "</skill>"),
    ("[Request interrupted by user", "user]"),
    ("[Request interrupted by user", "tool use]"),
    ("Stop hook feedback:", ""),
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
    *("[important: background process", "[important: mcp servers have", "[important: you are running as a scheduled"),
    *("[async delegation", "[your active task list was preserved", "continue from the compressed conversation context"),
    "you've reached the maximum number of tool",
    "this session is being continued from a previous conversation",
    "another language model started to solve this problem",
    "stop hook feedback:",
)
# What stands before a tag that someone is talking about.
_MENTION_MARKS = " `'\"("
_COMMAND_ENDS = ("</command-name>", "</command-message>", "</command-args>", "</skill-format>")
_CODEX_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_CODEX_REQUESTS = ("## My request for Codex:", "## My request:")
_CODEX_ANSWERS = "send_user_message_question_reply"
_HERMES_SKILL = '[IMPORTANT: The user has invoked the "'
_HERMES_IMAGE = "[The user attached an image"


def split_prompt(prompt: str) -> tuple[str, str]:
    """Return what the person typed, and what a program sent with it or in its place."""
    text = without_context(prompt)
    if (words := own_words(text)) is not None:
        return words, ""
    if is_context(text) or _is_from_program(text):
        return "", text
    typed, elements = _take_out(text, _PROGRAM_TAGS, opening_a_line=True)
    return typed, "\n".join(elements)


def typed_part(prompt: str) -> str:
    return split_prompt(prompt)[0]


def own_words(text: str) -> str | None:
    """Return what the person typed if an agent has wrapped or expanded it, as for a slash command, and else None."""
    if text.startswith(("<command-name>", "<command-message>")) and text.endswith(_COMMAND_ENDS):
        if command := _between(text, "<command-name>", "</command-name>"):
            arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
            return f"/{command.removeprefix('/')} {arguments}".strip()
    elif text.startswith("<bash-input>") and text.endswith("</bash-input>"):
        return "!" + text.removeprefix("<bash-input>").removesuffix("</bash-input>")
    elif text.startswith('<skill name="') and '" location="' in text.partition("\n")[0] and "\n</skill>" in text:
        skill, request = text.split('"')[1], text.partition("\n</skill>\n\n")[2]
        return f"/skill:{skill} {request}".strip()
    elif text.startswith(_CODEX_CONTEXT):
        return next((text.partition(mark)[2].strip() for mark in _CODEX_REQUESTS if mark in text), None)
    elif text.startswith(f"<{_CODEX_ANSWERS}>") and text.endswith(f"</{_CODEX_ANSWERS}>"):
        return _answers(_between(text, f"<{_CODEX_ANSWERS}>", f"</{_CODEX_ANSWERS}>"))
    elif text.startswith(_HERMES_SKILL):
        _, mark, request = text.rpartition("alongside the skill invocation: ")
        request = request if mark else _between(text, "\nUser instruction: ", "\n\n[Loaded as part of the ")
        skill, request = text.split('"')[1].removeprefix("/"), request.partition("\n\n[Runtime note:")[0]
        return f"/{skill} {request}".strip()
    elif text.startswith(_HERMES_IMAGE) and "image_url: " in text:
        last_image = text.rpartition(_HERMES_IMAGE)[2]
        return last_image.partition("image_url: ")[2].partition("]")[2].strip()
    return None


def is_context(part: str) -> bool:
    """Return whether a part of a message is nothing but context."""
    text = without_context(part)
    return not text or any(text.startswith(start) and text.endswith(end) for start, end in _CONTEXT_PARTS)


def without_leading_context(text: str) -> str:
    """Return a typed text without the context on the lines before it, and without what our own hooks added."""
    text = _take_out(text, (NOTES_TAG,), opening_a_line=False)[0]
    start = 0
    while tag := next((tag for tag in _CONTEXT_TAGS if text.startswith((f"<{tag}>", f"<{tag} "), start)), None):
        if (end := text.find(f"</{tag}>\n", start)) < 0:
            break
        start = end + len(tag) + 3
        while text[start].isspace():
            start += 1
    return text[start:]


def without_context(text: str) -> str:
    """Return `text` without the context that hooks, editors and agents add to it."""
    return _take_out(text, _CONTEXT_TAGS, opening_a_line=False)[0]


def is_marked_as_program(record: dict[str, object]) -> bool:
    """Return whether Claude Code marks a prompt as not typed by a person."""
    origin = record.get("origin")
    kind = origin.get("kind") if isinstance(origin, dict) else None
    return kind not in (None, "human") or "system" in (record.get("promptSource"), record.get("prompt_source"))


def is_marked_as_typed(record: dict[str, object]) -> bool:
    """Return whether Claude Code says where a prompt came from, and that was not a program."""
    return bool(record.get("origin") or record.get("promptSource")) and not is_marked_as_program(record)


def _between(text: str, start: str, end: str) -> str:
    return text.partition(start)[2].partition(end)[0].strip()


def _answers(replies: str) -> str | None:
    """Return the answers in Codex's JSON of replies to its questions."""
    import json

    try:
        parsed = json.loads(replies)
        return "\n".join(reply["answer"] for reply in (parsed if isinstance(parsed, list) else [parsed]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _is_from_program(text: str) -> bool:
    name = text[1:100].partition(">")[0].partition(" ")[0].partition("\n")[0] if text.startswith("<") else ""
    # Agents keep adding wrappers, and put a hyphen or an underscore in nearly every name.
    is_wrapper = "-" in name or "_" in name or name in _PROGRAM_WRAPPERS
    _, is_closed, rest = text.partition(f"</{name}>")
    is_wrapped = is_wrapper and is_closed and text.endswith(">") and text.rpartition("<")[2].startswith("/")
    # Words that go on in the same line are someone's talk about the tag.
    is_known = name in _PROGRAM_TAGS and not (rest if is_closed else text.partition(">")[2]).startswith(" ")
    return is_known or bool(is_wrapped) or text[:100].lower().startswith(_PROGRAM_STARTS)


def _take_out(text: str, tags: tuple[str, ...], *, opening_a_line: bool) -> tuple[str, list[str]]:
    """Return the text without these elements, and the elements. One that is unclosed, quoted or in a sentence stays."""
    text, elements = text.strip(), []
    for tag in tags:
        kept, position, search_from = [], 0, 0
        fences, counted, last_fence = 0, 0, text.rfind("```")
        while (start := text.find(f"<{tag}", search_from)) >= 0:
            search_from, before = start + len(tag) + 1, text[start - 1 : start]
            fences, counted = fences + text.count("```", counted, start), start
            is_in_place = start == position or before == "\n" or not (opening_a_line or before in _MENTION_MARKS)
            is_fenced = fences % 2 and start < last_fence
            if is_in_place and not is_fenced and text[search_from : search_from + 1] in (">", " ", "\n"):
                if (end := text.find(f"</{tag}>", search_from)) < 0:
                    break
                if opening_a_line and text.startswith(" ", end + len(tag) + 3):
                    search_from = end
                    continue
                kept.append(text[position:start])
                position = search_from = counted = end + len(tag) + 3
                elements.append(text[start:position])
        text = "".join([*kept, text[position:]])
    return text.strip(), elements
