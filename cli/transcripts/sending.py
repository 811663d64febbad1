"""Sending what is new in a transcript, in batches. The server stores each batch and its cursor in one transaction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...client import Client
from ...core import limits
from ...core.skipped import SkipLog
from .claude import read_claude
from .codex import CodexReader
from .hermes import read_hermes
from .misread import mark_misread
from .pi import read_pi
from .sources import HermesSession, LineFile, files_in, transcripts_in, usual_files
from .turns import Record, Turns, as_name

# Other writers wait for one batch at most.
_TURNS_IN_BATCH = 200
_CHARS_IN_BATCH = 1_000_000
_LONG_FIELDS = ("text", "output", "former_text")


def send_transcript(client: Client, agent: str, path: str, conversation: str = "", finished: bool = False) -> None:
    """Send a hook's conversation. Without a `path`, look for it where the agent usually keeps it."""
    if agent not in _readers() or not (path or conversation):
        return
    candidates = [Path(path)] if path else usual_files(agent)
    files = [file for file in candidates if path or agent == "hermes" or conversation in file.name]
    if agent == "claude":
        files += [inner for file in files if (folder := file.with_suffix("")).is_dir() for inner in files_in(folder)]
    for file in files:
        # An agent may run its hook before it has written anything.
        with suppress(FileNotFoundError):
            for transcript in transcripts_in(file):
                if isinstance(transcript, LineFile) or transcript.conversation == conversation:
                    send(client, transcript, finished, SkipLog())


def send(
    client: Client, transcript: LineFile | HermesSession, finished: bool, skipped: SkipLog, author: str = ""
) -> Counter[str]:
    """Send a transcript's new turns. Return how many were `added`, and how many lines were `unreadable`."""
    cursor = client.call("transcript_cursor", source=transcript.source)["cursor"]
    turns, counts, chars = Turns(skipped, transcript.agent), Counter(added=0, unreadable=0), 0
    turns.conversation, turns.folder, turns.prompter = transcript.conversation, transcript.folder, transcript.prompter
    end, turns.read_before = _resumed(transcript, cursor)
    read, conversations = _readers()[transcript.agent], {as_name(transcript.conversation)}

    def append(batch: list[Record], **fields: object) -> None:
        answer = client.call("transcript_append", turns=batch, agent=transcript.agent, author=author, **fields)
        counts["added"] += answer["added"]

    def flush(last: bool) -> None:
        conversations.update(turn["conversation"] for turn in turns.ready)
        while len(turns.ready) > limits.TURNS_AT_ONCE:
            append(turns.ready[: limits.TURNS_AT_ONCE])
            del turns.ready[: limits.TURNS_AT_ONCE]
        fields = {}
        # In a compressed file, each cursor costs a reading from the start.
        if last or transcript.path.suffix != ".zst":
            reached = f"{transcript.cursor(turns.resume_at(end))} {turns.read_before}"
            fields = {"source": transcript.source, "cursor": reached}
        ended = sorted(conversations)[:_TURNS_IN_BATCH] if last and finished else []
        if turns.ready or ended or fields.get("cursor") != cursor:
            append(turns.ready, finished=ended, **fields)
        turns.ready = []

    for entry in transcript.records(end):
        record, turns.offset, end = entry
        if end == turns.offset:
            skipped.add("unfinished last lines, which the next run reads again", str(transcript.path))
            break
        if record is None:
            counts["unreadable"] += 1
            skipped.add("lines with no JSON object", f"{transcript.path} at byte {turns.offset}")
            continue
        before = len(turns.ready)
        turns.at = str(record.get("timestamp") or turns.at)
        read(record, turns)
        if turns.offset < turns.read_before:
            mark_misread(transcript.agent, record, turns.ready[before:], turns)
        chars += sum(len(turn.get(field, "")) for turn in turns.ready[before:] for field in _LONG_FIELDS)
        if len(turns.ready) >= _TURNS_IN_BATCH or chars >= _CHARS_IN_BATCH:
            flush(last=False)
            chars = 0
    flush(last=True)
    if finished:
        turns.drop_calls()
    return counts


def _resumed(transcript: LineFile | HermesSession, cursor: str) -> tuple[int, int]:
    """Return where to go on reading, and how far an earlier release has read.

    Its cursors lack that last number. It missed or misread some of the user's words, so its part is read once more.
    """
    written, fingerprint, read_before, *_ = [*cursor.split(), "", "", ""]
    if not (written.isdecimal() and transcript.cursor(int(written)) == f"{written} {fingerprint}"):
        return 0, 0
    return (int(written), int(read_before)) if read_before.isdecimal() else (0, int(written))


def _readers() -> dict[str, Callable[[Record, Turns], None]]:
    return {"claude": read_claude, "codex": CodexReader(), "pi": read_pi, "hermes": read_hermes}
