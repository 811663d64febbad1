"""Finding the symbols that a document names and that have since been removed or renamed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ...anchors.documents.model import Drift, DriftKind, MentionKind
from ...anchors.model import Place, Target, Trail
from ...anchors.versions import capture
from ...indexer.languages import language_of
from ..staleness.following_tasks import follow
from .codebase import Codebase, File, Occurrence


def check_names(codebase: Codebase, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
    named = [found for found in occurrences if found.mention.kind is MentionKind.NAME]
    today = codebase.holders({_own_name(found) for found in named})
    defined = {name for name, files in today.items() if _defining(codebase, files, name)}
    suspects = [
        (found, codebase.origin(found.path, _own_name(found)).commit)
        for found in named
        if _own_name(found) not in defined
    ]
    asked: dict[str, set[str]] = {}
    for found, commit in suspects:
        asked.setdefault(commit, set()).add(_own_name(found))
    then = codebase.holders_at(asked)
    fates: dict[tuple[str, str], tuple[str, Place | None] | None] = {}
    for found, commit in suspects:
        name = _own_name(found)
        if today[name] or not (places := _defining(codebase, then[commit, name], name)):
            continue
        if (key := (places[0].path, places[0].qualified)) not in fates:
            fates[key] = _fate(codebase, places[0])
        if fate := fates[key]:
            commit, successor = fate
            if successor is None:
                yield found.drift(DriftKind.GONE, commit, f"it was removed from {places[0].path}")
            elif successor.name != name:
                now = found.mention.written.removesuffix(name) + successor.name
                yield found.drift(DriftKind.RENAMED, commit, f"it is now {now}", now)


def _own_name(found: Occurrence) -> str:
    return found.mention.target.rpartition(".")[2]


def _defining(codebase: Codebase, files: Sequence[File], name: str) -> list[Place]:
    definitions = codebase.definitions(file for file in files if language_of(file[0]))
    return [place for places in definitions.values() for place in places if place.name == name]


def _fate(codebase: Codebase, place: Place) -> tuple[str, Place | None] | None:
    """Return the last commit that removed or renamed a definition, and what it is today. None if that is not known."""
    commit, age = "", len(codebase.history.ages)
    while not _defined_in(codebase, codebase.files.get(place.path, ""), place):
        loss = codebase.history.loss(place.path, lambda blob, lost=place: bool(_defined_in(codebase, blob, lost)))
        if loss is None or loss.age >= age:
            return None
        hop = codebase.hop(loss.commit)
        words = codebase.words(blob for change in hop.changes for _, blob in change.sides)
        holding = [c for c in hop.changes if place.path == c.old_path or all(words[blob] for _, blob in c.sides)]
        hop = replace(hop, changes=tuple(holding))
        last = _defined_in(codebase, loss.before[0], place)[0]
        version = capture(codebase.source(place.path, loss.before[0]), Target.of(last))
        successor = follow(codebase.sources, [hop], [Trail(version)])[0].trail.place
        if successor is None:
            return loss.commit, None
        commit = loss.commit if successor.name != place.name else commit
        place, age = successor, loss.age
    return commit, place


def _defined_in(codebase: Codebase, blob: str, place: Place) -> list[Place]:
    if not blob or place.name not in codebase.text(blob):
        return []
    return [
        found
        for found in codebase.definitions([(place.path, blob)])[place.path, blob]
        if found.qualified == place.qualified
    ]
