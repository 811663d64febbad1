"""Makes SQLite itself refuse a change to a note in a namespace that the caller may not write to."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...core.errors import Forbidden
from .caller import OWNER, Caller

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
