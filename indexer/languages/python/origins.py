"""Whether a value of unknown type was made outside the project, so that no class of the project is its class."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum

from ...extraction.expressions import (
    Builtin,
    Defined,
    Either,
    Element,
    Expression,
    Imported,
    Lambda,
    Member,
    Name,
    Result,
    Special,
    Typed,
    last_name,
)
from ...extraction.facts import NONE, RETURNED, Binding
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.layout import folder_of
from ...linking.memo import memoized
from ...linking.names import reaching
from ...linking.values import VARIABLE_KINDS, External, Foreign, Instance, Value, in_repository, union
from .fixture_values import FixtureValues
from .modules import ModuleFinder, PythonModules
from .reading import NONE_VALUE
from .statements import IMPORTED, YIELDED
from .stores import ITEMS
from .usage import UsageInference

# The modules of the standard library that mostly hold or give back objects of their users.
_PASSING_ON = frozenset(
    """
    bisect collections contextlib contextvars copy dataclasses functools gc heapq importlib inspect itertools operator
    pickle queue random shelve types typing weakref
    """.split()
)
_MAKING_NO_OBJECTS = frozenset({"pytest", "six"})
_MAKING_BUILT_INS = frozenset({"bytes", "dir", "format", "input", "open", "repr", "str", "vars"})
_BUILT_IN_ATTRIBUTES = frozenset({"__dict__", "__doc__", "__module__", "__name__", "__qualname__"})
_STRING_METHODS = frozenset({"lower", "lstrip", "rsplit", "rstrip", "split", "splitlines", "strip", "upper"})
_MOST_BINDINGS = 4
_MOST_STEPS = 6


class Origin(IntEnum):
    """Where a value comes from. A later origin says more surely that the value's class is not the project's."""

    UNKNOWN = 0
    STANDARD = 1
    """From a literal or the standard library, whose collections may still hold the project's objects."""
    INHERITED = 2
    """From a member of a base in another package, which may give back that package's subclasses in the project."""
    OUTSIDE = 3
    """From another package, or from a mock."""


