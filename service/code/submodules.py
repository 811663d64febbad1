"""Keeping a repository's submodules whole: fetching them, noticing that one has arrived, and undoing what lacked it."""

from __future__ import annotations

import dataclasses
import logging
import os
import shutil
import threading
import time
from collections.abc import Collection, Hashable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from ...core.caching import LruCache
from ...core.errors import AnchorlineError, GitError, GitStalled
from ...indexer.git.checkout import Checkout
from ...indexer.git.gitmodules import GITMODULES
from ...indexer.git.mirror import Mirror
from ...indexer.git.objects import SUBMODULE, Submodule
from ...indexer.git.submodules import Sources
from ...indexer.git.urls import RemoteUrl, parse_url
from ...indexer.source import own_files
from ...memory.anchors import anchor_store, context_store
from ...memory.repositories import repositories
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..repositories.submodule_access import SubmoduleAccess

# A missing submodule is looked for this often, even if nothing says that it has arrived.
_RETRY_SECONDS = 60
_AWAITED_SECONDS = 5
_ATTEMPTS_KEPT = 1_024
_log = logging.getLogger(__name__)


@dataclass
class _Attempts:
    """What a server has lately tried for one repository's missing submodules."""

    fetching: threading.Lock = field(default_factory=threading.Lock)
    _last: LruCache[Hashable, tuple[object, float]] = field(
        default_factory=lambda: LruCache(_ATTEMPTS_KEPT, size=lambda _: 1)
    )

    def is_due(self, key: Hashable, stamp: object = None) -> bool:
        last = self._last.find(key)
        return last is None or last[0] != stamp or time.monotonic() - last[1] > _RETRY_SECONDS

    def was_made(self, key: Hashable) -> bool:
        return self._last.find(key) is not None

    def record(self, key: Hashable, stamp: object = None) -> None:
        self._last.put(key, (stamp, time.monotonic()))

    def clear(self) -> None:
        self._last.clear()


_attempts: WeakKeyDictionary[Home, dict[int, _Attempts]] = WeakKeyDictionary()


def prepare_question(home: Home, repository: Repository, commit: str, checkout: Checkout | None) -> None:
    """Bring the submodules up to date before a question. A question about a local checkout fetches nothing."""
    if not (has_submodules(home, repository) or (checkout and os.access(f"{checkout.root}/{GITMODULES}", os.F_OK))):
        return
    missing = update_submodules(home, repository, commit, checkout)
    attempts, pins = _attempts_of(home, repository), [submodule.pin for submodule in missing]
    if not checkout and any(map(attempts.is_due, pins)):
        # A remote that has failed must not hold up a question at every retry.
        seconds = 0 if all(map(attempts.was_made, pins)) else _AWAITED_SECONDS
        key = ("submodules", repository.id, commit)
        wait([home.background.submit(key, fetch_submodules, home, repository, commit, urgent=True)], seconds)


def discover_submodules(home: Home, repository: Repository, commit: str) -> None:
    """Start reading submodules if a commit that is about to be indexed has any. Indexing lists its files anyway."""
    if not has_submodules(home, repository):
        files = own_files(home.source(repository), commit)
        if any(files.entries[path].mode == SUBMODULE for path in files.refused):
            update_submodules(home, repository, commit)


def has_submodules(home: Home, repository: Repository) -> bool:
    """Return whether any commit was seen to have submodules. The sign of it outlives a mirror that is made again."""
    return os.access(f"{home.folder(repository)}/submodules", os.F_OK)


def update_submodules(
    home: Home, repository: Repository, commit: str, checkout: Checkout | None = None
) -> list[Submodule]:
    """Take in the commit's submodules that are on this machine, and return those that are still missing."""
    mirror, attempts = home.mirror(repository), _attempts_of(home, repository)
    if not mirror.exists():
        return []
    access, expansions = SubmoduleAccess(home, repository), mirror.expansions
    roots = [str(checkout.root)] if checkout else []
    if not expansions.are_made() or not set(roots).issubset((expansions.sources() or Sources()).checkouts):
        _set_sources(home, repository, access, (), roots)
    while True:
        submodules = mirror.objects.submodules(commit)
        if _set_sources(home, repository, access, submodules, roots):
            continue
        missing = [submodule for submodule in submodules if not submodule.available]
        if not missing or not attempts.is_due(commit, stamp := expansions.stamp(missing)):
            return missing
        if not expansions.outdated(commit):
            attempts.record(commit, stamp)
            return missing
        with home.lock(repository):  # Another thread may have been first.
            _forget(home, repository, expansions.outdated(commit))


