"""What the latest reviews of notes replaced, kept in memory for `note_undo`."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import NamedTuple

from ...core import limits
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
        self._lock = threading.Lock()
        self._by_note: dict[int, Undoable] = {}

    def get(self, note: Note) -> Undoable | None:
        return self._by_note.get(note.id)

    def forget(self, notes: Iterable[int]) -> None:
        with self._lock:
            for note in notes:
                self._by_note.pop(note, None)

    def keep(self, undoable: Undoable) -> None:
        with self._lock:
            self._by_note.pop(undoable.before.note.id, None)
            self._by_note[undoable.before.note.id] = undoable
            if len(self._by_note) > limits.UNDOABLE_REVIEWS:
                del self._by_note[next(iter(self._by_note))]
