"""Type resolution for Rust: types, impl blocks, traits, members and calls, and the edges that they give."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeGuard

from ....core import ids
from ....core.code import EdgeKind, SymbolKind
from ....core.patterns import regex
from ...extraction.expressions import Applied, Expression, Lambda, Member, Name, Special
from ...extraction.facts import CALLS, CONSTRUCTS, NONE, RETURNED, Site
from ...linking.calls import BaseCalls, BaseGenerics, BaseOverloads
from ...linking.caps import note_cut
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, EdgeTarget, NameRole, Part
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator
from ...linking.resolver import BaseTargets, Parts
from ...linking.types import BaseMembers, BaseOverrides, BaseTypes
from ...linking.values import (
    EXTERNAL,
    FOREIGN,
    SELF,
    Bound,
    Closure,
    External,
    Foreign,
    Instance,
    LanguageValue,
    Signature,
    TypeMap,
    TypeVariable,
    Value,
    Values,
    argument,
    entity_of,
    in_repository,
    is_function,
    substitute,
    type_name,
    union,
)
from .modules import Cargo, ItemScope, ModuleTree, RustModules, RustNames, module_around
from .vocabulary import BLANKET, TUPLE, Form, Modifier, generic_key, impl_name

_SELF_PATH = Special(Form.PATH, (Name("Self"),))
_MOST_DEREFERENCES = 8
_LITERAL_TYPES: dict[object, tuple[str, ...]] = {"{integer}": ("i", "u"), "{float}": ("f",)}

_FEW_BLOCKS = 32
_NEEDS_TEST = regex(r"#\[cfg\((?:all\((?:[^(),]*+,)*)?test[,)]")


class TypePath(LanguageValue, frozen=True):
    """A type before `::`. In `<Type as Trait>`, only `traits` are searched."""

    type: Value
    traits: Values = ()


class ForeignConstructor(LanguageValue, frozen=True):
    """An associated function of an external type, which is taken to return that type."""

    type: Value


class RustTypes(BaseTypes):
    """Variants, associated types, tuples, iterators and `Deref`."""

    impls: Impls

    def resolve(self, written: Expression | None, point: Point) -> Values:
        if not isinstance(written, Applied):
            return super().resolve(written, point)
        named = {part.text: part for part in written.arguments if type(part) is Special and part.form == Form.BINDING}
        found = super().resolve(Applied(written.base, written.arguments[: len(written.arguments) - len(named)]), point)
        types = {name: self.resolve(binding.operands[0], point) for name, binding in named.items()}
        return tuple(self.with_associated(trait, types) for trait in found) if types else found

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        match named:
            case Entity(parent=Entity() as enum) if named.has(Modifier.VARIANT):
                return (Instance(enum, arguments),)
            case External(name):
                return (Foreign(name.rpartition(".")[2], arguments),)
            case Bound(alias, _, type_map):
                return substitute(self.declared_type(alias), dict(type_map))
        return super().instance_of(named, arguments) if isinstance(named, Entity) else (named,)

    def bound_of(self, bound: Expression | None, point: Point) -> Values:
        return self.resolve(bound, point)

    def base_type(self, written: Expression, cls: Entity, point: Point) -> Values:
        return self.resolve(written, Point(cls.file, cls.definition.scope))

    @memoized
    def own_instance(self, cls: Entity) -> Values:
        arguments = (
            self.names.bound_to(cls.file, cls.definition.scope, generic_key(name)) or self.alias_in(cls, name)
            for name in self.type_parameters(cls)
        )
        return (Instance(cls, tuple(arguments)),)

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Foreign | External) and not argument(collection, 0):
            return FOREIGN
        if position == -1:
            items = self.library_arguments(collection, "Iterator")
            return union(items or self.library_arguments(collection, "IntoIterator")[:1])
        index = position if position >= 0 else position + 1  # After `..` in a pattern, the last item is -2.
        return argument(collection, index) if type_name(collection) == TUPLE else ()

    def seen_as(self, value: Value, cls: Entity) -> Instance | None:
        for step in self.autoderef(value):
            for view in (step, *self.impls.traits_of(step)) if cls.kind is SymbolKind.INTERFACE else (step,):
                if isinstance(view, Instance) and view.of is cls:
                    return view
        return None

    def signature_of(self, value: Value) -> Signature | None:
        views = (step.bound if type(step) is TypeVariable else (step,) for step in self.autoderef(value))
        return next((view for group in views for view in group if isinstance(view, Signature)), None)

    def with_associated(self, trait: Value, associated: dict[str, Values]) -> Value:
        """Return `trait` with the given associated types filled in."""
        if not isinstance(trait, Instance):
            return trait
        return Instance(trait.of, tuple(associated.get(name, values) for name, values in self.type_arguments(trait)))

    def alias_in(self, holder: Entity, name: str) -> Values:
        """Return the associated type that a trait or an impl block declares as `name`."""
        return union(self.instance_of(alias, ()) for alias in self.names.declared_in(holder, name, AS_TYPE) or ())

    def field_type(self, struct: Entity, name: str, value: Value) -> Values:
        """Return the type of a field of a variant or a tuple struct, whose fields are not symbols."""
        fields = self.project.definition(struct).parameters
        named = fields[int(name) + 1 :][:1] if name[:1] == "-" else [field for field in fields if field.name == name]
        owner = struct.parent if struct.has(Modifier.VARIANT) else struct
        instance = value if isinstance(value, Instance) and value.of is owner else Instance(owner or struct)
        declared = union(self.resolve(field.type, struct.signature_point) for field in named)
        return substitute(declared, dict(self.type_arguments(instance)))

    def fill_gaps(self, written: Values, inferred: Values) -> Values:
        """Fill each `_` of a written type by its position: `Vec<_>` takes the items of whatever was collected."""
        if not written or not inferred or not isinstance(declared := written[0], Instance):
            return written or inferred
        source = inferred[0]
        for item in argument(source, 0)[:1] if type_name(source) == "Collected" else ():
            if len(declared.arguments) > 1 and type_name(item) == TUPLE:
                source = item
            elif type_name(item) == declared.of.name and isinstance(source, Instance):  # Into `Result` or `Option`.
                source = Instance(declared.of, ((Instance(source.of, (argument(item, 0),)),),))
        arguments = (self.fill_gaps(group, argument(source, at)) for at, group in enumerate(declared.arguments))
        return (Instance(declared.of, tuple(arguments)),)

    def autoderef(self, value: Value) -> Iterator[Value]:
        """Yield the value, then each that `Deref` leads to. In the stub, a tuple struct leads to its field."""
        for _ in range(_MOST_DEREFERENCES):
            yield value
            if not (targets := self._deref_target(value)):
                return
            value = targets[0]
        note_cut(f"{_MOST_DEREFERENCES} dereferences of a value")

    @memoized
    def _deref_target(self, value: Value) -> Values:
        if _is_library(value) and value.of.definition.parameters:
            return self.field_type(value.of, "0", value)
        traits = filter(_is_library, self.impls.traits_of(value))
        return union(argument(trait, 0) for trait in traits if trait.of.name == "Deref")


class Impls(Part):
    """The impl blocks that apply to a type, and the traits that they give it."""

    types: RustTypes

    @memoized
    def of(self, value: Value) -> tuple[tuple[Entity, TypeMap], ...]:
        """Return the blocks that are written for the type of `value`, each with its type arguments."""
        head = _type_head(value)
        return () if head is None else tuple(self.matching(self._blocks_for(head), value).items())

    def with_item(self, value: Value, name: str) -> dict[Entity, TypeMap]:
        """Return those of the blocks of `of` that may have an item. Among many, they are found by the item's name."""
        head = _type_head(value)
        block_name = "" if head is None else impl_name(head if isinstance(head, str) else head.name)
        if len(self.project.named(block_name)) <= _FEW_BLOCKS or (isinstance(head, Entity) and head.is_local):
            return dict(self.of(value))
        blocks = [*self._blocks_around(name).get(block_name, ()), *self.modules.library.by_name.get(block_name, ())]
        return self.matching((block for block in blocks if self._is_for(block, head)), value)

    @memoized
    def _blocks_around(self, item: str) -> dict[str, list[Entity]]:
        """Return the blocks that have an item, by their names."""
        found: dict[str, list[Entity]] = {}
        for block in dict.fromkeys(filter(None, map(_impl_around, self.project.named(item)))):
            found.setdefault(block.name, []).append(block)
        return found

    def _is_for(self, block: Entity, head: Entity | str | None) -> bool:
        return head in map(_type_head, self.types.declared_type(block))

    def traits_with_item(self, value: Value, name: str) -> Values:
        """Return those of `traits_of` that may have an item."""
        traits = self.traits_of(value)
        return traits if len(traits) <= _FEW_BLOCKS else tuple((self._traits_by_item(value) or {}).get(name, ()))

    @memoized
    def _traits_by_item(self, value: Value) -> dict[str, list[Value]]:
        found: dict[str, list[Value]] = {}
        for trait in self.traits_of(value):
            if isinstance(trait, Instance) and trait.of.definition.scope != NONE:
                for name in self.project.names(trait.of.file, trait.of.definition.scope):
                    found.setdefault(name, []).append(trait)
        return found

    def matching(self, blocks: Iterable[Entity], value: Value) -> dict[Entity, TypeMap]:
        """Return the blocks whose type `value` may have, each with what its type parameters then stand for."""
        found: dict[Entity, TypeMap] = {}
        for block in blocks:
            type_map: dict[str, Values] = {}
            patterns = self.types.declared_type(block)
            if patterns and _may_be(value, patterns[0]):
                self.generics.unify(patterns[0], (value,), type_map)
                found[block] = tuple((name, type_map.get(name, ())) for name in self.types.type_parameters(block))
        return found

    def blanket(self, value: Value, method: str) -> dict[Entity, TypeMap]:
        """Return the `impl<T> Trait for T` blocks that give `value` a method of that name."""
        if isinstance(value, Foreign) and not value.type:
            return {}
        met = [block for block in self._blanket_blocks(method) if self._meets(value, self.types.declared_type(block))]
        return self.matching(met, value)

    @memoized
    def traits_of(self, value: Value) -> Values:
        """Return the traits that a value has directly, then their supertraits."""
        direct = list(value.bound if isinstance(value, TypeVariable) else (value,) if _is_trait(value) else ())
        for block, type_map in self.of(value):
            direct += substitute(self._implemented(block), {**dict(type_map), SELF: (value,)})
        above = (base for trait in direct if isinstance(trait, Instance) for base in self.types.lineage(trait)[1:])
        return tuple(dict.fromkeys((*direct, *above)))

    @memoized
    def trait_in(self, block: Entity) -> Values:
        """Return the trait that an impl block is for, as written."""
        return union(self.types.resolve(base, block.signature_point) for base in self.project.definition(block).bases)

    def trait_names(self, block: Entity) -> set[str]:
        return set(map(type_name, self.trait_in(block)))

    def own_traits(self, block: Entity) -> list[Entity]:
        """Return the trait that an impl block is for, if it is defined in the repository."""
        return in_repository(trait.of for trait in self.trait_in(block) if isinstance(trait, Instance))

    @memoized
    def _implemented(self, block: Entity) -> Values:
        """Return the trait that an impl block is for, with the block's associated types."""
        found: list[Value] = []
        for trait in self.trait_in(block):
            names = self.types.type_parameters(trait.of) if isinstance(trait, Instance) else ()
            aliases = {name: alias for name in names if (alias := self.types.alias_in(block, name))}
            found.append(self.types.with_associated(trait, aliases))
        return tuple(found)

    @memoized
    def _blocks_for(self, head: Entity | str) -> tuple[Entity, ...]:
        name = impl_name(head if isinstance(head, str) else head.name)
        blocks = [*self.project.named(name), *self.modules.library.by_name.get(name, ())]
        if isinstance(head, Entity) and head.is_local:
            self.project.names(head.file, head.definition.outer_scope)  # Records the dependency on the function's text.
            scopes, local = head.file.scopes, head.file.by_name.get(name, ())
            root = scopes[head.definition.outer_scope].local_root
            blocks = [block for block in local if scopes[block.definition.outer_scope].local_root == root]
        return tuple(block for block in blocks if self._is_for(block, head))

    @memoized
    def _blanket_blocks(self, method: str) -> tuple[Entity, ...]:
        found: list[Entity] = []
        for block in self.project.named(impl_name(BLANKET)):
            traits = self.trait_in(block) if TypeVariable in map(type, self.types.declared_type(block)) else ()
            if any(self.members.own(trait.of, method, AS_CALLEE) for trait in traits if type(trait) is Instance):
                found.append(block)
        return tuple(found)

    def _meets(self, value: Value, parameters: Values) -> bool:
        """Tell whether a value meets the parameters' bounds. External traits may be derived unseen, so they are met."""
        required = union(parameter.bound for parameter in parameters if isinstance(parameter, TypeVariable))
        own = in_repository(trait.of for trait in required if isinstance(trait, Instance))
        return all(self.types.seen_as(value, trait) or self._has_blanket(value, trait) for trait in own)

    @memoized
    def _has_blanket(self, value: Value, trait: Entity) -> bool:
        blanket = self.project.named(impl_name(BLANKET))
        blocks = (block for block in blanket if trait in map(_type_head, self.trait_in(block)))
        types = (param for block in blocks for param in self.types.declared_type(block) if type(param) is TypeVariable)
        return any(trait not in map(_type_head, param.bound) and self._meets(value, (param,)) for param in types)


