"""Parsing one unit, collecting its calls and definitions, and judging how far to trust them.

This runs in a child process, because libclang can crash or hang.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from clang import cindex
from msgspec.structs import replace

from ....core import limits
from . import builtin_headers, library
from .library import Cursor, ParsedUnit
from .units import Callee, DefinedFunction, FileLine, TranslationUnit, UnitInputs, UnitResult

_ERROR, _FATAL = 3, 4
_PROBED = re.compile(rb'__has_include(?:_next)?\s*\(\s*[<"]([^>"\n]+)')
_MISSING = re.compile(r"'.*' file not found")
_SYSTEM_FOLDERS = ("/usr/include", "/usr/local/include", "/usr/lib/gcc")
_ERROR_CHARS = 300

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


class _Body(NamedTuple):
    path: str
    first_line: int
    last_line: int


def parse_unit(root: Path, unit: TranslationUnit) -> UnitResult:
    # Clang makes errors of some things that gcc only warns of. With guessed flags they are a sign of a wrong guess.
    arguments = ["-x", unit.language, *unit.arguments, "-w" if unit.inferred else "-Wno-everything", "-ferror-limit=0"]
    file = str(root / unit.path)
    parsed = library.parse(file, [*arguments, *unit.machine])
    if parsed is None and unit.machine:
        parsed = library.parse(file, arguments)
    if parsed is None:
        reason = "libclang could not read the file, or refused its flags"
        return UnitResult(UnitInputs([unit.path]), reason, failed=True)

    walk = _Walk(parsed, str(root))
    errors = _errors(parsed)
    untrusted = _untrusted_bodies(errors, walk, unit)
    result = UnitResult(_inputs(parsed, walk, root, unit), failed=untrusted is None, definitions=walk.definitions)
    if errors:
        result.error = _describe(errors[0], walk).replace(f"{root}/", "")
        # Installing the missing library changes one of these folders.
        outside = (word for word in unit.arguments if word.startswith("/") and not word.startswith(str(root)))
        result.inputs.system_files += [*_SYSTEM_FOLDERS, *outside]
    if untrusted is not None:
        numbers: dict[Callee, int] = {}
        for path, calls in walk.calls().items():
            result.calls[path] = [
                (line, column, numbers.setdefault(callee, len(numbers)))
                for line, column, callee in calls
                if not any(_holds(body, path, line) for body in untrusted)
            ]
        result.callees = list(numbers)
    return result


class _Walk:
    """One walk over a parsed unit, which collects the calls and definitions in the project's files."""

    def __init__(self, unit: ParsedUnit, root: str) -> None:
        self.definitions: dict[str, DefinedFunction] = {}
        self.bodies: list[_Body] = []
        self.included_names: set[str] = set()
        self._root = root + "/"
        self._paths: dict[int, str | None] = {0: None}
        self._sites: list[tuple[str, int, int, Cursor]] = []
        self._written: set[int] = set()
        """The functions that stand in the project's text, unlike those that the compiler declares or instantiates."""
        self._unnamed_calls: Counter[int] = Counter()
        """The callees of the calls whose name the walk has yet to reach."""
        library.visit(unit.cursor, self._enter_top_level)
        self._written_sites = len(self._sites)
        self._enter_instantiations()

    def calls(self) -> dict[str, set[tuple[int, int, Callee]]]:
        """Return the line, column and callee of the calls in each file."""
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
        """Return the path, line and column of a location, or None if it is outside the project."""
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
        """Walk the called instances of templates, the only place where a dependent call is resolved."""
        seen: set[int] = set()
        copies: Counter[FileLine] = Counter()
        for *_, target in self._sites:  # The list grows as it is read.
            if target.hash in seen or target._kind_id == _MACRO:
                continue
            seen.add(target.hash)
            body = None if target.canonical.hash in self._written else target.get_definition()
            if body and (location := self._location(body)) and copies[location] < limits.TEMPLATE_COPIES:
                copies[location] += 1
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
                self.bodies.append(_Body(start[0], start[1], end[1]))
        elif kind == _MACRO_USE and (macro := cursor.referenced) and library.is_function_like(macro):
            self._add_site(cursor, macro)
        return True

    def _enter_call(self, call: Cursor) -> None:
        target = call.referenced
        if target is None or target._kind_id not in _FUNCTIONS:
            return  # Through a pointer, or dependent on a template's parameter.
        if target._kind_id != _CONSTRUCTOR:
            self._unnamed_calls[target.hash] += 1
        elif not (target.is_copy_constructor() or target.is_move_constructor()) and self._location(target):
            self._add_site(call, target)

    def _enter_function(self, function: Cursor) -> None:
        self._written.add(function.canonical.hash)
        if function.is_definition() and function.linkage == _EXTERNAL and (location := self._location(function)):
            self.definitions[_usr(function)] = DefinedFunction(location, self._location(function.canonical))

    def _add_site(self, cursor: Cursor, target: Cursor) -> None:
        if site := self.locate(cursor.location):
            self._sites.append((*site, target))

    def _callee(self, target: Cursor) -> Callee | None:
        if target._kind_id == _MACRO:
            location = self._location(target)
            return Callee(target.spelling, location, foreign=location is None)
        while target.canonical.hash not in self._written and (template := library.template_of(target)):
            if template == target:
                break
            target = template
        name = target.spelling if target.spelling.startswith("operator") else target.spelling.partition("<")[0]
        definition = target.get_definition()
        usr = _usr(target) if definition is None and target.linkage == _EXTERNAL else ""
        location = self._location(definition or target.canonical)
        if location is None:
            return Callee(name, usr=usr, foreign=True)
        if target.canonical.hash in self._written:
            return Callee(name, location, usr)
        return Callee(name, usr=usr) if usr else None

    def _location(self, cursor: Cursor) -> FileLine | None:
        found = self.locate(cursor.location)
        return found and found[:2]


