"""Resolves names where definitions are found by their qualified names, and not by their files."""

# pyright: reportIncompatibleVariableOverride=false
from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ....core.code import CALLABLE_KINDS, SymbolKind
from ...extraction.expressions import Defined, Expression, Imported, Member, Receiver, Special
from ...extraction.facts import NONE, WILDCARD, Binding, ScopeKind
from ...linking.files import Entity, File, Place
from ...linking.flow import reaching
from ...linking.layout import shared_folders
from ...linking.memo import remembered
from ...linking.parts.evaluator import BaseEvaluator
from ...linking.parts.modules import BaseModules
from ...linking.parts.names import BaseNames
from ...linking.values import Outside, Role, Value, Values, entity_of, union
from .words import EXTENSION, OBJECT, OPEN, PRIVATE, THIS

_MOST_ASSIGNMENTS = 32


class ScopedModules(BaseModules):
    """Finds definitions by qualified name. A namespace is an `Outside` until a path through it reaches a definition."""

    nested_namespaces = False
    """Whether code in `a.b` sees the names of `a`."""

    def unbound(self, name: str, file: File, role: Role) -> Values:
        return (Outside(name),)

    def wildcards(self, place: Place) -> list[str]:
        values = (binding.value for binding in self.project.bindings(place.file, place.scope, WILDCARD))
        return [value.module for value in values if isinstance(value, Imported)]

    def in_wildcards(self, name: str, place: Place, role: Role) -> Values | None:
        if not (paths := self.wildcards(place)) or not self.by_owner(name):
            return None
        found = union(self.in_path(path, name, place, role) for path in paths)
        return self.suited(found, role) or None

    def in_path(self, path: str, name: str, place: Place, role: Role) -> Values:
        """`path` leads to a namespace or a type, from the root or from a namespace around `place`."""
        separator = self.language.separator
        for namespace in (*self.namespaces_around(place), ""):
            whole = separator.join(filter(None, (namespace, path)))
            if found := self.in_package(whole, name, place.file, role):
                return found
            outer, _, last = whole.rpartition(separator)
            types = self.in_package(outer, last, place.file, Role.VALUE) if last else ()
            if found := tuple(one for cls in types for one in self.members.find(cls, name, role) if entity_of(one)):
                return found
        return ()

    def namespaces_around(self, place: Place) -> Iterator[str]:
        for index in scopes_around(place):
            if place.file.scopes[index].kind is ScopeKind.NAMESPACE and (owner := place.file.owner(index)):
                path = owner.definition.qualified
                yield path
                while self.nested_namespaces and (path := path.rpartition(self.language.separator)[0]):
                    yield path

    @remembered
    def by_owner(self, name: str) -> dict[str, list[Entity]]:
        """The language's definitions of a name, by the qualified name of what holds them."""
        found: dict[str, list[Entity]] = {}
        for entity in self.project.named(name):
            if entity.file.facts.language == self.language.name:
                owner = entity.definition.qualified.removesuffix(name).removesuffix(self.language.separator)
                found.setdefault(owner, []).append(entity)
        return found

    def defined_in(self, owner: str, name: str) -> Sequence[Entity]:
        return (self.by_owner(name) or {}).get(owner, ())

    def in_package(self, path: str, name: str, file: File, role: Role) -> Values:
        """When several modules of a build hold a type, the nearest one counts."""
        visible = (one for one in self.defined_in(path, name) if one.file is file or not is_file_private(one))
        found = [one for one in self.suited(tuple(visible), role) if isinstance(one, Entity)]
        nearest = max((shared_folders(one.file.path, file.path) for one in found if one.is_type), default=0)
        kept = (one for one in found if not one.is_type or shared_folders(one.file.path, file.path) == nearest)
        return tuple(dict.fromkeys(self.main_piece(one) if one.is_type else one for one in kept))

    @remembered
    def pieces(self, cls: Entity) -> tuple[Entity, ...]:
        """Everything that is written of one type, the main piece first."""
        if not cls.has(OPEN) or cls.is_local:
            return (cls,)
        owner = cls.definition.qualified.removesuffix(cls.name).removesuffix(self.language.separator)
        twins = [one for one in self.defined_in(owner, cls.name) if one.is_type and one.has(OPEN)]
        return tuple(sorted(twins, key=_importance)) or (cls,)

    def main_piece(self, cls: Entity) -> Entity:
        return self.pieces(cls)[0]

    def suited(self, found: Values, role: Role) -> Values:
        """Of things that share a name, those that a use in this role means."""
        if role is not Role.CALLEE:  # A constructor may be named after its class.
            found = tuple(one for one in found if not isinstance(one, Entity) or one.kind is not SymbolKind.CONSTRUCTOR)
        entities = [(one, entity) for one in found if (entity := entity_of(one))]
        if role is Role.TYPE and self.language.types_apart:
            types = [(one, entity) for one, entity in entities if _names_type(entity)]
            return tuple([one for one, entity in types if not entity.has(OBJECT)] or [one for one, _ in types])
        if role is Role.CALLEE:
            chosen = [one for one, entity in entities if entity.kind in CALLABLE_KINDS]
            chosen += (one for one, entity in entities if _names_type(entity) and not self.language.methods_apart)
        else:
            chosen = [one for one, entity in entities if entity.has(OBJECT)]
            chosen = chosen or [one for one, entity in entities if entity.kind not in CALLABLE_KINDS]
        return tuple(chosen) if chosen or self.language.methods_apart else found

    def imported_name(self, written: Imported, place: Place, role: Role) -> Values:
        found = self.in_package(written.module, written.name, place.file, role)
        found = found or (self.in_path(written.module, written.name, place, role) if written.module else ())
        return found or (Outside(self.language.separator.join(filter(None, (written.module, written.name)))),)

    def in_outer_namespaces(self, name: str, place: Place, role: Role) -> Values | None:
        if not self.nested_namespaces or place.file.scopes[place.scope].kind is not ScopeKind.NAMESPACE:
            return None
        return first(self.in_package(path, name, place.file, role) for path in self.namespaces_around(place)) or None