class RustMembers(BaseMembers):
    """What a name after `.` or `::` finds: a field, a variant, or an item of an impl block or a trait."""

    modules: RustModules
    types: RustTypes
    impls: Impls

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if isinstance(owner, ItemScope):
            return self.modules.item(owner, name, role)
        if isinstance(owner, TypePath):
            return self._after_colons(owner, name, role)
        if isinstance(owner, External):
            return self.modules.external_member(owner.name, name, role)
        last = owner
        for step in self.types.autoderef(owner):
            last = step
            if role is AS_CALLEE and (found := tuple(filter(_takes_self, self.associated(step, name)))):
                return found
            if role is not AS_CALLEE and isinstance(step, Instance) and (found := self._field(step, name)):
                return found
        # A wrapper whose target is not known, such as a `Box` of something unknown, may hold a type of the repository.
        is_wrapper = last.of.definition.parameters if _is_library(last) else False
        return () if is_wrapper or (type(last) is Foreign and Instance in map(type, argument(last, 0))) else EXTERNAL

    @memoized
    def associated(self, value: Value, name: str) -> Values:
        """Return a type's associated item. Inherent items hide those of traits, and a trait's default comes last."""
        blocks = self.impls.with_item(value, name)
        return (
            self._in_blocks({block: blocks[block] for block in blocks if not block.definition.bases}, value, name)
            or self._in_blocks(blocks, value, name)
            or self._in_traits(self.impls.traits_with_item(value, name), value, name)
            or self._in_blanket_blocks(value, name)
            or self._in_traits(self.types.builtin("Everything"), value, name)
            or self._in_aliased_blocks(value, name)
        )

    def of_trait(self, value: Value, traits: Values, name: str) -> Values:
        """Return the item `<value as traits>::name`."""
        wanted = set(map(type_name, traits))
        blocks = {block: type_map for block, type_map in self.impls.of(value) if wanted & self.impls.trait_names(block)}
        had = tuple(trait for trait in self.impls.traits_of(value) if type_name(trait) in wanted)
        return self._in_blocks(blocks, value, name) or self._in_traits(had, value, name)

    def destructured(self, struct: Value, name: str, values: Values) -> Values:
        """Return what a pattern of `struct`, or of a variant, takes from `values` as its field `name`."""
        struct = struct.of if isinstance(struct, Instance) else struct
        if not isinstance(struct, Entity):
            return ()
        if struct.is_library and values and all(type(value) is Foreign and not value.arguments for value in values):
            return FOREIGN
        if struct.definition.parameters:
            return union(self.types.field_type(struct, name, value) for value in values or FOREIGN)
        owners = [value for value in values if _type_head(value) is struct] or self.types.instance_of(struct, ())
        return union(self.evaluator.held(field) for owner in owners for field in self.find(owner, name, AS_VALUE))

    def _field(self, value: Instance, name: str) -> Values:
        if value.of.is_library:
            return argument(value, int(name)) if value.of.name == TUPLE and name.isdecimal() else ()
        if name.isdecimal():
            return self.types.field_type(value.of, name, value)
        fields = tuple(item for item in self._items(value.of, name) if item.kind is SymbolKind.FIELD)
        return self.bind(fields, value, value)

    def _after_colons(self, owner: TypePath, name: str, role: NameRole) -> Values:
        value = owner.type
        items = self._items(value.of, name) if isinstance(value, Instance) and value.of.kind is SymbolKind.ENUM else ()
        if variants := tuple(item for item in items if item.has(Modifier.VARIANT)):
            return variants
        if role is AS_TYPE:
            return self._associated_type(value, name)
        if owner.traits:
            return self.of_trait(value, owner.traits, name) or self.find(TypePath(owner.traits[0]), name, role)
        is_external = isinstance(value, Foreign) or _is_library(value)
        return self.associated(value, name) or ((ForeignConstructor(value),) if is_external else EXTERNAL)

    def _associated_type(self, value: Value, name: str) -> Values:
        """Return what `Type::Name` is or, failing that, what its trait requires of it."""
        for trait in self.impls.traits_of(value):
            if isinstance(trait, Instance) and (declared := self.types.alias_in(trait.of, name)):
                return dict(self.types.type_arguments(trait)).get(name) or substitute(declared, {name: ()})
        return ()

    def _in_blocks(self, blocks: dict[Entity, TypeMap], value: Value, name: str) -> Values:
        return tuple(Bound(item, value, blocks[block]) for block in blocks for item in self._items(block, name))

    def _in_traits(self, traits: Values, value: Value, name: str) -> Values:
        for trait in traits:
            if isinstance(trait, Instance) and (items := self._items(trait.of, name)):
                return tuple(Bound(item, value, self.types.type_arguments(trait)) for item in items)
        return ()

    def _in_blanket_blocks(self, value: Value, name: str) -> Values:
        return union(
            self._in_blocks({block: type_map}, value, name) or self._in_traits(self.impls.trait_in(block), value, name)
            for block, type_map in self.impls.blanket(value, name).items()
        )

    def _in_aliased_blocks(self, value: Value, name: str) -> Values:
        """Search the blocks that name the type through an alias. They are found by the item's name, at more cost."""
        if not isinstance(value, Instance) or value.of.is_library:
            return ()
        blocks = dict.fromkeys(filter(None, map(_impl_around, self.project.named(name))))
        own = [block for block in blocks if value.of in map(_type_head, self.types.declared_type(block))]
        return self._in_blocks(self.impls.matching(own, value), value, name)

    def _items(self, holder: Entity, name: str) -> list[Entity]:
        declared = self.own(holder, name, AS_VALUE) or ()
        return [item for item in declared if isinstance(item, Entity) and item.kind is not SymbolKind.TYPE_ALIAS]


