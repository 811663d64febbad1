"""The methods that Java's reflection may find by a wholly computed name, in Java or in Kotlin code."""

from __future__ import annotations

from collections.abc import Iterator

from ....core.code import ComputedCall, Doubt
from ...extraction.expressions import RECEIVER, Builtin, Expression, Member, Name, Result, last_name
from ...extraction.facts import CALLS, Site, site_name
from ...linking.computed import computed_call_doubts
from ...linking.files import File, site_point
from ...linking.interfaces import Part
from ...linking.memo import TooDeep
from ...linking.values import Instance, in_repository

_LOOKUPS = frozenset({"getMethod", "getDeclaredMethod"})
_LISTINGS = frozenset(
    {"getMethods", "getDeclaredMethods", "declaredMethods", "memberFunctions", "declaredMemberFunctions"}
)
_KOTLIN_LISTINGS = frozenset({"members", "declaredMembers", "functions", "declaredFunctions"})
"""Names that list methods only after `::class`."""
_INVOCATIONS = frozenset({"invoke", "call", "callBy", "callSuspend"})
_ANNOTATION_TESTS = frozenset({"getAnnotation", "getDeclaredAnnotation", "isAnnotationPresent", "findAnnotation"})
_STRING = Builtin("String")


class Reflection(Part):
    """The part that finds the look-ups of a method whose name no string of the file gives away."""

    def doubts(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        sites = file.facts.sites
        names = set(map(site_name, sites))
        # Methods that are picked from a list by an annotation are in doubt because of that annotation.
        runs_any = not names.isdisjoint(_INVOCATIONS) and names.isdisjoint(_ANNOTATION_TESTS)
        wanted = _LOOKUPS | _LISTINGS | _KOTLIN_LISTINGS if runs_any else _LOOKUPS
        for index, site in enumerate(sites if names & wanted else ()):
            if (name := site_name(site)) in wanted and _is_computed(site):
                try:
                    if site.kind is CALLS and in_repository(self.calls.denoted_at(file, index)):
                        continue
                    classes = self._classes(file, site, site.target.owner) if type(site.target) is Member else None
                except TooDeep:
                    classes = None
                call = ComputedCall(sees_hidden="declared" in name.lower(), arguments=_parameter_count(site))
                yield from computed_call_doubts(file, site.line, classes, call)

    def _classes(self, file: File, site: Site, owner: Expression) -> list[str] | None:
        """Return the ids of the classes that `T.class` or `value.getClass()` stands for, or None if it may be any."""
        if type(owner) is Result:
            owner = file.facts.sites[owner.site].target
        if type(owner) is Builtin and owner.type == "Class" and owner.arguments:
            instance, is_literal = owner.arguments[0], True
        elif type(owner) is Builtin and owner.type == "KClass" and owner.arguments:
            instance, is_literal = owner.arguments[0], False  # It is written alike for a class and for a value.
        elif type(owner) in (Member, Name) and last_name(owner) in ("getClass", "javaClass"):
            instance, is_literal = owner.owner if type(owner) is Member else RECEIVER, False
        else:
            return None
        values = self.evaluator.evaluate(instance, site_point(file, site))
        own = [value.of.id for value in values if isinstance(value, Instance) and not value.of.is_library]
        return own if is_literal or (own and len(own) == len(values)) else None


def _is_computed(site: Site) -> bool:
    """Tell whether a site lists all methods, or asks for one by a name that is neither a literal nor a constant."""
    if site_name(site) in _KOTLIN_LISTINGS:
        return type(site.target) is Member and type(site.target.owner) is Builtin and site.target.owner.type == "KClass"
    if site_name(site) in _LISTINGS:
        return not site.arguments
    return bool(site.arguments) and site.arguments[0] != _STRING and not last_name(site.arguments[0]).isupper()


def _parameter_count(lookup: Site) -> int | None:
    """Return how many parameters a look-up asks for, or None if their classes may come in an array."""
    classes = lookup.arguments[1:]
    are_literals = all(type(cls) is Builtin and cls.type == "Class" for cls in classes)
    return len(classes) if lookup.arguments and are_literals else None
