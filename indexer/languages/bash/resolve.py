"""Bash, where a script sees its own functions and those of the files that it sources."""

from __future__ import annotations

from dataclasses import replace

from ...extraction.facts import FILE_SCOPE
from ...linking.files import File, Point
from ...linking.interfaces import NameRole
from ...linking.memo import memoized
from ...linking.values import Module, Values
from ..scoped.resolve import SCOPED_PARTS, ScopedModules


class BashModules(ScopedModules):
    def imported(self, module: str, name: str, file: File) -> Values:
        return self.file_beside(file, module) or self.files_ending_in(module.lstrip("./"))

    def in_package(self, path: str, name: str, file: File, role: NameRole) -> Values:
        namesakes = self.defined_in("", name)
        own = [entity for entity in namesakes if entity.file is file]
        return self.for_role(tuple(own or (entity for entity in namesakes if entity.file in self._sourced(file))), role)

    def in_wildcards(self, name: str, point: Point, role: NameRole) -> Values | None:
        return None

    @memoized
    def _sourced(self, script: File) -> frozenset[File]:
        """Return a script and the files that it sources, directly or not. A path that fits several files is skipped."""
        seen, pending = {script}, [script]
        while pending:
            file = pending.pop()
            for path in self.wildcards(Point(file, FILE_SCOPE)):
                match self.imported(path, "", file):
                    case (Module(only),) if (sourced := self.project.file(only)) and sourced not in seen:
                        if sourced.facts.language == self.language.name:
                            seen.add(sourced)
                            pending.append(sourced)
        return frozenset(seen)


PARTS = replace(SCOPED_PARTS, modules=BashModules)