class RustOverloads(BaseOverloads):
    """The choice between methods of one name from different traits, and between `#[cfg]` alternatives."""

    types: RustTypes
    impls: Impls
    strict = True

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        if site.kind is not CALLS or not candidates:
            return candidates
        point = site_point(file, site)
        if not _is_path_call(site):
            candidates = tuple(callee for callee in candidates if self._is_in_scope(callee, point))
            candidates = self._of_imported_traits(candidates, point) if len(candidates) > 1 else candidates
        blocks = {callee: block for callee in candidates if type(callee) is Bound and (block := _impl_around(callee))}
        if any(block.definition.bases for block in blocks.values()):
            # `Debug` is mostly derived, so the only `fmt` in sight may well be the wrong one.
            if "Debug" in self._traits_around(point) and all(callee.member.name == "fmt" for callee in blocks):
                candidates = tuple(callee for callee in blocks if "Debug" in self.impls.trait_names(blocks[callee]))
            else:
                candidates = super().choose(candidates, file, site)
        if len(candidates) > 1:
            candidates = tuple(callee for callee in candidates if not _is_for_library_tests(callee))
        # Code under a `#[cfg]` calls the alternative under the same one.
        own = len(candidates) > 1 and _conditions(file.owner(site.scope))
        return tuple(callee for callee in candidates if own and own & _conditions(callee)) or candidates or EXTERNAL

    def competes(self, entity: Entity) -> bool:
        return _impl_around(entity) is not None

    def applies(self, function: Entity, file: File, site: Site) -> bool:
        parameters, point = function.definition.parameters, site_point(file, site)
        arguments = site.arguments[1:] if _is_path_call(site) and _takes_self(function) else site.arguments
        if len(arguments) != len(parameters):
            return False
        block = _impl_around(function)
        if not block or not any(argument(trait, 0) for trait in self.impls.trait_in(block)):
            return True
        for written, parameter in zip(arguments, parameters, strict=True):
            passed = [step for value in self.evaluator.evaluate(written, point) for step in self.types.autoderef(value)]
            if not _may_pass(passed, self.types.resolve(parameter.type, function.signature_point)):
                return False
        return True

    def winners(self, overloads: dict[Value, Entity], file: File, site: Site) -> list[Value]:
        """Prefer the trait of the impl block around the call, and then a block that is not for a reference."""
        own = self._traits_around(site_point(file, site))
        blocks = {callee: block for callee in overloads if (block := _impl_around(callee))}
        left = [callee for callee, block in blocks.items() if own & self.impls.trait_names(block)] or list(blocks)
        return [callee for callee in left if not blocks[callee].has(Modifier.FOR_REFERENCE)] or left

    def _traits_around(self, point: Point) -> set[str]:
        around = self.names.class_around(point)
        return self.impls.trait_names(around) if around and around.has(Modifier.IMPL) else set()

    def _of_imported_traits(self, methods: Values, point: Point) -> Values:
        """Of the methods that several traits give one concrete type, drop those whose trait is not imported."""
        traits = {
            method: trait
            for method in methods
            if isinstance(method, Bound) and isinstance(method.receiver, Instance) and not _is_trait(method.receiver)
            if (block := _impl_around(method))
            for trait in self.impls.own_traits(block)
        }
        unnamed = self.names.lookup("_", point, AS_TYPE)
        imported = {
            trait for trait in traits.values() if trait in (*unnamed, *self.names.lookup(trait.name, point, AS_TYPE))
        }
        return tuple(method for method in methods if not imported or method not in traits or traits[method] in imported)

    def _is_in_scope(self, method: Value, point: Point) -> bool:
        """Tell whether a method can be called here. Foreign types have a trait's methods only where it is in scope."""
        if not isinstance(method, Bound) or method.member.is_library or not (holder := method.member.parent):
            return True
        traits = [holder] if holder.kind is SymbolKind.INTERFACE else self.impls.own_traits(holder)
        is_own = isinstance(method.receiver, TypeVariable | Instance) and not _is_library(method.receiver)
        if not traits or (is_own and self.types.seen_as(method.receiver, traits[0])):
            return True
        around = self.names.class_around(point)
        if around and traits[0] in (around, *self.impls.own_traits(around)):
            return True
        is_imported = traits[0] in self.names.lookup(traits[0].name, point, AS_TYPE)
        # The names of `use Trait as _` hide each other, so any of them is taken as enough.
        return is_imported or bool(in_repository(self.names.lookup("_", point, AS_TYPE)))


