"""What the server remembers of the checkouts on its machine, so that a warm query starts no git process."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from ...core.caching import LruCache
from ...core.errors import AnchorlineError
from ...core.waiting import BoundedLock
from ...indexer.git.checkout import Checkout, TreeWatcher, UserName, file_stamp
from ...indexer.git.checkout_edits import Edit, commit_edits, read_edits, staged_edits
from ...indexer.git.checkout_remotes import ConfiguredRemote
from ...indexer.git.history import CommitSample
from ...indexer.git.mirror import Mirror
from ...indexer.git.submodule_edits import SubmoduleEdits
from ...memory.db.database import Database
from ...memory.repositories import addresses, repositories
from ...memory.repositories.addresses import ObservedRepository
from ...memory.repositories.repositories import Repository
from ..background import Background
from ..repositories.evidence import HistoryEvidence, evidence_in

# Each holds an inotify queue, of which Linux gives a user 128 by default.
_MOST_CHECKOUTS = 32
# Looking ahead is a guess that a query will come, so it gets a small share of the time, and only in a checkout in use.
_LOOKING_SHARE = 0.1
_IN_USE_SECONDS = 1_800
_DESCRIBED_DEPTH = 1_000


@dataclass(frozen=True)
class Identification:
    """Which repository a checkout was recognised as, and what that rests on."""

    repository: Repository
    is_fork: bool
    seen: ObservedRepository
    remotes: Sequence[ConfiguredRemote]
    stamp: object
    """What `identity_stamp` returned before the checkout was looked at."""
    only_at: str | None
    """The head at which it holds, if it was decided against the checkout's remote."""


class KnownCheckout:
    """A recognised checkout, which turns its uncommitted edits into commits of the repository's mirror."""

    def __init__(
        self, checkout: Checkout, identity: Identification, database: Database, mirror: Mirror, mirror_lock: BoundedLock
    ) -> None:
        self.identity = identity
        self.user_name = UserName(checkout)
        own = {known.address for known in addresses.of(database, identity.repository.id) if not known.fork}
        self._own_remotes = [remote.name for remote in identity.remotes if own.intersection(remote.addresses)]
        self._evidence: tuple[str | None, HistoryEvidence] | None = None
        self._checkout, self._database, self._mirror, self._mirror_lock = checkout, database, mirror, mirror_lock
        self._lock = threading.Lock()
        self._watcher = TreeWatcher(checkout, mirror.objects)
        self._submodules = SubmoduleEdits(checkout, mirror)
        self._unseen: object = None
        self._used_at, self._rested_at = time.monotonic(), 0.0
        self._working: dict[tuple[str, bool], str] = {}
        self._staged: tuple[object, str] | None = None

    @property
    def repository(self) -> Repository:
        return repositories.get(self._database, self.identity.repository.id)

    def is_current(self) -> bool:
        """Return whether all that decided which repository it is still holds."""
        identity = self.identity
        repository = repositories.find(self._database, identity.repository.id)
        return (
            repository is not None
            and (repository.epoch, identity_stamp(self._checkout)) == (identity.repository.epoch, identity.stamp)
            and (identity.only_at is None or identity.only_at == self._checkout.head().commit)
        )

    def may_share(self, branch: str, commit: str) -> bool:
        """Return whether the commit may become the branch's for everybody.

        In a fork, it must be where the repository's own remote has that branch.
        """
        return not self.identity.is_fork or any(
            self._checkout.tracking_commit(remote, branch) == commit for remote in self._own_remotes
        )

    def evidence(self) -> HistoryEvidence:
        """Return the landmarks of its history, by which another server can recognise it."""
        head = self._checkout.head().commit
        if self._evidence is None or self._evidence[0] != head:
            found = evidence_in(self._checkout, _DESCRIBED_DEPTH)
            samples = (CommitSample(history.landmarks(), history.is_shallow) for history in (found.head, found.trunk))
            self._evidence = (head, HistoryEvidence(next(samples), next(samples)))
        return self._evidence[1]

    def refresh_status(self) -> None:
        """Run `git status` ahead of time, which is the slow part of the next `working`."""
        with self._lock:
            if self._watcher.changed():
                self._working = {}

    def look_when_settled(self, background: Background) -> None:
        """Start `refresh_status` in the background if the tree has changed, but not since the last call."""
        before, self._unseen = self._unseen, self._watcher.unseen()
        if before and before == self._unseen and self._rested_at < time.monotonic() < self._used_at + _IN_USE_SECONDS:
            self._rested_at = math.inf
            background.submit(("look ahead", self), self._look_and_rest, urgent=True)

    def working(self, head: str, *, to_send: bool = False) -> str:
        """Return a commit of all uncommitted edits, which only the mirror has, or `head` if there are none.

        With `to_send`, it also holds the submodules that another server cannot fetch.
        """
        self._used_at = time.monotonic()
        with self._lock:
            if self._watcher.changed():
                self._working = {}
            has_submodules = self._mirror.expansions.are_made()
            if has_submodules and self._submodules.changed(head, self._watcher.take_touched()):
                self._working = {}
            key = (head, to_send and has_submodules)
            if (commit := self._working.get(key)) and self._mirror.holds(commit):
                return commit
            edits = read_edits(self._checkout, self._mirror, self._watcher.paths)
            if has_submodules:
                with self._mirror_lock:
                    edits += self._submodules.edits(head, to_send=to_send)
            commit = self._working[key] = self._commit(head, edits)
            return commit

    def staged(self, head: str, index_file: str) -> str:
        """Return a commit of the staged edits, which only the mirror has, or `head` if there are none."""
        key = (head, index_file, file_stamp(Path(index_file or self._checkout.git_folder / "index")))
        if (known := self._staged) and known[0] == key and self._mirror.holds(known[1]):
            return known[1]
        commit = self._commit(head, staged_edits(self._checkout, self._mirror, head, index_file))
        self._staged = (key, commit)
        return commit

    def close(self) -> None:
        with self._lock:
            self._watcher.close()

    def _look_and_rest(self) -> None:
        started = time.monotonic()
        try:
            with suppress(AnchorlineError, OSError):  # The next query meets it too, and reports it.
                self.refresh_status()
        finally:
            self._rested_at = started + (time.monotonic() - started) / _LOOKING_SHARE

    def _commit(self, head: str, edits: list[Edit]) -> str:
        if not edits:
            return head
        with self._mirror_lock:
            return commit_edits(self._mirror, head, edits)


