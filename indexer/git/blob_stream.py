"""Reading blobs one after another from a single git process, for work that learns which it needs as it goes."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...core import limits
from ...core.errors import GitError
from .command import as_lines, git_environment, git_in
from .objects import GitObjects
from .promisors import ObjectsLost, Promisors

# Their ids must fit in a pipe, and their contents in memory.
BLOBS_AT_ONCE = 50


class CatFile:
    """A running `git cat-file --batch`. One thread at a time may read, and any may close it."""

    def __init__(self, folder: Path) -> None:
        command, pipe = [*git_in(folder), "cat-file", "--batch"], subprocess.PIPE
        self._folder = folder
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=git_environment()
        )

    def read(self, blobs: list[str]) -> list[tuple[int | None, bytes | None]]:
        """Return the size and content of a few blobs. A missing one has neither, and one over the limit no content."""
        requests = self._process.stdin
        assert requests
        requests.write(as_lines(blobs))
        requests.flush()
        return [self._answer(blob) for blob in blobs]

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()

    def _answer(self, blob: str) -> tuple[int | None, bytes | None]:
        answers = self._process.stdout
        assert answers
        header = answers.readline().split()
        if header[-1:] == [b"missing"]:
            return None, None
        size = remaining = int(header[-1]) if header else 0
        content = b""
        while remaining and (content := answers.read(min(remaining, limits.FILE_BYTES))):
            remaining -= len(content)
        if not answers.readline():
            error = GitError(f"git could not read the object {blob}.")
            error.folder = str(self._folder)
            raise error
        return size, content if size <= limits.FILE_BYTES else None


@dataclass(frozen=True)
class BlobStream(GitObjects):
    """A reader for one thread of a child process, which must close it. A blob that does not exist is None."""

    read_ahead: Callable[[Collection[str]], Iterable[str]] = field(compare=False)
    """Given the blobs that a partial mirror has to fetch, it names others that are worth fetching with them."""

    def blobs(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        self.prefetch(blobs := list(blobs))
        remaining = iter(blobs)
        while batch := list(islice(remaining, BLOBS_AT_ONCE)):
            # All are read first, since the caller may ask for another meanwhile.
            yield from zip(batch, [content for _, content in self._git.read(batch)], strict=True)

    def prefetch(self, blobs: Iterable[str]) -> None:
        if not self.is_partial:
            return
        wanted, promisors = [blob for blob in blobs if blob], Promisors(self.folder)
        # Most reads are of one blob, and this spares a process for each.
        if len(wanted) == 1 and self._git.read(wanted)[0][0] is not None:
            return
        if missing := promisors.missing(wanted):
            try:
                promisors.fetch([*missing, *self.read_ahead(missing)])
            except ObjectsLost:  # A guess may be the commit of a submodule.
                promisors.fetch(missing)

    def small_blobs(self, blobs: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
        return self.blobs(blobs)

    def close(self) -> None:
        if git := vars(self).pop("_git", None):
            git.close()

    @cached_property
    def _git(self) -> CatFile:
        return CatFile(self.folder)
