"""Collects the calls and definitions of a parsed unit, in the project's files only."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from clang import cindex
from msgspec.structs import replace

from ....core import limits
from . import library
from .library import Cursor, TranslationUnit
from .results import Callee, Definition, Place

# Kinds are compared as numbers, because the binding raises on those that it does not know.
_Kind: Any = cindex.CursorKind
_CALL = _Kind.CALL_EXPR.value
_CONSTRUCTOR = _Kind.CONSTRUCTOR.value
_MACRO = _Kind.MACRO_DEFINITION.value
_MACRO_USE = _Kind.MACRO_INSTANTIATION.value
_INCLUDE = _Kind.INCLUSION_DIRECTIVE.value
_BODY = _Kind.COMPOUND_STMT.value
_NAMES = (_Kind.DECL_REF_EXPR.value, _Kind.MEMBER_REF_EXPR.value)
_FUNCTIONS = frozenset(
    getattr(_Kind, name).value
    for name in ("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR", "DESTRUCTOR", "CONVERSION_FUNCTION", "FUNCTION_TEMPLATE")
)
_EXTERNAL = getattr(cindex.LinkageKind, "EXTERNAL")  # noqa: B009


class Body(NamedTuple):
    path: str
    first_line: int
    last_line: int


class Walk:
    def __init__(self, unit: TranslationUnit, root: str) -> None:
        self.definitions: dict[str, Definition] = {}
        self.bodies: list[Body] = []
        self.included_names: set[str] = set()
        self._root = root + "/"
        self._paths: dict[int, str | None] = {0: None}
        self._sites: list[tuple[str, int, int, Cursor]] = []
        self._written: set[int] = set()
        """The functions that stand in the project's text, unlike those that the compiler declares or instantiates."""
        self._unnamed_calls: Counter[int] = Counter()
        """Callees of the calls whose name the walk has yet to reach."""
        library.visit(unit.cursor, self._enter_top_level)
        self._written_sites = len(self._sites)
        self._enter_instantiations()

    def calls(self) -> dict[str, set[tuple[int, int, Callee]]]:
        callees: dict[int, Callee | None] = {}
        calls: dict[str, set[tuple[int, int, Callee]]] = defaultdict(set)
        for number, (path, line, column, target) in enumerate(self._sites):
            if (key := target.hash) not in callees:
                callees[key] = self._callee(target)
            callee = callees[key]
            if callee and number < self._written_sites:
                calls[path].add((line, column - 1, callee))
            elif callee and not callee.foreign:
                calls[path].add((line, column - 1, replace(callee, partial=True)))
        return calls

    def locate(self, location: Any) -> tuple[str, int, int] | None:
        """None outside the project."""
        handle, line, column = library.position(location)
        if handle not in self._paths:
            name = library.file_name(handle)
            self._paths[handle] = name.removeprefix(self._root) if name.startswith(self._root) else None
        path = self._paths[handle]
        return (path, line, column) if path else None

    def _enter_top_level(self, cursor: Cursor) -> bool:
        kind = cursor._kind_id
        if kind == _INCLUDE:
            self.included_names.add(posixpath.basename(cursor.spelling))
        elif kind != _MACRO and self.locate(cursor.location):
            self._enter(cursor)
            library.visit(cursor, self._enter)
        return False

    def _enter_instantiations(self) -> None:
        """A call that depends on a template's parameter is resolved only in the copies that are called."""
        seen: set[int] = set()
        copies: Counter[Place] = Counter()
        for *_, target in self._sites:  # The list grows as it is read.
            if target.hash in seen or target._kind_id == _MACRO:
                continue
            seen.add(target.hash)
            body = None if target.canonical.hash in self._written else target.get_definition()
            if body and (place := self._place(body)) and copies[place] < limits.TEMPLATE_COPIES:
                copies[place] += 1
                library.visit(body, self._enter)

    def _enter(self, cursor: Cursor) -> bool:
        kind = cursor._kind_id
        if kind == _CALL:
            self._enter_call(cursor)
        elif kind in _NAMES:
            if self._unnamed_calls and (target := cursor.referenced) and target.hash in self._unnamed_calls:
                self._unnamed_calls -= Counter([target.hash])
                self._add_site(cursor, target)
        elif kind in _FUNCTIONS:
            self._enter_function(cursor)
        elif kind == _BODY:
            start, end = self.locate(cursor.extent.start), self.locate(cursor.extent.end)
            if start and end:
                self.bodies.append(Body(start[0], start[1], end[1]))
        elif kind == _MACRO_USE and (macro := cursor.referenced) and library.is_function_like(macro):
            self._add_site(cursor, macro)
        return True

    def _enter_call(self, call: Cursor) -> None:
        target = call.referenced
        if target is None or target._kind_id not in _FUNCTIONS:
            return  # Through a pointer, or dependent on a template's parameter.
        if target._kind_id != _CONSTRUCTOR:
            self._unnamed_calls[target.hash] += 1
        elif not (target.is_copy_constructor() or target.is_move_constructor()) and self._place(target):
            self._add_site(call, target)

    def _enter_function(self, function: Cursor) -> None:
        self._written.add(function.canonical.hash)
        if function.is_definition() and function.linkage == _EXTERNAL and (place := self._place(function)):
            self.definitions[_usr(function)] = Definition(place, self._place(function.canonical))

    def _add_site(self, cursor: Cursor, target: Cursor) -> None:
        if site := self.locate(cursor.location):
            self._sites.append((*site, target))

    def _callee(self, target: Cursor) -> Callee | None:
        if target._kind_id == _MACRO:
            place = self._place(target)
            return Callee(target.spelling, place, foreign=place is None)
        while target.canonical.hash not in self._written and (template := library.template_of(target)):
            if template == target:
                break
            target = template
        name = target.spelling if target.spelling.startswith("operator") else target.spelling.partition("<")[0]
        definition = target.get_definition()
        usr = _usr(target) if definition is None and target.linkage == _EXTERNAL else ""
        place = self._place(definition or target.canonical)
        if place is None:
            return Callee(name, usr=usr, foreign=True)
        if target.canonical.hash in self._written:
            return Callee(name, place, usr)
        return Callee(name, usr=usr) if usr else None

    def _place(self, cursor: Cursor) -> Place | None:
        found = self.locate(cursor.location)
        return found and found[:2]


def _usr(function: Cursor) -> str:
    """Clang's own tells `f(int)` from `f(const int)`, which are one function. Their canonical types are equal."""
    scope, name, _ = function.get_usr().partition(f"@F@{function.spelling}#")
    return scope + name + function.type.get_canonical().spelling if name else scope
