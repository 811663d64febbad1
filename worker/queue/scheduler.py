"""The scheduler, which polls remotes, starts the jobs that are due, and retries those that fail."""

from __future__ import annotations

import importlib
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...core.errors import AnchorlineError
from ...memory.repositories import queued_jobs, watches
from ...memory.repositories.queued_jobs import JobState, QueuedJob
from ...service.code.repair import repair
from ...service.home import Home
from ...service.jobs import Postponed, enqueue, jittered
from ...service.repositories.bot import enqueue_for_changed_notes

if TYPE_CHECKING:
    from .remote_tasks import RemoteTasks

RETRY_SECONDS = (1, 4, 16, 64, 256)
_TICK_SECONDS = 0.5
# With workers, the thread of a heavy job only waits.
_WAITING_AT_ONCE = 64
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class JobKind:
    """A kind of job: a plain function of the home and the job, which is safe to run twice."""

    function: str
    """The function as `module:name` under `worker`. It is imported when the first such job runs."""
    at_once: int = 4
    heavy: bool = False
    """Whether the function also takes the `RemoteTasks`. Without workers, a repository runs one such job at a time."""
    background: bool = False
    """Whether the job starts only while no other kind is kept waiting."""

    def load(self) -> Callable[..., None]:
        module, _, name = self.function.partition(":")
        return getattr(importlib.import_module(f"..{module}", __package__), name)


JOB_KINDS = {
    "fetch": JobKind("watching.indexing:fetch_job", at_once=16),
    "sync": JobKind("watching.indexing:index_job", heavy=True),
    "precise": JobKind("watching.indexing:precise_job", at_once=1, heavy=True, background=True),
    "pull_request": JobKind("bot.pulls:pull_request_job"),
    "pull_requests": JobKind("bot.pulls:poll_job"),
    "branch_moved": JobKind("bot.pulls:branch_moved_job"),
    "flags": JobKind("bot.outgoing:flags_job"),
}


class Scheduler:
    """The loop that turns stored jobs into background tasks. A job that is cut short stays for the next server."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._running: dict[int, QueuedJob] = {}
        self._polled: dict[int, tuple[float, float]] = {}
        self._recovered, self._next_poll = False, 0.0
        self.remote_tasks: RemoteTasks | None = None
        """The way to workers; None when the server does all the work itself."""
        if home.settings.redis_url:
            from . import remote_tasks  # Redis and RQ are slow to import.

            self.remote_tasks = remote_tasks.RemoteTasks(home)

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
        enqueue_for_changed_notes(self._home)
        self._start_due()

    def _poll(self) -> None:
        """Enqueue the polls that are due. Each remote is also asked at the start, for what happened meanwhile."""
        watched, now = watches.every(self._home.database), time.monotonic()
        for watch in watched:
            last = self._polled.get(watch.repository.id)
            if last is None or (watch.poll_seconds and now > last[0] + last[1] * watch.poll_seconds):
                self._polled[watch.repository.id] = (now, jittered(1))
                # With a version, the request does not hurry a fetch that is backing off.
                enqueue(self._home, "fetch", watch.repository, version="poll" if last else "")
                if watch.can_use_api:
                    # Statuses are owed while git fails too. A new version restarts a job that has failed for good.
                    version = "poll while git fails" if watch.failures else "poll"
                    enqueue(self._home, "pull_requests", watch.repository, version=version)

    def _start_due(self) -> None:
        """Start the due jobs, as far as the limits for their kinds and repositories allow."""
        database = self._home.database
        # Copied before the jobs are read: a job that is not running by then has recorded how it ended.
        running = dict(self._running)
        with database.write():  # Waits for the transaction that woke us.
            jobs = [job for job in queued_jobs.every(database) if job.kind in JOB_KINDS and job.id not in running]
        due = [job for job in jobs if job.state is not JobState.FAILED and job.due_at <= time.time()]
        kinds = Counter(job.kind for job in running.values())
        busy = Counter((job.kind, job.repository.id) for job in running.values())
        kept_waiting = False
        for job in sorted(due, key=_priority):
            kind = JOB_KINDS[job.kind]
            if kind.heavy and self.remote_tasks:
                is_free = kinds[job.kind] < _WAITING_AT_ONCE
            else:
                # The jobs of one repository may all be waiting for its lock, so they get half of the slots at most.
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
                _log.exception("The end of a job could not be recorded", extra=_log_fields(job))
                time.sleep(RETRY_SECONDS[1])
        finally:
            del self._running[job.id]
            self._home.jobs_due.set()

    def _attempt(self, job: QueuedJob) -> str:
        """Run the job once, record how it ended, and return that outcome for the metrics."""
        database, started = self._home.database, time.monotonic()
        try:
            kind = JOB_KINDS[job.kind]
            arguments = (job, self.remote_tasks) if kind.heavy else (job,)
            kind.load()(self._home, *arguments)
        except Postponed as postponed:
            self._repair(postponed.__context__, job, started)
            queued_jobs.fail(database, job, postponed.message, job.attempts, postponed.seconds)
            return "postponed"
        except Exception as error:
            if self._home.background.is_stopped:
                raise
            self._repair(error, job, started)
            foreseen = isinstance(error, AnchorlineError)
            problem = f"An internal error ({type(error).__name__}); see the server's log."
            if foreseen:
                problem = f"{error.message} {error.hint}".rstrip()
            _log.warning("A job failed: %s", problem, extra=_log_fields(job), exc_info=not foreseen)
            delay = jittered(RETRY_SECONDS[job.attempts]) if job.attempts < len(RETRY_SECONDS) else None
            queued_jobs.fail(database, job, problem, job.attempts + 1, delay)
            return "failed"
        queued_jobs.succeed(database, job)
        return "succeeded"

    def _repair(self, error: BaseException | None, job: QueuedJob, started: float) -> None:
        """Clear away damaged derived data, then enqueue a fetch, which rebuilds the mirror and the rest."""
        with suppress(AnchorlineError):
            repaired = isinstance(error, Exception) and repair(self._home, error, started, lambda: job.repository)
            if repaired and job.kind != "fetch":
                enqueue(self._home, "fetch", job.repository)


def _priority(job: QueuedJob) -> tuple[bool, bool, float]:
    """Return the job's sort key. The default branch goes first, since most questions are about it."""
    return JOB_KINDS[job.kind].background, job.subject != job.repository.default_branch, job.since


def _log_fields(job: QueuedJob) -> dict[str, object]:
    return {"job": job.id, "kind": job.kind, "repo": job.repository.name, "subject": job.subject}
