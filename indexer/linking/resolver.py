"""The top layer of a resolver, which a language subclasses: from a file's sites and definitions to its edges.

The layers below are names.py, classes.py, calls.py and evaluation.py. Any public method of any layer may be overridden.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...core import ids, limits
from ...core.code import Edge, EdgeKind, SymbolKind
from ..extraction.expressions import SUPER, Member, Name, Result
from ..extraction.facts import DECLARATION, NO_SITE, Site
from .calls import is_function, site_place
from .evaluation import VARIABLE_KINDS, Evaluator
from .files import Entity, File
from .memo import TooDeep
from .values import Bound, Instance, Module, Role, Value, Values, entity_of

Target = tuple[EdgeKind, str, bool]
"""An edge's kind, the id that it leads to, and whether it is certain."""

_CALLING = (EdgeKind.CALLS, EdgeKind.CONSTRUCTS)
_BETWEEN_LOOKS_AT_CLOCK = 256


class Resolver(Evaluator):
    def edges(self, file: File) -> list[Edge]:
        """Raises `TimeoutError` for a file that takes too long: some shapes of generated code cost quadratic time."""
        edges = []
        deadline = time.process_time() + limits.LINK_SECONDS
        for index, site in enumerate(file.facts.sites):
            if index % _BETWEEN_LOOKS_AT_CLOCK == 0 and index and time.process_time() > deadline:
                raise TimeoutError
            if site.line == NO_SITE.line:
                continue
            origin = file.owner_ids[site.scope]
            try:
                targets = self.call_targets(file, index) if site.kind in _CALLING else self.use_targets(file, site)
                for kind, to, certain in [*targets]:
                    pinned = self.is_pinned(file, site)
                    edges.append(Edge(origin, to, kind, site.line, site.column, certain, pinned=pinned))
            except TooDeep:
                if site.kind is EdgeKind.CALLS and isinstance(site.target, Member):
                    edges.append(
                        Edge(origin, ids.open_call(site.target.name), site.kind, site.line, site.column, False)
                    )
        for index, entity in enumerate(file.entities):
            if index % _BETWEEN_LOOKS_AT_CLOCK == 0 and index and time.process_time() > deadline:
                raise TimeoutError
            with suppress(TooDeep):
                edges += [self._definition_edge(entity, target) for target in self.definition_targets(entity)]
        return edges

    def call_targets(self, file: File, index: int) -> Iterator[Target]:
        site = file.facts.sites[index]
        denoted = self.denoted_at(file, index)
        if not denoted:
            yield from self.unresolved(file, site)
        for variable in in_repository(denoted):
            if variable.kind in VARIABLE_KINDS:
                yield EdgeKind.REFERENCES, variable.id, True
        callees = self.callees(file, index)
        yield from self.calls_to(callees)
        for callee in callees:
            for cls in self.constructed(callee):
                if not cls.is_library:
                    yield EdgeKind.CONSTRUCTS, cls.id, True
                    yield from self.calls_to(self.constructors(cls, file, site))

    def is_pinned(self, file: File, site: Site) -> bool:
        """Whether a call goes to a base class's method itself, and never to an override of it."""
        if site.kind is not EdgeKind.CALLS or not isinstance(site.target, Member):
            return False
        owner = site.target.owner
        if isinstance(owner, Result):
            return file.facts.sites[owner.site].target == Name("super")
        if owner == SUPER:
            return True
        # `Base.run(self)` or `Base::run()`, inside another `run`.
        caller = file.owner(site.scope)
        if caller is None or caller.name != site.target.name:
            return False
        named = self.denote(owner, site_place(file, site), Role.VALUE)
        return any(isinstance(one, Entity) and one.is_type for one in named)

    def unresolved(self, file: File, site: Site) -> Iterator[Target]:
        """A call whose name denotes nothing known. With an unknown receiver, it could reach any method of that name."""
        if isinstance(site.target, Member):
            yield EdgeKind.CALLS, ids.open_call(site.target.name), False

    def constructed(self, callee: Value) -> Iterable[Entity]:
        if isinstance(callee, Entity) and callee.kind is SymbolKind.TYPE_ALIAS:
            return [one.of for one in self.declared_type(callee) if isinstance(one, Instance)]
        return [callee] if isinstance(callee, Entity) and callee.is_type else []

    def calls_to(self, callees: Values) -> Iterator[Target]:
        """Overloads that tie are guesses. Functions reached through different receivers are all possible."""
        reached: dict[Entity, object] = {}
        for callee in callees:
            function = entity_of(callee)
            if function and is_function(function):
                family = callee.receiver if isinstance(callee, Bound) else None, function.name
                reached |= dict.fromkeys(self.implementations(function), family)
        ties = Counter(reached.values()) if self.overloading and len(reached) > 1 else {}
        for function, family in reached.items():
            if not function.is_library:
                yield EdgeKind.CALLS, function.id, ties.get(family, 1) == 1

    def use_targets(self, file: File, site: Site) -> Iterator[Target]:
        """For imports and references."""
        for value in self.denote(site.target, site_place(file, site), Role.VALUE):
            if isinstance(value, Module):
                if site.kind is EdgeKind.IMPORTS and self.project.has_file(value.path):
                    yield site.kind, value.path, True
            elif (entity := entity_of(value)) and not entity.is_library:
                yield from ((site.kind, target.id, True) for target in self.implementations(entity))

    def definition_targets(self, entity: Entity) -> Iterator[Target]:
        if entity.is_type:
            bases = (base.of for base in self.bases(entity) if isinstance(base, Instance))
            yield from ((EdgeKind.INHERITS, base.id, True) for base in in_repository(bases) if base is not entity)
        elif is_function(entity) and not entity.has(DECLARATION):
            yield from ((EdgeKind.DEFINES, declared.id, True) for declared in self.declarations(entity))
            if entity.kind is SymbolKind.METHOD:
                yield from ((EdgeKind.OVERRIDES, above.id, True) for above in in_repository(self.overridden(entity)))

    def declarations(self, function: Entity) -> Iterable[Entity]:
        namesakes = self.in_scope(function.file, function.definition.outer_scope, function.name, Role.CALLEE) or ()
        return [one for one in in_repository(namesakes) if one.has(DECLARATION) and is_function(one)]

    def overridden(self, method: Entity) -> Iterator[Value]:
        """The nearest methods that it replaces, along each line of its ancestry."""
        cls = method.parent
        passed: set[Entity] = set()
        for ancestor in self.ancestors(cls) if cls and not is_function(cls) else ():
            if isinstance(ancestor, Instance) and ancestor.of not in passed:
                found = self.through(self.own_members(ancestor.of, method.name, Role.CALLEE) or (), ancestor, ancestor)
                replaced = [one for one in found if isinstance(one, Bound) and self.replaces(method, one)]
                if replaced:
                    passed.update(above.of for above in self.ancestors(ancestor.of) if isinstance(above, Instance))
                for one in replaced:
                    yield from self.implementations(one.member)

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        return inherited.member.kind is SymbolKind.METHOD

    def _definition_edge(self, entity: Entity, target: Target) -> Edge:
        kind, to, certain = target
        return Edge(entity.id, to, kind, entity.definition.line, 0, certain)


def in_repository(values: Iterable[Value]) -> list[Entity]:
    return [entity for value in values if (entity := entity_of(value)) and not entity.is_library]
