"""The steps from a commit to its graph: extract the blobs not seen before, then link the files that may differ."""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from msgspec import msgpack

from ..core import limits
from ..core.code import FileGraph, GraphUpdate, SkipReason
from ..core.errors import Unavailable
from ..core.progress import Progress, silent
from . import tasks
from .batches import (
    FEWEST_WORTH_A_PROCESS,
    LinkBatch,
    as_finished,
    code_and_others,
    even_batches,
    from_both_ends,
    shrinking_batches,
)
from .cache import FactsCache, FactsKey, delete_database, is_damage
from .extraction.facts import Facts
from .linking.keys import hash_keys
from .linking.layout import changed_layout_keys
from .pool import PROCESS_LOST, Pool
from .precise.records import PreciseFile
from .selection import SETTINGS_FILE, SKIPPED_BECAUSE, printable
from .source import CommitFiles, IndexSource, changed_entries, commit_files
from .version import indexer_version

T = TypeVar("T")

MANY_FILES = 500
"""Above this many files, linking writes to a draft if there is one, and leaves the pool's processes large."""

_FILES_PER_EXTRACTION = 100
_OTHERS_PER_EXTRACTION = 500
# Files linked together batch what was worked out, so few large batches are cheaper than many small ones.
_FILES_PER_LINK = 1_000
_GRAPHS = msgpack.Decoder(list[FileGraph])


class IndexedGraph(Protocol):
    """The graph of some commit, as far as updating it needs."""

    @property
    def commit(self) -> str: ...

    def readers(self, keys: set[int]) -> set[str]: ...

    def precise_digests(self) -> dict[str, str]: ...


class DraftWriter(Protocol):
    """A receiver of file graphs straight from the linking processes, so that they are never all in memory."""

    @property
    def paths(self) -> set[str]:
        """The paths that are written already, perhaps by a build that was interrupted."""
        ...

    @property
    def write(self) -> Callable[[Iterable[FileGraph]], Any]:
        """The function that a linking process calls. It is picklable, as is its result, which goes to `add`."""
        ...

    def add(self, written: Any) -> int: ...


def build_graph(
    pool: Pool,
    source: IndexSource,
    commit: str,
    previous: IndexedGraph | None = None,
    progress: Progress = silent,
    draft: DraftWriter | None = None,
) -> GraphUpdate:
    """Return the update that turns `previous`, or an empty graph, into the graph of `commit`.

    `previous` may be of any commit that the repository still holds. Files written to `draft` are not in the update.
    """
    return _with_cache_repair(source, lambda: _build(pool, source, commit, previous, progress, draft))


def merge_precise(
    pool: Pool,
    source: IndexSource,
    current: IndexedGraph,
    files: Mapping[str, PreciseFile],
    progress: Progress = silent,
) -> GraphUpdate:
    """Return the update that merges precise calls into a graph. A file not in `files` goes back to its fast edges."""
    blobs, merged = commit_files(source, current.commit).layout.blobs, current.precise_digests()
    wanted = {path: calls.digest() for path, calls in files.items() if path in blobs}
    paths = sorted({path for path, _ in wanted.items() ^ merged.items()})

    def merge() -> GraphUpdate:
        parsed = _extract(pool, source, current.commit, current.commit, [], progress) if paths else 0
        return GraphUpdate(_link(pool, source, current.commit, paths, files, progress), parsed=parsed)

    return _with_cache_repair(source, merge)


def _with_cache_repair(source: IndexSource, work: Callable[[], T]) -> T:
    """Run `work`, and once more from an empty cache if the cache proves damaged."""
    try:
        return work()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        delete_database(source.cache)
        return work()


def _build(
    pool: Pool,
    source: IndexSource,
    commit: str,
    previous: IndexedGraph | None,
    progress: Progress,
    draft: DraftWriter | None,
) -> GraphUpdate:
    before = commit_files(source, previous.commit) if previous else None
    after = commit_files(source, commit)
    blobs = after.layout.blobs
    if previous is None or before is None:
        parsed = _extract(pool, source, commit, commit, [], progress)
        stale, removed = set(after.entries), []
    else:
        changes = changed_entries(source.objects, previous.commit, commit)
        removed = [printable(path) for path, entry in sorted(changes.items()) if entry is None]
        if SETTINGS_FILE in changes:
            parsed, stale = _extract(pool, source, commit, commit, [], progress), set(after.entries)
        else:
            blob_changes = [(path, before.layout.blobs.get(path), blobs.get(path)) for path in sorted(changes)]
            blob_changes = [(path, old, new) for path, old, new in blob_changes if old != new]
            files = [(path, blob) for path, *pair in blob_changes for blob in pair if blob]
            parsed = _extract(pool, source, commit, previous.commit, files, progress)
            stale = {*changes, *_readers(pool, source, previous, before, after, blob_changes)}
    paths = sorted(path for path in stale.difference(draft.paths if draft else ()) if path in blobs)
    if draft and len(paths) > MANY_FILES:
        _link_into(draft, pool, source, commit, paths, progress)
        paths = []
    graphs = _link(pool, source, commit, paths, {}, progress)
    for path in sorted(stale & after.refused.keys()):
        blob, role, reason = after.entries[path].blob, after.selection.role(path, False), after.refused[path]
        graphs.append(FileGraph(printable(path), blob, role=role, skipped=reason, problem=SKIPPED_BECAUSE[reason]))
    return GraphUpdate(graphs, removed, parsed)


