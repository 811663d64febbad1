"""The first layer of the resolver: names, through scopes, imports and exports."""

from __future__ import annotations

from collections.abc import Sequence

from ....core.code import TYPE_KINDS, SymbolKind
from ...extraction.expressions import Defined, Expression, Imported, Member, Name, Special, TypeParameter
from ...extraction.facts import FILE_SCOPE, NONE, WILDCARD, Binding, ScopeKind
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.project import Project
from ...linking.resolver import Resolver
from ...linking.values import Module, Outside, Role, Value, Values, union
from ..spec import Language
from . import LANGUAGES
from .modules import ModuleFinder, declarations_of
from .values import key_of
from .vocabulary import EXPORT, IS_MODULE, MODULE_VALUE, REQUIRED, THIS, Form

_ONLY_TYPES = frozenset({SymbolKind.INTERFACE, SymbolKind.TYPE_ALIAS})
_TYPES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS, SymbolKind.NAMESPACE}
_OUR_LANGUAGES = frozenset(language.name for language in LANGUAGES)
_OUTLINED_PACKAGES = {"react": "React", "preact/hooks": "React", "preact/compat": "React"}
MOST_BINDINGS = 32


class ScopeResolver(Resolver):
    """A name means the same all through its scope: its declaration gives the type, as it does for the compiler."""

    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, language)
        self.modules = ModuleFinder(project)

    def lookup(self, name: str, place: Place, role: Role) -> Values:
        file, index = place.file, place.scope
        while index != NONE:
            scope = file.scopes[index]
            if scope.kind is ScopeKind.NAMESPACE and (namespace := file.owner(index)):
                found = self.in_namespace(namespace, name, role)
            else:
                found = self.in_scope(file, index, name, role)
            if found is not None:
                return found
            index = scope.parent
        return self.undeclared(name, file, role) if file.path else (Outside(name),)

    def in_scope(self, file: File, scope: int, name: str, role: Role) -> Values | None:
        bindings = self.project.bindings(file, scope, name)
        if not bindings or not (bindings := [one for one in bindings[:MOST_BINDINGS] if self.fits(file, one, role)]):
            return None
        return self.bound(file, _declaring(bindings))

    def fits(self, file: File, binding: Binding, role: Role) -> bool:
        value = binding.value
        if type(value) is Defined:
            return _plays(file.entities[value.definition], role)
        if type(value) is TypeParameter:
            return role is Role.TYPE
        return role is not Role.TYPE or type(value) is Imported or _is_alias(value)

    def denote(self, expression: Expression, place: Place, role: Role) -> Values:
        """An import brings both the type and the value of a name."""
        found = super().denote(expression, place, role)
        if len(found) < 2:
            return found
        return tuple(one for one in found if not isinstance(one, Entity) or _plays(one, role))

    def named(self, written: Expression, place: Place) -> Values:
        """In every role, as when a name is exported."""
        if type(written) is Imported:
            return self.import_of(written, place.file)
        if type(written) is Name or type(written) is Member:
            found = union(self.denote(written, place, role) for role in (Role.VALUE, Role.TYPE))
            return tuple(one for one in found if not isinstance(one, Outside)) or found
        return self.denote(written, place, Role.VALUE)

    def kept_under(self, file: File, scope: int, key: str) -> Values | None:
        """A member or an export. One that only names something else stands for that symbol."""
        bindings = _declaring(self.project.bindings(file, scope, key)[:MOST_BINDINGS])
        return union(self._kept(file, binding) for binding in bindings) if bindings else None

    def in_namespace(self, namespace: Entity, name: str, role: Role) -> Values | None:
        """A namespace may be opened several times."""
        parent, file = namespace.parent, namespace.file
        if parent is not None and parent.kind is SymbolKind.NAMESPACE:
            pieces = self.in_namespace(parent, key_of(namespace), Role.TYPE)
        else:
            pieces = self.in_scope(file, namespace.definition.outer_scope, key_of(namespace), Role.TYPE)
        pieces = [one for one in pieces or () if isinstance(one, Entity) and one.kind is SymbolKind.NAMESPACE]
        found = [held for one in pieces or [namespace] if (held := self.declared_in(one, name, role)) is not None]
        return union(found) if found else None

    def unbound(self, name: str, file: File, role: Role) -> Values:
        if name == THIS:
            return ()
        if name == "exports":
            return (Module(file.path),)
        known = self.outside(name, role)
        return known if isinstance(known[0], Entity) else self._global(name, file, role) or known

    def imported(self, module: str, name: str, file: File) -> Values:
        path = self.modules.find(module, file.path.rpartition("/")[0])
        if path is None:
            return self._foreign(module, name)
        if not name:
            return (Module(path),)
        if name == REQUIRED:
            return union((self._module_value(path), (Module(path),)))
        found = self.exported(path, name)
        return self.imported(module, REQUIRED, file) if not found and name == "default" else found

    def in_module(self, module: Module, name: str, role: Role) -> Values | None:
        return self.exported(module.path, name)

    @remembered
    def exported(self, path: str, name: str) -> Values:
        """Walks `export *` in a loop, so that modules which export each other are no cycle."""
        pending, seen, is_open = [path], {path}, False
        for current in pending:
            file = self._code(current)
            if file is None:
                continue
            found = self.kept_under(file, FILE_SCOPE, EXPORT + name)
            if found is not None:
                return found
            if name == "default":
                break
            if found := union(self.members(one, name, Role.VALUE) for one in self._module_value(current)):
                return tuple(one for one in found if not isinstance(one, Outside)) or found
            for further in (*self._wildcards(file), declarations_of(current) or current):
                is_open |= further is None
                if further is not None and further not in seen:
                    seen.add(further)
                    pending.append(further)
        return (Outside(name),) if is_open else ()

    @remembered
    def _wildcards(self, file: File) -> tuple[str | None, ...]:
        written = (binding.value for binding in self.project.bindings(file, FILE_SCOPE, WILDCARD))
        folder = file.path.rpartition("/")[0]
        return tuple(self.modules.find(one.module, folder) for one in written if isinstance(one, Imported))

    @remembered
    def _kept(self, file: File, binding: Binding) -> Values:
        return self.named(binding.value, Place(file, binding.written_in))

    @remembered
    def _module_value(self, path: str) -> Values:
        """What `module.exports` or `export =` is set to."""
        file = self._code(path)
        bindings = self.project.bindings(file, FILE_SCOPE, MODULE_VALUE)[:MOST_BINDINGS] if file else ()
        return union(self.held(one) for binding in bindings if file for one in self._kept(file, binding))

    def _code(self, path: str) -> File | None:
        file = self.project.file(path)
        return file if file and file.facts.language in _OUR_LANGUAGES else None

    def _foreign(self, module: str, name: str) -> Values:
        whole = name in ("", "default", REQUIRED)
        if outlined := _OUTLINED_PACKAGES.get(module):
            return self.named(
                Name(outlined) if whole else Member(Name(outlined), name), Place(self.library, FILE_SCOPE)
            )
        return (Outside(module if whole else f"{module}.{name}"),)

    def _global(self, name: str, user: File, role: Role) -> Values:
        """Scripts share one scope. A module sees only the types that they declare, and their namespaces."""
        is_script = not self._is_module(user)
        found = [
            one
            for one in self.project.named(name)
            if one.file.facts.language in _OUR_LANGUAGES
            and one.definition.outer_scope == FILE_SCOPE
            and key_of(one) == name
            and _plays(one, role)
            and (is_script or (one.kind in _TYPES and one.file.path.endswith(".d.ts")))
            and not self._is_module(one.file)
        ]
        merges = all(one.kind in (SymbolKind.NAMESPACE, SymbolKind.INTERFACE) for one in found)
        return tuple(found) if merges or len({one.file for one in found}) == 1 else ()

    def _is_module(self, file: File) -> bool:
        return bool(self.project.bindings(file, FILE_SCOPE, IS_MODULE))


def _declaring(bindings: Sequence[Binding]) -> Sequence[Binding]:
    """A definition stands for whatever else is assigned to its name."""
    if len(bindings) < 2 or not any(type(one.value) is Defined for one in bindings):
        return bindings
    return [one for one in bindings if isinstance(one.value, Defined | Imported)]


def _is_alias(value: Expression) -> bool:
    return type(value) is Special and value.form == Form.ALIAS


def _plays(entity: Entity, role: Role) -> bool:
    if role is not Role.TYPE:
        return entity.kind not in _ONLY_TYPES
    return entity.kind in _TYPES or (is_constructor_function(entity) and entity.file.facts.language == "javascript")


def is_constructor_function(value: Value) -> bool:
    return isinstance(value, Entity) and value.kind is SymbolKind.FUNCTION and value.name[:1].isupper()
