"""Brings a branch's graph and anchors up to a commit. Every step is safe to repeat, and the branch moves last."""

from __future__ import annotations

import time
from dataclasses import replace

from ...core.progress import Progress, silent
from ...indexer.cache import delete_database
from ...indexer.git.checkout_edits import changed_paths
from ...memory.repositories import repositories
from ..jobs import enqueue
from ..repositories.sampling import refresh_sample
from ..staleness.ancestry import merge_base
from ..staleness.review import review_branch
from .graphs import Built, build, graph_of
from .precise import PreciseInputs, drop_precise, run_precise
from .resolving import ResolvedCommit
from .revisions import Revision
from .upkeep import schedule_upkeep


def current_revision(place: ResolvedCommit, progress: Progress) -> Revision:
    """What a query is answered from. It takes no lock when the index is up to date."""
    if place.private:
        return revision_at(place, place.head, progress)
    home = place.home
    if _indexed_commit(place) == place.head and (graph := home.graphs(place.repository).open(place.head)):
        home.state(place.repository).used_at[place.head] = time.monotonic()
        return _revision(place, Built(graph))
    revision, _ = sync_branch(place, progress)
    if wants_precise(place):
        start_precise(place)
    return revision


def working_revision(place: ResolvedCommit, progress: Progress) -> Revision:
    """The same, with the checkout's uncommitted edits."""
    committed, working = current_revision(place, progress), place.working()
    if working == place.head:
        return committed
    home, repository = place.home, place.repository
    graph = graph_of(home, repository, working, progress).graph
    edited = changed_paths(home.mirror(repository), place.head, working)
    return replace(committed, commit=working, graph=graph, uncommitted=edited)


def revision_at(place: ResolvedCommit, commit: str, progress: Progress) -> Revision:
    """Moves no branch."""
    return _revision(place, graph_of(place.home, place.repository, commit, progress))


def sync_branch(place: ResolvedCommit, progress: Progress) -> tuple[Revision, Built]:
    home, repository = place.home, place.repository
    with home.lock(repository):
        built = graph_of(home, repository, place.head, progress)
        revision = _revision(place, built)
        if not place.private and _may_move_branch(place):
            home.mirror(repository).keep(place.head)
            if place.branch == repository.default_branch or not repository.witness:
                refresh_sample(home, repository, place.head)
            review_branch(home, revision, progress)
            with home.database.write():
                if _indexed_commit(place) != place.head:
                    enqueue(home, "branch_moved", repository, place.branch)
                repositories.move_branch(home.database, repository, place.branch, place.head)
        return revision, built


def rebuild(place: ResolvedCommit, progress: Progress) -> Built:
    """Parses and links every file again. The old graph answers queries until the new one replaces it."""
    home, repository = place.home, place.repository
    with home.lock(repository):
        delete_database(home.source(repository).cache)
        built = build(home, repository, place.head, None, progress)
        _forget_edits(place)
        return built


def wants_precise(place: ResolvedCommit) -> bool:
    return place.home.settings.precise if place.repository.precise is None else place.repository.precise


def start_precise(place: ResolvedCommit) -> None:
    key = ("precise", place.repository.id, place.head)
    place.home.background.submit(key, finish_precise, place, silent)


def finish_precise(place: ResolvedCommit, progress: Progress, compile_commands: str = "", scip: str = "") -> None:
    root = place.checkout.root if place.checkout and not place.checkout.bare else None
    revision = revision_at(place, place.head, progress)
    run_precise(place.home, revision, PreciseInputs(root, compile_commands, scip), progress)
    follow_new_graph(place, revision)


def undo_precise(place: ResolvedCommit, revision: Revision) -> None:
    drop_precise(place.home, revision)
    follow_new_graph(place, revision)


def follow_new_graph(place: ResolvedCommit, before: Revision) -> None:
    if place.home.graphs(place.repository).open(place.head) is not before.graph:
        _forget_edits(place)
        schedule_upkeep(place.home, place.repository)


def _forget_edits(place: ResolvedCommit) -> None:
    """Drops the graphs of working trees, so that they are built again on the head's new graph."""
    home, repository = place.home, place.repository
    with home.lock(repository):
        graphs, mirror = home.graphs(repository), home.mirror(repository)
        graphs.collect({commit for commit in graphs.commits() if commit == place.head or mirror.is_kept(commit)})


def _may_move_branch(place: ResolvedCommit) -> bool:
    """Asked under the lock, so that a request that waited for it never moves the branch back."""
    if checkout := place.checkout:
        return place.head == (checkout.branch_commit(place.branch) if place.branch else checkout.head().commit)
    newest = place.home.mirror(place.repository).branch_commit(place.branch)
    if newest is None or newest == place.head:
        return bool(newest)
    # A step on the way there counts too, or a steady stream of pushes would keep the branch from ever moving.
    indexed = _indexed_commit(place) or place.head
    return (
        merge_base(place.objects, indexed, place.head) == indexed
        and merge_base(place.objects, place.head, newest) == place.head
    )


def _indexed_commit(place: ResolvedCommit) -> str | None:
    return repositories.branch_commit(place.home.database, place.repository, place.branch)


def _revision(place: ResolvedCommit, built: Built) -> Revision:
    commit = built.graph.commit
    return Revision(place.repository, place.branch, commit, commit, place.objects, built.graph, folder=place.folder)
