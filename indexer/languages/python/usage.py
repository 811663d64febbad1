"""Types for code that writes none, from what callers pass to a parameter and what others assign to a field."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, Expression, Member, Name, Special, last_name
from ...extraction.facts import FILE_SCOPE, NONE
from ...linking.files import Entity, File, Point, pair_arguments, site_point
from ...linking.interfaces import AS_VALUE, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.resolver import Resolver
from ...linking.values import Bound, Foreign, Instance, Value, Values, entity_of, in_repository, is_function, union
from ...selection import is_test
from .attribute_uses import CALLED_ON, USED, binding_scope
from .extract import CLASS_METHOD, STATIC
from .fixture_values import FixtureValues
from .stores import ASSIGNED

_EXAMPLES = re.compile(r"(?:^|/)(?:examples?|demos?|samples?|benchmarks?|docs?)/")
# A name that is mentioned more widely than this says little, and would be slow to follow.
_MOST_FILES = 12
_MOST_CALLS = 8
_SHARED_PARTS = ("families", "finder", "members", "modules", "subclasses", "wildcards")


class UsageInference(Part):
    """The part that infers the types of untyped parameters and receivers."""

    fixtures: FixtureValues
    asks_callers = True

    @cached_property
    def parts_for_callers(self) -> dict[str, Any]:
        """The parts of a second resolver, which does not ask callers in turn: that would make a project one cycle."""
        parts = Resolver(self.project, self.language).parts
        shared = {name: getattr(self, name) for name in _SHARED_PARTS}
        for part in parts.values():  # These work on declarations, so one of each serves both resolvers.
            vars(part).update(shared)
        parts["usage"].asks_callers = False
        return parts

    @property
    def _in_callers(self) -> UsageInference:
        return self.parts_for_callers["usage"]

    @memoized
    def passed_to(self, function: Entity, parameter: str) -> Values:
        """Return the values that callers pass to a parameter and that have the attributes that the function uses."""
        if function.definition.harness and (given := self.fixtures.given_to(function, parameter)):
            return given
        used = self._recorded_uses(function.file, function.definition.scope, parameter)
        if used and not any(self.project.paths_mentioning(MentionKind.MEMBER + name) for name in used):
            return ()  # No class of the project would do.
        passed = [self._in_callers.evaluator.evaluate(*given) for given in self.arguments_for(function, parameter)]
        values = tuple(value for value in union(passed) if self._may_have(value, used))
        return values if all(passed) or not used else union((self._widened(value, used),) for value in values)

    def arguments_for(self, function: Entity, parameter: str) -> Iterator[tuple[Expression, Point]]:
        """Yield what the first few callers pass to a parameter, each with its place."""
        for file, index in self._in_callers._calls_of(function) if self.asks_callers else ():
            site = file.facts.sites[index]
            for position, receiving in pair_arguments(function, site):
                if receiving.name == parameter:
                    yield site.arguments[position], site_point(file, site)

    def _widened(self, value: Value, used: tuple[str, ...]) -> Value:
        """Return an instance of the topmost class that has all of `used`, since unknown callers may pass a sibling."""
        bases = map(Instance, reversed(self.lineage(value.of)[1:])) if type(value) is Instance else ()
        fitting = (base for base in bases if all(in_repository(self.members.find(base, n, AS_VALUE)) for n in used))
        return next(fitting, value)

    @memoized
    def _calls_of(self, function: Entity) -> tuple[tuple[File, int], ...]:
        """Return the first few sites that call `function`, each as its file and index."""
        cls = function.parent
        is_constructor = cls is not None and function.kind is SymbolKind.CONSTRUCTOR
        called = cls if cls and is_constructor else function
        if called.is_local:
            self.project.bindings(called.file, called.definition.outer_scope, called.name)
            sites = [(called.file, index) for index in called.file.mentions.get(MentionKind.CALL + called.name, ())]
        else:
            sites = self.mentions(MentionKind.CALL + called.name, is_aside(function.file.path))
        same = {called, *(entity_of(above) for above in self.overrides.overridden(function) if not is_constructor)}
        return tuple(site for site in sites[:_MOST_CALLS] if same.intersection(self._callees_at(*site)))

    def _callees_at(self, file: File, index: int) -> list[Entity | None]:
        return [entity_of(callee) for callee in self.calls.denoted_at(file, index) if not _needs_receiver(callee)]

    @memoized
    def lineage(self, cls: Entity) -> tuple[Entity, ...]:
        """Return a class and its ancestors in the project."""
        above = (base.of for base in self.types.ancestors(cls) if isinstance(base, Instance))
        return (cls, *(base for base in above if not base.is_library))

    @memoized
    def assigned_elsewhere(self, field: Entity) -> Values:
        """Return what `other.field = value` stores, where `other` is of the field's class or of no known one."""
        if not self.asks_callers or (cls := field.parent) is None:
            return ()
        evaluate, found = self._in_callers.evaluator.evaluate, []
        for file in self._files_with(ASSIGNED + field.name, is_aside(field.file.path), _MOST_FILES):
            for binding in self.project.bindings(file, FILE_SCOPE, ASSIGNED + field.name)[:_MOST_CALLS]:
                if type(binding.value) is Special:
                    point = Point(file, binding.written_in, binding.start - 1)
                    owners = evaluate(binding.value.operands[0], point)
                    if any(self._is_related(owner, cls) for owner in owners) or (not owners and file is field.file):
                        found.append(evaluate(binding.value.operands[1], point))
        return tuple(value for value in union(found) if isinstance(value, Instance) or entity_of(value))

    def _is_related(self, value: Value, cls: Entity) -> bool:
        other = value.of if isinstance(value, Instance) else value
        return type(other) is Entity and other.is_type and self.are_related(cls, other)

    def are_related(self, first: Entity, second: Entity) -> bool:
        """Tell whether two classes are the same, or one derives from the other."""
        return first in self.lineage(second) or second in self.lineage(first)

    def _may_have(self, value: Value, used: tuple[str, ...]) -> bool:
        if is_function(value):
            return not used
        if isinstance(value, Instance | Entity):
            return not used or any(self.members.find(value, name, AS_VALUE) for name in used)
        return isinstance(value, Foreign)

    def mentions(self, mention: str, with_tests: bool, most: int = _MOST_FILES) -> list[tuple[File, int]]:
        """Return the file and index of each mention, or nothing if more than `most` files have one.

        Code outside tests leaves tests out, because what a test passes or derives says nothing of that code.
        """
        files = self._files_with(mention, with_tests, most)
        return [(file, index) for file in files for index in self.project.mentions(file, mention)]

    def _files_with(self, mention: str, with_tests: bool, most: int) -> list[File]:
        paths = [path for path in self.project.paths_mentioning(mention) if with_tests or not is_aside(path)]
        files = filter(None, map(self.project.file, paths)) if len(paths) <= most else ()
        return [file for file in files if file.facts.language == self.language.name]

    def attributes_used(self, owner: Expression, point: Point) -> tuple[str, ...]:
        """Return the attributes that are used on a variable in its function, or on a field in its class."""
        if type(owner) is Name:
            scope = self.binding_scope(owner.name, point)
            return () if scope == NONE else self._recorded_uses(point.file, scope, owner.name)
        if type(owner) is Member and (cls := self.class_of_receiver(owner.owner, point)):
            return self._recorded_uses(cls.file, cls.definition.scope, owner.name)
        return ()

    def used_on_namesakes(self, name: str, file: File) -> tuple[str, ...]:
        """Return the attributes that a file uses on any variable or field of that name."""
        return self._recorded_uses(file, FILE_SCOPE, name)

    @memoized
    def called_on_namesakes(self, name: str, with_tests: bool) -> tuple[str, ...]:
        """Return the methods, other than standard ones, that the project calls on anything of that name."""
        files = self._files_with(CALLED_ON + name, with_tests, _MOST_FILES)
        uses = (use.value for file in files for use in self.project.bindings(file, FILE_SCOPE, CALLED_ON + name))
        return tuple(name for name, _ in Counter(map(last_name, uses)).most_common())

    def class_of_receiver(self, written: Expression, point: Point) -> Entity | None:
        """Return the class around `point` if `written` is its `self`."""
        return self.names.class_around(point) if self._is_receiver(written, point) else None

    def _recorded_uses(self, file: File, scope: int, name: str) -> tuple[str, ...]:
        uses = self.project.bindings(file, scope, USED + name)
        return tuple([use.value.name for use in uses if type(use.value) is Name]) if uses else ()

    def _is_receiver(self, written: Expression, point: Point) -> bool:
        if type(written) is not Name or (scope := self.binding_scope(written.name, point)) == NONE:
            return False
        return point.file.scopes[scope].names[written.name][0].value == RECEIVER

    def binding_scope(self, name: str, point: Point) -> int:
        self.project.bindings(point.file, point.scope, name)  # One key stands for every scope of a function.
        return binding_scope(point.file.scopes, point.scope, name)


@lru_cache(maxsize=20_000)
def is_aside(path: str) -> bool:
    """Tell whether a file is a test or an example, which use the project's code without being part of it."""
    return is_test(path) or bool(_EXAMPLES.search(path))


def is_ours(value: Value) -> bool:
    """Tell whether a value is a definition of the project, or an object of one of its classes."""
    entity = value.of if type(value) is Instance else entity_of(value)
    return entity is not None and not entity.is_library


def _needs_receiver(callee: Value) -> bool:
    """Tell whether the receiver is passed as the first argument, as in `Base.method(self, x)`."""
    if not isinstance(callee, Bound) or not isinstance(callee.receiver, Entity):
        return False
    return not (callee.member.has(STATIC) or callee.member.has(CLASS_METHOD))
