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
    """The repository's path on the forge, such as `team/shop`."""
    branches: tuple[str, ...]
    poll_seconds: int
    login: str
    """The kinds of credential that it has, out of `token`, `ssh_key` and `github_app`, joined by commas."""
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
        """Return whether the branch is watched. The last matching pattern decides, and a leading `!` excludes."""
        for pattern in reversed(self.branches):
            if fnmatchcase(branch, pattern.removeprefix("!")):
                return not pattern.startswith("!")
        return all(pattern.startswith("!") for pattern in self.branches)


def find(database: Database, repository: Repository) -> Watch | None:
    row = database.row("SELECT * FROM watches WHERE repository = ?", repository.id)
    return _watch(database, row) if row else None


def named(database: Database, name: str) -> Watch | None:
    repository = repositories.with_name(database, name)
    return repository and find(database, repository)


def every(database: Database) -> list[Watch]:
    query = f"SELECT * FROM watches WHERE {database.caller.readable_repository('repository')}"
    return [_watch(database, row) for row in database.rows(query)]


def exist(database: Database) -> bool:
    return database.exists("SELECT 1 FROM watches LIMIT 1")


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
    database.execute(
        f"INSERT INTO watches (repository, {columns}) VALUES (:repository, {marks})"
        f" ON CONFLICT DO UPDATE SET ({columns}) = ({marks})",
        repository=watch.repository.id,
        **settings,
    )


def remove(database: Database, repository: Repository) -> None:
    """Stop watching a repository, which also deletes its jobs and credentials."""
    database.execute("DELETE FROM watches WHERE repository = ?", repository.id)


def record_contact(database: Database, repository: Repository) -> None:
    _update(database, repository, "reached_at = ?, failures = 0, problem = ''", time.time())


def record_failure(database: Database, repository: Repository, problem: str) -> None:
    _update(database, repository, "failures = failures + 1, problem = ?", problem)


def record_delivery(database: Database, repository: Repository) -> None:
    _update(database, repository, "delivered_at = ?", time.time())


def _update(database: Database, repository: Repository, assignments: str, value: object) -> None:
    database.execute(f"UPDATE watches SET {assignments} WHERE repository = ?", value, repository.id)


def _watch(database: Database, row: sqlite3.Row) -> Watch:
    repository, forge, api_url, project, branches, *rest = row
    known = repositories.get(database, repository)
    return Watch(known, Forge(forge), api_url, project, tuple(json.loads(branches)), *rest)
