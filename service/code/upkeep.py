"""Background care of derived data: folds grown overlays into snapshots, and deletes what nobody needs any more."""

from __future__ import annotations

import gc
import os
import time
from pathlib import Path

from ...core.process import release_freed_memory
from ...graph.store.graph_store import GraphStore
from ...indexer.pool import Pool
from ...indexer.source import collect_facts
from ...memory.db import pruning
from ...memory.repositories import repositories
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..staleness.ancestry import Tree
from .submodules import collect_submodules

# An older branch loses only its graph, which is built again when it is asked for.
_BRANCHES_KEPT = 50
_OTHER_COMMITS_KEPT = 32
_COLLECT_SECONDS = 60
# Objects that are unreachable but too young to go make git repack every time it is asked, walking the whole history.
_REPACK_SECONDS = 3_600
_COMPACTION_NICENESS = 5


def schedule_upkeep(home: Home, repository: Repository) -> None:
    """Compact and collect in the background, if that is due. Call it after publishing a graph."""
    home.background.submit(("upkeep", repository.id), _run_upkeep, home, repository)


def collect_unused(home: Home, *chosen: Repository) -> None:
    """Delete the graphs, git objects, facts and search entries that no branch or recent question needs."""
    for repository in chosen:
        _collect_unused_of(home, repository)
    # An error from `Future.result` forms a cycle with the frames that waited, and they may hold a deleted snapshot.
    gc.collect()
    release_freed_memory()


def _collect_unused_of(home: Home, repository: Repository) -> None:
    mirror, graphs, state = home.mirror(repository), home.graphs(repository), home.state(repository)
    with home.lock(repository):
        state.collected_at = time.monotonic()
        if not mirror.exists():
            return
        branches = repositories.branches(home.database, repository)
        kept = [*list(branches.values())[:_BRANCHES_KEPT], *_recently_used(home, repository)]
        kept += filter(None, [branches.get(repository.default_branch)])
        graphs.collect(set(kept))
        mirror.collect({*branches.values(), *kept}, home.settings.overlay_seconds)
        collect_submodules(home, repository)
        collect_facts(home.source(repository), mirror.objects.present(graphs.commits()))
        _prune_bookkeeping(home, repository)
    if (store := home.search_store(repository)).exists() and (commits := mirror.objects.present(graphs.commits())):
        home.search_indexes.collect(store, mirror.objects, commits)
    if time.monotonic() - state.repacked_at >= _REPACK_SECONDS:
        state.repacked_at = time.monotonic()
        mirror.repack()
    mirror.write_commit_graph()


def _run_upkeep(home: Home, repository: Repository) -> None:
    """Compact and collect, unless that is under way: each push during a compaction would start another."""
    lock = home.state(repository).upkeep_lock
    if lock.acquire(blocking=False):
        try:
            _compact_and_collect(home, repository)
        finally:
            lock.release()


def _compact_and_collect(home: Home, repository: Repository) -> None:
    graphs, state = home.graphs(repository), home.state(repository)
    state.collected_at = state.collected_at or time.monotonic()
    with home.lock(repository):  # Waits for the branch to have moved.
        newest = next(iter(repositories.branches(home.database, repository).values()), "")
    if (graph := graphs.open(newest)) and graphs.needs_compaction(graph):
        # In a process of its own: no query or push waits for it, and its memory is given back.
        with Pool(1) as pool:
            pool.submit(_compact, graphs.folder, home.graph_version(), newest).result()
        graphs.open(newest)
    elif time.monotonic() - state.collected_at < _COLLECT_SECONDS:
        return
    collect_unused(home, repository)


def _recently_used(home: Home, repository: Repository) -> list[str]:
    """Return the commits whose graphs were asked for lately, and forget the others."""
    used = home.state(repository).used_at
    expiry = time.monotonic() - home.settings.overlay_seconds
    for rank, (commit, when) in enumerate(sorted(used.copy().items(), key=lambda item: -item[1])):
        if rank >= _OTHER_COMMITS_KEPT or when < expiry:
            del used[commit]
    return list(used)


def _prune_bookkeeping(home: Home, repository: Repository) -> None:
    """Delete the reviews of deleted branches, and the sightings of anchors that no reviewed commit needs."""
    database, mirror = home.database, home.mirror(repository)
    pruning.forget_deleted_branches(database, repository)
    if not (repeated := pruning.repeated_sightings(database, repository)):
        return
    reviewed, paths = pruning.reviewed_commits(database, repository), {sighting.path for sighting in repeated}
    # Without a commit, as in a mirror that was made again, there is no telling which sightings it needs.
    if len(mirror.objects.present(reviewed)) == len(reviewed):
        needed = {file for commit in reviewed for file in Tree(mirror.objects, commit).blobs(paths).items()}
        pruning.drop_sightings(database, (seen for seen in repeated if (seen.path, seen.blob) not in needed))
        home.anchor_states.clear()  # They may refer to code that is no longer stored.


def _compact(folder: Path, version: str, commit: str) -> None:
    os.nice(_COMPACTION_NICENESS)
    GraphStore(folder, version).compact(commit)
