"""The types, members and expressions of C and C++: pointers, `const`, aliases, templates and operators."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ....core.code import SymbolKind
from ...extraction.expressions import Builtin, Expression, Name, Receiver, Result, Special, TypeParameter, last_name
from ...extraction.facts import FILE_SCOPE, NONE, Parameter
from ...linking.caps import capped, note_cut
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, NameRole, Part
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
    is_open,
    substitute,
    type_map_of,
    type_name,
    union,
)
from . import forms
from .forms import CONST, FIELD, MACRO, MUTABLE, POINTER, SPECIALIZED, STATIC, TAKES_ARGUMENTS
from .modules import rarity
from .names import CNames, Namespaces, Qualifier
from .operators import Operators
from .templates import Templates
from .values import (
    WAITING,
    ConstInstance,
    Dependent,
    Evaluated,
    Operation,
    Step,
    as_const,
    const_type,
    deferred,
    without_deferred_const,
)

_MOST_ARROWS = 4
_MOST_ANCESTORS = 100
_END_OF_FILE = 1 << 40
# The const of these does not reach what they point at.
_HANDLES = frozenset({"unique_ptr", "shared_ptr", "weak_ptr", "reference_wrapper", "span", "__iterator"})


class CTypes(BaseTypes):
    """Built-in types, `const`, macros that name a type, and templates with their specializations."""

    members: CMembers
    templates: Templates

    def resolve(self, written: Expression | None, point: Point) -> Values:
        if type(written) is Builtin:
            if written == forms.AUTO:  # A parameter of a generic lambda.
                return ()
            return (Foreign(written.type, tuple(self.resolve(inner, point) for inner in written.arguments)),)
        if type(written) is Special and written.form in (CONST, forms.RVALUE):
            found = self.resolve(written.operands[0], point)
            return const_type(found) if written.form == CONST else found
        found = super().resolve(written, point)
        is_template = bool(found) and isinstance(found[0], Instance) and bool(found[0].of.definition.type_parameters)
        return (self._injected(written.name, point) or found) if is_template and type(written) is Name else found

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        return (Foreign(name, arguments),)

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        if isinstance(named, Bound):
            return self.templates.substitute(self.instance_of(named.member, arguments), dict(named.type_map))
        if type(named) is Dependent:
            return deferred(named, Step(Operation.INSTANCE))
        if type(named) is not Entity:
            return super().instance_of(named, arguments)
        if named.kind is MACRO:
            return self._macro_type(named)
        if not self.language.overloading:
            return super().instance_of(named, arguments)
        arguments = self._with_defaults(named, arguments)
        if named.is_type and (outer := self._outer_parameters(named)):
            own = len(named.definition.type_parameters)
            arguments = (*(*arguments, *[()] * own)[:own], *((TypeVariable(name),) for name in outer))
        found = super().instance_of(named, arguments)
        return self.templates.settle(found) if arguments else found

    @memoized
    def parameter_type(self, function: Entity, parameter: Parameter) -> Values:
        return without_deferred_const(self.resolve(parameter.type, function.signature_point))

    def lineage(self, instance: Instance) -> tuple[Ancestor, ...]:
        return self._template_lineage(instance) or (instance,) if instance.arguments else super().lineage(instance)

    @memoized
    def fields(self, cls: Entity) -> Sequence[Entity]:
        """Return the fields that a list of values fills, in order."""
        scope = cls.definition.scope
        names = self.project.names(cls.file, scope) if scope != NONE else ()
        members = (first for name in names for first in (self.names.declared_in(cls, name, AS_VALUE) or ())[:1])
        return [
            member for member in members if type(member) is Entity and member.kind is FIELD and not member.has(STATIC)
        ]

    def has_dependent_base(self, instance: Instance) -> bool:
        """Tell whether an ancestor of an instance is not known until it is instantiated, as in a mixin."""
        classes = (seen.of for seen in self.lineage(instance) if isinstance(seen, Instance) and is_open(seen))
        return any(isinstance(base, WAITING) for cls in classes for base in self._direct_bases(cls))

    @memoized
    def _template_lineage(self, instance: Instance) -> tuple[Ancestor, ...]:
        found: dict[Ancestor, None] = {instance: None}
        for base in self.templates.substitute(self._direct_bases(instance.of), dict(self.type_arguments(instance))):
            if isinstance(base, Foreign):
                found[base] = None
            elif isinstance(base, Instance) and base.of is not instance.of:
                found |= dict.fromkeys(self.lineage(base))
        return capped(tuple(found), _MOST_ANCESTORS, "ancestors of a type")

    @memoized
    def _direct_bases(self, cls: Entity) -> Values:
        return tuple(self.bases(cls))

    def _injected(self, name: str, point: Point) -> Values:
        """Return the instance that a template's bare name stands for inside that template."""
        cls = self.names.class_around(point)
        while cls is not None and cls.name != name:
            cls = cls.parent
        return self.own_instance(cls) if cls is not None and cls.is_type else ()

    def _with_defaults(self, template: Entity, arguments: tuple[Values, ...]) -> tuple[Values, ...]:
        names = template.definition.type_parameters
        for name in names[len(arguments) :]:
            type_map = dict(zip(names, arguments, strict=False))
            arguments += (self.templates.substitute(self._default(template, name), type_map),)
        return arguments if any(arguments) else ()

    @memoized
    def _default(self, template: Entity, name: str) -> Values:
        point = template.signature_point
        declared = (binding.value for binding in self.project.bindings(point.file, point.scope, name))
        return union(self.resolve(value.bound, point) for value in declared if type(value) is TypeParameter)

    def type_parameters(self, cls: Entity) -> tuple[str, ...]:
        """Return a class's own type parameters, followed by those of the templates around it."""
        return super().type_parameters(cls) + self._outer_parameters(cls)

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign):
            return argument(collection, max(position, 0)) if collection.type in (POINTER, "std::tuple") else ()
        if isinstance(collection, WAITING):
            return deferred(collection, Step(Operation.ELEMENT, count=position))
        if position >= 0:
            fields = self.fields(collection.of)[position:] if isinstance(collection, Instance) else ()
            found = self.members.find(collection, fields[0].name, AS_VALUE) if fields else ()
            return union(map(self.evaluator.held, found))
        iterators = self.members.method_result(collection, "begin")
        return union(self.members.operator_result(iterator, "*") for iterator in iterators)

    def _outer_parameters(self, cls: Entity) -> tuple[str, ...]:
        outer = cls.parent
        return self.type_parameters(outer) if outer is not None and outer.is_type else ()

    @memoized
    def _macro_type(self, macro: Entity) -> Values:
        body = self.project.definition(macro).value
        return () if last_name(body) in ("", macro.name) else self.resolve(body, Point(macro.file, FILE_SCOPE))


