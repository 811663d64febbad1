"""What a name after `.` or `::` finds on a Rust type."""

from __future__ import annotations

from ....core.code import SymbolKind
from ...extraction.expressions import Expression, Member, Name, Special
from ...linking.classes import OUTSIDE
from ...linking.files import Entity, Place
from ...linking.memo import remembered
from ...linking.values import Bound, Foreign, Instance, Outside, Own, Role, Value, Values, argument, entity_of, union
from .modules import Space
from .traits import Applying, RustTraits, impl_around
from .vocabulary import TUPLE, Form, Modifier

_SELF_PATH = Special(Form.PATH, (Name("Self"),))


class Static(Own, frozen=True):
    """A type before `::`. With `traits`, only those are asked: `<Type as Trait>`."""

    type: Value
    traits: Values = ()


class Maker(Own, frozen=True):
    """A function of a type from outside, which is taken to return that type."""

    type: Value


class RustMembers(RustTraits):
    def denote(self, expression: Expression, place: Place, role: Role) -> Values:
        # Many traits have an `Error` or an `Output`: `Self::Output` is the one of the block around it.
        if role is Role.TYPE and type(expression) is Member and expression.owner == _SELF_PATH:
            block = self.class_around(place)
            while block and block.kind is SymbolKind.TYPE_ALIAS:
                block = block.parent
            if block and (found := self.declared_in(block, expression.name, role)):
                return found
        return super().denote(expression, place, role)

    def owners(self, written: Expression, place: Place, role: Role) -> Values:
        if not (isinstance(written, Special) and written.form == Form.PATH):
            return self.evaluate(written, place)
        path = written.operands[0]
        if isinstance(path, Special) and path.form == Form.QUALIFIED:
            types, traits = (self.typed(operand, place) for operand in path.operands)
            return tuple(Static(one, traits) for one in types) or tuple(map(Static, traits))
        named = self.denote(path, place, Role.TYPE) if isinstance(path, Name | Member) else self.typed(path, place)
        return union((one,) if _is_module(one) else tuple(map(Static, self.instance_of(one, ()))) for one in named)

    @remembered
    def members(self, owner: Value, name: str, role: Role) -> Values:
        if isinstance(owner, Space):
            return self.in_space(owner, name, role)
        if isinstance(owner, Static):
            return self._after_colons(owner, name, role)
        if isinstance(owner, Outside):
            return self.outside_member(owner.name, name, role) if owner.name else OUTSIDE
        steps = list(self.dereferenced(owner))
        for step in steps:
            if found := self._methods(step, name) if role is Role.CALLEE else self._field(step, name):
                return found
        return () if self._hides_its_target(steps[-1]) else OUTSIDE

    def _hides_its_target(self, value: Value) -> bool:
        """Whether it may lead to a type of the project that is not known, as a `Box` of something unknown does."""
        if isinstance(value, Instance):
            return value.of.is_library and bool(value.of.definition.parameters)
        return isinstance(value, Foreign) and any(isinstance(one, Instance) for one in argument(value, 0))

    def _field(self, value: Value, name: str) -> Values:
        if not isinstance(value, Instance):
            return ()
        if value.of.is_library:
            return argument(value, int(name)) if value.of.name == TUPLE and name.isdecimal() else ()
        if name.isdecimal():
            return self.field_type(value.of, name, value)
        found = self.declared_in(value.of, name, Role.VALUE) or ()
        return self.through(tuple(one for one in found if _is(one, SymbolKind.FIELD)), value, value)

    def _methods(self, value: Value, name: str) -> Values:
        return tuple(
            one
            for one in self.associated(value, name)
            if (method := entity_of(one)) and method.has(Modifier.TAKES_SELF)
        )

    def _after_colons(self, owner: Static, name: str, role: Role) -> Values:
        value = owner.type
        if isinstance(value, Instance) and value.of.kind is SymbolKind.ENUM:
            declared = self.declared_in(value.of, name, Role.VALUE) or ()
            if variants := tuple(one for one in declared if isinstance(one, Entity) and one.has(Modifier.VARIANT)):
                return variants
        if role is Role.TYPE:
            return self.associated_type(value, name)
        if owner.traits:
            return self.of_trait(value, owner.traits, name) or self.members(Static(owner.traits[0]), name, role)
        if found := self.associated(value, name):
            return found
        is_foreign = isinstance(value, Foreign) or (isinstance(value, Instance) and value.of.is_library)
        return (Maker(value),) if is_foreign else OUTSIDE

    @remembered
    def associated(self, value: Value, name: str) -> Values:
        """Inherent items hide those of traits, and a trait's default counts only if no block replaces it."""
        blocks = self.impls_of(value)
        inherent = tuple(one for one in blocks if not one[0].definition.bases)
        return (
            self._in_blocks(inherent, value, name)
            or self._in_blocks(blocks, value, name)
            or self._in_traits(self.traits_of(value), value, name)
            or self._in_blanket_impls(value, name)
            or self._in_traits(self.builtin("Everything"), value, name)
            or self._under_another_name(value, name)
        )

    def of_trait(self, value: Value, traits: Values, name: str) -> Values:
        wanted = set(map(trait_name, traits))
        blocks = tuple(one for one in self.impls_of(value) if wanted & set(map(trait_name, self.trait_in(one[0]))))
        had = tuple(one for one in self.traits_of(value) if trait_name(one) in wanted)
        return self._in_blocks(blocks, value, name) or self._in_traits(had, value, name)

    def _in_blocks(self, blocks: tuple[Applying, ...], value: Value, name: str) -> Values:
        return tuple(Bound(item, value, given) for block, given in blocks for item in self._items(block, name))

    def _in_traits(self, traits: Values, value: Value, name: str) -> Values:
        for trait in traits:
            if isinstance(trait, Instance) and (items := self._items(trait.of, name)):
                return tuple(Bound(item, value, self.given_by(trait)) for item in items)
        return ()

    def _in_blanket_impls(self, value: Value, name: str) -> Values:
        if isinstance(value, Foreign) and not value.type:
            return ()
        met = (one for one in self.blanket_impls(name) if all(self.meets(value, of) for of in self.declared_type(one)))
        blocks = self.applying(tuple(met), value)
        return union(
            self._in_blocks((one,), value, name) or self._in_traits(self.trait_in(one[0]), value, name)
            for one in blocks
        )

    def _under_another_name(self, value: Value, name: str) -> Values:
        """Blocks that name the type through an alias. They are found by the item's name, which costs more."""
        if not isinstance(value, Instance) or value.of.is_library:
            return ()
        blocks = dict.fromkeys(filter(None, map(impl_around, self.project.named(name))))
        own = (
            block
            for block in blocks
            for one in self.declared_type(block)
            if isinstance(one, Instance) and one.of is value.of
        )
        return self._in_blocks(self.applying(tuple(own), value), value, name)

    def _items(self, holder: Entity, name: str) -> list[Entity]:
        declared = self.declared_in(holder, name, Role.VALUE) or ()
        return [one for one in declared if isinstance(one, Entity) and one.kind is not SymbolKind.TYPE_ALIAS]


def trait_name(trait: Value) -> str:
    return trait.of.name if isinstance(trait, Instance) else trait.type if isinstance(trait, Foreign) else ""


def _is(value: Value, kind: SymbolKind) -> bool:
    return isinstance(value, Entity) and value.kind is kind


def _is_module(value: Value) -> bool:
    """Of what lies outside, only the spelling tells a module from a type."""
    return isinstance(value, Space) or (isinstance(value, Outside) and not value.name.rpartition(".")[2][:1].isupper())
