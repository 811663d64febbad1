"""The bodies of C functions and lists of initial values, read by their words alone.

They are most of a program's text, and all that linking needs from them is the names that they use. Finding those with a
pattern costs a fifth of what a syntax tree does. Locals leave no trace: `p->next` is kept as a member of the type that
`p` was declared with. Pointers and arrays are left out too, since in C they have no members of their own.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from ....core import limits
from ....core.code import EdgeKind
from ....core.patterns import regex
from ...extraction.expressions import UNKNOWN, Expression, Member, Name, Result, Typed
from ...extraction.facts import CALLS, REFERENCES, Site
from .scanning import site_at

_RelativeSites = tuple[tuple[EdgeKind, Expression, int], ...]
"""The sites that some words give, each with its distance from their start."""

_DEEPEST_BRACKETS = 8


def _nested(opening: bytes, closing: bytes) -> bytes:
    """Return a pattern for a pair of brackets and all that they hold. Each argument may name several kinds."""
    pattern = rb"[%b][^%b%b]*+[%b]" % (opening, opening, closing, closing)
    for _ in range(_DEEPEST_BRACKETS):
        pattern = rb"[%b](?:[^%b%b]++|%b)*+[%b]" % (opening, opening, closing, pattern, closing)
    return pattern


PARENTHESES = _nested(rb"\(", rb"\)")

# A name with the members that follow it, or the members that follow a bracket. The group is the first word.
_USE = regex(
    rb"([A-Za-z_.-](?:(?<=\w)(?<![\w'.].)\w*+|(?<=-)(?<!--)(?=>)|(?<=[)\]]\.)))"
    rb"(?:(?:(?<=\bstruct)|(?<=\bunion)|(?<=\benum)|(?<=\bgoto))\s++\w++|(?<=__attribute__)\s*+%b"
    rb"| ?\*[ *]*+(?:const ?)?+\)|\)(?= ?[\w&(~])|(?:(?<!\w)>?\s*+\w++)?+(?:\s*+(?:->|\.)\s*+\w++)*+(?:\s*+\(|:)?+)"
    % PARENTHESES
)
_WORD = regex(rb"\w+")
_ENDS_ARGUMENT = regex(rb"\s*+([,)])")
_CAST = regex(rb"\([\s*]*+\(\s*+(?:(?:const|volatile|struct|union)\s++)*+(\w++)[\w\s*]*+\)\s*+[\w(&]")
_FIRST_OPERAND = regex(rb"\([\s*&+-]*+\w++(?:(?:->|\.)\w++)*+(?=\s*+(?:=[^=]|[+-][^>]))")
_PREFIXES = regex(rb"\([\s*&]*+")
_LIKE_A_TYPE = regex(rb"[A-Z0-9_]+|\w+_t|_*(?:[usif]|[lb]e)\d+")
_NAMES_MEMBER_LAST = regex(rb"container_of\w*|offsetof\w*|sizeof_field|(?:\w*list\w*|rb)_entry\w*")

# These read the text backwards.
_BRACKETS_BEFORE = regex(rb"\s*+(?:(%b)\s*+(\w*+)|%b)" % (_nested(rb"\)", rb"\("), _nested(rb"\]", rb"\[")))
_NAME_BEFORE = regex(rb"\s*+(\w++)(\s*+(?:>-|\.))?")
_OPENS_CAST = regex(rb"(?: tsnoc| ecrof__)?\(\s*+(?:nruter|esac|(?!\w))")
_SIGN_BEFORE = regex(rb"\s*+(.?)")
_ARGUMENT_BEFORE = regex(rb"\s*+,(?:[^(),;{}]++|%b)*+" % _nested(rb"\)", rb"\("))
_CALLEE_BEFORE = regex(rb"\s*+\(\s*+(\w++)")

# These find the declarations of local variables.
_BRACKETS = _nested(rb"({", rb")}")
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
_DECLARATION = regex(
    rb"[;{}(](?:(?<!\()|(?<=\bfor\()|(?<=\bfor \())\s*+(?!(?:if|while|switch|return|goto|else|do|case|_*asm_*)\b)"
    rb"(?:[A-Z]\w*+\n\s*+)?+((?:static )?+%b\s*+\(\s*+%b(?=\s*+[,)])|%b+(?:%b))"
    % (_DECLARING_MACRO, _NAME, _TYPE_WORD, _DECLARATOR)
)
_LOOP_BODY = regex(rb"%b(?:[^;{}(]++|%b)*+([{;](?!\s*+else\b))" % (PARENTHESES, PARENTHESES))
_NEXT_DECLARATOR = regex(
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
_KEYWORDS = (_BASIC_TYPES | _QUALIFIERS | _TAGS).union(
    b"if else for while do switch case default break continue return goto sizeof alignof _Alignof __alignof__ _Generic "
    b"asm __asm __asm__ __volatile__ true false TRUE FALSE NULL nullptr __func__ __FILE__ __LINE__".split()
)
_DECLARED_BY_MACRO = regex(rb"(?:static )?(%b)\s*\(\s*(\w+)" % _DECLARING_MACRO)
_OPERAND = regex(rb"\b(%b)\s*%b" % (_OPERATOR, PARENTHESES))
_CALLEE = regex(rb"\b(?!sizeof\b)(%b)\s*+\(" % _NAME)
_CLEANUP = regex(rb"cleanup_*+\s*+\(\s*+(%b)" % _NAME)
_POINTER_NAME = regex(rb"\s*\*[\s*]*(?:const\s+)?(\w+)")
_MOST_HEADS_KEPT = 20_000
_MOST_ARGUMENTS = 12
_START = attrgetter("start")


class StatementReader:
    """The reader that appends to `sites` the calls and references in stretches of `text`."""

    def __init__(self, text: bytes, line_starts: list[int], sites: list[Site], macros: set[bytes]) -> None:
        self._macros = macros
        """The file's function-like macros. Without parentheses, one can only be an argument of another."""
        self._text = text
        self._line_starts = [*line_starts, len(text) + 1]
        self._sites = sites
        self._first_site = 0
        self._scope = 0
        self._types: dict[bytes, str] = {}
        """The type of each variable in scope. Empty for a type that has no members."""
        self._cache: dict[str | None, dict[bytes, _RelativeSites]] = defaultdict(dict)
        """The sites of words met before, by the type of the first word, or by None unless that is a variable."""

    def read_values(self, start: int, end: int, scope: int) -> None:
        self._first_site, self._scope, self._types = len(self._sites), scope, {}
        self._read_uses(start, end)

    def read_body(self, start: int, end: int, scope: int, parameters: Iterable[tuple[bytes, str]]) -> None:
        """Read from the opening brace to the closing one. `parameters` pairs each name with its type."""
        text, types = self._text, dict(parameters)
        self._first_site, self._scope, self._types = len(self._sites), scope, types
        # For each open block that declares something: its end, its depth, and what its variables hide.
        blocks: list[tuple[int, int, dict[bytes, str | None]]] = [(end, 1, {})]
        at, counted, depth = start, start, 0
        while found := _DECLARATION.search(text, at, end):
            head = found.start(1)
            if (declared := _declared_by(found[1])) is None:
                at = self._read_up_to(at, head, blocks)
                continue
            self._read_up_to(at, head, blocks)
            depth += text.count(b"{", counted, head) - text.count(b"}", counted, head)
            counted = head
            if depth > blocks[-1][1] and len(blocks) < limits.SCOPE_DEPTH:
                blocks.append((closing_brace(text, head) or end, depth, {}))
            if text[found.start()] == ord("(") and len(blocks) < limits.SCOPE_DEPTH:
                blocks.append((min(self._end_of_loop(found.start()), blocks[-1][0]), depth, {}))
            name, type_name, uses, is_by_macro = declared
            for kind, target, distance in uses:
                self._sites.append(site_at(self._line_starts, kind, target, scope, head + distance))
            hidden, at = blocks[-1][2], found.end(1)
            while name:
                hidden.setdefault(name, types.get(name))
                types[name] = type_name
                if is_by_macro or (following := _NEXT_DECLARATOR.match(text, at, end)) is None:
                    break
                self._read_uses(at, following.start(1))
                name, at = following[1], following.end()
        self._read_up_to(at, end, blocks)

    def _end_of_loop(self, opening: int) -> int:
        """Return the end of the `for` statement whose parenthesis opens there, as far as one statement shows it."""
        found = _LOOP_BODY.match(self._text, opening)
        closing = found and (closing_brace(self._text, found.end()) if found[1] == b"{" else found.end())
        return closing or len(self._text)

    def _read_up_to(self, start: int, end: int, blocks: list[tuple[int, int, dict[bytes, str | None]]]) -> int:
        """Read the uses up to `end`, and forget the variables of the blocks that close before it."""
        while blocks[-1][0] < end:
            closing, _, hidden = blocks.pop()
            self._read_uses(start, closing)
            start = max(start, closing)
            for name, type_name in hidden.items():
                if type_name is None:
                    del self._types[name]
                else:
                    self._types[name] = type_name
        if end - start > 4:  # Between two declarations there is seldom more than `;\n\t`.
            self._read_uses(start, end)
        return end

    def _read_uses(self, start: int, end: int) -> None:
        type_of, cache, add = self._types.get, self._cache, self._sites.append
        scope, line_starts = self._scope, self._line_starts
        line = line_start = line_end = 0
        for found in _USE.finditer(self._text, start, end):
            sites = cache[type_of(found[1])].get(found[0])
            if sites is None:
                sites = self._sites_of(found)
            for kind, target, distance in sites:
                at = found.start() + distance
                if at >= line_end:
                    line = bisect_right(line_starts, at)
                    line_start, line_end = line_starts[line - 1], line_starts[line]
                add(Site(kind, target, scope, line, at - line_start, at))

    def _sites_of(self, found: re.Match[bytes]) -> _RelativeSites:
        """Return the sites that some words give, and cache them unless they depend on the text around."""
        words, first = found.group(0, 1)
        type_name = self._types.get(first)
        sites: _RelativeSites
        if type_name is not None:
            sites = _members(Typed(Name(type_name)), words, len(first)) if type_name and words != first else ()
        elif first in _KEYWORDS:
            tag = words[len(first) :].lstrip() if first in _TAGS else b""
            sites = ((REFERENCES, Typed(Name(tag.decode())), len(words) - len(tag)),) if tag else ()
        elif first in b"-.":
            owner = self._operand(found.start(), limits.EXPRESSION_DEPTH // 2)[0]
            return () if owner is UNKNOWN and not words.endswith(b"(") else _members(owner, words, 0)
        elif words == first and first.isupper() and first not in self._macros:
            sites = ((REFERENCES, Name(first.decode()), 0),)
        elif (rest := words[len(first) :].lstrip()) == b"(":
            sites = ((CALLS, Name(first.decode()), 0),)
        elif rest.endswith(b")") and (b"*" in rest or self._is_cast(found.start(), found.end(), first)):
            return ((REFERENCES, Typed(Name(first.decode())), 0),)
        elif rest in (b"", b":", b")"):
            return self._lone_name(Name(first.decode()), found.start(), found.end(1))
        else:
            root = Name(first.decode())
            sites = ((REFERENCES, root, 0), *_members(root, words, len(first)))
        self._cache[type_name][words] = sites
        return sites

    def _is_cast(self, start: int, end: int, name: bytes) -> bool:
        """Tell whether a name before `)` and an operand is a type. `(f)(x)` is a call unless `f` looks like one."""
        is_enclosed = _OPENS_CAST.match(self._backwards, len(self._text) - start)
        return bool(is_enclosed and (self._text[end] != ord("(") or _LIKE_A_TYPE.fullmatch(name)))

    def _lone_name(self, name: Name, start: int, end: int) -> _RelativeSites:
        """Return the sites of a bare name, which may be a label, a callee in parentheses or a macro's argument."""
        text, backwards, at = self._text, self._backwards, len(self._text) - start
        before = sign[1] if (sign := _SIGN_BEFORE.match(backwards, at)) else b""
        if before in b";{}" and text.startswith(b":", end):
            return ()
        if before in b"(," and (after := _ENDS_ARGUMENT.match(text, end)):
            position = 0
            while position < _MOST_ARGUMENTS and (argument := _ARGUMENT_BEFORE.match(backwards, at)):
                at, position = argument.end(), position + 1
            if not (callee := _CALLEE_BEFORE.match(backwards, at)) or callee[1] == b"nruter":
                if position == 0 and text.startswith(b")(", end):
                    return ((CALLS, name, 0),)
            elif position and after[1] == b")" and _NAMES_MEMBER_LAST.fullmatch(callee[1][::-1]):
                return ()
            elif (index := self._call_at(len(text) - callee.end())) is not None:
                passed = self._sites[index].arguments
                arguments = *passed, *[UNKNOWN] * (position - len(passed)), name
                self._sites[index] = replace(self._sites[index], arguments=arguments)
        return ((REFERENCES, name, 0),)

    def _operand(self, end: int, steps: int) -> tuple[Expression, int]:
        """Return the chain of names, calls and subscripts that ends at `end`, and its start."""
        text, at = self._text, len(self._text) - end
        if not steps:
            return UNKNOWN, end
        if word := _NAME_BEFORE.match(self._backwards, at):
            name, start = word[1][::-1], len(text) - word.end()
            if word[2]:
                owner, start = self._operand(start, steps - 1)
                return UNKNOWN if owner is UNKNOWN else Member(owner, name.decode()), start
            if (type_name := self._types.get(name)) is not None:
                return Typed(Name(type_name)) if type_name else UNKNOWN, start
            return UNKNOWN if name in _KEYWORDS else Name(name.decode()), start
        if not (brackets := _BRACKETS_BEFORE.match(self._backwards, at)):
            return UNKNOWN, end
        start = len(text) - brackets.end()
        if brackets[1] is None:
            return self._operand(start, steps - 1)
        if brackets[2] and brackets[2][::-1] not in _KEYWORDS:
            index = self._call_at(start)
            return UNKNOWN if index is None else Result(index), start
        opening, closing = len(text) - brackets.end(1), len(text) - brackets.start(1) - 1
        if cast := _CAST.match(text, opening, closing):
            return Typed(Name(cast[1].decode())), opening
        if first := _FIRST_OPERAND.match(text, opening, closing):
            return self._operand(first.end(), steps - 1)[0], opening
        inner, start = self._operand(closing, steps - 1)
        return inner if _PREFIXES.fullmatch(text, opening, start) else UNKNOWN, opening

    def _call_at(self, start: int) -> int | None:
        index = bisect_left(self._sites, start, self._first_site, key=_START)
        is_found = index < len(self._sites) and self._sites[index].start == start
        return index if is_found and self._sites[index].kind is CALLS else None

    @cached_property
    def _backwards(self) -> bytes:
        return self._text[::-1]


def closing_brace(code: bytes | bytearray, at: int) -> int | None:
    """Return the offset of the brace that closes the block that is open at `at`."""
    depth = 1
    while (closing := code.find(b"}", at)) >= 0:
        depth += code.count(b"{", at, closing) - 1
        if depth == 0:
            return closing
        at = closing + 1
    return None


def _members(owner: Expression, words: bytes, start: int) -> _RelativeSites:
    sites: list[tuple[EdgeKind, Expression, int]] = []
    for word in _WORD.finditer(words, start):
        if len(sites) == limits.EXPRESSION_DEPTH // 2:
            return tuple(sites)
        owner = Member(owner, word[0].decode())
        sites.append((REFERENCES, owner, word.start()))
    if sites and words.endswith(b"("):
        sites[-1] = CALLS, owner, sites[-1][2]
    return tuple(sites)


class _Local(NamedTuple):
    name: bytes
    """Empty for a prototype."""
    type: str
    """Empty if it has no members."""
    uses: _RelativeSites
    is_by_macro: bool = False
    """Whether it is a macro's first argument, so that what follows its comma declares nothing."""


@lru_cache(maxsize=_MOST_HEADS_KEPT)
def _declared_by(head: bytes) -> _Local | None:
    """Read what `_DECLARATION` matched, or return None if it is no declaration after all."""
    if made := _DECLARED_BY_MACRO.fullmatch(head):
        return _Local(made[2], "", ((CALLS, Name(made[1].decode()), made.start(1)),), is_by_macro=True)
    bare = _OPERAND.sub(lambda found: found[1].ljust(len(found[0])), head)
    before, _, enclosed = bare.partition(b"(")
    words = [word for word in _WORD.finditer(before) if word[0] not in _QUALIFIERS]
    while len(words) > 2 and words[0][0].isupper() and words[1][0] in _KEYWORDS:
        del words[0]
    if words and words[0][0] in _TAGS:
        del words[0]
    if not words:
        return None
    specifier, names = words[0], [word[0] for word in words[1:] if word[0] not in _KEYWORDS]
    is_basic = specifier[0] in _BASIC_TYPES
    if pointer := _POINTER_NAME.match(enclosed):
        name = pointer[1]
    elif enclosed:  # A prototype, unless an attribute follows the name.
        if len(names) < 2 and specifier[0].isupper() and b"*" not in before:
            return None
        name = names[0] if len(names) > 1 and names[-1].startswith(b"__") else b""
    elif names:
        name = next((word for word in names if not (word.startswith(b"__") or word.isupper())), names[0])
    else:
        return None
    type_name = "" if is_basic else specifier[0].decode()
    uses: _RelativeSites = ((REFERENCES, Typed(Name(type_name)), specifier.start()),) if type_name else ()
    if not name and not is_basic:  # `total * f(1);` only looks like a prototype.
        uses += tuple((REFERENCES, Name(word[1].decode()), word.start()) for word in _CALLEE.finditer(bare))
    for operand in _OPERAND.finditer(head):
        for found in (_CLEANUP if operand[1] == b"__attribute__" else _CALLEE).finditer(
            head, operand.end(1), operand.end()
        ):
            uses += ((CALLS, Name(found[1].decode()), found.start(1)),)
    return _Local(name, type_name, uses)
