"""C#'s look-up of a simple name: locals, the classes around it, and then namespaces with their usings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct, structs

from ....core.code import SymbolKind
from ...extraction.expressions import Expression, Member, Name, Special
from ...extraction.facts import CLASS_SCOPE, FILE_SCOPE, FUNCTION_SCOPE, NONE, Binding
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, NameRole
from ...linking.memo import memoized
from ...linking.names import BaseModules, BaseNames, lasting, reaching
from ...linking.values import Foreign, Instance, Values, entity_of, union
from . import forms
from .projects import OWN, UNRELATED, Projects
from .values import Path, TypeName

_PLATFORM = ("System", "Microsoft")
# ASP.NET's base classes have these, and they can hold any object.
_DYNAMIC_MEMBERS = ("ViewBag", "PageData")

IN_USING = -2
"""The position at which a using directive is read. It does not see the others of its scope."""
FEW_TYPES = 32
"""Among more types than this, those that have a member are found through a table."""


class Level(Struct, frozen=True):
    """One namespace around some code, with the using directives that are written for it."""

    namespace: str
    scope: int
    used: frozenset[str] = frozenset()
    statics: tuple[Expression, ...] = ()
    aliases: dict[str, list[Expression]] = {}
    """The meanings of each alias. It may have one for each branch of an `#if`."""


class CSharpModules(BaseModules):
    """Namespaces, which any file of any project can add to."""

    projects: Projects

    @memoized
    def visible(self, file: File, scope: int, name: str, role: NameRole, in_using: bool) -> Values:
        """Find a name in the namespaces around a scope, in what they use, or else outside the repository."""
        levels, project = self.levels(file, scope), self.projects.of(file)
        declared = {} if role is AS_CALLEE else self.types_named(name)
        unrelated: Values = ()
        for level in levels:
            sees_usings = not (in_using and level.scope == scope)
            alias = level.aliases.get(name) if sees_usings else None
            for namespaces in ((level.namespace,), level.used if sees_usings and not alias else ()) if declared else ():
                candidates = [cls for namespace in declared.keys() & namespaces for cls in declared[namespace]]
                found = self._nearest(candidates, project, file)
                if found and self.projects.nearness(project, found[0].file.path) != UNRELATED:
                    return found
                unrelated = unrelated or found
            if alias:
                return union(self._aliased(written, Point(file, level.scope, IN_USING)) for written in alias)
            if sees_usings and level.statics and (members := self._static_members(file, level, name, role)):
                return members
        known = self.library_type(name) if role is not AS_CALLEE else ()
        return known or unrelated or (self.as_namespace(name, file, scope),)

    def _aliased(self, written: Expression, point: Point) -> Values:
        if type(written) is Name or type(written) is Member:
            return self.evaluator.denote(written, point, AS_TYPE)
        return tuple(map(TypeName, self.types.resolve(written, point)))

    def as_namespace(self, name: str, file: File, scope: int) -> Path:
        return Path(name, tuple(level.namespace for level in self.levels(file, scope)), self.projects.of(file))

    def in_path(self, path: Path, name: str, role: NameRole) -> Values:
        """Find a member of something that is a namespace or else foreign."""
        if role is not AS_CALLEE and (declared := self.types_named(name)):
            for outer in path.inside:
                if found := self._nearest(declared.get(_joined(outer, path.dotted), ()), path.project, None):
                    return found
        if role is not AS_CALLEE and path.dotted.startswith(_PLATFORM) and (known := self.library_type(name)):
            return known
        return (structs.replace(path, dotted=_joined(path.dotted, name)),)

    def library_type(self, name: str) -> Values:
        return self._library_types().get(name, ())

    @memoized
    def _library_types(self) -> dict[str, Values]:
        types = (entity for entity in self.library.entities if _is_type(entity) and entity.parent is None)
        return {_key(entity): (entity,) for entity in types}

    @memoized
    def levels(self, file: File, scope: int) -> tuple[Level, ...]:
        """Return the namespaces around a file's scope or a namespace's, innermost first."""
        usings = [binding.value for binding in self.project.bindings(file, scope, forms.USINGS)]
        namespace = file.opener(scope)
        if namespace is None:
            shared = self._shared_level(self.projects.of(file)) if file.path else Level("", FILE_SCOPE)
            own = _level("", scope, usings, [""])
            return (
                Level("", scope, own.used | shared.used, own.statics + shared.statics, shared.aliases | own.aliases),
            )
        outer = self.levels(file, file.scopes[scope].parent)
        names = [self.project.definition(namespace).qualified.replace("@", "")]
        while (above := names[-1].rpartition(".")[0]) not in ("", outer[0].namespace):
            names.append(above)
        inside = [*names, *(level.namespace for level in outer)]
        return (_level(names[0], scope, usings, inside), *(Level(name, scope) for name in names[1:]), *outer)

    @memoized
    def _shared_level(self, project: str | None) -> Level:
        """Return the usings that hold for a whole project. Code outside projects is taken to see those of all."""
        by_project = self._global_usings()
        if project is None or self.projects.settings(project).included:
            every = (using for usings in by_project.values() for using in usings)
            own = [
                using for using in every if project is None or self.projects.nearness(project, using.file.path) == OWN
            ]
        else:
            own = by_project.get(project, [])
        usings = [*self.projects.settings(project).usings, *(using.definition.value for using in own)]
        return _level("", FILE_SCOPE, usings, [""])

    @memoized
    def _global_usings(self) -> dict[str | None, list[Entity]]:
        found: dict[str | None, list[Entity]] = {}
        for using in (*self.project.named(forms.GLOBAL_USING), *self.project.named(forms.GLOBAL_ALIAS)):
            found.setdefault(self.projects.of(using.file), []).append(using)
        return found

    def _static_members(self, file: File, level: Level, name: str, role: NameRole) -> Values:
        classes = self._static_classes(file, level.scope)
        if len(classes) > FEW_TYPES:
            classes = (self._static_classes_by_member(file, level.scope) or {}).get(name, ())
        found = union(self.members.find(cls, name, role) for cls in classes)
        return tuple(member for member in found if entity_of(member))

    @memoized
    def _static_classes(self, file: File, scope: int) -> tuple[Instance, ...]:
        point = Point(file, scope, IN_USING)
        named = (cls for written in self.levels(file, scope)[0].statics for cls in self.types.resolve(written, point))
        return tuple(cls for cls in named if type(cls) is Instance)

    @memoized
    def _static_classes_by_member(self, file: File, scope: int) -> dict[str, list[Instance]]:
        roots = self.types.builtin("Object")
        return self.by_member(self._static_classes(file, scope), lambda cls: (*self.types.lineage(cls), *roots))

    def by_member(
        self, types: Iterable[Instance], holders_of: Callable[[Instance], Values]
    ) -> dict[str, list[Instance]]:
        """List each type under every name that is declared in the types from which it has its members."""
        found: dict[str, list[Instance]] = {}
        for instance in types:
            holders = (holder.of for holder in holders_of(instance) if type(holder) is Instance)
            parts = (part for holder in holders for part in self.parts(holder) if part.definition.scope != NONE)
            for name in {name for part in parts for name in self.project.names(part.file, part.definition.scope)}:
                found.setdefault(name, []).append(instance)
        return found

    @memoized
    def types_named(self, name: str) -> dict[str, list[Entity]]:
        """Return the types of a name and arity that are in no other type, by namespace."""
        found: dict[str, list[Entity]] = {}
        for entity in self.named(name.partition("`")[0]):
            if _is_type(entity) and _key(entity) == name and not is_nested(entity):
                found.setdefault(namespace_of(entity), []).append(entity)
        return found

    def named(self, name: str) -> list[Entity]:
        return [entity for entity in self.project.named(name) if entity.file.facts.language == self.language.name]

    def _nearest(self, types: Sequence[Entity], project: str | None, file: File | None) -> tuple[Entity, ...]:
        if len(types) > 1 or (types and types[0].has(forms.FILE_LOCAL)):
            own = [cls for cls in types if cls.file is file]
            types = own or self.projects.nearest((cls for cls in types if not cls.has(forms.FILE_LOCAL)), project)
        return tuple(sorted({self.whole(cls) for cls in types}, key=lambda cls: cls.id))

    def whole(self, cls: Entity) -> Entity:
        """Return the part that stands for a partial type, which is the first. Any other type stands for itself."""
        return self.parts(cls)[0] if cls.has(forms.PARTIAL) else cls

    def parts(self, cls: Entity) -> Sequence[Entity]:
        if cls.is_library or not cls.has(forms.PARTIAL):
            return (cls,)
        return self._partial_types(cls.name).get(self.identity(cls), (cls,))

    def identity(self, cls: Entity) -> tuple[object, ...]:
        """Return what the parts of a partial type have in common."""
        outer = cls.parent if is_nested(cls) else None
        outer_arity = len(self.project.definition(outer).type_parameters) if outer else 0
        return cls.definition.qualified, len(cls.definition.type_parameters), outer_arity, self.projects.of(cls.file)

    @memoized
    def _partial_types(self, name: str) -> dict[tuple[object, ...], list[Entity]]:
        found: dict[tuple[object, ...], list[Entity]] = {}
        for entity in self.named(name):
            if entity.is_type and entity.has(forms.PARTIAL):
                found.setdefault(self.identity(entity), []).append(entity)
        return found

    @memoized
    def extensions_named(self, name: str) -> dict[str, list[Entity]]:
        """Return the repository's extension members of a name, by their namespace and also by their class."""
        found: dict[str, list[Entity]] = {}
        for member in self.named(name):
            if member.has(forms.EXTENSION) and (cls := member.parent):
                found.setdefault(namespace_of(cls), []).append(member)
                found.setdefault(cls.definition.qualified, []).append(member)
        return found

    @memoized
    def extensions(self, file: File, scope: int, name: str) -> tuple[tuple[Entity, ...], ...]:
        """Return the extension members that a namespace's scope sees, in the groups in which they are tried."""
        declared = self.extensions_named(name)
        owners: list[tuple[str, ...]] = []
        for level in self.levels(file, scope) if declared else ():
            owners.append((level.namespace,) if level.namespace in declared else ())
            owners.append(tuple(sorted(declared.keys() & level.used)))
        return self._extension_groups(name, tuple(owners), self.projects.of(file) if declared else None)

    @memoized
    def _extension_groups(
        self, name: str, owners: tuple[tuple[str, ...], ...], project: str | None
    ) -> tuple[tuple[Entity, ...], ...]:
        declared = self.extensions_named(name)
        groups = [[member for owner in group for member in declared[owner]] for group in owners]
        related = [[found for found in group if self.projects.nearness(project, found.file.path)] for group in groups]
        groups = (related if any(related) else groups) or [[]]
        # `using System.Linq` nearly always stands at the top of the file.
        groups[-1] += (member for member in self.library.by_name.get(name, ()) if member.has(forms.EXTENSION))
        return tuple(tuple(dict.fromkeys(group)) for group in groups if group)


