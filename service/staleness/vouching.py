"""Finding the code that a user names, capturing it, and vouching for a note against it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...anchors.mentions import Mention
from ...anchors.model import Place, Shape, State, Target, Trail, Verdict, Version
from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, EdgeKind, Symbol, SymbolKind
from ...core.errors import Ambiguous, InvalidInput, LimitExceeded, NotFound
from ...graph.queries.symbols import find_path, find_symbol
from ...graph.store.view import GraphView
from ...indexer.pool import Pool
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position, VouchedUse, VouchOrigin
from ...memory.db.database import Database
from ...memory.notes.notes import Note
from ..code.resolving import Revision
from . import following

_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?")
_VALUE_KINDS = (SymbolKind.CONSTANT, SymbolKind.FIELD, SymbolKind.MACRO)


class Captured(NamedTuple):
    """A target's code, with that of the functions and constants that it uses."""

    version: Version
    uses: Sequence[VouchedUse] = ()


def find_target(revision: Revision, spelling: str) -> Target:
    """Return the symbol, file or `path:10-20` that `spelling` means. Outside a definition, `path:LINE` is that line."""
    graph, lines = revision.graph, _LINES.fullmatch(spelling.strip())
    if lines and lines[3]:
        return _range(revision, find_path(graph, lines[1], revision.folder), int(lines[2]), int(lines[3]))
    try:
        symbol = find_symbol(graph, spelling, revision.folder)
    except NotFound:
        with suppress(NotFound):  # A file that was skipped has no symbol, and can still be followed.
            return Target(Shape.FILE, find_path(graph, spelling, revision.folder))
        raise
    if lines and symbol.kind is SymbolKind.FILE and graph.file(spelling) is None:
        return _range(revision, symbol.path, int(lines[2]), int(lines[2]))
    return target_of(symbol)


def mentioned_targets(revision: Revision, mentions: Sequence[Mention]) -> tuple[list[Target], list[str]]:
    """Return the code that a note's text names, and the names in it that could mean several things."""
    targets: dict[Target, None] = {}
    unclear = []
    for mention in mentions[: limits.NOTE_ANCHORS]:
        try:
            targets[find_target(revision, mention.spelling)] = None
        except Ambiguous:
            unclear.append(mention.written)
        except (NotFound, InvalidInput, LimitExceeded):
            continue
    return list(targets), unclear


def target_of(symbol: Symbol) -> Target:
    if symbol.kind is SymbolKind.FILE:
        return Target(Shape.FILE, symbol.path)
    repeat = next(n for n in itertools.count() if ids.symbol_id(symbol.path, symbol.qualified, n) == symbol.id)
    return Target(Shape.SYMBOL, symbol.path, symbol.line, symbol.end_line, symbol.qualified, repeat)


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


def _range(revision: Revision, path: str, first: int, last: int) -> Target:
    if not 1 <= first <= last:
        raise InvalidInput(f"{first}-{last} is not a range of lines.", "Lines count from 1, and the first comes first.")
    if (file := revision.graph.symbol(path)) and last > file.end_line:
        raise NotFound(f"{path} has no line {last}: its lines are 1 to {file.end_line}.")
    return Target(Shape.LINES, path, first, last)
