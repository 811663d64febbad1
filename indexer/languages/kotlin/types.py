"""Kotlin's types, the members of its classes and of Java's, and overrides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, Defined, Expression, Special
from ...extraction.facts import NONE, Parameter
from ...linking.files import Entity, Point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.memo import memoized
from ...linking.types import BaseMembers, BaseOverrides, BaseTypes
from ...linking.values import (
    VARIABLE_KINDS,
    Ancestor,
    Bound,
    External,
    Foreign,
    Instance,
    LanguageValue,
    Method,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    entity_of,
    is_function,
    substitute,
    type_map_of,
    type_name,
    unbind,
    union,
)
from ..java.extract import ABSTRACT, ARRAY, PRIVATE, STATIC
from . import forms
from .accessors import accessor_names
from .packages import KotlinModules, is_java

_OF_ANY = frozenset({"equals", "hashCode", "toString"})
_READ_ONLY = {f"Mutable{name}": name for name in "List Set Map Collection Iterable Iterator".split()}


class Companion(LanguageValue, frozen=True):
    """The name of a class's companion object, as in `Oven.Companion`."""

    of: Entity


class KotlinTypes(BaseTypes):
    """Types without their nullability. A function type is `Foreign`, with its result as the last argument."""

    modules: KotlinModules

    def resolve(self, written: Expression | None, point: Point) -> Values:
        if type(written) is Special and written.form == forms.NULLABLE:
            return self.resolve(written.operands[0], point)
        if type(written) is Special and written.form in (forms.FUNCTION, forms.EXTENSION_FUNCTION):
            return (Foreign(written.form, tuple(self.resolve(part, point) for part in written.operands)),)
        return super().resolve(written, point)

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        item = type_name(arguments[0][0]) if name == ARRAY and arguments[0] else ""
        return super().builtin(f"{item}Array") if item in forms.PRIMITIVES else super().builtin(name, arguments)

    def bound_of(self, bound: Expression | None, point: Point) -> Values:
        return super().bound_of(bound, point) if point.file.facts.language == "java" else self.resolve(bound, point)

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        return (named.of,) if type(named) is Companion else super().instance_of(named, arguments)

    @memoized
    def extended(self, extension: Entity) -> Values:
        """Return the type of an extension's receiver."""
        return union(self.resolve(base, extension.signature_point) for base in self.project.definition(extension).bases)

    @memoized
    def companion_bases(self, cls: Entity) -> Values:
        scope = self.project.definition(cls).scope
        bindings = () if scope == NONE else self.project.bindings(cls.file, scope, forms.COMPANION_BASES)
        return self.names.values_of(cls.file, bindings) if bindings else ()

    def supertypes(self, value: Value) -> tuple[Ancestor, ...]:
        """Return a value seen as each of its types, nearest first."""
        if type(value) is Instance:
            return self._lineage(value)
        if type(value) is Foreign:
            return (value,)
        if type(value) is TypeVariable:
            return tuple(above for bound in value.bound for above in self.supertypes(bound))
        if type(value) is Entity and value.is_type:
            return tuple(above for base in self.companion_bases(value) for above in self.supertypes(base))
        return ()

    @memoized
    def _lineage(self, instance: Instance) -> tuple[Ancestor, ...]:
        actual = self.modules.twins_of(instance.of) if instance.of.has(forms.EXPECT) else ()
        more = (above for twin in actual if twin.is_type for above in self.lineage(Instance(twin, instance.arguments)))
        return tuple(dict.fromkeys((*self.lineage(instance), *more)))

    def common(self, options: Iterable[Values]) -> Values:
        """Return the nearest type that all the options have, as of the branches of an `if`.

        An unknown option is passed over, unless it could make the type one of the project's more general ones.
        """
        every = dict.fromkeys(options)
        found = [values for values in every if values]
        known = [values for values in found if type_name(values[0]) != "Nothing"] or found[:1]
        if () in every and known and (type_name(known[0][0]) == "Nothing" or self._has_base_in_project(known[0][0])):
            return ()
        if len(known) < 2:
            return known[0] if known else ()
        lineages = [[above for value in values for above in self.supertypes(value)] for values in known]
        shared = set.intersection(*({identity(above) for above in lineage} for lineage in lineages))
        for above in lineages[0]:
            if identity(above) in shared:
                if identity(above) == "Number":  # More likely, a literal takes the type of the other option.
                    return ()
                seen = (other for lineage in lineages for other in lineage if identity(other) == identity(above))
                return (max(seen, key=lambda other: sum(map(bool, other.arguments))),)
        return ()

    def _has_base_in_project(self, value: Value) -> bool:
        return any(type(base) is Instance and not base.of.is_library for base in self.supertypes(value)[1:])

    def function_type(self, values: Values) -> Foreign | None:
        """Return the function type that a lambda has where one of these types is expected."""
        for value in values:
            for above in self.supertypes(value):
                if isinstance(above, Foreign) and is_function_type(above):
                    return above
                if type(above) is Instance and (method := self._only_abstract(above.of)):
                    first = [self.extended(method)] if method.has(forms.EXTENSION) else []
                    taken = [self.parameter_type(method, parameter) for parameter in method.definition.parameters]
                    form = forms.EXTENSION_FUNCTION if first else forms.FUNCTION
                    declared = Foreign(form, (*first, *taken, self.declared_type(method)))
                    return self.function_type(substitute((declared,), dict(self.type_arguments(above))))
                if type(above) is Instance and above.of.kind is not SymbolKind.INTERFACE:
                    break
        return None

    @memoized
    def _only_abstract(self, cls: Entity) -> Entity | None:
        definition = self.project.definition(cls)
        if cls.kind is not SymbolKind.INTERFACE or not (is_java(cls) or forms.FUNCTIONAL in definition.traits):
            return None
        names = [name for name in self.project.names(cls.file, definition.scope) if name not in _OF_ANY]
        found = union(self.names.declared_in(cls, name, AS_CALLEE) or () for name in names)
        methods = [method for method in found if type(method) is Entity and method.has(ABSTRACT)]
        return methods[0] if len(methods) == 1 else None


