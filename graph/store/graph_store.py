"""The graphs of one repository, by commit.

    commits/COMMIT    a manifest that names the graph's layers; replacing this file publishes a graph
    snapshots/NAME/   written once, under building/, then renamed
    overlays/NAME     written once
    drafts/NAME/      the parts of a graph that is being built, or was when the build was interrupted
    merged/NAME/      a graph as one Kùzu database, for `cypher`; NAME is that of the graph's top layer

A graph is one or more snapshots, then overlays, which live in memory. A snapshot above another holds a change too large
for memory. Compaction leaves a much heavier layer alone, so its cost follows the size of the changes.

Nothing is synced to disk: all of it is checked when read, and derived, so what a power cut tears is indexed again.
"""

from __future__ import annotations

import re
import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from uuid import uuid4
from weakref import WeakValueDictionary
from zlib import crc32

import msgspec

from ...core.code import FileGraph, GraphUpdate
from ...core.errors import InvalidInput
from .drafts import GraphDraft, collect_drafts
from .files import DamagedGraph, delete, delete_unless_locked, entries, locked
from .overlay import Overlay
from .snapshot import Snapshot, write_snapshot
from .view import FileInfo, GraphView, Layer

# Overlays live in memory. An update that would take a commit's past this many records becomes a snapshot at once.
OVERLAY_RECORDS = 250_000
# Compaction is worth its cost when overlays hold a fifth of their snapshot's records, within these bounds.
COMPACT_RECORDS = (5_000, 100_000)
# Compaction takes in a snapshot that is less than this many times as heavy as what is above it,
HEAVIER = 5
# or so light that writing it again takes seconds.
LIGHT_RECORDS = 1_000_000
# The most overlays on one snapshot. Past that, the newest are merged.
OVERLAY_DEPTH = 32
# The most snapshots on top of each other.
SNAPSHOT_DEPTH = 8
# How many views stay open when nobody uses them.
IDLE_VIEWS = 8

_COMMIT = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,199}")
_SNAPSHOT_PREFIX = "snapshot-"


class _Manifest(msgspec.Struct):
    version: str
    layers: list[str]
    """The names of the layers, from the bottom up."""


class _Collected(Exception):
    """The files of a snapshot that was to be built on are gone."""


