"""Following a key or a section from one version of its file to the next, or into another file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ..lines import is_distinctive, text_similarity
from ..matching import FilePair
from ..model import Place, State, Trail, Version
from ..source_files import SourceFile
from .keys import Key
from .sections import Section
from .versions import Part, part_version, parts_of, place_of, shape_of_parts, value_of

_ALIKE = 0.5
_MOST_COMPARED = 200
# Many keys have these values by chance.
_COMMON_VALUE = re.compile(r'\t"?(?:true|false|null|yes|no|on|off|[01]|\{}|\[]|\*|latest|)"?\n', re.IGNORECASE)
# Two dependencies with one version are still two.
_VERSION = re.compile(r'\t"(?:[\^~<>=v ]+\d|\d+\.\d+\.\d+(?!\.\d)|workspace:).*\n')
_IDENTIFYING = ("id", "name", "metadata.name", "kind", "key", "repo", "path", "uses")


class Outcome(NamedTuple):
    """Where a part is now, or else why it is lost."""

    version: Version | None
    lost: State = State.GONE
    reason: str = ""
    candidates: tuple[Place, ...] = ()


def follow_part(version: Version, change: FilePair, changes: Sequence[FilePair]) -> Outcome:
    """Return what a commit did to a part. `change` is that of its file, and `changes` are all of the commit's."""
    place = version.place
    old = next((part for part in _readable(change.old) if _is_at(part, place)), None)
    if old is None:
        return find_part(version, [change.new] if change.new else [])
    fits: list[Part] = []
    if change.new:
        try:
            parts = parts_of(change.new)
        except ValueError as error:
            return Outcome(None, State.UNSURE, f"{change.new.path} no longer parses: {error}")
        if parts and (successor := _successor(old, _readable(change.old), parts)):
            return Outcome(part_version(change.new, successor))
        fits = _in_place_of(old, parts)
    moved = [
        (new, part)
        for before, new in changes
        if new and (new is change.new or old.name in new.text)
        for part in _arrived(old, before, new)
    ]
    moved = [(file, part) for file, part in moved if part.qualified == old.qualified] or moved
    if len(moved) == 1 and _is_telling(old, moved[0][1]):
        return Outcome(part_version(*moved[0]))
    places = [place_of(*found) for found in moved] + [place_of(change.new, part) for part in fits if change.new]
    if places:
        return Outcome(None, State.UNSURE, f"the {place.shape} is gone, and another may be the same", tuple(places))
    return Outcome(None, reason=f"the {place.shape if change.new else 'file'} was deleted")


def find_part(version: Version, files: Sequence[SourceFile]) -> Outcome:
    """Look for a part by its name in its last file, and by its name and its value in the other `files`."""
    place, value = version.place, value_of(version)
    for file in files:
        if file.path == place.path:
            try:
                named = [part for part in parts_of(file) if part.qualified == place.qualified]
            except ValueError as error:
                return Outcome(None, State.UNSURE, f"{file.path} does not parse: {error}")
            if named:
                best = max(named, key=lambda part: (part.value == value, part.repeat == place.repeat))
                return Outcome(part_version(file, best))
    found = [
        (file, part)
        for file in files
        for part in _readable(file)
        if part.name == place.name and part.value == value and is_distinctive(value.split())
    ]
    if found:
        reason = f"a {place.shape} like it is here, and no history says whether it is the same"
        return Outcome(None, State.UNSURE, reason, tuple(place_of(*each) for each in found))
    return Outcome(None, reason="it is not in this commit")


