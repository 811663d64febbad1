"""Putting records and lists into SQL statements."""

from __future__ import annotations

import json
from collections.abc import Iterable

import msgspec

EACH = "(SELECT value FROM json_each(?))"
"""Stands after `IN` for a list of any length, which is passed as `listed(values)`."""


def listed(values: Iterable[int | str]) -> str:
    return json.dumps(list(values))


def encoded(record: object) -> str:
    return msgspec.json.encode(record).decode()
