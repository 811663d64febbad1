"""The SQLite file that holds everything users would miss, and its numbered migrations."""

from __future__ import annotations

import copy
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core import limits
from ..core.errors import Unavailable
from .access.caller import OWNER, Caller
from .access.write_guard import GuardedConnection

FILE_NAME = "notes.sqlite"
STAGED_RESTORE = "restore.staged"
MIGRATIONS = Path(__file__).with_name("migrations")
_STORAGE_FAULTS = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_CORRUPT", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOTADB")


class Database:
    """Safe to share between threads. Blocks nest: an inner one joins the transaction of the outer one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.caller = OWNER
        """Whose rights the queries made through this handle have."""
        self._idle: list[GuardedConnection] = []
        self._held = threading.local()
        self._writer = threading.RLock()
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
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
            if not getattr(error, "sqlite_errorname", "").startswith(_STORAGE_FAULTS):
                raise
            raise Unavailable(f"The notes database {self.path} cannot be used: {error}.") from error

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._writer, self.read() as connection, connection.writing_as(self.caller):
            if connection.in_transaction:
                yield connection
                return
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection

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
