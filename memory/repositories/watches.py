"""The repositories that the server follows by itself, and how their remotes have been answering."""

from __future__ import annotations

import json
import sqlite3
import time
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase

from ..db.database import Database
from . import repositories
from .repositories import Repository


class Forge(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"
    FORGEJO = "forgejo"
    PLAIN = "plain"


@dataclass(frozen=True)
class Watch:
    repository: Repository
    forge: Forge
    api_url: str
    project: str
    """Its path on the forge, such as `team/shop`."""
    branches: tuple[str, ...]
    poll_seconds: int
    login: str
    """Those of `token`, `ssh_key` and `github_app` that it has, joined by commas."""
    sealed_credentials: str = field(repr=False)
    sealed_secret: str = field(repr=False)
    reached_at: float | None = None
    failures: int = 0
    problem: str = ""
    delivered_at: float | None = None

    @property
    def web_url(self) -> str:
        site = self.api_url.partition("/api/v")[0].replace("://api.", "://", self.forge is Forge.GITHUB)
        return f"{site}/{self.project}" if site else ""

    @property
    def can_use_api(self) -> bool:
        return bool(self.api_url and self.project and {"token", "github_app"} & set(self.login.split(",")))

    def covers(self, branch: str) -> bool:
        """The last pattern that matches decides. One that starts with `!` leaves the branch out."""
        for pattern in reversed(self.branches):
            if fnmatchcase(branch, pattern.removeprefix("!")):
                return not pattern.startswith("!")
        return all(pattern.startswith("!") for pattern in self.branches)


def find(database: Database, repository: Repository) -> Watch | None:
    with database.read() as connection:
        row = connection.execute("SELECT * FROM watches WHERE repository = ?", (repository.id,)).fetchone()
        return _watch(database, row) if row else None


def named(database: Database, name: str) -> Watch | None:
    repository = repositories.with_name(database, name)
    return repository and find(database, repository)


def every(database: Database) -> list[Watch]:
    query = f"SELECT * FROM watches WHERE {database.caller.readable_repository('repository')}"
    with database.read() as connection:
        return [_watch(database, row) for row in connection.execute(query).fetchall()]


def exist(database: Database) -> bool:
    with database.read() as connection:
        return bool(connection.execute("SELECT 1 FROM watches LIMIT 1").fetchone())


def save(database: Database, watch: Watch) -> None:
    settings = {
        "forge": watch.forge,
        "api_url": watch.api_url,
        "project": watch.project,
        "branches": json.dumps(watch.branches),
        "poll_seconds": watch.poll_seconds,
        "login": watch.login,
        "credentials": watch.sealed_credentials,
        "secret": watch.sealed_secret,
    }
    columns, marks = ", ".join(settings), ", ".join(f":{column}" for column in settings)
    with database.write() as connection:
        connection.execute(
            f"INSERT INTO watches (repository, {columns}) VALUES (:repository, {marks})"
            f" ON CONFLICT DO UPDATE SET ({columns}) = ({marks})",
            settings | {"repository": watch.repository.id},
        )


def remove(database: Database, repository: Repository) -> None:
    """Its jobs and credentials go with it."""
    with database.write() as connection:
        connection.execute("DELETE FROM watches WHERE repository = ?", (repository.id,))


def record_contact(database: Database, repository: Repository) -> None:
    _update(database, repository, "reached_at = ?, failures = 0, problem = ''", time.time())


def record_failure(database: Database, repository: Repository, problem: str) -> None:
    _update(database, repository, "failures = failures + 1, problem = ?", problem)


def record_delivery(database: Database, repository: Repository) -> None:
    _update(database, repository, "delivered_at = ?", time.time())


def _update(database: Database, repository: Repository, assignments: str, value: object) -> None:
    with database.write() as connection:
        connection.execute(f"UPDATE watches SET {assignments} WHERE repository = ?", (value, repository.id))


def _watch(database: Database, row: sqlite3.Row) -> Watch:
    repository, forge, api_url, project, branches, *rest = row
    known = repositories.get(database, repository)
    return Watch(known, Forge(forge), api_url, project, tuple(json.loads(branches)), *rest)
