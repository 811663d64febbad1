"""Which files to parse with which flags, and what parsing one yields. Paths start at the laid-out commit's root."""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from ...linking.layout import shared_folders
from ..layout import LaidOutTree
from .build import ConfiguredBuild
from .database import absolute
from .flags import FORCED_INCLUDES, SYSTEM_ROOTS, language_of_unit

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)', re.MULTILINE)

FileLine = tuple[str, int]


class TranslationUnit(Struct, frozen=True):
    """A source file and the flags to parse it with."""

    path: str
    language: str
    arguments: tuple[str, ...]
    machine: tuple[str, ...] = ()
    program: str = ""
    inferred: bool = False
    """Whether its flags are a guess. If so, it counts only if it parses without any error."""


class Callee(Struct, frozen=True, array_like=True, gc=False):
    """A function or macro that a unit calls."""

    name: str
    location: FileLine | None = None
    """Its definition when the unit has one, else its declaration. None when no file of the project has either."""
    usr: str = ""
    """Clang's name for it in every unit, when another unit may define it."""
    foreign: bool = False
    """Whether it is declared outside the project."""
    partial: bool = False
    """Whether it was found in one instance of a template. Other instances may call something else."""


class DefinedFunction(Struct, frozen=True, array_like=True, gc=False):
    """Where a unit defines a function that other units can call."""

    location: FileLine
    declared: FileLine | None
    """Its first declaration in the unit."""


class UnitInputs(Struct, array_like=True):
    """Everything that parsing a unit read or looked for."""

    files: list[str] = []
    system_files: list[str] = []
    names: list[str] = []
    """The last part of every path that it looked for. A new file of such a name may hide the one it found."""


class UnitResult(Struct, array_like=True):
    """The calls and definitions of one unit."""

    inputs: UnitInputs
    error: str = ""
    """The first error, if any."""
    failed: bool = False
    """Whether none of its calls can be trusted. Otherwise an error costs only the calls of its function."""
    definitions: dict[str, DefinedFunction] = {}
    """The functions that other units can call, by USR."""
    callees: list[Callee] = []
    calls: dict[str, list[tuple[int, int, int]]] = {}
    """The line, column and callee's number of the calls in each file."""


def units_of_build(build: ConfiguredBuild, layout: LaidOutTree, sources: Iterable[str]) -> list[TranslationUnit]:
    """Return the units that a build compiles. A source that it lacks borrows the flags of one in its folder."""
    units: dict[tuple[object, ...], TranslationUnit] = {}
    for command, flags in build.commands:
        if (path := build.relative_path(command.file)) in layout.stamps:
            located = (_locate(build, layout, command.directory, flag, value) for flag, value in flags.paths)
            arguments = (*flags.dialect, *(word for words in located for word in words))
            unit = TranslationUnit(path, flags.language, arguments, flags.machine, flags.program)
            units.setdefault((path, flags.language, arguments, flags.machine), unit)
    listed = {unit.path for unit in units.values()}
    neighbours = {_kind(unit.path): unit for unit in reversed(units.values())}
    unlisted = (path for path in sources if path not in listed and _kind(path) in neighbours)
    borrowing = (replace(neighbours[_kind(path)], path=path, program="", inferred=True) for path in unlisted)
    return [*units.values(), *borrowing]


def inferred_units(layout: LaidOutTree, sources: Iterable[str]) -> list[TranslationUnit]:
    """Return a unit for each source, with the folders in which its includes, and theirs, are found."""
    by_name = paths_by_name(layout.stamps)

    @cache
    def includes(path: str) -> list[tuple[str, tuple[str, str] | None]]:
        try:
            written = _INCLUDE.findall((layout.root / path).read_bytes())
        except OSError:
            return []
        found = (_find(path, name.decode(), mark == b'"', layout.stamps, by_name) for mark, name in written)
        return [header for header in found if header]

    units = []
    for source in sources:
        search: dict[tuple[str, str], None] = {}
        reached, seen = [source], {source}
        for path in reached:
            for header, option in includes(path):
                if option:
                    search[option] = None
                if header not in seen:
                    seen.add(header)
                    reached.append(header)
        language = language_of_unit(source)
        dialect = ("-std=gnu++20",) if language == "c++" else ("-D_GNU_SOURCE",)
        folders = (word for flag, folder in search for word in (flag, str(layout.root / folder)))
        units.append(TranslationUnit(source, language, (*dialect, *folders), inferred=True))
    return units


def paths_by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = defaultdict(list)
    for path in sorted(paths):
        named[posixpath.basename(path)].append(path)
    return dict(named)


def _kind(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), language_of_unit(path)


def _locate(build: ConfiguredBuild, layout: LaidOutTree, directory: str, flag: str, value: str) -> tuple[str, ...]:
    """Return a path flag as libclang should get it, with its path moved into the laid-out commit."""
    path = absolute(directory, value)
    relative = build.relative_path(path)
    if flag in FORCED_INCLUDES and not value.startswith("/") and relative not in layout.stamps:
        return flag, value  # The compiler looks for it as it does for any header.
    if flag in SYSTEM_ROOTS and not os.path.isdir(path):
        return ()
    return flag, path if relative is None or flag in SYSTEM_ROOTS else str(layout.root / relative)


def _find(
    includer: str, name: str, quoted: bool, paths: Collection[str], by_name: Mapping[str, list[str]]
) -> tuple[str, tuple[str, str] | None] | None:
    """Return the header that an include means and the search option that it needs, or None if that is not clear."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
    if quoted and beside in paths:
        return beside, None
    fitting = [path for path in by_name.get(posixpath.basename(name), ()) if f"/{path}".endswith(f"/{name}")]
    nearest = max((shared_folders(includer, path) for path in fitting), default=0)
    fitting = [path for path in fitting if shared_folders(includer, path) == nearest]
    if len(fitting) != 1:
        return None
    # Neither option lets a project's `time.h` hide the system's from other headers.
    return fitting[0], ("-iquote" if quoted else "-idirafter", fitting[0].removesuffix(name))
