"""What a repository reaches in its libraries: the calls that lead there, and the symbols that it can name."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from ....core import ids, limits
from ....core.code import Edge, Symbol
from ....core.errors import Ambiguous, AnchorlineError, Busy, NotFound
from ....graph.queries import caveats
from ....graph.queries.calls import OutgoingCall, calls_in, walk_calls
from ....graph.queries.symbols import find_symbol, spell
from ....graph.queries.uses import DOUBT, GUESSED, SURE, Via
from ....graph.store.joined import JoinedView, mounted, unmounted
from ...context import RequestContext
from ...requests import Where
from ...staleness.targets import qualified
from ...ties import ties
from ...ties.records import Tip
from ..graphs import graph_of
from ..resolving import Revision, restore_mirror
from ..views import Paged, PlacedNote, SymbolQuestion, callee_site, placed_notes
from .answers import (
    SHORT_COMMIT,
    Elsewhere,
    SiteElsewhere,
    caveats_elsewhere,
    not_linked,
    other_repository,
    site_elsewhere,
)
from .assemblies import plan_for
from .linking import links_for


class Libraries:
    """The repositories that one revision depends on, at any remove, as far as the caller may read them."""

    def __init__(self, context: RequestContext, where: Where, user: Revision) -> None:
        self._context, self._user, self._name = context, user, user.repository.name
        beside = context.checkouts_beside(where)
        self._revisions = {revision.repository.name: revision for revision in beside}
        self._web = ties.among(context.home, context.database, [*beside, user])
        self._plan = plan_for(context.home, self._web, Tip.of(user))
        self._all = {name: tip for name, tip in self._plan.tips().items() if name != self._name}
        # The code of a submodule is in its host's own graph.
        hosted = {tree.repository for tree in self._plan.assembly.trees if not tree.prefix.startswith(ids.MOUNT)}
        self._tips = {name: tip for name, tip in self._all.items() if name not in hosted}

    def callees(self, request: Paged, symbol: Symbol, depth: int, sure: bool) -> Elsewhere:
        """List the calls of a symbol that end in a library, with the notes on those that the page shows."""
        if not self._tips:
            return Elsewhere()
        view, pending = self._joined(is_deep=depth > 1)
        found, cut = walk_calls(view, mounted(self._name, [symbol])[0], depth)
        calls = [self._with_doubt(call) for call in found if call.callee and _repository(call.callee) in self._tips]
        reasons = caveats.doubtful_calls(call.via for call in calls) + ([caveats.CUT] if cut else [])
        for call in found:
            if call.callee and _repository(call.callee) == self._name and _repository(call.caller) in self._tips:
                reasons.append(f"{call.caller.qualified} may call back into {self._name}, which is not listed.")
                break
        entered = {call.callee for call in calls if call.callee and call.depth < depth}
        reasons += caveats.unseen_callees(view, entered) + caveats.partly_read(view, {at.path for at in entered})
        if sure:
            calls = [call for call in calls if DOUBT[call.via] == SURE]
        page = [(call, call.callee) for call in request.page(calls) if call.callee]
        reached = {_repository(call.callee) for call in calls if call.callee}
        return Elsewhere(
            page=[self._site(view, call, callee) for call, callee in page],
            total=len(calls),
            repositories=[
                other_repository(tip, self._plan.mismatches[name] if name in reached else "")
                for name, tip in self._tips.items()
            ],
            caveats=not_linked(pending) + caveats_elsewhere(reasons),
            notes=self._notes([callee for _, callee in page]),
        )

    def certain_calls(self) -> Iterator[tuple[str, Edge, str, Symbol]]:
        """Return the path, the edge, the library and the callee of each certain call that ends in a library."""
        if not self._tips:
            return iter(())
        view, pending = self._joined(is_deep=False)
        if pending:
            raise Busy(not_linked(pending)[0])
        paths = [ids.mount_of(self._name) + path for path, file in self._user.graph.files.items() if file.language]
        certain = self._tips.keys() - self._plan.doubtful
        return (
            (ids.unmounted(path)[1], edge, _repository(callee), unmounted(callee))
            for path, edge, callee in calls_in(view, paths)
            if _repository(callee) in certain
        )

    def find(self, spelling: str, only: str = "") -> SymbolQuestion | None:
        """Return the one symbol that a spelling means in the libraries, or in the one that `only` names."""
        found: list[SymbolQuestion] = []
        candidates: list[str] = []
        for name in self._tips.keys() & {only} if only else self._tips:
            if not (revision := self._revision(name)):
                continue
            try:
                symbol = find_symbol(revision.graph, spelling)
                found.append(SymbolQuestion(revision, revision.graph, symbol))
                candidates.append(qualified(name, spell(revision.graph, symbol)))
            except Ambiguous as error:
                candidates += [qualified(name, candidate) for candidate in error.candidates]
            except NotFound:
                continue
        if len(candidates) > 1:
            message = f"{spelling!r} could mean several symbols in the libraries of {self._name}."
            raise Ambiguous(message, "Use one of these.", candidates[: limits.LISTED_CANDIDATES])
        return found[0] if found else None

    def notices(self, library: Revision) -> list[str]:
        """Say that an answer is about a library, and which other version of it is pinned."""
        name = library.repository.name
        place = f"It is in {name} at {library.head[:SHORT_COMMIT]}, which {self._name} depends on."
        return [place, mismatch] if (mismatch := self._plan.mismatches[name]) else [place]

    def _joined(self, is_deep: bool) -> tuple[JoinedView, list[str]]:
        """Return the view, and the repositories whose links are not ready. Only a deep walk needs the libraries'."""
        home, store = self._context.home, self._context.home.crossing.links()
        further = [plan_for(home, self._web, tip) for tip in self._all.values()] if is_deep else []
        plans = [self._plan, *(plan for plan in further if plan.ties)]
        links = links_for(home, store, plans, self._context.progress)
        graphs = {name: known.graph for name in self._all if name not in links and (known := self._revision(name))}
        key = (*links.values(), *graphs.items())
        pending = [plan.assembly.repository for plan in plans if plan.assembly.repository not in links]
        pending += [name for name in self._all if name not in (*links, *graphs, *pending)]
        return home.crossing.views.get(key, lambda _: JoinedView(store, links, graphs)), pending

    def _revision(self, name: str) -> Revision | None:
        """Return a library's graph, building it if need be, or None if its commit cannot be had now."""
        if name not in self._revisions:
            home, tip = self._context.home, self._all[name]
            try:
                restore_mirror(home, tip.repository, self._context.progress)
                graph = graph_of(home, tip.repository, tip.commit, self._context.progress).graph
            except (AnchorlineError, OSError):
                return None
            objects = home.mirror(tip.repository).objects
            self._revisions[name] = Revision(
                tip.repository, tip.branch, tip.commit, tip.head, objects, graph, home.sources
            )
        return self._revisions[name]

    def _with_doubt(self, call: OutgoingCall) -> OutgoingCall:
        is_in_doubt = call.callee and _repository(call.callee) in self._plan.doubtful and DOUBT[call.via] < GUESSED
        return call._replace(via=Via.TIE) if is_in_doubt else call

    def _site(self, view: JoinedView, call: OutgoingCall, callee: Symbol) -> SiteElsewhere:
        site = site_elsewhere(callee_site(view, call), callee, self._tips[_repository(callee)])
        repository, path = ids.unmounted(call.caller.path)
        called_at = f"{path if repository == self._name else qualified(repository, path)}:{call.edge.line}"
        return replace(site, line=callee.line, column=1, called_at=called_at)

    def _notes(self, symbols: list[Symbol]) -> list[PlacedNote]:
        notes = []
        for name in dict.fromkeys(map(_repository, symbols)):
            own = [unmounted(symbol) for symbol in symbols if _repository(symbol) == name]
            if revision := self._revision(name):
                notes += [replace(note, repo=name) for note in placed_notes(self._context, revision, own)]
        return notes


def _repository(symbol: Symbol) -> str:
    return ids.unmounted(symbol.path)[0]
