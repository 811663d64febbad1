"""Brings back a note that is retired, expired or superseded, with the conflicts that it then has."""

from __future__ import annotations

from ...core.errors import Conflict
from ..db.database import Database
from ..transfer import removals
from . import conflicts, namespaces, notes
from .notes import Actor


def restore(database: Database, note: int, actor: Actor) -> None:
    """For one that awaits approval, this turns down the request to erase or redact it."""
    with database.write():
        old = notes.get(database, [note])[note]
        namespaces.require_changeable(database, old.namespace)
        if removals.awaiting_approval(database, [note]):
            removals.decline(database, old, actor)
            return
        winner = conflicts.winner_over(database, old)
        if old.key and old.superseded_at and not winner and notes.with_key(database, old.namespace, old.key):
            hint = f"`anchorline note revert {old.public_id} {old.version}` makes this its value again."
            raise Conflict(f"The key {old.key!r} has a newer value.", hint)
        if not old.holds:
            notes.restore(database, note, actor)
            conflicts.detect_restored(database, notes.get(database, [note])[note], winner)
