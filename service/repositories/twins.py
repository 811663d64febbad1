"""Twins: repositories that share history, and so may be one project.

Landmarks, a sample of each repository's commits, show which are twins. The guards here refuse to answer from one twin
while the notes are in the other.
"""

from __future__ import annotations

import math
import time
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

from ...anchors.parts.folders import with_folders
from ...core.errors import GitError
from ...indexer.git.history import CommitSample, read_history
from ...indexer.git.objects import GitObjects
from ...memory.db.database import Database
from ...memory.notes import notes
from ...memory.repositories import addresses, histories, repositories
from ...memory.repositories.histories import Undecided
from ...memory.repositories.repositories import Repository
from ..home import Home

_COMMITS_COMPARED = 1_000
# Between two samples, the tips of the indexed branches stand for the newer history.
_REFRESH_SECONDS = 3_600
_MOST_COMPARED = 8


def require_no_fuller_twin(home: Home, database: Database, repository: Repository) -> None:
    """Refuse if the repository has no notes and a twin has some. `database` carries the caller's rights."""
    if not notes.any_in_repository(database, repository.id):
        for twin in _twins(home, database, repository):
            if not _are_local(database, repository, twin):
                raise _refusal(database, repository, twin)


def unsearched_twin(home: Home, database: Database, repository: Repository) -> Repository | None:
    """Return a twin whose notes the caller may read, but does not find from here."""
    twins = _twins(home, database, repository)
    usable = (twin for twin in twins if twin.name in database.caller.repositories)
    return next((twin for twin in usable if not _are_local(database, repository, twin)), None)


def twins_of_commit(home: Home, database: Database, repository: Repository, commit: str) -> list[Repository]:
    """Return the twins with notes that the caller may read. The commit's history counts along with the known one."""
    if not histories.others_have_notes(database, repository.id):
        return []
    objects = home.mirror(repository).objects
    history = _recent(objects, commit)
    alike = resembling(home, objects, commit) if history.is_shallow else []
    return _twins(home, database, repository, history.commits, alike)


def require_no_missed_notes(
    database: Database, repository: Repository, twins: Collection[Repository], paths: frozenset[str]
) -> None:
    """Refuse to pass a change to `paths` if a twin has notes there, or has anchors while the repository has none."""
    has_anchors = bool(histories.noted_paths(database, repository.id))
    for twin in twins:
        noted = histories.noted_paths(database, twin.id)
        is_touched = noted & with_folders(paths) and not _are_local(database, repository, twin)
        if is_touched or (noted and not has_anchors):
            raise _refusal(database, repository, twin)


def record_sample(home: Home, repository: Repository, history: CommitSample) -> None:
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
    """Sample the default branches of `wanted`, and of unsampled repositories with notes, once in a server's life.

    Reads call it too, and wait for its write. A home from an older release or an import lacks landmarks, and a guard
    that ran before they were stored would miss a twin.
    """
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
    """Make each repository be sampled again when next needed. An import knows a new one by a single commit."""
    for repository in repositories.every(home.database):
        home.state(repository).sampled_at = None


def resembling(home: Home, objects: GitObjects, commit: str) -> list[int]:
    """Return the repositories of whose files, and noted files, the commit has at least half.

    It stands in for the history that a shallow clone lacks.
    """
    database, paths, found = home.database, objects.tree(commit).keys(), []
    for repository_id in histories.with_notes_on(database, paths)[:_MOST_COMPARED]:
        repository = repositories.get(database, repository_id)
        mirror = home.mirror(repository)
        tip = repositories.branch_commit(database, repository, repository.default_branch)
        theirs = mirror.objects.tree(tip).keys() if tip and mirror.holds(tip) else set[str]()
        if 2 * len(paths & theirs) >= len(theirs):
            found.append(repository_id)
    return found


def _are_local(database: Database, *pair: Repository) -> bool:
    """Return whether neither has a remote. Such folders keep their own notes, unless a `check` would see none."""
    return all(addresses.has_no_remote(database, repository.id) for repository in pair)


def _twins(
    home: Home, database: Database, repository: Repository, commits: Collection[str] = (), alike: Collection[int] = ()
) -> list[Repository]:
    """Return the repository's twins that have notes which the caller may read."""
    if not histories.others_have_notes(database, repository.id):
        return []
    ensure_sampled(home, repository)
    found = histories.twins(database, repository.id, commits, alike)
    return [repositories.get(database, twin) for twin in found if notes.any_in_repository(database, twin)]


@lru_cache(maxsize=16)
def _recent(objects: GitObjects, commit: str) -> CommitSample:
    return read_history(objects, commit, _COMMITS_COMPARED)


def _refusal(database: Database, repository: Repository, twin: Repository) -> Undecided:
    if twin.name not in database.caller.repositories:
        return Undecided(
            f"Notes that you may read are in another repository, which shares history with {repository.name}.",
            "An admin can join the two or keep them apart; `anchorline repo list` shows them the two.",
        )
    problem = f"The repository {repository.name} shares history with {twin.name}, whose notes it does not see."
    # The watched one stays, else the older.
    kept, other = sorted((repository, twin), key=lambda known: (not repositories.is_watched(database, known), known.id))
    return histories.undecided(database, problem, other.name, kept.name)
