"""Which notes a range of commits makes stale. It needs git's objects but no graph, and moves no branch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ...anchors.model import State
from ...core.errors import GitError
from ...indexer.git.objects import GitObjects
from ...memory.anchors import vouches
from ...memory.anchors.positions import STALE, Position
from ..home import Home
from .ancestry import Tree, merge_base
from .review import states_at
from .states import AnchorStates, Branch


@dataclass(frozen=True)
class Effect:
    base: str
    """The merge base."""
    standing: AnchorStates
    """At the head."""
    stale: Mapping[int, Position]
    """By anchor. One that was already in that state at the base is not the range's doing."""
    moved: Mapping[int, Position]
    """Renamed or moved, with nothing to review."""
    before: Mapping[int, Position]
    """Where those anchors were at the merge base."""


def effect_on_notes(home: Home, scope: Branch, base: str, head: str) -> Effect:
    """`scope.branch` is the branch of `head`."""
    if (fork := merge_base(scope.objects, base, head)) is None:
        hint = "In a shallow clone, fetch more history first, as with `git fetch --unshallow`."
        raise GitError(f"The commits {base[:12]} and {head[:12]} have no history in common.", hint)
    start, end = Tree(scope.objects, fork), Tree(scope.objects, head)
    if not vouches.any_in(scope.database, scope.repository.id):
        return Effect(fork, AnchorStates(scope, end, None), {}, {}, {})
    before, after = states_at(home, scope, start), states_at(home, scope, start, end)
    touched = after.in_files(touched_paths(scope.objects, fork, head))
    # Code that was added and then deleted within the range is in no file of the diff.
    now = touched | after.positions(after.lost())
    was = before.positions(now)
    stale = {a: one for a, one in now.items() if one.state in STALE and (a not in was or was[a].state is not one.state)}
    moved = {
        anchor: one
        for anchor, one in now.items()
        if one.state is State.MOVED and (anchor not in was or str(was[anchor].last_place) != str(one.last_place))
    }
    return Effect(fork, after, stale, moved, was)


@lru_cache(maxsize=8)
def touched_paths(objects: GitObjects, start: str, end: str) -> frozenset[str]:
    """Return the paths that differ between two commits, which must be given by their ids."""
    listing = objects.run("diff-tree", "-r", "-z", "--name-only", "--no-renames", start, end, "--")
    return frozenset(listing.decode(errors="surrogateescape").split("\0")[:-1])
