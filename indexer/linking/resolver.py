"""The resolver, which connects a language's parts and turns a file's sites and definitions into edges."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...core import ids, limits
from ...core.code import CALLABLE_KINDS, Edge, EdgeKind, Pass, SymbolKind
from ..extraction.expressions import Member, Name, Result, Super, Typed
from ..extraction.facts import CALLING, CALLS, CONSTRUCTS, DECLARATION, REFERENCES, Site
from ..languages.spec import Language
from . import interfaces
from .accounting import Accounting, Limited
from .calls import BaseCalls, BaseGenerics, BaseOverloads
from .caps import Cuts, caps_since
from .files import Entity, File, Point, site_point
from .interfaces import AS_TYPE, AS_VALUE, EdgeTarget, Part, SiteTargets
from .memo import TooDeep
from .names import BaseEvaluator, BaseModules, BaseNames
from .project import Project
from .types import BaseMembers, BaseOverrides, BaseTypes
from .values import VARIABLE_KINDS, Bound, Instance, Module, Value, Values, entity_of, in_repository

T = TypeVar("T")

_SUPER_CALL = Name("super")
_ITEMS_PER_CLOCK_CHECK = 256
_FAST = Pass.FAST


class BaseTargets(Part):
    """Calls, constructions, references, imports, inheritance and overrides."""

    def for_file(self, file: File) -> SiteTargets:
        """Return the function that answers for the file's sites. A language may share answers between them there."""

        def targets_of(index: int, site: Site) -> list[EdgeTarget]:
            return [*(self.call_targets(file, index) if site.kind in CALLING else self.use_targets(file, site))]

        return targets_of

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        site = file.facts.sites[index]
        denoted = self.calls.denoted_at(file, index)
        if not denoted:
            yield from self.unresolved(file, site)
        for value in denoted:
            if (variable := entity_of(value)) and variable.kind in VARIABLE_KINDS and not variable.is_library:
                yield REFERENCES, variable.id, True
        if callees := self.calls.callees(file, index):
            yield from self.calls_to(callees)
        for callee in callees:
            for cls in self.constructed(callee):
                if not cls.is_library:
                    yield CONSTRUCTS, cls.id, True
                    yield from self.calls_to(self.calls.constructors(cls, file, site))

    def is_pinned(self, file: File, site: Site) -> bool:
        """Tell whether a call goes to a base class's method itself, and never to an override of it."""
        if type(site.target) is not Member:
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
        named = self.evaluator.denote(owner, site_point(file, site), AS_VALUE)
        return any(isinstance(value, Entity) and value.is_type for value in named)

    def unresolved(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        """Yield a guess for a call on an unknown receiver, which could reach any method of that name."""
        if isinstance(site.target, Member):
            yield CALLS, ids.open_call(site.target.name), False

    def constructed(self, callee: Value) -> Iterable[Entity]:
        if type(callee) is not Entity:
            return ()
        if callee.kind is SymbolKind.TYPE_ALIAS:
            return [value.of for value in self.types.declared_type(callee) if isinstance(value, Instance)]
        return [callee] if callee.is_type else []

    def calls_to(self, callees: Values) -> Iterator[EdgeTarget]:
        """Yield the call targets. Overloads that tie are guesses, but methods of different receivers are certain."""
        reached: dict[Entity, object] = {}
        for callee in callees:
            function = entity_of(callee)
            if function and function.kind in CALLABLE_KINDS:
                for body in self.overrides.implementations(function):
                    reached[body] = callee.receiver if type(callee) is Bound else None, function.name
        ties = Counter(reached.values()) if self.language.overloading and len(reached) > 1 else {}
        for function, family in reached.items():
            if not function.is_library:
                yield CALLS, function.id, not ties or ties[family] == 1

    def referenced(self, file: File, site: Site) -> Values:
        """Return what a reference or an import names. The name of a type is wrapped in `Typed`."""
        written, role = (site.target.type, AS_TYPE) if type(site.target) is Typed else (site.target, AS_VALUE)
        return self.evaluator.denote(written, Point(file, site.scope, site.start), role)

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        """Yield the targets of an import or a reference."""
        for value in self.referenced(file, site):
            if type(value) is Module:
                if site.kind is EdgeKind.IMPORTS and self.project.has_file(value.path):
                    yield site.kind, value.path, True
            elif (entity := entity_of(value)) and not entity.is_library:
                for target in self.overrides.implementations(entity):
                    yield site.kind, target.id, True

    def definition_targets(self, entity: Entity) -> Iterable[EdgeTarget]:
        if entity.is_type:
            yield from self.base_targets(entity)
        elif entity.kind in CALLABLE_KINDS and DECLARATION not in entity.definition.traits:
            for declared in self.overrides.declarations(entity):
                yield EdgeKind.DEFINES, declared.id, True
            if entity.kind is SymbolKind.METHOD:
                for above in in_repository(self.overrides.overridden(entity)):
                    yield EdgeKind.OVERRIDES, above.id, True

    def base_targets(self, cls: Entity) -> Iterable[EdgeTarget]:
        """Return the targets of a class's inheritance edges."""
        bases = (base.of for base in self.types.bases(cls) if isinstance(base, Instance))
        return [(EdgeKind.INHERITS, base.id, True) for base in in_repository(bases) if base is not cls]


@dataclass(frozen=True)
class Parts:
    """The classes that make up one language's resolver. A language names only those that it replaces."""

    names: type[interfaces.Names] = BaseNames
    modules: type[interfaces.Modules] = BaseModules
    types: type[interfaces.Types] = BaseTypes
    members: type[interfaces.Members] = BaseMembers
    overloads: type[interfaces.Overloads] = BaseOverloads
    overrides: type[interfaces.Overrides] = BaseOverrides
    calls: type[interfaces.Calls] = BaseCalls
    generics: type[interfaces.Generics] = BaseGenerics
    evaluator: type[interfaces.Evaluator] = BaseEvaluator
    targets: type[interfaces.Targets] = BaseTargets
    accounting: type[Accounting] = Accounting
    extra: Mapping[str, type[interfaces.Part]] = field(default_factory=dict)
    """Parts that only this language has, by the attribute under which the others reach them."""


class Resolver:
    """The parts of one language, connected to each other and to one project."""

    def __init__(self, project: Project, language: Language) -> None:
        parts: Parts = language.module("resolve").PARTS
        classes = {name: cls for name, cls in vars(parts).items() if name != "extra"} | dict(parts.extra)
        self.parts: dict[str, Any] = {name: cls(project, language) for name, cls in classes.items()}
        self.accounting: Accounting = self.parts["accounting"]
        for part in self.parts.values():
            for name, other in self.parts.items():
                setattr(part, name, other)

    def edges(self, file: File, limited: Limited) -> list[Edge]:
        """Return the file's edges, and add the sites and definitions that met a cap or the limit on depth to `limited`.

        Raise `TimeoutError` past the limit on time: some shapes of generated code cost quadratic time.
        """
        targets: interfaces.Targets = self.parts["targets"]
        deadline = time.process_time() + limits.LINK_SECONDS
        edges: list[Edge] = []
        owners, targets_of = file.owner_ids, targets.for_file(file)
        for index, site in enumerate(_in_time(file.facts.sites, deadline)):
            if not site.line:  # It was reserved, and never filled.
                continue
            cuts = Cuts.count
            try:
                found = targets_of(index, site)
                is_member_call = site.kind is CALLS and type(site.target) is Member
                pinned = is_member_call and bool(found) and targets.is_pinned(file, site)
            except TooDeep:
                limited.sites.add(index)
                found, pinned = targets.unresolved(file, site) if site.kind is CALLS else (), False
            if Cuts.count != cuts:
                limited.sites.add(index)
                limited.caps.update((site.line, cap) for cap in caps_since(cuts))
            for kind, to, certain in found:
                edges.append(Edge(owners[site.scope], to, kind, site.line, site.column, certain, _FAST, pinned))
        for entity in _in_time(file.entities, deadline):
            cuts = Cuts.count
            try:
                for kind, to, certain in [*targets.definition_targets(entity)]:
                    edges.append(Edge(entity.id, to, kind, entity.definition.line, 0, certain))
            except TooDeep:
                limited.definitions.append(entity)
            if Cuts.count != cuts:
                limited.definitions.append(entity)
                limited.caps.update((entity.definition.line, cap) for cap in caps_since(cuts))
        return edges


def _in_time(items: Sequence[T], deadline: float) -> Iterator[T]:
    """Yield the items, and raise `TimeoutError` past the deadline. The clock is read only now and then."""
    for start in range(0, len(items), _ITEMS_PER_CLOCK_CHECK):
        if start and time.process_time() > deadline:
            raise TimeoutError
        yield from items[start : start + _ITEMS_PER_CLOCK_CHECK]
