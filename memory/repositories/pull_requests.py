"""Open pull requests, as the bot last saw and left them. Losing a row costs a few requests, and no second comment."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..db.database import EACH, Database, listed
from .repositories import Repository

_SELECT = (
    "SELECT number, head, base_branch, merge_base, comment, status, due_at FROM pull_requests WHERE repository = ?"
)


class Seen(NamedTuple):
    number: int
    head: str = ""
    base_branch: str = ""
    merge_base: str = ""
    comment: str = ""
    """A hash of what was last posted, as is `status`."""
    status: str = ""
    due_at: float | None = None
    """From when a poll looks at it again, though nothing was pushed."""


def every(database: Database, repository: Repository) -> dict[int, Seen]:
    with database.read() as connection:
        return {row[0]: Seen(*row) for row in connection.execute(_SELECT, (repository.id,))}


def find(database: Database, repository: Repository, number: int) -> Seen | None:
    with database.read() as connection:
        row = connection.execute(f"{_SELECT} AND number = ?", (repository.id, number)).fetchone()
    return Seen(*row) if row else None


def touching(database: Database, repository: Repository, paths: Iterable[str]) -> list[int]:
    query = (
        "SELECT number FROM pull_requests WHERE repository = ?"
        f" AND EXISTS (SELECT 1 FROM json_each(paths) AS one WHERE one.value IN {EACH})"
    )
    with database.read() as connection:
        return [number for (number,) in connection.execute(query, (repository.id, listed(paths)))]


def save(database: Database, repository: Repository, seen: Seen) -> None:
    """Does nothing once the repository is no longer watched."""
    columns, marks = ", ".join(Seen._fields), ", ".join(f":{column}" for column in Seen._fields)
    with database.write() as connection:
        connection.execute(
            f"INSERT INTO pull_requests (repository, {columns}) SELECT repository, {marks} FROM bots"
            f" WHERE repository = :repository ON CONFLICT DO UPDATE SET ({columns}) = ({marks})",
            seen._asdict() | {"repository": repository.id},
        )


def set_paths(database: Database, repository: Repository, number: int, paths: Iterable[str]) -> None:
    query = "UPDATE pull_requests SET paths = ? WHERE repository = ? AND number = ?"
    with database.write() as connection:
        connection.execute(query, (listed(paths), repository.id, number))


def forget(database: Database, repository: Repository, numbers: Iterable[int]) -> None:
    query = f"DELETE FROM pull_requests WHERE repository = ? AND number IN {EACH}"
    with database.write() as connection:
        connection.execute(query, (repository.id, listed(numbers)))
