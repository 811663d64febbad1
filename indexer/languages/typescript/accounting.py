"""What stays in doubt in TypeScript and JavaScript, beyond the rules that all languages share."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ....core.code import Doubt
from ...extraction.expressions import Imported, Name
from ...extraction.facts import FILE_SCOPE, Site
from ...linking.accounting import Accounting
from ...linking.files import File, site_point
from ...linking.layout import folder_of, join
from ...linking.memo import memoized
from ...linking.names import BaseModules
from ..components import component_name
from .bundlers import Bundlers
from .finder import ModuleFinder
from .frameworks import VueInstances
from .vocabulary import EXPORT, Marker, Modifier

_COMPONENT_PATH = re.compile(r"\.(?:vue|svelte|astro)$|/[A-Z]\w*$")
# The components that a framework renders because of where they are.
_ROUTED = re.compile(r"(?:^|/)(?:pages/|layouts/|\+[^/]*$|(?:app|error)\.vue$)")


class TypeScriptAccounting(Accounting):
    """Names in Vue templates, and the components and modules that are loaded by their place or by a pattern."""

    bundlers: Bundlers
    finder: ModuleFinder
    modules: BaseModules
    vue: VueInstances

    def leaves_project(self, file: File, site: Site) -> bool:
        return not self._is_template_name(file, site) and super().leaves_project(file, site)

    def _why_unresolved(self, file: File, site: Site) -> Doubt:
        return Doubt.MEMBER if self._is_template_name(file, site) else super()._why_unresolved(file, site)

    def _foreign_bases(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        yield from super()._foreign_bases(file)
        is_globbed = bool(file.entities) and any(fnmatchcase(file.path, pattern) for pattern in self._globs())
        exports = file.scopes[FILE_SCOPE].names
        for entity in file.entities:
            if entity.has(Modifier.COMPONENT):
                is_loaded = is_globbed or _ROUTED.search(file.path)
            else:
                is_loaded = is_globbed and entity.parent is None and EXPORT + entity.name in exports
            if is_loaded:
                yield entity.definition.line, Doubt.ENTRY_POINT, entity.name
        yield from self._unfound_components(file)

    @memoized
    def _globs(self) -> tuple[str, ...]:
        """Return the patterns of the paths that any file loads without naming each."""
        patterns: list[str] = []
        for file in filter(None, map(self.project.file, self.project.paths_mentioning(Marker.GLOB))):
            folder = folder_of(file.path)
            for written in self.modules.listed_under(file, Marker.GLOB):
                if written.startswith("."):
                    patterns += filter(None, [join(folder, written)])
                elif written.startswith("/"):
                    patterns.append(f"*{written[1:]}")
                else:
                    patterns += (*self.bundlers.aliased(written, folder), *self.bundlers.by_convention(written, folder))
        return tuple(dict.fromkeys(pattern.replace("[", "[[]") for pattern in patterns))

    def _unfound_components(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the name of the component that each import of a file which is not found may mean."""
        for site in file.facts.sites:
            if type(target := site.target) is Imported and not target.name and _COMPONENT_PATH.search(target.module):
                is_found = self.finder.find(target.module, folder_of(file.path))
                yield from () if is_found else [(site.line, Doubt.IMPORT, component_name(target.module))]

    def _is_template_name(self, file: File, site: Site) -> bool:
        return type(site.target) is Name and self.vue.is_template_name(site.target.name, site_point(file, site))
