"""Go's rules for types, promoted members, calls, and which types satisfy which interfaces."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Expression, Lambda, Special, last_name
from ...extraction.facts import FILE_SCOPE, Site
from ...linking.calls import BaseCalls, BaseGenerics, BaseOverloads
from ...linking.caps import capped
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, EdgeTarget, NameRole
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator
from ...linking.resolver import BaseTargets, Parts
from ...linking.types import BaseMembers, BaseOverrides, BaseTypes
from ...linking.values import (
    EXTERNAL,
    FOREIGN,
    External,
    Foreign,
    Instance,
    LanguageValue,
    Signature,
    TypeVariable,
    Value,
    Values,
    argument,
    entity_of,
    in_repository,
    substitute,
    union,
)
from . import extract
from .accounting import GoAccounting
from .packages import GoModules, Package

_SAME_TYPE = {"any": extract.PLAIN, "byte": "uint8", "rune": "int32"}
_MOST_EMBEDDED = 100


class UnnamedStruct(LanguageValue, frozen=True):
    file: File
    scope: int


class GoTypes(BaseTypes):
    """Embedding, and the types that underlie named ones."""

    @memoized
    def embedded_in(self, value: Value) -> tuple[tuple[Value, bool], ...]:
        """Return a value and all that it embeds, breadth first, each with whether its methods are promoted.

        `type A B` takes B's fields, and not its methods.
        """
        found = [(value, True)]
        for holder, _ in found:
            inner: list[tuple[Value, bool]] = []
            if isinstance(holder, UnnamedStruct):
                inner += ((base, True) for base in self.names.bound_to(holder.file, holder.scope, extract.EMBEDDED))
            elif isinstance(holder, Instance):
                type_map = dict(self.type_arguments(holder))
                inner += ((base, True) for base in substitute(tuple(self.bases(holder.of)), type_map))
                inner += ((base, False) for base in substitute(self.declared_type(holder.of), type_map))
            found[:] = capped([*dict.fromkeys((*found, *inner))], _MOST_EMBEDDED, "types embedded in one")
        return tuple(found)

    def underlying(self, value: Value) -> Values:
        """Return the slice, map, channel or function that a named type or a type parameter stands for."""
        if isinstance(value, TypeVariable):
            return union(map(self.underlying, value.bound))
        if not isinstance(value, Instance):
            return FOREIGN if isinstance(value, External) else (value,)
        return tuple(base for base, has_methods in self.embedded_in(value) if not has_methods)[-1:]

    def element(self, collection: Value, position: int) -> Values:
        containers = (value for value in self.underlying(collection) if isinstance(value, Foreign))
        return union(argument(container, -1) if container.arguments else FOREIGN for container in containers)

    def signature_of(self, value: Value) -> Signature | None:
        return next((base for base in self.underlying(value) if isinstance(base, Signature)), None)

    def bound_of(self, bound: Expression | None, point: Point) -> Values:
        """Resolve a constraint, which may name any type parameter of its list, even a later one."""
        return self.resolve(bound, Point(point.file, point.scope, point.at + 1))


class GoMembers(BaseMembers):
    """The members of packages, and the fields and methods that embedding promotes."""

    modules: GoModules
    types: GoTypes

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        match owner:
            case Package():
                return self.modules.in_package(owner, name)
            case Instance() | UnnamedStruct():
                return self._promoted(owner, name)
            case Entity(is_type=True):
                return self._promoted(Instance(owner), name)
        return super().find(owner, name, role)

    def _promoted(self, receiver: Value, name: str) -> Values:
        """Return the member at the shallowest depth of embedding."""
        for holder, has_methods in self.types.embedded_in(receiver):
            found: Values = ()
            if isinstance(holder, UnnamedStruct):
                found = self.names.bound_to(holder.file, holder.scope, extract.FIELD_PREFIX + name)
            elif isinstance(holder, Instance):
                found = self._methods(holder.of, name) if has_methods else ()
                if name not in self.types.type_parameters(holder.of):
                    found = self.own(holder.of, name, AS_VALUE) or found
                found = self.bind(found, holder, receiver) or self._embedded_field(holder, name)
            if found:
                return found
        return EXTERNAL

    def _methods(self, cls: Entity, name: str) -> Values:
        modules, qualified = self.modules, f"{cls.name}.{name}"
        if cls.is_library:
            return self.names.in_scope(cls.file, FILE_SCOPE, qualified, AS_VALUE) or ()
        if cls.is_local or cls.kind is SymbolKind.INTERFACE:
            return ()
        return modules.built_with(modules.in_package(modules.package_of(cls.file), qualified), cls.file)

    def _embedded_field(self, holder: Instance, name: str) -> Values:
        """Return the embedded type of that name, which is also a field."""
        for written in self.project.definition(holder.of).bases:
            if name and last_name(written) == name:
                embedded = self.types.resolve(written, holder.of.signature_point)
                return substitute(embedded, dict(self.types.type_arguments(holder)))
        return ()


class GoEvaluator(BaseEvaluator):
    """Composite types, multiple results, `range`, and the keys of literals."""

    types: GoTypes

    def special(self, expression: Special, point: Point) -> Values:
        form, operands, text = expression.form, expression.operands, expression.text
        if form in (extract.SLICE, extract.MAP, extract.CHANNEL, extract.TUPLE, extract.PLAIN):
            return (Foreign(form, tuple(self.types.resolve(operand, point) for operand in operands)),)
        if form == extract.STRUCT and isinstance(operands[0], Lambda):
            return (UnnamedStruct(point.file, operands[0].scope),)
        if form == extract.STORED:
            return ()
        values = self.evaluate(operands[0], point)
        if form == extract.RECEIVER_PARAMETER:
            instances = union(self.types.own_instance(cls) for cls in values if isinstance(cls, Entity))
            return union(argument(instance, int(text)) for instance in instances)
        if form == extract.RESULT:
            return union(_result(value, int(text)) for value in values)
        if form == extract.RANGE:
            return union(self._range_variable(value, int(text)) for value in values)
        if form == extract.KEY:
            bases = (base for value in values for base in self.types.underlying(value))
            if any(isinstance(base, Foreign) and base.arguments for base in bases):  # A map, whose keys are values.
                return self.names.lookup(text, point, AS_VALUE)
            return union(self.members.find(value, text, AS_VALUE) for value in values)
        if form == extract.ARITHMETIC and not any(isinstance(value, Instance) for value in values):
            return self.evaluate(operands[1], point)
        return values

    def _range_variable(self, collection: Value, position: int) -> Values:
        found: list[Values] = []
        for value in self.types.underlying(collection):
            if isinstance(value, Signature):  # An iterator, whose first parameter is its `yield` function.
                for signature in filter(None, map(self.types.signature_of, union(value.parameters[:1]))):
                    found += signature.parameters[position : position + 1]
            elif isinstance(value, Foreign) and value.type in (extract.MAP, extract.CHANNEL):
                found.append(argument(value, position))
            else:
                found.append(self.types.element(value, -1) if position else FOREIGN)
        return union(found)


class GoGenerics(BaseGenerics):
    """Inference through constraints: `S ~[]E` gives `E` too, and a named slice is passed as a slice."""

    types: GoTypes

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        if isinstance(wanted, TypeVariable):
            for bound in wanted.bound:
                self.unify(bound, passed, type_map)
        elif isinstance(wanted, Foreign):
            passed = union(map(self.types.underlying, passed))
        super().unify(wanted, passed, type_map)


class GoOverloads(BaseOverloads):
    """The choice among definitions for different builds. Go has no overloads."""

    modules: GoModules

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        if site.type_arguments:  # After a value, the brackets were an index: `handlers[name](request)`.
            candidates = union(map(self.evaluator.subscript, candidates))
        return self.modules.built_with(candidates, file)


class GoCalls(BaseCalls):
    """Calls of foreign functions, and conversions to type parameters. Go has no constructors."""

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if isinstance(callee, TypeVariable) and not self.types.signature_of(callee):
            return (callee,)
        return FOREIGN if isinstance(callee, External | Foreign) else super().call(callee, file, site)

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        return ()


class GoOverrides(BaseOverrides):
    """Structural matching with interfaces. A method that hides an embedded one does not override it."""

    modules: GoModules
    types: GoTypes

    def declarations(self, function: Entity) -> Iterable[Entity]:
        return ()

    def overridden(self, method: Entity) -> Iterator[Value]:
        if method.parent is None:
            receiver_name = method.definition.qualified.partition(".")[0]
            receivers = self.modules.in_package(self.modules.package_of(method.file), receiver_name)
            for required in self._interface_methods(method.name):
                if (interface := required.parent) and any(self._satisfies(cls, interface) for cls in receivers):
                    yield required

    def interfaces(self, cls: Entity) -> list[Entity]:
        """Return the interfaces of the repository that a type satisfies, except those with no methods."""
        candidates = {method.parent for name in self._method_names(cls) for method in self._interface_methods(name)}
        return [interface for interface in candidates if interface and self._satisfies(cls, interface)]

    @memoized
    def _interface_methods(self, name: str) -> tuple[Entity, ...]:
        methods = (entity for entity in self.project.named(name) if entity.kind is SymbolKind.METHOD and entity.parent)
        return tuple(method for method in methods if method.file.facts.language == self.language.name)

    def _method_names(self, cls: Entity) -> set[str]:
        """Return the names of a type's own and promoted methods."""
        names: set[str] = set()
        for holder, has_methods in self.types.embedded_in(Instance(cls)):
            if not isinstance(holder, Instance) or holder.of.is_library:
                continue
            if holder.of.kind is SymbolKind.INTERFACE:
                declared = self.project.names(holder.of.file, holder.of.definition.scope)
                names.update(name for name in declared if name not in self.types.type_parameters(holder.of))
            elif has_methods:
                folder = self.modules.package_of(holder.of.file).folder
                names.update(self._methods_by_type(folder).get(holder.of.name, ()))
        return names

    @memoized
    def _methods_by_type(self, folder: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self.modules.files_in(folder):
            for receiver, _, name in (bound.rpartition(".") for bound in self.project.names(file, FILE_SCOPE)):
                found.setdefault(receiver, []).append(name)
        return found

    def _satisfies(self, cls: Entity, interface: Entity) -> bool:
        """Tell whether a type has an interface's methods. Those of an embedded foreign one are taken as present."""
        return all(self._provides(cls, method) for method in self._method_set(interface))

    @memoized
    def _method_set(self, interface: Entity) -> tuple[Entity, ...]:
        found = (self.members.find(interface, name, AS_CALLEE) for name in sorted(self._method_names(interface)))
        return tuple(method for methods in found for method in in_repository(methods))

    def _provides(self, cls: Entity, required: Entity) -> bool:
        found, package_of = self.members.find(Instance(cls), required.name, AS_CALLEE), self.modules.package_of
        methods = (entity for entity in map(entity_of, found) if entity and entity.kind is SymbolKind.METHOD)
        if not required.name[0].isupper():
            methods = (method for method in methods if package_of(method.file) == package_of(required.file))
        return any(_same_types(self._signature(method), self._signature(required)) for method in methods)

    @memoized
    def _signature(self, method: Entity) -> tuple[Values, ...]:
        parameters = self.project.definition(method).parameters
        return (*(self.types.parameter_type(method, parameter) for parameter in parameters), self.calls.returns(method))


class GoTargets(BaseTargets):
    """Conversions, imports of whole packages, and satisfied interfaces."""

    overrides: GoOverrides

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        """Yield a call's targets. Calling a type converts to it, which constructs nothing."""
        is_call = file.facts.sites[index].kind is EdgeKind.CALLS
        for kind, target, certain in super().call_targets(file, index):
            yield EdgeKind.REFERENCES if is_call and kind is EdgeKind.CONSTRUCTS else kind, target, certain

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        if site.kind is not EdgeKind.IMPORTS:
            yield from super().use_targets(file, site)
            return
        for package in self.evaluator.evaluate(site.target, site_point(file, site)):
            for path in self.project.paths_in(package.folder) if isinstance(package, Package) else ():
                if path.endswith(".go") and not path.endswith("_test.go"):
                    yield EdgeKind.IMPORTS, path, True

    def definition_targets(self, entity: Entity) -> Iterator[EdgeTarget]:
        yield from super().definition_targets(entity)
        if entity.kind is SymbolKind.CLASS:
            yield from ((EdgeKind.INHERITS, interface.id, True) for interface in self.overrides.interfaces(entity))


def _result(value: Value, position: int) -> Values:
    """Return one of several results. The second result of an index, a receive or an assertion is a bool."""
    if isinstance(value, Foreign) and value.type == extract.TUPLE:
        return argument(value, position)
    return FOREIGN if position else (value,)


def _same_types(first: tuple[Values, ...], second: tuple[Values, ...]) -> bool:
    """Compare two lists of types. A type parameter, or a type that is not known, matches any."""
    return len(first) == len(second) and all(
        not (ours and theirs) or any(_same_type(own, other) for own in ours for other in theirs)
        for ours, theirs in zip(first, second, strict=True)
    )


def _same_type(first: Value, second: Value) -> bool:
    if isinstance(first, TypeVariable) or isinstance(second, TypeVariable):
        return True
    (name, inner), (other_name, other_inner) = _shape(first), _shape(second)
    return name == other_name and _same_types(inner, other_inner)


def _shape(value: Value) -> tuple[Hashable, tuple[Values, ...]]:
    """Return what identifies a type's constructor, and the types that it is applied to."""
    match value:
        case Instance(cls, arguments):
            return cls, arguments
        case Foreign(name, arguments):
            return _SAME_TYPE.get(name, name), arguments
        case Signature(parameters, returns):
            return Signature, (*parameters, returns)
    return type(value), ()


PARTS = Parts(
    modules=GoModules,
    types=GoTypes,
    members=GoMembers,
    overloads=GoOverloads,
    overrides=GoOverrides,
    calls=GoCalls,
    generics=GoGenerics,
    evaluator=GoEvaluator,
    targets=GoTargets,
    accounting=GoAccounting,
)