class GraphStore:
    """A store that threads may share. It sees only the graphs that were stored under the same `version`."""

    def __init__(self, folder: Path, version: str) -> None:
        self.folder = folder
        self.version = version
        self._snapshots: WeakValueDictionary[str, Snapshot] = WeakValueDictionary()
        self._overlays: WeakValueDictionary[str, Overlay] = WeakValueDictionary()
        self._views: WeakValueDictionary[tuple[str, ...], GraphView] = WeakValueDictionary()
        self._idle: deque[GraphView] = deque(maxlen=IDLE_VIEWS)
        self._opening = threading.Lock()

    def open(self, commit: str) -> GraphView | None:
        """Return a commit's graph, or None if the commit is not indexed or its graph is damaged."""
        layers = self._layers(commit)
        while layers:
            try:
                return self._view(commit, layers)
            except DamagedGraph:
                # The manifest may have been replaced, and its layers collected, while they were read.
                failed, layers = layers, self._layers(commit)
                if layers == failed:
                    break
        return None

    def close_idle(self) -> None:
        """Close the views that nobody uses. They are opened again when they are asked for."""
        self._idle.clear()

    def has(self, commit: str) -> bool:
        """Return whether a commit is indexed. This is quicker than `open`, and does not notice damage."""
        return bool(self._layers(commit))

    def commits(self) -> list[str]:
        """Return the indexed commits, the most recently published first."""
        times = {}
        for manifest in entries(self.folder / "commits"):
            with suppress(OSError):
                if self._layers(manifest.name):
                    times[manifest.name] = manifest.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)

    @contextmanager
    def draft(self, commit: str) -> Iterator[GraphDraft]:
        """Provide a commit's draft, with what an interrupted build left. It is deleted unless the block raises."""
        folder = self.folder / "drafts" / self._draft_name(_valid_commit(commit))
        with self._held(folder):
            self._collect_leftovers()
            yield GraphDraft(folder)
            delete(folder)

    def publish(
        self, commit: str, update: GraphUpdate, base: GraphView | None = None, draft: GraphDraft | None = None
    ) -> GraphView:
        """Apply `update` and the draft's files to `base`, and make the result the graph of `commit` in one step.

        `update.files` may be any iterable.
        """
        _valid_commit(commit)
        parts = [draft.folder / str(part.number) for part in draft.parts] if draft else []
        if base is None:
            return self._publish_snapshot(commit, [], update.files, parts, ())
        files = [file for file in update.files if not _is_unchanged(base, file)]
        snapshots = snapshot_count(base.layers)
        weight = _weight(base.layers[snapshots:]) + sum(FileInfo.of(file).weight for file in files)
        if not parts and weight <= OVERLAY_RECORDS:
            with suppress(_Collected):
                return self._publish_overlay(commit, Overlay(files, update.removed), base)
        replaced = {*(file.path for file in files), *update.removed, *(draft.paths if draft else ())}

        def on_top_of(kept: int) -> GraphView:
            all_files = chain(files, _files_above(base, kept, replaced))
            removed = {*update.removed, *_removed_above(base, kept)} if kept else ()
            return self._publish_snapshot(commit, base.layers[:kept], all_files, parts, removed)

        if sum(file.weight for path, file in base.files.items() if path not in replaced) > OVERLAY_RECORDS:
            with suppress(_Collected):
                return on_top_of(snapshots if snapshots < SNAPSHOT_DEPTH else 1)
        return on_top_of(0)

    def needs_compaction(self, view: GraphView) -> bool:
        least, most = COMPACT_RECORDS
        snapshots = snapshot_count(view.layers)
        if _weight(view.layers[snapshots:]) > min(max(view.snapshot.weight // 5, least), most):
            return True
        return _kept_by_compaction(view.layers[:snapshots]) < snapshots - 1

    def compact(self, commit: str) -> GraphView | None:
        """Fold a commit's overlays into a new snapshot. Commits published on top of it, even meanwhile, move along."""
        view = self.open(commit)
        if view is None or not view.overlays:
            return view
        folded, kept = _names(view.layers), _kept_by_compaction(view.layers)
        removed = _removed_above(view, kept) if kept else ()
        with self._new_snapshot(_files_above(view, kept), (), removed) as built:
            for other in reversed(self.commits()):
                layers = self._layers(other)
                if layers[: len(folded)] == folded:
                    self._write_manifest(other, [*folded[:kept], built.name, *layers[len(folded) :]])
        return self.open(commit)

    def collect(self, keep: Collection[str]) -> None:
        """Forget the commits that are not in `keep`, and delete what only they needed."""
        with self._locked():
            needed: set[str] = set()
            for manifest in entries(self.folder / "commits"):
                if manifest.name in keep and (layers := self._layers(manifest.name)):
                    needed.update(layers)
                else:
                    delete(manifest)
            for stored in chain(*(entries(self.folder / kind) for kind in ("snapshots", "overlays", "merged"))):
                if stored.name not in needed:
                    delete(stored)
            with self._opening:
                kept = [view for view in self._idle if self._layers(view.commit) == _names(view.layers)]
                self._idle = deque(kept, maxlen=IDLE_VIEWS)
        self._collect_leftovers()

    @contextmanager
    def building(self, prefix: str = "") -> Iterator[Path]:
        """Provide a new folder to write in. It is deleted afterwards, unless the block has renamed it."""
        folder = self.folder / "building" / f"{prefix}{uuid4().hex}"
        with self._held(folder):
            try:
                yield folder
            finally:
                delete(folder)

    def _collect_leftovers(self) -> None:
        with self._locked():
            for building in entries(self.folder / "building"):
                delete_unless_locked(building)
            collect_drafts(self.folder / "drafts", lambda name: name == self._draft_name(name.partition(".")[0]))

    def _draft_name(self, commit: str) -> str:
        return f"{commit}.{crc32(self.version.encode()):08x}"

    def _publish_overlay(self, commit: str, overlay: Overlay, base: GraphView) -> GraphView:
        kept = snapshot_count(base.layers)
        snapshots, overlays = base.layers[:kept], list(base.layers[kept:])
        if overlay.weight:
            overlays.append(overlay)
        if len(overlays) > OVERLAY_DEPTH:
            overlays = _merge_newest(overlays, OVERLAY_DEPTH // 2)
        with self._locked():
            self._require(snapshots)
            for layer in overlays:
                assert isinstance(layer, Overlay)
                if not (stored := self.folder / "overlays" / layer.name).exists():
                    self._replace(stored, layer.packed())
                self._overlays[layer.name] = layer
            return self._publish_layers(commit, _names([*snapshots, *overlays]))

    def _publish_snapshot(
        self,
        commit: str,
        below: Sequence[Layer],
        files: Iterable[FileGraph],
        parts: Sequence[Path],
        removed: Iterable[str],
    ) -> GraphView:
        with self._new_snapshot(files, parts, removed) as built:
            self._require(below)
            snapshot = self._snapshots[built.name] = Snapshot(built, is_new=True)
            return self._publish_layers(commit, _names([*below, snapshot]))

    def _require(self, snapshots: Iterable[Layer]) -> None:
        """Raise `_Collected` if the folder of a snapshot is gone."""
        if not all((self.folder / "snapshots" / snapshot.name).is_dir() for snapshot in snapshots):
            raise _Collected

    @contextmanager
    def _new_snapshot(
        self, files: Iterable[FileGraph], parts: Sequence[Path], removed: Iterable[str]
    ) -> Iterator[Path]:
        """Write a snapshot and move it into place. The store stays locked while the block writes its manifest."""
        with self.building(_SNAPSHOT_PREFIX) as folder:
            write_snapshot(folder, files, parts, removed)
            with self._locked():
                yield folder.rename(self.folder / "snapshots" / folder.name)

    @contextmanager
    def _held(self, folder: Path) -> Iterator[None]:
        """Make the folder if need be, and keep collection away from it."""
        with ExitStack() as stack:
            with self._locked():
                folder.mkdir(exist_ok=True)
                stack.enter_context(locked(folder, shared=True))
            yield

    def _publish_layers(self, commit: str, layers: list[str]) -> GraphView:
        view = self._view(commit, layers)
        self._write_manifest(commit, layers)
        return view

    def _write_manifest(self, commit: str, layers: list[str]) -> None:
        self._replace(self.folder / "commits" / commit, msgspec.json.encode(_Manifest(self.version, layers)))

    def _layers(self, commit: str) -> list[str]:
        """Return the names of a commit's layers, or none if it has no valid manifest."""
        if not _COMMIT.fullmatch(commit):
            return []
        try:
            manifest = msgspec.json.decode((self.folder / "commits" / commit).read_bytes(), type=_Manifest)
        except (OSError, ValueError, msgspec.DecodeError):
            return []
        return manifest.layers if manifest.version == self.version else []

    def _view(self, commit: str, layers: Sequence[str]) -> GraphView:
        view = self._views.get((commit, *layers))
        if view and not any(isinstance(layer, Snapshot) and layer.was_written_to() for layer in view.layers):
            return view
        with self._opening:
            above = [self._layer(name) for name in layers[1:]]
            snapshot, view = self._snapshot(layers[0]), self._views.get((commit, *layers))
            if view is None or view.layers != (snapshot, *above):
                view = self._views[commit, *layers] = GraphView(commit, snapshot, above)
            self._idle.append(view)
            return view

    def _layer(self, name: str) -> Layer:
        if name.startswith(_SNAPSHOT_PREFIX):
            return self._snapshot(name)
        overlay = self._overlays[name] = self._overlays.get(name) or Overlay.read(self.folder / "overlays" / name)
        return overlay

    def _snapshot(self, name: str) -> Snapshot:
        snapshot = self._snapshots.get(name)
        if snapshot is None or snapshot.was_written_to():
            snapshot = self._snapshots[name] = Snapshot(self.folder / "snapshots" / name)
        return snapshot

    def _replace(self, target: Path, content: bytes) -> None:
        """Write a file in one step, so that no reader sees half of it."""
        partial = self.folder / "building" / uuid4().hex
        partial.write_bytes(content)
        partial.replace(target)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Lock the store, so that collection cannot delete a layer before a manifest names it."""
        for kind in ("building", "commits", "drafts", "merged", "overlays", "snapshots"):
            (self.folder / kind).mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            yield


def _valid_commit(commit: str) -> str:
    if not _COMMIT.fullmatch(commit):
        raise InvalidInput(f"{commit!r} cannot be the name of a commit.")
    return commit


def _is_unchanged(view: GraphView, file: FileGraph) -> bool:
    """Return whether the view already holds exactly this graph. A file is often linked again to no effect."""
    return view.file(file.path) == FileInfo.of(file) and view.file_graph(file.path) == file


def snapshot_count(layers: Sequence[Layer]) -> int:
    return sum(not isinstance(layer, Overlay) for layer in layers)


def _names(layers: Iterable[Layer]) -> list[str]:
    return [layer.name for layer in layers]


def _weight(layers: Sequence[Layer]) -> int:
    return sum(layer.weight for layer in layers)


def _kept_by_compaction(layers: Sequence[Layer]) -> int:
    """Return how many of the lowest layers compaction leaves as they are."""
    kept = min(snapshot_count(layers), len(layers) - 1)
    while kept and layers[kept - 1].weight < max(HEAVIER * _weight(layers[kept:]), LIGHT_RECORDS):
        kept -= 1
    return kept


def _files_above(view: GraphView, kept: int, replaced: Collection[str] = ()) -> Iterator[FileGraph]:
    """Yield the files that the view takes from above its `kept` lowest layers, apart from the `replaced` paths."""
    paths = {path for layer in view.layers[kept:] for path in layer.files}
    return (file for path in sorted(paths) if path not in replaced and (file := view.file_graph(path)))


def _removed_above(view: GraphView, kept: int) -> set[str]:
    return {path for layer in view.layers[kept:] for path in layer.removed}


def _merge_newest(overlays: Sequence[Layer], first: int) -> list[Layer]:
    """Merge the overlays from `first` on, and lighter ones below. So a small commit seldom rewrites a large overlay."""
    while first and overlays[first - 1].weight <= _weight(overlays[first:]) // 4:
        first -= 1
    files: dict[str, FileGraph] = {}
    removed: set[str] = set()
    for overlay in overlays[first:]:
        removed.update(overlay.removed)
        for path in overlay.removed:
            files.pop(path, None)
        files.update({path: overlay.file_graph(path) for path in overlay.files})
    return [*overlays[:first], Overlay(files.values(), removed)]
