"""The values that only C# has."""

from __future__ import annotations

from ...linking.files import File
from ...linking.values import GenericValue, Instance, LanguageValue, Value, Values


class Path(LanguageValue, frozen=True):
    """A dotted name that no definition has: a namespace, or something from outside the repository."""

    dotted: str
    inside: tuple[str, ...] = ("",)
    """The namespaces that it may be relative to, innermost first."""
    project: str | None = None
    """The project whose code wrote it."""
    may_be_member: bool = False
    """Whether it may instead start at a member that is generated, or that a foreign generic class passes on."""


class TypeName(LanguageValue, frozen=True):
    """A type with its arguments, named in order to reach its static members."""

    type: Value


class Tuple(GenericValue, frozen=True):
    """A tuple or an anonymous object."""

    names: tuple[str, ...] = ()


class Collection(GenericValue, frozen=True):
    """A collection expression, whose arguments are its first items."""


class Function(LanguageValue, frozen=True):
    """A lambda or an anonymous method."""

    file: File
    scope: int
    parameters: tuple[Values, ...]
    flags: str


class Typeless(LanguageValue, frozen=True):
    """`null`, `default` or `new()`, which take the type that is expected of them."""

    form: str


def library_name(value: Value) -> str:
    """Return the name of a value's type if the library stub outlines it, or else an empty one."""
    return value.of.name if type(value) is Instance and value.of.is_library else ""
