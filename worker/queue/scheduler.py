"""Starts the jobs that are due, retries those that fail, and asks for a fetch when a poll is due."""

from __future__ import annotations

import logging
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.errors import AnchorlineError
from ...memory.repositories import bots, queued_jobs, watches
from ...memory.repositories.queued_jobs import JobState, QueuedJob
from ...memory.repositories.repositories import Repository
from ...service.code.repair import Repairer
from .kinds import KINDS, Later
from .measures import Measures

if TYPE_CHECKING:
    from ...service.home import Home

RETRY_SECONDS = (1, 4, 16, 64, 256)
_TICK_SECONDS = 0.5
_JITTER = 0.15
# With workers, the thread of a heavy job only waits.
_WAITING_AT_ONCE = 64
_log = logging.getLogger(__name__)


def enqueue(
    home: Home, kind: str, repository: Repository, subject: str = "", version: str = "", since: float = 0
) -> None:
    """May be called inside a transaction. Asking again for the same non-empty `version` changes nothing."""
    if kind in KINDS and queued_jobs.add(home.database, kind, repository, subject, version, since or time.time()):
        home.shared(Scheduler).wake()


def jittered(seconds: float) -> float:
    return seconds * random.uniform(1 - _JITTER, 1 + _JITTER)


class Scheduler:
    """Get it with `home.shared(Scheduler)`. It runs from then on."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._running: dict[int, QueuedJob] = {}
        self._polled: dict[int, tuple[float, float]] = {}
        self._woken = threading.Event()
        self._closed = False
        threading.Thread(target=self._loop, name="scheduler", daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        """Jobs that are cut short stay on record, and the next server runs them."""
        self._closed = True
        self.wake()

    def _loop(self) -> None:
        recovered, next_poll = False, 0.0
        while not self._closed:
            self._woken.clear()
            try:
                if not recovered:
                    queued_jobs.recover(self._home.database)
                    recovered = True
                if time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + _TICK_SECONDS
                    self._poll()
                if bots.has_news(self._home.database):
                    from ..bot.news import follow_news

                    follow_news(self._home)
                self._start_due()
            except Exception:
                if not self._closed:
                    _log.exception("Jobs could not be scheduled")
            self._woken.wait(_TICK_SECONDS)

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
            threading.Thread(target=self._run, args=(job,), name=f"job-{job.id}", daemon=True).start()

    def _run(self, job: QueuedJob) -> None:
        started = time.monotonic()
        try:
            outcome = self._attempt(job)
            self._home.shared(Measures).job_ended(job.kind, outcome, time.monotonic() - started)
        except Exception:
            if not self._closed:
                _log.exception("The end of a job could not be recorded", extra=_about(job))
                time.sleep(RETRY_SECONDS[1])
        finally:
            del self._running[job.id]
            self.wake()

    def _attempt(self, job: QueuedJob) -> str:
        database, started = self._home.database, time.monotonic()
        try:
            KINDS[job.kind].load()(self._home, job)
        except Later as later:
            self._mend(later.__context__, job, started)
            queued_jobs.fail(database, job, later.message, job.attempts, later.seconds)
            return "postponed"
        except Exception as error:
            if self._closed:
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
            mended = isinstance(error, Exception) and self._home.shared(Repairer).mend(error, job.repository, started)
            if mended and job.kind != "fetch":
                enqueue(self._home, "fetch", job.repository)


def _turn(job: QueuedJob) -> tuple[bool, bool, float]:
    """Most questions are about the default branch, so it does not queue behind the others."""
    return KINDS[job.kind].background, job.subject != job.repository.default_branch, job.since


def _about(job: QueuedJob) -> dict[str, object]:
    return {"job": job.id, "kind": job.kind, "repo": job.repository.name, "subject": job.subject}
