"""Guards against answering from one of two repositories that may be one project, while the notes are in the other."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

from ...indexer.git.history import History, read_history
from ...indexer.git.objects import GitObjects
from ...memory.db.database import Database
from ...memory.notes import notes
from ...memory.repositories import addresses, histories, repositories, watches
from ...memory.repositories.histories import Undecided
from ...memory.repositories.repositories import Repository
from ..home import Home
from .sampling import ensure_sampled, resembling

_COMMITS_COMPARED = 1_000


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
        is_touched = noted & paths and not _are_local(database, repository, twin)
        if is_touched or (noted and not has_anchors):
            raise _refusal(database, repository, twin)


def _are_local(database: Database, *pair: Repository) -> bool:
    """Folders that have no remote each keep their own notes. Only a `check` that looked at none is in doubt."""
    return all(addresses.has_no_remote(database, repository.id) for repository in pair)


def _twins(
    home: Home,
    database: Database,
    repository: Repository,
    commits: Collection[str] = (),
    alike: Collection[int] = (),
) -> list[Repository]:
    if not histories.others_have_notes(database, repository.id):
        return []
    ensure_sampled(home, repository)
    found = histories.twins(database, repository.id, commits, alike)
    return [repositories.get(database, twin) for twin in found if notes.any_in_repository(database, twin)]


@lru_cache(maxsize=16)
def _recent(objects: GitObjects, commit: str) -> History:
    return read_history(objects, commit, _COMMITS_COMPARED)


def _refusal(database: Database, repository: Repository, twin: Repository) -> Undecided:
    if twin.name not in database.caller.repositories:
        return Undecided(
            f"Notes that you may read are in another repository, which shares history with {repository.name}.",
            "An admin can join the two or keep them apart; `anchorline repo list` shows them the two.",
        )
    problem = f"The repository {repository.name} shares history with {twin.name}, whose notes it does not see."
    # The watched one stays, else the older.
    kept, other = sorted((repository, twin), key=lambda one: (watches.find(database, one) is None, one.id))
    return histories.undecided(database, problem, other.name, kept.name)
