"""The files that precise passes are given, and those that they keep."""

from __future__ import annotations

import os
import tempfile
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar

from msgspec import MsgspecError, msgpack

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded

T = TypeVar("T")


def load(file: Path, shape: type[T]) -> T | None:
    """Return the value that `save` wrote, or None if the file is missing or damaged."""
    try:
        return msgpack.decode(file.read_bytes(), type=shape)
    except (FileNotFoundError, MsgspecError):
        return None


def save(file: Path, value: object) -> None:
    """Write `value` to `file` atomically."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=file.parent, prefix=".", delete=False) as draft:
        draft.write(msgpack.encode(value))
    os.replace(draft.name, file)


def read_given(file: Path) -> bytes:
    """Return the content of a file that the user named or uploaded, or raise an error that says why not."""
    if not file.is_file():
        raise InvalidInput(f"{file} is not a file." if file.exists() else f"There is no file {file}.")
    if file.stat().st_size > limits.UPLOAD_BYTES:
        raise LimitExceeded(f"{file.name} is larger than {limits.UPLOAD_BYTES // limits.MIB} MiB.")
    try:
        return file.read_bytes()
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None


def digest(value: object) -> str:
    return blake2b(msgpack.encode(value), digest_size=12).hexdigest()
