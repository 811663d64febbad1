"""The URLs, folders and git folders by which each repository is known."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from ..db.database import Database
from . import repositories
from .repositories import Repository

_SELECT = "SELECT address, repository, fork, mark, base, former_name FROM repository_addresses"
# An address that stays with its repository keeps the record of how it came there.
_SAVE = """
    INSERT INTO repository_addresses (kind, address, repository, fork, mark, base)
    VALUES (:kind, :address, :id, :fork, :mark, coalesce((
        SELECT commit_id FROM branches JOIN repositories ON id = repository
        WHERE id = :id AND branches.name = default_branch
    ), ''))
    ON CONFLICT DO UPDATE SET repository = :id, fork = :fork, mark = :mark,
        base = iif(repository = :id, base, excluded.base), former_name = iif(repository = :id, former_name, '')
"""


@dataclass(frozen=True)
class ObservedRepository:
    """A repository as one checkout or URL shows it. All addresses are in their normal form."""

    source: str
    name: str
    url: str = ""
    """The remote's address. It is an absolute path when the remote is a folder."""
    aliases: tuple[str, ...] = ()
    """Other spellings of the same remote."""
    upstreams: tuple[str, ...] = ()
    """The remotes that it may be a fork of."""
    folder: str = ""
    mark: str = ""
    """An identifier of the git folder. It survives a move, and differs for a new repository in the same folder."""
    is_bare: bool = False

    @property
    def urls(self) -> tuple[str, ...]:
        return (self.url, *self.aliases) if self.url else ()


@dataclass(frozen=True)
class Address:
    address: str
    repository: int
    fork: bool
    """Whether it is a fork, which shares the repository's notes but moves no branch and keeps its commits private."""
    mark: str
    """The mark of the git folder that was last seen at a folder's path."""
    base: str
    """The commit of the repository's default branch when the address was added."""
    former_name: str
    """The repository that it belonged to before a join."""


def find(database: Database, address: str) -> Address | None:
    """Return the row of a normal URL or a folder, whether or not the caller may use its repository."""
    return next(iter(_where(database, "kind = ? AND address = ?", _kind(address), address)), None)


def find_checkout(database: Database, seen: ObservedRepository) -> Address | None:
    """Return the row of this very git folder, which may have moved, or have been seen only as another's remote."""
    if not seen.mark:
        return None
    found = _where(database, "kind = 'mark' AND address = ?", seen.mark)
    found = found or _where(database, "kind = 'folder' AND address = ? AND mark = ?", seen.folder, seen.mark)
    return next(iter(found), None)


def repository_at(database: Database, address: str) -> Repository | None:
    """Return the repository at a normal URL or a folder, if the caller may use it."""
    found = find(database, address)
    repository = found and repositories.get(database, found.repository)
    return repository if repository and repository.name in database.caller.repositories else None


def of(database: Database, repository: int) -> list[Address]:
    """Return the repository's URLs and folders."""
    return _where(database, "repository = ? AND kind != 'mark' ORDER BY address", repository)


def of_project(database: Database, url: str) -> list[Address]:
    """Return the URLs with the same path as `url`, on any host and port."""
    if os.path.isabs(url):
        return []
    condition = "kind = 'url' AND substr(address, instr(address, '/')) = ? ORDER BY repository"
    return _where(database, condition, f"/{url.partition('/')[2]}")


def forks_of(database: Database, address: str) -> list[int]:
    """Return the repositories whose checkouts have `address` as their upstream."""
    return database.column("SELECT repository FROM repository_upstreams WHERE address = ? ORDER BY repository", address)


def save(database: Database, address: str, repository: int, *, fork: bool = False, mark: str = "") -> None:
    """Give a normal URL or a folder to the repository."""
    database.execute(_SAVE, kind=_kind(address), address=address, id=repository, fork=fork, mark=mark)


def save_checkout(database: Database, seen: ObservedRepository, repository: int, *, fork: bool) -> None:
    with database.write():
        if seen.folder:
            save(database, seen.folder, repository, fork=fork, mark=seen.mark)
        if seen.mark:
            database.execute(_SAVE, kind="mark", address=seen.mark, id=repository, fork=fork, mark="")


def save_upstreams(database: Database, upstreams: Iterable[str], repository: int) -> None:
    rows = [(address, repository) for address in upstreams]
    database.execute_many("INSERT OR IGNORE INTO repository_upstreams VALUES (?, ?)", rows)


def has_no_remote(database: Database, repository: int) -> bool:
    """Return whether the repository is known only by one folder on this machine."""
    known = of(database, repository)
    return len(known) == 1 and os.path.isabs(known[0].address)


def _kind(address: str) -> str:
    return "folder" if os.path.isabs(address) else "url"


def _where(database: Database, condition: str, *values: object) -> list[Address]:
    rows = database.rows(f"{_SELECT} WHERE {condition}", *values)
    return [Address(address, repository, bool(fork), *rest) for address, repository, fork, *rest in rows]
