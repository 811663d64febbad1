"""The types, members and expressions of C and C++: pointers, `const`, aliases, templates and operators."""

from __future__ import annotations

from collections.abc import Iterable

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Builtin, Expression, Receiver, Result, Special, last_name
from ...extraction.facts import FILE_SCOPE, NONE
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, NameRole
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator
from ...linking.types import BaseMembers, BaseTypes
from ...linking.values import (
    EXTERNAL,
    Ancestor,
    Bound,
    Foreign,
    Instance,
    Signature,
    TypeVariable,
    Value,
    Values,
    argument,
    best,
    entity_of,
    is_function,
    substitute,
    type_map_of,
    union,
)
from . import forms
from .forms import CONST, MACRO, POINTER, SPECIALIZED, TAKES_ARGUMENTS
from .modules import rarity
from .names import CNames, ConstInstance, Namespaces, Qualifier, as_const

_MOST_ARROWS = 4
_END_OF_FILE = 1 << 40
# The const of these does not reach what they point at.
_HANDLES = frozenset({"unique_ptr", "shared_ptr", "weak_ptr", "reference_wrapper", "span", "__iterator"})


class Evaluated(Special, frozen=True, tag=-1):
    """An expression that replaces a call inside a macro, once its result is known. It is never stored."""

    values: Values = ()


class CTypes(BaseTypes):
    """Built-in types, `const`, macros that name a type, and templates with their specializations."""

    members: CMembers

    def resolve(self, written: Expression | None, point: Point) -> Values:
        if type(written) is Builtin:
            if written == forms.AUTO:  # A parameter of a generic lambda.
                return ()
            return (Foreign(written.type, tuple(self.resolve(inner, point) for inner in written.arguments)),)
        if type(written) is Special and written.form in (CONST, forms.RVALUE):
            found = self.resolve(written.operands[0], point)
            return as_const(found) if written.form == CONST else found
        found = super().resolve(written, point)
        return self._specialized(found) if type(written) is Applied else found

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        return (Foreign(name, arguments),)

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        if isinstance(named, Bound):
            return substitute(self.instance_of(named.member, arguments), dict(named.type_map))
        if isinstance(named, Entity) and named.kind is MACRO:
            return self._macro_type(named)
        if isinstance(named, Entity) and named.is_type and (outer := self._outer_parameters(named)):
            own = len(named.definition.type_parameters)
            arguments = (*(*arguments, *[()] * own)[:own], *((TypeVariable(name),) for name in outer))
        return super().instance_of(named, arguments)

    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        """Return a class's own type parameters, followed by those of the templates around it."""
        return super().type_parameters(cls) + self._outer_parameters(cls)

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign):
            return argument(collection, max(position, 0)) if collection.type in (POINTER, "std::tuple") else ()
        if position >= 0:
            fields = self.members.find(collection, ("first", "second", "")[min(position, 2)], AS_VALUE)
            return union(self.evaluator.held(field) for field in fields if entity_of(field))
        iterators = self.members.method_result(collection, "begin")
        return union(self.members.operator_result(iterator, "*") for iterator in iterators)

    def _outer_parameters(self, cls: Entity) -> tuple[str, ...]:
        outer = cls.parent
        return self.type_parameters(outer) if outer is not None and outer.is_type else ()

    def _specialized(self, values: Values) -> Values:
        """Put a full specialization in the place of its template."""
        if len(values) != 1 or not isinstance(found := values[0], Instance) or found.of.is_library:
            return values
        for specialization in self._full_specializations(found.of):
            written = specialization.definition.value
            wanted = written.arguments if isinstance(written, Applied) else ()
            arguments = tuple(self.resolve(inner, specialization.signature_point) for inner in wanted)
            if all(arguments) and arguments == found.arguments[: len(arguments)]:
                return (Instance(specialization),)
        return values

    @memoized
    def _full_specializations(self, cls: Entity) -> tuple[Entity, ...]:
        namesakes = (other for other in self.project.named(cls.name) if other.is_type and other.has(SPECIALIZED))
        same = (other for other in namesakes if other.definition.qualified == cls.definition.qualified)
        return tuple(other for other in same if not other.definition.type_parameters)

    @memoized
    def _macro_type(self, macro: Entity) -> Values:
        body = self.project.definition(macro).value
        return () if last_name(body) in ("", macro.name) else self.resolve(body, Point(macro.file, FILE_SCOPE))


