"""The work that is owed for watched repositories. It is kept here, so a crash of the server or of Redis loses none."""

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
    """How many have failed."""
    problem: str


def add(database: Database, kind: str, repository: Repository, subject: str, version: str, since: float) -> bool:
    """Folds into the job that is already there. False when that changed nothing, or the repository is not watched."""
    row = {"kind": kind, "repository": repository.id, "subject": subject, "version": version, "since": since}
    with database.write() as connection:
        added = connection.execute(
            """
            INSERT INTO jobs (kind, repository, subject, version, state, since, due_at)
            SELECT :kind, repository, :subject, :version, 'waiting', :since, :now FROM watches
            WHERE repository = :repository
            ON CONFLICT DO UPDATE SET
                version = :version, due_at = min(due_at, :now), attempts = 0,
                state = iif(state = 'running', state, 'waiting'),
                again_since = iif(state = 'running', coalesce(again_since, :since), NULL)
            WHERE :version = '' OR :version != version OR state = 'failed' AND due_at < :now - :rest
            """,
            row | {"now": time.time(), "rest": _REST_SECONDS},
        )
    return added.rowcount > 0


def every(database: Database, repository: Repository | None = None) -> list[QueuedJob]:
    """The oldest first."""
    query = (
        "SELECT id, kind, repository, subject, state, since, due_at, attempts, problem FROM jobs"
        f" WHERE (:id IS NULL OR repository = :id) AND {database.caller.readable_repository('repository')} ORDER BY id"
    )
    with database.read() as connection:
        rows = connection.execute(query, {"id": repository and repository.id}).fetchall()
        known = {number: repositories.get(database, number) for number in {row["repository"] for row in rows}}
    return [QueuedJob(row[0], row[1], known[row[2]], row[3], JobState(row[4]), *row[5:]) for row in rows]


def begin(database: Database, job: QueuedJob) -> None:
    with database.write() as connection:
        connection.execute("UPDATE jobs SET state = 'running' WHERE id = ?", (job.id,))


def succeed(database: Database, job: QueuedJob) -> None:
    with database.write() as connection:
        connection.execute("DELETE FROM jobs WHERE id = ? AND again_since IS NULL", (job.id,))
        connection.execute(
            "UPDATE jobs SET state = 'waiting', since = again_since, again_since = NULL, problem = '' WHERE id = ?",
            (job.id,),
        )


def fail(database: Database, job: QueuedJob, problem: str, attempts: int, delay: float | None) -> None:
    """With no `delay` it stays failed. A request that came while it ran is still owed its own attempts."""
    with database.write() as connection:
        connection.execute(
            """
            UPDATE jobs SET
                state = iif(:delay IS NULL AND again_since IS NULL, 'failed', 'waiting'),
                attempts = iif(again_since IS NULL, :attempts, 0),
                due_at = :now + coalesce(:delay, 0), again_since = NULL, problem = :problem
            WHERE id = :id
            """,
            {"id": job.id, "problem": problem, "attempts": attempts, "delay": delay, "now": time.time()},
        )


def retry(database: Database, job: QueuedJob) -> None:
    query = "UPDATE jobs SET state = 'waiting', attempts = 0, due_at = ? WHERE id = ? AND state != 'running'"
    with database.write() as connection:
        connection.execute(query, (time.time(), job.id))


def recover(database: Database) -> None:
    """What ran when the last server ended waits again."""
    with database.write() as connection:
        connection.execute("UPDATE jobs SET state = 'waiting', again_since = NULL WHERE state = 'running'")
