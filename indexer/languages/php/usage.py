"""Types for code that writes none, or too wide a one, from how the project uses it.

Three kinds of evidence count: what callers pass to a parameter, which subclasses have a method that their base lacks,
and the one family of classes that has every method called on a value. None is proof, so what they find is unsure.
"""

from __future__ import annotations

from functools import cached_property

from ....core.code import CALLABLE_KINDS, SymbolKind
from ...extraction.expressions import RECEIVER, Expression, Member, Name
from ...linking.files import Entity, File, Point, pair_arguments, site_point
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.resolver import Resolver
from ...linking.values import (
    Foreign,
    Instance,
    Value,
    Values,
    entity_of,
    in_repository,
    is_function,
    is_open,
    union,
)
from ...selection import is_test
from .forms import USED
from .values import closed, unsure

# A name that is mentioned more widely than this says little, and would be slow to follow.
_MOST_FILES = 40
_MOST_CALLS = 12
_MOST_SUBTYPES = 400


class UsageInference(Part):
    """The part that works back from a definition to its callers and its subtypes."""

    asks_callers = True

    @cached_property
    def _in_callers(self) -> UsageInference:
        """This part in a second resolver, which does not ask callers in turn: that would make a project one cycle."""
        usage: UsageInference = Resolver(self.project, self.language).parts["usage"]
        usage.modules.library, usage.asks_callers = self.modules.library, False
        return usage

    @memoized
    def passed_to(self, function: Entity, parameter: str) -> Values:
        """Return the values that callers pass to a parameter."""
        if not self.asks_callers:
            return ()
        callers, passed = self._in_callers, []
        for file, index in callers._calls_of(function):
            site = file.facts.sites[index]
            positions = [at for at, receiving in pair_arguments(function, site) if receiving.name == parameter]
            passed += (callers.evaluator.evaluate(site.arguments[at], site_point(file, site)) for at in positions)
        # A caller's type variables mean nothing here, and a function that is passed is not called by its name.
        values = closed(union(passed))
        return unsure(tuple(value for value in values if not (is_open(value) or entity_of(value))))

    @memoized
    def _calls_of(self, function: Entity) -> tuple[tuple[File, int], ...]:
        """Return the first few sites in functions that call `function`, each as its file and index."""
        cls, with_tests = function.parent, is_test(function.file.path)
        if cls and function.kind is SymbolKind.CONSTRUCTOR:
            return self._constructions(cls, function)
        same = {function, *in_repository(self.overrides.overridden(function))}
        sites = self._calls_named(function.name, with_tests)
        return tuple(site for site in sites if same.intersection(map(entity_of, self.calls.denoted_at(*site))))

    def _constructions(self, cls: Entity, constructor: Entity) -> tuple[tuple[File, int], ...]:
        found = []
        for subtype in (cls, *self.subtypes(cls)[:_MOST_CALLS]):
            own = in_repository(self.members.find(Instance(subtype), constructor.name, AS_CALLEE))
            if constructor in own:
                sites = self._calls_named(subtype.name, is_test(cls.file.path))
                found += (site for site in sites if subtype in self.calls.denoted_at(*site))
            else:  # Its own constructor may call `parent::__construct`.
                indexes = self.project.mentions(subtype.file, MentionKind.CALL + constructor.name)
                sites = [(subtype.file, index) for index in indexes]
                found += (site for site in sites if constructor in map(entity_of, self.calls.denoted_at(*site)))
        return tuple(found[:_MOST_CALLS])

    def _calls_named(self, name: str, with_tests: bool) -> list[tuple[File, int]]:
        """Return a few calls of a name. A script's own code is left out: no key tells where its variables change."""
        sites = self._mentions(MentionKind.CALL + name, with_tests)
        owners = (file.owner(file.facts.sites[index].scope) for file, index in sites)
        inside = [site for site, owner in zip(sites, owners, strict=True) if owner and owner.kind in CALLABLE_KINDS]
        return inside[:_MOST_CALLS]

    @memoized
    def subtypes(self, cls: Entity) -> tuple[Entity, ...]:
        """Return the classes that extend, implement or use `cls`, the nearest first."""
        found = dict.fromkeys([cls])
        pending = [cls]
        for current in pending:
            for subtype in self._direct_subtypes(current):
                if subtype not in found and len(found) <= _MOST_SUBTYPES:
                    found[subtype] = None
                    pending.append(subtype)
        return tuple(pending[1:])

    @memoized
    def _direct_subtypes(self, cls: Entity) -> tuple[Entity, ...]:
        mentions = self._mentions(MentionKind.BASE + cls.name, with_tests=True, most_files=_MOST_SUBTYPES)
        others = (file.entities[index] for file, index in mentions)
        return tuple(other for other in others if cls in self.classes_of((*self.types.bases(other),)))

    @memoized
    def is_defined_below(self, owner: Value, name: str) -> bool:
        """Tell whether a subtype in the repository defines a method that `owner` has only from outside, if at all."""
        if not self.project.paths_mentioning(MentionKind.MEMBER + name):
            return False
        classes = self.classes_of((owner,))
        if type(owner) is Foreign:
            base = MentionKind.BASE + owner.type.rpartition("\\")[2]
            mentions = self._mentions(base, with_tests=True, most_files=_MOST_SUBTYPES)
            classes = [file.entities[index] for file, index in mentions]
        return any(self._has(subtype, name) for cls in classes for subtype in (cls, *self.subtypes(cls)))

    def method_by_use(self, owners: Values, written: Member, point: Point) -> Values:
        """Return the method that a call means if `owners`, which may be empty, are not known to have it."""
        used = self._methods_used(written.owner, point)
        used = (written.name, *(name for name in used if name != written.name))
        with_tests = is_test(point.file.path)
        classes = tuple(self.classes_of(owners))
        if not classes and len(used) == 1 and not written.name.startswith("_"):
            return ()
        return self._method_by_use(classes, used, with_tests)

    @memoized
    def _method_by_use(self, classes: tuple[Entity, ...], used: tuple[str, ...], with_tests: bool) -> Values:
        name = used[0]
        if any(len(self.subtypes(cls)) >= _MOST_SUBTYPES for cls in classes):
            return ()  # The list is cut short.
        if classes:
            subtypes = (subtype for cls in classes for subtype in self.subtypes(cls))
            holders = [cls for cls in subtypes if (with_tests or not is_test(cls.file.path)) and self._has(cls, name)]
        else:
            mentions = (found for other in used for found in self._mentions(MentionKind.MEMBER + other, with_tests))
            parents = dict.fromkeys(file.entities[index].parent for file, index in mentions)
            holders = [cls for cls in parents if cls and self._has(cls, name)]
        fitting = [cls for cls in holders if all(self._has(cls, other) for other in used[1:])]
        fitting = fitting or (holders if classes else [])
        methods = {
            entity_of(method): method
            for cls in reversed(fitting)
            for method in self.members.find(Instance(cls), name, AS_CALLEE)
        }
        if len(methods) > 1:
            roots = [self._declarations(method) for method in methods if method]
            shared = set.intersection(*map(set, roots))
            common = next((method for method in roots[0] if method in shared), None)
            holder = common and common.parent
            return unsure(self.members.find(Instance(holder), name, AS_CALLEE)) if holder else ()
        return unsure(tuple(methods.values()))

    def _declarations(self, method: Entity) -> list[Entity]:
        """Return a method, followed by all that it overrides."""
        found = [method]
        for current in found:
            found += (above for above in in_repository(self.overrides.overridden(current)) if above not in found)
        return found

    def classes_of(self, values: Values) -> list[Entity]:
        return [value.of for value in closed(values) if isinstance(value, Instance)]

    def _has(self, cls: Entity, name: str) -> bool:
        return any(map(is_function, self.members.find(Instance(cls), name, AS_CALLEE)))

    def _mentions(self, mention: str, with_tests: bool, most_files: int = _MOST_FILES) -> list[tuple[File, int]]:
        """Return the file and index of each mention, or nothing if too many files have one.

        Code outside tests leaves tests out, because what a test passes or defines says nothing of that code.
        """
        files = filter(None, map(self.project.file, self._paths(mention, with_tests, most_files)))
        return [(file, index) for file in files for index in self.project.mentions(file, mention)]

    @memoized
    def _paths(self, mention: str, with_tests: bool, most_files: int) -> tuple[str, ...]:
        paths = [path for path in self.project.paths_mentioning(mention) if path.endswith(self.language.suffixes)]
        paths = [path for path in paths if with_tests or not is_test(path)]
        return tuple(paths) if len(paths) <= most_files else ()

    def _methods_used(self, owner: Expression, point: Point) -> tuple[str, ...]:
        if type(owner) is Name:
            file, scope = point.file, point.scope
        elif type(owner) is Member and owner.owner == RECEIVER and (cls := self.names.class_around(point)):
            file, scope = cls.file, cls.definition.scope
        else:
            return ()
        uses = self.project.bindings(file, scope, USED + owner.name)
        return tuple([use.value.name for use in uses if type(use.value) is Name])
