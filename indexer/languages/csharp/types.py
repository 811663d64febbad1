"""C#'s types, their members, and which methods override which."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Defined, Either, Expression, Member, Name, Special
from ...extraction.facts import DECLARATION, NONE
from ...linking.caps import capped
from ...linking.files import Entity, Point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.memo import memoized
from ...linking.types import BaseMembers, BaseOverrides, BaseTypes
from ...linking.values import (
    EXTERNAL,
    Ancestor,
    Bound,
    Foreign,
    Instance,
    Method,
    Signature,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    argument,
    entity_of,
    is_function,
    is_open,
    substitute,
    type_map_of,
    unbind,
    union,
    union_of,
)
from . import forms
from .forms import ARRAY
from .names import FEW_TYPES, CSharpModules, CSharpNames
from .values import Collection, Path, Tuple, TypeName, library_name

_NAMING = (Name, Member, Applied)
_TASKS = ("Task", "ValueTask")
_MOST_ANCESTORS = 100
# Past this many parts of a class, its members are found through the index of names.
_FEW_PARTS = 8


class CSharpTypes(BaseTypes):
    """Partial types, delegates, nullable values, tuples and tasks."""

    modules: CSharpModules

    def resolve(self, written: Expression | None, point: Point) -> Values:
        if written is None:
            return ()
        if type(written) in _NAMING:
            return union_of(self._instance, self.evaluator.denote(written, point, AS_TYPE))
        if type(written) is Either:
            return union(self.resolve(option, point) for option in written.options)
        return self.evaluator.evaluate(written, point)

    def _instance(self, named: Value) -> Values:
        return self.instance_of(named, ())

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        if type(named) is Entity:
            if (
                named.is_library
                and named.name == "Nullable"
                and arguments
                and not any(map(self.is_struct, arguments[0]))
            ):
                return arguments[0]
            return (Instance(named, arguments),) if named.is_type or is_delegate(named) else ()
        if type(named) is Bound and not is_function(named):
            own = len(named.member.definition.type_parameters)
            outer, given = dict(named.type_map), (*arguments, *[()] * own)[:own]
            names = self.type_parameters(named.member)[own:]
            return self.instance_of(named.member, (*given, *(outer.get(name, ()) for name in names)))
        if type(named) is Path:
            if named.dotted.rpartition(".")[2].startswith("ValueTuple`"):
                return (Tuple(arguments, ("",) * len(arguments)),)
            return (Foreign(named.dotted.rpartition(".")[2].partition("`")[0], arguments),)
        if type(named) is TypeName:
            return (named.type,)
        return (named,) if type(named) is TypeVariable else ()

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        key = forms.generic_name(name, len(arguments))
        return tuple([Instance(cls, arguments) for cls in self.modules.library_type(key) if type(cls) is Entity])

    @memoized
    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        """Return a definition's type parameters, followed for a nested type by those of the types around it."""
        own, outer = super().type_parameters(cls), cls.parent
        return own + self.type_parameters(outer) if outer and outer.is_type and not is_function(cls) else own

    def bound_of(self, bound: Expression | None, point: Point) -> Values:
        return self.resolve(bound, point)

    @memoized
    def type_variables(self, generic: Entity) -> tuple[TypeVariable, ...]:
        """Return a method's type parameters, with their constraints."""
        found = union(self.resolve(Name(name), generic.signature_point) for name in self.type_parameters(generic))
        return tuple(value for value in found if type(value) is TypeVariable)

    def own_instance(self, cls: Entity) -> Values:
        return super().own_instance(self.modules.whole(cls))

    def bases(self, cls: Entity) -> Iterable[Value]:
        """Return the direct bases that all parts of a class name, with the base class first."""
        # The parts were found by their name, so those with no bases need no key of their own.
        parts = (part for part in self.modules.parts(cls) if part is cls or part.definition.bases)
        found = [base for part in parts for base in self.bases_of_part(part)]
        return sorted(found, key=is_interface)

    def bases_of_part(self, part: Entity) -> Iterable[Value]:
        return super().bases(part)

    @memoized
    def ancestors(self, cls: Entity) -> tuple[Ancestor, ...]:
        """Return a type's base classes, nearest first, and then its interfaces, each before those that it extends."""
        found: list[Ancestor] = []
        for base in self.bases(cls):
            if type(base) is Instance and base.of is not cls:
                found += self.lineage(base)
            elif type(base) is Foreign:
                found.append(base)
        # One generic interface may be implemented with several arguments.
        distinct = [*dict.fromkeys(reversed(found))][::-1]
        return capped(tuple(sorted(distinct, key=is_interface)), _MOST_ANCESTORS, "ancestors of a type")

    @memoized
    def lineage(self, instance: Instance) -> tuple[Ancestor, ...]:
        return super().lineage(instance)

    def supertypes(self, value: Value) -> tuple[Value, ...]:
        """Return a value as each type that it has. For a type parameter, those are its constraints."""
        if type(value) is Instance:
            return self.lineage(value)
        if type(value) is TypeVariable:
            # A constraint that names its own type parameter has left that unbounded.
            bounds = substitute(value.bound, {value.name: (value,)}) if any(map(is_open, value.bound)) else value.bound
            return (value, *(above for bound in bounds if bound != value for above in self.supertypes(bound)))
        return (value,)

    def is_struct(self, value: Value) -> bool:
        if type(value) is TypeVariable:
            return any(library_name(bound) == "ValueType" for bound in value.bound)
        return type(value) is Tuple or (type(value) is Instance and value.of.has(forms.STRUCT))

    def nullable(self, value: Value) -> Values:
        is_lifted = self.is_struct(value) and library_name(value) not in ("Nullable", "Void")
        return self.builtin("Nullable", ((value,),)) if is_lifted else (value,)

    def not_null(self, value: Value) -> Values:
        return argument(value, 0) if library_name(value) == "Nullable" else (value,)

    def element(self, collection: Value, position: int) -> Values:
        if position >= 0:
            return self._deconstructed(collection, position)
        if type(collection) is Collection:
            return next(filter(None, collection.arguments), ())
        if type(collection) is Foreign:
            return argument(collection, 0) if len(collection.arguments) == 1 else ()
        if not library_name(collection):
            for enumerator in self._results(collection, "GetEnumerator"):
                if not library_name(enumerator) or getattr(enumerator, "arguments", None):
                    return self._property(enumerator, "Current")
        for above in self.supertypes(collection):
            if library_name(above) in ("IEnumerable", "IAsyncEnumerable", "IEnumerator") and (
                item := argument(above, 0)
            ):
                return item
        # A span, or a type with its own query methods, such as a parser.
        return argument(collection, 0)

    def _deconstructed(self, value: Value, position: int) -> Values:
        if type(value) is Tuple:
            return value.arguments[position] if position < len(value.arguments) else ()
        methods = [method for method in self.members.find(value, "Deconstruct", AS_CALLEE) if entity_of(method)]
        if not methods and type(value) is Instance and value.of.has(forms.PRIMARY):
            methods = [Bound(value.of, value, self.type_arguments(value))]
        signatures = map(self.method_signature, methods)
        return union(values for signature in signatures for values in signature.parameters[position : position + 1])

    def awaited(self, task: Value) -> Values:
        if type(task) is Foreign:
            return argument(task, 0)
        if library_name(task) in _TASKS:
            return argument(task, 0) if getattr(task, "arguments", None) else self.builtin("Void")
        return union(self._results(awaiter, "GetResult") for awaiter in self._results(task, "GetAwaiter"))

    def _results(self, owner: Value, name: str) -> Values:
        methods = filter(is_function, self.members.find(owner, name, AS_CALLEE))
        return next((self.method_signature(method).returns for method in methods), ())

    def _property(self, owner: Value, name: str) -> Values:
        return union_of(self.evaluator.held, self.members.find(owner, name, AS_VALUE))

    @memoized
    def signature_of(self, value: Value) -> Signature | None:
        """Return the signature of a delegate, or of an expression tree that holds one."""
        if library_name(value) == "Expression":
            value = next(iter(argument(value, 0)), value)
        if type(value) is Instance and is_delegate(value.of):
            return self.method_signature(Bound(value.of, value, self.type_arguments(value)))
        return None

    def method_signature(self, method: Value) -> Signature:
        function, type_map = entity_of(method), type_map_of(method)
        if function is None:
            return Signature((), ())
        parameters = tuple([substitute(values, type_map) for values in self.parameter_types(function)])
        return Signature(parameters, substitute(self.declared_type(function), type_map))

    @memoized
    def parameter_types(self, function: Entity) -> tuple[Values, ...]:
        point = function.signature_point
        return tuple(
            [self.resolve(parameter.type, point) for parameter in self.project.definition(function).parameters]
        )


