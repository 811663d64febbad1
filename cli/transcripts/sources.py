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
from typing import NamedTuple

from ...core import limits
from ...core.errors import InvalidInput
from ...core.skipped import SkipLog
from .hermes import marked
from .turns import Record, fields_of

_ENDINGS = (".jsonl", ".jsonl.zst", "state.db")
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

    codex, pi = root("CODEX_HOME", "~/.codex"), root("PI_CODING_AGENT_DIR", "~/.pi/agent")
    roots = {
        "claude": [root("CLAUDE_CONFIG_DIR", "~/.claude") / "projects"],
        "codex": [codex / "sessions", codex / "archived_sessions"],
        "pi": [pi / "sessions", *_other_pi_folders(pi)] if agent == "pi" else [],
        "hermes": [root("HERMES_HOME", "~/.hermes") / "state.db"],
    }
    return list(dict.fromkeys(file for path in roots[agent] if path.exists() for file in files_in(path)))


def files_in(path: Path, skipped: SkipLog | None = None) -> list[Path]:
    """Return the histories in a folder, or the file itself. The folder's other files are logged in `skipped`."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if not file.is_dir())
    if skipped:
        skipped.add("files that are not histories", *(str(file) for file in files if not file.name.endswith(_ENDINGS)))
    return [file for file in files if file.name.endswith(_ENDINGS)]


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
        sessions = {row["id"]: dict(row) for row in database.execute("SELECT * FROM sessions")}
    return [HermesSession(path, str(name), sessions) for (name,) in names if name]


class LineFile:
    """A transcript in JSON Lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with closing(self.records(0)) as records:
            first = next((entry.record for entry in records if entry.record is not None), {})
        self.agent, conversation, self.folder = _header_of(first)
        self.conversation = conversation or str(first.get("sessionId") or path.name.partition(".")[0])
        self.prompter = "parent" if _is_subagent(first) else "user"
        self.source = _digest(os.fsencode(path.resolve()))

    def cursor(self, offset: int) -> str:
        """Return the offset with a hash of the bytes before it, so that a rewritten file is read again."""
        with self._open(max(offset - _FINGERPRINT_BYTES, 0)) as file:
            return f"{offset} {_digest(file.read(min(offset, _FINGERPRINT_BYTES)))}"

    def records(self, offset: int) -> Generator[SourceRecord]:
        """Yield the records from `offset` on. A half-written last line ends where it starts, so it is read again."""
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
                elif not line.isspace():
                    yield SourceRecord(None, start, start)
                    return

    @contextmanager
    def _open(self, offset: int) -> Iterator[io.BufferedIOBase]:
        with self.path.open("rb") as file:
            if self.path.suffix != ".zst":
                file.seek(offset)
                yield file
                return
            from ...core.compression import zstd

            try:
                with zstd.ZstdFile(file) as reader:
                    reader.seek(offset)
                    yield reader
            except (zstd.ZstdError, EOFError) as error:
                raise InvalidInput(f"{self.path} cannot be decompressed: {error}.") from None


class HermesSession:
    """One session in Hermes's database. Its offsets are the ids of rows."""

    agent = "hermes"

    def __init__(self, path: Path, conversation: str, sessions: dict[str, Record]) -> None:
        session = sessions.get(conversation, {})
        self.path, self.conversation, self.folder = path, conversation, str(session.get("cwd") or "")
        self.prompter = "parent" if session.get("source") == "subagent" else "user"
        # A compaction may also go on in a new session.
        parent = sessions.get(session.get("parent_session_id") or "", {})
        self._continued = parent["id"] if parent.get("end_reason") == "compression" else None
        self.source = _digest(os.fsencode(path.resolve()) + conversation.encode(errors="replace"))

    def cursor(self, offset: int) -> str:
        return f"{offset} row"

    def records(self, offset: int) -> Iterator[SourceRecord]:
        query = "SELECT * FROM messages WHERE session_id = ? AND id >= ? ORDER BY id"
        with _open_hermes(self.path) as database:
            if not database.execute(query, (self.conversation, offset)).fetchone():
                return
            names = (self._continued, self.conversation)
            earlier, rows = (list(map(dict, database.execute(query, (name, 0)))) for name in names)
        yield from (SourceRecord(row, row["id"], row["id"] + 1) for row in marked(earlier, rows) if row["id"] >= offset)


@contextmanager
def _open_hermes(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda text: text.decode(errors="replace")
            yield database
    except sqlite3.Error as error:
        raise InvalidInput(f"{path} cannot be read as Hermes's history: {error}.") from None


def _header_of(first: Record) -> tuple[str, str, str]:
    """Return the agent, conversation and folder that a file's first record names. Claude Code has no header."""
    kind = str(first.get("type"))
    about = fields_of(first.get("payload") if kind == "session_meta" else first)
    agent = {"session_meta": "codex", "session": "pi"}.get(kind)
    return (agent, str(about.get("id") or ""), str(about.get("cwd") or "")) if agent else ("claude", "", "")


def _is_subagent(first: Record) -> bool:
    """Return whether a file's first record says that another agent started the conversation, as in Codex."""
    return "subagent" in fields_of(fields_of(first.get("payload")).get("source"))


def _other_pi_folders(pi: Path) -> list[Path]:
    """Return the folders for sessions that pi's variable and its settings name."""
    settings = pi / "settings.json"
    chosen = (_decoded(settings.read_bytes()) or {}).get("sessionDir") if settings.is_file() else None
    named = (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), chosen)
    return [Path(os.path.expanduser(folder)) for folder in named if folder and isinstance(folder, str)]


def _decoded(line: bytes) -> Record | None:
    try:
        record = json.loads(line.removeprefix(codecs.BOM_UTF8).decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]
