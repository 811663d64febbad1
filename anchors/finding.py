"""Finding code when there is no history to tell a successor from a look-alike, so that only its name is evidence."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from .candidates import likeness, parameter_types
from .code import NAME
from .lines import find_range, is_distinctive, text_similarity
from .model import Place, Shape, State, Trail, Version
from .parts.following import Outcome, find_part
from .parts.versions import PART_SHAPES
from .source_files import SourceFile, Unit
from .versions import file_version, lines_version, unit_of, unit_version

_SAME_CODE = 0.7
_SEARCH_WORDS = 3


def search_words(version: Version) -> list[list[str]]:
    """Return lists of words. A file is worth reading only if it holds every word of one list."""
    longest = sorted(set(NAME.findall(version.source)) - {version.place.name}, key=lambda word: (-len(word), word))
    own = [[version.place.name]] if version.place.shape is Shape.SYMBOL else []
    return own + ([longest[:_SEARCH_WORDS]] if longest else [])


def find(trail: Trail, files: Sequence[SourceFile]) -> Trail:
    """Look for the trail's code in `files`: the one at its last path, if that exists, and any others to search."""
    version = trail.version
    if version.place.shape in PART_SHAPES:
        return continued(trail, find_part(version, files))
    last_file = [file for file in files if file.path == version.place.path]
    if version.place.shape is Shape.SYMBOL:
        if unit := in_place(version, (unit for file in last_file for unit in file.units)):
            return found(trail, unit_version(unit))
        if last_file and (same := _read_differently(version, last_file[0])):
            return found(trail, same)
        if last_file and may_hide(last_file[0], version.place.name):
            return lost(trail, State.UNSURE, f"{version.place.path} does not parse")
        certain, possible = _symbols_elsewhere(version, files)
        if len(certain) == 1:
            return found(trail, unit_version(certain[0]))
        places = [unit.place for unit in certain or possible]
    else:
        versions = _text_versions(version, last_file) or _text_versions(version, files)
        if len(versions) == 1:
            return found(trail, versions[0])
        if last_file and last_file[0].is_in_lfs:
            return lost(trail, State.UNSURE, f"{version.place.path} is kept in Git LFS")
        places = [version.place for version in versions]
    if places:
        return lost(trail, State.UNSURE, "code like it is here, and no history says whether it is the same", places)
    return lost(trail, State.GONE, "it is not in this commit")


def in_place(version: Version, units: Iterable[Unit]) -> Unit | None:
    """Return the one of `units` that has the version's name. Another overload does not stand in for it."""
    namesakes = [unit for unit in units if unit.name == version.place.name or unit.qualified == version.place.qualified]
    if reread := next((unit for unit in namesakes if _had_lost_its_class(version, unit)), None):
        return reread
    named = [unit for unit in namesakes if unit.qualified == version.place.qualified]
    if same := [unit for unit in named if unit.text == version.source.encode()]:
        return min(same, key=lambda unit: abs(unit.repeat - version.place.repeat))
    old = unit_of(version) if named else None
    if old is None:
        return next((unit for unit in named if unit.repeat == version.place.repeat), None)
    scored = [
        (parameter_types(old) == parameter_types(unit), likeness(old, unit), unit)
        for unit in named
        if unit.family == old.family
    ]
    if not scored:
        return None
    same_parameters, score, unit = max(scored, key=lambda entry: entry[:2])
    overloads = unit.file.rules.overloads
    return unit if same_parameters or score >= _SAME_CODE or not overloads else None


def named_on(file: SourceFile, line: int, name: str) -> Unit | None:
    """Return the definition of a name on a line, whatever its kind and whatever holds it."""
    return next((unit for unit in file.units if unit.name == name and unit.place.line == line), None)


def shifted(version: Version, path: str, lines: int) -> Version:
    """Return the same code in `path`, some lines further down."""
    at = version.place
    line, start, end = (number + lines for number in (at.line, at.start_line, at.end_line))
    return replace(version, place=replace(at, path=path, line=line, start_line=start, end_line=end))


def _had_lost_its_class(version: Version, unit: Unit) -> bool:
    """Return whether `unit` is the version itself, stored by a release that misparsed a class around it."""
    if unit.place.line != version.place.line or unit.text != version.source.encode():
        return False
    return set(NAME.findall(version.place.qualified)) < set(NAME.findall(unit.qualified))


def may_hide(file: SourceFile, name: str, parsed_before: bool = False) -> bool:
    """Return whether a definition called `name` may be missing only because the file cannot be parsed."""
    facts = file.facts
    return bool(facts.skipped) or (
        bool(facts.error_lines)
        and name in NAME.findall(file.text)
        and all(unit.name != name for unit in file.units)
        and (parsed_before or not file.rules.often_misparsed)
    )


def found(trail: Trail, version: Version) -> Trail:
    """Return `trail` continued at `version`."""
    return Trail(version, renames=trail.renames)


def continued(trail: Trail, outcome: Outcome) -> Trail:
    """Return the trail of a key or a section, found or lost as `outcome` says."""
    return found(trail, outcome.version) if outcome.version else lost(trail, *outcome[1:])


def lost(trail: Trail, state: State, reason: str, candidates: Iterable[Place] = ()) -> Trail:
    """Return `trail` marked as gone or unsure."""
    return replace(trail, lost=state, reason=reason, candidates=tuple(candidates))


def _read_differently(version: Version, file: SourceFile) -> Version | None:
    """Return the unchanged text of a symbol that an earlier release misread, and that is now another or none."""
    if file.facts.skipped or file.text.count(version.source) != 1:
        return None
    place, today = version.place, unit_of(version)
    name_start = len(file.text[: file.text.index(version.source)].encode()) + version.name_offset
    line = bisect_right(file.line_starts, name_start)
    unit = named_on(file, line, place.name)
    if today is None:
        return unit_version(unit) if unit else shifted(version, file.path, line - place.line)
    return unit_version(unit) if unit and unit.qualified in (place.qualified, today.qualified) else None


def _symbols_elsewhere(version: Version, files: Sequence[SourceFile]) -> tuple[list[Unit], list[Unit]]:
    """Return the certain and the possible successors of a symbol that is not at its last place.

    A certain one has its qualified name and much of its code. A possible one has only its name, or only its code.
    """
    old = unit_of(version)
    if old is None:
        return [], []
    units = [unit for file in files for unit in file.units if unit.family == old.family]
    units = [unit for unit in units if (unit.file.path, unit.qualified) != (version.place.path, old.qualified)]
    named = [unit for unit in units if unit.name == old.name and likeness(old, unit) >= _SAME_CODE]
    certain = [unit for unit in named if unit.qualified == version.place.qualified and not old.profile.is_trivial]
    certain = [unit for unit in certain if likeness(old, unit) == 1] or certain
    if named or old.profile.is_trivial:
        return certain, [] if old.profile.is_trivial else named
    return [], [unit for unit in units if len(unit.span) < 3 * len(old.span) and likeness(old, unit) == 1]


def _text_versions(version: Version, files: Sequence[SourceFile]) -> list[Version]:
    """Return every occurrence in `files` of an anchored file or range of lines."""
    path = version.place.path
    if version.place.shape is Shape.FILE:
        return [
            file_version(file)
            for file in files
            if file.path == path or (version.source and text_similarity(version.source, file.text) > 0.9)
        ]
    return [
        lines_version(file, *lines)
        for file in files
        if file.path == path or is_distinctive(version.source.split())
        for lines in find_range(version.source, file)
    ]
