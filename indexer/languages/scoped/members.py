"""The members of types that may be written in pieces, and the choice among overloads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ....core.code import SymbolKind
from ...extraction.facts import Parameter, Site
from ...linking.calls import CONVERTS, EXACT, MAY_FIT, MISFIT, is_function, site_place
from ...linking.classes import Ancestor
from ...linking.files import Entity, File
from ...linking.memo import remembered
from ...linking.values import Bound, Foreign, Instance, Role, Value, Values, Variable, entity_of, union
from .names import ScopedNames
from .words import EXTENSION, OPEN, PRIVATE, PROPERTY, STATIC, TRAILING

_ANYTHING = frozenset({"object", "Object", "Any"})
_MOST_OVERLOADS = 64

Fits = list[tuple[float, Values]]
"""For each argument, how well it fits and the type that is wanted."""


class ScopedMembers(ScopedNames):
    overloading = True

    def own_instance(self, cls: Entity) -> Values:
        return (Instance(self.main_piece(cls)),)

    def bases(self, cls: Entity) -> Iterable[Value]:
        for piece in self.pieces(cls):
            yield from self.written_bases(piece)
        if self.main_piece(cls).has(EXTENSION):
            yield Foreign(cls.name)

    def written_bases(self, piece: Entity) -> Iterable[Value]:
        for written in self.project.definition(piece).bases:
            found = [one for one in self.typed(written, piece.signature_place) if one != Instance(piece)]
            yield found[0] if len(found) == 1 else Foreign()

    def own_members(self, cls: Entity, name: str, role: Role) -> Values | None:
        if not cls.has(OPEN) or cls.is_local:
            found = self.declared_in(cls, name, role) or ()
        else:
            found = tuple(self.defined_in(cls.definition.qualified, name))
        suited = (self.main_piece(one) if isinstance(one, Entity) else one for one in self.suited(found, role))
        return tuple(dict.fromkeys(suited)) or None

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: Role) -> Values:
        """Overloads are gathered from all ancestors, less those that are overridden."""
        lineage = tuple(lineage)
        found = super().inherited(lineage, receiver, name, role)
        if not self.overloading or role is not Role.CALLEE or not any(map(is_function, found)):
            return found
        methods: list[Bound] = []
        for holder in (one for one in lineage if isinstance(one, Instance)):
            nearer = [one.member for one in methods[:_MOST_OVERLOADS]]
            for one in self.through(self.own_members(holder.of, name, role) or (), holder, receiver):
                if isinstance(one, Bound) and is_function(one):
                    methods += [] if any(self.same_parameters(other, one.member) for other in nearer) else [one]
        return tuple(methods)

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        above = inherited.member
        if above.kind is not SymbolKind.METHOD or above.has(PRIVATE) or above.has(STATIC) != method.has(STATIC):
            return False
        return not self.overloading or (not above.has(STATIC) and self.same_parameters(method, above))

    def same_parameters(self, method: Entity, above: Entity) -> bool:
        ours, theirs = method.definition.parameters, above.definition.parameters
        if len(ours) != len(theirs) or method.has(EXTENSION) != above.has(EXTENSION):
            return False
        for own, other in zip(ours, theirs, strict=True):
            wanted = self.parameter_type(above, other)
            is_generic = any(isinstance(one, Variable) for one in wanted) and not above.definition.type_parameters
            if not is_generic and _erased(wanted) != _erased(self.parameter_type(method, own)):
                return False
        return True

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

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        """Drops an overload only if it cannot take the arguments, or another surely takes them better."""
        if not self.overloading:
            return candidates
        functions = {one: entity for one in candidates if is_function(one) and (entity := entity_of(one))}
        kept = [one for one, function in functions.items() if self.takes(function, site)]
        if 1 < len(kept) <= _MOST_OVERLOADS:
            fits = {one: self._fits(functions[one], file, site) for one in kept}
            kept = [one for one in kept if all(fit > MISFIT for fit, _ in fits[one])] or kept
            kept = [one for one in kept if not any(_beats(fits[other], fits[one]) for other in kept)]
            # Between the same types, the one that needs no default wins.
            whole = [fits[one] for one in kept if _takes_exactly(functions[one], site)]
            kept = [one for one in kept if _takes_exactly(functions[one], site) or not _has_same(fits[one], whole)]
        return tuple(one for one in candidates if one in kept or one not in functions)

    @remembered
    def contents(self, variable: Entity) -> Values:
        definition = self.project.definition(variable)
        if definition.type is not None:
            return self.declared_type(variable)
        bindings = self.project.bindings(variable.file, definition.outer_scope, variable.name)
        assigned = [one for one in bindings if one.start]
        first = self.evaluate(definition.value, variable.signature_place) if definition.value else ()
        later = self.bound(variable.file, assigned)
        return () if (definition.value and not first) or (assigned and not later) else union((first, later))

    def _fits(self, function: Entity, file: File, site: Site) -> Fits:
        fits: Fits = []
        taking = self.receiving(function.definition.parameters, site.keywords) or ()
        for argument, parameter in zip(site.arguments, taking, strict=False):
            wanted = self.parameter_type(function, parameter)
            passed = self.evaluate(argument, site_place(file, site))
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


def _has_same(fits: Fits, others: list[Fits]) -> bool:
    """Types that are not known may differ."""
    return fits in others and all(wanted and Foreign("Array") not in wanted for _, wanted in fits)


def _beats(ours: Fits, theirs: Fits) -> bool:
    pairs = list(zip(ours, theirs, strict=False))
    applies = all(own == other or own[0] >= max(other[0], CONVERTS) for own, other in pairs)
    return applies and any(own[0] == EXACT > other[0] for own, other in pairs)


def _erased(values: Values) -> list[object]:
    return [Variable if isinstance(one, Variable) else one for one in values]
