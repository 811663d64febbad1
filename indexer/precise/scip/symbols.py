"""Reads a SCIP symbol: `SCHEME MANAGER PACKAGE VERSION DESCRIPTORS`, or `local ID`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

# Two spaces stand for a space within a part.
_PARTS = re.compile(r"(?:(?:[^ ]|  )+ ){2}((?:[^ ]|  )+) (?:[^ ]|  )+ (.*)", re.DOTALL)
_LAST = re.compile(r"(?:`((?:[^`]|``)+)`|(?<![\w$+-])([\w$+-]+))(\([\w$+-]*\)\.|#)\Z")
_STANDARD_LIBRARIES = frozenset({"python-stdlib", "typescript", "@types/node", "jdk", "github.com/golang/go/src"})
_STANDARD_LIBRARIES |= {"std", "core", "alloc"}
_LONGEST_NAME = 500


class Named(NamedTuple):
    name: str
    is_function: bool
    package: str

    @property
    def is_standard(self) -> bool:
        return self.package in _STANDARD_LIBRARIES


def is_local(symbol: str) -> bool:
    return symbol.startswith("local ")


@lru_cache(maxsize=50_000)
def named(symbol: str) -> Named | None:
    """None unless it is a function, a method or a type."""
    parts = _PARTS.fullmatch(symbol) if symbol.endswith((").", "#")) else None
    last = _LAST.search(parts[2][-_LONGEST_NAME:]) if parts else None
    return Named(last[1] or last[2], last[3] != "#", parts[1]) if parts and last else None
