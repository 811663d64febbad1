"""The third layer of the resolver: overloads, what calls yield, and the types that they ask of their arguments."""

from __future__ import annotations

from collections.abc import Iterable

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Lambda, Special
from ...extraction.facts import DECLARATION, RETURNED, Site
from ...linking.calls import is_function, is_open, pair_arguments, site_place
from ...linking.files import Entity, File
from ...linking.memo import remembered
from ...linking.values import (
    Bound,
    Closure,
    Instance,
    Role,
    Signature,
    Value,
    Values,
    Variable,
    entity_of,
    substitute,
    union,
)
from .lookup import MOST_BINDINGS
from .members import MemberResolver
from .values import Predicate, Shape, Tag, is_array, key_of
from .vocabulary import CALL, IS_ASYNC, YIELDED, Form, Modifier

_DISTINCT_BUILTINS = frozenset({"String", "Number", "Boolean", "Array"})
_DEEPEST_PROMISE = 3


class CallingResolver(MemberResolver):
    infers_returns = True
    constructor_name = "constructor"

    @remembered
    def denoted_at(self, file: File, index: int) -> Values:
        """`new` takes a value, like any call."""
        site = file.facts.sites[index]
        return self.denote(site.target, site_place(file, site), Role.CALLEE)

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Of overload signatures, the first that fits. The body behind them cannot be called directly."""
        if len(candidates) < 2:
            return candidates
        families: dict[object, list[Value]] = {}
        for one in candidates:
            function = entity_of(one)
            receiver = one.receiver if isinstance(one, Bound) else None
            family = (receiver, function.file, function.definition.outer_scope, key_of(function)) if function else one
            families.setdefault(family, []).append(one)
        chosen: list[Value] = []
        for family in families.values():
            signatures = [one for one in family if _is_signature(one)]
            fitting = (one for one in signatures if len(signatures) == 1 or self._fits(one, file, site))
            chosen += [next(fitting, signatures[-1])] if signatures else family
        return tuple(chosen)

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        if not function.has(DECLARATION):
            return (function,)
        return tuple(one for one in self._namesakes(function) if not one.has(DECLARATION)) or (function,)

    def declarations(self, function: Entity) -> list[Entity]:
        return [one for one in self._namesakes(function) if one.has(DECLARATION)]

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if site.kind is EdgeKind.CONSTRUCTS and isinstance(callee, Entity) and callee.kind is SymbolKind.FUNCTION:
            return (Instance(callee),)
        if site.kind is EdgeKind.CONSTRUCTS and isinstance(callee, Bound) and callee.member.name == "constructor":
            return (callee.receiver,)
        if isinstance(callee, Entity) and callee.is_library and callee.definition.qualified == "Promise.all":
            passed = union(self.evaluate(one, site_place(file, site)) for one in site.arguments[:1])
            return self._promise_of(union(map(self._all_awaited, passed)))
        if isinstance(callee, Instance | Shape | Variable):
            return union(self.call(one, file, site) for one in self._callable_parts(callee, file, site))
        if isinstance(callee, Signature) and any(map(is_open, callee.returns)):
            return substitute(callee.returns, self._infer_signature(callee, file, site, len(site.arguments)))
        return super().call(callee, file, site)

    @remembered
    def returns(self, function: Entity) -> Values:
        definition = self.project.definition(function)
        if definition.type is not None:
            return self.declared_type(function)
        if function.has(Modifier.GENERATOR):
            return self.builtin("Generator", (self.kept_in(function.file, definition.scope, YIELDED),))
        returned = super().returns(function)
        return self._promise_of(returned) if function.has(Modifier.ASYNC) else returned

    def returned_by(self, callee: Value) -> Values:
        if isinstance(callee, Closure) and self.project.bindings(callee.file, callee.scope, IS_ASYNC):
            return self._promise_of(self.kept_in(callee.file, callee.scope, RETURNED))
        if (entity := entity_of(callee)) and not is_function(entity) and not entity.is_type:
            return ()
        return super().returned_by(callee)

    def kept_in(self, file: File, scope: int, name: str) -> Values:
        return self.bound(file, self.project.bindings(file, scope, name)[:MOST_BINDINGS])

    def signature_of(self, value: Value) -> Signature | None:
        if isinstance(value, Variable):
            return next(filter(None, map(self.signature_of, value.bound)), None)
        found = self.members(value, CALL, Role.VALUE) if isinstance(value, Instance | Shape) else (value,)
        return next((one for one in found if isinstance(one, Signature)), None)

    def unify(self, wanted: Value, passed: Values, given: dict[str, Values]) -> None:
        for value in passed if not isinstance(wanted, Variable) else ():
            for options, inner in self._counterparts(wanted, value):
                for option in filter(is_open, options):
                    self.unify(option, inner, given)
        super().unify(wanted, passed, given)

    def awaited(self, values: Values, depth: int = _DEEPEST_PROMISE) -> Values:
        found: list[Values] = []
        for value in values:
            promise = self.library_arguments(value, "PromiseLike") if depth else ()
            found.append(self.awaited(promise[0], depth - 1) if promise else (value,))
        return union(found)

    @remembered
    def argument_type(self, file: File, index: int, position: int) -> Values:
        """What the callee asks for, as far as the arguments before a callback tell."""
        site = file.facts.sites[index]
        found: list[Values] = []
        for reached in self.callees(file, index):
            for callee in self._callable_parts(reached, file, site):
                if isinstance(callee, Signature):
                    given = self._infer_signature(callee, file, site, position)
                    found.append(substitute(self.parameter_of(callee, position), given))
                elif is_function(callee) and (wanted := self._declared_parameter(callee, position)):
                    found.append(substitute(wanted, self.infer(callee, file, site, position)))
        return union(found)

    def parameter_of(self, function: Value, position: int) -> Values:
        if signature := self.signature_of(function):
            return union(signature.parameters[position : position + 1])
        return substitute(self._declared_parameter(function, position), self.given_to(function))

    def _counterparts(self, wanted: Value, passed: Value) -> Iterable[tuple[Values, Values]]:
        """The parts of two types that must agree, where their classes do not tell."""
        match wanted, passed:
            case Predicate(), Predicate():
                return zip(wanted.arguments, passed.arguments, strict=True)
            case Shape(), Shape() if (wanted.file, wanted.scope) == (passed.file, passed.scope):
                return zip(wanted.arguments, passed.arguments, strict=True)
            case Instance(), _ if is_array(wanted):
                return [(item, self.element(passed, at)) for at, item in enumerate(wanted.arguments[1:])]
            case Instance(cls, [_, values]), Shape() | Instance() if cls.is_library and cls.name == "Record":
                return [(values, self.indexed(passed, -1))]
        return ()

    def _declared_parameter(self, callee: Value, position: int) -> Values:
        function = entity_of(callee)
        parameters = self.project.definition(function).parameters if function else ()
        if function is None or not parameters or (position >= len(parameters) and not parameters[-1].variadic):
            return ()
        return self.parameter_type(function, parameters[min(position, len(parameters) - 1)])

    def _callable_parts(self, callee: Value, file: File, site: Site) -> Values:
        """The functions or signatures through which a value is called."""
        if isinstance(callee, Variable):
            return union(self._callable_parts(bound, file, site) for bound in callee.bound)
        if isinstance(callee, Entity) and callee.is_type:
            given = tuple(self.typed(written, site_place(file, site)) for written in site.type_arguments)
            return self.choose(self.members(Instance(callee, given), self.constructor_name, Role.CALLEE), file, site)
        if not isinstance(callee, Instance | Shape):
            return (callee,)
        signatures = [one for one in self.members(callee, CALL, Role.VALUE) if isinstance(one, Signature)]
        roomy = [one for one in signatures if len(one.parameters) >= len(site.arguments)]
        return tuple(sorted(roomy, key=lambda one: len(one.parameters))[:1] or signatures[-1:])

    def _infer_signature(self, signature: Signature, file: File, site: Site, lambdas_before: int) -> dict[str, Values]:
        given: dict[str, Values] = {}
        for position, (options, argument) in enumerate(zip(signature.parameters, site.arguments, strict=False)):
            if position < lambdas_before or not isinstance(argument, Lambda):
                for wanted in filter(is_open, options):
                    self.unify(wanted, self.evaluate(argument, site_place(file, site)), given)
        return given

    def _all_awaited(self, promises: Value) -> Values:
        items = promises.arguments if is_array(promises) else (self.element(promises, -1),)
        return self.builtin("Array", tuple(map(self.awaited, items)))

    def _promise_of(self, values: Values) -> Values:
        return self.builtin("Promise", (self.awaited(values),))

    def _namesakes(self, function: Entity) -> list[Entity]:
        found = self.kept_under(function.file, function.definition.outer_scope, key_of(function)) or ()
        return [one for one in found if isinstance(one, Entity) and is_function(one)]

    def _fits(self, signature: Value, file: File, site: Site) -> bool:
        function, place = entity_of(signature), site_place(file, site)
        is_spread = any(isinstance(one, Special) and one.form == Form.SPREAD for one in site.arguments)
        if function is None or not (is_spread or self.takes(function, site)):
            return False
        for position, parameter in pair_arguments(function, site):
            wanted, passed = self.parameter_type(function, parameter), self.evaluate(site.arguments[position], place)
            if wanted and passed and not any(self._may_pass(one, other) for one in passed for other in wanted):
                return False
        return True

    def _may_pass(self, argument: Value, parameter: Value) -> bool:
        """Types are structural, so only plain differences of sort rule an overload out."""
        if isinstance(parameter, Variable):
            return not parameter.bound or any(self._may_pass(argument, bound) for bound in parameter.bound)
        if isinstance(argument, Tag) and isinstance(parameter, Tag):
            return argument == parameter
        if isinstance(parameter, Signature) and any(isinstance(one, Predicate) for one in parameter.returns):
            is_guard = not isinstance(argument, Closure) and self.returned_by(argument)
            return any(isinstance(one, Predicate) for one in is_guard or ())
        sorts = self._sort_of(argument), self._sort_of(parameter)
        return None in sorts or sorts[0] == sorts[1]

    def _sort_of(self, value: Value) -> str | None:
        if isinstance(value, Tag):
            return "String"
        if isinstance(value, Instance) and (value.of.is_library or value.of.kind is SymbolKind.ENUM):
            return value.of.name if value.of.name in _DISTINCT_BUILTINS else None
        if isinstance(value, Closure | Entity | Bound) or self.signature_of(value):
            return "function"
        return "object" if isinstance(value, Instance | Shape) else None


def _is_signature(value: Value) -> bool:
    function = entity_of(value)
    return function is not None and (function.has(DECLARATION) or function.has(Modifier.SIGNATURE))
