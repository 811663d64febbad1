"""Structural typing: the interfaces and object types that a class or an object fits without naming them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec import Struct

from ....core.code import SymbolKind
from ...extraction.expressions import Defined, Expression, Lambda, Member, Special
from ...extraction.facts import FILE_SCOPE, NONE
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.values import (
    EXTERNAL,
    Bound,
    Closure,
    Instance,
    Module,
    Signature,
    Value,
    Values,
    entity_of,
    in_repository,
    is_function,
    union,
)
from .values import LiteralType, ObjectType
from .vocabulary import EXPORT, MEMBER, Form, Marker, Modifier

# Past this many types with one method, matching would take quadratic time. Calls through them stay unexplained.
_MOST_TYPES = 200
_DISTINCT_BUILTINS = frozenset({"String", "Number", "Boolean", "Array"})


class Shape(Struct, eq=False):
    """An interface or a named object type, with its members and those that it inherits."""

    owner: Entity
    members: dict[str, Entity]
    required: frozenset[str]
    has_foreign_base: bool


class Structures(Part):
    """The comparison of types by their members. A type that is not known fits any other."""

    def implemented_by(self, holder: Instance | ObjectType, name: str) -> list[Entity]:
        """Return the methods called `name` in the types that a class or an object fits."""
        return [shape.members[name] for shape in self._fitted(holder, name)]

    def served_by(self, literal: ObjectType, name: str, contexts: Iterable[Expression]) -> list[Entity]:
        """Return what a member of an object literal implements: in its contextual type, or else in any that it fits."""
        point = Point(literal.file, literal.scope)
        expected = (wanted for wanted in contexts if isinstance(wanted, Member))
        members = in_repository(union(self.evaluator.denote(wanted, point, AS_CALLEE) for wanted in expected))
        declared = [member for member in members if member.has(Modifier.SIGNATURE) or _is_in_type(member)]
        return declared or self.implemented_by(literal, name)

    def stood_for_by(self, function: Entity) -> Iterator[Entity]:
        """Yield what a function implements through the objects of its file that hold it, as in `return { open }`."""
        for stored in function.definition.bases:
            match stored:
                case Special(Form.STORED, [Lambda(scope), *contexts], name):
                    yield from self.served_by(ObjectType((), function.file, scope, ()), name, contexts)

    def fitted_by(self, holder: Instance | ObjectType) -> list[Entity]:
        """Return the types with a method that a class or an object fits, bar those that its base classes fit."""
        file, scope = _place_of(holder)
        shapes = (shape for name in self._own_names(file, scope) for shape in self._fitted(holder, name))
        above = self.types.ancestors(holder.of) if isinstance(holder, Instance) else ()
        bases = [Instance(base.of) for base in above if isinstance(base, Instance) and base.of.kind is SymbolKind.CLASS]
        new = (shape for shape in shapes if shape.required and not any(self._is_fit(base, shape) for base in bases))
        return list(dict.fromkeys(shape.owner for shape in new))

    def member_names(self, owner: Instance | ObjectType | Module) -> list[str]:
        """Return the names of an object's members, or of a module's own exports."""
        if not isinstance(owner, Module):
            return sorted(name for name in self._offered(owner) if not name.startswith("#"))
        file = self.project.file(owner.path)
        keys = self.project.names(file, FILE_SCOPE) if file else ()
        return [key.removeprefix(EXPORT) for key in keys if key.startswith(EXPORT)]

    def may_pass(self, argument: Value, parameter: Value) -> bool:
        """Tell whether a value may fit a type. Only a different literal or a different category rules it out."""
        if isinstance(argument, LiteralType) and isinstance(parameter, LiteralType):
            return argument == parameter
        categories = self._category(argument), self._category(parameter)
        return None in categories or categories[0] == categories[1]

    def _category(self, value: Value) -> str | None:
        if isinstance(value, LiteralType):
            return "String"
        if isinstance(value, Instance) and (value.of.is_library or value.of.kind is SymbolKind.ENUM):
            return value.of.name if value.of.name in _DISTINCT_BUILTINS else None
        if isinstance(value, Closure | Entity | Bound) or self.types.signature_of(value):
            return "function"
        return "object" if isinstance(value, Instance | ObjectType) else None

    def _fitted(self, holder: Instance | ObjectType, name: str) -> list[Shape]:
        """Return the types with a method `name` that the holder fits, bar those that it inherits from in writing."""
        if not (shapes := self._shapes_with(name)):
            return []
        offered = frozenset(self._offered(holder))
        file, _ = _place_of(holder)
        reachable = (shape for shape in shapes if shape.owner.file is file or not shape.owner.is_local)
        candidates = (shape for shape in reachable if shape.required <= offered)
        unnamed = (shape for shape in candidates if self.types.seen_as(holder, shape.owner) is None)
        return [shape for shape in unnamed if self._fits(holder, shape)]

    def _is_fit(self, holder: Instance, shape: Shape) -> bool:
        return shape.required.issubset(self._offered(holder)) and self._fits(holder, shape)

    @memoized
    def _shapes_with(self, name: str) -> tuple[Shape, ...]:
        """Return the types that declare a method of that name."""
        mention = MentionKind.GLOBAL + MEMBER + name
        paths = self.project.paths_mentioning(mention)
        files = filter(None, map(self.project.file, paths if len(paths) <= _MOST_TYPES else ()))
        methods = [file.entities[index] for file in files for index in self.project.mentions(file, mention)]
        if len(methods) > _MOST_TYPES:
            return ()
        shapes = (self._shape(method.file, method.definition.outer_scope) for method in methods)
        return tuple(dict.fromkeys(shape for shape in shapes if shape and name in shape.members))

    @memoized
    def _shape(self, file: File, scope: int) -> Shape | None:
        owner = file.owner(scope)
        if owner is None or self.project.bindings(file, scope, MEMBER + Marker.CALL):
            return None
        ancestors = self.types.ancestors(owner) if owner.is_type else ()
        places = [_place_of(base) for base in ancestors if isinstance(base, Instance) and not base.of.is_library]
        members: dict[str, Entity] = {}
        for holder, inside in ((file, scope), *places):
            for name in self._own_names(holder, inside):
                value = self.project.bindings(holder, inside, MEMBER + name)[0].value
                if type(value) is Defined:
                    members.setdefault(name, holder.entities[value.definition])
        required = frozenset(name for name, member in members.items() if not member.has(Modifier.OPTIONAL))
        return Shape(owner, members, required, len(places) < len(ancestors))

    @memoized
    def _offered(self, holder: Instance | ObjectType) -> frozenset[str]:
        """Return the names of all that a class has and inherits, or that an object has and copies in."""
        if isinstance(holder, Instance):
            self.project.definition(holder.of)  # Records the dependency.
        file, scope = _place_of(holder)
        names = frozenset(self._own_names(file, scope))
        if isinstance(holder, Instance):
            bases = (base for base in self.types.ancestors(holder.of) if isinstance(base, Instance))
            places = [_place_of(base) for base in bases]
            return names.union(*(self._own_names(*place) for place in places))
        copied = self.names.bound_to(file, scope, Marker.SPREAD)
        return names.union(*(self._offered(source) for source in copied if isinstance(source, Instance | ObjectType)))

    @memoized
    def _fits(self, holder: Instance | ObjectType, shape: Shape) -> bool:
        offered = self._offered(holder) or frozenset[str]()
        # Every object would fit a type whose members are all optional. TypeScript refuses a literal with others.
        if not shape.required and not (isinstance(holder, ObjectType) and offered <= shape.members.keys()):
            return False
        if shape.has_foreign_base and self.members.find(holder, Marker.ANY_MEMBER, AS_VALUE) != EXTERNAL:
            return False
        shared = (member for name, member in shape.members.items() if name in offered)
        return all(self._provides(self.members.find(holder, member.name, AS_VALUE), member) for member in shared)

    def _provides(self, found: Values, wanted: Entity) -> bool:
        if any((entity := entity_of(member)) and entity.has(Modifier.PRIVATE) for member in found):
            return False
        given, types = union(map(self.evaluator.held, found)), self.evaluator.held(wanted)
        return not (given and types) or any(self._may_serve(value, option) for value in given for option in types)

    def _may_serve(self, given: Value, wanted: Value) -> bool:
        """Tell whether a member's value may stand for a declared one. A function must need no more arguments."""
        function, signature = entity_of(given), self._signature(wanted)
        if function is None or signature is None or not is_function(function):
            return self.may_pass(given, wanted)
        parameters = self.project.definition(function).parameters
        needed = sum(not (parameter.optional or parameter.variadic) for parameter in parameters)
        if needed > len(signature.parameters) and not _may_have_rest(wanted, signature):
            return False
        taken = (self.types.parameter_type(function, parameter) for parameter in parameters)
        pairs = [
            *zip(signature.parameters, taken, strict=False),
            (self.types.declared_type(function), signature.returns),
        ]
        return all(
            not (values and types) or any(self.may_pass(value, option) for value in values for option in types)
            for values, types in pairs
        )

    def _signature(self, wanted: Value) -> Signature | None:
        if isinstance(wanted, Entity) and is_function(wanted):
            parameters = self.project.definition(wanted).parameters
            taken = tuple(self.types.parameter_type(wanted, parameter) for parameter in parameters)
            return Signature(taken, self.types.declared_type(wanted))
        return self.types.signature_of(wanted)

    def _own_names(self, file: File, scope: int) -> list[str]:
        keys = self.project.names(file, scope) if scope != NONE else ()
        return [key.removeprefix(MEMBER) for key in keys if key.startswith(MEMBER)]


def _is_in_type(member: Entity) -> bool:
    return member.parent is not None and member.parent.kind in (SymbolKind.INTERFACE, SymbolKind.TYPE_ALIAS)


def _may_have_rest(wanted: Value, signature: Signature) -> bool:
    """Tell whether the last parameter may stand for several. A function type does not record that."""
    if isinstance(wanted, Entity):
        return any(parameter.variadic for parameter in wanted.definition.parameters)
    return bool(signature.parameters)


def _place_of(holder: Instance | ObjectType) -> tuple[File, int]:
    """Return the file and the scope that hold the members."""
    return (holder.of.file, holder.of.definition.scope) if isinstance(holder, Instance) else (holder.file, holder.scope)
