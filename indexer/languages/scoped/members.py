"""The members of types that may be written in pieces, and the choice among their overloads."""

# pyright: reportIncompatibleVariableOverride=false
from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from ...extraction.facts import Parameter, Site
from ...linking.files import Entity, File, site_place
from ...linking.parts.members import BaseMembers
from ...linking.parts.overloads import CONVERTS, EXACT, MAY_FIT, MISFIT, BaseOverloads
from ...linking.parts.overrides import BaseOverrides
from ...linking.parts.types import BaseTypes
from ...linking.values import Ancestor, Bound, Foreign, Instance, Role, Value, Values, Variable, is_function, unbind
from .names import ScopedModules
from .words import EXTENSION, OPEN, PRIVATE, PROPERTY, STATIC, TRAILING

_ANYTHING = frozenset({"object", "Object", "Any"})
_MOST_OVERLOADS = 64
Fits = list[tuple[float, Values]]
"""For each argument, how well it fits and the type that is wanted."""


class ScopedTypes(BaseTypes):
    """Takes the pieces of a type for one type."""

    modules: ScopedModules

    def own_instance(self, cls: Entity) -> Values:
        return (Instance(self.modules.main_piece(cls)),)

    def bases(self, cls: Entity) -> Iterable[Value]:
        for piece in self.modules.pieces(cls):
            yield from self.written_bases(piece)
        if self.modules.main_piece(cls).has(EXTENSION):
            yield Foreign(cls.name)

    def written_bases(self, piece: Entity) -> Iterable[Value]:
        for written in self.project.definition(piece).bases:
            found = [one for one in self.resolve(written, piece.signature_place) if one != Instance(piece)]
            yield found[0] if len(found) == 1 else Foreign()


class ScopedMembers(BaseMembers):
    """Gathers members from all pieces of a type, and overloads from all its ancestors."""

    modules: ScopedModules

    def own(self, cls: Entity, name: str, role: Role) -> Values | None:
        if not cls.has(OPEN) or cls.is_local:
            found = self.names.declared_in(cls, name, role) or ()
        else:
            found = tuple(self.modules.defined_in(cls.definition.qualified, name))
        suited = (
            self.modules.main_piece(one) if isinstance(one, Entity) else one for one in self.modules.suited(found, role)
        )
        return tuple(dict.fromkeys(suited)) or None

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: Role) -> Values:
        """Overloads are gathered from all ancestors, less those that are overridden."""
        lineage = tuple(lineage)
        found = super().inherited(lineage, receiver, name, role)
        if not self.language.overloading or role is not Role.CALLEE or not any(map(is_function, found)):
            return found
        holders = (ancestor for ancestor in lineage if isinstance(ancestor, Instance))
        return self.inherited_overloads(holders, receiver, name, _MOST_OVERLOADS)


class ScopedOverrides(BaseOverrides):
    """A class's type parameter matches any type in an overriding method."""

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        if inherited.has(PRIVATE) or inherited.has(STATIC) != method.has(STATIC):
            return False
        return super().can_replace(method, inherited) and not (self.language.overloading and inherited.has(STATIC))

    def same_parameters(self, method: Entity | Bound, inherited: Entity | Bound) -> bool:
        are_alike = unbind(method).has(EXTENSION) == unbind(inherited).has(EXTENSION)
        return are_alike and super().same_parameters(method, inherited)

    def same_parameter(
        self, method: Entity | Bound, own: Parameter, inherited: Entity | Bound, other: Parameter
    ) -> bool:
        above = unbind(inherited)
        wanted = self.types.parameter_type(above, other)
        is_generic = any(isinstance(value, Variable) for value in wanted) and not above.definition.type_parameters
        return is_generic or _erased(wanted) == _erased(self.types.parameter_type(unbind(method), own))


class ScopedOverloads(BaseOverloads):
    """Drops an overload only if it cannot take the arguments, or another surely takes them better."""

    strict = True

    def receiving(self, parameters: Sequence[Parameter], labels: Sequence[str]) -> list[Parameter] | None:
        """The parameter that takes each argument, or None if they do not match."""
        by_name = {parameter.name: parameter for parameter in parameters}
        rest = next((index for index, parameter in enumerate(parameters) if parameter.variadic), len(parameters))
        taken = []
        for position, label in enumerate(labels):
            index = len(parameters) - 1 if label == TRAILING else min(position, rest)
            by_position = parameters[index] if 0 <= index < len(parameters) else None
            parameter = by_position if label in ("", TRAILING) else by_name.get(label)
            if parameter is None:
                return None
            taken.append(parameter)
        given = {parameter.name for parameter in taken}
        return taken if all(one.optional or one.variadic or one.name in given for one in parameters) else None

    def takes(self, function: Entity, site: Site) -> bool:
        return function.has(PROPERTY) or self.receiving(function.definition.parameters, site.keywords) is not None

    def best(self, overloads: dict[Value, Entity], file: File, site: Site) -> Collection[Value]:
        if len(overloads) > _MOST_OVERLOADS:
            return overloads
        fits = {callee: self._fits(function, file, site) for callee, function in overloads.items()}
        kept = [callee for callee in fits if all(fit > MISFIT for fit, _ in fits[callee])] or list(fits)
        kept = [callee for callee in kept if not any(_beats(fits[other], fits[callee]) for other in kept)]
        # Between the same types, the one that needs no default wins.
        exact = {callee: fits[callee] for callee in kept if _takes_exactly(overloads[callee], site)}
        return [callee for callee in kept if callee in exact or not _has_same(fits[callee], exact.values())]

    def _fits(self, function: Entity, file: File, site: Site) -> Fits:
        fits: Fits = []
        taking = self.receiving(function.definition.parameters, site.keywords) or ()
        for argument, parameter in zip(site.arguments, taking, strict=False):
            wanted = self.types.parameter_type(function, parameter)
            passed = self.evaluator.evaluate(argument, site_place(file, site))
            fit = max((self.fit(one, other) for one in passed for other in wanted), default=MAY_FIT)
            if takes_anything(wanted):
                fit = CONVERTS
            fits.append((MAY_FIT if parameter.variadic else fit, wanted))
        return fits


def takes_anything(wanted: Values) -> bool:
    return any(
        (isinstance(one, Variable) and not one.bound) or (isinstance(one, Foreign) and one.type in _ANYTHING)
        for one in wanted
    )


def _takes_exactly(function: Entity, site: Site) -> bool:
    parameters = function.definition.parameters
    return len(parameters) == len(site.arguments) and not any(parameter.variadic for parameter in parameters)


def _has_same(fits: Fits, others: Collection[Fits]) -> bool:
    """Types that are not known may differ."""
    return fits in others and all(wanted and Foreign("Array") not in wanted for _, wanted in fits)


def _beats(ours: Fits, theirs: Fits) -> bool:
    pairs = list(zip(ours, theirs, strict=False))
    applies = all(own == other or own[0] >= max(other[0], CONVERTS) for own, other in pairs)
    return applies and any(own[0] == EXACT > other[0] for own, other in pairs)


def _erased(values: Values) -> list[object]:
    return [Variable if isinstance(value, Variable) else value for value in values]