class CSharpMembers(BaseMembers):
    """The members of all the parts of a type, and inherited overloads. `CSharpCalls` adds extensions."""

    modules: CSharpModules
    names: CSharpNames
    overrides: CSharpOverrides
    types: CSharpTypes

    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        # Read from the bindings, since a union of values is cut short and there may be any number of overloads.
        members = [
            self.modules.whole(member) if member.is_type else member
            for part in self.parts_with(cls, name)
            for member in self._declared(part, name, role)
        ]
        if len(members) > 1:
            members = [member for member in members if not member.has(DECLARATION)] or members
        return tuple(dict.fromkeys(members)) or None

    def parts_with(self, cls: Entity, name: str) -> Iterable[Entity]:
        """Return the parts of a type that may declare a member of that name."""
        parts, plain = self.modules.parts(cls), cls.name if name == forms.CONSTRUCTOR else name.partition("`")[0]
        if len(parts) > _FEW_PARTS and (plain.isidentifier() or plain == forms.INDEXER):
            return self._parts_declaring(plain).get(self.modules.identity(cls), ())
        return parts

    def _declared(self, part: Entity, name: str, role: NameRole) -> Iterator[Entity]:
        scope = part.definition.scope
        for binding in self.project.bindings(part.file, scope, name) if scope != NONE else ():
            if type(binding.value) is Defined and self.names.suits(part.file, binding, role):
                yield part.file.entities[binding.value.definition]

    @memoized
    def _parts_declaring(self, name: str) -> dict[tuple[object, ...], dict[Entity, None]]:
        found: dict[tuple[object, ...], dict[Entity, None]] = {}
        for member in self.modules.named(name):
            if (part := member.parent) and part.has(forms.PARTIAL):
                found.setdefault(self.modules.identity(part), {})[part] = None
        return found

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        match owner:
            case Instance() | TypeVariable() | Foreign():
                # A class's own nested types can be named among its bases, before those are known.
                if role is AS_TYPE and type(owner) is Instance and (nested := self.own(owner.of, name, role)):
                    return self.bind(nested, owner, owner)
                return self._inherited(self.types.supertypes(owner), owner, name, role)
            case Path():
                return self.modules.in_path(owner, name, role)
            case Entity() if owner.is_type:
                return self.find(Instance(owner), name, role)
            case Bound():
                return union(self.find(nested, name, role) for nested in self.types.instance_of(owner, ()))
            case TypeName(named):
                return self.find(named, name, role)
            case SuperProxy(instance):
                classes = [base for base in self.types.lineage(instance)[1:] if not is_interface(base)]
                return self._inherited(classes, instance, name, role)
            case Tuple(items, names):
                numbered = [f"Item{position + 1}" for position in range(len(items))]
                found = (item for item, *labels in zip(items, names, numbered, strict=False) if name in labels)
                return next(found, EXTERNAL)
        return ()

    def _inherited(self, lineage: Iterable[Value], receiver: Value, name: str, role: NameRole) -> Values:
        """Return the nearest member of that name or, for methods, all that no nearer one hides."""
        holders = [holder for holder in lineage if type(holder) is Instance]
        if type(receiver) is Instance and not is_interface(receiver):
            # A class does not inherit from its interfaces. The stub leaves out what its classes implement, though.
            outlined = [
                base
                for holder in holders
                if library_name(holder) not in ("", ARRAY) and not is_interface(holder)
                for base in self.types.lineage(holder)
            ]
            holders = [holder for holder in holders if not is_interface(holder) or holder in outlined]
        holders += (cls for cls in self.types.builtin("Object") if type(cls) is Instance)
        for position, holder in enumerate(holders):
            if not (found := self.own(holder.of, name, role)):
                continue
            if is_function(found[0]):
                return self.overrides.unhidden(holders[position:], receiver, name)
            bound = self.bind(found, holder, receiver)
            if role is not AS_CALLEE or self._is_invocable(bound[0]):
                return bound
        return EXTERNAL

    def bind(self, found: Values, holder: Instance, receiver: Value) -> Values:
        """Bind the nested types of a generic class too, since their members may use its type parameters."""
        if holder.arguments and any(map(is_type_name, found)):
            return tuple(Bound(cls, holder, self.types.type_arguments(holder)) for cls in found if type(cls) is Entity)
        return super().bind(found, holder, receiver)

    def _is_invocable(self, member: Value) -> bool:
        held = self.evaluator.held(member)
        return not held or any(type(value) is Foreign or self.types.signature_of(value) for value in held)


