"""The first layer of a resolver: from a name to what it denotes, through scopes and imports."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache

from ...core.code import CALLABLE_KINDS, TYPE_KINDS, SymbolKind
from ..extraction.expressions import Defined, Expression, Imported, TypeParameter, Unknown
from ..extraction.facts import CLASS_SCOPE, FILE_SCOPE, FUNCTION_SCOPE, NONE, Binding, Facts
from ..extraction.files import read_code
from ..languages.spec import Language
from .files import Entity, File, Place
from .flow import lasting, reaching
from .memo import remembered
from .project import Project
from .values import AS_CALLEE, AS_TYPE, Module, Outside, Role, Values, union

DECLARING = frozenset({Defined, Imported})
_TYPE_NAMES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS, SymbolKind.NAMESPACE}
# A name with more bindings than this is worked out once, or its uses would cost quadratic time.
_CROWDED = 64


class NameResolver(ABC):
    """Look-ups answer None for a name that is not there, and `()` for one whose meaning is not known."""

    types_apart = True
    """Whether a type can share its name with a variable or a function."""
    methods_apart = False
    """Whether a method can share its name with a variable."""

    def __init__(self, project: Project, language: Language) -> None:
        self.project = project
        self.memo = project.memo
        self.language = language
        self.library = File("", _library_facts(language))

    @abstractmethod
    def evaluate(self, expression: Expression, place: Place) -> Values: ...

    @abstractmethod
    def in_class(self, cls: Entity, name: str, place: Place, role: Role) -> Values | None:
        """What a bare name, written at `place` inside a class, finds among its members."""

    def imported(self, module: str, name: str, file: File) -> Values:
        """What an `Imported` expression in `file` denotes."""
        return (Outside(f"{module}.{name}" if name else module),)

    def in_module(self, module: Module, name: str, role: Role) -> Values | None:
        file = self.project.file(module.path)
        return file and self.in_scope(file, FILE_SCOPE, name, role)

    def in_namespace(self, namespace: Entity, name: str, role: Role) -> Values | None:
        return self.declared_in(namespace, name, role)

    def unbound(self, name: str, file: File, role: Role) -> Values:
        """A name that no scope of the file binds: from a wildcard import, the same package, or the language."""
        return self.outside(name, role)

    def outside(self, dotted: str, role: Role = Role.VALUE) -> Values:
        """Something from outside the repository. The library stub outlines a few, under their last name."""
        known = self.in_scope(self.library, FILE_SCOPE, dotted.rpartition(".")[2], role)
        return known or (Outside(dotted),)

    def lookup(self, name: str, place: Place, role: Role) -> Values:
        file, index, at = place.file, place.scope, place.at
        left_function = False
        while index != NONE:
            scope = file.scopes[index]
            if scope.kind >= FUNCTION_SCOPE:
                bindings = self.project.bindings(file, index, name)
                found = self.in_function(file, bindings, at, role, left_function) if bindings else None
                left_function |= scope.kind is FUNCTION_SCOPE
            elif index != FILE_SCOPE and (owner := file.owner(index)):
                is_class = scope.kind is CLASS_SCOPE
                found = self.in_class(owner, name, place, role) if is_class else self.in_namespace(owner, name, role)
            else:
                found = self.in_scope(file, index, name, role)
            if found is not None:
                return found
            index = scope.parent
        return self.undeclared(name, file, role) if file.path else (Outside(name),)

    def declared_in(self, owner: Entity, name: str, role: Role) -> Values | None:
        """What the body of a class or namespace binds."""
        scope = owner.definition.scope
        return None if scope == NONE else self.in_scope(owner.file, scope, name, role)

    def in_scope(self, file: File, scope: int, name: str, role: Role) -> Values | None:
        """For scopes outside functions, where order does not count. Definitions and imports come before assignments."""
        bindings = self.project.bindings(file, scope, name)
        if not bindings:
            return None
        if len(bindings) == 1:
            return self.bound(file, bindings) if self.fits(file, bindings[0], role) else None
        if len(bindings) > _CROWDED:
            return self._among_many(file, scope, name, role)
        return self._among(file, bindings, role)

    @remembered
    def _among_many(self, file: File, scope: int, name: str, role: Role) -> Values | None:
        return self._among(file, self.project.bindings(file, scope, name), role)

    def _among(self, file: File, every: Sequence[Binding], role: Role) -> Values | None:
        if not (bindings := [one for one in every if self.fits(file, one, role)]):
            return None
        declaring = [one for one in bindings if type(one.value) in DECLARING]
        return self.bound(file, declaring or bindings)

    def fits(self, file: File, binding: Binding, role: Role) -> bool:
        value = binding.value
        if (role is not AS_TYPE and not self.methods_apart) or type(value) is Imported:
            return True
        kind = file.entities[value.definition].kind if type(value) is Defined else None
        if role is AS_TYPE:
            return not self.types_apart or kind in _TYPE_NAMES or isinstance(value, TypeParameter)
        return (kind in CALLABLE_KINDS) == (role is AS_CALLEE)

    def local(self, file: File, holding: Sequence[Binding], every: Sequence[Binding]) -> Values:
        """A local name's value, given the bindings that can hold here and all that it has."""
        return self.bound(file, holding)

    def bound(self, file: File, bindings: Sequence[Binding]) -> Values:
        if len(bindings) == 1:
            return self.value_of(file, bindings[0])
        return union([self.value_of(file, binding) for binding in bindings])

    def value_of(self, file: File, binding: Binding) -> Values:
        value = binding.value
        if type(value) is Defined:
            return (file.entities[value.definition],)
        if type(value) is Imported:
            return self.import_of(value, file)
        return () if type(value) is Unknown else self._assigned(file, binding)

    @remembered
    def import_of(self, written: Imported, file: File) -> Values:
        return self.imported(written.module, written.name, file)

    @remembered
    def _assigned(self, file: File, binding: Binding) -> Values:
        return self.evaluate(binding.value, Place(file, binding.written_in, binding.start - 1))

    @remembered
    def undeclared(self, name: str, file: File, role: Role) -> Values:
        return self.unbound(name, file, role)

    def in_function(self, file: File, every: Sequence[Binding], at: int, role: Role, nested: bool) -> Values | None:
        holding = reaching(every, at) or (lasting(every) if nested else ())
        holding = [binding for binding in holding if self.fits(file, binding, role)]
        return self.local(file, holding, every) if holding else None


@cache
def _library_facts(language: Language) -> Facts:
    return read_code(language, language.library_source()).facts
