"""Starting, changing and ending the watching of a repository, and listing the jobs that come of it."""

from __future__ import annotations

import os
import re
import secrets
import shutil
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct, structs

from ...core import limits
from ...core.errors import Conflict, GitError, InvalidInput, NotFound
from ...core.limits import PATH_CHARS
from ...core.progress import Progress
from ...indexer.git.history import CommitSample
from ...indexer.git.remotes import list_remote
from ...indexer.git.urls import RemoteUrl, parse_url
from ...memory.access.caller import OWNER
from ...memory.access.vault import seal
from ...memory.db.database import Database
from ...memory.repositories import addresses, queued_jobs, repositories, watches
from ...memory.repositories.addresses import ObservedRepository
from ...memory.repositories.queued_jobs import JobState, QueuedJob
from ...memory.repositories.repositories import Repository
from ...memory.repositories.watches import Forge, Watch
from ..code.elsewhere.linking import forget_links
from ..context import RequestContext
from ..home import Home
from ..jobs import enqueue
from ..notes.views import view_of
from ..requests import Request, text_field
from .bot import BotView, bot_view
from .credentials import Credentials, credentials_of, opened_remote, seal_credentials
from .evidence import observe_url
from .fetching import TrialFetch, refresh
from .recognition import Match, Recognition, in_doubt, require_decided, save_addresses, spelling_of
from .twins import record_sample

RepositoryName = Annotated[str, text_field("A repository's name.")]
Interval = Annotated[int, Meta(description="How often to ask the remote; 0 for never.", ge=0, le=limits.POLL_SECONDS)]

_DEFAULT_POLL_SECONDS = 60
_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_HOST_WORDS = {**{forge.value: forge for forge in Forge if forge is not Forge.PLAIN}, "codeberg": Forge.FORGEJO}
# As in ssh.github.com and altssh.gitlab.com, which serve git but no API.
_GIT_ONLY_PREFIX = re.compile(r"^(?:ssh|altssh)\.(?=.+\.)|^www\.(?=git(?:hub|lab)\.com$)")
_API_PATHS = {Forge.GITHUB: "api/v3", Forge.GITLAB: "api/v4", Forge.GITEA: "api/v1", Forge.FORGEJO: "api/v1"}


class AddRepositoryRequest(Request):
    url: Annotated[str, text_field("A git URL, or an absolute path on the server.", PATH_CHARS)]
    name: Annotated[str, text_field("By default, the last part of the URL.")] = ""
    branches: Annotated[
        tuple[Annotated[str, text_field("As in `release/*`; `!` first leaves out.")], ...],
        Meta(description="Patterns of the branches to index. By default, all.", max_length=limits.BRANCH_PATTERNS),
    ] = ()
    forge: Annotated[Forge | None, Meta(description="By default, guessed from the host's name.")] = None
    secret: Annotated[str, text_field("The webhook's secret. By default, one is made.", limits.SECRET_CHARS)] = ""
    renew_secret: Annotated[bool, Meta(description="Make a new secret in place of the present one.")] = False
    poll_seconds: Interval | None = None
    token: Annotated[str, text_field("An access token, for git and the forge's API.", limits.SECRET_CHARS)] = ""
    ssh_key: Annotated[str, text_field("A private key without a passphrase.", limits.SECRET_CHARS)] = ""
    github_app: Annotated[str, text_field("The id of a GitHub App.")] = ""
    github_app_key: Annotated[str, text_field("Its private key.", limits.SECRET_CHARS)] = ""
    drop_credentials: Annotated[bool, Meta(description="Delete the stored token and keys.")] = False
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
    unmatched: Annotated[
        str, Meta(description="Says which patterns match no branch, or that the remote has none. Else empty.")
    ] = ""


def add_repository(context: RequestContext, request: AddRepositoryRequest) -> AddedRepository:
    """Watch a remote, or change how it is watched. It returns once it has fetched; indexing follows."""
    watch, secret = _start_watching(context.home, request, context.progress)
    repository = watch.repository
    view = _watch_view(context, watch)
    return AddedRepository(repository.name, repository.source, repository.default_branch, view, secret)


def remove_repository(context: RequestContext, request: RemoveRepositoryRequest) -> RemovedRepository:
    """Stop watching a repository, and delete its index and credentials. Every note is kept."""
    home, repository = context.home, repositories.named(context.database, request.repo)
    # The name, notes and anchors stay, for when the repository is added again.
    watches.remove(home.database, repository)
    with home.lock(repository):
        repositories.forget_branches(home.database, repository, repositories.branches(home.database, repository))
        home.graphs(repository).collect(())
        shutil.rmtree(home.folder(repository), ignore_errors=True)
    forget_links(home, repository)
    return RemovedRepository(repository.name)


