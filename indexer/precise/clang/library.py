"""libclang, with the few functions that its Python binding lacks."""

from __future__ import annotations

import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_int, c_uint, c_void_p, cast
from functools import cache
from typing import Any

from clang import cindex

from .builtin_headers import system_arguments

# The binding has no annotations.
Cursor = Any
ParsedUnit = Any

_STOP, _SKIP_CHILDREN, _VISIT_CHILDREN = range(3)
_RECORD_MACROS = 0x1


def parse(file: str, arguments: list[str]) -> ParsedUnit | None:
    """Parse `file`, or return None if libclang refuses the arguments."""
    try:
        words = [*arguments, *system_arguments()]
        return cindex.Index.create().parse(file, words, options=_RECORD_MACROS)
    except cindex.TranslationUnitLoadError:
        return None


def visit(start: Cursor, enter: Callable[[Cursor], bool]) -> None:
    """Call `enter` on each cursor below `start`, parents first. If it returns False, skip that cursor's children."""
    raised: list[Exception] = []

    def step(cursor: Cursor, parent: Cursor, data: object) -> int:
        cursor._tu = start._tu
        try:
            return _VISIT_CHILDREN if enter(cursor) else _SKIP_CHILDREN
        except Exception as error:  # ctypes would print it and carry on.
            raised.append(error)
            return _STOP

    _library().clang_visitChildren(start, cindex.callbacks["cursor_visit"](step), None)
    if raised:
        raise raised[0]


def position(location: Any) -> tuple[int, int, int]:
    """Return the file handle, and the line and column from 1.

    A macro's argument is located where it was written, and its body where the macro is used.
    """
    file, line, column = c_void_p(), c_uint(), c_uint()
    _library().clang_getFileLocation(location, byref(file), byref(line), byref(column), None)
    return file.value or 0, line.value, column.value


def file_name(handle: int) -> str:
    return os.path.realpath(cindex.File(cast(handle, cindex.c_object_p)).name)


def included_files(unit: ParsedUnit) -> set[str]:
    handles: set[int] = set()

    def note(file: Any, stack: object, depth: int, data: object) -> None:
        handles.add(cast(file, c_void_p).value or 0)

    _library().clang_getInclusions(unit, cindex.callbacks["translation_unit_includes"](note), None)
    return {file_name(handle) for handle in handles if handle}


def template_of(cursor: Cursor) -> Cursor | None:
    return _library().clang_getSpecializedCursorTemplate(cursor)


def is_function_like(macro: Cursor) -> bool:
    return bool(_library().clang_Cursor_isMacroFunctionLike(macro))


@cache
def _library() -> Any:
    library: Any = cindex.conf.lib
    library.clang_getFileLocation.argtypes = [cindex.SourceLocation, POINTER(c_void_p), *[POINTER(c_uint)] * 3]
    library.clang_getFileLocation.restype = None
    library.clang_Cursor_isMacroFunctionLike.argtypes = [cindex.Cursor]
    library.clang_Cursor_isMacroFunctionLike.restype = c_int
    return library
