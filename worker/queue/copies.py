"""A worker's own copies of repositories: the files of recent commits, their facts, and the compiler's cache."""

from __future__ import annotations

import fcntl
import itertools
import shutil
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ...indexer.git.mirror import Mirror, receive_trees
from ...indexer.source import IndexSource, collect_facts
from .tasks import Task

_COMMITS_KEPT = 20
_ERRANDS_BETWEEN_TIDYING = 200
_UNUSED_SECONDS = 30 * 86_400


class Copies:
    """Workers that share a home each get a folder of their own, and the next worker to start inherits it."""

    def __init__(self, home: Path) -> None:
        for number in itertools.count(1):
            self._root = home / "derived" / "workers" / str(number)
            self._root.mkdir(parents=True, exist_ok=True)
            self._held = (self._root / "lock").open("w")
            try:
                fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                self._held.close()
        self._lock = threading.Lock()
        self._errands: Counter[int] = Counter()
        for folder in self._root.iterdir():
            if folder.is_dir() and folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder)

    def folder(self, errand: Task) -> Path:
        # The length of a commit's id tells the hash, which a mirror cannot change.
        return self._root / f"{errand.repository}-{len(errand.commit)}"

    def source(self, errand: Task, download: Callable[[list[str]], bytes]) -> IndexSource:
        """`download` is told which commits are here, and gives a pack of what the errand needs besides."""
        folder, commits = self.folder(errand), {errand.commit, errand.base or errand.commit}
        mirror = self._mirror(errand)
        source = IndexSource(mirror.objects, folder / "facts.sqlite", errand.include, errand.exclude)
        with self._lock:
            self._errands[errand.repository] += 1
            if self._errands[errand.repository] % _ERRANDS_BETWEEN_TIDYING == 0 and mirror.exists():
                mirror.keep_newest(_COMMITS_KEPT)
                collect_facts(source, mirror.kept()[::-1])
                mirror.repack()
            if not all(map(mirror.holds, commits)):
                receive_trees(mirror, download(mirror.kept()[-_COMMITS_KEPT:] if mirror.exists() else []), commits)
            folder.touch()
        return source

    def discard_mirror(self, errand: Task) -> None:
        with self._lock:
            shutil.rmtree(self._mirror(errand).folder, ignore_errors=True)

    def _mirror(self, errand: Task) -> Mirror:
        return Mirror(self.folder(errand) / "mirror.git")
