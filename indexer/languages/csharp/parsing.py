"""Parsing around the grammar's gaps: it skips `#elif` and `#else` branches, and takes `async` only as a keyword.

The text that is parsed keeps every offset, so names and tokens are still read from the real source.
"""

from __future__ import annotations

import re
from bisect import bisect_right

from tree_sitter import Tree

from ....core import limits
from ...extraction.parsing import error_lines, parse

_GRAMMAR = "csharp"
_CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*(if|elif|else|endif)\b.*", re.MULTILINE)
# These are parsed as comments. Inside a string, the change does no harm.
_IDLE_DIRECTIVE = re.compile(rb"#(?<![^\s]#)(?:r(?=egion\b)|e(?=ndregion\b)|p(?=ragma warning\b))")
_LATER_BRANCH = re.compile(rb"#[ \t]*el(?:se|if)\b")
_ASYNC_AS_NAME = re.compile(rb"(?<=\basyn)c\b(?=\s*(?:[),;.?:&|}\]]|[=!]=|=(?!>)))")
_COMMENT_OR_TEXT = re.compile(
    rb"""//.*|/\*(?s:.*?)(?:\*/|\Z)|^[ \t]*#.*|@"(?:[^"]|"")*"?|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?""",
    re.MULTILINE,
)
_TOKEN = re.compile(rb"\w+|\|\||[!()]")
_CURRENT = re.compile(rb"NET|NETCOREAPP|NET(?:COREAPP)?\d+_\d_OR_GREATER")
_OLD = re.compile(rb"NET[2-4]\d\d?(?:_OR_GREATER)?|NETFRAMEWORK|NETSTANDARD\w*|NETCOREAPP\d_\d")
_LATER_PART = re.compile(rb"\s*(?:else|catch|finally)\b")


def parse_csharp(source: bytes) -> Tree:
    """Parse `source` with every branch of `#if` that can follow the earlier ones, unless that adds syntax errors."""
    source = _IDLE_DIRECTIVE.sub(b"//", source)
    tree = parse(_GRAMMAR, opened := _open_branches(source))
    if not tree.root_node.has_error:
        return tree
    others = dict.fromkeys(_ASYNC_AS_NAME.sub(b"C", text) for text in (opened, source))
    trees = [tree, *(parse(_GRAMMAR, text) for text in others if text != opened)]
    return min(trees, key=lambda tree: sum(last - first + 1 for first, last in error_lines(tree.root_node)))


class Branches:
    """The branches of a file's `#if` directives, numbered from 1."""

    def __init__(self, source: bytes) -> None:
        self._starts, self._numbers = [0], [0]
        around = [0]
        for number, directive in enumerate(_CONDITIONAL.finditer(source), 1) if b"endif" in source else ():
            if directive[1] != b"if" and len(around) > 1:
                around.pop()
            if directive[1] != b"endif":
                around.append(number)
            self._starts.append(directive.start())
            self._numbers.append(around[-1])
        self._starts.append(len(source) + 1)

    def at(self, position: int) -> int:
        """Return the innermost branch around a position, or 0 if there is none."""
        return self._numbers[bisect_right(self._starts, position) - 1]

    def next_directive(self, position: int) -> int:
        """Return where the first conditional directive after a position starts, or else a place past the end."""
        return self._starts[bisect_right(self._starts, position)]


def legacy_bounds(source: bytes) -> list[int]:
    """Return the starts and ends, in turn, of the stretches that only old frameworks compile."""
    bounds: list[int] = []
    groups: list[tuple[bool, bool]] = []
    """For each open `#if`: whether a branch is surely taken on a current framework, and whether this one is not."""
    for directive in _CONDITIONAL.finditer(source) if b"NET" in source else ():
        word = directive[1]
        was_taken = word != b"if" and bool(groups) and groups.pop()[0]
        if word != b"endif":
            holds = None if word == b"else" else _holds(directive[0][directive.end(1) - directive.start() :])
            groups.append((was_taken or holds is True, was_taken or holds is False))
        if any(is_legacy for _, is_legacy in groups[-limits.SCOPE_DEPTH :]) != len(bounds) % 2:
            bounds.append(directive.end())
    return bounds


def _holds(condition: bytes) -> bool | None:
    """Tell whether a condition holds on a current framework. Return None if that depends on other symbols."""
    terms: list[list[list[bool | None]]] = [[[]]]
    """For each open parenthesis, the alternatives so far, each as the values that must all hold."""
    negations = [False]
    for token in _TOKEN.findall(condition.partition(b"//")[0]):
        if token == b"!":
            negations[-1] = not negations[-1]
        elif token == b"||":
            terms[-1].append([])
        elif token == b"(":
            terms.append([[]])
            negations.append(False)
        else:
            value = True if _CURRENT.fullmatch(token) else False if _OLD.fullmatch(token) else None
            if token == b")" and len(terms) > 1:
                value = _any_holds(terms.pop())
                negations.pop()
            terms[-1][-1].append(value if value is None else value != negations[-1])
            negations[-1] = False
    return _any_holds(terms[0])


def _any_holds(alternatives: list[list[bool | None]]) -> bool | None:
    possible = [values for values in alternatives if False not in values]
    return True if any(None not in values for values in possible) else None if possible else False


def _open_branches(source: bytes) -> bytes:
    """Turn `#elif` and `#else` into `#if` in each group whose branches are whole statements or declarations."""
    if not _LATER_BRANCH.search(source):
        return source
    opened = bytearray(source)
    groups: list[_Group] = []
    position = 0
    for directive in _CONDITIONAL.finditer(source):
        if groups:
            groups[-1].read(source[position : directive.start()])
        position = directive.end()
        if directive[1] == b"if":
            groups.append(_Group())
        elif groups:
            group = groups[-1]
            group.end_branch()
            if directive[1] != b"endif":
                group.later.append(directive)
                continue
            groups.pop()
            for later in group.later if group.is_whole else ():
                opened[later.start(1) : later.end(1)] = b"if e" if later[1] == b"else" else b"if  "
    return bytes(opened)


class _Group:
    """An `#if` with its branches, as far as they have been read."""

    def __init__(self) -> None:
        self.later: list[re.Match[bytes]] = []
        self.is_whole = True
        self._code: list[bytes] = []

    def read(self, text: bytes) -> None:
        self._code.append(_COMMENT_OR_TEXT.sub(b"", text))

    def end_branch(self) -> None:
        code = b"".join(self._code).strip()
        self._code.clear()
        is_balanced = code.count(b"{") == code.count(b"}") and code.count(b"(") == code.count(b")")
        stands_alone = not code.startswith((b"=>", b"{", b".")) and not _LATER_PART.match(code)
        self.is_whole &= is_balanced and stands_alone and code[-1:] in (b"", b";", b"}")
