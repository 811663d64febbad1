"""Bringing the links of repositories up to the commits that a question is about, in background tasks."""

from __future__ import annotations

import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar
from zlib import crc32

from ....core import ids, limits
from ....core.progress import Progress, silent
from ....graph.store.files import DamagedGraph
from ....graph.store.links import Link, LinkStore, write_files
from ....indexer.cache import delete_database
from ....indexer.crossing import DamagedFacts, Tree, TreeChange, link_assembly, tree_change
from ....indexer.pipeline import cache_facts
from ....indexer.source import IndexSource
from ....memory.repositories.repositories import Repository
from ...home import Home
from ...ties import ties
from ..resolving import restore_mirror
from .assemblies import Plan, all_users, plan_for

T = TypeVar("T")

# A repository's tasks all take the same lane, and so run in turn. Few lanes leave the other threads to other work.
_LANES = 2


def links_for(
    home: Home, store: LinkStore, plans: Sequence[Plan], progress: Progress, seconds: float | None = None
) -> dict[str, Link]:
    """Return the plans' links by repository. Those that are not made in time are left out."""
    deadline = time.monotonic() + (seconds or limits.ELSEWHERE_SECONDS)
    found = {plan.assembly: store.find(plan.assembly) for plan in plans}

    def missing() -> list[Plan]:
        return [plan for plan in plans if not found[plan.assembly]]

    def finished(tasks: list[Future[T]]) -> list[T]:
        done = wait(tasks, max(deadline - time.monotonic(), 0)).done
        return [task.result() for task in done if not task.cancelled() and task.exception() is None]

    if waiting := missing():
        progress("Linking across repositories", 0, 0)
        key = ("link alike", _lane(waiting[0].assembly.repository), *found, store.path)
        task = home.background.submit(key, _link_alike, home, store, waiting)
        found |= {link.assembly: link for links in finished([task]) for link in links}
        found |= {link.assembly: link for link in finished([_start(home, store, plan) for plan in missing()])}
    return {assembly.repository: link for assembly, link in found.items() if link}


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
    home.background.submit(("link", _lane(name), name), lambda: home.crossing.links().forget(name))


def _start(home: Home, store: LinkStore, plan: Plan) -> Future[Link]:
    key = ("link", _lane(plan.assembly.repository), plan.assembly, store.path)
    return home.background.submit(key, _link, home, store, plan)


def _lane(name: str) -> int:
    return crc32(name.encode()) % _LANES


def _link_alike(home: Home, store: LinkStore, plans: Sequence[Plan]) -> list[Link]:
    """Store at once the links in which no file differs from the nearest one: most, after a push to a library."""
    bases = {}
    for plan in plans:
        base = store.nearest(plan.assembly)
        if base and base.assembly.trees[0] == plan.assembly.trees[0] and _stale_paths(home, store, base, plan) == set():
            bases[plan.assembly] = base
    return store.add_alike(bases) if bases else []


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
    assembly, base = plan.assembly, store.nearest(plan.assembly)
    stale = _stale_paths(home, store, base, plan) if base else None
    files: set[int] = set()
    if base and stale is not None:
        mount = ids.mount_of(assembly.repository)
        files = set(base.files).difference(store.files_at(base, [mount + path for path in stale]))
    if stale is None or stale:
        sources = {tree.repository: _source_with_facts(home, plan, tree) for tree in assembly.trees}
        files.update(*link_assembly(home.pool, assembly, sources, stale, partial(write_files, store.path)))
    return store.add(assembly, files)


def _stale_paths(home: Home, store: LinkStore, base: Link, plan: Plan) -> set[str] | None:
    """Return the repository's paths that changed or read a key that did, or None if that cannot be told."""

    def compare(trees: tuple[Tree, Tree]) -> TreeChange | None:
        return home.pool.submit(tree_change, _source_with_facts(home, plan, trees[1]), *trees).result()

    stale: set[str] = set()
    for old, new in zip(base.assembly.trees, plan.assembly.trees, strict=True):
        if old == new:
            continue
        if (change := home.crossing.changes.get((old, new), compare)) is None:
            return None
        stale.update(() if new.prefix else change.paths)
        stale.update(ids.unmounted(path)[1] for path in store.readers(base, change.keys))
    return stale


def _source_with_facts(home: Home, plan: Plan, tree: Tree) -> IndexSource:
    """Return the source of one of a plan's trees, after parsing what its cache of facts lacks."""
    repository = plan.tips()[tree.repository].repository
    source = home.source(repository)
    restore_mirror(home, repository, silent)
    with home.lock(repository):
        cache_facts(home.pool, source, tree.commit)
    return source
