"""The SQLite file that holds everything users would miss, and its numbered migrations."""

from __future__ import annotations

import copy
import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from ...core import limits
from ...core.disk import disk_full, has_no_room
from ...core.errors import Forbidden, Unavailable
from ...core.waiting import BoundedLock
from ..access.caller import OWNER, Caller

FILE_NAME = "notes.sqlite"
STAGED_RESTORE = "restore.staged"
MIGRATIONS = Path(__file__).with_name("migrations")
_STORAGE_FAULTS = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_CORRUPT", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOTADB")
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_CORRUPT_INDEX", "SQLITE_NOTADB")


class Database:
    """Safe to share between threads. Blocks nest: an inner one joins the transaction of the outer one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.caller = OWNER
        """Whose rights the queries made through this handle have."""
        self._idle: list[GuardedConnection] = []
        self._held = threading.local()
        self._writer = BoundedLock("The notes database is still busy with another write.")
        self._damage: list[str] = []
        path.parent.mkdir(parents=True, exist_ok=True)
        if _size(path) <= 1 and (_size(Path(f"{path}-wal")) or any(path.parent.glob("derived/[0-9]*"))):
            # SQLite would take it for a new database, and delete the log.
            hint = f"Run `anchorline restore FILE`. To start without notes, move {path.parent} away."
            raise Unavailable(f"The notes database {path} is empty or missing, but was in use.", hint)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._identity = _identity(path)
        self._migrate()

    def seen_by(self, caller: Caller) -> Database:
        """Another handle on the same connections and transactions."""
        handle = copy.copy(self)
        handle.caller = caller
        return handle

    @contextmanager
    def read(self) -> Iterator[GuardedConnection]:
        """Each statement sees what was committed when it began."""
        if held := getattr(self._held, "connection", None):
            yield held
            return
        try:
            connection = self._held.connection = self._take()
            try:
                yield connection
            finally:
                self._held.connection = None
                self._idle.append(connection)
        except sqlite3.DatabaseError as error:
            if not (fault := getattr(error, "sqlite_errorname", "")).startswith(_STORAGE_FAULTS):
                raise
            if fault in _DAMAGE:
                self._damage[:] = [str(error)]
                raise self._damaged(str(error)) from error
            if fault == "SQLITE_FULL" or has_no_room(self.path.parent):
                raise disk_full() from error
            raise Unavailable(f"The notes database {self.path} cannot be used: {error}.") from error

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._writer, self.read() as connection, connection.writing_as(self.caller):
            if connection.in_transaction:
                yield connection
                return
            # What went into such a file would be acknowledged, and then lost.
            if self._damage:
                raise self._damaged(self._damage[0])
            if _identity(self.path) != self._identity:
                raise Unavailable(f"The notes database {self.path} was deleted or replaced.", "Run `anchorline stop`.")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection
            self._held.writes = self.writes_of_thread() + 1

    def writes_of_thread(self) -> int:
        """How many transactions the calling thread has committed."""
        return getattr(self._held, "writes", 0)

    def scrub(self) -> None:
        """Rewrites the files, so that nothing that was deleted stays in a word index, a free page or the log."""
        with self._writer, self.read() as connection:
            query = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%USING fts5%'"
            for (table,) in connection.execute(query).fetchall():
                connection.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                message = "The text is gone from the database, but a reader keeps its log from being wiped."
                raise Unavailable(message, "`anchorline redact` wipes it.")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _damaged(self, cause: str) -> Unavailable:
        hint = (
            "Nothing more is written to it. `anchorline restore FILE` puts a backup in its place, and keeps this file."
        )
        return Unavailable(f"The notes database {self.path} is damaged: {cause}.", hint)

    def _take(self) -> GuardedConnection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = sqlite3.connect(
                self.path,
                limits.DATABASE_WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                factory=GuardedConnection,
            )
        connection.row_factory = sqlite3.Row
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        return connection

    def _migrate(self) -> None:
        scripts = {int(path.name.partition("_")[0]): path for path in MIGRATIONS.glob("*.sql")}
        newest = max(scripts)
        with self.read() as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > newest:
                raise Unavailable(f"{self.path} was written by a newer Anchorline.", "Upgrade Anchorline to use it.")
            if due := [path.read_text("utf-8") for number, path in sorted(scripts.items()) if number > version]:
                with connection:
                    connection.executescript(";\n".join(["BEGIN IMMEDIATE", *due, f"PRAGMA user_version = {newest}"]))


_OF_NOTE = "(SELECT namespace FROM notes WHERE id = {row}.note)"
_NAMESPACE_IN = {"notes": "{row}.namespace", "note_versions": _OF_NOTE, "note_actions": _OF_NOTE, "anchors": _OF_NOTE}
_ROWS_OF = {"INSERT": ("NEW",), "UPDATE": ("OLD", "NEW"), "DELETE": ("OLD",)}
_TRIGGERS = [
    f"CREATE TEMP TRIGGER IF NOT EXISTS guard_{table}_{change}_{row} BEFORE {change} ON {table} BEGIN"
    f" SELECT RAISE(ABORT, 'forbidden') FROM namespaces WHERE id = {namespace.format(row=row)} AND refuses(name); END"
    for table, namespace in _NAMESPACE_IN.items()
    for change, rows in _ROWS_OF.items()
    for row in rows
]


class GuardedConnection(sqlite3.Connection):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._caller = OWNER
        self._refusal: Forbidden | None = None
        self.create_function("refuses", 1, self._refuses)

    @contextmanager
    def writing_as(self, caller: Caller) -> Iterator[None]:
        if not caller.writes.is_everything:
            for trigger in _TRIGGERS:
                self.execute(trigger)
        outer, self._caller, self._refusal = self._caller, caller, None
        try:
            yield
        except sqlite3.IntegrityError:
            if self._refusal:
                raise self._refusal from None
            raise
        finally:
            self._caller = outer

    def _refuses(self, namespace: str) -> bool:
        try:
            self._caller.require_write(namespace)
        except Forbidden as refusal:
            self._refusal = refusal
            return True
        return False


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _identity(file: Path) -> int | None:
    return file.stat().st_ino if file.exists() else None


EACH = "(SELECT value FROM json_each(?))"
"""Stands after `IN` for a list of any length, which is passed as `listed(values)`."""


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def encoded(record: object) -> str:
    return msgspec.json.encode(record).decode()
