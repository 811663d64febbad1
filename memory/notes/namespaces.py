"""Removing a namespace that was made by mistake, or never used."""

from __future__ import annotations

from ...core.errors import Conflict
from ..db.database import Database
from .notes import IN_NAMESPACE, Namespace, namespace_mode, require_namespace

_TABLES_OF_CONTENT = """
    SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.name = 'namespace' AND columns.type = 'INTEGER'
    AND tables.name != 'dream_settings'
"""


def is_unused(database: Database, name: str) -> bool:
    """Return whether the namespace is no repository's default, and holds nothing but its settings.

    The record of an erased note counts, since it keeps `sync` from bringing the note back.
    """
    return not database.exists("SELECT 1 FROM default_namespaces WHERE name = ?", name) and not any(
        database.exists(f"SELECT 1 FROM {table} WHERE {IN_NAMESPACE}", name)
        for table in database.column(_TABLES_OF_CONTENT)
    )


def remove_namespace(database: Database, name: str) -> Namespace:
    """Delete an unused namespace, and return it as it was."""
    database.caller.require_write(name)
    with database.write() as connection:
        require_namespace(database, name)
        if not is_unused(database, name):
            message = f"{name} holds notes or the record of earlier ones, or is a repository's default."
            raise Conflict(message, "To keep new notes out, close it.")
        removed = Namespace(name, namespace_mode(database, name), 0, writable=True)
        connection.execute(f"DELETE FROM dream_settings WHERE {IN_NAMESPACE}", (name,))
        connection.execute("DELETE FROM namespaces WHERE name = ?", (name,))
    return removed
