"""Linking a repository's files with the trees of its libraries mounted beside them, so that edges cross into those."""

from __future__ import annotations

import sqlite3
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ..core import ids
from ..core.caching import LruCache
from ..core.code import Doubt, Edge, FileGraph, SkipReason, Symbol, Unexplained
from ..core.errors import GitError
from .cache import FactsCache, FactsKey, is_damage
from .extraction.facts import Facts
from .languages import language_of
from .linker import Linker
from .linking.files import File
from .linking.keys import hash_keys
from .linking.layout import Layout, changed_layout_keys
from .linking.project import Project
from .linking.surface import changed_keys
from .pipeline import refused_graphs
from .pool import Pool, as_finished, even_batches
from .selection import SETTINGS_FILE
from .source import CommitFiles, IndexSource, commit_files
from .tasks import room_to_link

T = TypeVar("T")
Rename = Callable[[str], str]

_FILES_PER_LINK = 1_000
_FILES_LISTED = 200_000

# An assembly may have more trees than `commit_files` remembers, and all of its users need a library's.
_listings: LruCache[tuple[IndexSource, str], CommitFiles] = LruCache(
    _FILES_LISTED, lambda files: 1 + len(files.entries)
)


class Tree(Struct, frozen=True, array_like=True):
    """A commit of a repository, and where its files stand while they are linked."""

    repository: str
    commit: str
    """The commit with its submodules in place, which is another one once more of them can be had."""
    prefix: str = ""
    """Empty for the repository that is linked, the folder for a submodule, and else `ids.mount_of(repository)`."""
    families: tuple[str, ...] = ()
    """The language families whose files are taken. Empty for all."""


class Assembly(Struct, frozen=True, array_like=True):
    """All that decides how a repository links with its libraries."""

    trees: tuple[Tree, ...]
    """Its own tree, and then the mounted ones. A tree within another comes after it, and hides what it has there."""
    packages: tuple[tuple[str, str, str], ...]
    """The ecosystem, the name and the folder of each package that the mounted trees provide."""

    @property
    def repository(self) -> str:
        return self.trees[0].repository

    def without_commits(self) -> Assembly:
        return Assembly(tuple(replace(tree, commit="") for tree in self.trees), self.packages)


class TreeChange(Struct, frozen=True):
    """The paths that differ between two commits of a tree, and the hashes of the keys that this changes."""

    paths: frozenset[str]
    keys: frozenset[int]


class DamagedFacts(Exception):
    """The cache of facts of the repository that is named in `args` lacks some, or is corrupt."""


def tree_change(source: IndexSource, before: Tree, after: Tree) -> TreeChange | None:
    """Compare two commits of a tree. Return None if any file may link differently, or the older commit is gone."""
    try:
        old, new = (_files_of(source, tree.commit) for tree in (before, after))
        paths = frozenset(path for path, _ in old.entries.items() ^ new.entries.items())
        if SETTINGS_FILE in paths:
            return None
        prefix = after.prefix
        layouts = [Layout({prefix + path: blob for path, blob in files.layout.blobs.items()}) for files in (old, new)]
        keys = changed_layout_keys(layouts[0], layouts[1], (prefix + path for path in paths))
        with closing(FactsCache(source.cache)) as cache:
            for path in paths:
                blobs, language = (files.layout.blobs.get(path) for files in (old, new)), new.selection.language(path)
                were, are = (cache.get(FactsKey.of(path, blob, language)) if blob else Facts() for blob in blobs)
                keys |= changed_keys(File(prefix + path, were), File(prefix + path, are))
    except (GitError, sqlite3.DatabaseError):
        return None
    return TreeChange(paths, frozenset(hash_keys(keys)))


def link_assembly(
    pool: Pool,
    assembly: Assembly,
    sources: Mapping[str, IndexSource],
    paths: Iterable[str] | None,
    write: Callable[[Iterable[FileGraph]], T],
) -> Iterator[T]:
    """Link some of the repository's files, or all for None, and yield what `write` returns in the child processes.

    Every path and id in the graphs starts with its repository's mount. The facts of all trees must be cached.
    """
    if paths is None:
        paths = pool.submit(_tracked_paths, sources[assembly.repository], assembly.trees[0].commit).result()
    waiting = deque(even_batches(pool, sorted(paths), _FILES_PER_LINK))
    finished = as_finished(pool, waiting, lambda batch: pool.submit(_link, assembly, sources, batch, write))
    return (future.result() for _, future in finished)


def renamed_symbols(symbols: Iterable[Symbol], rename: Rename) -> list[Symbol]:
    return [replace(s, id=rename(s.id), path=rename(s.path), parent=s.parent and rename(s.parent)) for s in symbols]


def renamed_edges(edges: Iterable[Edge], rename: Rename) -> list[Edge]:
    return [
        replace(
            edge, origin=rename(edge.origin), target=rename(edge.target) if ids.path_of(edge.target) else edge.target
        )
        for edge in edges
    ]


