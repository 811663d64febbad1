"""Guessing which old files a check of documents will read next, so that a partial clone gets them in batches."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cached_property
from heapq import nsmallest
from pathlib import Path

from ...anchors.documents.reading import is_document
from ...indexer.git.promisors import Promisors
from ...indexer.languages import language_of
from .history import History

# A request takes about as long as sending the largest batch, so guessing wrong at most doubles the time.
_FIRST_BATCH = 125
_LARGEST_BATCH = 2_000


class ReadAhead:
    """A chooser of the blobs to fetch along with missing ones. Each miss doubles their number."""

    def __init__(self, mirror: Path, history: Callable[[], History]) -> None:
        self._promisors, self._history, self._count = Promisors(mirror), history, _FIRST_BATCH

    def __call__(self, missing: Collection[str]) -> list[str]:
        """Return other versions of the same files, and then the documents and code of the nearest commits."""
        absent = self._absent
        met = [absent.pop(blob) for blob in missing if blob in absent]
        paths, age = {path for path, _ in met}, met[0][1] if met else 0
        likely = (blob for blob, (path, _) in absent.items() if path in paths or path in self._readable)
        chosen = nsmallest(self._count, likely, lambda blob: (absent[blob][0] not in paths, abs(absent[blob][1] - age)))
        self._count = min(2 * self._count, _LARGEST_BATCH)
        for blob in chosen:
            del absent[blob]
        return chosen

    @cached_property
    def _readable(self) -> set[str]:
        return {path for path in self._history().by_path if is_document(path) or language_of(path)}

    @cached_property
    def _absent(self) -> dict[str, tuple[str, int]]:
        """The path and age of each blob in the history that has not been asked for."""
        revisions = (revision for listed in self._history().by_path.values() for revision in listed)
        places = {blob: (r.path, r.age) for r in revisions for blob in (*r.before, r.after) if blob}
        return {blob: places[blob] for blob in self._promisors.missing(places)}
