"""Some files of a commit, written by the process that linked them in the form that a snapshot is assembled from.

A part is a numbered folder, and its seal is written last. Sealed parts outlive an interrupted build.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from ...core.code import FileGraph
from .catalogue import CatalogueWriter
from .database import EdgeWriter
from .folders import checksums, delete, entries
from .records import DamagedGraph, pack_checked, unpack

FILES_PER_PART = 4_096
"""The most that one may hold. Its files' numbers start at its own times this."""

_SEAL = "seal"


class SnapshotPart(Struct):
    number: int
    paths: list[str]


def write_part(folder: Path, files: Iterable[FileGraph]) -> SnapshotPart:
    """Adds a part to `folder`. Keeps none of `files`, which may be a stream."""
    own = _new_folder(folder)
    first = int(own.name) * FILES_PER_PART
    with closing(CatalogueWriter(own, first)) as records, closing(EdgeWriter(own)) as edges:
        for number, file in enumerate(files, first):
            records.add(file)
            edges.add(number, file)
        if len(records.files) > FILES_PER_PART:
            raise ValueError(f"A part holds at most {FILES_PER_PART} files.")
        records.finish_part()
    part = SnapshotPart(int(own.name), [file.path for file in records.files])
    (own / _SEAL).write_bytes(pack_checked((part, _checksums(own))))
    return part


def finished_parts(folder: Path) -> list[SnapshotPart]:
    """Those that an earlier build left whole. No path is in two of them."""
    parts: list[SnapshotPart] = []
    paths: set[str] = set()
    for own in sorted(entries(folder)):
        try:
            part, sums = unpack((own / _SEAL).read_bytes(), tuple[SnapshotPart, bytes])
        except (OSError, DamagedGraph):
            continue  # A process of that build may still be writing it, so its number stays taken.
        if sums == _checksums(own) and paths.isdisjoint(part.paths):
            parts.append(part)
            paths.update(part.paths)
        else:
            delete(own)
    return parts


def _new_folder(folder: Path) -> Path:
    for number in count(len(entries(folder))):
        with suppress(FileExistsError):
            (folder / str(number)).mkdir()
            return folder / str(number)
    raise AssertionError


def _checksums(own: Path) -> bytes:
    return checksums(file for file in sorted(entries(own)) if file.name != _SEAL)
