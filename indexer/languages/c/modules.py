"""The includes of C and C++, and which of several definitions of a name a file sees.

A name is found by its spelling, and includes are read only to choose between namesakes. Even then only quoted includes
are followed beyond the first step. So no file depends on all that a common header includes, only on the names it uses.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache

from ....core.code import CALLABLE_KINDS, SymbolKind
from ...extraction.expressions import Defined
from ...extraction.facts import FILE_SCOPE, Facts
from ...linking.caps import note_cut
from ...linking.files import Entity, File
from ...linking.layout import folder_of, join, shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseModules
from ...linking.values import Module, Values, best
from .forms import INCLUDES, INTERNAL, MACRO, OTHER_PLATFORM, QUOTED_INCLUDES, UNLIKELY
from .platforms import base_name, build_of, is_source, platform_fit

_MOST_HEADERS = 300
_MOST_PROBES = 1_000
_AREA_DEPTH = 2
_STANDARD_HEADERS = frozenset(
    f"{name}.h"
    for name in "assert ctype endian errno fcntl float inttypes limits locale malloc math memory poll pthread sched "
    "semaphore signal stdarg stdbool stddef stdint stdio stdlib string strings syslog time unistd windows".split()
)
_LINKED_KINDS = frozenset({SymbolKind.FUNCTION, SymbolKind.METHOD, SymbolKind.CONSTANT})


class ProbeFile(File):
    """An empty C file, for which an answer is worked out once and then shared by the real files near it.

    Look-ups record in it what could make the answer differ for a real file.
    """

    def __init__(self, folder: str, name: str) -> None:
        super().__init__(folder + name, Facts())
        self.folder = folder
        """The folder, with its last slash."""
        self.names: set[str] = set()
        """The names that were looked up, which a real file may define itself."""
        self.passed_over: set[str] = set()
        """The paths of rejected namesakes, which a real file may include or lie nearer to."""


class CModules(BaseModules):
    """The files that `#include` reaches."""

    def imported(self, module: str, name: str, file: File) -> Values:
        if name:  # A nested class that is only declared in its class.
            classes = (entity for entity in self.project.named(name) if entity.is_type)
            return tuple(cls for cls in classes if f"::{module}".endswith(f"::{namespace_of(cls)}"))[:1]
        path = self.included(module, folder_of(file.path))
        return (Module(path),) if path else ()

    @memoized
    def included(self, written: str, folder: str) -> str:
        """Return the path that `"name"` or `<name>` means in a folder, or "" for a header from outside."""
        name, is_quoted = written[1:-1].replace("\\", "/"), written[0] == '"'
        if is_quoted and (beside := join(folder, name)) and self.project.has_file(beside):
            return beside
        tail = "/" + "/".join(part for part in name.split("/") if part not in (".", ".."))
        paths = self.project.paths_ending(tail)
        if not is_quoted and name in _STANDARD_HEADERS:
            paths = [path for path in paths if f"/{path}".endswith(f"/include{tail}")]
            paths = [path for path in paths if f"{folder}/".startswith(path.rpartition("include/")[0])]
        if len(paths) < 2 and not tail.startswith("/asm/"):
            return paths[0] if paths else ""
        found = max(paths, key=lambda path: (*_nearness(path, f"{folder}/"), -len(path)), default="")
        if tail.startswith("/asm/") and (not found or platform_fit(found, f"{folder}/") < 0):
            # A kernel's build uses the generic header for each architecture that has none of its own.
            return self.included(f"<asm-generic{tail[4:]}>", folder) or found
        return found

    @memoized
    def headers(self, file: File) -> dict[str, int]:
        """Return the files that `file` is known to include, with the number of steps to each.

        Past a cap, those that it includes only through others are left out. `steps_to` records when that matters.
        """
        steps, waiting = {file.path: 0}, [file]
        for includer in waiting:
            for path, is_quoted in self._includes(includer):
                if path not in steps and (includer is file or len(steps) < _MOST_HEADERS):
                    steps[path] = steps[includer.path] + 1
                    if is_quoted and (header := self.project.file(path)):
                        waiting.append(header)
        return steps

    def steps_to(self, paths: Collection[str], file: File) -> dict[str, int]:
        """Return `headers` for just `paths`. A common header is asked by name, so its other includes may change."""
        if is_source(file.path) or self.listed_under(file, QUOTED_INCLUDES):
            steps = self.headers(file)
            if len(steps) >= _MOST_HEADERS and not all(path in steps or is_source(path) for path in paths):
                note_cut(f"{_MOST_HEADERS} headers that a file includes")
        else:
            folder, keys = folder_of(file.path), {INCLUDES + base_name(path) for path in paths}
            steps = {self.included(written, folder): 1 for key in keys for written in self.listed_under(file, key)}
            steps[file.path] = 0
        return {path: steps[path] for path in filter(steps.__contains__, paths)}

    @memoized
    def included_sources(self, file: File) -> Sequence[File]:
        paths = (path for path in self.headers(file) if path.endswith(".c") and path != file.path)
        return [source for path in paths if (source := self.project.file(path))]

    def defined_in(self, file: File, name: str) -> list[Entity]:
        """Return a file's own definitions of a name, including those that it does not list for other files."""
        bindings = self.project.bindings(file, FILE_SCOPE, name)
        return [file.entities[binding.value.definition] for binding in bindings if type(binding.value) is Defined]

    def visible(self, namesakes: Sequence[Entity], file: File) -> list[Entity]:
        """Keep what the file or a header declares or, failing that, what another source file offers the linker."""
        declared = [entity for entity in namesakes if entity.file is file or not is_source(entity.file.path)]
        if not namesakes or len({entity.file for entity in declared}) == 1:
            return declared
        steps = self.steps_to([entity.file.path for entity in namesakes], file)
        if reached := [entity for entity in namesakes if entity.file.path in steps]:
            declared = best(reached, lambda entity: min(platform_fit(entity.file.path, file.path), 0))
        elif not declared:
            declared = [entity for entity in namesakes if entity.kind in _LINKED_KINDS and not entity.has(INTERNAL)]
        if self.language.overloading and all(entity.kind in CALLABLE_KINDS for entity in declared):
            return declared if reached else best(declared, lambda entity: _nearness(entity.file.path, file.path)[:2])
        if not reached:
            return best(declared, lambda entity: _nearness(entity.file.path, file.path))
        kept = [entity for entity in declared if entity.file is file]
        for are_macros in (True, False):
            others = (entity for entity in declared if entity.file is not file and (entity.kind is MACRO) == are_macros)
            kept += best(others, lambda entity: (-rarity(entity), -steps[entity.file.path]))
        return kept

    @memoized
    def _includes(self, file: File) -> tuple[tuple[str, bool], ...]:
        """Return the repository's files that `file` includes directly, each with whether it is in quotes."""
        folder, listed = folder_of(file.path), self.listed_under(file, INCLUDES)
        return tuple((path, written[0] == '"') for written in listed if (path := self.included(written, folder)))


