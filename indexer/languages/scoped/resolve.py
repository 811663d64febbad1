"""The calls and edges of scoped languages, and the parts that each of them starts from."""

# pyright: reportIncompatibleVariableOverride=false
from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core import ids
from ....core.code import CALLABLE_KINDS, EdgeKind, SymbolKind
from ...extraction.expressions import Imported, Member, Name, Typed
from ...extraction.facts import Site
from ...linking.files import Entity, File, Place, site_place
from ...linking.memo import remembered
from ...linking.parts.calls import BaseCalls
from ...linking.parts.interfaces import Target
from ...linking.parts.resolver import Parts
from ...linking.parts.targets import BaseTargets
from ...linking.values import (
    OUTSIDE,
    VARIABLE_KINDS,
    Above,
    Foreign,
    Instance,
    Module,
    Outside,
    Role,
    Value,
    Values,
    entity_of,
    in_repository,
    is_function,
    union,
)
from .members import ScopedMembers, ScopedOverloads, ScopedOverrides, ScopedTypes, takes_anything
from .names import ScopedEvaluator, ScopedModules, ScopedNames, first, scopes_around
from .words import CONSTRUCTOR, EXTENSION, PRIMARY, PROPERTY, THIS


class ScopedCalls(BaseCalls):
    """Calls of functions, constructors and extension functions."""

    inherits_constructors = False
    constructs_by_calling = False
    """Whether a call of a library's `Name()` makes a `Name`."""

    @remembered
    def callees(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        target, place = site.target, site_place(file, site)
        if site.kind is EdgeKind.CONSTRUCTS:
            return union(self._classes(one) for one in self.denoted_at(file, index))
        if isinstance(target, Member) and target.name == CONSTRUCTOR:
            return (
                union(self._delegated(one, file, site) for one in self.evaluator.evaluate(target.owner, place))
                or OUTSIDE
            )
        found = self.overloads.choose(union(map(self.called, self.denoted_at(file, index))), file, site)
        if isinstance(target, Member) and not in_repository(found) and (extended := self.extended(target, file, site)):
            return self.choose_extension(extended, file, site)
        return found

    def called(self, denoted: Value) -> Values:
        """What a call of something named reaches."""
        return (
            self._classes(denoted)
            if isinstance(denoted, Entity) and denoted.kind is SymbolKind.TYPE_ALIAS
            else (denoted,)
        )

    def extensions(self, name: str, place: Place) -> Iterable[Entity]:
        """The extension functions of that name that code at `place` can see."""
        return ()

    def extended(self, target: Member, file: File, site: Site) -> Values:
        """The extension functions for the nearest type that the receiver is known to have."""
        place = site_place(file, site)
        functions = list(self.extensions(target.name, place))
        receivers = self.evaluator.evaluate(target.owner, place) if functions else ()
        if len(receivers) != 1:
            return ()
        wanted = {one: self.types.resolve(one.definition.bases[0], one.signature_place) for one in functions}
        lineage = self.types.lineage(receivers[0]) if isinstance(receivers[0], Instance) else receivers
        by_type = (tuple(one for one in functions if seen in wanted[one]) for seen in lineage)
        return first(by_type) or tuple(one for one in functions if takes_anything(wanted[one]))

    def choose_extension(self, functions: Values, file: File, site: Site) -> Values:
        return self.overloads.choose(functions, file, site)

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        """The class itself stands for the constructor in its header."""
        lineage = self.types.lineage(Instance(cls))[: None if self.inherits_constructors else 1]
        for holder in (one.of for one in lineage if isinstance(one, Instance)):
            named = self.members.own(holder, self.language.constructor_name or holder.name, Role.CALLEE) or ()
            written = tuple(one for one in in_repository(named) if one.kind is SymbolKind.CONSTRUCTOR)
            primary = (holder,) if holder.has(PRIMARY) and self.overloads.takes(holder, site) else ()
            if found := primary + self.overloads.choose(written, file, site):
                return found
        return ()

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if isinstance(callee, Outside):
            is_type = callee.name.rpartition(self.language.separator)[2][:1].isupper() and self.constructs_by_calling
            return (Foreign(callee.name),) if is_type or site.kind is EdgeKind.CONSTRUCTS else ()
        entity = entity_of(callee)
        if entity and entity.is_type:
            return (Instance(entity),)
        return super().call(callee, file, site) if entity and is_function(entity) and not entity.has(PROPERTY) else ()

    @remembered
    def result(self, file: File, index: int) -> Values:
        """Of overloads that tie, only what they agree on."""
        site = file.facts.sites[index]
        results = {self.call(callee, file, site) for callee in self.callees(file, index)}
        return results.pop() if len(results) == 1 else ()

    def _classes(self, named: Value) -> Values:
        values = (
            self.types.declared_type(named)
            if isinstance(named, Entity) and named.kind is SymbolKind.TYPE_ALIAS
            else (named,)
        )
        return tuple(one.of if isinstance(one, Instance) else one for one in values)

    def _delegated(self, receiver: Value, file: File, site: Site) -> Values:
        lineage = self.types.lineage(receiver.instance)[1:2] if isinstance(receiver, Above) else (receiver,)
        return union(self.constructors(one.of, file, site) for one in lineage if isinstance(one, Instance))


class ScopedTargets(BaseTargets):
    """An edge is certain only when exactly one definition is left."""

    modules: ScopedModules
    types: ScopedTypes
    calls: ScopedCalls

    def call_targets(self, file: File, index: int) -> Iterator[Target]:
        site = file.facts.sites[index]
        callees = self.calls.callees(file, index)
        reached = list(dict.fromkeys(in_repository(callees)))
        if not reached and site.kind is EdgeKind.CALLS:
            yield from self._guessed(file, site, callees)
        certain = len({entity_of(one) or one for one in callees}) == 1 and not self._has_lost_its_class(file, site)
        is_delegation = isinstance(site.target, Member) and site.target.name == CONSTRUCTOR
        for entity in reached:
            if entity.kind in CALLABLE_KINDS:
                yield EdgeKind.CALLS, entity.id, certain and self.is_sure(entity, file, site)
            elif entity.kind in VARIABLE_KINDS:
                yield EdgeKind.REFERENCES, entity.id, certain
            elif entity.is_type and not is_delegation:
                if not entity.has(EXTENSION):
                    yield EdgeKind.CONSTRUCTS, entity.id, certain
                constructors = self.calls.constructors(entity, file, site)
                for one in in_repository(filter(is_function, constructors)):
                    yield EdgeKind.CALLS, one.id, certain and len(constructors) == 1 and self.is_sure(one, file, site)

    def is_sure(self, function: Entity, file: File, site: Site) -> bool:
        """A bare name in a lambda with a receiver of its own may be a method of that receiver."""
        if not isinstance(site.target, Name) or function.is_local or function.kind is SymbolKind.CONSTRUCTOR:
            return True
        return not (self._has_unknown_receiver(site_place(file, site)) and self._has_namesake(function))

    def use_targets(self, file: File, site: Site) -> Iterator[Target]:
        target, place = site.target, site_place(file, site)
        if isinstance(target, Imported) and not target.name:
            paths = [one.path for one in self.modules.import_of(target, file) if isinstance(one, Module)]
            yield from ((site.kind, path, len(paths) == 1) for path in paths)
            return
        is_type = isinstance(target, Typed)
        found = (
            self.evaluator.denote(target.type, place, Role.TYPE)
            if is_type
            else self.evaluator.denote(target, place, Role.VALUE)
        )
        if site.kind is EdgeKind.IMPORTS:
            found = union((found, self.evaluator.denote(target, place, Role.CALLEE)))
        entities = [one for one in in_repository(found) if not (one.is_type and one.has(EXTENSION))]
        for entity in entities:
            kind = EdgeKind.CALLS if entity.has(PROPERTY) and site.kind is EdgeKind.REFERENCES else site.kind
            yield kind, entity.id, len(entities) == 1 or site.kind is EdgeKind.IMPORTS

    def definition_targets(self, entity: Entity) -> Iterator[Target]:
        if entity.is_type:
            bases = (base.of for base in self.types.written_bases(entity) if isinstance(base, Instance))
            yield from ((EdgeKind.INHERITS, base.id, True) for base in bases if not base.has(EXTENSION))
        elif entity.kind is SymbolKind.METHOD:
            yield from (
                (EdgeKind.OVERRIDES, above.id, True) for above in in_repository(self.overrides.overridden(entity))
            )

    def _guessed(self, file: File, site: Site, callees: Values) -> Iterator[Target]:
        """By name, unless the receiver is foreign and nothing extends foreign types with that name."""
        if not isinstance(site.target, Name | Member):
            return
        name = site.target.name
        is_unbound = (
            isinstance(site.target, Name) and callees == (Outside(name),) and not self._is_imported(name, file, site)
        )
        if not callees or is_unbound or any(self.calls.extensions(name, site_place(file, site))):
            namesakes = (one for group in (self.modules.by_owner(name) or {}).values() for one in group)
            if (not callees and isinstance(site.target, Member)) or any(map(self.answers_bare_name, namesakes)):
                yield EdgeKind.CALLS, ids.open_call(name), False

    def answers_bare_name(self, entity: Entity) -> bool:
        return entity.kind is SymbolKind.FUNCTION or (
            self.language.implicit_receiver and entity.kind is SymbolKind.METHOD
        )

    def _has_lost_its_class(self, file: File, site: Site) -> bool:
        """Inside a syntax error, the class whose member a bare name means may not have been read."""
        is_bare = self.language.implicit_receiver and isinstance(site.target, Name)
        return is_bare and any(start <= site.line <= end for start, end in file.facts.error_lines)

    def _is_imported(self, name: str, file: File, site: Site) -> bool:
        bindings = (self.project.bindings(file, index, name) for index in scopes_around(site_place(file, site)))
        return any(isinstance(one.value, Imported) for group in bindings for one in group)

    def _has_unknown_receiver(self, place: Place) -> bool:
        rebinding = (index for index in scopes_around(place) if self.project.bindings(place.file, index, THIS))
        return any(not self.names.bound_to(place.file, index, THIS) for index in rebinding)

    def _has_namesake(self, function: Entity) -> bool:
        """Any method may have one in a library, too."""
        return function.kind is SymbolKind.METHOD or len(self.modules.by_owner(function.name)) > 1


SCOPED_PARTS = Parts(
    names=ScopedNames,
    modules=ScopedModules,
    types=ScopedTypes,
    members=ScopedMembers,
    overloads=ScopedOverloads,
    overrides=ScopedOverrides,
    calls=ScopedCalls,
    evaluator=ScopedEvaluator,
    targets=ScopedTargets,
)
