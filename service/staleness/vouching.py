"""Ties notes to the code of a revision, and vouches for them against it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...anchors.model import Place, Shape, State, Target, Trail, Verdict, Version
from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, EdgeKind, Symbol, SymbolKind
from ...graph.store.view import GraphView
from ...indexer.pool import Pool
from ...memory.anchors import positions, vouches
from ...memory.anchors.positions import Position
from ...memory.anchors.vouches import Origin, Use
from ...memory.db.database import Database
from ...memory.notes.notes import Note
from ..code.revisions import Revision
from . import history


class Captured(NamedTuple):
    version: Version
    uses: Sequence[Use] = ()


def target_of(symbol: Symbol) -> Target:
    if symbol.kind is SymbolKind.FILE:
        return Target(Shape.FILE, symbol.path)
    repeat = next(n for n in itertools.count() if ids.symbol_id(symbol.path, symbol.qualified, n) == symbol.id)
    return Target(Shape.SYMBOL, symbol.path, symbol.line, symbol.end_line, symbol.qualified, repeat)


def capture(pool: Pool, revision: Revision, targets: Sequence[Target], facts: Path | None = None) -> list[Captured]:
    """Today's code of each target, and of the functions and constants that it uses. `facts` is `IndexSource.cache`."""
    used = [_used(revision.graph, target) for target in targets]
    distinct = list(dict.fromkeys(itertools.chain(targets, *used)))
    files = filter(None, map(revision.graph.file, {target.path for target in distinct}))
    parsed = {file.path: file.blob for file in files if file.language and not file.skipped}
    captured = history.capture(pool, revision.objects, revision.commit, distinct, facts, parsed)
    versions = dict(zip(distinct, captured, strict=True))
    return [
        Captured(versions[target], [Use(blob_of(revision, versions[use].place), versions[use]) for use in uses])
        for target, uses in zip(targets, used, strict=True)
    ]


def vouch(database: Database, revision: Revision, anchor: int, note: Note, code: Captured, author: str) -> None:
    """The caller holds the repository's lock, so that no review overwrites the sighting."""
    place = code.version.place
    origin = Origin(revision.branch, revision.head, revision.commit if place.path in revision.uncommitted else "")
    with database.write():
        given = vouches.add(database, anchor, note, code.version, code.uses, origin, author)
        seen = (origin.commit, origin.draft, blob_of(revision, place))
        position = Position(Trail(code.version), Verdict(State.FRESH), given, given, *seen)
        positions.save_sightings(database, revision.repository.id, [(anchor, position)])


def _used(graph: GraphView, target: Target) -> list[Target]:
    if target.shape is not Shape.SYMBOL:
        return []
    origin = ids.symbol_id(target.path, target.qualified, target.repeat)
    used = {
        symbol.id: symbol
        for edge in graph.edges(target.path)
        if edge.origin == origin != edge.target and edge.certain and (symbol := graph.symbol(edge.target))
        if (edge.kind is EdgeKind.CALLS and symbol.kind in CALLABLE_KINDS)
        or (
            edge.kind is EdgeKind.REFERENCES
            and symbol.kind in (SymbolKind.CONSTANT, SymbolKind.FIELD, SymbolKind.MACRO)
        )
    }
    return [target_of(symbol) for symbol in itertools.islice(used.values(), limits.ANCHOR_USES)]


def blob_of(revision: Revision, place: Place) -> str:
    file = revision.graph.file(place.path)
    return file.blob if file else ""
