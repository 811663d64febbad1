"""Tells the declarations of local variables in C by their shape."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from ....core.code import EdgeKind
from ....core.patterns import regex
from ...extraction.expressions import Expression, Name, Typed

_DEEPEST_BRACKETS = 8


def nested(opening: bytes, closing: bytes) -> bytes:
    """A pattern for a pair of brackets and all that they hold. Each argument may name several kinds."""
    pattern = rb"[%b][^%b%b]*+[%b]" % (opening, opening, closing, closing)
    for _ in range(_DEEPEST_BRACKETS):
        pattern = rb"[%b](?:[^%b%b]++|%b)*+[%b]" % (opening, opening, closing, pattern, closing)
    return pattern


PARENTHESES = nested(rb"\(", rb"\)")
_BRACKETS = nested(rb"({", rb")}")
_NAME = rb"[A-Za-z_]\w*+"
_DECLARING_MACRO = rb"(?:[HL]?LIST_HEAD|DE(?:FINE|CLARE)_\w++|[A-Z_]+_ON_STACK)"
_OPERATOR = rb"(?:__attribute__|(?:__)?typeof_*+|_Alignas|_Atomic|__aligned)"

_TYPE_WORD = rb"(?:%b\s*+%b[\s*]*+|%b[\s*]++)" % (_OPERATOR, PARENTHESES, _NAME)
_DECLARATOR = b"|".join(
    (
        rb"%b(?:\s*+(?=[=;\[])|\s*+(?=,(?:[^;(){}]++|%b)*+;)|\s*+%b\s*+(?=[=;]))" % (_NAME, _BRACKETS, PARENTHESES),
        rb"\(\s*+\*[\s*]*+(?:const\s++)?+%b\s*+(?:\[\w*+\])?+\)\s*+(?:%b|(?=\[))" % (_NAME, PARENTHESES),
    )
)

# The group runs to the end of the first declarator, but for the size of an array. Before it, a word on a line of its
# own is a macro that needs no semicolon.
DECLARATION = regex(
    rb"[;{}(](?:(?<!\()|(?<=\bfor\()|(?<=\bfor \())\s*+(?!(?:if|while|switch|return|goto|else|do|case|_*asm_*)\b)"
    rb"(?:[A-Z]\w*+\n\s*+)?+((?:static )?+%b\s*+\(\s*+%b(?=\s*+[,)])|%b+(?:%b))"
    % (_DECLARING_MACRO, _NAME, _TYPE_WORD, _DECLARATOR)
)
NEXT_DECLARATOR = regex(
    rb"(?:[^,;(){}]++|%b)*+,[\s*(]*+(?:(?:const|__iomem|__user)\b[\s*]*+)*+(%b)" % (_BRACKETS, _NAME)
)

_BASIC_TYPES = frozenset(
    b"void char short int long float double signed unsigned bool _Bool size_t ssize_t ptrdiff_t intptr_t uintptr_t "
    b"int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t va_list __auto_type "
    b"typeof __typeof __typeof__ _Atomic".split()
)
_QUALIFIERS = frozenset(
    b"const volatile restrict static extern register auto inline _Thread_local __thread __extension__ __restrict "
    b"__attribute__ _Alignas __aligned __maybe_unused __always_unused __user __iomem __rcu __percpu __force".split()
)
_TAGS = frozenset({b"struct", b"union", b"enum"})
KEYWORDS = (_BASIC_TYPES | _QUALIFIERS | _TAGS).union(
    b"if else for while do switch case default break continue return goto sizeof alignof _Alignof __alignof__ _Generic "
    b"asm __asm __asm__ __volatile__ true false TRUE FALSE NULL nullptr __func__ __FILE__ __LINE__".split()
)
_DECLARED_BY_MACRO = regex(rb"(?:static )?(%b)\s*\(\s*(\w+)" % _DECLARING_MACRO)
_OPERAND = regex(rb"\b(%b)\s*%b" % (_OPERATOR, PARENTHESES))
_POINTER_NAME = regex(rb"\s*\*[\s*]*(?:const\s+)?(\w+)")
_WORD = regex(rb"\w+")
_MOST_HEADS_KEPT = 20_000


class Declared(NamedTuple):
    name: bytes
    """Empty for a prototype."""
    type: str
    """Empty if it has no members."""
    uses: tuple[tuple[EdgeKind, Expression, int], ...]


@lru_cache(maxsize=_MOST_HEADS_KEPT)
def declared_by(head: bytes) -> Declared | None:
    """For what `DECLARATION` found. None if it is no declaration after all."""
    if made := _DECLARED_BY_MACRO.fullmatch(head):
        return Declared(made[2], "", ((EdgeKind.CALLS, Name(made[1].decode()), made.start(1)),))
    bare = _OPERAND.sub(lambda found: found[1].ljust(len(found[0])), head)
    before, _, enclosed = bare.partition(b"(")
    words = [word for word in _WORD.finditer(before) if word[0] not in _QUALIFIERS]
    while len(words) > 2 and words[0][0].isupper() and words[1][0] in KEYWORDS:
        del words[0]
    if words and words[0][0] in _TAGS:
        del words[0]
    if not words:
        return None
    specifier, names = words[0], [word[0] for word in words[1:] if word[0] not in KEYWORDS]
    is_basic = specifier[0] in _BASIC_TYPES
    if pointer := _POINTER_NAME.match(enclosed):
        name = pointer[1]
    elif enclosed:  # A prototype, unless an attribute follows the name.
        if len(names) < 2 and specifier[0].isupper() and b"*" not in before:
            return None
        name = names[0] if len(names) > 1 and names[-1].startswith(b"__") else b""
    elif names:
        name = next((one for one in names if not (one.startswith(b"__") or one.isupper())), names[0])
    else:
        return None
    type_name = "" if is_basic else specifier[0].decode()
    return Declared(
        name, type_name, ((EdgeKind.REFERENCES, Typed(Name(type_name)), specifier.start()),) if type_name else ()
    )
