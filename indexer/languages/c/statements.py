"""Reads the bodies of C functions, and lists of initial values, by their words alone.

They are most of a program's text, and all that linking wants of them is the names that they use. Finding those with a
pattern costs a fifth of what a syntax tree does. Locals leave no trace: `p->next` is kept as a member of the type that
`p` was declared with. Pointers and arrays are left out too, since in C they have no members of their own.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

from msgspec.structs import replace

from ....core import limits
from ....core.code import EdgeKind
from ....core.patterns import regex
from ...extraction.expressions import UNKNOWN, Expression, Member, Name, Result, Typed
from ...extraction.facts import CALLS, REFERENCES, Site
from .outline import closing_brace
from .variables import DECLARATION, KEYWORDS, NEXT_DECLARATOR, PARENTHESES, declared_by, nested

Plan = tuple[tuple[EdgeKind, Expression, int], ...]
"""The sites that some words give, each with its distance from their start."""

# A name with the members that follow it, or the members that follow a bracket. The group is the first word.
_USE = regex(
    rb"([A-Za-z_.-](?:(?<=\w)(?<![\w'.].)\w*+|(?<=-)(?=>)|(?<=[)\]]\.)))"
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
_BRACKETS_BEFORE = regex(rb"\s*+(?:(%b)\s*+(\w*+)|%b)" % (nested(rb"\)", rb"\("), nested(rb"\]", rb"\[")))
_NAME_BEFORE = regex(rb"\s*+(\w++)(\s*+(?:>-|\.))?")
_OPENS_CAST = regex(rb"(?: tsnoc| ecrof__)?\(\s*+(?:nruter|esac|(?!\w))")
_SIGN_BEFORE = regex(rb"\s*+(.?)")
_ARGUMENT_BEFORE = regex(rb"\s*+,(?:[^(),;{}]++|%b)*+" % nested(rb"\)", rb"\("))
_CALLEE_BEFORE = regex(rb"\s*+\(\s*+(\w++)")

_TAGS = (b"struct", b"union", b"enum")
_MOST_ARGUMENTS = 12
_START = attrgetter("start")


class StatementReader:
    def __init__(self, text: bytes, line_starts: list[int], sites: list[Site], macros: set[bytes]) -> None:
        """`macros` take arguments, so that alone they can only be handed to another."""
        self._macros = macros
        self._text = text
        self._line_starts = [*line_starts, len(text) + 1]
        self._sites = sites
        self._first_site = 0
        self._scope = 0
        self._types: dict[bytes, str] = {}
        """Of the variables in sight. Empty for a type that has no members."""
        self._plans: dict[str | None, dict[bytes, Plan]] = defaultdict(dict)
        """By the type of the first word, which is None unless that is a variable."""

    def read_values(self, start: int, end: int, scope: int) -> None:
        self._first_site, self._scope, self._types = len(self._sites), scope, {}
        self._read_uses(start, end)

    def read_body(self, start: int, end: int, scope: int, parameters: Iterable[tuple[bytes, str]]) -> None:
        """From the opening brace to the closing one."""
        text, types = self._text, dict(parameters)
        self._first_site, self._scope, self._types = len(self._sites), scope, types
        blocks: list[tuple[int, int, dict[bytes, str | None]]] = [(end, 1, {})]
        """Of each that declares something: its end, its depth, and what its variables hide."""
        at, counted, depth = start, start, 0
        while found := DECLARATION.search(text, at, end):
            head = found.start(1)
            if (declared := declared_by(found[1])) is None:
                at = self._read_up_to(at, head, blocks)
                continue
            self._read_up_to(at, head, blocks)
            depth += text.count(b"{", counted, head) - text.count(b"}", counted, head)
            counted = head
            if depth > blocks[-1][1] and len(blocks) < limits.SCOPE_DEPTH:
                blocks.append((closing_brace(text, head) or end, depth, {}))
            name, type_name, uses = declared
            for kind, target, distance in uses:
                self.add_site(kind, target, scope, head + distance)
            hidden, at = blocks[-1][2], found.end(1)
            while name:
                hidden.setdefault(name, types.get(name))
                types[name] = type_name
                if (following := NEXT_DECLARATOR.match(text, at, end)) is None:
                    break
                self._read_uses(at, following.start(1))
                name, at = following[1], following.end()
        self._read_up_to(at, end, blocks)

    def _read_up_to(self, start: int, end: int, blocks: list[tuple[int, int, dict[bytes, str | None]]]) -> int:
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
        type_of, plans, add = self._types.get, self._plans, self._sites.append
        scope, line_starts = self._scope, self._line_starts
        line = line_start = line_end = 0
        for found in _USE.finditer(self._text, start, end):
            plan = plans[type_of(found[1])].get(found[0])
            if plan is None:
                plan = self._plan(found)
            for kind, target, distance in plan:
                at = found.start() + distance
                if at >= line_end:
                    line = bisect_right(line_starts, at)
                    line_start, line_end = line_starts[line - 1], line_starts[line]
                add(Site(kind, target, scope, line, at - line_start, at))

    def add_site(self, kind: EdgeKind, target: Expression, scope: int, at: int) -> None:
        line = bisect_right(self._line_starts, at)
        self._sites.append(Site(kind, target, scope, line, at - self._line_starts[line - 1], at))

    def _plan(self, found: re.Match[bytes]) -> Plan:
        """It is kept for the next time, unless it depends on what stands around the words."""
        words, first = found.group(0, 1)
        type_name = self._types.get(first)
        plan: Plan
        if type_name is not None:
            plan = _members(Typed(Name(type_name)), words, len(first)) if type_name and words != first else ()
        elif first in KEYWORDS:
            tag = words[len(first) :].lstrip() if first in _TAGS else b""
            plan = ((REFERENCES, Typed(Name(tag.decode())), len(words) - len(tag)),) if tag else ()
        elif first in b"-.":
            owner = self._operand_before(found.start(), limits.EXPRESSION_DEPTH // 2)
            return () if owner is UNKNOWN else _members(owner, words, 0)
        elif words == first and first.isupper() and first not in self._macros:
            plan = ((REFERENCES, Name(first.decode()), 0),)
        elif (rest := words[len(first) :].lstrip()) == b"(":
            plan = ((CALLS, Name(first.decode()), 0),)
        elif rest.endswith(b")") and (b"*" in rest or self._is_cast(found.start(), found.end(), first)):
            return ((REFERENCES, Typed(Name(first.decode())), 0),)
        elif rest in (b"", b":", b")"):
            return self._lone_name(Name(first.decode()), found.start(), found.end(1))
        else:
            root = Name(first.decode())
            plan = ((REFERENCES, root, 0), *_members(root, words, len(first)))
        self._plans[type_name][words] = plan
        return plan

    def _is_cast(self, start: int, end: int, name: bytes) -> bool:
        """For a name before `)` and an operand. `(f)(x)` is taken for a call unless it is spelled like a type."""
        is_enclosed = _OPENS_CAST.match(self._backwards, len(self._text) - start)
        return bool(is_enclosed and (self._text[end] != ord("(") or _LIKE_A_TYPE.fullmatch(name)))

    def _lone_name(self, name: Name, start: int, end: int) -> Plan:
        """It may be a label, a callee in parentheses, or a function that is handed to a macro."""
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

    def _operand_before(self, end: int, steps: int) -> Expression:
        return self._operand(end, steps)[0]

    def _operand(self, end: int, steps: int) -> tuple[Expression, int]:
        """The chain of names, calls and subscripts that ends here, and its start."""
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
            return UNKNOWN if name in KEYWORDS else Name(name.decode()), start
        if not (brackets := _BRACKETS_BEFORE.match(self._backwards, at)):
            return UNKNOWN, end
        start = len(text) - brackets.end()
        if brackets[1] is None:
            return self._operand(start, steps - 1)
        if brackets[2] and brackets[2][::-1] not in KEYWORDS:
            index = self._call_at(start)
            return UNKNOWN if index is None else Result(index), start
        opening, closing = len(text) - brackets.end(1), len(text) - brackets.start(1) - 1
        if cast := _CAST.match(text, opening, closing):
            return Typed(Name(cast[1].decode())), opening
        if first := _FIRST_OPERAND.match(text, opening, closing):
            return self._operand_before(first.end(), steps - 1), opening
        inner, start = self._operand(closing, steps - 1)
        return inner if _PREFIXES.fullmatch(text, opening, start) else UNKNOWN, opening

    def _call_at(self, start: int) -> int | None:
        index = bisect_left(self._sites, start, self._first_site, key=_START)
        is_found = index < len(self._sites) and self._sites[index].start == start
        return index if is_found and self._sites[index].kind is CALLS else None

    @cached_property
    def _backwards(self) -> bytes:
        return self._text[::-1]


def _members(owner: Expression, words: bytes, start: int) -> Plan:
    plan: list[tuple[EdgeKind, Expression, int]] = []
    for word in _WORD.finditer(words, start):
        if len(plan) == limits.EXPRESSION_DEPTH // 2:
            return tuple(plan)
        owner = Member(owner, word[0].decode())
        plan.append((REFERENCES, owner, word.start()))
    if plan and words.endswith(b"("):
        plan[-1] = CALLS, owner, plan[-1][2]
    return tuple(plan)
