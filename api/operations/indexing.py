"""Indexing a repository, and seeing how far that is."""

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
from ...core.progress import Progress
from ...graph.view import GraphView
from ...indexer.git.checkout_edits import changed_paths
from ...indexer.git.urls import parse_url
from ...memory import addresses, histories, repositories
from ...memory.access.caller import Role
from ...memory.histories import Undecided
from ...worker import places, sync
from ...worker.checkouts import LocalEdits
from ...worker.identity.sampling import Sampler
from ...worker.place import Place
from ...worker.precise import PreciseStatus, precise_status
from ...worker.revision import Revision
from ..service import Service
from ..table import Permission, operation
from ..watch_views import WatchView, watch_of
from ..where import PATH_CHARS, Request, SentCheckout, Where, text_field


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


class Problem(Struct):
    path: str
    reason: Annotated[SkipReason | None, Meta(description="Null for a file that is indexed in part.")]
    detail: str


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


class RepositoryList(Struct):
    repositories: list[RepositoryRow]


@operation(Permission.INDEX)
def index(service: Service, request: IndexRequest) -> IndexAnswer:
    """Brings the index and every anchor up to the branch's newest commit."""
    started, progress = time.monotonic(), service.progress
    if request.full or request.precise is not None or request.compile_commands or request.scip:
        service.caller.require(Role.MAINTAINER, "Choosing how a repository is indexed")
    given = [_input_file(service, name) for name in (request.compile_commands, request.scip)]
    if any(given) and request.precise is False:
        raise InvalidInput("A compile database or a SCIP index is of no use without the precise pass.")
    service.workspace.pool.start()
    place = _newest_place(service, request)
    if isinstance(place.edits, LocalEdits):
        service.workspace.jobs.submit(("look", place.checkout), place.edits.known.look)
    precise = True if any(given) else request.precise
    if precise != place.repository.precise and service.caller.is_at_least(Role.MAINTAINER):
        place = replace(place, repository=repositories.set_precise(service.database, place.repository, precise))
    rebuilt = sync.rebuild(place, progress) if request.full else None
    revision, built = sync.sync_branch(place, progress)
    if precise:
        sync.finish_precise(place, progress, *given)
    elif precise is False:
        sync.undo_precise(place, revision)
    elif sync.wants_precise(place):
        sync.start_precise(place)
    revision, built = service.revision(place, place.head), rebuilt or built
    return IndexAnswer(
        place.repository.name,
        place.branch,
        place.head,
        _counts(revision.graph),
        built.parsed,
        built.linked,
        precise_status(service.workspace, revision),
        round(time.monotonic() - started, 3),
        place.private,
    )


@operation(Permission.READ_CODE)
def status(service: Service, request: Where) -> StatusAnswer:
    """Says which commit is indexed, what it holds, and which files were skipped. It indexes nothing."""
    place, workspace = service.place(request), service.workspace
    repository = place.repository
    answer = StatusAnswer(repository.name, service.shown_source(repository), place.branch, place.head)
    answer.watch = watch_of(service, repository)
    if answer.watch and request.repo and not request.at:
        answer.head = workspace.mirror(repository).branch_commit(place.branch) or place.head
    if not request.committed and (working := place.working()) != place.head:
        answer.uncommitted = list(changed_paths(workspace.mirror(repository), place.head, working))
    commit = place.head if place.private else repositories.branch_commit(service.database, repository, place.branch)
    if commit and (graph := workspace.graphs(repository).open(commit)):
        problems = [Problem(f.path, f.skipped, f.problem) for f in graph.files.values() if f.skipped or f.problem]
        answer.commit, answer.current, answer.counts = commit, commit == answer.head, _counts(graph)
        answer.skipped = [problem for problem in problems if problem.reason]
        answer.problems = [problem for problem in problems if not problem.reason]
        answer.precise = precise_status(
            workspace, Revision(repository, place.branch, commit, commit, place.objects, graph)
        )
    return answer


@operation(Permission.READ_CODE)
def list_repositories(service: Service, request: Request) -> RepositoryList:
    """Lists the repositories that are indexed or watched."""
    service.workspace.shared(Sampler).ensure_all()
    twins = histories.every_twin(service.database)
    rows = (
        RepositoryRow(
            one.name,
            service.shown_source(one),
            one.default_branch,
            repositories.branches(service.database, one),
            watch_of(service, one),
            twins.get(one.id, []),
        )
        for one in repositories.every(service.database)
    )
    return RepositoryList([row for row in rows if row.branches or row.watch or row.twins])


def _newest_place(service: Service, request: IndexRequest) -> Place:
    if request.at:
        raise InvalidInput("Only a branch is indexed ahead of time.", "A query with `at` indexes that revision itself.")
    if request.url and request.repo:
        raise InvalidInput("Give a URL or a repository's name, not both.")
    if request.repo:
        return places.place_after_update(service.workspace, request.repo, request.branch, service.progress)
    if request.url:
        return _fetcher(service, request.url)(request.branch, service.progress)
    if request.sent:
        # The team's index follows what was pushed. The rest of the checkout is indexed privately, by its first query.
        fetch = _fetcher(service, request.sent)
        try:
            return fetch(request.sent.branch, service.progress)
        except places.NoBranch:
            return fetch("", service.progress)
    return service.place(request)


def _fetcher(service: Service, remote: str | SentCheckout) -> Callable[[str, Progress], Place]:
    """Only an admin chooses where the server connects to, since it goes there with its own keys."""
    url = parse_url(remote if isinstance(remote, str) else remote.remote)
    known = addresses.repository_at(service.database, url.normal)
    if known and service.caller.is_admin:
        return partial(places.place_after_fetch, service.workspace, url)
    if known is None and isinstance(remote, SentCheckout):
        try:
            known = service.recognise(remote)
        except (places.NoCode, Undecided) as refusal:
            if isinstance(refusal, Undecided) and not service.caller.is_admin:
                raise Forbidden(f"Adding a repository takes the role admin, and {refusal}", refusal.hint) from None
    if known:
        return partial(places.place_after_update, service.workspace, known.name)
    service.caller.require(Role.ADMIN, "Adding a repository")
    return partial(places.place_after_fetch, service.workspace, url)


def _input_file(service: Service, name: str) -> str:
    if name and not os.path.isabs(name):
        return str(service.upload(name))
    if name:
        service.caller.require(Role.ADMIN, "Naming a path on the server")
    if name and not os.path.exists(name):
        raise InvalidInput(f"There is no file {name}.")
    return name


def _counts(graph: GraphView) -> Counts:
    totals = graph.totals
    return Counts(totals.files, totals.symbols, totals.edges, totals.skipped, totals.languages)
