"""How a watched repository and its jobs appear in answers."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from ..memory import queued_jobs, watches
from ..memory.queued_jobs import JobState, QueuedJob
from ..memory.repositories import Repository
from ..memory.watches import Forge, Watch
from .bot_views import BotView, bot_view
from .service import Service


class JobView(Struct):
    id: int
    kind: str
    repo: str
    subject: Annotated[str, Meta(description="A branch, the number of a pull request, or empty.")]
    state: JobState
    since: str
    attempts: Annotated[int, Meta(description="How many have failed.")]
    problem: str


class WatchView(Struct):
    forge: Forge
    branches: Annotated[list[str], Meta(description="Patterns. With none, every branch is indexed.")]
    poll_seconds: int
    login: Annotated[str, Meta(description="Which credentials it has: token, ssh_key, github_app.")]
    webhook: Annotated[str, Meta(description="The path at which its webhooks arrive.")]
    delivered_at: Annotated[str | None, Meta(description="When the last webhook came.")]
    reached_at: Annotated[str | None, Meta(description="When the remote last answered.")]
    problem: Annotated[str, Meta(description="Why the remote cannot be read. Empty when it can.")]
    jobs: list[JobView]
    workers: Annotated[int | None, Meta(description="How many are alive. Null when the server does the work.")]
    bot: BotView


def job_view(service: Service, job: QueuedJob) -> JobView:
    name, problem = job.repository.name, _shown(service, job.repository, job.problem)
    return JobView(job.id, job.kind, name, job.subject, job.state, _moment(job.since), job.attempts, problem)


def watch_view(service: Service, watch: Watch) -> WatchView:
    workers = None
    if service.settings.redis_url:
        from ..worker.queue.desk import Desk

        workers = len(service.workspace.shared(Desk).workers())
    return WatchView(
        watch.forge,
        list(watch.branches),
        watch.poll_seconds,
        watch.login,
        f"/v1/webhooks/{watch.repository.name}",
        _moment(watch.delivered_at) if watch.delivered_at else None,
        _moment(watch.reached_at) if watch.reached_at else None,
        _shown(service, watch.repository, watch.problem),
        [job_view(service, job) for job in queued_jobs.every(service.database, watch.repository)],
        workers,
        bot_view(service, watch),
    )


def watch_of(service: Service, repository: Repository) -> WatchView | None:
    watch = watches.find(service.database, repository)
    return watch_view(service, watch) if watch else None


def _shown(service: Service, repository: Repository, problem: str) -> str:
    return problem.replace(repository.source, service.shown_source(repository))


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