def recover_part(trail: Trail, change: FilePair | None, changes: Sequence[FilePair]) -> Outcome:
    """Return a lost part if a commit repaired its file, added it there again, or added it unchanged to another."""
    version = trail.version
    place, value = version.place, value_of(version)
    if change and not _readable(change.old):
        there = replace(version, place=replace(place, path=change.new.path)) if change.new else version
        return find_part(there, [change.new] if change.new else [])
    found = []
    for pair in changes:
        if pair.new and place.name in pair.new.text:
            before, after = ([part for part in _readable(file) if part.qualified == place.qualified] for file in pair)
            known = {part.value for part in before}
            added = [part for part in after if part.value not in known]
            if pair == change and len(after) > len(before):
                return Outcome(part_version(pair.new, max(added or after, key=lambda part: part.value == value)))
            same = (part for part in added if part.value == value and (pair == change or is_distinctive(value.split())))
            found += [part_version(pair.new, part) for part in same]
    return Outcome(found[0] if len(found) == 1 else None, trail.lost or State.GONE)


def _readable(file: SourceFile | None) -> list[Part]:
    with suppress(ValueError):
        if file and shape_of_parts(file.path):
            return parts_of(file)
    return []


def _is_at(part: Part, place: Place) -> bool:
    return (part.qualified, part.repeat) == (place.qualified, place.repeat)


def _successor(old: Part, before: list[Part], after: list[Part]) -> Part | None:
    if isinstance(old, Key):
        return _next_key(old, _root(after[0])) if isinstance(after[0], Key) else None
    earlier, later = ([part for part in parts if isinstance(part, Section)] for parts in (before, after))
    return _next_section(old, earlier, later)


def _root(key: Key) -> Key:
    return _root(key.parent) if key.parent else key


def _next_key(old: Key, root: Key) -> Key | None:
    """Return the key that `old` became under the successor of its parent."""
    if old.parent is None:
        return root
    parent = _next_key(old.parent, root)
    if parent is None:
        return None
    before, after = old.parent.members, parent.members
    if isinstance(old.step, int):
        return _next_item(old, before, [item for item in after if isinstance(item.step, int)])
    if same := [key for key in after if key.step == old.step]:
        return same[0]
    kept = {key.step for key in before} & {key.step for key in after}
    removed, added = ([key for key in keys if key.step not in kept] for keys in (before, after))
    if old.members:
        return _closest(old, removed, added)
    removed, added = ([key for key in keys if key.value == old.value] for keys in (removed, added))
    if len(removed) != 1 or len(added) != 1 or _VERSION.fullmatch(old.value):
        return None
    shares_a_word = not _words(old.name).isdisjoint(_words(added[0].name))
    is_in_place = _neighbour(old, kept) == _neighbour(added[0], kept)
    if _COMMON_VALUE.fullmatch(old.value):
        return added[0] if shares_a_word and is_in_place else None
    return added[0] if shares_a_word or is_in_place or is_distinctive([old.value]) else None


def _next_item(old: Key, before: list[Key], after: list[Key]) -> Key | None:
    """Return the item of a list, or the document of a file, that `old` became. Its index says little."""
    if len(before) == len(after) == 1 and old.parent and not old.parent.parent:
        return after[0]
    twins, same = ([item for item in items if item.value == old.value] for items in (before, after))
    if same and (len(same) >= len(twins) or len(before) != len(after)):
        return same[min(twins.index(old), len(same) - 1)]
    kept = {item.value for item in before if item.value != old.value} & {item.value for item in after}
    removed, added = ([item for item in items if item.value not in kept] for items in (before, after))
    identity = _identity(old)
    earlier, later = ([item for item in items if _identity(item) == identity] for items in (removed, added))
    if identity and len(earlier) == len(later) == 1:
        return later[0]
    if closest := _closest(old, removed, added):
        return closest
    is_in_place = [item.step for item in earlier] == [item.step for item in later]
    return later[earlier.index(old)] if is_in_place or (identity and len(earlier) == len(later)) else None


def _identity(item: Key) -> list[str]:
    """Return the values that usually say which item this is, without a version as in `checkout@v4`."""
    return [re.sub(r"(?<=\w)@.*", "", item.leaves[name]) for name in _IDENTIFYING if name in item.leaves]


