"""A C# call's arguments, and how they pair with the parameters of a candidate."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from ...extraction.expressions import UNKNOWN, Expression
from ...extraction.facts import Parameter
from ...linking.files import Entity
from ...linking.values import (
    Value,
    Values,
)
from .conversions import IDENTITY
from .values import Function, Typeless

TypeArguments = dict[str, Values]


class Argument(Struct, frozen=True):
    values: Values
    keyword: str = ""
    written: Expression = UNKNOWN
    """The expression, since literals convert to more than their types do."""
    is_receiver: bool = False
    """Whether it is the receiver of an extension, which takes fewer conversions."""

    @property
    def is_typeless(self) -> bool:
        return bool(self.values) and type(self.values[0]) is Typeless

    @property
    def function(self) -> Function | None:
        return self.values[0] if self.values and type(self.values[0]) is Function else None


class Match(Struct, eq=False):
    """One way in which a candidate takes a call's arguments."""

    callee: Value
    function: Entity
    arguments: Sequence[Argument]
    type_arguments: Sequence[Values]
    """The type arguments that the call writes."""
    parameters: list[Parameter]
    """The parameter that receives each argument."""
    declared: list[Values]
    """The type that each argument must convert to, with the type parameters still open."""
    is_expanded: bool
    """Whether the arguments of its `params` are given one by one."""
    type_map: TypeArguments = {}
    wanted: list[Values] = []
    rating: int = IDENTITY
