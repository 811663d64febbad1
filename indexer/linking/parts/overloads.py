"""Chooses among functions that share a name."""

from __future__ import annotations

from collections.abc import Collection

from ....core.code import CALLABLE_KINDS
from ...extraction.facts import Site
from ..files import Entity, File, pair_arguments, site_place
from ..values import Bound, Closure, Foreign, Instance, Value, Values, Variable, entity_of, given_to, substitute
from .interfaces import Part

# How well an argument fits a parameter.
EXACT = 4
CONVERTS = 2
MAY_FIT = 1
MISFIT = -100


class BaseOverloads(Part):
    """The choice of the overloads that take the arguments and score best. A language overrides its steps."""

    strict = False
    """Whether to drop overloads that do not apply even if none is left. The call then goes to an unseen one."""
    first_wins = False
    """Whether overloads are tried in order, and the first that applies is chosen."""

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Return `candidates` without the overloads that lose. More than one that stays is a tie."""
        if len(candidates) < 2 and not self.strict:
            return candidates
        rivals = {callee: entity for callee in candidates if (entity := entity_of(callee)) and self.competes(entity)}
        if not rivals:
            return candidates
        kept: dict[Value, Entity] = {}
        for callee, function in rivals.items():
            if self.applies(callee, function, file, site):
                kept[callee] = function
                if self.first_wins:
                    break
        if not kept and not self.strict:
            kept = rivals
        winners = self.best(kept, file, site) if len(kept) > 1 else kept
        return tuple([callee for callee in candidates if callee in winners or callee not in rivals])

    def competes(self, entity: Entity) -> bool:
        """Tell whether a candidate is an overload. The others stay, whatever the arguments."""
        return self.language.overloading and entity.kind in CALLABLE_KINDS

    def applies(self, callee: Value, function: Entity, file: File, site: Site) -> bool:
        """Tell whether an overload can be the one that the site calls."""
        return self.takes(function, site)

    def best(self, overloads: dict[Value, Entity], file: File, site: Site) -> Collection[Value]:
        """Return the winners among two or more overloads, each given with its function."""
        scores = {callee: self.score(callee, function, file, site) for callee, function in overloads.items()}
        highest = max(scores.values())
        return [callee for callee, score in scores.items() if score == highest]

    def takes(self, function: Entity, site: Site) -> bool:
        parameters = function.definition.parameters
        required = sum(not (parameter.optional or parameter.variadic) for parameter in parameters)
        unlimited = any(parameter.variadic for parameter in parameters)
        return required <= len(site.arguments) and (unlimited or len(site.arguments) <= len(parameters))

    def fit(self, argument: Value, parameter: Value) -> float:
        """Rate how well an argument fits a parameter, from `MISFIT` to `EXACT`."""
        match argument, parameter:
            case _, Variable(_, bound):
                return max((min(self.fit(argument, limit), CONVERTS) for limit in bound), default=MAY_FIT)
            case Variable(_, bound), _:
                return max((self.fit(limit, parameter) for limit in bound), default=MAY_FIT)
            case Closure() | Entity() | Bound(), _ if self.types.signature_of(parameter):
                return CONVERTS
            case Instance(), Instance(cls):
                lineage = [base.of if isinstance(base, Instance) else None for base in self.types.lineage(argument)]
                if cls in lineage:  # The nearer the base, the better.
                    return CONVERTS + (EXACT - CONVERTS) / (1 + lineage.index(cls))
                return MAY_FIT if cls.is_library and None in lineage else MISFIT
            case Foreign(name), Foreign(wanted):
                return EXACT if name.rpartition(".")[2] == wanted.rpartition(".")[2] else MAY_FIT
            case Instance(), Foreign():
                bases = self.types.lineage(argument)
                return MAY_FIT if any(isinstance(base, Foreign) or base.of.is_library for base in bases) else MISFIT
            case Foreign(), Instance(cls):
                return MAY_FIT if cls.is_library else MISFIT
        return MAY_FIT

    def fit_rest(self, argument: Value, parameter: Value) -> float:
        """Rate how well an argument fits a variadic parameter."""
        return self.fit(argument, parameter)

    def score(self, callee: Value, function: Entity, file: File, site: Site) -> float:
        place, given = site_place(file, site), given_to(callee)
        # Between equal fits, one that needs no variadic parameter wins.
        score = -0.01 * any(parameter.variadic for parameter in function.definition.parameters)
        for position, parameter in pair_arguments(function, site):
            wanted = self.types.parameter_type(function, parameter)
            wanted = substitute(wanted, given) or wanted
            passed = self.evaluator.evaluate(site.arguments[position], place)
            fit = self.fit_rest if parameter.variadic else self.fit
            score += max((fit(value, other) for value in passed for other in wanted), default=MAY_FIT)
        return score
