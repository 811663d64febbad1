"""Protocols, which a class implements by having their members, without naming them."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.code import SymbolKind
from ...extraction.expressions import Defined
from ...extraction.facts import FILE_SCOPE
from ...linking.files import Entity
from ...linking.interfaces import AS_VALUE, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.values import Instance, entity_of, in_repository, is_function
from ...selection import is_test
from .extract import REQUIRED
from .subclasses import Subclasses
from .usage import UsageInference

# Every class has these, or writes them for its own reasons.
_NOT_REQUIRED = frozenset({"__init__", "__new__", "__init_subclass__", "__class_getitem__", "__repr__", "__str__"})


class Protocols(Part):
    """The structural matching of classes with the project's protocols."""

    subclasses: Subclasses
    usage: UsageInference

    def implemented_by(self, cls: Entity) -> list[Entity]:
        """Return the protocols that a class satisfies, apart from those among its ancestors."""
        if cls.kind is SymbolKind.INTERFACE or not self._exist():
            return []
        names = (name for base in self.usage.lineage(cls) for name in self._own_names(base))
        wanted = dict.fromkeys(method.parent for name in names for method in self._methods_called(name))
        return [protocol for protocol in wanted if protocol and self._is_implicit(cls, protocol)]

    def required_as(self, method: Entity) -> Iterator[Entity]:
        """Yield the protocols' methods that `method` stands in for, in its class or in one that inherits it."""
        cls = method.parent
        if cls is None or cls.kind is SymbolKind.INTERFACE or not self._exist():
            return
        for required in self._methods_called(method.name):
            protocol = required.parent
            if protocol and any(self._is_implicit(heir, protocol) for heir in self._heirs(cls, method)):
                yield required

    def _heirs(self, cls: Entity, method: Entity) -> Iterator[Entity]:
        yield cls
        for subclass in self.subclasses.descendants(cls):
            if method in map(entity_of, self.members.find(Instance(subclass), method.name, AS_VALUE)):
                yield subclass

    @memoized
    def _exist(self) -> bool:
        return bool(self.project.paths_mentioning(MentionKind.BASE + "Protocol"))

    @memoized
    def _methods_called(self, name: str) -> tuple[Entity, ...]:
        """Return the protocols' methods of that name."""
        files = filter(None, map(self.project.file, self.project.paths_mentioning(REQUIRED + name)))
        return tuple(
            file.entities[binding.value.definition]
            for file in files
            for binding in self.project.bindings(file, FILE_SCOPE, REQUIRED + name)
            if type(binding.value) is Defined and name not in _NOT_REQUIRED
        )

    @memoized
    def _is_implicit(self, cls: Entity, protocol: Entity) -> bool:
        """Tell whether a class satisfies a protocol that it does not inherit from."""
        if protocol in self.usage.lineage(cls) or (is_test(protocol.file.path) and not is_test(cls.file.path)):
            return False
        names = {name for base in self.usage.lineage(protocol) for name in self._own_names(base)} - _NOT_REQUIRED
        required = (self.members.find(Instance(protocol), name, AS_VALUE) for name in sorted(names))
        return all(self._has(cls, found[0]) for found in map(in_repository, required) if found)

    def _own_names(self, cls: Entity) -> list[str]:
        names = self.project.names(cls.file, cls.definition.scope)
        return [name for name in names if name.isidentifier() and name not in ("__slots__", "__doc__")]

    def _has(self, cls: Entity, required: Entity) -> bool:
        """Tell whether a class has a member that can stand in for `required`. A foreign base may have any."""
        found = self.members.find(Instance(cls), required.name, AS_VALUE)
        methods = [method for method in in_repository(found) if is_function(method)]
        if not methods or not is_function(required):
            return bool(found)
        return any(_can_stand_in(method, required) for method in methods)


def _can_stand_in(method: Entity, required: Entity) -> bool:
    """Tell whether a method takes as many arguments as the protocol's callers pass, and needs no more."""
    offered, passed = method.definition.parameters, required.definition.parameters
    if any(parameter.variadic for parameter in passed):
        return True
    needed = sum(not (parameter.optional or parameter.variadic) for parameter in offered)
    return needed <= len(passed) and (len(passed) <= len(offered) or any(parameter.variadic for parameter in offered))
