"""Files that a client sends ahead of the operation that names them. Only the sender can name one, and it expires."""

from __future__ import annotations

import hashlib
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from ..core import limits
from ..core.errors import LimitExceeded, NotFound
from ..memory.access.caller import OWNER, Caller


class UploadAnswer(Struct):
    upload: str


@contextmanager
def new_upload(home: Path, sender: Caller = OWNER) -> Iterator[tuple[str, BinaryIO]]:
    """Yield a new upload's id and the file to fill. Nothing is kept if the block fails."""
    folder = _folder(home)
    folder.mkdir(parents=True, exist_ok=True)
    if expire_uploads(home) > limits.STORED_UPLOAD_BYTES:
        raise LimitExceeded("The server holds too many uploads.", "Try again when some have expired.")
    if not sender.is_admin and expire_uploads(home, f"*{_suffix_of(sender)}") > limits.CALLER_UPLOAD_BYTES:
        raise LimitExceeded(f"The server holds too many uploads of {sender.name}.", "Try again when some have expired.")
    upload = secrets.token_hex(16)
    path = folder / f"{upload}{_suffix_of(sender)}"
    try:
        with path.open("wb") as file:
            yield upload, file
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def find_upload(home: Path, upload: str, sender: Caller = OWNER) -> Path:
    if re.fullmatch("[0-9a-f]{32}", upload) and (path := _folder(home) / f"{upload}{_suffix_of(sender)}").is_file():
        return path
    raise NotFound("There is no such upload; it may have expired.", "Send the file again.")


def expire_uploads(home: Path, pattern: str = "*") -> int:
    """Delete the expired uploads that match `pattern`, and return the size of those that remain."""
    size = 0
    for path in _folder(home).glob(pattern):
        with suppress(FileNotFoundError):
            status = path.stat()
            if status.st_mtime < time.time() - limits.UPLOAD_SECONDS:
                path.unlink()
            else:
                size += status.st_size
    return size


def _suffix_of(sender: Caller) -> str:
    return sender.name and f"-{hashlib.sha256(sender.name.encode()).hexdigest()[:16]}"


def _folder(home: Path) -> Path:
    return home / "derived" / "uploads"
