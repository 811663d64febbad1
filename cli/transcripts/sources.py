"""Where agents keep their histories, and reading one from where the last reading stopped."""

from __future__ import annotations

import codecs
import io
import json
import os
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ...core import limits
from ...core.errors import InvalidInput
from .formats import Record, header_of, is_subagent

_PATTERNS = ("*.jsonl", "*.jsonl.zst", "state.db")
_FINGERPRINT_BYTES = 1_024


class SourceRecord(NamedTuple):
    record: Record | None
    """The record, or None for a line that cannot be read."""
    start: int
    end: int


def usual_files(agent: str) -> list[Path]:
    """Return the files of an agent's history, from where it keeps them by default."""

    def root(variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or default).expanduser()

    codex = root("CODEX_HOME", "~/.codex")
    roots = {
        "claude": [root("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"],
        "codex": [codex / "sessions", codex / "archived_sessions"],
        "pi": [root("PI_CODING_AGENT_DIR", "~/.pi/agent") / "sessions"],
        "hermes": [root("HERMES_HOME", "~/.hermes") / "state.db"],
    }
    return [file for path in roots[agent] if path.exists() for file in files_in(path)]


def files_in(path: Path) -> list[Path]:
    return sorted(file for pattern in _PATTERNS for file in path.rglob(pattern)) if path.is_dir() else [path]


def transcripts_in(path: Path) -> list[LineFile] | list[HermesSession]:
    """Return the transcripts in a file: one for JSON Lines, or one for each session in Hermes's database."""
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidInput(f"{path} is in UTF-16, and agents write UTF-8.", "Save it as UTF-8.")
    if not start.startswith(b"SQLite format 3"):
        return [LineFile(path)]
    with _open_hermes(path) as database:
        names = database.execute("SELECT session_id FROM messages GROUP BY 1 ORDER BY min(id)").fetchall()
        folders = {row["id"]: dict(row).get("cwd") for row in database.execute("SELECT * FROM sessions")}
    return [HermesSession(path, str(name), str(folders.get(name) or "")) for (name,) in names if name]


class LineFile:
    """A transcript in JSON Lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with closing(self.records(0)) as records:
            first = next((entry.record for entry in records if entry.record is not None), {})
        self.agent, conversation, self.folder = header_of(first)
        self.conversation = conversation or str(first.get("sessionId") or path.name.partition(".")[0])
        self.prompter = "parent" if is_subagent(first) else "user"
        self.source = _digest(os.fsencode(path.resolve()))

    def cursor(self, offset: int) -> str:
        """Return the offset with a hash of the bytes before it, so that a rewritten file is read again."""
        with self._open(max(offset - _FINGERPRINT_BYTES, 0)) as file:
            return f"{offset} {_digest(file.read(min(offset, _FINGERPRINT_BYTES)))}"

    def records(self, offset: int) -> Generator[SourceRecord]:
        """Yield the records from `offset` on. A last line that is half written is left for the next time."""
        with self._open(offset) as file:
            while line := file.readline(limits.TRANSCRIPT_LINE_BYTES):
                start, offset = offset, offset + len(line)
                if len(line) == limits.TRANSCRIPT_LINE_BYTES and not line.endswith(b"\n"):
                    while line and not line.endswith(b"\n"):
                        offset += len(line := file.readline(limits.MIB))
                    yield SourceRecord(None, start, offset)
                elif (record := _decoded(line)) is not None or (line.endswith(b"\n") and not line.isspace()):
                    yield SourceRecord(record, start, offset)
                elif b"}\r{" in line:
                    raise InvalidInput(f"{self.path} ends its lines with CR alone.", "Save it with LF.")

    @contextmanager
    def _open(self, offset: int) -> Iterator[BinaryIO]:
        with self.path.open("rb") as file:
            if self.path.suffix != ".zst":
                file.seek(offset)
                yield file
                return
            import zstandard

            try:
                reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                reader.seek(offset)
                yield io.BufferedReader(reader)
            except zstandard.ZstdError as error:
                raise InvalidInput(f"{self.path} cannot be decompressed: {error}.") from None


class HermesSession:
    """One session in Hermes's database. Its offsets are the ids of rows."""

    agent = "hermes"
    prompter = "user"

    def __init__(self, path: Path, conversation: str, folder: str) -> None:
        self.path, self.conversation, self.folder = path, conversation, folder
        self.source = _digest(os.fsencode(path.resolve()) + conversation.encode(errors="replace"))

    def cursor(self, offset: int) -> str:
        return f"{offset} row"

    def records(self, offset: int) -> Iterator[SourceRecord]:
        query = "SELECT * FROM messages WHERE session_id = ? AND id >= ? ORDER BY id"
        with _open_hermes(self.path) as database:
            for row in database.execute(query, (self.conversation, offset)):
                yield SourceRecord(dict(row), row["id"], row["id"] + 1)


@contextmanager
def _open_hermes(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda text: text.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        raise InvalidInput(f"{path} cannot be read as Hermes's history: {error}.") from None


def _decoded(line: bytes) -> Record | None:
    try:
        record = json.loads(line.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]
