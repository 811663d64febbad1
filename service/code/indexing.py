"""The operations that index a repository, and that say how far it is indexed."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from ...core.code import SkipReason
from ...core.errors import Forbidden, InvalidInput
from ...core.limits import PATH_CHARS
from ...core.progress import Progress
from ...graph.store.view import GraphView
from ...indexer.git.objects import changed_paths
from ...indexer.git.urls import parse_url
from ...memory.access.caller import Role
from ...memory.repositories import addresses, histories, repositories
from ...memory.repositories.histories import Undecided
from ...memory.repositories.queued_jobs import JobState
from ...memory.repositories.repositories import Repository
from ..context import RequestContext, basis_of
from ..documents.summary import DocumentSummary, first_summary
from ..repositories.twins import ensure_sampled
from ..repositories.watching import WatchView, watch_of
from ..requests import Basis, Request, SentCheckout, Where, text_field
from ..ties import ties
from . import branches, lag, resolving
from .checkouts import LocalEdits
from .precise import PreciseStatus, precise_status
from .resolving import ResolvedCommit, Revision
from .submodules import fetch_submodules


class IndexRequest(Where, kw_only=True):
    url: Annotated[str, text_field("A URL to fetch from, in place of a checkout.", PATH_CHARS)] = ""
    precise: Annotated[
        bool | None, Meta(description="True waits for the precise pass, false turns it off, null leaves it to run.")
    ] = None
    compile_commands: Annotated[str, text_field("A compile database: an absolute path or an upload.", PATH_CHARS)] = ""
    scip: Annotated[str, text_field("A SCIP index: an absolute path or an upload.", PATH_CHARS)] = ""
    full: Annotated[bool, Meta(description="Parse and link every file again.")] = False


class Counts(Struct):
    files: int
    symbols: int
    edges: int
    skipped: int
    languages: Annotated[dict[str, int], Meta(description="How many files are in each.")]


class Problem(Struct):
    path: str
    reason: Annotated[SkipReason | None, Meta(description="Null for a file that is indexed in part.")]
    detail: str


class IndexAnswer(Struct):
    repo: str
    branch: str
    commit: str
    counts: Counts
    parsed: Annotated[int, Meta(description="How many files had to be parsed.")]
    linked: Annotated[int, Meta(description="How many files had to be linked.")]
    precise: PreciseStatus
    seconds: float
    private: Annotated[bool, Meta(description="True if only this checkout sees the commit, and no branch moved.")]
    documents: Annotated[
        DocumentSummary | None, Meta(description="Null unless this is the first index of a repository with documents.")
    ]
    manifest_problems: Annotated[list[Problem], Meta(description="The manifests that could not be read in full.")] = []


class StatusAnswer(Struct):
    repo: str
    source: str
    branch: str
    head: Annotated[str, Meta(description="The branch's newest commit.")]
    commit: Annotated[str | None, Meta(description="The commit that is indexed, if any is.")] = None
    current: Annotated[bool, Meta(description="Whether those two are the same.")] = False
    uncommitted: Annotated[list[str], Meta(description="The files that queries see with their edits.")] = []
    counts: Counts | None = None
    skipped: list[Problem] = []
    problems: list[Problem] = []
    precise: PreciseStatus | None = None
    watch: Annotated[WatchView | None, Meta(description="Null unless the repository is watched.")] = None


class RepositoryRow(Struct):
    name: str
    source: str
    default_branch: str
    branches: Annotated[dict[str, str], Meta(description="The indexed commit of each branch.")]
    watch: Annotated[WatchView | None, Meta(description="Null unless it is watched.")]
    twins: Annotated[list[str], Meta(description="Others with the same history, neither joined nor declared apart.")]
    behind: Annotated[
        dict[str, str], Meta(description="The newest commit of each indexed branch that has moved on since.")
    ] = {}
    problem: Annotated[
        str, Meta(description="Why nothing is indexed, or why `behind` is not being indexed. Else empty.")
    ] = ""


class RepositoryList(Struct):
    repositories: list[RepositoryRow]


class ImportPreciseRequest(Where, kw_only=True):
    compile_commands: Annotated[
        str, text_field("An upload: a compile database, or an archive that holds it and its generated headers.")
    ] = ""
    scip: Annotated[str, text_field("An upload: a SCIP index.")] = ""


class ImportPreciseAnswer(Struct):
    basis: Basis
    precise: PreciseStatus


def index(context: RequestContext, request: IndexRequest) -> IndexAnswer:
    """Bring the index and every anchor up to the branch's newest commit."""
    started, progress = time.monotonic(), context.progress
    if request.full or request.precise is not None or request.compile_commands or request.scip:
        context.caller.require(Role.MAINTAINER, "Choosing how a repository is indexed")
    given = [_input_file(context, name) for name in (request.compile_commands, request.scip)]
    if any(given) and request.precise is False:
        raise InvalidInput("A compile database or a SCIP index is of no use without the precise pass.")
    context.home.pool.start()
    resolved = _resolve_newest(context, request)
    precise = True if any(given) else request.precise
    if precise or not resolved.checkout:
        is_local = bool(resolved.checkout)
        fetch_submodules(context.home, resolved.repository, resolved.head, at_once=True, is_checked_out=is_local)
    if isinstance(resolved.edits, LocalEdits):
        context.home.background.submit(("look", resolved.checkout), resolved.edits.known.refresh_status)
    if precise != resolved.repository.precise and context.caller.is_at_least(Role.MAINTAINER):
        repository = repositories.set_precise(context.database, resolved.repository, precise)
        resolved = replace(resolved, repository=repository)
    rebuilt = branches.rebuild(resolved, progress) if request.full else None
    revision, built = branches.index_branch(resolved, progress)
    if precise:
        branches.finish_precise(resolved, progress, *given)
    elif precise is False:
        branches.undo_precise(resolved, revision)
    elif branches.wants_precise(resolved):
        branches.start_precise(resolved)
    revision, built = context.revision_at(resolved, resolved.head), rebuilt or built
    return IndexAnswer(
        repo=resolved.repository.name,
        branch=resolved.branch,
        commit=resolved.head,
        counts=_counts(revision.graph),
        parsed=built.parsed,
        linked=built.linked,
        precise=precise_status(context.home, revision),
        seconds=round(time.monotonic() - started, 3),
        private=resolved.private,
        documents=first_summary(resolved, progress),
        manifest_problems=_manifest_problems(context, revision),
    )


