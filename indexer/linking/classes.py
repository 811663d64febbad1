"""The second layer of a resolver: written types, the class hierarchy, and members."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable

from ...core.code import SymbolKind
from ..extraction.expressions import Applied, Either, Expression, FunctionType, Member, Name
from ..extraction.facts import CLASS_SCOPE, NONE
from .files import Entity, Place
from .memo import remembered
from .names import NameResolver
from .values import (
    AS_TYPE,
    Above,
    Bound,
    Foreign,
    Given,
    Instance,
    Module,
    Outside,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    substitute,
    union,
)

Ancestor = Instance | Foreign
OUTSIDE: Values = (Outside(),)

_MOST_ANCESTORS = 100
_HELD_BY_RECEIVER = frozenset({SymbolKind.METHOD, SymbolKind.CONSTRUCTOR, SymbolKind.FIELD})


class ClassResolver(NameResolver):
    implicit_receiver = True
    """Whether a bare name inside a class finds its members, inherited ones included."""

    @abstractmethod
    def denote(self, expression: Expression, place: Place, role: Role) -> Values: ...

    def typed(self, written: Expression | None, place: Place) -> Values:
        """The values that a written type admits."""
        if written is None:
            return ()
        if type(written) is Name or type(written) is Member:
            return union([self.instance_of(found, ()) for found in self.denote(written, place, AS_TYPE)])
        match written:
            case Applied(base, arguments):
                given = tuple(self.typed(argument, place) for argument in arguments)
                return union(self.instance_of(found, given) for found in self.denote(base, place, AS_TYPE))
            case Either(options):
                return union(self.typed(option, place) for option in options)
            case FunctionType(parameters, returns):
                return (Signature(tuple(self.typed(one, place) for one in parameters), self.typed(returns, place)),)
        return self.evaluate(written, place)

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        """A value of the type that a name denotes."""
        if type(named) is Entity and named.is_type:
            return (Instance(named, arguments),)
        if type(named) is Outside:
            return (Foreign(named.name, arguments),)
        match named:
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                given = dict(zip(named.definition.type_parameters, arguments, strict=False))
                return substitute(self.declared_type(named), given)
            case Variable():
                return (named,)
        return ()

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        return union([self.instance_of(found, arguments) for found in self._builtin_type(name)])

    @remembered
    def _builtin_type(self, name: str) -> Values:
        return self.outside(name, AS_TYPE)

    @remembered
    def declared_type(self, entity: Entity) -> Values:
        return self.typed(self.project.definition(entity).type, entity.signature_place)

    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        return self.project.definition(cls).type_parameters

    def given_by(self, instance: Instance) -> Given:
        """Type parameters that the instance leaves open stand for their bounds."""
        names = self.type_parameters(instance.of)
        return tuple(zip(names, (*instance.arguments, *[()] * len(names)), strict=False)) if names else ()

    @remembered
    def own_instance(self, cls: Entity) -> Values:
        """An instance as the class's own code sees it, with its type parameters still open."""
        names, place = self.type_parameters(cls), cls.signature_place
        return (Instance(cls, tuple(self.typed(Name(name), place) or (Variable(name),) for name in names)),)

    def class_around(self, place: Place) -> Entity | None:
        file, index = place.file, place.scope
        while index != NONE and file.scopes[index].kind is not CLASS_SCOPE:
            index = file.scopes[index].parent
        return None if index == NONE else file.owner(index)

    def bases(self, cls: Entity) -> Iterable[Value]:
        """A base that cannot be worked out counts as foreign: it may hold any member."""
        place = cls.signature_place
        for written in self.project.definition(cls).bases:
            yield from self.base_type(written, cls, place) or (Foreign(),)

    def base_type(self, written: Expression, cls: Entity, place: Place) -> Values:
        return self.typed(written, place)

    @remembered
    def ancestors(self, cls: Entity) -> tuple[Ancestor, ...]:
        """In the order that members are looked for: depth first, but a class always before its own bases."""
        found: list[Ancestor] = []
        for base in self.bases(cls):
            if isinstance(base, Instance) and base.of is not cls:
                found += self.lineage(base)
            elif isinstance(base, Foreign):
                found.append(base)
        last = {one.of if isinstance(one, Instance) else one.type: one for one in reversed(found)}
        return tuple(reversed(last.values()))[:_MOST_ANCESTORS]

    def lineage(self, instance: Instance) -> tuple[Ancestor, ...]:
        """The instance, then the same instance seen as each of its ancestors."""
        above = self.ancestors(instance.of)
        if above and self.type_parameters(instance.of):
            given = dict(self.given_by(instance))
            seen = (value for ancestor in above for value in substitute((ancestor,), given))
            above = tuple(value for value in seen if isinstance(value, Ancestor))
        return (instance, *above)

    def own_members(self, cls: Entity, name: str, role: Role) -> Values | None:
        """A language whose classes can be extended from elsewhere looks there too."""
        return self.declared_in(cls, name, role)

    def in_class(self, cls: Entity, name: str, place: Place, role: Role) -> Values | None:
        if not self.implicit_receiver:
            return self.declared_in(cls, name, role) if name in self.type_parameters(cls) else None
        if role is AS_TYPE and (found := self.declared_in(cls, name, role)):
            return found
        if role is AS_TYPE and place.at == cls.definition.start:
            return None  # Its bases are being read, so it has inherited nothing yet.
        found = union(self.members(instance, name, role) for instance in self.own_instance(cls))
        return found if found and found != OUTSIDE else None

    @remembered
    def members(self, owner: Value, name: str, role: Role) -> Values:
        if isinstance(owner, Instance):
            return self.inherited(self.lineage(owner), owner, name, role)
        if type(owner) is Foreign:
            return OUTSIDE
        if type(owner) is Outside:
            return self.outside_member(owner.name, name, role)
        if type(owner) is Module:
            return self.in_module(owner, name, role) or ()
        match owner:
            case Above(instance):
                return self.inherited(self.lineage(instance)[1:], instance, name, role) or OUTSIDE
            case Entity(is_type=True):
                return self.inherited(self.lineage(Instance(owner)), owner, name, role)
            case Entity(kind=SymbolKind.NAMESPACE):
                return self.in_namespace(owner, name, role) or ()
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                return union(self.members(aliased, name, role) for aliased in self.declared_type(owner))
            case Variable(_, bound):
                return union(self.members(value, name, role) for value in bound)
        return OUTSIDE

    def outside_member(self, owner: str, name: str, role: Role) -> Values:
        return (Outside(f"{owner}.{name}"),) if owner else ()

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: Role) -> Values:
        """The members of the first class that has any by that name."""
        has_foreign_base = False
        for ancestor in lineage:
            if isinstance(ancestor, Instance):
                if (found := self.own_members(ancestor.of, name, role)) is not None:
                    return self.through(found, ancestor, receiver)
                has_foreign_base |= ancestor.of.is_library
            else:
                has_foreign_base = True
        return OUTSIDE if has_foreign_base else ()

    def through(self, found: Values, holder: Instance, receiver: Value) -> Values:
        """Ties the methods and fields found in `holder` to the receiver that reached them."""
        given = self.given_by(holder)
        return tuple(
            [
                Bound(one, receiver, given) if type(one) is Entity and one.kind in _HELD_BY_RECEIVER else one
                for one in found
            ]
        )

    def element(self, collection: Value, position: int) -> Values:
        """What iterating over a value gives, or with a `position`, that part of a tuple."""
        return ()

    def seen_as(self, value: Value, cls: Entity) -> Instance | None:
        """The value as an instance of `cls`, if it is one."""
        if isinstance(value, Variable):
            return next(filter(None, (self.seen_as(bound, cls) for bound in value.bound)), None)
        lineage = self.lineage(value) if isinstance(value, Instance) else ()
        return next((one for one in lineage if isinstance(one, Instance) and one.of is cls), None)

    def library_arguments(self, value: Value, name: str) -> tuple[Values, ...]:
        """The type arguments of a value seen as a class of the library stub: what makes it an `Iterable`, say."""
        classes = (one for one in self.outside(name, AS_TYPE) if isinstance(one, Entity))
        seen = next(filter(None, (self.seen_as(value, cls) for cls in classes)), None)
        return seen.arguments if seen else ()
