"""Swift's argument labels and extensions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Builtin, Name
from ...extraction.facts import Parameter, Site
from ...linking.files import Entity, File
from ...linking.interfaces import AS_CALLEE, EdgeTarget, NameRole
from ...linking.memo import memoized
from ...linking.values import Instance, Method, Values, in_repository, unbind
from ..scoped.extract import EXTENSION, TRAILING
from ..scoped.resolve import (
    SCOPED_PARTS,
    ScopedCalls,
    ScopedMembers,
    ScopedModules,
    ScopedOverloads,
    ScopedOverrides,
    ScopedTargets,
    ScopedTypes,
)

_NO_LABEL = "_"
_NO_CLOSURE = (Name("Int"), Name("String"), Name("Bool"), Builtin("Array"), Builtin("Dictionary"))


class SwiftModules(ScopedModules):
    @memoized
    def pieces(self, cls: Entity) -> tuple[Entity, ...]:
        """Keep apart two types that have the same name in different modules or files."""
        found = super().pieces(cls)
        if len(found) < 2 or found[1].has(EXTENSION):  # Extensions come last.
            return found
        types = [piece for piece in found if not piece.has(EXTENSION)]
        own = [cls] if cls in types else [piece for piece in types if piece.file is cls.file][:1]
        return (*own, *(piece for piece in found if piece.has(EXTENSION) and piece.file is cls.file))


class SwiftTypes(ScopedTypes):
    def builtin(self, name: str, arguments: tuple[Values, ...] = ()) -> Values:
        extended = [entity for entity in self.modules.joined_in("", name) if entity.is_type]
        return (Instance(self.modules.main_piece(extended[0])),) if extended else super().builtin(name)


class SwiftMembers(ScopedMembers):
    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        """Let a protocol's requirement stand for the default that an extension gives it."""
        found = super().own(cls, name, role) or ()
        main_piece = self.modules.main_piece
        owners = {entity: entity.parent and main_piece(entity.parent) for entity in in_repository(found)}
        members = [entity for entity, owner in owners.items() if owner is main_piece(cls) or entity.is_type]
        required = [entity for entity in members if entity.parent and entity.parent.kind is SymbolKind.INTERFACE]

        def is_default(member: Entity) -> bool:
            return member not in required and any(self.overrides.same_parameters(member, other) for other in required)

        return tuple(member for member in members if not is_default(member)) or None


class SwiftOverrides(ScopedOverrides):
    def same_parameters(self, method: Method, inherited: Method) -> bool:
        labels = [[parameter.name for parameter in unbind(side).definition.parameters] for side in (method, inherited)]
        return labels[0] == labels[1] and super().same_parameters(method, inherited)


class SwiftOverloads(ScopedOverloads):
    def receiving(self, parameters: Sequence[Parameter], labels: Sequence[str]) -> list[Parameter] | None:
        """Match labels in the order of the parameters. Only a parameter with a default can be left out."""
        left, taken = list(parameters), []
        for position, label in enumerate(labels):
            if not label and taken and taken[-1].variadic:
                taken.append(taken[-1])
                continue
            while left and _can_be_left_out(left[0]):
                if len(left) <= len(labels) - position if label == TRAILING else left[0].name == (label or _NO_LABEL):
                    break
                del left[0]
            if not left or (left[0].type in _NO_CLOSURE if label == TRAILING else left[0].name != (label or _NO_LABEL)):
                return None
            taken.append(left.pop(0))
        return taken if all(map(_can_be_left_out, left)) else None


class SwiftCalls(ScopedCalls):
    constructs_by_calling = True
    inherits_constructors = True


class SwiftTargets(ScopedTargets):
    def is_sure(self, function: Entity, file: File, site: Site) -> bool:
        """Doubt an unlabelled call of an initialiser added to a library's type, which has initialisers of its own."""
        is_added = function.parent is not None and self.modules.main_piece(function.parent).has(EXTENSION)
        return not (is_added and function.kind is SymbolKind.CONSTRUCTOR and not any(site.keywords))

    def definition_targets(self, entity: Entity) -> Iterator[EdgeTarget]:
        yield from super().definition_targets(entity)
        if entity.is_type and not entity.has(EXTENSION):
            yield from ((EdgeKind.DEFINES, piece.id, True) for piece in self.modules.pieces(entity)[1:])
        elif entity.kind is SymbolKind.METHOD and entity.parent and entity.parent.has(EXTENSION):
            protocol = self.modules.main_piece(entity.parent)
            is_protocol = protocol.kind is SymbolKind.INTERFACE
            required = self.names.declared_in(protocol, entity.name, AS_CALLEE) if is_protocol else ()
            for above in in_repository(required or ()):
                if self.overrides.same_parameters(entity, above):
                    yield EdgeKind.OVERRIDES, above.id, True


def _can_be_left_out(parameter: Parameter) -> bool:
    return parameter.optional or parameter.variadic


PARTS = replace(
    SCOPED_PARTS,
    modules=SwiftModules,
    types=SwiftTypes,
    members=SwiftMembers,
    overrides=SwiftOverrides,
    overloads=SwiftOverloads,
    calls=SwiftCalls,
    targets=SwiftTargets,
)
