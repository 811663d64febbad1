"""The steps from a commit to its graph: extract the blobs not seen before, then link the files that may differ."""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from msgspec import msgpack

from ..core import limits
from ..core.code import MAY_BE_SEARCHED, Doubt, FileGraph, GraphUpdate, SkipReason
from ..core.errors import Unavailable
from ..core.progress import Progress, silent
from . import tasks
from .cache import FactsCache, FactsKey, delete_database, is_damage
from .extraction.facts import Facts
from .languages import language_of
from .linking.keys import hash_keys
from .linking.layout import changed_layout_keys
from .pool import FEWEST_WORTH_A_PROCESS, PROCESS_LOST, Pool, as_finished, even_batches, shrinking_batches
from .precise.records import PreciseFile
from .selection import SETTINGS_FILE, SKIPPED_BECAUSE, Selection, printable
from .source import CommitFiles, IndexSource, changed_entries, commit_files
from .tasks import LinkBatch
from .version import indexer_version

T = TypeVar("T")

MANY_FILES = 500
"""Above this many files, linking writes to a draft if there is one, and leaves the pool's processes large."""

_FILES_PER_EXTRACTION = 100
_OTHERS_PER_EXTRACTION = 500
# Files linked together share what was worked out, so few large batches are cheaper than many small ones.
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
    return _with_cache_repair(source, lambda: _Build(pool, source, commit, progress).update(previous, draft))


def cache_facts(pool: Pool, source: IndexSource, commit: str) -> None:
    """Parse the blobs of a commit whose facts the cache lacks."""
    _with_cache_repair(source, _Build(pool, source, commit, silent).extract)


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
    build = _Build(pool, source, current.commit, progress)

    def merge() -> GraphUpdate:
        parsed = build.extract() if paths else 0
        return GraphUpdate(build.link(paths, files), parsed=parsed)

    return _with_cache_repair(source, merge)


def refused_graphs(source: IndexSource, files: CommitFiles, paths: Iterable[str]) -> Iterator[FileGraph]:
    """Yield the graphs of files that are not indexed, which say only why."""
    of_server = Selection.read("", source.include, source.exclude)
    for path in paths:
        entry, role, reason = files.entries[path], files.selection.role(path, False), files.refused[path]
        graph = FileGraph(printable(path), entry.blob, role=role, skipped=reason, problem=SKIPPED_BECAUSE[reason])
        if language_of(path) and not of_server.refusal(path, entry):
            graph.unexplained = {Doubt.TEXT: {MAY_BE_SEARCHED: []}}
        yield graph


def _with_cache_repair(source: IndexSource, work: Callable[[], T]) -> T:
    """Run `work`, and once more from an empty cache if the cache proves damaged."""
    try:
        return work()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        delete_database(source.cache)
        return work()


