"""The parts of a C file that patterns can read without a syntax tree, which is nearly all of it.

Those are the bodies of functions, lists of values, and declarations of the commonest shapes. The grammar is left
whatever is unusual: what defines a type, what does not balance, and what holds an unparsed `#if` branch.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ....core.patterns import regex
from ...extraction.expressions import Expression, Name, Typed
from ...extraction.facts import Parameter
from .forms import VOID, pointer_to
from .preprocessor import Span
from .reading import basic_type

_DEEPEST_BRACKETS = 8


def nested(opening: bytes, closing: bytes) -> bytes:
    """Return a pattern for a pair of brackets and all that they hold. Each argument may name several kinds."""
    pattern = rb"[%b][^%b%b]*+[%b]" % (opening, opening, closing, closing)
    for _ in range(_DEEPEST_BRACKETS):
        pattern = rb"[%b](?:[^%b%b]++|%b)*+[%b]" % (opening, opening, closing, pattern, closing)
    return pattern


PARENTHESES = nested(rb"\(", rb"\)")
_SIZED = rb"(?:unsigned|signed|long|short)\s++"
_ATTRIBUTES = (
    rb"const|volatile|inline|noinline|notrace|__(?:init|exit|initdata|initconst|user|iomem|rcu|percpu|inline|inline__"
    rb"|always_inline|maybe_unused|must_check|weak|cold|sched|net_init|net_exit|read_mostly|ro_after_init)"
)
_NOT_A_TYPE = (
    rb"(?:typedef|return|goto|else|class|namespace|using|template|typename|virtual|explicit|constexpr|friend|mutable"
    rb"|struct|union|enum|auto|register|local|asmlinkage|noinstr|static|extern|%b)\b" % _ATTRIBUTES
)
_TYPE = (
    rb"(?:(?:static|extern|const|volatile|inline)\s++(?:(?:%b)\s++)*+)*+"
    rb"((?:struct|union|enum)\s++\w++|(?:%b)*(?:unsigned|signed|long|short|int|char|double)\b"
    rb"|(?!%b)(?:[a-z]\w*+|__(?:[us]|[lb]e)\d++\b))((?:[\s*]++|(?:%b)\b)*+)"
) % (_ATTRIBUTES, _SIZED, _NOT_A_TYPE, _ATTRIBUTES)

# Groups: the head and its type, stars and name; then parameters, or else sizes; and the sign that ends it.
_DECLARATION = regex(
    rb"\s*+(%b(?!(?:operator|long|short|int|char|double)\b)(_*+[a-z]\w*+))\s*+(?:\(([^(){};]*+)\)|((?:\[[^\[\];{}]*+\])*+)(?:\s*+:\s*+\d++)?+)"
    rb"\s*+(;|\{|=\s*+\{)" % _TYPE
)
# `MODULE_AUTHOR("...");` or `static DEVICE_ATTR(...);`, but not what the grammar reads as a variable.
_MACRO_CALL = regex(
    rb"\s*+((?:static (?:const )?+(?=[A-Z]))?+(?!\w*(?:DEFINE_|DECLARE_|LIST_HEAD)|_*[Ss]tatic_assert)"
    rb"(?:[A-Z_][A-Z0-9_]++|[a-z]++_\w++(?=\(\w++[,)]))%b);" % PARENTHESES
)
_ENUMERATOR = regex(rb"\s*+([A-Za-z_]\w*+)(?:\s*+=\s*+((?:\s*+(?:[^,(){}\s]++|%b))++))?\s*+(?:,|\Z)" % PARENTHESES)
_PARAMETER = regex(rb"\s*+%b((?!__)[A-Za-z_]\w*+)?+((?:\[\d*+\])*+)\s*+" % _TYPE)
_REST = regex(rb"(?:[^;{}(]++|%b|\()*+" % PARENTHESES)
_HEADS_RECORD = regex(rb"(?:struct|union)(?:\s++(?:[A-Z_]\w*+\s*+%b|\w++))*+\Z" % PARENTHESES)
_HEADS_ENUM = regex(rb"\s*+(?:typedef\s++)?+enum(?:\s++\w++)?+")
# Apart, because a pattern that starts with a fixed word is found ten times sooner.
_STRUCT, _UNION, _ENUM = (
    regex(rb"%b(?:\s++\w++(?:\(\([^;{}]{0,80}\)\))?+){0,4}+\s*+\{" % tag) for tag in (b"struct", b"union", b"enum")
)
_DECLARES = regex(rb"[;{]|[(,]\s*+\w++[ *]++\w")
_LOOKED_BACK = 120
_MOST_KEPT = 20_000


class WrittenType(NamedTuple):
    type: Expression
    name: str
    """Empty for one of the language's own types."""
    target: Expression


class ParameterList(NamedTuple):
    declared: tuple[Parameter, ...]
    type_names: tuple[tuple[bytes, str], ...]
    uses: tuple[tuple[Expression, int], ...]
    """The target of a reference to each named type, and where that name starts."""


class SkippedBlock(NamedTuple):
    """Braces whose inside is blanked, under a head that the grammar reads."""

    opening: int
    closing: int
    is_body: bool


class SimpleDeclaration(NamedTuple):
    """A declaration of a common shape, which is blanked whole."""

    start: int
    end: int
    found: re.Match[bytes]
    parameters: ParameterList | None
    is_field: bool


