"""The parts that find what a call reaches and yields: `BaseCalls`, `BaseOverloads` and `BaseGenerics`."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ...core.code import CALLABLE_KINDS, SymbolKind
from ..extraction.expressions import Lambda, LambdaParameter
from ..extraction.facts import CONSTRUCTS, NONE, RETURNED, Parameter, Site
from .files import Entity, File, Point, pair_arguments, site_point
from .interfaces import AS_CALLEE, AS_TYPE, Part
from .memo import memoized
from .values import (
    Bound,
    Closure,
    External,
    Foreign,
    Instance,
    TypeVariable,
    Value,
    Values,
    best,
    entity_of,
    is_function,
    is_open,
    substitute,
    type_map_of,
    union,
    union_of,
)

# How well an argument fits a parameter.
EXACT = 4
CONVERTS = 2
MAY_FIT = 1
MISFIT = -100


class BaseCalls(Part):
    """Calls of functions, classes and values that have a signature."""

    constructed_role = AS_TYPE
    """The role of the name after `new`."""

    @memoized
    def denoted_at(self, file: File, index: int) -> Values:
        """Return what the target of a call site names."""
        site = file.facts.sites[index]
        role = self.constructed_role if site.kind is CONSTRUCTS else AS_CALLEE
        return self.evaluator.denote(site.target, Point(file, site.scope, site.start), role)

    @memoized
    def callees(self, file: File, index: int) -> Values:
        """Return what a site calls or constructs, after looking through variables and choosing among overloads."""
        found = union_of(self.evaluator.held, self.denoted_at(file, index))
        return found and self.overloads.choose(found, file, file.facts.sites[index])

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        if self.language.constructor_name:
            found = self.members.find(Instance(cls), self.language.constructor_name, AS_CALLEE)
        else:
            found = self.members.own(cls, cls.name, AS_CALLEE) or ()
        return self.overloads.choose(tuple(filter(is_function, found)), file, site)

    @memoized
    def result(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        return union([self.call(callee, file, site) for callee in self.callees(file, index)])

    def call(self, callee: Value, file: File, site: Site) -> Values:
        """Return the result of calling one callee at a site."""
        entity = entity_of(callee)
        if entity and entity.kind in CALLABLE_KINDS:
            returned = self.returns(entity)
            if any(map(is_open, returned)):
                return substitute(returned, self.generics.infer(callee, file, site, len(site.arguments)))
            return returned
        if (entity and entity.kind is not SymbolKind.NAMESPACE) or (site.kind is CONSTRUCTS):
            return self.construct(callee, file, site)
        return () if isinstance(callee, External) else self.returned_by(callee)

    def construct(self, named: Value, file: File, site: Site) -> Values:
        point = site_point(file, site)
        arguments = tuple(self.types.resolve(written, point) for written in site.type_arguments)
        if not arguments and isinstance(named, Entity) and named.is_type:
            names = self.types.type_parameters(named)
            for constructor in self.constructors(named, file, site)[:1] if names else ():
                type_map = self.generics.infer(constructor, file, site, len(site.arguments))
                arguments = tuple(type_map.get(name, ()) for name in names)
        return self.types.instance_of(named, arguments)

    @memoized
    def returns(self, function: Entity) -> Values:
        """Return a function's declared or inferred result, with its type parameters still open."""
        definition = self.project.definition(function)
        if definition.type is not None or not self.language.infers_returns or definition.scope == NONE:
            return self.types.declared_type(function)
        return self.names.bound_to(function.file, definition.scope, RETURNED)

    def returned_by(self, callee: Value) -> Values:
        """Return the result of a callee whose arguments are not known, such as one that is passed as a value."""
        if isinstance(callee, Closure):
            return self.names.bound_to(callee.file, callee.scope, RETURNED)
        if entity := entity_of(callee):
            if entity.kind not in CALLABLE_KINDS:
                return self.types.instance_of(entity, ())
            return substitute(self.returns(entity), type_map_of(callee))
        signature = self.types.signature_of(callee)
        return signature.returns if signature else ()


