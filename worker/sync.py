"""Brings a branch's graph and anchors up to a commit. Every step is safe to repeat, and the branch moves last."""

from __future__ import annotations

from dataclasses import replace

from ..core.progress import Progress, silent
from ..indexer.cache import discard
from ..indexer.git.checkout_edits import changed_paths
from ..memory import repositories
from .ancestry import merge_base
from .graphs import Built, build, graph_of
from .identity.sampling import Sampler
from .place import Place
from .precise import PreciseInputs, drop_precise, run_precise
from .queue.scheduler import enqueue
from .review import review_branch
from .revision import Revision
from .upkeep import Upkeep


def current_revision(place: Place, progress: Progress) -> Revision:
    """What a query is answered from. It takes no lock when the index is up to date."""
    if place.private:
        return revision_at(place, place.head, progress)
    workspace = place.workspace
    if _indexed_commit(place) == place.head and (graph := workspace.graphs(place.repository).open(place.head)):
        workspace.shared(Upkeep).used(place.repository, place.head)
        return _revision(place, Built(graph))
    revision, _ = sync_branch(place, progress)
    if wants_precise(place):
        start_precise(place)
    return revision


def working_revision(place: Place, progress: Progress) -> Revision:
    """The same, with the checkout's uncommitted edits."""
    committed, working = current_revision(place, progress), place.working()
    if working == place.head:
        return committed
    workspace, repository = place.workspace, place.repository
    graph = graph_of(workspace, repository, working, progress).graph
    edited = changed_paths(workspace.mirror(repository), place.head, working)
    return replace(committed, commit=working, graph=graph, uncommitted=edited)


def revision_at(place: Place, commit: str, progress: Progress) -> Revision:
    """Moves no branch."""
    return _revision(place, graph_of(place.workspace, place.repository, commit, progress))


def sync_branch(place: Place, progress: Progress) -> tuple[Revision, Built]:
    workspace, repository = place.workspace, place.repository
    with workspace.lock(repository):
        built = graph_of(workspace, repository, place.head, progress)
        revision = _revision(place, built)
        if not place.private and _may_move_branch(place):
            workspace.mirror(repository).keep(place.head)
            if place.branch == repository.default_branch or not repository.witness:
                workspace.shared(Sampler).refresh(repository, place.head)
            review_branch(workspace, revision, progress)
            with workspace.database.write():
                if _indexed_commit(place) != place.head:
                    enqueue(workspace, "branch_moved", repository, place.branch)
                repositories.move_branch(workspace.database, repository, place.branch, place.head)
        return revision, built


def rebuild(place: Place, progress: Progress) -> Built:
    """Parses and links every file again. The old graph answers queries until the new one replaces it."""
    workspace, repository = place.workspace, place.repository
    with workspace.lock(repository):
        discard(workspace.source(repository).cache)
        built = build(workspace, repository, place.head, None, progress)
        _forget_edits(place)
        return built


def wants_precise(place: Place) -> bool:
    return place.workspace.settings.precise if place.repository.precise is None else place.repository.precise


def start_precise(place: Place) -> None:
    key = ("precise", place.repository.id, place.head)
    place.workspace.jobs.submit(key, finish_precise, place, silent)


def finish_precise(place: Place, progress: Progress, compile_commands: str = "", scip: str = "") -> None:
    root = place.checkout.root if place.checkout and not place.checkout.bare else None
    revision = revision_at(place, place.head, progress)
    run_precise(place.workspace, revision, PreciseInputs(root, compile_commands, scip), progress)
    follow_new_graph(place, revision)


def undo_precise(place: Place, revision: Revision) -> None:
    drop_precise(place.workspace, revision)
    follow_new_graph(place, revision)


def follow_new_graph(place: Place, before: Revision) -> None:
    if place.workspace.graphs(place.repository).open(place.head) is not before.graph:
        _forget_edits(place)
        place.workspace.shared(Upkeep).published(place.repository)


def _forget_edits(place: Place) -> None:
    """Drops the graphs of working trees, so that they are built again on the head's new graph."""
    workspace, repository = place.workspace, place.repository
    with workspace.lock(repository):
        graphs, mirror = workspace.graphs(repository), workspace.mirror(repository)
        graphs.collect({commit for commit in graphs.commits() if commit == place.head or mirror.is_kept(commit)})


def _may_move_branch(place: Place) -> bool:
    """Asked under the lock, so that a request that waited for it never moves the branch back."""
    if checkout := place.checkout:
        return place.head == (checkout.branch_commit(place.branch) if place.branch else checkout.head().commit)
    newest = place.workspace.mirror(place.repository).branch_commit(place.branch)
    if newest is None or newest == place.head:
        return bool(newest)
    # A step on the way there counts too, or a steady stream of pushes would keep the branch from ever moving.
    indexed = _indexed_commit(place) or place.head
    return (
        merge_base(place.objects, indexed, place.head) == indexed
        and merge_base(place.objects, place.head, newest) == place.head
    )


def _indexed_commit(place: Place) -> str | None:
    return repositories.branch_commit(place.workspace.database, place.repository, place.branch)


def _revision(place: Place, built: Built) -> Revision:
    commit = built.graph.commit
    return Revision(place.repository, place.branch, commit, commit, place.objects, built.graph, folder=place.folder)
