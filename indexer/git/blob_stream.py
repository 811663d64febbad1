"""Reading blobs one after another from a single git process, for work that learns which it needs as it goes."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from ...core import limits
from ...core.errors import GitError
from .command import as_lines, git_environment, git_in
from .objects import GitObjects
from .promisors import ObjectsLost, Promisors

# Their ids must fit in a pipe, and their contents in memory.
_BLOBS_AT_ONCE = 50


@dataclass(frozen=True)
class BlobStream(GitObjects):
    """A reader for one thread of a child process, which must close it. A blob that does not exist is None."""

    read_ahead: Callable[[Collection[str]], Iterable[str]] = field(compare=False)
    """Given the blobs that a partial mirror has to fetch, it names others that are worth fetching with them."""

    def blobs(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        self.prefetch(blobs := list(blobs))
        remaining = iter(blobs)
        while batch := list(islice(remaining, _BLOBS_AT_ONCE)):
            self._ask(batch)
            # All are read first, since the caller may ask for another meanwhile.
            yield from [(blob, self._size_and_content(blob)[1]) for blob in batch]

    def prefetch(self, blobs: Iterable[str]) -> None:
        if not self.is_partial:
            return
        wanted, promisors = [blob for blob in blobs if blob], Promisors(self.folder)
        if len(wanted) == 1:  # Most reads are of one blob, and this spares a process for each.
            self._ask(wanted)
            if self._size_and_content(wanted[0])[0] is not None:
                return
        if missing := promisors.missing(wanted):
            try:
                promisors.fetch([*missing, *self.read_ahead(missing)])
            except ObjectsLost:  # A guess may be the commit of a submodule.
                promisors.fetch(missing)

    def small_blobs(self, blobs: Collection[str]) -> Iterator[tuple[str, bytes | None]]:
        return self.blobs(blobs)

    def close(self) -> None:
        if process := vars(self).pop("_process", None):
            with process:
                process.kill()

    @cached_property
    def _process(self) -> subprocess.Popen[bytes]:
        command, pipe = [*git_in(self.folder), "cat-file", "--batch"], subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=git_environment())

    def _ask(self, blobs: list[str]) -> None:
        requests = self._process.stdin
        assert requests
        requests.write(as_lines(blobs))
        requests.flush()

    def _size_and_content(self, blob: str) -> tuple[int | None, bytes | None]:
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
            error.folder = str(self.folder)
            raise error
        return size, content if size <= limits.FILE_BYTES else None
