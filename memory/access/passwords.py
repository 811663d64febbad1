"""Users' passwords, kept as Argon2id hashes."""

from __future__ import annotations

import threading
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from ...core import limits
from ...core.errors import InvalidInput
from ..db.database import Database

_hasher = PasswordHasher()
# Each hash takes 64 MiB.
_turns = threading.Semaphore(2)


def hashed(password: str) -> str:
    if len(password) < limits.SHORTEST_PASSWORD_CHARS:
        raise InvalidInput(f"A password needs at least {limits.SHORTEST_PASSWORD_CHARS} characters.")
    with _turns:
        return _hasher.hash(_normal(password))


def store(database: Database, account: int | None, password_hash: str | None) -> None:
    with database.write() as connection:
        connection.execute("UPDATE accounts SET password = ? WHERE id = ?", (password_hash, account))


def account_with(database: Database, name: str, password: str) -> int | None:
    """Takes as long for a name that nobody has."""
    query = "SELECT id, password FROM accounts WHERE name = ? AND ended_at IS NULL AND password IS NOT NULL"
    with database.read() as connection:
        row = connection.execute(query, (name,)).fetchone()
    with _turns:
        if row is None:
            _hasher.hash(password)
            return None
        try:
            _hasher.verify(row["password"], _normal(password))
        except VerificationError:
            return None
    return row["id"]


def _normal(password: str) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)
