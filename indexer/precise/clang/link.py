"""Joins the units as a linker would: each call goes to the definition, which is often in another unit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from ...linking.layout import shared_folders
from ..calls import PreciseCall, PreciseFile
from .results import Callee, Definition, Place, UnitResult
from .units import Unit

_MAIN = "c:@F@main"
_OUTSIDE: Place = ("", 0)


class _Offer(NamedTuple):
    definition: Definition
    unit: Unit
    beside_main: bool


class Definitions:
    def __init__(self) -> None:
        self._offers: dict[str, list[_Offer]] = defaultdict(list)

    def add(self, unit: Unit, result: UnitResult) -> None:
        beside_main = _has_main(result)
        for usr, definition in result.definitions.items():
            offers = self._offers[usr]
            # An inline function comes with every unit that includes it.
            if definition.place[0] == unit.path or all(offer.definition != definition for offer in offers):
                offers.append(_Offer(definition, unit, beside_main))

    def find(self, callee: Callee, unit: Unit, beside_main: bool) -> Place | None:
        """None when there is no answer."""
        offers = [offer for offer in self._offers.get(callee.usr, ()) if not (beside_main and offer.beside_main)]
        if callee.foreign:
            if all(offer.unit.inferred for offer in offers) and not (offers and unit.inferred):
                return _OUTSIDE
            # The project has a function of the system's name, which only some of its programs may link.
            offers = [offer for offer in offers if unit.program and offer.unit.program == unit.program]
        if all(offer.unit.inferred for offer in offers) and len({offer.definition.place for offer in offers}) > 1:
            return None  # One for each platform, most likely, and no build says which. The fast pass chooses.
        preferences: list[Callable[[_Offer], int]] = [
            lambda offer: not offer.unit.inferred,
            lambda offer: bool(unit.program) and offer.unit.program == unit.program,
            lambda offer: offer.definition.declared == callee.place,
            lambda offer: not offer.beside_main,
            lambda offer: shared_folders(offer.unit.path, unit.path),
        ]
        for preference in preferences:
            best = max(map(preference, offers), default=0)
            offers = [offer for offer in offers if preference(offer) == best]
        places = {offer.definition.place for offer in offers}
        if len(places) == 1:
            return places.pop()
        # With guessed flags, several definitions usually mean one for each platform, which the fast pass lists.
        return None if places and unit.inferred else callee.place


def link(
    results: Iterable[tuple[Unit, UnitResult]], definitions: Definitions, tracked: Collection[str]
) -> dict[str, PreciseFile]:
    """A header gets the calls of every unit that read it. Units with known flags must come first, and win."""
    calls: dict[str, set[PreciseCall]] = defaultdict(set)
    inputs: dict[str, set[str]] = defaultdict(set)
    built: set[str] = set()
    for unit, result in results:
        beside_main = _has_main(result)
        places = [definitions.find(callee, unit, beside_main) for callee in result.callees]
        for path, sites in result.calls.items():
            if path not in tracked or (unit.inferred and path in built):
                continue
            if not unit.inferred:
                built.add(path)
            found = {
                _call(line, column, result.callees[number], place, tracked)
                for line, column, number in sites
                if (place := places[number])
            }
            if not found <= calls[path]:
                calls[path] |= found
                inputs[path].update(result.inputs.files, (call.target_path for call in found))
    return {
        path: PreciseFile(tuple(sorted(found)), tuple(sorted(p for p in inputs[path] if p in tracked and p != path)))
        for path, found in calls.items()
        if found
    }


def _call(line: int, column: int, callee: Callee, place: Place, tracked: Collection[str]) -> PreciseCall:
    if place == _OUTSIDE or place[0] in tracked:
        return PreciseCall(line, column, callee.name, *place, callee.partial)
    # A header in the build folder may be a copy of a tracked one.
    return PreciseCall(line, column, callee.name, partial=True)


def _has_main(result: UnitResult) -> bool:
    return any(usr.partition("#")[0] == _MAIN for usr in result.definitions)
