"""A graph that is being built: the parts of a snapshot that are linked so far.

A part is a numbered folder, written by the process that linked its files. An interrupted build goes on from the parts
that were sealed.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path

from msgspec import Struct

from ...core.code import FileGraph
from .database import DatabaseWriter
from .files import SEAL, DamagedGraph, checksums, delete, delete_unless_locked, entries, pack_checked, unpack
from .snapshot import FILES_PER_PART, CatalogueWriter

_KEPT_SECONDS = 7 * 86_400


class SnapshotPart(Struct):
    number: int
    paths: list[str]


class GraphDraft:
    """The parts of one commit. A file's graph depends only on the commit, so they suit a build from any base."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.parts = _sealed_parts(folder)
        self.write: Callable[[Iterable[FileGraph]], SnapshotPart] = partial(_write_part, folder)
        """The function with which any process writes a part. Its result goes to `add`."""

    @property
    def paths(self) -> set[str]:
        return {path for part in self.parts for path in part.paths}

    def add(self, written: SnapshotPart) -> int:
        """Take in a part, and return how many files it holds."""
        self.parts.append(written)
        return len(written.paths)


def collect_drafts(folder: Path, is_wanted: Callable[[str], bool]) -> None:
    """Delete the drafts that nobody is working on, apart from the newest, if it is recent and its name is wanted."""
    times = {}
    for draft in entries(folder):
        with suppress(OSError):
            times[draft] = draft.stat().st_mtime if is_wanted(draft.name) and entries(draft) else 0
    for rank, draft in enumerate(sorted(times, key=times.__getitem__, reverse=True)):
        if rank or times[draft] < time.time() - _KEPT_SECONDS:
            delete_unless_locked(draft)


def _write_part(draft: Path, files: Iterable[FileGraph]) -> SnapshotPart:
    """Add a part with `files`, which may be a stream, to the folder of a draft."""
    folder = _new_part_folder(draft)
    first = int(folder.name) * FILES_PER_PART
    with closing(CatalogueWriter(folder, first)) as catalogue, closing(DatabaseWriter(folder)) as database:
        for file in files:
            database.add(catalogue.add(file), file)
        if len(catalogue.files) > FILES_PER_PART:
            raise ValueError(f"A part holds at most {FILES_PER_PART} files.")
        catalogue.finish_part()
    part = SnapshotPart(int(folder.name), [file.path for file in catalogue.files])
    (folder / SEAL).write_bytes(pack_checked((part, _checksums(folder))))
    return part


def _sealed_parts(draft: Path) -> list[SnapshotPart]:
    """Return the parts that an earlier build left whole. No path is in two of them."""
    parts: list[SnapshotPart] = []
    paths: set[str] = set()
    for folder in sorted(entries(draft)):
        try:
            part, sums = unpack((folder / SEAL).read_bytes(), tuple[SnapshotPart, bytes])
        except (OSError, DamagedGraph):
            continue  # A process of that build may still be writing the part, so its number stays taken.
        if sums == _checksums(folder) and paths.isdisjoint(part.paths):
            parts.append(part)
            paths.update(part.paths)
        else:
            delete(folder)
    return parts


def _new_part_folder(draft: Path) -> Path:
    for number in count(len(entries(draft))):
        with suppress(FileExistsError):
            (draft / str(number)).mkdir()
            return draft / str(number)
    raise AssertionError


def _checksums(part: Path) -> bytes:
    return checksums(file for file in sorted(entries(part)) if file.name != SEAL)
