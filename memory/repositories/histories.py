"""The repositories that share history ("twins"), and those that an admin has declared to be separate.

A repository is recognised by its landmarks, which are a sample of its commits.
"""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Sequence

from ...core.errors import Conflict
from ..db.database import EACH, Database, grouped, listed
from ..notes import notes
from . import repositories
from .repositories import Repository

# Projects that start from one template would otherwise each copy all of its landmarks.
_SHARED_LANDMARKS_KEPT = 8


class Undecided(Conflict):
    """A refusal to guess whether two repositories are one. It must not be taken for "outside any repository"."""


def undecided(database: Database, problem: str, other: str, name: str) -> Undecided:
    """Return an `Undecided`. `other` is a name, a URL or a folder that may be the repository called `name`."""
    command = shlex.join(["anchorline", "repo", "join", other, name])
    run = "run" if database.caller.is_admin else "have an admin run"
    return Undecided(problem, f"If they are one project, {run} `{command}`. If not, {run} `{command} --apart`.")


def record(database: Database, repository: int, landmarks: Iterable[str], witness: str) -> None:
    """Add to the repository's sample of commits. The first witness stays."""
    with database.write() as connection:
        rows = [(commit, repository) for commit in {*landmarks, witness} if commit]
        connection.executemany("INSERT OR IGNORE INTO landmarks VALUES (?, ?)", rows)
        connection.execute("UPDATE repositories SET witness = ? WHERE id = ? AND witness = ''", (witness, repository))


def landmarks_of_others(database: Database, repository: int, commits: Collection[str]) -> list[str]:
    """Return a few of `commits` for each other repository that is known by some."""
    query = f"""
        SELECT DISTINCT commit_id FROM (
            SELECT commit_id, row_number() OVER (PARTITION BY repository ORDER BY commit_id) AS rank
            FROM landmarks WHERE commit_id IN {EACH} AND repository != ?
        ) WHERE rank <= ?
    """
    return database.column(query, listed(commits), repository, _SHARED_LANDMARKS_KEPT)


def sharing(database: Database, commits: Sequence[str]) -> list[int]:
    """Return the repositories that are known by any of `commits`, which are newest first. The nearest come first."""
    return list(distances(database, commits))


def distances(database: Database, commits: Sequence[str]) -> dict[int, int]:
    """Return the repositories that `sharing` does, each with how many of `commits` precede its first landmark."""
    query = """
        SELECT repository, min(key) FROM (
            SELECT repository, key FROM json_each(?1) CROSS JOIN landmarks ON commit_id = value
            UNION SELECT repository, key FROM json_each(?1) JOIN branches ON commit_id = value
        ) GROUP BY repository ORDER BY min(key), count(*) DESC, repository
    """
    return database.mapping(query, listed(commits))


def landmarks(database: Database, repository: int) -> list[str]:
    return database.column("SELECT commit_id FROM landmarks WHERE repository = ?", repository)


def twins(database: Database, repository: int, commits: Collection[str] = (), alike: Collection[int] = ()) -> list[int]:
    """Return the repositories that share history with this one or `commits`, and `alike`, unless declared apart."""
    excluded = {repository, *apart_from(database, repository)}
    found = dict.fromkeys([*sharing(database, [*commits, *landmarks(database, repository)]), *alike])
    return [other for other in found if other not in excluded]


def every_twin(database: Database) -> dict[int, list[str]]:
    """Return, for each repository, the names of its twins that the caller may use."""
    query = f"""
        SELECT DISTINCT own.repository, name FROM landmarks AS own
        JOIN landmarks AS other ON other.commit_id = own.commit_id AND other.repository != own.repository
        JOIN repositories ON id = other.repository
        WHERE {database.caller.readable_repository("other.repository")}
        AND NOT EXISTS (SELECT 1 FROM repositories_apart WHERE repository = own.repository AND other = other.repository)
        ORDER BY name
    """
    return grouped(database.rows(query))


def apart_from(database: Database, repository: int) -> set[int]:
    return set(database.column("SELECT other FROM repositories_apart WHERE repository = ?", repository))


def declare_apart(database: Database, repository: int, others: Iterable[int]) -> None:
    rows = [pair for other in others if other != repository for pair in ((repository, other), (other, repository))]
    database.execute_many("INSERT OR IGNORE INTO repositories_apart VALUES (?, ?)", rows)


def never_sampled(database: Database) -> list[Repository]:
    """Return the repositories that have notes and no witness."""
    unsampled = database.column("SELECT id FROM repositories WHERE witness = ''")
    return [repositories.get(database, number) for number in unsampled if notes.any_in_repository(database, number)]


def others_have_notes(database: Database, repository: int) -> bool:
    """Return whether any other repository, or the namespace of its name, has a note at all."""
    query = """
        SELECT 1 FROM notes WHERE repository < :id UNION ALL SELECT 1 FROM notes WHERE repository > :id
        UNION ALL SELECT 1 FROM repositories CROSS JOIN namespaces USING (name)
        CROSS JOIN notes ON namespace = namespaces.id WHERE repositories.id != :id AND +repository IS NULL LIMIT 1
    """
    return database.exists(query, id=repository)


def noted_paths(database: Database, repository: int) -> set[str]:
    """Return the paths at which a repository's anchors were ever seen, for readable notes that hold."""
    query = (
        "SELECT DISTINCT path FROM anchor_paths JOIN anchors ON anchors.id = anchor JOIN notes ON notes.id = note"
        f" WHERE anchor_paths.repository = ? AND {notes.visible(database)}"
    )
    return set(database.column(query, repository))


def with_notes_on(database: Database, paths: Collection[str]) -> list[int]:
    """Return the repositories of whose anchors at least half were seen at one of `paths`."""
    query = f"""
        SELECT repository FROM (SELECT repository, max(path IN {EACH}) AS is_there FROM anchor_paths GROUP BY anchor)
        GROUP BY repository HAVING avg(is_there) >= 0.5 ORDER BY sum(is_there) DESC
    """
    return database.column(query, listed(paths))