class CMembers(BaseMembers):
    """The members of namespaces, enums and classes, and the results of overloaded operators."""

    namespaces: Namespaces

    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if type(owner) is Qualifier:
            return self.namespaces.qualified(owner, name, role)
        if isinstance(owner, Instance) and owner.of.kind is SymbolKind.ENUM and owner.of.definition.scope == NONE:
            return self.names.lookup(name, owner.of.signature_point, role)
        return super().find(owner, name, role)

    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        found, scope = self.names.declared_in(cls, name, role), cls.definition.scope
        can_use = self.language.overloading and scope != NONE
        if can_use and (declarations := self.project.bindings(cls.file, scope, f"using {name}")):
            used = union(self.evaluator.denote(using.value, Point(cls.file, scope), role) for using in declarations)
            return union((found or (), used)) or None
        if found and len(found) > 1 and not any(map(is_function, found)):
            members = [member for member in found if isinstance(member, Entity)]
            return tuple(best(members, lambda member: (not member.has(SPECIALIZED), -rarity(member)))[:1]) or found
        return found

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: NameRole) -> Values:
        """Return the nearest members, and bind to `receiver` those that `using Base::name` brought in."""
        found = super().inherited(lineage, receiver, name, role)
        return tuple(
            Bound(value.member, receiver, value.type_map) if type(value) is Bound else value for value in found
        )

    def bind(self, found: Values, holder: Instance, receiver: Value) -> Values:
        """Bind the aliases and classes inside a template too, since they depend on its arguments."""
        type_map, kinds = self.types.type_arguments(holder), (SymbolKind.TYPE_ALIAS, SymbolKind.CLASS)
        return tuple(
            Bound(member, receiver, type_map)
            if type_map and isinstance(member, Entity) and member.kind in kinds
            else member
            for member in super().bind(found, holder, receiver)
        )

    def method_result(self, receiver: Value, name: str, arity: int | None = None) -> Values:
        """Return the result of a call that the language makes implicitly, such as that of `begin` in a loop."""
        methods = [found for found in self.find(receiver, name, AS_CALLEE) if type(found) is Bound]
        methods = [method for method in methods if is_function(method)]
        if arity is not None:
            methods = [method for method in methods if len(method.member.definition.parameters) == arity]
        methods = best(methods, lambda method: method.member.has(CONST) == (type(receiver) is ConstInstance))
        return union(with_const_of(method, self.calls.returned_by(method)) for method in methods)

    def operator_result(self, value: Value, operator: str, is_binary: bool = False) -> Values:
        """Return the result of an operator on `value`. Arithmetic that is not found keeps the type."""
        is_access = operator == "[]" or not is_binary
        if isinstance(value, Instance):
            if value.of.kind is SymbolKind.ENUM:
                return self.types.builtin("int")
            return self.method_result(value, f"operator{operator}", int(is_binary)) or (() if is_access else (value,))
        if isinstance(value, Foreign):
            return self.pointee(value) if is_access else (value,)
        return (value,) if isinstance(value, Signature) else ()

    def pointee(self, value: Value, steps: int = _MOST_ARROWS) -> Values:
        """Return what `->` reaches from a value, through at most `steps` overloads of that operator."""
        if isinstance(value, Instance) and steps:
            return union(self.pointee(result, steps - 1) for result in self.method_result(value, "operator->"))
        if isinstance(value, Foreign):
            # A smart pointer from an unknown library is taken to point at its first argument.
            is_known = value.type == POINTER or not value.arguments or "ptr" in value.type.lower()
            return (argument(value, 0) if value.arguments else (value,)) if is_known else ()
        return ()