def import_precise(context: RequestContext, request: ImportPreciseRequest) -> ImportPreciseAnswer:
    """Import a SCIP index or a compile database made from one commit, which need no longer be its branch's newest."""
    given = [name and str(context.upload(name)) for name in (request.compile_commands, request.scip)]
    if not any(given):
        raise InvalidInput("Give a SCIP index, a compile database, or both.")
    resolved = _resolve_built(context, request)
    resolved = replace(resolved, repository=repositories.set_precise(context.database, resolved.repository, True))
    branches.index_branch(resolved, context.progress)
    branches.finish_precise(replace(resolved, branch=""), context.progress, *given)
    branch = resolved.branch or request.branch or resolved.repository.default_branch
    newest = repositories.branch_commit(context.database, resolved.repository, branch)
    if newest and newest != resolved.head:
        branches.start_precise(replace(resolved, branch=branch, head=newest, private=False))
    revision = context.revision_at(resolved, resolved.head)
    return ImportPreciseAnswer(basis_of(revision), precise_status(context.home, revision))


def status(context: RequestContext, request: Where) -> StatusAnswer:
    """Say which commit is indexed, what it holds, and which files were skipped. It indexes nothing."""
    resolved, home = context.resolve(request), context.home
    repository = resolved.repository
    answer = StatusAnswer(repository.name, context.shown_source(repository), resolved.branch, resolved.head)
    answer.watch = watch_of(context, repository)
    if request.repo and not request.at:
        if tip := lag.newer_tips(home, repository, {resolved.branch: resolved.head}).get(resolved.branch):
            answer.head = tip.commit
        elif answer.watch:
            answer.head = home.mirror(repository).branch_commit(resolved.branch) or resolved.head
    if not request.committed and (working := resolved.working()) != resolved.head:
        answer.uncommitted = sorted(changed_paths(resolved.objects, resolved.head, working))
    indexed = repositories.branch_commit(context.database, repository, resolved.branch)
    commit = resolved.head if resolved.private else indexed
    if commit and (graph := home.graphs(repository).open(commit)):
        problems = [Problem(f.path, f.skipped, f.problem) for f in graph.files.values() if f.skipped or f.problem]
        answer.commit, answer.current, answer.counts = commit, commit == answer.head, _counts(graph)
        answer.skipped = [problem for problem in problems if problem.reason]
        answer.problems = [problem for problem in problems if not problem.reason]
        revision = Revision(repository, resolved.branch, commit, commit, resolved.objects, graph, resolved.home.sources)
        answer.precise = precise_status(home, revision)
    return answer


