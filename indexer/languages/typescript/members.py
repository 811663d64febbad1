"""The second layer of the resolver: classes, prototypes and objects, and what their members hold."""

from __future__ import annotations

from collections.abc import Iterable

from ....core.code import SymbolKind
from ...extraction.expressions import SUPER, Defined, Either, Expression, Imported
from ...extraction.facts import NONE
from ...linking.classes import OUTSIDE
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.values import (
    Bound,
    Closure,
    Foreign,
    Instance,
    Module,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    entity_of,
    substitute,
    union,
)
from .lookup import MOST_BINDINGS, ScopeResolver
from .values import Extended, Record, Shape, Tag, is_array, key_of
from .vocabulary import BASE, CALL, INDEX, MEMBER, PROTOTYPE, SPREAD, STATIC_MEMBER, THIS, Modifier

_ON_EVERY_OBJECT = frozenset({"toString", "valueOf", "hasOwnProperty", "toLocaleString", "isPrototypeOf"})
_ITERATORS = ("[Symbol.iterator]", "[Symbol.asyncIterator]")


class MemberResolver(ScopeResolver):
    def typed(self, written: Expression | None, place: Place) -> Values:
        if type(written) is Imported:
            return union(self.instance_of(found, ()) for found in self.denote(written, place, Role.TYPE))
        found = super().typed(written, place)
        if type(written) is Either:  # In `T | Promise<T>`, a promise must meet the second first.
            return tuple(sorted(found, key=lambda one: isinstance(one, Variable)))
        return found

    def instance_of(self, named: Value, arguments: tuple[Values, ...]) -> Values:
        match named:
            case Entity(kind=SymbolKind.FUNCTION):
                return (Instance(named, arguments),)
            case Entity(kind=SymbolKind.CONSTANT) if key_of(named).startswith(STATIC_MEMBER):
                return self.contents(named)
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                arguments = (*arguments, *[()] * len(named.definition.type_parameters))
            case Instance() | Foreign() | Tag() | Record() | Signature() | Shape():  # What a JSDoc comment has named.
                return (named,)
        return super().instance_of(named, arguments)

    def bases(self, cls: Entity) -> Iterable[Value]:
        if cls.is_type:
            return super().bases(cls)
        return self._assigned_to(cls, BASE) or ()

    def own_members(self, cls: Entity, name: str, role: Role) -> Values | None:
        definition = self.project.definition(cls)
        if cls.is_type and definition.scope != NONE:
            found = self.kept_under(cls.file, definition.scope, MEMBER + name)
            if found is not None:
                return found
        if cls.is_library or cls.kind is SymbolKind.INTERFACE:
            return None
        prototype = Extended(cls.file, definition.outer_scope, f"{definition_path(cls)}.{PROTOTYPE}")
        return self._assigned_member(prototype, name)

    def through(self, found: Values, holder: Instance, receiver: Value) -> Values:
        given = dict(self.given_by(holder))
        return super().through(substitute(found, given) if given else found, holder, receiver)

    def owners(self, written: Expression, place: Place, role: Role) -> Values:
        if written == SUPER:
            for cls in self.lookup(THIS, place, Role.VALUE):
                if isinstance(cls, Entity):  # In a static method.
                    return tuple(base.of for base in self.ancestors(cls)[:1] if isinstance(base, Instance)) or OUTSIDE
        return super().owners(written, place, role)

    @remembered
    def members(self, owner: Value, name: str, role: Role) -> Values:
        match owner:
            case Instance(cls):
                if name == "constructor" and role is Role.VALUE:
                    return (cls,)
                found = self.inherited(self.lineage(owner), owner, name, role)
                return found if found and found != OUTSIDE else self._unlisted(owner, name) or found
            case Shape():
                return self._in_shape(owner, name) or self._unlisted(owner, name)
            case Record(place, written):
                return self.typed(dict(zip(written.text.split("\n"), written.operands, strict=False)).get(name), place)
            case Extended():
                return self._assigned_member(owner, name) or ()
            case Tag():
                return union(self.members(string, name, role) for string in self.builtin("String"))
            case Entity(kind=SymbolKind.NAMESPACE):
                return self.in_namespace(owner, name, role) or (OUTSIDE if owner.is_library else ())
            case Entity(kind=SymbolKind.TYPE_ALIAS):
                return ()
            case Entity():
                return self._static_members(owner, name) or self._function_member(owner, name)
            case Bound() | Closure() | Signature():
                return self._function_member(owner, name) or OUTSIDE
            case Module() if name == "then":  # `import("./x").then(x => ...)`
                return union(self.members(one, name, role) for one in self.builtin("Promise", ((owner,),)))
        return super().members(owner, name, role)

    def member_values(self, owners: Values, name: str) -> Values:
        return union(self.held(member) for owner in owners for member in self.members(owner, name, Role.VALUE))

    def held(self, denoted: Value) -> Values:
        entity = entity_of(denoted)
        if entity is None or entity.kind is not SymbolKind.METHOD:
            return super().held(denoted)
        if entity.has(Modifier.GETTER):
            return self.returned_by(denoted)
        return () if entity.has(Modifier.SETTER) else (denoted,)

    @remembered
    def contents(self, variable: Entity) -> Values:
        if declared := self.declared_type(variable):
            return declared
        file, definition = variable.file, variable.definition
        first = self.evaluate(definition.value, variable.signature_place) if definition.value else ()
        bindings = self.project.bindings(file, definition.outer_scope, key_of(variable))[:MOST_BINDINGS]
        return union((first, self.bound(file, [one for one in bindings if not isinstance(one.value, Defined)])))

    def element(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Variable):
            return union(self.element(bound, position) for bound in collection.bound)
        if is_array(collection):
            items = collection.arguments
            return items[position + 1] if 0 <= position < len(items) - 1 else union(items[:1])
        if items := self.library_arguments(collection, "Iterable"):
            return items[0]
        if isinstance(collection, Instance | Shape):
            methods = (one for name in _ITERATORS for one in self.member_values((collection,), name))
            iterators = union(map(self.returned_by, methods))
            return union(union(self.library_arguments(one, "Iterable")[:1]) for one in iterators)
        return ()

    def indexed(self, collection: Value, position: int) -> Values:
        if isinstance(collection, Variable):
            return union(self.indexed(bound, position) for bound in collection.bound)
        found = self.member_values((collection,), INDEX)
        return self.element(collection, position) if position >= 0 or found in ((), OUTSIDE) else found

    def _unlisted(self, owner: Value, name: str) -> Values:
        if name in _ON_EVERY_OBJECT:
            return OUTSIDE
        if name in (INDEX, CALL):
            return ()
        if name in ("call", "apply", "bind") and self.members(owner, CALL, Role.VALUE) not in ((), OUTSIDE):
            return self._function_member(owner, name)
        return self.members(owner, INDEX, Role.VALUE)

    def _in_shape(self, shape: Shape, name: str) -> Values:
        given = tuple(zip(shape.type_parameters, shape.arguments, strict=True))
        found = self.kept_under(shape.file, shape.scope, MEMBER + name)
        if found is None:
            sources = substitute(self._spread(shape.file, shape.scope, SPREAD), dict(given))
            return self._last_that_has(sources, name)
        found = substitute(found, dict(given)) if given else found
        methods = {
            one for one in found if isinstance(one, Entity) and one.kind in (SymbolKind.METHOD, SymbolKind.FIELD)
        }
        for method in methods:
            self.project.definition(method)
        return tuple(Bound(one, shape, given) if isinstance(one, Entity) and one in methods else one for one in found)

    def _assigned_member(self, holder: Extended, name: str) -> Values | None:
        file, scope, path = holder.file, holder.scope, f"{holder.path}.{name}"
        found = self.kept_under(file, scope, path)
        if found is None:
            return self._last_that_has(self._spread(file, scope, f"{holder.path}.{SPREAD}"), name) or None
        is_object = any(isinstance(one, Shape) for one in found)
        return (*found, Extended(file, scope, path)) if is_object else found

    def _spread(self, file: File, scope: int, key: str) -> Values:
        return self.bound(file, self.project.bindings(file, scope, key)[:MOST_BINDINGS])

    def _last_that_has(self, sources: Values, name: str) -> Values:
        found = (self.members(source, name, Role.VALUE) for source in reversed(sources))
        return next((members for members in found if members and members != OUTSIDE), ())

    def _assigned_to(self, owner: Entity, name: str) -> Values | None:
        scope = self.project.definition(owner).outer_scope
        return self._assigned_member(Extended(owner.file, scope, definition_path(owner)), name)

    def _static_members(self, owner: Entity, name: str) -> Values:
        if name == PROTOTYPE:
            return (Instance(owner),)
        for ancestor in self.lineage(Instance(owner)):
            if not isinstance(ancestor, Instance):
                return OUTSIDE
            cls = ancestor.of
            declared = self.kept_under(cls.file, cls.definition.scope, STATIC_MEMBER + name) if cls.is_type else None
            if found := declared or self._assigned_to(cls, name):
                return found
        return OUTSIDE if owner.is_library else ()

    def _function_member(self, function: Value, name: str) -> Values:
        """`f.call(...)` calls `f`."""
        if name == "bind":
            return (Signature((), (function,)),)
        return (function,) if name in ("call", "apply") else ()


def definition_path(entity: Entity) -> str:
    """How code in its scope spells it: `Shop`, or `shop.Till`."""
    key = key_of(entity)
    return key if key[:1].isidentifier() else entity.name
