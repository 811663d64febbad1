"""Kotlin's extension functions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ...extraction.expressions import RECEIVER, Name
from ...extraction.facts import Site
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, NameRole
from ...linking.values import External, Foreign, Instance, Value, Values, in_repository, is_function
from ..scoped.extract import EXTENSION
from ..scoped.resolve import SCOPED_PARTS, ScopedCalls, ScopedModules, ScopedNames, ScopedTargets, scopes_around
from .extract import ACTUAL, EXPECTED

_COLLECTION_FACTORY = re.compile(r"(?:mutable|empty|array|hash|linked)?(?:[lL]ist|[sS]et|[mM]ap|\w*[aA]rray)(?:Of)?")


class KotlinModules(ScopedModules):
    def in_package(self, path: str, name: str, file: File, role: NameRole) -> Values:
        """Let the shared `expect` declaration stand for the `actual` ones, unless one of those is nearer."""
        found = super().in_package(path, name, file, role)
        expected = tuple(entity for entity in in_repository(found) if entity.has(EXPECTED))
        return tuple(value for value in found if not (expected and isinstance(value, Entity) and value.has(ACTUAL)))


class KotlinCalls(ScopedCalls):
    names: ScopedNames
    modules: ScopedModules
    constructs_by_calling = True

    def extensions(self, name: str, point: Point) -> Iterable[Entity]:
        found: list[Value] = []
        for index in scopes_around(point):
            here = Point(point.file, index, point.at)
            own = self.names.in_one_scope(name, here, AS_CALLEE)
            found += own or self.modules.in_wildcards(name, here, AS_CALLEE) or ()
        return [function for function in in_repository(found) if function.has(EXTENSION) and is_function(function)]

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if isinstance(callee, External) and _COLLECTION_FACTORY.fullmatch(callee.name):
            return (Foreign(),)
        return super().call(callee, file, site)


class KotlinTargets(ScopedTargets):
    def is_sure(self, function: Entity, file: File, site: Site) -> bool:
        """Doubt a bare call of an extension, unless a receiver of the extended type surrounds the call."""
        if function.has(EXTENSION) and isinstance(site.target, Name):
            wanted = self.calls.extended_type(function)
            receivers = self.evaluator.evaluate(RECEIVER, site_point(file, site))
            lineages = [self.types.lineage(this) if isinstance(this, Instance) else (this,) for this in receivers]
            if not any(value in lineage for lineage in lineages for value in wanted):
                return False
        return super().is_sure(function, file, site)


PARTS = replace(SCOPED_PARTS, modules=KotlinModules, calls=KotlinCalls, targets=KotlinTargets)
