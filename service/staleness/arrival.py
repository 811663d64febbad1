"""Deciding whether code that was seen on another line of history has reached this one.

A squash, a rebase and a cherry-pick leave no tie in git, so the code itself has to show it. An older form of the same
function does not count, or every note written on a pull request would be flagged on main.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from ...anchors.model import Grade, Place, Shape, State, Trail
from ...indexer.text import clean_source
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import MATCHING, Position
from . import following
from .ancestry import Tree, merge_base, route
from .landing import Landings
from .states import Branch

# How many forms of its code an anchor is looked for in, and at how many of the commits that touch its file.
_FORMS = 4
_LOOKS = 20
_TOKEN = re.compile(r"\w+|\S")


class Start(NamedTuple):
    """The commit and position to follow an anchor from."""

    commit: str
    position: Position


class _Sought(NamedTuple):
    position: Position
    own: bool
    """Whether it was vouched for on a branch of this name, so that any new form of the code comes from it."""


class Span(NamedTuple):
    """The commits in which to look for code."""

    end: str
    fork: str | None
    """Stands in for a merge base that git cannot tell."""
    defined: Mapping[str, str]
    """The own name of each qualified name in the changed files. Only these are worth a search of the whole tree."""
    since: str | None = None
    """A commit that is known not to have the code."""


def arrivals(branch: Branch, sightings: Mapping[int, Sequence[Position]], span: Span) -> dict[int, Start]:
    """Return where the code of each anchor, seen on another line of history, first appears in `span`.

    If its branch has landed without it, the anchor starts as unsure at the end of the span.
    """
    vouched = anchor_store.vouches_of(branch.database, sightings)
    forms = {anchor: _forms(seen) for anchor, seen in sightings.items()}
    starts: dict[int, Start] = {}
    bases: dict[str, str | None] = {}
    for turn in range(_FORMS):
        due = {anchor: seen[turn] for anchor, seen in forms.items() if turn < len(seen) and anchor not in starts}
        by_base: dict[str | None, dict[int, _Sought]] = defaultdict(dict)
        for anchor, position in zip(due, anchor_store.with_text(branch.database, due.values()), strict=True):
            if position.commit not in bases:
                bases[position.commit] = merge_base(branch.objects, position.commit, span.end) or span.fork
            own = any(v.origin.branch == branch.name != "" for v in vouched[anchor] if v.id == position.vouch)
            by_base[bases[position.commit]][anchor] = _Sought(position, own)
        for base, sought in by_base.items():
            starts |= _search(branch, sought, base, span)
    landings = Landings(branch, span.end, span.defined.values())
    for anchor, (seen, *_) in forms.items():
        if anchor not in starts and seen.last_place.shape is Shape.SYMBOL:
            origin = next((vouch.origin.branch for vouch in vouched[anchor] if vouch.id == seen.vouch), "")
            if reason := landings.reason_lost(seen, origin, span.fork):
                trail = replace(seen.trail, lost=State.UNSURE, reason=reason, candidates=())
                starts[anchor] = Start(span.end, replace(seen, trail=trail))
    return starts


def returns(branch: Branch, lost: Mapping[int, Position], span: Span) -> dict[int, Start]:
    """Find code that was deleted before the fork, and has since been added under its name to another file."""
    due = {anchor: position for anchor, position in lost.items() if position.last_place.qualified in span.defined}
    whole = anchor_store.with_text(branch.database, due.values())
    sought = {anchor: _Sought(position, own=False) for anchor, position in zip(due, whole, strict=True)}
    found = _find(branch, span.end, _trails(sought), span.defined)
    moved = {a: trail for a, trail in found.items() if trail.version.place.path != due[a].last_place.path}
    return _accepted(branch, sought, moved, span.fork, span.end)


def _forms(sightings: Sequence[Position]) -> list[Position]:
    """Return the distinct forms of an anchor's code: as last seen, then as vouched for."""
    forms: dict[tuple[int, str], Position] = {}
    for position in (sightings[0], *(seen for seen in sightings if seen.state in MATCHING)):
        forms.setdefault((position.against if position.state in MATCHING else 0, position.last_place.path), position)
    return list(forms.values())


