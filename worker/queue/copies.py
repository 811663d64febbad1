"""A worker's own copies of repositories: the files of recent commits, their facts, and the compiler's cache."""

from __future__ import annotations

import fcntl
import itertools
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...indexer.git.mirror import Mirror, receive_trees
from ...indexer.source import IndexSource, collect_facts
from .tasks import Task

_COMMITS_KEPT = 20
_TASKS_BETWEEN_TIDYING = 200
_UNUSED_SECONDS = 30 * 86_400


def claim_folder(home: Path) -> Path:
    """Return a folder that no other worker of this home has while this process lives. A later worker inherits it."""
    numbers = itertools.count(1)
    while True:
        root = home / "derived" / "workers" / str(next(numbers))
        root.mkdir(parents=True, exist_ok=True)
        lock = os.open(root / "lock", os.O_CREAT | os.O_WRONLY, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(lock)
    for folder in root.iterdir():
        if folder.is_dir() and folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
            shutil.rmtree(folder)
    return root


class Copies:
    """The copies in one worker's folder, which the processes of both its queues use."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._tasks: Counter[int] = Counter()

    def folder(self, task: Task) -> Path:
        # The length of a commit's id tells the hash, which a mirror cannot change.
        return self._root / f"{task.repository}-{len(task.commit)}"

    def source(self, task: Task, download: Callable[[list[str]], bytes]) -> IndexSource:
        """Return the task's files. `download` takes the commits that are here, and returns a pack of the rest."""
        folder, commits = self.folder(task), {task.commit, task.base or task.commit}
        mirror = self._mirror(task)
        source = IndexSource(mirror.objects, folder / "facts.sqlite", task.include, task.exclude)
        with self._locked():
            self._tasks[task.repository] += 1
            if self._tasks[task.repository] % _TASKS_BETWEEN_TIDYING == 0 and mirror.exists():
                mirror.keep_newest(_COMMITS_KEPT)
                collect_facts(source, mirror.kept()[::-1])
                mirror.repack()
            if not all(map(mirror.holds, commits)):
                receive_trees(mirror, download(mirror.kept()[-_COMMITS_KEPT:] if mirror.exists() else []), commits)
            folder.touch()
        return source

    def discard_mirror(self, task: Task) -> None:
        with self._locked():
            shutil.rmtree(self._mirror(task).folder, ignore_errors=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with (self._root / "copying").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _mirror(self, task: Task) -> Mirror:
        return Mirror(self.folder(task) / "mirror.git")
