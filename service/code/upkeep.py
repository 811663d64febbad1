"""Background care of derived data: folds grown overlays into snapshots, and deletes what nobody needs any more."""

from __future__ import annotations

import gc
import os
import threading
import time
from collections.abc import Collection
from pathlib import Path

from ...core.allocator import release_freed_memory
from ...graph.store.graph_store import GraphStore
from ...indexer.pool import Pool
from ...indexer.source import collect_facts
from ...memory.db import pruning
from ...memory.repositories import repositories
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..staleness.ancestry import Tree

# An older branch loses only its graph, which is built again when it is asked for.
_BRANCHES_KEPT = 50
_OTHER_COMMITS_KEPT = 32
_COLLECT_SECONDS = 60
# Objects that are unreachable but too young to go make git repack every time it is asked, walking the whole history.
_REPACK_SECONDS = 3_600
_COMPACTION_NICENESS = 5


class Upkeep:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._used: dict[int, dict[str, float]] = {}
        self._collected: dict[int, float] = {}
        self._repack_at: dict[int, float] = {}
        self._tending: dict[int, threading.Lock] = {}

    def used(self, repository: Repository, commit: str) -> None:
        self._used.setdefault(repository.id, {})[commit] = time.monotonic()

    def published(self, repository: Repository) -> None:
        self._home.jobs.submit(("upkeep", repository.id), self._tend, repository)

    def collect(self, repository: Repository) -> None:
        home = self._home
        mirror, graphs = home.mirror(repository), home.graphs(repository)
        with home.lock(repository):
            self._collected[repository.id] = time.monotonic()
            if not mirror.exists():
                return
            branches = repositories.branches(home.database, repository)
            kept = [*list(branches.values())[:_BRANCHES_KEPT], *self._recently_used(repository)]
            kept += filter(None, [branches.get(repository.default_branch)])
            graphs.collect(set(kept))
            mirror.collect({*branches.values(), *kept}, home.settings.overlay_seconds)
            collect_facts(home.source(repository), mirror.present(graphs.commits()))
            self._prune_bookkeeping(repository)
        self._collect_search(repository, graphs.commits())
        if time.monotonic() >= self._repack_at.get(repository.id, 0):
            self._repack_at[repository.id] = time.monotonic() + _REPACK_SECONDS
            mirror.repack()
        mirror.write_commit_graph()
        gc.collect()  # The server seldom does, and a cycle can hold a deleted snapshot open.
        release_freed_memory()

    def _tend(self, repository: Repository) -> None:
        """One at a time, or each push that arrives during a compaction would start another."""
        tending = self._tending.setdefault(repository.id, threading.Lock())
        if tending.acquire(blocking=False):
            try:
                self._compact_and_collect(repository)
            finally:
                tending.release()

    def _compact_and_collect(self, repository: Repository) -> None:
        home = self._home
        graphs = home.graphs(repository)
        with home.lock(repository):  # Waits for the branch to have moved.
            newest = next(iter(repositories.branches(home.database, repository).values()), "")
        if (graph := graphs.open(newest)) and graphs.needs_compaction(graph):
            # In a process of its own: no query or push waits for it, and its memory is given back.
            with Pool(1) as pool:
                pool.submit(_compact, graphs.folder, home.graph_version(), newest).result()
            graphs.open(newest)
        elif time.monotonic() - self._collected.setdefault(repository.id, time.monotonic()) < _COLLECT_SECONDS:
            return
        self.collect(repository)

    def _recently_used(self, repository: Repository) -> list[str]:
        used = self._used.setdefault(repository.id, {})
        expiry = time.monotonic() - self._home.settings.overlay_seconds
        for rank, (commit, when) in enumerate(sorted(used.copy().items(), key=lambda item: -item[1])):
            if rank >= _OTHER_COMMITS_KEPT or when < expiry:
                del used[commit]
        return list(used)

    def _prune_bookkeeping(self, repository: Repository) -> None:
        database, mirror = self._home.database, self._home.mirror(repository)
        pruning.forget_deleted_branches(database, repository)
        if not (repeated := pruning.repeated_sightings(database, repository)):
            return
        reviewed, paths = pruning.reviewed_commits(database, repository), {one.path for one in repeated}
        # Without a commit, as in a mirror that was made again, there is no telling which sightings it needs.
        if len(mirror.present(reviewed)) == len(reviewed):
            needed = {file for commit in reviewed for file in Tree(mirror.objects, commit).blobs(paths).items()}
            pruning.drop_sightings(database, (one for one in repeated if (one.path, one.blob) not in needed))

    def _collect_search(self, repository: Repository, commits: Collection[str]) -> None:
        home = self._home
        if home.search_store(repository).exists() and (commits := home.mirror(repository).present(commits)):
            from ..search.indexes import Searches  # It loads NumPy, which a server that is never searched does without.

            home.shared(Searches).collect(repository, commits)


def _compact(folder: Path, version: str, commit: str) -> None:
    os.nice(_COMPACTION_NICENESS)
    GraphStore(folder, version).compact(commit)