@dataclass(frozen=True)
class _Build:
    """The steps of indexing one commit."""

    pool: Pool
    source: IndexSource
    commit: str
    progress: Progress

    def update(self, previous: IndexedGraph | None, draft: DraftWriter | None) -> GraphUpdate:
        before = commit_files(self.source, previous.commit) if previous else None
        after = commit_files(self.source, self.commit)
        blobs = after.layout.blobs
        changes = changed_entries(self.source.objects, previous.commit, self.commit) if previous else {}
        if previous is None or before is None or SETTINGS_FILE in changes:
            parsed, stale = self.extract(), set(after.entries)
        else:
            edits = [(path, before.layout.blobs.get(path), blobs.get(path)) for path in sorted(changes)]
            edits = [(path, old, new) for path, old, new in edits if old != new]
            parsed = self.extract(previous.commit, [(path, blob) for path, *pair in edits for blob in pair if blob])
            keys = self._changed_keys(before, after, edits)
            stale = {*changes, *(previous.readers(keys) if keys else ())}
            # A submodule that has moved to another owner gives its files another role.
            if folders := tuple({*before.selection.third_parties} ^ {*after.selection.third_parties}):
                stale.update(path for path in after.entries if path.startswith(folders))
        paths = sorted(path for path in stale.difference(draft.paths if draft else ()) if path in blobs)
        if draft and len(paths) > MANY_FILES:
            self._link_into(draft, paths)
            paths = []
        graphs = self.link(paths, {})
        graphs += refused_graphs(self.source, after, sorted(stale & after.refused.keys()))
        removed = [printable(path) for path, entry in sorted(changes.items()) if entry is None]
        return GraphUpdate(graphs, removed, parsed)

    def extract(self, near: str = "", differing: Sequence[tuple[str, str]] = ()) -> int:
        """Parse the uncached blobs of the commit, and return how many there were.

        `differing` holds the paths and blobs in which the commit `near` differs. If `near` is cached, they suffice.
        """
        source = self.source
        commit, near = map(source.objects.expanded, (self.commit, near))
        with closing(FactsCache.prepare(source.cache, indexer_version())) as cache:
            is_near_cached = cache.is_complete(ascii((near or commit, source.include, source.exclude)))
            rest = () if is_near_cached else commit_files(source, commit).layout.blobs.items()
            chosen = self._chosen(path for path, _ in (*rest, *differing))
            files = {FactsKey.of(path, blob, chosen.get(path, "")): (path, blob) for path, blob in (*rest, *differing)}
            missing = [files[key] for key in cache.missing(files)]
            self._parse(cache, missing, chosen)
            if len(missing) > MANY_FILES:  # The children would otherwise idle while the names are indexed.
                for _ in range(self.pool.size):
                    self.pool.submit(tasks.prepare_to_link, source, commit)
            cache.index_names()
            cache.mark_complete(ascii((commit, source.include, source.exclude)))
        return len(missing)

    def link(self, paths: list[str], precise: Mapping[str, PreciseFile]) -> list[FileGraph]:
        graphs: dict[str, FileGraph] = {}
        build = uuid4().hex if len(paths) > MANY_FILES else ""

        def submit(batch: LinkBatch) -> Future[bytes]:
            self.progress("Linking", len(graphs), len(paths))
            calls = {path: precise[path] for path in batch.paths if path in precise}
            return self.pool.submit(tasks.link_files, self.source, self.commit, batch, calls, build)

        for encoded in self._link_in_batches(paths, submit):
            graphs.update((graph.path, graph) for graph in _GRAPHS.decode(encoded))
        return [graphs[path] for path in paths]

    def _chosen(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the language of each path for which the commit's settings choose one."""
        if not (paths := list(paths)):  # A commit whose facts are all cached need not be listed.
            return {}
        selection = commit_files(self.source, self.commit).selection
        return {path: language for path in paths if (language := selection.language(path))}

    def _changed_keys(self, before: CommitFiles, after: CommitFiles, edits: list[tasks.BlobChange]) -> set[int]:
        """Return the hashes of the dependency keys that the edits affect."""
        pool = self.pool
        keys = hash_keys(changed_layout_keys(before.layout, after.layout, (path for path, _, _ in edits)))
        waiting = deque(even_batches(pool, edits, _FILES_PER_LINK))
        find = partial(pool.submit, tasks.find_changed_keys, self.source)
        finished = as_finished(pool, waiting, lambda batch: find(batch, self._chosen(path for path, _, _ in batch)))
        return keys.union(*(_result(future) for _, future in finished))

    def _parse(self, cache: FactsCache, files: list[tuple[str, str]], chosen: Mapping[str, str]) -> None:
        """Parse files into the cache. A batch that kills its process is split, until one file can be blamed."""
        self.source.objects.prefetch(blob for _, blob in files)
        code, others = _code_and_others(files, itemgetter(0))
        waiting = deque(shrinking_batches(self.pool, code, _FILES_PER_EXTRACTION))
        waiting += shrinking_batches(self.pool, others, _OTHERS_PER_EXTRACTION)

        def submit(batch: Sequence[tuple[str, str]]) -> Future[None]:
            self.progress("Parsing", done, len(files))
            seconds = limits.PARSE_SECONDS * (len(batch) + 5)
            own = {path: chosen[path] for path, _ in batch if path in chosen}
            return self.pool.submit(tasks.extract_files, self.source, batch, own, seconds=seconds)

        done = 0
        for batch, future in as_finished(self.pool, waiting, submit):
            try:
                future.result()
            except PROCESS_LOST as loss:
                if len(batch) > 1:
                    waiting += ([file] for file in batch)
                    continue
                reason = SkipReason.TIMED_OUT if isinstance(loss, TimeoutError) else SkipReason.CRASHED
                path, blob = batch[0]
                cache.put([(FactsKey.of(path, blob, chosen.get(path, "")), Facts(skipped=reason))])
            done += len(batch)

    def _link_into(self, draft: DraftWriter, paths: list[str]) -> None:
        build, done = uuid4().hex, len(draft.paths)
        total = done + len(paths)

        def submit(batch: LinkBatch) -> Future[Any]:
            self.progress("Linking", done, total)
            return self.pool.submit(tasks.link_and_write, self.source, self.commit, batch, draft.write, build)

        for written in self._link_in_batches(paths, submit):
            done += draft.add(written)

    def _link_in_batches(self, paths: list[str], submit: Callable[[LinkBatch], Future[T]]) -> Iterator[T]:
        code, others = _code_and_others(paths, str)
        waiting = deque(map(LinkBatch, even_batches(self.pool, others, _FILES_PER_LINK)))
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            if self.pool.size < 2 or len(code) < 2 * FEWEST_WORTH_A_PROCESS:
                waiting += map(LinkBatch, even_batches(self.pool, code, _FILES_PER_LINK))
            else:
                for number, shared in enumerate(even_batches(self.pool, code, _FILES_PER_LINK, processes=2)):
                    (claims := Path(scratch, str(number))).touch()
                    waiting += LinkBatch(shared, claims), LinkBatch(shared, claims, backwards=True)
            yield from (_result(future) for _, future in as_finished(self.pool, waiting, submit))


def _code_and_others(items: Iterable[T], path_of: Callable[[T], str]) -> tuple[list[T], list[T]]:
    """Separate code from files in no known language, which cost next to nothing and are batched apart."""
    groups: tuple[list[T], list[T]] = [], []
    for item in items:
        groups[language_of(path_of(item)) is None].append(item)
    return groups


def _result(future: Future[T]) -> T:
    try:
        return future.result()
    except PROCESS_LOST:
        raise Unavailable("A linking process died, perhaps for want of memory.", "Run the command again.") from None
