"""The graphs of one repository, by commit.

    commits/COMMIT    names a snapshot and the layers on it; replacing this file is what publishes a graph
    snapshots/NAME/   written once, under building/, then renamed
    overlays/NAME     written once
    drafts/NAME/      the parts of a graph that is being built, or was when the build was interrupted

Nothing is synced to disk: all of it is checksummed and derived, so what a power cut tears is indexed again.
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

from msgspec import Struct

from ...core.code import FileGraph, GraphUpdate
from ...core.errors import InvalidInput
from . import tiers
from .drafts import GraphDraft, collect_drafts
from .folders import delete, delete_unless_locked, entries, locked
from .overlay import Overlay
from .records import DamagedGraph, Layer, info_of, pack_checked, unpack, weight_of
from .snapshot import Snapshot, write_snapshot
from .view import GraphView, layer_names

FORMAT = 2
# Overlays live in memory. An update that would take a commit's past this many records becomes a snapshot at once.
OVERLAY_RECORDS = 250_000
# Compaction is worth its cost when overlays hold a fifth of their snapshot's records, within these bounds.
COMPACT_RECORDS = (5_000, 100_000)
# The most overlays on one snapshot. Past that, the newest are merged.
OVERLAY_DEPTH = 32
# The same for snapshots on top of each other.
SNAPSHOT_DEPTH = 8
# How many views stay open when nobody uses them.
IDLE_VIEWS = 8

_COMMIT = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,199}")
_SNAPSHOT_PREFIX = "snapshot-"


class _Manifest(Struct):
    format: int
    version: str
    layers: list[str]
    """From the bottom up."""


class _Collected(Exception):
    """The files of a snapshot that was to be built on are gone."""


class GraphStore:
    """Safe to share between threads. `version` is the indexer's: graphs made by another are not seen."""

    def __init__(self, folder: Path, version: str) -> None:
        self.folder = folder
        self._version = version
        self._snapshots: WeakValueDictionary[str, Snapshot] = WeakValueDictionary()
        self._overlays: WeakValueDictionary[str, Overlay] = WeakValueDictionary()
        self._views: WeakValueDictionary[tuple[str, ...], GraphView] = WeakValueDictionary()
        self._idle: deque[GraphView] = deque(maxlen=IDLE_VIEWS)
        self._opening = threading.Lock()

    def open(self, commit: str) -> GraphView | None:
        """None when the commit is not indexed, or what was stored of it is damaged."""
        layers = self._layers(commit)
        while layers:
            try:
                return self._view(commit, layers)
            except DamagedGraph:
                # Unless it was replaced and collected as we read it.
                failed, layers = layers, self._layers(commit)
                if layers == failed:
                    break
        return None

    def has(self, commit: str) -> bool:
        """Quicker than `open`, and blind to damage."""
        return bool(self._layers(commit))

    def commits(self) -> list[str]:
        """Those that are indexed, the most recently published first."""
        times = {}
        for manifest in entries(self.folder / "commits"):
            with suppress(OSError):
                if self._layers(manifest.name):
                    times[manifest.name] = manifest.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)

    @contextmanager
    def draft(self, commit: str) -> Iterator[GraphDraft]:
        """With the parts that an interrupted build of the commit left. It is deleted unless the block raises."""
        folder = self.folder / "drafts" / self._draft_name(_checked(commit))
        with self._held(folder):
            self._collect_leftovers()
            yield GraphDraft(folder)
            delete(folder)

    def publish(
        self, commit: str, update: GraphUpdate, base: GraphView | None = None, draft: GraphDraft | None = None
    ) -> GraphView:
        """Makes `base`, with `update` and the draft's files applied, the graph of `commit`, all at once.

        `update.files` may be any iterable.
        """
        _checked(commit)
        parts = [draft.folder / str(part.number) for part in draft.parts] if draft else []
        if base is None:
            return self._publish_snapshot(commit, [], update.files, parts, ())
        files = [file for file in update.files if not _is_in(base, file)]
        weight = tiers.weight_in_memory(base.layers) + sum(weight_of(info_of(file)) for file in files)
        if not parts and weight <= OVERLAY_RECORDS:
            with suppress(_Collected):
                return self._publish_overlay(commit, Overlay(uuid4().hex, files, update.removed), base)
        replaced = {*(file.path for file in files), *update.removed, *(draft.paths if draft else ())}

        def on_top_of(kept: int) -> GraphView:
            every = chain(files, tiers.files_above(base, kept, replaced))
            removed = {*update.removed, *tiers.removed_above(base, kept)} if kept else ()
            return self._publish_snapshot(commit, base.layers[:kept], every, parts, removed)

        if sum(weight_of(file) for path, file in base.files.items() if path not in replaced) > OVERLAY_RECORDS:
            snapshots = tiers.snapshots_in(base.layers)
            with suppress(_Collected):
                return on_top_of(snapshots if snapshots < SNAPSHOT_DEPTH else 1)
        return on_top_of(0)

    def needs_compaction(self, view: GraphView) -> bool:
        least, most = COMPACT_RECORDS
        if tiers.weight_in_memory(view.layers) > min(max(view.snapshot.weight // 5, least), most):
            return True
        snapshots = tiers.snapshots_in(view.layers)
        return tiers.kept_by_compaction(view.layers[:snapshots]) < snapshots - 1

    def compact(self, commit: str) -> GraphView | None:
        """Folds a commit's overlays into a new snapshot. Commits published on top of it, even meanwhile, move along."""
        view = self.open(commit)
        if view is None or not view.overlays:
            return view
        folded, kept = layer_names(view.layers), tiers.kept_by_compaction(view.layers)
        removed = tiers.removed_above(view, kept) if kept else ()
        with self._build(tiers.files_above(view, kept), (), removed) as built, self._locked():
            below = [*folded[:kept], self._adopt(built).name]
            for other in reversed(self.commits()):
                layers = self._layers(other)
                if layers[: len(folded)] == folded:
                    self._replace(self.folder / "commits" / other, self._manifest([*below, *layers[len(folded) :]]))
        return self.open(commit)

    def collect(self, keep: Collection[str]) -> None:
        """Forgets every other commit, and deletes what no commit in `keep` needs."""
        with self._locked():
            needed: set[str] = set()
            for manifest in entries(self.folder / "commits"):
                if manifest.name in keep and (layers := self._layers(manifest.name)):
                    needed.update(layers)
                else:
                    delete(manifest)
            for stored in entries(self.folder / "snapshots") + entries(self.folder / "overlays"):
                if stored.name not in needed:
                    delete(stored)
            with self._opening:
                kept = [view for view in self._idle if self._layers(view.commit) == layer_names(view.layers)]
                self._idle = deque(kept, maxlen=IDLE_VIEWS)
        self._collect_leftovers()

    def _collect_leftovers(self) -> None:
        with self._locked():
            for building in entries(self.folder / "building"):
                delete_unless_locked(building)
            collect_drafts(self.folder / "drafts", lambda name: name == self._draft_name(name.partition(".")[0]))

    def _draft_name(self, commit: str) -> str:
        return f"{commit}.{crc32(f'{FORMAT} {self._version}'.encode()):08x}"

    def _publish_overlay(self, commit: str, overlay: Overlay, base: GraphView) -> GraphView:
        kept = tiers.snapshots_in(base.layers)
        snapshots, overlays = base.layers[:kept], [*base.layers[kept:], *[overlay] * bool(overlay.weight)]
        if len(overlays) > OVERLAY_DEPTH:
            overlays = tiers.merge_newest(overlays, OVERLAY_DEPTH // 2)
        with self._locked():
            self._require(snapshots)
            for layer in overlays:
                assert isinstance(layer, Overlay)
                if not (stored := self.folder / "overlays" / layer.name).exists():
                    self._replace(stored, layer.packed())
                self._overlays[layer.name] = layer
            return self._write_manifest(commit, layer_names([*snapshots, *overlays]))

    def _publish_snapshot(
        self,
        commit: str,
        below: Sequence[Layer],
        files: Iterable[FileGraph],
        parts: Sequence[Path],
        removed: Iterable[str],
    ) -> GraphView:
        with self._build(files, parts, removed) as built, self._locked():
            self._require(below)
            snapshot = self._snapshots[built.name] = Snapshot(self._adopt(built), is_new=True)
            return self._write_manifest(commit, layer_names([*below, snapshot]))

    def _require(self, snapshots: Iterable[Layer]) -> None:
        if not all((self.folder / "snapshots" / snapshot.name).is_dir() for snapshot in snapshots):
            raise _Collected

    @contextmanager
    def _build(self, files: Iterable[FileGraph], parts: Sequence[Path], removed: Iterable[str]) -> Iterator[Path]:
        folder = self.folder / "building" / f"{_SNAPSHOT_PREFIX}{uuid4().hex}"
        with self._held(folder):
            try:
                write_snapshot(folder, files, parts, removed)
                yield folder
            finally:
                delete(folder)

    @contextmanager
    def _held(self, folder: Path) -> Iterator[None]:
        """Makes the folder if need be, and keeps collection away from it."""
        with ExitStack() as stack:
            with self._locked():
                folder.mkdir(exist_ok=True)
                stack.enter_context(locked(folder, shared=True))
            yield

    def _adopt(self, built: Path) -> Path:
        return built.rename(self.folder / "snapshots" / built.name)

    def _write_manifest(self, commit: str, layers: list[str]) -> GraphView:
        view = self._view(commit, layers)
        self._replace(self.folder / "commits" / commit, self._manifest(layers))
        return view

    def _manifest(self, layers: list[str]) -> bytes:
        return pack_checked(_Manifest(FORMAT, self._version, layers))

    def _layers(self, commit: str) -> list[str]:
        if not _COMMIT.fullmatch(commit):
            return []
        try:
            manifest = unpack((self.folder / "commits" / commit).read_bytes(), _Manifest)
        except (OSError, DamagedGraph):
            return []
        return manifest.layers if (manifest.format, manifest.version) == (FORMAT, self._version) else []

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
        partial = self.folder / "building" / uuid4().hex
        partial.write_bytes(content)
        partial.replace(target)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keeps collection from deleting a layer between its writing and that of the manifest that names it."""
        for part in ("building", "commits", "drafts", "overlays", "snapshots"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            yield


def _checked(commit: str) -> str:
    if not _COMMIT.fullmatch(commit):
        raise InvalidInput(f"{commit!r} cannot be the name of a commit.")
    return commit


def _is_in(view: GraphView, file: FileGraph) -> bool:
    """A file is often linked again to no effect."""
    return view.file(file.path) == info_of(file) and view.file_graph(file.path) == file