def _files_of(source: IndexSource, commit: str) -> CommitFiles:
    return _listings.get((source, commit), lambda key: commit_files(*key))


def _tracked_paths(source: IndexSource, commit: str) -> list[str]:
    return list(_files_of(source, commit).entries)


def _link(
    assembly: Assembly,
    sources: Mapping[str, IndexSource],
    paths: Sequence[str],
    write: Callable[[Iterable[FileGraph]], T],
) -> T:
    with ExitStack() as stack, room_to_link():
        caches = {name: stack.enter_context(closing(FactsCache(source.cache))) for name, source in sources.items()}
        return write(_AssemblyLinker(assembly, sources, caches).graphs(paths))


class _AssemblyLinker(Linker):
    """A linker whose project also holds the mounted trees, with facts from each repository's own cache."""

    def __init__(
        self, assembly: Assembly, sources: Mapping[str, IndexSource], caches: Mapping[str, FactsCache]
    ) -> None:
        self._sources, self._caches = sources, caches
        self._innermost_first = sorted(assembly.trees, key=lambda tree: -len(tree.prefix))
        self._listed = {tree: _files_of(sources[tree.repository], tree.commit) for tree in assembly.trees}
        blobs = {
            tree.prefix + path: blob
            for tree, files in self._listed.items()
            for path, blob in files.layout.blobs.items()
            if self._tree_of(tree.prefix + path) is tree and _is_taken(path, tree.families)
        }
        packages: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for ecosystem, name, folder in assembly.packages:
            packages[ecosystem].setdefault(name, folder)
        self._layout = Layout(blobs, packages)
        super().__init__(sources[assembly.repository], assembly.trees[0].commit, caches[assembly.repository])

    def graphs(self, paths: Iterable[str]) -> Iterator[FileGraph]:
        """Yield the graphs of those of `paths` that are the repository's own, and that may bear on another's code."""
        files, mounted = self._files, [tree.prefix.rstrip("/") for tree in self._innermost_first]
        own = [path for path in paths if not (self._tree_of(path).prefix or path in mounted)]
        for path in own:
            if path in files.layout.blobs and _may_use_code(graph := self.link(path, None)):
                yield self._with_mounts(graph)
        refused = refused_graphs(self._source, files, [path for path in own if path in files.refused])
        yield from map(self._with_mounts, filter(_may_use_code, refused))

    def facts(self, path: str, blob: str) -> Facts:
        tree = self._tree_of(path)
        path = path.removeprefix(tree.prefix)
        key = FactsKey.of(path, blob, self._listed[tree].selection.language(path))
        return self._from_cache(tree.repository, lambda cache: cache.get(key))

    def text(self, blob: str) -> str:
        if blob not in self._texts:
            self._texts[blob] = self._sources[self._tree_of(self._layout.by_blob[blob][0]).repository].text(blob)
        return self._texts[blob]

    def blobs_defining(self, name: str) -> Sequence[str]:
        found = (self._from_cache(owner, lambda cache: cache.blobs_defining(name)) for owner in self._caches)
        return list(set[str]().union(*found))

    def _from_cache(self, repository: str, read: Callable[[FactsCache], T]) -> T:
        try:
            return read(self._caches[repository])
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                raise DamagedFacts(repository) from error
            raise

    def _new_project(self) -> Project:
        return Project(self._layout, self)

    def _tree_of(self, path: str) -> Tree:
        return next(tree for tree in self._innermost_first if path.startswith(tree.prefix))

    def _mounted(self, path: str) -> str:
        """Return a path or an id as it is spelled among repositories."""
        tree = self._tree_of(path)
        return ids.mount_of(tree.repository) + path.removeprefix(tree.prefix)

    def _with_mounts(self, graph: FileGraph) -> FileGraph:
        graph.path = self._mounted(graph.path)
        graph.symbols = renamed_symbols(graph.symbols, self._mounted)
        graph.edges = renamed_edges(graph.edges, self._mounted)
        graph.unexplained = self._with_passed_mounted(graph.unexplained)
        return graph

    def _with_passed_mounted(self, unexplained: Unexplained) -> Unexplained:
        """Rename what is passed on, where that is stored by its path or its id rather than by a name."""
        if not (passed := unexplained.get(Doubt.PASSED)):
            return unexplained
        blobs = self._layout.blobs
        renamed = {self._mounted(key) if ids.path_of(key) in blobs else key: lines for key, lines in passed.items()}
        return unexplained | {Doubt.PASSED: renamed}


def _is_taken(path: str, families: Sequence[str]) -> bool:
    language = language_of(path) if families else None
    return language is None or (language.family or language.name) in families


def _may_use_code(graph: FileGraph) -> bool:
    is_code = graph.language or language_of(graph.path) or graph.skipped is SkipReason.SUBMODULE
    return bool(is_code or graph.unexplained)
