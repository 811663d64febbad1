"""Resolves imports, and names that no scope of a file binds."""

from __future__ import annotations

from functools import cache

from ...extraction.expressions import Imported
from ...extraction.facts import FILE_SCOPE, Facts
from ...extraction.files import read_code
from ...languages.spec import Language
from ..files import File
from ..memo import remembered
from ..project import Project
from ..values import Module, Outside, Role, Values
from .interfaces import Part


class BaseModules(Part):
    """Modules that all lie outside the repository. A language overrides the way in which its own are found."""

    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, language)
        self.library = File("", _library_facts(language))

    def imported(self, module: str, name: str, file: File) -> Values:
        """Return what an import in `file` denotes. Other parts call `import_of`, which memoizes this."""
        return (Outside(f"{module}.{name}" if name else module),)

    def in_module(self, module: Module, name: str, role: Role) -> Values | None:
        file = self.project.file(module.path)
        return file and self.names.in_scope(file, FILE_SCOPE, name, role)

    def unbound(self, name: str, file: File, role: Role) -> Values:
        """Find a name that no scope of the file binds. Other parts call `undeclared`, which memoizes this."""
        return self.outside(name, role)

    def outside(self, dotted: str, role: Role = Role.VALUE) -> Values:
        """Return something from outside the repository. The library stub outlines a few, under their last name."""
        known = self.names.in_scope(self.library, FILE_SCOPE, dotted.rpartition(".")[2], role)
        return known or (Outside(dotted),)

    @remembered
    def import_of(self, written: Imported, file: File) -> Values:
        return self.imported(written.module, written.name, file)

    @remembered
    def undeclared(self, name: str, file: File, role: Role) -> Values:
        return self.unbound(name, file, role)

    def listed_under(self, file: File, marker: str, scope: int = FILE_SCOPE) -> list[str]:
        """Return the module names that the extractor bound to a reserved name, such as `WILDCARD`, in a scope."""
        values = (binding.value for binding in self.project.bindings(file, scope, marker))
        return [value.module for value in values if isinstance(value, Imported)]

    def outside_member(self, owner: str, name: str, role: Role) -> Values:
        return (Outside(f"{owner}.{name}"),) if owner else ()


@cache
def _library_facts(language: Language) -> Facts:
    return read_code(language, language.library_source()).facts
