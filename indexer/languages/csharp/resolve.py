"""C#'s global usings and extension methods."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from ...extraction.expressions import UNKNOWN, Imported
from ...extraction.facts import FILE_SCOPE, Site
from ...linking.files import Entity, File, Point
from ...linking.interfaces import NameRole
from ...linking.layout import folders_above
from ...linking.memo import memoized
from ...linking.values import Foreign, Value, Values
from ..scoped.extract import EXTENSION
from ..scoped.resolve import SCOPED_PARTS, ScopedCalls, ScopedMembers, ScopedModules, scopes_around
from .extract import GLOBAL_USING


class CSharpModules(ScopedModules):
    nested_namespaces = True

    def wildcards(self, point: Point) -> list[str]:
        shared = self._global_usings(self._project_folder(point.file)) if point.scope == FILE_SCOPE else ()
        return [*super().wildcards(point), *shared]

    @memoized
    def _global_usings(self, folder: str) -> tuple[str, ...]:
        usings = self.defined_in("", GLOBAL_USING)
        paths = (using.definition.value for using in usings if self._project_folder(using.file) == folder)
        return tuple(path.module for path in paths if isinstance(path, Imported))

    @memoized
    def _project_folder(self, file: File) -> str:
        folders = folders_above(file.path)
        return next((up for up in folders if any(path.endswith(".csproj") for path in self.project.paths_in(up))), "")


class CSharpMembers(ScopedMembers):
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        return () if owner == Foreign("dynamic") else super().find(owner, name, role)


class CSharpCalls(ScopedCalls):
    modules: ScopedModules

    def extensions(self, name: str, point: Point) -> Iterable[Entity]:
        methods = {
            owner: extending
            for owner, group in self.modules.by_owner(name).items()
            if (extending := [method for method in group if method.has(EXTENSION)])
        }
        if not methods:
            return ()
        used = (path for index in scopes_around(point) for path in self.modules.wildcards(Point(point.file, index)))
        seen = {"", *self.modules.namespaces_around(point), *used}
        groups = (group for owner, group in methods.items() if {owner, owner.rpartition(".")[0]} & seen)
        return [method for group in groups for method in group]

    def choose_extension(self, functions: Values, file: File, site: Site) -> Values:
        as_static = structs.replace(site, arguments=(UNKNOWN, *site.arguments), keywords=("", *site.keywords))
        return self.overloads.choose(functions, file, as_static)


PARTS = replace(SCOPED_PARTS, modules=CSharpModules, members=CSharpMembers, calls=CSharpCalls)
