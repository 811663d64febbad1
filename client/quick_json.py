"""JSON through CPython's own accelerator. The `json` package loads `re`, which costs more than a query."""

from __future__ import annotations

import _json
import os

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any


class _Rules:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


_scan = _json.make_scanner(_Rules)  # pyright: ignore[reportArgumentType]


def loads(data: bytes) -> Any:
    """Raises `ValueError` for what is not JSON."""
    text = data.decode().strip()
    try:
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except (StopIteration, SystemError, RecursionError):
        pass  # Python 3.11 raises `SystemError` where it would need the `json` package to word the error.
    raise ValueError("This is not JSON.")


def dumps(value: object, *, ascii_only: bool = False) -> str:
    """Paths become text."""
    text = _json.encode_basestring_ascii if ascii_only else _json.encode_basestring
    return "".join(_json.make_encoder({}, os.fspath, text, None, ": ", ", ", False, False, True)(value, 0))
