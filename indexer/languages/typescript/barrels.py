"""`export *` on a large scale, where asking each module in reach for each name would take quadratic time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from ...extraction.facts import FILE_SCOPE, WILDCARD
from ...linking.files import File
from ...linking.interfaces import Part
from ...linking.keys import ANY_CODE_FILE, BASENAME, TOP_LEVEL
from ...linking.layout import folder_of, join
from ...linking.memo import memoized
from ...linking.names import BaseModules
from ...linking.reach import Reach
from .finder import ModuleFinder, declarations_of
from .manifests import PACKAGE, inside
from .vocabulary import EXPORT, Marker

# With more modules in reach than this, a table of the whole project is quicker than asking each module.
_FEW_MODULES = 64
_TABLE_KEYS = ((TOP_LEVEL, WILDCARD), (TOP_LEVEL, Marker.MODULE_VALUE), ANY_CODE_FILE, (BASENAME, PACKAGE))


class _Table(Struct):
    """The plain wildcards of a project: those whose target depends only on which files of code there are."""

    reach: Reach[File]
    exporting: dict[str, int]
    irregular: int
    """The modules that may export any name: by `module.exports`, by declarations, or by another wildcard."""
    others: dict[File, list[str]]
    """The specifiers of each file's other wildcards."""


class Barrels(Part):
    finder: ModuleFinder
    modules: BaseModules

    @memoized
    def is_wide(self, file: File) -> bool:
        """Tell whether a module passes on the exports of many others."""
        reached = [file]
        for barrel in reached:
            specifiers = self.modules.listed_under(barrel, WILDCARD)
            if len(reached) + len(specifiers) > _FEW_MODULES:
                return True
            sources = (self._plain_source(barrel, specifier) for specifier in specifiers)
            reached += [source for source in sources if source and source not in reached]
        return False

    def candidates(self, barrel: File, name: str) -> Iterator[tuple[File, list[str]]]:
        """Yield a wide barrel and the modules in its reach that may export `name`, each with its other wildcards."""
        self.memo.reads.append((TOP_LEVEL, EXPORT + name))
        table = self._table()
        reach = table.reach
        exporting = reach.reached[barrel] & table.exporting.get(EXPORT + name, 0)
        found = _nearest_first(reach, barrel, exporting) if exporting.bit_count() > 1 else reach.modules_in(exporting)
        found += reach.modules_in(reach.reached[barrel] & table.irregular)
        return ((module, table.others.get(module, [])) for module in (barrel, *found))

    @memoized
    def _table(self) -> _Table:
        """Build the table. A few wide keys stand for its reads, or each importer would hold them all."""
        with self.project.reading_only(_TABLE_KEYS):
            sources: dict[File, list[File]] = {}
            others: dict[File, list[str]] = defaultdict(list)
            for file in filter(None, map(self.project.file, self.project.paths_mentioning(Marker.IS_BARREL))):
                sources[file] = []
                for specifier in self.modules.listed_under(file, WILDCARD):
                    if source := self._plain_source(file, specifier):
                        sources[file].append(source)
                    else:
                        others[file].append(specifier)
            table = _Table(Reach(sources), defaultdict(int), 0, others)
            for module, bit in table.reach.bits.items():
                names, declarations = module.scopes[FILE_SCOPE].names, declarations_of(module.path)
                for name in names:
                    table.exporting[name] |= bit
                is_declared = declarations != module.path and self.project.has_file(declarations)
                if module in others or Marker.MODULE_VALUE in names or is_declared:
                    table.irregular |= bit
            return table

    def _plain_source(self, barrel: File, specifier: str) -> File | None:
        folder = folder_of(barrel.path)
        target = join(folder, specifier) if specifier.startswith(".") else None
        if target is None or self.project.has_file(inside(target, PACKAGE)):
            return None
        source = self.project.file(self.finder.find(specifier, folder) or "")
        return source if source and source.facts.language else None


def _nearest_first(reach: Reach[File], barrel: File, wanted: int) -> list[File]:
    """Return the modules on the way to those that are `wanted`. A nearer one's export hides a farther one's."""
    found, seen = [barrel], {barrel}
    for module in found:
        further = [source for source in reach.sources.get(module, ()) if reach.passed_on[source] & wanted]
        found += [source for source in further if source not in seen]
        seen.update(further)
    return found
