"""The doubts that a call of a wholly computed method name casts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ...core.code import ANY_RECEIVER, ComputedCall, Doubt
from ..selection import is_test
from .files import Entity, File
from .values import Instance, Values

_UNCONSTRAINED = ComputedCall()


def class_ids(values: Values) -> list[str]:
    """Return the ids of the repository's classes that `values` are, or are objects of."""
    classes = (value.of if isinstance(value, Instance) else value for value in values)
    return [cls.id for cls in classes if type(cls) is Entity and cls.is_type and not cls.is_library]


def computed_call_doubts(
    file: File, line: int, receivers: Iterable[str] | None, call: ComputedCall = _UNCONSTRAINED
) -> Iterator[tuple[int, Doubt, str]]:
    """Yield what to store for a call on an object of one of `receivers`, or on any object if that is None."""
    if receivers is None:
        receivers = () if is_test(file.path) else ("",)  # A test takes such names from its own strings.
    for receiver in receivers:
        yield line, Doubt.BUILT, ANY_RECEIVER
        yield line, Doubt.BUILT, replace(call, receiver=receiver).pattern()