class RustOverrides(BaseOverrides):
    """The methods of a trait that an impl block implements."""

    impls: Impls

    def declarations(self, function: Entity) -> Iterable[Entity]:
        return ()

    def overridden(self, method: Entity) -> Iterator[Value]:
        for trait in self.impls.own_traits(block) if (block := _impl_around(method)) else ():
            yield from self.members.own(trait, method.name, AS_VALUE) or ()


class RustCalls(BaseCalls):
    """Calls of macros, of external functions and of methods by path, and the construction of structs and variants."""

    types: RustTypes
    members: RustMembers

    @memoized
    def callees(self, file: File, index: int) -> Values:
        """Return what a site calls. In `Trait::method(value)`, the first argument is the receiver."""
        site, found = file.facts.sites[index], super().callees(file, index)
        if not (site.arguments and site.kind is CALLS and isinstance(target := site.target, Member)):
            return found
        if not _is_path_call(site) or not (ForeignConstructor in map(type, found) or any(map(_takes_self, found))):
            return found
        point = site_point(file, site)
        owners = self.evaluator.owners(target.owner, point, AS_CALLEE)
        types = tuple(owner.type for owner in owners if isinstance(owner, TypePath))
        receivers = self.evaluator.evaluate(site.arguments[0], point)
        if any(_is_trait(named) or isinstance(named, Foreign) for named in types):
            methods = union(self.members.of_trait(receiver, types, target.name) for receiver in receivers)
        else:
            same = (receiver for receiver in receivers if type_name(receiver) in map(type_name, types))
            methods = union(self.members.associated(receiver, target.name) for receiver in same)
        return self.overloads.choose(methods, file, site) or found

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        return ()

    def call(self, callee: Value, file: File, site: Site) -> Values:
        point = site_point(file, site)
        if isinstance(callee, ForeignConstructor):
            return (callee.type,)
        if isinstance(callee, Entity) and callee.kind is SymbolKind.MACRO:
            return self.names.bound_to(callee.file, callee.definition.scope, RETURNED)
        if isinstance(callee, External):  # A generic external function may hand the repository's own values back.
            passed = union(self.evaluator.evaluate(written, point) for written in site.arguments)
            return () if site.type_arguments or any(map(_holds_own_type, passed)) else FOREIGN
        if site.kind is CONSTRUCTS or (isinstance(callee, Entity) and not is_function(callee)):
            return self._build(callee, file, site)
        if isinstance(callee, Bound) and callee.member.is_library and callee.member.name == "collect":
            wanted = union(self.types.resolve(written, point) for written in site.type_arguments)
            return self.types.fill_gaps(wanted, super().call(callee, file, site))
        return super().call(callee, file, site)

    def _build(self, named: Value, file: File, site: Site) -> Values:
        """Return a new struct or variant, with the type arguments that its fields reveal."""
        point = site_point(file, site)
        built = self.types.instance_of(named, tuple(self.types.resolve(part, point) for part in site.type_arguments))
        if len(built) != 1 or not isinstance(built[0], Instance) or built[0].arguments:
            return built
        cls, type_map = built[0].of, {}
        names = self.types.type_parameters(cls)
        for name, passed in zip(site.keywords or map(str, range(len(site.arguments))), site.arguments, strict=True):
            for wanted in self.members.destructured(named, name, self.types.own_instance(cls)) if names else ():
                self.generics.unify(wanted, self.evaluator.evaluate(passed, point), type_map)
        return (Instance(cls, tuple(type_map.get(name, ()) for name in names)),)

    def returned_by(self, callee: Value) -> Values:
        return (callee.type,) if isinstance(callee, ForeignConstructor) else super().returned_by(callee)


