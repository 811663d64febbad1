"""Encrypts the secrets that must be read back, with a key that is kept outside the database."""

from __future__ import annotations

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from ...core.errors import Unavailable
from ..database import Database

KEY_FILE = "secret.key"


def seal(database: Database, secret: str) -> str:
    from cryptography.fernet import Fernet

    path = key_path(database)
    if not path.exists():
        _publish(path, Fernet.generate_key())
    try:
        return Fernet(path.read_bytes().strip()).encrypt(secret.encode()).decode()
    except (OSError, ValueError):
        raise _wrong_key(path) from None


def unseal(database: Database, sealed: str) -> str:
    from cryptography.fernet import Fernet, InvalidToken

    path = key_path(database)
    try:
        return Fernet(path.read_bytes().strip()).decrypt(sealed).decode()
    except (OSError, ValueError, InvalidToken):
        raise _wrong_key(path) from None


def key_path(database: Database) -> Path:
    return database.path.with_name(KEY_FILE)


def _publish(path: Path, key: bytes) -> None:
    """Of two threads that make a key at once, one wins, and nobody sees half a file."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as file, suppress(FileExistsError):
        file.write(key + b"\n")
        file.flush()
        os.fsync(file.fileno())
        os.link(file.name, path)


def _wrong_key(path: Path) -> Unavailable:
    return Unavailable(
        f"The server's {path.name} is missing, damaged, or not the key that its secrets were stored with.",
        "Restore that file from a backup, or enter the secrets again.",
    )
