"""What the pull request bot may do in each repository. No file of a repository has a say in it."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from enum import StrEnum

from ..access.caller import Caller, Reach, Role
from ..db.database import Database, listed
from .repositories import Repository

SECRET_PREFIX = "whsec_"


class StatusMode(StrEnum):
    ADVISORY = "advisory"
    BLOCKING = "blocking"
    OFF = "off"


@dataclass(frozen=True)
class Bot:
    repository: Repository
    namespaces: tuple[str, ...] = ()
    """Only their notes ever leave the server."""
    status: StatusMode = StatusMode.ADVISORY
    sealed_webhook: str = field(default="", repr=False)
    sealed_webhook_secret: str = field(default="", repr=False)

    @property
    def caller(self) -> Caller:
        return Caller("bot", Role.VIEWER, Reach.of(self.namespaces), repositories=Reach.of([self.repository.name]))

    @property
    def is_idle(self) -> bool:
        """A status that merging waits for is owed even when no note can be shown."""
        return not self.namespaces and self.status is not StatusMode.BLOCKING


def of(database: Database, repository: Repository) -> Bot:
    query = "SELECT namespaces, status, webhook, webhook_secret FROM bots WHERE repository = ?"
    with database.read() as connection:
        row = connection.execute(query, (repository.id,)).fetchone()
    return Bot(repository, tuple(json.loads(row[0])), StatusMode(row[1]), *row[2:]) if row else Bot(repository)


def save(database: Database, bot: Bot) -> None:
    row = (bot.repository.id, listed(bot.namespaces), bot.status, bot.sealed_webhook, bot.sealed_webhook_secret)
    with database.write() as connection:
        connection.execute(
            "INSERT INTO bots VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET namespaces = excluded.namespaces,"
            " status = excluded.status, webhook = excluded.webhook, webhook_secret = excluded.webhook_secret",
            row,
        )


def has_news(database: Database) -> bool:
    with database.read() as connection:
        return bool(connection.execute("SELECT 1 FROM bot_news LIMIT 1").fetchone())


def take_news(database: Database) -> dict[int, set[str]]:
    """By repository, the paths whose notes have changed since the last call."""
    news: dict[int, set[str]] = defaultdict(set)
    with database.write() as connection:
        for repository, path in connection.execute("DELETE FROM bot_news RETURNING repository, path").fetchall():
            news[repository].add(path)
    return news
