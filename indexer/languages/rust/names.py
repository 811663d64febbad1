"""Rust's scopes and paths: `use`, globs, re-exports, other crates, and macros."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ....core.code import SymbolKind
from ...extraction.expressions import Defined, Expression, Member, Name, Special
from ...extraction.facts import NONE, WILDCARD, Binding, ScopeKind
from ...languages.spec import Language
from ...linking.files import Entity, File, Place
from ...linking.flow import reaching
from ...linking.layout import shared_folders
from ...linking.memo import remembered
from ...linking.project import Project
from ...linking.resolver import Resolver
from ...linking.values import Instance, Outside, Role, Values, union
from .modules import ModuleTree, Space, module_around
from .vocabulary import EXTERN_PREFIX, Form, Modifier, generic_key

_KEYWORDS = ("crate", "self", "super")
_STANDARD_CRATES = ("std", "core", "alloc")
_ONLY_TYPES = frozenset({SymbolKind.NAMESPACE, SymbolKind.INTERFACE, SymbolKind.ENUM, SymbolKind.TYPE_ALIAS})


class Glob(NamedTuple):
    importer: Space
    imported: Space
    sees_private: bool


class RustNames(Resolver):
    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, language)
        self.tree = ModuleTree(project)

    def lookup(self, name: str, place: Place, role: Role) -> Values:
        file, index, at = place.file, place.scope, place.at
        if role is Role.TYPE and name in _KEYWORDS:
            return self.in_space(Space(file, index), name, role)
        if name.startswith(EXTERN_PREFIX):
            name = name.removeprefix(EXTERN_PREFIX)
            return self._crate(name, file) or self._from_root(name, file, role) or (Outside(name),)
        while (scope := file.scopes[index]).kind > ScopeKind.NAMESPACE:
            if (role is Role.TYPE or name == "Self") and (
                generic := self.project.bindings(file, index, generic_key(name))
            ):
                found = self.bound(file, generic)
                return found if role is Role.TYPE else tuple(one.of for one in found if isinstance(one, Instance))
            if scope.kind is not ScopeKind.CLASS:
                bindings = self.project.bindings(file, index, name)
                if role is not Role.TYPE and (variables := [one for one in reaching(bindings, at) if one.temporary]):
                    return self.bound(file, variables)
                if (bindings or WILDCARD in scope.names) and (found := self.in_space(Space(file, index), name, role)):
                    return found
            index = scope.parent
        return self._in_module(Space(file, index), name, _namespace(role))

    @remembered
    def _in_module(self, module: Space, name: str, role: Role) -> Values:
        """A bare name can also be a crate, a name of the prelude or, in the 2015 edition, an item of the root."""
        if found := self._explicit(module, name, role, True):
            return found
        if role is Role.TYPE and module.file.path and (found := self._crate(name, module.file)):
            return found
        found = self.in_space(module, name, role)
        if not found and role is Role.TYPE and name.islower() and module.file.path:
            found = self._from_root(name, module.file, role)
        return found or self.outside(name, role)

    def in_space(self, space: Space, name: str, role: Role) -> Values:
        if name not in _KEYWORDS or role is not Role.TYPE:
            return self._named_in(space, name, _namespace(role))
        if name == "self":
            return (module_around(space),)
        ancestry = self.tree.ancestry(space)
        return ancestry[-1:] if name == "crate" else ancestry[1:2]

    def outside(self, dotted: str, role: Role = Role.VALUE) -> Values:
        """Whatever crate it is from, a type named like one of the stub is taken to hold its contents the same way."""
        name = dotted.rpartition(".")[2]
        is_standard = name[:1].isupper() or dotted.partition(".")[0] in _STANDARD_CRATES
        return (is_standard and self._explicit(Space(self.library), name, role, True)) or (Outside(dotted),)

    def outside_member(self, owner: str, name: str, role: Role) -> Values:
        return self.outside(f"{owner}.{name}", role)

    @remembered
    def _named_in(self, space: Space, name: str, role: Role) -> Values:
        if found := self._explicit(space, name, role, True):
            return found
        return self._through(self._plain_globs(space), name, role) or self._through(self._late_globs(space), name, role)

    def _through(self, globs: Iterable[Glob], name: str, role: Role) -> Values:
        """The nearest module that has the name. Two globs of one module can both have it, under `#[cfg]`."""
        for _, together in groupby(globs, attrgetter("importer")):
            if found := union(self._explicit(glob.imported, name, role, glob.sees_private) for glob in together):
                return found
        return ()

    def _explicit(self, space: Space, name: str, role: Role, sees_private: bool) -> Values:
        """More than one, if `#[cfg]` chooses between them. An import from outside may be of any kind, so it is last."""
        file, found, foreign = space.file, [], []
        for binding in self.project.bindings(file, space.scope, name):
            value = binding.value
            if isinstance(value, Defined):
                entity = file.entities[value.definition]
                if (sees_private or entity.has(Modifier.PUBLIC)) and _fits(entity, role):
                    is_module = entity.kind is SymbolKind.NAMESPACE
                    found.append(Space(file, entity.definition.scope) if is_module else entity)
            elif isinstance(value, Special) and value.form == Form.USE and (sees_private or value.text):
                for one in self._used(file, binding, name, _namespace(role)):
                    (foreign if isinstance(one, Outside) else found).append(one)
        return tuple(dict.fromkeys(found or foreign))

    @remembered
    def _used(self, file: File, binding: Binding, name: str, role: Role) -> Values:
        path = binding.value.operands[0] if isinstance(binding.value, Special) else binding.value
        steps = _steps(path)
        if steps[:1] == [name] and (crate := self._crate(name, file)):  # `use log::log` must not find itself.
            for step in steps[1:]:
                crate = union(self.members(owner, step, role if step == steps[-1] else Role.TYPE) for owner in crate)
            return crate
        found = self.denote(path, Place(file, binding.written_in), role)
        return found if role is Role.TYPE else tuple(one for one in found if not isinstance(one, Space))

    def _late_globs(self, space: Space) -> Iterator[Glob]:
        """Globs whose own paths come from globs, like `use Token::*`, are left until the others have failed."""
        for binding in self.project.bindings(space.file, space.scope, WILDCARD):
            if not self._is_plain(space, binding):
                for imported in self._glob_targets(space.file, binding):
                    yield Glob(space, imported, False)
                    yield from (glob._replace(sees_private=False) for glob in self._plain_globs(imported))

    @remembered
    def _plain_globs(self, space: Space) -> tuple[Glob, ...]:
        """All that are reached, breadth first. Modules often import each other, so this does not recurse."""
        found = [Glob(space, space, True)]
        seen = {(space, True)}
        for _, importer, sees_private in found:
            for binding in self.project.bindings(importer.file, importer.scope, WILDCARD):
                is_visible = sees_private or (isinstance(binding.value, Special) and binding.value.text)
                if is_visible and self._is_plain(importer, binding):
                    for imported in self._glob_targets(importer.file, binding):
                        glob = imported, sees_private and imported in self.tree.ancestry(importer)
                        if glob not in seen:
                            seen.add(glob)
                            found.append(Glob(importer, *glob))
        return tuple(found[1:])

    def _is_plain(self, space: Space, glob: Binding) -> bool:
        root = "".join(_steps(glob.value.operands[0])[:1]) if isinstance(glob.value, Special) else ""
        is_own = root in _KEYWORDS or self.project.bindings(space.file, space.scope, root)
        return bool(is_own or root.startswith(EXTERN_PREFIX) or self._crate(root, space.file))

    def _glob_targets(self, file: File, glob: Binding) -> Iterator[Space]:
        for value in self._used(file, glob, WILDCARD, Role.TYPE):
            if isinstance(value, Space):
                yield value
            elif isinstance(value, Entity) and value.kind is SymbolKind.ENUM and value.definition.scope != NONE:
                yield Space(value.file, value.definition.scope)

    def _crate(self, name: str, file: File) -> Values:
        if name in _STANDARD_CRATES:
            return (Outside(name),)
        root = self._crates_of(file).get(name)
        if root is None:
            return ()
        library = self.project.file(root) if root else None
        return (Space(library),) if library else (Outside(name),)

    @remembered
    def _crates_of(self, file: File) -> dict[str, str]:
        package = self.tree.cargo.package_of(file.path)
        return {} if package is None else self.tree.cargo.crates(package)

    def _from_root(self, name: str, file: File, role: Role) -> Values:
        return union(self._explicit(root, name, role, True) for root in self.tree.ancestry(Space(file))[-1:])

    def macro(self, path: Expression, name: str, place: Place) -> Values:
        """The last one above the call in its file; else one of its crate; else one that a dependency exports."""
        file, index, at = place.file, place.scope, place.at
        while index != NONE and isinstance(path, Name):
            defined = self.bound(file, self.project.bindings(file, index, f"{name}!"))
            if above := [one for one in defined if isinstance(one, Entity) and one.definition.start < at]:
                return (above[-1],)
            for binding in self.project.bindings(file, index, name):
                if (
                    isinstance(binding.value, Special)
                    and binding.value.form == Form.USE
                    and binding.value.operands[0] != path
                ):
                    path = binding.value.operands[0] if isinstance(binding.value.operands[0], Member) else path
            index = file.scopes[index].parent
        steps = _steps(path) or [name]
        is_foreign = len(steps) > 1 and any(isinstance(one, Outside) for one in self._crate(steps[0], file))
        return (not is_foreign and self._shared_macro(steps[-1], file)) or (Outside(name),)

    @remembered
    def _shared_macro(self, name: str, file: File) -> Values:
        named = (one for one in self.project.named(name) if one.kind is SymbolKind.MACRO)
        macros = [one for one in named if one.file.facts.language == self.language.name]
        if not macros:
            return ()
        roots = {one: self.tree.ancestry(Space(one.file))[-1].file for one in macros}
        own, dependencies = self.tree.ancestry(Space(file))[-1].file, self._crates_of(file).values()
        found = [one for one in macros if roots[one] is own]
        found = found or [one for one in macros if one.has(Modifier.EXPORTED) and roots[one].path in dependencies]
        nearest = max((shared_folders(one.file.path, file.path) for one in found), default=0)
        return tuple(one for one in found if shared_folders(one.file.path, file.path) == nearest)


def _namespace(role: Role) -> Role:
    return Role.TYPE if role is Role.TYPE else Role.VALUE


def _fits(entity: Entity, role: Role) -> bool:
    if role is Role.TYPE:
        return entity.kind in _ONLY_TYPES or entity.kind is SymbolKind.CLASS or entity.has(Modifier.VARIANT)
    return entity.kind not in _ONLY_TYPES


def _steps(path: Expression) -> list[str]:
    steps: list[str] = []
    while isinstance(path, Member) and isinstance(path.owner, Special):
        steps.append(path.name)
        path = path.owner.operands[0]
    return [path.name, *reversed(steps)] if isinstance(path, Name) else []
