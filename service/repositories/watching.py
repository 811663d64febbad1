"""Watching repositories, and the jobs that come of it."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.errors import InvalidInput, NotFound
from ...core.limits import PATH_CHARS
from ...indexer.git.urls import parse_url
from ...memory.repositories import queued_jobs, repositories
from ...memory.repositories.queued_jobs import JobState
from ...memory.repositories.watches import Forge
from ..context import RequestContext
from ..requests import Request, text_field
from .credentials import Credentials
from .registry import Wanted, forget, start_watching
from .views import JobView, WatchView, job_view, watch_view

RepositoryName = Annotated[str, text_field("A repository's name.")]


class AddRepositoryRequest(Request):
    url: Annotated[str, text_field("A git URL, or an absolute path on the server.", PATH_CHARS)]
    name: Annotated[str, text_field("By default, the last part of the URL.")] = ""
    branches: Annotated[
        tuple[Annotated[str, text_field("As in `release/*`; `!` first leaves out.")], ...],
        Meta(description="Patterns of the branches to index. By default, all.", max_length=limits.BRANCH_PATTERNS),
    ] = ()
    forge: Annotated[Forge | None, Meta(description="By default, guessed from the host's name.")] = None
    secret: Annotated[str, text_field("The webhook's secret. By default, one is made.", limits.SECRET_CHARS)] = ""
    poll_seconds: (
        Annotated[int, Meta(description="How often to ask the remote; 0 for never.", ge=0, le=limits.POLL_SECONDS)]
        | None
    ) = None
    token: Annotated[str, text_field("An access token, for git and the forge's API.", limits.SECRET_CHARS)] = ""
    ssh_key: Annotated[str, text_field("A private key without a passphrase.", limits.SECRET_CHARS)] = ""
    github_app: Annotated[str, text_field("The id of a GitHub App.")] = ""
    github_app_key: Annotated[str, text_field("Its private key.", limits.SECRET_CHARS)] = ""
    api_url: Annotated[str, text_field("The forge's API, where the URL does not tell it.", PATH_CHARS)] = ""
    project: Annotated[str, text_field("Its path on the forge, where the URL does not tell it.")] = ""


class AddedRepository(Struct):
    name: str
    source: str
    default_branch: Annotated[str, Meta(description="Empty while no branch matches the patterns.")]
    watch: WatchView
    secret: Annotated[str, Meta(description="The webhook's secret if one was made. It is never shown again.")]


class RemoveRepositoryRequest(Request):
    repo: RepositoryName


class RemovedRepository(Struct):
    name: str


class JobsRequest(Request):
    repo: RepositoryName = ""
    failed: Annotated[bool, Meta(description="Only those that have used up their attempts.")] = False


class RetryRequest(Request):
    ids: Annotated[
        tuple[int, ...], Meta(description="By default, every failed job.", max_length=limits.NOTES_AT_ONCE)
    ] = ()
    repo: RepositoryName = ""


class JobList(Struct):
    jobs: list[JobView]


def add_repository(context: RequestContext, request: AddRepositoryRequest) -> AddedRepository:
    """Watches a remote, or changes how it is watched. It returns once it has fetched; indexing follows."""
    url = parse_url(request.url)
    wanted = Wanted(
        url,
        request.name,
        _credentials(request),
        request.branches,
        request.forge,
        request.secret,
        request.poll_seconds,
        request.api_url,
        request.project,
    )
    watch, secret = start_watching(context.home, wanted, context.progress)
    repository = watch.repository
    view = watch_view(context, watch)
    return AddedRepository(repository.name, repository.source, repository.default_branch, view, secret)


def remove_repository(context: RequestContext, request: RemoveRepositoryRequest) -> RemovedRepository:
    """Stops watching a repository, and deletes its index and credentials. Every note is kept."""
    repository = repositories.named(context.database, request.repo)
    forget(context.home, repository)
    return RemovedRepository(repository.name)


def job_list(context: RequestContext, request: JobsRequest) -> JobList:
    """Lists the jobs that wait, run or have failed."""
    jobs = _jobs(context, request.repo)
    return JobList([job_view(context, job) for job in jobs if job.state is JobState.FAILED or not request.failed])


def job_retry(context: RequestContext, request: RetryRequest) -> JobList:
    """Runs jobs again now, with a fresh count of attempts, and lists them as they were."""
    jobs = {job.id: job for job in _jobs(context, request.repo)}
    if missing := set(request.ids) - jobs.keys():
        raise NotFound(f"There is no job {min(missing)}; it may have succeeded.", "`anchorline job list` shows them.")
    failed = [job for job in jobs.values() if job.state is JobState.FAILED]
    chosen = [jobs[number] for number in dict.fromkeys(request.ids)] or failed
    for job in chosen:
        queued_jobs.retry(context.database, job)
        context.home.jobs_due.set()
    return JobList([job_view(context, job) for job in chosen])


def _jobs(context: RequestContext, name: str) -> list[queued_jobs.QueuedJob]:
    return queued_jobs.every(context.database, repositories.named(context.database, name) if name else None)


def _credentials(request: AddRepositoryRequest) -> Credentials:
    token = request.token.strip()
    if not (token.isascii() and token.isprintable()):
        raise InvalidInput("The token holds a line break or another character that no token has.")
    if bool(request.github_app) != bool(request.github_app_key):
        raise InvalidInput("A GitHub App needs both its id and its private key.")
    return Credentials(
        "", token, _private_key(request.ssh_key), request.github_app, _private_key(request.github_app_key)
    )


def _private_key(text: str) -> str:
    """ssh refuses a key with CRLF, or without its last line end."""
    if text and "PRIVATE KEY-----" not in text:
        raise InvalidInput("The key is not a private key in PEM or OpenSSH format.", "Give the file without `.pub`.")
    return "".join(f"{line.strip()}\n" for line in text.strip().splitlines())