class KotlinMembers(BaseMembers):
    """Members with inherited overloads, companions, the functions of data classes, and Java's getters as properties."""

    types: KotlinTypes
    modules: KotlinModules

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if type(owner) is External:
            return self.modules.external_member(owner.name, name, role)
        if type(owner) is SuperProxy:
            return self.inherited(self.types.lineage(owner.instance)[1:], owner.instance, name, role)
        if type(owner) is Companion:
            return self.find(owner.of, name, role)
        if type(owner) is Entity and owner.kind is SymbolKind.TYPE_ALIAS:
            aliased = (value.of for value in self.types.declared_type(owner) if type(value) is Instance)
            return union(self.find(held, name, role) for cls in aliased for held in self.evaluator.held(cls))
        if role is AS_TYPE:  # A class's ancestors are read last: its bases may name its nested classes.
            cls = owner.of if type(owner) is Instance else owner
            return self._nested(cls, name) if type(cls) is Entity and cls.is_type else ()
        if type(owner) is Entity and owner.is_type:
            statics = self.inherited(self.types.lineage(Instance(owner)), owner, name, role)
            of_bases = union(self.find(base, name, role) for base in self.types.companion_bases(owner))
            return statics + tuple(member for member in of_bases if not self._is_among(member, statics))
        lineage = self.types.lineage(owner) if type(owner) is Instance else self.types.supertypes(owner)
        found = self.inherited(lineage, owner, name, role)
        if role is AS_VALUE and not any((one := entity_of(value)) and not one.has(PRIVATE) for value in found):
            found += self.accessors(owner, name, "get")
        return found

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: NameRole) -> Values:
        holders = [holder for holder in lineage if type(holder) is Instance]
        if name in _OF_ANY:
            holders += [value for value in self.types.builtin("Any") if type(value) is Instance]
        # A method of a class beats the same one of an interface.
        holders.sort(key=lambda holder: (holder.of.is_library, holder.of.kind is SymbolKind.INTERFACE))
        found: list[Value] = []
        for holder in holders:
            own = [one for one in self.declared(holder.of, name) if _suits(one, receiver, role)]
            nearer = found[:]
            found += [one for one in self.bind(tuple(own), holder, receiver) if not self._is_among(one, nearer)]
        return tuple(found)

    def accessors(self, owner: Value, name: str, verb: str) -> Values:
        """Return the getters or setters of a Java class that Kotlin shows as the property `name`."""
        lineage = self.types.supertypes(owner.instance if type(owner) is SuperProxy else owner)
        if not any(isinstance(above, Foreign) or is_java(above.of) for above in lineage):
            return ()
        for spelled in accessor_names(name, verb):
            methods = [one for one in self.find(owner, spelled, AS_CALLEE) if type(one) is Bound and is_function(one)]
            if found := tuple(one for one in methods if _is_accessor(one.member, verb)):
                return found
        return ()

    def _nested(self, cls: Entity, name: str) -> Values:
        if found := tuple(one for one in self.declared(cls, name) if _suits(one, cls, AS_TYPE)):
            return found
        holders = (above.of for above in self.types.ancestors(cls) if type(above) is Instance)
        found = (one for holder in holders for one in self.declared(holder, name) if _suits(one, cls, AS_TYPE))
        return tuple(found)[:1]

    @memoized
    def declared(self, cls: Entity, name: str) -> Values:
        definition = self.project.definition(cls)
        bindings = () if definition.scope == NONE else self.project.bindings(cls.file, definition.scope, name)
        found = tuple(one for binding in bindings for one in self._bound(cls, binding.value))
        return found + self._generated(cls, name) if forms.DATA in definition.traits else found

    def _bound(self, cls: Entity, value: Expression) -> Values:
        if type(value) is Special:
            return (Companion(cls),)
        return (cls.file.entities[value.definition],) if type(value) is Defined else ()

    def _generated(self, cls: Entity, name: str) -> Values:
        written = cls.definition
        method = structs.replace(written, name=name, kind=SymbolKind.METHOD, traits=(forms.GENERATED,), bases=())
        method.outer_scope, method.scope, method.type_parameters = written.scope, NONE, ()
        if name == "copy":
            method.parameters = tuple(Parameter(one.name, one.type, optional=True) for one in written.parameters)
            method.type = RECEIVER
            return (Entity(cls.file, method, cls.id),)
        position = name.removeprefix("component")
        for parameter in written.parameters[int(position) - 1 :][:1] if position.isdecimal() else ():
            method.parameters, method.type = (), parameter.type
            held = (one for one in self.declared(cls, parameter.name) if type(one) is Entity)
            return tuple(Entity(cls.file, method, one.id) for one in held if one.kind in VARIABLE_KINDS)
        return ()

    def _is_among(self, member: Value, nearer: Sequence[Value]) -> bool:
        """Tell whether one of the nearer members overrides or hides this one."""
        if type(member) is not Bound:
            return any(type(other) is type(member) for other in nearer)
        rivals = (other for other in nearer if type(other) is Bound and is_function(other) == is_function(member))
        return any(self.overrides.same_parameters(other, member) for other in rivals)


