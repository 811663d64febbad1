"""Decides whether code that was seen on another line of history has reached this one.

A squash, a rebase and a cherry-pick leave no tie in git, so the code itself has to show it. An older form of the same
function does not count, or every note written on a pull request would be flagged on main.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from ..anchors.model import Place, Shape, Trail
from ..memory import positions, vouches
from ..memory.positions import MATCHING, Position
from . import history
from .ancestry import merge_base
from .standing import Scope

# How many forms of its code an anchor is looked for in, and at how many of the commits that touch its file.
_FORMS = 4
_LOOKS = 20
_TOKEN = re.compile(r"\w+|\S")


class Start(NamedTuple):
    """Where to follow an anchor from."""

    commit: str
    position: Position


class _Sought(NamedTuple):
    position: Position
    own: bool
    """It was vouched for on a branch of this name, so any new form of the code comes from it."""


def arrivals(
    scope: Scope, sightings: Mapping[int, Sequence[Position]], end: str, fork: str | None, since: str | None = None
) -> dict[int, Start]:
    """`fork` stands in for a merge base that git cannot tell. `since` is a commit known not to have the code."""
    vouched = vouches.of_anchors(scope.database, sightings)
    forms = {anchor: _forms(seen) for anchor, seen in sightings.items()}
    starts: dict[int, Start] = {}
    bases: dict[str, str | None] = {}
    for turn in range(_FORMS):
        due = {anchor: seen[turn] for anchor, seen in forms.items() if turn < len(seen) and anchor not in starts}
        by_base: dict[str | None, dict[int, _Sought]] = defaultdict(dict)
        for anchor, position in zip(due, positions.with_text(scope.database, due.values()), strict=True):
            if position.commit not in bases:
                bases[position.commit] = merge_base(scope.objects, position.commit, end) or fork
            own = any(v.origin.branch == scope.branch != "" for v in vouched[anchor] if v.id == position.vouch)
            by_base[bases[position.commit]][anchor] = _Sought(position, own)
        for base, sought in by_base.items():
            starts |= _search(scope, sought, base, since or base, end)
    return starts


def _forms(sightings: Sequence[Position]) -> list[Position]:
    """The code as last seen, then as it was vouched for."""
    forms: dict[tuple[int, str], Position] = {}
    for position in (sightings[0], *(seen for seen in sightings if seen.state in MATCHING)):
        forms.setdefault((position.against if position.state in MATCHING else 0, position.last_place.path), position)
    return list(forms.values())


def _search(
    scope: Scope, sought: Mapping[int, _Sought], base: str | None, since: str | None, end: str
) -> dict[int, Start]:
    starts = _look(scope, sought, base, base) if base and since == base else {}
    looks: Counter[int] = Counter()
    waiting = len(starts) < len(sought)
    for hop in (waiting and since and since != end and history.route(scope.objects, since, end)) or ():
        due = {
            anchor: one
            for anchor, one in sought.items()
            if anchor not in starts and one.position.last_place.path in hop.paths and looks[anchor] < _LOOKS
        }
        looks.update(due.keys())
        if hop.commit.id != end:
            starts |= _look(scope, due, base, hop.commit.id)
    if base != end:
        starts |= _look(scope, {anchor: sought[anchor] for anchor in sought.keys() - starts.keys()}, base, end)
    edited = {anchor: sought[anchor] for anchor in looks.keys() - starts.keys()}
    return starts | _look_under_other_names(scope, edited, base, end)


def _look(scope: Scope, sought: Mapping[int, _Sought], base: str | None, commit: str) -> dict[int, Start]:
    trails = [one.position.trail for one in sought.values()]
    found = history.find(scope.pool, scope.objects, commit, trails) if trails else []
    return _accepted(scope, sought, dict(zip(sought, found, strict=True)), base, commit)


def _look_under_other_names(
    scope: Scope, sought: Mapping[int, _Sought], base: str | None, end: str
) -> dict[int, Start]:
    """For code that was renamed after it was last seen. It needs the commit that it was seen in."""
    by_commit: dict[str, list[int]] = defaultdict(list)
    for anchor, (position, _) in sought.items():
        by_commit[position.draft or position.commit].append(anchor)
    found: dict[int, Trail] = {}
    for commit, anchors in by_commit.items():
        if hops := history.route(scope.objects, commit, end):
            followed = history.follow(scope.pool, scope.objects, hops, [sought[a].position.trail for a in anchors])
            found |= {anchor: one.trail for anchor, one in zip(anchors, followed, strict=True)}
    return _accepted(scope, sought, found, base, end)


def _accepted(
    scope: Scope, sought: Mapping[int, _Sought], found: Mapping[int, Trail], base: str | None, commit: str
) -> dict[int, Start]:
    found = {anchor: trail for anchor, trail in found.items() if not trail.lost}
    if not found:
        return {}
    trails = list(found.values())
    at_base = [] if not base else trails if base == commit else history.find(scope.pool, scope.objects, base, trails)
    earlier = {
        anchor: trail
        for anchor, trail in zip(found, at_base, strict=False)
        if trail.place and _same_place(trail.place, found[anchor].version.place)
    }
    texts = vouches.note_texts(scope.database, found)
    cases = [(sought[anchor].position.trail.version, found[anchor], texts[anchor]) for anchor in found]
    cases += [(trail.version, found[anchor], texts[anchor]) for anchor, trail in earlier.items()]
    same = [verdict.state in MATCHING for verdict in history.judge(scope.pool, cases)]
    as_seen = dict(zip(found, same, strict=False))
    as_before = dict(zip(earlier, same[len(found) :], strict=True))

    def has_arrived(anchor: int) -> bool:
        (seen, own), now = sought[anchor], found[anchor].version
        if anchor not in earlier:
            return as_seen[anchor] or own or now.place.name == seen.last_place.name
        if not _same_place(now.place, seen.last_place):
            return False  # A look-alike that was there all along.
        if as_before[anchor]:
            return as_seen[anchor] and seen.state in MATCHING
        from_seen = _distance(now.source, seen.trail.version.source)
        return as_seen[anchor] or own or from_seen <= _distance(now.source, earlier[anchor].version.source)

    return {
        anchor: Start(commit, replace(sought[anchor].position, trail=trail))
        for anchor, trail in found.items()
        if has_arrived(anchor)
    }


def _same_place(one: Place, other: Place) -> bool:
    return one.path == other.path and (one.shape is not Shape.SYMBOL or one.qualified == other.qualified)


def _distance(one: str, other: str) -> int:
    # The hint makes the cost follow the size of the difference, not the product of the lengths.
    return Levenshtein.distance(_TOKEN.findall(one), _TOKEN.findall(other), score_hint=32)
