"""Starts the jobs that are due, retries those that fail, and asks for a fetch when a poll is due."""

from __future__ import annotations

import logging
import time
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from ...core.errors import AnchorlineError
from ...memory.repositories import queued_jobs, watches
from ...memory.repositories.queued_jobs import JobState, QueuedJob
from ...service.code.repair import repair
from ...service.home import Home
from ...service.jobs import Postponed, enqueue, jittered
from ...service.repositories.bot import follow_news
from .kinds import KINDS

if TYPE_CHECKING:
    from .remote_tasks import RemoteTasks

RETRY_SECONDS = (1, 4, 16, 64, 256)
_TICK_SECONDS = 0.5
# With workers, the thread of a heavy job only waits.
_WAITING_AT_ONCE = 64
_log = logging.getLogger(__name__)


class Scheduler:
    """Turns the stored jobs into background tasks. A job that is cut short stays stored for the next server."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._running: dict[int, QueuedJob] = {}
        self._polled: dict[int, tuple[float, float]] = {}
        self._recovered, self._next_poll = False, 0.0

    @cached_property
    def remote_tasks(self) -> RemoteTasks | None:
        """What hands work to workers; None when the server does it all."""
        if not self._home.settings.redis_url:
            return None
        from .remote_tasks import RemoteTasks  # Redis and RQ are slow to import.

        return RemoteTasks(self._home)

    def start(self) -> None:
        """Start the loop, which ends with the home's background work. It sleeps until a repository is watched."""
        home = self._home
        after = 0 if watches.exist(home.database) else None
        home.background.repeat("scheduler", self._tick, every=_TICK_SECONDS, after=after, wake=home.jobs_due)

    def _tick(self) -> None:
        if not self._recovered:
            queued_jobs.recover(self._home.database)
            self._recovered = True
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + _TICK_SECONDS
            self._poll()
        follow_news(self._home)
        self._start_due()

    def _poll(self) -> None:
        """Each remote is asked once at the start, for what happened while no server ran."""
        watched, now = watches.every(self._home.database), time.monotonic()
        for watch in watched:
            last = self._polled.get(watch.repository.id)
            if last is None or (watch.poll_seconds and now > last[0] + last[1] * watch.poll_seconds):
                self._polled[watch.repository.id] = (now, jittered(1))
                # With a version, it does not hurry a fetch that is backing off.
                enqueue(self._home, "fetch", watch.repository, version="poll" if last else "")
                if watch.can_use_api and not watch.failures:
                    enqueue(self._home, "pull_requests", watch.repository, version="poll")

    def _start_due(self) -> None:
        database, has_workers = self._home.database, bool(self._home.settings.redis_url)
        # Taken first: a job that is not in it has already written down how it ended.
        running = dict(self._running)
        with database.write():  # Waits for the transaction that woke us.
            jobs = [job for job in queued_jobs.every(database) if job.kind in KINDS and job.id not in running]
        due = [job for job in jobs if job.state is not JobState.FAILED and job.due_at <= time.time()]
        kinds = Counter(job.kind for job in running.values())
        busy = Counter((job.kind, job.repository.id) for job in running.values())
        kept_waiting = False
        for job in sorted(due, key=_turn):
            kind = KINDS[job.kind]
            if kind.heavy and has_workers:
                is_free = kinds[job.kind] < _WAITING_AT_ONCE
            else:
                # The jobs of one repository may all be waiting for its lock, so they get half of the places at most.
                share = 1 if kind.heavy else max(kind.at_once // 2, 1)
                is_free = kinds[job.kind] < kind.at_once and busy[job.kind, job.repository.id] < share
            if not is_free or (kind.background and kept_waiting):
                kept_waiting |= not kind.background
                continue
            queued_jobs.begin(database, job)
            self._running[job.id] = job
            kinds[job.kind] += 1
            busy[job.kind, job.repository.id] += 1
            self._home.background.submit(("job", job.id), self._run, job, urgent=True)

    def _run(self, job: QueuedJob) -> None:
        started = time.monotonic()
        try:
            outcome = self._attempt(job)
            self._home.metrics.job_ended(job.kind, outcome, time.monotonic() - started)
        except Exception:
            if not self._home.background.is_stopped:
                _log.exception("The end of a job could not be recorded", extra=_about(job))
                time.sleep(RETRY_SECONDS[1])
        finally:
            del self._running[job.id]
            self._home.jobs_due.set()

    def _attempt(self, job: QueuedJob) -> str:
        database, started = self._home.database, time.monotonic()
        try:
            kind = KINDS[job.kind]
            kind.load()(self._home, job, *([self.remote_tasks] if kind.heavy else []))
        except Postponed as later:
            self._mend(later.__context__, job, started)
            queued_jobs.fail(database, job, later.message, job.attempts, later.seconds)
            return "postponed"
        except Exception as error:
            if self._home.background.is_stopped:
                raise
            self._mend(error, job, started)
            foreseen = isinstance(error, AnchorlineError)
            problem = str(error) if foreseen else f"An internal error ({type(error).__name__}); see the server's log."
            _log.warning("A job failed: %s", problem, extra=_about(job), exc_info=not foreseen)
            delay = jittered(RETRY_SECONDS[job.attempts]) if job.attempts < len(RETRY_SECONDS) else None
            queued_jobs.fail(database, job, problem, job.attempts + 1, delay)
            return "failed"
        queued_jobs.succeed(database, job)
        return "succeeded"

    def _mend(self, error: BaseException | None, job: QueuedJob, started: float) -> None:
        """A fetch makes a discarded mirror again, and asks for whatever is then due."""
        with suppress(AnchorlineError):
            mended = isinstance(error, Exception) and repair(self._home, error, job.repository, started)
            if mended and job.kind != "fetch":
                enqueue(self._home, "fetch", job.repository)


def _turn(job: QueuedJob) -> tuple[bool, bool, float]:
    """Most questions are about the default branch, so it does not queue behind the others."""
    return KINDS[job.kind].background, job.subject != job.repository.default_branch, job.since


def _about(job: QueuedJob) -> dict[str, object]:
    return {"job": job.id, "kind": job.kind, "repo": job.repository.name, "subject": job.subject}
