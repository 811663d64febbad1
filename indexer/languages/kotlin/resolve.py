"""Kotlin's extension functions."""

# pyright: reportIncompatibleVariableOverride=false
from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ...extraction.expressions import RECEIVER, Name
from ...extraction.facts import Site
from ...linking.files import Entity, File, Place, site_place
from ...linking.values import Foreign, Instance, Outside, Role, Value, Values, in_repository, is_function
from ..scoped.names import ScopedModules, ScopedNames, scopes_around
from ..scoped.resolve import SCOPED_PARTS, ScopedCalls, ScopedTargets
from ..scoped.words import ACTUAL, EXPECTED, EXTENSION

_COLLECTION_FACTORY = re.compile(r"(?:mutable|empty|array|hash|linked)?(?:[lL]ist|[sS]et|[mM]ap|\w*[aA]rray)(?:Of)?")


class KotlinModules(ScopedModules):
    def in_package(self, path: str, name: str, file: File, role: Role) -> Values:
        """When no platform's version is the nearest, the shared declaration stands for them all."""
        found = super().in_package(path, name, file, role)
        expected = tuple(one for one in in_repository(found) if one.has(EXPECTED))
        return tuple(one for one in found if not (expected and isinstance(one, Entity) and one.has(ACTUAL)))


class KotlinCalls(ScopedCalls):
    names: ScopedNames
    modules: ScopedModules
    constructs_by_calling = True

    def extensions(self, name: str, place: Place) -> Iterable[Entity]:
        found: list[Value] = []
        for index in scopes_around(place):
            here = Place(place.file, index, place.at)
            found += (
                self.names.in_one_scope(name, here, Role.CALLEE)
                or self.modules.in_wildcards(name, here, Role.CALLEE)
                or ()
            )
        return [one for one in in_repository(found) if one.has(EXTENSION) and is_function(one)]

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if isinstance(callee, Outside) and _COLLECTION_FACTORY.fullmatch(callee.name):
            return (Foreign(),)
        return super().call(callee, file, site)


class KotlinTargets(ScopedTargets):
    def is_sure(self, function: Entity, file: File, site: Site) -> bool:
        """An extension called by its bare name needs a receiver of its type around it."""
        if function.has(EXTENSION) and isinstance(site.target, Name):
            wanted = self.types.resolve(function.definition.bases[0], function.signature_place)
            receivers = self.evaluator.evaluate(RECEIVER, site_place(file, site))
            known = [
                seen for one in receivers for seen in (self.types.lineage(one) if isinstance(one, Instance) else (one,))
            ]
            if not any(one in known for one in wanted):
                return False
        return super().is_sure(function, file, site)


PARTS = replace(SCOPED_PARTS, modules=KotlinModules, calls=KotlinCalls, targets=KotlinTargets)
