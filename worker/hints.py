"""Softer reasons to look at a note whose own code is as it was. They never change its state."""

from __future__ import annotations

from collections.abc import Mapping

from ..anchors.model import Place, State, Trail, Version
from ..graph.recent import Recent
from ..memory import vouches
from ..memory.positions import MATCHING, Position
from . import history
from .standing import Standing
from .workspace import Workspace

_REMEMBERED_CHARS = 10_000_000


def changed_uses(workspace: Workspace, standing: Standing, found: Mapping[int, Position]) -> dict[int, list[Place]]:
    """For each fresh or moved anchor, its direct callees and constants that are in no form that it was vouched with."""
    matching = {anchor: position for anchor, position in found.items() if position.state in MATCHING}
    uses = vouches.uses(standing.scope.database, matching)
    blobs = standing.tree.blobs({use.version.place.path for held in uses.values() for _, use in held})
    edited = {
        use.version: blobs[path]
        for held in uses.values()
        for _, use in held
        if blobs.get(path := use.version.place.path, use.blob) != use.blob
    }
    changed = workspace.shared(_Comparisons).changed(standing, edited)
    result = {}
    for anchor, held in uses.items():
        unchanged = {use.version.place.symbol_id for _, use in held if use.version not in changed}
        result[anchor] = [
            use.version.place
            for vouch, use in held
            if vouch == matching[anchor].against and use.version.place.symbol_id not in unchanged
        ]
    return result


class _Comparisons:
    def __init__(self, workspace: Workspace) -> None:
        self._recent: Recent[tuple[Version, str], _Outcome] = Recent(_REMEMBERED_CHARS)

    def changed(self, standing: Standing, blobs: Mapping[Version, str]) -> set[Version]:
        """Those whose code differs in the blob that now holds their file."""
        scope = standing.scope
        outcomes = {version: self._recent.get((version, blob), _Outcome) for version, blob in blobs.items()}
        if unknown := [version for version, outcome in outcomes.items() if outcome.changed is None]:
            found = history.find(scope.pool, scope.objects, standing.tree.commit, [Trail(one) for one in unknown])
            cases = [(version, trail, "") for version, trail in zip(unknown, found, strict=True)]
            for version, verdict in zip(unknown, history.judge(scope.pool, cases), strict=True):
                outcomes[version].changed = verdict.state is State.CHANGED
        return {version for version, outcome in outcomes.items() if outcome.changed}


class _Outcome:
    def __init__(self, key: tuple[Version, str]) -> None:
        self.changed: bool | None = None
        self._size = len(key[0].before) + len(key[0].source) + len(key[0].after)

    def __len__(self) -> int:
        return self._size
