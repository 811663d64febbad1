"""Which flags have gone to a repository's outgoing webhook."""

from __future__ import annotations

import secrets
import time
from collections.abc import Mapping

from ..db.database import Database
from .repositories import Repository


def unsent(database: Database, repository: Repository, flags: Mapping[int, int]) -> dict[int, str]:
    """`flags` gives every stale anchor's vouch. Each flag's message has one id, however often it is tried."""
    with database.write() as connection:
        query = "SELECT anchor, vouch FROM sent_flags WHERE repository = ?"
        known = set(map(tuple, connection.execute(query, (repository.id,))))
        connection.executemany("DELETE FROM sent_flags WHERE anchor = ? AND vouch = ?", known - flags.items())
        connection.executemany(
            "INSERT INTO sent_flags (anchor, repository, vouch, message_id) SELECT anchors.id, repository, ?, ?"
            " FROM anchors JOIN bots USING (repository) WHERE anchors.id = ?",
            [(vouch, f"msg_{secrets.token_hex(12)}", anchor) for anchor, vouch in flags.items() - known],
        )
        query = "SELECT anchor, message_id FROM sent_flags WHERE repository = ? AND sent_at IS NULL ORDER BY anchor"
        return dict(map(tuple, connection.execute(query, (repository.id,))))


def mark_sent(database: Database, anchor: int) -> None:
    with database.write() as connection:
        connection.execute("UPDATE sent_flags SET sent_at = ? WHERE anchor = ?", (time.time(), anchor))