class CSharpNames(BaseNames):
    """Scopes in which a name holds throughout, and a type's name includes its arity."""

    modules: CSharpModules

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        file, index = point.file, point.scope
        while (scope := file.scopes[index]).kind >= FUNCTION_SCOPE:
            if (every := self.project.bindings(file, index, name)) and self.suits(file, every[0], role):
                holding = reaching(every, point.at) or lasting(every)[:1]
                if holding:
                    return self.values_of(file, holding)
            index = scope.parent
        if point.at == IN_USING:
            return self.modules.visible(file, index, name, role, True)
        if scope.kind is CLASS_SCOPE and (cls := file.owner(index)) and point.at == cls.definition.start:
            # Its bases are being read, so it has inherited nothing yet.
            return self.declared_in(cls, name, role) or self._outside(file, scope.parent, name, role)
        return self._outside(file, index, name, role)

    @memoized
    def _outside(self, file: File, index: int, name: str, role: NameRole) -> Values:
        """Look a name up from a scope that is in no function."""
        scope = file.scopes[index]
        if scope.kind is CLASS_SCOPE and (cls := file.owner(index)):
            found = self._in_class(cls, name, role) or self.lookup(name, Point(file, scope.parent), role)
            if role is AS_VALUE and found and type(found[0]) is Path and name not in _PLATFORM:
                is_member = name in _DYNAMIC_MEMBERS or self._has_unseen_members(cls)
                return (structs.replace(found[0], may_be_member=True),) if is_member else found
            return found
        top_level = self.in_scope(file, index, name, role) if index == FILE_SCOPE else None
        return self.modules.visible(file, index, name, role, False) if top_level is None else top_level

    def _in_class(self, cls: Entity, name: str, role: NameRole) -> Values:
        if name in self.project.definition(cls).type_parameters:
            return self.declared_in(cls, name, AS_TYPE) or ()
        found = union(self.members.find(instance, name, role) for instance in self.types.own_instance(cls))
        return found if found and (entity_of(found[0]) or type(found[0]) is Instance) else ()

    def _has_unseen_members(self, cls: Entity) -> bool:
        is_generic = (type(base) is Foreign and bool(base.arguments) for base in self.types.ancestors(cls)[:1])
        return cls.has(forms.PARTIAL) or any(is_generic)

    def suits(self, file: File, binding: Binding, role: NameRole) -> bool:
        return role is not AS_TYPE or super().suits(file, binding, role)

    def classes_around(self, point: Point) -> list[Entity]:
        found = []
        cls = self.class_around(point)
        while cls is not None and cls.is_type:
            found.append(self.modules.whole(cls))
            cls = cls.parent
        return found