def job_list(context: RequestContext, request: JobsRequest) -> JobList:
    """List the jobs that wait, run or have failed."""
    jobs = _jobs(context, request.repo)
    return JobList([_job_view(context, job) for job in jobs if job.state is JobState.FAILED or not request.failed])


def job_retry(context: RequestContext, request: RetryRequest) -> JobList:
    """Run jobs again now, with a fresh count of attempts, and list them as they were."""
    jobs = {job.id: job for job in _jobs(context, request.repo)}
    if missing := set(request.ids) - jobs.keys():
        raise NotFound(f"There is no job {min(missing)}; it may have succeeded.", "`anchorline job list` shows them.")
    failed = [job for job in jobs.values() if job.state is JobState.FAILED]
    chosen = [jobs[number] for number in dict.fromkeys(request.ids)] or failed
    for job in chosen:
        queued_jobs.retry(context.database, job)
        context.home.jobs_due.set()
    return JobList([_job_view(context, job) for job in chosen])


def guess_forge(url: RemoteUrl) -> Forge:
    host = url.normal.partition("/")[0]
    if host.partition(":")[0].endswith(".ghe.com"):
        return Forge.GITHUB
    return next((_HOST_WORDS[word] for word in re.split(r"[.:-]", host) if word in _HOST_WORDS), Forge.PLAIN)


def forge_address(url: RemoteUrl, forge: Forge) -> tuple[str, str]:
    """Return the likely address of the forge's API, and the project's path there."""
    if forge is Forge.PLAIN or url.is_folder:
        return "", ""
    parts = url.parts
    steps = parts.path.strip("/").removesuffix(".git").split("/")
    # What precedes the owner is the folder that the forge is served under. With GitLab's groups, nobody can tell.
    under, project = ([], steps) if forge is Forge.GITLAB else (steps[:-2], steps[-2:])
    host = parts.hostname or ""
    if not url.is_http or host in ("www.github.com", "www.gitlab.com"):
        host = _GIT_ONLY_PREFIX.sub("", host)
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}", "/".join(project)
    site = f"{parts.scheme}://{parts.netloc}" if url.is_http and host == parts.hostname else f"https://{host}"
    return "/".join([site, *under, _API_PATHS[forge]]), "/".join(project)


def watch_of(context: RequestContext, repository: Repository) -> WatchView | None:
    watch = watches.find(context.database, repository)
    return _watch_view(context, watch) if watch else None


def _start_watching(home: Home, request: AddRepositoryRequest, progress: Progress) -> tuple[Watch, str]:
    """Store the watch and fetch. Return it, and any secret that was made. An unreadable remote changes nothing."""
    database, url = home.database, parse_url(request.url)
    if request.name:
        _require_valid_name(request.name)
    at_url = addresses.find(database, url.normal)
    known = repositories.get(database, at_url.repository) if at_url else repositories.with_name(database, request.name)
    if known and at_url:
        _require_own_name(database, request, known, at_url.fork)
    made_secret = secrets.token_hex(24)
    watch = _new_watch(home, request, known, made_secret)
    progress("Asking the remote", 0, 0)
    with opened_remote(home, watch) as opened:
        try:
            default, heads = list_remote(opened, home.path)
        except GitError as error:
            hint = "Check the URL. A private repository needs --token-file, --ssh-key or --github-app."
            in_browser = "" if error.hint else "Check the URL. A private repository needs an access token or a key."
            raise GitError(error.message, error.hint or hint, browser_hint=in_browser) from None
        with TrialFetch(home, opened, heads.get(default, ""), progress) as trial:
            recognition = Recognition(home, OWNER, observe_url(url), trial.evidence)
            known = known if at_url else _known_at_new_url(home, request, recognition)
            name = _chosen_name(database, request, known, is_new_url=at_url is None)
            was_watched = bool(known and watches.find(database, known))
            watch = _new_watch(home, request, known, made_secret)
            history = CommitSample() if at_url and known else recognition.evidence.head
            with database.write():
                repository = _register(database, known, name, recognition.seen)
                record_sample(home, repository, history)
                watches.save(database, watch := replace(watch, repository=repository))
            trial.give_to(repository)
    progress("Fetching", 0, 0)
    try:
        refresh(home, watch, progress=progress)
    finally:
        enqueue(home, "fetch", repository)
    keeps_secret = was_watched and not request.renew_secret
    return watches.find(database, repository) or watch, "" if request.secret or keeps_secret else made_secret