class RustGenerics(BaseGenerics):
    """Inference through bounds: `I: Iterator<Item = T>` and `F: Fn() -> T` also give `T`."""

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        bounds = wanted.bound if isinstance(wanted, TypeVariable) and passed and wanted.name not in type_map else ()
        super().unify(wanted, passed, type_map)
        for bound in bounds:
            self.unify(bound, passed, type_map)


class RustEvaluator(BaseEvaluator):
    """Paths, unit structs, operators, and the other forms in `Form`."""

    names: RustNames
    types: RustTypes
    members: RustMembers
    impls: Impls
    tree: ModuleTree

    def denote(self, expression: Expression, point: Point, role: NameRole) -> Values:
        # Many traits have an `Error` or an `Output`: `Self::Output` is the one of the block around it.
        if type(expression) is Member and role is AS_TYPE and expression.owner == _SELF_PATH:
            block = self.names.class_around(point)
            while block and block.kind is SymbolKind.TYPE_ALIAS:
                block = block.parent
            if block and (found := self.names.declared_in(block, expression.name, role)):
                return found
        return super().denote(expression, point, role)

    def owners(self, written: Expression, point: Point, role: NameRole) -> Values:
        if not (isinstance(written, Special) and written.form == Form.PATH):
            return self.evaluate(written, point)
        path = written.operands[0]
        if isinstance(path, Special) and path.form == Form.QUALIFIED:
            types, traits = (self.types.resolve(operand, point) for operand in path.operands)
            return tuple(TypePath(value, traits) for value in types) or tuple(map(TypePath, traits))
        if isinstance(path, Name | Member):
            return union(map(self._as_owner, self.denote(path, point, AS_TYPE)))
        return union(map(self._as_owner, self.types.resolve(path, point)))

    def held(self, denoted: Value) -> Values:
        # A struct or a variant with no fields is a value; with fields, it is a function.
        if isinstance(denoted, Entity) and (denoted.kind is SymbolKind.CLASS or denoted.has(Modifier.VARIANT)):
            return (denoted,) if denoted.definition.parameters else self.types.instance_of(denoted, ())
        return super().held(denoted)

    def special(self, expression: Special, point: Point) -> Values:
        form, operands, text = expression.form, expression.operands, expression.text
        if form == Form.MODULE_FILE:
            file = self.tree.child(module_around(ItemScope(point.file, point.scope)), text)
            return (ItemScope(file),) if file else ()
        if form == Form.MACRO:
            return self.names.macro(operands[0], text, point)
        if form == Form.PATH:
            return self.denote(operands[0], point, AS_TYPE)
        if form == Form.BLOCK and isinstance(operands[0], Lambda):
            return self.names.bound_to(point.file, operands[0].scope, RETURNED)
        if form == Form.INFERRED:
            return self.types.fill_gaps(self.types.resolve(operands[0], point), self.evaluate(operands[1], point))
        values = self.evaluate(operands[0], point)
        if form == Form.FIELD:
            structs = self.denote(operands[1], point, AS_TYPE)
            return union(self.members.destructured(struct, text, values) for struct in structs)
        if form == Form.TRY:
            wrappers = (text,) if text else ("Option", "Result")
            return union(argument(value, 0) if type_name(value) in wrappers else (value,) for value in values)
        if form == Form.AWAIT:
            return union(union(self.types.library_arguments(value, "Future")) or (value,) for value in values)
        if form == Form.OPERATOR:
            return union(self._output(value, text, ()) or (value,) for value in values)
        if form == Form.INDEX:
            return union(self._indexed(value, self.evaluate(operands[-1], point)) for value in values)
        return ()

    def _as_owner(self, named: Value) -> Values:
        """Return a module as it is, and a type as a `TypePath`. Of an external name, only its case tells which."""
        is_external_module = isinstance(named, External) and not named.name.rpartition(".")[2][:1].isupper()
        is_module = is_external_module or isinstance(named, ItemScope)
        return (named,) if is_module else tuple(map(TypePath, self.types.instance_of(named, ())))

    def _indexed(self, value: Value, index: Values) -> Values:
        for step in self.types.autoderef(value):
            if found := self._output(step, "Index", index):
                return (step,) if _is_library(step) and "Range" in map(type_name, index) else found
        return (value,) if isinstance(value, Foreign) and not value.arguments else ()

    def _output(self, value: Value, operator: str, operand: Values) -> Values:
        """Return the `Output` of the value's impl of an operator's trait that takes `operand`."""
        traits = (trait for trait in self.impls.traits_of(value) if type_name(trait) == operator)
        return union(argument(trait, -1) for trait in traits if _may_pass(operand, argument(trait, 0)))


