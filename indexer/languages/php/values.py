"""The values that only PHP has, and how values of several origins are combined."""

from __future__ import annotations

from collections.abc import Iterable

from ....core.code import SymbolKind
from ...linking.values import (
    Bound,
    Foreign,
    GenericValue,
    Instance,
    LanguageValue,
    TypeVariable,
    Value,
    Values,
    argument,
    union,
)
from .forms import ARRAY, CLASS_STRING, SCALAR


class Shape(GenericValue, frozen=True):
    """An array whose items are known by their keys. `arguments` holds the values of each."""

    keys: tuple[str, ...]


class Unsure(LanguageValue, frozen=True):
    """The sign that a value may also be something other than those beside it."""


UNSURE = Unsure()
PLAIN = Foreign(SCALAR.type)
_WITHOUT_MEMBERS = frozenset({SCALAR.type, ARRAY, CLASS_STRING})
# `union` drops what comes after about this many.
_MANY_VALUES = 60


def merged(groups: Iterable[Values]) -> Values:
    """Return the values of all groups. A group of which nothing is known makes the rest unsure."""
    found = list(groups)
    if len(found) == 1:
        return found[0]
    values = union(found)
    return values if all(found) and len(values) < _MANY_VALUES else unsure(values)


def unsure(values: Values) -> Values:
    return values if not values or UNSURE in values else (UNSURE, *values)


def is_array(value: Value) -> bool:
    return type(value) is Shape or (type(value) is Foreign and value.type == ARRAY)


def is_object(value: Value) -> bool:
    """Tell whether a value is known, and can have members."""
    if type(value) is Foreign:
        return value.type not in _WITHOUT_MEMBERS
    return type(value) is not Shape and value is not UNSURE


def is_magic(callee: Value) -> bool:
    return type(callee) is Bound and callee.member.name in ("__call", "__callStatic")


def named_by(value: Value) -> Values:
    """Return an instance of the class that a value names, or is an instance of."""
    if type(value) is Foreign and value.type == CLASS_STRING:
        return argument(value, 0)
    return (value,) if is_object(value) else ()


def closed(values: Values) -> Values:
    """Replace each type variable, such as that of `$this`, by its bound."""
    return union([value.bound if type(value) is TypeVariable else (value,) for value in values])


def is_interface(value: Value) -> bool:
    return isinstance(value, Instance) and value.of.kind is SymbolKind.INTERFACE


def is_vague(value: Value) -> bool:
    """Tell whether a written type leaves open what inference may find, as a bare `array` does."""
    if type(value) is Foreign and value.type in (ARRAY, CLASS_STRING):
        items = value.arguments[-1] if value.arguments else ()
        return not items or any(map(is_vague, items))
    return False


def says_enough(declared: Values) -> bool:
    is_open = all(value is UNSURE or value == PLAIN for value in declared) and declared != (PLAIN,)
    return not is_open and not any(map(is_vague, declared))


def refined(declared: Values, inferred: Values) -> Values:
    """Replace the vague parts of a written type by what inference found."""
    return union([tuple(value for value in declared if not is_vague(value)), inferred]) if inferred else declared
