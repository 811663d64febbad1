"""Following a trail across one commit, and describing what the commit did to the code."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from .candidates import likeness
from .code import same_code, substitutions
from .commits import CommitChanges
from .finding import find, found, in_place, lost, may_hide, named_on, shifted
from .lines import find_range, follow_range, is_distinctive
from .matching import FilePair, Pair
from .model import Commit, Event, Followed, Place, Rename, Shape, State, Step, Trail, Version
from .parts.following import Outcome, follow_part, recover_part
from .parts.versions import PART_SHAPES, value_of
from .source_files import SourceFile, Unit
from .verdicts import renamings
from .versions import code_of, comparable, file_version, lines_version, unit_of, unit_version


def advance(trail: Trail, commit: Commit, changes: CommitChanges) -> Followed:
    """Return the trail after `commit`, with the step that the commit made, if any."""
    place = trail.version.place
    change = changes.by_old_path.get(place.path)
    if trail.lost:
        return _recover(trail, commit, changes, change or changes.by_new_path.get(place.path))
    if change is None or change.old is None:
        return Followed(trail)
    if place.shape is Shape.SYMBOL:
        return _advance_symbol(trail, commit, changes, change.old, change.new)
    if place.shape in PART_SHAPES:
        return _advance_part(trail, commit, change, follow_part(trail.version, change, changes.changes))
    if place.shape is Shape.FILE:
        if change.new is None:
            return _lose(trail, commit, State.GONE, "the file was deleted")
        return _advance_text(trail, commit, changes, file_version(change.new))
    if change.new and (lines := follow_range(change.old, change.new, place.start_line, place.end_line)):
        return _advance_text(trail, commit, changes, lines_version(change.new, *lines))
    if change.new and change.new.is_in_lfs:
        return _lose(trail, commit, State.UNSURE, f"{change.new.path} is kept in Git LFS")
    moved = _new_copies(trail.version, changes)
    if len(moved) == 1:
        return _advance_text(trail, commit, changes, moved[0])
    if moved:
        places = (copy.place for copy in moved)
        return _lose(trail, commit, State.UNSURE, "the lines were added in several places", places)
    return _lose(trail, commit, State.GONE, "the lines were deleted")


def step_of(pair: Pair, commit: Commit, changed: bool, destinations: Iterable[Unit] = ()) -> Step | None:
    """Return the step from the pair's old definition to its new one, or None if its lines only shifted."""
    old, new = pair.old, pair.new
    events = [Event.RENAMED] if old.name != new.name else []
    if old.file.path != new.file.path or _owner(old.place) != _owner(new.place):
        events.append(Event.MOVED)
    if changed:
        events.append(Event.CHANGED)
    elif old.text != new.text and not events:
        events.append(Event.REFORMATTED)
    places = tuple(unit.place for unit in destinations)
    return Step(commit, tuple(events), old.place, new.place, pair.evidence, places) if events else None


def _advance_symbol(
    trail: Trail, commit: Commit, changes: CommitChanges, before: SourceFile, after: SourceFile | None
) -> Followed:
    place = trail.version.place
    # An earlier release may have misread what holds the definition, or seen one where there is none.
    old = in_place(trail.version, before.units) or named_on(before, place.line, place.name)
    if old is None:
        return _advance_unread(trail, commit, changes, before, after)
    matching = changes.matching_for(old)
    pair = matching.successors.get(old)
    if after and _stopped_parsing(old, pair, after):
        return _lose(trail, commit, State.UNSURE, f"{after.path} no longer parses", [pair.new.place] if pair else [])
    if pair is None:
        if ambiguous := matching.ambiguous.get(old):
            reason = "several definitions fit" if len(ambiguous) > 1 else "one definition fits, but that may be chance"
            return _lose(trail, commit, State.UNSURE, reason, (unit.place for unit in ambiguous))
        destinations = [unit.place for unit in changes.destinations(old, None)]
        listed = ", ".join(map(str, destinations))
        reason = f"its code went to {listed}" if listed else "it was deleted, and nothing new is like it"
        return _lose(trail, commit, State.GONE, reason, destinations)
    renames = changes.renames(pair)
    destinations = changes.destinations(old, pair.new) if pair.likeness < 1 else []
    step = step_of(pair, commit, changes.changed(pair, renames), destinations)
    version = unit_version(pair.new) if step else replace(trail.version, place=pair.new.place)
    candidates = tuple(unit.place for unit in destinations) or trail.candidates
    return Followed(Trail(version, candidates=candidates, renames=(*trail.renames, *renames)), (step,) if step else ())


def _advance_unread(
    trail: Trail, commit: Commit, changes: CommitChanges, before: SourceFile, after: SourceFile | None
) -> Followed:
    """Follow a symbol that `before` does not seem to define: by its lines if its text is there, or else by a search."""
    old, place = trail.version, trail.version.place
    if after and old.source in before.text and (lines := follow_range(before, after, place.start_line, place.end_line)):
        new = lines_version(after, *lines)
        if old.source not in new.source:
            return _advance_text(trail, commit, changes, new)
        return Followed(replace(trail, version=shifted(old, after.path, lines[0] - place.start_line)))
    return _find_again(trail, commit, [after] if after else [])


