"""PHP's rules for variables, properties, calls and their edges."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....core import ids
from ....core.code import SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    Defined,
    Either,
    Element,
    Expression,
    Imported,
    Member,
    Name,
    Receiver,
    Special,
    Super,
)
from ...extraction.facts import CALLS, CONSTRUCTS, FUNCTION_SCOPE, NONE, REFERENCES, RETURNED, Binding, Parameter, Site
from ...linking.calls import BaseCalls, BaseGenerics
from ...linking.files import Entity, File, Point, pair_arguments, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, EdgeTarget, NameRole
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator, BaseNames, lasting, reaching
from ...linking.resolver import BaseTargets, Parts
from ...linking.values import (
    EXTERNAL,
    SELF,
    Closure,
    External,
    Foreign,
    Instance,
    Signature,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    argument,
    entity_of,
    is_function,
    substitute,
    type_map_of,
    union,
)
from . import forms
from .accounting import PhpAccounting
from .forms import ARRAY, CLASS_STRING, FINAL, KEY_SEPARATOR, PRIVATE, RETURN_TYPE, TRAIT, YIELDED
from .modules import PhpModules
from .types import PhpMembers, PhpOverrides, PhpTypes
from .usage import UsageInference
from .values import PLAIN, UNSURE, Shape, is_array, is_magic, is_object, merged, refined, says_enough, unsure

# Functions of PHP's own that return one item of their first argument, or an array of the items of their arguments.
_GIVING_AN_ITEM = frozenset("array_first array_last array_pop array_shift current end next prev reset".split())
_KEEPING_ITEMS = frozenset(
    "array_diff array_diff_key array_intersect array_intersect_key array_reverse array_slice array_splice "
    "array_udiff array_unique array_values iterator_to_array".split()
)
_JOINING_ITEMS = frozenset("array_merge array_merge_recursive array_replace".split())
_MOST_ASSIGNMENTS = 32
_MOST_SUBCLASSES = 12


class PhpNames(BaseNames):
    """Variables, which a function does not share with the code around it."""

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        if not name.startswith("$"):
            return super().lookup(name, point, role) if role is AS_TYPE else ()
        file, index = point.file, point.scope
        while index != NONE:
            every = self.project.bindings(file, index, name)
            holding = reaching(every, point.at) if every else ()
            is_closure = file.scopes[index].kind is FUNCTION_SCOPE and file.opener(index) is None
            if holding or not is_closure:
                values = self.values_of(file, holding) if holding else ()
                # A variable that holds nothing yet may be set later in a loop, or before a closure runs.
                if len(every) > len(holding) and (not holding or values == (PLAIN,)):
                    later = [binding for binding in lasting(every) if binding.start > point.at]
                    return union([values, unsure(union([self.value_of(file, binding) for binding in later]))])
                is_cut = len(every) > _MOST_ASSIGNMENTS and not (holding and point.at < holding[0].sure_until)
                return unsure(values) if is_cut else values
            index = file.scopes[index].parent
        return ()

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
    usage: UsageInference

    def member(self, written: Member, point: Point, role: NameRole) -> Values:
        owner = written.owner
        if type(owner) is Imported:
            return self.modules.global_named(owner, written.name, point.file)
        if type(owner) is Special and owner.form == forms.METHOD:
            return self.special(owner, point)
        owners = self.evaluate(owner, point)
        if role is AS_CALLEE:
            return self._method(owners, written, point)
        found = merged([self.members.find(value, written.name, role) for value in owners if is_object(value)])
        return unsure(found) if UNSURE in owners else found

    def _method(self, owners: Values, written: Member, point: Point) -> Values:
        """Return the methods that a call can reach, with `UNSURE` if there may be others."""
        name = written.name
        objects = [value for value in owners if is_object(value)]
        groups = [
            self._private_method(value, name, point) or self.members.find(value, name, AS_CALLEE) for value in objects
        ]
        found = union(groups)
        if found and found != EXTERNAL:
            return found if all(groups) and UNSURE not in owners else unsure(found)
        is_static = type(written.owner) is Special and written.owner.form == forms.CLASS
        magic = union([self.members.magic_method(value, name, is_static) for value in objects])
        if magic and UNSURE not in magic:
            return magic
        if found and all(groups) and not any(map(_is_abstract_class, self.usage.classes_of(owners))):
            is_open = any(self.usage.is_defined_below(value, name) for value in objects)
            return magic or (unsure(found) if is_open else found)
        by_use = self.usage.method_by_use((*objects,), written, point)
        if by_use or magic or not (found and all(groups)):
            return by_use or magic
        return () if any(self.usage.is_defined_below(value, name) for value in objects) else found

    def _private_method(self, owner: Value, name: str, point: Point) -> Values:
        """Return the caller's own private method, which wins over one of that name in the receiver's class."""
        cls = self.names.class_around(point) if isinstance(owner, Instance) else None
        if cls is None or not isinstance(owner, Instance) or owner.of is cls:
            return ()
        private = [
            found
            for found in self.members.own(cls, name, AS_CALLEE) or ()
            if isinstance(found, Entity) and found.has(PRIVATE)
        ]
        holder = self.types.seen_as(owner, cls) if private else None
        return self.members.bind((*private,), holder, owner) if holder else ()

    def evaluate(self, expression: Expression, point: Point) -> Values:
        if type(expression) is Member and type(expression.owner) is not Imported:
            owners = self.evaluate(expression.owner, point)
            values = merged([self._property(owner, expression.name) for owner in owners if is_object(owner)])
            return unsure(values) if UNSURE in owners else values
        if type(expression) is Receiver:
            cls = self.names.class_around(point)
            return (TypeVariable(SELF, self.types.own_instance(cls)),) if cls else ()
        if type(expression) is Super:
            cls = self.names.class_around(point)
            return (
                tuple(SuperProxy(this) for this in self.types.own_instance(cls) if isinstance(this, Instance))
                if cls
                else ()
            )
        if type(expression) is Either:
            return merged([self.evaluate(option, point) for option in expression.options])
        if type(expression) is Element:
            return self.items(self.evaluate(expression.of, point))
        return super().evaluate(expression, point)

    def items(self, collections: Values, position: int = -1) -> Values:
        groups = [self.types.element(collection, position) for collection in collections]
        # In `Collection|Row[]`, the array says what the collection holds.
        return union(groups) if any(map(is_array, collections)) and says_enough(collections) else merged(groups)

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
            return () if form == forms.PATTERN else self._relative_class(expression, point)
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
                return (
                    tuple(value for value in values if not any(self.types.is_subtype(value, cls) for cls in tested))
                    or values
                )
            case forms.DYNAMIC_CLASS:
                return merged([_named_by(value) for value in values])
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


class PhpCalls(BaseCalls):
    """Inferred results, generators, `new` with a computed class, and PHP's own functions on arrays."""

    evaluator: PhpEvaluator
    types: PhpTypes

    def callees(self, file: File, index: int) -> Values:
        denoted = self.denoted_at(file, index)
        if file.facts.sites[index].kind is not CONSTRUCTS:
            return denoted
        classes = union([value.bound if type(value) is TypeVariable else (value,) for value in denoted])
        return tuple([value.of if isinstance(value, Instance) else value for value in classes])

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        """Return `__construct` or, as PHP 4 had it, the method that is named after a class in no namespace."""
        found = self.members.find(Instance(cls), "__construct", AS_CALLEE)
        if not any(map(is_function, found)) and cls.parent is None:
            found = self.members.own(cls, cls.name, AS_CALLEE) or ()
        return tuple(filter(is_function, found))

    @memoized
    def result(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        if site.kind is REFERENCES:  # A first-class callable.
            return self.evaluator.denote(site.target, site_point(file, site), AS_VALUE)
        if site.kind is CONSTRUCTS and type(site.target) is Special:
            return self.denoted_at(file, index)
        callees = self.callees(file, index)
        # What a doc comment or a mixin says of a magic method beats the result of `__call`.
        known = [callee for callee in callees if callee is not UNSURE]
        known = [callee for callee in known if not is_magic(callee)] or known
        values = merged([self.call(callee, file, site) for callee in known])
        return unsure(values) if UNSURE in callees else values

    def call(self, callee: Value, file: File, site: Site) -> Values:
        point = site_point(file, site)
        if (function := entity_of(callee)) and (returned := self._returned_parameter(function)):
            passed = (site.arguments[at] for at, parameter in pair_arguments(function, site) if parameter == returned)
            if values := union([self.evaluator.evaluate(argument, point) for argument in passed]):
                return unsure(values)
        if type(callee) is not External or site.kind is CONSTRUCTS:
            return super().call(callee, file, site)
        name = callee.name.removesuffix("()")
        if name in _GIVING_AN_ITEM or name in _KEEPING_ITEMS or name in _JOINING_ITEMS:
            arrays = site.arguments if name in _JOINING_ITEMS else site.arguments[:1]
            items = merged([self.evaluator.evaluate(Element(array), point) for array in arrays])
            return items if name in _GIVING_AN_ITEM else (Foreign(ARRAY, ((), items)),)
        if name in ("get_class", "get_called_class"):
            return (Foreign(CLASS_STRING, (self.evaluator.evaluate((*site.arguments, RECEIVER)[0], point),)),)
        return ()

    @memoized
    def _returned_parameter(self, function: Entity) -> Parameter | None:
        """Return the untyped parameter that a function hands back, if that is all that it returns."""
        definition = self.project.definition(function)
        if not definition.parameters or says_enough(self.types.declared_type(function)):
            return None
        returned = {binding.value for binding in self.project.bindings(function.file, definition.scope, RETURNED)}
        for parameter in definition.parameters:
            if returned == {Name(parameter.name)} and not parameter.variadic:
                is_unchanged = len(self.project.bindings(function.file, definition.scope, parameter.name)) == 1
                is_typed = says_enough(self.types.parameter_type(function, parameter))
                return parameter if is_unchanged and not is_typed else None
        return None

    @memoized
    def returns(self, function: Entity) -> Values:
        declared = self.types.declared_type(function)
        if function.is_library or (says_enough(declared) and not any(map(_is_bare_iterator, declared))):
            return declared
        inferred = self._inferred(function.file, function.definition.scope)
        cls = function.parent
        is_final = not (cls and cls.is_type) or cls.has(FINAL) or function.has(FINAL) or function.has(PRIVATE)
        if inferred and says_enough(declared):
            declared = ()
        return refined(declared, inferred if is_final else unsure(inferred))

    def returned_by(self, callee: Value) -> Values:
        if type(callee) is not Closure:
            return super().returned_by(callee)
        declared = self.names.bound_to(callee.file, callee.scope, RETURN_TYPE)
        return declared if says_enough(declared) else refined(declared, self._inferred(callee.file, callee.scope))

    def _inferred(self, file: File, scope: int) -> Values:
        if self.project.bindings(file, scope, YIELDED):
            yielded = self.names.bound_to(file, scope, YIELDED)
            return (Instance(self.types.library_class("Generator"), ((), yielded)),)
        return self.names.bound_to(file, scope, RETURNED)


class PhpGenerics(BaseGenerics):
    """Inference of `T` from `T[]`, whatever kind of collection is passed."""

    evaluator: PhpEvaluator

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        if type(wanted) is Foreign and wanted.type == ARRAY:
            passed = (Foreign(ARRAY, ((), self.evaluator.items(passed))),)
        elif type(wanted) is Foreign and wanted.type == CLASS_STRING:
            passed = (Foreign(CLASS_STRING, (merged(map(_named_by, passed)),)),)
        super().unify(wanted, passed, type_map)


class PhpTargets(BaseTargets):
    """Edges, with a guess where a method is known only from outside or through `__call`, and may be another."""

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        yield from super().call_targets(file, index)
        denoted = self.calls.denoted_at(file, index)
        if UNSURE in denoted and not any(is_function(callee) and not is_magic(callee) for callee in denoted):
            yield from self.unresolved(file, file.facts.sites[index])

    def unresolved(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        if type(site.target) is Member and type(site.target.owner) is not Imported:
            yield CALLS, ids.open_call(site.target.name), False

    def is_pinned(self, file: File, site: Site) -> bool:
        """Tell whether a call names its class, as `A::f()`, `self::f()` and `parent::f()` do."""
        owner = site.target.owner if type(site.target) is Member else None
        if type(owner) is Special and owner.form == forms.CLASS:
            cls = self.names.class_around(site_point(file, site))
            return not (owner.operands[0] == forms.SELF_TYPE and cls and cls.has(TRAIT))
        return type(owner) is Super


def _named_by(value: Value) -> Values:
    """Return an instance of the class that a value names, or is an instance of."""
    if type(value) is Foreign and value.type == CLASS_STRING:
        return argument(value, 0)
    return (value,) if is_object(value) else ()


def _may_be_interface(value: Value) -> bool:
    return (
        value.of.kind is SymbolKind.INTERFACE or value.of.has(TRAIT)
        if isinstance(value, Instance)
        else type(value) is Foreign
    )


def _is_abstract_class(cls: Entity) -> bool:
    return not cls.is_library and (cls.kind is SymbolKind.INTERFACE or cls.has(TRAIT) or cls.has(forms.ABSTRACT))


def _is_bare_iterator(value: Value) -> bool:
    return type(value) is Instance and value.of.is_library and not any(value.arguments)


PARTS = Parts(
    names=PhpNames,
    modules=PhpModules,
    types=PhpTypes,
    members=PhpMembers,
    overrides=PhpOverrides,
    calls=PhpCalls,
    generics=PhpGenerics,
    evaluator=PhpEvaluator,
    targets=PhpTargets,
    accounting=PhpAccounting,
    extra={"usage": UsageInference},
)
