"""Following a definition or a key that has left its place to today, through the commits that moved or removed it."""

from __future__ import annotations

import re
from typing import NamedTuple

from ....anchors.commits import CommitChanges
from ....anchors.matching import REDIRECTED, FilePair, Pair
from ....anchors.model import Place, Shape
from ....anchors.parts.following import follow_part
from ....anchors.parts.formats import reader_of
from ....anchors.parts.versions import part_version, parts_of
from ....core.caching import LruCache
from ....indexer.languages import language_of
from ..codebase import Codebase
from ..history import Revision
from ..referents import Referent, is_aside
from .past import Past
from .survivors import words_of

_COMMITS_KEPT = 4
_FILES_COMPARED = 300
# The likeness at which a new name is taken for a rename: by itself, and with another sign of that.
_ALIKE = 0.8
_ALIKE_WITH_SIGN = 0.5
_PARTICULAR = re.compile(rb"""\b(?:\d\d|[2-9]|\d\.\d)|["'][^"']{3}""")


class Fate(NamedTuple):
    """What became of a definition or a key."""

    losses: list[tuple[Place, Revision]]
    """Each place that it has had, with the change that took it from there. The oldest is first."""
    commit: str
    """The last commit that removed it, or else that changed its name, or else that moved it."""
    place: Place | None
    """Where it is today."""


class Successors:
    """The fates of referents, each worked out once."""

    def __init__(self, codebase: Codebase, past: Past) -> None:
        self._codebase, self._past = codebase, past
        self._changes: LruCache[tuple[str, object], CommitChanges] = LruCache(_COMMITS_KEPT, size=lambda _: 1)
        self._losses: dict[tuple[str, str], Revision | None] = {}
        self._steps: dict[tuple[str, str], Place | None] = {}

    def loss(self, place: Place) -> Revision | None:
        """Return the change that took a referent from its place. None if it is there, or no commit accounts for it."""
        if (key := (place.path, place.qualified)) not in self._losses:
            history, today = self._codebase.history, self._codebase.files.get(place.path, "")
            is_there = self._is_in(place, today)
            self._losses[key] = None if is_there else history.loss(place.path, lambda blob: self._is_in(place, blob))
        return self._losses[key]

    def fate(self, referent: Referent) -> Fate | None:
        """Return what became of a referent, or None if it has no `loss`, or its trail goes round in a circle."""
        place, commit, losses = referent.place, "", list[tuple[Place, Revision]]()
        while (loss := self.loss(place)) and (not losses or loss.age < losses[-1][1].age):
            losses.append((place, loss))
            if (key := (place.path, place.qualified)) not in self._steps:
                self._steps[key] = self._step(place, loss)
            if (successor := self._steps[key]) is None:
                return Fate(losses, loss.commit, None)
            if successor.qualified != place.qualified or place.qualified == referent.place.qualified:
                commit = loss.commit
            place = successor
        return Fate(losses, commit, place) if losses and not loss else None

    def _is_in(self, place: Place, blob: str) -> bool:
        found = self._past.named(place.name.rpartition(".")[2], (place.path, blob))
        return any(other.place.qualified == place.qualified for other in found)

    def _step(self, place: Place, loss: Revision) -> Place | None:
        """Return the successor that the commit of a loss gave a definition or a key, if that is beyond doubt."""
        language = language_of(place.path)
        changes = self._changes.get((loss.commit, language and language.package), lambda _: self._read(loss))
        if place.path not in changes.by_old_path:
            changes = self._read(loss)
        change = changes.by_old_path.get(place.path)
        if not (change and change.old):
            return None
        if place.shape is Shape.KEY:
            key = next((part for part in parts_of(change.old) if part.qualified == place.qualified), None)
            version = key and follow_part(part_version(change.old, key), change, changes.changes).version
            return version.place if version else None
        pairs = map(changes.successor_of, change.old.by_qualified.get(place.qualified, [])[:2])
        return next((pair.new.place for pair in pairs if pair and _is_same(pair)), None)

    def _read(self, loss: Revision) -> CommitChanges:
        """Return the commit's changes to the files most like that of a loss, minified ones aside."""
        codebase, language = self._codebase, language_of(loss.path)

        def is_akin(path: str) -> bool:
            other = language_of(path)
            is_alike = other and other.package == language.package if language else reader_of(path)
            return bool(is_alike) and codebase.is_code(path)

        def distance(paths: tuple[str, ...]) -> tuple[bool, int]:
            shared = set(loss.path.split("/")).intersection(f"{paths[0]}/{paths[1]}".split("/"))
            return paths[0] != loss.path, -len(shared)

        changes = [change for change in codebase.hop(loss.commit).changes if is_akin(change[0] or change[2])]
        changes = sorted(changes, key=lambda change: distance(change[::2]))[:_FILES_COMPARED]
        words = codebase.words(blob for change in changes for _, blob in change.sides)
        changes = sorted(change for change in changes if any(words[blob] for _, blob in change.sides))
        read = codebase.sources.read(side for change in changes for side in change.sides)
        return CommitChanges([FilePair(read.get(change[:2]), read.get(change[2:])) for change in changes])


def _is_same(pair: Pair) -> bool:
    """Return whether a pair is sure enough to put the new name into a document, which asks more than a note does."""
    old, new = pair.old, pair.new
    if new.is_local or (is_aside(new.file.path) and not is_aside(old.file.path)):
        return False
    if old.name == new.name:
        return True
    has_sign = REDIRECTED in pair.evidence or not set(words_of(old.name)).isdisjoint(words_of(new.name))
    if old.family[0] == "value" or (not old.members and old.profile.is_trivial):
        # Anything may be `true`, or a field of the same type.
        body = old.text[old.definition.body_start - old.span.start :]
        is_particular = pair.likeness == 1 and (old.family[0] != "value" or bool(_PARTICULAR.search(body)))
        return is_particular or (has_sign and pair.likeness >= _ALIKE)
    has_sign = has_sign and len(old.definition.parameters) == len(new.definition.parameters)
    return pair.likeness >= (_ALIKE_WITH_SIGN if has_sign else _ALIKE)
