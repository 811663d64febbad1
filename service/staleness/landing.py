"""Telling that a branch has landed without the code that a note on it was written on.

If a branch renames and rewrites a function and is then squashed, nothing on main resembles the function. Its notes
would wait for good, so the branch itself has to show that the wait is over.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

from ...anchors.code import NAME
from ...indexer.git.checkout import Checkout, checkout_at, is_branch_name
from ...indexer.git.objects import GitObjects
from ...indexer.text import clean_source
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position
from ...memory.repositories import addresses
from .ancestry import Tree, in_history, merge_base
from .states import Branch

_NAMES_SHOWN = 3


class _File(NamedTuple):
    words: set[str]
    lines: set[str]


class Landings:
    """What other branches have brought to the commit `end` of `branch`."""

    def __init__(self, branch: Branch, end: str, defined: Mapping[str, str]) -> None:
        self._branch = branch
        self._end = end
        self._defined = set(defined.values())
        self._file = cache(_read)
        self._base = cache(merge_base)
        self._tip = cache(self._find_tip)

    def reason_lost(self, seen: Position, origin: str, fork: str | None) -> str:
        """Say why the code that was `seen` on the branch `origin` will never arrive, or return "" if it still may."""
        objects, place = self._branch.objects, seen.last_place
        base = self._base(objects, seen.commit, self._end) or fork
        if not (base and origin and is_branch_name(origin)):
            return ""
        before, now = (self._file(objects, commit, place.path).words for commit in (base, self._end))
        if before == now or (place.name in now and place.name in self._defined):
            return ""
        added = sorted(self._defined & (now - before))
        guess = f"; its file gained {', '.join(added[:_NAMES_SHOWN])}" if added else ""
        review = anchor_store.nearest_review(self._branch.database, self._branch.repository, origin)
        reviewed = review.commit if review and review.branch == origin else ""
        if origin == self._branch.name:
            was_here = added and reviewed and not seen.draft and in_history(objects, [seen.commit], reviewed)
            return f"the branch was rewritten without it{guess}" if was_here else ""
        tip = self._tip(origin)
        if (tip or reviewed) and self._has_landed(*(tip or (objects, reviewed)), place.path, place.name):
            return f"the branch {origin} has landed without it{guess}"
        return f"the branch {origin} was deleted{guess}" if added and self._checkouts and not tip else ""

    def _has_landed(self, objects: GitObjects, tip: str, path: str, name: str) -> bool:
        """Return whether the branch at `tip` no longer has `name`, and most lines that it added to `path` are here."""
        if not (base := self._base(objects, tip, self._end)):
            return False
        before, theirs, ours = (self._file(objects, commit, path).lines for commit in (base, tip, self._end))
        added = theirs - before
        is_awaited = any(name in NAME.findall(line) for line in added - ours)
        return not is_awaited and 2 * len(added & ours) > len(added)

    def _find_tip(self, name: str) -> tuple[GitObjects, str] | None:
        """Return the newest commit of a branch that still exists, with the repository that holds it."""
        for checkout in self._checkouts:
            if commit := checkout.branch_commit(name):
                return checkout.objects, commit
        commit = self._branch.objects.find_commit(f"refs/heads/{name}")
        return (self._branch.objects, commit) if commit else None

    @cached_property
    def _checkouts(self) -> list[Checkout]:
        """The repository's checkouts on this machine, whose branches the mirror does not list."""
        known = addresses.of(self._branch.database, self._branch.repository.id)
        found = (checkout_at(row.address) for row in known if os.path.isabs(row.address))
        return [checkout for checkout in found if checkout and not checkout.bare]


def _read(objects: GitObjects, commit: str, path: str) -> _File:
    blob = Tree(objects, commit).blobs([path]).get(path)
    text = (clean_source((blob and objects.blob(blob)) or b"") or b"").decode()
    return _File(set(NAME.findall(text)), {line.strip() for line in text.split("\n")})
