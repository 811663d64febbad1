"""JSON, sockets and signals straight from CPython's C modules, for the code that every command runs.

This is the only place that imports a private module. The public wrappers load `re` and `enum`, which takes longer than
a query; see "Start-up time" in docs/architecture.md.
"""

from __future__ import annotations

import _json
import os

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    import signal
    import socket
    from typing import Any
else:
    import _signal as signal
    import _socket as socket

__all__ = ["dumps", "loads", "signal", "socket"]


class _DecoderOptions:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


_scan = _json.make_scanner(_DecoderOptions)  # pyright: ignore[reportArgumentType]


def loads(data: bytes) -> Any:
    """Decode JSON in UTF-8. For anything else, raise a `ValueError` that quotes none of it."""
    try:
        text = data.decode().strip()
        value, end = _scan(text, 0)
        if end == len(text):
            return value
    except (ValueError, StopIteration, SystemError, RecursionError):
        pass  # Python 3.11 raises `SystemError` where it would need the `json` package to word the error.
    raise ValueError("This is not JSON.")


def dumps(value: object, *, ensure_ascii: bool = True) -> str:
    """Encode `value` as `json.dumps` does, with paths as text."""
    encode_text = _json.encode_basestring_ascii if ensure_ascii else _json.encode_basestring
    return "".join(_json.make_encoder({}, os.fspath, encode_text, None, ": ", ", ", False, False, True)(value, 0))