def _closest(old: Key, removed: list[Key], added: list[Key]) -> Key | None:
    """Return the one added table that is most like `old`, unless it is as much like another removed one."""

    def likeness(left: Key, right: Key) -> float:
        return len(left.leaves.items() & right.leaves.items()) / max(len(left.leaves), len(right.leaves))

    best = max(added, key=lambda key: likeness(old, key), default=None)
    if best is None or (score := likeness(old, best)) < _ALIKE:
        return None
    rivals = [likeness(old, key) for key in added] + [likeness(key, best) for key in removed]
    return best if sum(rival >= score for rival in rivals) == 2 else None


def _neighbour(key: Key, kept: set[str | int]) -> str | int | None:
    """Return the name of the nearest earlier key of its table that both versions have."""
    members = key.parent.members if key.parent else [key]
    return next((other.step for other in reversed(members[: members.index(key)]) if other.step in kept), None)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}


def _next_section(old: Section, before: list[Section], after: list[Section]) -> Section | None:
    """Return the section that `old` became: by its heading, or among new headings by its content."""
    twins, named = ([section for section in sections if section.name == old.name] for sections in (before, after))
    if len(twins) == len(named) == 1:
        return named[0]
    if [_headings(section) for section in twins] == [_headings(section) for section in named]:
        return named[twins.index(old)]
    below = [section for section in named if _headings(section) == _headings(old)]
    if len(below) == 1 == sum(_headings(section) == _headings(old) for section in twins):
        return below[0]
    known, others = {section.name for section in before}, {twin.value for twin in twins} - {old.value}
    others_places = {_headings(twin) for twin in twins} - {_headings(old)}
    added = [section for section in after if section.name not in known]
    added += [section for section in named if section.value not in others and _headings(section) not in others_places]
    same = [section for section in added if section.value == old.value]
    # A new parent has nearly all the content of its only child.
    scores = {
        section: (text_similarity(old.value, section.value), section.name == old.name, section.level == old.level)
        for section in (same or added)[:_MOST_COMPARED]
    }
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or not old.value or scores[best][0] <= _ALIKE or [*scores.values()].count(scores[best]) > 1:
        return None
    remaining = {section.name for section in after}
    rivals = [section for section in before if section.name not in remaining][:_MOST_COMPARED]
    return None if any(text_similarity(rival.value, best.value) > scores[best][0] for rival in rivals) else best


def _headings(section: Section) -> tuple[str, ...]:
    return (*_headings(section.parent), section.name) if section.parent else (section.name,)


def _in_place_of(old: Part, parts: list[Part]) -> list[Part]:
    """Return the new keys that stand on the line of a removed one and have its value, which may be chance."""
    if not isinstance(old, Key) or old.parent is None or _VERSION.fullmatch(old.value):
        return []
    known = {key.qualified for key in old.parent.members}
    return [
        part
        for part in parts
        if part.line == old.line and part.qualified not in known and part.value == old.value
        if part.parent and part.parent.qualified == old.parent.qualified and not part.qualified.endswith("]")
    ]


def _arrived(old: Part, before: SourceFile | None, after: SourceFile) -> Iterator[Part]:
    """Yield the parts that a file gained with the name of `old`, and its value or most of its text."""

    def is_alike(part: Part) -> bool:
        if part.name != old.name or type(part) is not type(old):
            return False
        return part.value == old.value or (isinstance(old, Section) and text_similarity(old.value, part.value) > 0.7)

    earlier = [part for part in _readable(before) if is_alike(part) and part is not old]
    later = [part for part in _readable(after) if is_alike(part)]
    known = Counter(part.qualified for part in earlier)
    for part in later if len(later) > len(earlier) else ():
        known[part.qualified] -= 1
        if known[part.qualified] < 0:
            yield part


def _is_telling(old: Part, new: Part) -> bool:
    """Return whether two parts with one name and one value are too alike for chance."""
    is_nested = f".{new.qualified}".endswith(f".{old.qualified}") or old.qualified.endswith(f".{new.qualified}")
    return is_nested or not _COMMON_VALUE.fullmatch(old.value)
