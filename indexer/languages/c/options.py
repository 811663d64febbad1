"""The options that a project turns on in one header, and tests with `#if` in another."""

from __future__ import annotations

from ...linking.files import Entity, File
from ...linking.interfaces import Part
from ...linking.layout import folder_of
from ...linking.memo import memoized
from .forms import MACRO, OFF, UNDEFINED, UNLESS, WHEN
from .modules import CModules, rarity
from .platforms import is_source


class Options(Part):
    """Conditions of the form `#ifdef NAME`, where an included or neighbouring header defines the name."""

    modules: CModules

    def rarity(self, entity: Entity) -> int:
        """Rate a definition as `rarity` does, but with the options that are known to be on."""
        for trait in entity.definition.traits:
            if trait.startswith((WHEN, UNLESS)) and self._is_on(trait.partition(" ")[2], entity.file):
                return int(trait.startswith(UNLESS))
        return rarity(entity)

    @memoized
    def _is_on(self, name: str, user: File) -> bool:
        paths = [path for path in self.project.paths_defining(name) if not is_source(path)]
        included = self.modules.steps_to(paths, user) if paths else ()
        headers = (path for path in paths if path in included or folder_of(path) == folder_of(user.path))
        macros = (entity for path in headers for entity in self.project.named_at(path, name) if entity.kind is MACRO)
        return any(not (macro.has(OFF) or macro.has(UNDEFINED) or self.rarity(macro)) for macro in macros)
