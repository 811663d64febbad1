"""The top layer of a resolver, which a language subclasses: from a file's sites and definitions to its edges.

The layers below are names.py, classes.py, calls.py and evaluation.py. Any public method of any layer may be overridden.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, Edge, EdgeKind, Pass, SymbolKind
from ..extraction.expressions import Member, Name, Result, Super
from ..extraction.facts import CALLS, CONSTRUCTS, DECLARATION, REFERENCES, Site
from .calls import is_function, site_place
from .evaluation import VARIABLE_KINDS, Evaluator
from .files import Entity, File, Place
from .memo import TooDeep
from .values import AS_CALLEE, AS_VALUE, Bound, Instance, Module, Value, Values, entity_of

T = TypeVar("T")
Target = tuple[EdgeKind, str, bool]
"""An edge's kind, the id that it leads to, and whether it is certain."""

_CALLING = frozenset({CALLS, CONSTRUCTS})
_BETWEEN_LOOKS_AT_CLOCK = 256
_FAST = Pass.FAST
_SUPER_CALL = Name("super")


class Resolver(Evaluator):
    def edges(self, file: File) -> list[Edge]:
        """Raises `TimeoutError` for a file that takes too long: some shapes of generated code cost quadratic time."""
        edges = []
        owners = file.owner_ids
        deadline = link_deadline()
        for index, site in enumerate(in_time(file.facts.sites, deadline)):
            line = site.line
            if not line:  # It was reserved, and never filled.
                continue
            try:
                targets = [*(self.call_targets(file, index) if site.kind in _CALLING else self.use_targets(file, site))]
                if targets:
                    pinned = site.kind is CALLS and self.is_pinned(file, site)
                    for kind, to, certain in targets:
                        edges.append(Edge(owners[site.scope], to, kind, line, site.column, certain, _FAST, pinned))
            except TooDeep:
                if site.kind is CALLS and type(site.target) is Member:
                    unknown = ids.open_call(site.target.name)
                    edges.append(Edge(owners[site.scope], unknown, CALLS, line, site.column, False))
        for entity in in_time(file.entities, deadline):
            try:
                for kind, to, certain in [*self.definition_targets(entity)]:
                    edges.append(Edge(entity.id, to, kind, entity.definition.line, 0, certain))
            except TooDeep:
                continue
        return edges

    def call_targets(self, file: File, index: int) -> Iterator[Target]:
        site = file.facts.sites[index]
        denoted = self.denoted_at(file, index)
        if not denoted:
            yield from self.unresolved(file, site)
        for value in denoted:
            if (variable := entity_of(value)) and variable.kind in VARIABLE_KINDS and not variable.is_library:
                yield REFERENCES, variable.id, True
        if callees := self.callees(file, index):
            yield from self.calls_to(callees)
        for callee in callees:
            for cls in self.constructed(callee):
                if not cls.is_library:
                    yield CONSTRUCTS, cls.id, True
                    yield from self.calls_to(self.constructors(cls, file, site))

    def is_pinned(self, file: File, site: Site) -> bool:
        """Whether a call goes to a base class's method itself, and never to an override of it."""
        if site.kind is not CALLS or type(site.target) is not Member:
            return False
        owner = site.target.owner
        if type(owner) is Result:
            return file.facts.sites[owner.site].target == _SUPER_CALL
        if type(owner) is Super:
            return True
        # `Base.run(self)` or `Base::run()`, inside another `run`.
        caller = file.owner(site.scope)
        if caller is None or caller.name != site.target.name:
            return False
        named = self.denote(owner, site_place(file, site), AS_VALUE)
        return any(isinstance(one, Entity) and one.is_type for one in named)

    def unresolved(self, file: File, site: Site) -> Iterator[Target]:
        """A call whose name denotes nothing known. With an unknown receiver, it could reach any method of that name."""
        if isinstance(site.target, Member):
            yield CALLS, ids.open_call(site.target.name), False

    def constructed(self, callee: Value) -> Iterable[Entity]:
        if type(callee) is not Entity:
            return ()
        if callee.kind is SymbolKind.TYPE_ALIAS:
            return [one.of for one in self.declared_type(callee) if isinstance(one, Instance)]
        return [callee] if callee.is_type else []

    def calls_to(self, callees: Values) -> Iterator[Target]:
        """Overloads that tie are guesses. Functions reached through different receivers are all possible."""
        reached: dict[Entity, object] = {}
        for callee in callees:
            function = entity_of(callee)
            if function and function.kind in CALLABLE_KINDS:
                for body in self.implementations(function):
                    reached[body] = callee.receiver if type(callee) is Bound else None, function.name
        ties = Counter(reached.values()) if self.overloading and len(reached) > 1 else {}
        for function, family in reached.items():
            if not function.is_library:
                yield CALLS, function.id, not ties or ties[family] == 1

    def use_targets(self, file: File, site: Site) -> Iterator[Target]:
        """For imports and references."""
        for value in self.denote(site.target, Place(file, site.scope, site.start), AS_VALUE):
            if type(value) is Module:
                if site.kind is EdgeKind.IMPORTS and self.project.has_file(value.path):
                    yield site.kind, value.path, True
            elif (entity := entity_of(value)) and not entity.is_library:
                for target in self.implementations(entity):
                    yield site.kind, target.id, True

    def definition_targets(self, entity: Entity) -> Iterator[Target]:
        if entity.is_type:
            bases = (base.of for base in self.bases(entity) if isinstance(base, Instance))
            yield from ((EdgeKind.INHERITS, base.id, True) for base in in_repository(bases) if base is not entity)
        elif entity.kind in CALLABLE_KINDS and DECLARATION not in entity.definition.traits:
            for declared in self.declarations(entity):
                yield EdgeKind.DEFINES, declared.id, True
            if entity.kind is SymbolKind.METHOD:
                for above in in_repository(self.overridden(entity)):
                    yield EdgeKind.OVERRIDES, above.id, True

    def declarations(self, function: Entity) -> Iterable[Entity]:
        namesakes = self.in_scope(function.file, function.definition.outer_scope, function.name, AS_CALLEE) or ()
        return [one for one in in_repository(namesakes) if one.has(DECLARATION) and is_function(one)]

    def overridden(self, method: Entity) -> Iterator[Value]:
        """The nearest methods that it replaces, along each line of its ancestry."""
        cls = method.parent
        passed: set[Entity] = set()
        for ancestor in self.ancestors(cls) if cls and not is_function(cls) else ():
            if isinstance(ancestor, Instance) and ancestor.of not in passed:
                if not (namesakes := self.own_members(ancestor.of, method.name, AS_CALLEE)):
                    continue
                found = self.through(namesakes, ancestor, ancestor)
                replaced = [one for one in found if isinstance(one, Bound) and self.replaces(method, one)]
                if replaced:
                    passed.update(above.of for above in self.ancestors(ancestor.of) if isinstance(above, Instance))
                for one in replaced:
                    yield from self.implementations(one.member)

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        return inherited.member.kind is SymbolKind.METHOD


def link_deadline() -> float:
    return time.process_time() + limits.LINK_SECONDS


def in_time(items: Sequence[T], deadline: float) -> Iterator[T]:
    """Raises `TimeoutError` once the deadline has passed. It looks at the clock only now and then."""

    def stretch(start: int) -> Sequence[T]:
        if start and time.process_time() > deadline:
            raise TimeoutError
        return items[start : start + _BETWEEN_LOOKS_AT_CLOCK]

    return chain.from_iterable(map(stretch, range(0, len(items), _BETWEEN_LOOKS_AT_CLOCK)))


def in_repository(values: Iterable[Value]) -> list[Entity]:
    return [entity for value in values if (entity := entity_of(value)) and not entity.is_library]
