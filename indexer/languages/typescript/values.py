"""The values that only TypeScript and JavaScript have."""

from __future__ import annotations

from ...extraction.expressions import Special
from ...linking.files import File, Point
from ...linking.values import GenericValue, Instance, LanguageValue, Module


class ObjectType(GenericValue, frozen=True):
    """An object literal, or a value of an object type. Its scope holds its members."""

    file: File
    scope: int
    type_parameters: tuple[str, ...]


class Expando(LanguageValue, frozen=True):
    """The properties that have been assigned to the variable at `path`."""

    file: File
    scope: int
    path: str


class CommentObject(LanguageValue, frozen=True):
    """A value of an object type from a JSDoc comment. Its properties are read on demand, as they may name it again."""

    point: Point
    written: Special


class LiteralType(LanguageValue, frozen=True):
    """A known string or member of an enum, which may tell the parts of a union apart."""

    text: str


class Predicate(GenericValue, frozen=True):
    """The return type of a type guard. Its one argument is the type that it tests for."""

    parameter: str


class VueInstance(LanguageValue, frozen=True):
    """What `this` is in the options of a Vue component, a mixin or a store."""

    options: ObjectType


class AnyMember(LanguageValue, frozen=True):
    """What `table[key]` gives when the key is not known: one of the members of `owner`."""

    owner: ObjectType | Instance | Module
