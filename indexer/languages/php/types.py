"""PHP's written types, and what its arrays and iterators hold."""

from __future__ import annotations

from ....core.code import SymbolKind
from ...extraction.expressions import Either, Expression, Special
from ...extraction.facts import Parameter
from ...linking.files import Entity, Point
from ...linking.interfaces import AS_CALLEE
from ...linking.memo import memoized
from ...linking.types import BaseTypes
from ...linking.values import (
    Bound,
    Foreign,
    Instance,
    TypeVariable,
    Value,
    Values,
    argument,
    is_function,
    substitute,
    union,
)
from . import forms
from .forms import PRIVATE, TRAIT
from .namespaces import global_class
from .values import PLAIN, UNSURE, Shape, is_array, is_interface, is_object, merged, says_enough, unsure

_MOST_INHERITED = 3


class PhpTypes(BaseTypes):
    """Declared and documented types, and what arrays and iterators hold."""

    def resolve(self, written: Expression | None, point: Point) -> Values:
        if type(written) is Either:
            return merged([self.resolve(option, point) for option in written.options])
        if type(written) is Special and written.form == forms.DOCUMENTED:
            documented, declared = (self.resolve(operand, point) for operand in written.operands)
            return self._documented(documented, declared) if point.file.path else documented or declared
        return super().resolve(written, point)

    def _documented(self, documented: Values, declared: Values) -> Values:
        """Prefer a doc comment's type where it agrees with the code's, since it may say more but is not checked."""
        classes = tuple(filter(is_object, declared))
        if not classes:
            return unsure(documented) or declared
        fitting: list[Value] = []
        for value in documented:
            if type(value) is TypeVariable:
                fitting.append(value if value.bound else TypeVariable(value.name, classes))
            elif is_array(value) or any(self.is_subtype(value, cls) or type(cls) is Foreign for cls in classes):
                fitting.append(value)
        if not any(map(is_object, fitting)):
            return (*declared, *fitting)
        is_same = all(any(self.is_subtype(cls, value) for value in fitting) for cls in classes)
        return tuple(fitting) if is_same else unsure(tuple(fitting))

    def is_subtype(self, value: Value, of: Value) -> bool:
        if type(of) is TypeVariable:
            return any(self.is_subtype(value, bound) for bound in of.bound)
        if isinstance(of, Instance):
            return self.seen_as(value, of.of) is not None
        lineage = self.lineage(value) if isinstance(value, Instance) else (value,)
        return type(of) is Foreign and any(type(base) is Foreign and base.type == of.type for base in lineage)

    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        return (Foreign(name, arguments),)

    def library_class(self, name: str) -> Entity:
        (cls,) = self.names.bound_to(self.modules.library, 0, global_class(name))
        assert isinstance(cls, Entity)
        return cls

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        """Let `Generator<Row>` and the like name only their values, which come second."""
        if named is UNSURE:
            return (named,)
        lacks_keys = len(arguments) == 1 and type(named) is Entity and self._has_keys_and_values(named)
        return super().instance_of(named, ((), *arguments) if lacks_keys else arguments)

    def _has_keys_and_values(self, cls: Entity) -> bool:
        is_pair = len(self.type_parameters(cls)) == 2
        return is_pair and self.seen_as(Instance(cls), self.library_class("Traversable")) is not None

    def parent_of(self, cls: Entity) -> Values:
        bases = (base for base in self.bases(cls) if not (isinstance(base, Instance) and base.of.has(TRAIT)))
        return () if cls.has(TRAIT) else tuple(base for base in bases if is_object(base) and not is_interface(base))

    def element(self, collection: Value, position: int) -> Values:
        """Return what `foreach` gives: the keys for position 0, and the values otherwise."""
        if type(collection) is Shape:
            return (PLAIN,) if position == 0 else merged(collection.arguments)
        if type(collection) is Foreign:
            has_items = is_object(collection) or is_array(collection)
            return argument(collection, -2 if position == 0 else -1) if has_items else (PLAIN,)
        if type(collection) is TypeVariable:
            return merged([self.element(bound, position) for bound in collection.bound])
        return self._iterated(collection, position) if isinstance(collection, Instance) else ()

    @memoized
    def _iterated(self, collection: Instance, position: int) -> Values:
        seen = self.seen_as(collection, self.library_class("Traversable"))
        if seen and says_enough(items := argument(seen, 0 if position == 0 else 1)):
            return items
        if iterators := self._result_of(collection, "getIterator"):
            return merged([self.element(iterator, position) for iterator in iterators])
        if items := self._result_of(collection, "key" if position == 0 else "current"):
            return items
        foreign = [base for base in self.lineage(collection) if type(base) is Foreign]
        return union([self.element(base, position) for base in foreign])

    def item(self, collection: Value, key: str) -> Values:
        """Return the value of `collection[key]`. The key is empty if it is computed."""
        if type(collection) is Shape and key:
            return collection.arguments[collection.keys.index(key)] if key in collection.keys else (PLAIN,)
        if isinstance(collection, Instance | TypeVariable):
            return self._result_of(collection, "offsetGet") or self.element(collection, -1)
        return self.element(collection, -1)

    def _result_of(self, value: Value, method: str) -> Values:
        return union(
            [
                self.calls.returned_by(found)
                for found in self.members.find(value, method, AS_CALLEE)
                if is_function(found)
            ]
        )

    @memoized
    def parameter_type(self, function: Entity, parameter: Parameter) -> Values:
        """Return a parameter's type, which an overridden method may have documented."""
        declared = self.resolve(parameter.type, function.signature_point)
        if says_enough(declared) and not self._lacks_arguments(declared):
            return declared
        position = function.definition.parameters.index(parameter)
        for above in self.inherited_signatures(function):
            for inherited in above.member.definition.parameters[position : position + 1]:
                values = substitute(self.parameter_type(above.member, inherited), dict(above.type_map))
                declared = self._inherit(declared, values)
        return declared

    @memoized
    def declared_type(self, entity: Entity) -> Values:
        declared = self.resolve(self.project.definition(entity).type, entity.signature_point)
        if entity.kind is SymbolKind.METHOD and (not says_enough(declared) or self._lacks_arguments(declared)):
            for above in self.inherited_signatures(entity):
                declared = self._inherit(declared, substitute(self.declared_type(above.member), dict(above.type_map)))
        return declared

    def _lacks_arguments(self, values: Values) -> bool:
        return any(
            type(value) is Instance and not value.arguments and self.type_parameters(value.of) for value in values
        )

    def _inherit(self, own: Values, inherited: Values) -> Values:
        if not says_enough(inherited) or (says_enough(own) and not self._lacks_arguments(own)):
            return own or inherited
        if own and not any(map(is_object, own)):
            return unsure(tuple(filter(is_array, inherited))) or own
        return self._documented(inherited, own)

    @memoized
    def inherited_signatures(self, method: Entity) -> tuple[Bound, ...]:
        """Return the methods of that name in the ancestors of a method's class, whose doc comments it inherits."""
        cls = method.parent
        if cls is None or not cls.is_type or method.kind is not SymbolKind.METHOD:
            return ()
        found: list[Value] = []
        for ancestor in self.ancestors(cls):
            if isinstance(ancestor, Instance) and (own := self.members.own(ancestor.of, method.name, AS_CALLEE)):
                found += self.members.bind(own, ancestor, ancestor)
        return tuple(value for value in found if type(value) is Bound and not value.member.has(PRIVATE))[
            :_MOST_INHERITED
        ]