class CSharpOverrides(BaseOverrides):
    """`override`, and implicit and explicit implementations of interfaces."""

    modules: CSharpModules
    members: CSharpMembers
    types: CSharpTypes

    def overridden(self, method: Entity) -> Iterator[Value]:
        cls = method.parent
        if cls is None or not cls.is_type or method.has(forms.PRIVATE):
            return
        if method.has(forms.EXPLICIT):
            named = (self.types.resolve(base, method.signature_point) for base in method.definition.bases)
            yield from (found for interface in union(named) for found in self.matching(method, interface))
            return
        cls = self.modules.whole(cls)
        ancestors = self.types.ancestors(cls)
        if not method.has(forms.OVERRIDE):
            interfaces = self._interfaces(cls)
            if len(interfaces) > FEW_TYPES:
                interfaces = (self._interfaces_by_member(cls) or {}).get(method.name, ())
            yield from (found for interface in interfaces for found in self.matching(method, interface))
            return
        passed: tuple[Value, ...] = ()
        for ancestor in ancestors:
            if is_interface(ancestor):
                yield from () if ancestor in passed else self.matching(method, ancestor)
            elif not passed and (found := self.matching(method, ancestor)):
                passed = self.types.supertypes(ancestor)
                yield from found

    @memoized
    def _interfaces(self, cls: Entity) -> tuple[Instance, ...]:
        """Return the interfaces that a type itself names, with those that they extend."""
        named = (above for base in self.types.bases(cls) if is_interface(base) for above in self.types.supertypes(base))
        return tuple(dict.fromkeys(interface for interface in named if type(interface) is Instance))

    @memoized
    def _interfaces_by_member(self, cls: Entity) -> dict[str, list[Instance]]:
        return self.modules.by_member(self._interfaces(cls), lambda interface: (interface,))

    def matching(self, method: Method, holder: Value) -> list[Entity]:
        """Return the members of `holder` itself that have the name and the parameters of a method or a property."""
        if type(holder) is not Instance:
            return []
        if not is_function(method):
            namesakes = self.members.own(holder.of, unbind(method).name, AS_VALUE) or ()
            return [other for other in namesakes if type(other) is Entity and other.kind is SymbolKind.FIELD]
        return self._by_signature(holder, unbind(method).name).get(self._erased(method), [])

    @memoized
    def _by_signature(self, holder: Instance, name: str) -> dict[tuple[object, ...], list[Entity]]:
        found: dict[tuple[object, ...], list[Entity]] = {}
        for method in self.members.bind(self.members.own(holder.of, name, AS_CALLEE) or (), holder, holder):
            if type(method) is Bound and is_function(method):
                found.setdefault(self._erased(method), []).append(method.member)
        return found

    def unhidden(self, holders: Iterable[Instance], receiver: Value, name: str) -> Values:
        """Return the methods of a name in all `holders`, less those that an earlier holder overrides or hides."""
        groups = (self.members.bind(self.members.own(cls.of, name, AS_CALLEE) or (), cls, receiver) for cls in holders)
        nearest, *others = filter(None, groups)
        found = [method for method in nearest if type(method) is Bound]
        for group in others:
            taken = set(map(self._erased, found))
            methods = (method for method in group if type(method) is Bound and is_function(method))
            found += [method for method in methods if self._erased(method) not in taken]
        return tuple(found)

    def namesakes(self, function: Entity) -> Values:
        """Return the declaration and the body of a partial method."""
        if not function.has(forms.PARTIAL) or (cls := function.parent) is None:
            return ()
        parts = self.members.parts_with(cls, function.name)
        found = union(self.names.declared_in(part, function.name, AS_CALLEE) or () for part in parts)
        return tuple(other for other in found if type(other) is Entity and self.same_parameters(function, other))

    def same_parameters(self, method: Method, inherited: Method) -> bool:
        ours, theirs = unbind(method).definition, unbind(inherited).definition
        if len(ours.parameters) != len(theirs.parameters) or len(ours.type_parameters) != len(theirs.type_parameters):
            return False
        return self._erased(method) == self._erased(inherited)

    @memoized
    def _erased(self, method: Method) -> tuple[object, ...]:
        """Return a method's parameter types, in a form in which the names of its type parameters do not count."""
        function = unbind(method)
        numbered = {name: (TypeVariable(str(at)),) for at, name in enumerate(function.definition.type_parameters)}
        type_map = type_map_of(method) | numbered
        declared = zip(function.definition.parameters, self.types.parameter_types(function), strict=True)
        dynamic = self.types.builtin("Object")
        types = ((passing_mode(written.type), shape(substitute(of or dynamic, type_map))) for written, of in declared)
        return len(numbered), *types


def shape(values: Values) -> object:
    """Return what identifies a type, without constraints and the names of a tuple's items."""
    match values:
        case (Instance(cls, arguments), *_):
            return cls, *map(shape, arguments)
        case (Foreign(name, arguments), *_):
            return name, *map(shape, arguments)
        case (Tuple(arguments), *_):
            return tuple(map(shape, arguments))
        case (TypeVariable(name), *_):
            return name
    return None


def passing_mode(written: Expression | None) -> str:
    """Return `ref`, `out` or nothing, for an argument or a parameter's type."""
    return written.text if type(written) is Special and written.form == forms.BY_REFERENCE else ""


def is_type_name(value: Value) -> bool:
    entity = entity_of(value)
    return entity is not None and (entity.is_type or is_delegate(entity))


def is_delegate(entity: Entity) -> bool:
    return entity.kind is SymbolKind.TYPE_ALIAS


def is_interface(value: Value) -> bool:
    """Tell whether a type is an interface. For a foreign one, only the naming convention tells."""
    if type(value) is Foreign:
        return value.type[:1] == "I" and value.type[1:2].isupper()
    return type(value) is Instance and value.of.kind is SymbolKind.INTERFACE
