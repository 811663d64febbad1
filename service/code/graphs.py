"""The graph of any commit of a mirror, built on the nearest commit that has one."""

from __future__ import annotations

from typing import NamedTuple

from ...core.errors import GitError
from ...core.progress import Progress
from ...graph.store.database import load_library
from ...graph.store.view import GraphView
from ...indexer.git.objects import changed_paths
from ...indexer.pipeline import MANY_FILES, build_graph
from ...memory.repositories.repositories import Repository
from ..home import Home
from .submodules import discover_submodules, has_submodules, update_submodules
from .upkeep import schedule_upkeep

_ANCESTORS_SEARCHED = 500
_CLOSE_ANCESTORS = 3
_RECENT_COMPARED = 6
FILES_BEFORE_RENEWAL = MANY_FILES


class Built(NamedTuple):
    """A graph, and how many files had to be parsed and linked for it."""

    graph: GraphView
    parsed: int = 0
    linked: int = 0


def graph_of(home: Home, repository: Repository, commit: str, progress: Progress) -> Built:
    """Return the commit's graph, building it if it has none."""
    if has_submodules(home, repository):
        update_submodules(home, repository, commit)
    if graph := home.use_graph(repository, commit):
        return Built(graph)
    with home.lock(repository):
        if graph := home.graphs(repository).open(commit):
            return Built(graph)
        return build(home, repository, commit, nearest_graph(home, repository, commit), progress)


def build(home: Home, repository: Repository, commit: str, base: GraphView | None, progress: Progress) -> Built:
    """Build and publish the commit's graph, replacing any that it has. The caller holds the repository's lock."""
    pool, graphs = home.pool, home.graphs(repository)
    if base is None:
        home.background.submit("load Kùzu", load_library)
    discover_submodules(home, repository, commit)
    expanded = home.mirror(repository).objects.expanded(commit)
    with graphs.draft(expanded) as draft:
        resumed = len(draft.paths)
        update = build_graph(pool, home.source(repository), expanded, base, progress, draft)
        linked = len(update.files) + len(draft.paths) - resumed
        if linked > FILES_BEFORE_RENEWAL:
            # Exiting frees the children's memory at once, for storing. Collecting it would hold up a later commit.
            home.background.submit("release", pool.release, urgent=True)
        progress("Storing the graph", 0, 0)
        graph = graphs.publish(commit, update, base, draft)
    schedule_upkeep(home, repository)
    if linked > FILES_BEFORE_RENEWAL:
        home.background.submit("start", pool.start)
    return Built(graph, update.parsed, linked)


def nearest_graph(home: Home, repository: Repository, commit: str) -> GraphView | None:
    """Return the stored graph whose commit differs least from `commit`: a close ancestor's, or a recent one."""
    graphs, objects = home.graphs(repository), home.mirror(repository).objects
    if not (indexed := graphs.commits()):
        return None
    history = objects.run("rev-list", f"--max-count={_ANCESTORS_SEARCHED}", commit, "--").decode().split()
    known = set(indexed) - {commit}
    ancestors = [ancestor for ancestor in history if ancestor in known][:1]
    if ancestors and history.index(ancestors[0]) <= _CLOSE_ANCESTORS and (graph := graphs.open(ancestors[0])):
        return graph
    distances = {}
    for other in (*ancestors, *indexed[:_RECENT_COMPARED]):
        try:
            distances[other] = len(changed_paths(objects, other, commit))
        except GitError:
            continue  # The mirror was made again since, and lacks it.
    return next(filter(None, map(graphs.open, sorted(distances, key=distances.__getitem__))), None)
