"""Types as values: pointers, `const`, aliases, templates, and the operators through which objects travel."""

from __future__ import annotations

from collections.abc import Iterable

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Builtin, Expression, Receiver, Special
from ...extraction.facts import FILE_SCOPE, NONE, Site
from ...linking.calls import is_function
from ...linking.classes import OUTSIDE, Ancestor
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.values import (
    Bound,
    Foreign,
    Instance,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    argument,
    entity_of,
    substitute,
    union,
)
from . import forms
from .forms import CONST, POINTER, SPECIALIZED, TAKES_ARGUMENTS
from .headers import HeaderLookup
from .includes import best, doubt
from .lookup import Namespace

_MOST_ARROWS = 4
# The const of these does not reach what they point at.
_HANDLES = frozenset({"unique_ptr", "shared_ptr", "weak_ptr", "reference_wrapper", "span", "__iterator"})


class Constant(Instance, frozen=True):
    """An instance that is const."""


class MemberResolver(HeaderLookup):
    infers_returns = True

    def typed(self, written: Expression | None, place: Place) -> Values:
        if type(written) is Builtin:
            if written == forms.AUTO:  # A parameter of a generic lambda.
                return ()
            return (Foreign(written.type, tuple(self.typed(one, place) for one in written.arguments)),)
        if type(written) is Special and written.form in (CONST, forms.RVALUE):
            found = self.typed(written.operands[0], place)
            return as_const(found) if written.form == CONST else found
        if type(written) is Applied:
            return self._specialized(super().typed(written, place))
        return super().typed(written, place)

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        return (Foreign(name, arguments),)

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        if isinstance(named, Bound):
            return substitute(self.instance_of(named.member, arguments), dict(named.given))
        if isinstance(named, Entity) and named.kind is SymbolKind.MACRO:
            return self._macro_type(named)
        if isinstance(named, Entity) and named.is_type and (outer := self._outer_parameters(named)):
            own = len(named.definition.type_parameters)
            arguments = (*(*arguments, *[()] * own)[:own], *((Variable(name),) for name in outer))
        return super().instance_of(named, arguments)

    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        """A class inside a template has that template's parameters too."""
        return super().type_parameters(cls) + self._outer_parameters(cls)

    def _outer_parameters(self, cls: Entity) -> tuple[str, ...]:
        outer = cls.parent
        return self.type_parameters(outer) if outer is not None and outer.is_type else ()

    def evaluate(self, expression: Expression, place: Place) -> Values:
        if type(expression) is Receiver:
            found = super().evaluate(expression, place)
            return as_const(found) if self.is_const_at(place) else found
        return super().evaluate(expression, place)

    def is_const_at(self, place: Place) -> bool:
        owner = place.file.owner(place.scope)
        return owner is not None and CONST in self.project.definition(owner).traits

    def in_class(self, cls: Entity, name: str, place: Place, role: Role) -> Values | None:
        found = super().in_class(cls, name, place, role)
        if found and role is not Role.TYPE and self.is_const_at(place):
            return union(self.members(one, name, role) for one in as_const(self.own_instance(cls)))
        return found

    def owners(self, written: Expression, place: Place, role: Role) -> Values:
        """C keeps no note of the pointers along a chain."""
        found = self.evaluate(written, place)
        return found if self.overloading else union(map(without_pointers, found))

    def special(self, expression: Special, place: Place) -> Values:
        form, first = expression.form, next(iter(expression.operands), None)
        if form == forms.SCOPE:
            return self._qualifier(first, place.file, place.scope)
        if first is None or form == forms.PASTED:
            return ()
        if form == forms.INITIALIZED:
            found = union(map(self._class_initialized, self.denote(first, place, Role.VALUE)))
            return found or OUTSIDE
        operand = self.evaluate(first, place)
        if form == forms.ARROW:
            return union(self._pointed_at(one, _MOST_ARROWS) for one in operand)
        if form == forms.DEREFERENCE:
            return union(self._operated(one, "*") for one in operand)
        if form == forms.OPERATOR:
            return union(self._operated(one, expression.text, is_binary=True) for one in operand)
        return operand

    def members(self, owner: Value, name: str, role: Role) -> Values:
        if type(owner) is Namespace:
            return self._in_namespaces(owner, name, role)
        if isinstance(owner, Instance) and owner.of.kind is SymbolKind.ENUM and owner.of.definition.scope == NONE:
            return self.lookup(name, owner.of.signature_place, role)
        return super().members(owner, name, role)

    def own_members(self, cls: Entity, name: str, role: Role) -> Values | None:
        found = self.declared_in(cls, name, role)
        scope = cls.definition.scope
        if self.overloading and scope != NONE and (brought := self.project.bindings(cls.file, scope, f"using {name}")):
            inherited = union(self.denote(one.value, Place(cls.file, scope), role) for one in brought)
            return union((found or (), inherited)) or None
        if found and len(found) > 1 and not any(map(is_function, found)):
            entities = [one for one in found if isinstance(one, Entity)]
            return tuple(best(entities, lambda one: (not one.has(SPECIALIZED), -doubt(one)))[:1]) or found
        return found

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: Role) -> Values:
        found = super().inherited(lineage, receiver, name, role)
        return tuple(
            Bound(one.member, receiver, one.given) if isinstance(one, Bound) and one.receiver != receiver else one
            for one in found
        )

    def through(self, found: Values, holder: Instance, receiver: Value) -> Values:
        """An alias inside a template depends on the template's arguments too."""
        given = self.given_by(holder)
        return tuple(
            Bound(one, receiver, given)
            if given and isinstance(one, Entity) and one.kind in (SymbolKind.TYPE_ALIAS, SymbolKind.CLASS)
            else one
            for one in super().through(found, holder, receiver)
        )

    def held(self, denoted: Value) -> Values:
        if isinstance(denoted, Entity) and denoted.kind is SymbolKind.MACRO and not denoted.has(TAKES_ARGUMENTS):
            return self.macro_value(denoted)
        found = super().held(denoted)
        is_const = isinstance(denoted, Bound) and type(denoted.receiver) is Constant
        return as_const(found) if is_const else found

    @remembered
    def macro_value(self, macro: Entity) -> Values:
        written = self.project.definition(macro)
        if written.value is None or forms.last_name(written.value) == macro.name:
            return ()
        return self.evaluate(written.value, Place(macro.file, max(written.scope, FILE_SCOPE), written.end))

    def call(self, callee: Value, file: File, site: Site) -> Values:
        entity = entity_of(callee)
        if entity is not None and entity.kind is SymbolKind.MACRO:
            return self.macro_value(entity)
        if isinstance(callee, Signature):
            return callee.returns
        if isinstance(callee, Bound) and callee.member.kind is SymbolKind.TYPE_ALIAS:
            return self.instance_of(callee, ())
        found = super().call(callee, file, site)
        return self._with_const_of(callee, found)

    def callable_parts(self, value: Value) -> Values:
        """What runs when a value is called."""
        if not isinstance(value, Instance):
            return (value,)
        if value.of.is_library and value.of.name == "function":
            return argument(value, 0)
        return self.members(value, "operator()", Role.CALLEE)

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign):
            return argument(collection, max(position, 0)) if collection.type in (POINTER, "std::tuple") else ()
        if position >= 0:
            name = ("first", "second", "")[min(position, 2)]
            return union(self.held(one) for one in self.members(collection, name, Role.VALUE) if entity_of(one))
        return union(self._operated(one, "*") for one in self.method_result(collection, "begin"))

    def method_result(self, receiver: Value, name: str, parameters: int | None = None) -> Values:
        methods = [
            one for one in self.members(receiver, name, Role.CALLEE) if isinstance(one, Bound) and is_function(one)
        ]
        if parameters is not None:
            methods = [one for one in methods if len(one.member.definition.parameters) == parameters]
        methods = best(methods, lambda one: one.member.has(CONST) == (type(receiver) is Constant))
        return union(self._with_const_of(one, self.returned_by(one)) for one in methods)

    def _with_const_of(self, callee: Value, results: Values) -> Values:
        """The library stub writes each accessor of a container once, for const and not."""
        if not (isinstance(callee, Bound) and callee.member.is_library and type(holder := callee.receiver) is Constant):
            return results
        if holder.of.name in _HANDLES:
            return results
        return tuple(
            Instance(one.of, tuple(map(as_const, one.arguments)))
            if _is_iterator(one) and isinstance(one, Instance)
            else one
            for one in as_const(results)
        )

    def _pointed_at(self, value: Value, steps: int) -> Values:
        if isinstance(value, Instance) and steps:
            return union(self._pointed_at(one, steps - 1) for one in self.method_result(value, "operator->"))
        if isinstance(value, Foreign):
            # A smart pointer from an unknown library is taken to point at its first argument.
            is_known = value.type == POINTER or not value.arguments or "ptr" in value.type.lower()
            return (argument(value, 0) if value.arguments else (value,)) if is_known else ()
        return ()

    def _operated(self, value: Value, operator: str, is_binary: bool = False) -> Values:
        is_access = operator == "[]" or not is_binary
        if isinstance(value, Instance):
            if value.of.kind is SymbolKind.ENUM:
                return self.builtin("int")
            return self.method_result(value, f"operator{operator}", int(is_binary)) or (() if is_access else (value,))
        if isinstance(value, Foreign):
            return self._pointed_at(value, 0) if is_access else (value,)
        return (value,) if isinstance(value, Signature) else ()

    def _class_initialized(self, named: Value) -> Values:
        """By `: name(...)` in a constructor, where the name is that of a field or a class."""
        entity = entity_of(named)
        values = self.held(named) if entity and entity.kind is SymbolKind.FIELD else self.instance_of(named, ())
        return tuple(one.of for one in values if isinstance(one, Instance))

    def _specialized(self, values: Values) -> Values:
        """Puts a full specialization in the place of its template."""
        if len(values) != 1 or not isinstance(found := values[0], Instance) or found.of.is_library:
            return values
        for special in self._specializations(found.of):
            written = special.definition.value
            wanted = written.arguments if isinstance(written, Applied) else ()
            arguments = tuple(self.typed(one, special.signature_place) for one in wanted)
            if all(arguments) and arguments == found.arguments[: len(arguments)]:
                return (Instance(special),)
        return values

    @remembered
    def _specializations(self, cls: Entity) -> tuple[Entity, ...]:
        namesakes = (one for one in self.project.named(cls.name) if one.is_type and one.has(SPECIALIZED))
        same = (one for one in namesakes if one.definition.qualified == cls.definition.qualified)
        return tuple(one for one in same if not one.definition.type_parameters)

    @remembered
    def _macro_type(self, macro: Entity) -> Values:
        written = self.project.definition(macro).value
        return (
            () if forms.last_name(written) in ("", macro.name) else self.typed(written, Place(macro.file, FILE_SCOPE))
        )

    @remembered
    def _qualifier(self, written: Expression | None, file: File, scope: int) -> Values:
        return self.qualifier(written, Place(file, scope, _END))

    @remembered
    def _in_namespaces(self, namespace: Namespace, name: str, role: Role) -> Values:
        return self.in_namespaces(namespace, name, role)


_END = 1 << 40


def as_const(values: Values) -> Values:
    return tuple(Constant(one.of, one.arguments) if type(one) is Instance else one for one in values)


def without_pointers(value: Value) -> Values:
    if type(value) is Foreign and value.type == POINTER:
        return union(map(without_pointers, argument(value, 0)))
    return (value,)


def _is_iterator(value: Value) -> bool:
    return isinstance(value, Instance) and value.of.name == "__iterator"
