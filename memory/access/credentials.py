"""The secrets that prove an account.

Passwords are stored as Argon2id hashes. The other secrets are random and too long to guess, so a plain hash is enough.
"""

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

# The prefix makes a leaked secret easy to find and to mask.
_PREFIX = "anl_"
_USE_NOTED_SECONDS = 3_600

_hasher = PasswordHasher()
# Each hash takes 64 MiB.
_hashing_slots = threading.Semaphore(2)


class CredentialKind(StrEnum):
    TOKEN = "token"
    LOGIN = "login"
    """A user's own bearer token, from signing in."""
    BROWSER = "browser"
    TICKET = "ticket"
    """A code that is exchanged once for a browser's session."""
    INVITATION = "invitation"


_SECONDS = {
    CredentialKind.LOGIN: limits.LOGIN_SECONDS,
    CredentialKind.BROWSER: limits.BROWSER_SECONDS,
    CredentialKind.TICKET: limits.TICKET_SECONDS,
    CredentialKind.INVITATION: limits.INVITATION_SECONDS,
}
_SINGLE_USE = (CredentialKind.TICKET, CredentialKind.INVITATION)


def issue(database: Database, kind: CredentialKind, account: int | None) -> str:
    """Create a random secret for the account, and return it. Only its hash is stored."""
    secret, now = _PREFIX + secrets.token_hex(24), time.time()
    with database.write() as connection:
        connection.execute("DELETE FROM passes WHERE expires_at < ?", (now,))
        row = (_digest(secret), kind, account, now + _SECONDS[kind] if kind in _SECONDS else None)
        connection.execute("INSERT INTO passes (digest, kind, account, expires_at) VALUES (?, ?, ?, ?)", row)
        if kind in (CredentialKind.LOGIN, CredentialKind.BROWSER):
            _note_use(database, account, now)
    return secret


def authenticate(database: Database, secret: str, kinds: Collection[CredentialKind]) -> Caller | None:
    """Return the caller that the secret proves, if any. This uses up a ticket or an invitation."""
    digest, now = _digest(secret), time.time()
    query = "SELECT kind, account, used_at FROM passes WHERE digest = ? AND (expires_at IS NULL OR expires_at > ?)"
    row = database.row(query, digest, now)
    if row is None or row["kind"] not in kinds or (caller := accounts.caller_of(database, row["account"])) is None:
        return None
    if row["kind"] in _SINGLE_USE:
        return caller if withdraw(database, secret) else None
    if now - (row["used_at"] or 0) > _USE_NOTED_SECONDS:
        with database.write():
            database.execute("UPDATE passes SET used_at = ? WHERE digest = ?", now, digest)
            _note_use(database, row["account"], now)
    return caller


def withdraw(database: Database, secret: str) -> bool:
    """Delete a secret, and return whether it existed."""
    return database.execute("DELETE FROM passes WHERE digest = ?", _digest(secret)) > 0


def sign_out(database: Database, account: int | None) -> None:
    """End the account's logins, browser sessions and unused codes. An agent's token stays."""
    database.execute("DELETE FROM passes WHERE account IS ? AND kind != 'token'", account)


def last_use(database: Database, account: int) -> float | None:
    """Return when the account last signed in or used a secret, to the hour."""
    return database.value("SELECT used_at FROM accounts WHERE id = ?", account)


def hash_password(password: str) -> str:
    if len(password) < limits.SHORTEST_PASSWORD_CHARS:
        raise InvalidInput(f"A password needs at least {limits.SHORTEST_PASSWORD_CHARS} characters.")
    with _hashing_slots:
        return _hasher.hash(_normalized(password))


def store_password(database: Database, account: int | None, password_hash: str | None) -> None:
    database.execute("UPDATE accounts SET password = ? WHERE id = ?", password_hash, account)


def check_password(database: Database, name: str, password: str) -> int | None:
    """Return the account with this name and password, or None. An unknown name takes just as long."""
    query = "SELECT id, password FROM accounts WHERE name = ? AND ended_at IS NULL AND password IS NOT NULL"
    row = database.row(query, name)
    with _hashing_slots:
        if row is None:
            _hasher.hash(password)
            return None
        try:
            _hasher.verify(row["password"], _normalized(password))
        except VerificationError:
            return None
    return row["id"]


def _note_use(database: Database, account: int | None, now: float) -> None:
    database.execute("UPDATE accounts SET used_at = ? WHERE id = ?", now, account)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.strip().encode(errors="replace")).digest()


def _normalized(password: str) -> str:
    """Return the password in one Unicode form, since keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)
