"""Files that a client sends ahead of the operation that names them. They expire."""

from __future__ import annotations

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


class UploadAnswer(Struct):
    upload: str


@contextmanager
def new_upload(home: Path) -> Iterator[tuple[str, BinaryIO]]:
    """Gives its id and the file to fill. Nothing is kept if the block fails."""
    folder = _folder(home)
    folder.mkdir(parents=True, exist_ok=True)
    if expire_uploads(home) > limits.STORED_UPLOAD_BYTES:
        raise LimitExceeded("The server holds too many uploads.", "Try again when some have expired.")
    path = folder / secrets.token_hex(16)
    try:
        with path.open("wb") as file:
            yield path.name, file
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def find_upload(home: Path, upload: str) -> Path:
    if re.fullmatch("[0-9a-f]{32}", upload) and (path := _folder(home) / upload).is_file():
        return path
    raise NotFound("There is no such upload; it may have expired.", "Send the file again.")


def expire_uploads(home: Path) -> int:
    """Returns the size of those that remain."""
    size = 0
    for path in _folder(home).glob("*"):
        with suppress(FileNotFoundError):
            status = path.stat()
            if status.st_mtime < time.time() - limits.UPLOAD_SECONDS:
                path.unlink()
            else:
                size += status.st_size
    return size


def _folder(home: Path) -> Path:
    return home / "derived" / "uploads"
