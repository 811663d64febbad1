"""Go's package scope, imports, and the members that embedding promotes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Imported, Member, Name
from ...extraction.facts import FILE_SCOPE, WILDCARD
from ...languages.spec import Language
from ...linking.classes import OUTSIDE
from ...linking.files import Entity, File
from ...linking.memo import remembered
from ...linking.project import Project
from ...linking.resolver import Resolver
from ...linking.values import Bound, Foreign, Instance, Outside, Own, Role, Value, Values, Variable, substitute, union
from .extract import CONSTRAINT, EMBEDDED, FIELD_PREFIX, PACKAGE, UNNAMED_IMPORTS
from .packages import Modules, systems

_VERSION = re.compile(r"[./]v\d+$")
_MOST_EMBEDDED = 100


class Package(Own, frozen=True):
    folder: str
    name: str


class UnnamedStruct(Own, frozen=True):
    file: File
    scope: int


class GoNames(Resolver):
    types_apart = False
    implicit_receiver = False

    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, language)
        self._modules = Modules(project)

    # Packages

    def imported(self, module: str, name: str, file: File) -> Values:
        return self._import(module, folder_of(file))

    @remembered
    def _import(self, import_path: str, importing_folder: str) -> Values:
        folder = self._modules.folder_of(import_path, f"{importing_folder}/_".lstrip("/"))
        if folder is None:
            return (Outside(_VERSION.sub("", import_path).rpartition("/")[2].removeprefix("go-")),)
        # Generators that are run by hand lie among a package's files, and call themselves `main`.
        names = (self.package_of(file).name for file in self.files_in(folder))
        return (Package(folder, next((name for name in names if name != "main" and not name.endswith("_test")), "")),)

    def files_in(self, folder: str) -> Iterator[File]:
        paths = sorted(path for path in self.project.paths_in(folder) if path.endswith(".go"))
        return filter(None, map(self.project.file, paths))

    def package_of(self, file: File) -> Package:
        return Package(folder_of(file), self._noted(file, PACKAGE))

    def unbound(self, name: str, file: File, role: Role) -> Values:
        if found := self.in_package(self.package_of(file), name):
            return self.built_with(found, file)
        for package in self._imports(file, UNNAMED_IMPORTS):
            if isinstance(package, Package | Outside) and package.name == name:
                return (package,)
        dotted = (one for one in self._imports(file, WILDCARD) if isinstance(one, Package))
        return union(self.in_package(package, name) for package in dotted) or self.outside(name, role)

    @remembered
    def in_package(self, package: Package, qualified: str) -> Values:
        """More than one, if files for different builds define it."""
        named = self.project.named_in(package.folder, qualified.rpartition(".")[2])
        top_level = (one for one in named if one.definition.qualified == qualified and one.parent is None)
        return tuple(one for one in top_level if self.package_of(one.file) == package)

    def built_with(self, twins: Values, file: File) -> Values:
        """Drops the definitions that are never in one build with `file`."""
        if len(twins) < 2:
            return twins
        homes = {one: (one.member if isinstance(one, Bound) else one) for one in twins}
        files = {one: home.file for one, home in homes.items() if isinstance(home, Entity)}
        constraint = self._noted(file, CONSTRAINT)
        own = systems(file.path, constraint)
        constraints = {one: self._noted(other, CONSTRAINT) for one, other in files.items()}
        possible = [one for one, other in files.items() if own & systems(other.path, constraints[one])]
        return tuple([one for one in possible if constraint and constraints[one] == constraint] or possible or twins)

    def outside(self, dotted: str, role: Role = Role.VALUE) -> Values:
        """The library stub spells `slices.Clone` as `slices_Clone`."""
        return self.in_scope(self.library, FILE_SCOPE, dotted.replace(".", "_"), role) or (Outside(dotted),)

    def outside_member(self, owner: str, name: str, role: Role) -> Values:
        return self.outside(f"{owner}.{name}", role) if owner else OUTSIDE

    @remembered
    def _imports(self, file: File, marker: str) -> Values:
        bindings = self.project.bindings(file, FILE_SCOPE, marker)
        return tuple(package for binding in bindings for package in self.bound(file, [binding]))

    def _noted(self, file: File, marker: str) -> str:
        values = (binding.value for binding in self.project.bindings(file, FILE_SCOPE, marker))
        return next((value.module for value in values if isinstance(value, Imported)), "")

    # Members

    @remembered
    def members(self, owner: Value, name: str, role: Role) -> Values:
        match owner:
            case Package():
                return self.in_package(owner, name)
            case Instance() | UnnamedStruct():
                return self._promoted(owner, name)
            case Entity(is_type=True):
                return self._promoted(Instance(owner), name)
        return super().members(owner, name, role)

    def _promoted(self, receiver: Value, name: str) -> Values:
        """The member at the shallowest depth of embedding."""
        for holder, has_methods in self.embedded_in(receiver):
            if isinstance(holder, UnnamedStruct):
                found = self.kept_in(holder.file, holder.scope, FIELD_PREFIX + name)
            elif isinstance(holder, Instance):
                methods = self._methods(holder.of, name) if has_methods else ()
                declared = (
                    () if name in self.type_parameters(holder.of) else self.declared_in(holder.of, name, Role.VALUE)
                )
                found = self.through(declared or methods, holder, receiver) or self._embedded_field(holder, name)
            else:
                found = ()
            if found:
                return found
        return OUTSIDE

    @remembered
    def embedded_in(self, value: Value) -> tuple[tuple[Value, bool], ...]:
        """Breadth first, each with whether its methods count: `type A B` takes B's fields, and not its methods."""
        found = [(value, True)]
        for holder, _ in found:
            inner: list[tuple[Value, bool]] = []
            if isinstance(holder, UnnamedStruct):
                inner += ((one, True) for one in self.kept_in(holder.file, holder.scope, EMBEDDED))
            elif isinstance(holder, Instance):
                given = dict(self.given_by(holder))
                inner += ((one, True) for one in substitute(tuple(self.bases(holder.of)), given))
                inner += ((one, False) for one in substitute(self.declared_type(holder.of), given))
            found += [one for one in inner if one not in found][: _MOST_EMBEDDED - len(found)]
        return tuple(found)

    def _methods(self, cls: Entity, name: str) -> Values:
        if cls.is_library:
            return self.in_scope(cls.file, FILE_SCOPE, f"{cls.name}.{name}", Role.VALUE) or ()
        if cls.is_local or cls.kind is SymbolKind.INTERFACE:
            return ()
        return self.built_with(self.in_package(self.package_of(cls.file), f"{cls.name}.{name}"), cls.file)

    def _embedded_field(self, holder: Instance, name: str) -> Values:
        """An embedded type is also a field, under the type's own name."""
        for written in self.project.definition(holder.of).bases:
            named = written.base if isinstance(written, Applied) else written
            if isinstance(named, Name | Member) and named.name == name:
                return substitute(self.typed(written, holder.of.signature_place), dict(self.given_by(holder)))
        return ()

    def underlying(self, value: Value) -> Values:
        """The slice, map, channel or function that a named type or a type parameter stands for."""
        if isinstance(value, Variable):
            return union(self.underlying(bound) for bound in value.bound)
        if isinstance(value, Outside):
            return (Foreign(),)
        if not isinstance(value, Instance):
            return (value,)
        return tuple(one for one, has_methods in self.embedded_in(value) if not has_methods)[-1:]


def folder_of(file: File) -> str:
    return file.path.rpartition("/")[0]
