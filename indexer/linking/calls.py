"""The third layer of a resolver: what a call reaches, and what it yields."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain

from ...core.code import CALLABLE_KINDS, SymbolKind
from ..extraction.expressions import Lambda, LambdaParameter
from ..extraction.facts import CONSTRUCTS, DECLARATION, NONE, RETURNED, Parameter, Site
from .classes import ClassResolver
from .files import Entity, File, Place
from .memo import remembered
from .values import (
    AS_CALLEE,
    AS_TYPE,
    SELF,
    Bound,
    Closure,
    Foreign,
    Instance,
    Outside,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    entity_of,
    substitute,
    union,
    union_of,
)

# How well an argument fits a parameter.
EXACT = 4
CONVERTS = 2
MAY_FIT = 1
MISFIT = -100


class CallResolver(ClassResolver):
    overloading = False
    """Whether functions of one name are told apart by their arguments."""
    infers_returns = False
    """Whether a function with no written return type is looked into."""
    constructor_name = ""
    """Empty when a constructor is named after its class."""

    @abstractmethod
    def held(self, denoted: Value) -> Values: ...

    @remembered
    def denoted_at(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        role = AS_TYPE if site.kind is CONSTRUCTS else AS_CALLEE
        return self.denote(site.target, Place(file, site.scope, site.start), role)

    @remembered
    def callees(self, file: File, index: int) -> Values:
        """What a site calls or constructs, with variables looked through and overloads told apart."""
        found = union_of(self.held, self.denoted_at(file, index))
        return found and self.choose(found, file, file.facts.sites[index])

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        if self.constructor_name:
            found = self.members(Instance(cls), self.constructor_name, Role.CALLEE)
        else:
            found = self.own_members(cls, cls.name, Role.CALLEE) or ()
        return self.choose(tuple(one for one in found if is_function(one)), file, site)

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Keeps the overloads that fit best. More than one is a tie."""
        if not self.overloading or len(candidates) < 2:
            return candidates
        functions = {one: entity for one in candidates if (entity := entity_of(one)) and is_function(one)}
        fitting = [one for one, function in functions.items() if self.takes(function, site)] or list(functions)
        if len(fitting) > 1:
            scores = [self._score(one, functions[one], file, site) for one in fitting]
            fitting = [one for one, score in zip(fitting, scores, strict=True) if score == max(scores)]
        return tuple(one for one in candidates if one in fitting or one not in functions)

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        """Where a call of `function` goes: to itself, or for a declaration, to the body that stands elsewhere."""
        if DECLARATION not in function.definition.traits:
            return (function,)
        namesakes = self.in_scope(function.file, function.definition.outer_scope, function.name, Role.CALLEE) or ()
        bodies = [one for one in namesakes if isinstance(one, Entity) and is_function(one) and not one.has(DECLARATION)]
        return tuple(bodies) or (function,)

    def takes(self, function: Entity, site: Site) -> bool:
        parameters = function.definition.parameters
        required = sum(not (parameter.optional or parameter.variadic) for parameter in parameters)
        unlimited = any(parameter.variadic for parameter in parameters)
        return required <= len(site.arguments) and (unlimited or len(site.arguments) <= len(parameters))

    def fit(self, argument: Value, parameter: Value) -> float:
        match argument, parameter:
            case _, Variable(_, bound):
                return max((min(self.fit(argument, one), CONVERTS) for one in bound), default=MAY_FIT)
            case Variable(_, bound), _:
                return max((self.fit(one, parameter) for one in bound), default=MAY_FIT)
            case Closure() | Entity() | Bound(), _ if self.signature_of(parameter):
                return CONVERTS
            case Instance(), Instance(cls):
                lineage = [one.of if isinstance(one, Instance) else None for one in self.lineage(argument)]
                if cls in lineage:  # The nearer the base, the better.
                    return CONVERTS + (EXACT - CONVERTS) / (1 + lineage.index(cls))
                return MAY_FIT if cls.is_library and None in lineage else MISFIT
            case Foreign(name), Foreign(wanted):
                return EXACT if name.rpartition(".")[2] == wanted.rpartition(".")[2] else MAY_FIT
            case Instance(), Foreign():
                is_open = any(isinstance(one, Foreign) or one.of.is_library for one in self.lineage(argument))
                return MAY_FIT if is_open else MISFIT
            case Foreign(), Instance(cls):
                return MAY_FIT if cls.is_library else MISFIT
        return MAY_FIT

    def fit_rest(self, argument: Value, parameter: Value) -> float:
        """For an argument that goes to a variadic parameter."""
        return self.fit(argument, parameter)

    def signature_of(self, value: Value) -> Signature | None:
        """How a value of some type is called, if it can be."""
        return value if isinstance(value, Signature) else None

    @remembered
    def result(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        return union([self.call(callee, file, site) for callee in self.callees(file, index)])

    def call(self, callee: Value, file: File, site: Site) -> Values:
        """What calling one callee yields."""
        entity = entity_of(callee)
        if entity and entity.kind in CALLABLE_KINDS:
            returned = self.returns(entity)
            if any(map(is_open, returned)):
                return substitute(returned, self.infer(callee, file, site, len(site.arguments)))
            return returned
        if (entity and entity.kind is not SymbolKind.NAMESPACE) or (site.kind is CONSTRUCTS):
            return self.construct(callee, file, site)
        return () if isinstance(callee, Outside) else self.returned_by(callee)

    def construct(self, named: Value, file: File, site: Site) -> Values:
        place = site_place(file, site)
        arguments = tuple(self.typed(written, place) for written in site.type_arguments)
        if not arguments and isinstance(named, Entity) and named.is_type and (names := self.type_parameters(named)):
            for constructor in self.constructors(named, file, site)[:1]:
                given = self.infer(constructor, file, site, len(site.arguments))
                arguments = tuple(given.get(name, ()) for name in names)
        return self.instance_of(named, arguments)

    @remembered
    def returns(self, function: Entity) -> Values:
        definition = self.project.definition(function)
        if definition.type is not None or not self.infers_returns or definition.scope == NONE:
            return self.declared_type(function)
        return self.kept_in(function.file, definition.scope, RETURNED)

    def returned_by(self, callee: Value) -> Values:
        """For a callee that is passed as a value, whose arguments are not known."""
        if isinstance(callee, Closure):
            return self.kept_in(callee.file, callee.scope, RETURNED)
        if entity := entity_of(callee):
            if entity.kind not in CALLABLE_KINDS:
                return self.instance_of(entity, ())
            return substitute(self.returns(entity), self.given_to(callee))
        signature = self.signature_of(callee)
        return signature.returns if signature else ()

    def kept_in(self, file: File, scope: int, name: str) -> Values:
        return self.bound(file, self.project.bindings(file, scope, name))

    def given_to(self, member: Value) -> dict[str, Values]:
        """What the type parameters in a member's signature stand for, going by its receiver."""
        if type(member) is not Bound:
            return {}
        receiver = member.receiver
        return {SELF: (Instance(receiver),) if isinstance(receiver, Entity) else (receiver,), **dict(member.given)}

    def infer(self, callee: Value, file: File, site: Site, lambdas_before: int) -> dict[str, Values]:
        """Adds what a call's arguments say of type parameters. Later lambdas are left out: they may depend on it."""
        given = {name: values for name, values in self.given_to(callee).items() if values}
        function, place = entity_of(callee), site_place(file, site)
        if function is None:
            return given
        written = zip(function.definition.type_parameters, site.type_arguments, strict=False)
        given |= {name: self.typed(argument, place) for name, argument in written}
        for position, parameter in pair_arguments(function, site):
            argument = site.arguments[position]
            if parameter.type is not None and (position < lambdas_before or not isinstance(argument, Lambda)):
                for wanted in self.parameter_type(function, parameter):
                    if is_open(wanted):
                        self.unify(wanted, self.evaluate(argument, place), given)
        return dict.fromkeys(function.definition.type_parameters, ()) | self.given_to(callee) | given

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        if isinstance(wanted, Variable):
            if passed:
                given.setdefault(wanted.name, passed)
            return
        for value in passed:
            pairs: list[tuple[Values, Values]] = []
            if isinstance(wanted, Instance) and (seen := self.seen_as(value, wanted.of)):
                pairs += zip(wanted.arguments, seen.arguments, strict=False)
            elif isinstance(wanted, Foreign) and isinstance(value, Foreign):
                pairs += zip(wanted.arguments, value.arguments, strict=False)
            elif signature := self.signature_of(wanted):
                pairs.append((signature.returns, self.returned_by(value)))
            for inner_wanted, inner_passed in pairs:
                for inner in inner_wanted:
                    self.unify(inner, inner_passed, given)

    @remembered
    def parameter_type(self, function: Entity, parameter: Parameter) -> Values:
        """For a variadic parameter, the type of each argument."""
        return self.typed(parameter.type, function.signature_place)

    def lambda_parameter(self, written: LambdaParameter, file: File) -> Values:
        site = file.facts.sites[written.site]
        found: list[Values] = []
        for reached in self.callees(file, written.site):
            is_class = isinstance(reached, Entity) and reached.is_type
            for callee in self.constructors(reached, file, site) if is_class else (reached,):  # pyright: ignore[reportArgumentType]
                function = entity_of(callee)
                if function and (parameter := dict(pair_arguments(function, site)).get(written.argument)):
                    given = self.infer(callee, file, site, written.argument)
                    for signature in filter(None, map(self.signature_of, self.parameter_type(function, parameter))):
                        wanted = signature.parameters[written.position : written.position + 1]
                        found += (substitute(values, given) for values in wanted)
        return union(found)

    def _score(self, callee: Value, function: Entity, file: File, site: Site) -> float:
        place, given = site_place(file, site), self.given_to(callee)
        # Between equal fits, one that needs no variadic parameter wins.
        score = -0.01 * any(parameter.variadic for parameter in function.definition.parameters)
        for position, parameter in pair_arguments(function, site):
            wanted = self.parameter_type(function, parameter)
            wanted = substitute(wanted, given) or wanted
            passed = self.evaluate(site.arguments[position], place)
            fit = self.fit_rest if parameter.variadic else self.fit
            score += max((fit(one, other) for one in passed for other in wanted), default=MAY_FIT)
        return score


def site_place(file: File, site: Site) -> Place:
    return Place(file, site.scope, site.start)


def is_function(value: Value) -> bool:
    entity = entity_of(value)
    return entity is not None and entity.kind in CALLABLE_KINDS


def is_open(value: Value) -> bool:
    """Whether its type mentions a type parameter."""
    if type(value) is Variable:
        return True
    groups = (*value.parameters, value.returns) if type(value) is Signature else getattr(value, "arguments", ())
    return bool(groups) and any(map(is_open, chain.from_iterable(groups)))


def pair_arguments(function: Entity, site: Site) -> Iterator[tuple[int, Parameter]]:
    """Each argument's position, with the parameter that receives it."""
    parameters = function.definition.parameters
    positional = len(site.arguments) - len(site.keywords)
    rest = next((index for index, parameter in enumerate(parameters) if parameter.variadic), None)
    for position in range(positional if rest is not None else min(positional, len(parameters))):
        yield position, parameters[position if rest is None else min(position, rest)]
    for position, keyword in enumerate(site.keywords, positional):
        yield from ((position, parameter) for parameter in parameters if parameter.name == keyword)