def namespace_scope(point: Point) -> int:
    """Return the scope of the namespace around a point, or else the file's."""
    index = point.scope
    while index != NONE and point.file.scopes[index].kind >= CLASS_SCOPE:
        index = point.file.scopes[index].parent
    return index


def namespace_of(cls: Entity) -> str:
    return cls.definition.qualified.rpartition(".")[0].replace("@", "")


def is_nested(entity: Entity) -> bool:
    return entity.file.scopes[entity.definition.outer_scope].kind is CLASS_SCOPE


def _is_type(entity: Entity) -> bool:
    return entity.is_type or entity.kind is SymbolKind.TYPE_ALIAS


def _key(cls: Entity) -> str:
    return forms.generic_name(cls.name, len(cls.definition.type_parameters))


def _joined(outer: str, name: str) -> str:
    return f"{outer}.{name}" if outer and name else outer or name


def _dotted(path: Expression) -> str:
    if type(path) is Member:
        return _joined(_dotted(path.owner), path.name)
    return path.name if type(path) is Name else ""


def _level(namespace: str, scope: int, usings: Iterable[Expression | None], inside: list[str]) -> Level:
    """Sort a scope's directives. A path that one uses may be relative to any namespace that the scope is `inside`."""
    used, statics, aliases = set(), [], {}
    for using in usings:
        if type(using) is Special and using.form == forms.USING_ALIAS:
            aliases.setdefault(using.text, []).append(using.operands[0])
        elif type(using) is Special:
            used.update(_joined(outer, _dotted(using.operands[0])) for outer in inside)
            statics += using.operands if using.form == forms.USING_STATIC else ()
    return Level(namespace, scope, frozenset(used - {""}), tuple(statics), aliases)
