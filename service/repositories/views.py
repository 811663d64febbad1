"""How a watched repository and its jobs appear in answers."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from ...memory.notes import notes
from ...memory.repositories import bots, queued_jobs, watches
from ...memory.repositories.bots import StatusMode
from ...memory.repositories.queued_jobs import JobState, QueuedJob
from ...memory.repositories.repositories import Repository
from ...memory.repositories.watches import Forge, Watch
from ..context import RequestContext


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


def job_view(context: RequestContext, job: QueuedJob) -> JobView:
    name, problem = job.repository.name, _shown(context, job.repository, job.problem)
    return JobView(job.id, job.kind, name, job.subject, job.state, _moment(job.since), job.attempts, problem)


def watch_view(context: RequestContext, watch: Watch) -> WatchView:
    workers = len(context.home.live_workers()) if context.settings.redis_url else None
    return WatchView(
        watch.forge,
        list(watch.branches),
        watch.poll_seconds,
        watch.login,
        f"/v1/webhooks/{watch.repository.name}",
        _moment(watch.delivered_at) if watch.delivered_at else None,
        _moment(watch.reached_at) if watch.reached_at else None,
        _shown(context, watch.repository, watch.problem),
        [job_view(context, job) for job in queued_jobs.every(context.database, watch.repository)],
        workers,
        bot_view(context, watch),
    )


def watch_of(context: RequestContext, repository: Repository) -> WatchView | None:
    watch = watches.find(context.database, repository)
    return watch_view(context, watch) if watch else None


def _shown(context: RequestContext, repository: Repository, problem: str) -> str:
    return problem.replace(repository.source, context.shown_source(repository))


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class BotView(Struct):
    repo: str
    namespaces: Annotated[list[str], Meta(description="Those that are open to the bot, and that you may read.")]
    default_namespace: Annotated[
        str, Meta(description="Where the repository's notes go. Empty if you may not read it.")
    ]
    can_comment: Annotated[bool, Meta(description="Whether it has a forge's API, and a token or an App for it.")]
    status: StatusMode
    webhook: Annotated[bool, Meta(description="Whether flags are sent to an outgoing webhook.")]


def bot_view(context: RequestContext, watch: Watch) -> BotView:
    repository, reads = watch.repository, context.caller.reads
    bot, default = bots.of(context.database, repository), notes.default_namespace(context.database, repository)
    shown = [name for name in bot.namespaces if name in reads]
    default = default if default in reads else ""
    return BotView(repository.name, shown, default, watch.can_use_api, bot.status, bool(bot.sealed_webhook))
