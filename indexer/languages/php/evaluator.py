"""What PHP's variables, properties and expressions hold."""

from __future__ import annotations

from collections.abc import Sequence

from ....core.code import SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    Defined,
    Either,
    Element,
    Expression,
    Imported,
    Member,
    Receiver,
    Special,
    Super,
)
from ...extraction.facts import FUNCTION_SCOPE, Binding
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator, BaseNames, lasting, reaching
from ...linking.values import (
    SELF,
    Closure,
    Foreign,
    Instance,
    Signature,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    entity_of,
    is_function,
    substitute,
    type_map_of,
    union,
)
from . import forms
from .dispatch import Dispatch
from .forms import KEY_SEPARATOR, PRIVATE, TRAIT
from .members import PhpMembers
from .modules import PhpModules
from .types import PhpTypes
from .usage import UsageInference
from .values import (
    PLAIN,
    UNSURE,
    Shape,
    closed,
    is_object,
    merged,
    named_by,
    refined,
    says_enough,
    unsure,
)

_MOST_ASSIGNMENTS = 32
_MOST_SUBCLASSES = 12


class PhpNames(BaseNames):
    """Variables, which a function does not share with the code around it."""

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        if not name.startswith("$"):
            return super().lookup(name, point, role) if role is AS_TYPE else ()
        file, scope = point.file, point.file.scopes[point.scope]
        every = self.project.bindings(file, point.scope, name)
        holding = reaching(every, point.at) if every else []
        values = self.values_of(file, holding) if holding else ()
        is_settled = bool(holding) and (not holding[0].start or point.at < holding[0].sure_until)
        if not is_settled and scope.kind is FUNCTION_SCOPE and file.opener(point.scope) is None:
            captured = self.lookup(name, Point(file, scope.parent, point.at), role)
            values = merged([values, captured]) if holding else captured
        if len(every) > len(holding) and (values == (PLAIN,) or not (holding or values)):
            # A variable that holds nothing yet may be set later in a loop, or before a closure runs.
            later = [self.value_of(file, binding) for binding in lasting(every) if binding.start > point.at]
            return union([values, unsure(union(later))])
        return values if is_settled or len(every) <= _MOST_ASSIGNMENTS else unsure(values)

    def values_of(self, file: File, bindings: Sequence[Binding]) -> Values:
        if len(bindings) == 1:
            return self.value_of(file, bindings[0])
        values = merged([self.value_of(file, binding) for binding in bindings[:_MOST_ASSIGNMENTS]])
        return unsure(values) if len(bindings) >= _MOST_ASSIGNMENTS else values


