"""The steps of indexing that run in child processes."""

from __future__ import annotations

import fcntl
import gc
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import msgpack

from ..core import limits
from ..core.code import FileGraph, SkipReason, Unexplained
from .cache import FactsCache, FactsKey
from .extraction.facts import Facts
from .extraction.files import read_file
from .extraction.occurrences import find_unexplained, words_of_skipped
from .languages import language_of
from .linker import Linker
from .linking.files import File
from .linking.keys import Key, hash_keys
from .linking.surface import changed_keys
from .precise.records import PreciseFile
from .source import IndexSource, commit_files

T = TypeVar("T")

BlobChange = tuple[str, str | None, str | None]
"""A path, with its blob before and after a change."""

_FRAMES_PER_INFERENCE = 60
_BYTES_BETWEEN_COLLECTIONS = 1 * limits.MIB

# The linker of the last task, by the name of its build.
_linkers: dict[str, Linker] = {}


class LinkBatch(NamedTuple):
    """The paths that one task links.

    Two batches with the same `claims` start at opposite ends, and stop where they meet. Linking a file may take any
    time, so no split made beforehand is even, and this way each process keeps to neighbours, which need the same work.
    """

    paths: Sequence[str]
    claims: Path | None = None
    """A file with a byte for each path, which the process that takes the path sets."""
    backwards: bool = False

    def taken(self) -> Iterator[str]:
        """Yield the paths, until one is reached that the other batch has taken."""
        if self.claims is None:
            yield from self.paths
            return
        order = range(len(self.paths))
        with self.claims.open("r+b") as claims:
            for index in reversed(order) if self.backwards else order:
                fcntl.flock(claims, fcntl.LOCK_EX)
                if os.pread(claims.fileno(), 1, index) == b"x":
                    return
                os.pwrite(claims.fileno(), b"x", index)
                fcntl.flock(claims, fcntl.LOCK_UN)
                yield self.paths[index]


def extract_files(source: IndexSource, files: Sequence[tuple[str, str]], chosen: Mapping[str, str]) -> None:
    """Extract and cache the facts of each path and blob. `chosen` has the languages that settings choose, by path."""
    with closing(FactsCache(source.cache)) as cache, _without_collection():
        cache.put(_extracted(source, files, chosen))


def prepare_to_link(source: IndexSource, commit: str) -> None:
    """List the commit's files, which this process then remembers."""
    commit_files(source, commit)


def find_changed_keys(source: IndexSource, changes: Sequence[BlobChange], chosen: Mapping[str, str]) -> set[int]:
    """Return the hashes of the dependency keys that the changes affect."""
    keys: set[Key] = set()
    with closing(FactsCache(source.cache)) as cache:
        for path, *blobs in changes:
            before, after = (
                cache.get(FactsKey.of(path, blob, chosen.get(path, ""))) if blob else Facts() for blob in blobs
            )
            keys |= changed_keys(File(path, before), File(path, after))
    return hash_keys(keys)


def link_files(
    source: IndexSource, commit: str, batch: LinkBatch, precise: Mapping[str, PreciseFile], build: str = ""
) -> bytes:
    """Link files and return their graphs encoded, which is several times quicker than pickling them."""
    with _linker(source, commit, build) as linker:
        return msgpack.encode([linker.link(path, precise.get(path)) for path in batch.taken()])


def link_and_write(
    source: IndexSource, commit: str, batch: LinkBatch, write: Callable[[Iterable[FileGraph]], T], build: str
) -> T:
    """Link files, and stream their graphs to `write`."""
    with _linker(source, commit, build) as linker:
        return write(linker.link(path, None) for path in batch.taken())


@contextmanager
def room_to_link() -> Iterator[None]:
    """Allow the recursion that inference needs, and pause garbage collection."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_PER_INFERENCE * limits.INFERENCE_DEPTH))
    with _without_collection():
        yield


@contextmanager
def _linker(source: IndexSource, commit: str, build: str) -> Iterator[Linker]:
    """Provide a linker. The tasks of a named build share one, so that what most files need is worked out once."""
    linker = _linkers.pop(build, None)
    if linker is None and gc.get_freeze_count():
        _linkers.clear()
        gc.unfreeze()
        gc.collect()
    with closing(FactsCache(source.cache)) as cache, room_to_link():
        cache.hold_for_reading()
        linker = linker or Linker(source, commit, cache)
        linker.cache = cache
        yield linker
        if build:
            _linkers[build] = linker
        if build or linker.is_large:
            # Freeing it all would hold up the answer by a second. That is left to a later task, or to the exit.
            gc.freeze()


def _extracted(
    source: IndexSource, files: Sequence[tuple[str, str]], chosen: Mapping[str, str]
) -> Iterator[tuple[FactsKey, Facts]]:
    read = 0
    for (path, blob), (_, content) in zip(files, source.objects.blobs(blob for _, blob in files), strict=True):
        if read > _BYTES_BETWEEN_COLLECTIONS:
            gc.collect(0)
            read = 0
        read += len(content or b"")
        language = chosen.get(path, "")
        facts = _facts(path, content, language)
        # The words of a pointer say nothing of those of its file.
        if (
            facts.skipped not in (None, SkipReason.LFS_POINTER)
            and not facts.unexplained
            and language_of(path, chosen=language)
        ):
            facts.unexplained = _words_of(source, blob)
        yield FactsKey.of(path, blob, language), facts


def _words_of(source: IndexSource, blob: str) -> Unexplained:
    """Return the words of a source file that is too large to parse, holds a NUL or made its extractor fail."""
    if int(source.objects.run("cat-file", "-s", blob)) > limits.WORDS_FILE_BYTES:
        return {}
    return words_of_skipped(source.objects.run("cat-file", "blob", blob).replace(b"\0", b""))


def _facts(path: str, content: bytes | None, chosen: str) -> Facts:
    try:
        read = read_file(path, content, with_tree=False, chosen=chosen)
        read.facts.unexplained = find_unexplained(path, read)
        return read.facts
    except (AttributeError, LookupError, TypeError, ValueError):
        logging.getLogger(__name__).exception("Reading %s failed", path)
        return Facts(skipped=SkipReason.CRASHED)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause garbage collection. A task makes millions of objects that all live until it ends."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