class RustTargets(BaseTargets):
    """Edges to modules and variants, and from types and impl blocks to their traits."""

    impls: Impls

    def constructed(self, callee: Value) -> Iterable[Entity]:
        built = self.types.instance_of(callee, ()) if type(callee) is Entity and not is_function(callee) else (callee,)
        return [value.of for value in built if isinstance(value, Instance) and not _is_trait(value)]

    def calls_to(self, callees: Values) -> Iterator[EdgeTarget]:
        """Yield the called functions. `#[cfg]` alternatives are certain, and tied methods of several traits are not."""
        functions = [*filter(is_function, in_repository(callees))]
        blocks = map(_impl_around, functions) if len(functions) > 1 else ()
        certain = len({block.definition.bases for block in blocks if block}) < 2
        return ((CALLS, function.id, certain) for function in functions)

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        point = site_point(file, site)
        found = self.evaluator.denote(site.target, point, AS_VALUE)
        if site.kind is EdgeKind.IMPORTS:
            found += self.evaluator.denote(site.target, point, AS_TYPE)
            for module in (value for value in found if isinstance(value, ItemScope) and value.file is not file):
                yield site.kind, module.file.owner_ids[module.scope], True
        yield from ((site.kind, entity.id, True) for entity in in_repository(found))

    def definition_targets(self, entity: Entity) -> Iterable[EdgeTarget]:
        """Return a definition's targets. An edge to a trait starts at the type, or at a block in another file."""
        if entity.has(Modifier.IMPL):
            blocks = [] if self._types_here(entity) else [entity]
        elif entity.is_type and entity.kind is not SymbolKind.INTERFACE:
            namesakes = entity.file.by_name.get(impl_name(entity.name), ())
            blocks = [block for block in namesakes if entity in self._types_here(block)]
        else:
            return super().definition_targets(entity)
        return [(EdgeKind.INHERITS, trait.id, True) for block in blocks for trait in self.impls.own_traits(block)]

    def _types_here(self, block: Entity) -> list[Entity]:
        """Return the type that an impl block is for, if the block's own file defines it under that name."""
        declared = self.types.declared_type(block)
        types = (value.of for value in declared if isinstance(value, Instance) and not _is_trait(value))
        return [cls for cls in types if cls.file is block.file and block.name == impl_name(cls.name)]