class PhpEvaluator(BaseEvaluator):
    """Members of receivers that are known only in part, properties, and PHP's own forms."""

    modules: PhpModules
    types: PhpTypes
    members: PhpMembers
    dispatch: Dispatch
    usage: UsageInference

    def member(self, written: Member, point: Point, role: NameRole) -> Values:
        owner = written.owner
        if type(owner) is Imported:
            return self.modules.global_named(owner, written.name, point.file)
        if type(owner) is Special and owner.form == forms.METHOD:
            return self.special(owner, point)
        owners = self.evaluate(owner, point)
        if role is AS_CALLEE:
            return self.dispatch.methods(owners, written, point)
        found = merged([self.members.find(value, written.name, role) for value in owners if is_object(value)])
        return unsure(found) if UNSURE in owners else found

    def evaluate(self, expression: Expression, point: Point) -> Values:
        if type(expression) is Member and type(expression.owner) is not Imported:
            owners = self.evaluate(expression.owner, point)
            values = merged([self._property(owner, expression.name) for owner in owners if is_object(owner)])
            return unsure(values) if UNSURE in owners else values
        if type(expression) is Receiver:
            cls = self.names.class_around(point)
            return (TypeVariable(SELF, self.types.own_instance(cls)),) if cls else ()
        if type(expression) is Super:
            return tuple(SuperProxy(this) for this in closed(self.evaluate(RECEIVER, point)) if type(this) is Instance)
        if type(expression) is Either:
            return merged([self.evaluate(option, point) for option in expression.options])
        if type(expression) is Element:
            return self.items(self.evaluate(expression.of, point))
        return super().evaluate(expression, point)

    def items(self, collections: Values, position: int = -1) -> Values:
        return merged([self.types.element(collection, position) for collection in collections])

    @memoized
    def _property(self, owner: Value, name: str) -> Values:
        """Return what a property holds: its written type or, if that says too little, all that is assigned to it."""
        if documented := self.members.documented(owner, name):
            return documented
        holders = self.members.holders(owner)
        declared: Values = ()
        is_private = False
        for holder in holders:
            for variable in self.members.bind(self.members.own(holder.of, name, AS_VALUE) or (), holder, owner):
                entity = entity_of(variable)
                if entity and entity.kind is SymbolKind.CONSTANT:
                    return self.held(entity)
                if entity:
                    written = substitute(self.types.declared_type(entity), type_map_of(variable))
                    declared = written if says_enough(written) else declared or written
                    is_private |= entity.has(PRIVATE)
            if says_enough(declared):
                return declared
        assigned = [self._assigned(holder, owner, name) for holder in holders]
        values = merged(group for group in assigned if group is not None)
        if holders and not is_private and all(value in (PLAIN, UNSURE) for value in values):
            subclasses = self.usage.subtypes(holders[0].of)[:_MOST_SUBCLASSES]
            values = union([self._assigned(Instance(cls), Instance(cls), name) or () for cls in subclasses])
        return refined(declared, unsure(values))

    def _assigned(self, holder: Instance, owner: Value, name: str) -> Values | None:
        """Return what one class gives a property, or None if it gives it nothing."""
        file = holder.of.file
        bindings = self.project.bindings(file, holder.of.definition.scope, name)
        groups = []
        for binding in bindings[:_MOST_ASSIGNMENTS]:
            if type(binding.value) is not Defined:
                groups.append(self.names.values_of(file, (binding,)))
            elif initial := (variable := file.entities[binding.value.definition]).definition.value:
                groups.append(self.evaluate(initial, variable.signature_point))
        if not groups:
            return None
        return substitute(merged(groups), {SELF: (owner,), **dict(self.types.type_arguments(holder))})

    def special(self, expression: Special, point: Point) -> Values:
        form, operands = expression.form, expression.operands
        if not operands:
            return () if form in (forms.PATTERN, forms.MENTIONED) else self._relative_class(expression, point)
        if form == forms.AT:
            return self.evaluate(operands[0], Point(point.file, point.scope, int(expression.text)))
        if form == forms.CLASS:
            is_forwarding = operands[0] == forms.SELF_TYPE
            return self.evaluate(RECEIVER, point) if is_forwarding else self.types.resolve(operands[0], point)
        if form == forms.DECLARED:
            declared = self.types.resolve(operands[0], point)
            return declared if says_enough(declared) else refined(declared, self.evaluate(operands[1], point))
        if form == forms.PARAMETER and type(operands[0]) is Defined:
            return self._parameter(point.file.entities[operands[0].definition], expression.text)
        if form == forms.SHAPE:
            items = tuple([self.evaluate(operand, point) for operand in operands])
            return (Shape(items, tuple(expression.text.split(KEY_SEPARATOR))),)
        if form == forms.METHOD:
            return self.member(Member(operands[0], expression.text), point, AS_CALLEE)
        return self._applied_to(self.evaluate(operands[0], point), expression, point)

    def _applied_to(self, values: Values, expression: Special, point: Point) -> Values:
        """Return the value of a form that works on `values`, those of its first operand."""
        match expression.form:
            case forms.ITEM:
                return merged([self.types.item(value, expression.text) for value in values])
            case forms.KEY:
                return self.items(values, 0)
            case forms.NARROWED:
                return self._narrowed(values, self.types.resolve(expression.operands[1], point))
            case forms.EXCLUDED:
                tested = self.types.resolve(expression.operands[1], point)
                left = [value for value in values if not any(self.types.is_subtype(value, cls) for cls in tested)]
                return tuple(left) or values
            case forms.DYNAMIC_CLASS:
                return merged([named_by(value) for value in values])
            case forms.CALLABLE_ARRAY:
                return (*values, *filter(is_function, self.evaluate(expression.operands[1], point)))
            case forms.INVOKED:
                return union([self._invoked(value) for value in values])
        return ()

    def _invoked(self, value: Value) -> Values:
        if isinstance(value, Instance | TypeVariable):
            return self.members.find(value, "__invoke", AS_CALLEE)
        return (value,) if type(value) in (Closure, Signature) or is_function(value) else ()

    def _relative_class(self, written: Special, point: Point) -> Values:
        if (cls := self.names.class_around(point)) is None:
            return ()
        if written == forms.PARENT_TYPE:
            return self.types.parent_of(cls)
        own = self.types.own_instance(cls)
        return own if written == forms.SELF_TYPE and not cls.has(TRAIT) else (TypeVariable(SELF, own),)

    @memoized
    def _parameter(self, function: Entity, name: str) -> Values:
        parameter = next(found for found in self.project.definition(function).parameters if found.name == name)
        declared = self.types.parameter_type(function, parameter)
        return declared if says_enough(declared) else refined(declared, self.usage.passed_to(function, name))

    def _narrowed(self, values: Values, tested: Values) -> Values:
        """Return what is left of `values` where they have one of the tested types."""
        found: list[Value] = []
        for cls in tested:
            below = [value for value in values if self.types.is_subtype(value, cls)]
            others = [value for value in values if is_object(value) and value not in below]
            found += below if below and not others and UNSURE not in values else (*below, cls)
            # A value can have two unrelated types if one is an interface.
            unrelated = (value for value in others if not self.types.is_subtype(cls, value))
            found += (value for value in unrelated if _may_be_interface(cls) or _may_be_interface(value))
        return union([(value,) for value in found]) or values


def _may_be_interface(value: Value) -> bool:
    if isinstance(value, Instance):
        return value.of.kind is SymbolKind.INTERFACE or value.of.has(TRAIT)
    return type(value) is Foreign
