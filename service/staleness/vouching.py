"""Capturing code, and vouching for a note against it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...anchors.context.claims import read_claims
from ...anchors.context.dependencies import watched_names
from ...anchors.model import Dependency, Place, Reliance, Shape, State, Target, Trail, Verdict, Version
from ...anchors.parts.folders import with_folders
from ...core.code import Symbol
from ...graph.store.view import GraphView
from ...indexer.pool import Pool
from ...memory.anchors import anchor_store, context_store
from ...memory.anchors.anchor_store import ContextOrigin, Position, Vouch, VouchOrigin
from ...memory.db.database import Database
from ...memory.notes.notes import Note
from ..code.resolving import Revision
from . import following
from .ancestry import Tree
from .context import tasks
from .context.claims import Breach, breaches, claimed_names, symbol_at
from .context.leads import LeadFinder
from .following_tasks import Files

CLAIMED = "<claim>"
"""The path under which a claim's names are watched, and the name that marks an anchor as having claims."""


class Captured(NamedTuple):
    """A target's code, with what it depends on."""

    version: Version
    dependencies: Sequence[Dependency] = ()


def capture(pool: Pool, revision: Revision, targets: Sequence[Target], facts: Path | None = None) -> list[Captured]:
    """Return the code of each target in the revision. `facts` is `IndexSource.cache`, and only saves time."""
    finder = LeadFinder(revision.graph)
    leads = [finder.leads(target) for target in targets]
    paths = {path for found in leads for path in found.project_imports}
    files = filter(None, map(revision.graph.file, paths))
    parsed = {file.path: file.blob for file in files if file.language and not file.skipped}
    reader, paths = Files(revision.objects, facts, parsed=parsed), [target.path for target in targets]
    return [Captured(*code) for code in following.by_file(pool, reader, tasks.capture, revision.commit, leads, paths)]


def vouch(database: Database, revision: Revision, anchor: int, note: Note, code: Captured, author: str) -> None:
    """Record that the note holds for `code`. The caller holds the repository's lock, or a review may overwrite it."""
    place, draft = code.version.place, revision.commit if revision.uncommitted else ""
    origin = VouchOrigin(
        revision.branch, revision.head, draft if place.path in with_folders(revision.uncommitted) else ""
    )
    vouched = Vouch(0, note.version, code.version, origin, author, time.time(), ContextOrigin(revision.head, draft))
    broken, names = check_claims(revision.graph, place, note.text)
    with database.write():
        given = anchor_store.insert_vouch(database, anchor, vouched, [*code.dependencies, *map(as_dependency, broken)])
        context_store.watch(database, {anchor: names | watched_names(place, code.dependencies)})
        context_store.mark_own_vouch(database, anchor, given)
        seen = (origin.commit, origin.draft, blob_of(revision, place))
        position = Position(Trail(code.version), Verdict(State.FRESH), given, given, *seen)
        anchor_store.save_sightings(database, revision.repository.id, [(anchor, position)])


def blob_of(revision: Revision, place: Place) -> str:
    return Tree(revision.objects, revision.commit, revision.graph).blobs([place.path]).get(place.path, "")


def check_claims(
    graph: GraphView, place: Place, text: str, anchored: Sequence[Symbol] = ()
) -> tuple[list[Breach], set[tuple[str, str]]]:
    """Return what the graph holds against the claims in a note on `place`, and the names to watch for them."""
    symbol = symbol_at(graph, place) if read_claims(text) else None
    if symbol is None or not (names := claimed_names(graph, symbol, text)):
        return [], set()
    broken = breaches(graph, symbol, text, anchored)
    # Any edit of a breach's file may end it.
    return broken, {(name, CLAIMED) for name in names} | {(CLAIMED, path) for path in ("", *(b.path for b in broken))}


def as_dependency(breach: Breach) -> Dependency:
    """Return the record of a breach that the note was vouched for in spite of."""
    place = Place(Shape.LINES, breach.path, "", breach.line, breach.line, breach.line)
    return Dependency(Reliance.BREACH, breach.name, Version(place, ""))
