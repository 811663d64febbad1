"""The jobs that index a watched branch. Parsing, linking and compiling go to a worker when there are workers."""

from __future__ import annotations

import logging
import threading
import time
from collections import defaultdict
from contextlib import suppress

from ...core.progress import silent
from ...graph.view import GraphView
from ...indexer.git.memory_branch import is_memory_commit
from ...memory import repositories
from ...memory.queued_jobs import QueuedJob
from ...memory.repositories import Repository
from .. import precise, sync
from ..graphs import graph_of, nearest_graph
from ..place import Place
from ..queue.desk import Desk, Withdrawn
from ..queue.errands import Errand, Lane
from ..queue.measures import Measures
from ..queue.scheduler import enqueue
from ..upkeep import Upkeep
from ..workspace import Workspace

# A worker sends its result in one piece, and each would have to parse the whole repository first.
_MOST_FILES_FOR_A_WORKER = 20_000
_log = logging.getLogger(__name__)


def sync_job(workspace: Workspace, job: QueuedJob) -> None:
    """Indexes whatever the branch holds by now, so a late or repeated job can do no harm."""
    database, repository, branch = workspace.database, job.repository, job.subject
    mirror = workspace.mirror(repository)
    with workspace.lock(repository):
        if (head := mirror.branch_commit(branch)) is None or is_memory_commit(mirror.objects, head):
            return
        mirror.keep(head)
    place, before = Place(workspace, repository, branch, head), repositories.branch_commit(database, repository, branch)
    try:
        ensure_graph(workspace, repository, head)
    except Withdrawn:
        return
    sync.sync_branch(place, silent)
    if repositories.branch_commit(database, repository, branch) != head:
        return  # It has moved elsewhere, and the fetch that saw so has asked for this job again.
    if before != head:
        lag = time.time() - job.since
        workspace.shared(Measures).lag.labels(repository.name).observe(lag)
        _log.info("Indexed", extra={"repo": repository.name, "branch": branch, "commit": head, "lag": round(lag, 3)})
    if sync.wants_precise(place):
        enqueue(workspace, "precise", repository, branch, head)


def precise_job(workspace: Workspace, job: QueuedJob) -> None:
    repository = job.repository
    if (head := repositories.branch_commit(workspace.database, repository, job.subject)) is None:
        return
    place = Place(workspace, repository, job.subject, head)
    if not workspace.graphs(repository).has(head) or not sync.wants_precise(place):
        return
    revision = sync.revision_at(place, head, silent)
    if not workspace.settings.redis_url or precise.has_inputs_here(workspace, revision):
        sync.finish_precise(place, silent)
        return
    errand = _errand(workspace, repository, Lane.BACKGROUND, head)
    errand.indexed = [path for path, file in revision.graph.files.items() if not file.skipped]
    errand.precise_digests = revision.graph.precise_digests()
    with suppress(Withdrawn):
        result = workspace.shared(Desk).send(errand, None, lambda: not precise.is_outdated(workspace, revision))
        if not precise.publish_if_unchanged(workspace, revision, revision.graph, result.update):
            enqueue(workspace, "precise", repository, job.subject)
            return
        precise.record_report(workspace, revision, result.summary, result.precise_files, result.problems)
        sync.follow_new_graph(place, revision)


def ensure_graph(workspace: Workspace, repository: Repository, commit: str) -> GraphView:
    """The graph of a commit that the mirror holds. Raises `Withdrawn` if the repository is removed meanwhile."""
    if not workspace.settings.redis_url:
        return graph_of(workspace, repository, commit, silent).graph
    # Branches that arrive together must not each be built from nothing.
    with workspace.shared(_FirstBuilds).locks[repository.id]:
        if not workspace.graphs(repository).commits():
            return _graph_from_worker(workspace, repository, commit)
    return _graph_from_worker(workspace, repository, commit)


class _FirstBuilds:
    def __init__(self, workspace: Workspace) -> None:
        self.locks: dict[int, threading.Lock] = defaultdict(threading.Lock)


def _graph_from_worker(workspace: Workspace, repository: Repository, commit: str) -> GraphView:
    graphs, upkeep, mirror = workspace.graphs(repository), workspace.shared(Upkeep), workspace.mirror(repository)
    upkeep.used(repository, commit)
    if graph := graphs.open(commit):
        return graph
    if not mirror.exists():
        raise Withdrawn
    base = nearest_graph(workspace, repository, commit)
    if len(base.files if base else mirror.objects.tree(commit)) > _MOST_FILES_FOR_A_WORKER:
        return graph_of(workspace, repository, commit, silent).graph
    errand = _errand(workspace, repository, Lane.FAST, commit)
    errand.base = base.commit if base else ""
    try:
        result = workspace.shared(Desk).send(errand, base, lambda: mirror.exists() and not graphs.has(commit))
    except Withdrawn:
        if graph := graphs.open(commit):  # A query did not wait for us.
            return graph
        raise
    with workspace.lock(repository):
        # One that came first may have precise edges by now.
        graph = graphs.open(commit) or graphs.publish(commit, result.update, base)
    upkeep.published(repository)
    return graph


def _errand(workspace: Workspace, repository: Repository, lane: Lane, commit: str) -> Errand:
    settings = workspace.settings
    return Errand(lane, repository.id, repository.name, repository.source, commit, settings.include, settings.exclude)
