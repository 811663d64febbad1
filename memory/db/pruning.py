"""Dropping the bookkeeping that piles up with every push. Notes, their versions, vouches and steps all stay."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..repositories.repositories import Repository
from .database import EACH, Database, listed

_DELETED_BRANCHES_KEPT = 50
_NEWEST_SIGHTINGS_KEPT = 64
# More than one, since the first may be on a branch that was squashed.
_FIRST_SIGHTINGS_KEPT = 4
_PRUNED_ABOVE = 96

CODE_IN_USE = " UNION ".join(
    f"SELECT code FROM {table}" for table in ("vouches", "vouch_uses", "sightings", "absences", "decision_codes")
)


class Sighting(NamedTuple):
    id: int
    path: str
    blob: str


def forget_deleted_branches(database: Database, repository: Repository) -> None:
    """Drop the reviews of all but the latest deleted branches. One that comes back starts as a new branch does."""
    query = """
        SELECT branch FROM reviews WHERE repository = :id AND branch != :default
        AND branch NOT IN (SELECT name FROM branches WHERE repository = :id) ORDER BY vouch DESC LIMIT -1 OFFSET :kept
    """
    if branches := database.column(
        query, id=repository.id, default=repository.default_branch, kept=_DELETED_BRANCHES_KEPT
    ):
        with database.write() as connection:
            for table in ("reviews", "absences"):
                query = f"DELETE FROM {table} WHERE repository = ? AND branch IN {EACH}"
                connection.execute(query, (repository.id, listed(branches)))


def repeated_sightings(database: Database, repository: Repository) -> list[Sighting]:
    """Return the old sightings that show the same code as earlier ones, because only the rest of the file changed.

    A folder's list of files is long and differs at each commit, so all its changed forms count as the same.
    """
    query = """
        SELECT id, path, blob FROM (
            SELECT id, path, blob, row_number() OVER (PARTITION BY anchor ORDER BY id DESC) AS age,
                row_number() OVER (
                    PARTITION BY anchor, vouch, CASE WHEN path LIKE '%/' THEN 0 ELSE code END, path, state ORDER BY id
                ) AS repeat
            FROM sightings WHERE anchor IN (
                SELECT anchor FROM sightings GROUP BY anchor
                HAVING count(*) > ? AND (SELECT repository FROM anchors WHERE id = anchor) = ?
            )
        ) WHERE age > ? AND repeat > ?
    """
    rows = database.rows(query, _PRUNED_ABOVE, repository.id, _NEWEST_SIGHTINGS_KEPT, _FIRST_SIGHTINGS_KEPT)
    return [Sighting(*row) for row in rows]


def reviewed_commits(database: Database, repository: Repository) -> set[str]:
    """Return the commits at which branches were last reviewed. The sightings in their files must stay."""
    return set(database.column("SELECT commit_id FROM reviews WHERE repository = ?", repository.id))


def drop_sightings(database: Database, sightings: Iterable[Sighting]) -> None:
    """Delete the sightings, and the lists of files that only they held."""
    query, lists = "DELETE FROM sightings WHERE id = ? AND path = ? AND blob = ? RETURNING code", []
    with database.write() as connection:
        for seen in sightings:
            lists += [code for (code,) in connection.execute(query, seen).fetchall() if seen.path.endswith("/")]
        if lists:
            connection.execute(
                f"DELETE FROM code_texts WHERE id IN {EACH} AND id NOT IN ({CODE_IN_USE})", [listed(lists)]
            )