class KotlinOverrides(BaseOverrides):
    """Overrides by erased parameters, also of Java's methods, and `actual` functions as the bodies of `expect` ones."""

    types: KotlinTypes
    modules: KotlinModules

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        return (function,)

    def declarations(self, function: Entity) -> Iterable[Entity]:
        twins = self.modules.twins_of(function) if function.has(forms.ACTUAL) else ()
        return [twin for twin in twins if any(one and one.has(forms.EXPECT) for one in (twin, *_outer(twin)))]

    def overridden(self, method: Entity) -> Iterator[Value]:
        cls = method.parent
        if cls is None or not method.has(forms.OVERRIDE):
            return
        above = self.types.supertypes(cls) if method.has(STATIC) else self.types.ancestors(cls)
        passed: set[Entity] = set()
        for holder in above:
            if type(holder) is Instance and holder.of not in passed:
                found = self.members.inherited((holder,), holder, method.name, _role_of(method))
                namesakes = [one for one in found if type(one) is Bound and is_function(one) == is_function(method)]
                for inherited in self._replaced(method, namesakes):
                    passed.update(base.of for base in self.types.ancestors(holder.of) if type(base) is Instance)
                    yield inherited.member

    def _replaced(self, method: Entity, namesakes: list[Bound]) -> list[Bound]:
        return [one for one in namesakes if not one.member.has(PRIVATE) and self.same_parameters(method, one)]

    def same_parameters(self, method: Method, inherited: Method) -> bool:
        return self._extended(method) == self._extended(inherited) and super().same_parameters(method, inherited)

    def same_parameter(self, method: Method, own: Parameter, inherited: Method, other: Parameter) -> bool:
        ours, theirs = _erasure(self.seen_type(method, own)), _erasure(self.seen_type(inherited, other))
        is_open = "Any" in (ours, theirs) and self._is_unfilled(method, own, inherited, other)
        return own.variadic == other.variadic and (ours == theirs or is_open)

    def _is_unfilled(self, method: Method, own: Parameter, inherited: Method, other: Parameter) -> bool:
        return not self.seen_type(method, own) or not self.seen_type(inherited, other)

    def _extended(self, method: Method) -> object:
        function = unbind(method)
        if not function.has(forms.EXTENSION):
            return None
        return _erasure(substitute(self.types.extended(function), type_map_of(method)))


