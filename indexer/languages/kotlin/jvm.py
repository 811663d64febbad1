"""Kotlin's declarations as Java sees them. This is a part of Java's resolver, and loads Kotlin's only when needed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import structs

from ....core.code import SymbolKind
from ...extraction.expressions import Name, Special
from ...extraction.facts import Facts, Parameter
from ...linking.files import Entity, File
from ...linking.interfaces import AS_CALLEE, AS_TYPE, NameRole, Part
from ...linking.memo import memoized
from ...linking.resolver import Resolver
from ...linking.values import (
    VARIABLE_KINDS,
    Foreign,
    Instance,
    Signature,
    TypeVariable,
    Value,
    Values,
    is_function,
    union,
)
from .. import all_languages
from ..java.extract import ARRAY, PACKAGE, PRIVATE
from . import forms
from .accessors import accessor_names, kotlin_names

if TYPE_CHECKING:
    from .calls import KotlinCalls

_JAVA_NAMES = {"Any": "Object", "Int": "Integer", "Char": "Character", "Unit": "void", "Array": ARRAY}
_JVM_SOURCES = File("src/main/", Facts())


def is_kotlin(entity: Entity) -> bool:
    return entity.file.facts.language == "kotlin"


class JvmView(Part):
    """Methods, fields and types in Java's terms. An accessor is a method with the id of its property."""

    @cached_property
    def _kotlin(self) -> KotlinCalls:
        """One of the parts of Kotlin's resolver, which leads to the others."""
        return Resolver(self.project, all_languages()["kotlin"]).parts["calls"]

    def for_jvm(self, cls: Entity) -> Entity:
        """Return the form of a class that the JVM has, among its `expect` and `actual` ones."""
        is_shared = cls.has(forms.EXPECT) or cls.has(forms.ACTUAL)
        actual = self._kotlin.modules.on_platform(cls, _JVM_SOURCES) if is_shared else cls
        return actual if actual.is_type else cls

    @memoized
    def declared_type(self, entity: Entity) -> Values:
        return self._translated(self._kotlin.returns(entity), entity.definition.type)

    @memoized
    def parameter_type(self, function: Entity, parameter: Parameter) -> Values:
        return self._translated(self._kotlin.types.parameter_type(function, parameter), parameter.type)

    def bases(self, cls: Entity) -> Values:
        return self._boxed(tuple(self._kotlin.types.bases(cls)))

    @memoized
    def members_of(self, cls: Entity, name: str, role: NameRole) -> Values:
        """Return the members that a class has under a name on the JVM, with those of its companion."""
        declared = self._kotlin.members.declared
        if role is AS_CALLEE and name == cls.name:
            primary = [_variant(cls, kind=SymbolKind.CONSTRUCTOR, outer_scope=cls.definition.scope)]
            secondary = [one for one in declared(cls, "constructor") if type(one) is Entity]
            return tuple(self._method(one, name) for one in (primary if cls.has(forms.PRIMARY) else []) + secondary)
        if role is AS_CALLEE:
            spellings = (*kotlin_names(name), forms.JVM_NAME + name)
            found = union(declared(cls, spelled) for spelled in spellings)
            return tuple(method for one in found if type(one) is Entity for method in self._methods(one, name))
        if name == "INSTANCE" and cls.has(forms.OBJECT):
            return (Instance(cls),)
        found = [one if type(one) is Entity else cls for one in declared(cls, name)]
        if role is AS_TYPE:
            return tuple(one for one in found if one.is_type)
        # An enum's entry with a body is a class here, and a field there.
        fields = (one for one in found if not is_function(one) and not one.has(forms.PARAMETER))
        return tuple(Instance(one) if cls in self._enums_of(one) else one for one in fields)

    @memoized
    def in_facade(self, owner: str, name: str, role: NameRole) -> Values:
        """Return the top-level declarations that Java reaches as `FileKt.name`. The owner may lack its package."""
        package, _, facade = owner.rpartition(".")
        if role is AS_TYPE or not facade[:1].isupper() or package.startswith("java."):
            return ()
        keys = [forms.IN_FACADE + spelled for spelled in (kotlin_names(name) if role is AS_CALLEE else [name])]
        found: list[Value] = []
        for key in filter(self.project.paths_mentioning, keys):
            modules = self._kotlin.modules
            for entity in modules.declared_under(key):
                own_package = modules.first_under(entity.file, PACKAGE)
                own_facade = modules.first_under(entity.file, forms.FACADE) or _default_facade(entity.file.path)
                if own_facade == facade and package in ("", own_package) and not entity.has(forms.EXPECT):
                    if role is AS_CALLEE:
                        found += self._methods(entity, name)
                    elif not is_function(entity):
                        found.append(entity)
        return tuple(dict.fromkeys(found))

    @memoized
    def names_behind(self, name: str) -> list[str]:
        """Return the other names of the Kotlin declarations that Java may mean by `name`."""
        found = [one for one in kotlin_names(name)[1:] if self.project.paths_mentioning(forms.PROPERTY + one)]
        if self.project.paths_mentioning(forms.RENAMED + name):
            found += [entity.name for entity in self._kotlin.modules.declared_under(forms.RENAMED + name)]
        if "$" in name[1:]:  # The name of an `internal` member ends in that of its module.
            found += kotlin_names(name.partition("$")[0])
        return found

    def _enums_of(self, member: Entity) -> list[Entity]:
        bases = self._kotlin.types.bases(member) if member.has(forms.OBJECT) else ()
        return [base.of for base in bases if type(base) is Instance and base.of.kind is SymbolKind.ENUM]

    def _methods(self, entity: Entity, name: str) -> Iterator[Entity]:
        """Yield the method of that name which a function or a property compiles to, if there is one."""
        if is_function(entity) and name == (_renamed(entity, "") or entity.name):
            yield self._method(entity, name)
        elif entity.kind in VARIABLE_KINDS and not (entity.has(forms.PARAMETER) or entity.has(PRIVATE)):
            getter, setter = (accessor_names(entity.name, verb)[0] for verb in ("get", "set"))
            if name == (_renamed(entity, "") or getter):
                yield self._method(entity, name)
            elif name == (_renamed(entity, "=") or setter) and entity.has(forms.VARIABLE):
                yield self._method(entity, name, Parameter("value", entity.definition.type))

    @memoized
    def _method(self, entity: Entity, name: str, *more: Parameter) -> Entity:
        """Return a declaration as a Java method: a receiver is its first parameter, and defaults need overloads."""
        written = entity.definition
        inherited = self._kotlin.overloads.inherited_defaults(entity) if entity.has(forms.ACTUAL) else ()
        has_overloads = entity.has(forms.JVM_OVERLOADS) or entity.has(forms.PRIMARY)
        own = [
            structs.replace(parameter, optional=has_overloads and (parameter.optional or place in inherited))
            for place, parameter in enumerate(written.parameters)
        ]
        receiver = [Parameter("receiver", base) for base in written.bases if entity.has(forms.EXTENSION)]
        if entity.has(forms.SUSPEND):
            own.append(Parameter("continuation", Name("Continuation")))
        kind = SymbolKind.METHOD if entity.kind in VARIABLE_KINDS else entity.kind
        return _variant(entity, name=name, kind=kind, parameters=(*receiver, *own, *more))

    def _translated(self, values: Values, written: object) -> Values:
        """Return Kotlin's types as Java's. A number that cannot be null is a primitive."""
        is_nullable = type(written) is Special and written.form == forms.NULLABLE
        if (
            values
            and type(first := values[0]) is Instance
            and first.of.is_library
            and first.of.name in forms.PRIMITIVES
        ):
            return self._boxed(values) if is_nullable else self.types.builtin(first.of.name.lower())
        return self._boxed(values)

    def _boxed(self, values: Values) -> Values:
        return union(map(self._in_java, values))

    def _in_java(self, value: Value) -> Values:
        if type(value) is TypeVariable:
            return (TypeVariable(value.name, self._boxed(value.bound) or self.types.builtin("Object")),)
        if not isinstance(value, Instance | Foreign):
            return (value,) if type(value) is Entity else ()
        arguments = tuple(map(self._boxed, value.arguments))
        if isinstance(value, Foreign):
            is_function_type = value.type in (forms.FUNCTION, forms.EXTENSION_FUNCTION)
            return (
                (Signature(arguments[:-1], arguments[-1]),)
                if is_function_type
                else self.types.builtin(value.type, arguments)
            )
        if not value.of.is_library:
            return (Instance(self.for_jvm(value.of), arguments),)
        name = value.of.name.removeprefix("Mutable")
        if (item := name.removesuffix("Array")) in forms.PRIMITIVES and item != name:
            return (Foreign(ARRAY, (self.types.builtin(item.lower()),)),)
        if name == "Entry":
            return union(
                self.types.instance_of(entry, arguments)
                for owner in self.modules.external("Map", AS_TYPE)
                for entry in self.members.find(owner, name, AS_TYPE)
            )
        return self.types.builtin(_JAVA_NAMES.get(name, name), arguments)


def _variant(entity: Entity, **changes: Any) -> Entity:
    return Entity(entity.file, structs.replace(entity.definition, **changes), entity.id)


def _renamed(entity: Entity, mark: str) -> str:
    """Return the name that `@JvmName` gives to a function or a getter or, with the mark `=`, to a setter."""
    names = (trait.removeprefix(forms.JVM_NAME) for trait in entity.definition.traits if forms.JVM_NAME in trait)
    return next((name.lstrip("=") for name in names if name.startswith("=") == bool(mark)), "")


def _default_facade(path: str) -> str:
    stem = re.sub(r"\W", "_", path.rpartition("/")[2].removesuffix(".kt"))
    return f"{stem[:1].upper()}{stem[1:]}Kt"
