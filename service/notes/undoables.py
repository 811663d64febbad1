"""What the latest reviews of notes replaced, kept in memory for `note_undo`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...core import limits
from ...core.caching import LruCache
from ...memory.anchors import anchor_store
from ...memory.notes.notes import Act, Note


class Undoable(NamedTuple):
    before: anchor_store.AnchorsCopy
    caller: str
    act: Act
    """The review's own entry in the note's story."""


class Undoables:
    """The last review of each of the most recently reviewed notes. Safe to share between threads."""

    def __init__(self) -> None:
        self._by_note: LruCache[int, Undoable] = LruCache(limits.UNDOABLE_REVIEWS, size=lambda _: 1)

    def get(self, note: Note) -> Undoable | None:
        return self._by_note.find(note.id)

    def forget(self, notes: Iterable[int]) -> None:
        for note in notes:
            self._by_note.discard(note)

    def keep(self, undoable: Undoable) -> None:
        self._by_note.put(undoable.before.note.id, undoable)
