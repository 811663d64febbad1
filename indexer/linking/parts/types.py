"""Resolves written types and the class hierarchy."""

from __future__ import annotations

from collections.abc import Iterable

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Either, Expression, FunctionType, Member, Name
from ...extraction.facts import Parameter
from ..files import Entity, Place
from ..memo import remembered
from ..values import (
    AS_TYPE,
    Ancestor,
    Foreign,
    Given,
    Instance,
    Outside,
    Signature,
    Value,
    Values,
    Variable,
    substitute,
    union,
)
from .interfaces import Part

_MOST_ANCESTORS = 100


class BaseTypes(Part):
    """Nominal types with type arguments, aliases and multiple inheritance."""

    def resolve(self, written: Expression | None, place: Place) -> Values:
        """Return the values that a written type admits."""
        if written is None:
            return ()
        if type(written) is Name or type(written) is Member:
            return union([self.instance_of(found, ()) for found in self.evaluator.denote(written, place, AS_TYPE)])
        match written:
            case Applied(base, arguments):
                given = tuple(self.resolve(argument, place) for argument in arguments)
                return union(self.instance_of(found, given) for found in self.evaluator.denote(base, place, AS_TYPE))
            case Either(options):
                return union(self.resolve(option, place) for option in options)
            case FunctionType(parameters, returns):
                taken = tuple(self.resolve(parameter, place) for parameter in parameters)
                return (Signature(taken, self.resolve(returns, place)),)
        return self.evaluator.evaluate(written, place)

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        """Return a value of the type `named`, with these type arguments."""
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
        return self.modules.outside(name, AS_TYPE)

    @remembered
    def declared_type(self, entity: Entity) -> Values:
        return self.resolve(self.project.definition(entity).type, entity.signature_place)

    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        return self.project.definition(cls).type_parameters

    def type_arguments(self, instance: Instance) -> Given:
        """Pair a class's type parameters with an instance's arguments. One that is left open stands for its bound."""
        names = self.type_parameters(instance.of)
        return tuple(zip(names, (*instance.arguments, *[()] * len(names)), strict=False)) if names else ()

    @remembered
    def own_instance(self, cls: Entity) -> Values:
        """Return an instance as the class's own code sees it, with its type parameters still open."""
        names, place = self.type_parameters(cls), cls.signature_place
        return (Instance(cls, tuple(self.resolve(Name(name), place) or (Variable(name),) for name in names)),)

    def bases(self, cls: Entity) -> Iterable[Value]:
        """Yield a class's direct bases. One that cannot be resolved counts as foreign, and may hold any member."""
        place = cls.signature_place
        for written in self.project.definition(cls).bases:
            yield from self.base_type(written, cls, place) or (Foreign(),)

    def base_type(self, written: Expression, cls: Entity, place: Place) -> Values:
        return self.resolve(written, place)

    @remembered
    def ancestors(self, cls: Entity) -> tuple[Ancestor, ...]:
        """Return a class's ancestors in look-up order: depth first, but each class before its own bases."""
        found: list[Ancestor] = []
        for base in self.bases(cls):
            if isinstance(base, Instance) and base.of is not cls:
                found += self.lineage(base)
            elif isinstance(base, Foreign):
                found.append(base)
        last = {base.of if isinstance(base, Instance) else base.type: base for base in reversed(found)}
        return tuple(reversed(last.values()))[:_MOST_ANCESTORS]

    def lineage(self, instance: Instance) -> tuple[Ancestor, ...]:
        """Return the instance, followed by the same instance seen as each of its ancestors."""
        above = self.ancestors(instance.of)
        if above and self.type_parameters(instance.of):
            given = dict(self.type_arguments(instance))
            seen = (value for ancestor in above for value in substitute((ancestor,), given))
            above = tuple(value for value in seen if isinstance(value, Ancestor))
        return (instance, *above)

    def element(self, collection: Value, position: int) -> Values:
        """Return what iterating over a value gives or, with a `position`, that item of a tuple."""
        return ()

    def seen_as(self, value: Value, cls: Entity) -> Instance | None:
        """Return the value as an instance of `cls`, if it is one."""
        if isinstance(value, Variable):
            return next(filter(None, (self.seen_as(bound, cls) for bound in value.bound)), None)
        lineage = self.lineage(value) if isinstance(value, Instance) else ()
        return next((base for base in lineage if isinstance(base, Instance) and base.of is cls), None)

    def library_arguments(self, value: Value, name: str) -> tuple[Values, ...]:
        """Return the type arguments of a value seen as a class of the library stub, such as `Iterable`."""
        classes = (found for found in self.modules.outside(name, AS_TYPE) if isinstance(found, Entity))
        seen = next(filter(None, (self.seen_as(value, cls) for cls in classes)), None)
        return seen.arguments if seen else ()

    def signature_of(self, value: Value) -> Signature | None:
        """Return the signature with which a value can be called, if it can be."""
        return value if isinstance(value, Signature) else None

    @remembered
    def parameter_type(self, function: Entity, parameter: Parameter) -> Values:
        """Return a parameter's declared type. For a variadic one, that is the type of each argument."""
        return self.resolve(parameter.type, function.signature_place)

    def bound_of(self, bound: Expression | None, place: Place) -> Values:
        """Resolve a type parameter's bound without its arguments, since `T extends Comparable<T>` is a cycle."""
        if isinstance(bound, Either):
            return union(self.bound_of(option, place) for option in bound.options)
        return self.resolve(bound.base if isinstance(bound, Applied) else bound, place)