def list_repositories(context: RequestContext, request: Request) -> RepositoryList:
    """List the repositories that are indexed or watched. One that is behind a checkout starts to catch up."""
    ensure_sampled(context.home, *repositories.every(context.home.database))
    twins = histories.every_twin(context.database)
    rows = (_row(context, known, twins.get(known.id, [])) for known in repositories.every(context.database))
    return RepositoryList([row for row in rows if row.branches or row.watch or row.twins])


def _row(context: RequestContext, repository: Repository, twins: list[str]) -> RepositoryRow:
    home, source, watch = context.home, context.shown_source(repository), watch_of(context, repository)
    indexed = repositories.branches(context.database, repository)
    row = RepositoryRow(repository.name, source, repository.default_branch, indexed, watch, twins)
    tips = lag.newer_tips(home, repository, indexed)
    row.behind = {branch: tip.commit for branch, tip in tips.items()}
    row.problem = lag.start_catching_up(home, repository, tips)
    if row.problem and not context.caller.is_admin:  # It may name a path on the server.
        row.problem = "The newest commits are not being indexed. An admin can see why."
    if watch:
        for job in watch.jobs:
            is_owed = job.kind == "sync" and job.subject in indexed
            if is_owed and (tip := home.mirror(repository).branch_commit(job.subject)) and tip != indexed[job.subject]:
                row.behind.setdefault(job.subject, tip)
                if job.state is JobState.FAILED:
                    row.problem = f"The newest commit of {job.subject} could not be indexed. {job.problem}"
        row.problem = watch.problem or (row.problem if repository.default_branch else watch.unmatched)
    return row


def _resolve_newest(context: RequestContext, request: IndexRequest) -> ResolvedCommit:
    """Return the newest commit of the branch to index, fetching first if the request names a remote."""
    if request.at:
        raise InvalidInput("Only a branch is indexed ahead of time.", "A query with `at` indexes that revision itself.")
    if request.url and request.repo:
        raise InvalidInput("Give a URL or a repository's name, not both.")
    if request.repo:
        return resolving.fetch_repository(context.home, request.repo, request.branch, context.progress)
    if request.url:
        return _fetcher(context, request.url)(request.branch, context.progress)
    if request.sent:
        # The team's index follows what was pushed. The rest of the checkout is indexed privately, by its first query.
        fetch = _fetcher(context, request.sent)
        try:
            return fetch(request.sent.branch, context.progress)
        except resolving.NoBranch:
            return fetch("", context.progress)
    return context.resolve(request)


def _fetcher(context: RequestContext, remote: str | SentCheckout) -> Callable[[str, Progress], ResolvedCommit]:
    """Return the function that fetches a branch of `remote`.

    Only an admin may name an unknown one, since the server connects with its own keys.
    """
    url = parse_url(remote if isinstance(remote, str) else remote.remote)
    known = addresses.repository_at(context.database, url.normal)
    if known and context.caller.is_admin:
        return partial(resolving.fetch_url, context.home, url)
    if known is None and isinstance(remote, SentCheckout):
        try:
            known = context.recognise(remote)
        except (resolving.NoCode, Undecided) as refusal:
            if isinstance(refusal, Undecided) and not context.caller.is_admin:
                raise Forbidden(f"Adding a repository takes the role admin, and {refusal}", refusal.hint) from None
    if known:
        return partial(resolving.fetch_repository, context.home, known.name)
    context.caller.require(Role.ADMIN, "Adding a repository")
    return partial(resolving.fetch_url, context.home, url)


def _input_file(context: RequestContext, name: str) -> str:
    """Return the path of an upload, or of a file on the server, which only an admin may name."""
    if name and not os.path.isabs(name):
        return str(context.upload(name))
    if name:
        context.caller.require(Role.ADMIN, "Naming a path on the server")
    if name and not os.path.exists(name):
        raise InvalidInput(f"There is no file {name}.")
    return name


def _manifest_problems(context: RequestContext, revision: Revision) -> list[Problem]:
    """Return the manifests that could not be read in full. Those of a lone repository tie nothing, and are not read."""
    if len(repositories.every(context.database)) < 2:
        return []
    return [Problem(found.path, None, found.message) for found in ties.manifests(context.home, revision).problems]


def _counts(graph: GraphView) -> Counts:
    totals = graph.totals
    return Counts(totals.files, totals.symbols, totals.edges, totals.skipped, totals.languages)


def _resolve_built(context: RequestContext, request: ImportPreciseRequest) -> ResolvedCommit:
    """Return the commit that CI built. A named repository is fetched first, because CI can outrun a webhook."""
    if not request.repo:
        return context.resolve(request)
    resolved = resolving.fetch_repository(context.home, request.repo, request.branch, context.progress)
    return replace(resolved, branch="", head=resolved.commit(request.at), private=True) if request.at else resolved
