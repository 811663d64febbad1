"""What a hook does at each moment of a conversation, and what it remembers in between.

Only ids and paths are remembered, never a prompt or a note's text. They are kept beside the agent and not by the
server, so a note counts as shown only once it has really been printed.
"""

from __future__ import annotations

import fcntl
import os
import time

from ...client import Client
from ...client.connection import checkout_root, held_checkouts
from ...core import limits, native
from ...core.errors import AnchorlineError, InvalidInput, Unavailable
from .events import HookEvent
from .reflog import last_arrival
from .state_files import delete_old_files, leave_folder, open_conversation

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# A server that is down or busy must not cost the agent a second at every step.
_MISSES_BEFORE_PAUSE = 3
_PAUSE_SECONDS = 20
# The time for an answer to be put together and to come back, once the server has stopped waiting.
_ANSWER_SECONDS = 0.1
# One checkout of a folder may take a third of what is left, however many follow.
_SHARES = 3
_BYTES_PER_TOKEN = 3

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
        self.baselines: dict[str, Any] = {}
        """The baselines that replace it for some checkouts, such as those of a folder, by their roots."""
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
        self._file = open_conversation(home, name)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        try:
            saved = native.loads(os.read(self._file, os.fstat(self._file).st_size))
        except ValueError:
            saved = {}
        vars(self).update({name: saved[name] for name in self._fields if name in saved})

    def begin_turn(self) -> None:
        self.prompts += 1
        self.baseline, self.baselines, self.edited = None, {}, []
        self.used_tool = self.acted = self.reminded = False

    def all_shown(self) -> list[str]:
        return list(dict.fromkeys(note for shown in self.shown.values() for note in shown))

    def save(self) -> None:
        content = native.dumps({name: getattr(self, name) for name in self._fields}).encode()
        os.pwrite(self._file, content.ljust(os.fstat(self._file).st_size), 0)

    def close(self) -> None:
        os.close(self._file)


