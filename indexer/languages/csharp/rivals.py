"""The calls for which the compiler may pick another overload than the one that their edge leads to."""

from __future__ import annotations

from ...extraction.expressions import Expression, Result, Special
from ...linking.files import Entity, File
from ...linking.interfaces import Part
from ...linking.values import EXTERNAL, FOREIGN, Foreign, Instance, Values, entity_of, in_repository
from . import forms
from .calls import CSharpCalls
from .candidates import CandidateSearch
from .conversions import IDENTITY, MAYBE, WIDER, Conversions
from .matches import Argument, Match
from .overloads import OverloadResolution
from .types import is_interface, shape
from .values import Typeless, library_name


class RivalSearch(Part):
    """The check of a choice that rests on outside types, on the value of a constant or on a branch of `#if`."""

    calls: CSharpCalls
    candidates: CandidateSearch
    conversions: Conversions
    resolution: OverloadResolution

    def has_rival(self, file: File, index: int) -> bool:
        found = self.candidates.at(file, index)
        groups = (found.members, *found.extensions)
        if sum(map(len, groups)) < 2 or not any(map(in_repository, groups)):
            return False
        chosen = self.calls.chosen(file, index)
        if not chosen:
            return False
        winner, linked = chosen[0], {match.function for match in chosen}
        peers = next((group for group in groups if winner.callee in group), ())
        return any(
            self._may_win(rival, winner)
            for callee in peers
            if (function := entity_of(callee)) and not function.is_library and function not in linked
            for rival in self.resolution.unrated(callee, winner.arguments, winner.type_arguments)
        )

    def _may_win(self, rival: Match, winner: Match) -> bool:
        is_open = _branch(winner.function) not in (None, _branch(rival.function))
        for position, passed in enumerate(winner.arguments):
            ours, theirs = winner.wanted[position], rival.wanted[position]
            if shape(ours) == shape(theirs):
                continue
            rating = self.resolution.rate_argument(passed, rival.parameters[position], theirs)
            if not rating and not _may_convert(passed, theirs):
                return False
            if not is_open and (own := self.conversions.rate(passed.values, ours)) != IDENTITY:
                is_open = own == MAYBE or self.conversions.rate(passed.values, theirs) <= MAYBE
            is_open = is_open or self._may_return_nothing(passed)
        return is_open

    def _may_return_nothing(self, passed: Argument) -> bool:
        """Tell whether an argument is a lambda such as `() => Run()`, where the call's result is not known."""
        if passed.function is None or forms.MAY_BE_VOID not in passed.function.flags:
            return False
        return any(result in ((), FOREIGN, EXTERNAL) for result in self.conversions.results_of(passed.function))


def _may_convert(passed: Argument, wanted: Values) -> bool:
    """Tell whether an argument that seems not to fit may do so by an outside type's operator, or as a constant."""
    if not (passed.values and wanted) or passed.is_receiver:
        return False
    value, target = passed.values[0], wanted[0]
    if library_name(value) == "Int32" and library_name(target) in WIDER:
        return not (type(passed.written) is Result or _is_literal(passed.written))
    if type(value) is Typeless or is_interface(value) or is_interface(target):
        return False
    if type(value) is Foreign:
        return type(target) is Instance and (library_name(target) == "String" or library_name(target) in WIDER)
    return bool(library_name(value)) and type(target) is Foreign


def _is_literal(written: Expression) -> bool:
    return type(written) is Special and written.form == forms.LITERAL


def _branch(function: Entity) -> tuple[str, str] | None:
    """Return what identifies the branch of `#if` that a function is written in, if there is one."""
    traits = function.definition.traits
    return next(((function.file.path, trait) for trait in traits if trait.startswith(forms.BRANCH)), None)
