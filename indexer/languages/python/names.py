"""What a name denotes in Python: scopes, imports and wildcards."""

from __future__ import annotations

from collections.abc import Sequence

from ...extraction.expressions import Expression, Special, Typed
from ...extraction.facts import CLASS_SCOPE, FILE_SCOPE, FUNCTION_SCOPE, WILDCARD, Binding
from ...languages.spec import Language
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.parts.modules import BaseModules
from ...linking.parts.names import BaseNames
from ...linking.project import Project
from ...linking.values import AS_TYPE, AS_VALUE, Module, Outside, Role, Values, is_function, union_of
from .annotations import NONE_VALUE
from .modules import ModuleFinder
from .statements import EXPORTED

_MODELLED_MODULES = frozenset(
    """
    asyncio builtins collections contextlib contextvars copy dataclasses functools itertools queue typing
    typing_extensions weakref
    """.split()
)


class PythonNames(BaseNames):
    """Python's scopes, in which a method does not see the names of its class."""

    def lookup(self, name: str, place: Place, role: Role) -> Values:
        """Takes the shortest way to a name that is bound once, as most are."""
        file, index = place.file, place.scope
        scope = file.scopes[index]
        if scope.local_root != index or scope.kind is not FUNCTION_SCOPE:
            return super().lookup(name, place, role)
        if bindings := self.project.bindings(file, index, name):
            only = bindings[0]
            if len(bindings) == 1 and only.start <= place.at and not only.temporary:
                return self.value_of(file, only)
            return super().lookup(name, place, role)
        if scope.parent != FILE_SCOPE:
            around, method = file.scopes[scope.parent], file.facts.definitions[scope.owner]
            is_in_body = method.scope == index and place.at >= method.body_start
            if not is_in_body or around.kind is not CLASS_SCOPE or around.parent != FILE_SCOPE or name in around.names:
                return super().lookup(name, place, role)
        return self._global(name, file)

    @remembered
    def _global(self, name: str, file: File) -> Values:
        return super().lookup(name, Place(file, FILE_SCOPE), AS_VALUE)

    def in_class(self, cls: Entity, name: str, place: Place, role: Role) -> Values | None:
        """Only the class body and the heads of its methods see its names, and only those bound further up."""
        file, scope, at = place.file, place.scope, place.at
        inner = file.owner(scope)
        if name in cls.definition.type_parameters:
            return self.declared_in(cls, name, role)
        if inner is not cls and not (inner and inner.parent is cls and at < inner.definition.body_start):
            return None
        found = self.declared_in(cls, name, role) or ()
        earlier = (
            one for one in found if not isinstance(one, Entity) or one.file is not file or one.definition.end <= at
        )
        return tuple(one for one in earlier if role is not AS_TYPE or not is_function(one)) or None

    def local_value(self, file: File, holding: Sequence[Binding], every: Sequence[Binding]) -> Values:
        """A variable that is None so far gets its value later in a loop. One that is declared keeps its type."""
        if values := self.values_of(file, holding):
            return values
        if all(binding.value == NONE_VALUE for binding in holding):
            return self.values_of(file, [binding for binding in every[:8] if not binding.temporary])
        return self.values_of(file, [one for one in every[:1] if _is_declared(one.value) and not one.temporary])


class PythonModules(BaseModules):
    """Imports, submodules, wildcard imports and `__all__`."""

    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, language)
        self._modules = ModuleFinder(project)

    def imported(self, module: str, name: str, file: File) -> Values:
        path = self._modules.find(module, file.path.rpartition("/")[0])
        if path is None:
            return self.outside(f"{module}.{name}") if name else (Outside(module),)
        if name and path == file.path:  # A package's `from . import module`.
            return self._submodule(path, name) or ()
        return (self.in_module(Module(path), name, AS_VALUE) or ()) if name else (Module(path),)

    def in_module(self, module: Module, name: str, role: Role) -> Values | None:
        file = self.project.file(module.path)
        found = file and (self.names.in_scope(file, FILE_SCOPE, name, role) or self._from_wildcards(file, name))
        return found or self._submodule(module.path, name)

    def unbound(self, name: str, file: File, role: Role) -> Values:
        return self._from_wildcards(file, name) or self.outside(name)

    def outside(self, dotted: str, role: Role = AS_VALUE) -> Values:
        if "." in dotted and dotted.partition(".")[0] not in _MODELLED_MODULES:
            return (Outside(dotted),)
        return union_of(self.evaluator.held, super().outside(dotted, role))

    def outside_member(self, owner: str, name: str, role: Role) -> Values:
        return self.outside(f"{owner}.{name}") if owner else ()

    @remembered
    def _from_wildcards(self, file: File, name: str) -> Values:
        for binding in reversed(self.project.bindings(file, FILE_SCOPE, WILDCARD)):
            for module in self.evaluator.evaluate(binding.value, Place(file, FILE_SCOPE)):
                source = self.project.file(module.path) if isinstance(module, Module) else None
                if source and self._exports(source, name):
                    found = self.names.in_scope(source, FILE_SCOPE, name, AS_VALUE) or self._from_wildcards(
                        source, name
                    )
                    if found:
                        return found
        return ()

    def _exports(self, file: File, name: str) -> bool:
        if self.project.bindings(file, FILE_SCOPE, EXPORTED + name):
            return True
        return not name.startswith("_") and len(self.project.bindings(file, FILE_SCOPE, EXPORTED)) != 1

    def _submodule(self, module: str, name: str) -> Values | None:
        path = self._modules.submodule(module, name)
        return None if path is None else (Module(path),)


def _is_declared(value: Expression) -> bool:
    return isinstance(value, Typed) or (isinstance(value, Special) and value.form == "declared")
