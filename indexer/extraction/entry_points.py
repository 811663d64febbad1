"""The definitions that something outside the repository's code may call, as far as their own file shows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ...core.code import TITLED_KINDS, TYPE_KINDS, Doubt, SymbolKind
from ..languages.conventions import Conventions
from .facts import CALLED_BY_NAME, ENTRY_POINT, NONE, Definition, Facts, ScopeKind

_CALLED_KINDS = TYPE_KINDS | TITLED_KINDS | {SymbolKind.FUNCTION, SymbolKind.METHOD, SymbolKind.CONSTRUCTOR}
_ARGUMENTS = re.compile(r"\([^()]*\)|=.*", re.DOTALL)
_WORD = re.compile(r"(\w+)\s*(?:,|$|\()")
# Some grammars keep these lines, and the comments among them, apart from the definition below.
_ATTACHED_LINE = re.compile(rb"[ \t]*(?:@|#\[|//|\)\]?[ \t]*\n)")
_CLOSED_LINE = (b"{", b"}", b";")
_LONGEST_LINE = 300


class _Patterns(NamedTuple):
    decorator: re.Pattern[str]
    inert_decorators: re.Pattern[str]
    entry_functions: re.Pattern[str]
    implicit_methods: re.Pattern[str]
    entry_header: re.Pattern[str]


def entry_points(facts: Facts, source: bytes, conventions: Conventions) -> Iterator[tuple[int, Doubt, str]]:
    """Yield the line and name of each definition that is decorated, or is called by convention."""
    patterns = _compiled(conventions)
    for definition in facts.definitions:
        if definition.kind in _CALLED_KINDS:
            header = _header(definition, source)
            decorators = patterns.decorator.findall(header)
            if decorators and any(_registers(written, patterns) for written in decorators):
                yield definition.line, Doubt.DECORATED, definition.name
            elif patterns.entry_header.search(header) or _is_conventional(definition, facts, patterns):
                yield definition.line, Doubt.ENTRY_POINT, definition.name
            elif conventions.duck_typed and _is_in_literal(definition, facts):
                yield definition.line, Doubt.PASSED, definition.name


def _registers(decorator: str, patterns: _Patterns) -> bool:
    """Tell whether a decorator, or any in a list of attributes, may hand its definition to other code."""
    names = _WORD.findall(_ARGUMENTS.sub("", _ARGUMENTS.sub("", decorator).replace(")", "")))
    return not names or not all(map(patterns.inert_decorators.fullmatch, names))


def _is_conventional(definition: Definition, facts: Facts, patterns: _Patterns) -> bool:
    if ENTRY_POINT in definition.traits or definition.harness:
        return True
    name = definition.name
    if definition.kind is SymbolKind.METHOD:
        return bool(patterns.entry_functions.fullmatch(name) or patterns.implicit_methods.fullmatch(name))
    is_free = definition.kind is SymbolKind.FUNCTION and facts.scopes[definition.outer_scope].local_root == NONE
    return is_free and bool(patterns.entry_functions.fullmatch(name))


def _is_in_literal(definition: Definition, facts: Facts) -> bool:
    """Tell whether a method belongs to an object without a class. Nothing follows where such an object goes."""
    is_in_block = facts.scopes[definition.outer_scope].kind is ScopeKind.BLOCK
    return is_in_block and definition.kind is SymbolKind.METHOD and CALLED_BY_NAME not in definition.traits


def _header(definition: Definition, source: bytes) -> str:
    """Return the text before a definition's name, from the start of its line or of the attributes above it."""
    start = _line_start(source, definition.start)
    while start and source[start - 1] == ord("\n"):
        above = _line_start(source, start - 1)
        line = source[above:start]
        if not _ATTACHED_LINE.match(line) or (line.rstrip().endswith(_CLOSED_LINE) and b"//" not in line):
            break
        start = above
    lines = source[start : definition.name_start].decode(errors="replace").split("\n")
    return "\n".join(line for line in lines if not line.lstrip().startswith(("// ", "///", "/*", "*", "# ")))


def _line_start(source: bytes, position: int) -> int:
    """Return where the line starts, or `position` itself in a very long one."""
    earliest = max(position - _LONGEST_LINE, 0)
    found = source.rfind(b"\n", earliest, position)
    return found + 1 if found >= 0 or not earliest else position


@cache
def _compiled(conventions: Conventions) -> _Patterns:
    return _Patterns(*(re.compile(getattr(conventions, name)) for name in _Patterns._fields))
