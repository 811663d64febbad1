"""The notes that are stale on a default branch, and who should look at each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from ...anchors.model import Concern
from ...memory.access import accounts
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position, urgency
from ...memory.db.database import Database
from ...memory.notes import notes
from ...memory.notes.notes import Note, Origin
from ...memory.repositories import watches
from ...memory.repositories.watches import Forge
from .codeowners import read_codeowners
from .states import AnchorStates


class OwnerSource(StrEnum):
    AUTHOR = "author"
    CODEOWNERS = "codeowners"
    NOBODY = "nobody"


class Gravity(IntEnum):
    """How loudly a stale anchor is reported. One whose gravity grows is reported again."""

    UNRELATED = 1
    RAISED = 2
    CONTRADICTED = 3


@dataclass(frozen=True)
class Flag:
    note: Note
    position: Position
    owners: list[str]
    owner_source: OwnerSource


def flags_of(database: Database, states: AnchorStates, stale: dict[int, Position]) -> dict[int, Flag]:
    """Return a flag for each stale anchor, the most urgent first. CODEOWNERS is read at `states`' commit."""
    note_of, branch = holding_notes(database, stale), states.branch
    people = {author: accounts.person_behind(database, author) for author in {note.author for note in note_of.values()}}
    watch = watches.find(database, branch.repository)
    rules = read_codeowners(branch.objects, states.tree.commit, watch.forge if watch else Forge.PLAIN)

    def flag(note: Note, position: Position) -> Flag:
        if note.origin != Origin.DERIVED and (person := people[note.author]):
            return Flag(note, position, [person], OwnerSource.AUTHOR)
        owners = rules.of(position.last_place.path)
        return Flag(note, position, owners, OwnerSource.CODEOWNERS if owners else OwnerSource.NOBODY)

    return {anchor: flag(note, stale[anchor]) for anchor, note in note_of.items()}


def gravity(stale: Position) -> Gravity:
    if stale.concern is Concern.CONTRADICTED:
        return Gravity.CONTRADICTED
    return Gravity.RAISED if stale.is_raised else Gravity.UNRELATED


def only_unrelated(note_of: Mapping[int, Note], stale: Mapping[int, Position]) -> dict[int, Position]:
    """Return one position for each note whose stale anchors all have unrelated changes, by the note's id."""
    raised = {note.id for anchor, note in note_of.items() if stale[anchor].is_raised}
    return {note.id: stale[anchor] for anchor, note in note_of.items() if note.id not in raised}


def holding_notes(database: Database, found: Mapping[int, Position]) -> dict[int, Note]:
    """Return each anchor's note, the most urgent first, unless it is unreadable, retired, superseded or expired."""
    note_of = anchor_store.notes_of(database, found)
    held = notes.get(database, note_of.values())
    order = sorted(note_of, key=lambda anchor: (urgency(found[anchor]), anchor))
    return {anchor: note for anchor in order if (note := held.get(note_of[anchor])) and note.holds}
