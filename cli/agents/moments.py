"""What a hook does at each moment of a conversation."""

from __future__ import annotations

import os
import time

from ...client import Client
from ...core import limits
from .conversation import Conversation, forget_old
from .events import Event

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Chores = list[Callable[[], object]]

# A server that is down or busy must not cost the agent a second at every step.
_MISSES_BEFORE_PAUSE = 3
_PAUSE_SECONDS = 20


def respond(client: Client, event: Event, say: Callable[[object], None], chores: Chores) -> None:
    """Says what the agent should see. It adds to `chores` what the agent need not wait for, even if it fails."""
    if not (event.moment and event.conversation) or event.is_echo:
        return
    known = Conversation(client.settings.home, event.conversation)
    try:
        step = _Step(client, event, known, chores)
        if text := getattr(step, event.moment)():
            say(event.reply(text))
        known.save()
    finally:
        known.close()


class _Step:
    """What it changes before it asks is saved even if no answer comes. What it was shown is saved only when printed."""

    def __init__(self, client: Client, event: Event, known: Conversation, chores: Chores) -> None:
        self.chores = chores
        self._client = client
        self._event = event
        self._known = known

    def start(self) -> str:
        if self._event.forgets:
            self._known.shown.pop("", None)
        if self._event.forgets or not self._known.started:
            self._known.started = self._known.introduction_due = True
        self._save_as_missed()
        return self._introduction()

    def prompt(self) -> str:
        client, event, known = self._client, self._event, self._known
        known.begin_turn()
        self._save_as_missed()
        # A cold server may have been too slow for the start.
        introduction = self._introduction()
        answer = self._ask("prompt", prompt=event.prompt)
        known.baseline = answer["baseline"]
        if event.typed and not known.recorded:
            known.recorded = True
            self.chores += [lambda: self._record_run(event.typed), lambda: forget_old(client.settings.home)]
        if answer["corrects"] and event.typed and known.prompts > 1:
            self.chores.append(lambda: client.draft_rule(event.typed, source=f"{event.agent} {event.conversation}"))
        return "\n".join(filter(None, (introduction, answer["text"])))

    def tool(self) -> str:
        event, known = self._event, self._known
        known.acted = known.acted or event.edits or bool(event.command)
        if event.edits:
            known.edited = list(dict.fromkeys([*event.files, *known.edited]))[: limits.HOOK_PATHS]
        pausing = known.misses >= _MISSES_BEFORE_PAUSE and time.time() < known.missed_at + _PAUSE_SECONDS
        if pausing or not (event.files or event.command):
            return ""
        self._save_as_missed()
        folder = event.folder if event.command else _folder_of(event.files[0])
        if event.edits:
            # The server follows the edit now, while the model thinks, and not when the turn ends.
            self.chores.append(lambda: self._client.briefing("stop", checkout=folder))
        return self._ask("tool", folder, event.files, command=event.command, lines=event.lines)["text"]

    def stop(self) -> str:
        event, known = self._event, self._known
        self.chores += [self._record_run, self._send_transcript]
        if known.reminded or not (known.acted and event.may_continue):
            return ""
        self._save_as_missed()
        folder = _folder_of(known.edited[0]) if known.edited else event.folder
        unchecked = [note for note in known.every_shown() if note not in known.checked] if known.edited else []
        answer = self._ask("stop", folder, known.edited, shown=unchecked, baseline=known.baseline)
        known.checked += answer["shown"]
        known.reminded = True
        return answer["text"]

    def end(self) -> str:
        self.chores += [self._record_run] * bool(self._known.prompts) + [self._send_transcript]
        return ""

    def _introduction(self) -> str:
        if not self._known.introduction_due:
            return ""
        text = self._ask("start")["text"]
        self._known.introduction_due = False
        return text

    def _save_as_missed(self) -> None:
        self._known.misses, self._known.missed_at = self._known.misses + 1, time.time()
        self._known.save()

    def _ask(self, moment: str, folder: str = "", files: list[str] | None = None, **fields: Any) -> Any:
        folder, shown = os.path.realpath(folder or self._event.folder), self._known.shown
        seen = shown.setdefault(self._event.listener, [])
        paths = [os.path.relpath(file, folder) for file in files or ()]
        request = {"moment": moment, "checkout": folder, "paths": paths, "shown": seen} | fields
        answer = self._client.call("briefing", **self._client.where(request))
        shown[self._event.listener] = list(dict.fromkeys(seen + answer["shown"]))[-limits.NOTES_AT_ONCE :]
        self._known.misses = 0
        return answer

    def _record_run(self, task: str = "") -> None:
        event, loaded = self._event, self._known.every_shown()
        self._client.record_run(event.conversation, agent=event.agent, task=task, model=event.model, loaded=loaded)

    def _send_transcript(self) -> None:
        from ..transcripts.sending import send_transcript

        event = self._event
        if self._client.settings.index_transcripts:
            send_transcript(self._client, event.agent, event.transcript, event.conversation, event.moment == "end")


def _folder_of(file: str) -> str:
    """An agent may work in another repository than the one it was started in, and on a file that is yet to exist."""
    folder = os.path.dirname(file)
    return folder if os.path.isdir(folder) else _folder_of(folder)
