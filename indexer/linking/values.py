"""The values that an expression may have. `Values` holds every possibility, and is empty when nothing is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, TypeVar

from msgspec import Struct, structs

from ...core.code import CALLABLE_KINDS, SymbolKind
from .caps import capped
from .files import Entity, File

T = TypeVar("T")

SELF = "Self"
"""The type variable that stands for the receiver's own type."""

_MOST_POSSIBILITIES = 64
_DEEPEST_TYPE = 5


class Instance(Struct, frozen=True, cache_hash=True):
    of: Entity
    arguments: tuple[Values, ...] = ()


class Foreign(Struct, frozen=True, cache_hash=True):
    """A value whose type comes from outside the repository. Calls on it yield no edge, and no guess."""

    type: str = ""
    arguments: tuple[Values, ...] = ()


class External(Struct, frozen=True):
    """A module, type or function from outside the repository, by its dotted name."""

    name: str = ""


class Module(Struct, frozen=True):
    path: str
    """A file or a folder, or whatever else its language names modules by."""


class Bound(Struct, frozen=True, cache_hash=True):
    """A method or a field, reached through a receiver."""

    member: Entity
    receiver: Value
    type_map: TypeMap = ()


class Closure(Struct, frozen=True):
    file: File
    scope: int


class Signature(Struct, frozen=True, cache_hash=True):
    parameters: tuple[Values, ...]
    returns: Values


class TypeVariable(Struct, frozen=True, cache_hash=True):
    """A value whose type is a type parameter."""

    name: str
    bound: Values = ()


class SuperProxy(Struct, frozen=True):
    """The value of `super`: an instance, seen as its bases."""

    instance: Instance


class LanguageValue(Struct, frozen=True, cache_hash=True):
    """The base class of the values that only one language has."""


class GenericValue(LanguageValue, frozen=True):
    """The base class of a language's own values that have type arguments, which `substitute` fills in."""

    arguments: tuple[Values, ...]


Method = Entity | Bound
Ancestor = Instance | Foreign
_Typed = Ancestor | TypeVariable | SuperProxy | Signature
Value = _Typed | Entity | External | Module | Bound | Closure | LanguageValue
Values = tuple[Value, ...]
TypeMap = tuple[tuple[str, Values], ...]
"""The values that type parameters stand for, by name."""
_Substituted = dict[tuple[Values, int, bool], Values]
"""The unions that one substitution has done, by their depth and whether variables were replaced. Types repeat them."""

EXTERNAL: Values = (External(),)
FOREIGN: Values = (Foreign(),)
VARIABLE_KINDS = frozenset({SymbolKind.CONSTANT, SymbolKind.FIELD})


def union(groups: Iterable[Values]) -> Values:
    """Return the distinct values of all groups, up to a limit."""
    found = [*filter(None, groups)]
    if len(found) < 2:
        return found[0] if found else ()
    values = tuple(dict.fromkeys(chain.from_iterable(found)))
    if len(values) <= _MOST_POSSIBILITIES:
        return values
    return capped(values, _MOST_POSSIBILITIES, "possible values of an expression")


def union_of(function: Callable[[T], Values], items: tuple[T, ...]) -> Values:
    """Return the union of `function`'s results for `items`, with a shortcut for the usual single item."""
    if len(items) == 1:
        return function(items[0])
    return union(map(function, items)) if items else ()


def best(candidates: Iterable[T], rank: Callable[[T], Any]) -> list[T]:
    """Return all the candidates that share the highest rank."""
    found = list(candidates)
    if len(found) < 2:
        return found
    ranks = [rank(candidate) for candidate in found]
    highest = max(ranks)
    return [candidate for candidate, own in zip(found, ranks, strict=True) if own == highest]


def type_name(value: Value) -> str:
    """Return the name of a value's class or foreign type, or "" for any other value."""
    return value.of.name if isinstance(value, Instance) else value.type if isinstance(value, Foreign) else ""


def entity_of(value: Value) -> Entity | None:
    if type(value) is Entity:
        return value
    return value.member if type(value) is Bound else None


def unbind(method: Method) -> Entity:
    return method.member if isinstance(method, Bound) else method


def is_function(value: Value) -> bool:
    entity = entity_of(value)
    return entity is not None and entity.kind in CALLABLE_KINDS


def in_repository(values: Iterable[Value]) -> list[Entity]:
    return [entity for value in values if (entity := entity_of(value)) and not entity.is_library]


def is_open(value: Value) -> bool:
    """Tell whether a value's type mentions a type parameter."""
    if type(value) is TypeVariable:
        return True
    groups = (*value.parameters, value.returns) if type(value) is Signature else getattr(value, "arguments", ())
    return bool(groups) and any(map(is_open, chain.from_iterable(groups)))


def type_map_of(member: Value) -> dict[str, Values]:
    """Return what the type parameters in a member's signature stand for, going by its receiver."""
    if type(member) is not Bound:
        return {}
    receiver = member.receiver
    return {SELF: (Instance(receiver),) if isinstance(receiver, Entity) else (receiver,), **dict(member.type_map)}


def argument(value: Value, position: int) -> Values:
    """Return one of the type arguments of a value's type."""
    arguments = value.arguments if isinstance(value, Instance | Foreign) else ()
    return arguments[position] if -len(arguments) <= position < len(arguments) else ()


def substitute(values: Values, type_map: Mapping[str, Values], depth: int = _DEEPEST_TYPE) -> Values:
    """Replace type variables by their values. Types are cut off at `depth`: a chain of calls can double their size."""
    return _substitute_all(values, type_map, depth, {}) if values else ()


def _substitute_all(values: Values, type_map: Mapping[str, Values], depth: int, done: _Substituted) -> Values:
    if depth == 0 or not values:
        return ()
    if len(values) == 1:
        return _substitute(values[0], type_map, depth, done)
    key = values, depth, bool(type_map)
    if (found := done.get(key)) is None:
        found = done[key] = union([_substitute(value, type_map, depth, done) for value in values])
    return found


def _substitute(value: Value, type_map: Mapping[str, Values], depth: int, done: _Substituted) -> Values:
    if type(value) is TypeVariable:
        if value.name not in type_map:
            return (value,)
        return _substitute_all(type_map[value.name] or value.bound, {}, depth, done)
    if type(value) is Signature:
        returns = _substitute_all(value.returns, type_map, depth - 1, done)
        return (Signature(_inside(value.parameters, type_map, depth, done), returns),)
    if arguments := getattr(value, "arguments", None):
        if isinstance(value, Instance):
            return (type(value)(value.of, _inside(arguments, type_map, depth, done)),)
        if isinstance(value, (Foreign, GenericValue)):
            return (structs.replace(value, arguments=_inside(arguments, type_map, depth, done)),)
    return (value,)


def _inside(
    groups: tuple[Values, ...], type_map: Mapping[str, Values], depth: int, done: _Substituted
) -> tuple[Values, ...]:
    if depth == 1:
        return ((),) * len(groups)
    return tuple([_substitute_all(group, type_map, depth - 1, done) for group in groups])
