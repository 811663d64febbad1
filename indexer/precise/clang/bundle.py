"""A bundle carries a compile database and its generated headers from CI: a tar or zip archive, or the bare database."""

from __future__ import annotations

import io
import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from ....core import limits
from ....core.errors import InvalidInput, LimitExceeded
from ..layout import is_plain
from .build import Build
from .database import DATABASE_NAME

_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)
_DAMAGED += (ValueError, OverflowError)  # A name that is not UTF-8, or an offset that is none.


def pack(build: Build, tracked: Collection[str]) -> bytes:
    files = build.generated_files(tracked) | build.response_files | {build.database_place(): build.database}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", dereference=True) as archive:
        for place, file in sorted(files.items()):
            archive.add(file, place)
    return packed.getvalue()


def unpack(bundle: bytes, folder: Path) -> Path:
    """Writes the bundle's plain files, never its links, into an empty folder. Returns the database."""
    databases: list[str] = []
    room = limits.UNPACKED_BYTES
    try:
        for count, (name, size, content) in enumerate(_members(bundle), 1):
            room -= size
            if count > limits.UPLOAD_FILES:
                raise LimitExceeded(f"The bundle holds more than {limits.UPLOAD_FILES:,} files.")
            if room < 0:
                raise LimitExceeded(f"The bundle unpacks to more than {limits.UNPACKED_BYTES // limits.MIB} MiB.")
            if content is None:
                continue
            path = posixpath.normpath(name)
            if not is_plain(path):
                raise InvalidInput(f"The bundle holds {name!r}, which is not a path below the repository's root.")
            _write(folder / path, content)
            if posixpath.basename(path) == DATABASE_NAME:
                databases.append(path)
    except _DAMAGED as error:
        raise InvalidInput(f"The bundle cannot be unpacked: {getattr(error, 'strerror', None) or error}.") from None
    if not databases:
        raise InvalidInput(f"The bundle holds no {DATABASE_NAME}.")
    return folder / min(databases, key=lambda path: (path.count("/"), path))


def is_archive(content: bytes) -> bool:
    return content.startswith((b"PK", b"\x1f\x8b", b"BZh", b"\xfd7zXZ")) or content[257:262] == b"ustar"


def _members(bundle: bytes) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Both libraries stop reading a member at the size that it declares."""
    if not is_archive(bundle):
        yield DATABASE_NAME, len(bundle), io.BytesIO(bundle)
    elif bundle.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(bundle)) as zipped:
            for item in zipped.infolist():
                plain = not item.filename.endswith("/") and not stat.S_ISLNK(item.external_attr >> 16)
                yield item.filename.replace("\\", "/"), item.file_size, zipped.open(item) if plain else None
    else:
        with tarfile.open(fileobj=io.BytesIO(bundle)) as archive:
            for member in archive:
                yield member.name, member.size, archive.extractfile(member) if member.isfile() else None


def _write(file: Path, content: IO[bytes]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as written:
        while chunk := content.read(limits.MIB):
            written.write(chunk)
