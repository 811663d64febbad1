"""Whether a value comes from a package other than the project and the standard library."""

from __future__ import annotations

import sys

from ...extraction.expressions import (
    Defined,
    Element,
    Expression,
    Imported,
    Member,
    Name,
    Result,
    Special,
    Typed,
    last_name,
)
from ...extraction.facts import FILE_SCOPE, NONE
from ...linking.files import File, Point
from ...linking.interfaces import Part
from ...linking.layout import folder_of
from ...linking.memo import memoized
from ...linking.values import VARIABLE_KINDS
from .modules import ModuleFinder, PythonModules
from .statements import IMPORTED
from .usage import UsageInference

_MOST_BINDINGS = 4
_MOST_VARIABLES = 3


class Origins(Part):
    """The part that follows a value back through its file's calls and variables, to an import."""

    finder: ModuleFinder
    modules: PythonModules
    usage: UsageInference

    @memoized
    def uses_third_party(self, file: File) -> bool:
        return any(self._is_outside(module, file) for module in self.modules.listed_under(file, IMPORTED))

    def is_third_party(self, written: Expression, point: Point) -> bool:
        return self.uses_third_party(point.file) and self._leads_outside(written, point, _MOST_VARIABLES)

    def _leads_outside(self, written: Expression | None, point: Point, variables: int) -> bool:
        file = point.file
        while True:
            match written:
                case Result(site):
                    call = file.facts.sites[site]
                    if any(map(_names_a_class, call.arguments)):  # As in `session.get(User, 1)`.
                        return False
                    written = call.target
                case Defined(index) if file.entities[index].kind in VARIABLE_KINDS:
                    written = file.facts.definitions[index].value
                case Element(inner) | Typed(inner) | Special(operands=(*_, inner)):
                    written = inner
                case Member(owner, name) if cls := self.usage.class_of_receiver(owner, point):
                    return self._is_bound_outside(file, cls.definition.scope, name, variables)
                case Member(owner):
                    written = owner
                case Name(name):
                    scope = self.usage.binding_scope(name, point)
                    return self._is_bound_outside(file, FILE_SCOPE if scope == NONE else scope, name, variables)
                case _:
                    return type(written) is Imported and self._is_outside(written.module, file)

    def _is_bound_outside(self, file: File, scope: int, name: str, variables: int) -> bool:
        bindings = self.project.bindings(file, scope, name)[:_MOST_BINDINGS] if variables >= 0 else ()
        return any(self._leads_outside(bound.value, Point(file, bound.written_in), variables - 1) for bound in bindings)

    def _is_outside(self, module: str, file: File) -> bool:
        package = module.partition(".")[0]
        return is_third_party_name(f"{package}.") and self.finder.find(package, folder_of(file.path)) is None


def _names_a_class(written: Expression) -> bool:
    name = last_name(written)
    return name[:1].isupper() and not name.isupper()


def is_third_party_name(dotted: str) -> bool:
    """Tell whether a dotted name from outside the project is outside the standard library too."""
    package, dot, _ = dotted.partition(".")
    return bool(package and dot) and package not in sys.stdlib_module_names and package != "typing_extensions"
