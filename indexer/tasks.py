"""The steps of indexing that run in child processes."""

from __future__ import annotations

import gc
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from msgspec import msgpack

from ..core import ids, limits
from ..core.code import Edge, FileGraph, SkipReason
from .cache import FactsCache, FactsKey
from .extraction.facts import Facts
from .extraction.files import read_file
from .languages import all_languages
from .linking.files import File
from .linking.keys import Key, hash_keys, pack_keys
from .linking.precise_edges import with_precise
from .linking.project import Project
from .linking.resolver import Resolver
from .linking.surface import changed_keys
from .precise.calls import PreciseFile
from .problems import describe_problem
from .selection import SETTINGS_FILE
from .shares import Share
from .source import Source, commit_files

Version = tuple[str, str | None, str | None]
"""A path, with its blob before and after a change."""

_FRAMES_PER_INFERENCE = 60
_MOST_FILES_LOADED = 3_000
_MOST_DEFINITIONS = 500_000
_MOST_REMEMBERED = 300_000
_MOST_FREED_AT_ONCE = 40_000


def extract_files(source: Source, files: Sequence[tuple[str, str]]) -> None:
    """Caches the facts of each path and blob."""
    contents = source.objects.blobs(blob for _, blob in files)
    with closing(FactsCache(source.cache)) as cache, _without_collection():
        pairs = zip(files, contents, strict=True)
        cache.put((FactsKey.of(path, blob), _facts(path, content)) for (path, blob), (_, content) in pairs)


def find_changed_keys(source: Source, versions: Sequence[Version]) -> set[int]:
    keys: set[Key] = set()
    with closing(FactsCache(source.cache)) as cache:
        for path, *blobs in versions:
            before, after = (File(path, cache.get(FactsKey.of(path, blob)) if blob else Facts()) for blob in blobs)
            keys |= changed_keys(before, after)
    return hash_keys(keys)


def link_files(source: Source, commit: str, share: Share, precise: Mapping[str, PreciseFile]) -> bytes:
    """Returns the files' graphs encoded, which is several times quicker than pickling them."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_PER_INFERENCE * limits.INFERENCE_DEPTH))
    if gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()
    with closing(FactsCache(source.cache)) as cache, _without_collection():
        linker = _Linker(source, commit, cache)
        graphs = msgpack.encode([linker.link(path, precise.get(path)) for path in share.taken()])
        if linker.is_large:
            # Freeing it all would hold up the answer by a second. That is left to the next task, or to the exit.
            gc.freeze()
        return graphs


class _Linker:
    """Links files of one commit. It is also the `Contents` that their project reads."""

    def __init__(self, source: Source, commit: str, cache: FactsCache) -> None:
        self._files = commit_files(source, commit)
        self._cache = cache
        self._source = source
        self._texts: dict[str, str] = {}
        self._forget()

    @property
    def is_large(self) -> bool:
        return len(self._project.memo) > _MOST_FREED_AT_ONCE

    def facts(self, path: str, blob: str) -> Facts:
        return self._cache.get(FactsKey.of(path, blob))

    def text(self, blob: str) -> str:
        if blob not in self._texts:
            self._texts[blob] = self._source.text(blob)
        return self._texts[blob]

    def blobs_defining(self, name: str) -> Sequence[str]:
        return self._cache.blobs_defining(name)

    def link(self, path: str, precise: PreciseFile | None) -> FileGraph:
        is_full = (
            self._project.files_loaded > _MOST_FILES_LOADED or self._project.definitions_loaded > _MOST_DEFINITIONS
        )
        if is_full or len(self._project.memo) > _MOST_REMEMBERED:
            self._forget()
            gc.collect()
        project = self._project
        project.memo.start_file()
        file = project.file(path) or File(path, Facts())
        facts = file.facts
        role = self._files.selection.role(path, facts.generated)
        graph = FileGraph(path, self._files.entries[path].blob, facts.language, role, facts.skipped)
        graph.problem = (path == SETTINGS_FILE and self._files.settings_problem) or describe_problem(facts)
        if facts.skipped:
            return graph
        try:
            edges = self._resolver(facts.language).edges(file) if facts.language else []
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            logging.getLogger(__name__).exception("Linking %s failed", path)
            edges, graph.problem = [], "Its calls could not be linked; the server's log has the cause."
        if precise is not None:
            edges, graph.precise = with_precise(project, file, edges, precise), precise.digest()
        graph.symbols = file.symbols()
        graph.edges = sorted(set(edges), key=_edge_order)
        # What it read of itself or of a library stub needs no key: those change only along with the file.
        own = ids.symbol_id(path, ""), ids.symbol_id("", "")
        keys = project.memo.file_reads()
        graph.reads = pack_keys([key for key in keys if key[0] not in ("", path) and not key[0].startswith(own)])
        return graph

    def _resolver(self, name: str) -> Resolver:
        if name not in self._resolvers:
            language = all_languages()[name]
            self._resolvers[name] = language.module("resolve").RESOLVER(self._project, language)
        return self._resolvers[name]

    def _forget(self) -> None:
        self._project = Project(self._files.layout, self)
        self._resolvers: dict[str, Resolver] = {}


def _facts(path: str, content: bytes | None) -> Facts:
    try:
        return read_file(path, content, with_tree=False).facts
    except (AttributeError, LookupError, TypeError, ValueError):
        logging.getLogger(__name__).exception("Reading %s failed", path)
        return Facts(skipped=SkipReason.CRASHED)


def _edge_order(edge: Edge) -> tuple[int, int, str, str, str, bool]:
    return edge.line, edge.column, edge.kind, edge.target, edge.origin, edge.certain


@contextmanager
def _without_collection() -> Iterator[None]:
    """A task makes millions of objects that all live to its end. Scanning them for cycles would be wasted."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
