"""The parts that know types and the class hierarchy: `BaseTypes`, `BaseMembers` and `BaseOverrides`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...core.code import SymbolKind
from ..extraction.expressions import Applied, Either, Expression, FunctionType, Member, Name
from ..extraction.facts import DECLARATION, Parameter
from .caps import capped
from .files import Entity, Point
from .interfaces import AS_CALLEE, AS_TYPE, NameRole, Part
from .memo import memoized
from .values import (
    EXTERNAL,
    Ancestor,
    Bound,
    External,
    Foreign,
    Instance,
    Method,
    Module,
    Signature,
    SuperProxy,
    TypeMap,
    TypeVariable,
    Value,
    Values,
    in_repository,
    is_function,
    substitute,
    type_map_of,
    unbind,
    union,
)

_MOST_ANCESTORS = 100
_HELD_BY_RECEIVER = frozenset({SymbolKind.METHOD, SymbolKind.CONSTRUCTOR, SymbolKind.FIELD})


class BaseTypes(Part):
    """Nominal types with type arguments, aliases and multiple inheritance."""

    def resolve(self, written: Expression | None, point: Point) -> Values:
        """Return the values that a written type admits."""
        if written is None:
            return ()
        if type(written) is Name or type(written) is Member:
            return union([self.instance_of(found, ()) for found in self.evaluator.denote(written, point, AS_TYPE)])
        match written:
            case Applied(base, arguments):
                types = tuple(self.resolve(argument, point) for argument in arguments)
                return union(self.instance_of(found, types) for found in self.evaluator.denote(base, point, AS_TYPE))
            case Either(options):
                return union(self.resolve(option, point) for option in options)
            case FunctionType(parameters, returns):
                taken = tuple(self.resolve(parameter, point) for parameter in parameters)
                return (Signature(taken, self.resolve(returns, point)),)
        return self.evaluator.evaluate(written, point)

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        """Return a value of the type `named`, with these type arguments."""
        if type(named) is Entity and named.is_type:
            return (Instance(named, arguments),)
        if type(named) is External:
            return (Foreign(named.name, arguments),)
        match named:
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                type_map = tuple(zip(named.definition.type_parameters, arguments, strict=False))
                return self._expanded(self.declared_type(named), type_map)
            case TypeVariable():
                return (named,)
        return ()

    @memoized
    def _expanded(self, aliased: Values, type_map: TypeMap) -> Values:
        return substitute(aliased, dict(type_map))

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        return union([self.instance_of(found, arguments) for found in self._builtin_type(name)])

    @memoized
    def _builtin_type(self, name: str) -> Values:
        return self.modules.external(name, AS_TYPE)

    @memoized
    def declared_type(self, entity: Entity) -> Values:
        return self.resolve(self.project.definition(entity).type, entity.signature_point)

    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        return self.project.definition(cls).type_parameters

    def type_arguments(self, instance: Instance) -> TypeMap:
        """Pair a class's type parameters with an instance's arguments. One that is left open stands for its bound."""
        names = self.type_parameters(instance.of)
        return tuple(zip(names, (*instance.arguments, *[()] * len(names)), strict=False)) if names else ()

    @memoized
    def own_instance(self, cls: Entity) -> Values:
        """Return an instance as the class's own code sees it, with its type parameters still open."""
        names, point = self.type_parameters(cls), cls.signature_point
        return (Instance(cls, tuple(self.resolve(Name(name), point) or (TypeVariable(name),) for name in names)),)

    def bases(self, cls: Entity) -> Iterable[Value]:
        """Yield a class's direct bases. One that cannot be resolved counts as foreign, and may hold any member."""
        point = cls.signature_point
        for written in self.project.definition(cls).bases:
            yield from self.base_type(written, cls, point) or (Foreign(),)

    def base_type(self, written: Expression, cls: Entity, point: Point) -> Values:
        return self.resolve(written, point)

    @memoized
    def ancestors(self, cls: Entity) -> tuple[Ancestor, ...]:
        """Return a class's ancestors in look-up order: depth first, but each class before its own bases."""
        found: list[Ancestor] = []
        for base in self.bases(cls):
            if isinstance(base, Instance) and base.of is not cls:
                found += self.lineage(base)
            elif isinstance(base, Foreign):
                found.append(base)
        last = {base.of if isinstance(base, Instance) else base.type: base for base in reversed(found)}
        return capped(tuple(reversed(last.values())), _MOST_ANCESTORS, "ancestors of a type")

    def lineage(self, instance: Instance) -> tuple[Ancestor, ...]:
        """Return the instance, followed by the same instance seen as each of its ancestors."""
        above = self.ancestors(instance.of)
        if above and self.type_parameters(instance.of):
            type_map = dict(self.type_arguments(instance))
            seen = (value for ancestor in above for value in substitute((ancestor,), type_map))
            above = tuple(value for value in seen if isinstance(value, Ancestor))
        return (instance, *above)

    def element(self, collection: Value, position: int) -> Values:
        """Return what iterating over a value gives or, with a `position`, that item of a tuple."""
        return ()

    def seen_as(self, value: Value, cls: Entity) -> Instance | None:
        """Return the value as an instance of `cls`, if it is one."""
        if isinstance(value, TypeVariable):
            return next(filter(None, (self.seen_as(bound, cls) for bound in value.bound)), None)
        lineage = self.lineage(value) if isinstance(value, Instance) else ()
        return next((base for base in lineage if isinstance(base, Instance) and base.of is cls), None)

    def library_arguments(self, value: Value, name: str) -> tuple[Values, ...]:
        """Return the type arguments of a value seen as a class of the library stub, such as `Iterable`."""
        classes = (found for found in self.modules.external(name, AS_TYPE) if isinstance(found, Entity))
        seen = next(filter(None, (self.seen_as(value, cls) for cls in classes)), None)
        return seen.arguments if seen else ()

    def signature_of(self, value: Value) -> Signature | None:
        """Return the signature with which a value can be called, if it can be."""
        return value if isinstance(value, Signature) else None

    @memoized
    def parameter_type(self, function: Entity, parameter: Parameter) -> Values:
        """Return a parameter's declared type. For a variadic one, that is the type of each argument."""
        return self.resolve(parameter.type, function.signature_point)

    def bound_of(self, bound: Expression | None, point: Point) -> Values:
        """Resolve a type parameter's bound without its arguments, since `T extends Comparable<T>` is a cycle."""
        if isinstance(bound, Either):
            return union(self.bound_of(option, point) for option in bound.options)
        return self.resolve(bound.base if isinstance(bound, Applied) else bound, point)


