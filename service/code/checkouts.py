"""What the server remembers of the checkouts on its machine, so that a warm query starts no git process."""

from __future__ import annotations

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from ...core.errors import AnchorlineError
from ...core.waiting import BoundedLock
from ...indexer.git.checkout import Checkout, TreeWatcher, UserName, file_stamp
from ...indexer.git.checkout_edits import Edit, commit_edits, read_edits, staged_edits
from ...indexer.git.checkout_remotes import read_remotes
from ...indexer.git.history import History
from ...memory.access.caller import OWNER
from ...memory.repositories import addresses, repositories
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..repositories.admission import admit, require_decided
from ..repositories.evidence import Evidence, evidence_in, sighting_of_checkout
from ..repositories.recognition import Recognition

# Each holds an inotify queue, of which Linux gives a user 128 by default.
_MOST_CHECKOUTS = 32
# Looking ahead is a guess that a query will come, so it gets a small share of the time, and only in a checkout in use.
_LOOKING_SHARE = 0.1
_IN_USE_SECONDS = 1_800
_DESCRIBED_DEPTH = 1_000


class KnownCheckout:
    def __init__(self, home: Home, checkout: Checkout, *, may_refuse: bool) -> None:
        database, self._stamp, head = home.database, _stamp(checkout), checkout.head().commit
        remotes = read_remotes(checkout)
        self.seen = sighting_of_checkout(checkout, remotes)
        recognition = Recognition(home, OWNER, self.seen, lambda: evidence_in(checkout))
        if may_refuse:
            require_decided(database, recognition, self.seen.folder)
        match = admit(home, recognition)
        self.address = remotes[0].url.shown if remotes else self.seen.folder
        """What another server would know its repository by."""
        self.is_fork = match.fork
        self.user_name = UserName(checkout)
        self._repository, self._epoch = match.repository.id, match.repository.epoch
        self._only_at = head if match.ignores_remote else None
        own = {one.address for one in addresses.of(database, self._repository) if not one.fork}
        self._own_remotes = [remote.name for remote in remotes if own.intersection(remote.addresses)]
        self._evidence: tuple[str | None, Evidence] | None = None
        self._home = home
        self._checkout = checkout
        self._lock = threading.Lock()
        self._watch = TreeWatcher(checkout)
        self._unseen: object = None
        self._used_at, self._rested_at = time.monotonic(), 0.0
        self._working: tuple[str, str] | None = None
        self._staged: tuple[object, str] | None = None

    @property
    def repository(self) -> Repository:
        return repositories.get(self._home.database, self._repository)

    def is_current(self) -> bool:
        """False once anything has changed that decided which repository it is."""
        repository = repositories.find(self._home.database, self._repository)
        return (
            repository is not None
            and (repository.epoch, _stamp(self._checkout)) == (self._epoch, self._stamp)
            and (self._only_at is None or self._only_at == self._checkout.head().commit)
        )

    def may_share(self, branch: str, commit: str) -> bool:
        """False for a fork, unless the commit is where the repository's own remote has that branch."""
        return not self.is_fork or any(
            self._checkout.tracking_commit(one, branch) == commit for one in self._own_remotes
        )

    def evidence(self) -> Evidence:
        """The landmarks of its history, by which another server can recognise it."""
        head = self._checkout.head().commit
        if self._evidence is None or self._evidence[0] != head:
            found = evidence_in(self._checkout, _DESCRIBED_DEPTH)
            samples = (History(one.landmarks(), one.is_shallow) for one in (found.head, found.trunk))
            self._evidence = (head, Evidence(next(samples), next(samples)))
        return self._evidence[1]

    def look(self) -> None:
        """Does ahead of time the slow part of the next `working`."""
        with self._lock:
            if self._watch.changed():
                self._working = None

    def look_when_settled(self) -> None:
        """Starts a `look` if the tree has changed, but not since the last call. It never waits."""
        before, self._unseen = self._unseen, self._watch.unseen()
        if before and before == self._unseen and self._rested_at < time.monotonic() < self._used_at + _IN_USE_SECONDS:
            self._rested_at = math.inf
            threading.Thread(target=self._look_and_rest, name="look", daemon=True).start()

    def working(self, head: str) -> str:
        self._used_at = time.monotonic()
        repository = self.repository
        with self._lock:
            if self._watch.changed():
                self._working = None
            if self._working and self._working[0] == head and self._is_kept(repository, self._working[1]):
                return self._working[1]
            commit = self._commit(repository, head, read_edits(self._checkout, self._watch.paths))
            self._working = (head, commit)
            return commit

    def staged(self, head: str, index_file: str) -> str:
        repository = self.repository
        key = (head, index_file, file_stamp(Path(index_file or self._checkout.git_folder / "index")))
        if (known := self._staged) and known[0] == key and self._is_kept(repository, known[1]):
            return known[1]
        commit = self._commit(repository, head, staged_edits(self._checkout, head, index_file))
        self._staged = (key, commit)
        return commit

    def close(self) -> None:
        with self._lock:
            self._watch.close()

    def _look_and_rest(self) -> None:
        started = time.monotonic()
        try:
            with suppress(AnchorlineError, OSError):  # The next query meets it too, and reports it.
                self.look()
        finally:
            self._rested_at = started + (time.monotonic() - started) / _LOOKING_SHARE

    def _is_kept(self, repository: Repository, commit: str) -> bool:
        return self._home.mirror(repository).holds(commit)

    def _commit(self, repository: Repository, head: str, edits: list[Edit]) -> str:
        if not edits:
            return head
        with self._home.lock(repository):
            return commit_edits(self._home.mirror(repository), head, edits)


@dataclass(frozen=True)
class LocalEdits:
    known: KnownCheckout
    index_file: str

    def working(self, head: str) -> str:
        return self.known.working(head)

    def staged(self, head: str) -> str:
        return self.known.staged(head, self.index_file)


class Checkouts:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._known: dict[Checkout, KnownCheckout] = {}
        self._lock = threading.Lock()
        """Guards the two dictionaries, and is never held while git runs."""
        self._identifying: WeakValueDictionary[Checkout, BoundedLock] = WeakValueDictionary()

    def get(self, checkout: Checkout, *, may_refuse: bool = True) -> KnownCheckout:
        """Without `may_refuse`, a checkout that is in doubt becomes a twin of the repository that it may be."""
        with self._lock:
            identifying = self._identifying.setdefault(checkout, BoundedLock("The checkout is still being read."))
        with identifying:
            known = self._known.get(checkout)
            if known is None or not known.is_current():
                known = KnownCheckout(self._home, checkout, may_refuse=may_refuse)
            with self._lock:
                dropped = self._known.pop(checkout, None)
                self._known[checkout] = known
                if len(self._known) > _MOST_CHECKOUTS:
                    dropped = self._known.pop(next(iter(self._known)))
        if dropped and dropped is not known:
            dropped.close()
        return known

    def look_when_settled(self) -> None:
        """Call it several times a second. A query that comes a moment after an edit then finds `git status` done."""
        for known in list(self._known.values()):
            known.look_when_settled()

    def close(self) -> None:
        for known in list(self._known.values()):
            known.close()


def _stamp(checkout: Checkout) -> object:
    """The first part changes with its remotes, the second when the folder is given to another repository."""
    return file_stamp(f"{checkout.common_folder}/config"), checkout.mark()
