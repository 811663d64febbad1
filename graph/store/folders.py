"""What the store does with its folders: locking, checksumming and deleting them."""

from __future__ import annotations

import fcntl
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.limits import MIB


def checksums(files: Iterable[Path]) -> bytes:
    lines = []
    for file in files:
        checksum = 0
        with file.open("rb") as stored:
            while block := stored.read(MIB):
                checksum = zlib.crc32(block, checksum)
            lines.append(f"{file.name} {stored.tell()} {checksum:08x}\n")
    return "".join(lines).encode()


def entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        # Closing alone would leave it held by a child forked meanwhile.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def delete_unless_locked(path: Path) -> None:
    """A live build holds its folder's lock, so this deletes only what a crash left."""
    with suppress(OSError), locked(path, wait=False):
        delete(path)
