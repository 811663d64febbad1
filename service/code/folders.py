"""A folder's files and subfolders, with the notes in each."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.model import ROOT
from ...core.code import SkipReason, SymbolKind
from ...graph.queries.folders import child_towards, children, is_folder
from ...memory.anchors import anchor_store
from ...memory.notes import notes
from ...memory.repositories import repositories
from ..context import RequestContext
from ..notes.views import note_briefs
from ..quoting import count
from ..staleness.review import states_of
from .resolving import Revision
from .views import PlacedNote, SymbolBrief


class FolderEntry(Struct):
    name: Annotated[str, Meta(description="A folder's ends with a slash.")]
    path: str
    files: Annotated[int, Meta(description="How many a folder holds, at any depth. 0 for a file.")] = 0
    language: str = ""
    skipped: Annotated[SkipReason | None, Meta(description="Why a file was not indexed.")] = None
    notes: Annotated[int, Meta(description="How many notes are on it, or on anything in it.")] = 0
    stale: Annotated[int, Meta(description="How many of those are changed, gone or unsure there.")] = 0

    def as_text(self) -> str:
        remarks = [self.files and count(self.files, "file"), self.skipped]
        remarks += [self.notes and count(self.notes, "note"), self.stale and f"{self.stale} stale"]
        said = ", ".join(str(remark) for remark in remarks if remark)
        return f"{self.name} ({said})" if said else self.name


def list_folder(context: RequestContext, revision: Revision, folder: str) -> tuple[list[FolderEntry], list[PlacedNote]]:
    """Return a folder's entries, subfolders first, and the notes on the folder itself or on what is gone from it."""
    entries: dict[str, FolderEntry] = {}
    for path, files in sorted(children(revision.graph, folder), key=lambda child: not is_folder(child[0])):
        entry = entries[path] = FolderEntry(path[len(folder) :], path)
        if file := revision.graph.file(path):
            entry.language, entry.skipped = file.language, file.skipped
        else:
            entry.files = files
    if not repositories.has_anchors(context.database, revision.repository.id):
        return list(entries.values()), []

    states = states_of(context.home, revision)
    found = states.in_folder(folder)
    note_of = anchor_store.notes_of(context.database, found)
    by_id = notes.get(context.database, note_of.values())
    is_stale: dict[str, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    own = {}
    for anchor, note in note_of.items():
        child = child_towards(folder, found[anchor].last_place.path)
        if child not in entries:
            own[anchor] = found[anchor]
        elif by_id[note].holds:
            is_stale[child][note] |= found[anchor].state in anchor_store.STALE
    for child, of_notes in is_stale.items():
        entries[child].notes, entries[child].stale = len(of_notes), sum(of_notes.values())
    on = SymbolBrief(folder or ROOT, folder or ROOT, SymbolKind.FILE, folder, 1)
    return list(entries.values()), [PlacedNote(on, note) for note in note_briefs(context, states, own).values()]
