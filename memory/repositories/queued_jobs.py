"""The queued jobs of watched repositories. They are stored here, so a crash of the server or of Redis loses none."""

from __future__ import annotations

import time
from dataclasses import dataclass
from enum import StrEnum

from ..db.database import Database
from . import repositories
from .repositories import Repository

# A job that failed for good is tried afresh when a poll asks for it this long afterwards.
_REST_SECONDS = 900


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FAILED = "failed"


@dataclass(frozen=True)
class QueuedJob:
    id: int
    kind: str
    repository: Repository
    subject: str
    """A branch, the number of a pull request, or empty."""
    state: JobState
    since: float
    due_at: float
    attempts: int
    """The number of attempts that have failed."""
    problem: str


def add(database: Database, kind: str, repository: Repository, subject: str, version: str, since: float) -> bool:
    """Queue a watched repository's job, or merge it into an equal one. Return whether the queue changed."""
    row = {"kind": kind, "repository": repository.id, "subject": subject, "version": version, "since": since}
    statement = """
        INSERT INTO jobs (kind, repository, subject, version, state, since, due_at)
        SELECT :kind, repository, :subject, :version, 'waiting', :since, :now FROM watches
        WHERE repository = :repository
        ON CONFLICT DO UPDATE SET
            version = :version, due_at = min(due_at, :now), attempts = 0,
            state = iif(state = 'running', state, 'waiting'),
            again_since = iif(state = 'running', coalesce(again_since, :since), NULL)
        WHERE :version = '' OR :version != version OR state = 'failed' AND due_at < :now - :rest
    """
    return database.execute(statement, **row, now=time.time(), rest=_REST_SECONDS) > 0


def every(database: Database, repository: Repository | None = None) -> list[QueuedJob]:
    """Return the jobs of one repository, or of all that the caller may use, oldest first."""
    query = (
        "SELECT id, kind, repository, subject, state, since, due_at, attempts, problem FROM jobs"
        f" WHERE (:id IS NULL OR repository = :id) AND {database.caller.readable_repository('repository')} ORDER BY id"
    )
    rows = database.rows(query, id=repository and repository.id)
    known = {number: repositories.get(database, number) for number in {row["repository"] for row in rows}}
    return [QueuedJob(row[0], row[1], known[row[2]], row[3], JobState(row[4]), *row[5:]) for row in rows]


def begin(database: Database, job: QueuedJob) -> None:
    database.execute("UPDATE jobs SET state = 'running' WHERE id = ?", job.id)


def succeed(database: Database, job: QueuedJob) -> None:
    """Remove a finished job, or queue it anew if it was requested again while it ran."""
    with database.write() as connection:
        connection.execute("DELETE FROM jobs WHERE id = ? AND again_since IS NULL", (job.id,))
        query = "UPDATE jobs SET state = 'waiting', since = again_since, again_since = NULL, problem = '' WHERE id = ?"
        connection.execute(query, (job.id,))


def fail(database: Database, job: QueuedJob, problem: str, attempts: int, delay: float | None) -> None:
    """Record a failure, and retry after `delay` unless that is None.

    If the job was requested again while it ran, that request still gets attempts of its own.
    """
    statement = """
        UPDATE jobs SET
            state = iif(:delay IS NULL AND again_since IS NULL, 'failed', 'waiting'),
            attempts = iif(again_since IS NULL, :attempts, 0),
            due_at = :now + coalesce(:delay, 0), again_since = NULL, problem = :problem
        WHERE id = :id
    """
    database.execute(statement, id=job.id, problem=problem, attempts=attempts, delay=delay, now=time.time())


def retry(database: Database, job: QueuedJob) -> None:
    query = "UPDATE jobs SET state = 'waiting', attempts = 0, due_at = ? WHERE id = ? AND state != 'running'"
    database.execute(query, time.time(), job.id)


def recover(database: Database) -> None:
    """Queue again the jobs that were running when the last server ended."""
    database.execute("UPDATE jobs SET state = 'waiting', again_since = NULL WHERE state = 'running'")
