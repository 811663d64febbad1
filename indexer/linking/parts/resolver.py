"""Puts a language's parts together, and turns a file's sites and definitions into edges."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypeVar

from ....core import limits
from ....core.code import Edge, Pass
from ...extraction.expressions import Member
from ...extraction.facts import CALLS
from ...languages.spec import Language
from ..files import File
from ..memo import TooDeep
from ..project import Project
from . import interfaces
from .calls import BaseCalls
from .evaluator import BaseEvaluator
from .generics import BaseGenerics
from .members import BaseMembers
from .modules import BaseModules
from .names import BaseNames
from .overloads import BaseOverloads
from .overrides import BaseOverrides
from .targets import BaseTargets
from .types import BaseTypes

T = TypeVar("T")

_ITEMS_PER_CLOCK_CHECK = 256
_FAST = Pass.FAST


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
    extra: Mapping[str, type[interfaces.Part]] = field(default_factory=dict)
    """Parts that only this language has, by the attribute under which the others reach them."""


class Resolver:
    """The parts of one language, connected to each other and to one project."""

    def __init__(self, project: Project, language: Language, parts: Parts) -> None:
        classes = {name: cls for name, cls in vars(parts).items() if name != "extra"} | dict(parts.extra)
        self.parts: dict[str, Any] = {name: cls(project, language) for name, cls in classes.items()}
        for part in self.parts.values():
            for name, other in self.parts.items():
                setattr(part, name, other)

    def edges(self, file: File) -> list[Edge]:
        """Return the file's edges, or raise `TimeoutError`: some shapes of generated code cost quadratic time."""
        targets: interfaces.Targets = self.parts["targets"]
        deadline = time.process_time() + limits.LINK_SECONDS
        edges: list[Edge] = []
        owners, targets_of = file.owner_ids, targets.for_file(file)
        for index, site in enumerate(_in_time(file.facts.sites, deadline)):
            if not site.line:  # It was reserved, and never filled.
                continue
            try:
                if not (found := targets_of(index, site)):
                    continue
                pinned = site.kind is CALLS and type(site.target) is Member and targets.is_pinned(file, site)
            except TooDeep:
                found, pinned = targets.unresolved(file, site) if site.kind is CALLS else (), False
            for kind, to, certain in found:
                edges.append(Edge(owners[site.scope], to, kind, site.line, site.column, certain, _FAST, pinned))
        for entity in _in_time(file.entities, deadline):
            try:
                for kind, to, certain in [*targets.definition_targets(entity)]:
                    edges.append(Edge(entity.id, to, kind, entity.definition.line, 0, certain))
            except TooDeep:
                continue
        return edges


def _in_time(items: Sequence[T], deadline: float) -> Iterator[T]:
    """Yield the items, and raise `TimeoutError` past the deadline. The clock is read only now and then."""

    def batch(start: int) -> Sequence[T]:
        if start and time.process_time() > deadline:
            raise TimeoutError
        return items[start : start + _ITEMS_PER_CLOCK_CHECK]

    return chain.from_iterable(map(batch, range(0, len(items), _ITEMS_PER_CLOCK_CHECK)))