class BaseMembers(Part):
    """Members that come from the first class in the receiver's lineage that has the name."""

    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        """Return a class's own members of that name. A language whose classes can be extended looks further."""
        return self.names.declared_in(cls, name, role)

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if isinstance(owner, Instance):
            return self.inherited(self.types.lineage(owner), owner, name, role)
        if type(owner) is Foreign:
            return EXTERNAL
        if type(owner) is External:
            return self.modules.external_member(owner.name, name, role)
        if type(owner) is Module:
            return self.modules.in_module(owner, name, role) or ()
        match owner:
            case SuperProxy(instance):
                return self.inherited(self.types.lineage(instance)[1:], instance, name, role) or EXTERNAL
            case Entity(is_type=True):
                return self.inherited(self.types.lineage(Instance(owner)), owner, name, role)
            case Entity(kind=SymbolKind.NAMESPACE):
                return self.names.in_namespace(owner, name, role) or ()
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                return union(self.find(aliased, name, role) for aliased in self.types.declared_type(owner))
            case TypeVariable(_, bound):
                return union(self.find(value, name, role) for value in bound)
        return EXTERNAL

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: NameRole) -> Values:
        """Return the members of the first class in `lineage` that has any of that name."""
        has_foreign_base = False
        for ancestor in lineage:
            if isinstance(ancestor, Instance):
                if (found := self.own(ancestor.of, name, role)) is not None:
                    return self.bind(found, ancestor, receiver)
                has_foreign_base |= ancestor.of.is_library
            else:
                has_foreign_base = True
        return EXTERNAL if has_foreign_base else ()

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
        type_map = self.types.type_arguments(holder)
        members = [
            Bound(value, receiver, type_map) if type(value) is Entity and value.kind in _HELD_BY_RECEIVER else value
            for value in found
        ]
        return tuple(members)


class BaseOverrides(Part):
    """Overrides that match by name and, in a language with overloading, by parameters."""

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        """Return where a call of `function` goes: to itself or, for a declaration, to its bodies."""
        if DECLARATION not in function.definition.traits:
            return (function,)
        namesakes = self.namesakes(function)
        functions = (value for value in namesakes if isinstance(value, Entity) and is_function(value))
        return tuple(body for body in functions if not body.has(DECLARATION)) or (function,)

    def declarations(self, function: Entity) -> Iterable[Entity]:
        namesakes = in_repository(self.namesakes(function))
        return [entity for entity in namesakes if entity.has(DECLARATION) and is_function(entity)]

    def namesakes(self, function: Entity) -> Values:
        """Return all that the function's scope binds to its name: its declarations and its bodies."""
        return self.names.in_scope(function.file, function.definition.outer_scope, function.name, AS_CALLEE) or ()

    def overridden(self, method: Entity) -> Iterator[Value]:
        """Yield the nearest methods that `method` overrides, along each line of its class's ancestry."""
        cls = method.parent
        passed: set[Entity] = set()
        for ancestor in self.types.ancestors(cls) if cls and not is_function(cls) else ():
            if isinstance(ancestor, Instance) and ancestor.of not in passed:
                if not (namesakes := self.members.own(ancestor.of, method.name, AS_CALLEE)):
                    continue
                found = self.members.bind(namesakes, ancestor, ancestor)
                replaced = [value for value in found if isinstance(value, Bound) and self.replaces(method, value)]
                if replaced:
                    passed.update(base.of for base in self.types.ancestors(ancestor.of) if isinstance(base, Instance))
                for member in replaced:
                    yield from self.implementations(member.member)

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        """Tell whether `method` overrides an inherited member of the same name."""
        if not self.can_replace(method, inherited.member):
            return False
        return not self.language.overloading or self.same_parameters(method, inherited)

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        """Tell whether the kinds and modifiers of the two allow an override."""
        return inherited.kind is SymbolKind.METHOD

    def same_parameters(self, method: Method, inherited: Method) -> bool:
        """Tell whether two methods take the same parameters, and so are not overloads of each other."""
        ours, theirs = unbind(method).definition.parameters, unbind(inherited).definition.parameters
        return len(ours) == len(theirs) and all(
            self.same_parameter(method, own, inherited, other) for own, other in zip(ours, theirs, strict=True)
        )

    def same_parameter(self, method: Method, own: Parameter, inherited: Method, other: Parameter) -> bool:
        """Tell whether `own`, of `method`, matches `other`, which has the same position in `inherited`."""
        return self.seen_type(method, own) == self.seen_type(inherited, other)

    def seen_type(self, method: Method, parameter: Parameter) -> Values:
        """Return a parameter's type, with the type arguments of the method's receiver filled in."""
        return substitute(self.types.parameter_type(unbind(method), parameter), type_map_of(method))
