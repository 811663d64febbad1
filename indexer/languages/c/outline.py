"""Finds the stretches of a C file that need no syntax tree: the bodies of functions, and lists of initial values."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from .directives import Span

_HEADS_TYPE = re.compile(rb"(?:struct|union|enum)\s+[A-Z_]\w*\s*\([^;{}]*\Z")
# Apart, because a pattern that starts with a fixed word is found ten times sooner.
_STRUCT, _UNION, _ENUM = (
    re.compile(rb"%b(?:\s++\w++(?:\(\([^;{}]{0,80}\)\))?+)*+\s*+\{" % tag) for tag in (b"struct", b"union", b"enum")
)
_LOOKED_BACK = 120


class Hollow(NamedTuple):
    opening: int
    closing: int
    is_body: bool


def hollows(code: bytes, set_aside: Sequence[Span]) -> list[Hollow]:
    """Leaves to the grammar whatever defines a type, does not balance, or has a branch that was set aside."""
    found: list[Hollow] = []
    aside = sorted(start for start, _ in set_aside)
    at = 0
    while (opening := code.find(b"{", at)) >= 0:
        head, at = code[max(opening - _LOOKED_BACK, at) : opening].rstrip(), opening + 1
        if not head.endswith((b")", b"=")) or (head.endswith(b")") and _HEADS_TYPE.search(head)):
            continue
        if (closing := closing_brace(code, at)) is None:
            break
        inside, at = code[at:closing], closing
        defines_type = b"typedef" in inside or _STRUCT.search(inside) or _UNION.search(inside) or _ENUM.search(inside)
        is_whole = bisect_left(aside, opening) == bisect_left(aside, closing)
        if not defines_type and is_whole and inside.isascii() and inside.count(b"(") == inside.count(b")"):
            found.append(Hollow(opening, closing, head.endswith(b")")))
    return found


def closing_brace(code: bytes | bytearray, at: int) -> int | None:
    """Of the block that is open at this place."""
    depth = 1
    while (closing := code.find(b"}", at)) >= 0:
        depth += code.count(b"{", at, closing) - 1
        if depth == 0:
            return closing
        at = closing + 1
    return None
