"""Which of several namesakes a file sees.

A name is found by its spelling, and includes are read only to choose between namesakes. Even then only quoted includes
are followed beyond the first step. So no file depends on all that a common header includes, only on the names it uses.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar

from ....core.code import CALLABLE_KINDS, SymbolKind
from ...extraction.expressions import Imported
from ...extraction.facts import FILE_SCOPE
from ...linking.files import Entity, File
from ...linking.layout import join, shared_folders
from ...linking.memo import remembered
from ...linking.resolver import Resolver
from .forms import INCLUDES, INTERNAL, OTHER_PLATFORM, QUOTED_INCLUDES, UNLIKELY
from .platforms import base_name, build_of, folder_of, is_public, is_source, platform_fit

T = TypeVar("T")

_MOST_HEADERS = 300
_MOST_COMPARED = 12
_STANDARD_HEADERS = frozenset(
    f"{name}.h"
    for name in "assert ctype endian errno fcntl float inttypes limits locale malloc math memory poll pthread sched "
    "semaphore signal stdarg stdbool stddef stdint stdio stdlib string strings syslog time unistd windows".split()
)
_LINKED_KINDS = frozenset({SymbolKind.FUNCTION, SymbolKind.METHOD, SymbolKind.CONSTANT})


class IncludeResolver(Resolver):
    @remembered
    def included(self, written: str, folder: str) -> str:
        """The path that `"name"` or `<name>` means in a folder, or "" for a header from outside."""
        name, is_quoted = written[1:-1].replace("\\", "/"), written[0] == '"'
        if is_quoted and (beside := join(folder, name)) and self.project.has_file(beside):
            return beside
        tail = "/" + "/".join(part for part in name.split("/") if part not in (".", ".."))
        paths = self.project.paths_ending(tail)
        if not is_quoted and name in _STANDARD_HEADERS:
            paths = [path for path in paths if f"/{path}".endswith(f"/include{tail}") and _is_near(path, folder)]
        if len(paths) < 2 and not tail.startswith("/asm/"):
            return paths[0] if paths else ""
        found = max(paths, key=lambda path: (*nearness(path, f"{folder}/"), -len(path)), default="")
        if tail.startswith("/asm/") and (not found or platform_fit(found, f"{folder}/") < 0):
            # A kernel's build lends this to each architecture that has no header of its own.
            return self.included(f"<asm-generic{tail[4:]}>", folder) or found
        return found

    def steps_to(self, paths: Collection[str], file: File) -> dict[str, int]:
        """As `headers`, for a few. A common header is asked for them by name, so its other includes may change."""
        if is_source(file.path) or self.spelled(file, QUOTED_INCLUDES):
            steps = self.headers(file)
        else:
            folder, names = folder_of(file.path), {INCLUDES + base_name(path) for path in paths}
            steps = {self.included(one, folder): 1 for name in names for one in self.spelled(file, name)}
            steps[file.path] = 0
        return {path: steps[path] for path in filter(steps.__contains__, paths)}

    @remembered
    def headers(self, file: File) -> dict[str, int]:
        """The files that it is known to include, with the number of steps to each."""
        steps, waiting = {file.path: 0}, [file]
        for reader in waiting:
            for path, is_quoted in self._includes(reader):
                if path not in steps and len(steps) < _MOST_HEADERS:
                    steps[path] = steps[reader.path] + 1
                    if is_quoted and (header := self.project.file(path)):
                        waiting.append(header)
        return steps

    @remembered
    def included_sources(self, file: File) -> Sequence[File]:
        paths = (path for path in self.headers(file) if path.endswith(".c") and path != file.path)
        return [source for path in paths if (source := self.project.file(path))]

    def visible(self, namesakes: Sequence[Entity], file: File) -> list[Entity]:
        """What the file itself or a header declares. Failing that, what another source file offers the linker."""
        declared = [one for one in namesakes if one.file is file or not is_source(one.file.path)]
        if len({one.file for one in declared}) > 1 or (namesakes and not declared):
            steps = self.steps_to([one.file.path for one in namesakes], file)
            if reached := [one for one in namesakes if one.file.path in steps]:
                declared = best(reached, lambda one: min(platform_fit(one.file.path, file.path), 0))
            elif not declared:
                declared = [one for one in namesakes if one.kind in _LINKED_KINDS and not one.has(INTERNAL)]
            overloads = self.overloading and all(one.kind in CALLABLE_KINDS for one in declared)
            if overloads:
                return declared if reached else best(declared, lambda one: nearness(one.file.path, file.path)[:2])
            if not reached:
                return best(declared, lambda one: nearness(one.file.path, file.path))
            others = [one for one in declared if one.file is not file]
            kept = [one for one in declared if one.file is file]
            for are_macros in (True, False):
                alike = (one for one in others if (one.kind is SymbolKind.MACRO) == are_macros)
                kept += best(alike, lambda one: (-doubt(one), -steps[one.file.path]))
            return kept
        return declared

    @remembered
    def _includes(self, file: File) -> tuple[tuple[str, bool], ...]:
        folder = file.path.rpartition("/")[0]
        found = ((self.included(one, folder), one[0] == '"') for one in self.spelled(file, INCLUDES))
        return tuple(one for one in found if one[0])

    def spelled(self, file: File, marker: str) -> list[str]:
        values = (binding.value for binding in self.project.bindings(file, FILE_SCOPE, marker))
        return [value.module for value in values if isinstance(value, Imported)]


def best(candidates: Iterable[T], rank: Callable[[T], Any]) -> list[T]:
    """All that share the highest rank."""
    found = list(candidates)
    if len(found) < 2:
        return found
    ranks = [rank(one) for one in found]
    highest = max(ranks)
    return [one for one, own in zip(found, ranks, strict=True) if own == highest]


def doubt(entity: Entity) -> int:
    """How unlikely a default build is to compile it, from 0 to 2."""
    traits = entity.definition.traits
    return (UNLIKELY in traits) + (OTHER_PLATFORM in traits)


def nearness(path: str, user: str) -> tuple[int, bool, int, int]:
    build, shared = build_of(path), shared_folders(path, user)
    return platform_fit(path, user), not build.is_auxiliary or build_of(user).is_auxiliary, shared, build.native


def nearest_headers(paths: Iterable[str], user: str, doubt_in: Callable[[str], int]) -> list[str]:
    """Of headers that the user is not known to include. One that is private to a folder would have been known."""
    is_auxiliary = build_of(user).is_auxiliary
    found = best(
        paths,
        lambda path: (platform_fit(path, user), is_auxiliary or not build_of(path).is_auxiliary, is_public(path, user)),
    )
    if len(found) <= _MOST_COMPARED:
        found = best(found, lambda path: -doubt_in(path))
    return best(found, lambda path: (shared_folders(path, user), build_of(path).native))


def _is_near(path: str, folder: str) -> bool:
    return f"{folder}/".startswith(path.rpartition("include/")[0])
