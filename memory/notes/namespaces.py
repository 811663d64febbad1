"""Keeping a namespace from being made by mistake, and removing one that was never used."""

from __future__ import annotations

from difflib import get_close_matches

from ...core.errors import Conflict, NotFound
from ..access.caller import PERSONAL
from ..db.database import Database
from .notes import IN_NAMESPACE, Namespace, namespace_mode, require_namespace

_TYPO_LIKENESS = 0.75
_TABLES_OF_CONTENT = """
    SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND columns.name = 'namespace' AND columns.type = 'INTEGER'
    AND tables.name NOT IN ('dream_settings', 'decisions')
"""


def refuse_typo(database: Database, name: str, *, default: str, source: str) -> None:
    """Raise if promoting a note from `source` would make a namespace whose name is close to a known one.

    A name that a grant spells out is no typo, and one that the caller may not write to is refused for that reason.
    """
    known = {default, *database.column(f"SELECT name FROM namespaces WHERE {database.caller.readable('id')}")}
    writes = database.caller.writes
    if name in known or name in writes.patterns or name not in writes or name.startswith(PERSONAL):
        return
    folded = {other.casefold(): other for other in known - {source}}
    if near := get_close_matches(name.casefold(), folded, cutoff=_TYPO_LIKENESS):
        hint = (
            f"If you do mean a new one, save a note in it first, or run `anchorline namespace set {name} --mode open`."
        )
        raise NotFound(f"There is no namespace {name!r}.", hint, [folded[other] for other in near])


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
