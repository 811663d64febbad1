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
from .values import Path, TypeName

# Past this many overloads, they are looked up by their first parameter.
_MANY_OVERLOADS = 32


class Candidates(Struct, frozen=True):
    members: Values = ()
    """Functions, or else variables that hold a delegate."""
    extensions: tuple[Values, ...] = ()
    """The extensions, in the groups in which they are tried."""
    receiver: Values = ()
    is_unknown: bool = False
    """Whether the receiver's type is not known, so that any method of the name may be meant."""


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
        near = self._narrowed(group, receiver) if len(group) > _MANY_OVERLOADS else group
        members = (member for member in near if type(member) is Entity and self._can_access(member, point))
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
        if len(members) > _MANY_OVERLOADS and len(site.arguments) > len(site.keywords):
            members = self._narrowed(members, self.evaluator.evaluate(site.arguments[0], point))
        return tuple([member for member in members if self._can_access(entity_of(member), point)])

    def _narrowed(self, functions: Values, first: Values) -> Values:
        """Leave out the overloads for other classes, if there is one for the very class of the first argument."""
        if len(first) != 1 or type(first[0]) is not Instance or first[0].of.is_library:
            return functions
        by_name = self._by_first_parameter(_Overloads(functions))
        if first[0].of.name not in by_name:
            return functions
        names = map(type_name, self.types.lineage(first[0]))
        return tuple(function for name in dict.fromkeys(("", "Object", *names)) for function in by_name.get(name, ()))

    @memoized
    def _by_first_parameter(self, overloads: _Overloads) -> dict[str, list[Value]]:
        """Group functions by the name that their first parameter's type is written with, if it is a plain one."""
        found: dict[str, list[Value]] = {}
        for function in overloads.functions:
            found.setdefault(_first_type_name(entity_of(function)), []).append(function)
        return found

    def _can_access(self, member: Entity | None, point: Point) -> bool:
        if member is None or member.is_library or not (member.has(forms.PRIVATE) or member.has(forms.PROTECTED)):
            return True
        owner, around = member.parent, self.names.classes_around(point)
        if owner is None or (owner := self.modules.whole(owner)) in around:
            return True
        return member.has(forms.PROTECTED) and any(self.types.seen_as(Instance(cls), owner) for cls in around)


def _first_type_name(function: Entity | None) -> str:
    parameters = function.definition.parameters if function else ()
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
