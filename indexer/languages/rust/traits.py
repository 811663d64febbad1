"""Rust's types: their impl blocks, the traits that they have, and what they dereference to."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.code import SymbolKind
from ...extraction.expressions import Applied, Expression, Special
from ...linking.files import Entity, Place
from ...linking.memo import remembered
from ...linking.values import (
    SELF,
    Bound,
    Foreign,
    Given,
    Instance,
    Outside,
    Role,
    Value,
    Values,
    Variable,
    argument,
    substitute,
    union,
)
from .names import RustNames
from .vocabulary import BLANKET, Form, Modifier, generic_key, impl_name

Applying = tuple[Entity, Given]
"""An impl block, and what its type parameters stand for."""

_MOST_DEREFERENCES = 8
_LITERAL_TYPES: dict[object, tuple[str, ...]] = {"{integer}": ("i", "u"), "{float}": ("f",)}


class RustTraits(RustNames):
    # Written types

    def typed(self, written: Expression | None, place: Place) -> Values:
        if not isinstance(written, Applied):
            return super().typed(written, place)
        named = {one.text: one for one in written.arguments if isinstance(one, Special) and one.form == Form.BINDING}
        found = super().typed(Applied(written.base, written.arguments[: len(written.arguments) - len(named)]), place)
        given = {name: self.typed(binding.operands[0], place) for name, binding in named.items()}
        return tuple(self._with(one, given) if given and isinstance(one, Instance) else one for one in found)

    def _with(self, trait: Instance, associated: dict[str, Values]) -> Instance:
        return Instance(trait.of, tuple(associated.get(name, values) for name, values in self.given_by(trait)))

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        match named:
            case Entity(parent=Entity() as enum) if named.has(Modifier.VARIANT):
                return (Instance(enum, arguments),)
            case Outside(name):
                return (Foreign(name.rpartition(".")[2], arguments),)
            case Bound(alias, _, given):
                return substitute(self.declared_type(alias), dict(given))
            case Entity():
                return super().instance_of(named, arguments)
        return (named,)

    def bound_of(self, bound: Expression | None, place: Place) -> Values:
        return self.typed(bound, place)

    @remembered
    def own_instance(self, cls: Entity) -> Values:
        arguments = (
            self.kept_in(cls.file, cls.definition.scope, generic_key(name)) or self._alias_in(cls, name)
            for name in self.type_parameters(cls)
        )
        return (Instance(cls, tuple(arguments)),)

    def _alias_in(self, holder: Entity, name: str) -> Values:
        return union(self.instance_of(alias, ()) for alias in self.declared_in(holder, name, Role.TYPE) or ())

    def base_type(self, written: Expression, cls: Entity, place: Place) -> Values:
        return self.typed(written, Place(cls.file, cls.definition.scope))

    def associated_type(self, value: Value, name: str) -> Values:
        """What `Type::Name` is, or failing that, what its trait requires of it."""
        for trait in self.traits_of(value):
            if isinstance(trait, Instance) and (declared := self._alias_in(trait.of, name)):
                return dict(self.given_by(trait)).get(name) or substitute(declared, {name: ()})
        return ()

    # Impl blocks

    @remembered
    def impls_of(self, value: Value) -> tuple[Applying, ...]:
        head = _head(value)
        return () if head is None else self.applying(self._impls_for(head), value)

    @remembered
    def _impls_for(self, head: Entity | str) -> tuple[Entity, ...]:
        name = impl_name(head if isinstance(head, str) else head.name)
        blocks = [*self.project.named(name), *self.library.by_name.get(name, ())]
        if isinstance(head, Entity) and head.is_local:
            self.project.names(head.file, head.definition.outer_scope)  # Notes that the function's text was read.
            root = head.file.scopes[head.definition.outer_scope].local_root
            local = head.file.by_name.get(name, ())
            blocks = [one for one in local if one.file.scopes[one.definition.outer_scope].local_root == root]
        return tuple(block for block in blocks if head in map(_head, self.declared_type(block)))

    def applying(self, blocks: tuple[Entity, ...], value: Value) -> tuple[Applying, ...]:
        found: list[Applying] = []
        for block in blocks:
            given: dict[str, Values] = {}
            patterns = self.declared_type(block)[:1]
            if patterns and may_be(value, patterns[0]):
                self.unify(patterns[0], (value,), given)
                found.append((block, tuple((name, given.get(name, ())) for name in self.type_parameters(block))))
        return tuple(found)

    @remembered
    def blanket_impls(self, method: str) -> tuple[Entity, ...]:
        """The `impl<T> Trait for T` blocks that give a method of that name."""
        return tuple(
            block
            for block in self.project.named(impl_name(BLANKET))
            if any(isinstance(one, Variable) for one in self.declared_type(block))
            and any(
                isinstance(trait, Instance) and self.declared_in(trait.of, method, Role.CALLEE)
                for trait in self.trait_in(block)
            )
        )

    def meets(self, value: Value, parameter: Value) -> bool:
        """Traits from outside may be derived or inherited unseen, so they count as met."""
        required = parameter.bound if isinstance(parameter, Variable) else ()
        own = (one.of for one in required if isinstance(one, Instance) and not one.of.is_library)
        return all(self.seen_as(value, trait) or self._has_blanket(value, trait) for trait in own)

    @remembered
    def _has_blanket(self, value: Value, trait: Entity) -> bool:
        blocks = (one for one in self.project.named(impl_name(BLANKET)) if trait in map(_head, self.trait_in(one)))
        parameters = (one for block in blocks for one in self.declared_type(block) if isinstance(one, Variable))
        return any(trait not in map(_head, one.bound) and self.meets(value, one) for one in parameters)

    @remembered
    def trait_in(self, block: Entity) -> Values:
        """The trait that an impl block is for, as written."""
        return union(self.typed(written, block.signature_place) for written in self.project.definition(block).bases)

    def own_traits(self, block: Entity) -> list[Entity]:
        """That trait, if it is the repository's."""
        return [one.of for one in self.trait_in(block) if isinstance(one, Instance) and not one.of.is_library]

    @remembered
    def _implemented(self, block: Entity) -> Values:
        """That trait, with the block's associated types."""
        found: list[Value] = []
        for trait in self.trait_in(block):
            if isinstance(trait, Instance):
                aliases = {name: self._alias_in(block, name) for name in self.type_parameters(trait.of)}
                trait = self._with(trait, {name: values for name, values in aliases.items() if values})
            found.append(trait)
        return tuple(found)

    # Traits

    @remembered
    def traits_of(self, value: Value) -> Values:
        """Each with its supertraits, after all that are had directly."""
        direct = list(value.bound if isinstance(value, Variable) else (value,) if is_trait(value) else ())
        for block, given in self.impls_of(value):
            direct += substitute(self._implemented(block), {**dict(given), SELF: (value,)})
        above = (trait for one in direct if isinstance(one, Instance) for trait in self.lineage(one)[1:])
        return tuple(dict.fromkeys((*direct, *above)))

    def seen_as(self, value: Value, cls: Entity) -> Instance | None:
        for step in self.dereferenced(value):
            for one in (step, *self.traits_of(step)) if cls.kind is SymbolKind.INTERFACE else (step,):
                if isinstance(one, Instance) and one.of is cls:
                    return one
        return None

    def dereferenced(self, value: Value) -> Iterator[Value]:
        """The value, then each that `Deref` leads to. In the stub, a tuple struct leads to its field."""
        for _ in range(_MOST_DEREFERENCES):
            yield value
            if not (targets := self.target_of(value)):
                return
            value = targets[0]

    @remembered
    def target_of(self, value: Value) -> Values:
        if isinstance(value, Instance) and value.of.is_library and value.of.definition.parameters:
            return self.field_type(value.of, "0", value)
        traits = (one for one in self.traits_of(value) if isinstance(one, Instance) and one.of.is_library)
        return union(argument(trait, 0) for trait in traits if trait.of.name == "Deref")

    def field_type(self, shape: Entity, name: str, value: Value) -> Values:
        """Of a variant or a tuple struct, whose fields are no symbols."""
        fields = self.project.definition(shape).parameters
        named = fields[int(name) + 1 :][:1] if name.startswith("-") else [one for one in fields if one.name == name]
        owner = shape.parent if shape.has(Modifier.VARIANT) else shape
        instance = value if isinstance(value, Instance) and value.of is owner else Instance(owner or shape)
        declared = union(self.typed(field.type, shape.signature_place) for field in named)
        return substitute(declared, dict(self.given_by(instance)))


def is_trait(value: Value) -> bool:
    return isinstance(value, Instance) and value.of.kind is SymbolKind.INTERFACE


def impl_around(method: Entity) -> Entity | None:
    parent = method.parent
    return parent if parent and parent.has(Modifier.IMPL) else None


def may_be(value: Value, pattern: Value) -> bool:
    """False only if the two types surely differ."""
    first, second = _head(value), _head(pattern)
    if first is None or second is None or is_trait(pattern) or is_trait(value):
        return True
    if first != second:
        return isinstance(second, str) and second.startswith(_LITERAL_TYPES.get(first, ()))
    assert isinstance(value, Instance | Foreign) and isinstance(pattern, Instance | Foreign)
    pairs = zip(value.arguments, pattern.arguments, strict=False)
    return all(not (own and wanted) or any(may_be(one, wanted[0]) for one in own) for own, wanted in pairs)


def _head(value: Value) -> Entity | str | None:
    if isinstance(value, Instance):
        return value.of
    return value.type or None if isinstance(value, Foreign) else None
