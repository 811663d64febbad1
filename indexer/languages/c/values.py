"""The values that only C++ has."""

from __future__ import annotations

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from ...extraction.expressions import Special
from ...linking.interfaces import AS_VALUE, NameRole
from ...linking.values import Foreign, GenericValue, Instance, TypeVariable, Value, Values, union

_MOST_STEPS = 16


class ConstInstance(Instance, frozen=True):
    """An instance that is const."""


class Evaluated(Special, frozen=True, tag=-1):
    """An expression that stands for values that are already known. It is never stored."""

    values: Values = ()


class Operation(Enum):
    MEMBER = auto()
    INSTANCE = auto()
    HELD = auto()
    CALL = auto()
    ARROW = auto()
    OPERATOR = auto()
    ELEMENT = auto()
    CONST = auto()


class Step(Struct, frozen=True):
    operation: Operation
    name: str = ""
    """The name of a member, or the sign of an operator."""
    count: int = 0
    """The number of arguments, or the position of an element."""
    role: NameRole = AS_VALUE


class Dependent(GenericValue, frozen=True):
    """A value such as `t.first()` or `T::type`: the steps to take from its one argument, once that type is known."""

    steps: tuple[Step, ...] = ()


_CONST = Step(Operation.CONST)
WAITING = (TypeVariable, Dependent)
"""The classes of the values that wait for a template's arguments."""


def deferred(value: Value, step: Step) -> Values:
    """Return the value that will come of taking one more step from a value that waits."""
    if type(value) is not Dependent:
        return (Dependent(((value,),), (step,)),)
    return (Dependent(value.arguments, (*value.steps, step)),) if len(value.steps) < _MOST_STEPS else ()


def as_const(values: Values) -> Values:
    """Make the instances among `values` const."""
    return tuple(ConstInstance(value.of, value.arguments) if type(value) is Instance else value for value in values)


def const_type(values: Values) -> Values:
    """Return the values of `const T`, which has to wait if `T` does."""
    return union(deferred(value, _CONST) if isinstance(value, WAITING) else as_const((value,)) for value in values)


def without_deferred_const(values: Values) -> Values:
    """Turn each `const T` back into `T`, at any depth, so that `T` can be deduced."""
    return tuple(map(_without_deferred_const, values))


def _without_deferred_const(value: Value) -> Value:
    if type(value) is Dependent:
        return value.arguments[0][0] if value.steps == (_CONST,) else value
    if isinstance(value, Instance | Foreign) and value.arguments:
        return replace(value, arguments=tuple(map(without_deferred_const, value.arguments)))
    return value
