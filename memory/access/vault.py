"""Encryption of the secrets that must be read back, with a key that is kept outside the database."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from ...core.errors import Unavailable
from ..db.database import Database

KEY_FILE = "secret.key"


def seal(database: Database, secret: str) -> str:
    """Return the secret encrypted. The key is created on first use."""
    from cryptography.fernet import Fernet

    path = database.path.with_name(KEY_FILE)
    if not path.exists():
        _publish(path, Fernet.generate_key())
    try:
        key = Fernet(path.read_bytes().strip())
    except (OSError, ValueError):
        raise _wrong_key(path) from None
    database.execute("REPLACE INTO key_check (rowid, sealed) VALUES (1, ?)", key.encrypt(b"").decode())
    return key.encrypt(secret.encode()).decode()


def unseal(database: Database, sealed: str) -> str:
    return _opened(database.path.with_name(KEY_FILE), sealed)


def check_key(database_file: Path) -> bool:
    """Return whether any secret was stored. Raise if the key does not open the newest."""
    with closing(sqlite3.connect(database_file)) as connection:
        row = connection.execute("SELECT sealed FROM key_check").fetchone()
    if row:
        _opened(database_file.with_name(KEY_FILE), row[0])
    return bool(row)


def _opened(path: Path, sealed: str) -> str:
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Fernet(path.read_bytes().strip()).decrypt(sealed).decode()
    except (OSError, ValueError, InvalidToken):
        raise _wrong_key(path) from None


def _publish(path: Path, key: bytes) -> None:
    """Create the key file atomically. Of two threads that do so at once, one wins."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as file, suppress(FileExistsError):
        file.write(key + b"\n")
        file.flush()
        os.fsync(file.fileno())
        os.link(file.name, path)


def _wrong_key(path: Path) -> Unavailable:
    message = f"The server's {path.name} is missing, damaged, or not the key that its secrets were stored with."
    return Unavailable(message, "Restore that file from a backup, or enter the secrets again.")