def _require_own_name(database: Database, request: AddRepositoryRequest, known: Repository, is_fork: bool) -> None:
    """Refuse to rename a watched repository, to take another's name, or to turn to a fork unasked."""
    namesake, shown = repositories.with_name(database, request.name), parse_url(request.url).shown
    if request.name and (namesake.id != known.id if namesake else watches.find(database, known)):
        raise _needs_name(f"{shown} is already known as {known.name}.", "To change how it is watched", known)
    if is_fork and not request.name:
        purpose = "To watch it in place of the present remote"
        raise _needs_name(f"{shown} is known as a fork of {known.name}.", purpose, known)


def _needs_name(problem: str, purpose: str, known: Repository) -> Conflict:
    hint = f"{purpose}, give `--name {known.name}`."
    return Conflict(problem, hint, browser_hint=f"{purpose}, add it under the name {known.name}.")


def _known_at_new_url(home: Home, request: AddRepositoryRequest, recognition: Recognition) -> Repository | None:
    """Return the repository that has moved to the URL, or None for a new one. Giving its name asks for that."""
    database, url, match = home.database, parse_url(request.url), recognition.match
    namesake = repositories.with_name(database, request.name or url.name)
    if request.name and namesake and (_is_blank(database, namesake) or recognition.shares_history(namesake)):
        return namesake
    if match:
        _require_own_name(database, request, match.repository, match.fork)
        if not request.name and watches.find(database, known := match.repository):
            problem = f"{url.shown} is another remote of {known.name}, which is watched already."
            raise _needs_name(problem, f"To watch it in place of {known.source}", known)
        return match.repository
    if namesake and namesake in recognition.relatives:
        raise in_doubt(database, recognition, spelling_of(url), namesake)
    require_decided(database, recognition, spelling_of(url))
    if namesake:
        problem = f"Another repository is called {namesake.name}: {namesake.source}."
        in_browser = "This URL shares no history with it. Add it as a repository of its own, under another name."
        raise Conflict(problem, "Choose another with --name.", browser_hint=in_browser)
    return None


def _is_blank(database: Database, repository: Repository) -> bool:
    """Return whether nothing is known of the repository's history, so that any history may be its own."""
    return not (repository.witness or repositories.branches(database, repository) or watches.find(database, repository))


def _chosen_name(
    database: Database, request: AddRepositoryRequest, known: Repository | None, *, is_new_url: bool
) -> str:
    """Return the repository's name. Grants go by name, so one with several remotes is not renamed unasked."""
    name = request.name or parse_url(request.url).name
    if known:
        stored = addresses.of(database, known.id)
        remotes = [entry for entry in stored if entry.former_name or not os.path.isabs(entry.address)]
        is_settled = is_new_url or len(remotes) > 1 or watches.find(database, known)
        if repositories.with_name(database, name) or (is_settled and not request.name):
            return known.name
    _require_valid_name(name)
    return name


def _require_valid_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"{name!r} cannot name a repository.", "Use letters, digits, `.`, `_` and `-`.")


def _register(database: Database, known: Repository | None, name: str, seen: ObservedRepository) -> Repository:
    """Give the repository exactly this name and remote, adding it if it is new."""
    repository = known or repositories.add(database, name, seen.source)
    if (namesake := repositories.with_name(database, name)) and namesake.id != repository.id:
        raise Conflict(f"Another repository has just been called {name}.", "Try again.")
    repositories.rename(database, repository, name)
    save_addresses(database, seen, Match(repository))
    repositories.set_source(database, repository, seen.source)
    return repositories.advance_epoch(database, repository)


def _new_watch(home: Home, request: AddRepositoryRequest, known: Repository | None, made_secret: str) -> Watch:
    """Return the requested watch. A setting that is left out keeps its present value, or else gets the default."""
    url, before = parse_url(request.url), known and watches.find(home.database, known)
    secret = request.secret or ("" if before and not request.renew_secret else made_secret)
    forge = request.forge or (before.forge if before else guess_forge(url))
    api_url, project = forge_address(url, forge)
    if before and (before.forge, before.repository.source) == (forge, url.shown):
        api_url, project = before.api_url, before.project
    api_url, project = _checked_api_url(request.api_url) or api_url, request.project.strip("/") or project
    credentials = _credentials(home, request, before)
    if credentials.app_key and not (forge is Forge.GITHUB and api_url and project):
        raise InvalidInput("A GitHub App works only with a repository on GitHub.", "Give `--forge github`.")
    poll_seconds = before.poll_seconds if before else _DEFAULT_POLL_SECONDS
    return Watch(
        repository=Repository(0, request.name, url.shown),
        forge=forge,
        api_url=api_url,
        project=project,
        branches=request.branches or (before.branches if before else ()),
        poll_seconds=poll_seconds if request.poll_seconds is None else request.poll_seconds,
        login=credentials.login,
        sealed_credentials=seal_credentials(home, credentials),
        sealed_secret=before.sealed_secret if before and not secret else seal(home.database, secret),
    )


