"""Keeps a restore from giving back rights that the home has taken away since the backup."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from sqlite3 import Row

from ..db.database import EACH, Database, listed
from ..notes import erasing, notes
from ..notes.namespaces import Mode
from ..notes.notes import Actor
from . import accounts
from .accounts import OWNER_NAME, Kind
from .caller import Role
from .grants import EVERY_USER


def carry_over(replaced: Path, restored: Database) -> None:
    """Apply to the restored database what can still be read of the one that it replaces. This is safe to repeat."""
    if not replaced.exists():
        return
    with restored.write() as connection:
        # An account's number can mean another one after an earlier restore.
        known = {(row["name"], row["created_at"]): row for row in connection.execute("SELECT * FROM accounts")}
        pairs = [(row, known.get((row["name"], row["created_at"]))) for row in _rows(replaced, "accounts") or ()]
        _keep_accounts_ended(restored, pairs)
        _keep_rights_narrowed(restored, replaced, [(now, then) for now, then in pairs if then])
        _keep_guards(restored, replaced)
        _keep_notes_back(restored, _rows(replaced, "erasures") or ())


def live_accounts(database_file: Path) -> tuple[list[str], list[str]]:
    """Return the names of the tokens that work, and of the users."""
    query = (
        "SELECT name FROM accounts WHERE kind = ? AND ended_at IS NULL AND coalesce(expires_at > ?, 1) ORDER BY name"
    )
    with closing(sqlite3.connect(database_file, 30)) as connection:
        tokens, users = (
            [name for (name,) in connection.execute(query, (kind, time.time()))] for kind in (Kind.TOKEN, Kind.USER)
        )
    return tokens, users


def _rows(database_file: Path, table: str) -> list[Row] | None:
    """None if it cannot be read. The file may be damaged, and must stay as it is for whoever tries to recover it."""
    try:
        with closing(sqlite3.connect(f"{database_file.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = Row
            return connection.execute(f"SELECT * FROM {table}").fetchall()
    except sqlite3.DatabaseError:
        return None


def _keep_accounts_ended(restored: Database, pairs: list[tuple[Row, Row | None]]) -> None:
    columns = ("kind", "name", "role", "created_at", "expires_at", "ended_at")
    with restored.write() as connection:
        for now, then in pairs:
            if now["ended_at"] and then:
                accounts.end(restored, then["id"])
            elif now["ended_at"]:
                # A later backup may have it, and be restored next.
                query = f"INSERT INTO accounts ({', '.join(columns)}) VALUES (?, ?, ?, ?, ?, ?)"
                connection.execute(query, [now[column] for column in columns])


def _keep_rights_narrowed(restored: Database, replaced: Path, pairs: list[tuple[Row, Row]]) -> None:
    """An account keeps today's password, and only the role, grants and sessions that it has in both."""
    # With no account in common, this is another home, whose grants say nothing of the backup's.
    numbers = {then["id"]: now["id"] for now, then in pairs} | ({EVERY_USER: EVERY_USER} if pairs else {})
    with restored.write() as connection:
        for now, then in pairs:
            role = min(Role(now["role"]), Role(then["role"]), key=lambda role: role.rank)
            query = "UPDATE accounts SET role = ?, password = ? WHERE id = ? AND ended_at IS NULL"
            connection.execute(query, (role, now["password"], then["id"]))
        if (rows := _rows(replaced, "grants")) is not None:
            kept = set(map(tuple, rows))
            for account, *grant in connection.execute("SELECT * FROM grants").fetchall():
                if account in numbers and (numbers[account], *grant) not in kept:
                    query = "DELETE FROM grants WHERE account = ? AND kind = ? AND pattern = ?"
                    connection.execute(query, (account, *grant))
        if (rows := _rows(replaced, "passes")) is not None:
            kept = {row["digest"] for row in rows}
            for digest, account in connection.execute("SELECT digest, account FROM passes").fetchall():
                if (account is None or account in numbers) and digest not in kept:
                    connection.execute("DELETE FROM passes WHERE digest = ?", (digest,))


def _keep_guards(restored: Database, replaced: Path) -> None:
    """A namespace keeps the stricter of its two modes, and today's patterns of secrets stay."""
    modes = list(Mode)
    with restored.write() as connection:
        for now in _rows(replaced, "namespaces") or ():
            query = f"UPDATE namespaces SET mode = ? WHERE name = ? AND mode IN {EACH}"
            connection.execute(query, (now["mode"], now["name"], listed(modes[: modes.index(now["mode"])])))
        patterns = [(row["name"], row["pattern"]) for row in _rows(replaced, "secret_patterns") or ()]
        connection.executemany("REPLACE INTO secret_patterns VALUES (?, ?)", patterns)


def _keep_notes_back(restored: Database, erasures: Iterable[Row]) -> None:
    """A restore may be meant to undo an erasure, which the next `sync` would otherwise bring again."""
    for erasure in erasures:
        if note := notes.with_id(restored, erasure["public_id"]):
            erasing.decline(restored, note.id, Actor(OWNER_NAME, "restore"), erasure["at"])
