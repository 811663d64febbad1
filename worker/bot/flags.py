"""The notes that are stale on a default branch, and who should look at each."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from ...memory.access import accounts
from ...memory.anchors.positions import Position, urgency
from ...memory.db.database import Database
from ...memory.notes.notes import Note, Origin
from ...memory.repositories import watches
from ...memory.repositories.watches import Forge
from ...service.staleness.states import AnchorStates
from .codeowners import read_codeowners
from .report import holding_notes


class OwnerSource(StrEnum):
    AUTHOR = "author"
    CODEOWNERS = "codeowners"
    NOBODY = "nobody"


@dataclass(frozen=True)
class Flag:
    note: Note
    position: Position
    owners: list[str]
    owner_source: OwnerSource


def flags_of(database: Database, standing: AnchorStates, stale: dict[int, Position]) -> dict[int, Flag]:
    """By anchor, the most urgent first. `standing` is the default branch's, and so is the CODEOWNERS that counts."""
    note_of, scope = holding_notes(database, stale), standing.scope
    people = {author: accounts.person_behind(database, author) for author in {note.author for note in note_of.values()}}
    watch = watches.find(database, scope.repository)
    rules = read_codeowners(scope.objects, standing.tree.commit, watch.forge if watch else Forge.PLAIN)

    def flag(note: Note, position: Position) -> Flag:
        if note.origin != Origin.DERIVED and (person := people[note.author]):
            return Flag(note, position, [person], OwnerSource.AUTHOR)
        owners = rules.of(position.last_place.path)
        return Flag(note, position, owners, OwnerSource.CODEOWNERS if owners else OwnerSource.NOBODY)

    order = sorted(note_of, key=lambda anchor: (urgency(stale[anchor]), anchor))
    return {anchor: flag(note_of[anchor], stale[anchor]) for anchor in order}