def fetch_submodules(
    home: Home, repository: Repository, commit: str, *, at_once: bool = False, is_checked_out: bool = False
) -> None:
    """Fetch the commit's missing submodules, as far as that is allowed. One that fails is tried again later.

    With `at_once`, a recent failure is no reason to wait. `is_checked_out` says that an admin has the commit in a
    checkout on this machine, so it counts as pushed.
    """
    mirror = home.mirror(repository)
    discover_submodules(home, repository, commit)
    if not has_submodules(home, repository):
        return
    attempts, access, tried = _attempts_of(home, repository), SubmoduleAccess(home, repository), set[str]()
    while due := [
        submodule
        for submodule in update_submodules(home, repository, commit)
        if submodule.pin not in tried and (at_once or attempts.is_due(submodule.pin))
    ]:
        # Only those who may push choose what the server contacts, not the author of a pull request or of an upload.
        is_pushed = is_checked_out or mirror.is_on_branch(commit)
        for submodule in due:
            tried.add(submodule.pin)
            attempts.record(submodule.pin)
            copy = access.copy_to_fetch(submodule.address)
            if not submodule.url or not (is_pushed or copy.exists()):
                continue
            try:
                with access.opened(parse_url(submodule.url)) as url, attempts.fetching:
                    if url:
                        _fetch(copy, url, submodule.pin, is_pushed=is_pushed)
            except AnchorlineError as error:
                about = {"repo": repository.name}
                _log.warning("The submodule %r cannot be fetched: %s", submodule.folder, error, extra=about)


def collect_submodules(home: Home, repository: Repository) -> None:
    """Forget the addresses that no expansion names any more, and delete their copies. The caller holds the lock."""
    expansions = home.mirror(repository).expansions
    if (sources := expansions.sources()) is None:
        return
    named, access = expansions.addresses(), SubmoduleAccess(home, repository)
    for address in {*sources.mirrors, *sources.withheld} - named:
        for copy in access.copies(address):
            shutil.rmtree(copy.folder, ignore_errors=True)
    mirrors = {address: folders for address, folders in sources.mirrors.items() if address in named}
    expansions.set_sources(replace(sources, mirrors=mirrors, withheld=sources.withheld & named))


def _fetch(copy: Mirror, url: RemoteUrl, pin: str, *, is_pushed: bool) -> None:
    if copy.exists():
        copy.drop_locks()
        if copy.objects.find_commit(pin):
            return
    # A redirect could take the credentials to another server, or lead to a repository that is withheld.
    url = dataclasses.replace(url, follows_redirects=False)
    try:
        copy.fetch(url, pin)
    except GitError as error:
        if error.names_damage:
            copy.create(pin)
        if isinstance(error, GitStalled) or not url.is_http or url.shown.rstrip("/").endswith(".git"):
            raise
        # GitLab redirects to this spelling.
        url = dataclasses.replace(url, shown=f"{url.shown.rstrip('/')}.git")
        copy.fetch(url, pin)
    # No branch may lead to it any more.
    if is_pushed and not copy.objects.find_commit(pin):
        copy.keep(copy.fetch_ref(url, pin))
    copy.repack()


def _set_sources(
    home: Home, repository: Repository, access: SubmoduleAccess, submodules: Sequence[Submodule], roots: Sequence[str]
) -> bool:
    """Give the mirror its sources by today's rights. Return whether all that it had taken had to be dropped."""
    expansions = home.mirror(repository).expansions

    def current(before: Sources) -> Sources:
        wanted = {*before.mirrors, *before.withheld, *(submodule.address for submodule in submodules)} - {""}
        return access.sources(wanted, [*before.checkouts, *roots])

    if (before := expansions.sources()) and before == current(before) and has_submodules(home, repository):
        return False
    with home.lock(repository):
        before = expansions.sources()
        after = current(before or Sources())
        # Without sources, the mirror was made again, and has lost the files that the graphs were built from.
        must_drop = _is_narrowed(before, after) if before else has_submodules(home, repository)
        if must_drop:
            expansions.set_sources(after)
            _forget(home, repository, None)
            _attempts_of(home, repository).clear()
        (home.folder(repository) / "submodules").mkdir(exist_ok=True)
        expansions.set_sources(after)
    return must_drop


def _is_narrowed(before: Sources, after: Sources) -> bool:
    """Return whether something may have been read that may be read no longer."""
    lost = (set(folders).difference(after.mirrors.get(address, ())) for address, folders in before.mirrors.items())
    return bool(after.withheld - before.withheld) or any(lost)


def _forget(home: Home, repository: Repository, commits: Collection[str] | None) -> None:
    """Drop the expansions of `commits`, or all, with what was made from them. The caller holds the lock."""
    graphs, expansions, database = home.graphs(repository), home.mirror(repository).expansions, home.database
    # The graphs go first: one must never outlive the expansion that it was built from.
    if commits is None:
        graphs.collect(())
        expansions.clear()
    else:
        graphs.collect(set(graphs.commits()).difference(commits))
        expansions.drop(commits)
    with database.write():
        for branch in repositories.branches(database, repository):
            review = anchor_store.nearest_review(database, repository, branch)
            if review and review.branch == branch and (commits is None or review.commit in commits):
                # As if every note were new, so that those which had no place are looked for again.
                anchor_store.save_review(database, repository.id, replace(review, vouch=0), {})
                contexts = replace(context_store.load_review(database, repository.id, branch), recheck=0)
                context_store.save_review(database, repository.id, branch, contexts, {})
    home.anchor_states.clear()


def _attempts_of(home: Home, repository: Repository) -> _Attempts:
    return _attempts.setdefault(home, {}).setdefault(repository.id, _Attempts())
