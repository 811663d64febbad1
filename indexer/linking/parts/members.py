"""Finds the members of values."""

from __future__ import annotations

from collections.abc import Iterable

from ....core.code import SymbolKind
from ..files import Entity
from ..memo import remembered
from ..values import (
    AS_CALLEE,
    OUTSIDE,
    Above,
    Ancestor,
    Bound,
    Foreign,
    Instance,
    Module,
    Outside,
    Role,
    Value,
    Values,
    Variable,
    is_function,
    union,
)
from .interfaces import Part

_HELD_BY_RECEIVER = frozenset({SymbolKind.METHOD, SymbolKind.CONSTRUCTOR, SymbolKind.FIELD})


class BaseMembers(Part):
    """Members that come from the first class in the receiver's lineage that has the name."""

    def own(self, cls: Entity, name: str, role: Role) -> Values | None:
        """Return a class's own members of that name. A language whose classes can be extended looks further."""
        return self.names.declared_in(cls, name, role)

    @remembered
    def find(self, owner: Value, name: str, role: Role) -> Values:
        if isinstance(owner, Instance):
            return self.inherited(self.types.lineage(owner), owner, name, role)
        if type(owner) is Foreign:
            return OUTSIDE
        if type(owner) is Outside:
            return self.modules.outside_member(owner.name, name, role)
        if type(owner) is Module:
            return self.modules.in_module(owner, name, role) or ()
        match owner:
            case Above(instance):
                return self.inherited(self.types.lineage(instance)[1:], instance, name, role) or OUTSIDE
            case Entity(is_type=True):
                return self.inherited(self.types.lineage(Instance(owner)), owner, name, role)
            case Entity(kind=SymbolKind.NAMESPACE):
                return self.names.in_namespace(owner, name, role) or ()
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                return union(self.find(aliased, name, role) for aliased in self.types.declared_type(owner))
            case Variable(_, bound):
                return union(self.find(value, name, role) for value in bound)
        return OUTSIDE

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: Role) -> Values:
        """Return the members of the first class in `lineage` that has any of that name."""
        has_foreign_base = False
        for ancestor in lineage:
            if isinstance(ancestor, Instance):
                if (found := self.own(ancestor.of, name, role)) is not None:
                    return self.bind(found, ancestor, receiver)
                has_foreign_base |= ancestor.of.is_library
            else:
                has_foreign_base = True
        return OUTSIDE if has_foreign_base else ()

    def inherited_overloads(
        self, holders: Iterable[Instance], receiver: Value, name: str, most_compared: int | None = None
    ) -> Values:
        """Return the methods of that name in all `holders`, less those that an earlier holder overrides."""
        methods: list[Bound] = []
        for holder in holders:
            nearer = methods[:most_compared]
            for method in self.bind(self.own(holder.of, name, AS_CALLEE) or (), holder, receiver):
                if not (isinstance(method, Bound) and is_function(method)):
                    continue
                if not any(self.overrides.same_parameters(other, method) for other in nearer):
                    methods.append(method)
        return tuple(methods)

    def bind(self, found: Values, holder: Instance, receiver: Value) -> Values:
        """Bind the methods and fields that were found in `holder` to the receiver that reached them."""
        given = self.types.type_arguments(holder)
        members = [
            Bound(value, receiver, given) if type(value) is Entity and value.kind in _HELD_BY_RECEIVER else value
            for value in found
        ]
        return tuple(members)
