"""What stays in doubt in TypeScript and JavaScript, beyond the rules that all languages share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from ....core.code import Doubt
from ....core.patterns import regex
from ...extraction.expressions import Imported, Name, Special
from ...extraction.facts import CALLS, FILE_SCOPE, Site, site_name
from ...linking.accounting import Accounting
from ...linking.computed import class_ids, computed_call_doubts
from ...linking.files import Entity, File, site_point
from ...linking.layout import folder_of, join
from ...linking.memo import TooDeep, memoized
from ...linking.names import BaseModules
from ..components import component_name
from .bundlers import Bundlers
from .finder import ModuleFinder
from .frameworks import VueInstances, endings_of
from .vocabulary import EXPORT, Form, Marker, Modifier

_SUBSCRIPTS = (Form.KEYED, Form.INDEXED)
_COMPONENT_PATH = regex(r"\.(?:vue|svelte|astro)$|/(?:[A-Z]\w*|\w+-[\w-]+)$")
_QUOTED_COMPONENT = regex(r"""["'`]([^"'`\s]+\.(?:vue|svelte|astro))["'`]""")
# The components that a framework renders because of where they are, or finds by any string.
_ROUTED = regex(r"(?:^|/)(?:pages/|layouts/|components/(?:global|content)/|\+[^/]*$|(?:app|error|[^/]*\.global)\.vue$)")
# The modules whose exports Next, Remix, SvelteKit, Gatsby or Storybook calls.
_CALLED_MODULE = regex(
    r"(?:^|/)(?:app/(?:.*/)?(?:page|layout|route|root|entry\.\w+)|app/routes/.*|instrumentation|"
    r"\+[^/]*|src/hooks\.(?:client|server)|src/params/\w+|gatsby-\w+|[^/]*\.stories)\.[cm]?[jt]sx?$"
)
# A bundler or a test runner loads these files in the place of the one that an import names.
_STAND_IN = regex(r"\.(?:ios|android|native|web|browser)\.[cm]?[jt]sx?$|(?:^|/)__mocks__/")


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

    def more_doubts(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        yield from ((entity.definition.line, Doubt.ENTRY_POINT, entity.name) for entity in self._loaded_unnamed(file))
        yield from self._unfound_components(file)
        yield from self._configured_components(file)
        yield from self._prefixed_tags(file)
        yield from self._computed_calls(file)

    def _computed_calls(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield each `object[name]()` on a known class. Its edges leave out the methods that subclasses add."""
        for site in file.facts.sites:
            if type(target := site.target) is Special and site.kind is CALLS and target.form in _SUBSCRIPTS:
                with suppress(TooDeep):
                    owners = self.evaluator.evaluate(target.operands[0], site_point(file, site))
                    yield from computed_call_doubts(file, site.line, class_ids(owners))

    def _loaded_unnamed(self, file: File) -> Iterator[Entity]:
        """Yield the definitions that may be loaded although no import names their file."""
        if _STAND_IN.search(file.path):
            yield from (entity for entity in file.entities if not entity.is_local)
            return
        is_globbed = bool(file.entities) and any(fnmatchcase(file.path, pattern) for pattern in self._globs())
        is_called = is_globbed or _CALLED_MODULE.search(file.path)
        exports = file.scopes[FILE_SCOPE].names
        for entity in file.entities:
            if entity.has(Modifier.COMPONENT):
                if is_globbed or _ROUTED.search(file.path):
                    yield entity
            elif is_called and entity.parent is None and EXPORT + entity.name in exports:
                yield entity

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

    def _configured_components(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the name of each component whose path a configuration file holds."""
        text = self.project.text(file.path) if ".config." in file.path else None
        for line, written in enumerate((text or "").split("\n"), 1):
            yield from ((line, Doubt.STRING, component_name(path)) for path in _QUOTED_COMPONENT.findall(written))

    def _prefixed_tags(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the endings of each tag that is not found. Nuxt's layers and options put prefixes before names."""
        layout = self.bundlers.nuxt_layout(folder_of(file.path)) if file.facts.language == "vue" else None
        for index, site in enumerate(file.facts.sites if layout and layout.components else ()):
            name = site_name(site)
            is_tag = name[:1].isupper() and site.kind is CALLS and self._is_template_name(file, site)
            if is_tag and not self.calls.denoted_at(file, index):
                yield from ((site.line, Doubt.UNRESOLVED, ending) for ending in endings_of(name))

    def _is_template_name(self, file: File, site: Site) -> bool:
        return type(site.target) is Name and self.vue.is_template_name(site.target.name, site_point(file, site))
