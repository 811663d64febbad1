"""Decides between two servers' records of a note whether it is pinned, retired or superseded, and where it belongs.

Each of these goes by the last act that bears on it, so a change to one never undoes a change to another.
"""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from ..notes.notes import Action, Kind
from ..notes.times import exact, parse_time
from .records import NoteRecord

LastAct = tuple[float, str]


def merged(ours: NoteRecord, theirs: NoteRecord, kind: Kind) -> NoteRecord:
    """Return `ours` with those fields decided. `kind` is the note's once their edits are combined."""
    sides, result = (ours, theirs), ours
    if ours.pinned != theirs.pinned and (act := _last(sides, Action.PINNED, Action.UNPINNED)):
        result = replace(result, pinned=act[1] == Action.PINNED)
    if ours.key != theirs.key and (renamers := _with_last(sides, Action.RENAMED)):
        result = replace(result, key=min(side.key or "" for side in renamers) or None)
    if ours.position != theirs.position and (movers := _with_last(sides, Action.REORDERED)):
        result = replace(result, position=min(side.position or 0 for side in movers))
    result = replace(result, file=min(filter(None, (ours.file, theirs.file)), default=None))
    # A document's name only grows, when it is set apart from a namesake.
    if result.file and ours.session and (theirs.session or "").endswith(f"/{ours.session}"):
        result = replace(result, session=theirs.session)
    retiring = (Action.RETIRED, Action.RESTORED)
    if ours.retired_at != theirs.retired_at and (act := _last(sides, *retiring)):
        times = [side.retired_at for side in _with_last(sides, *retiring) if side.retired_at]
        result = replace(result, retired_at=min(times, default=exact(act[0])) if act[1] == Action.RETIRED else None)
    if (ours.superseded_at, ours.superseded_by) != (theirs.superseded_at, theirs.superseded_by):
        if (side := _superseding_side(ours, theirs)) is not None:
            result = replace(result, superseded_at=side.superseded_at, superseded_by=side.superseded_by)
        elif last_succession(sides):
            result = replace(result, superseded_at=None, superseded_by=None)
    # Only becoming a scratch note sets an expiry later on. All else that changes one lifts it.
    expiries = [side.expires_at for side in sides if (side.kind == Kind.SCRATCH) == (kind == Kind.SCRATCH)]
    return replace(
        result, expires_at=max(filter(None, expiries), key=parse_time) if expiries and all(expiries) else None
    )


def _superseding_side(ours: NoteRecord, theirs: NoteRecord) -> NoteRecord | None:
    """Return the record that says by what the note is superseded, or None if it is not."""
    act = last_succession((ours, theirs))
    sides = [side for side in (ours, theirs) if side.superseded_at and last_succession([side]) == act]
    if not (act and act[1] == Action.SUPERSEDED and sides):
        return None
    # A side may not know the successor, which can lie in a namespace that is not synced.
    return min(sides, key=lambda side: (side.superseded_by is None, side.superseded_at, side.superseded_by))


def last_succession(records: Sequence[NoteRecord]) -> LastAct | None:
    return _last(records, Action.SUPERSEDED, Action.RESTORED, Action.REVIVED)


def _last(records: Sequence[NoteRecord], *actions: Action) -> LastAct | None:
    acts = (act for record in records for act in record.actions if act.action in actions)
    return max(((parse_time(act.at), act.action) for act in acts), default=None)


def _with_last(records: Sequence[NoteRecord], *actions: Action) -> list[NoteRecord]:
    act = _last(records, *actions)
    return [record for record in records if act and _last([record], *actions) == act]
