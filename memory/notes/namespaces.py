"""Removing a namespace that was made by mistake, or never used."""

from __future__ import annotations

import sqlite3

from ...core.errors import Conflict
from ..db.database import Database
from .notes import IN_NAMESPACE, Namespace, namespace_mode, require_namespace


def remove_namespace(database: Database, name: str) -> Namespace:
    """Delete a namespace in which nothing is stored but its settings, and return it as it was."""
    database.caller.require_write(name)
    with database.write() as connection:
        require_namespace(database, name)
        removed = Namespace(name, namespace_mode(database, name), 0, writable=True)
        if database.exists("SELECT 1 FROM default_namespaces WHERE name = ?", name):
            raise Conflict(f"{name} is the default namespace of a repository.", "Give that another default first.")
        # A new namespace of the same name would let `sync` bring back what was erased from this one.
        if database.exists(f"SELECT 1 FROM erased_notes WHERE {IN_NAMESPACE}", name):
            raise _in_use(name)
        connection.execute(f"DELETE FROM dream_settings WHERE {IN_NAMESPACE}", (name,))
        try:
            connection.execute("DELETE FROM namespaces WHERE name = ?", (name,))
        except sqlite3.IntegrityError:
            raise _in_use(name) from None
    return removed


def _in_use(name: str) -> Conflict:
    return Conflict(f"{name} holds notes, or the record of earlier ones.", "To keep new ones out, close it.")
