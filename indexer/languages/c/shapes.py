"""The commonest shapes of a C declaration, which a pattern reads as the grammar would."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from ....core.patterns import regex
from ...extraction.expressions import Builtin, Expression, Name, Typed
from ...extraction.facts import Parameter
from .forms import pointer_to
from .reading import basic_type
from .variables import PARENTHESES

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
DECLARATION = regex(
    rb"\s*+(%b(?!(?:operator|long|short|int|char|double)\b)(_*+[a-z]\w*+))\s*+(?:\(([^(){};]*+)\)|((?:\[[^\[\];{}]*+\])*+)(?:\s*+:\s*+\d++)?+)"
    rb"\s*+(;|\{|=\s*+\{)" % _TYPE
)
# `MODULE_AUTHOR("...");` or `static DEVICE_ATTR(...);`, but not what the grammar reads as a variable.
MACRO_CALL = regex(
    rb"\s*+((?:static (?:const )?+(?=[A-Z]))?+(?!\w*(?:DEFINE_|DECLARE_|LIST_HEAD)|_*[Ss]tatic_assert)"
    rb"(?:[A-Z_][A-Z0-9_]++|[a-z]++_\w++(?=\(\w++[,)]))%b);" % PARENTHESES
)
ENUMERATOR = regex(rb"\s*+([A-Za-z_]\w*+)(?:\s*+=\s*+((?:\s*+(?:[^,(){}\s]++|%b))++))?\s*+(?:,|\Z)" % PARENTHESES)
_PARAMETER = regex(rb"\s*+%b((?!__)[A-Za-z_]\w*+)?+((?:\[\d*+\])*+)\s*+" % _TYPE)
_VOID = Builtin("void")
_MOST_KEPT = 20_000

Use = tuple[Expression, int]
"""A type's name as a site's target, and where it starts."""


class Written(NamedTuple):
    type: Expression
    name: str
    """Empty for one of the language's own types."""
    target: Expression


class Parameters(NamedTuple):
    declared: tuple[Parameter, ...]
    type_names: tuple[tuple[bytes, str], ...]
    uses: tuple[Use, ...]


@lru_cache(maxsize=_MOST_KEPT)
def written_type(words: bytes, pointers: int) -> Written:
    *before, name = words.decode().split()
    written = Name(name) if before[:1] in (["struct"], ["union"], ["enum"]) else basic_type([*before, name])
    own, target = name if type(written) is Name else "", Typed(written)
    for _ in range(min(pointers, 8)):
        written = pointer_to(written)
    return Written(written, own, target)


@lru_cache(maxsize=_MOST_KEPT)
def parameters_in(text: bytes) -> Parameters | None:
    """None unless each has a common shape."""
    declared: list[Parameter] = []
    type_names: list[tuple[bytes, str]] = []
    uses: list[Use] = []
    at = 0
    for part in text.split(b",") if text.strip() else ():
        if (read := _parameter(part)) is None:
            return None
        parameter, written, name_start = read
        if parameter.type != _VOID:
            declared.append(parameter)
            type_names.append((parameter.name.encode(), written.name))
        if written.name:
            uses.append((written.target, at + name_start))
        at += len(part) + 1
    return Parameters(tuple(declared), tuple(type_names), tuple(uses))


@lru_cache(maxsize=_MOST_KEPT)
def _parameter(text: bytes) -> tuple[Parameter, Written, int] | None:
    if text.strip() == b"...":
        return Parameter("", variadic=True), written_type(b"void", 0), 0
    if (found := _PARAMETER.fullmatch(text)) is None:
        return None
    written = written_type(found[1], found[2].count(b"*") + found[4].count(b"["))
    return Parameter((found[3] or b"").decode(), written.type), written, found.end(1) - len(written.name)
