"""Infers type arguments and the types of lambda parameters from a call."""

from __future__ import annotations

from collections.abc import Iterable

from ...extraction.expressions import Lambda, LambdaParameter
from ...extraction.facts import Parameter, Site
from ..files import Entity, File, pair_arguments, site_place
from ..values import Foreign, Instance, Value, Values, Variable, entity_of, given_to, is_open, substitute, union
from .interfaces import Part


class BaseGenerics(Part):
    """Inference that unifies the types of a call's arguments with those of its parameters."""

    def infer(self, callee: Value, file: File, site: Site, lambdas_before: int) -> dict[str, Values]:
        """Infer a call's type arguments. Lambdas from position `lambdas_before` on are skipped: they may need them."""
        given = {name: values for name, values in given_to(callee).items() if values}
        function, place = entity_of(callee), site_place(file, site)
        if function is None:
            return given
        written = zip(function.definition.type_parameters, site.type_arguments, strict=False)
        given |= {name: self.types.resolve(argument, place) for name, argument in written}
        for position, parameter in self.pairs(function, site):
            argument = site.arguments[position]
            if parameter.type is not None and (position < lambdas_before or not isinstance(argument, Lambda)):
                for wanted in self.types.parameter_type(function, parameter):
                    if is_open(wanted):
                        self.unify(wanted, self.evaluator.evaluate(argument, place), given)
        return dict.fromkeys(function.definition.type_parameters, ()) | given_to(callee) | given

    def pairs(self, function: Entity, site: Site) -> Iterable[tuple[int, Parameter]]:
        """Return the position of each argument, with the parameter that receives it."""
        return pair_arguments(function, site)

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        """Add to `given` what passing `passed` where `wanted` is expected says of the type variables in `wanted`."""
        if isinstance(wanted, Variable):
            if passed:
                given.setdefault(wanted.name, passed)
            return
        for value in passed:
            pairs: list[tuple[Values, Values]] = []
            if isinstance(wanted, Instance) and (seen := self.types.seen_as(value, wanted.of)):
                pairs += zip(wanted.arguments, seen.arguments, strict=False)
            elif isinstance(wanted, Foreign) and isinstance(value, Foreign):
                pairs += zip(wanted.arguments, value.arguments, strict=False)
            elif signature := self.types.signature_of(wanted):
                pairs.append((signature.returns, self.calls.returned_by(value)))
            for inner_wanted, inner_passed in pairs:
                for inner in inner_wanted:
                    self.unify(inner, inner_passed, given)

    def lambda_parameter(self, written: LambdaParameter, file: File) -> Values:
        site = file.facts.sites[written.site]
        found: list[Values] = []
        for reached in self.calls.callees(file, written.site):
            cls = reached if isinstance(reached, Entity) and reached.is_type else None
            for callee in self.calls.constructors(cls, file, site) if cls else (reached,):
                function = entity_of(callee)
                if function and (parameter := dict(self.pairs(function, site)).get(written.argument)):
                    given = self.infer(callee, file, site, written.argument)
                    declared = self.types.parameter_type(function, parameter)
                    for signature in filter(None, map(self.types.signature_of, declared)):
                        wanted = signature.parameters[written.position : written.position + 1]
                        found += (substitute(values, given) for values in wanted)
        return union(found)