def _search(branch: Branch, sought: Mapping[int, _Sought], base: str | None, span: Span) -> dict[int, Start]:
    """Look for the code at the base, in each commit that touches its file, and at the end of the span."""
    starts: dict[int, Start] = {}
    since, end = span.since or base, span.end

    def look(anchors: Iterable[int], commit: str, anywhere: Container[str] = ()) -> None:
        due = {anchor: sought[anchor] for anchor in anchors if anchor not in starts}
        starts.update(_accepted(branch, due, _find(branch, commit, _trails(due), anywhere), base, commit))

    if base and since == base:
        look(sought, base)
    by_path: dict[str, list[int]] = defaultdict(list)
    for anchor in sought.keys() - starts.keys():
        by_path[sought[anchor].position.last_place.path].append(anchor)
    looks: Counter[str] = Counter()
    hops = route(branch.objects, since, end) if by_path and since else None
    for hop in hops or ():
        paths = [path for path in hop.paths if path in by_path and looks[path] < _LOOKS]
        looks.update(paths)
        if hop.commit.id != end:
            look((anchor for path in paths for anchor in by_path[path]), hop.commit.id)
    if base != end:
        look(sought, end, span.defined)
    edited = {anchor: sought[anchor] for path in looks for anchor in by_path[path] if anchor not in starts}
    return starts | _look_under_other_names(branch, edited, base, end)


def _trails(sought: Mapping[int, _Sought]) -> dict[int, Trail]:
    return {anchor: wanted.position.trail for anchor, wanted in sought.items()}


def _find(branch: Branch, commit: str, trails: Mapping[int, Trail], anywhere: Container[str] = ()) -> dict[int, Trail]:
    """Find the trails' code at `commit`. A search of the whole tree is slow, so only names in `anywhere` get one."""
    places = {anchor: trail.version.place for anchor, trail in trails.items()}
    blobs = Tree(branch.objects, commit).blobs({place.path for place in places.values()})
    by_blob: dict[str, list[int]] = defaultdict(list)
    for anchor, place in places.items():
        by_blob[blobs.get(place.path, "")].append(anchor)
    due = {anchor for anchor, place in places.items() if place.qualified in anywhere}
    for blob, content in branch.objects.blobs(set(blobs.values())):
        source = clean_source(content or b"") or b""
        due |= {a for a in by_blob[blob] if places[a].shape is not Shape.SYMBOL or places[a].name.encode() in source}
    found = following.find(branch.pool, branch.objects, commit, [trails[anchor] for anchor in due])
    return {anchor: trail for anchor, trail in zip(due, found, strict=True) if not trail.lost}


def _look_under_other_names(
    branch: Branch, sought: Mapping[int, _Sought], base: str | None, end: str
) -> dict[int, Start]:
    """Find code that was renamed after it was last seen. This needs the commit that it was seen in."""
    by_commit: dict[str, list[int]] = defaultdict(list)
    for anchor, (position, _) in sought.items():
        by_commit[position.draft or position.commit].append(anchor)
    found: dict[int, Trail] = {}
    for commit, anchors in by_commit.items():
        if hops := route(branch.objects, commit, end):
            followed = following.follow(branch.pool, branch.objects, hops, [sought[a].position.trail for a in anchors])
            found |= {anchor: result.trail for anchor, result in zip(anchors, followed, strict=True)}
    return _accepted(branch, sought, found, base, end)


def _accepted(
    branch: Branch, sought: Mapping[int, _Sought], found: Mapping[int, Trail], base: str | None, commit: str
) -> dict[int, Start]:
    """Return starts for the found code that really came from the sought code, and is no older form of it."""
    found = {anchor: trail for anchor, trail in found.items() if not trail.lost}
    if not found:
        return {}
    at_base = {} if not base else found if base == commit else _find(branch, base, found)
    earlier = {a: trail for a, trail in at_base.items() if _same_place(trail.version.place, found[a].version.place)}
    texts = anchor_store.note_texts(branch.database, found)
    cases = [(sought[anchor].position.trail.version, found[anchor], texts[anchor]) for anchor in found]
    cases += [(trail.version, found[anchor], texts[anchor]) for anchor, trail in earlier.items()]
    verdicts = following.judge(branch.pool, cases)
    same = [verdict.state in MATCHING or verdict.grade is Grade.CONTEXT for verdict in verdicts]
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


def _same_place(first: Place, second: Place) -> bool:
    return first.path == second.path and (first.shape is not Shape.SYMBOL or first.qualified == second.qualified)


def _distance(first: str, second: str) -> int:
    # The hint makes the cost follow the size of the difference, not the product of the lengths.
    return Levenshtein.distance(_TOKEN.findall(first), _TOKEN.findall(second), score_hint=32)
