"""The linker, which links the files of one commit in a child process, within bounds on its memory."""

from __future__ import annotations

import gc
import logging
from collections.abc import Sequence
from operator import attrgetter

from ..core import ids, limits
from ..core.code import Edge, FileGraph
from .cache import FactsCache, FactsKey
from .extraction.facts import Facts
from .languages import all_languages
from .linking.accounting import Limited, unlinked
from .linking.files import File
from .linking.keys import pack_keys
from .linking.precise_edges import with_precise
from .linking.project import Project
from .linking.resolver import Resolver
from .precise.records import PreciseFile
from .selection import SETTINGS_FILE, describe_problem
from .source import IndexSource, commit_files

_MOST_FILES_LOADED = 3_000
_MOST_DEFINITIONS = 500_000
_MOST_MEMOIZED = 300_000
_MOST_FREED_AT_ONCE = 40_000
_EDGE_ORDER = attrgetter("line", "column", "kind", "target", "origin", "certain")


class Linker:
    """The maker of one commit's file graphs. It also serves as the `Contents` that its project reads."""

    def __init__(self, source: IndexSource, commit: str, cache: FactsCache) -> None:
        self._files = commit_files(source, commit)
        self.cache = cache
        self._source = source
        self._texts: dict[str, str] = {}
        self._reset()

    @property
    def is_large(self) -> bool:
        return len(self._project.memo) > _MOST_FREED_AT_ONCE

    def facts(self, path: str, blob: str) -> Facts:
        return self.cache.get(FactsKey.of(path, blob, self._files.selection.language(path)))

    def text(self, blob: str) -> str:
        if blob not in self._texts:
            self._texts[blob] = self._source.text(blob)
        return self._texts[blob]

    def blobs_defining(self, name: str) -> Sequence[str]:
        return self.cache.blobs_defining(name)

    def link(self, path: str, precise: PreciseFile | None) -> FileGraph:
        is_full = (
            self._project.files_loaded > _MOST_FILES_LOADED or self._project.definitions_loaded > _MOST_DEFINITIONS
        )
        if is_full or len(self._project.memo) > _MOST_MEMOIZED:
            self._reset()
            gc.unfreeze()
            gc.collect()
        project = self._project
        project.memo.start_file()
        file = project.file(path) or File(path, Facts())
        facts = file.facts
        role = self._files.selection.role(path, facts.generated)
        graph = FileGraph(path, self._files.entries[path].blob, facts.language, role, facts.skipped)
        graph.problem = (path == SETTINGS_FILE and self._files.settings_problem) or describe_problem(facts)
        graph.unexplained = facts.unexplained
        if facts.skipped:
            return graph
        edges = self._link_code(file, graph, precise) if facts.language else []
        graph.precise = precise.digest() if precise else ""
        graph.symbols = file.symbols()
        graph.edges = sorted(set(edges), key=_EDGE_ORDER)
        # Reads of the file itself or of a library stub need no key: a change to either links the file again anyway.
        own = ids.symbol_id(path, ""), ids.symbol_id("", "")
        keys = project.memo.file_reads()
        graph.reads = pack_keys([key for key in keys if key[0] not in ("", path) and not key[0].startswith(own)])
        return graph

    def _link_code(self, file: File, graph: FileGraph, precise: PreciseFile | None) -> list[Edge]:
        """Return a file's edges, and give its graph the names that they leave unexplained, and any problem."""
        resolver = self._resolver(file.facts.language)
        limited = Limited(set(), [])
        try:
            edges = resolver.edges(file, limited)
            edges = with_precise(self._project, file, edges, precise) if precise else edges
            found = resolver.accounting.unexplained(file, edges, limited.sites, precise.calls if precise else ())
            graph.unexplained = limited.with_definitions(found)
            return edges
        except TimeoutError:
            graph.problem = f"Linking its calls took more than {limits.LINK_SECONDS} seconds."
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
            logging.getLogger(__name__).exception("Linking %s failed", file.path)
            graph.problem = "Its calls could not be linked; the server's log has the cause."
        graph.unexplained = unlinked(file.facts)
        return with_precise(self._project, file, [], precise) if precise else []

    def _resolver(self, name: str) -> Resolver:
        if name not in self._resolvers:
            self._resolvers[name] = Resolver(self._project, all_languages()[name])
        return self._resolvers[name]

    def _reset(self) -> None:
        self._project = self._new_project()
        self._resolvers: dict[str, Resolver] = {}

    def _new_project(self) -> Project:
        return Project(self._files.layout, self)
