"""Which of several Rust functions of one name a call means."""

from __future__ import annotations

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Member, Special
from ...extraction.facts import Site
from ...linking.calls import site_place
from ...linking.classes import OUTSIDE
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.resolver import in_repository
from ...linking.values import Bound, Foreign, Instance, Role, Value, Values, Variable, argument, entity_of, union
from .members import Maker, RustMembers, Static, trait_name
from .traits import impl_around, is_trait, may_be
from .vocabulary import Form, Modifier


class RustChoices(RustMembers):
    @remembered
    def callees(self, file: File, index: int) -> Values:
        """In `Trait::method(value)`, the first argument is the receiver."""
        site, found = file.facts.sites[index], super().callees(file, index)
        target, place = site.target, site_place(file, site)
        if not (site.arguments and isinstance(target, Member) and _is_path(target)) or site.kind is not EdgeKind.CALLS:
            return found
        if not any(
            isinstance(one, Maker) or ((method := entity_of(one)) and method.has(Modifier.TAKES_SELF)) for one in found
        ):
            return found
        types = tuple(one.type for one in self.owners(target.owner, place, Role.CALLEE) if isinstance(one, Static))
        receivers = self.evaluate(site.arguments[0], place)
        if any(is_trait(one) or isinstance(one, Foreign) for one in types):
            return self.choose(union(self.of_trait(one, types, target.name) for one in receivers), file, site) or found
        same = (one for one in receivers if trait_name(one) in map(trait_name, types))
        return self.choose(union(self.associated(one, target.name) for one in same), file, site) or found

    def choose(self, candidates: Values, file: File, site: Site) -> Values:
        if site.kind is not EdgeKind.CALLS or not candidates:
            return candidates
        place = site_place(file, site)
        usable = (
            candidates if _is_path(site.target) else tuple(one for one in candidates if self._is_usable(one, place))
        )
        return self._built_with(self._by_trait(usable, site, place), place) or OUTSIDE

    def _is_usable(self, method: Value, place: Place) -> bool:
        """A trait adds methods to foreign types, or to all types, only where it is in scope."""
        if not isinstance(method, Bound) or method.member.is_library or not (holder := method.member.parent):
            return True
        traits = [holder] if holder.kind is SymbolKind.INTERFACE else self.own_traits(holder)
        receiver = method.receiver
        is_own = isinstance(receiver, Variable) or (isinstance(receiver, Instance) and not receiver.of.is_library)
        if not traits or (is_own and self.seen_as(receiver, traits[0])):
            return True
        around = self.class_around(place)
        if around and traits[0] in (around, *self.own_traits(around)):
            return True
        # The names of `use Trait as _` hide each other, so any of them is taken as enough.
        return traits[0] in self.lookup(traits[0].name, place, Role.TYPE) or bool(
            in_repository(self.lookup("_", place, Role.TYPE))
        )

    def _built_with(self, twins: Values, place: Place) -> Values:
        """Code under a `#[cfg]` calls the twin under the same one."""
        if len(twins) < 2 or not (own := _conditions(place.file.owner(place.scope))):
            return twins
        return tuple(one for one in twins if own & _conditions(entity_of(one))) or twins

    def _by_trait(self, candidates: Values, site: Site, place: Place) -> Values:
        """Between traits that share a method's name, the arguments decide, then the impl block around the call."""
        blocks = {one: block for one in candidates if isinstance(one, Bound) and (block := impl_around(one.member))}
        if not any(block.definition.bases for block in blocks.values()):
            return candidates
        around = self.class_around(place)
        own = self.trait_in(around) if around and around.has(Modifier.IMPL) else ()
        # `Debug` is mostly derived, so the only `fmt` in sight may well be the wrong one.
        if "Debug" in map(trait_name, own) and all(one.member.name == "fmt" for one in blocks):
            debug = (one for one, block in blocks.items() if "Debug" in map(trait_name, self.trait_in(block)))
            return tuple(debug) or OUTSIDE
        left = [one for one in blocks if self._accepts(one, site, place)]
        if not left:
            return tuple(one for one in candidates if one not in blocks) or OUTSIDE
        if len(left) > 1:
            same = [one for one in left if set(map(trait_name, own)) & set(map(trait_name, self.trait_in(blocks[one])))]
            left = same or left
            left = [one for one in left if not blocks[one].has(Modifier.FOR_REFERENCE)] or left
        return tuple(one for one in candidates if one in left or one not in blocks)

    def _accepts(self, method: Bound, site: Site, place: Place) -> bool:
        parameters = method.member.definition.parameters
        arguments = site.arguments[_is_path(site.target) and method.member.has(Modifier.TAKES_SELF) :]
        if len(arguments) != len(parameters):
            return False
        block = impl_around(method.member)
        if not block or not any(argument(trait, 0) for trait in self.trait_in(block)):
            return True
        return all(
            may_pass(
                tuple(step for value in self.evaluate(passed, place) for step in self.dereferenced(value)),
                self.typed(parameter.type, method.member.signature_place),
            )
            for passed, parameter in zip(arguments, parameters, strict=True)
        )


def _conditions(entity: Entity | None) -> set[str]:
    """Its own and its impl block's."""
    holders = (entity, entity.parent) if entity and entity.kind is SymbolKind.METHOD else (entity,)
    return {trait for one in holders if one for trait in one.definition.traits if trait.startswith(Modifier.CFG)}


def _is_path(target: object) -> bool:
    return isinstance(target, Member) and isinstance(target.owner, Special) and target.owner.form == Form.PATH


def may_pass(passed: Values, wanted: Values) -> bool:
    return not (passed and wanted) or any(may_be(one, other) for one in passed for other in wanted)
