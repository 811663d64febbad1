"""A graph in the making: the parts that are linked so far. A build that is interrupted goes on from them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...core.code import FileGraph
from .folders import delete_unless_locked, entries
from .parts import SnapshotPart, finished_parts, write_part

# Of the drafts that nobody is working on, only the newest is kept, and only for this long.
_KEPT_SECONDS = 7 * 86_400


class GraphDraft:
    """A file's graph depends on nothing but the commit, so a part is good whichever graph the build starts from."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.parts = finished_parts(folder)
        self.write: Callable[[Iterable[FileGraph]], SnapshotPart] = partial(write_part, folder)
        """For any process to call. What it returns goes to `add`."""

    @property
    def paths(self) -> set[str]:
        return {path for part in self.parts for path in part.paths}

    def add(self, written: SnapshotPart) -> int:
        """Returns how many files it holds."""
        self.parts.append(written)
        return len(written.paths)


def collect_drafts(folder: Path, is_wanted: Callable[[str], bool]) -> None:
    """`is_wanted` is asked with a draft's name."""
    times = {}
    for draft in entries(folder):
        with suppress(OSError):
            times[draft] = draft.stat().st_mtime if is_wanted(draft.name) and entries(draft) else 0
    for rank, draft in enumerate(sorted(times, key=times.__getitem__, reverse=True)):
        if rank or times[draft] < time.time() - _KEPT_SECONDS:
            delete_unless_locked(draft)
