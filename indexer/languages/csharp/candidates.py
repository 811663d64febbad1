"""The members and extensions that a C# call's name offers, before the types of its arguments are compared."""

from __future__ import annotations

from msgspec import Struct

from ...extraction.expressions import Member, last_name
from ...extraction.facts import CONSTRUCTS, Site
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.memo import memoized
from ...linking.values import (
    Bound,
    Foreign,
    Instance,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    entity_of,
    type_name,
    union,
    union_of,
)
from . import forms
from .names import CSharpModules, CSharpNames, namespace_scope
from .types import CSharpTypes
from .values import Path, TypeName, library_name

# Past this many overloads, they are looked up by one of their leading parameters.
_MANY_OVERLOADS = 32
_LEADING_PARAMETERS = 3


class Candidates(Struct, frozen=True):
    members: Values = ()
    """Functions, or else variables that hold a delegate."""
    extensions: tuple[Values, ...] = ()
    """The extensions, in the groups in which they are tried."""
    receiver: Values = ()
    is_unknown: bool = False
    """Whether the receiver's type is not known, so that any method of the name may be meant."""


class _OverloadTable(Struct, frozen=True):
    """Overloads by the name of the type of their parameter at `position`."""

    position: int
    by_type: dict[str, list[Value]]
    is_uniform: bool
    """Whether their other parameters are the same."""


class _Overloads:
    """Memoized overloads as a key that is compared by identity, which spares hashing every one."""

    def __init__(self, functions: Values) -> None:
        self.functions = functions

    def __hash__(self) -> int:
        return id(self.functions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Overloads) and other.functions is self.functions


class CandidateSearch(Part):
    """The look-up of a call's name, which heeds access and the difference between static and instance members."""

    modules: CSharpModules
    names: CSharpNames
    types: CSharpTypes

    @memoized
    def at(self, file: File, index: int) -> Candidates:
        site = file.facts.sites[index]
        target, point = site.target, site_point(file, site)
        if site.kind is CONSTRUCTS:
            made = self.types.resolve(target, point)
            return Candidates(self._usable(union_of(self.constructors_of, made), site, point), receiver=made)
        if type(target) is Member:
            return self._through_receiver(target, site, point)
        return Candidates(self._usable(self.evaluator.denote(target, point, AS_CALLEE), site, point))

    def _through_receiver(self, target: Member, site: Site, point: Point) -> Candidates:
        receiver = self.evaluator.evaluate(target.owner, point)
        if target.name == "Invoke" and any(map(self.types.signature_of, receiver)):
            return Candidates(receiver)
        found = union([self.members.find(owner, target.name, AS_CALLEE) for owner in receiver])
        members, first = self._usable(found, site, point), receiver[0] if receiver else None
        is_type = isinstance(first, Entity | TypeName)
        if not _may_name_type(first, last_name(target.owner)):
            members = tuple([member for member in members if _is_static(member) in (is_type, None)])
        groups = self.modules.extensions(point.file, namespace_scope(point), target.name)
        if not groups or type(first) is SuperProxy:
            return Candidates(members, (), receiver, all(map(_may_be_anything, receiver)))
        if is_type:
            receiver = union(self.types.instance_of(owner, ()) for owner in receiver)
        extensions = (self._extensions(group, receiver, is_type, point) for group in groups)
        return Candidates(members, tuple(filter(None, extensions)), receiver, all(map(_may_be_anything, receiver)))

    def _extensions(self, group: Values, receiver: Values, is_type: bool, point: Point) -> Values:
        if len(group) > _MANY_OVERLOADS:
            group = self._narrowed(self._table(_Overloads(group), 1), receiver) or group
        members = (member for member in group if type(member) is Entity and self._can_access(member, point))
        return tuple(member for member in members if member.has(forms.STATIC_EXTENSION) or not is_type)

    @memoized
    def constructors_of(self, value: Value) -> Values:
        """Return a type's constructors. The type itself stands for its primary one."""
        if type(value) is not Instance:
            return ()
        written = self.members.own(value.of, forms.CONSTRUCTOR, AS_CALLEE) or ()
        primary = (part for part in self.modules.parts(value.of) if part.has(forms.PRIMARY))
        type_map = self.types.type_arguments(value)
        return tuple(Bound(function, value, type_map) for function in (*written, *primary) if type(function) is Entity)

    def _usable(self, members: Values, site: Site, point: Point) -> Values:
        if len(members) > _MANY_OVERLOADS:
            table = self._table(_Overloads(members), _LEADING_PARAMETERS)
            if table.position < len(site.arguments) - len(site.keywords):
                passed = self.evaluator.evaluate(site.arguments[table.position], point)
                members = self._narrowed(table, passed) or members
        return tuple([member for member in members if self._can_access(entity_of(member), point)])

    def _narrowed(self, table: _OverloadTable, passed: Values) -> Values:
        """Return the overloads that a class may convert to, if there is one for that very class, or else none."""
        if len(passed) != 1 or type_name(passed[0]) not in table.by_type or library_name(passed[0]):
            return ()
        # The bases of a foreign class are not known, so its overload must be sure to beat theirs.
        if not (type(passed[0]) is Instance or (type(passed[0]) is Foreign and passed[0].type and table.is_uniform)):
            return ()
        names = dict.fromkeys(("", "Object", *map(type_name, self.types.supertypes(passed[0]))))
        return tuple(function for name in names for function in table.by_type.get(name, ()))

    @memoized
    def _table(self, overloads: _Overloads, positions: int) -> _OverloadTable:
        """Group overloads by the parameter, among the first `positions`, that tells most of them apart."""
        tables = (_tabulated(overloads.functions, position) for position in range(positions))
        return max(tables, key=lambda table: len(table.by_type))

    def _can_access(self, member: Entity | None, point: Point) -> bool:
        if member is None or member.is_library or not (member.has(forms.PRIVATE) or member.has(forms.PROTECTED)):
            return True
        owner, around = member.parent, self.names.classes_around(point)
        if owner is None or (owner := self.modules.whole(owner)) in around:
            return True
        return member.has(forms.PROTECTED) and any(self.types.seen_as(Instance(cls), owner) for cls in around)


def _tabulated(functions: Values, position: int) -> _OverloadTable:
    by_type: dict[str, list[Value]] = {}
    others = set()
    for callee in functions:
        function = entity_of(callee)
        by_type.setdefault(name := _parameter_type_name(function, position), []).append(callee)
        if function and name:
            written = [parameter.type for parameter in function.definition.parameters]
            others.add((*written[:position], *written[position + 1 :]))
    return _OverloadTable(position, by_type, len(others) < 2)


def _parameter_type_name(function: Entity | None, position: int) -> str:
    """Return the name that a parameter's type is written with, or nothing if that is no plain class."""
    parameters = function.definition.parameters[position:] if function else ()
    name = last_name(parameters[0].type) if parameters and not parameters[0].variadic else ""
    while function is not None and name not in function.definition.type_parameters:
        function = function.parent
    return name if function is None else ""


def _is_static(member: Value) -> bool | None:
    entity = entity_of(member)
    return entity and entity.has(forms.STATIC)


def _may_name_type(value: Value | None, written: str) -> bool:
    """Tell whether a value is named like its type, so that `Color.Parse()` may mean the type or a property."""
    if type(value) is TypeVariable:
        return value.name == written
    return type(value) is Instance and value.of.name == written


def _may_be_anything(value: Value) -> bool:
    return type(value) is Path and value.may_be_member
