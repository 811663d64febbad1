"""Telling that a branch has landed without the code that a note on it was written on.

If a branch renames and rewrites a function and is then squashed, nothing on main resembles the function. Its notes
would wait for good, so the branch itself has to show that the wait is over.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from ...anchors.code import NAME
from ...core import limits
from ...indexer.git.checkout import Checkout, checkout_at, is_branch_name
from ...indexer.git.object_files import is_partial_clone
from ...indexer.git.objects import GitObjects
from ...indexer.git.promisors import ObjectsLost
from ...indexer.text import clean_source
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Position
from ...memory.repositories import addresses
from .ancestry import FileChange, Tree, changes_between, in_history, merge_base
from .states import Branch

_NAMES_SHOWN = 3


class _Work(NamedTuple):
    """What a branch has changed since it left this line of history."""

    objects: GitObjects
    tip: str
    base: str
    changes: list[FileChange]
    is_deleted: bool


class Landings:
    """What other branches have brought to the commit `end` of `branch`. The changed files define `defined`."""

    def __init__(self, branch: Branch, end: str, defined: Iterable[str] = ()) -> None:
        self._branch = branch
        self._end = end
        self._defined = set(defined)
        self._words = cache(self._read_words)
        self._base = cache(merge_base)
        self._work = cache(self._find_work)
        self._awaited = cache(self._find_awaited)

    def due(self, touched: Collection[str]) -> set[int]:
        """Return the pending anchors whose branch has changed one of the `touched` files, and so may have landed."""
        branch = self._branch
        waiting = anchor_store.pending_by_origin(branch.database, branch.repository.id, branch.name)
        return {
            anchor
            for origin in list(waiting)[: limits.AWAITED_BRANCHES]
            if (work := self._work(origin)) and any(change.new_path in touched for change in work.changes)
            for anchor in waiting[origin]
        }

    def reason_lost(self, seen: Position, origin: str, fork: str | None) -> str:
        """Say why the code that was `seen` on the branch `origin` will never arrive, or return "" if it still may."""
        objects, place = self._branch.objects, seen.last_place
        base = self._base(objects, seen.commit, self._end) or fork
        if not (base and origin and is_branch_name(origin)):
            return ""
        before, now = (self._words(commit, place.path) for commit in (base, self._end))
        if place.name in now and (before == now or place.name in self._defined):
            return ""
        added = sorted(self._defined & (now - before))
        guess = f"; its file gained {', '.join(added[:_NAMES_SHOWN])}" if added else ""
        if origin == self._branch.name:
            reviewed = self._last_reviewed(origin) if added and not seen.draft else None
            was_here = reviewed and in_history(objects, [seen.commit], reviewed)
            return f"the branch was rewritten without it{guess}" if was_here else ""
        awaited, work = self._awaited(origin), self._work(origin)
        if awaited is not None and place.name not in awaited:
            return f"the branch {origin} has landed without it{guess}"
        # A server that has never seen the branch cannot tell that it is gone.
        is_deleted = work.is_deleted if work else bool(self._checkouts)
        return f"the branch {origin} was deleted{guess}" if added and is_deleted else ""

    def _find_awaited(self, origin: str) -> set[str] | None:
        """Return the names in the branch's added lines that are not here. None unless most of those lines are."""
        if not (work := self._work(origin)) or not work.changes:
            return None
        # This is how git words a squash.
        squash = f"--grep=^commit {work.tip}$"
        if self._branch.objects.run("rev-list", squash, "--ignore-missing", self._end, f"^{work.base}", "--"):
            return set()
        changes = work.changes[: limits.LANDED_FILES]
        here = Tree(self._branch.objects, self._end).blobs([change.new_path for change in changes])
        if all(here.get(change.new_path, "") == change.old_blob for change in changes):
            return None
        added = _lines(work.objects, (change.new_blob for change in changes))
        added -= _lines(work.objects, (change.old_blob for change in changes))
        missing = added - _lines(self._branch.objects, here.values())
        return set(NAME.findall(" ".join(missing))) if 2 * len(missing) < len(added) else None

    def _find_work(self, origin: str) -> _Work | None:
        """Return the branch's work up to the newest commit known of it, even if it has been deleted."""
        if not (origin and is_branch_name(origin)):
            return None
        mirror = self._branch.objects
        tips = [(self._reader(checkout), checkout.branch_commit(origin), False) for checkout in self._checkouts]
        tips.append((mirror, mirror.find_commit(f"refs/heads/{origin}"), False))
        if not any(tip for _, tip, _ in tips):
            tips = [(self._reader(checkout), checkout.left_at(origin), True) for checkout in self._checkouts]
            tips.append((mirror, self._last_reviewed(origin), True))
        with suppress(ObjectsLost):  # It is unpushed, in a checkout that the mirror takes no objects from.
            mirror.prefetch(tip for own, tip, _ in tips if tip and own is mirror)
        # A checkout may not have fetched this line of history yet.
        known = [(objects, tip, is_deleted) for own, tip, is_deleted in tips if tip for objects in (own, mirror)]
        for objects, tip, is_deleted in known:
            if base := self._base(objects, tip, self._end):
                changes = [change for change in changes_between(objects, base, tip) or () if change.new_path]
                return _Work(objects, tip, base, changes, is_deleted)
        return next((_Work(objects, tip, "", [], is_deleted) for objects, tip, is_deleted in known), None)

    def _reader(self, checkout: Checkout) -> GitObjects:
        """Return what reads a checkout's branches. Only the mirror can get the files that a partial clone lacks."""
        return self._branch.objects if is_partial_clone(checkout.common_folder) else checkout.objects

    def _last_reviewed(self, name: str) -> str | None:
        review = anchor_store.nearest_review(self._branch.database, self._branch.repository, name)
        return review.commit if review and review.branch == name else None

    def _read_words(self, commit: str, path: str) -> set[str]:
        objects = self._branch.objects
        return set(NAME.findall(" ".join(_lines(objects, Tree(objects, commit).blobs([path]).values()))))

    @cached_property
    def _checkouts(self) -> list[Checkout]:
        """The repository's checkouts on this machine, whose branches the mirror does not list."""
        known = addresses.of(self._branch.database, self._branch.repository.id)
        found = (checkout_at(row.address) for row in known if os.path.isabs(row.address))
        return [checkout for checkout in found if checkout and not checkout.bare]


def _lines(objects: GitObjects, blobs: Iterable[str]) -> set[str]:
    """Return the lines of the blobs that have a word in them."""
    texts = ((clean_source(content or b"") or b"").decode() for _, content in objects.blobs(filter(None, blobs)))
    return {line.strip() for text in texts for line in text.split("\n") if NAME.search(line)}