def is_function_type(value: Value) -> bool:
    return type(value) is Foreign and value.type in (forms.FUNCTION, forms.EXTENSION_FUNCTION)


def has_receiver(value: Value) -> bool:
    return type(value) is Foreign and value.type == forms.EXTENSION_FUNCTION


def identity(value: Ancestor) -> str:
    """Return what tells a type from others. The `expect` and `actual` forms of a class are one type."""
    if isinstance(value, Instance):
        return value.of.id if is_java(value.of) else value.of.definition.qualified
    return value.type.rpartition(".")[2]


def _outer(entity: Entity) -> Iterator[Entity]:
    while entity.parent is not None:
        entity = entity.parent
        yield entity


def _role_of(member: Entity) -> NameRole:
    return AS_CALLEE if is_function(member) else AS_VALUE


def _suits(member: Value, receiver: Value, role: NameRole) -> bool:
    """Tell whether a class's member can be reached through this receiver, in this role."""
    if type(member) is not Entity:
        return role is not AS_CALLEE
    if member.is_type or member.kind is SymbolKind.TYPE_ALIAS:
        return True
    if role is AS_TYPE or member.kind is SymbolKind.CONSTRUCTOR or (role is AS_VALUE and is_function(member)):
        return False
    if member.has(forms.PARAMETER) or member.has(forms.HIDDEN):
        return False
    holder = member.parent
    in_interface = member.kind is SymbolKind.FIELD and holder and holder.kind is SymbolKind.INTERFACE
    is_static = member.has(STATIC) or member.kind is SymbolKind.CONSTANT or bool(in_interface and is_java(member))
    return is_static == (type(receiver) is Entity)


def _is_accessor(method: Entity, verb: str) -> bool:
    return len(method.definition.parameters) == (verb == "set") and (is_java(method) or method.has(forms.OVERRIDE))


def _erasure(values: Values) -> str:
    match values:
        case (TypeVariable(_, bound), *_):
            return _erasure(bound)
        case (Instance(cls), *_) if cls.is_library:
            return "Array" if cls.name.endswith("Array") else _READ_ONLY.get(cls.name, cls.name)
        case (Foreign() as function, *_) if is_function_type(function):
            return f"{forms.FUNCTION}{len(function.arguments)}"
        case (Instance() | Foreign() as value, *_):
            return identity(value)
    return "Any"
