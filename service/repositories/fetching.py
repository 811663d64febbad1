"""Fetching from remotes. Which branches have moved is learned from git alone, never from a webhook."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ...core import limits
from ...core.caching import cached_property
from ...core.errors import AnchorlineError, GitError
from ...core.progress import Progress, silent
from ...indexer.git.checkout import Checkout, checkout_at
from ...indexer.git.history import CommitSample, read_history
from ...indexer.git.mirror import Mirror
from ...indexer.git.objects import is_memory_commit
from ...indexer.git.remotes import list_remote
from ...indexer.git.tips import origin_default
from ...indexer.git.urls import RemoteUrl
from ...memory.repositories import repositories, watches
from ...memory.repositories.repositories import Repository
from ...memory.repositories.watches import Forge, Watch
from ..code.submodules import fetch_submodules, has_submodules
from ..home import Home
from ..jobs import enqueue
from .credentials import opened_remote
from .evidence import HistoryEvidence

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


def refresh(home: Home, watch: Watch, since: float = 0, progress: Progress = silent) -> None:
    """Bring the mirror up to date with the remote, and enqueue indexing for each branch that is behind.

    `since` is when the job was asked for, or 0 when a user waits.
    """
    database, repository = home.database, watch.repository
    mirror = home.mirror(repository)
    try:
        with opened_remote(home, watch) as url:
            default, heads = list_remote(url, home.path)
            if url.is_folder and (checkout := checkout_at(url.normal)) and not checkout.bare:
                default = _default_of_checkout(checkout, repository, default, heads)
            # A poll compares only branches. Whoever asked outright may be after a new tag.
            was_asked = not since or (watch.delivered_at or 0) > (watch.reached_at or 0)
            if ((tips := mirror.branch_tips()) != heads or was_asked) and heads:
                with _writing(home, repository):
                    mirror.fetch(url, heads[default], progress)
                tips = mirror.branch_tips()
            # The remote's default may be a copy of the memory branch.
            if default in tips and is_memory_commit(mirror.objects, tips[default]):
                del tips[default]
    except AnchorlineError as error:
        watches.record_failure(database, repository, error.message)
        raise
    # One that was missing may be there by now. Its graph is then dropped, and so asked for again below.
    if default in tips and has_submodules(home, repository):
        fetch_submodules(home, repository, tips[default], at_once=was_asked)
    with database.write():
        watches.record_contact(database, repository)
        # A remote that has lost every branch is more likely being restored than abandoned.
        if heads and tips:
            _follow_tips(home, watch, default, tips, since)


def fetch_pull_request(home: Home, watch: Watch, number: int) -> str:
    """Fetch every branch and the head of a pull request, and return that head."""
    refresh(home, watch)
    ref = f"refs/merge-requests/{number}/head" if watch.forge is Forge.GITLAB else f"refs/pull/{number}/head"
    with opened_remote(home, watch) as url, _writing(home, watch.repository) as mirror:
        if not mirror.exists():
            raise GitError(f"The repository {watch.repository.name} has no commits.")
        head = mirror.fetch_ref(url, ref)
    fetch_submodules(home, watch.repository, head)
    return head


class TrialFetch:
    """A remote's history, fetched into a mirror that is no repository's yet. Use it in a `with` block."""

    def __init__(self, home: Home, url: RemoteUrl, head: str, progress: Progress = silent) -> None:
        self._home, self._url, self._head, self._progress = home, url, head, progress
        self._folder: Path | None = None

    def __enter__(self) -> TrialFetch:
        return self

    def __exit__(self, *_: object) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    @cached_property
    def mirror(self) -> Mirror:
        """The temporary mirror, which is fetched on first use."""
        self._home.trial_folder.mkdir(parents=True, exist_ok=True)  # Derived data may be deleted at any time.
        self._folder = Path(tempfile.mkdtemp(dir=self._home.trial_folder))
        mirror = Mirror(self._folder / "mirror.git")
        mirror.fetch(self._url, self._head, self._progress)
        return mirror

    def evidence(self) -> HistoryEvidence:
        if not self._head:
            return HistoryEvidence(CommitSample())
        objects = self.mirror.objects
        # A force push may have come between listing and fetching.
        head = objects.find_commit(self._head) or next(iter(self.mirror.branch_tips().values()), "")
        return HistoryEvidence(read_history(objects, head) if head else CommitSample(), objects=objects)

    def give_to(self, repository: Repository) -> None:
        """Make this the mirror of a repository that has none, which spares fetching everything again."""
        target = self._home.mirror(repository).folder
        with self._home.lock(repository):
            if self._folder and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                os.rename(self.mirror.folder, target)


@contextmanager
def _writing(home: Home, repository: Repository) -> Iterator[Mirror]:
    """Lock and yield the mirror of a repository that is still watched."""
    mirror = home.mirror(repository)
    with home.lock(repository):
        if watches.find(home.database, repository) is None:
            raise GitError(f"The repository {repository.name} is no longer watched.")
        try:
            yield mirror
        except GitError:
            mirror.drop_locks()
            raise


def _default_of_checkout(checkout: Checkout, repository: Repository, current: str, heads: Mapping[str, str]) -> str:
    """Return the default branch of a watched working tree, whose `current` branch may be any work in progress."""
    if repository.default_branch in heads:
        return repository.default_branch
    likely = (origin_default(checkout), *([current] if current in _USUAL_DEFAULTS else _USUAL_DEFAULTS))
    return next((name for name in likely if name in heads), current)


def _follow_tips(home: Home, watch: Watch, default: str, tips: Mapping[str, str], since: float) -> None:
    """Record the remote's branches, and enqueue those that moved. `tips` has the latest commit first."""
    database, repository = home.database, watch.repository
    covered = [branch for branch in tips if watch.covers(branch)]
    if default not in covered:
        default = watch.repository.default_branch if watch.repository.default_branch in covered else ""
    default = default or next(iter(covered), "")
    indexed = repositories.branches(database, repository)
    repositories.set_default_branch(database, repository, default)
    # Notes, and where their anchors stood, stay: the branch may come back, or have been merged.
    repositories.forget_branches(database, repository, indexed.keys() - tips.keys())
    graphs = home.graphs(repository)
    for branch in dict.fromkeys([default, *covered[: limits.WATCHED_BRANCHES], *indexed]):
        tip = tips.get(branch)
        # A graph is missing after an upgrade, or when derived data was deleted. Other branches wait for a query.
        if tip and (indexed.get(branch) != tip or (branch == default and not graphs.has(tip))):
            enqueue(home, "sync", repository, branch, tip, since)
