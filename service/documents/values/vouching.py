"""The commit at which a passage vouched for the code, and today's definitions as they were there."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from ....anchors.documents.model import Passage
from ....anchors.documents.values.claims import claims_in, placed_mentions
from ....anchors.model import Place
from ..codebase import Codebase, hashes_of, words_of
from ..history import Revision
from ..referents import Referent, can_define, is_compound, named_in

_ITEM_NUMBER = re.compile(r"[\s>]*\d+[.)]\s")
_MOST_MOVES = 8
_LONGEST_MENTION = 16


class Vouch(NamedTuple):
    commit: str
    former: frozenset[tuple[str, str]]
    """Each name that the passage has swapped in since, with the one that it had there."""


def vouch_of(codebase: Codebase, path: str, passage: Passage) -> Vouch:
    """Return the commit that last edited a passage's words. Swapping the text of its mentions is no such edit."""
    prose, names = _pieces(passage)
    spelled, newer = names, codebase.wording(codebase.files[path])

    def holds(blob: str) -> bool:
        nonlocal spelled, newer
        text = codebase.wording(blob)
        if b"".join(_joined(prose, spelled)) not in text:
            found = _pattern(prose, spelled).finditer(text) if all(piece in text for piece in prose) else ()
            if not (swapped := next((match for match in found if match[0] not in newer), None)):
                return False
            spelled = list(swapped.groups())
        newer = text
        return True

    commit = codebase.history.origin(path, codebase.files[path], holds).commit
    today, earlier = ([run.decode().split()[::-1] for run in runs] for runs in (names, spelled))
    pairs = (pair for runs in zip(today, earlier, strict=True) for pair in zip(*runs, strict=False))
    return Vouch(commit, frozenset((now, then) for now, then in pairs if now != then))


class VouchedCode:
    """The code that a passage vouched for."""

    def __init__(self, codebase: Codebase, vouch: Vouch, files: Mapping[str, str]) -> None:
        self._codebase, self._files, self._former = codebase, files, dict(vouch.former)
        self._age = codebase.history.ages.get(vouch.commit, 0)
        self.earlier = cache(self._earlier)

    def _earlier(self, today: Referent) -> Referent | None:
        """Return a definition or a key as it was, through moves, and through the renames that the passage followed."""
        place, age = today.place, -1
        if self._files.get(place.path) == today.blob:
            return today
        for _ in range(_MOST_MOVES):
            if found := self.within(place, self.blob(place.path)):
                return found
            revisions = [
                found for found in self._codebase.history.by_path.get(place.path, ()) if age < found.age < self._age
            ]
            lacked = bisect_left(revisions, True, key=lambda found: not self.within(place, "".join(found.before[:1])))
            if lacked == len(revisions) or not (source := self._source(place, revisions[lacked])):
                break
            place, age = source, revisions[lacked].age
        return None

    def blob(self, path: str) -> str:
        return self._files.get(path, "")

    def former_name(self, name: str) -> str:
        return self._former.get(name, name)

    def within(self, place: Place, blob: str) -> Referent | None:
        """Return the definition in another version of its file."""
        renamed = re.sub(r"\w+", lambda word: self.former_name(word[0]), place.qualified)
        for name, qualified in dict.fromkeys([(place.name, place.qualified), (self.former_name(place.name), renamed)]):
            if blob and name in self._codebase.text(blob):
                named = named_in(self._codebase, name, [(place.path, blob)])
                if same := [found for found in named if found.place.qualified == qualified]:
                    return same[min(place.repeat, len(same) - 1)]
        return None

    def _source(self, place: Place, revision: Revision) -> Place | None:
        """Return the one definition of the name that a commit took away from anywhere, as it brought this one."""
        codebase, names = self._codebase, {place.name, self.former_name(place.name)}
        others = [other for other in codebase.history.by_commit[revision.commit] if any(other.before[:1])]
        moved = [other for other in others if other.before[0] == revision.after and not other.after]
        others = moved or [other for other in others if can_define(other.path)]
        words = codebase.words(other.before[0] for other in others)
        taken = [
            found.place
            for name in sorted(names)
            for other in others
            if hashes_of(name).issubset(words[other.before[0]])
            for found in named_in(codebase, name, [(other.path, other.before[0])])
            if found.place.shape is place.shape and not self._has(found.place, other.after)
        ]
        taken = [found for found in taken if found.qualified == place.qualified] or taken
        return taken[0] if len({(found.path, found.qualified) for found in taken}) == 1 else None

    def _has(self, place: Place, blob: str) -> bool:
        named = named_in(self._codebase, place.name, [(place.path, blob)]) if blob else []
        return any(found.place.qualified == place.qualified for found in named)


def _pieces(passage: Passage) -> tuple[list[bytes], list[bytes]]:
    """Split a passage's words into those between its mentions, and those of each run of mentions."""
    # A value in backticks is a mention too, but editing it changes what is said.
    stated = [said for claim in claims_in(passage).values() for said in claim.values]
    values = {said.value.text for said in stated if said.is_firm or not is_compound(said.value.text)}
    number = _ITEM_NUMBER.match(passage.text)
    prose, names, position = [b" "], list[bytes](), number.end() if number else 0
    for start, mention in placed_mentions(passage):
        name = _spaced(mention.written)
        if start >= position and name and mention.written not in values:
            prose[-1] += _spaced(passage.text[position:start])
            if prose[-1]:
                names.append(b"")
                prose.append(b"")
            names[-1] += name
            position = start + len(mention.written)
    prose[-1] += _spaced(passage.text[position:])
    return prose, names


def _spaced(text: str) -> bytes:
    return b"".join(word + b" " for word in words_of(text))


def _joined(prose: list[bytes], names: list[bytes]) -> Iterator[bytes]:
    for piece, name in zip(prose, [*names, b""], strict=True):
        yield piece + name


def _pattern(prose: list[bytes], names: list[bytes]) -> re.Pattern[bytes]:
    """Return the pattern of a passage with any other mentions. Nothing bounds one at an end, so it keeps its length."""
    pattern = re.escape(prose[0])
    for index, (name, piece) in enumerate(zip(names, prose[1:], strict=True)):
        size, is_at_end = name.count(b" "), not piece or (not index and prose[0] == b" ")
        repeat = b"{%d}" % size if is_at_end else b"{1,%d}?" % (size + _LONGEST_MENTION)
        pattern += rb"(?>((?:[^ ]++ )%s)%s)" % (repeat, re.escape(piece))
    return re.compile(pattern)
