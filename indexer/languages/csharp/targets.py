"""C#'s edges."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ....core.code import CALLABLE_KINDS, EdgeKind, SymbolKind
from ...extraction.expressions import Applied, Member, Super, Typed
from ...extraction.facts import CALLS, CONSTRUCTS, REFERENCES, Site
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_TYPE, AS_VALUE, EdgeTarget
from ...linking.resolver import BaseTargets
from ...linking.values import VARIABLE_KINDS, Instance, Values, in_repository, is_function
from . import forms
from .calls import CSharpCalls
from .candidates import CandidateSearch
from .evaluator import CSharpEvaluator
from .matches import Argument, Match
from .names import IN_USING, CSharpModules
from .overloads import OverloadResolution
from .types import CSharpTypes


class CSharpTargets(BaseTargets):
    """Edges that follow from the overload that a call, or a method that is passed as a delegate, resolves to."""

    modules: CSharpModules
    calls: CSharpCalls
    candidates: CandidateSearch
    types: CSharpTypes
    evaluator: CSharpEvaluator
    resolution: OverloadResolution

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        site, found = file.facts.sites[index], self.candidates.at(file, index)
        if site.kind is CONSTRUCTS:
            made = in_repository(value.of for value in found.receiver if type(value) is Instance)
            yield from ((CONSTRUCTS if cls.is_type else REFERENCES, cls.id, len(made) == 1) for cls in made)
        if found.is_unknown:
            yield from self.unresolved(file, site)
            return
        members = in_repository(found.members)
        if variables := [member for member in members if member.kind in VARIABLE_KINDS]:
            yield from ((REFERENCES, variable.id, True) for variable in variables)
        elif members or any(map(in_repository, found.extensions)):
            yield from self._matched(CALLS, self.calls.chosen(file, index), file.owner(site.scope))

    def _matched(self, kind: EdgeKind, matches: Sequence[Match], caller: Entity | None) -> Iterator[EdgeTarget]:
        """Yield the edges to the best overloads, which are guesses if there are several."""
        functions = dict.fromkeys(match.function for match in matches)
        current = [function for function in functions if not function.has(forms.LEGACY)]
        is_certain = self._are_twins(current or [*functions])
        in_legacy = caller is not None and caller.has(forms.LEGACY)
        for function in in_repository(functions):
            for body in self.overrides.implementations(function) if function.kind in CALLABLE_KINDS else ():
                # What only old frameworks compile mostly stands in for a method that newer ones have.
                yield kind, body.id, is_certain and (in_legacy or not function.has(forms.LEGACY))

    def _are_twins(self, functions: Sequence[Entity]) -> bool:
        """Tell whether the functions are one, perhaps written for several branches of an `#if`."""
        return all(
            other.parent is functions[0].parent and self.overrides.same_parameters(other, functions[0])
            for other in functions[1:]
        )

    def is_pinned(self, file: File, site: Site) -> bool:
        return type(site.target) is Member and type(site.target.owner) is Super

    def referenced(self, file: File, site: Site) -> Values:
        written, role = (site.target.type, AS_TYPE) if type(site.target) is Typed else (site.target, AS_VALUE)
        point = site_point(file, site)
        if site.kind is EdgeKind.IMPORTS:
            role, point = AS_TYPE, Point(file, site.scope, IN_USING)
        if type(written) is Applied:
            return self.evaluator.generic(written, point, role)
        return self.evaluator.denote(written, point, role)

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        found = self.referenced(file, site)
        if len(found) < 2 or not is_function(found[0]):
            yield from ((site.kind, entity.id, True) for entity in in_repository(found))
            return
        expected = (
            value for passed in site.arguments for value in self.evaluator.evaluate(passed, site_point(file, site))
        )
        signatures = filter(None, map(self.types.signature_of, expected))
        matches = [
            match
            for wanted in signatures
            for match in self.resolution.select(found, [*map(Argument, wanted.parameters)])
        ]
        if matches:
            yield from self._matched(site.kind, matches, file.owner(site.scope))
        else:
            yield from ((site.kind, method.id, False) for method in in_repository(found))

    def definition_targets(self, entity: Entity) -> Iterable[EdgeTarget]:
        """Add the edges from a later part of a type to its first, and from a property to those that it overrides."""
        yield from super().definition_targets(entity)
        if entity.is_type and (first := self.modules.whole(entity)) is not entity:
            yield EdgeKind.DEFINES, first.id, True
        elif entity.kind is SymbolKind.FIELD:
            yield from (
                (EdgeKind.OVERRIDES, above.id, True) for above in in_repository(self.overrides.overridden(entity))
            )

    def base_targets(self, cls: Entity) -> Iterable[EdgeTarget]:
        bases = (base.of for base in self.types.bases_of_part(cls) if type(base) is Instance)
        return [(EdgeKind.INHERITS, base.id, True) for base in in_repository(bases) if base is not cls]
