"""The classes that another build or another condition puts in the place of the one that linking chose."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from ....core.code import Doubt, Edge, SymbolKind, Unexplained
from ...extraction.expressions import Applied, Member, Special, last_name
from ...extraction.facts import DECLARATION
from ...linking.accounting import Accounting
from ...linking.files import Entity, File
from ...linking.memo import TooDeep
from ...linking.values import Instance, Value
from ...precise.records import PreciseCall
from .forms import WEAK
from .modules import rarity
from .platforms import build_of, is_source
from .types import without_pointers

_CHOOSING_TEMPLATES = ("conditional", "conditional_t")


class CAccounting(Accounting):
    """A type's name has one meaning for linking, so the methods of its other meanings may have unknown callers."""

    def unexplained(
        self, file: File, edges: Sequence[Edge], too_deep: Collection[int], precise: Iterable[PreciseCall]
    ) -> Unexplained:
        found = super().unexplained(file, edges, too_deep, precise)
        for entity in file.entities if self.language.overloading else ():
            with suppress(TooDeep):
                for cls in self._passed_over(entity):
                    found.setdefault(Doubt.PASSED, {}).setdefault(cls.id, []).append(entity.definition.line)
        return found

    def more_doubts(self, file: File) -> Iterable[tuple[int, Doubt, str]]:
        """Yield the weak functions, and each `get` that a structured binding may call on a type with a `tuple_size`."""
        yield from ((weak.definition.line, Doubt.REPLACEABLE, weak.name) for weak in file.entities if weak.has(WEAK))
        for entity in file.by_name.get("get", ()):
            if entity.definition.type_parameters and self.project.paths_defining("tuple_size"):
                yield entity.definition.line, Doubt.ENTRY_POINT, entity.name

    def _passed_over(self, entity: Entity) -> Iterator[Entity]:
        """Yield the classes that a definition offers under a name which may have been taken for another type."""
        if entity.kind is SymbolKind.TYPE_ALIAS:
            named = self.types.declared_type(entity) if self._has_likelier_namesake(entity) else ()
            for value in (*named, *self._choices(entity)):
                yield from (seen.of for seen in without_pointers(value) if isinstance(seen, Instance))
        elif entity.kind is SymbolKind.CLASS and self._has_likelier_namesake(entity):
            yield entity

    def _has_likelier_namesake(self, entity: Entity) -> bool:
        """Tell whether a type that a default build leaves out has the name of another, which that build may use."""
        file, written = entity.file, entity.definition
        if DECLARATION in written.traits or not (rarity(entity) or build_of(file.path).other_platforms):
            return False
        namesakes = file.by_name[entity.name] if is_source(file.path) else self.project.named(entity.name)
        return any(
            other is not entity and other.definition.qualified == written.qualified and not other.has(DECLARATION)
            for other in namesakes
        )

    def _choices(self, alias: Entity) -> Iterator[Value]:
        """Yield the types between which an alias chooses with `std::conditional`."""
        written = alias.definition.type
        if type(written) is Member and type(written.owner) is Special and written.owner.operands:
            written = written.owner.operands[0]
        if type(written) is Applied and last_name(written) in _CHOOSING_TEMPLATES:
            for choice in written.arguments[1:]:
                yield from self.types.resolve(choice, alias.signature_point)
