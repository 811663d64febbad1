"""The order in which Kotlin looks for a name: locals, then each implicit receiver, then the top level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ....core.code import CALLABLE_KINDS
from ...extraction.expressions import Defined, Special, TypeParameter
from ...extraction.facts import CLASS_SCOPE, FILE_SCOPE, FUNCTION_SCOPE, NONE, Binding
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.memo import memoized
from ...linking.names import BaseNames, reaching
from ...linking.values import (
    VARIABLE_KINDS,
    Bound,
    External,
    Foreign,
    Instance,
    LanguageValue,
    Value,
    Values,
    entity_of,
    union,
)
from ..java.extract import PRIVATE
from . import forms
from .overloads import KotlinOverloads
from .packages import KotlinModules
from .types import KotlinTypes, has_receiver

UNKNOWN_OWNER = External()
"""The receiver of an extension, where its type is not known."""


class Local(LanguageValue, frozen=True):
    """A local variable or a parameter."""

    values: Values


class Applying(LanguageValue, frozen=True):
    """A variable that holds a function with a receiver, and that is called on a receiver."""

    variable: Value


class ImplicitReceiver(Struct, frozen=True):
    label: str
    values: Values
    """The types that it has, which are several after a smart cast, and none if it is not known."""


class KotlinNames(BaseNames):
    """The look-up of values and callees. It gives levels of candidates, and the first that has a fitting one wins.

    An empty level stands for an implicit receiver that may have the member, for all that is known.
    """

    modules: KotlinModules
    types: KotlinTypes
    overloads: KotlinOverloads

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        if role is AS_TYPE:
            return super().lookup(name, point, role)
        found = self.first_variable(self.bare_levels(name, point, AS_VALUE))
        return found[0].values if found and type(found[0]) is Local else found or (External(name),)

    def in_function(self, file: File, every: Sequence[Binding], at: int, role: NameRole, nested: bool) -> Values | None:
        """Find a local type, which is seen throughout its scope."""
        return self.values_of(file, [binding for binding in every if self.suits(file, binding, role)]) or None

    def in_class(self, cls: Entity, name: str, point: Point, role: NameRole) -> Values | None:
        if (found := self.declared_in(cls, name, role)) or point.at == cls.definition.start:
            return found  # While its bases are being read, a class has inherited nothing yet.
        return self.members.find(cls, name, role) or None

    def first_variable(self, levels: Iterator[Values]) -> Values:
        """Return the variable, class or object that a name means where it is not called."""
        for level in levels:
            if found := self.overloads.choose_property(level):
                return found
        return ()

    def bare_levels(self, name: str, point: Point, role: NameRole) -> Iterator[Values]:
        """Yield the candidates for a name that has no receiver before it."""
        for level in self._local_levels(name, point):
            if plain := _plain(level):
                yield plain
        receivers = self.receivers(point)
        for receiver in receivers:
            if receiver.values:
                yield from self._on_receiver(receiver.values, name, point, role, receivers)
            if not receiver.values or (type(receiver.values[0]) is Foreign and name in self.modules.library.by_name):
                yield ()
        for level in self.modules.levels(name, point.file, ()):
            if plain := _plain(level):
                yield plain

    def member_levels(self, owners: Values, name: str, point: Point, role: NameRole) -> Iterator[Values]:
        """Yield the candidates for `owner.name`: members, then extensions."""
        return self._on_receiver(owners or (UNKNOWN_OWNER,), name, point, role, None)

    def receivers(self, point: Point) -> list[ImplicitReceiver]:
        """Return the implicit receivers, innermost first. A class as a value stands for its companion and statics."""
        file, index = point.file, point.scope
        found: list[ImplicitReceiver] = []
        narrowed: Values = ()
        has_instance = True
        while index != NONE:
            scope, owner = file.scopes[index], file.owner(index)
            if scope.kind >= FUNCTION_SCOPE:
                if casts := self.project.bindings(file, index, forms.NARROWED_THIS):
                    narrowed += self.values_of(file, reaching(casts, point.at))
                if forms.THIS in scope.names and (receiver := self._receiver_of(file, index)):
                    found.append(ImplicitReceiver(receiver.label, narrowed + receiver.values))
                    narrowed = ()
            elif scope.kind is CLASS_SCOPE and owner:
                traits = self.project.definition(owner).traits
                if has_instance or forms.OBJECT in traits:
                    found.append(ImplicitReceiver(owner.name, narrowed + self.types.own_instance(owner)))
                found.append(ImplicitReceiver("Companion", (owner,)))
                narrowed, has_instance = (), has_instance and (forms.INNER in traits or owner.is_local)
            elif owner and owner.is_type:
                has_instance = False
            index = scope.parent
        return found

    @memoized
    def may_have_unknown_receiver(self, file: File, index: int) -> bool:
        """Tell whether a scope is in a lambda that is passed to an unknown callee, which may give it any receiver."""
        if index == NONE:
            return False
        for binding in self.project.bindings(file, index, forms.THIS) if forms.THIS in file.scopes[index].names else ():
            if type(binding.value) is Special and self._expected(file, binding) is None:
                return True
        return bool(self.may_have_unknown_receiver(file, file.scopes[index].parent))

    @memoized
    def _receiver_of(self, file: File, scope: int) -> ImplicitReceiver | None:
        binding = self.project.bindings(file, scope, forms.THIS)[0]
        if type(binding.value) is not Special:
            opener = file.opener(scope)
            return ImplicitReceiver(opener.name if opener else "", self.value_of(file, binding))
        expected = self._expected(file, binding)
        if expected is None or not has_receiver(expected):
            return None
        return ImplicitReceiver(binding.value.text, expected.arguments[0])

    def _on_receiver(
        self, owners: Values, name: str, point: Point, role: NameRole, receivers: list[ImplicitReceiver] | None
    ) -> Iterator[Values]:
        for owner in owners:
            if members := _plain(self._visible(owner, name, point, role)):
                yield members
        for level in self._local_levels(name, point):
            if extensions := self._extending(level, owners, role):
                yield extensions
        for receiver in self.receivers(point) if receivers is None else receivers:
            for holder in receiver.values:
                members = self._visible(holder, name, point, role)
                if members and (extensions := self._extending(members, owners, role)):
                    yield extensions
        lineage = (above for owner in owners for above in self.types.supertypes(owner))
        for level in self.modules.extension_levels(name, point.file, lineage):
            if extensions := self._extending(level, owners, role):
                yield extensions

    def _visible(self, owner: Value, name: str, point: Point, role: NameRole) -> Values:
        if type(owner) is Instance and forms.EXPECT in owner.of.definition.traits:
            actual = self.modules.on_platform(owner.of, point.file)
            owner = Instance(actual, owner.arguments) if actual.is_type else owner
        found = self.members.find(owner, name, role)
        return found and tuple(value for value in found if _is_visible(value, point))

    def _extending(self, level: Values, owners: Values, role: NameRole) -> Values:
        """Return the extensions in a level, each bound to every type of the receiver."""
        found: list[Value] = []
        for value in level:
            entity = entity_of(value)
            if entity and entity.has(forms.EXTENSION):
                type_map = value.type_map if type(value) is Bound else ()
                found += [Bound(entity, owner, type_map) for owner in owners]
            elif role is AS_CALLEE and any(map(has_receiver, self._declared(value))):
                found.append(Applying(value))
        return tuple(found)

    def _declared(self, value: Value) -> Values:
        if type(value) is Local:
            return value.values
        entity = entity_of(value)
        return self.types.declared_type(entity) if entity and entity.kind in VARIABLE_KINDS else ()

    def _local_levels(self, name: str, point: Point) -> Iterator[Values]:
        """Yield what each function and block binds the name to, and the parameters of a class in its initializers."""
        file, index = point.file, point.scope
        is_initializer = True
        while index != FILE_SCOPE:
            scope = file.scopes[index]
            if scope.kind >= FUNCTION_SCOPE:
                if name in scope.names and (level := self._locals(file, index, name, point.at)):
                    yield level
                opener = file.opener(index)
                is_initializer &= not (opener and opener.kind in CALLABLE_KINDS) and "field" not in scope.names
            elif scope.kind is CLASS_SCOPE:
                bound = self.in_scope(file, index, name, AS_VALUE) if is_initializer else None
                if level := tuple(one for one in bound or () if type(one) is Entity and one.has(forms.PARAMETER)):
                    yield level
                is_initializer = scope.local_root != NONE
            if scope.local_root == index:
                self.project.bindings(file, index, name)
            index = scope.parent

    def _locals(self, file: File, scope: int, name: str, at: int) -> Values:
        bindings = self.project.bindings(file, scope, name)
        defined = (file.entities[one.value.definition] for one in bindings if type(one.value) is Defined)
        found: list[Value] = [entity for entity in defined if entity.definition.start <= at]
        variables = [one for one in bindings if one.start <= at and type(one.value) not in (Defined, TypeParameter)]
        if variables and self._is_bound(file, variables[-1]):
            found.append(Local(self.value_of(file, variables[-1])))
        return tuple(found)

    def _is_bound(self, file: File, binding: Binding) -> bool:
        """Tell whether a binding holds. `it` does only in a lambda that takes exactly one parameter."""
        if type(binding.value) is not Special or binding.value.form != forms.IMPLICIT_IT:
            return True
        expected = self._expected(file, binding)
        return expected is None or len(expected.arguments) - has_receiver(expected) == 2

    def _expected(self, file: File, binding: Binding) -> Foreign | None:
        point = Point(file, binding.written_in, binding.start - 1)
        operands = binding.value.operands if type(binding.value) is Special else ()
        return self.types.function_type(union(self.evaluator.evaluate(operand, point) for operand in operands))


def _plain(level: Values) -> Values:
    return level and tuple(value for value in level if not ((one := entity_of(value)) and one.has(forms.EXTENSION)))


def _is_visible(member: Value, point: Point) -> bool:
    entity = entity_of(member)
    if entity is None or not entity.has(PRIVATE):
        return entity is not None
    cls = (entity.parent or entity).definition
    return entity.file is point.file and cls.start <= point.at <= cls.end
