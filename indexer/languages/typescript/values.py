"""The values that only TypeScript and JavaScript have."""

from __future__ import annotations

from typing import TypeGuard

from ...extraction.expressions import Special
from ...linking.files import Entity, File, Place
from ...linking.values import Generic, Instance, Own, Value
from .vocabulary import Modifier


class Shape(Generic, frozen=True):
    """An object literal, or a value of an object type. Its scope holds its members."""

    file: File
    scope: int
    type_parameters: tuple[str, ...]


class Extended(Own, frozen=True):
    """What has been assigned to the properties of the variable at `path`."""

    file: File
    scope: int
    path: str


class Record(Own, frozen=True):
    """A value of an object type from a JSDoc comment. Its properties are read late, for they may name it again."""

    place: Place
    written: Special


class Tag(Own, frozen=True):
    """A known string or member of an enum, which may tell the parts of a union apart."""

    text: str


class Predicate(Generic, frozen=True):
    """What a type guard returns. Its one argument is the type that it tests for."""

    parameter: str


def is_array(value: Value) -> TypeGuard[Instance]:
    """A tuple is an array whose further type arguments are its items."""
    return isinstance(value, Instance) and value.of.is_library and value.of.name == "Array"


def key_of(entity: Entity) -> str:
    """The name under which its scope keeps it."""
    keys = (
        trait.removeprefix(Modifier.BOUND_AS)
        for trait in entity.definition.traits
        if trait.startswith(Modifier.BOUND_AS)
    )
    return next(keys, entity.name)
