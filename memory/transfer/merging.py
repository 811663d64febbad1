"""Merging two servers' records of a note. The result depends on what was done, not on the order of merging.

Each edit sets the fields in which it differs from what its writer saw. A field's value is that of the edit which no
other has set it after. Where several such edits disagree, the earliest stays, and the others are reported as rivals.

Whether a note is pinned, retired or superseded, and where it belongs, each goes by the last action that bears on it, so
a change to one never undoes a change to another.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from ...core import limits
from ..notes.notes import Action, Kind, TaskState
from ..notes.times import iso_time, parse_time
from .records import NoteRecord, VersionRecord

FIELDS = ("text", "kind", "task_state", "owner")
Writers = dict[str, frozenset[str]]
"""The times of the edits that last set each field and each tag."""
LastAct = tuple[float, str]

_TAG = "tag "


class Content(NamedTuple):
    text: str
    kind: Kind
    task_state: TaskState | None
    owner: str | None
    tags: tuple[str, ...]

    @classmethod
    def of(cls, version: VersionRecord) -> Content:
        return cls(*(getattr(version, field) for field in cls._fields))


class Combined(NamedTuple):
    content: Content
    rivals: dict[str, list[str]]
    """The times of the edits that `content` goes against, each with the fields in which it does."""


class EditGraph:
    """A note's edits by their times, each with those that it was written on top of."""

    def __init__(self, versions: Iterable[VersionRecord]) -> None:
        self.edits: dict[str, VersionRecord] = {}
        self.parents: dict[str, frozenset[str]] = {}
        heads: frozenset[str] = frozenset()
        for version in versions:
            if not version.is_merge:
                at = free_time(version.at, self.edits)
                self.edits[at] = replace(version, at=at)
                self.parents[at] = heads if version.follows is None else frozenset(version.follows)
                heads = heads - self.parents[at] | {at}
        self._drop_impossible_parents()

    @property
    def is_linear(self) -> bool:
        return all(self.parents[at] == {before} for before, at in pairwise(self.edits))

    def take_in(self, other: EditGraph) -> list[str]:
        """Add the other's edits, and return the times of those that were new, in its order."""
        new = [at for at in other.edits if at not in self.edits]
        self.edits |= {at: other.edits[at] for at in new}
        for at, parents in other.parents.items():
            self.parents[at] = parents | self.parents.get(at, frozenset())
        self._drop_impossible_parents()
        return new

    def follows(self) -> dict[str, tuple[str, ...] | None]:
        """Return, for each edit, the `follows` that gives this graph again when the edits are read in this order."""
        stored, heads = {}, frozenset[str]()
        for at in self.edits:
            stored[at] = None if self.parents[at] == heads else tuple(sorted(self.parents[at]))
            heads = heads - self.parents[at] | {at}
        return stored

    def combine(self) -> Combined:
        """Return the content that all edits give together, and the edits that lose."""
        bits = {at: 1 << number for number, at in enumerate(self.edits)}
        ancestors: dict[str, int] = {}
        writers: dict[str, Writers] = {}

        def joined(times: Iterable[str]) -> Writers:
            every: Writers = {}
            for at in times:
                every |= {field: setters | every.get(field, frozenset()) for field, setters in writers[at].items()}
            return {
                field: frozenset(at for at in setters if not any(ancestors[other] & bits[at] for other in setters))
                for field, setters in every.items()
            }

        for at in TopologicalSorter(self.parents).static_order():
            parents = self.parents[at]
            ancestors[at] = 0
            for parent in parents:
                ancestors[at] |= ancestors[parent] | bits[parent]
            seen = joined(parents)
            changed = _changes(self._content(seen, parents) if parents else None, self.edits[at])
            writers[at] = seen | dict.fromkeys(changed, frozenset({at}))

        heads = self.edits.keys() - set().union(*self.parents.values())
        last = joined(heads)
        content, rivals = self._content(last, heads), dict[str, list[str]]()
        for field in FIELDS:
            for at in last[field]:
                if getattr(self.edits[at], field) != getattr(content, field):
                    rivals.setdefault(at, []).append(field)
        return Combined(content, rivals)

    def _content(self, writers: Writers, heads: Iterable[str]) -> Content:
        text, kind, state, owner = (getattr(self.edits[min(writers[field])], field) for field in FIELDS)
        tags = {
            field.removeprefix(_TAG)
            for field, setters in writers.items()
            if field.startswith(_TAG) and any(field.removeprefix(_TAG) in self.edits[at].tags for at in setters)
        }
        in_order = [tag for tag in self.edits[max(heads)].tags if tag in tags]
        in_order += sorted(tags.difference(in_order))
        task = (state or TaskState.OPEN, owner) if kind == Kind.TASK else (None, None)
        return Content(text, kind, *task, tuple(in_order[: limits.NOTE_TAGS]))

    def _drop_impossible_parents(self) -> None:
        """Drop unknown parents. If two histories tell the same edits in opposite orders, let the clock decide."""
        self.parents = {at: given.intersection(self.edits) for at, given in self.parents.items()}
        try:
            TopologicalSorter(self.parents).prepare()
        except CycleError:
            self.parents = {
                at: frozenset(parent for parent in given if parent < at) for at, given in self.parents.items()
            }


