"""The graphs of one repository, by commit.

    commits/COMMIT    names a snapshot and the overlays on it; replacing this file is what publishes a graph
    snapshots/NAME/   written once, under building/, then renamed
    overlays/NAME     written once

Nothing is synced to disk: all of it is checksummed and derived, so what a power cut tears is indexed again.
"""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import threading
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from uuid import uuid4
from weakref import WeakValueDictionary

from msgspec import Struct

from ..core.code import FileGraph, GraphUpdate
from ..core.errors import InvalidInput
from .overlay import Overlay
from .records import Damaged, info_of, pack_checked, unpack, weight_of
from .snapshot import Snapshot, write_snapshot
from .view import GraphView, layer_names

FORMAT = 1
# Overlays live in memory. An update that would take a commit's past this many records becomes a snapshot at once.
OVERLAY_RECORDS = 250_000
# Compaction is worth its cost when overlays hold a fifth of their snapshot's records, within these bounds.
COMPACT_RECORDS = (5_000, 100_000)
# The most overlays on one snapshot. Past that, the newest are merged.
OVERLAY_DEPTH = 32
# How many views stay open when nobody uses them.
IDLE_VIEWS = 8

_COMMIT = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,199}")


class _Manifest(Struct):
    format: int
    version: str
    layers: list[str]
    """A snapshot, then its overlays from the bottom up."""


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
            except Damaged:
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
        for manifest in self._entries("commits"):
            with suppress(OSError):
                if self._layers(manifest.name):
                    times[manifest.name] = manifest.stat().st_mtime_ns
        return sorted(times, key=times.__getitem__, reverse=True)

    def publish(self, commit: str, update: GraphUpdate, base: GraphView | None = None) -> GraphView:
        """Makes `base` with `update` applied the graph of `commit`, all at once. `update.files` may be any iterable."""
        if not _COMMIT.fullmatch(commit):
            raise InvalidInput(f"{commit!r} cannot be the name of a commit.")
        files: Iterable[FileGraph] = update.files
        if base is not None:
            files = iter(files)
            held, complete = _take(files, OVERLAY_RECORDS - _overlay_weight(base))
            if complete and (view := self._publish_overlay(commit, Overlay(uuid4().hex, held, update.removed), base)):
                return view
            files = _applied(base, chain(held, files), update)
        with self._build(files) as built, self._locked():
            return self._write_manifest(commit, [self._adopt(built).name])

    def needs_compaction(self, view: GraphView) -> bool:
        least, most = COMPACT_RECORDS
        return _overlay_weight(view) > min(max(view.snapshot.weight // 5, least), most)

    def compact(self, commit: str) -> GraphView | None:
        """Folds a commit's overlays into a new snapshot. Commits published on top of it, even meanwhile, move along."""
        view = self.open(commit)
        if view is None or not view.overlays:
            return view
        folded = layer_names([view.snapshot, *view.overlays])
        with self._build(view.file_graphs()) as built, self._locked():
            snapshot = self._adopt(built)
            for other in reversed(self.commits()):
                layers = self._layers(other)
                if layers[: len(folded)] == folded:
                    self._replace(
                        self.folder / "commits" / other, self._manifest([snapshot.name, *layers[len(folded) :]])
                    )
        return self.open(commit)

    def collect(self, keep: Collection[str]) -> None:
        """Forgets every other commit, and deletes what no commit in `keep` needs."""
        with self._locked():
            needed: set[str] = set()
            for manifest in self._entries("commits"):
                if manifest.name in keep and (layers := self._layers(manifest.name)):
                    needed.update(layers)
                else:
                    _delete(manifest)
            for stored in self._entries("snapshots") + self._entries("overlays"):
                if stored.name not in needed:
                    _delete(stored)
            for building in self._entries("building"):
                # A live build holds its folder's lock, so this finds what a crash left.
                with suppress(OSError), _lock(building, fcntl.LOCK_NB):
                    _delete(building)
            with self._opening:
                kept = [view for view in self._idle if self._layers(view.commit)[:1] == [view.snapshot.name]]
                self._idle = deque(kept, maxlen=IDLE_VIEWS)

    def _publish_overlay(self, commit: str, overlay: Overlay, base: GraphView) -> GraphView | None:
        """None when the files of `base` are gone."""
        overlays = [*base.overlays, overlay] if overlay.weight else list(base.overlays)
        if len(overlays) > OVERLAY_DEPTH:
            overlays = _merge_newest(overlays)
        with self._locked():
            if not (self.folder / "snapshots" / base.snapshot.name).is_dir():
                return None
            for layer in overlays:
                if not (stored := self.folder / "overlays" / layer.name).exists():
                    self._replace(stored, layer.packed())
                self._overlays[layer.name] = layer
            return self._write_manifest(commit, layer_names([base.snapshot, *overlays]))

    @contextmanager
    def _build(self, files: Iterable[FileGraph]) -> Iterator[Path]:
        folder = self.folder / "building" / uuid4().hex
        with ExitStack() as stack:
            with self._locked():
                folder.mkdir()
                stack.enter_context(_lock(folder))
            stack.callback(_delete, folder)
            write_snapshot(folder, files)
            yield folder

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
        except (OSError, Damaged):
            return []
        return manifest.layers if (manifest.format, manifest.version) == (FORMAT, self._version) else []

    def _view(self, commit: str, layers: Sequence[str]) -> GraphView:
        if view := self._views.get((commit, *layers)):
            return view
        with self._opening:
            name, *above = layers
            snapshot = self._snapshots.get(name) or Snapshot(self.folder / "snapshots" / name)
            overlays = [self._overlays.get(name) or Overlay.read(self.folder / "overlays" / name) for name in above]
            self._snapshots[snapshot.name] = snapshot
            self._overlays.update({overlay.name: overlay for overlay in overlays})
            view = self._views.setdefault((commit, *layers), GraphView(commit, snapshot, overlays))
            self._idle.append(view)
            return view

    def _replace(self, target: Path, content: bytes) -> None:
        partial = self.folder / "building" / uuid4().hex
        partial.write_bytes(content)
        partial.replace(target)

    def _entries(self, part: str) -> list[Path]:
        try:
            return list((self.folder / part).iterdir())
        except FileNotFoundError:
            return []

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keeps collection from deleting a layer between its writing and that of the manifest that names it."""
        for part in ("building", "commits", "overlays", "snapshots"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        with _lock(self.folder):
            yield


def _overlay_weight(view: GraphView) -> int:
    return sum(overlay.weight for overlay in view.overlays)


def _take(files: Iterable[FileGraph], records: int) -> tuple[list[FileGraph], bool]:
    """Files until they outweigh `records`, and whether that was all of them."""
    held = []
    for file in files:
        held.append(file)
        records -= weight_of(info_of(file))
        if records < 0:
            return held, False
    return held, True


def _applied(base: GraphView, files: Iterable[FileGraph], update: GraphUpdate) -> Iterator[FileGraph]:
    replaced = set()
    for file in files:
        replaced.add(file.path)
        yield file
    replaced.update(update.removed)
    yield from (file for path in base.files if path not in replaced and (file := base.file_graph(path)))


def _merge_newest(overlays: list[Overlay]) -> list[Overlay]:
    """Stops at an overlay that outweighs those above it, so that a small commit seldom rewrites a large one."""
    first = OVERLAY_DEPTH // 2
    while first and overlays[first - 1].weight <= sum(overlay.weight for overlay in overlays[first:]) // 4:
        first -= 1
    files: dict[str, FileGraph] = {}
    removed: set[str] = set()
    for overlay in overlays[first:]:
        removed.update(overlay.removed)
        for path in overlay.removed:
            files.pop(path, None)
        files.update({path: overlay.file_graph(path) for path in overlay.files})
    return [*overlays[:first], Overlay(uuid4().hex, files.values(), removed)]


@contextmanager
def _lock(path: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        # Closing alone would leave it held by a child forked meanwhile.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
