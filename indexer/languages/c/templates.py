"""What depends on a template's parameters: members of types that are not known yet, and specializations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

from msgspec.structs import replace

from ...extraction.expressions import Applied
from ...linking.caps import capped
from ...linking.files import Entity
from ...linking.interfaces import AS_TYPE, Part
from ...linking.memo import memoized
from ...linking.values import (
    Foreign,
    Instance,
    TypeVariable,
    Value,
    Values,
    best,
    is_open,
    substitute,
    union_of,
)
from .forms import SPECIALIZED
from .values import ConstInstance, Dependent, Step

_MOST_SPECIALIZATIONS = 100


class StepTaker(Protocol):
    def take(self, step: Step, values: Values) -> Values: ...


class Templates(Part):
    """The substitution of template arguments, which settles the values that waited for them."""

    steps: StepTaker

    def substitute(self, values: Values, type_map: Mapping[str, Values]) -> Values:
        return self.settle(substitute(values, type_map)) if type_map else values

    def settle(self, values: Values) -> Values:
        """Work out the dependent values whose types are now known, and choose among specializations."""
        return union_of(self._settle, values)

    def specialized(self, instance: Instance) -> Instance:
        """Return the most specific specialization that fits an instance's arguments, or else the instance."""
        fitting: dict[Entity, tuple[int, dict[str, Values]]] = {}
        for specialization, patterns in self.specializations(instance.of):
            deduced: dict[str, Values] = {}
            fits = [_match(*pair, deduced) for pair in zip(patterns, instance.arguments, strict=False)]
            if len(fits) == len(patterns) and min(fits, default=-1) >= 0:
                # A parameter that stands twice makes a pattern more specific too.
                weight = sum(fits) + sum(not fit for fit in fits) - len(deduced)
                if weight > 0 or any(fits):
                    fitting[specialization] = weight, deduced
        for chosen in best(fitting, lambda specialization: fitting[specialization][0]):
            deduced = fitting[chosen][1]
            return type(instance)(chosen, tuple(deduced.get(name, ()) for name in chosen.definition.type_parameters))
        return instance

    @memoized
    def specializations(self, cls: Entity) -> tuple[tuple[Entity, tuple[Values, ...]], ...]:
        """Return the specializations of a template, each with the arguments that it is written for."""
        if cls.is_library or not cls.definition.type_parameters or cls.has(SPECIALIZED):
            return ()
        is_member = cls.parent is not None and cls.parent.is_type
        namesakes = self.names.declared_in(cls.parent, cls.name, AS_TYPE) if cls.parent and is_member else None
        found = []
        for other in capped(namesakes or self.project.named(cls.name), _MOST_SPECIALIZATIONS, "specializations"):
            if isinstance(other, Entity) and other.definition.qualified == cls.definition.qualified:
                written = other.definition.value
                if other.is_type and type(written) is Applied:
                    point = other.signature_point
                    found.append((other, tuple(self.types.resolve(inner, point) for inner in written.arguments)))
        return tuple(found)

    def awaits_specialization(self, value: Value) -> bool:
        """Tell whether the class of a value is not known until the template around it is instantiated."""
        return isinstance(value, Instance) and is_open(value) and bool(self.specializations(value.of))

    def _settle(self, value: Value) -> Values:
        if type(value) is Dependent:
            return self._resume(value)
        if not isinstance(value, Instance | Foreign) or not value.arguments:
            return (value,)
        value = replace(value, arguments=tuple(map(self.settle, value.arguments)))
        return (self.specialized(value) if isinstance(value, Instance) else value,)

    @memoized
    def _resume(self, waiting: Dependent) -> Values:
        values = self.settle(waiting.arguments[0])
        if any(map(self.awaits_specialization, values)):
            return (Dependent((values,), waiting.steps),)
        for step in waiting.steps:
            values = self.steps.take(step, values)
        return values


def _match(patterns: Values, passed: Values, deduced: dict[str, Values]) -> int:
    """Return how many fixed parts of a pattern an argument matches, or -1 if it does not fit or is not known."""
    if len(patterns) != 1:
        return -1
    pattern = patterns[0]
    if type(pattern) is TypeVariable:
        is_repeated = pattern.name in deduced
        return 0 if deduced.setdefault(pattern.name, passed) == passed and (passed or not is_repeated) else -1
    if len(passed) != 1:
        return -1
    value = passed[0]
    if isinstance(pattern, Instance) and isinstance(value, Instance):
        is_same = pattern.of is value.of and (type(pattern) is ConstInstance) == (type(value) is ConstInstance)
    elif isinstance(pattern, Foreign) and isinstance(value, Foreign):
        is_same = pattern.type == value.type
    else:
        return -1
    fits = [_match(*pair, deduced) for pair in zip(pattern.arguments, value.arguments, strict=False)]
    return 1 + sum(fits) if is_same and min(fits, default=0) >= 0 else -1