def _checked_api_url(text: str) -> str:
    if text and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", text):
        raise InvalidInput("The API's address must look like https://git.example.com/api/v1, with no login in it.")
    return text.rstrip("/")


def _credentials(home: Home, request: AddRepositoryRequest, before: Watch | None) -> Credentials:
    """Return the given credentials, or else the stored ones, which never go to another address than their own."""
    url, given = parse_url(request.url), _given_credentials(request)
    if url.authorization and not given.token:
        user, _, password = b64decode(url.authorization.split()[1]).decode().partition(":")
        given = structs.replace(given, user=user if password else "", token=password or user)
    if given.login or request.drop_credentials or before is None or not before.login:
        return given
    if before.repository.source != url.shown or request.api_url.rstrip("/") not in ("", before.api_url):
        raise InvalidInput(
            "The stored credentials were given for another address.",
            "Give them again. If none are needed there, add --drop-credentials.",
            browser_hint="Enter them again to send them to this one, or tick the box that deletes them.",
        )
    return credentials_of(home, before)


def _given_credentials(request: AddRepositoryRequest) -> Credentials:
    token = request.token.strip()
    if not (token.isascii() and token.isprintable()):
        raise InvalidInput("The token holds a line break or another character that no token has.")
    if bool(request.github_app) != bool(request.github_app_key):
        raise InvalidInput("A GitHub App needs both its id and its private key.")
    ssh_key, app_key = _private_key(request.ssh_key), _private_key(request.github_app_key)
    return Credentials(token=token, ssh_key=ssh_key, app_id=request.github_app, app_key=app_key)


def _private_key(text: str) -> str:
    """Return a key with LF line ends and a final one, since ssh refuses any other."""
    if text and "PRIVATE KEY-----" not in text:
        raise InvalidInput("The key is not a private key in PEM or OpenSSH format.", "Give the file without `.pub`.")
    return "".join(f"{line.strip()}\n" for line in text.strip().splitlines())


def _jobs(context: RequestContext, name: str) -> list[QueuedJob]:
    return queued_jobs.every(context.database, repositories.named(context.database, name) if name else None)


def _job_view(context: RequestContext, job: QueuedJob) -> JobView:
    problem = _shown_problem(context, job.repository, job.problem)
    return view_of(JobView, job, repo=job.repository.name, since=_utc_time(job.since), problem=problem)


def _watch_view(context: RequestContext, watch: Watch) -> WatchView:
    jobs = queued_jobs.every(context.database, watch.repository)
    return view_of(
        WatchView,
        watch,
        branches=list(watch.branches),
        webhook=f"/v1/webhooks/{watch.repository.name}",
        delivered_at=_utc_time(watch.delivered_at) if watch.delivered_at else None,
        reached_at=_utc_time(watch.reached_at) if watch.reached_at else None,
        problem=_shown_problem(context, watch.repository, watch.problem),
        jobs=[_job_view(context, job) for job in jobs],
        workers=len(context.home.live_workers()) if context.settings.redis_url else None,
        bot=bot_view(context, watch),
        unmatched=_unmatched(context, watch, jobs),
    )


def _unmatched(context: RequestContext, watch: Watch, jobs: Iterable[QueuedJob]) -> str:
    """Return a sentence on the patterns that select no branch of the remote, or an empty string."""
    repository = watch.repository
    if not watch.reached_at:
        return ""
    if not (repository.default_branch or watch.branches):
        return "The remote has no commits yet."

    # Up to the limit, each matching branch is indexed or has a job, so a listing need not start git.
    names = {job.subject for job in jobs if job.kind == "sync"}
    names.update(repositories.branches(context.database, repository))
    if len(names) >= limits.WATCHED_BRANCHES:
        names = set(context.home.mirror(repository).branch_tips())
    wanted = [pattern for pattern in watch.branches if not pattern.startswith("!")]
    missed = [pattern for pattern in wanted if not any(fnmatchcase(name, pattern) for name in names)]
    missed = missed if repository.default_branch else watch.branches
    return f"No branch matches {', '.join(f'“{pattern}”' for pattern in missed)}." if missed else ""


def _shown_problem(context: RequestContext, repository: Repository, problem: str) -> str:
    """Return a problem's text without a path on the server that the caller may not see."""
    return problem.replace(repository.source, context.shown_source(repository))


def _utc_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
