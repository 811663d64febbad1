"""Types for code that writes none, from how the project uses it.

Three kinds of evidence count: what callers pass to a parameter, what subclasses give a mixin, and the one family of
classes that has every attribute used on a value. A single matching name is no evidence, unless it is private.
"""

from __future__ import annotations

import io
import re
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from logging import Logger
from pathlib import Path
from socket import socket
from threading import Thread

from ....core.code import SymbolKind
from ...extraction.expressions import RECEIVER, Expression, Member, Name
from ...extraction.facts import NONE
from ...linking.files import Entity, File, Point, pair_arguments, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, NameRole, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.resolver import Resolver
from ...linking.values import Bound, Foreign, Instance, Value, Values, entity_of, union
from ...selection import is_test
from .extract import CLASS_METHOD, STATIC, USED, binding_scope

_COMMON_TYPES = (str, bytes, list, dict, set, int, float, io.StringIO, re.Match, re.Pattern)
_COMMON = frozenset(
    name for kind in (*_COMMON_TYPES, datetime, Decimal, Logger, Path, socket, Thread) for name in dir(kind)
)
# A name that is mentioned more widely than this says little, and would be slow to follow.
_MOST_FILES = 12
_MOST_CALLS = 8
_MOST_NAMES = 3


class UsageInference(Part):
    """The part that infers the types of untyped parameters and receivers."""

    asks_callers = True

    @cached_property
    def _in_callers(self) -> UsageInference:
        """This part in a second resolver, which does not ask callers in turn: that would make a project one cycle."""
        usage: UsageInference = Resolver(self.project, self.language).parts["usage"]
        usage.modules.library, usage.asks_callers = self.modules.library, False
        return usage

    def member_in_subclasses(self, written: Member, owners: Values, point: Point) -> Values:
        """Return what `self.name` denotes in the subclasses of `owners`, which themselves lack it."""
        if not self._is_receiver(written.owner, point):
            return ()
        return union(self._in_subclasses(owner.of, written.name) for owner in owners if isinstance(owner, Instance))

    def member_of_unknown(self, written: Member, point: Point, role: NameRole) -> Values:
        """Return what `owner.name` denotes, going by the attributes that are used on an owner of unknown type."""
        used = self._attributes_used(written.owner, point)
        if written.name not in used:
            if role is not AS_CALLEE:
                return ()
            used = (written.name,)
        if len(used) == 1 and not used[0].startswith("_"):
            return ()
        classes = self._classes_with(used, is_test(point.file.path))
        choices = [self.members.find(value, written.name, role) for value in classes]
        return choices[0] if len({tuple(map(entity_of, choice)) for choice in choices}) == 1 else ()

    @memoized
    def passed_to(self, function: Entity, parameter: str) -> Values:
        """Return the values that callers pass to a parameter and that have the attributes that the function uses."""
        if not self.asks_callers:
            return ()
        used = self._recorded_uses(function.file, function.definition.scope, parameter)
        callers, passed = self._in_callers, []
        for file, index in callers._calls_of(function):
            site = file.facts.sites[index]
            positions = [at for at, receiving in pair_arguments(function, site) if receiving.name == parameter]
            passed += (callers.evaluator.evaluate(site.arguments[at], site_point(file, site)) for at in positions)
        return tuple(value for value in union(passed) if self._may_have(value, used))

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
            sites = self._mentions(MentionKind.CALL, called.name, is_test(function.file.path))
        same = {called, *(entity_of(above) for above in self.overrides.overridden(function) if not is_constructor)}
        return tuple(site for site in sites[:_MOST_CALLS] if same.intersection(self._callees_at(*site)))

    def _callees_at(self, file: File, index: int) -> list[Entity | None]:
        return [entity_of(callee) for callee in self.calls.denoted_at(file, index) if not _needs_receiver(callee)]

    @memoized
    def _in_subclasses(self, cls: Entity, name: str) -> Values:
        """Return the member `name` of the subclasses of `cls`, on which a mixin or a template method relies."""
        found = []
        for file, index in self._mentions(MentionKind.BASE, cls.name, is_test(cls.file.path)):
            subclass = file.entities[index]
            if self.types.seen_as(Instance(subclass), cls):
                members = self.members.find(Instance(subclass), name, AS_VALUE) or self._in_subclasses(subclass, name)
                found += (member for member in members if isinstance(member, Bound))
        return tuple({member.member: member for member in reversed(found)}.values())

    @memoized
    def _classes_with(self, used: tuple[str, ...], with_tests: bool) -> Values:
        """Return instances of the topmost classes that have all the attributes in `used`."""
        distinctive = [name for name in used if name not in _COMMON and not name.startswith("__")]
        if not distinctive:
            return ()
        holders = []
        for name in distinctive[:_MOST_NAMES]:
            members = self._mentions(MentionKind.MEMBER, name, with_tests)
            holders += (file.entities[index].parent for file, index in members)
        instances = [Instance(cls) for cls in dict.fromkeys(holders) if cls]
        fitting = [instance for instance in instances if all(self._has(instance, name) for name in used)]
        return tuple(value for value in fitting if not self._has_base_among(value, fitting))

    def _has_base_among(self, value: Instance, others: list[Instance]) -> bool:
        return any(self.types.seen_as(value, other.of) for other in others if other is not value)

    def _has(self, value: Value, name: str) -> bool:
        return any(map(entity_of, self.members.find(value, name, AS_VALUE)))

    def _may_have(self, value: Value, used: tuple[str, ...]) -> bool:
        if isinstance(value, Instance | Entity):
            return not used or any(self.members.find(value, name, AS_VALUE) for name in used)
        return isinstance(value, Foreign)

    def _mentions(self, kind: MentionKind, name: str, with_tests: bool) -> list[tuple[File, int]]:
        """Return the file and index of each mention, or nothing if too many files have one.

        Code outside tests leaves tests out, because what a test passes or derives says nothing of that code.
        """
        paths = [path for path in self.project.paths_mentioning(kind + name) if with_tests or not is_test(path)]
        files = filter(None, map(self.project.file, paths)) if len(paths) <= _MOST_FILES else ()
        return [(file, index) for file in files for index in self.project.mentions(file, kind + name)]

    def _attributes_used(self, owner: Expression, point: Point) -> tuple[str, ...]:
        if type(owner) is Name:
            scope = self._binding_scope(owner.name, point)
            return () if scope == NONE else self._recorded_uses(point.file, scope, owner.name)
        if type(owner) is Member and self._is_receiver(owner.owner, point) and (cls := self.names.class_around(point)):
            return self._recorded_uses(cls.file, cls.definition.scope, owner.name)
        return ()

    def _recorded_uses(self, file: File, scope: int, name: str) -> tuple[str, ...]:
        uses = self.project.bindings(file, scope, USED + name)
        return tuple([use.value.name for use in uses if type(use.value) is Name]) if uses else ()

    def _is_receiver(self, written: Expression, point: Point) -> bool:
        if type(written) is not Name or (scope := self._binding_scope(written.name, point)) == NONE:
            return False
        return self.project.bindings(point.file, scope, written.name)[0].value == RECEIVER

    def _binding_scope(self, name: str, point: Point) -> int:
        self.project.bindings(point.file, point.scope, name)  # One key stands for every scope of a function.
        return binding_scope(point.file.scopes, point.scope, name)


def _needs_receiver(callee: Value) -> bool:
    """Tell whether the receiver is passed as the first argument, as in `Base.method(self, x)`."""
    if not isinstance(callee, Bound) or not isinstance(callee.receiver, Entity):
        return False
    return not (callee.member.has(STATIC) or callee.member.has(CLASS_METHOD))
