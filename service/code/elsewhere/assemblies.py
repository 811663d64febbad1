"""Which trees a repository is linked with, and where they are mounted, going by the ties."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial

from ....core import ids
from ....indexer.crossing import Assembly, Tree
from ....indexer.manifests.records import NPM, PYTHON, SUBMODULE
from ....indexer.selection import SETTINGS_FILE
from ....memory.db.database import Database, grouped
from ....memory.repositories import ties as stored
from ...home import Home
from ...ties.catalog import Catalog
from ...ties.records import AnyRevision, Tie, Tip
from ...ties.ties import Ties
from ..submodules import has_submodules, update_submodules

# A version may come from a tag, which can be added at any time.
_PLAN_SECONDS = 60
# A package offers only the code of its own languages. A submodule or a setting offers all.
_FAMILIES = {"python": "python", "npm": "javascript", "go": "go", "cargo": "rust", "maven": "java"}


@dataclass(frozen=True)
class Plan:
    """A repository's assembly, and the ties that it was made from."""

    tip: Tip
    assembly: Assembly
    ties: list[Tie]
    """Its own ties first, then those of its libraries."""
    doubtful: set[str]
    """The libraries that it reaches only by way of a tie that is not certain."""
    needed_by: set[str]
    """The libraries that depend on the repository in turn."""
    mismatches: dict[str, str]
    """By library: which other version of it the repository pins or, if it asks for none itself, its libraries do."""

    def tips(self) -> dict[str, Tip]:
        """Return the commits of all its trees by the repository's name, the nearest first."""
        return {tip.repository.name: tip for tip in (self.tip, *(tie.library for tie in self.ties))}


def plans_of_users(
    home: Home, database: Database, checkouts: Iterable[AnyRevision], library: AnyRevision
) -> list[Plan]:
    """Return a plan for each user of a library's revision. The others are at their default branches or `checkouts`."""
    catalog = Catalog(home.manifests, database, [*checkouts, library])
    if len(catalog.tips) < 2:
        return []
    known = (*catalog.tips.values(), *stored.addresses(database).items(), repr(stored.upstreams(database)))
    key = (library.repository.id, time.monotonic() // _PLAN_SECONDS, *known)
    if (plans := home.crossing.plans.find(key)) is None:
        web = Ties(home, catalog)
        expanded = cache(partial(_expanded, home))
        plans = [_plan(web, user, expanded, library.repository.name) for user in all_users(web, Tip.of(library))]
        # A tree with submodules changes when one of them arrives, though its commit does not.
        if all(tree.commit == plan.tips()[tree.repository].commit for plan in plans for tree in plan.assembly.trees):
            home.crossing.plans.put(key, plans)
    return plans


def all_users(web: Ties, library: Tip) -> list[Tip]:
    """Return the repositories that use a library, if only by way of others, in the order of their names."""
    found = {library.repository.name: library}
    waiting = [library]
    for used in waiting:
        for tie in web.users(used):
            if tie.user.repository.name not in found:
                found[tie.user.repository.name] = tie.user
                waiting.append(tie.user)
    return sorted(waiting[1:], key=lambda user: user.repository.name)


def plan_for(home: Home, web: Ties, user: Tip) -> Plan:
    return _plan(web, user, partial(_expanded, home), "")


def _plan(web: Ties, user: Tip, expanded: Callable[[Tip], str], preferred: str) -> Plan:
    """Mount a repository's libraries, and theirs. Of several that publish one name, the `preferred` one is taken."""
    own = user.repository.name
    mounts: dict[str, Tip] = {"": user}
    families: dict[str, set[str]] = {"": {""}}
    packages: dict[tuple[str, str], str] = {}
    unpublished: dict[tuple[str, str], str] = {}
    ties: list[Tie] = []
    certain, needed_by = {own}, set[str]()
    waiting: deque[tuple[str, tuple[str, ...]]] = deque([("", (own,))])
    while waiting:
        around, way = waiting.popleft()
        for tie in _one_for_each_name(web.dependencies(mounts[around]), preferred):
            if (name := tie.library.repository.name) in way:
                needed_by.update(way[1:] if name == own else ())
                continue
            ties.append(tie)
            if tie.certain and way[-1] in certain:
                certain.add(name)
            prefix = f"{around}{tie.user_folder}/" if tie.ecosystem == SUBMODULE else ids.mount_of(name)
            if tie.imported_as:
                packages.setdefault((tie.ecosystem, tie.imported_as), (prefix + tie.folder).rstrip("/"))
            is_setting = tie.manifest == SETTINGS_FILE
            for ecosystem in (PYTHON, NPM) if is_setting else ():  # Their code can be imported without a manifest.
                unpublished.setdefault((ecosystem, name), prefix.rstrip("/"))
            families.setdefault(prefix, set()).add("" if is_setting else _FAMILIES.get(tie.ecosystem, ""))
            if prefix not in mounts:
                mounts[prefix] = tie.library
                waiting.append((prefix, (*way, name)))
    taken = {prefix: () if "" in offered else tuple(sorted(offered)) for prefix, offered in families.items()}
    trees = tuple(Tree(tip.repository.name, expanded(tip), prefix, taken[prefix]) for prefix, tip in mounts.items())
    assembly = Assembly(trees, tuple((*package, folder) for package, folder in (unpublished | packages).items()))
    doubtful = {tree.repository for tree in trees} - certain
    return Plan(user, assembly, ties, doubtful, needed_by, _mismatches(user, ties))


def _mismatches(user: Tip, ties: Iterable[Tie]) -> dict[str, str]:
    found = {}
    for library, every in grouped((tie.library.repository.name, tie) for tie in ties).items():
        own = [tie for tie in every if tie.user.repository.id == user.repository.id]
        found[library] = " ".join(dict.fromkeys(tie.mismatch for tie in own or every if tie.mismatch))
    return found


def _expanded(home: Home, tip: Tip) -> str:
    """Return the commit that has a tip's submodules in place."""
    if has_submodules(home, tip.repository):  # One may have arrived, or have been closed to a reader.
        update_submodules(home, tip.repository, tip.commit)
    return home.mirror(tip.repository).objects.expanded(tip.commit)


def _one_for_each_name(ties: Iterable[Tie], preferred: str) -> list[Tie]:
    chosen: dict[tuple[str, str, str], Tie] = {}
    for tie in ties:
        library = tie.library.repository.name
        key = tie.ecosystem, tie.user_folder, library + tie.imported_as if tie.certain else tie.imported_as
        if key not in chosen or library == preferred:
            chosen[key] = tie
    return list(chosen.values())
