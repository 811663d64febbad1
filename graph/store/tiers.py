"""Which layers are folded into one, and when. A stack is one or more snapshots, then overlays, which live in memory.

A snapshot above another holds a change too large for memory. Folding leaves a much heavier layer alone, so what it
costs follows the size of the changes, and not that of the repository.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from uuid import uuid4

from ...core.code import FileGraph
from .overlay import Overlay
from .records import Layer
from .view import GraphView

# Compaction takes in a snapshot that is less than this many times as heavy as what is above it,
HEAVIER = 5
# or so light that writing it again takes seconds.
LIGHT_RECORDS = 1_000_000


def snapshots_in(layers: Sequence[Layer]) -> int:
    return sum(not isinstance(layer, Overlay) for layer in layers)


def weight_in_memory(layers: Sequence[Layer]) -> int:
    return sum(layer.weight for layer in layers if isinstance(layer, Overlay))


def kept_by_compaction(layers: Sequence[Layer]) -> int:
    """How many of the lowest layers stay as they are."""
    kept = min(snapshots_in(layers), len(layers) - 1)
    while kept and layers[kept - 1].weight < max(HEAVIER * _weight(layers[kept:]), LIGHT_RECORDS):
        kept -= 1
    return kept


def files_above(view: GraphView, kept: int, replaced: Collection[str] = ()) -> Iterator[FileGraph]:
    """The files that the view takes from above its `kept` lowest layers."""
    paths = {path for layer in view.layers[kept:] for path in layer.files}
    return (file for path in sorted(paths) if path not in replaced and (file := view.file_graph(path)))


def removed_above(view: GraphView, kept: int) -> set[str]:
    return {path for layer in view.layers[kept:] for path in layer.removed}


def merge_newest(overlays: Sequence[Layer], first: int) -> list[Layer]:
    """Stops at an overlay that outweighs those above it, so that a small commit seldom rewrites a large one."""
    while first and overlays[first - 1].weight <= _weight(overlays[first:]) // 4:
        first -= 1
    files: dict[str, FileGraph] = {}
    removed: set[str] = set()
    for overlay in overlays[first:]:
        removed.update(overlay.removed)
        for path in overlay.removed:
            files.pop(path, None)
        files.update({path: overlay.file_graph(path) for path in overlay.files})
    return [*overlays[:first], Overlay(uuid4().hex, files.values(), removed)]


def _weight(layers: Sequence[Layer]) -> int:
    return sum(layer.weight for layer in layers)
