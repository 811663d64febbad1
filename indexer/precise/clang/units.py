"""Decides which files to parse, and with which flags."""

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
from ..layout import Layout
from .build import Build
from .database import absolute
from .flags import FORCED_INCLUDES, SYSTEM_ROOTS, language_of_unit

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)', re.MULTILINE)


class Unit(Struct, frozen=True):
    path: str
    language: str
    arguments: tuple[str, ...]
    machine: tuple[str, ...] = ()
    program: str = ""
    inferred: bool = False
    """Its flags are a guess, so it counts only if it parses without any error."""


def units_of_build(build: Build, layout: Layout, sources: Iterable[str]) -> list[Unit]:
    """A source that the database lacks, perhaps because it is newer, borrows the flags of one in its folder."""
    units: dict[tuple[object, ...], Unit] = {}
    for command, flags in build.commands:
        if (path := build.place(command.file)) in layout.stamps:
            located = (_locate(build, layout, command.directory, flag, value) for flag, value in flags.paths)
            arguments = (*flags.dialect, *(word for words in located for word in words))
            unit = Unit(path, flags.language, arguments, flags.machine, flags.program)
            units.setdefault((path, flags.language, arguments, flags.machine), unit)
    listed = {unit.path for unit in units.values()}
    models = {_kind(unit.path): unit for unit in reversed(units.values())}
    unlisted = (path for path in sources if path not in listed and _kind(path) in models)
    return [*units.values(), *(replace(models[_kind(path)], path=path, program="", inferred=True) for path in unlisted)]


def inferred_units(layout: Layout, sources: Iterable[str]) -> list[Unit]:
    """Gives each source the folders in which its includes, and theirs, are found."""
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
        units.append(Unit(source, language, (*dialect, *folders), inferred=True))
    return units


def paths_by_name(paths: Iterable[str]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = defaultdict(list)
    for path in sorted(paths):
        named[posixpath.basename(path)].append(path)
    return dict(named)


def _kind(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), language_of_unit(path)


def _locate(build: Build, layout: Layout, directory: str, flag: str, value: str) -> tuple[str, ...]:
    path = absolute(directory, value)
    place = build.place(path)
    if flag in FORCED_INCLUDES and not value.startswith("/") and place not in layout.stamps:
        return flag, value  # The compiler looks for it as it does for any header.
    if flag in SYSTEM_ROOTS and not os.path.isdir(path):
        return ()
    return flag, path if place is None or flag in SYSTEM_ROOTS else str(layout.root / place)


def _find(
    includer: str, name: str, quoted: bool, paths: Collection[str], by_name: Mapping[str, list[str]]
) -> tuple[str, tuple[str, str] | None] | None:
    """The header that an include means, and the search option that it needs. None when that is not clear."""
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
