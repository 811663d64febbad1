"""The pull request bot's settings, and its record of the pull requests and flags that it has handled.

The settings are kept here so that no file of a repository has a say in what the bot may do.
"""

from __future__ import annotations

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ..access.caller import Caller, NameSet, Role
from ..db.database import EACH, Database, listed
from .repositories import Repository

SECRET_PREFIX = "whsec_"

_PULL_REQUESTS = "SELECT number, head, base_branch, merge_base, comment, status, due_at FROM pull_requests"
_CHECK_RESULTS = "SELECT number, status_place, passes, description FROM pull_requests"


class StatusMode(StrEnum):
    ADVISORY = "advisory"
    BLOCKING = "blocking"
    OFF = "off"


@dataclass(frozen=True)
class Bot:
    repository: Repository
    namespaces: tuple[str, ...] = ()
    """The only namespaces whose notes may leave the server."""
    status: StatusMode = StatusMode.ADVISORY
    sealed_webhook: str = field(default="", repr=False)
    sealed_webhook_secret: str = field(default="", repr=False)
    documents: bool | None = None
    """Whether to report on documents. None means whenever it reports on notes."""
    users: tuple[str, ...] = ()
    """The only other repositories that it may name, as users of this one's code."""

    @property
    def caller(self) -> Caller:
        return Caller("bot", Role.VIEWER, NameSet.of(self.namespaces), repositories=NameSet.of([self.repository.name]))

    @property
    def caller_among_users(self) -> Caller:
        """The rights with which it looks for uses in other repositories. They include no notes."""
        return Caller("bot", Role.VIEWER, repositories=NameSet.of([self.repository.name, *self.users]))

    @property
    def is_idle(self) -> bool:
        """Whether it has nothing to post. A status that blocks merging is owed even when no note can be shown."""
        return not (self.users or self._checks_notes or self.documents)

    @property
    def checks_documents(self) -> bool:
        return self._checks_notes if self.documents is None else bool(self.documents)

    @property
    def _checks_notes(self) -> bool:
        return bool(self.namespaces) or self.status is StatusMode.BLOCKING


class PullRequestState(NamedTuple):
    """An open pull request, as the bot last left it. Losing one costs a few requests, but no second comment."""

    number: int
    head: str = ""
    base_branch: str = ""
    merge_base: str = ""
    comment: str = ""
    """A hash of what was last posted, as is `status`."""
    status: str = ""
    due_at: float | None = None
    """The time from which a poll looks at it again, even though nothing was pushed."""


class CheckResult(NamedTuple):
    """What a pull request's own check found."""

    number: int
    place: str
    """The commit or pipeline that its status is on, or empty if there is none."""
    passes: bool
    description: str


def of(database: Database, repository: Repository) -> Bot:
    query = "SELECT namespaces, status, webhook, webhook_secret, documents, users FROM bots WHERE repository = ?"
    if not (row := database.row(query, repository.id)):
        return Bot(repository)
    namespaces, status, webhook, secret, documents, opened = row
    users = database.column(f"SELECT name FROM repositories WHERE id IN {EACH} ORDER BY name", opened)
    return Bot(repository, tuple(json.loads(namespaces)), StatusMode(status), webhook, secret, documents, tuple(users))


def save(database: Database, bot: Bot) -> None:
    row = (bot.repository.id, listed(bot.namespaces), bot.status, bot.sealed_webhook, bot.sealed_webhook_secret)
    users = database.column(f"SELECT id FROM repositories WHERE name IN {EACH}", listed(bot.users))
    database.execute(
        "INSERT INTO bots VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET namespaces = excluded.namespaces,"
        " status = excluded.status, webhook = excluded.webhook, webhook_secret = excluded.webhook_secret,"
        " documents = excluded.documents, users = excluded.users",
        *row,
        bot.documents,
        listed(users),
    )


def has_news(database: Database) -> bool:
    return database.exists("SELECT 1 FROM bot_news LIMIT 1")


def take_news(database: Database) -> dict[int, set[str]]:
    """Return and forget the paths whose notes have changed since the last call, by repository."""
    news: dict[int, set[str]] = defaultdict(set)
    with database.write() as connection:
        for repository, path in connection.execute("DELETE FROM bot_news RETURNING repository, path").fetchall():
            news[repository].add(path)
    return news


def pull_requests(database: Database, repository: Repository) -> dict[int, PullRequestState]:
    rows = database.rows(f"{_PULL_REQUESTS} WHERE repository = ?", repository.id)
    return {row["number"]: PullRequestState(*row) for row in rows}


