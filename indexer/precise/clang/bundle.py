"""The compile database that a repository was given, and the bundles that carry one from CI.

A bundle is a tar or zip archive with the database and its generated headers, or the bare database.
"""

from __future__ import annotations

import io
import lzma
import posixpath
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO
from uuid import uuid4

from msgspec import Struct

from ....core import limits
from ....core.errors import InvalidInput, LimitExceeded
from ..layout import is_safe_path
from ..records import PreciseJob
from ..storage import load, read_given, save
from .build import ConfiguredBuild, find_database
from .database import DATABASE_NAME

_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError)
_DAMAGED += (ValueError, OverflowError)  # A name that is not UTF-8, or an impossible offset.


class _GivenBuild(Struct):
    database: str
    folder: str
    uploaded: bool


def pack(build: ConfiguredBuild, tracked: Collection[str]) -> bytes:
    """Return a bundle of the build's database, response files and generated files."""
    files = build.generated_files(tracked) | build.response_files | {build.database_path(): build.database}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", dereference=True) as archive:
        for relative, file in sorted(files.items()):
            archive.add(file, relative)
    return packed.getvalue()


def unpack(bundle: bytes, folder: Path) -> Path:
    """Write the bundle's regular files, never its links, into an empty folder. Return the database's path."""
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
            if not is_safe_path(path):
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


def has_build(job: PreciseJob) -> bool:
    return (job.folder / "database").exists() or bool(job.checkout and find_database(job.checkout))


def chosen_build(job: PreciseJob, paths: Collection[str]) -> ConfiguredBuild | None:
    """Return the last build that the repository was given, or else the one in its checkout."""
    given = load(job.folder / "database", _GivenBuild)
    if given and Path(given.database).is_file():
        return ConfiguredBuild(Path(given.database), Path(given.folder), paths, uploaded=given.uploaded)
    if job.checkout and (found := find_database(job.checkout)):
        return ConfiguredBuild(found, job.checkout, paths)
    return None


def choose_build(job: PreciseJob, file: Path, uploaded: bool) -> None:
    """Make `file` the repository's compile database. If it is refused, the last one stays in force.

    A database on this machine is read again for every commit.
    """
    content = read_given(file)
    unpacked = job.folder / "bundles" / uuid4().hex
    try:
        if uploaded or is_archive(content):
            given = _GivenBuild(str(unpack(content, unpacked)), str(unpacked), uploaded=True)
        else:
            given = _GivenBuild(str(file), str(job.checkout or file.parent), uploaded=False)
        ConfiguredBuild(Path(given.database), Path(given.folder), job.objects.tree(job.commit), uploaded=given.uploaded)
    except BaseException:
        shutil.rmtree(unpacked, ignore_errors=True)
        raise
    save(job.folder / "database", given)
    for older in unpacked.parent.glob("*"):
        if older != unpacked:
            shutil.rmtree(older)


def _members(bundle: bytes) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    """Yield each member's name, size and content. Both libraries stop reading a member at its declared size."""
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
        shutil.copyfileobj(content, written)
