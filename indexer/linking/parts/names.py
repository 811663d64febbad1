"""Looks names up through the scopes around a place."""

from __future__ import annotations

from collections.abc import Sequence

from ....core.code import CALLABLE_KINDS, TYPE_KINDS, SymbolKind
from ...extraction.expressions import Defined, Imported, TypeParameter, Unknown
from ...extraction.facts import CLASS_SCOPE, FILE_SCOPE, FUNCTION_SCOPE, NONE, Binding
from ..files import Entity, File, Place
from ..flow import lasting, reaching
from ..memo import remembered
from ..values import AS_CALLEE, AS_TYPE, OUTSIDE, Outside, Role, Values, union
from .interfaces import Part

DECLARING = frozenset({Defined, Imported})
_TYPE_NAMES = TYPE_KINDS | {SymbolKind.TYPE_ALIAS, SymbolKind.NAMESPACE}
# A name with more bindings than this is memoized, or its uses would cost quadratic time.
_MANY_BINDINGS = 64


class BaseNames(Part):
    """Lexical scoping: the innermost scope that binds a name decides what it denotes."""

    most_bindings: int | None = None
    """How many of a name's bindings `bound_to` reads."""

    def in_namespace(self, namespace: Entity, name: str, role: Role) -> Values | None:
        return self.declared_in(namespace, name, role)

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
        return self.modules.undeclared(name, file, role) if file.path else (Outside(name),)

    def declared_in(self, owner: Entity, name: str, role: Role) -> Values | None:
        """Find a name in the body of a class or a namespace."""
        scope = owner.definition.scope
        return None if scope == NONE else self.in_scope(owner.file, scope, name, role)

    def in_scope(self, file: File, scope: int, name: str, role: Role) -> Values | None:
        """Find a name in a scope outside functions. Definitions and imports win over assignments, in any order."""
        bindings = self.project.bindings(file, scope, name)
        if not bindings:
            return None
        if len(bindings) == 1:
            return self.values_of(file, bindings) if self.suits(file, bindings[0], role) else None
        if len(bindings) > _MANY_BINDINGS:
            return self._among_many(file, scope, name, role)
        return self._among(file, bindings, role)

    @remembered
    def _among_many(self, file: File, scope: int, name: str, role: Role) -> Values | None:
        return self._among(file, self.project.bindings(file, scope, name), role)

    def _among(self, file: File, every: Sequence[Binding], role: Role) -> Values | None:
        if not (bindings := [binding for binding in every if self.suits(file, binding, role)]):
            return None
        declaring = [binding for binding in bindings if type(binding.value) in DECLARING]
        return self.values_of(file, declaring or bindings)

    def suits(self, file: File, binding: Binding, role: Role) -> bool:
        """Tell whether a name that is used in this role can mean this binding."""
        value = binding.value
        if (role is not AS_TYPE and not self.language.methods_apart) or type(value) is Imported:
            return True
        kind = file.entities[value.definition].kind if type(value) is Defined else None
        if role is AS_TYPE:
            return not self.language.types_apart or kind in _TYPE_NAMES or isinstance(value, TypeParameter)
        return (kind in CALLABLE_KINDS) == (role is AS_CALLEE)

    def local_value(self, file: File, holding: Sequence[Binding], every: Sequence[Binding]) -> Values:
        """Return a local name's values, given the bindings that can hold here and all its bindings."""
        return self.values_of(file, holding)

    def values_of(self, file: File, bindings: Sequence[Binding]) -> Values:
        if len(bindings) == 1:
            return self.value_of(file, bindings[0])
        return union([self.value_of(file, binding) for binding in bindings])

    def value_of(self, file: File, binding: Binding) -> Values:
        value = binding.value
        if type(value) is Defined:
            return (file.entities[value.definition],)
        if type(value) is Imported:
            return self.modules.import_of(value, file)
        return () if type(value) is Unknown else self._assigned(file, binding)

    @remembered
    def _assigned(self, file: File, binding: Binding) -> Values:
        return self.evaluator.evaluate(binding.value, Place(file, binding.written_in, binding.start - 1))

    def in_function(self, file: File, every: Sequence[Binding], at: int, role: Role, nested: bool) -> Values | None:
        holding = reaching(every, at) or (lasting(every) if nested else ())
        holding = [binding for binding in holding if self.suits(file, binding, role)]
        return self.local_value(file, holding, every) if holding else None

    def class_around(self, place: Place) -> Entity | None:
        file, index = place.file, place.scope
        while index != NONE and file.scopes[index].kind is not CLASS_SCOPE:
            index = file.scopes[index].parent
        return None if index == NONE else file.owner(index)

    def in_class(self, cls: Entity, name: str, place: Place, role: Role) -> Values | None:
        if not self.language.implicit_receiver:
            return self.declared_in(cls, name, role) if name in self.types.type_parameters(cls) else None
        if role is AS_TYPE and (found := self.declared_in(cls, name, role)):
            return found
        if role is AS_TYPE and place.at == cls.definition.start:
            return None  # Its bases are being read, so it has inherited nothing yet.
        found = union(self.members.find(instance, name, role) for instance in self.types.own_instance(cls))
        return found if found and found != OUTSIDE else None

    def bound_to(self, file: File, scope: int, name: str) -> Values:
        return self.values_of(file, self.project.bindings(file, scope, name)[: self.most_bindings])
