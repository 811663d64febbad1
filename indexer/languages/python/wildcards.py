"""Python's `from module import *`: which module a name comes from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ...extraction.facts import FILE_SCOPE, WILDCARD
from ...linking.files import File, Point
from ...linking.interfaces import AS_VALUE, Part
from ...linking.keys import ANY_CODE_FILE, BASENAME, CONTENT, TOP_LEVEL
from ...linking.layout import join
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.reach import Reach
from ...linking.values import Module, Values
from .manifests import MANIFESTS
from .statements import EXPORTED

# With more modules in reach than this, a table of the whole project is quicker than asking each module.
_FEW_MODULES = 24
_GRAPH_KEYS = ((TOP_LEVEL, WILDCARD), (TOP_LEVEL, EXPORTED), ANY_CODE_FILE, (BASENAME, "pyproject.toml"))


class Wildcards(Part):
    """The search for a name in the modules that a file imports whole. A later import hides an earlier one."""

    def find(self, file: File, name: str) -> Values:
        return self._find(file, name) if self.project.bindings(file, FILE_SCOPE, WILDCARD) else ()

    @memoized
    def _find(self, file: File, name: str) -> Values:
        for source in self._candidates(file, name):
            if found := self.names.in_scope(source, FILE_SCOPE, name, AS_VALUE) or self.find(source, name):
                return found
        return ()

    def _candidates(self, file: File, name: str) -> list[File]:
        if self._reaches_few(file):
            return [source for source in self._sources(file) if self._exports(source, name)]
        self.memo.reads += (TOP_LEVEL, name), (TOP_LEVEL, EXPORTED + name)
        source = self._graph().source_of(file, name)
        return [source] if source else []

    @memoized
    def _reaches_few(self, file: File) -> bool:
        reached = [file]
        for importer in reached:
            reached += [source for source in self._sources(importer) if source not in reached[: _FEW_MODULES + 1]]
            if len(reached) > _FEW_MODULES:
                return False
        return True

    @memoized
    def _sources(self, file: File) -> tuple[File, ...]:
        """Return the modules that `file` imports whole, the last one first."""
        bindings, point = reversed(self.project.bindings(file, FILE_SCOPE, WILDCARD)), Point(file, FILE_SCOPE)
        modules = (value for binding in bindings for value in self.evaluator.evaluate(binding.value, point))
        return tuple(filter(None, (self.project.file(value.path) for value in modules if isinstance(value, Module))))

    def _exports(self, file: File, name: str) -> bool:
        if self.project.bindings(file, FILE_SCOPE, EXPORTED + name):
            return True
        return not name.startswith("_") and not self._lists_exports(file)

    def _lists_exports(self, file: File) -> bool:
        return len(self.project.bindings(file, FILE_SCOPE, EXPORTED)) == 1

    @memoized
    def _graph(self) -> _ImportGraph:
        """Build the graph of all wildcard imports. A few wide keys stand for its reads, or each file would hold all."""
        libraries = self.project.dependencies("python").values()
        manifests = [(CONTENT, join(folder, name) or name) for folder in libraries for name in MANIFESTS]
        with self.project.reading_only((*_GRAPH_KEYS, *manifests)):
            files = filter(None, map(self.project.file, self.project.paths_mentioning(MentionKind.WILDCARD)))
            sources = {file: self._sources(file) for file in files}
            imported = dict.fromkeys(source for found in sources.values() for source in found)
            offers = {source: self._offers(source) for source in imported}
            return _ImportGraph(sources, offers, set(filter(self._lists_exports, imported)))

    def _offers(self, file: File) -> list[str]:
        names = (name.removeprefix(EXPORTED) for name in self.project.names(file, FILE_SCOPE))
        return [name for name in names if self._exports(file, name)]


class _ImportGraph:
    """Which modules each file reaches through wildcard imports, and which of them offer each name."""

    def __init__(
        self, sources: Mapping[File, Sequence[File]], offers: Mapping[File, Sequence[str]], closed: set[File]
    ) -> None:
        """`closed` holds the modules that pass on only what their `__all__` lists."""
        self._reach = Reach(sources, closed)
        self._offering: dict[str, int] = defaultdict(int)
        for file, names in offers.items():
            for name in names:
                self._offering[name] |= self._reach.bits[file]

    def source_of(self, file: File, name: str) -> File | None:
        """Return the first module that offers `name`, in the order in which Python's imports hide each other."""
        reach = self._reach
        candidates = reach.reached[file] & self._offering.get(name, 0) & ~reach.bits.get(file, 0)
        if name.startswith("_"):  # Only a module that lists a private name passes it on.
            return next((source for source in reach.sources[file] if reach.bits[source] & candidates), None)
        if candidates.bit_count() < 2:
            return reach.modules[candidates.bit_length() - 1] if candidates else None
        pending, seen = [*reversed(reach.sources[file])], {file}
        while not reach.bits[source := pending.pop()] & candidates:
            if source not in seen and reach.passed_on[source] & candidates:
                seen.add(source)
                pending += reversed(reach.sources[source])
        return source
