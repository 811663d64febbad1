"""Capturing code, and vouching for a note against it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...anchors.model import Place, Shape, State, Target, Trail, Verdict, Version
from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, EdgeKind, SymbolKind
from ...graph.store.view import GraphView
from ...indexer.pool import Pool
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position, VouchedUse, VouchOrigin
from ...memory.db.database import Database
from ...memory.notes.notes import Note
from ..code.resolving import Revision
from . import following
from .targets import target_of

_VALUE_KINDS = (SymbolKind.CONSTANT, SymbolKind.FIELD, SymbolKind.MACRO)


class Captured(NamedTuple):
    """A target's code, with that of the functions and constants that it uses."""

    version: Version
    uses: Sequence[VouchedUse] = ()


def capture(pool: Pool, revision: Revision, targets: Sequence[Target], facts: Path | None = None) -> list[Captured]:
    """Return the code of each target in the revision. `facts` is `IndexSource.cache`, and only saves time."""
    used = [_used(revision.graph, target) for target in targets]
    distinct = list(dict.fromkeys(itertools.chain(targets, *used)))
    files = filter(None, map(revision.graph.file, {target.path for target in distinct}))
    parsed = {file.path: file.blob for file in files if file.language and not file.skipped}
    captured = following.capture(pool, revision.objects, revision.commit, distinct, facts, parsed)
    versions = dict(zip(distinct, captured, strict=True))
    return [
        Captured(versions[target], [VouchedUse(blob_of(revision, versions[use].place), versions[use]) for use in uses])
        for target, uses in zip(targets, used, strict=True)
    ]


def vouch(database: Database, revision: Revision, anchor: int, note: Note, code: Captured, author: str) -> None:
    """Record that the note holds for `code`. The caller holds the repository's lock, or a review may overwrite it."""
    place = code.version.place
    origin = VouchOrigin(revision.branch, revision.head, revision.commit if place.path in revision.uncommitted else "")
    with database.write():
        given = anchor_store.add_vouch(database, anchor, note, code.version, code.uses, origin, author)
        seen = (origin.commit, origin.draft, blob_of(revision, place))
        position = Position(Trail(code.version), Verdict(State.FRESH), given, given, *seen)
        anchor_store.save_sightings(database, revision.repository.id, [(anchor, position)])


def blob_of(revision: Revision, place: Place) -> str:
    file = revision.graph.file(place.path)
    return file.blob if file else ""


def _used(graph: GraphView, target: Target) -> list[Target]:
    """Return the functions that a symbol certainly calls, and the constants, fields and macros that it reads."""
    if target.shape is not Shape.SYMBOL:
        return []
    origin = ids.symbol_id(target.path, target.qualified, target.repeat)
    used = {
        symbol.id: symbol
        for edge in graph.edges(target.path)
        if edge.origin == origin != edge.target and edge.certain and (symbol := graph.symbol(edge.target))
        if (edge.kind is EdgeKind.CALLS and symbol.kind in CALLABLE_KINDS)
        or (edge.kind is EdgeKind.REFERENCES and symbol.kind in _VALUE_KINDS)
    }
    return [target_of(symbol) for symbol in itertools.islice(used.values(), limits.ANCHOR_USES)]
