"""From a commit to its graph: extract the blobs not seen before, then link the files that may have changed."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import closing
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, TypeVar

from msgspec import DecodeError, msgpack

from ..core import limits
from ..core.code import FileGraph, GraphUpdate, SkipReason
from ..core.errors import Unavailable
from ..core.progress import Progress, silent
from . import tasks
from .cache import FactsCache, FactsKey, discard
from .extraction.facts import Facts
from .languages import language_of
from .linking.keys import hash_keys
from .linking.layout import changed_layout_keys
from .pool import LOST, Pool
from .precise.calls import PreciseFile
from .problems import SKIPPED_BECAUSE
from .selection import SETTINGS_FILE, printable
from .shares import Share, from_both_ends
from .source import CommitFiles, Source, commit_files
from .version import indexer_version

__all__ = ["Indexed", "Source", "build_graph", "merge_precise"]

T = TypeVar("T")

_FILES_PER_EXTRACTION = 40
_OTHERS_PER_EXTRACTION = 250
# Files linked together share what was worked out, so few large batches are cheaper than many small ones.
_FILES_PER_LINK = 1_000
_FEWEST_WORTH_A_PROCESS = 16
_GRAPHS = msgpack.Decoder(list[FileGraph])


class Indexed(Protocol):
    """The graph of some commit, as far as updating it needs."""

    @property
    def commit(self) -> str: ...

    def readers(self, keys: set[int]) -> set[str]: ...

    def precise_digests(self) -> dict[str, str]: ...


def build_graph(
    pool: Pool, source: Source, commit: str, previous: Indexed | None = None, progress: Progress = silent
) -> GraphUpdate:
    """`previous` may be of any commit that the repository still holds, related or not."""
    try:
        return _build(pool, source, commit, previous, progress)
    except (sqlite3.DatabaseError, DecodeError):
        discard(source.cache)
        return _build(pool, source, commit, previous, progress)


def merge_precise(
    pool: Pool, source: Source, current: Indexed, files: Mapping[str, PreciseFile], progress: Progress = silent
) -> GraphUpdate:
    """A file that is not in `files` goes back to its fast edges."""
    blobs, merged = commit_files(source, current.commit).layout.blobs, current.precise_digests()
    wanted = {path: calls.digest() for path, calls in files.items() if path in blobs}
    paths = sorted({path for path, _ in wanted.items() ^ merged.items()})
    parsed = _extract(pool, source, blobs.items(), progress) if paths else 0
    return GraphUpdate(_link(pool, source, current.commit, paths, files, progress), parsed=parsed)


def _build(pool: Pool, source: Source, commit: str, previous: Indexed | None, progress: Progress) -> GraphUpdate:
    before = commit_files(source, previous.commit) if previous else None
    now = commit_files(source, commit)
    blobs = now.layout.blobs
    if previous is None or before is None:
        parsed = _extract(pool, source, blobs.items(), progress)
        stale, removed = set(now.entries), []
    else:
        old_blobs = before.layout.blobs
        changed = sorted({path for path, _ in old_blobs.items() ^ blobs.items()})
        replaced = [(path, old_blobs[path]) for path in changed if path in old_blobs]
        parsed = _extract(pool, source, [*blobs.items(), *replaced], progress)
        stale = _stale_paths(pool, source, previous, before, now, changed)
        removed = [printable(path) for path in before.entries if path not in now.entries]
    graphs = _link(pool, source, commit, sorted(stale & blobs.keys()), {}, progress)
    for path, reason in now.refused.items():
        if path in stale:
            blob, role = now.entries[path].blob, now.selection.role(path, False)
            graphs.append(FileGraph(printable(path), blob, role=role, skipped=reason, problem=SKIPPED_BECAUSE[reason]))
    return GraphUpdate(graphs, removed, parsed)


def _stale_paths(
    pool: Pool, source: Source, previous: Indexed, before: CommitFiles, now: CommitFiles, changed: list[str]
) -> set[str]:
    if before.entries.get(SETTINGS_FILE) != now.entries.get(SETTINGS_FILE):
        return set(now.entries)
    keys = hash_keys(changed_layout_keys(before.layout, now.layout, changed))
    versions = [(path, before.layout.blobs.get(path), now.layout.blobs.get(path)) for path in changed]
    batches = _batches(versions, pool, _FILES_PER_LINK)
    for future in [pool.submit(tasks.find_changed_keys, source, batch) for batch in batches]:
        keys |= future.result()
    edited = {path for path, _ in now.entries.items() - before.entries.items()}
    return edited | (previous.readers(keys) if keys else set())


def _extract(pool: Pool, source: Source, files: Collection[tuple[str, str]], progress: Progress) -> int:
    """A batch that kills its process is split, until the one file to blame is known and marked as skipped."""
    with closing(FactsCache.prepare(source.cache, indexer_version())) as cache:
        known = cache.keys()
        missing = {key: (path, blob) for path, blob in files if (key := FactsKey.of(path, blob)) not in known}
        code, others = _code_and_others(missing.values(), itemgetter(0))
        waiting = [*_batches(code, pool, _FILES_PER_EXTRACTION), *_batches(others, pool, _OTHERS_PER_EXTRACTION)]
        running = {}
        done = 0
        while waiting or running:
            while waiting:
                batch = waiting.pop(0)
                seconds = limits.PARSE_SECONDS * (len(batch) + 5)
                running[pool.submit(tasks.extract_files, source, batch, seconds=seconds)] = batch
            progress("Parsing", done, len(missing))
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                batch = running.pop(future)
                try:
                    future.result()
                except LOST as loss:
                    if len(batch) > 1:
                        waiting += ([file] for file in batch)
                        continue
                    reason = SkipReason.TIMED_OUT if isinstance(loss, TimeoutError) else SkipReason.CRASHED
                    cache.put([(FactsKey.of(*batch[0]), Facts(skipped=reason))])
                done += len(batch)
    return len(missing)


def _link(
    pool: Pool, source: Source, commit: str, paths: list[str], precise: Mapping[str, PreciseFile], progress: Progress
) -> list[FileGraph]:
    graphs: dict[str, FileGraph] = {}
    with TemporaryDirectory() as scratch:
        futures = [
            pool.submit(tasks.link_files, source, commit, share, {p: precise[p] for p in share.paths if p in precise})
            for share in _shares(paths, pool, Path(scratch))
        ]
        for future in futures:
            progress("Linking", len(graphs), len(paths))
            try:
                graphs.update((graph.path, graph) for graph in _GRAPHS.decode(future.result()))
            except LOST:
                problem = "A linking process died, perhaps for want of memory."
                raise Unavailable(problem, "Run the command again.") from None
    return [graphs[path] for path in paths]


def _shares(paths: list[str], pool: Pool, scratch: Path) -> Iterator[Share]:
    code, others = _code_and_others(paths, str)
    yield from map(Share, _batches(others, pool, _FILES_PER_LINK))
    if pool.size < 2 or len(code) < 2 * _FEWEST_WORTH_A_PROCESS:
        yield from map(Share, _batches(code, pool, _FILES_PER_LINK))
        return
    size = 2 * min(_FILES_PER_LINK, max(-(-len(code) // pool.size), _FEWEST_WORTH_A_PROCESS))
    for start in range(0, len(code), size):
        yield from from_both_ends(code[start : start + size], scratch / str(start))


def _code_and_others(items: Collection[T], path_of: Callable[[T], str]) -> tuple[list[T], list[T]]:
    """They are shared out apart, because files in no known language cost next to nothing."""
    groups: tuple[list[T], list[T]] = [], []
    for item in items:
        groups[language_of(path_of(item)) is None].append(item)
    return groups


def _batches(items: Sequence[T], pool: Pool, largest: int) -> Iterator[Sequence[T]]:
    size = min(largest, max(-(-len(items) // pool.size), _FEWEST_WORTH_A_PROCESS))
    return (items[start : start + size] for start in range(0, len(items), size))
