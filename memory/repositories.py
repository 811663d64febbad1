"""Which repositories exist, what each is recognised by, and the commit that each branch was indexed at."""

from __future__ import annotations

import itertools
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from ..core.errors import NotFound
from .database import Database


@dataclass(frozen=True)
class Repository:
    id: int
    name: str
    source: str
    """A folder, or a URL without its credentials."""
    default_branch: str = ""
    precise: bool | None = None
    """What the last `index` was told, if anything."""


@dataclass(frozen=True)
class Sighting:
    """What can be told of a repository by looking at a checkout of it, or at its URL."""

    source: str
    name: str
    url: str = ""
    """Normalised. It is an absolute path when the remote is a folder."""
    folder: str = ""
    mark: str = ""
    """Stays the same when the folder moves, and differs for a new repository in the same folder."""


def identify(
    database: Database, seen: Sighting, holds_any: Callable[[list[str]], bool], witness: Callable[[], str]
) -> Repository:
    """Finds or adds the repository, and remembers its addresses.

    A folder can be reused for other code, so it counts only if the checkout `holds_any` commit known of the repository.
    """
    remote_kind = "folder" if os.path.isabs(seen.url) else "url"
    with database.write() as connection:

        def related(repository: int | None) -> int | None:
            commits = _known_commits(connection, repository) if repository else []
            return repository if not commits or holds_any(commits) else None

        remote = _at(connection, remote_kind, seen.url)
        is_certain = remote_kind == "url" or _is_watched(connection, remote)
        found = (
            _at(connection, "mark", seen.mark)
            or (remote if is_certain else related(remote))
            or related(_at(connection, "folder", seen.folder))
            or next(filter(related, _vanished(connection) if seen.folder else []), None)
            or add(connection, seen, witness())
        )
        for kind, address in (("mark", seen.mark), ("folder", seen.folder)):
            if address:
                connection.execute("REPLACE INTO repository_addresses VALUES (?, ?, ?)", (kind, address, found))
        if seen.url:
            verb = "INSERT OR IGNORE" if is_certain or related(remote) else "REPLACE"
            connection.execute(f"{verb} INTO repository_addresses VALUES (?, ?, ?)", (remote_kind, seen.url, found))
        source = get(database, found).source
        if not seen.folder or (os.path.isabs(source) and not os.path.exists(source)):
            connection.execute("UPDATE repositories SET source = ? WHERE id = ?", (seen.source, found))
        return get(database, found)


def get(database: Database, repository: int) -> Repository:
    with database.read() as connection:
        return _repository(connection.execute("SELECT * FROM repositories WHERE id = ?", (repository,)).fetchone())


def named(database: Database, name: str) -> Repository:
    with database.read() as connection:
        row = connection.execute("SELECT * FROM repositories WHERE name = ?", (name,)).fetchone()
        if row and name in database.caller.repositories:
            return _repository(row)
    near = get_close_matches(name, [repository.name for repository in every(database)], cutoff=0.4)
    raise NotFound(f"There is no repository called {name!r}.", "`anchorline repo list` shows the known ones.", near)


def with_url(database: Database, url: str) -> Repository | None:
    with database.read() as connection:
        found = _at(connection, "folder" if os.path.isabs(url) else "url", url)
    repository = get(database, found) if found else None
    return repository if repository and repository.name in database.caller.repositories else None


def every(database: Database) -> list[Repository]:
    with database.read() as connection:
        query = f"SELECT * FROM repositories WHERE {database.caller.readable_repository('id')} ORDER BY name"
        return [_repository(row) for row in connection.execute(query)]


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


def register(database: Database, known: Repository | None, seen: Sighting) -> Repository:
    """Adds a repository under exactly this name and remote, or gives them to the one that is `known`."""
    with database.write() as connection:
        number = known.id if known else add(connection, seen, "")
        connection.execute(
            "UPDATE repositories SET name = ?, source = ? WHERE id = ?", (seen.name, seen.source, number)
        )
        kind = "folder" if os.path.isabs(seen.url) else "url"
        connection.execute("REPLACE INTO repository_addresses VALUES (?, ?, ?)", (kind, seen.url, number))
        return get(database, number)


def _repository(row: sqlite3.Row) -> Repository:
    precise = None if row["precise"] is None else bool(row["precise"])
    return Repository(row["id"], row["name"], row["source"], row["default_branch"], precise)


def _at(connection: sqlite3.Connection, kind: str, address: str) -> int | None:
    query = "SELECT repository FROM repository_addresses WHERE kind = ? AND address = ?"
    row = connection.execute(query, (kind, address)).fetchone()
    return row[0] if row else None


def _is_watched(connection: sqlite3.Connection, repository: int | None) -> bool:
    """The server then keeps up with whatever its folder holds, so a clone that is behind is still a clone of it."""
    return bool(connection.execute("SELECT 1 FROM watches WHERE repository = ?", (repository,)).fetchone())


def _known_commits(connection: sqlite3.Connection, repository: int) -> list[str]:
    query = (
        "SELECT witness FROM repositories WHERE id = :id UNION SELECT commit_id FROM branches WHERE repository = :id"
    )
    return [commit for (commit,) in connection.execute(query, {"id": repository}) if commit]


def _vanished(connection: sqlite3.Connection) -> Iterable[int]:
    """Repositories known by their folder alone, which is no longer there: one may have moved to another disk."""
    rows = connection.execute(
        "SELECT id, source FROM repositories WHERE witness != ''"
        " AND id NOT IN (SELECT repository FROM repository_addresses WHERE kind = 'url') ORDER BY id DESC"
    )
    return [repository for repository, source in rows if not os.path.exists(source)]


def add(connection: sqlite3.Connection, seen: Sighting, witness: str) -> int:
    stem = re.sub(r"[^\w.-]+", "-", seen.name).strip("-.")[:100] or "repository"
    taken = {name for (name,) in connection.execute("SELECT name FROM repositories")}
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    row = (next(name for name in names if name not in taken), seen.source, witness)
    query = "INSERT INTO repositories (name, source, witness) VALUES (?, ?, ?) RETURNING id"
    return connection.execute(query, row).fetchall()[0][0]
