"""Name resolution for TypeScript and JavaScript: scopes, imports and exports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ....core.code import TYPE_KINDS, SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import Defined, Expression, Imported, Member, Name, Special, TypeParameter
from ...extraction.facts import FILE_SCOPE, WILDCARD, Binding
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_TYPE, AS_VALUE, NameRole
from ...linking.layout import folder_of
from ...linking.memo import memoized
from ...linking.names import BaseModules, BaseNames
from ...linking.project import Project
from ...linking.values import External, Module, Values, union
from .. import all_languages
from ..spec import Language
from . import LANGUAGES
from .barrels import Barrels
from .finder import ModuleFinder, declarations_of
from .frameworks import AutoImports
from .vocabulary import EXPORT, THIS, Form, Marker, Modifier

_ONLY_TYPES = frozenset({SymbolKind.INTERFACE, SymbolKind.TYPE_ALIAS})
_TYPES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS, SymbolKind.NAMESPACE}
_OUR_LANGUAGES = frozenset(name for name, language in all_languages().items() if language.family == "javascript")
_STUBBED_PACKAGES = {
    **dict.fromkeys(("react", "preact/hooks", "preact/compat"), "React"),
    **dict.fromkeys(("vue", "@vue/composition-api", "vue-demi", "pinia"), "Vue"),
}
# With one of these after its path, a module gives its address, its text or a worker's class, and not its exports.
_AS_ASSET = regex(r"[?&](?:worker|sharedworker|url|raw|inline)\b|(?:worker|raw|file|url)-loader\b.*!")


class TypeScriptNames(BaseNames):
    """Scopes in which a name means the same throughout: its declaration gives the type, as for the compiler."""

    most_bindings = 32

    def in_scope(self, file: File, scope: int, name: str, role: NameRole) -> Values | None:
        bindings = self.project.bindings(file, scope, name)
        return self.in_function(file, bindings, 0, role, False) if bindings else None

    def in_function(self, file: File, every: Sequence[Binding], at: int, role: NameRole, nested: bool) -> Values | None:
        bindings = [binding for binding in every[: self.most_bindings] if self.suits(file, binding, role)]
        return self.values_of(file, _declaring(bindings)) if bindings else None

    def in_class(self, cls: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        return self.declared_in(cls, name, role)

    def in_namespace(self, namespace: Entity, name: str, role: NameRole) -> Values | None:
        """Look `name` up in every block that opens the namespace."""
        parent, key = namespace.parent, binding_key(namespace)
        if parent is not None and parent.kind is SymbolKind.NAMESPACE:
            namesakes = self.in_namespace(parent, key, AS_TYPE)
        else:
            namesakes = self.in_scope(namespace.file, namespace.definition.outer_scope, key, AS_TYPE)
        blocks = [block for block in namesakes or () if type(block) is Entity and block.kind is SymbolKind.NAMESPACE]
        found = [held for block in blocks or [namespace] if (held := self.declared_in(block, name, role)) is not None]
        return union(found) if found else None

    def suits(self, file: File, binding: Binding, role: NameRole) -> bool:
        value = binding.value
        if type(value) is Defined:
            return has_role(file.entities[value.definition], role)
        if type(value) is TypeParameter:
            return role is AS_TYPE
        return role is not AS_TYPE or type(value) is Imported or (type(value) is Special and value.form == Form.ALIAS)

    def assignments(self, variable: Entity) -> list[Binding]:
        bindings = self.project.bindings(variable.file, variable.definition.outer_scope, binding_key(variable))
        return [binding for binding in bindings[: self.most_bindings] if type(binding.value) is not Defined]

    def in_any_role(self, written: Expression, point: Point) -> Values:
        """Return both the value and the type that `written` denotes, as an export or an alias needs."""
        if type(written) is Imported:
            return self.modules.import_of(written, point.file)
        if type(written) is Name or type(written) is Member:
            return _prefer_known(union(self.evaluator.denote(written, point, role) for role in (AS_VALUE, AS_TYPE)))
        return self.evaluator.denote(written, point, AS_VALUE)

    def under_key(self, file: File, scope: int, key: str) -> Values | None:
        """Return the member or export bound under `key`. One that only names another symbol stands for that symbol."""
        bindings = _declaring(self.project.bindings(file, scope, key)[: self.most_bindings])
        return union(self.denoted_by(file, binding) for binding in bindings) if bindings else None

    @memoized
    def denoted_by(self, file: File, binding: Binding) -> Values:
        return self.in_any_role(binding.value, Point(file, binding.written_in))


class TypeScriptModules(BaseModules):
    """ES modules, CommonJS, and the global scope that scripts share."""

    names: TypeScriptNames
    finder: ModuleFinder
    auto_imports: AutoImports
    barrels: Barrels

    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, LANGUAGES[0])  # The library's stub is TypeScript, whichever language reads it.

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        if name == THIS:
            return ()
        if name == "exports":
            return (Module(file.path),)
        known = self.external(name, role)
        if isinstance(known[0], Entity):
            return known
        # An export is looked up both as a value and as a type, and must not lead back to itself.
        is_own = self.project.bindings(file, FILE_SCOPE, name)
        return (not is_own and self.auto_imports.find(name, file)) or self._global(name, file, role) or known

    def imported(self, module: str, name: str, file: File) -> Values:
        paths = self.finder.variants(module, folder_of(file.path))
        if module in ("#imports", "#components") and (found := self.auto_imports.find(name, file)):
            return found
        if not paths or (name and _AS_ASSET.search(module)):
            return self._external(module, name)
        return union(self._imported_from(path, name) for path in paths)

    def _imported_from(self, path: str, name: str) -> Values:
        if not name:
            return (Module(path),)
        if name == Marker.REQUIRED:
            return union((self._module_value(path), (Module(path),)))
        found = self._exported(path, name)
        return self._imported_from(path, Marker.REQUIRED) if not found and name == "default" else found

    def in_module(self, module: Module, name: str, role: NameRole) -> Values | None:
        return self._exported(module.path, name)

    @memoized
    def _exported(self, path: str, name: str) -> Values:
        """Return what a module exports as `name`. `export *` is followed in a loop, as modules export each other."""
        pending, seen, has_external = [path], {path}, False
        for current in pending:
            for file, sources in self._passed_through(current, name):
                if (found := self.names.under_key(file, FILE_SCOPE, EXPORT + name)) is not None:
                    return found
                if name == "default":
                    return ()
                if found := union(self.members.find(value, name, AS_VALUE) for value in self._module_value(file.path)):
                    return _prefer_known(found)
                for further in (*sources, declarations_of(file.path)):
                    has_external |= further is None
                    if further is not None and further not in seen and further != file.path:
                        seen.add(further)
                        pending.append(further)
        return (External(name),) if has_external else ()

    def _passed_through(self, path: str, name: str) -> Iterator[tuple[File, Iterable[str | None]]]:
        """Yield the modules to ask for what `path` exports as `name`, each with the paths to go on to from there.

        A module outside the repository has the path None.
        """
        if (file := self._source_file(path)) is None:
            return
        wildcards = self.project.bindings(file, FILE_SCOPE, WILDCARD)
        is_wide = (
            wildcards and not self.project.bindings(file, FILE_SCOPE, EXPORT + name) and self.barrels.is_wide(file)
        )
        asked = self.barrels.candidates(file, name) if is_wide else [(file, self.listed_under(file, WILDCARD))]
        for module, specifiers in asked:
            yield module, (self.finder.find(specifier, folder_of(module.path)) for specifier in specifiers)

    @memoized
    def _module_value(self, path: str) -> Values:
        """Return what `module.exports` or `export =` is set to."""
        if (file := self._source_file(path)) is None:
            return ()
        bindings = self.project.bindings(file, FILE_SCOPE, Marker.MODULE_VALUE)[: self.names.most_bindings]
        denoted = (value for binding in bindings for value in self.names.denoted_by(file, binding))
        return union(map(self.evaluator.held, denoted))

    def _source_file(self, path: str) -> File | None:
        file = self.project.file(path)
        return file if file and file.facts.language in _OUR_LANGUAGES else None

    def _external(self, module: str, name: str) -> Values:
        is_whole = name in ("", "default", Marker.REQUIRED)
        if stub := _STUBBED_PACKAGES.get(module):
            written = Name(stub) if is_whole else Member(Name(stub), name)
            return self.names.in_any_role(written, Point(self.library, FILE_SCOPE))
        return (External(module if is_whole else f"{module}.{name}"),)

    def _global(self, name: str, user: File, role: NameRole) -> Values:
        """Look `name` up in the scope that scripts share. A module sees only the types and namespaces of `.d.ts`."""
        is_script = not self._is_module(user)
        paths = (path for path in self.project.paths_defining(name) if is_script or path.endswith(".d.ts"))
        found = [
            entity
            for path in paths
            for entity in self.project.named_at(path, name)
            if entity.file.facts.language in _OUR_LANGUAGES
            and entity.definition.outer_scope == FILE_SCOPE
            and binding_key(entity) == name
            and has_role(entity, role)
            and (is_script or entity.kind in _TYPES)
            and not self._is_module(entity.file)
        ]
        merges = all(entity.kind in (SymbolKind.NAMESPACE, SymbolKind.INTERFACE) for entity in found)
        return tuple(found) if merges or len({entity.file for entity in found}) == 1 else ()

    def _is_module(self, file: File) -> bool:
        return bool(self.project.bindings(file, FILE_SCOPE, Marker.IS_MODULE))


def binding_key(entity: Entity) -> str:
    """Return the key under which a definition is bound in its scope."""
    keys = (trait for trait in entity.definition.traits if trait.startswith(Modifier.BOUND_AS))
    return next(keys, entity.name).removeprefix(Modifier.BOUND_AS)


def has_role(entity: Entity, role: NameRole) -> bool:
    """Tell whether a definition can be used as a type or as a value, as `role` asks."""
    if role is not AS_TYPE:
        return entity.kind not in _ONLY_TYPES
    return entity.kind in _TYPES or (is_constructor_function(entity) and entity.file.facts.language == "javascript")


def is_constructor_function(entity: Entity) -> bool:
    return entity.kind is SymbolKind.FUNCTION and entity.name[:1].isupper()


def _prefer_known(values: Values) -> Values:
    return tuple(value for value in values if not isinstance(value, External)) or values


def _declaring(bindings: Sequence[Binding]) -> Sequence[Binding]:
    """Drop the assignments to a name that has a definition, which stands for them."""
    if len(bindings) < 2 or not any(type(binding.value) is Defined for binding in bindings):
        return bindings
    return [binding for binding in bindings if isinstance(binding.value, Defined | Imported)]
