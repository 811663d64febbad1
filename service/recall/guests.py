"""The notes that a recall takes from other repositories' namespaces."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...memory.notes.notes import Note
from ...memory.recall.ordering import NEAR_TIE
from ...memory.recall.question import Hit, RecallScope, namespaces_named
from ...memory.repositories import repositories
from ...memory.repositories import ties as stored_ties
from ..notes.note_context import NoteContext
from ..ties import ties
from ..ties.records import Tip

_LIBRARIES_SHARE = 1 / 3


class Guests:
    """The notes of the repositories that the caller's depends on, and those of any other that have an anchor in it."""

    def __init__(self, note_context: NoteContext, own: RecallScope, foreign: set[str], *, with_edits: bool) -> None:
        """`foreign` has the namespaces that `own` leaves out for being other repositories'."""
        database, resolved = note_context.database, note_context.resolved
        self._foreign = foreign
        self.libraries: list[Tip] = []
        self.scope = own
        """The scope that holds the guests too."""
        self._anchored_here: dict[int, str] = {}
        self._library_of: dict[str, str] = {}
        if resolved is None or not foreign:
            return
        here = ties.tip_of(resolved, with_edits=with_edits)
        self.libraries = ties.among(resolved.home, database, [here]).libraries(here)
        for library in (tip.repository for tip in self.libraries):
            self._library_of |= dict.fromkeys(repositories.names_of(database, library), library.name)
        self._anchored_here = stored_ties.spanning_notes(database, resolved.repository)
        if opened := foreign & {*self._library_of, *self._anchored_here.values()}:
            self.scope = own._replace(namespaces=namespaces_named(database, "", foreign - opened))

    def admitted(self, hits: Sequence[Hit], by_id: Mapping[int, Note], wanted: int) -> list[Hit]:
        """Return the hits that may be shown. Libraries' notes lose near ties, and get a third of the places at most,
        or as many as the caller's own notes leave.
        """
        own, borrowed = [], []
        for hit in hits:
            namespace = by_id[hit.note].namespace
            if namespace not in self._foreign or hit.note in self._anchored_here:
                own.append(hit)
            elif namespace in self._library_of:
                hit.scores = hit.scores.plus(standing=-NEAR_TIE * hit.scores.total)
                borrowed.append(hit)
        room = max(round(wanted * _LIBRARIES_SHARE), wanted - sum(hit.support > 0 for hit in own))
        return own + sorted(borrowed, key=lambda hit: -hit.scores.total)[:room]

    def library_of(self, note: Note) -> str:
        """Return the name of the dependency that a note is about, or an empty string."""
        if note.id in self._anchored_here:
            return ""
        named = (tip.repository.name for tip in self.libraries if tip.repository.id == note.repository)
        return next(named, "") if note.repository else self._library_of.get(note.namespace, "")
