"""What each agent sends to a hook, and what it takes back. Our adapters for other agents imitate Claude Code."""

from __future__ import annotations

import os

from ...client.connection import NOTES_TAG
from ...client.prompts import is_marked_as_program, typed_part
from ...core import limits
from ...core.errors import InvalidInput
from .hosts import has_own_hooks, host_of
from .scripted import is_scripted

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

OWN_TOOL_PREFIXES = ("mcp__anchorline__", "mcp__plugin_anchorline_anchorline__")
"""How Claude Code begins the names of our tools, after `setup` and with the plugin."""
_MOMENTS = {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "beforesubmitprompt": "prompt",
    "beforeagent": "prompt",
    "pretooluse": "tool",
    "posttooluse": "tool",
    "aftertool": "tool",
    "stop": "stop",
    "afteragent": "stop",
    "sessionend": "end",
}
_EDITING_TOOLS = (
    *("edit", "multiedit", "write", "notebookedit", "apply_patch", "patch", "write_file", "delete", "replace"),
    *("create_file", "insert_edit_into_file", "replace_string_in_file", "multi_replace_string_in_file"),
    "edit_notebook_file",
)
# VS Code runs a hook for every tool, whatever its matcher says.
_COPILOT_TOOLS = (*_EDITING_TOOLS, "read", "read_file", "bash", "run_in_terminal")
_PATH_FIELDS = ("file_path", "filePath", "notebook_path", "path")
_PATCH_HEADS = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
_SEPARATORS = str.maketrans(";&|()<>", " " * 7)
_COMMAND_CHARS = 4_000


class HookEvent:
    """One call of a hook, in the same terms for every agent."""

    def __init__(self, agent: str, payload: dict[str, Any]) -> None:
        if not isinstance(payload, dict):
            raise InvalidInput("The hook's input is not a JSON object.")
        self.agent = host_of(agent, payload)
        self.name = _text(payload, "hook_event_name")
        tool = _text(payload, "tool_name").lower()
        self.moment = _MOMENTS.get(self.name.lower(), "") if self._is_answered(agent, tool) else ""
        """Empty if the hook has nothing to do."""
        self.conversation = _text(payload, "conversation_id", "session_id")
        self.subagent = _text(payload, "agent_id")
        """The id of the subagent, if it is one. It has seen nothing of what its parent was shown."""
        self.folder = _text(payload, "cwd") or next(iter(payload.get("workspace_roots") or ()), "") or os.getcwd()
        is_own_tool = _text(payload, "tool_name").startswith(OWN_TOOL_PREFIXES)
        self.own_call = _text(payload, "tool_use_id") if is_own_tool and self.name == "PreToolUse" else ""
        """The id of the call, if the agent is about to use one of our tools."""
        self._payload = payload
        self.transcript = _text(payload, "transcript_path")
        self.model = _text(payload, "model")[: limits.NAME_CHARS]
        submitted = _text(payload, "prompt") if self.moment == "prompt" else ""
        if self.agent == "gemini":
            submitted = _without_gemini_additions(submitted)
        self.is_echo = submitted.lstrip().startswith(f"<{NOTES_TAG}>")
        """Whether the prompt is our own reply at the end of a turn, which some agents submit again."""
        self.prompt = submitted[: limits.NOTE_CHARS]
        is_typed = not (self.subagent or is_marked_as_program(payload)) and len(submitted) <= limits.NOTE_CHARS
        self.typed = typed_part(submitted) if is_typed else ""
        """The person's own words, the only ones that are saved. Empty if cutting might open a private section."""
        self.context_cleared = payload.get("source") in ("clear", "compact")
        again = payload.get("stop_hook_active") or payload.get("loop_count")
        self.may_continue = not again and payload.get("status", "completed") == "completed"
        self.edits = tool in _EDITING_TOOLS
        self.files: list[str] = []
        self.command = ""
        self.lines: tuple[int, int] | None = None
        if isinstance(tool_input := payload.get("tool_input"), dict):
            self._read_tool(tool_input)
        elif isinstance(tool_input, str) and self.edits:
            self._read_tool({"patch": tool_input})

    def is_scripted(self) -> bool:
        """Return whether a script waits for the agent's last message."""
        return is_scripted(self.agent, self._payload)

    def reply(self, text: str) -> dict[str, Any]:
        """Return `text` wrapped as this agent expects it for this event."""
        if self.agent == "cursor":
            return {"followup_message" if self.moment == "stop" else "additional_context": text}
        if self.agent == "copilot":
            fields = {"decision": "block", "reason": text} if self.moment == "stop" else {"additionalContext": text}
            # Copilot's own runtime reads the outer fields, and VS Code's local agent the inner ones.
            return fields | {"hookSpecificOutput": {"hookEventName": self.name, **fields}}
        # Claude Code takes this too, but shows it as an error, and tells the model twice.
        if self.moment == "stop" and self.agent != "claude":
            return {"decision": "block", "reason": text}
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}

    def _is_answered(self, hooked_agent: str, tool: str) -> bool:
        """Return whether the hook that was set up for `hooked_agent` is the one to answer this event."""
        if self.agent == "copilot" and tool and tool not in _COPILOT_TOOLS:
            return False
        if self.agent == hooked_agent:
            return True
        # Before a tool, Cursor takes no context, and VS Code runs the same hook again afterwards.
        return self.name.lower() != "pretooluse" and not has_own_hooks(self.agent)

    def _read_tool(self, tool_input: dict[str, Any]) -> None:
        """Read the files, the command and the range of lines from a tool's input."""
        script = _text(tool_input, "command", "cmd", "patch", "patchText", "input")
        folder = os.path.join(self.folder, _text(tool_input, "workdir", "working_directory", "dir_path", "cwd"))
        named = [line.partition(": ")[2].strip() for line in script.splitlines() if line.startswith(_PATCH_HEADS)]
        self.edits = self.edits or bool(named)
        if script and not self.edits:
            self.command = script[:_COMMAND_CHARS]
            self.folder, named = _files_of_command(folder, self.command)
        elif path := _text(tool_input, *_PATH_FIELDS):
            named.append(os.path.expanduser(path))
        if isinstance(replacements := tool_input.get("replacements"), list):
            named += [
                _text(replacement, *_PATH_FIELDS) for replacement in replacements if isinstance(replacement, dict)
            ]
        paths = (os.path.join(folder, name) for name in named[: limits.HOOK_PATHS])
        self.files = [os.path.realpath(path) for path in paths if "\0" not in path]
        self.lines = _lines_read(tool_input)


