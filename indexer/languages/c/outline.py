"""Finds the parts of a C file that need no syntax tree, which is nearly all of it.

Those are the bodies of functions, lists of values, and declarations of the commonest shapes. The grammar is left
whatever is unusual: what defines a type, what does not balance, and what has a branch that was set aside.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.patterns import regex
from .directives import Span
from .shapes import DECLARATION, ENUMERATOR, MACRO_CALL, Parameters, parameters_in
from .variables import PARENTHESES

_REST = regex(rb"(?:[^;{}(]++|%b|\()*+" % PARENTHESES)
_HEADS_RECORD = regex(rb"(?:struct|union)(?:\s++(?:[A-Z_]\w*+\s*+%b|\w++))*+\Z" % PARENTHESES)
_HEADS_ENUM = regex(rb"\s*+(?:typedef\s++)?+enum(?:\s++\w++)?+")
# Apart, because a pattern that starts with a fixed word is found ten times sooner.
_STRUCT, _UNION, _ENUM = (
    regex(rb"%b(?:\s++\w++(?:\(\([^;{}]{0,80}\)\))?+){0,4}+\s*+\{" % tag) for tag in (b"struct", b"union", b"enum")
)
_DECLARES = regex(rb"[;{]|[(,]\s*+\w++[ *]++\w")
_LOOKED_BACK = 120


class Hollow(NamedTuple):
    """Braces whose inside is blanked, under a head that the grammar reads."""

    opening: int
    closing: int
    is_body: bool


class Item(NamedTuple):
    """A declaration that is blanked whole."""

    start: int
    end: int
    found: re.Match[bytes]
    parameters: Parameters | None
    is_field: bool


@dataclass
class Outline:
    items: list[Item] = field(default_factory=list)
    hollows: list[Hollow] = field(default_factory=list)
    calls: list[Span] = field(default_factory=list)
    """Of macros, outside any definition."""
    enumerators: dict[int, list[re.Match[bytes]]] = field(default_factory=dict)
    """By where their braces open."""

    def spans(self) -> list[Span]:
        return [
            *self.calls,
            *[(item.start, item.end) for item in self.items],
            *[(opening + 1, closing) for opening, closing, _ in self.hollows],
            *[(opening + 1, found[-1].end()) for opening, found in self.enumerators.items()],
        ]


def survey(code: bytes, set_aside: Sequence[Span]) -> Outline:
    outline, aside = Outline(), sorted(start for start, _ in set_aside)
    at = depth = 0
    while True:
        if (found := DECLARATION.match(code, at)) and (item := _item(code, found, depth > 0, aside)):
            outline.items.append(item)
            at = item.end
            continue
        if depth == 0 and (found := MACRO_CALL.match(code, at)) and _is_only_values(found[1]):
            at = found.end()
            outline.calls.append((found.start(1), at))
            continue
        start, sign = at, rest.end() if (rest := _REST.match(code, at)) else len(code)
        at = sign + 1
        if sign >= len(code):
            return outline
        if code[sign] != ord("{"):
            depth -= depth > 0 and code[sign] == ord("}")
            continue
        head = code[start:sign].rstrip()
        if _HEADS_RECORD.search(head[-_LOOKED_BACK:]):
            depth += 1
        elif not head.endswith(b'"'):  # `extern "C" {`
            if (closing := closing_brace(code, at)) is None:
                return outline
            if not head:  # An old-style definition, whose parameters were taken for variables.
                while outline.items and outline.items[-1].end == start and outline.items[-1].found[7] == b";":
                    start = outline.items.pop().found.start()
            elif depth == 0 and _is_plain(code, sign, closing, aside):
                _add_braces(outline, code, head, sign, closing)
            at = closing + 1


def closing_brace(code: bytes | bytearray, at: int) -> int | None:
    """Of the block that is open at this place."""
    depth = 1
    while (closing := code.find(b"}", at)) >= 0:
        depth += code.count(b"{", at, closing) - 1
        if depth == 0:
            return closing
        at = closing + 1
    return None


def _item(code: bytes, found: re.Match[bytes], is_field: bool, aside: list[int]) -> Item | None:
    name, listed, sign = found.group(4, 5, 7)
    parameters, end = None if listed is None else parameters_in(listed), found.end()
    if listed is None:
        if sign == b"{" or (name.startswith(b"__") and not is_field) or name == b"__packed":
            return None
    elif parameters is None or is_field or sign.startswith(b"="):
        return None
    if sign != b";":
        if is_field or (closing := closing_brace(code, end)) is None or not _is_plain(code, end, closing, aside):
            return None
        if listed is None and not code.startswith(b";", closing + 1):
            return None
        end = closing + 1 + (listed is None)
    return Item(found.start(1), end, found, parameters, is_field)


def _is_plain(code: bytes, opening: int, closing: int, aside: list[int]) -> bool:
    inside = code[opening:closing]
    return (
        inside.isascii()
        and inside.count(b"(") == inside.count(b")")
        and not (b"typedef" in inside or _STRUCT.search(inside) or _UNION.search(inside) or _ENUM.search(inside))
        and (not aside or bisect_left(aside, opening) == bisect_left(aside, closing))
    )


def _is_only_values(call: bytes) -> bool:
    return call.isascii() and not _DECLARES.search(call)


def _add_braces(outline: Outline, code: bytes, head: bytes, opening: int, closing: int) -> None:
    if head.endswith((b")", b"=")) and b"enum __" not in head:
        outline.hollows.append(Hollow(opening, closing, head.endswith(b")")))
    elif _HEADS_ENUM.fullmatch(head):
        listed, at = [], opening + 1
        while found := ENUMERATOR.match(code, at, closing):
            listed.append(found)
            at = found.end()
        if listed and not code[at:closing].strip():
            outline.enumerators[opening] = listed
