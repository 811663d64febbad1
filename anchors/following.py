"""Takes a trail across one commit, and says what the commit did to the code."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from .code import Code, same_code, substitutions
from .commits import CommitChanges
from .documents import Document, Unit
from .finding import find, found, hides, in_place, lost
from .likeness import alike
from .lines import find_range, follow_range, is_distinctive
from .matching import Change, Link
from .model import Commit, Event, Followed, Place, Rename, Shape, State, Step, Trail, Version
from .verdicts import renamings
from .versions import code_of, file_version, lines_version, unit_of, unit_version


def advance(trail: Trail, commit: Commit, changes: CommitChanges) -> Followed:
    place = trail.version.place
    change = changes.by_old_path.get(place.path)
    if trail.lost:
        return _recover(trail, commit, changes, change or changes.by_new_path.get(place.path))
    if change is None or change.old is None:
        return Followed(trail)
    if place.shape is Shape.SYMBOL:
        return _advance_symbol(trail, commit, changes, change.old, change.new)
    if place.shape is Shape.FILE:
        if change.new is None:
            return _lose(trail, commit, State.GONE, "the file was deleted")
        return _arrive_at_text(trail, commit, changes, file_version(change.new))
    if change.new and (lines := follow_range(change.old, change.new, place.start_line, place.end_line)):
        return _arrive_at_text(trail, commit, changes, lines_version(change.new, *lines))
    moved = _new_copies(trail.version, changes)
    if len(moved) == 1:
        return _arrive_at_text(trail, commit, changes, moved[0])
    if moved:
        return _lose(
            trail, commit, State.UNSURE, "the lines were added in several places", (one.place for one in moved)
        )
    return _lose(trail, commit, State.GONE, "the lines were deleted")


def step_of(link: Link, commit: Commit, changed: bool, went: Iterable[Unit] = ()) -> Step | None:
    old, new = link.old, link.new
    events = [Event.RENAMED] if old.name != new.name else []
    if old.document.path != new.document.path or _owner(old.place) != _owner(new.place):
        events.append(Event.MOVED)
    if changed:
        events.append(Event.CHANGED)
    elif old.text != new.text and not events:
        events.append(Event.REFORMATTED)
    places = tuple(unit.place for unit in went)
    return Step(commit, tuple(events), old.place, new.place, link.evidence, places) if events else None


def _advance_symbol(
    trail: Trail, commit: Commit, changes: CommitChanges, before: Document, after: Document | None
) -> Followed:
    old = in_place(trail.version, before.units)
    if old is None:
        return _reconsider(trail, commit, [after] if after else [])
    matching = changes.matching_for(old)
    link = matching.successors.get(old)
    if after and _broke(old, link, after):
        return _lose(trail, commit, State.UNSURE, f"{after.path} no longer parses", [link.new.place] if link else [])
    if link is None:
        if doubts := matching.doubts.get(old):
            reason = "several definitions fit" if len(doubts) > 1 else "one definition fits, but that may be chance"
            return _lose(trail, commit, State.UNSURE, reason, (unit.place for unit in doubts))
        went = [unit.place for unit in changes.destinations(old, None)]
        reason = (
            f"its code went to {', '.join(map(str, went))}" if went else "it was deleted, and nothing new is like it"
        )
        return _lose(trail, commit, State.GONE, reason, went)
    renames = changes.renames(link)
    went = changes.destinations(old, link.new) if link.alike < 1 else []
    step = step_of(link, commit, changes.changed(link, renames), went)
    version = unit_version(link.new) if step else replace(trail.version, place=link.new.place)
    candidates = tuple(unit.place for unit in went) or trail.candidates
    return Followed(Trail(version, candidates=candidates, renames=(*trail.renames, *renames)), (step,) if step else ())


def _broke(old: Unit, link: Link | None, after: Document) -> bool:
    if link is None or link.new.document is not after:
        return (link is None or link.alike < 1) and hides(after, old.name, not old.document.is_damaged)
    if old.text == link.new.text or after.rules.often_misparsed or not after.is_damaged:
        return False
    if old.has_methods:
        return link.new.declaration.broken and not old.declaration.broken
    return link.new.code.broken and not old.code.broken


def _arrive_at_text(trail: Trail, commit: Commit, changes: CommitChanges, version: Version) -> Followed:
    old = trail.version
    events = [Event.MOVED] if old.place.path != version.place.path else []
    renames: list[Rename] = []
    if (old.source, old.blob) != (version.source, version.blob):
        codes: tuple[Code, Code] = code_of(old), code_of(version)
        renames = changes.explain(substitutions(*codes) or ()) if old.place.shape is Shape.LINES else []
        same = old.blob == version.blob and same_code(*codes, renamings(renames))
        events.append(Event.REFORMATTED if same else Event.CHANGED)
    elif old.before != version.before and not same_code(code_of(old), code_of(version)):
        events.append(Event.CHANGED)
    steps = (Step(commit, tuple(events), old.place, version.place, "followed through the diff"),) if events else ()
    return Followed(Trail(version, renames=(*trail.renames, *renames)), steps)


def _new_copies(version: Version, changes: CommitChanges) -> list[Version]:
    return [
        lines_version(new, *lines)
        for old, new in (changes.changes if is_distinctive(version.source.split()) else ())
        if new and not (old and find_range(version.source, old))
        for lines in find_range(version.source, new)
    ]


def _lose(trail: Trail, commit: Commit, state: State, reason: str, candidates: Iterable[Place] = ()) -> Followed:
    after = lost(trail, state, reason, candidates)
    event = Event.DELETED if state is State.GONE else Event.UNSURE
    return Followed(after, (Step(commit, (event,), trail.version.place, None, reason, after.candidates),))


def _recover(trail: Trail, commit: Commit, changes: CommitChanges, change: Change | None) -> Followed:
    version = trail.version
    if change and trail.lost is State.UNSURE and change.old and change.old.is_damaged:
        return _reconsider(trail, commit, [change.new] if change.new else [])
    if version.place.shape is Shape.SYMBOL:
        unit = _restored(version, changes, change.new if change else None)
        back = [unit_version(unit)] if unit else []
    elif version.place.shape is Shape.FILE:
        back = [file_version(change.new)] if change and change.new else []
    else:
        back = _new_copies(version, CommitChanges([change] if change else []))
    return _restore(trail, commit, found(trail, back[0])) if len(back) == 1 else Followed(trail)


def _restored(version: Version, changes: CommitChanges, home: Document | None) -> Unit | None:
    """What this commit added at the code's last place, or elsewhere with its name and its very code."""
    name = version.place.name

    def added(document: Document) -> list[Unit]:
        named = [unit for unit in document.units if unit.name == name] if name in document.text else []
        return [unit for unit in named if not _kept_its_place(changes.matching_for(unit).predecessors.get(unit))]

    if home and (unit := in_place(version, added(home))):
        return unit
    units = [unit for _, new in changes.changes if new for unit in added(new)]
    old = unit_of(version) if units else None
    same = [unit for unit in units if old and not old.profile.is_trivial and alike(old, unit) == 1]
    return same[0] if len(same) == 1 else None


def _kept_its_place(link: Link | None) -> bool:
    return link is not None and link.old.qualified == link.new.qualified


def _reconsider(trail: Trail, commit: Commit, documents: list[Document]) -> Followed:
    """For when the file before this commit cannot be read, so that there is nothing to compare."""
    after = find(trail, documents)
    if after.lost:
        return (
            Followed(trail)
            if after.lost is trail.lost
            else _lose(trail, commit, after.lost, after.reason, after.candidates)
        )
    if trail.lost and code_of(after.version).broken and not code_of(trail.version).broken:
        return Followed(trail)
    return _restore(trail, commit, after) if trail.lost else Followed(after)


def _restore(trail: Trail, commit: Commit, after: Trail) -> Followed:
    same = same_code(code_of(trail.version), code_of(after.version)) and trail.version.blob == after.version.blob
    events = (Event.RESTORED,) if same else (Event.RESTORED, Event.CHANGED)
    return Followed(after, (Step(commit, events, None, after.version.place, "it is back under its name"),))


def _owner(place: Place) -> str:
    return place.qualified.removesuffix(place.name)
