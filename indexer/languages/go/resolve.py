"""Go's values and calls, and which types satisfy which interfaces."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Expression, Lambda, Special
from ...extraction.facts import FILE_SCOPE, Site
from ...linking.calls import site_place
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.resolver import Target, in_repository
from ...linking.values import (
    Foreign,
    Instance,
    Outside,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    argument,
    entity_of,
    union,
)
from .names import GoNames, Package, UnnamedStruct
from .reading import ARITHMETIC, CHANNEL, KEY, MAP, PLAIN, RANGE, RECEIVER_PARAMETER, RESULT, SLICE, STRUCT, TUPLE

_FOREIGN: Values = (Foreign(),)
_SAME_TYPE = {"any": PLAIN, "byte": "uint8", "rune": "int32"}


class GoResolver(GoNames):
    # Values

    def special(self, expression: Special, place: Place) -> Values:
        form, operands, text = expression.form, expression.operands, expression.text
        if form in (SLICE, MAP, CHANNEL, TUPLE, PLAIN):
            return (Foreign(form, tuple(self.typed(operand, place) for operand in operands)),)
        if form == STRUCT and isinstance(operands[0], Lambda):
            return (UnnamedStruct(place.file, operands[0].scope),)
        values = self.evaluate(operands[0], place)
        if form == RECEIVER_PARAMETER:
            instances = union(self.own_instance(one) for one in values if isinstance(one, Entity))
            return union(argument(instance, int(text)) for instance in instances)
        if form == RESULT:
            return union(_result(value, int(text)) for value in values)
        if form == RANGE:
            return union(self._ranged(value, int(text)) for value in values)
        if form == KEY:
            is_map = any(
                isinstance(one, Foreign) and one.arguments for value in values for one in self.underlying(value)
            )
            fields = (self.members(value, text, Role.VALUE) for value in values)
            return self.lookup(text, place, Role.VALUE) if is_map else union(fields)
        if form == ARITHMETIC and not any(isinstance(value, Instance) for value in values):
            return self.evaluate(operands[1], place)
        return values

    def _ranged(self, collection: Value, position: int) -> Values:
        found: list[Values] = []
        for value in self.underlying(collection):
            if isinstance(value, Signature):
                yields = (self.signature_of(one) for group in value.parameters[:1] for one in group)
                found += (group for one in yields if one for group in one.parameters[position : position + 1])
            elif isinstance(value, Foreign) and value.type in (MAP, CHANNEL):
                found.append(argument(value, position))
            else:
                found.append(self.element(value, -1) if position else _FOREIGN)
        return union(found)

    def element(self, collection: Value, position: int) -> Values:
        containers = (one for one in self.underlying(collection) if isinstance(one, Foreign))
        return union(argument(one, -1) if one.arguments else _FOREIGN for one in containers)

    def signature_of(self, value: Value) -> Signature | None:
        return next((one for one in self.underlying(value) if isinstance(one, Signature)), None)

    def bound_of(self, bound: Expression | None, place: Place) -> Values:
        """It may name any type parameter of the list, even a later one."""
        return self.typed(bound, Place(place.file, place.scope, place.at + 1))

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        """`S ~[]E` learns `E` too, and a named slice is passed as a slice."""
        if isinstance(wanted, Variable):
            for bound in wanted.bound:
                self.unify(bound, passed, given)
        elif isinstance(wanted, Foreign):
            passed = union(map(self.underlying, passed))
        super().unify(wanted, passed, given)

    # Calls

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Brackets after something that is no function or type were an index: `handlers[name](request)`."""
        if site.type_arguments:
            candidates = union(map(self.subscript, candidates))
        return self.built_with(candidates, file)

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if isinstance(callee, Outside | Foreign):
            return _FOREIGN
        return (
            (callee,)
            if isinstance(callee, Variable) and not self.signature_of(callee)
            else super().call(callee, file, site)
        )

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        return ()

    def call_targets(self, file: File, index: int) -> Iterator[Target]:
        """Calling a type converts to it, which builds nothing."""
        is_call = file.facts.sites[index].kind is EdgeKind.CALLS
        for kind, target, certain in super().call_targets(file, index):
            yield EdgeKind.REFERENCES if is_call and kind is EdgeKind.CONSTRUCTS else kind, target, certain

    def use_targets(self, file: File, site: Site) -> Iterator[Target]:
        if site.kind is not EdgeKind.IMPORTS:
            yield from super().use_targets(file, site)
            return
        for package in self.evaluate(site.target, site_place(file, site)):
            for path in self.project.paths_in(package.folder) if isinstance(package, Package) else ():
                if path.endswith(".go") and not path.endswith("_test.go"):
                    yield EdgeKind.IMPORTS, path, True

    # Interfaces

    def definition_targets(self, entity: Entity) -> Iterator[Target]:
        """A method that hides an embedded one does not override it: Go dispatches through interfaces only."""
        if entity.is_type:
            yield from super().definition_targets(entity)
        if entity.kind is SymbolKind.CLASS:
            names = self._method_names(entity)
            interfaces = {method.parent for name in names for method in self._required(name)}
            satisfied = (one for one in interfaces if one and self._satisfies(entity, one))
            yield from ((EdgeKind.INHERITS, interface.id, True) for interface in satisfied)
        elif entity.kind is SymbolKind.METHOD and entity.parent is None:
            receivers = self.in_package(self.package_of(entity.file), entity.definition.qualified.partition(".")[0])
            for method in self._required(entity.name):
                if (interface := method.parent) and any(
                    self._satisfies(one, interface) for one in in_repository(receivers)
                ):
                    yield EdgeKind.OVERRIDES, method.id, True

    @remembered
    def _required(self, name: str) -> tuple[Entity, ...]:
        """The methods of that name in every interface of the repository."""
        methods = (one for one in self.project.named(name) if one.kind is SymbolKind.METHOD and one.parent)
        return tuple(one for one in methods if one.file.facts.language == self.language.name)

    def _method_names(self, cls: Entity) -> set[str]:
        """Its own and the promoted ones."""
        names: set[str] = set()
        for holder, has_methods in self.embedded_in(Instance(cls)):
            if not isinstance(holder, Instance) or holder.of.is_library:
                continue
            if holder.of.kind is SymbolKind.INTERFACE:
                declared = self.project.names(holder.of.file, holder.of.definition.scope)
                names.update(name for name in declared if name not in self.type_parameters(holder.of))
            elif has_methods:
                names.update(self._methods_by_type(self.package_of(holder.of.file).folder).get(holder.of.name, ()))
        return names

    @remembered
    def _methods_by_type(self, folder: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self.files_in(folder):
            for receiver, _, name in (bound.rpartition(".") for bound in self.project.names(file, FILE_SCOPE)):
                found.setdefault(receiver, []).append(name)
        return found

    def _satisfies(self, cls: Entity, interface: Entity) -> bool:
        """What an embedded interface from outside asks for is not known, and is taken as met."""
        return all(self._provides(cls, method) for method in self._method_set(interface))

    @remembered
    def _method_set(self, interface: Entity) -> tuple[Entity, ...]:
        names = sorted(self._method_names(interface))
        return tuple(one for name in names for one in in_repository(self.members(interface, name, Role.CALLEE)))

    def _provides(self, cls: Entity, required: Entity) -> bool:
        found = self.members(Instance(cls), required.name, Role.CALLEE)
        methods = (one for one in map(entity_of, found) if one and one.kind is SymbolKind.METHOD)
        if not required.name[0].isupper():
            methods = (one for one in methods if self.package_of(one.file) == self.package_of(required.file))
        return any(_same_types(self._signature(one), self._signature(required)) for one in methods)

    @remembered
    def _signature(self, method: Entity) -> tuple[Values, ...]:
        parameters = self.project.definition(method).parameters
        return (*(self.parameter_type(method, parameter) for parameter in parameters), self.returns(method))


def _result(value: Value, position: int) -> Values:
    """One of several results. The second result of an index, a receive or an assertion is a bool."""
    if isinstance(value, Foreign) and value.type == TUPLE:
        return argument(value, position)
    return _FOREIGN if position else (value,)


def _same_types(first: tuple[Values, ...], second: tuple[Values, ...]) -> bool:
    """A type parameter, or a type that is not known, matches any."""
    return len(first) == len(second) and all(
        not (left and right) or any(_same_type(one, other) for one in left for other in right)
        for left, right in zip(first, second, strict=True)
    )


def _same_type(first: Value, second: Value) -> bool:
    if isinstance(first, Variable) or isinstance(second, Variable):
        return True
    (name, inner), (other_name, other_inner) = _shape(first), _shape(second)
    return name == other_name and _same_types(inner, other_inner)


def _shape(value: Value) -> tuple[Hashable, tuple[Values, ...]]:
    match value:
        case Instance(cls, arguments):
            return cls, arguments
        case Foreign(name, arguments):
            return _SAME_TYPE.get(name, name), arguments
        case Signature(parameters, returns):
            return Signature, (*parameters, returns)
    return type(value), ()


RESOLVER = GoResolver
