"""Matches methods with those that they override, and declarations with their bodies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core.code import SymbolKind
from ...extraction.facts import DECLARATION, Parameter
from ..files import Entity
from ..values import (
    AS_CALLEE,
    Bound,
    Instance,
    Value,
    Values,
    given_to,
    in_repository,
    is_function,
    substitute,
    unbind,
)
from .interfaces import Part


class BaseOverrides(Part):
    """Overrides that match by name and, in a language with overloading, by parameters."""

    def implementations(self, function: Entity) -> tuple[Entity, ...]:
        """Return where a call of `function` goes: to itself or, for a declaration, to its bodies."""
        if DECLARATION not in function.definition.traits:
            return (function,)
        namesakes = self.namesakes(function)
        functions = (value for value in namesakes if isinstance(value, Entity) and is_function(value))
        return tuple(body for body in functions if not body.has(DECLARATION)) or (function,)

    def declarations(self, function: Entity) -> Iterable[Entity]:
        namesakes = in_repository(self.namesakes(function))
        return [entity for entity in namesakes if entity.has(DECLARATION) and is_function(entity)]

    def namesakes(self, function: Entity) -> Values:
        """Return all that the function's scope binds to its name: its declarations and its bodies."""
        return self.names.in_scope(function.file, function.definition.outer_scope, function.name, AS_CALLEE) or ()

    def overridden(self, method: Entity) -> Iterator[Value]:
        """Yield the nearest methods that `method` overrides, along each line of its class's ancestry."""
        cls = method.parent
        passed: set[Entity] = set()
        for ancestor in self.types.ancestors(cls) if cls and not is_function(cls) else ():
            if isinstance(ancestor, Instance) and ancestor.of not in passed:
                if not (namesakes := self.members.own(ancestor.of, method.name, AS_CALLEE)):
                    continue
                found = self.members.bind(namesakes, ancestor, ancestor)
                replaced = [value for value in found if isinstance(value, Bound) and self.replaces(method, value)]
                if replaced:
                    passed.update(base.of for base in self.types.ancestors(ancestor.of) if isinstance(base, Instance))
                for member in replaced:
                    yield from self.implementations(member.member)

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        """Tell whether `method` overrides an inherited member of the same name."""
        if not self.can_replace(method, inherited.member):
            return False
        return not self.language.overloading or self.same_parameters(method, inherited)

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        """Tell whether the kinds and modifiers of the two allow an override."""
        return inherited.kind is SymbolKind.METHOD

    def same_parameters(self, method: Entity | Bound, inherited: Entity | Bound) -> bool:
        """Tell whether two methods take the same parameters, and so are not overloads of each other."""
        ours, theirs = unbind(method).definition.parameters, unbind(inherited).definition.parameters
        return len(ours) == len(theirs) and all(
            self.same_parameter(method, own, inherited, other) for own, other in zip(ours, theirs, strict=True)
        )

    def same_parameter(
        self, method: Entity | Bound, own: Parameter, inherited: Entity | Bound, other: Parameter
    ) -> bool:
        """Tell whether `own`, of `method`, matches `other`, which has the same position in `inherited`."""
        return self.seen_type(method, own) == self.seen_type(inherited, other)

    def seen_type(self, method: Entity | Bound, parameter: Parameter) -> Values:
        """Return a parameter's type, with the type arguments of the method's receiver filled in."""
        return substitute(self.types.parameter_type(unbind(method), parameter), given_to(method))
