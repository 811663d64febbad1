"""The known repositories, and the commit at which each branch was indexed."""

from __future__ import annotations

import itertools
import re
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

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
    """Whether the last `index` asked for precise indexing, or None if it did not say."""
    witness: str = ""
    """An old commit of the history that it was first seen with."""
    epoch: int = 0
    """A counter that grows when the repository is joined, parted or given another remote."""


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
    """Return the repository with this id, or None if it was joined into another."""
    row = database.row("SELECT * FROM repositories WHERE id = ?", repository)
    return _repository(row) if row else None


def get(database: Database, repository: int) -> Repository:
    if found := find(database, repository):
        return found
    raise Conflict("The repository has just been joined into another.", "Try again.")


def with_name(database: Database, name: str) -> Repository | None:
    """Return the repository that has the name, or took over the one that had it, if the caller may use it."""
    successor = "(SELECT repository FROM former_repositories WHERE name = :name)"
    row = database.row(f"SELECT * FROM repositories WHERE name = :name OR id = {successor}", name=name)
    return _repository(row) if row and row["name"] in database.caller.repositories else None


def named(database: Database, name: str) -> Repository:
    """Return the repository with this name, or raise with suggestions."""
    if found := with_name(database, name):
        return found
    near = get_close_matches(name, [repository.name for repository in every(database)], cutoff=0.4)
    raise NotFound(f"There is no repository called {name!r}.", "`anchorline repo list` shows the known ones.", near)


def namesakes(database: Database, name: str) -> list[int]:
    """Return the oldest few repositories to which `add` may have given this name."""
    query = "SELECT id FROM repositories WHERE name = :name OR name GLOB :numbered ORDER BY +id LIMIT :most"
    return database.column(query, name=_stem(name), numbered=f"{_stem(name)}-[0-9]*", most=_NAMESAKES)


def names_of_others(database: Database, repository: Repository) -> set[str]:
    """Return the present and former names of the other repositories that the caller may use."""
    query = (
        "SELECT name FROM (SELECT name, id FROM repositories UNION SELECT name, repository FROM former_repositories)"
        f" WHERE id != ? AND {database.caller.readable_repository('id')}"
    )
    return set(database.column(query, repository.id))


def names_of(database: Database, repository: Repository) -> list[str]:
    """Return the repository's present and former names."""
    former = database.column("SELECT name FROM former_repositories WHERE repository = ?", repository.id)
    return [repository.name, *former]


def every(database: Database) -> list[Repository]:
    query = f"SELECT * FROM repositories WHERE {database.caller.readable_repository('id')} ORDER BY name"
    return [_repository(row) for row in database.rows(query)]


def has_anchors(database: Database, repository: int) -> bool:
    return database.exists("SELECT 1 FROM anchor_paths WHERE repository = ?", repository)


def is_watched(database: Database, repository: Repository) -> bool:
    return database.exists("SELECT 1 FROM watches WHERE repository = ?", repository.id)


def set_precise(database: Database, repository: Repository, precise: bool | None) -> Repository:
    database.execute("UPDATE repositories SET precise = ? WHERE id = ?", precise, repository.id)
    return get(database, repository.id)


def branches(database: Database, repository: Repository) -> dict[str, str]:
    """Return the commit of each indexed branch, the most recently indexed first."""
    query = "SELECT name, commit_id FROM branches WHERE repository = ? ORDER BY indexed_at DESC"
    return database.mapping(query, repository.id)


def branch_commit(database: Database, repository: Repository, branch: str) -> str | None:
    return database.value("SELECT commit_id FROM branches WHERE repository = ? AND name = ?", repository.id, branch)


def move_branch(database: Database, repository: Repository, branch: str, commit: str) -> None:
    """Record a branch's commit.

    The first branch to be indexed is the default until `main` or `master` is. A watched remote names its own default.
    """
    with database.write() as connection:
        connection.execute("REPLACE INTO branches VALUES (?, ?, ?, ?)", (repository.id, branch, commit, time.time()))
        connection.execute(
            "UPDATE repositories SET default_branch = :branch WHERE id = :id AND (default_branch = ''"
            " OR :branch IN ('main', 'master') AND default_branch NOT IN ('main', 'master'))"
            " AND id NOT IN (SELECT repository FROM watches)",
            {"branch": branch, "id": repository.id},
        )


def set_default_branch(database: Database, repository: Repository, branch: str) -> None:
    database.execute("UPDATE repositories SET default_branch = ? WHERE id = ?", branch, repository.id)


def forget_branches(database: Database, repository: Repository, names: Iterable[str]) -> None:
    rows = [(repository.id, name) for name in names]
    database.execute_many("DELETE FROM branches WHERE repository = ? AND name = ?", rows)


def set_source(database: Database, repository: Repository, source: str) -> None:
    database.execute("UPDATE repositories SET source = ? WHERE id = ?", source, repository.id)


def rename(database: Database, repository: Repository, name: str) -> None:
    database.execute("UPDATE repositories SET name = ? WHERE id = ?", name, repository.id)


def advance_epoch(database: Database, repository: Repository) -> Repository:
    with database.write() as connection:
        connection.execute("UPDATE repositories SET epoch = epoch + 1 WHERE id = ?", (repository.id,))
        return get(database, repository.id)


def _repository(row: sqlite3.Row) -> Repository:
    precise = None if row["precise"] is None else bool(row["precise"])
    fields: dict[str, Any] = {**row, "precise": precise}
    return Repository(**fields)


def _stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.")[:100] or "repository"
