"""The members of PHP's classes, and the methods that they override."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core.code import SymbolKind
from ...extraction.expressions import Defined, Special, Typed
from ...linking.files import Entity
from ...linking.interfaces import AS_CALLEE, NameRole
from ...linking.memo import memoized
from ...linking.types import BaseMembers, BaseOverrides
from ...linking.values import (
    EXTERNAL,
    SELF,
    Instance,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    entity_of,
    in_repository,
    is_function,
    substitute,
    union,
)
from .forms import ABSTRACT, MIXINS, PRIVATE, TRAIT, function_key
from .types import PhpTypes
from .usage import UsageInference
from .values import closed, is_interface, is_object, unsure


class PhpMembers(BaseMembers):
    """Methods, which ignore case, and the members that traits, mixins and magic methods provide."""

    types: PhpTypes

    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        """Return a class's own definitions of a member, with the methods that it takes from a trait by a rule."""
        key = function_key(name) if role is AS_CALLEE else name
        scope = cls.definition.scope
        bindings = self.project.bindings(cls.file, scope, key)
        if not bindings:
            return None
        defined = [binding for binding in bindings if type(binding.value) is Defined]
        if defined or role is not AS_CALLEE:
            return self.names.values_of(cls.file, defined) or None
        ruled = [binding for binding in bindings if type(binding.value) is Special]
        return tuple(filter(None, map(entity_of, self.names.values_of(cls.file, ruled)))) or None

    @memoized
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        if isinstance(owner, Instance):
            return self.inherited(self.types.lineage(owner), owner, name, role)
        if type(owner) is TypeVariable:
            lineages = [self.types.lineage(bound) if isinstance(bound, Instance) else (bound,) for bound in owner.bound]
            return union([self.inherited(lineage, owner, name, role) for lineage in lineages])
        if type(owner) is SuperProxy:
            this = TypeVariable(SELF, (owner.instance,))
            parents = self.types.parent_of(owner.instance.of)
            lineages = [self.types.lineage(base) if isinstance(base, Instance) else (base,) for base in parents]
            return union([self.inherited(lineage, this, name, role) for lineage in lineages])
        return EXTERNAL if is_object(owner) else ()

    def inherited(self, lineage: Iterable[Value], receiver: Value, name: str, role: NameRole) -> Values:
        """Return the first member of that name. What an interface or a trait only demands gives way to a body."""
        demanded: Values = ()
        has_foreign_base = False
        for ancestor in lineage:
            if not isinstance(ancestor, Instance):
                has_foreign_base |= is_object(ancestor)
            elif found := self.own(ancestor.of, name, role):
                is_demand = is_interface(ancestor) or (ancestor.of.has(TRAIT) and _is_abstract(found[0]))
                if not is_demand:
                    return self.bind(found, ancestor, receiver)
                demanded = demanded or self.bind(found, ancestor, receiver)
            else:
                has_foreign_base |= ancestor.of.is_library and not is_interface(ancestor)
        return demanded or (EXTERNAL if has_foreign_base else ())

    def documented(self, owner: Value, key: str) -> Values:
        """Return the types that doc comments give to a magic member, or to the mixins, of a value's class."""
        for holder in self.holders(owner):
            bindings = self.project.bindings(holder.of.file, holder.of.definition.scope, key)
            if typed := [binding for binding in bindings if type(binding.value) is Typed and not binding.start]:
                type_map = {SELF: (owner,), **dict(self.types.type_arguments(holder))}
                return substitute(self.names.values_of(holder.of.file, typed), type_map)
        return ()

    @memoized
    def holders(self, owner: Value) -> tuple[Instance, ...]:
        """Return a value's class and its ancestors, as far as they are known."""
        instances = [value for value in closed((owner,)) if isinstance(value, Instance)]
        return tuple(base for value in instances for base in self.types.lineage(value) if isinstance(base, Instance))

    @memoized
    def magic_method(self, owner: Value, name: str, is_static: bool) -> Values:
        """Return what a call reaches on a class that lacks the method: `__call`, and what that stands for."""
        owner = owner.instance if type(owner) is SuperProxy else owner
        handlers = self.find(owner, "__callStatic", AS_CALLEE) if is_static else ()
        handlers = tuple(filter(is_function, handlers or self.find(owner, "__call", AS_CALLEE)))
        mixed_in = union([self.find(mixin, name, AS_CALLEE) for mixin in self.documented(owner, MIXINS)])
        if methods := tuple(filter(is_function, mixed_in)):
            return (*methods, *handlers)
        return unsure((*self.documented(owner, function_key(name)), *handlers))


class PhpOverrides(BaseOverrides):
    """Overrides, with those that come about only in a class that puts a base, a trait and an interface together."""

    usage: UsageInference

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        is_private = inherited.has(PRIVATE) and not (inherited.parent and inherited.parent.has(TRAIT))
        return inherited.kind is SymbolKind.METHOD and not is_private

    def overridden(self, method: Entity) -> Iterator[Value]:
        yield from super().overridden(method)
        cls = method.parent
        if cls is None or not cls.is_type or method.has(ABSTRACT):
            return
        for ancestor, subtypes in self._added_below(cls):
            namesakes = in_repository(self.members.own(ancestor, method.name, AS_CALLEE) or ())
            if namesakes and any(self._provides(subtype, method) for subtype in subtypes):
                yield from (other for other in namesakes if other is not method and self.can_replace(method, other))

    def _provides(self, cls: Entity, method: Entity) -> bool:
        return method in map(entity_of, self.members.find(Instance(cls), method.name, AS_CALLEE))

    @memoized
    def _added_below(self, cls: Entity) -> tuple[tuple[Entity, tuple[Entity, ...]], ...]:
        """Return each ancestor that some subtypes of a class have and the class lacks, with those subtypes."""
        own = {base.of for base in self.types.ancestors(cls) if isinstance(base, Instance)}
        subtypes = self.usage.subtypes(cls)
        own.update((cls, *subtypes))
        added: dict[Entity, list[Entity]] = {}
        for subtype in subtypes:
            for base in self.types.ancestors(subtype):
                if isinstance(base, Instance) and base.of not in own and not base.of.is_library:
                    added.setdefault(base.of, []).append(subtype)
        return tuple((base, tuple(below)) for base, below in added.items())


def _is_abstract(value: Value) -> bool:
    return isinstance(value, Entity) and value.has(ABSTRACT)
