"""The record of every write and every refusal."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Mapping

from msgspec import Struct

from ...core.errors import Unavailable
from ..db.database import Database
from .accounts import OWNER_NAME
from .caller import NOBODY, Caller

OK = "ok"
_log = logging.getLogger(__name__)


class AuditRecord(Struct, frozen=True):
    id: int
    at: float
    caller: str
    address: str
    client: str
    action: str
    about: dict[str, str]
    outcome: str


def record(
    database: Database, caller: Caller, client: str, action: str, outcome: str, about: Mapping[str, str] | None = None
) -> None:
    """Add a record to the log. A failure is only logged, so that a stored write is never reported as lost."""
    row = (time.time(), caller.name or OWNER_NAME, caller.address, client, action, json.dumps(about or {}), outcome)
    try:
        database.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *row)
    except Unavailable as error:
        _log.error("Not in the audit log: %r (%s)", row, error)


def entries(database: Database, *, who: str, action: str, failed: bool, before: int, limit: int) -> list[AuditRecord]:
    """Return records, newest first. An empty argument selects everything.

    `who` includes that user's tokens, and strangers' attempts to sign in under that name.
    """
    actor = f"iif(caller = '{NOBODY.name}' AND lower(?1) != caller, json_extract(about, '$.name'), caller)"
    conditions = {
        f"instr(lower({actor}) || '/', lower(?1) || '/') = 1": who,
        "action = ?": action,
        "outcome != ?": failed and OK,
        "id < ?": before,
    }
    given = {condition: value for condition, value in conditions.items() if value}
    query = f"SELECT * FROM audit WHERE {' AND '.join(given) or 1} ORDER BY id DESC LIMIT ?"
    rows = database.rows(query, *given.values(), limit)
    return [AuditRecord(**dict(row) | {"about": json.loads(row["about"])}) for row in rows]


def expire(database: Database, days: int) -> None:
    """Delete the records that are older than `days`. With 0, all are kept."""
    if days:
        database.execute("DELETE FROM audit WHERE at < ?", time.time() - days * 86_400)
