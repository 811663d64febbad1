"""The jobs that fetch and index a watched branch. Parsing, linking and compiling go to a worker if there is one."""

from __future__ import annotations

import logging
import time
from contextlib import suppress

from ...core.errors import AnchorlineError
from ...core.progress import silent
from ...graph.store.view import GraphView
from ...indexer.git.objects import is_memory_commit
from ...memory.repositories import repositories, watches
from ...memory.repositories.queued_jobs import QueuedJob
from ...memory.repositories.repositories import Repository
from ...memory.repositories.watches import Watch
from ...service.code import branches, precise
from ...service.code.graphs import graph_of, nearest_graph
from ...service.code.resolving import ResolvedCommit
from ...service.code.submodules import fetch_submodules
from ...service.code.upkeep import schedule_upkeep
from ...service.home import Home
from ...service.jobs import Postponed, enqueue, jittered
from ...service.repositories.fetching import refresh
from ..queue.remote_tasks import RemoteTasks, Withdrawn
from ..queue.tasks import QueueName, Task

# A worker sends its result in one piece, and each would have to parse the whole repository first.
_MAX_WORKER_FILES = 20_000
_LONGEST_BACK_OFF_SECONDS = 300
_MOST_POLLS_SKIPPED = 10
_log = logging.getLogger(__name__)


def fetch_job(home: Home, job: QueuedJob) -> None:
    """Fetch the remote. If that fails the job is postponed, never given up: the remote may be back at any time."""
    if watch := watches.find(home.database, job.repository):
        try:
            refresh(home, watch, job.since)
        except AnchorlineError as error:
            _log.warning("The remote cannot be read: %s", error, extra={"repo": watch.repository.name})
            raise Postponed(error.message, jittered(_back_off_seconds(watch))) from None


def _back_off_seconds(watch: Watch) -> float:
    poll = watch.poll_seconds or _LONGEST_BACK_OFF_SECONDS
    longest = max(poll, min(_MOST_POLLS_SKIPPED * poll, _LONGEST_BACK_OFF_SECONDS))
    return min(2 ** min(watch.failures + 1, 30), longest)


def index_job(home: Home, job: QueuedJob, remote: RemoteTasks | None) -> None:
    """Index the branch's newest commit, so that a late or repeated job does no harm."""
    database, repository, branch = home.database, job.repository, job.subject
    mirror = home.mirror(repository)
    with home.lock(repository):
        if (head := mirror.branch_commit(branch)) is None or is_memory_commit(mirror.objects, head):
            return
        mirror.keep(head)
    resolved = ResolvedCommit(home, repository, branch, head)
    before = repositories.branch_commit(database, repository, branch)
    fetch_submodules(home, repository, head)
    try:
        _ensure_graph(home, remote, repository, head)
    except Withdrawn:
        return
    branches.index_branch(resolved, silent)
    if repositories.branch_commit(database, repository, branch) != head:
        return  # The branch has moved on, and the fetch that saw this has asked for this job again.
    if before != head:
        lag = time.time() - job.since
        home.metrics.lag.labels(repository.name).observe(lag)
        _log.info("Indexed", extra={"repo": repository.name, "branch": branch, "commit": head, "lag": round(lag, 3)})
    if branches.wants_precise(resolved):
        enqueue(home, "precise", repository, branch, head)


def precise_job(home: Home, job: QueuedJob, remote: RemoteTasks | None) -> None:
    """Run the precise pass on the branch's indexed commit, on a worker unless its inputs are only here."""
    repository = job.repository
    if (head := repositories.branch_commit(home.database, repository, job.subject)) is None:
        return
    resolved = ResolvedCommit(home, repository, job.subject, head)
    if not home.graphs(repository).has(head) or not branches.wants_precise(resolved):
        return
    revision = branches.revision_at(resolved, head, silent)
    if remote is None or precise.has_inputs_here(home, revision):
        branches.finish_precise(resolved, silent)
        return
    task = _task(home, repository, QueueName.BACKGROUND, head)
    task.indexed = [path for path, file in revision.graph.files.items() if not file.skipped]
    task.precise_digests = revision.graph.precise_digests()
    with suppress(Withdrawn):
        result = remote.send(task, None, lambda: not precise.is_outdated(home, revision))
        if not precise.publish_if_unchanged(home, revision, revision.graph, result.update):
            enqueue(home, "precise", repository, job.subject)
            return
        precise.record_report(home, revision, result.summary, result.precise_files, result.problems)
        branches.follow_new_graph(resolved, revision)


def _ensure_graph(home: Home, remote: RemoteTasks | None, repository: Repository, commit: str) -> GraphView:
    """Return the commit's graph, built if need be. Raise `Withdrawn` if the repository is removed meanwhile."""
    if remote is None:
        return graph_of(home, repository, commit, silent).graph
    # Branches that arrive together must not each be built from nothing.
    with home.state(repository).first_build_lock:
        if not home.graphs(repository).commits():
            return _graph_from_worker(home, remote, repository, commit)
    return _graph_from_worker(home, remote, repository, commit)


def _graph_from_worker(home: Home, remote: RemoteTasks, repository: Repository, commit: str) -> GraphView:
    graphs, mirror = home.graphs(repository), home.mirror(repository)
    if graph := home.use_graph(repository, commit):
        return graph
    if not mirror.exists():
        raise Withdrawn
    base = nearest_graph(home, repository, commit)
    if len(base.files if base else mirror.objects.tree(commit)) > _MAX_WORKER_FILES:
        return graph_of(home, repository, commit, silent).graph
    task = _task(home, repository, QueueName.FAST, commit)
    task.base = mirror.objects.expanded(base.commit) if base else ""
    try:
        result = remote.send(task, base, lambda: mirror.exists() and not graphs.has(commit))
    except Withdrawn:
        if graph := graphs.open(commit):  # A query did not wait for us.
            return graph
        raise
    with home.lock(repository):
        if mirror.objects.expanded(commit) != task.commit:  # A submodule has arrived meanwhile.
            return graph_of(home, repository, commit, silent).graph
        # A graph that was published meanwhile may have precise edges by now.
        graph = graphs.open(commit) or graphs.publish(commit, result.update, base)
    schedule_upkeep(home, repository)
    return graph


def _task(home: Home, repository: Repository, queue: QueueName, commit: str) -> Task:
    settings, expanded = home.settings, home.mirror(repository).objects.expanded(commit)
    return Task(queue, repository.id, repository.name, expanded, settings.include, settings.exclude)