def _type_head(value: Value) -> Entity | str | None:
    """Return a value's type without its arguments: its definition, or the name of an external type."""
    if isinstance(value, Instance):
        return value.of
    return value.type or None if isinstance(value, Foreign) else None


def _is_library(value: Value) -> TypeGuard[Instance]:
    return isinstance(value, Instance) and value.of.is_library


def _is_trait(value: Value) -> bool:
    return isinstance(value, Instance) and value.of.kind is SymbolKind.INTERFACE


def _is_path_call(site: Site) -> bool:
    return type(site.target) is Member and type(site.target.owner) is Special and site.target.owner.form == Form.PATH


def _takes_self(callee: Value) -> bool:
    return (method := entity_of(callee)) is not None and method.has(Modifier.TAKES_SELF)


def _impl_around(item: Value) -> Entity | None:
    parent = entity.parent if (entity := entity_of(item)) else None
    return parent if parent and parent.has(Modifier.IMPL) else None


def _conditions(item: Value | None) -> set[str]:
    """Return the `#[cfg]` attributes of an item, and for a method, also those of its impl block."""
    entity = entity_of(item) if item else None
    holders = filter(None, (entity, entity.parent) if entity and entity.kind is SymbolKind.METHOD else (entity,))
    return {trait for holder in holders for trait in holder.definition.traits if trait.startswith(Modifier.CFG)}