def respond(
    client: Client, event: HookEvent, send_reply: Callable[[object], None], deferred: DeferredWork, deadline: float = 0
) -> None:
    """Reply with what the agent should see by a monotonic `deadline`. `deferred` gets its work even if that fails."""
    if not (event.moment and event.conversation) or event.is_echo:
        return
    if event.own_call:
        leave_folder(client.settings.home, event.conversation, event.own_call, event.folder)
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
        held = held_checkouts(event.folder)
        self._held = {os.path.realpath(os.path.join(event.folder, path)): path for path in held}
        """If the agent is in a folder of checkouts, the path from there to each, by its root."""
        self._surveyed = list(self._held) if len(held) <= limits.HOOK_CHECKOUTS else []
        """The roots of those that are looked at although the agent has used none of their files."""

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
        if state.prompts == 1:
            self._deferred.append(lambda: delete_old_files(client.settings.home))
        self._count_miss()
        # A cold server may have been too slow for the start.
        introduction = self._introduction()
        answer = self._ask("prompt", prompt=event.prompt, unfinished=state.unfinished)
        late = self._take_baselines(answer)
        if event.typed and not state.recorded:
            state.recorded = True
            self._deferred.append(lambda: self._record_run(event.typed))
        if answer["corrects"] and event.typed and state.prompts > 1:
            draft = {"prompt": event.typed, "source": f"{event.agent} {event.conversation}"}
            self._deferred.append(lambda: client.call("draft_rule", **draft if self._held else client.where(draft)))
        return _joined([introduction, answer["text"], late])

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
            self._take_baselines(self._ask("prompt"), resume=False)
        texts = ["" if event.subagent else self._introduction()]
        groups = _by_checkout(event.files)
        if event.command:  # Its words may name any file, such as a program that was installed with git.
            groups = {root: files for root, files in groups.items() if root in self._held}
        for folder, files in (groups or {event.folder: event.files}).items():
            if may_have_changed and not self._is_folder(folder) and event.is_scripted():
                texts.append(self._outdated_so_far(checkout_root(folder) or folder))
            elif may_have_changed and not self._is_folder(folder):
                self._deferred.append(lambda folder=folder: self._follow_edits(folder))
            unfinished = None if event.subagent else state.unfinished
            answer = self._ask("tool", folder, files, command=event.command, lines=event.lines, unfinished=unfinished)
            texts.append(answer["text"])
        return _joined(texts)

    def stop(self) -> str:
        event, state = self._event, self._state
        self._deferred += [self._record_run, self._send_transcript]
        # Not every tool has a hook, so a turn in which none was seen may still have edited.
        may_have_acted = state.acted or not (state.used_tool or state.baseline_due)
        if state.reminded or not (may_have_acted and event.may_continue) or event.is_scripted():
            return ""
        self._count_miss()
        edited, texts, shown = _by_checkout(state.edited), [], state.all_shown()
        for folder in list(dict.fromkeys([*edited, *state.baselines])) or [event.folder]:
            files = edited.get(folder, [])
            unchecked = [note for note in shown if note not in state.checked] if files else []
            answer = self._ask(
                "stop", folder, files, shown=unchecked, wait=self._seconds_left(), **self._turn_in(folder)
            )
            state.checked += answer["shown"]
            texts.append(answer["text"])
        state.reminded = any(texts)
        return _joined(texts)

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
        share, is_first = (
            1 if is_on_time else 0.5,
            is_on_time and not (state.baseline or state.baselines or state.acted),
        )
        tokens = limits.HOOK_TOKENS // _SHARES if self._surveyed else None
        answer = self._ask("start", wait=self._seconds_left(share), tokens=tokens)
        if is_first:
            state.baseline = answer["baseline"]
        texts = [answer["text"]]
        for number, root in enumerate(self._surveyed):
            # Each checkout leaves some of the time, and of the room, to those after it.
            parts, room = min(len(self._surveyed) - number, _SHARES), limits.HOOK_TOKENS - _tokens(_joined(texts))
            answer = self._ask("start", root, wait=self._seconds_left(share / parts), tokens=max(room // parts, 1))
            texts.append(answer["text"])
            if is_first and answer["baseline"]:
                state.baselines[root] = answer["baseline"]
        state.introduction_due = False
        return _joined(texts)

    def _take_baselines(self, answer: Any, *, resume: bool = True) -> str:
        """Remember the baseline of a prompt's answer, and in a folder that of each checkout.

        With `resume`, return what an unfinished check of documents in one of those has found.
        """
        state, texts = self._state, []
        for root in self._surveyed:
            own = self._ask("prompt", root, unfinished=state.unfinished) if resume else self._ask("prompt", root)
            texts.append(own["text"])
            if own["baseline"]:
                state.baselines[root] = own["baseline"]
        state.baseline, state.baseline_due = answer["baseline"], False
        return _joined(texts)

    def _is_folder(self, folder: str) -> bool:
        """Return whether a folder is the agent's own, and holds several checkouts."""
        return bool(self._held) and os.path.realpath(folder) == os.path.realpath(self._event.folder)

    def _outdated_so_far(self, folder: str) -> str:
        """Return what edits have outdated since the agent was last told, as it cannot be told when the turn ends."""
        state = self._state
        edited = _by_checkout(state.edited).get(folder, [])
        answer = self._ask("stop", folder, edited, shown=[], wait=self._seconds_left(0.5), **self._turn_in(folder))
        if answer["text"]:
            state.baselines[folder] = self._ask("prompt", folder)["baseline"]
        return answer["text"]

    def _follow_edits(self, folder: str) -> None:
        """Have the server follow the edits now, while the model thinks, and not when the turn ends."""
        self._client.briefing("stop", checkout=folder, **self._turn_in(folder))

    def _seconds_left(self, share: float = 1) -> float | None:
        """Return how long the server may wait for a check of documents."""
        return max(self._deadline - time.monotonic() - _ANSWER_SECONDS, 0) * share if self._deadline else None

    def _turn_in(self, folder: str) -> dict[str, Any]:
        """Return the fields by which the server tells what the turn did."""
        baseline = self._state.baselines.get(folder, self._state.baseline)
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
        request["told"] = state.told or None
        if prefix := self._held.get(folder):
            siblings = [{"checkout": root, "prefix": self._held[root]} for root in self._surveyed if root != folder]
            request |= {"prefix": prefix, "siblings": siblings}
        try:
            # Only a prompt's notes need the folder's checkouts, which a remote server would have to be sent.
            if self._is_folder(folder) and not (self._surveyed and request.get("prompt")):
                request = {name: value for name, value in request.items() if value is not None and name != "checkout"}
            else:
                request = self._client.where(request)
            answer = self._briefing(request)
        except AnchorlineError as error:
            if folder not in self._held or isinstance(error, Unavailable):
                raise
            return {"text": "", "shown": [], "baseline": None}  # One broken checkout must not silence the others.
        shown[self._event.subagent] = list(dict.fromkeys(seen + answer["shown"]))[-limits.NOTES_AT_ONCE :]
        state.told = [*state.told, *answer.get("told", ())][-limits.NOTES_AT_ONCE :]
        state.unfinished = answer.get("unfinished") or (None if "unfinished" in request else state.unfinished)
        state.misses = 0
        return answer

    def _briefing(self, request: dict[str, Any]) -> Any:
        try:
            return self._client.call("briefing", **request)
        except InvalidInput:
            # An older server refuses these. The other new fields are sent only to one that gave a value for them.
            older = {name: value for name, value in request.items() if name not in ("wait", "prefix", "tokens")}
            if all(request[name] is None for name in request.keys() - older.keys()):
                raise
            return self._client.call("briefing", **older)

    def _record_run(self, task: str = "") -> None:
        event, loaded = self._event, self._state.all_shown()
        self._client.record_run(event.conversation, agent=event.agent, task=task, model=event.model, loaded=loaded)

    def _send_transcript(self) -> None:
        from ..transcripts.sending import send_transcript

        event = self._event
        if self._client.settings.index_transcripts:
            send_transcript(self._client, event.agent, event.transcript, event.conversation, event.moment == "end")


def _by_checkout(files: list[str]) -> dict[str, list[str]]:
    """Group files by the root of their checkout. If none is in any, they all go by the folder of the first.

    A submodule's file is also its host's, and either may have notes on it.
    """
    groups: dict[str, list[str]] = {}
    for file in files:
        roots = list(filter(None, [checkout_root(file)]))
        while roots and (host := checkout_root(os.path.dirname(roots[0]))) not in ("", *roots):
            if not os.path.isfile(f"{host}/.gitmodules"):
                break
            roots.insert(0, host)
        for root in roots:
            groups.setdefault(root, []).append(file)
    return groups or ({_folder_of(files[0]): files} if files else {})


def _joined(texts: list[str]) -> str:
    return "\n".join(filter(None, texts))


def _tokens(text: str) -> int:
    return len(text.encode()) // _BYTES_PER_TOKEN


def _folder_of(file: str) -> str:
    """Return the nearest existing folder above `file`, which may be in another repository than the agent's."""
    folder = os.path.dirname(file)
    return folder if os.path.isdir(folder) else _folder_of(folder)
