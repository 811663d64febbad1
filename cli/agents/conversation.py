"""What a hook does at each moment of a conversation, and what it remembers in between.

Only ids and paths are remembered, never a prompt or a note's text. They are kept beside the agent and not by the
server, so a note counts as shown only once it has really been printed.
"""

from __future__ import annotations

import fcntl
import os
import time
from zlib import crc32

from ...client import Client
from ...core import limits, native
from ...core.errors import InvalidInput
from .events import HookEvent
from .reflog import last_arrival

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FOLDER = "conversations"
_KEPT_SECONDS = 30 * 86_400
# A server that is down or busy must not cost the agent a second at every step.
_MISSES_BEFORE_PAUSE = 3
_PAUSE_SECONDS = 20
# The time for an answer to be put together and to come back, once the server has stopped waiting.
_ANSWER_SECONDS = 0.1

DeferredWork = list["Callable[[], object]"]
"""Work that the agent need not wait for. It is done in the background after the hook has ended."""


class ConversationState:
    """The saved state of one conversation. It is locked until closed, so concurrent hooks take turns."""

    def __init__(self, home: str, name: str) -> None:
        self.started = False
        self.introduction_due = False
        self.recorded = False
        """Whether the conversation's run has been recorded with a task."""
        self.prompts = 0
        self.shown: dict[str, list[str]] = {}
        """The ids of the notes that each subagent was shown. The main agent's key is empty."""
        self.checked: list[str] = []
        """The ids of the notes that the agent was asked to check at the end of a turn."""
        self.baseline: Any = None
        self.baseline_due = False
        """Whether the turn's prompt got no answer in time."""
        self.told: list[str] = []
        """The keys of the findings in documents that the agent was told of at the end of a turn."""
        self.unfinished: dict[str, Any] | None = None
        """A check of documents that took too long for its hook. The next hooks ask for its result."""
        self.edited: list[str] = []
        self.used_tool = False
        self.acted = False
        """Whether this turn has edited a file or run a command."""
        self.reminded = False
        self.misses = 0
        """How many hooks in a row got no answer."""
        self.missed_at = 0.0
        self._fields = list(vars(self))
        os.makedirs(home, 0o700, exist_ok=True)
        os.makedirs(folder := os.path.join(home, _FOLDER), 0o700, exist_ok=True)
        plain = "".join(char for char in name if char.isascii() and char.isalnum())[:64]
        self._file = os.open(f"{folder}/{plain}-{crc32(name.encode()):08x}.json", os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        try:
            saved = native.loads(os.read(self._file, os.fstat(self._file).st_size))
        except ValueError:
            saved = {}
        vars(self).update({name: saved[name] for name in self._fields if name in saved})

    def begin_turn(self) -> None:
        self.prompts += 1
        self.baseline, self.edited = None, []
        self.used_tool = self.acted = self.reminded = False

    def all_shown(self) -> list[str]:
        return list(dict.fromkeys(note for shown in self.shown.values() for note in shown))

    def save(self) -> None:
        content = native.dumps({name: getattr(self, name) for name in self._fields}).encode()
        os.pwrite(self._file, content.ljust(os.fstat(self._file).st_size), 0)

    def close(self) -> None:
        os.close(self._file)


def _delete_old_states(home: str) -> None:
    for entry in os.scandir(os.path.join(home, _FOLDER)):
        if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
            os.unlink(entry.path)


def respond(
    client: Client, event: HookEvent, send_reply: Callable[[object], None], deferred: DeferredWork, deadline: float = 0
) -> None:
    """Reply with what the agent should see by a monotonic `deadline`. `deferred` gets its work even if that fails."""
    if not (event.moment and event.conversation) or event.is_echo:
        return
    state = ConversationState(client.settings.home, event.conversation)
    try:
        responder = _Responder(client, event, state, deferred, deadline)
        if text := getattr(responder, event.moment)():
            send_reply(event.reply(text))
        state.save()
    finally:
        state.close()


class _Responder:
    """The handling of one event, with a method for each moment that returns the text for the agent.

    Changes made before asking the server are saved even if no answer comes. Shown notes are saved only once printed.
    """

    def __init__(
        self, client: Client, event: HookEvent, state: ConversationState, deferred: DeferredWork, deadline: float
    ) -> None:
        self._deferred = deferred
        self._deadline = deadline
        self._client = client
        self._event = event
        self._state = state

    def start(self) -> str:
        if self._event.context_cleared:
            self._state.shown.pop("", None)
        if self._event.context_cleared or not self._state.started:
            self._state.started = self._state.introduction_due = True
        self._count_miss()
        if self._state.unfinished and not self._state.introduction_due:
            return self._ask("tool", unfinished=self._state.unfinished, wait=self._seconds_left())["text"]
        return self._introduction()

    def prompt(self) -> str:
        client, event, state = self._client, self._event, self._state
        state.begin_turn()
        state.baseline_due = True
        self._count_miss()
        # A cold server may have been too slow for the start.
        introduction = self._introduction()
        answer = self._ask("prompt", prompt=event.prompt, unfinished=state.unfinished)
        state.baseline, state.baseline_due = answer["baseline"], False
        if event.typed and not state.recorded:
            state.recorded = True
            self._deferred += [lambda: self._record_run(event.typed), lambda: _delete_old_states(client.settings.home)]
        if answer["corrects"] and event.typed and state.prompts > 1:
            self._deferred.append(lambda: client.draft_rule(event.typed, source=f"{event.agent} {event.conversation}"))
        return "\n".join(filter(None, (introduction, answer["text"])))

    def tool(self) -> str:
        event, state = self._event, self._state
        # A baseline that the prompt missed can be taken until something may have changed.
        state.baseline_due = state.baseline_due and not (state.acted or event.edits)
        may_have_changed = event.edits or (state.acted and bool(event.command))
        state.used_tool, state.acted = True, state.acted or event.edits or bool(event.command)
        if event.edits:
            state.edited = list(dict.fromkeys([*event.files, *state.edited]))[: limits.HOOK_PATHS]
        pausing = state.misses >= _MISSES_BEFORE_PAUSE and time.time() < state.missed_at + _PAUSE_SECONDS
        if pausing or not (event.files or event.command):
            return ""
        self._count_miss()
        if state.baseline_due:
            state.baseline, state.baseline_due = self._ask("prompt")["baseline"], False
        introduction = "" if event.subagent else self._introduction()
        folder = event.folder if event.command else _folder_of(event.files[0])
        if may_have_changed:
            # The server follows the edits now, while the model thinks, and not when the turn ends.
            self._deferred.append(lambda: self._client.briefing("stop", checkout=folder, **self._turn_in(folder)))
        unfinished = None if event.subagent else state.unfinished
        answer = self._ask("tool", folder, event.files, command=event.command, lines=event.lines, unfinished=unfinished)
        return "\n".join(filter(None, (introduction, answer["text"])))

    def stop(self) -> str:
        event, state = self._event, self._state
        self._deferred += [self._record_run, self._send_transcript]
        # Not every tool has a hook, so a turn in which none was seen may still have edited.
        may_have_acted = state.acted or not (state.used_tool or state.baseline_due)
        if state.reminded or not (may_have_acted and event.may_continue):
            return ""
        self._count_miss()
        folder = _folder_of(state.edited[0]) if state.edited else event.folder
        unchecked = [note for note in state.all_shown() if note not in state.checked] if state.edited else []
        answer = self._ask(
            "stop", folder, state.edited, shown=unchecked, wait=self._seconds_left(), **self._turn_in(folder)
        )
        state.checked += answer["shown"]
        state.reminded = bool(answer["text"])
        return answer["text"]

    def end(self) -> str:
        if self._state.prompts:
            self._deferred.append(self._record_run)
        self._deferred.append(self._send_transcript)
        return ""

    def _introduction(self) -> str:
        state, is_on_time = self._state, self._event.moment == "start"
        if not state.introduction_due:
            return ""
        # A later hook has a question of its own to ask as well.
        answer = self._ask("start", wait=self._seconds_left(1 if is_on_time else 0.5))
        state.introduction_due = False
        if is_on_time and not (state.baseline or state.acted):
            state.baseline = answer["baseline"]
        return answer["text"]

    def _seconds_left(self, share: float = 1) -> float | None:
        """Return how long the server may wait for a check of documents."""
        return max(self._deadline - time.monotonic() - _ANSWER_SECONDS, 0) * share if self._deadline else None

    def _turn_in(self, folder: str) -> dict[str, Any]:
        """Return the fields by which the server tells what the turn did."""
        baseline = self._state.baseline
        head = baseline and baseline.get("head")
        return {"baseline": baseline, "arrived": last_arrival(folder, head) if head else None}

    def _count_miss(self) -> None:
        """Save the state as if no answer came, in case the hook runs out of time. An answer resets the count."""
        self._state.misses, self._state.missed_at = self._state.misses + 1, time.time()
        self._state.save()

    def _ask(self, moment: str, folder: str = "", files: list[str] | None = None, **fields: Any) -> Any:
        """Return the server's briefing for a moment, and remember which notes it shows."""
        folder, shown = os.path.realpath(folder or self._event.folder), self._state.shown
        seen = shown.setdefault(self._event.subagent, [])
        paths = [os.path.relpath(file, folder) for file in files or ()]
        request = {"moment": moment, "checkout": folder, "paths": paths, "shown": seen} | fields
        state = self._state
        request = self._client.where(request | {"told": state.told or None})
        try:
            answer = self._client.call("briefing", **request)
        except InvalidInput:
            # An older server refuses `wait`. The other new fields are sent only to one that gave a value for them.
            if request.pop("wait", None) is None:
                raise
            answer = self._client.call("briefing", **request)
        shown[self._event.subagent] = list(dict.fromkeys(seen + answer["shown"]))[-limits.NOTES_AT_ONCE :]
        state.told = [*state.told, *answer.get("told", ())][-limits.NOTES_AT_ONCE :]
        state.unfinished = answer.get("unfinished") or (None if "unfinished" in request else state.unfinished)
        state.misses = 0
        return answer

    def _record_run(self, task: str = "") -> None:
        event, loaded = self._event, self._state.all_shown()
        self._client.record_run(event.conversation, agent=event.agent, task=task, model=event.model, loaded=loaded)

    def _send_transcript(self) -> None:
        from ..transcripts.sending import send_transcript

        event = self._event
        if self._client.settings.index_transcripts:
            send_transcript(self._client, event.agent, event.transcript, event.conversation, event.moment == "end")


def _folder_of(file: str) -> str:
    """Return the nearest existing folder above `file`, which may be in another repository than the agent's."""
    folder = os.path.dirname(file)
    return folder if os.path.isdir(folder) else _folder_of(folder)