@dataclass(frozen=True)
class LocalEdits:
    """The uncommitted edits of a checkout on this machine."""

    known: KnownCheckout
    index_file: str

    def working(self, head: str) -> str:
        return self.known.working(head)

    def staged(self, head: str) -> str:
        return self.known.staged(head, self.index_file)


class Checkouts:
    """The checkouts that were used most recently."""

    def __init__(self) -> None:
        self._known: LruCache[Checkout, KnownCheckout] = LruCache(_MOST_CHECKOUTS, size=lambda _: 1)
        self._lock = threading.Lock()
        """Guards `_identifying`, and is never held while git runs."""
        self._identifying: WeakValueDictionary[Checkout, BoundedLock] = WeakValueDictionary()

    def get(self, checkout: Checkout, identify: Callable[[], KnownCheckout]) -> KnownCheckout:
        """Return what is known of the checkout, calling `identify` if that is nothing or out of date."""
        with self._lock:
            identifying = self._identifying.setdefault(checkout, BoundedLock("The checkout is still being read."))
        with identifying:
            known = self._known.find(checkout)
            if known is None or not known.is_current():
                known = identify()
            dropped = self._known.put(checkout, known)
        for other in dropped:
            other.close()
        return known

    def look_when_settled(self, background: Background) -> None:
        """Look ahead in every checkout, so that a question just after an edit finds `git status` done."""
        for known in self._known.values():
            known.look_when_settled(background)

    def close(self) -> None:
        for known in self._known.values():
            known.close()


def identity_stamp(checkout: Checkout) -> object:
    """Return a value that changes with the checkout's remotes, and when its folder gets another repository."""
    return file_stamp(f"{checkout.common_folder}/config"), checkout.mark()