def find_pull_request(database: Database, repository: Repository, number: int) -> PullRequestState | None:
    row = database.row(f"{_PULL_REQUESTS} WHERE repository = ? AND number = ?", repository.id, number)
    return PullRequestState(*row) if row else None


def pull_requests_touching(database: Database, repository: Repository, paths: Iterable[str]) -> list[int]:
    """Return the numbers of the pull requests that change any of `paths`."""
    query = (
        "SELECT number FROM pull_requests WHERE repository = ?"
        f" AND EXISTS (SELECT 1 FROM json_each(paths) AS changed WHERE changed.value IN {EACH})"
    )
    return database.column(query, repository.id, listed(paths))


def save_pull_request(database: Database, repository: Repository, state: PullRequestState) -> None:
    """Store a pull request's state, unless the repository is no longer watched."""
    columns, marks = ", ".join(PullRequestState._fields), ", ".join(f":{column}" for column in PullRequestState._fields)
    database.execute(
        f"INSERT INTO pull_requests (repository, {columns}) SELECT repository, {marks} FROM bots"
        f" WHERE repository = :repository ON CONFLICT DO UPDATE SET ({columns}) = ({marks})",
        repository=repository.id,
        **state._asdict(),
    )


def set_pull_request_paths(database: Database, repository: Repository, number: int, paths: Iterable[str]) -> None:
    query = "UPDATE pull_requests SET paths = ? WHERE repository = ? AND number = ?"
    database.execute(query, listed(paths), repository.id, number)


def forget_pull_request(database: Database, repository: Repository, number: int) -> None:
    database.execute("DELETE FROM pull_requests WHERE repository = ? AND number = ?", repository.id, number)


def check_results(database: Database, repository: Repository, place: str) -> list[CheckResult]:
    rows = database.rows(f"{_CHECK_RESULTS} WHERE repository = ? AND status_place = ?", repository.id, place)
    return [CheckResult(*row) for row in rows]


def save_check_result(database: Database, repository: Repository, result: CheckResult) -> list[int]:
    """Store a result. If it is new, return the other pull requests at its old and new places, with revisions raised."""
    key = (repository.id, result.number)
    row = database.row(f"{_CHECK_RESULTS} WHERE repository = ? AND number = ?", *key)
    if not row or (old := CheckResult(*row)) == result:
        return []
    with database.write() as connection:
        connection.execute(
            "UPDATE pull_requests SET status_place = ?, passes = ?, description = ?"
            " WHERE repository = ? AND number = ?",
            (result.place, result.passes, result.description, *key),
        )
        others = connection.execute(
            "UPDATE pull_requests SET status_revision = status_revision + 1"
            " WHERE repository = ? AND number != ? AND status_place IN (?, ?) AND status_place != '' RETURNING number",
            (*key, old.place, result.place),
        )
        return [number for (number,) in others]


def status_revision(database: Database, repository: Repository, number: int) -> int | None:
    """Return how often other pull requests have changed the status that this one shares with them."""
    query = "SELECT status_revision FROM pull_requests WHERE repository = ? AND number = ?"
    return database.value(query, repository.id, number)


def unsent_flags(database: Database, repository: Repository, flags: Mapping[int, tuple[int, bool]]) -> dict[int, str]:
    """Record which anchors are flagged, and return a message id for each flag that the webhook has not had.

    `flags` maps every raised anchor to its vouch, and to whether the code contradicts the note. A flag that becomes
    contradicted is a new one. A flag keeps its message id however often it is tried.
    """
    with database.write() as connection:
        query = "SELECT anchor, vouch, contradicted FROM sent_flags WHERE repository = ?"
        ended = [
            (anchor,)
            for anchor, vouch, contradicted in database.rows(query, repository.id)
            if flags.get(anchor) not in ((vouch, False), (vouch, contradicted))
        ]
        connection.executemany("DELETE FROM sent_flags WHERE anchor = ?", ended)
        connection.executemany(
            "INSERT OR IGNORE INTO sent_flags (anchor, repository, vouch, contradicted, message_id)"
            " SELECT anchors.id, repository, ?, ?, ? FROM anchors JOIN bots USING (repository) WHERE anchors.id = ?",
            [(*flag, f"msg_{secrets.token_hex(12)}", anchor) for anchor, flag in flags.items()],
        )
        query = "SELECT anchor, message_id FROM sent_flags WHERE repository = ? AND sent_at IS NULL ORDER BY anchor"
        return database.mapping(query, repository.id)


def mark_flag_sent(database: Database, anchor: int) -> None:
    database.execute("UPDATE sent_flags SET sent_at = ? WHERE anchor = ?", time.time(), anchor)
