"""Parses one unit and judges how far to trust it. Runs in a child process: libclang can crash or hang."""

from __future__ import annotations

import os
import posixpath
import re
from pathlib import Path
from typing import Any

from . import library
from .library import TranslationUnit
from .results import Callee, UnitInputs, UnitResult
from .units import Unit
from .walk import Body, Walk

_ERROR, _FATAL = 3, 4
_PROBED = re.compile(rb'__has_include(?:_next)?\s*\(\s*[<"]([^>"\n]+)')
_MISSING = re.compile(r"'.*' file not found")
_SYSTEM_FOLDERS = ("/usr/include", "/usr/local/include")
_ERROR_CHARS = 300


def parse_unit(root: Path, unit: Unit) -> UnitResult:
    # Clang makes errors of some things that gcc only warns of. With guessed flags they are a sign of a wrong guess.
    arguments = ["-x", unit.language, *unit.arguments, "-w" if unit.inferred else "-Wno-everything", "-ferror-limit=0"]
    file = str(root / unit.path)
    parsed = library.parse(file, [*arguments, *unit.machine])
    if parsed is None and unit.machine:
        parsed = library.parse(file, arguments)
    if parsed is None:
        return UnitResult(UnitInputs([unit.path]), "libclang could not read the file, or refused its flags", True)

    walk = Walk(parsed, str(root))
    errors = [error for error in parsed.diagnostics if error.severity >= _FATAL or _is_in_source(error)]
    spoiled = _spoiled_bodies(errors, walk, unit)
    result = UnitResult(_inputs(parsed, walk, root, unit), failed=spoiled is None, definitions=walk.definitions)
    if errors:
        result.error = _describe(errors[0], walk).replace(f"{root}/", "")
        # Installing the missing library changes one of these folders.
        outside = (word for word in unit.arguments if word.startswith("/") and not word.startswith(str(root)))
        result.inputs.system_files += [*_SYSTEM_FOLDERS, *outside]
    if spoiled is not None:
        numbers: dict[Callee, int] = {}
        for path, calls in walk.calls().items():
            result.calls[path] = [
                (line, column, numbers.setdefault(callee, len(numbers)))
                for line, column, callee in calls
                if not any(_holds(body, path, line) for body in spoiled)
            ]
        result.callees = list(numbers)
    return result


def _is_in_source(diagnostic: Any) -> bool:
    """An error with no place is about a flag, which libclang then goes on without."""
    return diagnostic.severity >= _ERROR and library.position(diagnostic.location)[0] != 0


def _spoiled_bodies(errors: list[Any], walk: Walk, unit: Unit) -> set[Body] | None:
    """None when the whole unit is spoiled: a declaration that is lost makes clang pick another overload in silence."""
    spoiled: set[Body] = set()
    for error in errors:
        if unit.inferred or error.severity >= _FATAL or _MISSING.match(error.spelling):
            return None
        if place := walk.locate(error.location):
            around = {body for body in walk.bodies if _holds(body, *place[:2])}
            if not around:
                return None
            spoiled |= around
    return spoiled


def _holds(body: Body, path: str, line: int) -> bool:
    return body.path == path and body.first_line <= line <= body.last_line


def _describe(error: Any, walk: Walk) -> str:
    if place := walk.locate(error.location):
        return f"{place[0]}:{place[1]}: {error.spelling[:_ERROR_CHARS]}"
    handle, line, _ = library.position(error.location)
    if not handle or _MISSING.match(error.spelling):
        return error.spelling[:_ERROR_CHARS]
    # A message quotes the text, and a commit can include any file of this machine.
    return f"{os.path.basename(library.file_name(handle))}:{line}: an error in a header outside the repository"


def _inputs(parsed: TranslationUnit, walk: Walk, root: Path, unit: Unit) -> UnitInputs:
    read = library.included_files(parsed)
    own = {name for name in read if name.startswith(f"{root}/")}
    probed = (name.decode() for file in own for name in _PROBED.findall(Path(file).read_bytes()))
    names = walk.included_names | {posixpath.basename(name) for name in (*read, *probed)}
    files = {unit.path} | {name.removeprefix(f"{root}/") for name in own}
    return UnitInputs(sorted(files), sorted(read - own), sorted(names))
