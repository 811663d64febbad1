"""What other repositories do with a library's symbols: the same walks as within one, on a joined view."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace as with_fields

from msgspec.structs import replace

from ....core import ids, limits
from ....core.code import Edge, EdgeKind, Pass, Symbol
from ....core.errors import Unavailable
from ....graph.queries import caveats, hierarchy
from ....graph.queries.gaps import Asked, Gap
from ....graph.queries.impact import Impact, SymbolChange, impact_of_changes, impact_of_symbol
from ....graph.queries.text import read_sources
from ....graph.queries.unread import unread_files
from ....graph.queries.uses import ANY_USE, DOUBT, GUESSED, SURE, Use, Via, count_by_via, uses_of, walk_uses
from ....graph.store.joined import JoinedView, mounted, unmounted
from ....graph.store.view import FileInfo, IncomingEdge
from ....indexer.manifests.importable import SETTINGS, narrowed_settings
from ...context import RequestContext
from ...requests import Where
from ..exactness import UnexplainedPlace, places_of, search_gaps
from ..resolving import Revision
from ..views import Paged, brief, site_of
from .answers import (
    Elsewhere,
    SiteElsewhere,
    caveats_elsewhere,
    most_places,
    not_linked,
    other_repository,
    site_elsewhere,
)
from .assemblies import Plan, plans_of_users
from .linking import links_for


class Users:
    """The repositories that use one revision of a library, as far as the caller may read them."""

    def __init__(
        self, context: RequestContext, library: Revision, plans: Sequence[Plan], seconds: float | None = None
    ) -> None:
        home = self._home = context.home
        self._library, self._name = library, library.repository.name
        self._plans = {plan.assembly.repository: plan for plan in plans}
        self._doubtful = frozenset(name for name, plan in self._plans.items() if self._name in plan.doubtful)
        store = self._store = home.crossing.links()
        links = self._links = links_for(home, store, plans, context.progress, seconds)
        self._pending = [name for name in self._plans if name not in links]
        self._view = home.crossing.views.get(
            (library.graph, self._name, *links.values()),
            lambda _: JoinedView(store, links, {self._name: library.graph}),
        )

    @classmethod
    def of(cls, context: RequestContext, where: Where, library: Revision, asked_in: Revision) -> Users | None:
        """Return a library's users, linked with that revision of it, or None if it has none."""
        plans = plans_of_users(context.home, context.database, [*context.checkouts_beside(where), asked_in], library)
        return cls(context, library, plans) if plans else None

    @classmethod
    def at_both_ends(
        cls, context: RequestContext, where: Where, before: Revision, after: Revision
    ) -> tuple[Users, Users] | None:
        """Return the users at both ends of a diff. One whose package the diff stops publishing stays as it was."""
        beside = context.checkouts_beside(where)
        earlier, later = (plans_of_users(context.home, context.database, beside, end) for end in (before, after))
        every = {plan.assembly.repository: plan for plan in (*earlier, *later)}
        return (cls(context, before, earlier), cls(context, after, list(every.values()))) if every else None

    def uses(
        self,
        request: Paged,
        symbol: Symbol,
        kinds: frozenset[EdgeKind],
        asked: Asked,
        depth: int = 1,
        sure: bool = False,
    ) -> Elsewhere:
        """List the uses of a symbol for `depth` steps. With `sure`, the uncertain ones only count as caveats."""
        view, (root,) = self._view, mounted(self._name, [symbol])
        found, cut = uses_of(view, root, kinds, depth, 0 if self._doubtful else request.page_end())
        uses = self._in_others(found)
        reasons = caveats.doubtful_calls(count_by_via(uses)) + ([caveats.CUT] if cut else [])
        on_the_way = [view.origin(use.edge) for use in found if use.depth < depth and DOUBT[use.via] < GUESSED]
        if sure:
            uses = [use for use in uses if DOUBT[use.via] == SURE]
        page = [self._site(use) for use in request.page(uses)]
        return self._judged(request, page, count_by_via(uses).total(), reasons, [root], asked, on_the_way)

    def implementations(self, request: Paged, symbol: Symbol) -> Elsewhere:
        (root,) = mounted(self._name, [symbol])
        found = {below.symbol: below for below in hierarchy.implementations(self._view, root)}
        uses = self._in_others(self._as_use(below) for below in found.values())
        page = [self._site(use) for use in request.page(uses)]
        reasons = caveats.doubtful_calls(use.via for use in uses)
        return self._judged(request, page, len(uses), reasons, [root], Asked.IMPLEMENTATIONS)

    def impact_of_symbol(self, request: Paged, symbol: Symbol, depth: int) -> Elsewhere:
        roots, impact = impact_of_symbol(self._view, mounted(self._name, [symbol])[0], depth)
        return self._impact(request, roots, impact, depth)

    def impact_of_changes(
        self, request: Paged, before: Users, changes: Sequence[SymbolChange], depth: int
    ) -> Elsewhere:
        """List what a diff that ends at this revision affects. Uses of what it removes are found `before` it."""
        symbols = mounted(self._name, [change.symbol for change in changes])
        changes = [change._replace(symbol=symbol) for change, symbol in zip(changes, symbols, strict=True)]
        self._pending = sorted({*self._pending, *before._pending})
        impact = impact_of_changes(before._view, self._view, changes, depth, self._lost_since(before))
        found = self._impact(request, symbols, impact, depth)
        found.caveats += caveats_elsewhere(self._manifest_caveats(before))
        return found

    def direct_uses(self, symbols: Collection[Symbol]) -> list[SiteElsewhere]:
        """List all direct uses of the symbols, or raise `Unavailable` if a user is not linked."""
        if self._pending:
            raise Unavailable(not_linked(self._pending)[0])
        uses, _ = walk_uses(self._view, mounted(self._name, symbols), ANY_USE)
        return [self._site(use) for use in self._in_others(uses)]

    def _lost_since(self, before: Users) -> list[Use]:
        """Return the uses of the library that no longer lead where they did, as after it drops an export."""
        lost: dict[tuple[str, int, int, str], Symbol] = {}
        for name in before._links.keys() & self._links.keys():
            for path in self._store.relinked_paths(before._links[name], self._links[name]):
                kept = {(edge.line, edge.column, used.path, used.qualified) for edge, used in self._into_library(path)}
                for edge, used in before._into_library(path):
                    if (edge.line, edge.column, used.path, used.qualified) not in kept:
                        lost[path, edge.line, edge.column, edge.target] = used
        uses, _ = walk_uses(before._view, list(dict.fromkeys(lost.values())), ANY_USE)
        return [use for use in uses if (use.edge.path, use.edge.line, use.edge.column, use.edge.target) in lost]

    def _manifest_caveats(self, before: Users) -> list[str]:
        """Say which changed manifests may cut users off. Links cannot show all of that, as they look past `exports`."""
        was, now = before._packages_used(), self._packages_used()
        gone = sorted({package for _, package in was.keys() - now.keys()})
        reasons = [f"Imports of {gone[0]} may break, since {self._name} no longer publishes it."] if gone else []
        for path in sorted({posixpath.join(folder, name) for folder in was.values() for name in SETTINGS}):
            if keys := narrowed_settings(path, _text(before._library, path), _text(self._library, path)):
                reasons.append(f"Imports that are not listed may break, since {path} changes `{'`, `'.join(keys)}`.")
        return reasons

    def _packages_used(self) -> dict[tuple[str, str], str]:
        """Return the folders of the packages that users take from this revision, by ecosystem and name."""
        ties = (tie for plan in self._plans.values() for tie in plan.ties if tie.library.repository.name == self._name)
        return {(tie.ecosystem, tie.package): tie.folder for tie in ties if tie.library.commit == self._library.commit}

    def _into_library(self, path: str) -> list[tuple[Edge, Symbol]]:
        edges = (edge for edge in self._view.edges(path) if not self._is_in_other(edge.target))
        return [(edge, used) for edge in edges if (used := self._view.symbol(edge.target))]

    def _impact(self, request: Paged, roots: Sequence[Symbol], impact: Impact, depth: int) -> Elsewhere:
        affected = [user for user in impact.affected if self._is_in_other(user.symbol.path)]
        uses = [self._with_doubt(user.use) for user in affected]
        rows = request.page(list(zip(affected, uses, strict=True)))
        page = [replace(self._site(use, user.symbol), line=user.line) for user, use in rows]
        reasons = caveats.doubtful_calls(use.via for use in uses) + ([caveats.CUT] if impact.cut else [])
        if any(use.depth == depth for use in uses):
            reasons.append(f"Uses were followed to a distance of {depth}, and no further.")
        # Only a runner calls a test or a fixture.
        reached = [user.symbol for user in impact.affected if DOUBT[user.use.via] < GUESSED and not user.symbol.harness]
        return self._judged(request, page, len(uses), reasons, roots, Asked.USES, reached)

    def _judged(
        self,
        request: Paged,
        page: list[SiteElsewhere],
        total: int,
        reasons: list[str],
        roots: Sequence[Symbol],
        asked: Asked,
        on_the_way: Iterable[Symbol] = (),
    ) -> Elsewhere:
        """Return the results with all that makes them a lower bound: the `reasons` of the walk, and the users' gaps."""
        searched, most = dict.fromkeys((*roots, *on_the_way)), most_places(request)
        reasons = reasons + caveats.not_read(self._unread(searched)) + caveats.missing_submodules(self._view)
        reasons, gaps = search_gaps(
            self._view, reasons, set(roots), searched, asked, most, lambda gap: self._is_in_other(gap.path)
        )
        in_others = {ids.unmounted(symbol.path)[0] for symbol in searched} - {self._name}
        if circle := sorted(name for name in in_others if self._name in self._plans[name].needed_by):
            reasons.append(f"{self._name} also depends on {circle[0]}, and its own uses of that are not followed.")
        if doubtful := sorted(self._doubtful):
            reasons.append(f"It is not certain that {doubtful[0]} uses {self._name}; `anchorline repo ties` says why.")
        return Elsewhere(
            page=page,
            total=total,
            repositories=[
                other_repository(plan.tip, plan.mismatches.get(self._name, "")) for plan in self._plans.values()
            ],
            caveats=not_linked(self._pending) + caveats_elsewhere(reasons),
            places=self._places(gaps[:most]),
            more_places=max(len(gaps) - most, 0),
        )

    def _unread(self, symbols: Collection[Symbol]) -> list[FileInfo]:
        view = self._view

        def find(key: object) -> list[FileInfo]:
            names = dict.fromkeys(ids.unmounted(file.path)[0] for file in view.problem_files)
            mirrors = {name: self._home.mirror(self._plans[name].tip.repository) for name in names}
            return [file for name in names for file in unread_files(view.only(name), mirrors[name].objects, symbols)]

        return view.answers.get(("unread elsewhere", *symbols), find)

    def _places(self, gaps: Sequence[Gap]) -> list[UnexplainedPlace]:
        by_repository: dict[str, list[Gap]] = {}
        for gap in gaps:
            by_repository.setdefault(ids.unmounted(gap.path)[0], []).append(gap)
        places = []
        for name, own in by_repository.items():
            objects = self._home.mirror(self._plans[name].tip.repository).objects
            found = places_of(with_fields(self._library, graph=self._view, objects=objects), own)
            places += [replace(place, repo=name, path=ids.unmounted(place.path)[1]) for place in found]
        return places

    def _is_in_other(self, path: str) -> bool:
        return not path.startswith(ids.mount_of(self._name))

    def _in_others(self, uses: Iterable[Use]) -> list[Use]:
        """Return the uses that are not the library's own, the sure ones first."""
        found = [use for use in uses if self._is_in_other(use.edge.path)]
        return sorted(map(self._with_doubt, found), key=lambda use: DOUBT[use.via]) if self._doubtful else found

    def _with_doubt(self, use: Use) -> Use:
        """Make a guess of a use whose repository may mean another's package of the same name."""
        is_in_doubt = ids.unmounted(use.edge.path)[0] in self._doubtful and DOUBT[use.via] < GUESSED
        return replace(use, via=Via.TIE) if is_in_doubt else use

    def _as_use(self, below: hierarchy.Descendant) -> Use:
        symbol = below.symbol
        origin = self._view.symbols(symbol.path).index(symbol)
        edge = IncomingEdge(below.of.id, symbol.path, symbol.line, 0, origin, below.kind, True, Pass.FAST, False)
        return Use(edge, below.of, Via.DIRECT, None, below.depth)

    def _site(self, use: Use, user: Symbol | None = None) -> SiteElsewhere:
        user = user or self._view.origin(use.edge)
        site = site_elsewhere(site_of(self._view, user, use), user, self._plans[ids.unmounted(user.path)[0]].tip)
        site.used = None if self._is_in_other(use.used.path) else brief(unmounted(use.used))
        return site


def _text(revision: Revision, path: str) -> str:
    file = revision.graph.file(path)
    sources = read_sources(revision.objects, [file] if file else [])
    return "".join(source.decode(errors="replace") for _, source in sources)


def users_of(context: RequestContext, revision: Revision, symbols: Sequence[Symbol]) -> list[SiteElsewhere]:
    """Return the direct uses of a revision's symbols in the other repositories that the caller may read."""
    plans = plans_of_users(context.home, context.database, (), revision) if symbols else []
    return Users(context, revision, plans, limits.INDEX_WAIT_SECONDS).direct_uses(symbols) if plans else []
