"""Asking for a job: work on a watched repository that is stored until it is done. `worker/queue/` runs the jobs."""

from __future__ import annotations

import random
import time

from ..core.errors import Unavailable
from ..memory.repositories import queued_jobs
from ..memory.repositories.repositories import Repository
from .home import Home

_JITTER = 0.15


class Postponed(Unavailable):
    """The job cannot be done yet. It runs again after `seconds`, and no attempt is counted."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


def enqueue(
    home: Home, kind: str, repository: Repository, subject: str = "", version: str = "", since: float = 0
) -> None:
    """Store a job, within the caller's transaction if any. Asking again for the same `version` changes nothing."""
    if queued_jobs.add(home.database, kind, repository, subject, version, since or time.time()):
        home.jobs_due.set()


def jittered(seconds: float) -> float:
    return seconds * random.uniform(1 - _JITTER, 1 + _JITTER)
