"""What a Kotlin callee takes, whether it is a function, a constructor or a value of a function type."""

from __future__ import annotations

from msgspec import Struct

from ....core.code import SymbolKind
from ...extraction.facts import Parameter
from ...linking.files import Entity, Point
from ...linking.interfaces import Part
from ...linking.memo import memoized
from ...linking.values import Foreign, Value, Values, entity_of
from . import forms
from .packages import is_java
from .types import KotlinTypes


class Header(Struct, frozen=True):
    parameters: tuple[Parameter, ...]
    types: tuple[Values, ...]
    type_parameters: tuple[str, ...] = ()
    extended: Values = ()


_ANY_ARGUMENTS = Header((Parameter("", variadic=True),), ((),))


class Headers(Part):
    types: KotlinTypes

    def of(self, callee: Value) -> Header:
        if entity := entity_of(callee):
            return self._declared(entity) or _ANY_ARGUMENTS
        if type(callee) is Foreign:
            return Header((Parameter(""),) * (len(callee.arguments) - 1), callee.arguments[:-1])
        return _ANY_ARGUMENTS

    @memoized
    def _declared(self, entity: Entity) -> Header:
        written = self.project.definition(entity)
        if entity.kind is SymbolKind.INTERFACE:
            return Header((Parameter(""),), (self.types.own_instance(entity),), written.type_parameters)
        if entity.is_type and (entity.is_library or is_java(entity)) and not written.parameters:
            return Header(_ANY_ARGUMENTS.parameters, _ANY_ARGUMENTS.types, written.type_parameters)
        # The parameters of a class can name its nested classes.
        point = Point(entity.file, written.scope, written.start) if entity.is_type else entity.signature_point
        types = tuple(self.types.resolve(parameter.type, point) for parameter in written.parameters)
        names = self.types.type_parameters(made) if (made := made_by(entity)) else written.type_parameters
        extended = self.types.extended(entity) if entity.has(forms.EXTENSION) else ()
        return Header(written.parameters, types, names, extended)


def made_by(callee: Entity) -> Entity | None:
    """Return the class that a callee constructs, if it is a class or a constructor."""
    return callee if callee.is_type else callee.parent if callee.kind is SymbolKind.CONSTRUCTOR else None
