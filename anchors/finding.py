"""Finds code with no history to go by. Nothing tells a successor from a look-alike then, so only its name vouches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from .code import NAME
from .documents import Document, Unit
from .likeness import alike, parameter_types
from .lines import find_range, is_distinctive, text_similarity
from .model import Place, Shape, State, Trail, Version
from .versions import file_version, lines_version, unit_of, unit_version

_SAME_CODE = 0.7
_SEARCH_WORDS = 3


def search_words(version: Version) -> list[list[str]]:
    """Lists of words, of which a file must hold all of one to be worth reading."""
    longest = sorted(set(NAME.findall(version.source)) - {version.place.name}, key=lambda word: (-len(word), word))
    own = [[version.place.name]] if version.place.shape is Shape.SYMBOL else []
    return own + ([longest[:_SEARCH_WORDS]] if longest else [])


def find(trail: Trail, documents: Sequence[Document]) -> Trail:
    """`documents` holds the file at the code's last path, if there is one, and any others to search."""
    version = trail.version
    home = [document for document in documents if document.path == version.place.path]
    if version.place.shape is Shape.SYMBOL:
        if unit := in_place(version, (unit for document in home for unit in document.units)):
            return found(trail, unit_version(unit))
        if home and hides(home[0], version.place.name):
            return lost(trail, State.UNSURE, f"{version.place.path} does not parse")
        sure, possible = _symbols_elsewhere(version, documents)
        if len(sure) == 1:
            return found(trail, unit_version(sure[0]))
        places = [unit.place for unit in sure or possible]
    else:
        versions = _texts(version, home) or _texts(version, documents)
        if len(versions) == 1:
            return found(trail, versions[0])
        places = [version.place for version in versions]
    if places:
        return lost(trail, State.UNSURE, "code like it is here, and no history says whether it is the same", places)
    return lost(trail, State.GONE, "it is not in this commit")


def in_place(version: Version, units: Iterable[Unit]) -> Unit | None:
    """The one of `units` that has the version's name. Another overload does not stand in for it."""
    named = [unit for unit in units if unit.qualified == version.place.qualified]
    if same := [unit for unit in named if unit.text == version.source.encode()]:
        return min(same, key=lambda unit: abs(unit.repeat - version.place.repeat))
    old = unit_of(version) if named else None
    if old is None:
        return next((unit for unit in named if unit.repeat == version.place.repeat), None)
    scored = [
        (parameter_types(old) == parameter_types(unit), alike(old, unit), unit)
        for unit in named
        if unit.family == old.family
    ]
    if not scored:
        return None
    same_parameters, score, unit = max(scored, key=lambda entry: entry[:2])
    overloads = unit.document.rules.overloads
    return unit if same_parameters or score >= _SAME_CODE or not overloads else None


def hides(document: Document, name: str, parsed_before: bool = False) -> bool:
    """Whether a definition may be missing only because the file cannot be read."""
    facts = document.facts
    return bool(facts.skipped) or (
        bool(facts.error_lines)
        and name in NAME.findall(document.text)
        and all(unit.name != name for unit in document.units)
        and (parsed_before or not document.rules.often_misparsed)
    )


def found(trail: Trail, version: Version) -> Trail:
    return Trail(version, renames=trail.renames)


def lost(trail: Trail, state: State, reason: str, candidates: Iterable[Place] = ()) -> Trail:
    return replace(trail, lost=state, reason=reason, candidates=tuple(candidates))


def _symbols_elsewhere(version: Version, documents: Sequence[Document]) -> tuple[list[Unit], list[Unit]]:
    """Those with its name and much of its code, and those with its code under another name."""
    old = unit_of(version)
    if old is None:
        return [], []
    units = [unit for document in documents for unit in document.units if unit.family == old.family]
    units = [unit for unit in units if (unit.document.path, unit.qualified) != (version.place.path, old.qualified)]
    named = [unit for unit in units if unit.name == old.name and alike(old, unit) >= _SAME_CODE]
    sure = [unit for unit in named if unit.qualified == version.place.qualified and not old.profile.is_trivial]
    sure = [unit for unit in sure if alike(old, unit) == 1] or sure
    if named or old.profile.is_trivial:
        return sure, [] if old.profile.is_trivial else named
    return [], [unit for unit in units if len(unit.span) < 3 * len(old.span) and alike(old, unit) == 1]


def _texts(version: Version, documents: Sequence[Document]) -> list[Version]:
    path = version.place.path
    if version.place.shape is Shape.FILE:
        return [
            file_version(document)
            for document in documents
            if document.path == path or (version.source and text_similarity(version.source, document.text) > 0.9)
        ]
    return [
        lines_version(document, *lines)
        for document in documents
        if document.path == path or is_distinctive(version.source.split())
        for lines in find_range(version.source, document)
    ]
