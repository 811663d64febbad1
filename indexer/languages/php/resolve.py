"""PHP, where a bare name never means a member."""

from __future__ import annotations

from dataclasses import replace

from ...extraction.expressions import Builtin
from ...linking.files import File
from ...linking.interfaces import NameRole
from ...linking.values import Foreign, Value, Values
from ..scoped.resolve import SCOPED_PARTS, ScopedCalls, ScopedMembers, ScopedModules, ScopedNames

_NO_CLASS = (Foreign("mixed"), Foreign("object"))


class PhpModules(ScopedModules):
    def imported(self, module: str, name: str, file: File) -> Values:
        return self.file_beside(file, module)

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        return () if name.startswith("$") else super().unbound(name, file, role)


class PhpNames(ScopedNames):
    typed_variables = False
    null = Builtin("null")


class PhpMembers(ScopedMembers):
    def find(self, owner: Value, name: str, role: NameRole) -> Values:
        return () if owner in _NO_CLASS else super().find(owner, name, role)


class PhpCalls(ScopedCalls):
    inherits_constructors = True


PARTS = replace(SCOPED_PARTS, modules=PhpModules, names=PhpNames, members=PhpMembers, calls=PhpCalls)
