"""The values that only TypeScript and JavaScript have."""

from __future__ import annotations

from ...linking.files import Entity, File
from ...linking.values import Generic, Own
from .vocabulary import KEPT_UNDER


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


class Tag(Own, frozen=True):
    """A known string or member of an enum, which may tell the parts of a union apart."""

    text: str


class Predicate(Generic, frozen=True):
    """What a type guard returns. Its one argument is the type that it tests for."""

    parameter: str


def key_of(entity: Entity) -> str:
    """The name under which its scope keeps it."""
    keys = (trait.removeprefix(KEPT_UNDER) for trait in entity.definition.traits if trait.startswith(KEPT_UNDER))
    return next(keys, entity.name)
