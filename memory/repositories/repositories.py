"""Which repositories exist, and the commit that each branch was indexed at."""

from __future__ import annotations

import itertools
import re
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from ...core.errors import Conflict, NotFound
from ..db.database import Database

_NAMESAKES = 8


@dataclass(frozen=True)
class Repository:
    id: int
    name: str
    source: str
    """A folder, or a URL without its credentials."""
    default_branch: str = ""
    precise: bool | None = None
    """What the last `index` was told, if anything."""
    witness: str = ""
    """An old commit of the history that it was first seen with."""
    epoch: int = 0
    """Grows when it is joined, parted or given another remote."""


def add(database: Database, name: str, source: str) -> Repository:
    """Add a repository. Its name gets a number if another repository has that name, or had it before a join."""
    stem = _stem(name)
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    taken = "SELECT 1 FROM repositories WHERE name = :name UNION SELECT 1 FROM former_repositories WHERE name = :name"
    with database.write() as connection:
        free = next(name for name in names if not connection.execute(taken, {"name": name}).fetchone())
        query = "INSERT INTO repositories (name, source) VALUES (?, ?) RETURNING *"
        return _repository(connection.execute(query, (free, source)).fetchall()[0])


def find(database: Database, repository: int) -> Repository | None:
    """Return None for one that was joined into another."""
    with database.read() as connection:
        row = connection.execute("SELECT * FROM repositories WHERE id = ?", (repository,)).fetchone()
    return _repository(row) if row else None


def get(database: Database, repository: int) -> Repository:
    if found := find(database, repository):
        return found
    raise Conflict("The repository has just been joined into another.", "Try again.")


def with_name(database: Database, name: str) -> Repository | None:
    """Return the repository that has the name, or took over the one that had it, if the caller may use it."""
    query = (
        "SELECT * FROM repositories WHERE name = :name"
        " OR id = (SELECT repository FROM former_repositories WHERE name = :name)"
    )
    with database.read() as connection:
        row = connection.execute(query, {"name": name}).fetchone()
    return _repository(row) if row and row["name"] in database.caller.repositories else None


def named(database: Database, name: str) -> Repository:
    if found := with_name(database, name):
        return found
    near = get_close_matches(name, [repository.name for repository in every(database)], cutoff=0.4)
    raise NotFound(f"There is no repository called {name!r}.", "`anchorline repo list` shows the known ones.", near)


def namesakes(database: Database, name: str) -> list[int]:
    """Return the oldest few repositories to which `add` may have given this name."""
    query = "SELECT id FROM repositories WHERE name = :name OR name GLOB :numbered ORDER BY +id LIMIT :most"
    values = {"name": _stem(name), "numbered": f"{_stem(name)}-[0-9]*", "most": _NAMESAKES}
    with database.read() as connection:
        return [repository for (repository,) in connection.execute(query, values)]


def names_of_others(database: Database, repository: Repository) -> set[str]:
    """Return the present and former names of the other repositories that the caller may use."""
    query = (
        "SELECT name FROM (SELECT name, id FROM repositories UNION SELECT name, repository FROM former_repositories)"
        f" WHERE id != ? AND {database.caller.readable_repository('id')}"
    )
    with database.read() as connection:
        return {name for (name,) in connection.execute(query, (repository.id,))}


def every(database: Database) -> list[Repository]:
    with database.read() as connection:
        query = f"SELECT * FROM repositories WHERE {database.caller.readable_repository('id')} ORDER BY name"
        return [_repository(row) for row in connection.execute(query)]


def has_anchors(database: Database, repository: int) -> bool:
    with database.read() as connection:
        return bool(connection.execute("SELECT 1 FROM anchor_paths WHERE repository = ?", (repository,)).fetchone())


def is_watched(database: Database, repository: Repository) -> bool:
    with database.read() as connection:
        return bool(connection.execute("SELECT 1 FROM watches WHERE repository = ?", (repository.id,)).fetchone())


def set_precise(database: Database, repository: Repository, precise: bool | None) -> Repository:
    with database.write() as connection:
        connection.execute("UPDATE repositories SET precise = ? WHERE id = ?", (precise, repository.id))
    return get(database, repository.id)


def branches(database: Database, repository: Repository) -> dict[str, str]:
    """The commit of each indexed branch, the most recently indexed first."""
    query = "SELECT name, commit_id FROM branches WHERE repository = ? ORDER BY indexed_at DESC"
    with database.read() as connection:
        return dict(map(tuple, connection.execute(query, (repository.id,))))


def branch_commit(database: Database, repository: Repository, branch: str) -> str | None:
    query = "SELECT commit_id FROM branches WHERE repository = ? AND name = ?"
    with database.read() as connection:
        row = connection.execute(query, (repository.id, branch)).fetchone()
    return row[0] if row else None


def move_branch(database: Database, repository: Repository, branch: str, commit: str) -> None:
    """The first branch to be indexed is the default, until `main` or `master` is. A watched remote names its own."""
    with database.write() as connection:
        connection.execute("REPLACE INTO branches VALUES (?, ?, ?, ?)", (repository.id, branch, commit, time.time()))
        connection.execute(
            "UPDATE repositories SET default_branch = :branch WHERE id = :id AND (default_branch = ''"
            " OR :branch IN ('main', 'master') AND default_branch NOT IN ('main', 'master'))"
            " AND id NOT IN (SELECT repository FROM watches)",
            {"branch": branch, "id": repository.id},
        )


def set_default_branch(database: Database, repository: Repository, branch: str) -> None:
    with database.write() as connection:
        connection.execute("UPDATE repositories SET default_branch = ? WHERE id = ?", (branch, repository.id))


def forget_branches(database: Database, repository: Repository, names: Iterable[str]) -> None:
    with database.write() as connection:
        rows = [(repository.id, name) for name in names]
        connection.executemany("DELETE FROM branches WHERE repository = ? AND name = ?", rows)


def set_source(database: Database, repository: Repository, source: str) -> None:
    with database.write() as connection:
        connection.execute("UPDATE repositories SET source = ? WHERE id = ?", (source, repository.id))


def rename(database: Database, repository: Repository, name: str) -> None:
    with database.write() as connection:
        connection.execute("UPDATE repositories SET name = ? WHERE id = ?", (name, repository.id))


def advance_epoch(database: Database, repository: Repository) -> Repository:
    with database.write() as connection:
        connection.execute("UPDATE repositories SET epoch = epoch + 1 WHERE id = ?", (repository.id,))
        return get(database, repository.id)


def _repository(row: sqlite3.Row) -> Repository:
    precise = None if row["precise"] is None else bool(row["precise"])
    return Repository(
        row["id"], row["name"], row["source"], row["default_branch"], precise, row["witness"], row["epoch"]
    )


def _stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:100] or "repository"