class Origins(Part):
    """The part that follows a value back through calls, variables and callers, to an import."""

    finder: ModuleFinder
    fixtures: FixtureValues
    modules: PythonModules
    usage: UsageInference

    @memoized
    def uses_third_party(self, file: File) -> bool:
        imported = self.modules.listed_under(file, IMPORTED)
        packages = (package for package in imported if _is_third_party(package) and package not in _MAKING_NO_OBJECTS)
        return any(self.finder.find(package, folder_of(file.path)) is None for package in packages)

    def of(self, written: Expression | None, point: Point, steps: int = _MOST_STEPS) -> Origin:
        """Return where a value comes from, looking through at most `steps` variables and functions."""
        file = point.file
        match written:
            case Name(name) if (scope := self.usage.binding_scope(name, point)) != NONE:
                bindings = self.project.bindings(file, scope, name)
                return self._of_any(file, reaching(bindings, point.at) or bindings, steps)
            case Name() | Imported() | Defined():
                return self._of_named(self.evaluator.denote(written, point, AS_CALLEE), steps)
            case Member(name=name) if name in _BUILT_IN_ATTRIBUTES:
                return Origin.STANDARD
            case Builtin("str"):
                return Origin.STANDARD
            case Member():
                return self._of_member(written, point, steps)
            case Result(index):
                return self._of_result(file, index, steps)
            case Special("parameter", (Defined(index), default), name):
                is_literal = type(default) is Builtin and default != NONE_VALUE
                passed = self._of_parameter(file.entities[index], name, steps)
                return passed or (Origin.STANDARD if is_literal else self.of(default, point, steps))
            case Special("returned", (Lambda(scope),)):
                return self._of_any(file, self.project.bindings(file, scope, RETURNED), steps)
            case Special("items", (Lambda(scope),), name):
                return self._of_all(file, self.project.bindings(file, scope, ITEMS + name), steps)
            case Either(options):
                return _furthest(self.of(option, point, steps) for option in options[:_MOST_BINDINGS])
            case Element(inner) | Typed(inner) | Special(operands=(*_, inner)) | Builtin(arguments=(*_, inner)):
                return self.of(inner, point, steps)
        return Origin.UNKNOWN

    def _of_member(self, written: Member, point: Point, steps: int) -> Origin:
        owners = self.evaluator.evaluate(written.owner, point)
        found = union([self.members.find(owner, written.name, AS_CALLEE) for owner in owners])
        if in_repository(found):
            return self._of_named(found, steps)
        if any(map(self._has_third_party_base, owners)):
            return Origin.INHERITED
        return self._of_named(found, steps) or self.of(written.owner, point, steps)

    def _of_result(self, file: File, index: int, steps: int) -> Origin:
        call = file.facts.sites[index]
        if any(map(_names_a_class, call.arguments)):  # As in `session.get(User, 1)`.
            return Origin.UNKNOWN
        if origin := self.of(call.target, site_point(file, call), steps):
            return origin
        is_text = last_name(call.target) in _STRING_METHODS and not in_repository(self.calls.denoted_at(file, index))
        return Origin.STANDARD if is_text else Origin.UNKNOWN

    def _of_named(self, denoted: Sequence[Value], steps: int) -> Origin:
        if origin := _furthest(_of_external(value.name) for value in denoted if type(value) is External):
            return origin
        entities = (entity for entity in in_repository(denoted)[:_MOST_BINDINGS] if not entity.is_type)
        return _furthest(self._of_definition(entity, steps - 1) for entity in entities) if steps > 0 else Origin.UNKNOWN

    @memoized
    def _of_definition(self, entity: Entity, steps: int) -> Origin:
        """Return the origin of what a variable holds, or of what a function returns."""
        file, definition = entity.file, self.project.definition(entity)
        if entity.kind in VARIABLE_KINDS:
            first = self.of(definition.value, entity.signature_point, steps)
            return first or self._of_any(file, self.names.assignments(entity), steps)
        if definition.scope == NONE:
            return Origin.UNKNOWN
        yielded = self.project.bindings(file, definition.scope, YIELDED)
        return self._of_all(file, yielded or self.project.bindings(file, definition.scope, RETURNED), steps)

    def _of_parameter(self, function: Entity, parameter: str, steps: int) -> Origin:
        if fixture := self.fixtures.named_by(function, parameter):
            return self._of_named((fixture,), steps)
        if self.fixtures.is_from_plugin(function, parameter):
            return Origin.OUTSIDE
        passed = self.usage.arguments_for(function, parameter) if steps > 0 else ()
        return _common(self._in_callers.of(argument, point, steps - 1) for argument, point in passed)

    @property
    def _in_callers(self) -> Origins:
        return self.usage.parts_for_callers["origins"]

    def _of_any(self, file: File, bindings: Sequence[Binding], steps: int) -> Origin:
        return _furthest(self._of_binding(file, bound, steps - 1) for bound in bindings[:_MOST_BINDINGS])

    def _of_all(self, file: File, bindings: Sequence[Binding], steps: int) -> Origin:
        given = (bound for bound in bindings[:_MOST_BINDINGS] if bound.value != NONE_VALUE)
        return _common(self._of_binding(file, bound, steps - 1) for bound in given)

    @memoized
    def _of_binding(self, file: File, binding: Binding, steps: int) -> Origin:
        point = Point(file, binding.written_in, binding.start - 1)
        return self.of(binding.value, point, steps) if steps >= 0 else Origin.UNKNOWN

    def _has_third_party_base(self, owner: Value) -> bool:
        cls = owner.of if type(owner) is Instance else owner
        bases = self.types.ancestors(cls) if type(cls) is Entity and cls.is_type else ()
        return any(type(base) is Foreign and is_third_party_name(base.type) for base in bases)


def _furthest(origins: Iterable[Origin]) -> Origin:
    """Return the furthest origin. A memoized call that meets a cycle gives `()`, which counts as unknown."""
    return max(filter(None, origins), default=Origin.UNKNOWN)


def _common(origins: Iterable[Origin]) -> Origin:
    """Return the nearest origin, which all the values share. The first unknown one ends the search."""
    known = []
    for origin in origins:
        if not origin:
            return Origin.UNKNOWN
        known.append(origin)
    return min(known, default=Origin.UNKNOWN)


def _of_external(dotted: str) -> Origin:
    """Return the origin of what a name from outside the project holds or returns."""
    if is_third_party_name(dotted) or dotted.startswith("unittest.mock"):
        return Origin.OUTSIDE
    module, dot, _ = dotted.partition(".")
    return Origin.STANDARD if (dot and module not in _PASSING_ON) or dotted in _MAKING_BUILT_INS else Origin.UNKNOWN


def _names_a_class(written: Expression) -> bool:
    name = last_name(written)
    return name[:1].isupper() and not name.isupper()


def is_third_party_name(dotted: str) -> bool:
    """Tell whether a dotted name from outside the project is outside the standard library too."""
    package, dot, _ = dotted.partition(".")
    return bool(dot) and _is_third_party(package)


def _is_third_party(package: str) -> bool:
    return bool(package) and package not in sys.stdlib_module_names and package != "typing_extensions"
