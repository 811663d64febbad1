"""The edges that start at Python's sites and definitions."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    Defined,
    Expression,
    Member,
    Name,
    Result,
)
from ...extraction.facts import (
    CALLING,
    CALLS,
    CONSTRUCTS,
    NONE,
    REFERENCES,
    Site,
)
from ...linking.files import Entity, File
from ...linking.interfaces import AS_CALLEE, EdgeTarget, SiteTargets
from ...linking.resolver import BaseTargets
from ...linking.values import (
    EXTERNAL,
    VARIABLE_KINDS,
    Bound,
    Values,
    entity_of,
    in_repository,
)
from .extract import GENERIC
from .indirect import IndirectCalls
from .protocols import Protocols
from .reading import SPREAD
from .usage import UsageInference

_MOST_SIBLINGS = 4


class PythonTargets(BaseTargets):
    """Calls through decorators, tables and properties, and the protocols that a class satisfies."""

    indirect: IndirectCalls
    protocols: Protocols
    usage: UsageInference

    def for_file(self, file: File) -> SiteTargets:
        """Share answers between sites: most repeat a dotted name that means the same in a whole function or class."""
        answers: dict[tuple[int, Expression, int, tuple[str, ...]], list[EdgeTarget]] = {}

        def targets_of(index: int, site: Site) -> list[EdgeTarget]:
            is_call, around = site.kind in CALLING, _shared_scope(file, site)
            # Of the arguments, only their number and keywords tell callees apart, or an assignment from a read.
            key = around, site.target, len(site.arguments) if is_call else NONE - len(site.arguments), site.keywords
            if around == NONE or (found := answers.get(key)) is None:
                found = [*(self.call_targets(file, index) if is_call else self.use_targets(file, site))]
                if around != NONE:
                    answers[key] = found
            return found

        return targets_of

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        site, denoted = file.facts.sites[index], self.calls.denoted_at(file, index)
        if not denoted:
            yield from self.unresolved(file, site)
            return
        for value in denoted:
            if (entity := entity_of(value)) is None or entity.is_library:
                continue
            if entity.kind in VARIABLE_KINDS:
                yield REFERENCES, entity.id, True
            elif GENERIC in entity.definition.traits:
                yield from ((CALLS, body.id, False) for body in self.indirect.registered(entity))
        if denoted == EXTERNAL or not (callees := self.calls.callees(file, index)) or callees == EXTERNAL:
            return
        certain = len(callees) == 1 or not self._is_one_of_several(callees, file, site)
        targets = [*self.calls_to(callees)]
        for callee in callees:
            if type(callee) is Entity:
                for cls in in_repository(self.constructed(callee)):
                    targets += [(CONSTRUCTS, cls.id, True), *self.calls_to(self.calls.constructors(cls, file, site))]
        if site.arguments and type(site.arguments[0]) is Defined:  # A decorator.
            targets += self.calls_to(self.indirect.wrappers(file, index))
        yield from targets if certain else ((kind, target, False) for kind, target, _ in targets)

    def _is_one_of_several(self, callees: Values, file: File, site: Site) -> bool:
        """Tell whether a site may reach functions of different names, as in a table, or of unrelated classes.

        Two classes are taken as they stand where the code may declare them, and a few for the `self` of a base.
        """
        reached = set(in_repository(callees))
        if len({entity.name for entity in reached}) > 1:
            return True
        owners = len(set(map(self._first_owner, reached))) if len(reached) > 1 else 1
        if type(site.target) is not Member:
            return owners > 2
        if site.target.owner == Name("self"):
            return owners > _MOST_SIBLINGS
        caller = file.owner(site.scope)
        is_typed = caller and (caller.definition.type or any(given.type for given in caller.definition.parameters))
        return owners > (2 if is_typed else 1)

    def _first_owner(self, function: Entity) -> Entity | None:
        """Return the topmost class that declares a method, or the definition around any other function."""
        owner = function.parent
        lineage = self.usage.lineage(owner) if owner and owner.is_type else ()
        return next((cls for cls in reversed(lineage) if self.members.own(cls, function.name, AS_CALLEE)), owner)

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        """Yield the targets of an import or a reference. Using a property calls its getter or its setter."""
        if type(site.target) is not Member:
            yield from super().use_targets(file, site)
            return
        for value in self.referenced(file, site):
            if (entity := entity_of(value)) is None or entity.is_library:
                continue
            definition = entity.definition
            is_on_object = type(value) is Bound and type(value.receiver) is not Entity
            if is_on_object and (definition.traits or type(definition.value) is Result):
                accessors = self.indirect.accessors(entity, bool(site.arguments))
                yield from ((CALLS, accessor.id, True) for accessor in accessors)
                if entity in accessors:
                    continue
            for target in self.overrides.implementations(entity):
                yield REFERENCES, target.id, True

    def definition_targets(self, entity: Entity) -> Iterator[EdgeTarget]:
        yield from super().definition_targets(entity)
        if entity.is_type:
            yield from ((EdgeKind.INHERITS, protocol.id, True) for protocol in self.protocols.implemented_by(entity))
        elif entity.kind is SymbolKind.METHOD:
            yield from ((EdgeKind.OVERRIDES, required.id, True) for required in self.protocols.required_as(entity))


def _shared_scope(file: File, site: Site) -> int:
    """Return the widest scope, up to the one around its function, in which a site means the same. It may be `NONE`."""
    root = target = site.target
    while type(root) is Member:
        root = root.owner
    scope = file.scopes[site.scope]
    if type(root) is not Name or scope.local_root != site.scope or scope.owner == NONE:
        return NONE
    function = file.facts.definitions[scope.owner]
    if function.scope != site.scope or site.start < function.body_start or SPREAD in site.arguments:
        return NONE
    if bindings := scope.names.get(root.name):
        only = bindings[0]
        if len(bindings) > 1 or only.temporary or site.start < only.start:
            return NONE
        if only.value != RECEIVER:
            return site.scope
    # A method that passes a call on to its namesake is not taken to call itself.
    return site.scope if type(target) is Member and target.name == function.name else scope.parent
