"""The random secrets that prove an account. They are too long to guess, so a plain hash of each is enough to keep."""

from __future__ import annotations

import hashlib
import secrets
import threading
import time
import unicodedata
from collections.abc import Collection
from enum import StrEnum

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from ...core import limits
from ...core.errors import InvalidInput
from ..db.database import Database
from . import accounts
from .caller import Caller

# Makes a leaked one easy to find and to mask.
_PREFIX = "anl_"
_USE_NOTED_SECONDS = 3_600


class CredentialKind(StrEnum):
    TOKEN = "token"
    LOGIN = "login"
    """A user's own bearer token, from signing in."""
    BROWSER = "browser"
    TICKET = "ticket"
    """Exchanged once for a browser's session."""
    INVITATION = "invitation"


_SECONDS = {
    CredentialKind.LOGIN: limits.LOGIN_SECONDS,
    CredentialKind.BROWSER: limits.BROWSER_SECONDS,
    CredentialKind.TICKET: limits.TICKET_SECONDS,
    CredentialKind.INVITATION: limits.INVITATION_SECONDS,
}
_SINGLE_USE = (CredentialKind.TICKET, CredentialKind.INVITATION)


def issue(database: Database, kind: CredentialKind, account: int | None) -> str:
    secret, now = _PREFIX + secrets.token_hex(24), time.time()
    with database.write() as connection:
        connection.execute("DELETE FROM passes WHERE expires_at < ?", (now,))
        row = (_digest(secret), kind, account, now + _SECONDS[kind] if kind in _SECONDS else None)
        connection.execute("INSERT INTO passes (digest, kind, account, expires_at) VALUES (?, ?, ?, ?)", row)
    return secret


def authenticate(database: Database, secret: str, kinds: Collection[CredentialKind]) -> Caller | None:
    """Whom the secret proves, if anyone. A ticket or an invitation is used up."""
    digest, now = _digest(secret), time.time()
    query = "SELECT kind, account, used_at FROM passes WHERE digest = ? AND (expires_at IS NULL OR expires_at > ?)"
    with database.read() as connection:
        row = connection.execute(query, (digest, now)).fetchone()
    if row is None or row["kind"] not in kinds or (caller := accounts.caller_of(database, row["account"])) is None:
        return None
    if row["kind"] in _SINGLE_USE:
        return caller if withdraw(database, secret) else None
    if now - (row["used_at"] or 0) > _USE_NOTED_SECONDS:
        with database.write() as connection:
            connection.execute("UPDATE passes SET used_at = ? WHERE digest = ?", (now, digest))
    return caller


def withdraw(database: Database, secret: str) -> bool:
    with database.write() as connection:
        return bool(connection.execute("DELETE FROM passes WHERE digest = ?", (_digest(secret),)).rowcount)


def sign_out(database: Database, account: int | None) -> None:
    """Ends its logins, browsers and unused codes. An agent's token stays."""
    with database.write() as connection:
        connection.execute("DELETE FROM passes WHERE account IS ? AND kind != 'token'", (account,))


def last_use(database: Database, account: int) -> float | None:
    """To the hour."""
    with database.read() as connection:
        return connection.execute("SELECT max(used_at) FROM passes WHERE account = ?", (account,)).fetchone()[0]


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.strip().encode(errors="replace")).digest()


_hasher = PasswordHasher()
# Each hash takes 64 MiB.
_hashing_slots = threading.Semaphore(2)


def hash_password(password: str) -> str:
    if len(password) < limits.SHORTEST_PASSWORD_CHARS:
        raise InvalidInput(f"A password needs at least {limits.SHORTEST_PASSWORD_CHARS} characters.")
    with _hashing_slots:
        return _hasher.hash(_normalized(password))


def store_password(database: Database, account: int | None, password_hash: str | None) -> None:
    with database.write() as connection:
        connection.execute("UPDATE accounts SET password = ? WHERE id = ?", (password_hash, account))


def check_password(database: Database, name: str, password: str) -> int | None:
    """Takes as long for a name that nobody has."""
    query = "SELECT id, password FROM accounts WHERE name = ? AND ended_at IS NULL AND password IS NOT NULL"
    with database.read() as connection:
        row = connection.execute(query, (name,)).fetchone()
    with _hashing_slots:
        if row is None:
            _hasher.hash(password)
            return None
        try:
            _hasher.verify(row["password"], _normalized(password))
        except VerificationError:
            return None
    return row["id"]


def _normalized(password: str) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)