class ScopedNames(BaseNames):
    """Looks in each scope's own names, then in its wildcard imports and outer namespaces."""

    modules: ScopedModules
    typed_variables = True
    """Whether a variable keeps the type that it starts with."""
    null: Expression | None = None
    """The literal whose assignment says nothing of a variable's type."""

    def lookup(self, name: str, place: Place, role: Role) -> Values:
        for index in scopes_around(place):
            here = Place(place.file, index, place.at)
            found = self.in_one_scope(name, here, role)
            if found is None:
                found = self.modules.in_wildcards(name, here, role) or self.modules.in_outer_namespaces(
                    name, here, role
                )
            if found is not None:
                return found
        return self.modules.unbound(name, place.file, role)

    def in_one_scope(self, name: str, place: Place, role: Role) -> Values | None:
        file, index, at = place.file, place.scope, place.at
        kind, owner = file.scopes[index].kind, file.owner(index)
        every = [one for one in self.project.bindings(file, index, name) if self.suits(file, one, role)]
        if imports := [one.value for one in every if isinstance(one.value, Imported) and one.value.name]:
            return union(self.modules.imported_name(one, place, role) for one in imports)
        if kind is ScopeKind.CLASS and owner:
            return self.in_class(owner, name, place, role)
        if kind < ScopeKind.CLASS:
            declared = self.modules.in_package(owner.definition.qualified if owner else "", name, file, role)
            return declared or (self.values_of(file, every) if every else None)
        if holding := reaching(every, at):
            return self.values_of(file, holding if self.typed_variables else every)
        receivers = self.bound_to(file, index, THIS) if role is not Role.TYPE else ()
        return tuple(one for this in receivers for one in self.members.find(this, name, role) if entity_of(one)) or None

    def values_of(self, file: File, bindings: Sequence[Binding]) -> Values:
        """If one of them is not known, neither is the name."""
        if self.null is not None:
            bindings = [binding for binding in bindings if binding.value != self.null]
        if len(bindings) > _MOST_ASSIGNMENTS and not all(isinstance(one.value, Defined) for one in bindings):
            return ()
        found = [self.value_of(file, binding) for binding in bindings]
        return union(found) if all(found) else ()


class ScopedEvaluator(BaseEvaluator):
    """Gives a value only if every possibility is known."""

    modules: ScopedModules

    def denote(self, expression: Expression, place: Place, role: Role) -> Values:
        if isinstance(expression, Imported) and expression.name:
            return self.modules.imported_name(expression, place, role)
        return super().denote(expression, place, role)

    def member(self, written: Member, place: Place, role: Role) -> Values:
        found = [self.member_of(owner, written.name, place, role) for owner in self.owners(written.owner, place, role)]
        return union(found) if all(found) else ()

    def member_of(self, owner: Value, name: str, place: Place, role: Role) -> Values:
        if not isinstance(owner, Outside):
            return self.members.find(owner, name, role)
        if (
            found := self.modules.in_path(owner.name, name, place, role)
            if owner.name
            else self.modules.in_package("", name, place.file, role)
        ):
            return found
        # A name in lower case that nothing binds is more often a variable that was missed than a library.
        is_variable = role is Role.CALLEE and owner.name.rpartition(self.language.separator)[2][:1].islower()
        return () if is_variable else (Outside(self.language.separator.join(filter(None, (owner.name, name)))),)

    def evaluate(self, expression: Expression, place: Place) -> Values:
        if isinstance(expression, Receiver):
            for index in scopes_around(place):
                if place.file.scopes[index].kind is ScopeKind.CLASS:
                    break
                if self.project.bindings(place.file, index, THIS):
                    return self.names.bound_to(place.file, index, THIS)
        return super().evaluate(expression, place)

    def special(self, expression: Special, place: Place) -> Values:
        """The only special form is the root of all namespaces."""
        return (Outside(),)

    @remembered
    def contents(self, variable: Entity) -> Values:
        definition = self.project.definition(variable)
        if definition.type is not None:
            return self.types.declared_type(variable)
        bindings = self.project.bindings(variable.file, definition.outer_scope, variable.name)
        assigned = [one for one in bindings if one.start]
        first = self.evaluate(definition.value, variable.signature_place) if definition.value else ()
        later = self.names.values_of(variable.file, assigned)
        return () if (definition.value and not first) or (assigned and not later) else union((first, later))


def scopes_around(place: Place) -> Iterator[int]:
    index = place.scope
    while index != NONE:
        yield index
        index = place.file.scopes[index].parent


def first(groups: Iterable[Values]) -> Values:
    return next(filter(None, groups), ())


def is_file_private(entity: Entity) -> bool:
    return entity.has(PRIVATE) and not (entity.parent and entity.parent.is_type)


def _names_type(entity: Entity) -> bool:
    return entity.is_type or entity.kind is SymbolKind.TYPE_ALIAS


def _importance(piece: Entity) -> tuple[bool, bool, bool]:
    stem = piece.file.path.rpartition("/")[2].rpartition(".")[0]
    return piece.has(EXTENSION), stem.replace("_", "").lower() != piece.name.lower(), not piece.definition.bases
