"""Kotlin's packages and imports, which hold Java's classes too, and the platforms of a multiplatform project."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from ....core.code import SymbolKind
from ...extraction.expressions import Imported, last_name
from ...extraction.facts import FILE_SCOPE, WILDCARD
from ...linking.files import Entity, File
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.layout import shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseModules
from ...linking.values import EXTERNAL, External, Value, Values, is_function, type_name, union
from ..java.extract import PACKAGE
from . import forms

_MOST_NAMESAKES = 64
_OUTLINED = ("kotlin.", "kotlinx.coroutines.", "androidx.compose.runtime.", "java.")
_SOURCE_SET = re.compile(r"(?:^|/)src/(\w*?)(?:Unit)?(?:[mM]ain|[tT]est)/")
_KOTLIN_NAMES = {
    "Object": "Any",
    "Integer": "Int",
    "Character": "Char",
    "void": "Unit",
    "[]": "Array",
    **{name: name.title() for name in ("boolean", "byte", "char", "short", "int", "long", "float", "double")},
}


class KotlinModules(BaseModules):
    """The names that a file gets from elsewhere. The signatures in Java files are read by the same rules."""

    def imported(self, module: str, name: str, file: File) -> Values:
        return self._import(module, name, file, ())

    def _import(self, module: str, name: str, file: File, extended: tuple[str, ...]) -> Values:
        if not name:
            module, _, name = module.rpartition(".")
        return self._in_path(module, name, file, extended) or self.external(f"{module}.{name}")

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        for level in self.levels(name, file, ()):
            if types := tuple(value for value in level if _may_be_type(value)):
                return types
        return self.external(name, role)

    def extension_levels(self, name: str, file: File, lineage: Iterable[Value]) -> tuple[Values, ...]:
        """Return the levels of a name that is used on a receiver. Of very many namesakes, only those for its types."""
        if not self._is_crowded(forms.IN_FACADE + name):
            return self.levels(name, file, ())
        types = [type_name(above).rpartition(".")[2] for above in lineage]
        for target in types:  # An alias may have aliases.
            types += {alias.name for alias in self.declared_under(forms.ALIAS_OF + target)}.difference(types)
        return self.levels(name, file, tuple(sorted({"Any", *types})))

    @memoized
    def levels(self, name: str, file: File, extended: tuple[str, ...]) -> tuple[Values, ...]:
        """Return what a name can mean at the top of a file: by import, in its package, by wildcard, and by default."""
        if not file.path:
            return (self._outlined(name),)
        imports = [binding.value for binding in self.project.bindings(file, FILE_SCOPE, name)]
        found = (
            union(self._import(one.module, one.name, file, extended) for one in imports if type(one) is Imported),
            self.names.bound_to(file, FILE_SCOPE, forms.IN_FILE + name)
            + self.in_package(self.first_under(file, PACKAGE), name, file, extended),
            union(self._in_path(path, name, file, extended) for path in self.listed_under(file, WILDCARD)),
            self._outlined(name),
        )
        return tuple(filter(None, found))

    def external(self, dotted: str, role: NameRole = AS_VALUE) -> Values:
        name = dotted.rpartition(".")[2]
        is_outlined = name == dotted or dotted.startswith(_OUTLINED)
        found = self._outlined(_KOTLIN_NAMES.get(name, name)) if is_outlined else ()
        return (tuple(filter(_may_be_type, found)) if role is AS_TYPE else found) or (External(dotted),)

    def external_member(self, owner: str, name: str, role: NameRole) -> Values:
        """Look in the package `owner` first: the start of a fully qualified name looks like an external name."""
        if not owner:
            return ()
        if owner.rpartition(".")[2][:1].isupper():
            return EXTERNAL if role is AS_CALLEE else (External(f"{owner}.{name}"),)
        found = self.in_package(owner, name, self.library)
        if found or role is not AS_CALLEE or owner.startswith(_OUTLINED) or name[:1].isupper():
            return found or self.external(f"{owner}.{name}", role)
        return ()

    def in_package(self, package: str, name: str, file: File, extended: tuple[str, ...] = ()) -> Values:
        """Return what `file` sees of a package's name. Of twins in several modules or platforms, it sees one."""
        groups = (twins for key in self._keys(package, name, extended) for twins in self._twins(key, package, name))
        return tuple(max(twins, key=lambda entity: _nearness(entity, file)) for twins in groups)

    def _keys(self, package: str, name: str, extended: Sequence[str]) -> list[str]:
        key = f"{forms.IN_PACKAGE}{package}.{name}"
        return [key + forms.ON + receiver for receiver in extended or [""]] if self._is_crowded(key) else [key]

    @memoized
    def _is_crowded(self, key: str) -> bool:
        """Tell whether a key has too many declarations for each call to look at all of them."""
        if len(self.project.paths_mentioning(key)) > _MOST_NAMESAKES:
            return True
        return len([*self.declared_under(key)]) > _MOST_NAMESAKES

    def twins_of(self, entity: Entity) -> tuple[Entity, ...]:
        """Return the `expect` and `actual` declarations of a top-level or nested one, itself among them."""
        outer = entity.parent
        if outer is not None and outer.is_type:
            found = union(self.members.own(cls, entity.name, AS_CALLEE) or () for cls in self.twins_of(outer))
            return tuple(twin for twin in found if type(twin) is Entity and _shape(twin) == _shape(entity))
        package = self.first_under(entity.file, PACKAGE)
        keys = self._keys(package, entity.name, ["", "Any", *map(last_name, entity.definition.bases)])
        groups = (twins for key in keys for twins in self._twins(key, package, entity.name))
        return next((twins for twins in groups if entity in twins), (entity,))

    @memoized
    def on_platform(self, cls: Entity, file: File) -> Entity:
        """Return the `actual` class that stands for an `expect` one in a file, if the file's platform has one."""
        return max(self.twins_of(cls), key=lambda twin: _nearness(twin, file), default=cls)

    @memoized
    def _twins(self, key: str, package: str, name: str) -> tuple[tuple[Entity, ...], ...]:
        groups: dict[object, list[Entity]] = {}
        for entity in self.declared_under(key):
            groups.setdefault(_shape(entity), []).append(entity)
        for cls in self._java_classes(name).get(package, ()) if name[:1].isupper() else ():
            groups.setdefault(_shape(cls), []).append(cls)
        return tuple(map(tuple, groups.values()))

    def declared_under(self, key: str) -> Iterator[Entity]:
        """Yield the top-level declarations that Kotlin files list under a key."""
        for file in filter(None, map(self.project.file, self.project.paths_mentioning(key))):
            yield from (file.entities[index] for index in self.project.mentions(file, key))

    @memoized
    def _java_classes(self, name: str) -> dict[str, list[Entity]]:
        found: dict[str, list[Entity]] = {}
        for cls in self.project.named(name):
            if cls.is_type and cls.parent is None and is_java(cls):
                found.setdefault(self.first_under(cls.file, PACKAGE), []).append(cls)
        return found

    def _in_path(self, path: str, name: str, file: File, extended: tuple[str, ...] = ()) -> Values:
        """Return a name in a package, or in a class or an object that is named with its package."""
        outer, _, last = path.rpartition(".")
        if not last[:1].isupper():
            return self.in_package(path, name, file, extended)
        owners = union(map(self.evaluator.held, filterfalse(is_function, self._in_path(outer, last, file))))
        found = union(self.members.find(owner, name, role) for owner in owners for role in (AS_CALLEE, AS_VALUE))
        return tuple(member for member in found if type(member) is not External)

    @memoized
    def _outlined(self, name: str) -> Values:
        return self.names.in_scope(self.library, FILE_SCOPE, name, AS_VALUE) or ()


def is_java(entity: Entity) -> bool:
    return entity.file.facts.language == "java"


def _may_be_type(value: object) -> bool:
    return type(value) is External or (type(value) is Entity and (value.is_type or value.kind is SymbolKind.TYPE_ALIAS))


def _shape(entity: Entity) -> object:
    """Return what twins have in common."""
    if _may_be_type(entity):
        return AS_TYPE
    written = entity.definition
    return entity.kind, written.bases, tuple(parameter.type for parameter in written.parameters)


def _nearness(entity: Entity, file: File) -> tuple[bool, bool, bool, int]:
    is_own_platform = entity.has(forms.ACTUAL) and _platform(entity.file.path) == _platform(file.path)
    return entity.file is file, is_own_platform, entity.has(forms.EXPECT), shared_folders(entity.file.path, file.path)


def _platform(path: str) -> str:
    """Return the platform of a source set such as `src/jsTest`. Plain `src/main` is the JVM's."""
    found = _SOURCE_SET.search(path)
    return (found[1] or "jvm") if found else path.rpartition("/src/")[0] or path.partition("/")[0]
