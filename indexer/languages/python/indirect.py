"""The functions that run where another name is written: wrappers, accessors, and registered implementations."""

from __future__ import annotations

from collections.abc import Iterator

from ...extraction.expressions import Member, Name, Result
from ...extraction.facts import RETURNED
from ...linking.files import Entity, File, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.values import Foreign, Instance, Value, Values, argument, entity_of, in_repository, is_function, union
from .extract import PROPERTY, SETTER, WRAPPER
from .usage import UsageInference, is_ours

_MOST_FILES = 200


class IndirectCalls(Part):
    """Decorators, properties, `__getattr__` and `singledispatch`."""

    usage: UsageInference

    @memoized
    def replacements(self, function: Entity) -> Values:
        """Return the objects, other than functions, that a function's decorators put in its place."""
        decorators = self.project.definition(function).value
        results = self.evaluator.evaluate(decorators, function.signature_point) if decorators else ()
        return tuple(value for value in results if isinstance(value, Instance) and not value.of.is_library)

    def computed_attribute(self, owner: Value, name: str) -> Values:
        """Return what the owner's `__getattr__` gives for a name. Most pass the name on to an object that they wrap."""
        if type(owner) is not Instance or name.startswith("__"):
            return ()
        found = []
        for method in filter(is_function, in_repository(self.members.find(owner, "__getattr__", AS_CALLEE))):
            file, definition = method.file, method.definition
            asked = [Name(parameter.name) for parameter in definition.parameters]
            for binding in self.project.bindings(file, definition.scope, RETURNED):
                call = file.facts.sites[binding.value.site] if type(binding.value) is Result else None
                if call and call.target == Name("getattr") and [*call.arguments[1:2]] == asked:
                    wrapped = self.evaluator.evaluate(call.arguments[0], site_point(file, call))
                    found += [self.members.find(value, name, AS_CALLEE) for value in wrapped]
                else:
                    found.append(self.names.values_of(file, [binding]))
        return tuple(filter(is_ours, union(found)))

    def wrappers(self, file: File, index: int) -> Values:
        """Return the functions that run when the result of the decorator at a site is called."""
        results = self.calls.result(file, index)
        objects = union(self.members.find(value, "__call__", AS_CALLEE) for value in results if type(value) is Instance)
        # A decorator that returns its argument may give any function that it decorates, and those are no wrappers.
        inner = (value for value in results if type(value) is Entity and value.is_local and not value.definition.value)
        wrapping = (value for value in results if type(value) is Entity and value.has(WRAPPER))
        return tuple(filter(is_function, (*objects, *inner, *wrapping)))

    def accessors(self, member: Entity, is_assigned: bool) -> list[Entity]:
        """Return the getters, or the setters, that run when a member is read or assigned."""
        if type(value := member.definition.value) is Result:
            return self._given_to_property(member, value, is_assigned)
        return [member] if member.has(SETTER if is_assigned else PROPERTY) else []

    def _given_to_property(self, field: Entity, value: Result, is_assigned: bool) -> list[Entity]:
        if getattr(field.file.facts.sites[value.site].target, "name", "") != "property":
            return []
        held = self.evaluator.evaluate(value, field.signature_point)
        given = union(argument(made, int(is_assigned)) for made in held if isinstance(made, Foreign))
        return [function for function in in_repository(given) if is_function(function)]

    @memoized
    def registered(self, generic: Entity) -> tuple[Entity, ...]:
        """Return the implementations that are registered with a `singledispatch` function."""
        sites = self.usage.mentions(MentionKind.CALL + "register", True, _MOST_FILES)
        return tuple(
            dict.fromkeys(found for file, index in sites for found in self._registered_at(file, index, generic))
        )

    def _registered_at(self, file: File, index: int, generic: Entity) -> Iterator[Entity]:
        site = file.facts.sites[index]
        if type(site.target) is not Member:
            return
        point = site_point(file, site)
        if generic not in map(entity_of, self.evaluator.denote(site.target.owner, point, AS_VALUE)):
            return
        if (owner := file.owner(site.scope)) and site.start < owner.definition.name_start:
            yield owner
        elif site.arguments:
            yield from filter(is_function, in_repository(self.evaluator.evaluate(site.arguments[-1], point)))