@lru_cache(maxsize=_MOST_PROBES)
def probes_for(path: str) -> tuple[ProbeFile, ProbeFile]:
    """Return a probe for the file's part of the tree, such as `drivers/net/`, and one for its own folder."""
    folders, build = [f"{folder}/" for folder in path.split("/")[:-1]], build_of(path)
    name = "_".join(("<any>", *sorted(build.other_platforms))) + ("_test.c" if build.is_auxiliary else ".c")
    return _probe("".join(folders[:_AREA_DEPTH]), name), _probe("".join(folders), name)


_probe = lru_cache(maxsize=_MOST_PROBES)(ProbeFile)


def rarity(entity: Entity) -> int:
    """Rate how seldom a definition is compiled: 0 by default, 1 under an option, 2 only on another platform."""
    traits = entity.definition.traits
    return (UNLIKELY in traits) + (OTHER_PLATFORM in traits)


def namespace_of(entity: Entity) -> str:
    return entity.definition.qualified[: -len(entity.name)].removesuffix("::")


def _nearness(path: str, user: str) -> tuple[int, bool, int, int]:
    """Rank a file by how likely the file `user` is to be built with it."""
    build, shared = build_of(path), shared_folders(path, user)
    return platform_fit(path, user), not build.is_auxiliary or build_of(user).is_auxiliary, shared, build.native
