"""PHP, where a bare name never means a member."""

from __future__ import annotations

from collections.abc import Sequence

from ...extraction.expressions import Builtin
from ...extraction.facts import Binding
from ...linking.files import File
from ...linking.values import Foreign, Role, Value, Values
from ..scoped.paths import file_beside
from ..scoped.resolve import ScopedResolver

_NULL = Builtin("null")
_NO_CLASS = (Foreign("mixed"), Foreign("object"))


class PhpResolver(ScopedResolver):
    overloading = False
    methods_apart = True
    implicit_receiver = False
    typed_variables = False
    inherits_constructors = True
    constructor_name = "__construct"

    def imported(self, module: str, name: str, file: File) -> Values:
        return file_beside(self.project, file.path, module)

    def unbound(self, name: str, file: File, role: Role) -> Values:
        return () if name.startswith("$") else super().unbound(name, file, role)

    def bound(self, file: File, bindings: Sequence[Binding]) -> Values:
        return super().bound(file, [one for one in bindings if one.value != _NULL])

    def members(self, owner: Value, name: str, role: Role) -> Values:
        return () if owner in _NO_CLASS else super().members(owner, name, role)


RESOLVER = PhpResolver