def _readers(
    pool: Pool,
    source: IndexSource,
    previous: IndexedGraph,
    before: CommitFiles,
    after: CommitFiles,
    blob_changes: list[tasks.BlobChange],
) -> set[str]:
    """Return the paths whose linking read a dependency key that changed."""
    keys = hash_keys(changed_layout_keys(before.layout, after.layout, (path for path, _, _ in blob_changes)))
    batches = deque(even_batches(blob_changes, pool, _FILES_PER_LINK))
    for _, future in as_finished(pool, batches, lambda batch: pool.submit(tasks.find_changed_keys, source, batch)):
        keys |= _result(future)
    return previous.readers(keys) if keys else set()


def _extract(
    pool: Pool, source: IndexSource, commit: str, near: str, differing: list[tuple[str, str]], progress: Progress
) -> int:
    """Parse the uncached blobs of `commit`, and return how many there were.

    `differing` holds the paths and blobs in which the commit `near` differs. If `near` is cached, they suffice.
    """

    def tree(revision: str) -> str:
        return ascii((revision, source.include, source.exclude))

    with closing(FactsCache.prepare(source.cache, indexer_version())) as cache:
        rest = () if cache.is_complete(tree(near)) else commit_files(source, commit).layout.blobs.items()
        files = {FactsKey.of(path, blob): (path, blob) for path, blob in (*rest, *differing)}
        missing = [files[key] for key in cache.missing(files)]
        _parse(pool, source, cache, missing, progress)
        cache.index_names()
        cache.mark_complete(tree(commit))
    return len(missing)


def _parse(
    pool: Pool, source: IndexSource, cache: FactsCache, files: list[tuple[str, str]], progress: Progress
) -> None:
    """Parse files into the cache. A batch that kills its process is split, until the file to blame can be skipped."""
    code, others = code_and_others(files, itemgetter(0))
    waiting = deque(shrinking_batches(code, pool, _FILES_PER_EXTRACTION))
    waiting += shrinking_batches(others, pool, _OTHERS_PER_EXTRACTION)

    def submit(batch: Sequence[tuple[str, str]]) -> Future[None]:
        progress("Parsing", done, len(files))
        return pool.submit(tasks.extract_files, source, batch, seconds=limits.PARSE_SECONDS * (len(batch) + 5))

    done = 0
    for batch, future in as_finished(pool, waiting, submit):
        try:
            future.result()
        except PROCESS_LOST as loss:
            if len(batch) > 1:
                waiting += ([file] for file in batch)
                continue
            reason = SkipReason.TIMED_OUT if isinstance(loss, TimeoutError) else SkipReason.CRASHED
            cache.put([(FactsKey.of(*batch[0]), Facts(skipped=reason))])
        done += len(batch)


def _link(
    pool: Pool,
    source: IndexSource,
    commit: str,
    paths: list[str],
    precise: Mapping[str, PreciseFile],
    progress: Progress,
) -> list[FileGraph]:
    graphs: dict[str, FileGraph] = {}
    build = uuid4().hex if len(paths) > MANY_FILES else ""

    def submit(batch: LinkBatch) -> Future[bytes]:
        progress("Linking", len(graphs), len(paths))
        calls = {path: precise[path] for path in batch.paths if path in precise}
        return pool.submit(tasks.link_files, source, commit, batch, calls, build)

    for encoded in _link_in_batches(pool, paths, submit):
        graphs.update((graph.path, graph) for graph in _GRAPHS.decode(encoded))
    return [graphs[path] for path in paths]


def _link_into(
    draft: DraftWriter, pool: Pool, source: IndexSource, commit: str, paths: list[str], progress: Progress
) -> None:
    build, done = uuid4().hex, len(draft.paths)
    total = done + len(paths)

    def submit(batch: LinkBatch) -> Future[Any]:
        progress("Linking", done, total)
        return pool.submit(tasks.link_and_write, source, commit, batch, draft.write, build)

    for written in _link_in_batches(pool, paths, submit):
        done += draft.add(written)


def _link_in_batches(pool: Pool, paths: list[str], submit: Callable[[LinkBatch], Future[T]]) -> Iterator[T]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for _, future in as_finished(pool, deque(_link_batches(paths, pool, Path(scratch))), submit):
            yield _result(future)


def _result(future: Future[T]) -> T:
    try:
        return future.result()
    except PROCESS_LOST:
        raise Unavailable("A linking process died, perhaps for want of memory.", "Run the command again.") from None


def _link_batches(paths: list[str], pool: Pool, scratch: Path) -> Iterator[LinkBatch]:
    code, others = code_and_others(paths, str)
    yield from map(LinkBatch, even_batches(others, pool, _FILES_PER_LINK))
    if pool.size < 2 or len(code) < 2 * FEWEST_WORTH_A_PROCESS:
        yield from map(LinkBatch, even_batches(code, pool, _FILES_PER_LINK))
        return
    size = 2 * min(_FILES_PER_LINK, max(-(-len(code) // pool.size), FEWEST_WORTH_A_PROCESS))
    for start in range(0, len(code), size):
        yield from from_both_ends(code[start : start + size], scratch / str(start))