class BaseOverloads(Part):
    """The choice of the overloads that take the arguments and score best. A language overrides its steps."""

    strict = False
    """Whether to drop overloads that do not apply even if none is left. The call then goes to an unseen one."""

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Return `candidates` without the overloads that lose. More than one that stays is a tie."""
        if len(candidates) < 2 and not self.strict:
            return candidates
        rivals = {callee: entity for callee in candidates if (entity := entity_of(callee)) and self.competes(entity)}
        if not rivals:
            return candidates
        kept = {callee: function for callee, function in rivals.items() if self.applies(function, file, site)}
        if not kept and not self.strict:
            kept = rivals
        winners = self.winners(kept, file, site) if len(kept) > 1 else kept
        return tuple([callee for callee in candidates if callee in winners or callee not in rivals])

    def competes(self, entity: Entity) -> bool:
        """Tell whether a candidate is an overload. The others stay, whatever the arguments."""
        return self.language.overloading and entity.kind in CALLABLE_KINDS

    def applies(self, function: Entity, file: File, site: Site) -> bool:
        """Tell whether an overload can be the one that the site calls."""
        return self.takes(function, site)

    def winners(self, overloads: dict[Value, Entity], file: File, site: Site) -> Collection[Value]:
        """Return the best among two or more overloads, each given with its function."""
        return best(overloads, lambda callee: self.score(callee, overloads[callee], file, site))

    def takes(self, function: Entity, site: Site) -> bool:
        parameters = function.definition.parameters
        count, required, unlimited = len(site.arguments), 0, False
        for parameter in parameters:
            if parameter.variadic:
                unlimited = True
            elif not parameter.optional:
                required += 1
        return required <= count and (unlimited or count <= len(parameters))

    def fit(self, argument: Value, parameter: Value) -> float:
        """Rate how well an argument fits a parameter, from `MISFIT` to `EXACT`."""
        match argument, parameter:
            case _, TypeVariable(_, bound):
                return max((min(self.fit(argument, limit), CONVERTS) for limit in bound), default=MAY_FIT)
            case TypeVariable(_, bound), _:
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
        point, type_map = site_point(file, site), type_map_of(callee)
        # Between equal fits, one that needs no variadic parameter wins.
        score = -0.01 * any(parameter.variadic for parameter in function.definition.parameters)
        for position, parameter in pair_arguments(function, site):
            wanted = self.types.parameter_type(function, parameter)
            wanted = substitute(wanted, type_map) or wanted
            passed = self.evaluator.evaluate(site.arguments[position], point)
            fit = self.fit_rest if parameter.variadic else self.fit
            score += max((fit(value, other) for value in passed for other in wanted), default=MAY_FIT)
        return score


class BaseGenerics(Part):
    """Inference that unifies the types of a call's arguments with those of its parameters."""

    def infer(self, callee: Value, file: File, site: Site, lambdas_before: int) -> dict[str, Values]:
        """Infer a call's type arguments. Lambdas from position `lambdas_before` on are skipped: they may need them."""
        type_map = {name: values for name, values in type_map_of(callee).items() if values}
        function, point = entity_of(callee), site_point(file, site)
        if function is None:
            return type_map
        written = zip(function.definition.type_parameters, site.type_arguments, strict=False)
        type_map |= {name: self.types.resolve(argument, point) for name, argument in written}
        for position, parameter in self.pairs(function, site):
            argument = site.arguments[position]
            if parameter.type is not None and (position < lambdas_before or not isinstance(argument, Lambda)):
                for wanted in self.types.parameter_type(function, parameter):
                    if is_open(wanted):
                        self.unify(wanted, self.evaluator.evaluate(argument, point), type_map)
        return dict.fromkeys(function.definition.type_parameters, ()) | type_map_of(callee) | type_map

    def pairs(self, function: Entity, site: Site) -> Iterable[tuple[int, Parameter]]:
        """Return the position of each argument, with the parameter that receives it."""
        return pair_arguments(function, site)

    def unify(self, wanted: Value, passed: Values, type_map: dict[str, Values]) -> None:
        """Add to `type_map` what passing `passed` where `wanted` is expected says of the type variables in `wanted`."""
        if isinstance(wanted, TypeVariable):
            if passed:
                type_map.setdefault(wanted.name, passed)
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
                    self.unify(inner, inner_passed, type_map)

    def lambda_parameter(self, written: LambdaParameter, file: File) -> Values:
        site = file.facts.sites[written.site]
        found: list[Values] = []
        for reached in self.calls.callees(file, written.site):
            cls = reached if isinstance(reached, Entity) and reached.is_type else None
            for callee in self.calls.constructors(cls, file, site) if cls else (reached,):
                function = entity_of(callee)
                if function and (parameter := dict(self.pairs(function, site)).get(written.argument)):
                    type_map = self.infer(callee, file, site, written.argument)
                    declared = self.types.parameter_type(function, parameter)
                    for signature in filter(None, map(self.types.signature_of, declared)):
                        wanted = signature.parameters[written.position : written.position + 1]
                        found += (substitute(values, type_map) for values in wanted)
        return union(found)