def free_time(written: str, taken: Mapping[str, object]) -> str:
    """Return the time in the form that names an edit, moved on by microseconds until it is not `taken`."""
    at = iso_time(parse_time(written))
    while at in taken:
        at = iso_time(parse_time(at) + 1e-6)
    return at


def merge_lifecycle(ours: NoteRecord, theirs: NoteRecord, kind: Kind) -> NoteRecord:
    """Return `ours` with all but its content merged. `kind` is the note's kind once their edits are combined."""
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
        result = replace(result, retired_at=min(times, default=iso_time(act[0])) if act[1] == Action.RETIRED else None)
    if (ours.superseded_at, ours.superseded_by) != (theirs.superseded_at, theirs.superseded_by):
        if (side := _superseding_side(ours, theirs)) is not None:
            result = replace(result, superseded_at=side.superseded_at, superseded_by=side.superseded_by)
        elif last_succession(sides):
            result = replace(result, superseded_at=None, superseded_by=None)
    if adjusters := _with_last(sides, Action.ADJUSTED):
        sides, result = adjusters, replace(result, confidence=min(side.confidence for side in adjusters))
    # Otherwise only becoming a scratch note sets an expiry later on. All else that changes one lifts it.
    expiries = [side.expires_at for side in sides if (side.kind == Kind.SCRATCH) == (kind == Kind.SCRATCH)]
    expires_at = max(filter(None, expiries), key=parse_time) if expiries and all(expiries) else None
    return replace(result, expires_at=expires_at)


def last_succession(records: Sequence[NoteRecord]) -> LastAct | None:
    """Return the last action that superseded the note or brought it back."""
    return _last(records, Action.SUPERSEDED, Action.RESTORED, Action.REVIVED)


def _changes(before: Content | None, after: VersionRecord) -> Sequence[str]:
    if before is None:
        return [*FIELDS, *(_TAG + tag for tag in after.tags)]
    changed = [field for field in FIELDS if getattr(before, field) != getattr(after, field)]
    # Only a task has these, so making or unmaking one decides them too.
    if (before.kind == Kind.TASK) != (after.kind == Kind.TASK):
        changed += ["task_state", "owner"]
    return [*changed, *(_TAG + tag for tag in set(before.tags) ^ set(after.tags))]


def _superseding_side(ours: NoteRecord, theirs: NoteRecord) -> NoteRecord | None:
    """Return the record that says by what the note is superseded, or None if it is not."""
    act = last_succession((ours, theirs))
    sides = [side for side in (ours, theirs) if side.superseded_at and last_succession([side]) == act]
    if not (act and act[1] == Action.SUPERSEDED and sides):
        return None
    # A side may not know the successor, which can lie in a namespace that is not synced.
    return min(sides, key=lambda side: (side.superseded_by is None, side.superseded_at, side.superseded_by))


def _last(records: Sequence[NoteRecord], *actions: Action) -> LastAct | None:
    acts = (act for record in records for act in record.actions if act.action in actions)
    return max(((parse_time(act.at), act.action) for act in acts), default=None)


def _with_last(records: Sequence[NoteRecord], *actions: Action) -> list[NoteRecord]:
    act = _last(records, *actions)
    return [record for record in records if act and _last([record], *actions) == act]