def _errors(parsed: ParsedUnit) -> list[Any]:
    """Return the errors that may have cost a declaration or a call."""

    @cache
    def is_harmless(handle: int) -> bool:
        # An error with no location is about a flag.
        return not handle or builtin_headers.is_intrinsics(library.file_name(handle))

    errors = (diagnostic for diagnostic in parsed.diagnostics if diagnostic.severity >= _ERROR)
    return [
        error for error in errors if error.severity >= _FATAL or not is_harmless(library.position(error.location)[0])
    ]


def _untrusted_bodies(errors: list[Any], walk: _Walk, unit: TranslationUnit) -> set[_Body] | None:
    """Return the function bodies that hold an error, or None if none of the unit can be trusted.

    A lost declaration makes clang pick another overload in silence.
    """
    untrusted: set[_Body] = set()
    for error in errors:
        if unit.inferred or error.severity >= _FATAL or _MISSING.match(error.spelling):
            return None
        if location := walk.locate(error.location):
            around = {body for body in walk.bodies if _holds(body, *location[:2])}
            if not around:
                return None
            untrusted |= around
        elif builtin_headers.is_builtin(library.file_name(library.position(error.location)[0])):
            return None
    return untrusted


def _holds(body: _Body, path: str, line: int) -> bool:
    return body.path == path and body.first_line <= line <= body.last_line


def _describe(error: Any, walk: _Walk) -> str:
    if location := walk.locate(error.location):
        return f"{location[0]}:{location[1]}: {error.spelling[:_ERROR_CHARS]}"
    handle, line, _ = library.position(error.location)
    if not handle or _MISSING.match(error.spelling):
        return error.spelling[:_ERROR_CHARS]
    # A message quotes the text, and a commit can include any file of this machine.
    return f"{os.path.basename(library.file_name(handle))}:{line}: an error in a header outside the repository"


def _inputs(parsed: ParsedUnit, walk: _Walk, root: Path, unit: TranslationUnit) -> UnitInputs:
    read = library.included_files(parsed)
    own = {name for name in read if name.startswith(f"{root}/")}
    probed = (name.decode() for file in own for name in _PROBED.findall(Path(file).read_bytes()))
    names = walk.included_names | {posixpath.basename(name) for name in (*read, *probed)}
    files = {unit.path} | {name.removeprefix(f"{root}/") for name in own}
    return UnitInputs(sorted(files), sorted(read - own), sorted(names))


def _usr(function: Cursor) -> str:
    """Return a function's name across units. Clang's own USR tells `f(int)` from `f(const int)`, which are the same."""
    scope, name, _ = function.get_usr().partition(f"@F@{function.spelling}#")
    return scope + name + function.type.get_canonical().spelling if name else scope
