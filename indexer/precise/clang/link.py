"""Joining the units as a linker would: each call goes to the definition, which is often in another unit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ...linking.layout import shared_folders
from ..records import PreciseCall, PreciseFile
from .units import Callee, DefinedFunction, FileLine, TranslationUnit, UnitResult

_MAIN = "c:@F@main"
_OUTSIDE: FileLine = ("", 0)


class _Export(NamedTuple):
    """A definition as one unit provides it, and whether that unit has a `main`."""

    definition: DefinedFunction
    unit: TranslationUnit
    beside_main: bool


class DefinitionTable:
    """The functions that all units define, by clang's USR."""

    def __init__(self) -> None:
        self._exports: dict[str, list[_Export]] = defaultdict(list)

    def add(self, unit: TranslationUnit, result: UnitResult) -> None:
        beside_main = _has_main(result)
        for usr, definition in result.definitions.items():
            exports = self._exports[usr]
            # An inline function comes with every unit that includes it.
            if definition.location[0] == unit.path or all(known.definition != definition for known in exports):
                exports.append(_Export(definition, unit, beside_main))

    def find(self, callee: Callee, unit: TranslationUnit, beside_main: bool) -> FileLine | None:
        """Return the definition that `callee` means in `unit`, or None if that cannot be told."""
        exports = [export for export in self._exports.get(callee.usr, ()) if not (beside_main and export.beside_main)]
        if callee.foreign:
            if all(export.unit.inferred for export in exports) and not (exports and unit.inferred):
                return _OUTSIDE
            # The project has a function of the system's name, which only some of its programs may link.
            exports = [export for export in exports if unit.program and export.unit.program == unit.program]
        locations = {export.definition.location for export in exports}
        if len(locations) > 1 and all(export.unit.inferred for export in exports):
            return None  # Most likely one for each platform, so the fast pass chooses.
        preferences: list[Callable[[_Export], int]] = [
            lambda export: not export.unit.inferred,
            lambda export: bool(unit.program) and export.unit.program == unit.program,
            lambda export: export.definition.declared == callee.location,
            lambda export: not export.beside_main,
            lambda export: shared_folders(export.unit.path, unit.path),
        ]
        for preference in preferences:
            best = max(map(preference, exports), default=0)
            exports = [export for export in exports if preference(export) == best]
        locations = {export.definition.location for export in exports}
        if len(locations) == 1:
            return locations.pop()
        # With guessed flags, several definitions usually mean one for each platform, which the fast pass lists.
        return None if locations and unit.inferred else callee.location


def link(
    results: Iterable[tuple[TranslationUnit, UnitResult]], definitions: DefinitionTable, tracked: Collection[str]
) -> dict[str, PreciseFile]:
    """Return the precise calls of each tracked file. A header gets the calls of every unit that read it.

    Units with known flags must come first in `results`, and win over those with inferred flags.
    """
    calls: dict[str, set[PreciseCall]] = defaultdict(set)
    inputs: dict[str, set[str]] = defaultdict(set)
    built: set[str] = set()
    for unit, result in results:
        beside_main = _has_main(result)
        locations = [definitions.find(callee, unit, beside_main) for callee in result.callees]
        for path, sites in result.calls.items():
            if path not in tracked or (unit.inferred and path in built):
                continue
            if not unit.inferred:
                built.add(path)
            found = {
                _call(line, column, result.callees[number], location, tracked)
                for line, column, number in sites
                if (location := locations[number])
            }
            if not found <= calls[path]:
                calls[path] |= found
                inputs[path].update(result.inputs.files, (call.target_path for call in found))
    return {
        path: PreciseFile(tuple(sorted(found)), tuple(sorted(filter(tracked.__contains__, inputs[path] - {path}))))
        for path, found in calls.items()
        if found
    }


def _call(line: int, column: int, callee: Callee, location: FileLine, tracked: Collection[str]) -> PreciseCall:
    if location == _OUTSIDE or location[0] in tracked:
        return PreciseCall(line, column, callee.name, *location, callee.partial)
    # A header in the build folder may be a copy of a tracked one.
    return PreciseCall(line, column, callee.name, partial=True)


def _has_main(result: UnitResult) -> bool:
    return any(usr.partition("#")[0] == _MAIN for usr in result.definitions)