def _lines_read(tool_input: dict[str, Any]) -> tuple[int, int] | None:
    """Return the first and the last line that a tool reads, unless it reads to the end of the file."""
    match {"offset": 1, "start_line": 1} | {name: value for name, value in tool_input.items() if value}:
        case {"offset": int(first), "limit": int(count)}:
            return first, first + count - 1
        case (
            {"start_line": int(first), "end_line": int(last)}
            | {"startLine": int(first), "endLine": int(last)}
            | {"view_range": [int(first), int(last)]}
        ) if 0 < first <= last:
            return first, last
    return None


def _without_gemini_additions(prompt: str) -> str:
    """Return a prompt without the hooks' context before it, and the files that it names after it."""
    if prompt.startswith("<hook_context>"):
        prompt = prompt.partition("</hook_context>")[2].lstrip()
    return prompt.partition("\n--- Content from referenced files ---")[0]


def _files_of_command(folder: str, command: str) -> tuple[str, list[str]]:
    """Return the folder that a shell command ends in, and the files that any of its words names."""
    words, files = _words(command), []
    for before, word in zip(["", *words], words, strict=False):
        path = os.path.join(folder, os.path.expanduser(word))
        if before == "cd" and os.path.isdir(path):
            folder = path
        elif os.path.isfile(path):
            files.append(path)
    return folder, files


def _words(command: str) -> list[str]:
    """Split a shell command into words. Unlike `shlex`, go on after an unmatched quote."""
    words, word, quote = [], "", ""
    for char in command.replace("\0", " ").replace("\\ ", "\0"):
        if char == quote or (not quote and char in "'\""):
            quote = "" if quote else char
        elif quote or not char.translate(_SEPARATORS).isspace():
            word += char.replace("\0", " ")
        else:
            words, word = [*words, word] if word else words, ""
    return [*words, word] if word else words


def _text(fields: dict[str, Any], *names: str) -> str:
    """Return the first of the named fields that holds text, with invalid characters replaced."""
    found = next((value for name in names if isinstance(value := fields.get(name), str) and value), "")
    return found.encode(errors="replace").decode()
