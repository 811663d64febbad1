"""Which repositories share history, which of those are declared apart, and the refusal for those that are not."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Sequence

from ...core.errors import Conflict
from ..db.database import EACH, Database, listed
from ..notes import notes
from . import repositories
from .repositories import Repository

# Projects that start from one template would otherwise each copy all of its landmarks.
_SHARED_LANDMARKS_KEPT = 8


class Undecided(Conflict):
    """It may be a known repository, and only an admin can say. Never to be taken for "outside any repository"."""


def undecided(database: Database, problem: str, other: str, name: str) -> Undecided:
    """Return the refusal. `other` is a name, a URL or a folder that may be the repository called `name`."""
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
    with database.read() as connection:
        rows = connection.execute(query, (listed(commits), repository, _SHARED_LANDMARKS_KEPT))
        return [commit for (commit,) in rows]


def sharing(database: Database, commits: Sequence[str]) -> list[int]:
    """Return the repositories that are known by any of `commits`, which are newest first. The nearest come first."""
    return list(distances(database, commits))


def distances(database: Database, commits: Sequence[str]) -> dict[int, int]:
    """Like `sharing`, with how many of `commits` precede the first that each is known by."""
    query = """
        SELECT repository, min(key) FROM (
            SELECT repository, key FROM json_each(?1) CROSS JOIN landmarks ON commit_id = value
            UNION SELECT repository, key FROM json_each(?1) JOIN branches ON commit_id = value
        ) GROUP BY repository ORDER BY min(key), count(*) DESC, repository
    """
    with database.read() as connection:
        return dict(map(tuple, connection.execute(query, (listed(commits),))))


def landmarks(database: Database, repository: int) -> list[str]:
    query = "SELECT commit_id FROM landmarks WHERE repository = ?"
    with database.read() as connection:
        return [commit for (commit,) in connection.execute(query, (repository,))]


def twins(database: Database, repository: int, commits: Collection[str] = (), alike: Collection[int] = ()) -> list[int]:
    """Return those that share history with the repository or with `commits`, and `alike`, unless declared apart."""
    excluded = {repository, *apart_from(database, repository)}
    found = dict.fromkeys([*sharing(database, [*commits, *landmarks(database, repository)]), *alike])
    return [other for other in found if other not in excluded]


def every_twin(database: Database) -> dict[int, list[str]]:
    """Return, for each repository, the names of its twins that the caller may use."""
    query = f"""
        SELECT DISTINCT one.repository, name FROM landmarks AS one
        JOIN landmarks AS other ON other.commit_id = one.commit_id AND other.repository != one.repository
        JOIN repositories ON id = other.repository
        WHERE {database.caller.readable_repository("other.repository")}
        AND NOT EXISTS (SELECT 1 FROM repositories_apart WHERE repository = one.repository AND other = other.repository)
        ORDER BY name
    """
    found: dict[int, list[str]] = {}
    with database.read() as connection:
        for repository, name in connection.execute(query):
            found.setdefault(repository, []).append(name)
    return found


def apart_from(database: Database, repository: int) -> set[int]:
    query = "SELECT other FROM repositories_apart WHERE repository = ?"
    with database.read() as connection:
        return {other for (other,) in connection.execute(query, (repository,))}


def declare_apart(database: Database, repository: int, others: Iterable[int]) -> None:
    rows = [pair for other in others if other != repository for pair in ((repository, other), (other, repository))]
    with database.write() as connection:
        connection.executemany("INSERT OR IGNORE INTO repositories_apart VALUES (?, ?)", rows)


def never_sampled(database: Database) -> list[Repository]:
    """Return the repositories that have notes and no witness."""
    with database.read() as connection:
        found = [repository for (repository,) in connection.execute("SELECT id FROM repositories WHERE witness = ''")]
    return [
        repositories.get(database, repository) for repository in found if notes.any_in_repository(database, repository)
    ]


def others_have_notes(database: Database, repository: int) -> bool:
    query = "SELECT 1 FROM notes WHERE repository < :id UNION ALL SELECT 1 FROM notes WHERE repository > :id LIMIT 1"
    with database.read() as connection:
        return bool(connection.execute(query, {"id": repository}).fetchone())


def noted_paths(database: Database, repository: int) -> set[str]:
    """Return the paths at which its anchors were ever seen, for notes that hold and that the caller may read."""
    query = (
        "SELECT DISTINCT path FROM anchor_paths JOIN anchors ON anchors.id = anchor JOIN notes ON notes.id = note"
        f" WHERE anchor_paths.repository = ? AND {notes.visible(database)}"
    )
    with database.read() as connection:
        return {path for (path,) in connection.execute(query, (repository,))}


def with_notes_on(database: Database, paths: Collection[str]) -> list[int]:
    """Return the repositories of whose anchors at least half were seen at one of `paths`."""
    query = f"""
        SELECT repository FROM (SELECT repository, max(path IN {EACH}) AS is_there FROM anchor_paths GROUP BY anchor)
        GROUP BY repository HAVING avg(is_there) >= 0.5 ORDER BY sum(is_there) DESC
    """
    with database.read() as connection:
        return [repository for (repository,) in connection.execute(query, (listed(paths),))]
