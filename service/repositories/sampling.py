"""Keeps each repository's landmarks, the sample of commits by which its history is recognised."""

from __future__ import annotations

import math
import time
from contextlib import suppress

from ...core.errors import GitError
from ...indexer.git.history import History, read_history
from ...indexer.git.objects import GitObjects
from ...memory.repositories import histories, repositories
from ...memory.repositories.repositories import Repository
from ..home import Home

# Between two samples, the tips of the indexed branches stand for the newer history.
_REFRESH_SECONDS = 3_600
_MOST_COMPARED = 8


def record_sample(home: Home, repository: Repository, history: History) -> None:
    """Store the landmarks of `history`. It runs no git, so it may be called inside a transaction."""
    if history.commits:
        shared = histories.landmarks_of_others(home.database, repository.id, history.commits)
        histories.record(home.database, repository.id, [*history.landmarks(), *shared], history.witness)
        home.state(repository).sampled_at = time.monotonic()


def refresh_sample(home: Home, repository: Repository, commit: str) -> None:
    """Sample the history of a commit in the mirror, unless the repository was sampled lately."""
    sampled_at = home.state(repository).sampled_at
    if sampled_at is None or time.monotonic() - sampled_at > _REFRESH_SECONDS:
        record_sample(home, repository, read_history(home.mirror(repository).objects, commit))


def ensure_sampled(home: Home, *wanted: Repository) -> None:
    """Sample the default branches of `wanted`, and of unsampled repositories with notes, once in a server's life."""
    database = home.database
    for repository in (*histories.never_sampled(database), *wanted):
        state = home.state(repository)
        if state.sampled_at is not None or not state.mirror.exists():
            continue
        if commit := repositories.branch_commit(database, repository, repository.default_branch):
            state.sampled_at = -math.inf
            with suppress(GitError):  # Damage to one mirror must not fail a request about another.
                record_sample(home, repository, history := read_history(state.mirror.objects, commit))
                # They are twins, although a shallow clone shows no commit in common.
                for other in resembling(home, state.mirror.objects, commit) if history.is_shallow else ():
                    histories.record(database, repository.id, [repositories.get(database, other).witness], "")


def expire_samples(home: Home) -> None:
    """Have each repository sampled anew when next needed. An import knows a new repository by one commit alone."""
    for repository in repositories.every(home.database):
        home.state(repository).sampled_at = None


def resembling(home: Home, objects: GitObjects, commit: str) -> list[int]:
    """Return the repositories of whose files, and noted files, the commit has at least half.

    It stands in for the history that a shallow clone lacks.
    """
    database, paths, found = home.database, objects.tree(commit).keys(), []
    for number in histories.with_notes_on(database, paths)[:_MOST_COMPARED]:
        repository = repositories.get(database, number)
        mirror, tip = (
            home.mirror(repository),
            repositories.branch_commit(database, repository, repository.default_branch),
        )
        theirs = mirror.objects.tree(tip).keys() if tip and mirror.holds(tip) else set[str]()
        if 2 * len(paths & theirs) >= len(theirs):
            found.append(number)
    return found
