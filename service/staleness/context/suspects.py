"""Finding the anchors whose context a commit may have changed, through the index of the names that they depend on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ....anchors.code import NAME
from ....anchors.context.dependencies import MEMBER_OF, OUTLINE, Edits
from ....anchors.model import Shape, State
from ....core import ids, limits
from ....core.caching import cached_property
from ....core.code import EdgeKind, SymbolKind
from ....graph.store.view import GraphView
from ....indexer.languages import language_of, suffix_of
from ....indexer.source import own_selection
from ....memory.anchors import context_store
from ....memory.repositories import repositories
from .. import following
from ..ancestry import FileChange, changes_between
from ..following_tasks import Files
from ..states import AnchorStates
from ..vouching import CLAIMED
from . import tasks

_IMPORTED_KINDS = frozenset({SymbolKind.CONSTANT, SymbolKind.MACRO, SymbolKind.FUNCTION})


def find_suspects(states: AnchorStates, graph: Callable[[], GraphView]) -> set[int]:
    """Return the anchors whose context may differ from what the states hold. `graph` is called only if need be."""
    return _Search(states, graph).find()


@dataclass
class _Search:
    states: AnchorStates
    load_graph: Callable[[], GraphView]

    @cached_property
    def _graph(self) -> GraphView:
        return self.load_graph()

    def find(self) -> set[int]:
        states, start, branch = self.states, self.states.contexts, self.states.branch
        database, repository = branch.database, branch.repository.id
        if not repositories.has_anchors(database, repository):
            return set()
        changes = changes_between(branch.objects, start.reached.commit, states.tree.commit)
        if changes is None:
            return context_store.rechecked_since(database, repository, 0)
        suspects = context_store.rechecked_since(database, repository, start.reached.recheck)
        if not (changes := [change for change in changes if any(self._may_be_code(path) for path, _ in change.sides)]):
            return suspects
        edits = self._edits(changes)
        pairs = {(name, path) for path, edit in edits.items() for name in edit.edited}
        added = (NAME.findall(qualified) for edit in edits.values() for qualified in edit.added)
        pairs |= {(MEMBER_OF, owner) for parts in added for owner in parts[-2:-1]}
        rebound = {(name, "") for edit in edits.values() for name in edit.rebound}
        suspects |= self._dependents(pairs | self._claims_at_stake(edits), rebound | self._taken_in(edits))
        return suspects | self._in_edited_files(edits) | self._redirected(edits)

    def _may_be_code(self, path: str) -> bool:
        if language_of(path) or not suffix_of(path):
            return True
        return bool(own_selection(self.states.branch.objects, self.states.tree.commit).language(path))

    def _edits(self, changes: Sequence[FileChange]) -> dict[str, Edits]:
        branch, paths = self.states.branch, [change.new_path or change.old_path for change in changes]
        files = Files(branch.objects, branch.facts)
        found = following.by_file(branch.pool, files, tasks.edits, self.states.tree.commit, changes, paths)
        return dict(zip(paths, found, strict=True))

    def _in_edited_files(self, edits: Mapping[str, Edits]) -> set[int]:
        """Return the anchors whose surroundings may have changed, or whose own code may use other things."""
        here = self.states.followed_in(edits)
        differing, suspects = self.states.context_verdicts(here), set()
        for anchor, position in here.items():
            edited, place = edits[position.last_place.path].edited, position.last_place
            is_edited = place.name in edited or place.shape is Shape.LINES
            # An edit of the anchored code changes no dependency, but may use again or drop one that has changed.
            if OUTLINE in edited or (is_edited and (position.state is not State.CHANGED or anchor in differing)):
                suspects.add(anchor)
        return suspects

    def _redirected(self, edits: Mapping[str, Edits]) -> set[int]:
        """Return the anchors whose names may now lead to a new definition, such as an override."""
        names = {(name, "") for edit in edits.values() for new in edit.added for name in NAME.findall(new)[-1:]}
        if not (namesakes := self._dependents(set(), names)):
            return set()
        new = [
            symbol for path in edits for symbol in self._graph.symbols(path) if symbol.qualified in edits[path].added
        ]
        edges = [edge for edge in self._graph.edges_to([symbol.id for symbol in new]) if edge.certain]
        users = {edge.path for edge in edges}
        # A value may be read on the way to another, so its users' users count too.
        behind = self._dependents({(self._graph.origin(edge).name, edge.path) for edge in edges}, set())
        values = {
            (symbol.name, symbol.path) for symbol in new if symbol.kind in (SymbolKind.CONSTANT, SymbolKind.MACRO)
        }
        return (namesakes & (self.states.followed_in(users).keys() | behind)) | self._dependents(set(), values)

    def _taken_in(self, edits: Mapping[str, Edits]) -> set[tuple[str, str]]:
        """Return the definitions that new wildcard imports and includes bring into reach, each with its path."""
        opening = {path: edit.opened for path, edit in edits.items() if edit.opened}
        queue = [edge for path in opening for edge in self._graph.edges(path) if edge.line in opening[path]]
        paths: set[str] = set()
        for edge in queue:
            path = ids.path_of(edge.target)
            if edge.kind is EdgeKind.IMPORTS and path not in paths and len(paths) < limits.OPENED_MODULES:
                paths.add(path)
                queue += self._graph.edges(path)
        return {(s.name, path) for path in paths for s in self._graph.symbols(path) if s.kind in _IMPORTED_KINDS}

    def _claims_at_stake(self, edits: Mapping[str, Edits]) -> set[tuple[str, str]]:
        """Return the watched pairs of the claims that the edits may break or mend, if any note makes a claim."""
        branch, in_memory = self.states.branch, self.states.contexts.names.values()
        is_stored = context_store.has_dependents(branch.database, branch.repository.id, CLAIMED)
        if not (is_stored or any((CLAIMED, "") in watched for watched in in_memory)):
            return set()
        used = {edge.target for path in edits for edge in self._graph.edges(path)}
        names = {ids.open_call_name(target) or ids.own_name(target) for target in used}
        names = names.union(*(edit.edited for edit in edits.values()))
        return {(name, CLAIMED) for name in names} | {(CLAIMED, path) for path in edits}

    def _dependents(self, pairs: set[tuple[str, str]], rivals: set[tuple[str, str]]) -> set[int]:
        branch, names = self.states.branch, {name for name, _ in rivals}
        return context_store.dependents(branch.database, branch.repository.id, pairs, rivals) | {
            anchor
            for anchor, watched in self.states.contexts.names.items()
            if any(pair in pairs or pair[0] in names for pair in watched)
        }
