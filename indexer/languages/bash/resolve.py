"""Bash, where a script sees its own functions and those of the files that it sources."""

from __future__ import annotations

from dataclasses import replace

from ...extraction.facts import FILE_SCOPE
from ...linking.files import File, Place
from ...linking.memo import remembered
from ...linking.values import Module, Role, Values
from ..scoped.names import ScopedModules
from ..scoped.paths import file_beside, files_ending_in
from ..scoped.resolve import SCOPED_PARTS


class BashModules(ScopedModules):
    def imported(self, module: str, name: str, file: File) -> Values:
        return file_beside(self.project, file.path, module) or files_ending_in(self.project, module.lstrip("./"))

    def in_package(self, path: str, name: str, file: File, role: Role) -> Values:
        namesakes = self.defined_in("", name)
        own = [one for one in namesakes if one.file is file]
        return self.suited(tuple(own or (one for one in namesakes if one.file in self._sourced(file))), role)

    def in_wildcards(self, name: str, place: Place, role: Role) -> Values | None:
        return None

    @remembered
    def _sourced(self, script: File) -> frozenset[File]:
        """Directly or not, leaving out a path that several files fit."""
        seen, pending = {script}, [script]
        while pending:
            file = pending.pop()
            for path in self.wildcards(Place(file, FILE_SCOPE)):
                match self.imported(path, "", file):
                    case (Module(only),) if (sourced := self.project.file(only)) and sourced not in seen:
                        if sourced.facts.language == self.language.name:
                            seen.add(sourced)
                            pending.append(sourced)
        return frozenset(seen)


PARTS = replace(SCOPED_PARTS, modules=BashModules)
