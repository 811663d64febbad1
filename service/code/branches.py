"""Bringing a branch's graph and anchors up to a commit. Every step is safe to repeat, and the branch moves last."""

from __future__ import annotations

from dataclasses import replace

from ...core.progress import Progress, silent
from ...indexer.cache import delete_database
from ...indexer.git.objects import changed_paths
from ...memory.repositories import repositories
from ..jobs import enqueue
from ..repositories.twins import refresh_sample
from ..staleness.ancestry import merge_base
from ..staleness.review import review_branch
from .elsewhere.linking import link_ahead
from .graphs import Built, build, graph_of
from .precise import PreciseInputs, drop_precise, run_precise
from .resolving import ResolvedCommit, Revision
from .upkeep import schedule_upkeep


def catch_up(resolved: ResolvedCommit, progress: Progress) -> Revision:
    """Do what `index` does, for a question that came before it. A private commit moves no branch."""
    if resolved.private:
        return revision_at(resolved, resolved.head, progress)
    revision, _ = index_branch(resolved, progress)
    if wants_precise(resolved):
        start_precise(resolved)
    return revision


def with_edits(resolved: ResolvedCommit, committed: Revision, working: str, progress: Progress) -> Revision:
    """Return `committed` with the uncommitted edits of the commit `working`, building their graph if need be."""
    graph = graph_of(resolved.home, resolved.repository, working, progress).graph
    edited = changed_paths(resolved.objects, resolved.head, working)
    return replace(committed, commit=working, graph=graph, uncommitted=edited)


def revision_at(resolved: ResolvedCommit, commit: str, progress: Progress) -> Revision:
    """Return the graph of any commit in the mirror, building it if need be. No branch moves."""
    return resolved.revision_of(graph_of(resolved.home, resolved.repository, commit, progress).graph)


def index_branch(resolved: ResolvedCommit, progress: Progress) -> tuple[Revision, Built]:
    """Build the commit's graph, review the branch's anchors, and then move the branch to the commit."""
    home, repository = resolved.home, resolved.repository
    with home.lock(repository):
        built = graph_of(home, repository, resolved.head, progress)
        revision = resolved.revision_of(built.graph)
        if not resolved.private and _may_move_branch(resolved):
            home.mirror(repository).keep(resolved.head)
            if resolved.branch == repository.default_branch or not repository.witness:
                refresh_sample(home, repository, resolved.head)
            review_branch(home, revision, progress)
            with home.database.write():
                if (before := resolved.indexed_commit()) != resolved.head:
                    enqueue(home, "branch_moved", repository, resolved.branch)
                repositories.move_branch(home.database, repository, resolved.branch, resolved.head)
            home.manifests.follow(repository)
            home.crossing.plans.clear()
            if before != resolved.head:
                link_ahead(home, repository, resolved.branch, is_first=before is None)
        return revision, built


def rebuild(resolved: ResolvedCommit, progress: Progress) -> Built:
    """Parse and link every file again. The old graph answers questions until the new one replaces it."""
    home, repository = resolved.home, resolved.repository
    with home.lock(repository):
        delete_database(home.facts_cache(repository))
        built = build(home, repository, resolved.head, None, progress)
        _forget_edits(resolved)
        return built


def wants_precise(resolved: ResolvedCommit) -> bool:
    return resolved.home.settings.precise if resolved.repository.precise is None else resolved.repository.precise


def start_precise(resolved: ResolvedCommit) -> None:
    key = ("precise", resolved.repository.id, resolved.head)
    resolved.home.background.submit(key, finish_precise, resolved, silent)


def finish_precise(resolved: ResolvedCommit, progress: Progress, compile_commands: str = "", scip: str = "") -> None:
    """Run the precise pass on the commit, and wait for it."""
    root = resolved.checkout.root if resolved.checkout and not resolved.checkout.bare else None
    revision = revision_at(resolved, resolved.head, progress)
    run_precise(resolved.home, revision, PreciseInputs(root, compile_commands, scip), progress)
    follow_new_graph(resolved, revision)


def undo_precise(resolved: ResolvedCommit, revision: Revision) -> None:
    """Take the commit back to its fast edges."""
    drop_precise(resolved.home, revision)
    follow_new_graph(resolved, revision)


def follow_new_graph(resolved: ResolvedCommit, before: Revision) -> None:
    """If a precise pass replaced the graph of `before`, drop the graphs that were built on the old one."""
    if resolved.home.graphs(resolved.repository).open(resolved.head) is not before.graph:
        _forget_edits(resolved)
        schedule_upkeep(resolved.home, resolved.repository)


def _forget_edits(resolved: ResolvedCommit) -> None:
    """Drop the graphs of working trees, so that they are built again on the head's new graph."""
    home, repository = resolved.home, resolved.repository
    with home.lock(repository):
        graphs, mirror = home.graphs(repository), home.mirror(repository)
        graphs.collect({commit for commit in graphs.commits() if commit == resolved.head or mirror.is_kept(commit)})


def _may_move_branch(resolved: ResolvedCommit) -> bool:
    """Return whether the branch is really at the commit. Asked under the lock, so that no branch moves back."""
    if checkout := resolved.checkout:
        return resolved.head == (checkout.branch_commit(resolved.branch) if resolved.branch else checkout.head().commit)
    newest = resolved.home.mirror(resolved.repository).branch_commit(resolved.branch)
    if newest is None or newest == resolved.head:
        return bool(newest)
    # A step on the way there counts too, or a steady stream of pushes would keep the branch from ever moving.
    indexed = resolved.indexed_commit() or resolved.head
    return (
        merge_base(resolved.objects, indexed, resolved.head) == indexed
        and merge_base(resolved.objects, resolved.head, newest) == resolved.head
    )