@dataclass
class Outline:
    """What is blanked before the file is parsed, and read by patterns."""

    code: bytes
    """The code before it was blanked."""
    declarations: list[SimpleDeclaration] = field(default_factory=list)
    blocks: list[SkippedBlock] = field(default_factory=list)
    calls: list[Span] = field(default_factory=list)
    """Calls of macros, outside any definition."""
    enumerators: dict[int, list[re.Match[bytes]]] = field(default_factory=dict)
    """The members of each enum, by the offset of its opening brace."""

    def spans(self) -> list[Span]:
        return [
            *self.calls,
            *[(declaration.start, declaration.end) for declaration in self.declarations],
            *[(opening + 1, closing) for opening, closing, _ in self.blocks],
            *[(opening + 1, found[-1].end()) for opening, found in self.enumerators.items()],
        ]


def find_outline(code: bytes, unparsed: Sequence[Span]) -> Outline:
    outline, unparsed_starts = Outline(code), sorted(start for start, _ in unparsed)
    at = depth = 0
    while True:
        if (found := _DECLARATION.match(code, at)) and (
            declaration := _simple_declaration(code, found, depth > 0, unparsed_starts)
        ):
            outline.declarations.append(declaration)
            at = declaration.end
            continue
        if depth == 0 and (found := _MACRO_CALL.match(code, at)) and _is_only_values(found[1]):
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
                while (
                    outline.declarations
                    and outline.declarations[-1].end == start
                    and outline.declarations[-1].found[7] == b";"
                ):
                    start = outline.declarations.pop().found.start()
            elif depth == 0 and _is_plain(code, sign, closing, unparsed_starts):
                _add_braces(outline, code, head, sign, closing)
            at = closing + 1


def closing_brace(code: bytes | bytearray, at: int) -> int | None:
    """Return the offset of the brace that closes the block that is open at `at`."""
    depth = 1
    while (closing := code.find(b"}", at)) >= 0:
        depth += code.count(b"{", at, closing) - 1
        if depth == 0:
            return closing
        at = closing + 1
    return None


def _simple_declaration(
    code: bytes, found: re.Match[bytes], is_field: bool, unparsed_starts: list[int]
) -> SimpleDeclaration | None:
    name, listed, sign = found.group(4, 5, 7)
    parameters, end = None if listed is None else _parameter_list(listed), found.end()
    if listed is None:
        if sign == b"{" or (name.startswith(b"__") and not is_field) or name == b"__packed":
            return None
    elif parameters is None or is_field or sign.startswith(b"="):
        return None
    if sign != b";":
        if (
            is_field
            or (closing := closing_brace(code, end)) is None
            or not _is_plain(code, end, closing, unparsed_starts)
        ):
            return None
        if listed is None and not code.startswith(b";", closing + 1):
            return None
        end = closing + 1 + (listed is None)
    return SimpleDeclaration(found.start(1), end, found, parameters, is_field)


def _is_plain(code: bytes, opening: int, closing: int, unparsed_starts: list[int]) -> bool:
    """Tell whether a block balances, defines no type, and holds no unparsed code."""
    inside = code[opening:closing]
    return (
        inside.isascii()
        and inside.count(b"(") == inside.count(b")")
        and not (b"typedef" in inside or _STRUCT.search(inside) or _UNION.search(inside) or _ENUM.search(inside))
        and (not unparsed_starts or bisect_left(unparsed_starts, opening) == bisect_left(unparsed_starts, closing))
    )


def _is_only_values(call: bytes) -> bool:
    return call.isascii() and not _DECLARES.search(call)


def _add_braces(outline: Outline, code: bytes, head: bytes, opening: int, closing: int) -> None:
    if head.endswith((b")", b"=")) and b"enum __" not in head:
        outline.blocks.append(SkippedBlock(opening, closing, head.endswith(b")")))
    elif _HEADS_ENUM.fullmatch(head):
        listed, at = [], opening + 1
        while found := _ENUMERATOR.match(code, at, closing):
            listed.append(found)
            at = found.end()
        if listed and not code[at:closing].strip():
            outline.enumerators[opening] = listed


@lru_cache(maxsize=_MOST_KEPT)
def written_type(words: bytes, pointers: int) -> WrittenType:
    *before, name = words.decode().split()
    written = Name(name) if before[:1] in (["struct"], ["union"], ["enum"]) else basic_type([*before, name])
    own, target = name if type(written) is Name else "", Typed(written)
    for _ in range(min(pointers, 8)):
        written = pointer_to(written)
    return WrittenType(written, own, target)


@lru_cache(maxsize=_MOST_KEPT)
def _parameter_list(text: bytes) -> ParameterList | None:
    """Read the text between the parentheses, or return None unless each parameter has a common shape."""
    declared: list[Parameter] = []
    type_names: list[tuple[bytes, str]] = []
    uses: list[tuple[Expression, int]] = []
    at = 0
    for part in text.split(b",") if text.strip() else ():
        if (read := _parameter(part)) is None:
            return None
        parameter, written, name_start = read
        if parameter.type != VOID:
            declared.append(parameter)
            type_names.append((parameter.name.encode(), written.name))
        if written.name:
            uses.append((written.target, at + name_start))
        at += len(part) + 1
    return ParameterList(tuple(declared), tuple(type_names), tuple(uses))


@lru_cache(maxsize=_MOST_KEPT)
def _parameter(text: bytes) -> tuple[Parameter, WrittenType, int] | None:
    if text.strip() == b"...":
        return Parameter("", variadic=True), written_type(b"void", 0), 0
    if (found := _PARAMETER.fullmatch(text)) is None:
        return None
    written = written_type(found[1], found[2].count(b"*") + found[4].count(b"["))
    return Parameter((found[3] or b"").decode(), written.type), written, found.end(1) - len(written.name)