class CMembers(BaseMembers):
    """The members of namespaces, enums and classes, and the results of overloaded operators."""

    namespaces: Namespaces
    templates: Templates
    types: CTypes

    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if type(owner) is Qualifier:
            return self.namespaces.qualified(owner, name, role)
        if isinstance(owner, Instance) and owner.of.kind is SymbolKind.ENUM and owner.of.definition.scope == NONE:
            return self.names.lookup(name, owner.of.signature_point, role)
        found = () if isinstance(owner, WAITING) else super().find(owner, name, role)
        waits = isinstance(owner, WAITING) or (
            not found and isinstance(owner, Instance) and owner.arguments and self.types.has_dependent_base(owner)
        )
        return deferred(owner, Step(Operation.MEMBER, name, role=role)) if waits else found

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
        bound: list[Value] = []
        for member in super().bind(found, holder, receiver) if type_map else ():
            if isinstance(member, Entity) and member.kind in kinds:
                bound.append(Bound(member, receiver, type_map))
            elif type(member) is Bound and member in found:  # `using Base<T>::name`
                seen = tuple((name, self.templates.substitute(held, dict(type_map))) for name, held in member.type_map)
                bound.append(Bound(member.member, receiver, seen))
            else:
                bound += self.templates.substitute((member,), dict(type_map))
        return tuple(bound) if type_map else super().bind(found, holder, receiver)

    def method_result(self, receiver: Value, name: str, arity: int | None = None) -> Values:
        """Return the result of a call that the language makes implicitly, such as that of `begin` in a loop."""
        return self.result_among(self.find(receiver, name, AS_CALLEE), arity)

    def result_among(self, overloads: Values, arity: int | None) -> Values:
        """Return the result of a call of which only the number of arguments is known, if even that."""
        if overloads and type(overloads[0]) is Dependent:
            return deferred(overloads[0], Step(Operation.CALL, count=arity or 0))
        methods = [method for method in overloads if type(method) is Bound and is_function(method)]
        if arity is not None:
            methods = [method for method in methods if _takes(method.member, arity)]
        methods = best(methods, lambda method: method.member.has(CONST) == (type(method.receiver) is ConstInstance))
        return union(with_const_of(method, self.templates.settle(self.calls.returned_by(method))) for method in methods)

    def operator_result(self, value: Value, operator: str, is_binary: bool = False) -> Values:
        """Return the result of an operator on `value`. Arithmetic that is not found keeps the type."""
        is_access = operator == "[]" or not is_binary
        if isinstance(value, Instance):
            if value.of.kind is SymbolKind.ENUM:
                return self.types.builtin("int")
            if found := self.method_result(value, f"operator{operator}", int(is_binary)):
                return found
            converted = self.method_result(value, forms.CONVERSIONS)
            pointers = [result for result in converted if type_name(result) == POINTER]
            if pointers:
                return union(self.operator_result(pointer, operator, is_binary) for pointer in pointers)
            return () if is_access else (value,)
        if isinstance(value, WAITING):
            return deferred(value, Step(Operation.OPERATOR, operator, int(is_binary)))
        if isinstance(value, Foreign):
            return self.pointee(value) if is_access else (value,)
        return (value,) if isinstance(value, Signature) else ()

    def pointee(self, value: Value, steps: int = _MOST_ARROWS) -> Values:
        """Return what `->` reaches from a value, through at most `steps` overloads of that operator."""
        if isinstance(value, Instance) and not steps:
            note_cut(f"{_MOST_ARROWS} overloads of `->` in a row")
        elif isinstance(value, Instance):
            return union(self.pointee(result, steps - 1) for result in self.method_result(value, "operator->"))
        if isinstance(value, Foreign):
            # A smart pointer from an unknown library is taken to point at its first argument.
            is_known = value.type == POINTER or not value.arguments or "ptr" in value.type.lower()
            return (argument(value, 0) if value.arguments else (value,)) if is_known else ()
        return deferred(value, Step(Operation.ARROW)) if isinstance(value, WAITING) else ()


