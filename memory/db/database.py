"""The SQLite file that holds everything users would miss: connections, transactions and migrations."""

from __future__ import annotations

import copy
import json
import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
EACH = "(SELECT value FROM json_each(?))"
"""The SQL that follows `IN` for a list of any length. Its parameter is `listed(values)`."""

_STORAGE_FAULTS = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_CORRUPT", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_NOTADB")
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_CORRUPT_INDEX", "SQLITE_NOTADB")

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


class Database:
    """A handle on the notes database, with one caller's rights.

    It is safe to share between threads. Blocks nest: an inner one joins the transaction of the outer one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.caller = OWNER
        """The caller whose rights apply to the queries made through this handle."""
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
        self._inode = _inode(path)
        self._migrate()

    def seen_by(self, caller: Caller) -> Database:
        """Return a handle with the rights of `caller`, on the same connections and transactions."""
        handle = copy.copy(self)
        handle.caller = caller
        return handle

    @contextmanager
    def read(self) -> Iterator[GuardedConnection]:
        """Lend the thread's connection. Each statement sees what was committed when it began."""
        if held := getattr(self._held, "connection", None):
            yield held
            return
        try:
            connection = self._held.connection = self._idle_or_new_connection()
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
        """Open a transaction, which is on disk when the outermost block ends."""
        with self._writer, self.read() as connection, connection.writing_as(self.caller):
            if connection.in_transaction:
                yield connection
                return
            # A write to a damaged or replaced file would be acknowledged, and then lost.
            if self._damage:
                raise self._damaged(self._damage[0])
            if _inode(self.path) != self._inode:
                raise Unavailable(f"The notes database {self.path} was deleted or replaced.", "Run `anchorline stop`.")
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection
            self._held.writes = self.writes_of_thread() + 1

    def rows(self, query: str, /, *values: object, **named: object) -> list[sqlite3.Row]:
        """Return all rows of a query. Like the methods below, it takes parameters by position or by name."""
        with self.read() as connection:
            return connection.execute(query, named or values).fetchall()

    def row(self, query: str, /, *values: object, **named: object) -> Any:
        """Return the first row of a query, or None if there is none."""
        with self.read() as connection:
            return connection.execute(query, named or values).fetchone()

    def value(self, query: str, /, *values: object, **named: object) -> Any:
        """Return the first value of a query's first row, or None if there is no row."""
        return row[0] if (row := self.row(query, *values, **named)) else None

    def exists(self, query: str, /, *values: object, **named: object) -> bool:
        """Return whether a query has any row."""
        return self.row(query, *values, **named) is not None

    def column(self, query: str, /, *values: object, **named: object) -> list[Any]:
        """Return the values of a query that has one column."""
        with self.read() as connection:
            return [value for (value,) in connection.execute(query, named or values)]

    def mapping(self, query: str, /, *values: object, **named: object) -> dict[Any, Any]:
        """Return the rows of a query that has two columns, as a dict from the first to the second."""
        return dict(map(tuple, self.rows(query, *values, **named)))

    def execute(self, statement: str, /, *values: object, **named: object) -> int:
        """Run one statement that writes, and return how many rows it changed."""
        with self.write() as connection:
            return connection.execute(statement, named or values).rowcount

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Run a statement once for each row of parameters, in one transaction."""
        with self.write() as connection:
            connection.executemany(statement, rows)

    def writes_of_thread(self) -> int:
        """Return how many transactions the calling thread has committed."""
        return getattr(self._held, "writes", 0)

    def scrub(self) -> None:
        """Rewrite the files, so that nothing that was deleted stays in a free page or the log."""
        with self._writer, self.read() as connection:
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

    def _idle_or_new_connection(self) -> GuardedConnection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = sqlite3.connect(
                self.path,
                timeout=limits.DATABASE_WAIT_SECONDS,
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


class GuardedConnection(sqlite3.Connection):
    """A connection whose triggers refuse any write to a namespace for which the caller has no grant."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._caller = OWNER
        self._refusal: Forbidden | None = None
        self.create_function("refuses", 1, self._refuses)

    @contextmanager
    def writing_as(self, caller: Caller) -> Iterator[None]:
        """Check the writes in this block against the grants of `caller`."""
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


def listed(values: Iterable[int | str]) -> str:
    """Return the values as a JSON array, for `EACH` or for a column that holds a list."""
    return json.dumps(list(values))


def encoded(record: object) -> str:
    """Return a record as JSON text."""
    return msgspec.json.encode(record).decode()


def grouped(pairs: Iterable[Any]) -> dict[Any, list[Any]]:
    """Return the second items of the pairs, in order, by their first. A key that no pair has gives an empty list."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _inode(file: Path) -> int | None:
    return file.stat().st_ino if file.exists() else None