def _stopped_parsing(old: Unit, pair: Pair | None, after: SourceFile) -> bool:
    """Return whether the commit left a syntax error that makes the successor of `old` uncertain."""
    if pair is None or pair.new.file is not after:
        return (pair is None or pair.likeness < 1) and may_hide(after, old.name, not old.file.is_damaged)
    if old.text == pair.new.text or after.rules.often_misparsed or not after.is_damaged:
        return False
    if old.has_methods:
        return pair.new.declaration.broken and not old.declaration.broken
    return pair.new.code.broken and not old.code.broken


def _advance_text(trail: Trail, commit: Commit, changes: CommitChanges, version: Version) -> Followed:
    """Continue the trail of a file or a range of lines at `version`."""
    old = trail.version
    events = [Event.MOVED] if old.place.path != version.place.path else []
    renames: list[Rename] = []
    if (old.source, old.blob) != (version.source, version.blob):
        codes = code_of(old), code_of(comparable(old, version))
        renames = changes.explain(substitutions(*codes) or ()) if old.place.shape is Shape.LINES else []
        same = old.blob == version.blob and same_code(*codes, renamings(renames))
        events.append(Event.REFORMATTED if same else Event.CHANGED)
    elif old.before != version.before and not same_code(code_of(old), code_of(comparable(old, version))):
        events.append(Event.CHANGED)
    steps = (Step(commit, tuple(events), old.place, version.place, "followed through the diff"),) if events else ()
    return Followed(Trail(version, renames=(*trail.renames, *renames)), steps)


def _advance_part(trail: Trail, commit: Commit, change: FilePair, outcome: Outcome) -> Followed:
    """Continue the trail of a key or a section, which may be lost already."""
    old, new = trail.version, outcome.version
    if new is None:
        if change.new:  # It may come back in its file, whatever that is called now.
            trail = replace(trail, version=replace(old, place=replace(old.place, path=change.new.path)))
        return Followed(trail) if trail.lost in (outcome.lost, State.GONE) else _lose(trail, commit, *outcome[1:])
    is_changed, is_renamed = value_of(old) != value_of(new), old.place.name != new.place.name
    happened = {
        Event.RESTORED: bool(trail.lost),
        Event.RENAMED: is_renamed,
        Event.MOVED: old.place.path != new.place.path
        or (old.place.qualified != new.place.qualified and not is_renamed),
        Event.CHANGED: is_changed,
    }
    events = tuple(event for event in happened if happened[event])
    evidence = "followed by its content" if old.place.qualified != new.place.qualified else "it has the same name"
    return Followed(Trail(new), (Step(commit, events, trail.place, new.place, evidence),) if events else ())


def _new_copies(version: Version, changes: CommitChanges) -> list[Version]:
    """Return the places where the commit added the version's lines to a file that lacked them."""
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


def _recover(trail: Trail, commit: Commit, changes: CommitChanges, change: FilePair | None) -> Followed:
    """Continue a lost trail if the commit brought its code back."""
    version = trail.version
    if version.place.shape in PART_SHAPES:
        outcome = recover_part(trail, change, changes.changes)
        return _advance_part(trail, commit, change or FilePair(None, None), outcome)
    if change and trail.lost is State.UNSURE and change.old and change.old.is_damaged:
        return _find_again(trail, commit, [change.new] if change.new else [])
    if version.place.shape is Shape.SYMBOL:
        unit = _restored(version, changes, change.new if change else None)
        restored = [unit_version(unit)] if unit else []
    elif version.place.shape is Shape.FILE:
        restored = [file_version(change.new)] if change and change.new else []
    else:
        restored = _new_copies(version, CommitChanges([change] if change else []))
    return _restore(trail, commit, found(trail, restored[0])) if len(restored) == 1 else Followed(trail)


def _restored(version: Version, changes: CommitChanges, last_file: SourceFile | None) -> Unit | None:
    """Return the definition that the commit added at the code's last place, or elsewhere with its name and code."""
    name = version.place.name

    def added(file: SourceFile) -> list[Unit]:
        named = [unit for unit in file.units if unit.name == name] if name in file.text else []
        return [unit for unit in named if not _kept_its_place(changes.matching_for(unit).predecessors.get(unit))]

    if last_file and (unit := in_place(version, added(last_file))):
        return unit
    units = [unit for _, new in changes.changes if new for unit in added(new)]
    old = unit_of(version) if units else None
    same = [unit for unit in units if old and not old.profile.is_trivial and likeness(old, unit) == 1]
    return same[0] if len(same) == 1 else None


def _kept_its_place(pair: Pair | None) -> bool:
    return pair is not None and pair.old.qualified == pair.new.qualified


def _find_again(trail: Trail, commit: Commit, files: list[SourceFile]) -> Followed:
    """Search `files` for the code, when the file before the commit cannot be read and so cannot be compared."""
    after = find(trail, files)
    if after.lost and after.lost is trail.lost:
        return Followed(trail)
    if after.lost:
        return _lose(trail, commit, after.lost, after.reason, after.candidates)
    if trail.lost and code_of(after.version).broken and not code_of(trail.version).broken:
        return Followed(trail)
    return _restore(trail, commit, after) if trail.lost else Followed(after)


def _restore(trail: Trail, commit: Commit, after: Trail) -> Followed:
    old, new = trail.version, comparable(trail.version, after.version)
    same = same_code(code_of(old), code_of(new)) and old.blob == new.blob
    events = (Event.RESTORED,) if same else (Event.RESTORED, Event.CHANGED)
    return Followed(after, (Step(commit, events, None, after.version.place, "it is back under its name"),))


def _owner(place: Place) -> str:
    return place.qualified.removesuffix(place.name)