class CEvaluator(BaseEvaluator):
    """Operators, qualifiers, the values of macros, and `this` in a const method."""

    names: CNames
    members: CMembers
    namespaces: Namespaces
    operators: Operators
    templates: Templates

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
            found = self.operators.result(expression, operand, point)
            return found or union(self.members.operator_result(value, expression.text, True) for value in operand)
        return operand

    def held(self, denoted: Value) -> Values:
        if isinstance(denoted, Entity) and is_object_macro(denoted):
            return self.macro_value(denoted)
        if type(denoted) is Dependent:
            is_member = bool(denoted.steps) and denoted.steps[-1].operation is Operation.MEMBER
            return deferred(denoted, Step(Operation.HELD)) if is_member else (denoted,)
        found = super().held(denoted)
        if type(denoted) is Bound and denoted.type_map:
            found = self.templates.settle(found)
        if type(denoted) is Bound and type(denoted.receiver) is ConstInstance and not denoted.member.has(MUTABLE):
            return as_const(found)
        return found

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
        found = self.namespaces.qualifier(written, Point(file, scope, _END_OF_FILE))
        return (Dependent((found,)),) if any(map(self.templates.awaits_specialization, found)) else found


class Steps(Part):
    """The steps that a dependent value put off, taken once its type is known."""

    members: CMembers

    def take(self, step: Step, values: Values) -> Values:
        members = self.members
        match step.operation:
            case Operation.MEMBER:
                return union(members.find(value, step.name, step.role) for value in values)
            case Operation.INSTANCE:
                return union(self.types.instance_of(value, ()) for value in values)
            case Operation.HELD:
                return union(map(self.evaluator.held, values))
            case Operation.CALL:
                return members.result_among(values, step.count)
            case Operation.ARROW:
                return union(map(members.pointee, values))
            case Operation.OPERATOR:
                return union(members.operator_result(value, step.name, bool(step.count)) for value in values)
            case Operation.ELEMENT:
                return union(self.types.element(value, step.count) for value in values)
            case Operation.CONST:
                return const_type(values)


def is_object_macro(value: Value) -> bool:
    """Tell whether a value is a macro with no parameters. Before a parenthesis, it is another name for a function."""
    return type(value) is Entity and value.kind is MACRO and not value.has(TAKES_ARGUMENTS)


def _takes(function: Entity, arity: int) -> bool:
    parameters = function.definition.parameters
    required = sum(not (parameter.optional or parameter.variadic) for parameter in parameters)
    return required <= arity and (arity <= len(parameters) or any(parameter.variadic for parameter in parameters))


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
