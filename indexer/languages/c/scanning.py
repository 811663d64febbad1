"""The calls and references in text that has no syntax tree: the bodies of macros, and unparsed code."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import reduce
from io import BytesIO
from itertools import accumulate

from ....core import limits
from ....core.code import EdgeKind
from ....core.patterns import regex
from ...extraction.expressions import RECEIVER, UNKNOWN, Builtin, Expression, Member, Name, Result, Special, Typed
from ...extraction.facts import CALLS, REFERENCES, Site
from . import forms

HAS_NAME = regex(rb"[A-Za-z_](?<!\w.)")
LAUNCH = rb"<< ?<(?<!operator<<<)([^;<>][^;]{0,400}?)>> ?>(?=[\s\\]*\()"
"""The configuration between the name of a CUDA kernel and its arguments."""

# Template arguments before a call, a launch's configuration, and the backslashes that continue a line are passed over.
_TOKEN = regex(
    rb"""%b|template (?<=[.>:]template )|\w+_cast<(?:const )?(?P<cast>\w+) ?(?P<star>[*&])>(?=\()"""
    rb"""|<[\w:,*& ]{1,80}>(?=\(|::|<<<)|\\|(?P<token>[A-Za-z_]\w*(?:\s*##\s*\w+)*|\d[\w.]*|" *"|'c'|::|->|\S)"""
    % LAUNCH
)
_OPERAND = rb"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)"
_POINTEE = rb"(?:const )?+(?:struct )?+(\w++) ?\*"
_CAST = regex(
    rb"\(?\s*+(?:\(%b\) ?\w*+|\w+_cast<%b>|new ?(?:%b ?)?+(\w++))(?:%b)?+\s*+\)?"
    % (_POINTEE, _POINTEE, _OPERAND, _OPERAND)
)
_FUNCTION_HEAD = regex(rb"([\s\\]*+(?:\w++[\s*&\\]++(?!##|\())++)(\w++(?:\s*+##\s*+\w++)*+)\s*+%b" % _OPERAND)
_DECLARES_POINTER = regex(
    rb"(?:[;{]|(?P<caught>catch) ?\()[\s\\]*+(?:const )?+(?:struct )?+(?!(?:auto|return|else|do)\b)"
    rb"(?P<type>\w++(?:::\w++){0,8}+) ?(?P<sign>[*&]) ?(?P<name>\w++) ?(?(caught)\)|(?:;|=(?!=)))"
)
_KEYWORDS = frozenset(
    "if else for while do switch case default break continue return goto sizeof typeof __typeof__ __typeof alignof "
    "_Alignof decltype new delete throw try catch static extern inline const volatile struct union enum class typename "
    "template typedef using namespace operator asm __asm__ __volatile__ __attribute__ defined static_cast const_cast "
    "dynamic_cast reinterpret_cast noexcept static_assert _Static_assert _Generic _Pragma true false NULL nullptr "
    "__VA_ARGS__ __FILE__ __LINE__ __func__".split()
)
_BASIC_TYPES = frozenset("void char short int long float double signed unsigned bool auto".split())
_MEMBER_OPERATORS = (".", "->", "::")


@dataclass
class _Group:
    """What has been read since a parenthesis opened."""

    callee: Expression | None = None
    callee_start: int = 0
    items: list[Expression] = field(default_factory=list)
    current: Expression | None = None
    name_start: int = -1
    """Where the name that `current` ends with starts, until it has a site."""
    is_compound: bool = False
    length: int = 0
    value: Expression | None = None
    """What the group yields whatever it holds, as a cast and a subscript do."""


def find_line_starts(source: bytes) -> list[int]:
    starts = [0, *accumulate(map(len, BytesIO(source)))]
    return starts if source.endswith(b"\n") else starts[:-1] or starts


def cast_type(text: bytes) -> Expression | None:
    """Return the value of a text that is one cast to a pointer, or one `new`."""
    found = _CAST.fullmatch(text)
    name = found and (found[1] or found[2] or found[3]).decode()
    return Typed(forms.pointer_to(Name(name))) if name and name not in _BASIC_TYPES else None


def defined_name(text: bytes) -> Expression | None:
    """Return the pieces of the name of the function whose head a text ends with."""
    if not text.endswith(b")") or not (
        found := _FUNCTION_HEAD.fullmatch(text, max(text.rfind(b";"), text.rfind(b"}")) + 1)
    ):
        return None
    pieces = tuple(Name(piece.strip().decode()) for piece in found[2].split(b"##"))
    return Special(forms.PASTED, pieces, forms.INTERNAL if b"static" in found[1].split() else "")


def site_at(
    line_starts: list[int], kind: EdgeKind, target: Expression, scope: int, start: int, *arguments: Expression
) -> Site:
    """Return a site for the name at the offset `start`."""
    line = bisect_right(line_starts, start)
    return Site(kind, target, scope, line, start - line_starts[line - 1], start, arguments)


class Scanner:
    """The reader that goes through `text` token by token, and appends what it finds to `sites`."""

    def __init__(self, text: bytes, line_starts: list[int], sites: list[Site]) -> None:
        self._text = text
        self._line_starts = line_starts
        self._sites = sites

    def scan(self, start: int, end: int, scope: int, variables: Collection[str] = ()) -> list[Expression]:
        """Add the sites in a stretch of text, and return its comma-separated expressions."""
        groups, previous, local_names = [_Group()], "", set(variables)
        declared = dict(map(_declared_pointer, _DECLARES_POINTER.finditer(self._text, start, end)))
        inferred, cast = "", None
        for found in _TOKEN.finditer(self._text, start, end):
            if found["cast"]:
                named = Name(found["cast"].decode())
                cast = Typed(forms.pointer_to(named) if found["star"] == b"*" else named)
            if found["token"] is None:
                continue
            group, token = groups[-1], found["token"].decode(errors="replace")
            if token == "(":
                is_call = group.name_start >= 0 and cast is None
                groups.append(_Group(group.current if is_call else None, group.name_start, value=cast))
                group.name_start, cast = -1, None
            elif token == "[":
                self._add_reference(group, scope, local_names)
                group.length += 1
                items = group.current if group.length < limits.EXPRESSION_DEPTH else None
                groups.append(_Group(value=Special(forms.OPERATOR, (items,), "[]") if items else UNKNOWN))
            elif token in ")]" and len(groups) > 1:
                self._end_item(groups.pop(), scope, local_names)
                groups[-1].current = self._close(group, scope)
            elif token == ",":
                self._end_item(group, scope, local_names)
            elif token in _MEMBER_OPERATORS:
                if token != "::":
                    self._add_reference(group, scope, local_names)
            elif previous in _MEMBER_OPERATORS and token.isidentifier():
                self._add_member(group, previous, token, found.start())
            else:
                follows_name = group.name_start >= 0 and previous not in variables
                if follows_name and token in variables and group.current is not None:
                    # `print arguments`, where the macro is given its arguments in parentheses.
                    self._sites.append(site_at(self._line_starts, CALLS, group.current, scope, group.name_start))
                    group.name_start = -1
                self._add_reference(group, scope, local_names)
                is_declared = previous.isidentifier() and previous not in _KEYWORDS and not previous.isupper()
                if is_declared:
                    local_names.add(token)
                    declared[token] = Typed(group.current) if type(group.current) is Name else UNKNOWN
                    inferred = token if previous == "auto" else inferred
                elif token == ";" and inferred:
                    declared[inferred] = group.current if isinstance(group.current, Name | Result) else UNKNOWN
                    inferred = ""
                group.is_compound |= group.current is not None or not (token[0].isalnum() or token[0] in "_\"'")
                group.current, group.length = None if is_declared else declared.get(token) or _operand(token), 0
                if previous in _MEMBER_OPERATORS:
                    group.current = UNKNOWN
                is_named = isinstance(group.current, Name | Special) and token not in declared
                group.name_start = found.start() if is_named else -1
            previous = token
        self._end_item(groups[0], scope, local_names)
        return groups[0].items

    def _add_member(self, group: _Group, operator: str, name: str, start: int) -> None:
        group.length += 1
        owner = group.current if group.length < limits.EXPRESSION_DEPTH else UNKNOWN
        if operator == "->":
            owner = Special(forms.ARROW, (owner or UNKNOWN,))
        group.current = forms.scoped(owner, name) if operator == "::" else Member(owner or UNKNOWN, name)
        group.name_start = start

    def _close(self, group: _Group, scope: int) -> Expression:
        if group.callee is not None:
            self._sites.append(site_at(self._line_starts, CALLS, group.callee, scope, group.callee_start, *group.items))
            return Result(len(self._sites) - 1)
        if group.value is not None:
            return group.value
        only = group.items[0] if len(group.items) == 1 else UNKNOWN
        is_chain = type(only) is Member or (type(only) is Special and only.form == forms.OPERATOR)
        return UNKNOWN if is_chain else only  # Nesting would get past the limit on a chain's length.

    def _end_item(self, group: _Group, scope: int, local_names: set[str]) -> None:
        self._add_reference(group, scope, local_names)
        if group.current is not None or group.is_compound:
            group.items.append(UNKNOWN if group.is_compound else group.current or UNKNOWN)
        group.current, group.is_compound = None, False

    def _add_reference(self, group: _Group, scope: int, local_names: set[str]) -> None:
        named = group.current
        is_free = type(named) is Name and named.name not in local_names
        is_qualified = type(named) is Member and type(named.owner) is Special and named.owner.form == forms.SCOPE
        if group.name_start >= 0 and named is not None and (is_free or is_qualified):
            self._sites.append(site_at(self._line_starts, REFERENCES, named, scope, group.name_start))
        group.name_start = -1


def _declared_pointer(found: re.Match[bytes]) -> tuple[str, Expression]:
    first, *inner = found["type"].decode().split("::")
    written = reduce(forms.scoped, inner, Name(first))
    return found["name"].decode(), Typed(forms.pointer_to(written) if found["sign"] == b"*" else written)


def _operand(token: str) -> Expression | None:
    if token.isidentifier():
        if token == "this":
            return Builtin(forms.POINTER, (RECEIVER,))
        return None if token in _KEYWORDS or token in _BASIC_TYPES else Name(token)
    if token[0].isdigit():
        return forms.number(token)
    if "##" in token:
        return Special(forms.PASTED, tuple(Name(part.strip()) for part in token.split("##")))
    return {'"': forms.STRING, "'": forms.CHAR}.get(token[0])
