"""Sending what is new in a transcript, in batches. The server stores each batch and its cursor in one transaction."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from pathlib import Path

from ...client import Client
from .formats import READERS, Turns, as_name
from .sources import HermesSession, LineFile, files_in, transcripts_in, usual_files

# Other writers wait for one batch at most.
_TURNS_IN_BATCH = 200
_CHARS_IN_BATCH = 1_000_000


def send_transcript(client: Client, agent: str, path: str, conversation: str = "", finished: bool = False) -> None:
    """Send a hook's conversation. Without a `path`, look for it where the agent usually keeps it."""
    if agent not in READERS or not (path or conversation):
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
                    send(client, transcript, finished)


def send(client: Client, transcript: LineFile | HermesSession, finished: bool, author: str = "") -> Counter[str]:
    """Send a transcript's new turns. Return how many were `added`, and how many lines were `unreadable`."""
    cursor = client.call("transcript_cursor", source=transcript.source)["cursor"]
    offset = int(written) if (written := cursor.partition(" ")[0]).isdecimal() else 0
    end = offset if offset and transcript.cursor(offset) == cursor else 0
    turns, counts, chars = Turns(), Counter(added=0, unreadable=0), 0
    turns.conversation, turns.folder, turns.prompter = transcript.conversation, transcript.folder, transcript.prompter
    conversations = {as_name(transcript.conversation)}

    def flush(last: bool) -> None:
        conversations.update(turn["conversation"] for turn in turns.ready)
        fields = {}
        # In a compressed file, each cursor costs a reading from the start.
        if last or transcript.path.suffix != ".zst":
            fields = {"source": transcript.source, "cursor": transcript.cursor(turns.resume_at(end))}
        ended = sorted(conversations)[:_TURNS_IN_BATCH] if last and finished else []
        if turns.ready or ended or fields.get("cursor") != cursor:
            about = {"agent": transcript.agent, "author": author, "finished": ended}
            counts["added"] += client.call("transcript_append", turns=turns.ready, **about, **fields)["added"]
        turns.ready = []

    for entry in transcript.records(end):
        record, turns.offset, end = entry
        if record is None:
            counts["unreadable"] += 1
            continue
        before = len(turns.ready)
        turns.at = str(record.get("timestamp") or turns.at)
        READERS[transcript.agent](record, turns)
        chars += sum(len(turn["text"]) + len(turn.get("output", "")) for turn in turns.ready[before:])
        if len(turns.ready) >= _TURNS_IN_BATCH or chars >= _CHARS_IN_BATCH:
            flush(last=False)
            chars = 0
    flush(last=True)
    return counts
