"""Picking a key or a section in a file, and capturing its `Version`."""

from __future__ import annotations

import re
from functools import lru_cache

from rapidfuzz import fuzz, process

from ...core import limits
from ...core.errors import Ambiguous, NotFound
from ..model import Place, Shape, Target, Version
from ..source_files import SourceFile
from .formats import reader_of
from .keys import Key, find_keys, keys_named
from .sections import Section, find_sections, is_markdown, link_definitions, sections_named

Part = Key | Section
PART_SHAPES = (Shape.KEY, Shape.SECTION)

_NEAR_NAMES = 5
# The lines of a minified file show nothing.
_LONGEST_LINE = 1_000


def shape_of_parts(path: str) -> Shape | None:
    """Return whether a file has keys or sections, going by its name."""
    return Shape.SECTION if is_markdown(path) else Shape.KEY if reader_of(path) else None


def parts_of(file: SourceFile) -> list[Part]:
    """Return the keys or sections of a file. Raise `ValueError` if it cannot be read."""
    if file.source is None:
        raise ValueError("it is binary or too large")
    if isinstance(found := _parts(file.path, file.text), str):
        raise ValueError(found)
    return found


def pick_part(file: SourceFile, target: Target) -> Part:
    """Return the part that `target` means, by its spelling or else by its line. Raise `NotFound` or `Ambiguous`."""
    try:
        parts = parts_of(file)
    except ValueError as error:
        raise NotFound(f"{file.path} has no {target.shape}s that can be read: {error}.") from None
    if not target.qualified:
        return _part_at(file, parts, target)
    if target.line:
        found = [part for part in parts if (part.qualified, part.repeat) == (target.qualified, target.repeat)]
    elif not (found := _named(parts, target.qualified)) and (nth := re.fullmatch(r"(.+)#(\d{1,9})", target.qualified)):
        found = [part for part in _named(parts, nth[1]) if part.repeat == int(nth[2]) - 1]
    if len(found) > 1:
        repeated = {part.qualified for part in found if part.repeat}
        candidates = [
            f"{place_of(file, part)}{'#1' if part.qualified in repeated and not part.repeat else ''}"
            for part in found[: limits.LISTED_CANDIDATES]
        ]
        raise Ambiguous(
            f"{target.qualified!r} could mean {len(found):,} {target.shape}s.", "Use one of these.", candidates
        )
    if not found:
        depth = target.qualified.count(".") + 1
        endings = [".".join(part.qualified.split(".")[-depth:]) for part in parts]
        near = process.extract(
            target.qualified, endings, scorer=fuzz.ratio, processor=str.lower, score_cutoff=65, limit=_NEAR_NAMES
        )
        candidates = [str(place_of(file, parts[index])) for _, _, index in near]
        raise NotFound(f"{file.path} has no {target.shape} called {target.qualified!r}.", candidates=candidates)
    return found[0]


def place_of(file: SourceFile, part: Part) -> Place:
    last = min(part.end_line, len(file.line_starts) - 1)
    shape, first = Shape.KEY if isinstance(part, Key) else Shape.SECTION, min(part.line, last)
    return Place(shape, file.path, part.name, first, first, last, qualified=part.qualified, repeat=part.repeat)


def part_version(file: SourceFile, part: Part) -> Version:
    """Return the part's version. Of the rest of the file, it keeps only the definitions of a section's links."""
    place = place_of(file, part)
    source = (file.source or b"")[file.line_starts[place.line - 1] : file.line_starts[place.end_line]].decode()
    if isinstance(part, Section):
        return Version(place, source, after=link_definitions(file.text, source))
    is_minified = max(map(len, source.split("\n"))) > _LONGEST_LINE
    return Version(place, part.value if is_minified else source, value=part.value)


def value_of(version: Version) -> str:
    """Return what counts in the version of a key or a section."""
    if version.place.shape is Shape.KEY:
        return version.value
    return next((section.value for section in find_sections(f"{version.source}\n{version.after}")), version.source)


@lru_cache(maxsize=8)
def _parts(path: str, text: str) -> list[Part] | str:
    """Return the parts of a text, or why it has none."""
    try:
        return [*find_sections(text)] if is_markdown(path) else [*find_keys(path, text)]
    except ValueError as error:
        return str(error)


def _named(parts: list[Part], spelling: str) -> list[Part]:
    if keys := [key for key in parts if isinstance(key, Key)]:
        # The modules of go.mod are keys at the top.
        return [*(keys_named(keys, spelling) or keys_named(keys, re.sub(r"^(?:require|replace)\W", "", spelling)))]
    return [*sections_named([section for section in parts if isinstance(section, Section)], spelling)]


def _part_at(file: SourceFile, parts: list[Part], target: Target) -> Part:
    """Return the innermost part that holds all of a line. An item of a list without keys stands for the list."""
    around = [
        part
        for part in parts
        if part.line <= target.line <= part.end_line
        if not (isinstance(part, Key) and (isinstance(part.step, int) or part.is_inherited))
    ]
    inside: dict[Part | None, list[Part]] = {part: [] for part in (None, *around)}
    for part in around:
        outer = part.parent
        while outer and outer not in inside:
            outer = outer.parent
        inside[outer].append(part)
    innermost = None
    # Of several keys on one line, none is meant more than another.
    while len(inside[innermost]) == 1:
        innermost = inside[innermost][0]
    if innermost is None:
        raise NotFound(f"Line {target.line} of {file.path} is in no {target.shape}.")
    return innermost
