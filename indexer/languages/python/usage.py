"""Types for code that writes none, from how the project uses it.

Three kinds of evidence count: what callers pass to a parameter, what subclasses give a mixin, and the one family of
classes that has every attribute used on a value. A single matching name is no evidence, unless it is private.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from logging import Logger
from pathlib import Path
from socket import socket
from threading import Thread
from typing import Self

from ....core.code import Edge, SymbolKind
from ...extraction.expressions import RECEIVER, Expression, Member, Name
from ...extraction.facts import NONE, Site
from ...linking.calls import pair_arguments, site_place
from ...linking.files import Entity, File, Place
from ...linking.memo import remembered
from ...linking.mentions import Mention
from ...linking.resolver import Target
from ...linking.values import (
    AS_CALLEE,
    AS_TYPE,
    AS_VALUE,
    Bound,
    Foreign,
    Instance,
    Role,
    Value,
    Values,
    entity_of,
    union,
)
from ...selection import is_test
from .attributes import USED, binding_scope
from .extract import CLASS_METHOD, STATIC
from .names import PythonNames

_COMMON_TYPES = (str, bytes, list, dict, set, int, float, io.StringIO, re.Match, re.Pattern)
_COMMON = frozenset(
    name for kind in (*_COMMON_TYPES, datetime, Decimal, Logger, Path, socket, Thread) for name in dir(kind)
)
# A name that is mentioned more widely than this says little, and would be slow to follow.
_MOST_FILES = 12
_MOST_CALLS = 8
_MOST_NAMES = 3


class UsageResolver(PythonNames):
    _asks_callers = True

    @cached_property
    def _in_callers(self) -> Self:
        """Reads what callers pass. Asking their callers in turn would tie a whole project into one cycle."""
        resolver = type(self)(self.project, self.language)
        resolver.library, resolver._asks_callers = self.library, False
        return resolver

    def edges(self, file: File) -> list[Edge]:
        self._targets: dict[tuple[int, Expression, int], list[Target]] = {}
        return super().edges(file)

    def use_targets(self, file: File, site: Site) -> Iterator[Target]:
        """Most references are to `self.x` or to a global, which mean the same throughout a class's methods."""
        around = _steady_scope(file, site)
        if around == NONE:
            return super().use_targets(file, site)
        known = self._targets.get(key := (around, site.target, NONE))
        if known is None:
            known = self._targets[key] = [*super().use_targets(file, site)]
        return iter(known)

    def call_targets(self, file: File, index: int) -> Iterator[Target]:
        """The same goes for calls. Of the arguments, only their number tells overloads apart."""
        site = file.facts.sites[index]
        around = _steady_scope(file, site)
        if around == NONE:
            return super().call_targets(file, index)
        known = self._targets.get(key := (around, site.target, len(site.arguments)))
        if known is None:
            known = self._targets[key] = [*super().call_targets(file, index)]
        return iter(known)

    def denote(self, expression: Expression, place: Place, role: Role) -> Values:
        if type(expression) is Name:
            return self.lookup(expression.name, place, role)
        if type(expression) is not Member or role is AS_TYPE or not place.file.path:
            return super().denote(expression, place, role)
        if owners := self.evaluate(expression.owner, place):
            if len(owners) == 1:
                found = self.members(owners[0], expression.name, role)
            else:
                found = union([self.members(owner, expression.name, role) for owner in owners])
            if found:
                return found
            classes = (owner.of for owner in owners if isinstance(owner, Instance))
            is_own = self._is_receiver(expression.owner, place)
            return union(self._from_heirs(cls, expression.name) for cls in classes) if is_own else ()
        used = self._attributes_used(expression.owner, place)
        if expression.name not in used:
            if role is not AS_CALLEE:
                return ()
            used = (expression.name,)
        if len(used) == 1 and not used[0].startswith("_"):
            return ()
        fitting = self._classes_with(used, is_test(place.file.path))
        return fitting and self._one_member([self.members(value, expression.name, role) for value in fitting])

    @remembered
    def passed_to(self, function: Entity, parameter: str) -> Values:
        """What callers pass, as far as it has the attributes that the function uses."""
        if not self._asks_callers:
            return ()
        used = self._noted(function.file, function.definition.scope, parameter)
        passed = []
        for file, index in self._in_callers._calls_of(function):
            site = file.facts.sites[index]
            positions = [at for at, receiving in pair_arguments(function, site) if receiving.name == parameter]
            passed += (self._in_callers.evaluate(site.arguments[at], site_place(file, site)) for at in positions)
        return tuple(value for value in union(passed) if self._may_have(value, used))

    @remembered
    def _calls_of(self, function: Entity) -> tuple[tuple[File, int], ...]:
        cls = function.parent
        is_constructor = cls is not None and function.kind is SymbolKind.CONSTRUCTOR
        called = cls if cls and is_constructor else function
        if called.is_local:
            self.project.bindings(called.file, called.definition.outer_scope, called.name)
            sites = [(called.file, index) for index in called.file.mentions.get(Mention.CALL + called.name, ())]
        else:
            sites = self._mentions(Mention.CALL, called.name, is_test(function.file.path))
        same = {called, *(entity_of(above) for above in self.overridden(function) if not is_constructor)}
        return tuple(
            (file, index)
            for file, index in sites[:_MOST_CALLS]
            if any(entity_of(one) in same and not _needs_receiver(one) for one in self.denoted_at(file, index))
        )

    @remembered
    def _from_heirs(self, cls: Entity, name: str) -> Values:
        """A mixin or a template method uses what only its subclasses have."""
        found = []
        for file, index in self._mentions(Mention.BASE, cls.name, is_test(cls.file.path)):
            heir = file.entities[index]
            if self.seen_as(Instance(heir), cls):
                members = self.members(Instance(heir), name, AS_VALUE) or self._from_heirs(heir, name)
                found += (one for one in members if isinstance(one, Bound))
        return tuple({one.member: one for one in reversed(found)}.values())

    @remembered
    def _classes_with(self, used: tuple[str, ...], with_tests: bool) -> Values:
        """The topmost classes that have all these attributes."""
        telling = [name for name in used if name not in _COMMON and not name.startswith("__")]
        if not telling:
            return ()
        holders = []
        for name in telling[:_MOST_NAMES]:
            holders += (file.entities[index].parent for file, index in self._mentions(Mention.MEMBER, name, with_tests))
        instances = [Instance(cls) for cls in dict.fromkeys(holders) if cls]
        fitting = [one for one in instances if all(self._has(one, name) for name in used)]
        return tuple(one for one in fitting if not any(self.seen_as(one, o.of) for o in fitting if o is not one))

    def _one_member(self, choices: list[Values]) -> Values:
        return choices[0] if len({tuple(map(entity_of, choice)) for choice in choices}) == 1 else ()

    def _has(self, value: Value, name: str) -> bool:
        return any(map(entity_of, self.members(value, name, AS_VALUE)))

    def _may_have(self, value: Value, used: tuple[str, ...]) -> bool:
        if isinstance(value, Instance | Entity):
            return not used or any(self.members(value, name, AS_VALUE) for name in used)
        return isinstance(value, Foreign)

    def _mentions(self, kind: Mention, name: str, with_tests: bool) -> list[tuple[File, int]]:
        """What tests pass in or derive says nothing of the code that they test."""
        paths = [path for path in self.project.paths_mentioning(kind + name) if with_tests or not is_test(path)]
        return [] if len(paths) > _MOST_FILES else list(self._places(paths, kind + name))

    def _places(self, paths: list[str], mention: str) -> Iterator[tuple[File, int]]:
        for file in filter(None, map(self.project.file, paths)):
            yield from ((file, index) for index in self.project.mentions(file, mention))

    def _attributes_used(self, owner: Expression, place: Place) -> tuple[str, ...]:
        if type(owner) is Name:
            scope = self._binding_scope(owner.name, place)
            return () if scope == NONE else self._noted(place.file, scope, owner.name)
        if type(owner) is Member and self._is_receiver(owner.owner, place) and (cls := self.class_around(place)):
            return self._noted(cls.file, cls.definition.scope, owner.name)
        return ()

    def _noted(self, file: File, scope: int, name: str) -> tuple[str, ...]:
        notes = self.project.bindings(file, scope, USED + name)
        return tuple([note.value.name for note in notes if type(note.value) is Name]) if notes else ()

    def _is_receiver(self, written: Expression, place: Place) -> bool:
        if type(written) is not Name or (scope := self._binding_scope(written.name, place)) == NONE:
            return False
        return self.project.bindings(place.file, scope, written.name)[0].value == RECEIVER

    def _binding_scope(self, name: str, place: Place) -> int:
        self.project.bindings(place.file, place.scope, name)  # One key stands for every scope of a function.
        return binding_scope(place.file.scopes, place.scope, name)


def _steady_scope(file: File, site: Site) -> int:
    """The class or file around a function, if a reference in its body does not depend on that function."""
    root = site.target.owner if type(site.target) is Member else site.target
    scope = file.scopes[site.scope]
    if type(root) is not Name or scope.local_root != site.scope or scope.owner == NONE:
        return NONE
    function = file.facts.definitions[scope.owner]
    if function.scope != site.scope or site.start < function.body_start:
        return NONE
    bindings = scope.names.get(root.name)
    if root.name == "self":
        return scope.parent if bindings and len(bindings) == 1 and bindings[0].value == RECEIVER else NONE
    return NONE if bindings else scope.parent


def _needs_receiver(callee: Value) -> bool:
    """In `Base.method(self, x)`, the arguments are shifted by one."""
    if not isinstance(callee, Bound) or not isinstance(callee.receiver, Entity):
        return False
    return not (callee.member.has(STATIC) or callee.member.has(CLASS_METHOD))
