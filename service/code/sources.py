"""The lines of indexed files for answers, read without starting a git process for each question."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...core import limits
from ...core.caching import LruCache
from ...core.errors import GitError
from ...graph.queries.text import READABLE, lines_of, split_lines
from ...graph.store.view import FileInfo
from ...indexer.git.blob_stream import BLOBS_AT_ONCE, CatFile
from ...indexer.git.objects import GitObjects
from ...indexer.text import clean_source

IDLE_SECONDS = 30
_MOST_PROCESSES = 8
_CACHED_BYTES = 16 * limits.MIB
# What Python takes for a string and its place in a list, besides the characters.
_BYTES_PER_LINE = 60


class _KeptGit:
    """One mirror's git process, at which threads take turns."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.used_at = folder, time.monotonic()
        self._git, self._lock = CatFile(folder), threading.Lock()
        self.close = self._git.close

    def contents(self, blobs: list[str]) -> list[bytes | None]:
        with self._lock:
            self.used_at = time.monotonic()
            try:
                return [content for _, content in self._git.read(blobs)]
            except BaseException:
                self.close()  # The next reader must not get the rest of these answers.
                raise


class Sources:
    """The files that were read lately, and a running git for each mirror in use. Safe to share between threads.

    A blob never changes, so nothing here can be out of date, whichever process writes to the mirror.
    """

    def __init__(self) -> None:
        self._lines: LruCache[tuple[Path, str], Sequence[str]] = LruCache(_CACHED_BYTES, _bytes_of)
        self._gits: LruCache[Path, _KeptGit] = LruCache(_MOST_PROCESSES, size=lambda _: 1)
        self._lock = threading.Lock()
        self._used_at = time.monotonic()

    def lines(self, objects: GitObjects, files: Sequence[FileInfo]) -> dict[str, Sequence[str]]:
        """Return the lines of each file that is text, by its path."""
        self._used_at, folder = time.monotonic(), objects.folder
        readable = [file for file in files if file.skipped in READABLE]
        known = {file.path: lines for file in readable if (lines := self._lines.use((folder, file.blob)))}
        unread, found = [file for file in readable if file.path not in known], dict[str, Sequence[str]]()
        with suppress(GitError, OSError, ValueError):  # The process has died, or another thread has closed it.
            found.update(self._read(folder, unread))
        # A new process fetches what a partial mirror lacks, and tells of damage in git's own words.
        found.update(lines_of(objects, [file for file in unread if file.path not in found]))
        for file in unread:
            if file.path in found:
                self._lines.put((folder, file.blob), found[file.path])
        return known | found

    def release_idle(self, seconds: float = IDLE_SECONDS) -> None:
        """End the processes that have begun no read for `seconds`, even if they hang. Then forget unused lines."""
        since = time.monotonic() - seconds
        for git in self._gits.values():
            if git.used_at <= since:
                self._end(git)
        if self._used_at <= since:
            self._lines.clear()

    def close(self) -> None:
        self.release_idle(0)

    def _read(self, folder: Path, files: Sequence[FileInfo]) -> Iterator[tuple[str, list[str]]]:
        for start in range(0, len(files), BLOBS_AT_ONCE):
            batch, git = files[start : start + BLOBS_AT_ONCE], self._git_in(folder)
            contents = [None]
            try:
                contents = git.contents([file.blob for file in batch])
            finally:
                if None in contents:  # It may be looking at a mirror that has since been made again.
                    self._end(git)
            for file, content in zip(batch, contents, strict=True):
                if content is not None and (source := clean_source(content)) is not None:
                    yield file.path, split_lines(source)

    def _git_in(self, folder: Path) -> _KeptGit:
        with self._lock:
            git = self._gits.find(folder) or _KeptGit(folder)
            dropped = self._gits.put(folder, git)
        for other in dropped:
            other.close()
        return git

    def _end(self, git: _KeptGit) -> None:
        with self._lock:
            if self._gits.find(git.folder) is git:
                self._gits.discard(git.folder)
        git.close()


def _bytes_of(lines: Sequence[str]) -> int:
    return len(lines) * _BYTES_PER_LINE + sum(map(len, lines))