class CEvaluator(BaseEvaluator):
    """Operators, qualifiers, the values of macros, and `this` in a const method."""

    names: CNames
    members: CMembers
    namespaces: Namespaces

    def evaluate(self, expression: Expression, point: Point) -> Values:
        found = super().evaluate(expression, point)
        return as_const(found) if type(expression) is Receiver and self.names.in_const_method(point) else found

    def owners(self, written: Expression, point: Point, role: NameRole) -> Values:
        """Evaluate what stands before a member. The facts of C do not tell `.` from `->`."""
        found = self.evaluate(written, point)
        return found if self.language.overloading else union(map(without_pointers, found))

    def special(self, expression: Special, point: Point) -> Values:
        if isinstance(expression, Evaluated):
            return expression.values
        form, first = expression.form, next(iter(expression.operands), None)
        if form == forms.SCOPE:
            return self._qualifier(first, point.file, point.scope)
        if first is None or form == forms.PASTED:
            return ()
        if form == forms.INITIALIZED:
            return union(map(self._initialized_class, self.denote(first, point, AS_VALUE))) or EXTERNAL
        if form == forms.PARAMETER and type(first) is Result:
            return self._parameter_classes(point.file, first.site, int(expression.text))
        operand = self.evaluate(first, point)
        if form == forms.ARROW:
            return union(map(self.members.pointee, operand))
        if form == forms.DEREFERENCE:
            return union(self.members.operator_result(value, "*") for value in operand)
        if form == forms.OPERATOR:
            return union(self.members.operator_result(value, expression.text, is_binary=True) for value in operand)
        return operand

    def held(self, denoted: Value) -> Values:
        if isinstance(denoted, Entity) and is_object_macro(denoted):
            return self.macro_value(denoted)
        found = super().held(denoted)
        return as_const(found) if type(denoted) is Bound and type(denoted.receiver) is ConstInstance else found

    @memoized
    def macro_value(self, macro: Entity) -> Values:
        written = self.project.definition(macro)
        if written.value is None or last_name(written.value) == macro.name:
            return ()
        return self.evaluate(written.value, Point(macro.file, max(written.scope, FILE_SCOPE), written.end))

    def _initialized_class(self, named: Value) -> Values:
        """Return the class that `: name(...)` constructs, where the name is that of a field or a base."""
        entity = entity_of(named)
        values = self.held(named) if entity and entity.kind is SymbolKind.FIELD else self.types.instance_of(named, ())
        return tuple(value.of for value in values if isinstance(value, Instance))

    def _parameter_classes(self, file: File, call: int, position: int) -> Values:
        functions = [callee for callee in self.calls.callees(file, call) if is_function(callee)]
        if len(functions) != 1 or (function := entity_of(functions[0])) is None:
            return ()
        declared = (
            self.types.parameter_type(function, taken) for taken in function.definition.parameters[position:][:1]
        )
        wanted = substitute(union(declared), type_map_of(functions[0]))
        return tuple(value.of for value in wanted if isinstance(value, Instance))

    @memoized
    def _qualifier(self, written: Expression | None, file: File, scope: int) -> Values:
        return self.namespaces.qualifier(written, Point(file, scope, _END_OF_FILE))


def is_object_macro(value: Value) -> bool:
    """Tell whether a value is a macro with no parameters. Before a parenthesis, it is another name for a function."""
    return type(value) is Entity and value.kind is MACRO and not value.has(TAKES_ARGUMENTS)


def with_const_of(callee: Value, results: Values) -> Values:
    """Make the results of a const container's method const. The library stub declares each accessor only once."""
    receiver = callee.receiver if type(callee) is Bound and callee.member.is_library else None
    if type(receiver) is not ConstInstance or receiver.of.name in _HANDLES:
        return results
    return tuple(
        Instance(result.of, tuple(map(as_const, result.arguments)))
        if isinstance(result, Instance) and result.of.name == "__iterator"
        else result
        for result in as_const(results)
    )


def without_pointers(value: Value) -> Values:
    if type(value) is Foreign and value.type == POINTER:
        return union(map(without_pointers, argument(value, 0)))
    return (value,)
