"""The methods that a call on a PHP value can reach."""

from __future__ import annotations

from ....core.code import SymbolKind
from ...extraction.expressions import Member, Special
from ...linking.files import Entity, Point
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.values import EXTERNAL, Instance, Value, Values, in_repository, union
from .forms import ABSTRACT, CLASS, PRIVATE, TRAIT
from .members import PhpMembers
from .usage import UsageInference
from .values import UNSURE, is_object, unsure


class Dispatch(Part):
    """The order of the search: the receiver's class, its mixins, its subclasses, and then `__call`."""

    members: PhpMembers
    usage: UsageInference

    def methods(self, owners: Values, written: Member, point: Point) -> Values:
        """Return the methods that a call can reach, with `UNSURE` if there may be others."""
        name, objects = written.name, tuple(filter(is_object, owners))
        groups = [
            self._private_method(value, name, point) or self.members.find(value, name, AS_CALLEE) for value in objects
        ]
        found = union(groups)
        if found and found != EXTERNAL:
            return found if all(groups) and UNSURE not in owners else unsure(found)
        is_static = type(written.owner) is Special and written.owner.form == CLASS
        magic = union([self.members.magic_method(value, name, is_static) for value in objects])
        if magic and UNSURE not in magic:
            return magic
        is_foreign = bool(found) and all(groups)
        may_be_below = not is_foreign or any(map(_is_abstract, self.usage.classes_of(objects)))
        if may_be_below and (by_use := self.usage.method_by_use(objects, written, point)):
            return by_use
        if magic or not is_foreign:
            return magic
        return unsure(found) if any(self.usage.is_defined_below(value, name) for value in objects) else found

    def _private_method(self, owner: Value, name: str, point: Point) -> Values:
        """Return the caller's own private method, which wins over one of that name in the receiver's class."""
        if not isinstance(owner, Instance) or (cls := self.names.class_around(point)) is None or owner.of is cls:
            return ()
        own = in_repository(self.members.own(cls, name, AS_CALLEE) or ())
        private = tuple(method for method in own if method.has(PRIVATE))
        holder = self.types.seen_as(owner, cls) if private else None
        return self.members.bind(private, holder, owner) if holder else ()


def _is_abstract(cls: Entity) -> bool:
    return not cls.is_library and (cls.kind is SymbolKind.INTERFACE or cls.has(TRAIT) or cls.has(ABSTRACT))
