"""Bringing the links of repositories up to the commits that a question is about, in background tasks."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from functools import partial
from zlib import crc32

from ....core import ids, limits
from ....core.progress import Progress, silent
from ....graph.store.files import DamagedGraph
from ....graph.store.links import Link, LinkStore, write_files
from ....indexer.cache import delete_database
from ....indexer.crossing import Assembly, DamagedFacts, Tree, TreeChange, link_assembly, tree_change
from ....indexer.pipeline import cache_facts
from ....memory.repositories.repositories import Repository
from ...home import Home
from ...ties import ties
from ..resolving import restore_mirror
from .assemblies import Plan, all_users, plan_for

# A repository's tasks all take the same lane, and so run in turn. Few lanes leave the other threads to other work.
_LANES = 2


def links_for(
    home: Home, store: LinkStore, plans: Sequence[Plan], progress: Progress, seconds: float | None = None
) -> dict[str, Link]:
    """Return the plans' links by repository. Those that are not made in time are left out."""
    found = {plan.assembly.repository: store.find(plan.assembly) for plan in plans}
    tasks = {
        plan.assembly.repository: _start(home, store, plan) for plan in plans if not found[plan.assembly.repository]
    }
    if tasks:
        progress("Linking across repositories", 0, 0)
        done = wait(tasks.values(), seconds or limits.ELSEWHERE_SECONDS).done
        found |= {name: task.result() for name, task in tasks.items() if task in done and _has_succeeded(task)}
    return {name: link for name, link in found.items() if link}


def link_ahead(home: Home, repository: Repository, branch: str, *, is_first: bool) -> None:
    """Link a repository in the background if its default branch has moved. Its users wait, unless it is new."""

    def start() -> None:
        web = ties.among(home, home.database)
        if (moved := web.catalog.tips.get(repository.id)) and moved.branch == branch:
            for tip in (moved, *(all_users(web, moved) if is_first else ())):
                if (plan := plan_for(home, web, tip)).ties:
                    _start(home, home.crossing.links(), plan)

    home.background.submit(("link ahead", repository.id, branch), start)


def forget_links(home: Home, repository: Repository) -> None:
    """Delete a repository's links, in the background."""
    name = repository.name
    home.background.submit(("link", _lane(name), name), lambda: home.crossing.links().keep_only(name, ()))


def _start(home: Home, store: LinkStore, plan: Plan) -> Future[Link]:
    key = ("link", _lane(plan.assembly.repository), plan.assembly, store.path)
    return home.background.submit(key, _link, home, store, plan)


def _lane(name: str) -> int:
    return crc32(name.encode()) % _LANES


def _has_succeeded(task: Future[Link]) -> bool:
    return not task.cancelled() and task.exception() is None


def _link(home: Home, store: LinkStore, plan: Plan) -> Link:
    """Return a plan's link, making it if need be. Damaged facts are extracted again."""
    try:
        return store.find(plan.assembly) or _new_link(home, store, plan)
    except DamagedFacts as error:
        repository = plan.tips()[error.args[0]].repository
        with home.lock(repository):
            delete_database(home.facts_cache(repository))
        return _new_link(home, store, plan)
    except DamagedGraph:
        store.is_damaged = True
        raise


def _new_link(home: Home, store: LinkStore, plan: Plan) -> Link:
    """Make and store a link, from the nearest one by linking only the files that may differ."""
    assembly, tips = plan.assembly, plan.tips()
    sources = {name: home.source(tip.repository) for name, tip in tips.items()}

    def prepare(trees: Iterable[Tree]) -> None:
        for tree in trees:
            repository = tips[tree.repository].repository
            restore_mirror(home, repository, silent)
            with home.lock(repository):
                cache_facts(home.pool, sources[tree.repository], tree.commit)

    def compare(trees: tuple[Tree, Tree]) -> TreeChange | None:
        prepare(trees[1:])
        return home.pool.submit(tree_change, sources[trees[1].repository], *trees).result()

    files: set[int] = set()
    stale: set[str] | None = None
    if base := store.nearest(assembly):
        pairs = zip(base.assembly.trees, assembly.trees, strict=True)
        changes = {new: home.crossing.changes.get((old, new), compare) for old, new in pairs if old != new}
        if (stale := _stale_paths(store, base, assembly, changes)) is not None:
            mount = ids.mount_of(assembly.repository)
            files = set(base.files).difference(store.files_at(base, [mount + path for path in stale]))
    if stale is None or stale:
        prepare(assembly.trees)
        files.update(*link_assembly(home.pool, assembly, sources, stale, partial(write_files, store.path)))
    store.add(link := Link(assembly, files))
    return link


def _stale_paths(
    store: LinkStore, base: Link, assembly: Assembly, changes: Mapping[Tree, TreeChange | None]
) -> set[str] | None:
    """Return the repository's paths that changed or read a key that did, or None if that cannot be told."""
    stale: set[str] = set()
    for tree, change in changes.items():
        if change is None:
            return None
        stale.update(change.paths if tree == assembly.trees[0] else ())
        stale.update(ids.unmounted(path)[1] for path in store.readers(base, change.keys))
    return stale
