"""Adding up answers of one type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from msgspec import UNSET, Struct
from msgspec.structs import replace

S = TypeVar("S", bound=Struct)


def merged(answers: Sequence[S]) -> S:
    """Return one answer for several: lists are joined, counts added, and a flag or a text kept if all agree."""
    fields = answers[0].__struct_fields__
    return replace(answers[0], **{field: _merged([getattr(answer, field) for answer in answers]) for field in fields})


def _merged(values: list[Any]) -> Any:
    present = [value for value in values if value is not None and value is not UNSET]
    first = present[0] if present else values[0]
    if isinstance(first, Struct):
        return merged(present)
    if isinstance(first, bool):
        return all(present)
    if isinstance(first, int):
        return sum(present)
    if isinstance(first, str):
        return first if len(set(present)) == 1 else ""
    if isinstance(first, dict):
        return {key: sum(counts.get(key, 0) for counts in present) for counts in present for key in counts}
    if isinstance(first, (list, tuple)):
        joined = [item for items in present for item in items]
        return list(dict.fromkeys(joined)) if joined and isinstance(joined[0], str) else joined
    return first
