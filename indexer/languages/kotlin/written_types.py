"""Kotlin's written names and types. Types are read from text, because the tree lacks the type arguments of calls."""

from __future__ import annotations

import re
from functools import lru_cache

from tree_sitter import Node

from ....core import limits
from ...extraction.expressions import UNKNOWN, Applied, Builtin, Expression, Member, Name, Special, Typed
from .forms import EXTENSION_FUNCTION, FUNCTION, NULLABLE
from .nodes import after

_IGNORED = re.compile(r"//.*|/\*(?s:.*?)\*/|@[\w.:]+(?:\([^()]*\))?|\b(?:suspend|in|out)\s+(?=[\w(@])|\b\w+\s*:")
_TOKEN = re.compile(r"`[^`]+`|\w+|->|\S")
_CACHED_TYPES = 4_096


class Written:
    """The names and types of one file."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.blanked: dict[int, int] = {}
        """The end of each list of type arguments that the tree lacks, by its start."""

    def name(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace").strip("`") if node else ""

    def type(self, node: Node | None) -> Expression | None:
        return node and _read_type(self.source[node.start_byte : self.blanked.get(node.end_byte, node.end_byte)])

    def declared_type(self, node: Node | None) -> Expression | None:
        """Return the type that follows the colon in a declaration."""
        return self.type(after(node, ":"))

    def type_arguments(self, name: Node) -> tuple[Expression, ...]:
        end = self.blanked.get(name.end_byte)
        applied = _read_type(b"T" + self.source[name.end_byte : end]) if end else None
        return applied.arguments if type(applied) is Applied else ()

    def is_delegate(self, specifier: Node) -> bool:
        """Tell whether what the tree shows as a base is the expression after `by`."""
        return self.source.endswith((b" by ", b"\nby ", b"\tby "), 0, specifier.start_byte)


@lru_cache(_CACHED_TYPES)
def _read_type(written: bytes) -> Expression:
    return _TypeReader(written).type()


def array_of(item: Expression) -> Expression:
    return Builtin("Array", (Typed(item),))


def not_null(written: Expression) -> Expression:
    return written.operands[0] if type(written) is Special and written.form == NULLABLE else written


def without(written: Expression, names: tuple[str, ...]) -> Expression:
    """Return a type in which these names are unknown, so that a bound such as `T : Comparable<T>` is no cycle."""
    if type(written) is Applied:
        return Applied(written.base, tuple(without(argument, names) for argument in written.arguments))
    if type(written) is Special:
        return Special(written.form, tuple(without(operand, names) for operand in written.operands))
    return UNKNOWN if type(written) is Name and written.name in names else written


class _TypeReader:
    def __init__(self, written: bytes) -> None:
        self._tokens = _TOKEN.findall(_IGNORED.sub(" ", written.decode("utf-8", "replace")))[::-1]

    def type(self, depth: int = 0) -> Expression:
        if depth >= limits.EXPRESSION_DEPTH:
            self._tokens.clear()
            return UNKNOWN
        if self._take("("):
            inside = self._list(")", depth)
            if self._take("->"):
                return Special(FUNCTION, (*inside, self.type(depth + 1)))
            found = inside[0] if inside else UNKNOWN
        else:
            found = self._path(depth)
        if self._take("?"):
            found = Special(NULLABLE, (found,))
        if self._take("&"):
            self._path(depth)
        if self._take(".") and self._take("("):
            parameters = self._list(")", depth)
            self._take("->")
            return Special(EXTENSION_FUNCTION, (not_null(found), *parameters, self.type(depth + 1)))
        return found

    def _path(self, depth: int) -> Expression:
        found: Expression = UNKNOWN
        for _ in range(limits.EXPRESSION_DEPTH):
            name = self._tokens.pop().strip("`") if self._tokens else "*"
            if name in ("*", "_"):
                break
            owner = found.base if type(found) is Applied else found
            found = Name(name) if owner is UNKNOWN else Member(owner, name)
            if self._take("<"):
                found = Applied(found, self._list(">", depth))
            if self._tokens[-2:] == ["(", "."] or not self._take("."):
                break
        return found

    def _list(self, closer: str, depth: int) -> tuple[Expression, ...]:
        found = []
        while self._tokens and not self._take(closer):
            found.append(not_null(self.type(depth + 1)))
            self._take(",")
        return tuple(found)

    def _take(self, token: str) -> bool:
        is_next = bool(self._tokens) and self._tokens[-1] == token
        if is_next:
            self._tokens.pop()
        return is_next