def _is_for_library_tests(item: Value) -> bool:
    """Tell whether an item of another repository needs `cfg(test)`, which is off in every dependency."""
    entity = entity_of(item)
    return bool(entity and entity.file.path.startswith(ids.MOUNT)) and any(map(_NEEDS_TEST.match, _conditions(item)))


def _may_be(value: Value, pattern: Value) -> bool:
    """Tell whether a value may have the type `pattern`. It is false only if the two surely differ."""
    first, second = _type_head(value), _type_head(pattern)
    if first is None or second is None or _is_trait(pattern) or _is_trait(value):
        return True
    if first != second:
        return isinstance(second, str) and second.startswith(_LITERAL_TYPES.get(first, ()))
    assert isinstance(value, Instance | Foreign) and isinstance(pattern, Instance | Foreign)
    return all(_may_pass(own, wanted[:1]) for own, wanted in zip(value.arguments, pattern.arguments, strict=False))


def _may_pass(passed: Sequence[Value], wanted: Values) -> bool:
    return not (passed and wanted) or any(_may_be(value, pattern) for value in passed for pattern in wanted)


def _holds_own_type(value: Value) -> bool:
    """Tell whether a value may be, or contain, something of a type that the repository defines."""
    if isinstance(value, Foreign) or _is_library(value):
        return any(_holds_own_type(inner) for group in value.arguments for inner in group)
    return isinstance(value, Instance | Closure | TypeVariable | Entity)


PARTS = Parts(
    names=RustNames,
    modules=RustModules,
    types=RustTypes,
    members=RustMembers,
    overloads=RustOverloads,
    overrides=RustOverrides,
    calls=RustCalls,
    generics=RustGenerics,
    evaluator=RustEvaluator,
    targets=RustTargets,
    extra={"impls": Impls, "tree": ModuleTree, "cargo": Cargo},
)
